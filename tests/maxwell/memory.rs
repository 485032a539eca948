//! Measures a translation's working memory, and tries the programs that need the most.
#![allow(unsafe_code, reason = "an allocator is unsafe to implement")]

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    thread,
};

use vkiln::shader::{Error, Maxwell, Options, Stage};

use crate::{
    listing::{EXIT, Header, compute_dksh, dksh, words},
    support::translate,
};

/// The limit that the documentation states.
const MOST_BYTES: isize = 256 << 20;

thread_local! {
    /// What this thread holds now, and the most that it has held.
    static HELD: Cell<[isize; 2]> = const { Cell::new([0; 2]) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(bytes: isize) {
    let [now, most] = HELD.get();
    HELD.set([now + bytes, most.max(now + bytes)]);
}

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's promises are those of `System`.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        count(bytes as isize - layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.realloc(pointer, layout, bytes) }
    }
}

/// Does `work`, which must stay within the limit.
#[track_caller]
pub fn bounded<T>(work: impl FnOnce() -> T) -> T {
    let [before, _] = HELD.get();
    HELD.set([before; 2]);
    let result = work();
    let needed = HELD.get()[1] - before;
    assert!(needed <= MOST_BYTES, "it took {} MiB", needed >> 20);
    result
}

/// The limit that `file` passes. A new thread has no memory left over from other translations.
fn limit_of(file: &[u8]) -> &'static str {
    let work = || bounded(|| translate(&Maxwell::dksh(file)?, &Options::default(), |_| None));
    match thread::scope(|scope| scope.spawn(work).join().unwrap()) {
        Err(Error::Limit { what, .. }) => what,
        other => panic!("{:?}", other.map(drop)),
    }
}

#[test]
fn a_loop_that_changes_every_register_and_has_every_exit_is_refused() {
    const EXITS: usize = 90_000;
    let [push, test, count, leave, repeat] = words(
        "e2a0000000000000 PBK next
         5b62038000170007 ISETP.LT.U32.AND P0, PT, R0, R1, PT
         4c10000c00070000 IADD R0, R0, c[0x3][0x0]
         e34000000000000f @P0 BRK
         e24000000007000f BRA next",
    )[..] else {
        unreachable!()
    };
    let body = [(0..255).map(|register| count | (register * 0x101)).collect(), vec![test], vec![leave; EXITS]].concat();
    // The loop is a whole number of groups, of 32 bytes each.
    let body = [&body[..], &vec![leave; 2 - body.len() % 3]].concat();
    let bytes = (body.len() as u64 + 1) / 3 * 32;
    let ends = [push | bytes << 20, repeat | (bytes.wrapping_neg() & 0xff_ffff) << 20];
    let program = [&ends[..1], &body, &ends[1..], &[EXIT]].concat();
    assert_eq!(limit_of(&compute_dksh(&program, &[])), "values on the edges of its control flow");
}

#[test]
fn a_program_that_only_indexes_attributes_is_refused() {
    let header = (7..0x28).fold(Header::of(Stage::Vertex), |header, slot| header.reads(slot).writes(slot));
    let step = words("efd9ff8008070000 ALD.128 R0, a[R0+0x80]\neff1ff8008070000 AST.128 a[R0+0x80], R0");
    let program = [words("efd87f802fc7ff00 ALD R0, a[0x2fc]"), step.repeat(45_000), vec![EXIT]].concat();
    assert_eq!(limit_of(&dksh(0, &[], &header.before(&program), &[])), "IR instructions");
}

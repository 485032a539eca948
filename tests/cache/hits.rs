//! The hit path, and many threads on the same keys.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    sync::Barrier,
    thread,
};

use ash::vk;
use vkiln::{Miss, Raster, Requested, shader::Answer};

use crate::rig::*;

struct Counting;

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_hit_allocates_nothing() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    let (cache, canvas) = (rig.open(vkiln::Config::at(folder.path())), Canvas::new(&rig));
    let asking = cache.covering("layout(location = 0) out vec4 color; void main() { color = vec4(ANSWER); }");
    let (programs, raw_target) = ([asking, cache.tinted(1)], target());
    let rasters = [vk::CullModeFlags::NONE, vk::CullModeFlags::FRONT].map(|cull| Raster { cull, ..Raster::default() });
    let interned = cache.intern(&raw_target).unwrap();
    let mut context = cache.drawing(asking);
    let mut frame = || {
        let before = ALLOCATIONS.get();
        for draw in 0..64 {
            let guest = |_, _| Answer(draw as u32 / 4 % 2);
            context.set_program(programs[draw % 2]);
            context.set_raster(&rasters[draw / 2 % 2]);
            if draw % 3 == 0 {
                context.set_target(interned)
            } else {
                context.set_target(&raw_target)
            }
            let pipeline = unsafe { context.bind(canvas.commands, &guest, Miss::Wait) }.unwrap().unwrap();
            assert!(pipeline.bindings().is_empty());
            assert!(matches!(context.request(&guest), Ok(Requested::Ready(_))));
        }
        ALLOCATIONS.get() - before
    };
    canvas.render(|_| {
        assert!(frame() > 0);
        assert_eq!(frame(), 0);
    });
}

#[test]
fn eight_threads_build_each_of_a_thousand_keys_once() {
    let rig = Rig::new();
    let cache = rig.open(monolithic(None));
    let start = Barrier::new(8);
    let handles: Vec<Vec<_>> = thread::scope(|scope| {
        let ask = || {
            let mut context = cache.drawing(cache.tinted(0));
            start.wait();
            let handle = |color| {
                context.set_program(cache.tinted(color));
                context.lookup(&(), Miss::Wait).unwrap().unwrap().handle()
            };
            (0..1000).map(handle).collect()
        };
        [(); 8].map(|()| scope.spawn(ask)).map(|thread| thread.join().unwrap()).into()
    });
    assert!(handles.iter().all(|seen| *seen == handles[0]));
    let mut built: Vec<_> = rig.hooks.compiles().iter().map(|call| call.tint.unwrap()).collect();
    built.sort_unstable();
    assert_eq!(built, Vec::from_iter(0..1000));
    assert_eq!(cache.statistics().translated, 2);
}

//! What a hit costs through the C interface and through Rust, on one context and in one run.
//!
//! C is called through a function pointer, as a shared library is. Rounds of the two alternate, and the fastest of
//! each counts.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

#[path = "../tests/capi/host.rs"]
mod host;

use std::{ffi::c_void, hint::black_box, mem::MaybeUninit, ptr, time::Instant};

use ash::vk;
use host::{Host, VERTEX};
use vkiln::{
    Blend, DepthStencil, Interned, Miss, Program, Raster, Target, VertexInput,
    capi::*,
    shader::{Answer, Dimension, GuestQuestion, Numeric, Stage, TextureType},
};

const FRAGMENT: &[u8] = include_bytes!("../shaders/scene.frag.dksh");
const PROGRAMS: u32 = 256;
const HITS: usize = 1 << 14;
const ROUNDS: usize = 500;
const TEXTURE: TextureType = TextureType { dimension: Dimension::D2, numeric: Numeric::Float };

fn rust_guest(_: Stage, question: GuestQuestion) -> Answer {
    black_box(if let GuestQuestion::Texture(_) = question { TEXTURE.into() } else { Answer(10) })
}

extern "C" fn c_guest(_: *mut c_void, _: vk::ShaderStageFlags, question: VkilnQuestion) -> u32 {
    let is_texture = unsafe { question.kind.assume_init() } == VkilnQuestionKind::VKILN_ASK_TEXTURE;
    black_box(if is_texture { Answer::from(TEXTURE).0 } else { 10 })
}

/// What a Rust host keeps in place of a [`VkilnDraw`].
type RustDraw =
    (Program, Interned<Target>, Interned<VertexInput>, Interned<Raster>, Interned<DepthStencil>, Interned<Blend>);

type Lookup = extern "C" fn(
    Option<&mut VkilnContext>,
    Option<&VkilnDraw>,
    VkilnMiss,
    Option<&mut MaybeUninit<VkilnPipeline>>,
) -> VkilnResult;

fn nanoseconds_each<T>(draws: &[T], mut hit: impl FnMut(&T)) -> f64 {
    let start = Instant::now();
    draws.iter().for_each(|draw| hit(black_box(draw)));
    start.elapsed().as_secs_f64() * 1e9 / draws.len() as f64
}

/// With `CHANGES`, each hit sets a program and all five groups of state first.
fn compare<const CHANGES: bool>(name: &str, host: &Host, files: &[&[u8]]) {
    let mut random = fastrand::Rng::with_seed(1);
    let programs: Vec<_> = (0..PROGRAMS).map(|tag| host.program(files, tag)).collect();
    let draw = |_| VkilnDraw { program: programs[random.usize(..programs.len())], ..VkilnDraw::default() };
    let c_draws: Vec<_> = (0..HITS).map(draw).collect();
    let rust_draws: Vec<RustDraw> = (c_draws.iter())
        .map(|it| {
            (
                Program::from_raw(it.program),
                Interned::from_raw(0),
                Interned::from_raw(0),
                Interned::from_raw(0),
                Interned::from_raw(0),
                Interned::from_raw(0),
            )
        })
        .collect();

    let c = unsafe { &mut *host.context };
    unsafe { vkiln_set_guest(Some(c), (files.len() > 1).then_some(c_guest), ptr::null_mut()) };
    for draw in &c_draws {
        assert_eq!(vkiln_lookup(Some(c), Some(draw), VKILN_MISS_WAIT, None), VkilnResult::VKILN_OK);
    }
    vkiln_wait_idle(unsafe { host.cache.as_ref() });

    let lookup: Lookup = black_box(vkiln_lookup);
    let (mut rust_ns, mut c_ns) = (f64::MAX, f64::MAX);
    for _ in 0..ROUNDS {
        let rust = unsafe { &mut *host.context }.as_rust();
        rust_ns = rust_ns.min(nanoseconds_each(&rust_draws, |draw| {
            if CHANGES {
                rust.set_program(draw.0);
                rust.set_target(draw.1);
                rust.set_vertex_input(draw.2);
                rust.set_raster(draw.3);
                rust.set_depth_stencil(draw.4);
                rust.set_blend(draw.5);
            }
            black_box(rust.lookup(&rust_guest, Miss::Wait).unwrap().unwrap().handle());
        }));
        c_ns = c_ns.min(nanoseconds_each(&c_draws, |draw| unsafe {
            let mut pipeline = MaybeUninit::<VkilnPipeline>::uninit();
            let result = lookup(host.context.as_mut(), CHANGES.then_some(draw), VKILN_MISS_WAIT, Some(&mut pipeline));
            assert!(result == VkilnResult::VKILN_OK);
            black_box(pipeline.assume_init_ref().handle);
        }));
    }
    println!("{name:<48} {rust_ns:>6.2} {c_ns:>6.2} {:>+6.2}", c_ns - rust_ns);
}

fn main() {
    let host = Host::open();
    println!("{:<48} {:>6} {:>6} {:>6}", "ns for a hit", "Rust", "C", "more");
    compare::<false>("the same draw again", &host, &[VERTEX]);
    compare::<true>("one of 256 draws at random", &host, &[VERTEX]);
    compare::<false>("the same draw again, with guest questions", &host, &[VERTEX, FRAGMENT]);
    compare::<true>("one of 256 draws at random, with guest questions", &host, &[VERTEX, FRAGMENT]);
}

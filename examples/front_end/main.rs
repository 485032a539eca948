//! A front end for a guest instruction set of this example's own. It draws from an empty cache, and then again from
//! what that run stored, which needs no translation.
//!
//! [`isa`] is the guest GPU, [`game`] its shaders and [`translator`] the front end. [`host`] stands for the renderer
//! that an emulator already has.
#![allow(unsafe_code)]

mod game;
mod host;
mod isa;
mod translator;

use std::{error::Error, path::Path, sync::Arc};

use host::Host;
use translator::Tiny;
use vkiln::{
    Config, Miss, PipelineCache, Statistics, Target, VertexAttribute, VertexBinding, VertexInput,
    ash::vk,
    shader::{Answer, Stage, Translator},
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// One run of the game: a picture with the guest's colours as they are, one with them inverted, and what that took.
fn run(host: &Host, folder: &Path) -> Result<([Vec<u8>; 2], Statistics)> {
    // SAFETY: the host outlives the cache, and waits for each frame.
    let cache =
        unsafe { PipelineCache::open(host.device(), Config::at(folder), [Arc::new(Tiny) as Arc<dyn Translator>]) }?;
    cache.wait_warm();
    let vertex = cache.shader(Tiny::code(Stage::Vertex, game::VERTEX_SHADER))?;
    let fragment = cache.shader(Tiny::code(Stage::Fragment, game::FRAGMENT_SHADER))?;

    let mut draws = cache.context();
    draws.set_program(cache.program(&[vertex, fragment])?);
    draws.set_target(&Target::attachments(&[host::FORMAT], vk::Format::UNDEFINED));
    draws.set_vertex_input(&VertexInput {
        bindings: vec![VertexBinding::per_vertex(0, 8)],
        attributes: vec![VertexAttribute { location: 0, binding: 0, format: vk::Format::R32G32_SFLOAT, offset: 0 }],
    });

    let mut frame = |number, inverts: bool| {
        let guest = |_, question| if question == isa::INVERTS { inverts.into() } else { Answer::UNKNOWN };
        draws.begin(number);
        let picture = host.frame(|commands| {
            // SAFETY: `commands` is recording.
            let pipeline = unsafe { draws.bind(commands, &guest, Miss::Wait) }?.ok_or("the draw was skipped")?;
            host.draw(&pipeline, &game::BANK, &game::VERTICES)
        });
        cache.completed(number);
        picture
    };
    let pictures = [frame(1, false)?, frame(2, true)?];
    cache.wait_idle();
    Ok((pictures, cache.statistics()))
}

fn main() -> Result<()> {
    let (host, folder) = (Host::new()?, tempfile::tempdir()?);
    for (shown, start) in ["cold", "warm"].into_iter().enumerate() {
        let (pictures, statistics) = run(&host, folder.path())?;
        for row in pictures[shown].chunks(host::WIDTH as usize) {
            println!("{}", String::from_iter(row.iter().map(|&red| char::from(b" .:-=+*#"[usize::from(red / 32)]))));
        }
        println!("{start}: translated {} shaders", statistics.translated);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use vkiln::shader::{Asker, Code, Options};

    use super::*;

    /// What the game's shaders compute for a pixel, from 0 to 255.
    fn shade(pixel: u32) -> f32 {
        let centre = |at: u32, size: u32| (2 * at + 1) as f32 / size as f32 - 1.0;
        let c = (centre(pixel % host::WIDTH, host::WIDTH) * 1.6 - 0.6, centre(pixel / host::WIDTH, host::HEIGHT) * 1.2);
        let orbit = std::iter::successors(Some((0.0, 0.0)), |(x, y)| Some((x * x - y * y + c.0, 2.0 * x * y + c.1)));
        orbit.take(32).take_while(|(x, y)| x * x + y * y <= 4.0).count() as f32 * 255.0 / 32.0
    }

    #[test]
    fn a_warm_start_draws_the_same_pictures_and_translates_nothing() {
        let (host, folder) = (Host::new().unwrap(), tempfile::tempdir().unwrap());
        let (pictures, cold) = run(&host, folder.path()).unwrap();
        for (pixel, (&plain, &inverted)) in (0..).zip(pictures[0].iter().zip(&pictures[1])) {
            let errors = [f32::from(plain), f32::from(255 - inverted)].map(|red| (red - shade(pixel)).abs());
            assert!(errors.iter().all(|&error| error < 1.0), "pixel {pixel} is {plain}, and {inverted} inverted");
        }
        let (again, warm) = run(&host, folder.path()).unwrap();
        assert_eq!(again, pictures);
        assert_eq!((cold.translated, warm.translated), (3, 0));
    }

    #[test]
    fn any_guest_code_is_translated_or_called_malformed() {
        let (mut random, mut translated) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..500 {
            let bytes = (0..12).flat_map(|_| [random.u8(..6), random.u8(..16), random.u8(..16), random.u8(..17)]);
            let code = Code { bytes: bytes.collect(), ..Tiny::code(Stage::Fragment, &[]) };
            match Tiny.translate(&code, &Options::default(), &mut Asker::new(&mut |_| None)) {
                Ok(_) => translated += 1,
                Err(error) => assert!(matches!(error, vkiln::shader::Error::Malformed(_)), "{error}"),
            }
        }
        assert!((100..500).contains(&translated));
    }
}

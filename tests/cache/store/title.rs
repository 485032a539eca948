//! A tiny game of numbered draws. Each is a recipe, and each two share a fragment shader of their own colour.

use std::{env, path::Path, process::Command};

use ash::vk;
use vkiln::{
    Config, Context, DepthStencil, Miss, PipelineCache, ProgramOptions,
    shader::{Asker, Options, Spirv, Stage},
};

use crate::rig::*;

const PLACEHOLDER: u32 = 0x1234_5678;
const VARIABLE: &str = "VKILN_TEST_TITLE";

pub struct Title {
    pub rig: Rig,
    modules: [Vec<u32>; 2],
}

fn color(draw: u32) -> u32 {
    0xff00_0001 + draw / 2
}

impl Title {
    pub fn new() -> Self {
        let compile = |(stage, source): (Stage, &str)| {
            let (code, options) = (glsl(stage, source), Options::default());
            Glsl::version("1")
                .translate(&code, &options, &mut Asker::new(&mut |_| None))
                .unwrap()
                .modules
                .remove(0)
                .words
        };
        let fragment = format!(
            "layout(location = 0) out vec4 color; void main() {{ uint bits = {PLACEHOLDER}u; color = unpackUnorm4x8(bits); }}"
        );
        let modules = match env::var(VARIABLE) {
            Ok(inherited) => serde_json::from_str(&inherited).unwrap(),
            Err(_) => [(Stage::Vertex, FULL_SCREEN), (Stage::Fragment, &fragment)].map(compile),
        };
        Self { rig: Rig::new(), modules }
    }

    /// The current test again, in a process that need not compile the title's GLSL.
    pub fn again(&self, wrapper: &[&str], role: &str, folder: &Path) -> Command {
        let mut command = rerun(wrapper, role, folder);
        command.env(VARIABLE, serde_json::to_string(&self.modules).unwrap());
        command
    }

    /// With the default settings.
    pub fn open(&self, folder: &Path) -> PipelineCache {
        self.rig.open(Config::at(folder))
    }

    pub fn context(&self, cache: &PipelineCache, draw: u32, options: ProgramOptions) -> Context {
        let shaders = [Stage::Vertex, Stage::Fragment].into_iter().zip(&self.modules).map(|(stage, words)| {
            let words: Vec<_> =
                words.iter().map(|&word| if word == PLACEHOLDER { color(draw) } else { word }).collect();
            cache.shader(Spirv::entry(&words, stage, "main").unwrap()).unwrap()
        });
        let mut context = cache.drawing(cache.program_with(&shaders.collect::<Vec<_>>(), options).unwrap());
        let depth_compare = [vk::CompareOp::GREATER, vk::CompareOp::NOT_EQUAL][draw as usize % 2];
        context.set_depth_stencil(&DepthStencil { depth_test: true, depth_compare, ..Default::default() });
        context
    }

    /// Asks for the pipeline of each draw.
    pub fn play(&self, cache: &PipelineCache, draws: impl IntoIterator<Item = u32>) {
        for draw in draws {
            self.context(cache, draw, ProgramOptions::default()).lookup(&(), Miss::Wait).unwrap().unwrap();
        }
    }

    /// RADV's null device cannot draw, so there this only asks for the pipelines.
    #[track_caller]
    pub fn assert_draws(&self, cache: &PipelineCache, draws: impl IntoIterator<Item = u32>) {
        if env::var_os("RADV_FORCE_FAMILY").is_some() {
            return self.play(cache, draws);
        }
        let canvas = Canvas::new(&self.rig);
        for draw in draws {
            let mut context = self.context(cache, draw, ProgramOptions::default());
            assert_eq!(canvas.draw(&mut context, &(), Miss::Wait), color(draw));
        }
    }
}

/// How many stored recipes the warm-up builds.
pub fn warmed(cache: &PipelineCache) -> usize {
    let progress = cache.wait_warm();
    progress.done - progress.failed
}

/// Runs `test` in a process on RADV, which has driver data to store.
pub fn on_radv(test: fn()) {
    if role().is_some() {
        return test();
    }
    let output = child("radv", "test", Path::new("."), &[]);
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    passes(output);
}

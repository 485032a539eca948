//! A host's translator whose guest code is GLSL, and the shaders that most tests draw with.

use std::{
    collections::HashMap,
    fs,
    process::Command,
    sync::{Arc, LazyLock, Mutex, OnceLock},
};

use ash::vk;
use vkiln::{
    Context, PipelineCache, Program, ProgramOptions, SpecConstant,
    shader::{Asker, Code, Error, GuestQuestion, Module, Options, Place, Source, Stage, Translation, Translator},
};

pub const FULL_SCREEN: &str =
    "void main() { gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0.5, 1); }";
const TINTED: &str = "layout(constant_id = 0) const uint TINT = 0; layout(location = 0) out vec4 color;
    void main() { color = unpackUnorm4x8(TINT); }";

/// In the source, `ANSWER` is the guest's answer to question 0, and `REQUIRED` is its answer to question 1, which has
/// no likeliest value and which versions after the first ask of every fragment shader. `LATER` is question 2, which
/// is required after that. `GUEST` makes the resources those of a guest. A source of several stages, split by `----`,
/// is a whole program.
pub struct Glsl(&'static str);

impl Glsl {
    pub fn version(version: &'static str) -> Arc<dyn Translator> {
        Arc::new(Self(version))
    }
}

impl Translator for Glsl {
    fn name(&self) -> &str {
        "glsl"
    }

    fn version(&self) -> &str {
        self.0
    }

    fn translate(&self, code: &Code, options: &Options, asker: &mut Asker<'_>) -> Result<Translation, Error> {
        let mut source = String::from_utf8(code.bytes.clone()).unwrap();
        assert!(!source.contains("PANIC"), "the guest code is haunted");
        if source.contains("ANSWER") {
            source = source.replace("ANSWER", &format!("{}u", asker.ask(GuestQuestion::Host(0), 1).0));
        }
        if source.contains("REQUIRED") || (self.0 == "curious" && source.contains("// question")) {
            source = source.replace("REQUIRED", &format!("{}u", asker.require([GuestQuestion::Host(1)])?[0].0));
        }
        if source.contains("LATER") {
            source = source.replace("LATER", &format!("{}u", asker.require([GuestQuestion::Host(2)])?[0].0));
        }
        let modules = source.split("----").zip([code.stage, Stage::Fragment]).map(|(text, stage)| {
            let mut module = Module::from_spirv(compile(stage, text), stage, "main", options)?;
            for resource in module.interface.resources.iter_mut().filter(|_| text.contains("GUEST")) {
                resource.source = Source::Handle { at: Place { bank: 0, offset: 0 }, stride: 4 };
            }
            Ok(module)
        });
        Ok(Translation {
            modules: modules.collect::<Result<_, Error>>()?,
            metadata: self.0.into(),
            ..Default::default()
        })
    }
}

fn compile(stage: Stage, source: &str) -> Vec<u32> {
    type Compiled = HashMap<(Stage, String), Arc<OnceLock<Vec<u32>>>>;
    static COMPILED: LazyLock<Mutex<Compiled>> = LazyLock::new(Mutex::default);
    let words = COMPILED.lock().unwrap().entry((stage, source.into())).or_default().clone();
    let run = || {
        let folder = tempfile::tempdir().unwrap();
        let name = ["in.vert", "in.tesc", "in.tese", "in.geom", "in.frag", "in.comp"][stage as usize];
        fs::write(folder.path().join(name), format!("#version 460\n{source}")).unwrap();
        let output =
            Command::new("glslangValidator").current_dir(&folder).args(["-V", name, "-o", "out"]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
        bytemuck::pod_collect_to_vec(&fs::read(folder.path().join("out")).unwrap())
    };
    words.get_or_init(run).clone()
}

pub fn glsl(stage: Stage, source: &str) -> Code {
    Code { translator: "glsl".into(), stage, bytes: source.into() }
}

/// The options that make the tinted shader write the bytes of `color`.
pub fn tint(color: u32) -> ProgramOptions {
    let constant = SpecConstant { stages: vk::ShaderStageFlags::FRAGMENT, id: 0, value: color.into() };
    ProgramOptions { specialization: vec![constant], ..Default::default() }
}

pub trait Shaders {
    fn pair(&self, vertex: &str, fragment: &str, options: ProgramOptions) -> Program;

    /// Covers the target with `fragment`.
    fn covering(&self, fragment: &str) -> Program {
        self.pair(FULL_SCREEN, fragment, ProgramOptions::default())
    }

    /// Covers the target with `color`. Each colour is a program and a pipeline of its own.
    fn tinted(&self, color: u32) -> Program {
        self.pair(FULL_SCREEN, TINTED, tint(color))
    }

    /// A context that is ready to draw `program` on a canvas.
    fn drawing(&self, program: Program) -> Context;
}

impl Shaders for PipelineCache {
    fn pair(&self, vertex: &str, fragment: &str, options: ProgramOptions) -> Program {
        let shaders = [(Stage::Vertex, vertex), (Stage::Fragment, fragment)];
        self.program_with(&shaders.map(|(stage, source)| self.shader(glsl(stage, source)).unwrap()), options).unwrap()
    }

    fn drawing(&self, program: Program) -> Context {
        let mut context = self.context();
        context.set_program(program);
        context.set_target(&super::target());
        context
    }
}

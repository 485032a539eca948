//! A program to build in, and `spirv-val`.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use rspirv::binary::Disassemble;
use vkiln::shader::{
    Features, Module, Options, Primitive, Source, Stage,
    ir::{Builder, Decoration, Mode, Storage, Type, Value, Variable},
};

pub fn without(features: Features) -> Options {
    Options { features: Features::all() - features, ..Options::default() }
}

/// A builder with the modes that its stage needs.
pub fn builder(stage: Stage, options: &Options) -> Builder {
    let mut b = Builder::new(stage, options);
    if stage == Stage::Compute {
        let one = b.u32(1);
        b.mode(Mode::LocalSize([one; 3]));
    } else if stage == Stage::Geometry {
        let modes = [Mode::Input(Primitive::Points), Mode::Output(Primitive::Points), Mode::OutputVertices(1)];
        modes.into_iter().for_each(|mode| b.mode(mode));
    }
    b
}

/// The words that a test program reads and writes. [`Machine`](crate::machine::Machine) supplies and records them.
#[derive(Clone, Copy)]
pub struct Io {
    inputs: Value,
    log: Value,
}

impl Io {
    pub const SET: u32 = 3;

    pub fn new(b: &mut Builder) -> Self {
        let (rows, words) = (b.buffer_type(Type::U32X4, 4), b.buffer_type(Type::U32, 0));
        Self {
            inputs: b.variable(Variable::new(Storage::Uniform, rows).bound(Self::SET, 0, Source::Declared)),
            log: b.variable(Variable::new(Storage::Buffer, words).bound(Self::SET, 1, Source::Declared)),
        }
    }

    /// One of four uniform words.
    pub fn input(self, b: &mut Builder, at: u32) -> Value {
        let (zero, at) = (b.u32(0), b.u32(at));
        b.load_at(self.inputs, &[zero, zero, at])
    }

    /// Records any value of 32 bits.
    pub fn log(self, b: &mut Builder, value: Value) {
        let (zero, word) = (b.u32(0), b.bitcast(Type::U32, value));
        b.store_at(self.log, &[zero, zero], word);
    }
}

/// A fragment's own word, which the machine reads as the first input.
pub fn varying(b: &mut Builder, location: u32) -> Value {
    let input = Variable::new(Storage::Input, Type::U32).with(Decoration::Location(location)).with(Decoration::Flat);
    let input = b.variable(input);
    b.load(input)
}

pub fn load(words: &[u32]) -> rspirv::dr::Module {
    rspirv::dr::load_words(words).unwrap()
}

pub fn disassemble(module: &Module) -> String {
    load(&module.words).disassemble()
}

#[track_caller]
pub fn compile_unchecked(b: Builder) -> Module {
    b.finish().unwrap().compile().unwrap()
}

/// Compiles, and has `spirv-val` check the result for the oldest Vulkan that takes its version.
#[track_caller]
pub fn compile(b: Builder) -> Module {
    let module = compile_unchecked(b);
    let environment =
        ["vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3"][(module.words[1] >> 8 & 0xff) as usize - 3];
    let mut command = Command::new("spirv-val");
    command.args(["--target-env", environment, "-"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().expect("spirv-val is on the path");
    child.stdin.take().unwrap().write_all(bytemuck::cast_slice(&module.words)).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}\n{}", String::from_utf8_lossy(&output.stderr), disassemble(&module));
    module
}

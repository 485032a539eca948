//! The front end for Maxwell (sm_53), the GPU of the Nintendo Switch.
//!
//! `container` reduces each input to one stored `program`. A translation then has three steps: `decode` reads the
//! words through one table, `scan` finds the graph of blocks, and `lift` writes each block as IR, once.

mod container;
mod convention;
mod decode;
mod header;
mod lift;
mod program;
mod scan;

use std::fmt::Write;

pub use container::raw::RawProgram;
use container::{cubin, dksh, raw};
use decode::Decoder;
use program::Program;
pub use program::{GuestDriver, StageSetup, TessellationDomain, TessellationSpacing};

use scan::Scan;

use crate::shader::{Asker, Code, Error, Options, Translation, Translator, VERSION, ir, scratch::Scratch};
#[cfg(feature = "glsl")]
use crate::shader::{Dialect, Glsl};

/// The translator for Maxwell programs, and the ways to make its [`Code`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Maxwell;

impl Maxwell {
    /// Its name in [`Code::translator`].
    pub const NAME: &str = "maxwell";

    /// The first program of a DKSH file. The file's constant data goes into the module, so bank 1 is never bound.
    ///
    /// # Errors
    /// If the file is malformed or over a limit.
    pub fn dksh(bytes: &[u8]) -> Result<Code, Error> {
        dksh::read(bytes)?.encode()
    }

    /// One kernel of a cubin for sm_50 to sm_53. The cubin's banks 2 and 3 go into the module.
    ///
    /// # Errors
    /// If the file is malformed, is over a limit, or has no such kernel.
    pub fn cubin(bytes: &[u8], kernel: &str) -> Result<Code, Error> {
        cubin::read(bytes, kernel)?.encode()
    }

    /// The names of a cubin's kernels.
    ///
    /// # Errors
    /// If the file is malformed.
    pub fn kernels(cubin: &[u8]) -> Result<Vec<String>, Error> {
        cubin::kernels(cubin)
    }

    /// A program in guest memory. `parts` is one program, or the two that a vertex stage runs in turn. The result holds
    /// only the code, so copies of a program at different addresses are equal.
    ///
    /// # Errors
    /// If a program does not end within its memory, is over a limit, or has a header that `setup` does not fit.
    pub fn raw(parts: &[RawProgram<'_>], driver: GuestDriver, setup: StageSetup) -> Result<Code, Error> {
        raw::read(parts, driver, setup)?.encode()
    }

    /// The instructions of `code`, one to a line, each after its address.
    ///
    /// # Errors
    /// If `code` was not made by this front end.
    pub fn disassemble(code: &Code) -> Result<String, Error> {
        let mut text = String::new();
        for instruction in Program::decode(code)?.parts.iter().flat_map(|part| Decoder::get().instructions(part.code)) {
            writeln!(text, "/*{:04x}*/ {instruction};", instruction.address).expect("a string takes any text");
        }
        Ok(text)
    }

    /// The IR of `code`, before any pass has run.
    ///
    /// # Errors
    /// As [`Translator::translate`].
    pub fn lift(&self, code: &Code, options: &Options, asker: &mut Asker<'_>) -> Result<ir::Program, Error> {
        Ok(lifted(code, options, asker)?.0)
    }

    /// Translates `code` to GLSL.
    ///
    /// # Errors
    /// As [`Translator::translate`] and [`ir::Program::glsl`].
    #[cfg(feature = "glsl")]
    pub fn glsl(&self, code: &Code, options: &Options, asker: &mut Asker<'_>, dialect: Dialect) -> Result<Glsl, Error> {
        let (program, Translation { approximations, instructions, .. }) = lifted(code, options, asker)?;
        Ok(Glsl { approximations, instructions, ..program.glsl(dialect)? })
    }
}

/// The IR of `code`, and a translation that lacks only its module.
fn lifted(code: &Code, options: &Options, asker: &mut Asker<'_>) -> Result<(ir::Program, Translation), Error> {
    let (program, mut scan) = (Program::decode(code)?, Scratch::<Scan>::default());
    scan.run(&program, asker)?;
    let (lifted, approximations) = lift::lift(&program, &scan, code.stage, options, asker)?;
    Ok((lifted, Translation { approximations, instructions: scan.instructions.len() as u32, ..Translation::default() }))
}

impl Translator for Maxwell {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn version(&self) -> &str {
        VERSION
    }

    fn translate(&self, code: &Code, options: &Options, asker: &mut Asker<'_>) -> Result<Translation, Error> {
        let (program, translation) = lifted(code, options, asker)?;
        Ok(Translation { modules: vec![program.compile()?], ..translation })
    }
}

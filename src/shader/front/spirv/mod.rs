//! Lifts SPIR-V into the IR.
//!
//! Calls are inlined, and scalar and vector variables become registers. A pointer or an image is never an IR value
//! until something consumes it: it is a [path](reference) from a variable, so nothing that the variable declares can
//! be lost on the way. Each id gets its meaning in one place, [`Lifter::define`](lifter::Lifter::define), which alone
//! applies decorations.
//!
//! What is not modelled is refused by name, and only if the entry point uses it.

mod constants;
mod control;
mod decorations;
mod divergence;
mod function;
mod images;
mod lifter;
mod memory;
mod modes;
mod operations;
mod reference;
mod synchronization;
mod types;
mod variables;

use crate::shader::ir::Program;
use crate::shader::reflect::{self, Index, Usage};
use crate::shader::{Asker, Code, Error, Options, Spirv, Translation, Translator, VERSION};
#[cfg(feature = "glsl")]
use crate::shader::{Dialect, Glsl};

/// Returns an [`Error::Unimplemented`] that names what is not modelled.
macro_rules! refuse {
    ($($what:tt)*) => {
        return Err($crate::shader::Error::Unimplemented(format!($($what)*)))
    };
}
use refuse;

/// Takes SPIR-V through the IR, for GLSL output or for a device that needs lowerings. [`Spirv`] is faster and takes
/// every module; both patch inputs and position alike.
#[derive(Clone, Copy, Debug, Default)]
pub struct SpirvLift;

impl SpirvLift {
    /// Its [`Translator::name`].
    pub const NAME: &str = "spirv-lift";

    /// As [`Spirv::code`].
    ///
    /// # Errors
    /// As there.
    pub fn code(bytes: &[u8]) -> Result<Code, Error> {
        Spirv::code(bytes).map(Self::reroute)
    }

    /// Sends the code that [`Spirv::code`] or [`Spirv::entry`] made through the IR.
    pub fn reroute(code: Code) -> Code {
        Code { translator: Self::NAME.to_owned(), ..code }
    }

    /// The program in `code`.
    ///
    /// # Errors
    /// [`Error::Unimplemented`] names what the IR does not model. Any other error means that the module is invalid,
    /// or too large once its calls are inlined.
    pub fn lift(&self, code: &Code, options: &Options, asker: &mut Asker<'_>) -> Result<Program, Error> {
        Ok(lift_and_count(code, options, asker)?.0)
    }

    /// Translates `code` to GLSL.
    ///
    /// # Errors
    /// As [`lift`](Self::lift) and [`Program::glsl`].
    #[cfg(feature = "glsl")]
    pub fn glsl(&self, code: &Code, options: &Options, asker: &mut Asker<'_>, dialect: Dialect) -> Result<Glsl, Error> {
        let (program, instructions) = lift_and_count(code, options, asker)?;
        Ok(Glsl { instructions, ..program.glsl(dialect)? })
    }
}

/// The program in `code`, and how many instructions its module has.
fn lift_and_count(code: &Code, options: &Options, asker: &mut Asker<'_>) -> Result<(Program, u32), Error> {
    let (words, name) = Spirv::parts(code)?;
    let (index, stage) = (Index::new(&words)?, code.stage);
    let entry = index.entry(stage, name)?;
    let usage = Usage::of(&index, entry)?;
    let editor = reflect::patch(&index, entry, stage, &usage, asker)?;
    let program = if editor.is_empty() {
        lifter::lift(&index, entry, stage, usage, options)?
    } else {
        let words = editor.finish()?;
        let index = Index::new(&words)?;
        let entry = index.entry(stage, name)?;
        lifter::lift(&index, entry, stage, Usage::of(&index, entry)?, options)?
    };
    Ok((program, index.instruction_count))
}

impl Translator for SpirvLift {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn version(&self) -> &str {
        VERSION
    }

    fn translate(&self, code: &Code, options: &Options, asker: &mut Asker<'_>) -> Result<Translation, Error> {
        let (program, instructions) = lift_and_count(code, options, asker)?;
        Ok(Translation { modules: vec![program.compile()?], instructions, ..Translation::default() })
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/spirv.md")]
struct Manual;

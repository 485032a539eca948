//! The GLSL back end: one backward sweep [plans](plan) which values need a variable, and one forward walk writes bytes.
//!
//! Types, constants and helper functions are declared when they are first mentioned. All text is written at the end of
//! one buffer, and a declaration or a name is then moved out of it, so that these may nest.

mod built_ins;
mod cast;
mod constants;
mod control;
mod copy;
mod dialect;
mod expression;
mod header;
mod helpers;
mod image;
mod layout;
mod locals;
mod memory;
mod plan;
mod statement;
mod text;
mod types;
mod variables;

pub use dialect::{Dialect, Units};
use rspirv::spirv::Capability;
use text::{Span, Text, put};

use super::needs::{Needs, has_streams};
use crate::shader::{
    Error, Interface, Stage,
    ir::{Op, Program, Type, Value},
    scratch::{Scratch, recycle},
};

/// One stage as GLSL. Its entry point is `main`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Glsl {
    /// The stage that it runs in.
    pub stage: Stage,
    /// The source.
    pub text: String,
    /// What it reads and writes. For OpenGL, [`Units::of`] says where each resource is bound.
    pub interface: Interface,
    /// As [`Translation::approximations`](crate::shader::Translation::approximations).
    pub approximations: Vec<String>,
    /// How many guest instructions were translated, where a built-in front end counted them.
    pub instructions: u32,
}

impl Glsl {
    /// The most bytes of text.
    pub const MAX_BYTES: usize = 1 << 28;
}

impl Program {
    /// Lowers the program and writes it as GLSL 4.50.
    ///
    /// # Errors
    /// [`Error::MissingFeature`] names a feature that the code needs and the device lacks, and
    /// [`Error::Unimplemented`] what the dialect cannot say. [`Error::Limit`] names a limit that it passes.
    pub fn glsl(self, dialect: Dialect) -> Result<Glsl, Error> {
        let program = self.lower()?;
        let mut interface = program.interface();
        let text = Writer::new(&program, &interface, dialect).write()?;
        interface.spec_constants.retain(|&(id, _)| constants::is_specializable(dialect, id));
        Ok(Glsl { stage: program.stage(), text, interface, approximations: Vec::new(), instructions: 0 })
    }
}

#[derive(Debug, Default)]
struct Tables {
    /// The body of `main`, and after it whatever is being written.
    code: Text,
    /// What comes between the extensions and `main`.
    declarations: Text,
    /// What each [`Span`] is a part of.
    names: Text,
    slots: Vec<plan::Slot>,
    /// The instructions that are still to be written as statements, the next one last.
    statements: Vec<Value>,
    types: Vec<types::Known>,
    members: Vec<Span>,
    locals: locals::Locals,
    helpers: Vec<(Op, Type)>,
    capabilities: Vec<Capability>,
    extensions: Vec<&'static str>,
}

recycle!(Tables {
    code,
    declarations,
    names,
    slots,
    statements,
    types,
    members,
    locals,
    helpers,
    capabilities,
    extensions
});

struct Writer<'a> {
    program: &'a Program,
    interface: &'a Interface,
    dialect: Dialect,
    out: Scratch<Tables>,
    /// How many braces are open.
    depth: usize,
    has_returned: bool,
    loads_atomically: bool,
    /// The last of `BeginInterlock` and `EndInterlock` that has been written.
    interlock: Option<Op>,
    /// Whether a geometry stage has a stream other than 0.
    has_streams: bool,
    error: Option<Error>,
}

impl<'a> Writer<'a> {
    fn new(program: &'a Program, interface: &'a Interface, dialect: Dialect) -> Self {
        let mut out = Scratch::<Tables>::default();
        out.slots.resize(program.bound(), plan::Slot::default());
        out.types.resize(program.arrays.compounds.len(), types::Known::default());
        Self {
            program,
            interface,
            dialect,
            out,
            depth: 1,
            has_returned: false,
            loads_atomically: false,
            interlock: None,
            has_streams: has_streams(program),
            error: None,
        }
    }

    fn write(mut self) -> Result<String, Error> {
        self.need_stage();
        self.plan();
        self.find_specialized_lengths();
        self.declare_modes();
        self.declare_specialized();
        self.declare_variables();
        let program = self.program;
        while let Some(value) = self.out.statements.pop().filter(|_| self.has_room()) {
            self.statement(value, program.inst(value));
        }
        self.declare(|this| {
            put!(this, "\nvoid main() {\n");
            this.declare_locals();
        });
        let preamble = self.spell(Self::preamble);
        let Tables { code, declarations, names, .. } = &*self.out;
        let text = [names.get(preamble), declarations.bytes(), code.bytes(), b"}\n"].concat();
        self.error.map_or_else(|| Ok(String::from_utf8(text).expect("only ASCII is written")), Err)
    }

    /// Whether the text is still within its limit. If not, writing has failed.
    #[inline]
    fn has_room(&mut self) -> bool {
        let fits = self.out.code.len() + self.out.declarations.len() + self.out.names.len() <= Glsl::MAX_BYTES;
        if !fits {
            self.fail(Error::Limit { what: "bytes of GLSL", limit: Glsl::MAX_BYTES });
        }
        fits
    }

    /// Adds what `write` writes to the declarations, after those that it makes on the way.
    fn declare(&mut self, write: impl FnOnce(&mut Self)) {
        let start = self.out.code.len();
        write(self);
        let Tables { code, declarations, .. } = &mut *self.out;
        code.move_end(start, declarations);
    }

    /// Keeps what `write` writes, to be copied later.
    fn spell(&mut self, write: impl FnOnce(&mut Self)) -> Span {
        let start = self.out.code.len();
        write(self);
        let Tables { code, names, .. } = &mut *self.out;
        code.move_end(start, names)
    }

    fn is_vulkan(&self) -> bool {
        self.dialect == Dialect::Vulkan
    }

    /// Fails, since the dialect has no way to say `what`.
    #[cold]
    fn refuse(&mut self, what: impl std::fmt::Display) {
        let language = if self.is_vulkan() { "GLSL" } else { "OpenGL's GLSL" };
        self.fail(Error::Unimplemented(format!("{what} in {language}")));
    }
}

impl<'a> Needs<'a> for Writer<'a> {
    fn program(&self) -> &'a Program {
        self.program
    }

    fn capabilities(&mut self) -> &mut Vec<Capability> {
        &mut self.out.capabilities
    }

    #[cold]
    fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }
}

//! Writes a program, folding constants and numbering values on the way.

mod control;
mod fold;
mod guest;
mod image;
mod memory;
mod numbering;
mod portable;
mod registers;
mod scoped;
mod values;

use std::{fmt::Display, ops::Deref};

use super::{Flags, Hint, Inst, Mode, Op, Program, Scalar, Traits, Type, Value, Yields};
use crate::shader::{
    Error, Options, Output, Stage,
    scratch::{Scratch, recycle},
};
use control::Frames;
pub use memory::{RuntimeField, Uniformity};
use numbering::Numbering;
pub use registers::Register;
use registers::Registers;
pub use scoped::{Cases, Turn, Values};

#[derive(Debug, Default)]
struct Tables {
    numbering: Numbering,
    registers: Registers,
    frames: Frames,
}

recycle!(Tables { numbering, registers, frames });

/// Writes a [`Program`], and dereferences to the part that is written so far.
///
/// No method fails or panics. The first misuse is remembered, and [`finish`](Self::finish) reports it.
#[derive(Debug)]
pub struct Builder {
    program: Program,
    tables: Scratch<Tables>,
    /// The arm that instructions go into.
    region: Value,
    /// The jump or exit that has ended that arm, if one has.
    terminator: Option<Value>,
    /// [`Flags::EXACT`] and [`Flags::RELAXED`], for the instructions to come.
    precision: Flags,
    /// Advice for the next scoped construct.
    hint: Hint,
    error: Option<Error>,
}

impl Deref for Builder {
    type Target = Program;

    #[inline]
    fn deref(&self) -> &Program {
        &self.program
    }
}

impl Builder {
    /// The most instructions that a program may have. SPIR-V allows twice as many ids.
    pub const MAX_INSTRUCTIONS: usize = 1 << 21;
    /// How deeply regions may nest, which is SPIR-V's limit.
    pub const MAX_DEPTH: usize = 1023;

    /// An empty program for `stage`, on the device that `options` describes.
    pub fn new(stage: Stage, options: &Options) -> Self {
        let mut program = Program {
            stage,
            options: options.clone(),
            arrays: Scratch::default(),
            outputs: Vec::new(),
            subgroup_size: None,
            runtime_data: None,
            indexes_descriptors: false,
            demotes: false,
        };
        program.arrays.insts.push(Inst { flags: Flags::OPEN, ..Inst::NOP });
        Self::resume(program)
    }

    /// Makes room for about this many values at once. It is only for speed.
    pub fn reserve(&mut self, values: usize) {
        self.tables.numbering.reserve(values.min(Self::MAX_INSTRUCTIONS));
    }

    /// Goes on writing after the end of `program`.
    pub(crate) fn resume(program: Program) -> Self {
        let (region, precision) = (Value::NONE, Flags::empty());
        Self { program, tables: Scratch::default(), region, terminator: None, precision, hint: Hint::None, error: None }
    }

    /// Ends the program and verifies it.
    ///
    /// # Errors
    /// [`Error::InvalidIr`] says which rule was broken, and [`Error::Limit`] which limit was passed.
    pub fn finish(self) -> Result<Program, Error> {
        let program = self.close()?;
        program.verify()?;
        Ok(program)
    }

    /// Ends a program whose front end gets types and scopes right whatever its input. Only debug builds verify it.
    #[cfg(feature = "maxwell")]
    pub(crate) fn finish_trusted(self) -> Result<Program, Error> {
        if cfg!(debug_assertions) { self.finish() } else { self.close() }
    }

    /// Ends the program without verifying it.
    pub(crate) fn close(mut self) -> Result<Program, Error> {
        if let Some(open) = self.innermost() {
            self.misuse(format_args!("the program ends inside an open `{}`", open.info().name));
        }
        if self.is_open() {
            self.ret();
        }
        self.check_nothing_follows();
        self.check_size();
        self.error.map_or(Ok(self.program), Err)
    }

    /// Makes [`finish`](Self::finish) fail with `error`, unless something failed earlier.
    #[cold]
    pub fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    /// Whether [`finish`](Self::finish) is bound to fail, so that a front end may stop early.
    #[inline]
    pub fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    #[cold]
    pub(crate) fn misuse(&mut self, what: impl Display) -> Value {
        if self.error.is_none() {
            self.error = Some(Error::InvalidIr(what.to_string()));
        }
        Value::NONE
    }

    pub(crate) fn check_size(&mut self) {
        if self.bound().max(self.arrays.operands.len() / 4) > Self::MAX_INSTRUCTIONS {
            self.fail(Error::Limit { what: "IR instructions", limit: Self::MAX_INSTRUCTIONS });
        }
    }

    /// Sets how the stage runs.
    pub fn mode(&mut self, mode: Mode) {
        if !self.modes().contains(&mode) {
            self.program.arrays.modes.push(mode);
        }
    }

    /// Tells the next stage of a varying, through [`Interface::outputs`](crate::shader::Interface::outputs).
    pub fn publish(&mut self, output: Output) {
        self.program.outputs.push(output);
    }

    /// Says that the code is right only in subgroups of this size.
    pub fn require_subgroup_size(&mut self, lanes: u8) {
        self.program.subgroup_size = Some(lanes);
    }

    /// Whether the float arithmetic to come must round exactly as written. Returns the setting before.
    #[inline]
    pub fn set_exact(&mut self, exact: bool) -> bool {
        let before = self.precision.contains(Flags::EXACT);
        self.precision.set(Flags::EXACT, exact);
        before
    }

    /// Whether the instructions to come may be computed with less precision.
    #[inline]
    pub fn set_relaxed(&mut self, relaxed: bool) {
        self.precision.set(Flags::RELAXED, relaxed);
    }

    /// Any opcode whose result type follows from its operands.
    #[inline]
    pub fn apply(&mut self, op: Op, operands: &[Value]) -> Value {
        let first = operands.first().map_or(Type::VOID, |&first| self.type_of(first));
        self.emit(op, self.result_type(op.info().yields, first), operands)
    }

    /// Any opcode but those that yield [`Yields::Special`], which have methods of their own. An integer result may
    /// differ in sign from its operands.
    #[inline]
    pub fn emit(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        if matches!(op.info().yields, Yields::Special) {
            return self.misuse(format_args!("`{}` must be built with its own method", op.info().name));
        }
        if op.is(Traits::FOLDS)
            && let Some(folded) = self.fold(op, ty, operands)
        {
            return folded;
        }
        self.program.demotes |= matches!(op, Op::Demote | Op::IsHelper);
        self.instruction(op, ty, operands, 0)
    }

    /// Adds an instruction with the current precision, unless an equal one is in scope.
    #[inline]
    pub(crate) fn instruction(&mut self, op: Op, ty: Type, operands: &[Value], immediate: u64) -> Value {
        let flags = if op.is(Traits::CONTRACTIBLE) { self.precision } else { self.precision & Flags::RELAXED };
        if op.is(Traits::PURE) {
            self.numbered(op, flags, ty, operands, immediate)
        } else {
            self.push(op, flags, ty, operands, immediate)
        }
    }

    /// Adds an instruction as it is.
    #[inline(always)]
    pub(crate) fn push(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Value], immediate: u64) -> Value {
        let arrays = &mut *self.program.arrays;
        let (value, first) = (Value(arrays.insts.len() as u32), arrays.operands.len() as u32);
        let mut region = self.region;
        if flags.contains(Flags::GLOBAL) {
            region = Value::NONE;
            arrays.globals.push(value);
        }
        arrays.operands.extend_from_slice(operands);
        arrays.insts.push(Inst { op, flags, ty, region, first, count: operands.len() as u32, immediate });
        value
    }

    /// The instruction of a value that this builder has just made or looked at.
    #[inline]
    fn inst_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.program.arrays.insts[value.index()]
    }
}

impl Program {
    /// The type that an opcode yields from a first operand of type `first`; `VOID` where that does not decide it.
    #[inline]
    pub(super) fn result_type(&self, yields: Yields, first: Type) -> Type {
        match yields {
            Yields::First => first,
            Yields::Test => first.with_scalar(Scalar::Bool),
            Yields::Scalar if first.is_simple() => first.with_lanes(1),
            Yields::Scalar => self.part_type(first, 0).map_or(Type::VOID, |column| column.with_lanes(1)),
            Yields::Exponent => first.with_scalar(Scalar::I32),
            Yields::Loaded => first.pointee(),
            Yields::Fixed(ty) => ty,
            Yields::Converted(_) | Yields::Special => Type::VOID,
        }
    }
}

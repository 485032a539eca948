//! Decides which values are written where they are used, and until when each of the others needs its variable.
//!
//! Code is structured, so a value lives from its instruction to its last use in the text, or to the end of a loop that
//! has the use and not the instruction.

use smallvec::SmallVec;

use super::{Writer, locals::Local, text::Span, variables::Shape};
use crate::shader::{
    back::needs::Needs,
    ir::{Compound, Flags, Inst, Op, Program, Scalar, Storage, Traits, Type, Value},
};

/// How deeply one statement may nest, and what an operation adds to that. Three levels still read well.
const MAX_NESTING: u8 = 12;
const OPERATION: u8 = 4;
const TRIFLE: u8 = 1;

/// What is known of one instruction.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Slot {
    /// The text of its value: a variable or a literal. Empty where that is an expression, or is not known yet.
    pub name: Span,
    /// The last statement that needs its value.
    pub last: Value,
    /// The variable that holds its value.
    pub local: Option<Local>,
    /// The first of the variables that are free after it.
    pub frees: Option<Local>,
    /// The arm of a use.
    region: Value,
    /// 0, 1, or 2 for more.
    pub uses: u8,
    nesting: u8,
    /// Whether a use is assigned to a `precise` variable, with nothing between that would shield it.
    is_under_precise: bool,
    /// Whether it has no statement, since it is unused, is a phi, or is written where it is used.
    pub is_silent: bool,
    pub shape: Shape,
}

/// How an instruction uses its operands.
#[derive(Clone, Copy)]
struct Use {
    statement: Value,
    region: Value,
    nesting: u8,
    /// Whether their text is written more than once, or in another arm.
    is_repeated: bool,
    is_precise: bool,
}

struct Planner<'a> {
    program: &'a Program,
    slots: &'a mut [Slot],
    /// The `Loop` and the `End` of the loops around the instruction, outermost first.
    loops: SmallVec<[(Value, Value); 8]>,
}

impl Writer<'_> {
    pub(super) fn plan(&mut self) {
        let program = self.program;
        let mut planner = Planner { program, slots: &mut self.out.slots, loops: SmallVec::new() };
        let mut scalars = 0u32;
        for (at, inst) in program.arrays.insts.iter().enumerate().rev() {
            if inst.op == Op::Nop || inst.is_global() {
                continue;
            } else if inst.op.is(Traits::CONTROL) {
                planner.control(Value(at as u32), inst);
            } else {
                planner.instruction(Value(at as u32), inst);
                scalars |= inst.ty.scalar().map_or(0, |scalar| 1 << scalar as u32);
            }
        }
        // A type may be needed that the text never names.
        for scalar in Scalar::ALL.into_iter().filter(|&scalar| scalars >> scalar as u32 & 1 != 0) {
            self.need_scalar(scalar);
        }
    }
}

impl Planner<'_> {
    #[inline]
    fn note(&mut self, value: Value, by: Use) {
        let mut last = by.statement;
        if self.loops.last().is_some_and(|&(innermost, _)| value < innermost) {
            last = last.max(self.loops[self.loops.partition_point(|&(start, _)| start < value)].1);
        }
        let slot = &mut self.slots[value.index()];
        slot.uses = if slot.uses == 0 && !by.is_repeated { 1 } else { 2 };
        slot.last = slot.last.max(last);
        (slot.region, slot.nesting, slot.is_under_precise) = (by.region, by.nesting, by.is_precise);
    }

    #[inline]
    fn instruction(&mut self, value: Value, inst: &Inst) {
        let (program, slot) = (self.program, self.slots[value.index()]);
        if inst.op == Op::Phi || (slot.uses == 0 && !inst.op.is(Traits::EFFECT)) {
            self.slots[value.index()].is_silent = true;
            return;
        }
        let operands = &program.arrays.operands[inst.span()];
        let (is_exact, is_alone) = (inst.flags.contains(Flags::EXACT), slot.uses == 1 && slot.region == inst.region);
        let is_inline = is_alias(program, inst, operands)
            || (is_alone
                && slot.nesting < MAX_NESTING
                && (slot.is_under_precise || !is_exact)
                && can_move(program, inst));
        self.slots[value.index()].is_silent = is_inline;
        let is_sign = matches!(inst.op, Op::FNeg | Op::FAbs);
        let weight =
            if is_sign || matches!(inst.op, Op::Bitcast | Op::Extract | Op::Load) { TRIFLE } else { OPERATION };
        let by = Use {
            statement: if is_inline { slot.last } else { value },
            region: inst.region,
            nesting: if is_inline { slot.nesting.saturating_add(weight) } else { weight },
            is_repeated: (is_inline && !is_alone) || repeats_operands(program, inst, operands),
            is_precise: is_exact || (is_sign && is_inline && slot.is_under_precise),
        };
        operands.iter().for_each(|&operand| self.note(operand, by));
    }

    fn control(&mut self, value: Value, inst: &Inst) {
        let program = self.program;
        let by = Use { statement: value, region: inst.region, nesting: 0, is_repeated: false, is_precise: false };
        match inst.op {
            Op::End if program.inst(inst.region).op == Op::Loop => self.loops.push((inst.region, value)),
            Op::Loop => {
                self.loops.pop();
                program.phis(value).for_each(|phi| self.slots[phi.index()].last = inst.next());
                self.edge(value, 0, by);
            }
            Op::If => self.note(program.operands(value)[0], by),
            Op::Switch => {
                self.note(program.operands(value)[0], by);
                program.cases(value).for_each(|case| self.edge(case, 0, by));
            }
            op if op.jumps() => self.edge(inst.next(), inst.edge(), by),
            _ => {}
        }
    }

    fn edge(&mut self, join: Value, edge: usize, by: Use) {
        let program = self.program;
        program.phis(join).for_each(|phi| self.note(program.operands(phi)[edge], by));
    }
}

/// Whether `inst` is another name for something, so that it is always written where it is used. Pointers and images
/// must be, as no variable can hold them.
#[inline]
fn is_alias(program: &Program, inst: &Inst, operands: &[Value]) -> bool {
    match inst.op {
        Op::Copy | Op::Extract | Op::Element | Op::Access | Op::Combine | Op::ImageOf | Op::TexelPointer => true,
        Op::Load if inst.ty.is_simple() => {
            is_steady(program.type_of(operands[0]))
                && program.operands(operands[0]).iter().all(|&part| program.inst(part).is_global())
        }
        Op::Load => program.is_handle(inst.ty),
        _ => false,
    }
}

/// Whether what a pointer of this type points to never changes. The one input that does is a boolean.
#[inline]
fn is_steady(pointer: Type) -> bool {
    pointer.storage().is_some_and(Storage::is_read_only) && pointer.pointee() != Type::BOOL
}

/// Whether `inst` is an expression that gives the same value later in its arm.
#[inline]
fn can_move(program: &Program, inst: &Inst) -> bool {
    let is_timeless = match inst.op {
        Op::Insert | Op::InsertAt => false,
        Op::Load => is_steady(program.type_of(program.arrays.operands[inst.first as usize])),
        op => op.is(Traits::PURE),
    };
    is_timeless && (inst.ty.is_simple() || matches!(program.compound(inst.ty), Some(Compound::Matrix { .. })))
}

#[inline]
fn repeats_operands(program: &Program, inst: &Inst, operands: &[Value]) -> bool {
    match inst.op {
        Op::Swizzle => true,
        Op::Bitcast => super::cast::splits(program.type_of(operands[0]), inst.ty),
        _ => false,
    }
}

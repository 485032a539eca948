//! Decides which values are written where they are used, and until when each of the others needs its variable.
//!
//! Code is structured, so a value lives from its instruction to its last use in the text, or to the end of a loop that
//! has the use and not the instruction.

use smallvec::SmallVec;

use super::{Tables, Writer, cast, locals::Local, text::Span, variables::Shape};
use crate::shader::{
    back::needs::Needs,
    ir::{Compound, Flags, Inst, Op, Program, Scalar, Storage, Traits, Type, Value},
};

/// How deeply one statement may nest, and what an operation adds to that. Three levels still read well.
const MAX_NESTING: u8 = 12;
const OPERATION: u8 = 4;
const TRIFLE: u8 = 1;

/// How an instruction is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Role {
    /// As a statement, or not at all.
    #[default]
    Apart,
    /// Where it is used.
    Inline,
    /// Where it is used, and always as the same text: it reads a fixed place that cannot change.
    Fixed,
}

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
    pub role: Role,
    /// Whether it is a constant whose text a compiler may not take as one.
    pub is_opaque: bool,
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
        let Tables { slots, statements, .. } = &mut *self.out;
        let mut planner = Planner { program, slots, loops: SmallVec::new() };
        let mut scalars = 0u32;
        for (at, inst) in program.arrays.insts.iter().enumerate().rev() {
            let (value, traits) = (Value(at as u32), inst.op.info().traits);
            if traits.contains(Traits::CONTROL) {
                planner.control(value, inst);
                statements.push(value);
            } else if traits.contains(Traits::EFFECT) || (planner.slots[at].uses != 0 && !inst.is_global()) {
                if inst.op != Op::Phi && planner.instruction(value, inst) == Role::Apart {
                    statements.push(value);
                }
                self.loads_atomically |= inst.op == Op::AtomicLoad;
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
    fn instruction(&mut self, value: Value, inst: &Inst) -> Role {
        let (program, slot) = (self.program, &mut self.slots[value.index()]);
        let (operands, is_exact) = (written_operands(program, inst), inst.flags.contains(Flags::EXACT));
        let is_alone = slot.uses == 1 && slot.region == inst.region;
        let may_move = is_alone && slot.nesting < MAX_NESTING && (slot.is_under_precise || !is_exact);
        let (mut is_repeated, mut is_precise) = (false, is_exact);
        let (is_inline, weight) = match inst.op {
            // These are other names for something. No variable can hold a pointer or an image.
            Op::Copy | Op::Extract | Op::Element | Op::Access | Op::Combine | Op::ImageOf | Op::TexelPointer => {
                (true, TRIFLE)
            }
            Op::Load if is_steady(program.type_of(operands[0])) => {
                let is_fixed = program.operands(operands[0]).iter().all(|&part| program.inst(part).is_global());
                if is_fixed && inst.ty.is_simple() {
                    slot.role = Role::Fixed;
                    return Role::Fixed;
                }
                (program.is_handle(inst.ty) || (may_move && is_small(program, inst.ty)), TRIFLE)
            }
            Op::FNeg | Op::FAbs => {
                is_precise = may_move && slot.is_under_precise;
                (may_move, TRIFLE)
            }
            Op::Swizzle => {
                is_repeated = operands.len() > 1;
                (may_move, TRIFLE)
            }
            Op::Bitcast => {
                is_repeated = cast::splits(program.type_of(operands[0]), inst.ty);
                (may_move, TRIFLE)
            }
            Op::Insert | Op::InsertAt => (false, OPERATION),
            op => (may_move && op.is(Traits::PURE) && is_small(program, inst.ty), OPERATION),
        };
        let mut by = Use { statement: value, region: inst.region, nesting: weight, is_repeated, is_precise };
        if is_inline {
            (slot.role, by.statement, by.nesting) = (Role::Inline, slot.last, slot.nesting.saturating_add(weight));
            by.is_repeated |= !is_alone;
        }
        let role = slot.role;
        operands.iter().for_each(|&operand| self.note(operand, by));
        role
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

/// The operands that the text of `inst` has: one of a vector's equal lanes, and those that a swizzle takes lanes from.
#[inline(always)]
pub(super) fn written_operands<'a>(program: &'a Program, inst: &Inst) -> &'a [Value] {
    let operands = &program.arrays.operands[inst.span()];
    match (inst.op, operands) {
        (Op::Construct, [first, rest @ ..]) if inst.ty.lanes() == operands.len() && rest.iter().all(|x| x == first) => {
            &operands[..1]
        }
        (Op::Swizzle, &[a, b]) => {
            let (lanes, split) = (&inst.immediate.to_le_bytes()[..inst.ty.lanes()], program.type_of(a).lanes() as u8);
            let [has_a, has_b] = [true, false].map(|first| lanes.iter().any(|&lane| (lane < split) == first));
            &operands[usize::from(!has_a)..1 + usize::from(has_b && (a != b || !has_a))]
        }
        _ => operands,
    }
}

/// Whether what a pointer of this type points to never changes. The one input that does is a boolean.
#[inline]
fn is_steady(pointer: Type) -> bool {
    pointer.storage().is_some_and(Storage::is_read_only) && pointer.pointee() != Type::BOOL
}

/// Whether `ty` is neither an array nor a struct, whose text a store may repeat for each element.
#[inline]
fn is_small(program: &Program, ty: Type) -> bool {
    ty.is_simple() || matches!(program.compound(ty), Some(Compound::Matrix { .. }))
}

//! A program: instructions of one size in one array, and the tables that they index.

use std::ops::Range;

use bitflags::bitflags;
use rspirv::spirv::{GroupOperation, MemorySemantics, Scope};

use super::{Compound, Decoration, ImageType, Mode, Op, Texel, Type, Variable};
use crate::shader::{
    Options, Output, Stage,
    scratch::{Scratch, recycle},
};

/// An instruction of one program, and the value that it yields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub(crate) u32);

impl Value {
    /// No value. It also stands for the outermost region.
    pub const NONE: Self = Self(0);

    /// Its place in the program, for side tables.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

bitflags! {
    /// Facts about one instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u8 {
        /// Rounds as written: `NoContraction`, or `precise`.
        const EXACT = 1 << 0;
        /// May be computed with less precision.
        const RELAXED = 1 << 1;
        /// Names a descriptor that may differ between invocations.
        const NON_UNIFORM = 1 << 2;
        /// An `Element` whose index the front end promises to be dynamically uniform.
        const UNIFORM = 1 << 3;
        /// A constant or a variable: it belongs to no region, wherever it stands in the array.
        const GLOBAL = 1 << 4;
        /// A constant whose value the pipeline decides.
        const SPECIALIZED = 1 << 5;
        /// While building: an arm that has not ended, or a phi whose type its first reader chooses.
        const OPEN = 1 << 6;
        /// A variable that the program writes to, once passes have run.
        const WRITTEN = 1 << 7;
    }
}

/// Advice to the driver on a branch or a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Hint {
    /// No advice.
    #[default]
    None,
    /// Run both arms and select, or unroll the loop.
    Flatten,
    /// Keep the branch or the loop.
    Keep,
}

/// One instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// Facts about it.
    pub flags: Flags,
    /// The type of its result.
    pub ty: Type,
    /// The `If`, `Else`, `Loop` or `Case` whose arm it is in. For an `Else`, a `Case` or an `End`, the instruction
    /// that began its construct; for a phi, its join.
    pub region: Value,
    pub(crate) first: u32,
    pub(crate) count: u32,
    /// A literal; its opcode says what it means.
    pub immediate: u64,
}

const _: () = assert!(size_of::<Inst>() == 24);

// A control instruction's immediate holds a link in 32 bits, then a count in 24, then a tag in 8.
impl Inst {
    pub(crate) const NOP: Self = Self {
        op: Op::Nop,
        flags: Flags::empty(),
        ty: Type::VOID,
        region: Value::NONE,
        first: 0,
        count: 0,
        immediate: 0,
    };
    pub(super) const COUNT_SHIFT: u32 = 32;
    pub(super) const TAG_SHIFT: u32 = 56;

    /// The `Else`, `Case` or `End` that ends this arm, or the join that this jump goes to.
    #[inline]
    pub const fn next(&self) -> Value {
        Value(self.immediate as u32)
    }

    /// Which operand of its join's phis this jump supplies.
    #[inline]
    pub const fn edge(&self) -> usize {
        (self.immediate >> Self::COUNT_SHIFT) as usize & 0xff_ffff
    }

    /// The advice on an `If`, a `Loop` or a `Switch`.
    pub const fn hint(&self) -> Hint {
        match self.immediate >> Self::TAG_SHIFT {
            0 => Hint::None,
            1 => Hint::Flatten,
            _ => Hint::Keep,
        }
    }

    /// Whether this `Case` is the default.
    pub const fn is_default(&self) -> bool {
        self.immediate >> Self::TAG_SHIFT != 0
    }

    /// Whether it is a constant or a variable.
    #[inline]
    pub const fn is_global(&self) -> bool {
        self.flags.contains(Flags::GLOBAL)
    }

    #[inline]
    pub(crate) const fn span(&self) -> Range<usize> {
        self.first as usize..self.first as usize + self.count as usize
    }
}

/// What a barrier waits for and orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Barrier {
    /// The invocations that wait for each other, if any do.
    pub execution: Option<Scope>,
    /// The invocations that see the order.
    pub memory: Scope,
    /// The order, and the kinds of memory that it covers.
    pub semantics: MemorySemantics,
}

impl Barrier {
    pub(super) fn pack(self) -> u64 {
        let execution = self.execution.map_or(u8::MAX, |scope| scope as u8);
        u64::from(execution) << 40 | (self.memory as u64) << 32 | u64::from(self.semantics.bits())
    }
}

/// The arrays of a program, which each thread reuses.
#[derive(Debug, Default)]
pub(crate) struct Arrays {
    pub insts: Vec<Inst>,
    pub operands: Vec<Value>,
    /// The instructions that are [`Flags::GLOBAL`], in order.
    pub globals: Vec<Value>,
    pub compounds: Vec<Compound>,
    pub variables: Vec<Variable>,
    /// The instruction of each variable.
    pub pointers: Vec<Value>,
    pub modes: Vec<Mode>,
}

recycle!(Arrays { insts, operands, globals, compounds, variables, pointers, modes });

/// One stage's code, made by a [`Builder`](super::Builder).
///
/// A value may be used after its instruction, within its arm and the arms inside that. Only a phi carries one out.
#[derive(Debug)]
pub struct Program {
    pub(crate) stage: Stage,
    pub(crate) options: Options,
    pub(crate) arrays: Scratch<Arrays>,
    pub(crate) outputs: Vec<Output>,
    pub(crate) subgroup_size: Option<u8>,
    /// The variable that holds [`RuntimeData`](crate::shader::RuntimeData), if there is one.
    pub(crate) runtime_data: Option<Value>,
    /// Whether any descriptor array has an index that is not constant.
    pub(crate) indexes_descriptors: bool,
    /// Whether there is a `Demote` or an `IsHelper`.
    pub(crate) demotes: bool,
}

impl Program {
    /// The stage that it runs in.
    #[inline]
    pub fn stage(&self) -> Stage {
        self.stage
    }

    /// The device that it is for.
    #[inline]
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// How the stage runs.
    pub fn modes(&self) -> &[Mode] {
        &self.arrays.modes
    }

    /// One more than the largest [`Value::index`].
    #[inline]
    pub fn bound(&self) -> usize {
        self.arrays.insts.len()
    }

    /// The instruction that yields `value`. A value that is not of this program may give any instruction.
    #[inline]
    pub fn inst(&self, value: Value) -> &Inst {
        self.arrays.insts.get(value.index()).unwrap_or(&Inst::NOP)
    }

    /// The type of `value`.
    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        self.inst(value).ty
    }

    /// The operands of `value`'s instruction. While its loop is open, a phi has only the value on entry.
    #[inline]
    pub fn operands(&self, value: Value) -> &[Value] {
        &self.arrays.operands[self.inst(value).span()]
    }

    /// The first three operands of `inst`, with [`Value::NONE`] for those that it lacks. Their number is as good as
    /// random from one instruction to the next, so this takes no branch on it.
    #[inline(always)]
    pub(crate) fn three_operands(&self, inst: &Inst) -> [Value; 3] {
        let operand = |at: u32| {
            let listed = self.arrays.operands.get(inst.first as usize + at as usize).copied().unwrap_or_default();
            std::hint::select_unpredictable(at < inst.count, listed, Value::NONE)
        };
        [operand(0), operand(1), operand(2)]
    }

    /// The constants and variables, each after those that it uses.
    pub fn globals(&self) -> impl Iterator<Item = (Value, &Inst)> {
        self.arrays.globals.iter().map(|&value| (value, self.inst(value))).filter(|(_, inst)| inst.op != Op::Nop)
    }

    /// The variables, each with the value that points to it.
    pub fn variables(&self) -> impl Iterator<Item = (Value, &Variable)> {
        let declared = self.arrays.pointers.iter().copied().zip(&self.arrays.variables);
        declared.filter(|&(value, _)| self.inst(value).op == Op::Variable)
    }

    /// The code, in order.
    pub fn body(&self) -> impl Iterator<Item = (Value, &Inst)> {
        (0..).map(Value).zip(&self.arrays.insts).filter(|(_, inst)| inst.op != Op::Nop && !inst.is_global())
    }

    /// The phis of a `Loop`, a `Case` or an `End`.
    #[inline]
    pub fn phis(&self, join: Value) -> impl Iterator<Item = Value> {
        let slots = self.inst(join).edge() as u32;
        (join.0 + 1..join.0 + 1 + slots).map(Value).filter(|&slot| self.inst(slot).op == Op::Phi)
    }

    /// The `If`, `Loop` or `Switch` that an arm or a join belongs to.
    #[inline]
    pub fn construct_of(&self, part: Value) -> Value {
        let inst = self.inst(part);
        if matches!(inst.op, Op::Else | Op::Case | Op::End) { inst.region } else { part }
    }

    /// The cases of a `Switch`.
    pub fn cases(&self, switch: Value) -> impl Iterator<Item = Value> {
        let arms = std::iter::successors(Some(switch), |&arm| Some(self.inst(arm).next()));
        arms.skip(1).take_while(|&arm| self.inst(arm).op == Op::Case)
    }

    /// The values that choose a `Case`.
    pub fn literals(&self, case: Value) -> impl Iterator<Item = u32> {
        self.operands(case).iter().map(|&literal| self.inst(literal).immediate as u32)
    }

    /// Whether `value` is an image access that takes its level from the neighbours in its quad.
    pub fn takes_derivatives(&self, value: Value) -> bool {
        let op = self.inst(value).op;
        op == Op::ImageLod || (op == Op::Sample && self.texel(value).is_implicit())
    }

    /// One more than the largest [`Type::index`].
    pub fn type_bound(&self) -> usize {
        Type::of_compound(self.arrays.compounds.len()).index()
    }

    /// Whether `ty` is an image, a sampler or both.
    pub fn is_handle(&self, ty: Type) -> bool {
        matches!(self.compound(ty), Some(Compound::Image(_) | Compound::Combined(_) | Compound::Sampler))
    }

    /// The bits of `value`, if it is a scalar constant that the pipeline cannot change.
    #[inline]
    pub fn constant_bits(&self, value: Value) -> Option<u64> {
        let inst = self.inst(value);
        (inst.op == Op::Constant).then_some(inst.immediate)
    }

    /// The definition of `ty`, if it is a compound type.
    #[inline]
    pub fn compound(&self, ty: Type) -> Option<&Compound> {
        self.arrays.compounds.get(ty.compound_index())
    }

    /// The image of an image type or of a combined one.
    pub fn image_type(&self, ty: Type) -> Option<ImageType> {
        match self.compound(ty)? {
            Compound::Image(image) | Compound::Combined(image) => Some(*image),
            _ => None,
        }
    }

    /// The type of a part of `ty`: a lane, a column, an element or a member. Only a member depends on `index`.
    #[inline]
    pub fn part_type(&self, ty: Type, index: usize) -> Option<Type> {
        if ty.is_simple() {
            return (ty.lanes() > 1).then(|| ty.with_lanes(1));
        }
        match self.compound(ty)? {
            Compound::Matrix { column: part, .. } | Compound::Array { element: part, .. } => Some(*part),
            Compound::Struct { members, .. } => members.get(index).map(|member| member.ty),
            _ => None,
        }
    }

    /// The element of an array type. Any other type gives itself.
    pub fn element_or_self(&self, ty: Type) -> Type {
        if let Some(&Compound::Array { element, .. }) = self.compound(ty) { element } else { ty }
    }

    /// How many parts `ty` has, counting a specialized length at its default. `None` for an open array, and for a
    /// type that has no parts.
    pub fn part_count(&self, ty: Type) -> Option<usize> {
        match self.compound(ty) {
            None => (ty.lanes() > 1).then(|| ty.lanes()),
            Some(Compound::Matrix { columns, .. }) => Some(usize::from(*columns)),
            Some(Compound::Array { length, .. }) => self.default_bits((*length)?).map(|length| length as usize),
            Some(Compound::Struct { members, .. }) => Some(members.len()),
            Some(_) => None,
        }
    }

    /// How many parts `ty` has, unless the pipeline or the bound resource decides.
    pub fn fixed_count(&self, ty: Type) -> Option<usize> {
        match self.compound(ty) {
            Some(&Compound::Array { length: Some(length), .. }) => self.constant_bits(length).map(|n| n as usize),
            _ => self.part_count(ty),
        }
    }

    /// The end of the last byte of `ty` in a buffer, as a member with these decorations.
    pub(crate) fn extent(&self, ty: Type, decorations: &[Decoration]) -> u32 {
        let repeated = |count: usize, stride: u32, last| {
            stride.saturating_mul(count.saturating_sub(1) as u32).saturating_add(last)
        };
        match self.compound(ty) {
            Some(&Compound::Matrix { column, columns }) => {
                let stride = decorations
                    .iter()
                    .find_map(|d| if let Decoration::MatrixStride(bytes) = *d { Some(bytes) } else { None });
                let (count, vector) = match decorations.contains(&Decoration::RowMajor) {
                    true => (column.lanes(), column.with_lanes(columns.into())),
                    false => (columns.into(), column),
                };
                repeated(count, stride.unwrap_or(0), vector.bits() / 8)
            }
            Some(&Compound::Array { element, stride, .. }) => {
                repeated(self.part_count(ty).unwrap_or(1), stride, self.extent(element, decorations))
            }
            Some(Compound::Struct { members, .. }) => {
                let ends = members.iter().map(|member| {
                    member.offset().unwrap_or(0).saturating_add(self.extent(member.ty, &member.decorations))
                });
                ends.max().unwrap_or(0)
            }
            _ => ty.bits() / 8,
        }
    }

    /// The variable that `value` is, if it is one.
    #[inline]
    pub fn declaration(&self, value: Value) -> Option<&Variable> {
        let inst = self.inst(value);
        (inst.op == Op::Variable).then(|| &self.arrays.variables[inst.immediate as usize])
    }

    /// The variable that a pointer or an image comes from.
    pub fn root(&self, mut value: Value) -> Value {
        while let Op::Access | Op::Element | Op::Load | Op::Combine | Op::ImageOf | Op::TexelPointer =
            self.inst(value).op
        {
            match self.operands(value).first() {
                Some(&base) if base < value => value = base,
                _ => break,
            }
        }
        value
    }

    /// The operands of a `Sample`, `Gather`, `Fetch`, `ImageRead` or `ImageWrite` after its image and coordinate.
    pub fn texel(&self, access: Value) -> Texel {
        let (mut texel, present) = (Texel::default(), self.inst(access).immediate);
        let mut operands = self.operands(access).iter().skip(2).copied();
        for (bit, slot) in texel.slots().into_iter().enumerate() {
            if present >> bit & 1 != 0 {
                *slot = operands.next();
            }
        }
        texel
    }

    /// What a `Barrier` waits for and orders.
    pub fn barrier(&self, barrier: Value) -> Barrier {
        let bits = self.inst(barrier).immediate;
        Barrier {
            execution: Scope::from_u32((bits >> 40) as u32),
            memory: Scope::from_u32((bits >> 32) as u32 & 0xff).unwrap_or(Scope::Device),
            semantics: MemorySemantics::from_bits_truncate(bits as u32),
        }
    }

    /// The operation with which a `Reduce` combines lanes, and which lanes. A cluster's size is its second operand.
    pub fn reduction(&self, reduce: Value) -> (Op, GroupOperation) {
        let bits = self.inst(reduce).immediate;
        let op = Op::ALL.get(bits as u32 as usize).copied().unwrap_or(Op::Nop);
        (op, GroupOperation::from_u32((bits >> 32) as u32).unwrap_or(GroupOperation::Reduce))
    }
}

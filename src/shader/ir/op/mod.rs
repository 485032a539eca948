//! What may be said of an opcode, for the builder, the verifier, the printer and both back ends. [`table`] says it.

mod table;

use bitflags::bitflags;
use rspirv::spirv::{Capability, GlslStd450Op as G, GroupOperation, Op as S};

use super::Type;
pub use table::Op;
use table::TABLE;

bitflags! {
    /// What passes may assume of an opcode.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u8 {
        /// Its result depends on its operands alone, so equal instructions are one value.
        const PURE = 1 << 0;
        /// It stays even if nothing uses its result.
        const EFFECT = 1 << 1;
        /// A driver may fuse or reorder it, unless it is [`Flags::EXACT`](super::Flags::EXACT).
        const CONTRACTIBLE = 1 << 2;
        /// Some operands make it undefined behaviour, so it must not leave the branch that guards it.
        const TRAPS = 1 << 3;
        /// It reads from other invocations, so it depends on which of them run it together.
        const CONVERGENT = 1 << 4;
        /// It opens, divides, closes or leaves a region.
        const CONTROL = 1 << 5;
        /// The builder tries to fold it.
        const FOLDS = 1 << 6;
        /// Only the fragment stage has it.
        const FRAGMENT = 1 << 7;
    }
}

/// What an operand must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Floats.
    Float,
    /// Floats of 16 or 32 bits.
    Narrow,
    /// Integers whose sign does not matter.
    Int,
    /// Integers of either type, read as signed.
    Sint,
    /// Integers of either type, read as unsigned.
    Uint,
    /// Integers of an unsigned type.
    Unsigned,
    /// Booleans.
    Bool,
    /// Any scalar or vector.
    Simple,
    /// A matrix.
    Matrix,
    /// The type of the first operand.
    Same,
    /// Integers with the width and lanes of the first operand, read as it is.
    Alike,
    /// Integers with the lanes of the first operand.
    Count,
    /// A scalar of the first operand's lanes.
    Lane,
    /// One integer.
    Index,
    /// One integer constant.
    Literal,
    /// A pointer.
    Pointer,
    /// What the first operand points to.
    Pointee,
    /// An image.
    Image,
    /// Exactly this type.
    Is(Type),
}

/// The type of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Yields {
    /// That of the first operand.
    First,
    /// A boolean for each lane of the first operand.
    Test,
    /// A scalar of the first operand's lanes.
    Scalar,
    /// A signed integer for each lane of the first operand.
    Exponent,
    /// What the first operand points to.
    Loaded,
    /// Exactly this type.
    Fixed(Type),
    /// A type of this kind that the front end chooses, with the lanes of the first operand.
    Converted(Kind),
    /// The opcode has rules of its own for its operands and its result.
    Special,
}

/// How SPIR-V writes an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// This instruction, with the same operands.
    Core(S),
    /// This instruction of `GLSL.std.450`.
    Std(G),
    /// This member of the two that the instruction returns.
    CorePair(S, u8),
    /// This member of `FrexpStruct`.
    Frexp(u8),
    /// This instruction, with a scope and relaxed ordering after the pointer.
    Atomic(S),
    /// This instruction, with subgroup scope.
    Subgroup(S),
    /// `OpGroupNonUniformBallotBitCount` with this operation.
    BitCount(GroupOperation),
    /// The back end has code for it.
    Custom,
}

/// One row of the table.
#[derive(Debug)]
pub struct OpInfo {
    /// The name in the text form, and of the builder's method.
    pub name: &'static str,
    /// Its operands, unless it yields [`Yields::Special`].
    pub operands: &'static [Kind],
    /// Its result.
    pub yields: Yields,
    /// Its SPIR-V.
    pub encoding: Encoding,
    /// Its GLSL operator or function, or nothing where it has no single one.
    pub glsl: &'static str,
    /// What passes may assume.
    pub traits: Traits,
    /// The SPIR-V capability that it needs.
    pub capability: Capability,
}

impl Op {
    /// The opcode's row of the table.
    #[inline]
    pub const fn info(self) -> &'static OpInfo {
        &TABLE[self as usize]
    }

    /// Whether the opcode has any of `traits`.
    #[inline]
    pub const fn is(self, traits: Traits) -> bool {
        self.info().traits.intersects(traits)
    }

    /// Whether it ends an arm of a region.
    #[inline]
    pub const fn terminates(self) -> bool {
        self.jumps() || matches!(self, Op::Return | Op::Kill | Op::Unreachable)
    }

    /// Whether it ends an arm with an edge to a join.
    #[inline]
    pub const fn jumps(self) -> bool {
        matches!(self, Op::Yield | Op::Break | Op::Continue | Op::FallThrough)
    }
}

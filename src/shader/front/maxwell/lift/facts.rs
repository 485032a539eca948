//! What the code proves about an integer. Every search is cut off at a fixed depth, so each costs constant time.

use super::{Lifter, emit};
use crate::shader::ir::{Op, Type, Value};

const DEPTH: u32 = 5;

/// Bounds on an unsigned word.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub largest: u32,
    /// How many of its lowest bits are zero.
    pub zeros: u32,
}

impl Bounds {
    const ANY: Self = Self { largest: u32::MAX, zeros: 0 };

    /// The bits that may be set.
    fn bits(self) -> u32 {
        low_mask(32 - self.largest.leading_zeros()) & !low_mask(self.zeros)
    }

    fn of_bits(bits: u32) -> Self {
        Self { largest: bits, zeros: bits.trailing_zeros() }
    }
}

/// A word whose lowest `count` bits are set.
pub fn low_mask(count: u32) -> u32 {
    1_u32.checked_shl(count).map_or(u32::MAX, |bit| bit - 1)
}

impl Lifter<'_, '_> {
    /// The bits of `value`, if it is a constant.
    #[inline]
    pub fn known(&self, value: Value) -> Option<u32> {
        self.b.constant_bits(value).map(|bits| bits as u32)
    }

    /// The operands of `value`, if `op` made it.
    #[inline]
    pub fn made_by<const N: usize>(&self, op: Op, value: Value) -> Option<[Value; N]> {
        if self.b.inst(value).op == op { self.b.operands(value).try_into().ok() } else { None }
    }

    /// The operands of `value`, if `op` made it from something and a constant.
    pub fn made_with_constant(&self, op: Op, value: Value) -> Option<(Value, u32)> {
        let [a, b] = self.made_by(op, value)?;
        let swapped = || Some((b, self.known(a).filter(|_| matches!(op, Op::IAdd | Op::IMul | Op::And))?));
        self.known(b).map(|constant| (a, constant)).or_else(swapped)
    }

    /// `value` as it was before any change of type.
    pub fn uncast(&self, value: Value) -> Value {
        self.made_by(Op::Bitcast, value).map_or(value, |[source]| source)
    }

    pub fn bounds(&self, value: Value) -> Bounds {
        self.bounds_within(value, DEPTH)
    }

    fn bounds_within(&self, value: Value, depth: u32) -> Bounds {
        if let Some(constant) = self.known(value) {
            return Bounds::of_bits(constant);
        }
        let Some(depth) = depth.checked_sub(1) else { return Bounds::ANY };
        let of = |operand: &Value| self.bounds_within(*operand, depth);
        let amount = |operand: &Value| self.known(*operand).filter(|&amount| amount < 32);
        let both = |a, b, largest: fn(u32, u32) -> u32| {
            let (a, b) = (of(a), of(b));
            Bounds { largest: largest(a.largest, b.largest), zeros: a.zeros.min(b.zeros) }
        };
        let is_natural = |operand| of(operand).largest <= i32::MAX as u32;
        match (self.b.inst(value).op, self.b.operands(value)) {
            (Op::And, [a, b]) => {
                let (a, b) = (of(a), of(b));
                let masked = Bounds::of_bits(a.bits() & b.bits());
                Bounds { largest: masked.largest.min(a.largest).min(b.largest), ..masked }
            }
            (Op::Or | Op::Xor, [a, b]) => Bounds::of_bits(of(a).bits() | of(b).bits()),
            (Op::IAdd, [a, b]) => both(a, b, u32::saturating_add),
            (Op::ISub, [a, b]) => both(a, b, |_, _| u32::MAX),
            (Op::UMin, [a, b]) => both(a, b, u32::min),
            (Op::UMax, [a, b]) | (Op::Select, [_, a, b]) => both(a, b, u32::max),
            (Op::SMin, [a, b]) if is_natural(a) && is_natural(b) => both(a, b, u32::min),
            (Op::SMax, [a, b]) if is_natural(b) => {
                let ceiling = self.made_with_constant(Op::SMin, *a).map_or(i32::MAX, |(_, ceiling)| ceiling as i32);
                Bounds { largest: (ceiling.max(0) as u32).max(of(b).largest), zeros: 0 }
            }
            (Op::IMul, [a, b]) => {
                let (a, b) = (of(a), of(b));
                Bounds { largest: a.largest.saturating_mul(b.largest), zeros: (a.zeros + b.zeros).min(32) }
            }
            (Op::Shl, [x, by]) => amount(by).map_or(Bounds::ANY, |by| {
                let x = of(x);
                Bounds { largest: x.largest.saturating_mul(1 << by), zeros: (x.zeros + by).min(32) }
            }),
            (Op::UShr, [x, by]) => amount(by).map_or(Bounds::ANY, |by| {
                let x = of(x);
                Bounds { largest: x.largest >> by, zeros: x.zeros.saturating_sub(by) }
            }),
            (Op::UBitExtract, [_, _, count]) => amount(count).map_or(Bounds::ANY, |n| Bounds::of_bits(low_mask(n))),
            _ => Bounds::ANY,
        }
    }

    /// `value` as a product of something and the largest constant that the code shows.
    pub fn factors(&self, value: Value) -> (Value, u32) {
        self.factors_within(value, DEPTH)
    }

    fn factors_within(&self, value: Value, depth: u32) -> (Value, u32) {
        let scaled = || {
            let depth = depth.checked_sub(1)?;
            if let Some([a, b]) = self.made_by(Op::IAdd, value) {
                let ((a, times_a), (b, times_b)) = (self.factors_within(a, depth), self.factors_within(b, depth));
                return Some((a, times_a.checked_add(times_b).filter(|_| a == b)?));
            }
            let shift =
                || self.made_with_constant(Op::Shl, value).and_then(|(x, by)| Some((x, 1_u32.checked_shl(by)?)));
            let (x, times) = self.made_with_constant(Op::IMul, value).or_else(shift)?;
            let (x, more) = self.factors_within(x, depth);
            Some((x, times.checked_mul(more)?))
        };
        scaled().unwrap_or((value, 1))
    }

    /// `x & mask`, without the instruction where it would change nothing or leave nothing.
    pub fn masked(&mut self, x: Value, mask: u32) -> Value {
        match self.bounds(x).bits() {
            bits if bits & !mask == 0 => x,
            bits if bits & mask == 0 => self.b.u32(0),
            _ => emit!(self, and(x, mask)),
        }
    }

    /// `count` bits of `x` from bit `first`, extended to a word. They must lie within `x`.
    pub fn field(&mut self, x: Value, first: u32, count: u32, signed: bool) -> Value {
        if let Some([base, field, at, width]) = self.made_by(Op::BitInsert, x)
            && let (Some(at), Some(width)) = (self.known(at), self.known(width))
        {
            let origin = (at <= first && first + count <= at.saturating_add(width)).then(|| (field, first - at));
            if let Some((x, first)) = origin.or((first + count <= at).then_some((base, first)))
                && self.b.inst(x).op != Op::BitInsert
            {
                return self.field(x, first, count, signed);
            }
        }
        match (first + count, signed) {
            (32, true) => emit!(self, sshr(x, first)),
            (32, false) => emit!(self, ushr(x, first)),
            (_, true) => emit!(self, sbit_extract(x, first, count)),
            (_, false) if first == 0 => self.masked(x, low_mask(count)),
            (_, false) => emit!(self, ubit_extract(x, first, count)),
        }
    }

    /// `bytes / size`, for a `bytes` that is a multiple of `size`, a power of two, and far from overflow.
    pub fn in_units(&mut self, bytes: Value, size: u32) -> Value {
        match self.made_with_constant(Op::Shl, bytes) {
            Some((x, by)) if by >= size.ilog2() && self.b.type_of(x) == Type::U32 => {
                emit!(self, shl(x, (by - size.ilog2())))
            }
            _ => emit!(self, ushr(bytes, (size.ilog2()))),
        }
    }
}

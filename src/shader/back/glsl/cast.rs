//! Conversions between integers, and bitcasts.

use smallvec::SmallVec;

use super::{
    Writer,
    expression::LANES,
    put,
    text::{At, Beside},
    types::simple_name,
};
use crate::shader::{
    back::needs::Needs,
    ir::{Op, Scalar, Type, Value},
};

/// The integers with the width and the lanes of `ty`.
#[inline]
pub(super) fn integers(ty: Type, signed: bool) -> Type {
    use Scalar::*;
    let [unsigned_lane, signed_lane] = match ty.scalar() {
        Some(U8 | I8) => [U8, I8],
        Some(U16 | I16 | F16) => [U16, I16],
        Some(U64 | I64 | F64) => [U64, I64],
        _ => [U32, I32],
    };
    ty.with_scalar(if signed { signed_lane } else { unsigned_lane })
}

/// Whether a bitcast is between vectors of different lengths, which GLSL casts by halves.
#[inline]
pub(super) fn splits(from: Type, to: Type) -> bool {
    from.lanes() != to.lanes() && from.lanes() > 1 && to.lanes() > 1
}

/// The function for a bitcast, where GLSL has one.
#[inline]
fn function(from: Type, to: Type) -> Option<&'static str> {
    use Scalar::*;
    let lanes = (from.scalar()?, to.scalar()?);
    Some(match lanes {
        (F32, U32) => "floatBitsToUint",
        (F32, I32) => "floatBitsToInt",
        (U32, F32) => "uintBitsToFloat",
        (I32, F32) => "intBitsToFloat",
        (F16, U16) => "float16BitsToUint16",
        (U16, F16) => "uint16BitsToFloat16",
        (F64, U64) => "doubleBitsToUint64",
        (U64, F64) => "uint64BitsToDouble",
        (F16, U32) => "packFloat2x16",
        (U32, F16) => "unpackFloat2x16",
        (U32, F64) => "packDouble2x32",
        (F64, U32) => "unpackDouble2x32",
        (U32, U64) => "packUint2x32",
        (U64, U32) => "unpackUint2x32",
        (U8, U16) => "pack16",
        (U8 | U16, U32) => "pack32",
        (U16, U64) => "pack64",
        (U16 | U32, U8) => "unpack8",
        (U32 | U64, U16) => "unpack16",
        (a, b) if a.is_integer() && b.is_integer() && a.bits() == b.bits() => simple_name(to),
        _ => return None,
    })
}

impl Writer<'_> {
    /// Writes `value` in a type with another sign or width of integers, or with fewer lanes.
    #[inline]
    pub(super) fn converted(&mut self, value: Value, to: Type, beside: Beside) {
        let inst = self.program.inst(value);
        if inst.ty == to {
            self.operand(value, beside);
        } else if inst.op == Op::Constant && inst.ty.bits() == to.bits() && !self.out.slots[value.index()].is_opaque {
            self.literal(to, inst.immediate);
        } else {
            put!(self, to, b'(', value, b')');
        }
    }

    /// Writes the bits of `value` as `to`.
    pub(super) fn bitcast(&mut self, value: Value, to: Type, beside: Beside) {
        let inst = self.program.inst(value);
        if inst.ty == to {
            self.operand(value, beside);
        } else if inst.op == Op::Constant && to.lanes() == 1 {
            self.literal(to, inst.immediate);
        } else if splits(inst.ty, to) {
            let half = inst.ty.lanes() / 2;
            put!(self, to, b'(');
            for (lanes, end) in LANES.chunks(half).zip([", ", ")"]) {
                self.reinterpret(inst.ty.with_lanes(half), to.with_lanes(to.lanes() / 2), |this| {
                    put!(this, At(value, Beside::Tight), b'.');
                    this.out.code.push(lanes);
                });
                put!(self, end);
            }
        } else if let Some(name) = function(inst.ty, to) {
            put!(self, name, b'(', value, b')');
        } else {
            self.reinterpret(inst.ty, to, |this| put!(this, value));
        }
    }

    /// Casts what `write` writes, going through unsigned integers where no function goes straight there.
    fn reinterpret(&mut self, from: Type, to: Type, write: impl FnOnce(&mut Self)) {
        let (mut calls, mut ty) = (SmallVec::<[&str; 3]>::new(), from);
        while ty != to {
            let mut steps = [to, integers(to, false), integers(ty, false)].into_iter().filter(|&step| step != ty);
            let Some((step, name)) = steps.find_map(|step| Some((step, function(ty, step)?))) else { break };
            step.scalar().into_iter().for_each(|scalar| self.need_scalar(scalar));
            calls.push(name);
            ty = step;
        }
        calls.iter().rev().for_each(|&name| put!(self, name, b'('));
        write(self);
        calls.iter().for_each(|_| put!(self, b')'));
    }
}

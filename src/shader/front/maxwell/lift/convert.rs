//! Conversions. A device rounds only to nearest, so the other modes correct its result by one step, which is exact.

use super::{Lifted, Lifter, emit, float::Source, video::Wide};
use crate::shader::{
    front::maxwell::decode::{Field, Instruction, Operand},
    ir::{Builder, Op, Scalar, Type, Value},
};

// The values of `Field::Round`, after that of rounding to nearest.
const DOWN: u32 = 1;
const UP: u32 = 2;
const TO_ZERO: u32 = 3;

/// The float that a [`Field::ToFloat`] or [`Field::FromFloat`] names.
fn float_kind(i: &Instruction, field: Field) -> Lifted<Scalar> {
    [None, Some(Scalar::F16), Some(Scalar::F32), Some(Scalar::F64)][i.get(field) as usize].ok_or_else(|| i.invalid())
}

impl Lifter<'_, '_> {
    /// The float source of a conversion, with a half made a single.
    fn converted_float(&mut self, i: &Instruction) -> Lifted<Value> {
        let kind = float_kind(i, Field::FromFloat)?;
        if kind != Scalar::F16 {
            return Ok(self.float_source(i, Source::B, kind.into()));
        }
        let (word, half) = match i.b() {
            Operand::Immediate(bits) => (self.b.u32(bits >> 12), 0),
            operand => (self.operand(operand, Type::U32), i.get(Field::HighB)),
        };
        let pair = self.b.unpack_half(word);
        let x = self.b.extract(pair, half);
        Ok(self.modified(x, i.has(Field::AbsB), i.has(Field::NegB)))
    }

    /// A conversion to fewer bits. Unless it is exact, Mesa takes a later widening to cancel it.
    pub fn narrowed(&mut self, convert: impl FnOnce(&mut Builder) -> Value) -> Value {
        self.b.set_exact(true);
        let result = convert(&mut self.b);
        self.b.set_exact(false);
        result
    }

    fn whole(&mut self, mode: u32, x: Value) -> Value {
        self.b.apply([Op::RoundEven, Op::Floor, Op::Ceil, Op::Trunc][mode as usize], &[x])
    }

    /// The bits of `exact` rounded by `mode`, given the `bits` of a neighbour of it, whose value is `rounded`.
    fn directed(&mut self, mode: u32, exact: Value, bits: Value, rounded: Value) -> Value {
        let zero = self.float(self.b.type_of(exact), 0.0);
        let (wrong_side, outwards) = match mode {
            DOWN => (self.b.fgt(rounded, exact), self.b.flt(exact, zero)),
            UP => (self.b.flt(rounded, exact), self.b.fgt(exact, zero)),
            _ => (emit!(self, fgt(fabs(rounded), fabs(exact))), self.b.bool(false)),
        };
        emit!(self, iadd(bits, select(wrong_side, select(outwards, 1, (u32::MAX)), 0)))
    }

    /// Writes `x`, a single or a double, as the instruction's [`Field::ToFloat`], rounded by `mode`.
    fn set_converted(&mut self, i: &Instruction, mut x: Value, mode: u32) -> Lifted {
        let to = float_kind(i, Field::ToFloat)?;
        if to == Scalar::F64 {
            x = if self.b.type_of(x) == Type::F64 { x } else { self.b.f_to_f(Type::F64, x) };
            self.floats.doubles = true;
        } else if self.b.type_of(x) == Type::F64 {
            let single = self.narrowed(|b| b.f_to_f(Type::F32, x));
            x = if mode == 0 {
                single
            } else {
                let (bits, rounded) = (self.b.bitcast(Type::U32, single), self.b.f_to_f(Type::F64, single));
                let bits = self.directed(mode, x, bits, rounded);
                self.b.bitcast(Type::F32, bits)
            };
            x = self.flushed(i, x, f32::MIN_POSITIVE);
        }
        let x = self.saturated(i, x);
        self.set_float(i, x);
        if to == Scalar::F16 {
            let zero = self.b.f32(0.0);
            let pair = self.b.construct(Type::F32X2, &[x, zero]);
            let mut word = self.half_word(i, pair);
            if mode != 0 {
                let rounded = self.b.unpack_half(word);
                let rounded = self.b.extract(rounded, 0);
                word = self.directed(mode, x, word, rounded);
            }
            self.set(i.get(Field::D), word);
        }
        Ok(())
    }

    pub fn f2f(&mut self, i: &Instruction) -> Lifted {
        let (x, mode) = (self.converted_float(i)?, i.get(Field::Round));
        if i.get(Field::FromFloat) != i.get(Field::ToFloat) {
            return self.set_converted(i, x, mode);
        }
        let x = if i.has(Field::Whole) { self.whole(mode, x) } else { x };
        self.set_converted(i, x, 0)
    }

    /// Saturates. A NaN gives 0, or only the top bit where either side has 64 bits.
    pub fn f2i(&mut self, i: &Instruction) -> Lifted {
        let (x, mode) = (self.converted_float(i)?, i.get(Field::RoundWhole));
        let x = if mode == TO_ZERO { x } else { self.whole(mode, x) };
        let (bits, signed, ty) = (8 << i.get(Field::ToInt), i.has(Field::ToSigned), self.b.type_of(x));
        let (largest, beyond) =
            (u64::MAX >> (64 - bits + u32::from(signed)), f64::from(bits - u32::from(signed)).exp2());
        let least = self.float(ty, if signed { -beyond } else { 0.0 });
        let is_nan = self.b.is_nan(x);
        if bits == 64 {
            let beyond = self.float(ty, beyond);
            let (above, within) = (self.b.fge(x, beyond), self.b.nmax(x, least));
            let converted = self.b.float_to_wide(within, signed);
            let [largest, of_nan] =
                [largest, 1 << 63].map(|wide| [self.b.u32(wide as u32), self.b.u32((wide >> 32) as u32)]);
            let result = self.wide_select(above, largest, converted);
            let [lower, upper] = self.wide_select(is_nan, of_nan, result);
            self.set_words(i.get(Field::D), &[lower, upper]);
            return if i.has(Field::Cc) { Err(i.unimplemented("a 64-bit result sets the flags")) } else { Ok(()) };
        }
        let convert = if signed { Op::FToS } else { Op::FToU };
        let mut result = if bits < 32 || ty == Type::F64 {
            let largest = self.float(ty, largest as f64);
            let within = self.b.nclamp(x, least, largest);
            self.b.emit(convert, Type::U32, &[within])
        } else {
            let within = self.b.nmax(x, least);
            let converted = self.b.emit(convert, Type::U32, &[within]);
            emit!(self, select(fge(x, (beyond as f32)), (largest as u32), converted))
        };
        // The clamp has made a NaN the least value.
        if signed != (ty == Type::F64) {
            result = emit!(self, select(is_nan, (u32::from(!signed) << (bits - 1)), result));
        }
        self.set_integer(i, result)
    }

    /// The integer source of a conversion, without its modifiers.
    fn converted_integer(&mut self, i: &Instruction) -> Lifted<Wide> {
        let (bits, first, signed) = (8 << i.get(Field::FromInt), i.get(Field::Byte) * 8, i.has(Field::FromSigned));
        if first % bits != 0 {
            return Err(i.invalid());
        }
        if bits == 64 && !matches!(i.b(), Operand::Immediate(_)) {
            return Ok(self.pair(i.b()));
        }
        let x = self.operand(i.b(), Type::U32);
        let x = if bits < 32 { self.field(x, first, bits, signed) } else { x };
        Ok(self.widened(x, signed))
    }

    /// The magnitude of an integer source, and whether its modifiers leave it negative.
    fn signed_magnitude(&mut self, i: &Instruction, x: Wide) -> (Wide, Value) {
        let negative = if i.has(Field::FromSigned) { emit!(self, slt((x[1]), 0)) } else { self.b.bool(false) };
        let negation = self.wide_negation(x);
        let magnitude = self.wide_select(negative, negation, x);
        let negative = emit!(self, lxor(land(negative, (!i.has(Field::AbsB))), (i.has(Field::NegB))));
        (magnitude, emit!(self, land(negative, ine(or((x[0]), (x[1])), 0))))
    }

    pub fn i2f(&mut self, i: &Instruction) -> Lifted {
        let (x, mode) = (self.converted_integer(i)?, i.get(Field::Round));
        let (bits, signed) = (8_u32 << i.get(Field::FromInt), i.has(Field::FromSigned));
        let (ty, precision) =
            if float_kind(i, Field::ToFloat)? == Scalar::F64 { (Type::F64, 53) } else { (Type::F32, 24) };
        let convert = |lifter: &mut Self, x: Wide, signed| match (bits, signed) {
            (64, _) => lifter.b.wide_to_float(ty, x, signed),
            (_, true) => lifter.b.s_to_f(ty, x[0]),
            (_, false) => lifter.b.u_to_f(ty, x[0]),
        };
        let is_directed = mode != 0 && bits > precision;
        if !(is_directed || i.has(Field::AbsB) || i.has(Field::NegB)) {
            let result = convert(self, x, signed);
            return self.set_converted(i, result, mode);
        }
        let ([lower, upper], negative) = self.signed_magnitude(i, x);
        let magnitude = if is_directed {
            // Clear the bits that the float has no room for. What is left converts exactly, and so does one step.
            let top = emit!(self, select(ieq(upper, 0), ufind_msb(lower), iadd(ufind_msb(upper), 32)));
            let lost = emit!(self, smax(isub(top, (precision - 1)), 0));
            let (ones, lost_above) = (self.b.u32(u32::MAX), emit!(self, smax(isub(lost, 32), 0)));
            let keep = [lost, lost_above].map(|lost| self.shifted(Op::Shl, ones, lost));
            let kept = [self.b.and(lower, keep[0]), self.b.and(upper, keep[1])];
            let inexact = emit!(self, lor(ine((kept[0]), lower), ine((kept[1]), upper)));
            let outwards = emit!(self, select(negative, (mode == DOWN), (mode == UP)));
            let step = self.wide_negation(keep);
            let [kept, step] = [kept, step].map(|x| convert(self, x, false));
            let stepped = self.exactly(Op::FAdd, &[kept, step]);
            emit!(self, select(land(inexact, outwards), stepped, kept))
        } else {
            convert(self, [lower, upper], false)
        };
        let result = emit!(self, select(negative, fneg(magnitude), magnitude));
        self.set_converted(i, result, mode)
    }

    pub fn i2i(&mut self, i: &Instruction) -> Lifted {
        let (bits, signed) = (8 << i.get(Field::ToInt), i.has(Field::ToSigned));
        if bits == 64 || i.get(Field::FromInt) == 3 {
            return Err(i.invalid());
        }
        let mut x = self.converted_integer(i)?;
        if i.has(Field::AbsB) && i.has(Field::FromSigned) {
            x = [self.b.sabs(x[0]), self.b.u32(0)];
        }
        if i.has(Field::NegB) {
            x = self.wide_negation(x);
        }
        let result = match (i.has(Field::Sat), bits) {
            (true, _) => self.clamped(x, bits, signed)[0],
            (false, 32) => x[0],
            (false, _) => self.field(x[0], 0, bits, signed),
        };
        self.set_integer(i, result)
    }
}

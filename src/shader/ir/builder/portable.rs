//! Operations on 16-bit floats and 64-bit integers that come out right whether or not the device has those types.

use super::Builder;
use crate::shader::{
    Features,
    ir::{Type, Value},
};

const TWO_TO_32: f64 = (1u64 << 32) as f64;

impl Builder {
    /// The two halves of a word, the low one first: as 16-bit floats where the device has them, else as 32-bit ones.
    pub fn unpack_halves(&mut self, word: Value) -> Value {
        if self.options.features.contains(Features::FLOAT16) {
            return self.bitcast(Type::F16X2, word);
        }
        let word = self.bitcast(Type::U32, word);
        self.unpack_half(word)
    }

    /// Two floats of 16 or 32 bits as halves in a 32-bit value, of any type that a register may hold.
    pub fn pack_halves(&mut self, pair: Value) -> Value {
        match self.type_of(pair) {
            Type::F16X2 => pair,
            _ if self.options.features.contains(Features::FLOAT16) => self.f_to_f(Type::F16X2, pair),
            _ => self.pack_half(pair),
        }
    }

    /// The 64-bit integer in two unsigned words, the low one first, as the nearest float of 32 or 64 bits.
    pub fn wide_to_float(&mut self, to: Type, words: [Value; 2], signed: bool) -> Value {
        if self.options.features.contains(Features::INT64) {
            let pair = self.vector(&words);
            let wide = self.bitcast(Type::U64, pair);
            return if signed { self.s_to_f(to, wide) } else { self.u_to_f(to, wide) };
        }
        if !signed {
            return self.magnitude_to_float(to, words);
        }
        let zero = self.u32(0);
        let negative = self.slt(words[1], zero);
        let magnitude = self.negate_wide_if(negative, words);
        let float = self.magnitude_to_float(to, magnitude);
        let negated = self.fneg(float);
        self.select(negative, negated, float)
    }

    fn magnitude_to_float(&mut self, to: Type, [low, high]: [Value; 2]) -> Value {
        if to == Type::F64 {
            // Both parts and the product are exact, so the sum is the only rounding.
            let (low, high, scale) = (self.u_to_f(to, low), self.u_to_f(to, high), self.f64(TWO_TO_32));
            return self.fma(high, scale, low);
        }
        // Keep the leading 32 bits, and let any bit below them set the lowest, so that rounding them rounds the whole.
        let (zero, one, top) = (self.u32(0), self.u32(1), self.u32(31));
        let leading = self.ufind_msb(high);
        let spare = self.isub(top, leading);
        let (upper, lower, lost) = (self.shl(high, spare), self.ushr(low, leading), self.shl(low, spare));
        let (lower, sticky) = (self.ushr(lower, one), self.umin(lost, one));
        let kept = self.or(upper, lower);
        let (kept, fits) = (self.or(kept, sticky), self.ieq(high, zero));
        let (kept, exponent) = (self.select(fits, low, kept), self.iadd(leading, one));
        let (float, exponent) = (self.u_to_f(to, kept), self.bitcast(Type::I32, exponent));
        self.ldexp(float, exponent)
    }

    /// A float of 32 or 64 bits as a 64-bit integer in two unsigned words, the low one first, rounded towards zero.
    /// Undefined out of range.
    pub fn float_to_wide(&mut self, x: Value, signed: bool) -> [Value; 2] {
        if self.options.features.contains(Features::INT64) {
            let wide = if signed { self.f_to_s(Type::I64, x) } else { self.f_to_u(Type::U64, x) };
            let pair = self.bitcast(Type::U32X2, wide);
            return [self.extract(pair, 0), self.extract(pair, 1)];
        }
        let ty = self.type_of(x);
        let [down, up] =
            [1.0 / TWO_TO_32, -TWO_TO_32].map(|k| if ty == Type::F64 { self.f64(k) } else { self.f32(k as f32) });
        let magnitude = self.fabs(x);
        let scaled = self.fmul(magnitude, down);
        let high = self.floor(scaled);
        let low = self.fma(high, up, magnitude);
        let words = [low, high].map(|part| self.f_to_u(Type::U32, part));
        if !signed {
            return words;
        }
        let zero = self.zero(ty);
        let negative = self.flt(x, zero);
        self.negate_wide_if(negative, words)
    }

    fn negate_wide_if(&mut self, condition: Value, [low, high]: [Value; 2]) -> [Value; 2] {
        let one = self.u32(1);
        let (negated_low, negated_high, borrow) = (self.ineg(low), self.ineg(high), self.umin(low, one));
        let negated_high = self.isub(negated_high, borrow);
        [self.select(condition, negated_low, low), self.select(condition, negated_high, high)]
    }
}

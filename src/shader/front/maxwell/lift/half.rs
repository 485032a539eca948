//! Arithmetic on pairs of halves. It runs on singles where the device has no halves, or an operand is a single.

use super::{Lifted, Lifter, emit};
use crate::shader::{
    Features,
    front::maxwell::decode::{Field, Instruction, Op, Operand},
    ir::{self, Type, Value},
};

/// The value of a swizzle, and of [`Field::Merge`], that stands for one single.
const SINGLE: u32 = 1;
const SMALLEST_NORMAL: f32 = 1.0 / 16384.0;

impl Lifter<'_, '_> {
    /// A pair of floats of either width, as the halves of a word.
    pub fn half_word(&mut self, i: &Instruction, pair: Value) -> Value {
        self.floats.halves = true;
        if !self.b.options().features.contains(Features::FLOAT16 | Features::ROUND_TO_EVEN_16) {
            self.approximate(i, "rounds to half precision as the device does");
        }
        let word = self.narrowed(|b| b.pack_halves(pair));
        self.b.bitcast(Type::U32, word)
    }

    /// The first `N` sources as pairs of one type, with their modifiers.
    fn half_sources<const N: usize>(&mut self, i: &Instruction) -> [Value; N] {
        self.floats.halves = true;
        let sources = [
            (i.a(), Field::SwizzleA, i.has(Field::AbsA), Field::NegA),
            (i.b(), Field::SwizzleB, i.has(Field::AbsB), Field::NegB),
            (i.c(), Field::SwizzleC, false, Field::NegC),
        ];
        let swizzle = |operand, field| if matches!(operand, Operand::Constant(_)) { SINGLE } else { i.get(field) };
        let singles = i.get(Field::Merge) == SINGLE || sources[..N].iter().any(|s| swizzle(s.0, s.1) == SINGLE);
        std::array::from_fn(|source| {
            let (operand, field, absolute, negate) = sources[source];
            let pair = match swizzle(operand, field) {
                SINGLE => {
                    let x = self.operand(operand, Type::F32);
                    self.b.construct(Type::F32X2, &[x, x])
                }
                swizzle => {
                    let word = self.operand(operand, Type::U32);
                    let pair = if singles { self.b.unpack_half(word) } else { self.b.unpack_halves(word) };
                    let pair = self.flushed(i, pair, SMALLEST_NORMAL);
                    swizzle.checked_sub(2).map_or(pair, |half| {
                        let half = self.b.extract(pair, half);
                        self.b.splat(half, 2)
                    })
                }
            };
            self.modified(pair, absolute, i.has(negate))
        })
    }

    /// `HADD2`, `HMUL2` and `HFMA2`.
    pub fn half_arithmetic(&mut self, i: &Instruction) -> Lifted {
        let result = if i.op() == Op::Hfma2 {
            let [a, b, c] = self.half_sources(i);
            self.product(i, a, b, Some(c))?
        } else {
            let [a, b] = self.half_sources(i);
            if i.op() == Op::Hadd2 { self.exactly(ir::Op::FAdd, &[a, b]) } else { self.product(i, a, b, None)? }
        };
        let result = self.saturated(i, result);
        let destination = i.get(Field::D);
        let word = match i.get(Field::Merge) {
            SINGLE => self.b.extract(result, 0),
            merge => {
                let result = self.flushed(i, result, SMALLEST_NORMAL);
                let word = self.half_word(i, result);
                merge.checked_sub(2).map_or(word, |half| {
                    let (old, mask) = (self.register(destination, Type::U32), 0xffff << (half * 16));
                    emit!(self, or(and(word, mask), and(old, (!mask))))
                })
            }
        };
        self.set(destination, word);
        Ok(())
    }

    /// `HSET2` and `HSETP2`.
    pub fn half_set(&mut self, i: &Instruction) -> Lifted {
        let [a, b] = self.half_sources(i);
        let tests = self.float_test(i, a, b);
        let [low, high] = [0, 1].map(|half| self.b.extract(tests, half));
        if i.has(Field::BothHalves) {
            let both = self.b.land(low, high);
            return self.set_predicates(i, both, None);
        }
        if !i.encodes(Field::D) {
            return self.set_predicates(i, low, Some(high));
        }
        let (low, high) = (self.combined(i, low)?, self.combined(i, high)?);
        let truth: u32 = if i.has(Field::Bf) { 0x3c00 } else { 0xffff };
        let word = emit!(self, or(select(low, truth, 0), select(high, (truth << 16), 0)));
        self.set(i.get(Field::D), word);
        Ok(())
    }
}

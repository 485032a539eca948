//! The scalar video instructions: arithmetic on a byte, a half or a word of each source, with no loss of range, then an
//! optional clamp and a second operation with C. The PTX manual's "Scalar Video Instructions" gives their meaning.

use super::{Lifted, Lifter, emit};
use crate::shader::{
    front::maxwell::decode::{Field, Instruction, Op, Operand},
    ir::{self, Type, Value},
};

/// A signed 64-bit number: its lower and its upper word.
pub type Wide = [Value; 2];

impl Lifter<'_, '_> {
    pub fn widened(&mut self, x: Value, signed: bool) -> Wide {
        [x, if signed { emit!(self, sshr(x, 31)) } else { self.b.u32(0) }]
    }

    pub fn wide_sum(&mut self, [a, a_upper]: Wide, [b, b_upper]: Wide) -> Wide {
        let lower = self.b.iadd(a, b);
        [lower, emit!(self, iadd(iadd(a_upper, b_upper), select(ult(lower, a), 1, 0)))]
    }

    pub fn wide_negation(&mut self, [lower, upper]: Wide) -> Wide {
        [self.b.ineg(lower), emit!(self, iadd(not(upper), select(ieq(lower, 0), 1, 0)))]
    }

    pub fn wide_select(&mut self, test: Value, yes: Wide, no: Wide) -> Wide {
        [0, 1].map(|word| self.b.select(test, yes[word], no[word]))
    }

    fn wide_less(&mut self, [a, a_upper]: Wide, [b, b_upper]: Wide) -> Value {
        emit!(self, select(ieq(a_upper, b_upper), ult(a, b), slt(a_upper, b_upper)))
    }

    fn wide_min_max(&mut self, maximum: bool, a: Wide, b: Wide) -> Wide {
        let less = self.wide_less(a, b);
        if maximum { self.wide_select(less, b, a) } else { self.wide_select(less, a, b) }
    }

    /// The nearest number to `x` that `bits` bits hold.
    pub fn clamped(&mut self, x: Wide, bits: u32, signed: bool) -> Wide {
        let range = if signed { [-1_i64 << (bits - 1), (1 << (bits - 1)) - 1] } else { [0, (1 << bits) - 1] };
        let [least, most] = range.map(|limit| [self.b.u32(limit as u32), self.b.u32((limit >> 32) as u32)]);
        let x = self.wide_min_max(true, x, least);
        self.wide_min_max(false, x, most)
    }

    /// The parts of A and B that the instruction selects.
    fn video_sources(&mut self, i: &Instruction) -> Lifted<[Wide; 2]> {
        let mut source = |operand, select, signed| {
            let (x, signed) = (self.operand(operand, Type::U32), i.has(signed));
            let (first, count) = match (operand, i.get(select)) {
                (Operand::Immediate(_), _) => (0, 16),
                (_, byte @ 0..4) => (byte * 8, 8),
                (_, half @ 4..6) => ((half - 4) * 16, 16),
                (_, 6) => (0, 32),
                _ => return Err(i.invalid()),
            };
            let part = self.field(x, first, count, signed);
            Ok(self.widened(part, signed))
        };
        Ok([source(i.a(), Field::SelectA, Field::VideoSignedA)?, source(i.b(), Field::SelectB, Field::VideoSignedB)?])
    }

    /// The sum of two terms, in which negating both means `.PO`: add them, plus one.
    fn video_sum(&mut self, terms: [Wide; 2], negations: [bool; 2]) -> Wide {
        let [a, b] = match negations {
            [false, false] => terms,
            [true, false] => [self.wide_negation(terms[0]), terms[1]],
            [false, true] => [terms[0], self.wide_negation(terms[1])],
            [true, true] => {
                let one = [self.b.u32(1), self.b.u32(0)];
                [self.wide_sum(terms[0], one), terms[1]]
            }
        };
        self.wide_sum(a, b)
    }

    fn video_test(&mut self, test: u32, a: Wide, b: Wide) -> Value {
        let (less, greater) = (self.wide_less(a, b), self.wide_less(b, a));
        emit!(self, select(less, (test & 1 != 0), select(greater, (test & 4 != 0), (test & 2 != 0))))
    }

    /// `VADD`, `VABSDIFF`, `VMNMX`, `VSHL`, `VSHR` and `VSET`.
    pub fn video(&mut self, i: &Instruction) -> Lifted {
        let ([a, b], c) = (self.video_sources(i)?, self.operand(i.c(), Type::U32));
        let mut result = match i.op() {
            Op::Vadd => self.video_sum([a, b], [i.has(Field::NegA), i.has(Field::NegB)]),
            Op::Vabsdiff => {
                let ordered = [true, false].map(|maximum| self.wide_min_max(maximum, a, b));
                self.video_sum(ordered, [false, true])
            }
            Op::Vmnmx => self.wide_min_max(i.has(Field::Mx), a, b),
            Op::Vset => {
                let test = self.video_test(i.get(Field::IntTest), a, b);
                [emit!(self, select(test, 1, 0)), self.b.u32(0)]
            }
            op => {
                let by = if i.has(Field::Wrap) { self.masked(b[0], 31) } else { emit!(self, umin((b[0]), 32)) };
                let down = if i.has(Field::VideoSignedA) { ir::Op::SShr } else { ir::Op::UShr };
                let rest = emit!(self, isub(32, by));
                match op {
                    Op::Vshl => [self.shifted(ir::Op::Shl, a[0], by), self.shifted(down, a[0], rest)],
                    _ => [self.shifted(down, a[0], by), a[1]],
                }
            }
        };
        let (second, signed) = (i.get(Field::Second), i.has(Field::VideoSignedD));
        let merge = [(16, 16), (0, 16), (0, 8), (16, 8)].get(second as usize).copied();
        if i.has(Field::Sat) {
            result = self.clamped(result, merge.map_or(32, |(_, count)| count), signed);
        }
        let result = match (merge, second) {
            (Some((first, count)), _) => emit!(self, bit_insert(c, (result[0]), first, count)),
            (_, 4) => self.b.iadd(result[0], c),
            (_, 5 | 6) => {
                let c = self.widened(c, signed);
                self.wide_min_max(second == 6, result, c)[0]
            }
            _ => result[0],
        };
        self.set_integer(i, result)
    }

    pub fn vmad(&mut self, i: &Instruction) -> Lifted {
        let ([[a, _], [b, _]], c) = (self.video_sources(i)?, self.operand(i.c(), Type::U32));
        let [signed_a, signed_b] = [Field::VideoSignedA, Field::VideoSignedB].map(|field| i.has(field));
        let negations = [i.has(Field::NegA), i.has(Field::NegC)];
        let signed = signed_a || signed_b || negations[0] != negations[1];
        let product = [self.b.imul(a, b), self.upper_product((a, signed_a), (b, signed_b))];
        let c = self.widened(c, signed);
        let mut result = self.video_sum([product, c], negations);
        if i.has(Field::VideoScale) {
            let by = *[0_u32, 7, 15].get(i.get(Field::VideoScale) as usize).ok_or_else(|| i.invalid())?;
            let [lower, upper] = result;
            result = [emit!(self, or(ushr(lower, by), shl(upper, (32 - by)))), self.field(upper, by, 32 - by, signed)];
        }
        if i.has(Field::Sat) {
            result[0] = if signed {
                self.clamped(result, 32, true)[0]
            } else {
                emit!(self, select(ieq((result[1]), 0), (result[0]), (u32::MAX)))
            };
        }
        self.set_integer(i, result[0])
    }

    pub fn vsetp(&mut self, i: &Instruction) -> Lifted {
        let [a, b] = self.video_sources(i)?;
        let test = self.video_test(i.get(Field::IntTest) | i.get(Field::OrGreater) << 2, a, b);
        self.set_predicates(i, test, None)
    }
}

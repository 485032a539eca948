//! Integer sums and products. Anything wider than a word is a pair of words, so no 64-bit type is needed.

use super::{Lifted, Lifter, emit};
use crate::shader::{
    front::maxwell::decode::{Field, Instruction, PT},
    ir::{Op, Type, Value},
};

/// A term of a sum, and whether it is subtracted.
pub type Term = (Value, bool);

/// A step of the `XMAD` sequences that stand for one 32-bit multiplication.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    /// The product of the low halves of two factors, plus an addend.
    Low([Value; 2], Value),
    /// The low half of `a * b.H1`, under the low half of `b`.
    Merged([Value; 2]),
}

/// The latest steps, by their results. Compilers keep a sequence within a few instructions of its like.
#[derive(Default)]
pub struct Products {
    steps: [Option<(Value, Step)>; 16],
    count: usize,
}

impl Products {
    fn remember(&mut self, result: Value, step: Step) {
        self.steps[self.count % self.steps.len()] = Some((result, step));
        self.count += 1;
    }

    fn steps_to(&self, result: Value) -> impl Iterator<Item = Step> {
        self.steps.iter().flatten().filter(move |step| step.0 == result).map(|step| step.1)
    }

    /// What was added to the product of the low halves of `a` and `b`, if that gave `result`.
    fn addend(&self, result: Value, a: Value, b: Value) -> Option<Value> {
        self.steps_to(result).find_map(|step| match step {
            Step::Low(factors, addend) if factors == [a, b] || factors == [b, a] => Some(addend),
            _ => None,
        })
    }
}

impl Lifter<'_, '_> {
    /// Sources A and B as integers.
    #[inline]
    pub fn integers(&mut self, i: &Instruction) -> (Value, Value) {
        (self.operand(i.a(), Type::U32), self.operand(i.b(), Type::U32))
    }

    /// The flags for zero and sign. With `.X` the word is the upper part of a number, which is zero only if all are.
    fn zero_and_sign(&mut self, i: &Instruction, result: Value) -> (Value, Value) {
        let lower = if i.has(Field::X) { self.zero_flag() } else { self.b.bool(true) };
        (emit!(self, land(ieq(result, 0), lower)), emit!(self, slt(result, 0)))
    }

    /// Writes a word, and the condition code of an instruction that neither carries nor overflows.
    #[inline]
    pub fn set_integer(&mut self, i: &Instruction, result: Value) -> Lifted {
        if i.has(Field::Cc) {
            let (zero, sign) = self.zero_and_sign(i, result);
            self.set_plain_flags(zero, sign);
        }
        self.set(i.get(Field::D), result);
        Ok(())
    }

    /// Adds `terms` and `extra`, with the instruction's `.X`, `.SAT` and `.CC`.
    ///
    /// The adder subtracts by inverting a term and adding 1, so subtracting 0 carries. With `.X`, the carry flag stands
    /// in for those ones.
    fn sum(&mut self, i: &Instruction, terms: &[Term], extra: Option<Value>) -> Value {
        let extended = i.has(Field::X);
        if !(extended || i.has(Field::Cc) || i.has(Field::Sat)) {
            let added = terms.iter().filter(|term| !term.1).map(|term| term.0).chain(extra);
            let added = added.reduce(|sum, term| self.b.iadd(sum, term));
            let subtracted = terms.iter().filter(|term| term.1).fold(added, |sum, term| {
                Some(match sum {
                    Some(sum) => self.b.isub(sum, term.0),
                    None => self.b.ineg(term.0),
                })
            });
            return subtracted.expect("a sum has terms");
        }
        let ones = self.b.u32(terms.iter().filter(|term| term.1).count() as u32);
        let carry_in = if extended { self.carry() } else { emit!(self, iadd(ones, (extra.unwrap_or(self.b.u32(0))))) };
        let mut inverted = terms.iter().map(|&(term, negate)| if negate { self.b.not(term) } else { term });
        let [first, second, third] = [inverted.next(), inverted.next(), inverted.next()];
        let (mut total, mut carries) = (first.expect("a sum has terms"), self.b.u32(0));
        // The sum's upper word, were each term extended with its sign, is the carries less the negative terms.
        let mut negatives = emit!(self, ushr(total, 31));
        for term in [second, third, Some(carry_in)].into_iter().flatten() {
            if self.known(term) != Some(0) {
                total = self.b.iadd(total, term);
                carries = emit!(self, iadd(carries, select(ult(total, term), 1, 0)));
                negatives = emit!(self, iadd(negatives, ushr(term, 31)));
            }
        }
        let upper = self.b.isub(carries, negatives);
        let overflow = emit!(self, ine(upper, sshr(total, 31)));
        if i.has(Field::Sat) {
            total = emit!(self, select(overflow, xor(sshr(upper, 31), (i32::MAX as u32)), total));
        }
        if i.has(Field::Cc) {
            let (zero, sign) = self.zero_and_sign(i, total);
            self.set_flags(zero, sign, carries, overflow);
        }
        total
    }

    /// Writes the sum of two terms, in which negating both means `.PO`: add them, plus one.
    fn set_sum(&mut self, i: &Instruction, a: Term, b: Term) -> Lifted {
        let result = if a.1 && b.1 {
            let one = self.b.u32(1);
            self.sum(i, &[(a.0, false), (b.0, false)], Some(one))
        } else {
            self.sum(i, &[a, b], None)
        };
        self.set(i.get(Field::D), result);
        Ok(())
    }

    /// `IADD`, and `ISCADD`, which shifts A first.
    pub fn iadd(&mut self, i: &Instruction) -> Lifted {
        let (mut a, b) = self.integers(i);
        if i.has(Field::Shift) {
            a = emit!(self, shl(a, (i.get(Field::Shift))));
        }
        self.set_sum(i, (a, i.has(Field::NegA)), (b, i.has(Field::NegB)))
    }

    pub fn iadd3(&mut self, i: &Instruction) -> Lifted {
        let mut term = |operand, part, negate| {
            let x = self.operand(operand, Type::U32);
            match i.get(part) {
                0 => Ok((x, i.has(negate))),
                half @ (1 | 2) => Ok((self.field(x, (half - 1) * 16, 16, false), i.has(negate))),
                _ => Err(i.invalid()),
            }
        };
        let (a, b) = (term(i.a(), Field::PartA, Field::NegA)?, term(i.b(), Field::PartB, Field::NegB)?);
        let c = term(i.c(), Field::PartC, Field::NegC)?;
        let result = match i.get(Field::SumShift) {
            0 => self.sum(i, &[a, b, c], None),
            3 => return Err(i.invalid()),
            shift => {
                let [a, b] = [a, b].map(|(x, negate)| if negate { self.b.ineg(x) } else { x });
                let pair = self.b.iadd(a, b);
                // The sum of the first two has 33 bits.
                let shifted = match shift {
                    1 => emit!(self, or(ushr(pair, 16), select(ult(pair, a), 0x1_0000, 0))),
                    _ => emit!(self, shl(pair, 16)),
                };
                self.sum(i, &[(shifted, false), c], None)
            }
        };
        self.set(i.get(Field::D), result);
        Ok(())
    }

    /// `LEA`, and `LEA.HI`, which takes the upper word of the pair C:A once that is shifted.
    pub fn lea(&mut self, i: &Instruction) -> Lifted {
        let ((a, b), shift, negate) = (self.integers(i), i.get(Field::Shift), i.has(Field::NegA));
        let mut term = (emit!(self, shl(a, shift)), negate);
        if i.encodes(Field::C) {
            let c = self.operand(i.c(), Type::U32);
            let upper = if shift == 0 { c } else { emit!(self, or(shl(c, shift), ushr(a, (32 - shift)))) };
            term = if negate && !i.has(Field::X) {
                (emit!(self, iadd(not(upper), select(ieq((term.0), 0), 1, 0))), false)
            } else {
                (upper, negate)
            };
        }
        // The predicate tells a later generic access which window the address is in. That access finds out by itself.
        if i.get(Field::Pd) != PT {
            let global = self.b.bool(true);
            self.set_predicate(i.get(Field::Pd), global);
        }
        self.set_sum(i, term, (b, false))
    }

    /// The upper word of a product whose factors are each signed or not.
    pub fn upper_product(&mut self, (a, signed_a): (Value, bool), (b, signed_b): (Value, bool)) -> Value {
        match (signed_a, signed_b) {
            (true, true) => self.b.smul_high(a, b),
            (false, false) => self.b.umul_high(a, b),
            (true, false) => emit!(self, isub(umul_high(a, b), and(b, sshr(a, 31)))),
            (false, true) => emit!(self, isub(umul_high(a, b), and(a, sshr(b, 31)))),
        }
    }

    /// `IMUL` and `IMAD`.
    pub fn imad(&mut self, i: &Instruction) -> Lifted {
        let ((a, b), negate) = (self.integers(i), i.has(Field::NegB));
        let lower = self.b.imul(a, b);
        let mut term = (lower, negate);
        if i.has(Field::Hi) {
            let upper = self.upper_product((a, i.has(Field::SignedA)), (b, i.has(Field::SignedB)));
            // Negating the whole product carries into its upper word only if the lower one is zero.
            let whole = negate && !i.has(Field::NegC) && !i.has(Field::X);
            term = if whole {
                (emit!(self, iadd(not(upper), select(ieq(lower, 0), 1, 0))), false)
            } else {
                (upper, negate)
            };
        }
        if !i.encodes(Field::C) {
            return self.set_integer(i, term.0);
        }
        let c = self.operand(i.c(), Type::U32);
        self.set_sum(i, term, (c, i.has(Field::NegC)))
    }

    /// The whole multiplication that this `XMAD` completes, if it does: two factors and an addend.
    fn completed_product(&self, i: &Instruction, a: Value, b: Value, c: Value) -> Option<[Value; 3]> {
        const CBCC: u32 = 4;
        let factor = match (i.get(Field::Addend), i.has(Field::HighB)) {
            (0, false) => (self.bounds(b).largest <= 0xffff).then_some(b)?,
            (CBCC, true) => self.products.steps_to(b).find_map(|step| match step {
                Step::Merged([first, second]) if first == a => Some(second),
                _ => None,
            })?,
            _ => return None,
        };
        Some([a, factor, self.products.addend(c, a, factor)?])
    }

    /// A product of halves, plus an addend. Two or three of them make a multiplication, which is emitted as one.
    pub fn xmad(&mut self, i: &Instruction) -> Lifted {
        let ((a, b), c) = (self.integers(i), self.operand(i.c(), Type::U32));
        let [signed_a, signed_b, high_a, high_b, shifted, merged] =
            [Field::ShortA, Field::ShortB, Field::HighA, Field::HighB, Field::Psl, Field::Mrg]
                .map(|field| i.has(field));
        let plain = !(signed_a || signed_b || i.has(Field::X) || i.has(Field::Cc));
        if (plain && high_a && shifted && !merged)
            && let Some([a, b, c]) = self.completed_product(i, a, b, c)
        {
            let result = emit!(self, iadd(imul(a, b), c));
            return self.set_integer(i, result);
        }
        let half_a = self.field(a, u32::from(high_a) * 16, 16, signed_a);
        let half_b = self.field(b, u32::from(high_b) * 16, 16, signed_b);
        let product = emit!(self, shl(imul(half_a, half_b), (u32::from(shifted) * 16)));
        let addend = match i.get(Field::Addend) {
            0 => c,
            half @ (1 | 2) => self.field(c, (half - 1) * 16, 16, false),
            3 => [(half_a, b), (half_b, a)].into_iter().fold(c, |c, (half, other)| {
                emit!(self, isub(c, select(land(slt(half, 0), ine(and(other, 0xffff), 0)), 0x1_0000, 0)))
            }),
            4 => emit!(self, iadd(c, shl(b, 16))),
            _ => return Err(i.invalid()),
        };
        let mut result = self.sum(i, &[(product, false), (addend, false)], None);
        if merged {
            result = emit!(self, bit_insert(result, b, 16, 16));
        }
        if plain && !high_a && !shifted && !i.has(Field::Addend) {
            match (high_b, merged) {
                (false, false) => self.products.remember(result, Step::Low([a, b], c)),
                (true, true) if self.known(c) == Some(0) => self.products.remember(result, Step::Merged([a, b])),
                _ => {}
            }
        }
        self.set(i.get(Field::D), result);
        Ok(())
    }

    /// A minimum or maximum. One of several words starts at the top with `.XHI`. The flags then say whether the words
    /// so far are equal and, if not, whether A was chosen.
    pub fn imnmx(&mut self, i: &Instruction) -> Lifted {
        const UPPER: u32 = 3;
        let (a, b) = self.integers(i);
        let ops = if i.has(Field::Signed) { [Op::SMin, Op::SMax] } else { [Op::UMin, Op::UMax] };
        let mut result = self.min_or_max(i, ops, a, b);
        if !i.has(Field::Part64) {
            return self.set_integer(i, result);
        }
        let mut tied = self.b.ieq(a, b);
        let mut chose_a = self.b.ieq(result, a);
        if i.get(Field::Part64) != UPPER {
            let [tied_above, chose_a_above, ..] = self.flags();
            result = emit!(self, select(tied_above, result, select(chose_a_above, a, b)));
            chose_a = self.b.select(tied_above, chose_a, chose_a_above);
            tied = self.b.land(tied, tied_above);
        }
        if i.has(Field::Cc) {
            self.set_plain_flags(tied, chose_a);
        }
        self.set(i.get(Field::D), result);
        Ok(())
    }
}

//! Comparisons, selections, predicates and the condition code.

use super::{Lifted, Lifter, emit, float::Source};
use crate::shader::{
    front::maxwell::decode::{ALWAYS, Field, Instruction, PT},
    ir::{Op, Type, Value},
};

impl Lifter<'_, '_> {
    /// Compares floats, or pairs of them, by a [`Field::FloatTest`].
    pub fn float_test(&mut self, i: &Instruction, a: Value, b: Value) -> Value {
        use Op::*;
        let test = i.get(Field::FloatTest) as usize;
        match test {
            1..=6 => self.b.apply([FLt, FEq, FLe, FGt, FNe, FGe][test - 1], &[a, b]),
            9..=14 => self.b.apply([FLtU, FEqU, FLeU, FGtU, FNeU, FGeU][test - 9], &[a, b]),
            7 => emit!(self, lnot(lor(is_nan(a), is_nan(b)))),
            8 => emit!(self, lor(is_nan(a), is_nan(b))),
            _ => {
                let truth = self.b.bool(test != 0);
                self.b.splat(truth, self.b.type_of(a).lanes())
            }
        }
    }

    /// Compares integers. Bits 0, 1 and 2 of `test` accept less, equal and greater.
    pub fn int_test(&mut self, test: u32, signed: bool, a: Value, b: Value) -> Value {
        use Op::*;
        let ops = if signed { [SLt, IEq, SLe, SGt, INe, SGe] } else { [ULt, IEq, ULe, UGt, INe, UGe] };
        match ops.get((test as usize).wrapping_sub(1)) {
            Some(&op) => self.b.apply(op, &[a, b]),
            None => self.b.bool(test != 0),
        }
    }

    /// The test of `ISET` and `ISETP`. With `.X`, equal words leave the answer to the subtraction of the lower ones.
    fn extended_test(&mut self, i: &Instruction) -> Value {
        let (a, b, test) = (self.operand(i.a(), Type::U32), self.operand(i.b(), Type::U32), i.get(Field::IntTest));
        let upper = self.int_test(test, i.has(Field::Signed), a, b);
        if !i.has(Field::X) {
            return upper;
        }
        let (zero, no_borrow) = (self.zero_flag(), self.carry_flag());
        let lower = match test {
            1 => self.b.lnot(no_borrow),
            2 => zero,
            3 => emit!(self, lor(zero, lnot(no_borrow))),
            4 => emit!(self, land(no_borrow, lnot(zero))),
            5 => self.b.lnot(zero),
            6 => no_borrow,
            _ => upper,
        };
        emit!(self, select(ieq(a, b), lower, upper))
    }

    fn logic(&mut self, i: &Instruction, field: Field, a: Value, b: Value) -> Lifted<Value> {
        let op = [Op::LAnd, Op::LOr, Op::LXor].get(i.get(field) as usize).ok_or_else(|| i.invalid())?;
        Ok(self.b.apply(*op, &[a, b]))
    }

    /// A test, combined with the instruction's source predicate.
    #[inline]
    pub fn combined(&mut self, i: &Instruction, test: Value) -> Lifted<Value> {
        if i.get(Field::Pc) == PT && !i.has(Field::Combine) {
            return Ok(test);
        }
        let other = self.predicate(i.get(Field::Pc));
        self.logic(i, Field::Combine, test, other)
    }

    /// Writes two tests to the two predicates, each combined. The second is by default the opposite of the first.
    pub fn set_predicates(&mut self, i: &Instruction, first: Value, second: Option<Value>) -> Lifted {
        let result = self.combined(i, first)?;
        if i.get(Field::Pe) != PT {
            let second = second.unwrap_or_else(|| self.b.lnot(first));
            let second = self.combined(i, second)?;
            self.set_predicate(i.get(Field::Pe), second);
        }
        self.set_predicate(i.get(Field::Pd), result);
        Ok(())
    }

    /// Writes a combined test to a register, as a mask or as a float.
    fn set_test(&mut self, i: &Instruction, test: Value) -> Lifted {
        let test = self.combined(i, test)?;
        let as_float = i.has(Field::Bf);
        let result =
            if as_float { emit!(self, select(test, 1.0, 0.0)) } else { emit!(self, select(test, (u32::MAX), 0)) };
        if i.has(Field::Cc) {
            let (zero, negative) = (self.b.lnot(test), emit!(self, land(test, (!as_float))));
            self.set_plain_flags(zero, negative);
        }
        self.set(i.get(Field::D), result);
        Ok(())
    }

    /// Finishes an instruction that has one form for predicates and one for a register.
    fn set_either(&mut self, i: &Instruction, test: Value) -> Lifted {
        if i.encodes(Field::D) { self.set_test(i, test) } else { self.set_predicates(i, test, None) }
    }

    pub fn fset(&mut self, i: &Instruction, ty: Type) -> Lifted {
        let (a, b) = (self.float_source(i, Source::A, ty), self.float_source(i, Source::B, ty));
        let test = self.float_test(i, a, b);
        self.set_either(i, test)
    }

    pub fn iset(&mut self, i: &Instruction) -> Lifted {
        let test = self.extended_test(i);
        self.set_either(i, test)
    }

    pub fn pset(&mut self, i: &Instruction) -> Lifted {
        let (a, b) = (self.predicate(i.get(Field::Pa)), self.predicate(i.get(Field::Pb)));
        let test = self.logic(i, Field::CombineAB, a, b)?;
        // The second result negates the first source alone.
        let second = self.b.lnot(a);
        let second = self.logic(i, Field::CombineAB, second, b)?;
        if i.encodes(Field::D) { self.set_test(i, test) } else { self.set_predicates(i, test, Some(second)) }
    }

    pub fn cset(&mut self, i: &Instruction) -> Lifted {
        let test = self.condition(i);
        self.set_either(i, test)
    }

    /// Writes A where `test` holds, else B, in the type that A has.
    fn choose(&mut self, i: &Instruction, test: Value) -> Lifted {
        let (a, b) = (self.untyped(i.a()), self.untyped(i.b()));
        let ty = self.b.type_of(if self.known(a).is_some() { b } else { a });
        let result = emit!(self, select(test, bitcast(ty, a), bitcast(ty, b)));
        self.set(i.get(Field::D), result);
        Ok(())
    }

    pub fn sel(&mut self, i: &Instruction) -> Lifted {
        let test = self.predicate(i.get(Field::Pc));
        self.choose(i, test)
    }

    pub fn fcmp(&mut self, i: &Instruction) -> Lifted {
        let (c, zero) = (self.float_source(i, Source::C, Type::F32), self.b.f32(0.0));
        let test = self.float_test(i, c, zero);
        self.choose(i, test)
    }

    pub fn icmp(&mut self, i: &Instruction) -> Lifted {
        let (c, zero) = (self.operand(i.c(), Type::U32), self.b.u32(0));
        let test = self.int_test(i.get(Field::IntTest), i.has(Field::Signed), c, zero);
        self.choose(i, test)
    }

    /// Whether the condition code passes the instruction's [`Field::Condition`].
    pub fn condition(&mut self, i: &Instruction) -> Value {
        if i.get(Field::Condition) == ALWAYS || !i.may_hold() {
            return self.b.bool(i.may_hold());
        }
        let [zero, sign, carry, overflow] = self.flags();
        match i.get(Field::Condition) {
            1 => emit!(self, lxor(land(sign, lnot(zero)), overflow)),
            2 => emit!(self, land(lnot(sign), zero)),
            3 => emit!(self, lxor(sign, lor(zero, overflow))),
            4 => emit!(self, lnot(lor(lxor(sign, overflow), zero))),
            5 => self.b.lnot(zero),
            6 => emit!(self, lnot(lxor(sign, overflow))),
            7 => emit!(self, lnot(land(sign, zero))),
            8 => self.b.land(sign, zero),
            9 => self.b.lxor(sign, overflow),
            10 => zero,
            11 => emit!(self, lor(lxor(sign, overflow), zero)),
            12 => emit!(self, lxor(lnot(sign), lor(overflow, zero))),
            13 => emit!(self, lor(sign, lnot(zero))),
            14 => emit!(self, lxor(lor(lnot(sign), zero), overflow)),
            16 => self.b.lnot(overflow),
            17 => self.b.lnot(carry),
            18 => self.b.lnot(sign),
            19 => emit!(self, lor(zero, lnot(carry))),
            20 => emit!(self, land(carry, lnot(zero))),
            21 => sign,
            22 => carry,
            23 => overflow,
            30 => self.b.lor(sign, zero),
            _ => emit!(self, lnot(lor(sign, zero))),
        }
    }

    /// The bits that `P2R` and `R2P` move: the flags, or the predicates.
    fn status(&mut self, i: &Instruction) -> Vec<Value> {
        if i.has(Field::Flags) { self.flags().into() } else { (0..PT).map(|number| self.predicate(number)).collect() }
    }

    pub fn p2r(&mut self, i: &Instruction) -> Lifted {
        let (a, mask, shift) = (self.operand(i.a(), Type::U32), self.operand(i.b(), Type::U32), i.get(Field::Byte) * 8);
        let mut bits = self.b.u32(0);
        for (bit, flag) in (shift..).zip(self.status(i)) {
            bits = emit!(self, or(bits, select(flag, (1 << bit), 0)));
        }
        let mask = emit!(self, shl(and(mask, 0xff), shift));
        let result = emit!(self, or(and(a, not(mask)), and(bits, mask)));
        self.set(i.get(Field::D), result);
        Ok(())
    }

    pub fn r2p(&mut self, i: &Instruction) -> Lifted {
        let (a, mask, shift) = (self.operand(i.a(), Type::U32), self.operand(i.b(), Type::U32), i.get(Field::Byte) * 8);
        let mut status = self.status(i);
        for (bit, flag) in (0_u32..).zip(&mut status) {
            *flag = emit!(self, select(ine(and(mask, (1 << bit)), 0), ine(and(a, (1 << (bit + shift))), 0), (*flag)));
        }
        if let [zero, sign, carry, overflow] = status[..] {
            let carry = emit!(self, select(carry, 1, 0));
            self.set_flags(zero, sign, carry, overflow);
        } else {
            (0..).zip(status).for_each(|(number, flag)| self.set_predicate(number, flag));
        }
        Ok(())
    }
}

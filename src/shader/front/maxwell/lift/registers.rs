//! The guest's registers, predicates and condition code, as registers of the builder.

use super::{Lifter, RZ, emit};
use crate::shader::{
    front::maxwell::decode::{Field, Instruction, Op, Operand, PT},
    ir::{Builder, Register, Scalar, Type, Value},
};

/// The first of each run of the builder's registers.
pub struct File {
    general: Register,
    predicates: Register,
    /// Zero, sign and overflow.
    flags: Register,
    /// A count, since a sum of three terms may carry 2. The result of the latest counting barrier follows it.
    carry: Register,
}

impl File {
    pub fn new(b: &mut Builder) -> Self {
        // `RZ` is a register that nothing writes.
        let (general, carry) = (b.registers(Type::U32, RZ + 1), b.registers(Type::U32, 2));
        Self { general, predicates: b.registers(Type::BOOL, PT), flags: b.registers(Type::BOOL, 3), carry }
    }

    /// Adds the registers that `i` may write to `written`.
    pub fn written_by(&self, i: &Instruction, written: &mut Vec<Register>) {
        written.extend(i.destinations().map(|number| self.general.offset(number)));
        let predicates = [Field::Pd, Field::Pe].into_iter().filter(|&field| i.encodes(field) && i.get(field) != PT);
        written.extend(predicates.map(|field| self.predicates.offset(i.get(field))));
        written.extend(i.has(Field::Fault).then(|| self.predicates.offset(i.fault_predicate())));
        if i.has(Field::Cc) || i.op() == Op::R2p {
            written.extend((0..3).map(|flag| self.flags.offset(flag)).chain([self.carry]));
        }
        match i.op() {
            Op::R2p => written.extend((0..PT).map(|number| self.predicates.offset(number))),
            Op::Bar => written.push(self.carry.offset(1)),
            _ => {}
        }
    }
}

impl Lifter<'_, '_> {
    #[inline(always)]
    pub fn register(&mut self, number: u32, ty: Type) -> Value {
        self.b.read_as(self.file.general.offset(number), ty)
    }

    /// Writes any value of 32 bits.
    #[inline(always)]
    pub fn set(&mut self, number: u32, value: Value) {
        if number < RZ {
            self.b.write(self.file.general.offset(number), value);
        }
    }

    pub fn set_words(&mut self, first: u32, words: &[Value]) {
        (first..).zip(words).for_each(|(number, &word)| self.set(number, word));
    }

    /// The 32 bits of a source, as `ty`.
    #[inline(always)]
    pub fn operand(&mut self, operand: Operand, ty: Type) -> Value {
        match operand {
            Operand::Register(number) => self.register(number, ty),
            Operand::Immediate(bits) => self.b.constant(ty, bits.into()),
            Operand::Constant(place) => {
                let word = self.constant(place);
                self.b.bitcast(ty, word)
            }
        }
    }

    /// A source in whichever type it has.
    #[inline]
    pub fn untyped(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Register(number) => self.b.read_untyped(self.file.general.offset(number)),
            Operand::Immediate(bits) => self.b.u32(bits),
            Operand::Constant(place) => self.constant(place),
        }
    }

    /// The two words of a 64-bit source, the lower first. An immediate is the upper one.
    pub fn pair(&mut self, operand: Operand) -> [Value; 2] {
        match operand {
            Operand::Register(number) => [operand, Operand::Register(RZ.min(number + 1))],
            Operand::Immediate(_) => [Operand::Immediate(0), operand],
            // An odd word of a bank is the upper word of a number whose lower one is zero.
            Operand::Constant(place) if place.offset % 8 != 0 => [Operand::Immediate(0), operand],
            Operand::Constant(place) => {
                [operand, Operand::Constant(crate::shader::Place { offset: place.offset + 4, ..place })]
            }
        }
        .map(|word| self.operand(word, Type::U32))
    }

    /// Two words as one scalar of 64 bits.
    pub fn join(&mut self, scalar: Scalar, words: [Value; 2]) -> Value {
        self.floats.doubles |= scalar == Scalar::F64;
        if let [Some(lower), Some(upper)] = words.map(|word| self.b.constant_bits(word)) {
            return self.b.constant(scalar.into(), upper << 32 | lower);
        }
        let pair = self.b.vector(&words);
        self.b.bitcast(scalar.into(), pair)
    }

    /// The two words of a scalar of 64 bits.
    pub fn split(&mut self, wide: Value) -> [Value; 2] {
        let pair = self.b.bitcast(Type::U32X2, wide);
        [0, 1].map(|word| self.b.extract(pair, word))
    }

    pub fn double(&mut self, operand: Operand) -> Value {
        let words = self.pair(operand);
        self.join(Scalar::F64, words)
    }

    /// Writes a scalar of 64 bits to two registers.
    pub fn set_double(&mut self, first: u32, wide: Value) {
        let words = self.split(wide);
        self.set_words(first, &words);
    }

    /// The predicate that a field numbers, negated if its bit 3 is set.
    #[inline]
    pub fn predicate(&mut self, field: u32) -> Value {
        match (field & PT, field > PT) {
            (PT, negate) => self.b.bool(!negate),
            (number, false) => self.b.read(self.file.predicates.offset(number)),
            (number, true) => emit!(self, lnot((self.b.read(self.file.predicates.offset(number))))),
        }
    }

    #[inline]
    pub fn set_predicate(&mut self, number: u32, value: Value) {
        if number < PT {
            self.b.write(self.file.predicates.offset(number), value);
        }
    }

    pub fn zero_flag(&mut self) -> Value {
        self.b.read(self.file.flags)
    }

    /// How much the latest sum carried.
    pub fn carry(&mut self) -> Value {
        self.b.read(self.file.carry)
    }

    pub fn carry_flag(&mut self) -> Value {
        let carry = self.carry();
        emit!(self, ine(carry, 0))
    }

    /// Zero, sign, carry and overflow.
    pub fn flags(&mut self) -> [Value; 4] {
        let [zero, sign, overflow] = [0, 1, 2].map(|flag| self.b.read(self.file.flags.offset(flag)));
        [zero, sign, self.carry_flag(), overflow]
    }

    pub fn set_flags(&mut self, zero: Value, sign: Value, carry: Value, overflow: Value) {
        (0..).zip([zero, sign, overflow]).for_each(|(flag, value)| self.b.write(self.file.flags.offset(flag), value));
        self.b.write(self.file.carry, carry);
    }

    /// Sets the flags of a result that neither carries nor overflows.
    pub fn set_plain_flags(&mut self, zero: Value, sign: Value) {
        let (carry, overflow) = (self.b.u32(0), self.b.bool(false));
        self.set_flags(zero, sign, carry, overflow);
    }

    pub fn barrier_result(&mut self) -> Value {
        self.b.read(self.file.carry.offset(1))
    }

    pub fn set_barrier_result(&mut self, result: Value) {
        self.b.write(self.file.carry.offset(1), result);
    }
}

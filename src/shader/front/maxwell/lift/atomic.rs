//! Atomic operations on any memory. Those that Vulkan lacks are a loop round a compare-and-swap.

use super::{Lifted, Lifter, emit};
use crate::shader::{
    front::maxwell::decode::{Field, Instruction, Op, Operand, RZ},
    ir::{self, Hint, Scalar, Type, Value},
};

// The values of `Field::AtomicType`, other than those of unsigned integers.
const SIGNED: u32 = 1;
const FLOAT: u32 = 3;
const HALVES: u32 = 4;
const SIGNED_WIDE: u32 = 5;

impl Lifter<'_, '_> {
    fn atomic_operand(&mut self, i: &Instruction, register: u32) -> Value {
        if !i.is_wide_atomic() {
            return self.register(register, Type::U32);
        }
        let words = self.pair(Operand::Register(register));
        self.join(Scalar::U64, words)
    }

    /// Replaces the word at `pointer` by `change` of it, and gives what it was.
    fn atomic_update(&mut self, pointer: Value, change: impl FnOnce(&mut Self, Value) -> Value) -> Value {
        let [seen, _] = self.temporaries;
        let first = self.b.atomic_load(pointer);
        self.b.write(seen, first);
        self.b.begin_loop(&[seen], Hint::None);
        let expected = self.b.read_as(seen, Type::U32);
        let changed = change(self, expected);
        let found = self.b.atomic_compare_exchange(pointer, changed, expected);
        self.b.write(seen, found);
        let done = self.b.ieq(found, expected);
        self.break_if(done);
        self.b.end_loop();
        self.b.read_as(seen, Type::U32)
    }

    /// B holds the expected value and then the new one, unless one of them is zero.
    fn compare_and_swap(&mut self, i: &Instruction, pointer: Value) -> Lifted<Value> {
        let first = i.get(Field::B);
        let registers = match i.get(Field::SwapZero) {
            0 => [first, RZ.min(first + 1 + u32::from(i.is_wide_atomic()))],
            1 => [RZ, first],
            2 => [first, RZ],
            _ => return Err(i.invalid()),
        };
        let [expected, new] = registers.map(|register| self.atomic_operand(i, register));
        let old = self.b.atomic_compare_exchange(pointer, new, expected);
        // `.CAST` gives whether it stored.
        match i.get(Field::SwapMode) {
            0 | 1 if i.encodes(Field::SwapMode) => Ok(emit!(self, select(ieq(old, expected), 1, 0))),
            3 => Err(i.invalid()),
            _ => Ok(old),
        }
    }

    /// Does the instruction's operation at `pointer`, on values of the [`Field::AtomicType`] `kind`. Gives the old one.
    pub fn atomic(&mut self, i: &Instruction, kind: u32, pointer: Value) -> Lifted<Value> {
        use ir::Op::*;
        if matches!(i.op(), Op::AtomCas | Op::AtomsCas | Op::SuatomCas) {
            return self.compare_and_swap(i, pointer);
        }
        let (x, signed) = (self.atomic_operand(i, i.get(Field::B)), matches!(kind, SIGNED | SIGNED_WIDE));
        let op = match (i.get(Field::Atomic), kind) {
            (_, 6..) => return Err(i.invalid()),
            (8, _) => AtomicExchange,
            (operation @ 0..=2, FLOAT | HALVES) => {
                let op = [FAdd, NMin, NMax][operation as usize];
                return Ok(self.atomic_update(pointer, |lifter, old| {
                    let operands = [old, x].map(|word| {
                        if kind == FLOAT { lifter.b.bitcast(Type::F32, word) } else { lifter.b.unpack_half(word) }
                    });
                    let new = lifter.b.apply(op, &operands);
                    if kind == FLOAT { lifter.b.bitcast(Type::U32, new) } else { lifter.half_word(i, new) }
                }));
            }
            (_, FLOAT | HALVES) => return Err(i.invalid()),
            (0, _) => AtomicAdd,
            (1, _) if signed => AtomicSMin,
            (1, _) => AtomicUMin,
            (2, _) if signed => AtomicSMax,
            (2, _) => AtomicUMax,
            // Counting up wraps to 0 after `x`, and counting down wraps to `x`.
            (3, 0) => {
                return Ok(
                    self.atomic_update(pointer, |lifter, old| emit!(lifter, select(uge(old, x), 0, iadd(old, 1))))
                );
            }
            (4, 0) => {
                return Ok(self.atomic_update(pointer, |lifter, old| {
                    emit!(lifter, select(uge(isub(old, 1), x), x, isub(old, 1)))
                }));
            }
            (5, _) => AtomicAnd,
            (6, _) => AtomicOr,
            (7, _) => AtomicXor,
            _ => return Err(i.invalid()),
        };
        Ok(self.b.apply(op, &[pointer, x]))
    }
}

//! Logic, shifts and bit fields. The GPU defines shifts and fields past the width of a word; SPIR-V does not.

use super::{Lifted, Lifter, emit};
use crate::shader::{
    front::maxwell::decode::{Field, Instruction, PT},
    ir::{Op, Type, Value},
};

/// The truth tables that are left of `table` where one of its three inputs is clear, and where it is set.
fn cofactors(table: u8, input: usize) -> [u8; 2] {
    let (rows, distance) = ([0xf0, 0xcc, 0xaa][input], 4 >> input);
    let (clear, set) = (table & !rows, table & rows);
    [clear | clear << distance, set | set >> distance]
}

/// How many operations `table` takes at least, and the input to expand it on for that. A constant has none.
fn cheapest_expansion(table: u8) -> Option<(u32, usize)> {
    let cost = |table| cheapest_expansion(table).map_or(0, |(cost, _)| cost);
    let expansions = (0..3).filter_map(|input| {
        let cost = match cofactors(table, input) {
            [clear, set] if clear == set => return None,
            [0, u8::MAX] => 0,
            [0, rest] | [rest, u8::MAX] => 1 + cost(rest),
            [clear, set] if clear == !set => 1 + cost(clear),
            [rest, 0] | [u8::MAX, rest] => 2 + cost(rest),
            [clear, set] => 4 + cost(clear) + cost(set),
        };
        Some((cost, input))
    });
    expansions.min()
}

impl Lifter<'_, '_> {
    fn inverted(&mut self, x: Value, invert: bool) -> Value {
        if invert { self.b.not(x) } else { x }
    }

    fn reversed(&mut self, i: &Instruction, x: Value) -> Value {
        if i.has(Field::Brev) { self.b.bit_reverse(x) } else { x }
    }

    /// Writes the result of a logic instruction, and its test of that result.
    fn set_logic(&mut self, i: &Instruction, result: Value) -> Lifted {
        if i.encodes(Field::Pd) && i.get(Field::Pd) != PT {
            let test = match i.get(Field::Test) {
                2 => emit!(self, ieq(result, 0)),
                3 => emit!(self, ine(result, 0)),
                always => self.b.bool(always == 1),
            };
            self.set_predicate(i.get(Field::Pd), test);
        }
        self.set_integer(i, result)
    }

    pub fn lop(&mut self, i: &Instruction) -> Lifted {
        let (a, b) = self.integers(i);
        let (a, b) = (self.inverted(a, i.has(Field::NotA)), self.inverted(b, i.has(Field::NotB)));
        let result = match (i.get(Field::Logic), self.known(b)) {
            (0, Some(mask)) => self.masked(a, mask),
            (0, None) => self.b.and(a, b),
            (1, _) => self.b.or(a, b),
            (2, _) => self.b.xor(a, b),
            _ => b,
        };
        self.set_logic(i, result)
    }

    /// The function of `inputs` that has this truth table, by Shannon's expansion in its cheapest order. That is how
    /// the source had it, so that a handle's two halves and their masks can be found.
    fn truth_table(&mut self, table: u8, inputs: [Value; 3]) -> Value {
        let Some((_, input)) = cheapest_expansion(table) else {
            return self.b.u32(u32::from(table & 1).wrapping_neg());
        };
        let (x, [clear, set]) = (inputs[input], cofactors(table, input));
        let when_clear = self.truth_table(clear, inputs);
        if clear == !set {
            return if clear == u8::MAX { self.b.not(x) } else { self.b.xor(x, when_clear) };
        }
        let when_set = self.truth_table(set, inputs);
        match (clear, set) {
            (0, _) => self.b.and(x, when_set),
            (_, u8::MAX) => self.b.or(x, when_clear),
            (_, 0) => emit!(self, and(not(x), when_clear)),
            (u8::MAX, _) => emit!(self, or(not(x), when_set)),
            _ => emit!(self, or(and(x, when_set), and(not(x), when_clear))),
        }
    }

    pub fn lop3(&mut self, i: &Instruction) -> Lifted {
        let ((a, b), c) = (self.integers(i), self.operand(i.c(), Type::U32));
        let result = self.truth_table(i.get(Field::Imm) as u8, [a, b, c]);
        self.set_logic(i, result)
    }

    /// Shifts by any amount: from 32 on, every bit is gone.
    pub fn shifted(&mut self, op: Op, x: Value, by: Value) -> Value {
        if self.bounds(by).largest < 32 {
            return self.b.apply(op, &[x, by]);
        }
        if op == Op::SShr {
            return emit!(self, sshr(x, umin(by, 31)));
        }
        if self.known(by).is_some() {
            return self.b.u32(0);
        }
        let result = self.b.apply(op, &[x, by]);
        emit!(self, select(ult(by, 32), result, 0))
    }

    /// `SHL` and `SHR`.
    pub fn shift(&mut self, i: &Instruction, op: Op) -> Lifted {
        if i.has(Field::X) || i.has(Field::Hi) {
            return Err(i.unimplemented("a shift through the flags is not modelled"));
        }
        let (a, by) = self.integers(i);
        let (a, by) = (self.reversed(i, a), if i.has(Field::Wrap) { self.masked(by, 31) } else { by });
        let result = self.shifted(op, a, by);
        self.set_integer(i, result)
    }

    /// Shifts the pair C:A. A left shift gives the upper word, and a right shift the lower one unless it has `.HI`.
    pub fn shf(&mut self, i: &Instruction, left: bool) -> Lifted {
        let ((low, by), high) = (self.integers(i), self.operand(i.c(), Type::U32));
        let (width, down) = match i.get(Field::Funnel) {
            0 => (32, Op::UShr),
            2 => (64, Op::UShr),
            3 => (64, Op::SShr),
            _ => return Err(i.invalid()),
        };
        let by = if i.has(Field::Wrap) { self.masked(by, width - 1) } else { emit!(self, umin(by, width)) };
        let (rest, beyond) = (emit!(self, isub(32, by)), emit!(self, isub(by, 32)));
        let result = if !left && i.has(Field::Hi) {
            self.shifted(down, high, by)
        } else {
            let [near, far, across] = match left {
                true => [(Op::Shl, high, by), (Op::UShr, low, rest), (Op::Shl, low, beyond)],
                false => [(Op::UShr, low, by), (Op::Shl, high, rest), (down, high, beyond)],
            }
            .map(|(op, x, by)| self.shifted(op, x, by));
            emit!(self, select(ule(by, 32), or(near, far), across))
        };
        self.set_integer(i, result)
    }

    /// The first bit and the length that a field's operand gives, cut to what lies within a word.
    fn field_within_word(&mut self, control: Value) -> (Value, Value) {
        let (first, count) = (self.field(control, 0, 8, false), self.field(control, 8, 8, false));
        let first = emit!(self, umin(first, 32));
        (first, emit!(self, umin(count, isub(32, first))))
    }

    pub fn bfe(&mut self, i: &Instruction) -> Lifted {
        let ((a, control), signed) = (self.integers(i), i.has(Field::Signed));
        let (a, (first, count)) = (self.reversed(i, a), self.field_within_word(control));
        let result = match (self.known(first), self.known(count)) {
            (Some(first), Some(count @ 1..)) => self.field(a, first, count, signed),
            _ if !signed => self.b.ubit_extract(a, first, count),
            // A field that lies wholly above the word is made of its sign.
            _ => {
                let above = emit!(self, land(ieq(first, 32), ine(and(control, 0xff00), 0)));
                emit!(self, select(above, sshr(a, 31), sbit_extract(a, first, count)))
            }
        };
        self.set_integer(i, result)
    }

    pub fn bfi(&mut self, i: &Instruction) -> Lifted {
        let ((field, control), base) = (self.integers(i), self.operand(i.c(), Type::U32));
        let (first, count) = self.field_within_word(control);
        let result = self.b.bit_insert(base, field, first, count);
        self.set_integer(i, result)
    }

    fn invertible_b(&mut self, i: &Instruction) -> Value {
        let b = self.operand(i.b(), Type::U32);
        self.inverted(b, i.has(Field::NotB))
    }

    pub fn flo(&mut self, i: &Instruction) -> Lifted {
        let x = self.invertible_b(i);
        let result = match (i.has(Field::Signed), i.has(Field::Sh), self.made_by(Op::BitReverse, x)) {
            (false, true, Some([unreversed])) => self.b.find_lsb(unreversed),
            (signed, from_top, _) => {
                let bit = if signed { self.b.sfind_msb(x) } else { self.b.ufind_msb(x) };
                if from_top { emit!(self, select(slt(bit, 0), bit, xor(bit, 31))) } else { bit }
            }
        };
        self.set_integer(i, result)
    }

    pub fn popc(&mut self, i: &Instruction) -> Lifted {
        let x = self.invertible_b(i);
        let result = self.b.bit_count(x);
        self.set_integer(i, result)
    }

    /// Picks four of the eight bytes of C:A. Each nibble of the selector numbers one, and its top bit spreads the sign.
    pub fn prmt(&mut self, i: &Instruction) -> Lifted {
        /// The selectors that the two low bits of B stand for in each mode, from the PTX manual's table for `prmt`.
        const MODES: [[u32; 4]; 6] = [
            [0x3210, 0x4321, 0x5432, 0x6543],
            [0x5670, 0x6701, 0x7012, 0x0123],
            [0x0000, 0x1111, 0x2222, 0x3333],
            [0x3210, 0x3211, 0x3222, 0x3333],
            [0x0000, 0x1110, 0x2210, 0x3210],
            [0x1010, 0x3232, 0x1010, 0x3232],
        ];
        let ((low, mut selector), high) = (self.integers(i), self.operand(i.c(), Type::U32));
        if let Some(mode) = i.get(Field::Permute).checked_sub(1) {
            let [first, second, third, fourth] = *MODES.get(mode as usize).ok_or_else(|| i.invalid())?;
            let pair = emit!(self, select(ieq(and(selector, 2), 0), (second << 16 | first), (fourth << 16 | third)));
            selector = emit!(self, ushr(pair, shl(and(selector, 1), 4)));
        }
        let mut result = self.b.u32(0);
        for byte in 0..4_u32 {
            let nibble = emit!(self, ushr(selector, (byte * 4)));
            let word = emit!(self, select(ieq(and(nibble, 4), 0), low, high));
            let first = emit!(self, shl(and(nibble, 3), 3));
            let picked =
                emit!(self, select(ieq(and(nibble, 8), 0), ushr(word, first), sbit_extract(word, or(first, 7), 1)));
            result = emit!(self, bit_insert(result, picked, (byte * 8), 8));
        }
        self.set_integer(i, result)
    }
}

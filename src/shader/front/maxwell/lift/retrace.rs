//! Clears what stands between a handle, an address or an offset and the constants that it was made from.
//!
//! Compilers interleave predicated instructions with others, so a value that one of them makes reaches the next as a
//! choice between itself and whatever its register held. They also pass a gradient's handle through a shuffle.

use smallvec::SmallVec;

use super::{Lifted, Lifter, constant::BankRead, emit};
use crate::shader::{
    GuestQuestion,
    ir::{Op, Traits, Type, Value, Yields},
};

/// The most values that one rebuilding looks at.
const BUDGET: u32 = 48;

/// Whether the opcode, the type and the operands are all there is to an instruction.
fn can_be_repeated(op: Op) -> bool {
    let is_plain = op.is(Traits::PURE) && !op.is(Traits::CONTRACTIBLE) && !matches!(op.info().yields, Yields::Special);
    is_plain || matches!(op, Op::Bitcast | Op::Select)
}

impl Lifter<'_, '_> {
    /// `value` as it is where the code now stands: without the choices that the enclosing conditions decide.
    pub fn decided(&mut self, value: Value) -> Value {
        if self.b.depth() == 0 { value } else { self.rebuilt(value, &mut { BUDGET }).unwrap_or(value) }
    }

    /// The value that a select, or a phi after an `If`, takes here, if that is certain.
    fn certain_choice(&self, value: Value) -> Option<Value> {
        let (condition, yes, no) = match (self.b.inst(value).op, self.b.operands(value)) {
            (Op::Select, &[condition, yes, no]) => (condition, yes, no),
            (Op::Phi, &[yes, no]) => {
                let [] = self.made_by(Op::End, self.b.inst(value).region)?;
                (self.made_by::<1>(Op::If, self.b.inst(self.b.inst(value).region).region)?[0], yes, no)
            }
            _ => return None,
        };
        self.b.truth_here(condition).map(|holds| if holds { yes } else { no })
    }

    /// An equal value that is in scope. What an arm that has ended computed is computed again, if it can be.
    fn rebuilt(&mut self, value: Value, budget: &mut u32) -> Option<Value> {
        let (inst, as_it_is) = (*self.b.inst(value), Some(value).filter(|&value| self.is_usable(value)));
        if inst.is_global() || *budget == 0 {
            return as_it_is;
        }
        *budget -= 1;
        let rebuilt = if let Some(chosen) = self.certain_choice(value) {
            self.rebuilt(chosen, budget)
        } else if let Some(BankRead { place, plus }) = self.bank_read(value) {
            let new = plus.map_or(Some(self.b.u32(0)), |plus| self.rebuilt(plus, budget));
            let changed = new.filter(|&new| as_it_is.is_none() || plus.is_some_and(|plus| plus != new));
            changed.map(|plus| self.bank_word(place.bank, place.offset.into(), plus))
        } else if can_be_repeated(inst.op) {
            let old = SmallVec::<[Value; 4]>::from_slice(self.b.operands(value));
            let new: Option<SmallVec<[Value; 4]>> = old.iter().map(|&operand| self.rebuilt(operand, budget)).collect();
            new.filter(|new| as_it_is.is_none() || *new != old).map(|new| match inst.op {
                Op::Bitcast => new[0],
                Op::Select => self.b.select(new[0], new[1], new[2]),
                op => self.b.emit(op, inst.ty, &new),
            })
        } else {
            None
        };
        rebuilt.map(|rebuilt| self.b.cast_held(rebuilt, inst.ty)).or(as_it_is)
    }

    fn is_usable(&self, value: Value) -> bool {
        let inst = self.b.inst(value);
        // A phi belongs to its join, and is in scope wherever the construct that the join ends is.
        match inst.op {
            Op::Phi if self.b.inst(inst.region).op == Op::End => self.b.is_in_scope(self.b.inst(inst.region).region),
            _ => inst.is_global() || self.b.is_in_scope(value),
        }
    }

    /// Whether `value` is a word of a bank, or the parts of a handle put together from such words.
    pub fn is_from_banks(&self, value: Value, depth: u32) -> bool {
        let value = self.uncast(value);
        let is_part = |&part: &Value| self.known(part).is_some() || self.is_from_banks(part, depth - 1);
        match self.b.inst(value).op {
            Op::Or | Op::And | Op::Not | Op::Shl => depth != 0 && self.b.operands(value).iter().all(is_part),
            _ => self.bank_read(value).is_some(),
        }
    }

    /// What the shuffle `op` gives of an `x` that [is from banks](Self::is_from_banks), with each word of it known as
    /// the one at the other lane's index.
    pub fn shuffled_reads(&mut self, op: Op, x: Value, lane: Value) -> Value {
        let x = self.uncast(x);
        match self.bank_read(x) {
            Some(BankRead { place, plus: Some(plus) }) => {
                // The table's stride and length are found from what the code shows of its index, so that must stay.
                let (bounds, (index, factor)) = (self.bounds(plus), self.factors(plus));
                let unit = 1 << bounds.zeros.min(4);
                let (index, stride) = if factor < unit { (self.in_units(plus, unit), unit) } else { (index, factor) };
                let index = self.b.apply(op, &[index, lane]);
                let plus = emit!(self, imul(umin(index, (bounds.largest / stride)), stride));
                let word = self.b.apply(op, &[x, lane]);
                self.note_read(word, place, plus)
            }
            None if self.known(x).is_none() => {
                let mut parts = SmallVec::<[Value; 2]>::from_slice(self.b.operands(x));
                for part in &mut parts {
                    *part = emit!(self, bitcast((Type::U32), (self.shuffled_reads(op, *part, lane))));
                }
                self.b.apply(self.b.inst(x).op, &parts)
            }
            _ => x,
        }
    }

    /// The value of a mask: an immediate, or a literal that the compiler keeps in a bank.
    pub fn mask(&mut self, value: Value) -> Lifted<Option<u32>> {
        if let Some([inverse]) = self.made_by(Op::Not, value) {
            return Ok(self.literal(inverse)?.map(|inverse| !inverse));
        }
        self.literal(value)
    }

    fn literal(&mut self, value: Value) -> Lifted<Option<u32>> {
        match self.bank_read(value) {
            Some(BankRead { place, plus: None }) if self.program.driver.literal_bank() == Some(place.bank) => {
                Ok(Some(self.asker.require([GuestQuestion::Word(place)])?[0].0))
            }
            _ => Ok(self.known(value)),
        }
    }
}

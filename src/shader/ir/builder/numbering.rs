//! Value numbering: a pure instruction that equals one in scope is that one.
//!
//! Nothing is removed when an arm ends. An entry whose arm has ended is recognised when it is found, and replaced.

use super::Builder;
use crate::shader::ir::{Flags, Inst, Op, Program, Type, Value};

/// An open-addressed set of values, at most half full.
#[derive(Debug, Default)]
pub(super) struct Numbering {
    slots: Vec<Slot>,
    used: usize,
    /// The latest float arithmetic, with one place for each hash.
    recent: Vec<Slot>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Slot {
    hash: u32,
    value: Value,
}

impl Numbering {
    const FIRST_SIZE: usize = 256;

    pub fn clear(&mut self) {
        self.slots.clear();
        self.used = 0;
        self.recent.clear();
    }

    /// Makes room for `values` in all.
    #[cold]
    pub fn reserve(&mut self, values: usize) {
        let size = (values * 2).next_power_of_two().max(Self::FIRST_SIZE).max(self.slots.len());
        let mut entries = Vec::with_capacity(self.used);
        entries.extend(self.slots.drain(..).filter(|slot| slot.value != Value::NONE));
        self.slots.resize(size, Slot::default());
        for entry in entries {
            let mut at = entry.hash as usize & (size - 1);
            while self.slots[at].value != Value::NONE {
                at = (at + 1) & (size - 1);
            }
            self.slots[at] = entry;
        }
    }
}

#[inline]
fn hash(op: Op, ty: Type, operands: &[Value], immediate: u64) -> u32 {
    let mix = |state: u64, word: u64| (state.rotate_left(26) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let head = mix((op as u64) << 16 | ty.index() as u64, immediate);
    let all = operands.iter().fold(head, |state, operand| mix(state, operand.0.into()));
    (all >> 32 ^ all >> 48) as u32
}

impl Program {
    #[inline]
    fn is_in_open_arm(&self, inst: &Inst) -> bool {
        self.inst(inst.region).flags.contains(Flags::OPEN)
    }
}

impl Builder {
    /// The equal instruction in scope, or else a new one.
    pub(crate) fn numbered(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Value], immediate: u64) -> Value {
        // Each arm is compiled for its own number of operands, with no loop and no call to copy them.
        match *operands {
            [a] => self.numbered_inline(op, flags, ty, &[a], immediate),
            [a, b] => self.numbered_inline(op, flags, ty, &[a, b], immediate),
            [a, b, c] => self.numbered_inline(op, flags, ty, &[a, b, c], immediate),
            _ => self.numbered_inline(op, flags, ty, operands, immediate),
        }
    }

    /// Float arithmetic from a guest's optimising compiler. It never folds and seldom repeats, so it is compared with
    /// one recent instruction only, and stays out of the table.
    #[cfg(feature = "maxwell")]
    #[inline(always)]
    pub(crate) fn arithmetic<const N: usize>(&mut self, op: Op, exact: bool, operands: &[Value; N]) -> Value {
        const PLACES: usize = 1024;
        let (ty, flags) = (self.type_of(operands[0]), if exact { Flags::EXACT } else { Flags::empty() });
        let new = Slot { hash: hash(op, ty, operands, 0), value: Value(self.bound() as u32) };
        let recent = &mut self.tables.numbering.recent;
        if recent.is_empty() {
            recent.resize(PLACES, Slot::default());
        }
        let slot = &mut recent[new.hash as usize % PLACES];
        if slot.hash == new.hash
            && let inst = self.program.inst(slot.value)
            && (inst.op, inst.flags, self.program.operands(slot.value)) == (op, flags, operands)
            && self.program.is_in_open_arm(inst)
        {
            return slot.value;
        }
        *slot = new;
        self.push(op, flags, ty, operands, 0)
    }

    /// Whether the code to come may use `value`.
    #[cfg(feature = "maxwell")]
    #[inline]
    pub(crate) fn is_in_scope(&self, value: Value) -> bool {
        self.program.is_in_open_arm(self.inst(value))
    }

    #[inline(always)]
    pub(super) fn numbered_inline(
        &mut self,
        op: Op,
        flags: Flags,
        ty: Type,
        operands: &[Value],
        immediate: u64,
    ) -> Value {
        let table = &mut self.tables.numbering;
        if table.used * 2 >= table.slots.len() {
            table.reserve(table.used * 4);
        }
        let (hash, mask) = (hash(op, ty, operands, immediate), table.slots.len() - 1);
        let mut at = hash as usize & mask;
        loop {
            let slot = table.slots[at];
            if slot.value == Value::NONE {
                table.used += 1;
                break;
            }
            if slot.hash == hash {
                let inst = self.program.inst(slot.value);
                if (inst.op, inst.flags, inst.ty, inst.immediate) == (op, flags, ty, immediate)
                    && inst.count as usize == operands.len()
                    && operands.iter().zip(&self.program.arrays.operands[inst.span()]).all(|(a, b)| a == b)
                {
                    if self.program.is_in_open_arm(inst) {
                        return slot.value;
                    }
                    break;
                }
            }
            at = (at + 1) & mask;
        }
        table.slots[at] = Slot { hash, value: Value(self.program.bound() as u32) };
        self.push(op, flags, ty, operands, immediate)
    }
}

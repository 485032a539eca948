//! Registers: names that may be written many times, which become SSA values as the code is written.
//!
//! Each register holds its current value. An arm keeps a journal of the registers that it has written, which is
//! copied onto each edge that leaves the arm and undone when the arm ends. A join then makes a phi for each register
//! on which its edges disagree. The cost is that of the phis, with no search and no recursion.

use std::mem;

use super::Builder;
use crate::shader::{
    Error,
    ir::{Flags, Op, Type, Value},
};

/// A mutable name for a value. It starts as zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(pub(super) u32);

impl Register {
    /// The register `steps` after this one, in a run from [`Builder::registers`].
    #[inline]
    pub const fn offset(self, steps: u32) -> Self {
        Self(self.0.wrapping_add(steps))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub value: Value,
    /// The innermost arm whose journal has this register.
    journaled: Value,
    /// Its row in [`Registers::matrix`], if [`Registers::rows`] agrees.
    row: u32,
    pub ty: Type,
    pub temporary: bool,
}

/// The edges into one join.
#[derive(Debug, Default)]
pub(super) struct Edges {
    pub count: usize,
    pub jumps: Vec<Value>,
    /// An edge's number, a register that may have changed on the way to it, and the value there.
    writes: Vec<(u32, Register, Value)>,
}

impl Edges {
    /// Forgets all but `implicit` edges, on which no register changes.
    pub fn reset(&mut self, implicit: usize) {
        self.count = implicit;
        self.jumps.clear();
        self.writes.clear();
    }

    /// The values that the edges bring.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.writes.iter().map(|&(.., value)| value)
    }
}

#[derive(Debug, Default)]
pub(super) struct Registers {
    pub slots: Vec<Slot>,
    /// A register, with the value and the `journaled` that it had before its arm wrote it.
    pub journal: Vec<(Register, Value, Value)>,
    /// The registers that reach the latest join.
    pub rows: Vec<Register>,
    /// For each of `rows`, its value on each edge.
    pub matrix: Vec<Value>,
    /// How many values have been put on edges.
    pub recorded: usize,
}

impl Registers {
    pub fn clear(&mut self) {
        self.slots.clear();
        self.journal.clear();
        self.recorded = 0;
    }

    /// Adds an edge that carries every write since the journal was `mark` long.
    pub fn record(&mut self, mark: usize, edges: &mut Edges) {
        let (edge, written) = (edges.count as u32, &self.journal[mark..]);
        edges.count += 1;
        self.recorded += written.len().min(self.slots.len());
        // Deep arms journal the same registers again and again, so there the whole file is the shorter list.
        if written.len() <= self.slots.len() {
            edges.writes.extend(written.iter().map(|&(at, ..)| (edge, at, self.slots[at.0 as usize].value)));
        } else {
            edges.writes.extend((0..).zip(&self.slots).map(|(at, slot)| (edge, Register(at), slot.value)));
        }
    }

    pub fn undo(&mut self, mark: usize) {
        for (register, value, journaled) in self.journal.drain(mark..).rev() {
            let slot = &mut self.slots[register.0 as usize];
            (slot.value, slot.journaled) = (value, journaled);
        }
    }

    /// Fills `rows` and `matrix`, unless that would pass `limit` values. The registers must be as they were before
    /// the construct.
    pub fn gather(&mut self, edges: &Edges, limit: usize) -> bool {
        self.rows.clear();
        self.matrix.clear();
        for &(edge, register, value) in &edges.writes {
            let slot = &mut self.slots[register.0 as usize];
            if value == slot.value {
                continue;
            }
            if self.rows.get(slot.row as usize) != Some(&register) {
                if self.matrix.len() + edges.count > limit {
                    return false;
                }
                slot.row = self.rows.len() as u32;
                self.rows.push(register);
                self.matrix.resize(self.matrix.len() + edges.count, slot.value);
            }
            self.matrix[slot.row as usize * edges.count + edge as usize] = value;
        }
        true
    }

    /// The row of `register`, if it has one, which then counts as taken.
    pub fn take_row(&mut self, register: Register) -> Option<usize> {
        let row = mem::replace(&mut self.slots[register.0 as usize].row, u32::MAX) as usize;
        (self.rows.get(row) == Some(&register)).then_some(row)
    }

    /// A register, not a temporary, whose row has not been taken.
    pub fn first_untaken(&self) -> Option<Register> {
        self.rows.iter().copied().find(|at| {
            let slot = &self.slots[at.0 as usize];
            slot.row != u32::MAX && !slot.temporary
        })
    }
}

impl Builder {
    /// A register of type `ty`. One of 32 bits also holds any other type of 32 bits, with no cast until it is read.
    pub fn register(&mut self, ty: Type) -> Register {
        self.registers(ty, 1)
    }

    /// The first of `count` registers; [`Register::offset`] gives the rest.
    pub fn registers(&mut self, ty: Type, count: u32) -> Register {
        self.add_registers(ty, count, false)
    }

    /// A register whose value never has to last from one turn of a loop to the next, so no loop need carry it.
    ///
    /// Nor does it last from one block of a graph to the next, since structuring may put a loop between them.
    pub fn temporary(&mut self, ty: Type) -> Register {
        self.add_registers(ty, 1, true)
    }

    fn add_registers(&mut self, ty: Type, count: u32, temporary: bool) -> Register {
        if count as usize > Self::MAX_INSTRUCTIONS {
            self.fail(Error::Limit { what: "registers in one run", limit: Self::MAX_INSTRUCTIONS });
            return Register(u32::MAX);
        }
        let slot = Slot { value: self.zero(ty), journaled: Value::NONE, row: 0, ty, temporary };
        let slots = &mut self.tables.registers.slots;
        let first = slots.len();
        slots.resize(first + count as usize, slot);
        Register(first as u32)
    }

    /// Every register that is not a temporary.
    pub(crate) fn lasting_registers(&self) -> Vec<Register> {
        let slots = (0..).zip(&self.tables.registers.slots);
        slots.filter(|(_, slot)| !slot.temporary).map(|(at, _)| Register(at)).collect()
    }

    /// Gives `register` a new value.
    #[inline]
    pub fn write(&mut self, register: Register, value: Value) {
        let ty = self.program.type_of(value);
        let Registers { slots, journal, .. } = &mut self.tables.registers;
        match slots.get_mut(register.0 as usize) {
            Some(slot) if slot.ty == ty || (slot.ty.is_word() && ty.is_word()) => {
                if slot.journaled != self.region {
                    journal.push((register, slot.value, slot.journaled));
                    slot.journaled = self.region;
                }
                slot.value = value;
            }
            _ => self.refuse_write(register, ty),
        }
    }

    #[cold]
    fn refuse_write(&mut self, register: Register, ty: Type) {
        let Some(&Slot { ty: holds, .. }) = self.slot(register) else { return };
        let (holds, ty) = (self.type_name(holds).to_string(), self.type_name(ty).to_string());
        self.misuse(format_args!("register {} holds {holds}, and was given {ty}", register.0));
    }

    #[inline]
    pub(super) fn slot(&mut self, register: Register) -> Option<&Slot> {
        if register.0 as usize >= self.tables.registers.slots.len() {
            self.misuse(format_args!("there is no register {}", register.0));
        }
        self.tables.registers.slots.get(register.0 as usize)
    }

    /// The value of `register`, in the type that it was declared with.
    #[inline]
    pub fn read(&mut self, register: Register) -> Value {
        let Some(&Slot { ty, .. }) = self.slot(register) else { return Value::NONE };
        self.read_as(register, ty)
    }

    /// Reads `register` for the last time and resets it, so that no region around this one makes a phi for it.
    pub fn take(&mut self, register: Register) -> Value {
        let value = self.read(register);
        let zero = self.zero(self.type_of(value));
        self.write(register, zero);
        value
    }

    /// The bits of `register` as `ty`.
    #[inline(always)]
    pub fn read_as(&mut self, register: Register, ty: Type) -> Value {
        if let Some(&Slot { value, .. }) = self.tables.registers.slots.get(register.0 as usize)
            && let inst = self.inst(value)
            && inst.ty == ty
            && !inst.flags.contains(Flags::OPEN)
        {
            return value;
        }
        self.read_cast(register, ty)
    }

    #[inline(never)]
    fn read_cast(&mut self, register: Register, ty: Type) -> Value {
        let Some(&Slot { value, .. }) = self.slot(register) else { return Value::NONE };
        self.cast_held(value, ty)
    }

    /// The value of `register` in whichever type it has now, for moves that should cast nothing.
    #[inline]
    pub fn read_untyped(&mut self, register: Register) -> Value {
        let Some(&Slot { value, .. }) = self.slot(register) else { return Value::NONE };
        self.cast_held(value, self.type_of(value))
    }

    /// A register's value as `ty`. A phi that nothing has read yet takes that type, which saves the cast.
    #[inline]
    pub(crate) fn cast_held(&mut self, value: Value, ty: Type) -> Value {
        if self.is_untyped(value) {
            let phi = self.inst_mut(value);
            phi.flags.remove(Flags::OPEN);
            if ty.bits() == 32 {
                phi.ty = ty;
            }
        }
        self.bitcast(ty, value)
    }

    #[inline]
    pub(super) fn is_untyped(&self, value: Value) -> bool {
        let inst = self.inst(value);
        inst.flags.contains(Flags::OPEN) && inst.op == Op::Phi
    }

    /// The type of the first of `values` that has one of its own. Constants and unread phis take any.
    pub(super) fn natural_type(&self, values: &[Value]) -> Option<Type> {
        let typed = values.iter().find(|&&value| self.inst(value).op != Op::Constant && !self.is_untyped(value));
        typed.map(|&value| self.type_of(value))
    }
}

//! The variables of `main`. Each type has a pool, and another for `precise` values; a variable goes back to its pool
//! after its value's last use.

use std::num::NonZeroU32;

use super::{
    Writer, put,
    text::{Indent, Span},
};
use crate::shader::ir::{Flags, Scalar, Type, Value};

/// A variable's number, from 1.
#[derive(Clone, Copy, Debug)]
pub(super) struct Local(NonZeroU32);

#[derive(Clone, Copy, Debug)]
struct Variable {
    name: Span,
    pool: u32,
    /// The next in its list: of those that are free, or of those that one statement frees.
    next: Option<Local>,
    /// Whether it has passed to a value that outlives the one for which it is in a statement's list.
    heir: Option<Value>,
}

#[derive(Clone, Copy, Debug)]
struct Pool {
    ty: Type,
    is_precise: bool,
    free: Option<Local>,
}

#[derive(Debug, Default)]
pub(super) struct Locals {
    variables: Vec<Variable>,
    pools: Vec<Pool>,
}

impl Locals {
    pub fn clear(&mut self) {
        self.variables.clear();
        self.pools.clear();
    }

    #[inline]
    fn variable(&mut self, local: Local) -> &mut Variable {
        &mut self.variables[local.0.get() as usize - 1]
    }

    #[inline]
    fn pool(&mut self, ty: Type, is_precise: bool) -> usize {
        self.pools.iter().position(|pool| (pool.ty, pool.is_precise) == (ty, is_precise)).unwrap_or_else(|| {
            self.pools.push(Pool { ty, is_precise, free: None });
            self.pools.len() - 1
        })
    }
}

impl Writer<'_> {
    /// Gives `value` a variable until its last use.
    #[inline(always)]
    pub(super) fn hold(&mut self, value: Value) -> Span {
        let inst = self.program.inst(value);
        let (local, name) = self.acquire(inst.ty, inst.flags.contains(Flags::EXACT));
        let slot = &mut self.out.slots[value.index()];
        (slot.local, slot.name) = (Some(local), name);
        let last = slot.last;
        self.free_after(last, local);
        name
    }

    /// Gives `value` the variable of `donor`, if `value` is the last to need that.
    pub(super) fn inherit(&mut self, value: Value, donor: Value) -> Option<Span> {
        let from = self.out.slots[donor.index()];
        self.out.locals.variable(from.local.filter(|_| from.last == value)?).heir = Some(value);
        let slot = &mut self.out.slots[value.index()];
        (slot.local, slot.name) = (from.local, from.name);
        Some(from.name)
    }

    /// A variable for the length of one statement.
    pub(super) fn temporary(&mut self, ty: Type, statement: Value) -> Span {
        let (local, name) = self.acquire(ty, false);
        self.free_after(statement, local);
        name
    }

    #[inline]
    fn free_after(&mut self, statement: Value, local: Local) {
        self.out.locals.variable(local).next = self.out.slots[statement.index()].frees.replace(local);
    }

    /// Frees the variables that nothing needs after `statement`. Their values keep their names, to be read by it.
    #[inline(always)]
    pub(super) fn release(&mut self, statement: Value) {
        let mut next = self.out.slots[statement.index()].frees.take();
        while let Some(local) = next {
            let locals = &mut self.out.locals;
            let variable = locals.variable(local);
            let (pool, heir) = (variable.pool as usize, variable.heir.take());
            next = variable.next;
            match heir {
                Some(heir) => self.free_after(self.out.slots[heir.index()].last, local),
                None => locals.variable(local).next = locals.pools[pool].free.replace(local),
            }
        }
    }

    #[inline(always)]
    fn acquire(&mut self, ty: Type, is_precise: bool) -> (Local, Span) {
        let locals = &mut self.out.locals;
        let pool = locals.pool(ty, is_precise);
        let Some(local) = locals.pools[pool].free else { return self.add_variable(pool) };
        let Variable { name, next, .. } = *locals.variable(local);
        locals.pools[pool].free = next;
        (local, name)
    }

    #[cold]
    fn add_variable(&mut self, pool: usize) -> (Local, Span) {
        let (Pool { ty, is_precise, .. }, number) =
            (self.out.locals.pools[pool], self.out.locals.variables.len() as u32);
        let kind = match ty.scalar() {
            None => b't',
            Some(Scalar::Bool) => b'b',
            Some(Scalar::F16) => b'h',
            Some(Scalar::F32) => b'f',
            Some(Scalar::F64) => b'd',
            Some(integer) if integer.is_signed() => b'i',
            Some(_) => b'u',
        };
        let name =
            self.spell(|this| put!(this, is_precise.then_some(b'p'), kind, (ty.lanes() > 1).then_some(b'v'), number));
        self.out.locals.variables.push(Variable { name, pool: pool as u32, next: None, heir: None });
        (Local(NonZeroU32::MIN.saturating_add(number)), name)
    }

    pub(super) fn declare_locals(&mut self) {
        const PER_LINE: usize = 16;
        let mut variables = std::mem::take(&mut self.out.locals.variables);
        variables.sort_by_key(|variable| variable.pool);
        for line in variables.chunk_by(|a, b| a.pool == b.pool).flat_map(|pool| pool.chunks(PER_LINE)) {
            let Pool { ty, is_precise, .. } = self.out.locals.pools[line[0].pool as usize];
            let names = super::text::List(line.iter().map(|variable| variable.name));
            put!(self, Indent, is_precise.then_some("precise "), ty, b' ', names, ";\n");
        }
        put!(self, (!variables.is_empty()).then_some(b'\n'));
        self.out.locals.variables = variables;
    }
}

//! Proves values dynamically uniform: equal in all invocations that reach the same turn of the same instruction.

use crate::shader::ir::{BuiltIn, Op, Program, Storage, Traits, Value};

/// Each sweep carries divergence once more around the loops. If these do not settle it, no loop's phi is uniform.
const SWEEPS: usize = 4;

/// For each value, whether it may differ between invocations.
///
/// An `If` or a `Switch` is marked if they may part inside it, a `Loop` if they may continue at different places, and
/// a loop's `End` if they may leave at different times.
pub(super) fn find_divergence(program: &Program) -> Vec<bool> {
    let mut divergent = vec![false; program.bound()];
    if (0..SWEEPS).all(|_| sweep(program, &mut divergent)) {
        for (header, _) in program.body().filter(|(_, inst)| inst.op == Op::Loop) {
            divergent[header.index()] = true;
            program.phis(header).for_each(|phi| divergent[phi.index()] = true);
        }
        sweep(program, &mut divergent);
    }
    divergent
}

/// Whether anything changed.
fn sweep(program: &Program, divergent: &mut [bool]) -> bool {
    let mut changed = false;
    for (value, inst) in program.body() {
        let operands = program.operands(value);
        let inherits = operands.iter().any(|operand| divergent[operand.index()]);
        let (subject, diverges) = match inst.op {
            Op::Phi => (value, inherits || is_reached_apart(program, value, divergent)),
            Op::Break | Op::Continue => {
                let construct = program.construct_of(inst.next());
                let subject = if program.inst(construct).op == Op::Loop { inst.next() } else { construct };
                let around = |&inner: &Value| Some(program.construct_of(program.inst(inner).region));
                let between = std::iter::successors(around(&value), around);
                (subject, between.take_while(|&inner| inner != construct).any(|inner| divergent[inner.index()]))
            }
            Op::Load => (value, inherits || !holds_uniform(program, operands[0])),
            op if op.is(Traits::PURE.union(Traits::CONTROL)) => (value, inherits),
            _ => (value, true),
        };
        changed |= diverges && !std::mem::replace(&mut divergent[subject.index()], true);
    }
    changed
}

/// Whether invocations may come to `phi` by different edges, or after different numbers of turns.
fn is_reached_apart(program: &Program, phi: Value, divergent: &[bool]) -> bool {
    let (join, edges) = (program.inst(phi).region, program.operands(phi).len());
    let construct = program.construct_of(join);
    match (program.inst(construct).op, program.inst(join).op) {
        (Op::Loop, Op::Loop) => edges > 2 && divergent[join.index()],
        (Op::Loop, _) => divergent[join.index()] || divergent[construct.index()],
        _ => edges > 1 && divergent[construct.index()],
    }
}

fn holds_uniform(program: &Program, pointer: Value) -> bool {
    program.declaration(program.root(pointer)).is_some_and(|variable| {
        matches!(variable.storage, Storage::Uniform | Storage::Push | Storage::Handle)
            || matches!(variable.built_in(), Some(BuiltIn::WorkgroupId | BuiltIn::NumWorkgroups))
    })
}

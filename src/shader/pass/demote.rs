//! Stands in for demotion on a device that lacks it.
//!
//! If no other invocation can need this one afterwards, a demotion is a kill. Otherwise it sets a flag, which
//! suppresses writes to memory and kills the invocation at its end.

use super::rewrite::rewrite;
use crate::shader::{
    Error, Features,
    ir::{Builder, BuiltIn, Op, Program, Storage, Traits, Type, Value, Variable},
};

pub(super) fn lower(mut program: Program) -> Result<Program, Error> {
    if !program.demotes || program.options.features.contains(Features::DEMOTE) {
        return Ok(program);
    }
    program.demotes = false;
    let defer = is_needed_afterwards(&program);
    let mut flag = None;
    rewrite(program, |rewriter, old| {
        let b = &mut rewriter.b;
        let (op, initializer) = (b.inst(old).op, Some(b.bool(false)));
        let flag = *flag
            .get_or_insert_with(|| b.variable(Variable { initializer, ..Variable::new(Storage::Private, Type::BOOL) }));
        match op {
            Op::Demote => {
                let yes = b.bool(true);
                if defer {
                    _ = b.store(flag, yes)
                } else {
                    kill_if(b, yes)
                }
                Some(Value::NONE)
            }
            Op::IsHelper => {
                let built_in = b.built_in(Storage::Input, BuiltIn::HelperInvocation, Type::BOOL);
                let (helper, demoted) = (b.load(built_in), b.load(flag));
                Some(b.lor(helper, demoted))
            }
            Op::Return if defer => {
                let demoted = b.load(flag);
                kill_if(b, demoted);
                None
            }
            _ if defer && writes_memory(b, old) => Some(rewriter.merge(old, |rewriter, give| {
                let demoted = rewriter.b.load(flag);
                let alive = rewriter.b.lnot(demoted);
                rewriter.b.begin_if(alive);
                let value = rewriter.copy(old);
                give(&mut rewriter.b, value);
                rewriter.b.end_if();
            })),
            _ => None,
        }
    })
}

fn kill_if(b: &mut Builder, condition: Value) {
    b.begin_if(condition);
    b.kill();
    b.end_if();
}

fn writes_memory(program: &Program, value: Value) -> bool {
    let target = program.operands(value).first().and_then(|&target| program.declaration(program.root(target)));
    program.inst(value).op.is(Traits::EFFECT) && target.is_some_and(|variable| variable.storage.is_descriptor())
}

/// Whether anything that reads from other invocations may run after a demotion.
fn is_needed_afterwards(program: &Program) -> bool {
    let Some((first, _)) = program.body().find(|(_, inst)| inst.op == Op::Demote) else { return false };
    let around = std::iter::successors(Some(first), |&inner| Some(program.inst(inner).region));
    let loops =
        around.take_while(|&region| region != Value::NONE).filter(|&region| program.inst(region).op == Op::Loop);
    let earliest = loops.last().unwrap_or(first);
    program
        .body()
        .any(|(value, inst)| value > earliest && (inst.op.is(Traits::CONVERGENT) || program.takes_derivatives(value)))
}

//! Removes what no effect depends on: values, phis that only feed each other, empty branches and unused variables.
//!
//! It also notes which variables are written. Scalar constants stay, since back ends write them only where used.

use crate::shader::{
    ir::{Compound, Flags, Inst, Mode, Op, Program, Storage, Traits, Value},
    scratch::{Scratch, recycle},
};

#[derive(Debug, Default)]
struct Marks {
    live: Vec<bool>,
    /// Instructions that came to life after the sweep had passed them.
    late: Vec<Value>,
    /// The pointers and images that are written through.
    targets: Vec<Value>,
}

recycle!(Marks { live, late, targets });

impl Marks {
    #[inline]
    fn mark(&mut self, value: Value, cursor: usize) {
        if value.index() > cursor && !self.live[value.index()] {
            self.late.push(value);
        }
        self.live[value.index()] = true;
    }

    /// An instruction needs its operands, and the arm that it is in.
    #[inline]
    fn mark_needs(&mut self, program: &Program, inst: &Inst, cursor: usize) {
        self.mark(inst.region, cursor);
        for &operand in &program.arrays.operands[inst.span()] {
            self.mark(operand, cursor);
        }
        if inst.op == Op::Variable
            && let Some(initializer) = program.arrays.variables[inst.immediate as usize].initializer
        {
            self.mark(initializer, cursor);
        }
    }
}

pub(super) fn remove(program: &mut Program) {
    let mut marks = Scratch::<Marks>::default();
    marks.live.resize(program.bound(), false);
    for root in declared_roots(program) {
        marks.live[root.index()] = true;
    }
    // Uses follow definitions, so one backward sweep finds all but what a loop's phis reach.
    for (cursor, inst) in program.arrays.insts.iter().enumerate().rev() {
        if inst.op.is(Traits::EFFECT) {
            marks.live[cursor] = true;
            if inst.count != 0 && inst.op != Op::AtomicLoad {
                marks.targets.push(program.arrays.operands[inst.first as usize]);
            }
        } else if !marks.live[cursor] {
            continue;
        }
        if inst.count <= 3 && !matches!(inst.op, Op::Phi | Op::Variable) {
            let (live, [a, b, c]) = (&mut marks.live[..], program.three_operands(inst));
            for needed in [inst.region, a, b, c] {
                live[needed.index()] = true;
            }
            continue;
        }
        marks.mark_needs(program, inst, cursor);
        while let Some(late) = marks.late.pop() {
            marks.mark_needs(program, program.inst(late), cursor);
        }
    }

    let Marks { live, targets, .. } = &mut *marks;
    for (at, inst) in program.arrays.insts.iter_mut().enumerate().skip(1) {
        if live[at] {
            continue;
        }
        match inst.op {
            Op::Constant => {}
            Op::Else | Op::Case | Op::End | Op::Yield if live[inst.region.index()] => live[at] = true,
            _ => *inst = Inst::NOP,
        }
    }
    for &target in targets.iter() {
        let root = program.root(target);
        if program.inst(root).op == Op::Variable {
            program.arrays.insts[root.index()].flags.insert(Flags::WRITTEN);
        }
    }
}

/// What the declarations keep alive: outputs, and the constants of types and modes.
fn declared_roots(program: &Program) -> impl Iterator<Item = Value> {
    let outputs = program.variables().filter(|(_, variable)| variable.storage == Storage::Output);
    let lengths = program.arrays.compounds.iter().filter_map(|compound| match compound {
        Compound::Array { length, .. } => *length,
        _ => None,
    });
    let sizes =
        program.modes().iter().filter_map(|mode| if let Mode::LocalSize(size) = mode { Some(*size) } else { None });
    outputs.map(|(value, _)| value).chain(lengths).chain(sizes.flatten())
}

//! Regions as statements, and phis as copies on each edge.
//!
//! A phi has a variable of its own from the first edge into its join, so only an edge back to a loop's start can read
//! a variable that it also writes.

use smallvec::SmallVec;

use super::{
    Writer,
    plan::{Role, written_operands},
    put,
    text::{As, At, Beside, Indent, Span},
};
use crate::shader::ir::{Hint, Inst, Op, Value};

/// One phi's part in a parallel copy.
#[derive(Clone, Copy, Default)]
struct Move {
    /// Its new value, until that has been read.
    source: Option<Value>,
    /// How many reads of its old value are still to be written.
    readers: u32,
}

impl Writer<'_> {
    pub(super) fn control(&mut self, value: Value, inst: &Inst) {
        let program = self.program;
        match inst.op {
            Op::If => {
                let condition = program.operands(value)[0];
                self.begin(inst, "if (", ["[[flatten]] ", "[[dont_flatten]] "]);
                match self.is_empty(value) {
                    true => put!(self, b'!', At(condition, Beside::Tight), ") {\n"),
                    false => put!(self, condition, ") {\n"),
                }
            }
            Op::Else if self.is_empty(inst.region) || self.is_empty(value) => {}
            Op::Else => self.outdented(|this| put!(this, "} else {\n")),
            Op::Loop => {
                self.copy_each(value, 0);
                self.begin(inst, "for (;;) {\n", ["[[unroll]] ", "[[dont_unroll]] "]);
            }
            Op::Switch => {
                program.cases(value).for_each(|case| self.copy_each(case, 0));
                self.begin(inst, "switch (", ["[[flatten]] ", "[[dont_flatten]] "]);
                put!(self, program.operands(value)[0], ") {\n");
            }
            Op::Case if inst.is_default() => self.outdented(|this| put!(this, "default:\n")),
            Op::Case => {
                let ty = program.type_of(program.operands(inst.region)[0]);
                for &literal in program.operands(value) {
                    self.outdented(|this| put!(this, "case ", As(literal, ty), ":\n"));
                }
            }
            Op::End => {
                self.depth -= 1;
                put!(self, Indent, "}\n");
            }
            Op::Kill => put!(self, Indent, "discard;\n"),
            Op::Return | Op::Unreachable if self.depth == 1 => {}
            Op::Return | Op::Unreachable => {
                self.has_returned = true;
                put!(self, Indent, "return;\n");
            }
            _ => self.jump(value, inst),
        }
    }

    fn begin(&mut self, inst: &Inst, keyword: &str, [flatten, keep]: [&str; 2]) {
        put!(self, Indent);
        if inst.hint() != Hint::None && self.is_vulkan() {
            self.require("GL_EXT_control_flow_attributes");
            put!(self, if inst.hint() == Hint::Flatten { flatten } else { keep });
        }
        put!(self, keyword);
        self.depth += 1;
    }

    fn outdented(&mut self, write: impl FnOnce(&mut Self)) {
        self.depth -= 1;
        put!(self, Indent);
        write(self);
        self.depth += 1;
    }

    /// Whether an arm of an `If` has no statement.
    fn is_empty(&self, arm: Value) -> bool {
        let program = self.program;
        let mut rest =
            program.arrays.insts[arm.index() + 1..].iter().filter(|inst| inst.op != Op::Nop && !inst.is_global());
        rest.next().is_some_and(|first| first.op == Op::Yield && program.phis(first.next()).next().is_none())
    }

    fn jump(&mut self, jump: Value, inst: &Inst) {
        if inst.op == Op::Continue {
            self.copy_at_once(jump, inst.next(), inst.edge());
        } else {
            self.copy_each(inst.next(), inst.edge());
        }
        match (inst.op, self.program.inst(inst.region).op) {
            (Op::Break, _) | (Op::Yield, Op::Case) => put!(self, Indent, "break;\n"),
            (Op::Continue, arm) if arm != Op::Loop => put!(self, Indent, "continue;\n"),
            _ => {}
        }
    }

    fn assign(&mut self, target: Span, phi: Value, source: Value) {
        let ty = self.program.type_of(phi);
        if self.program.type_of(source) == ty {
            return self.copy(ty, target, source);
        }
        put!(self, Indent, target, " = ");
        self.bitcast(source, ty, Beside::Nothing);
        put!(self, ";\n");
    }

    /// Gives the phis of `join` their values on an edge that cannot read them.
    fn copy_each(&mut self, join: Value, edge: usize) {
        let program = self.program;
        for phi in program.phis(join) {
            let slot = self.out.slots[phi.index()];
            if slot.uses != 0 {
                let name = if slot.name.is_empty() { self.hold(phi) } else { slot.name };
                self.assign(name, phi, program.operands(phi)[edge]);
            }
        }
    }

    /// Gives the phis of a loop their next values. Each is written once nothing reads it any more, and a cycle is
    /// broken by computing one value into a temporary.
    fn copy_at_once(&mut self, jump: Value, header: Value, edge: usize) {
        let (program, first) = (self.program, header.0 + 1);
        let mut moves = SmallVec::<[Move; 16]>::from_elem(Move::default(), program.inst(header).edge());
        let mut ready = SmallVec::<[usize; 16]>::new();
        for phi in program.phis(header) {
            let (at, source) = ((phi.0 - first) as usize, program.operands(phi)[edge]);
            if source != phi && self.out.slots[phi.index()].uses != 0 {
                moves[at].source = Some(source);
                self.each_read(source, header, &mut |read| moves[read].readers += u32::from(read != at));
            }
        }
        ready.extend((0..moves.len()).rev().filter(|&at| moves[at].readers == 0));
        let (mut blocked, mut deferred) = (0..moves.len(), SmallVec::<[(Value, Span); 2]>::new());
        while let Some(at) = ready.pop().or_else(|| blocked.next()) {
            let Some(source) = moves[at].source.take() else { continue };
            let phi = Value(first + at as u32);
            let mut target = self.out.slots[phi.index()].name;
            if moves[at].readers != 0 {
                let temporary = self.temporary(program.type_of(phi), jump);
                deferred.push((phi, temporary));
                target = temporary;
            }
            self.assign(target, phi, source);
            self.each_read(source, header, &mut |read| {
                moves[read].readers -= u32::from(read != at);
                ready.extend((moves[read].readers == 0).then_some(read));
            });
        }
        for (phi, temporary) in deferred {
            self.copy(program.type_of(phi), phi, temporary);
        }
    }

    /// Calls `visit` with the place after `header` of each of its phis that the text of `value` reads.
    fn each_read(&self, value: Value, header: Value, visit: &mut impl FnMut(usize)) {
        let inst = self.program.inst(value);
        if inst.op == Op::Phi {
            if inst.region == header {
                visit(value.index() - header.index() - 1);
            }
        } else if value > header && self.out.slots[value.index()].role == Role::Inline {
            written_operands(self.program, inst).iter().for_each(|&operand| self.each_read(operand, header, visit));
        }
    }
}

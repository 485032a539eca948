//! Regions as structured blocks. Each edge notes the block that it really leaves from, for the phis of its join.

use rspirv::spirv::Op as S;

use super::{Id, Writer};
use crate::shader::{
    Error,
    back::needs::Needs,
    ir::{Encoding, Inst, Op, Value},
};

/// SPIR-V's limit.
const MAX_CASES: usize = 16_383;
/// The length of a phi with two edges, and where its second value is.
const HEADER_PHI_WORDS: usize = 7;
const BACK_VALUE: usize = 5;

#[derive(Debug)]
pub(super) struct OpenLoop {
    /// The label of its continue target, the one block that branches back.
    latch: Id,
    /// Where its phis start in the code.
    phis: usize,
}

impl Writer<'_> {
    pub(super) fn start_block(&mut self, label: Id) {
        self.out.code.put(S::Label, [label]);
        (self.label, self.first_of_block) = (label, self.bound);
    }

    pub(super) fn control(&mut self, value: Value, inst: &Inst) {
        match (inst.op, inst.op.info().encoding) {
            (Op::If, _) => self.begin_if(value, inst),
            (Op::Loop, _) => self.begin_loop(value, inst),
            (Op::Switch, _) => self.begin_switch(value, inst),
            // An arm that is only a jump has no block.
            (Op::Else, _) if self.out.ids[value.index()] == 0 => {}
            (Op::Else | Op::Case | Op::End, _) => {
                if self.program.inst(inst.region).op == Op::Loop {
                    self.write_latch(inst.region);
                }
                let label = self.id(value);
                self.start_block(label);
                let program = self.program;
                for phi in program.phis(value) {
                    let id = self.merge(phi, 0);
                    self.define(phi, id);
                }
            }
            (_, Encoding::Core(exit)) => self.out.code.put(exit, []),
            _ if self.out.ids[value.index()] != 0 => {}
            _ => {
                let target = self.take_jump(value);
                self.out.code.put(S::Branch, [target]);
            }
        }
    }

    /// Makes the current block the source of one edge into `join`.
    fn take_edge(&mut self, join: Value, edge: usize) {
        let program = self.program;
        for phi in program.phis(join) {
            let (inst, operand) = (program.inst(phi), program.operands(phi)[edge]);
            let id = match program.constant_bits(operand) {
                _ if program.type_of(operand) == inst.ty => self.id(operand),
                Some(bits) if inst.ty.lanes() == 1 => self.constant(inst.ty, bits),
                _ => self.compute(S::Bitcast, inst.ty, [], &[operand]),
            };
            self.out.incoming.resize(program.arrays.operands.len(), [0; 2]);
            self.out.incoming[inst.first as usize + edge] = [id, self.label];
        }
    }

    /// Makes the current block the source of `jump`, and gives the label to branch to.
    fn take_jump(&mut self, jump: Value) -> Id {
        let inst = self.program.inst(jump);
        self.take_edge(inst.next(), inst.edge());
        let target = match self.out.loops.last() {
            Some(innermost) if inst.op == Op::Continue => innermost.latch,
            _ => self.id(inst.next()),
        };
        self.out.ids[jump.index()] = target;
        target
    }

    /// The value that the edges of `phi` bring, from edge `skip` on.
    fn merge(&mut self, phi: Value, skip: usize) -> Id {
        let inst = self.program.inst(phi);
        let edges = inst.span().start + skip..inst.span().end;
        if edges.len() == 1 {
            return self.out.incoming[edges.start][0];
        }
        let (start, id) = self.open(S::Phi, inst.ty);
        let out = &mut *self.out;
        out.code.words.extend_from_slice(out.incoming[edges].as_flattened());
        out.code.close(start);
        id
    }

    /// The jump that is all of an arm, if one is.
    fn only_jump(&self, arm: Value) -> Option<Value> {
        let mut rest = (arm.0 + 1..).map(Value).zip(&self.program.arrays.insts[arm.index() + 1..]);
        let (first, inst) = rest.find(|(_, inst)| inst.op != Op::Nop && !inst.is_global())?;
        inst.op.jumps().then_some(first)
    }

    fn begin_if(&mut self, start: Value, inst: &Inst) {
        let program = self.program;
        let (other, condition) = (inst.next(), self.id(program.operands(start)[0]));
        let merge = self.id(program.inst(other).next());
        let (mut yes, no) = (self.only_jump(start), self.only_jump(other));
        // Two edges from one block to another could not bring a phi different values.
        if yes.zip(no).is_some_and(|(yes, no)| program.inst(yes).next() == program.inst(no).next()) {
            yes = None;
        }
        let [if_true, if_false] = [(yes, start), (no, other)].map(|(jump, arm)| match jump {
            Some(jump) => self.take_jump(jump),
            None => self.id(arm),
        });
        let only_leaves = yes.is_some() && no.is_some() && (if_true == merge || if_false == merge);
        if !only_leaves {
            self.out.code.put(S::SelectionMerge, [merge, inst.hint() as u32]);
        }
        self.out.code.put(S::BranchConditional, [condition, if_true, if_false]);
        if yes.is_none() {
            self.start_block(if_true);
        }
    }

    fn begin_loop(&mut self, start: Value, inst: &Inst) {
        let program = self.program;
        self.take_edge(start, 0);
        let (header, body, latch, merge) = (self.id(start), self.fresh(), self.fresh(), self.id(inst.next()));
        self.out.code.put(S::Branch, [header]);
        self.start_block(header);
        let phis = self.out.code.words.len();
        for phi in program.phis(start) {
            let ([entry, from], ty) = (self.out.incoming[program.inst(phi).first as usize], program.type_of(phi));
            let id = self.compute(S::Phi, ty, [entry, from, 0, latch], &[]);
            self.define(phi, id);
        }
        self.out.loops.push(OpenLoop { latch, phis });
        self.out.code.put(S::LoopMerge, [merge, latch, inst.hint() as u32]);
        self.out.code.put(S::Branch, [body]);
        self.start_block(body);
    }

    fn write_latch(&mut self, start: Value) {
        let (program, header) = (self.program, self.id(start));
        let Some(OpenLoop { latch, phis }) = self.out.loops.pop() else { return };
        self.start_block(latch);
        for (at, phi) in program.phis(start).enumerate() {
            self.out.code.words[phis + at * HEADER_PHI_WORDS + BACK_VALUE] = self.merge(phi, 1);
        }
        self.out.code.put(S::Branch, [header]);
    }

    fn begin_switch(&mut self, start: Value, inst: &Inst) {
        let program = self.program;
        let (mut default, mut end, mut targets) = (0, inst.next(), Vec::new());
        for case in program.cases(start) {
            self.take_edge(case, 0);
            let label = self.id(case);
            if program.inst(case).is_default() {
                default = label;
            } else {
                targets.extend(program.literals(case).map(|literal| [literal, label]));
            }
            end = program.inst(case).next();
        }
        if targets.len() > MAX_CASES {
            self.fail(Error::Limit { what: "cases in one switch", limit: MAX_CASES });
        }
        let (selector, merge) = (self.id(program.operands(start)[0]), self.id(end));
        self.out.code.put(S::SelectionMerge, [merge, inst.hint() as u32]);
        self.out.code.put_list(S::Switch, [selector, default], targets.into_iter().flatten());
    }
}

//! Leads a front end through a structured graph, and writes the control flow between its blocks.

use super::{
    Block,
    graph::{Arrays, FIRST_BLOCK, Id},
    steps::Step,
};
use crate::shader::{
    ir::{Builder, Hint, Register, Type, Value},
    scratch::Scratch,
};

/// The blocks of a structured [`Graph`](super::Graph), each once, in the order in which they are written.
#[derive(Debug)]
pub struct Walk {
    arrays: Scratch<Arrays>,
    /// The next step.
    at: usize,
    /// The latest block, and what decides its exit.
    block: Block,
    decision: Option<Value>,
    hint: Hint,
    /// The registers for [`Step::Aim`] and [`Step::Label`], where anything reads them.
    aim: Option<Register>,
    label: Option<Register>,
    writes_declared: bool,
    /// Whether the front end has ended the latest block's arm itself.
    ended: bool,
}

impl Walk {
    pub(super) fn new(arrays: Scratch<Arrays>) -> Self {
        let (block, hint) = (Block(0), Hint::None);
        Self {
            arrays,
            at: 0,
            block,
            decision: None,
            hint,
            aim: None,
            label: None,
            writes_declared: false,
            ended: false,
        }
    }

    /// Says which registers each block in a loop may write: `writes` adds them to its list, in any order. Listing too
    /// many is harmless. Temporaries need no listing.
    ///
    /// Without this call each loop carries every register, which is slower, and hides from the loop's code the values
    /// that were known before it.
    pub fn declare_writes(&mut self, mut writes: impl FnMut(Block, &mut Vec<Register>)) {
        let Arrays { steps, nodes, carried, .. } = &mut *self.arrays;
        let (mut written, mut marks) = (Vec::new(), Vec::new());
        for step in steps.iter() {
            match *step {
                Step::Loop(_) => marks.push(written.len()),
                Step::Block(node) if !marks.is_empty() => writes(Block(node - FIRST_BLOCK), &mut written),
                Step::EndLoop(node) => {
                    let (mark, first) = (marks.pop().unwrap_or(0).min(written.len()), carried.len());
                    written[mark..].sort_unstable();
                    carried.extend(written[mark..].chunk_by(Register::eq).map(|equal| equal[0]));
                    nodes[node].placed.carried = (first as u32, carried.len() as u32);
                    written.truncate(mark);
                    written.extend_from_slice(&carried[first..]);
                }
                _ => {}
            }
        }
        self.writes_declared = true;
    }

    /// Gives the condition of the latest block's branch, or the selector of its switch.
    #[inline]
    pub fn decide(&mut self, value: Value) {
        self.decision = Some(value);
    }

    /// Gives advice on the latest block's branch or switch, or on the loop that it goes straight into.
    pub fn hint(&mut self, hint: Hint) {
        self.hint = hint;
    }

    /// Writes the control flow up to the next block, which the caller then writes. Gives `None` at the end, and once
    /// the builder has failed.
    pub fn next(&mut self, b: &mut Builder) -> Option<Block> {
        if self.at == 0 {
            let any = |wanted: fn(&Step) -> bool| self.arrays.steps.iter().any(wanted);
            self.aim = any(|step| matches!(step, Step::Guard(_))).then(|| b.temporary(Type::U32));
            self.label = any(|step| matches!(step, Step::Dispatch)).then(|| b.temporary(Type::U32));
        }
        self.ended = !b.is_open();
        while let Some(&step) = self.arrays.steps.get(self.at).filter(|_| !b.has_failed()) {
            self.at += 1;
            if let Step::Block(node) = step {
                (self.block, self.decision, self.hint) = (Block(node - FIRST_BLOCK), None, Hint::None);
                return Some(self.block);
            }
            self.take(step, b);
        }
        None
    }

    fn take(&mut self, step: Step, b: &mut Builder) {
        match step {
            Step::If(truth) => {
                let decision = self.decision(b);
                let condition = if truth { decision } else { b.lnot(decision) };
                b.begin_if_hinted(condition, std::mem::take(&mut self.hint));
            }
            Step::Guard(node) => {
                let (aim, node) = (Self::read(self.aim, b), b.u32(node));
                let arrived = b.ieq(aim, node);
                b.begin_if(arrived);
            }
            Step::Else => b.begin_else(),
            Step::EndIf => b.end_if(),
            Step::Loop(node) => self.begin_loop(node, b),
            Step::EndLoop(_) => b.end_loop(),
            Step::Break => b.break_loop(),
            Step::Continue => b.continue_loop(),
            Step::Switch => {
                let selector = self.decision(b);
                b.begin_switch(selector, std::mem::take(&mut self.hint));
            }
            Step::Dispatch => {
                let label = Self::read(self.label, b);
                b.begin_switch(label, Hint::None);
            }
            Step::Case(edge) => {
                let literals = &self.arrays.edges[edge].literals;
                b.begin_case(
                    &self.arrays.literals[literals.start as usize..literals.end as usize],
                    literals.is_empty(),
                );
            }
            Step::EndSwitch => b.end_switch(),
            Step::Aim(node) => Self::note(self.aim, node, b),
            Step::Label(node) => Self::note(self.label, node, b),
            Step::Return if !self.ended => b.ret(),
            Step::Return | Step::Block(_) => {}
        }
    }

    fn decision(&mut self, b: &mut Builder) -> Value {
        let block = self.block.0;
        self.decision.take().unwrap_or_else(|| b.misuse(format_args!("block {block} branches, and nothing decides it")))
    }

    fn begin_loop(&mut self, node: Id, b: &mut Builder) {
        let (first, end) = self.arrays.nodes[node].placed.carried;
        let mut carried = match self.writes_declared {
            true => self.arrays.carried[first as usize..end as usize].to_vec(),
            false => b.lasting_registers(),
        };
        carried.extend(self.label);
        b.begin_loop(&carried, std::mem::take(&mut self.hint));
    }

    fn read(register: Option<Register>, b: &mut Builder) -> Value {
        register.map_or(Value::NONE, |register| b.read(register))
    }

    fn note(register: Option<Register>, node: Id, b: &mut Builder) {
        if let Some(register) = register {
            let node = b.u32(node);
            b.write(register, node);
        }
    }
}

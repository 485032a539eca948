//! A function's blocks, worked out once however often it is inlined.

use rspirv::spirv::{LoopControl, Op as S, SelectionControl};
use rustc_hash::FxHashMap;

use super::refuse;
use crate::shader::Error;
use crate::shader::flow::{Block, Exit, Graph};
use crate::shader::ir::Hint;
use crate::shader::reflect::{Index, Inst, Placement, Shape, instructions, malformed};

pub(super) struct BasicBlock<'a> {
    label: Inst<'a>,
    /// Its `OpSelectionMerge` or `OpLoopMerge`.
    merge: Option<Inst<'a>>,
    pub terminator: Inst<'a>,
    /// For a switch, the default and then each case.
    successors: Vec<Block>,
    /// How many loops it is in, if it can be reached.
    depth: Option<u32>,
    /// The phis of its successors, each with the id that this block brings it.
    pub moves: Vec<(u32, u32)>,
}

pub(super) struct Function<'a> {
    pub blocks: Vec<BasicBlock<'a>>,
    pub variables: Vec<Inst<'a>>,
    pub phis: Vec<Inst<'a>>,
}

/// The literal and the label of each case of an `OpSwitch`.
pub(super) fn cases<'a>(index: &Index<'_>, switch: Inst<'a>) -> impl Iterator<Item = (u64, u32)> + use<'a> {
    let selector_type = index.definition(index.definition(switch.word(1)).word(1));
    let literal_words = if selector_type.word(2) == 64 { 2 } else { 1 };
    switch.tail(3).chunks_exact(literal_words + 1).map(move |case| {
        let literal = case[..literal_words].iter().rev().fold(0, |high, &word| high << 32 | u64::from(word));
        (literal, case[literal_words])
    })
}

impl<'a> Function<'a> {
    /// Reads the function `id`, and notes in `crosses_blocks` each of its ids that is used outside its own block.
    pub fn read(index: &Index<'a>, id: u32, crosses_blocks: &mut [bool]) -> Result<Self, Error> {
        let mut function = Self { blocks: Vec::new(), variables: Vec::new(), phis: Vec::new() };
        let mut numbers = FxHashMap::default();
        for inst in index.body(id) {
            let Some(shape) = Shape::of(inst) else { refuse!("the opcode {}", inst.word(0) & 0xffff) };
            let op = inst.op();
            if op == S::Label {
                numbers.insert(inst.word(1), Block(function.blocks.len() as u32));
                let (successors, moves) = (Vec::new(), Vec::new());
                let block = BasicBlock { label: inst, merge: None, terminator: inst, successors, depth: None, moves };
                function.blocks.push(block);
            }
            let Some(block) = function.blocks.last_mut() else { continue };
            match op {
                S::Variable => function.variables.push(inst),
                S::Phi => function.phis.push(inst),
                S::SelectionMerge | S::LoopMerge => block.merge = Some(inst),
                _ if shape.placement == Placement::Terminator => block.terminator = inst,
                _ => {}
            }
            for used in shape.ids(inst).map(|position| inst.words[position]).filter(|_| op != S::Phi) {
                block.note_use(index, used, crosses_blocks);
            }
        }
        let number = |label: u32| match numbers.get(&label) {
            Some(&block) => Ok(block),
            None => malformed!("%{label} is not a block of the function that names it"),
        };
        for block in &mut function.blocks {
            let end = block.terminator;
            block.successors = match end.op() {
                S::Branch => vec![number(end.word(1))?],
                S::BranchConditional => vec![number(end.word(2))?, number(end.word(3))?],
                S::Switch => {
                    let labels = [end.word(2)].into_iter().chain(cases(index, end).map(|(_, label)| label));
                    labels.map(number).collect::<Result<_, _>>()?
                }
                _ => Vec::new(),
            };
        }
        for phi in &function.phis {
            for incoming in phi.tail(3).chunks_exact(2) {
                let from = &mut function.blocks[number(incoming[1])?.0 as usize];
                from.moves.push((phi.word(2), incoming[0]));
                from.note_use(index, incoming[0], crosses_blocks);
            }
        }
        function.count_loops(number)?;
        Ok(function)
    }

    fn count_loops(&mut self, number: impl Fn(u32) -> Result<Block, Error>) -> Result<(), Error> {
        // The depth of each loop's merge block, which is the depth around the loop, whatever reaches it.
        let mut merges = FxHashMap::default();
        let mut pending = vec![(Block(0), 0)];
        while let Some((at, mut depth)) = pending.pop() {
            let block = &mut self.blocks[at.0 as usize];
            if block.depth.is_some() {
                continue;
            }
            depth = merges.get(&at).copied().unwrap_or(depth);
            if let Some(merge) = block.merge.filter(|merge| merge.op() == S::LoopMerge) {
                merges.insert(number(merge.word(1))?, depth);
                depth += 1;
            }
            block.depth = Some(depth);
            pending.extend(block.successors.iter().map(|&next| (next, depth)));
        }
        Ok(())
    }

    /// Whether a call can come back from it.
    pub fn returns(&self) -> bool {
        self.blocks.iter().any(|block| block.depth.is_some() && block.returns())
    }

    /// Its graph, in which a return is `on_return`.
    pub fn graph(&self, index: &Index<'_>, on_return: Exit<'_>) -> Graph {
        let mut graph = Graph::new();
        for (at, block) in (0..).map(Block).zip(&self.blocks) {
            let Some(depth) = block.depth else { continue };
            graph.set_depth(at, depth);
            match (block.terminator.op(), block.successors.as_slice()) {
                (S::Switch, &[default, ref targets @ ..]) => {
                    let literals = cases(index, block.terminator).map(|(literal, _)| literal as u32);
                    let cases: Vec<_> = match block.switches_on_a_word(index) {
                        true => literals.zip(targets.iter().copied()).collect(),
                        false => (1..).zip(targets.iter().copied()).collect(),
                    };
                    graph.set(at, Exit::Switch { cases: &cases, default });
                }
                (_, &[taken, not_taken]) => graph.set(at, Exit::Branch { taken, not_taken }),
                (_, &[next]) => graph.set(at, Exit::Jump(next)),
                _ => graph.set(at, if block.returns() { on_return } else { Exit::Return }),
            }
        }
        graph
    }

    /// The advice on the branch that ends `block`, or on the loop that it goes straight into.
    pub fn hint(&self, block: &BasicBlock<'_>) -> Hint {
        let (merge, position, [flatten, keep]) = match block.successors[..] {
            [next] => {
                let merge = self.blocks[next.0 as usize].merge.filter(|merge| merge.op() == S::LoopMerge);
                (merge, 3, [LoopControl::UNROLL.bits(), LoopControl::DONT_UNROLL.bits()])
            }
            _ => {
                let merge = block.merge.filter(|merge| merge.op() == S::SelectionMerge);
                (merge, 2, [SelectionControl::FLATTEN.bits(), SelectionControl::DONT_FLATTEN.bits()])
            }
        };
        match merge.map_or(0, |merge| merge.word(position)) {
            control if control & keep != 0 => Hint::Keep,
            control if control & flatten != 0 => Hint::Flatten,
            _ => Hint::None,
        }
    }
}

impl<'a> BasicBlock<'a> {
    /// Its instructions between the label and the terminator.
    pub fn body(&self, index: &Index<'a>) -> impl Iterator<Item = Inst<'a>> + use<'a> {
        instructions(&index.words[..self.terminator.at], self.label.end())
    }

    /// Whether its switch has the 32-bit selector that the IR wants. If not, its cases are numbered from 1 instead.
    pub fn switches_on_a_word(&self, index: &Index<'_>) -> bool {
        index.definition(index.definition(self.terminator.word(1)).word(1)).word(2) == 32
    }

    fn returns(&self) -> bool {
        matches!(self.terminator.op(), S::Return | S::ReturnValue)
    }

    fn note_use(&self, index: &Index<'_>, id: u32, crosses_blocks: &mut [bool]) {
        let is_complete = self.terminator.at != self.label.at;
        let at = index.definition(id).at;
        if let Some(crosses) = crosses_blocks.get_mut(id as usize) {
            *crosses |= at < self.label.at || (is_complete && at > self.terminator.at);
        }
    }
}

//! Finds a program's graph of blocks.
//!
//! Where `SYNC`, `BRK`, `CONT` and `RET` go depends on the reconvergence stack, so the scan simulates it, and a block
//! is an address *and* a stack. A call is a push like any other, which gives each call its own copy of the callee.

mod stack;
mod table;

use std::ops::Range;

use rustc_hash::FxHashMap;
use stack::{Stack, Stacks, Token};

use super::{
    decode::{ALWAYS, Decoder, Field, Instruction, Op, PT},
    program::Program,
};
use crate::shader::{Asker, Error, flow, scratch::recycle};

/// The most instructions of a program once its calls are inlined.
const MAX_EXPANDED: usize = 1 << 17;

/// How control leaves a block. Instructions are named by their index in the [`Scan`].
#[derive(Clone)]
pub enum Exit {
    Jump(flow::Block),
    /// To `taken` where the guard and the condition of instruction `by` hold.
    Branch {
        by: u32,
        taken: flow::Block,
        otherwise: flow::Block,
    },
    /// To the block of the case that equals the register of instruction `by`.
    Table {
        by: u32,
        cases: Range<usize>,
    },
    /// The program is done, and its results are in place.
    End,
    /// This instruction discards the fragment, and no neighbour needs it any more.
    Discard(u32),
}

#[derive(Clone)]
pub struct Block {
    /// The instructions that come before the exit.
    pub code: Range<usize>,
    pub exit: Exit,
    /// How many entries the stack has at its start.
    pub depth: u32,
}

/// A program's instructions and blocks. Block 0 is the entry. Its memory serves one program after another.
#[derive(Default)]
pub struct Scan {
    pub instructions: Vec<Instruction>,
    pub blocks: Vec<Block>,
    /// The value and the block of each case of each table.
    pub cases: Vec<(u32, flow::Block)>,
    /// The index of the first instruction of the last part.
    pub last_part: usize,
    /// The number of instructions in all blocks.
    expanded: usize,
    /// For each instruction, the one that it names, if any.
    targets: Vec<u32>,
    /// For each instruction, whether another names it.
    leaders: Vec<bool>,
    /// For each indirect jump, its table's distinct entries and where they lead.
    tables: FxHashMap<usize, Vec<(u32, u32)>>,
    /// A `KIL` from this index on cannot be followed by work that needs the whole quad.
    quads_end: usize,
    stacks: Stacks,
    numbers: FxHashMap<(u32, Stack), u32>,
    /// The blocks that have a number but no contents yet.
    pending: Vec<(u32, u32, Stack)>,
}

recycle!(Scan {
    instructions,
    blocks,
    cases,
    last_part,
    expanded,
    targets,
    leaders,
    tables,
    quads_end,
    stacks,
    numbers,
    pending
});

/// A number that is reset along with the arrays around it.
trait Clear {
    fn clear(&mut self);
}

impl Clear for usize {
    fn clear(&mut self) {
        *self = 0;
    }
}

/// Stands in [`Scan::targets`] for no instruction.
const NOWHERE: u32 = u32::MAX;

/// The index, in a part of `length` instructions, of the first at or after `address`.
fn index_of(address: u32, length: usize) -> Option<u32> {
    let index = address / 32 * 3 + (address % 32 / 8).saturating_sub(1);
    (address.is_multiple_of(8) && (index as usize) < length).then_some(index)
}

impl Scan {
    pub fn run(&mut self, program: &Program<'_>, asker: &mut Asker<'_>) -> Result<(), Error> {
        self.decode(program, asker)?;
        self.block_at(0, Stack::EMPTY);
        while let Some((number, start, stack)) = self.pending.pop() {
            self.blocks[number as usize] = self.walk(start as usize, stack)?;
            if self.expanded + self.cases.len() > MAX_EXPANDED {
                return Err(Error::Limit { what: "instructions once its calls are inlined", limit: MAX_EXPANDED });
            }
        }
        Ok(())
    }

    /// Decodes every word, and marks where blocks must start.
    fn decode(&mut self, program: &Program<'_>, asker: &mut Asker<'_>) -> Result<(), Error> {
        let (mut quads_end, mut lowest_reentry) = (0, usize::MAX);
        for part in &program.parts {
            let base = self.instructions.len();
            self.last_part = base;
            self.instructions.extend(Decoder::get().instructions(part.code));
            let end = self.instructions.len();
            self.targets.resize(end, NOWHERE);
            self.leaders.resize(end, false);
            let index = |address| index_of(address, end - base).map(|index| index + base as u32);
            for (at, instruction) in self.instructions.iter().enumerate().skip(base) {
                let op = instruction.op();
                let mut mark = |target: u32| {
                    self.leaders[target as usize] = true;
                    if op == Op::Cal || target as usize <= at {
                        lowest_reentry = lowest_reentry.min(at.min(target as usize));
                    }
                };
                if op.needs_quad() {
                    quads_end = at + 1;
                } else if op == Op::Brx {
                    let target = |entry: u32| index(instruction.target(part.origin).wrapping_add(entry));
                    let code = &self.instructions[base..at];
                    let mut entries =
                        table::entries(code, instruction, program, asker, |entry| target(entry).is_some())?;
                    entries.sort_unstable();
                    entries.dedup();
                    let cases: Option<Vec<_>> =
                        entries.into_iter().map(|entry| Some((entry, target(entry)?))).collect();
                    let cases = cases.filter(|cases| !cases.is_empty());
                    let cases = cases.ok_or_else(|| instruction.malformed("its table leads outside the program"))?;
                    cases.iter().for_each(|&(_, target)| mark(target));
                    self.tables.insert(at, cases);
                } else if (op == Op::Bra || op.pushes())
                    && let Some(target) = index(instruction.target(part.origin))
                {
                    self.targets[at] = target;
                    mark(target);
                }
            }
        }
        self.quads_end = if lowest_reentry < quads_end { usize::MAX } else { quads_end };
        Ok(())
    }

    /// The number of the block that starts at instruction `start` with this stack.
    fn block_at(&mut self, start: u32, mut stack: Stack) -> flow::Block {
        if self.instructions[start as usize].op() == Op::Pcnt {
            stack = self.stacks.without_continue(stack, self.targets[start as usize]);
        }
        let number = *self.numbers.entry((start, stack)).or_insert_with(|| {
            let number = self.blocks.len() as u32;
            self.blocks.push(Block { code: 0..0, exit: Exit::End, depth: 0 });
            self.pending.push((number, start, stack));
            number
        });
        flow::Block(number)
    }

    /// The index of the instruction after `at`.
    fn next(&self, at: usize) -> Result<u32, Error> {
        if at + 1 == self.instructions.len() || at + 1 == self.last_part {
            return Err(self.instructions[at].malformed("control runs past the end of the program"));
        }
        Ok(at as u32 + 1)
    }

    fn target(&self, at: usize) -> Result<u32, Error> {
        let instruction = &self.instructions[at];
        match self.targets[at] {
            _ if instruction.has(Field::FromBank) => Err(instruction.unimplemented("its target is in a constant bank")),
            NOWHERE => Err(instruction.malformed("its target is outside the program")),
            target => Ok(target),
        }
    }

    /// Follows the code from `start` to the end of its block.
    fn walk(&mut self, start: usize, mut stack: Stack) -> Result<Block, Error> {
        let (mut at, depth) = (start, self.stacks.depth(stack));
        let (end, exit) = loop {
            let instruction = &self.instructions[at];
            let op = instruction.op();
            if op == Op::Cal {
                stack = self.stacks.push(stack, Token::Return, self.next(at)?);
                break (at, Exit::Jump(self.block_at(self.target(at)?, stack)));
            } else if op.pushes() {
                stack = self.stacks.push(stack, Token::of(op), self.target(at)?);
            } else if op.pops() || matches!(op, Op::Bra | Op::Brx) || op == Op::Kil && at >= self.quads_end {
                let (guard, condition) = (instruction.guard(), instruction.get(Field::Condition));
                if (guard, condition) == (PT, ALWAYS) {
                    break (at, self.follow(at, stack)?);
                } else if guard != PT | 8 && instruction.may_hold() {
                    break (at, self.fork(at, stack)?);
                }
            }
            let next = self.next(at)?;
            at += 1;
            if self.leaders[at] {
                break (at, Exit::Jump(self.block_at(next, stack)));
            }
        };
        self.expanded += at - start + usize::from(at == start || !self.leaders[at]);
        Ok(Block { code: start..end, exit, depth })
    }

    /// The exit of a block that ends in the conditional transfer at `at`.
    fn fork(&mut self, at: usize, stack: Stack) -> Result<Exit, Error> {
        let otherwise = self.block_at(self.next(at)?, stack);
        let taken = match self.follow(at, stack)? {
            Exit::Jump(block) => block,
            exit => {
                self.blocks.push(Block { code: at..at, exit, depth: self.stacks.depth(stack) });
                flow::Block(self.blocks.len() as u32 - 1)
            }
        };
        Ok(if taken == otherwise { Exit::Jump(taken) } else { Exit::Branch { by: at as u32, taken, otherwise } })
    }

    /// Where the transfer at `at` goes when it is taken.
    fn follow(&mut self, at: usize, stack: Stack) -> Result<Exit, Error> {
        let instruction = self.instructions[at];
        Ok(match instruction.op() {
            Op::Kil => Exit::Discard(at as u32),
            Op::Bra => Exit::Jump(self.block_at(self.target(at)?, stack)),
            Op::Brx if instruction.has(Field::FromBank) => {
                return Err(instruction.unimplemented("its base is in a constant bank"));
            }
            Op::Brx => {
                let first = self.cases.len();
                for (value, target) in self.tables[&at].clone() {
                    let block = self.block_at(target, stack);
                    self.cases.push((value, block));
                }
                Exit::Table { by: at as u32, cases: first..self.cases.len() }
            }
            op => match (self.stacks.pop(stack, Token::of(op)), op) {
                (Some((target, below)), _) => Exit::Jump(self.block_at(target, below)),
                (None, Op::Exit | Op::Ret) if at < self.last_part => {
                    Exit::Jump(self.block_at(self.last_part as u32, Stack::EMPTY))
                }
                (None, Op::Exit | Op::Ret) => Exit::End,
                (None, _) => return Err(instruction.malformed("nothing on the stack says where it goes")),
            },
        })
    }
}

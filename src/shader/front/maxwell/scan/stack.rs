//! The GPU's reconvergence stack, simulated. Stacks are interned, so comparing two costs one comparison and every
//! operation takes constant time at any depth.

use rustc_hash::FxHashMap;

use crate::shader::front::maxwell::decode::Op;

/// Which instruction pops an entry.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Token {
    Sync,
    Break,
    Continue,
    Return,
    LongJump,
    Exit,
}

impl Token {
    /// The kind of entry that `op` pushes or pops.
    pub fn of(op: Op) -> Self {
        match op {
            Op::Ssy | Op::Sync => Self::Sync,
            Op::Pbk | Op::Brk => Self::Break,
            Op::Pcnt | Op::Cont => Self::Continue,
            Op::Cal | Op::Pret | Op::Ret => Self::Return,
            Op::Plongjmp | Op::Longjmp => Self::LongJump,
            _ => Self::Exit,
        }
    }
}

/// A whole stack, named by its top entry.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Stack(u32);

impl Stack {
    pub const EMPTY: Self = Self(0);
}

#[derive(Clone, Copy, Default)]
struct Entry {
    below: Stack,
    target: u32,
    depth: u32,
    /// For each token, the topmost entry of that kind from this one down.
    nearest: [Stack; 6],
}

/// Every stack met so far. Stack `n` ends in entry `n - 1`.
#[derive(Default)]
pub struct Stacks {
    entries: Vec<Entry>,
    interned: FxHashMap<(Stack, Token, u32), Stack>,
}

impl Stacks {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.interned.clear();
    }

    pub fn push(&mut self, below: Stack, token: Token, target: u32) -> Stack {
        let top = self.top(below);
        *self.interned.entry((below, token, target)).or_insert_with(|| {
            let stack = Stack(self.entries.len() as u32 + 1);
            let mut nearest = top.nearest;
            nearest[token as usize] = stack;
            self.entries.push(Entry { below, target, depth: top.depth + 1, nearest });
            stack
        })
    }

    /// The target of the topmost entry with this token, and the stack that is left. `CONT` leaves its entry for the
    /// loop's next turn.
    pub fn pop(&self, stack: Stack, token: Token) -> Option<(u32, Stack)> {
        let found = self.top(stack).nearest[token as usize];
        let entry = self.top(found);
        (found != Stack::EMPTY).then_some((entry.target, if token == Token::Continue { found } else { entry.below }))
    }

    /// The stack without its top entry, if that is a `PCNT` to `target`. uam starts each turn of a loop with a
    /// `PCNT` to itself, and all the turns must be one block.
    pub fn without_continue(&self, stack: Stack, target: u32) -> Stack {
        let top = self.top(stack);
        if top.nearest[Token::Continue as usize] == stack && top.target == target { top.below } else { stack }
    }

    pub fn depth(&self, stack: Stack) -> u32 {
        self.top(stack).depth
    }

    fn top(&self, stack: Stack) -> Entry {
        stack.0.checked_sub(1).map_or_else(Entry::default, |index| self.entries[index as usize])
    }
}

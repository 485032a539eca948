//! The graph that a front end describes, and the arrays in which it is structured.

use std::ops::{Index, IndexMut, Range};

use super::{
    Walk,
    place::Nesting,
    steps::{Step, Task},
};
use crate::shader::{
    Error,
    ir::Register,
    scratch::{Scratch, recycle},
};

/// A block, numbered by the front end from 0, which is the entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(pub u32);

/// How a block ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit<'a> {
    /// It goes on at another block.
    Jump(Block),
    /// It goes one of two ways, by the boolean given to [`Walk::decide`].
    Branch {
        /// Where it goes if that is true.
        taken: Block,
        /// Where it goes if that is false.
        not_taken: Block,
    },
    /// It goes one of many ways, by the 32-bit integer given to [`Walk::decide`].
    Switch {
        /// Where it goes for each of some distinct values.
        cases: &'a [(u32, Block)],
        /// Where it goes for any other.
        default: Block,
    },
    /// The invocation ends. The block's code may end it itself, as by a kill.
    Return,
    /// The graph ends, and the code that is written after its walk runs next: the return of an inlined function.
    Leave,
}

/// An index into [`Arrays::nodes`].
pub(super) type Id = u32;
/// No node, or no edge.
pub(super) const NONE: u32 = u32::MAX;
/// The node before the entry block. It is also the loop that holds whatever is in no real loop.
pub(super) const START: Id = 0;
/// The node that [`Exit::Leave`] goes to.
pub(super) const LEAVE: Id = 1;
/// The node of `Block(0)`.
pub(super) const FIRST_BLOCK: Id = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Kind {
    /// A block that is named and not yet described.
    #[default]
    Unset,
    Jump,
    Branch,
    /// Its last edge is the default.
    Switch,
    /// A switch on the label of the edge that led here: the one entry of what was an irreducible region.
    Dispatch,
    Return,
    /// The end of the graph.
    Leave,
    /// A whole loop, as it stands in the code around it. Its one inline child is the header.
    Loop,
}

/// A block, or a node that structuring adds. Each stage fills in its own fields.
#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    pub kind: Kind,
    pub is_block: bool,
    /// Its edges, in [`Arrays::edges`].
    pub edges: Range<u32>,
    /// See [`Graph::set_depth`].
    pub depth: u32,
    pub found: super::loops::Found,
    pub placed: super::place::Placed,
}

#[derive(Clone, Debug)]
pub(super) struct Edge {
    pub from: Id,
    pub to: Id,
    /// The next edge into the same node.
    pub next_in: u32,
    /// If it was redirected to a dispatch, the node that it is bound for.
    pub label: Id,
    /// For an edge of a switch, its values in [`Arrays::literals`].
    pub literals: Range<u32>,
}

/// An array that is indexed by a `u32`.
#[derive(Debug)]
pub(super) struct Table<T>(pub Vec<T>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Table<T> {
    pub fn len(&self) -> u32 {
        self.0.len() as u32
    }

    pub fn add(&mut self, item: T) -> u32 {
        self.0.push(item);
        self.len() - 1
    }

    fn clear(&mut self) {
        self.0.clear();
    }
}

impl<T> Index<u32> for Table<T> {
    type Output = T;

    #[inline]
    fn index(&self, at: u32) -> &T {
        &self.0[at as usize]
    }
}

impl<T> IndexMut<u32> for Table<T> {
    #[inline]
    fn index_mut(&mut self, at: u32) -> &mut T {
        &mut self.0[at as usize]
    }
}

#[derive(Debug, Default)]
pub(super) struct Arrays {
    pub nodes: Table<Node>,
    pub edges: Table<Edge>,
    pub literals: Vec<u32>,
    /// The reachable nodes, in the order of a depth-first search's arrivals.
    pub preorder: Vec<Id>,
    /// The reachable nodes, in the order of its departures.
    pub postorder: Vec<Id>,
    pub stack: Vec<(Id, u32)>,
    /// The cases of the switch that is being added: a target, then a value.
    pub cases: Vec<(Id, u32)>,
    pub tasks: Vec<Task>,
    pub steps: Vec<Step>,
    pub carried: Vec<Register>,
}

recycle!(Arrays { nodes, edges, literals, preorder, postorder, stack, cases, tasks, steps, carried });

impl Arrays {
    pub fn add_edge(&mut self, from: Id, to: Id) -> u32 {
        let edge = self.edges.add(Edge { from, to, next_in: NONE, label: NONE, literals: 0..0 });
        self.nodes[from].edges.end = edge + 1;
        edge
    }

    /// Gives `from` one edge for each distinct target of `cases`, with that of `default` last.
    pub fn add_switch(&mut self, from: Id, default: Id) {
        let mut cases = std::mem::take(&mut self.cases);
        cases.retain(|&(to, _)| to != default);
        cases.sort_unstable();
        cases.dedup();
        for group in cases.chunk_by(|a, b| a.0 == b.0) {
            let (edge, first) = (self.add_edge(from, group[0].0), self.literals.len() as u32);
            self.literals.extend(group.iter().map(|&(_, literal)| literal));
            self.edges[edge].literals = first..self.literals.len() as u32;
        }
        self.add_edge(from, default);
        cases.clear();
        self.cases = cases;
    }
}

/// The blocks of a guest program and the jumps between them, in any shape.
#[derive(Debug)]
pub struct Graph {
    arrays: Scratch<Arrays>,
    too_large: bool,
}

impl Default for Graph {
    fn default() -> Self {
        Self::new()
    }
}

impl Graph {
    /// The most blocks that a graph may have.
    pub const MAX_BLOCKS: usize = 1 << 18;

    /// A graph with no blocks.
    pub fn new() -> Self {
        let mut graph = Self { arrays: Scratch::default(), too_large: false };
        let entry = graph.node(Block(0));
        graph.arrays.nodes[START] = Node { kind: Kind::Jump, ..Node::default() };
        graph.arrays.nodes[LEAVE] = Node { kind: Kind::Leave, ..Node::default() };
        graph.arrays.add_edge(START, entry);
        graph
    }

    fn node(&mut self, block: Block) -> Id {
        if block.0 as usize >= Self::MAX_BLOCKS {
            self.too_large = true;
            return LEAVE;
        }
        let id = FIRST_BLOCK + block.0;
        if id >= self.arrays.nodes.len() {
            self.arrays.nodes.0.resize(id as usize + 1, Node { is_block: true, ..Node::default() });
        }
        id
    }

    /// Says how `block` ends. Blocks may be described in any order, and those that nothing reaches are left out.
    pub fn set(&mut self, block: Block, exit: Exit<'_>) {
        let (from, first) = (self.node(block), self.arrays.edges.len());
        self.arrays.nodes[from].edges = first..first;
        self.arrays.nodes[from].kind = match exit {
            Exit::Branch { taken, not_taken } if taken != not_taken => {
                for to in [taken, not_taken].map(|to| self.node(to)) {
                    self.arrays.add_edge(from, to);
                }
                Kind::Branch
            }
            Exit::Jump(to) | Exit::Branch { taken: to, .. } => {
                let to = self.node(to);
                self.arrays.add_edge(from, to);
                Kind::Jump
            }
            Exit::Switch { cases, default } => {
                for &(literal, to) in cases {
                    let to = self.node(to);
                    self.arrays.cases.push((to, literal));
                }
                let default = self.node(default);
                self.arrays.add_switch(from, default);
                Kind::Switch
            }
            Exit::Leave => {
                self.arrays.add_edge(from, LEAVE);
                Kind::Jump
            }
            Exit::Return => Kind::Return,
        };
    }

    /// Says how many points of reconvergence are pending when `block` starts, such as the entries of the guest's
    /// reconvergence stack. It is 0 unless set.
    ///
    /// This decides where code on the way out of a loop goes. If the loop is deeper than the block before it, blocks
    /// at least as deep as its first stay inside it, and run with the invocations that left on the same turn. All else
    /// comes after the loop, and runs once every invocation has left.
    pub fn set_depth(&mut self, block: Block, depth: u32) {
        let node = self.node(block);
        self.arrays.nodes[node].depth = depth;
    }

    /// Finds the graph's nested form, in time that is about linear in its size.
    ///
    /// # Errors
    /// A block that is reached and was never [`set`](Self::set), too many blocks, or loops nested too deeply.
    pub fn structure(mut self) -> Result<Walk, Error> {
        self.analyse()?;
        self.arrays.find_loops()?;
        self.nest()
    }

    /// Makes the whole graph one loop around a switch. The result computes the same and reconverges nowhere, so it
    /// serves to check [`structure`](Self::structure) against.
    ///
    /// # Errors
    /// As [`structure`](Self::structure).
    pub fn dispatch(mut self) -> Result<Walk, Error> {
        self.analyse()?;
        self.arrays.dispatch_all();
        self.arrays.find_loops()?;
        self.nest()
    }

    fn analyse(&mut self) -> Result<(), Error> {
        if self.too_large {
            return Err(Error::Limit { what: "blocks", limit: Self::MAX_BLOCKS });
        }
        self.arrays.search();
        match self.arrays.preorder.iter().find(|&&node| self.arrays.nodes[node].kind == Kind::Unset) {
            Some(node) => Err(Error::InvalidIr(format!("block {} is reached and has no exit", node - FIRST_BLOCK))),
            None => Ok(()),
        }
    }

    fn nest(mut self) -> Result<Walk, Error> {
        for nesting in [Nesting::Natural, Nesting::Flat] {
            self.arrays.place(nesting);
            if self.arrays.list_steps() {
                return Ok(Walk::new(self.arrays));
            }
        }
        Err(super::loops::TOO_DEEP)
    }
}

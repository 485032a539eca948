//! Finds the loops, and gives each irreducible one a single entry.
//!
//! This is the union-find search of Havlak, "Nesting of Reducible and Irreducible Loops" (TOPLAS 1997). Where it meets
//! a second way into a loop, every way in is redirected to a new node that dispatches on where it was bound.

use super::graph::{Arrays, Id, Kind, NONE, Node, START};
use crate::shader::Error;

/// Each loop may also need a guard around it, and SPIR-V allows 1,023 levels in all.
const MAX_NESTING: u32 = 500;
pub(super) const TOO_DEEP: Error = Error::Limit { what: "nested loops", limit: MAX_NESTING as usize };

/// What the search knows of a node.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Found {
    /// When the search arrived, from 1; 0 if it never did.
    arrival: u32,
    /// The last arrival below it in the search's tree.
    last_arrival: u32,
    /// The first edge into it from a reachable node.
    pub first_in: u32,
    /// Towards the header of the outermost loop found so far that holds it.
    leader: Id,
    /// The header of the innermost loop that holds it, its own aside.
    pub parent_loop: Id,
    /// If it is a header, how many loops deep its own goes; else 0.
    pub nesting: u32,
}

impl Arrays {
    /// Orders the reachable nodes, and links each to its incoming edges.
    pub fn search(&mut self) {
        for (id, node) in (0..).zip(&mut self.nodes.0) {
            node.found = Found { first_in: NONE, leader: id, parent_loop: START, ..Found::default() };
        }
        self.preorder.clear();
        self.postorder.clear();
        self.arrive(START);
        while let Some((node, remaining)) = self.stack.last_mut() {
            let node = *node;
            // Last edge first, so that reversing the postorder lists the targets in the order of their edges.
            if *remaining > self.nodes[node].edges.start {
                *remaining -= 1;
                let edge = *remaining;
                let to = self.edges[edge].to;
                self.link(edge, to);
                if self.nodes[to].found.arrival == 0 {
                    self.arrive(to);
                }
            } else {
                self.nodes[node].found.last_arrival = self.preorder.len() as u32;
                self.postorder.push(node);
                self.stack.pop();
            }
        }
    }

    fn arrive(&mut self, node: Id) {
        self.preorder.push(node);
        self.nodes[node].found.arrival = self.preorder.len() as u32;
        self.stack.push((node, self.nodes[node].edges.end));
    }

    fn link(&mut self, edge: u32, to: Id) {
        self.edges[edge].to = to;
        self.edges[edge].next_in = std::mem::replace(&mut self.nodes[to].found.first_in, edge);
    }

    /// Whether `node` is `ancestor` or below it in the search's tree. An edge to an ancestor is a back edge.
    pub fn descends(&self, node: Id, ancestor: Id) -> bool {
        let (node, ancestor) = (&self.nodes[node].found, &self.nodes[ancestor].found);
        (ancestor.arrival..=ancestor.last_arrival).contains(&node.arrival)
    }

    /// The edges into `node`.
    pub fn edges_into(&self, node: Id) -> impl Iterator<Item = u32> {
        let known = |edge: u32| (edge != NONE).then_some(edge);
        std::iter::successors(known(self.nodes[node].found.first_in), move |&edge| known(self.edges[edge].next_in))
    }

    fn leader(&mut self, mut node: Id) -> Id {
        while self.nodes[node].found.leader != node {
            let skipped = self.nodes[self.nodes[node].found.leader].found.leader;
            self.nodes[node].found.leader = skipped;
            node = skipped;
        }
        node
    }

    /// Finds the loops of a graph that has just been searched, after making it reducible.
    pub fn find_loops(&mut self) -> Result<(), Error> {
        let nodes = self.nodes.len();
        self.collapse_loops()?;
        if self.nodes.len() != nodes {
            self.search();
            self.collapse_loops()?;
        }
        Ok(())
    }

    fn collapse_loops(&mut self) -> Result<(), Error> {
        let mut entries = Vec::new();
        for at in (0..self.preorder.len()).rev() {
            let header = self.preorder[at];
            if !self.edges_into(header).any(|edge| self.descends(self.edges[edge].from, header)) {
                continue;
            }
            // Walk backwards from the back edges. An edge from outside the header's subtree is a way in.
            let mut nesting = 1;
            self.stack.push((header, 0));
            while let Some((node, _)) = self.stack.pop() {
                let mut edge = self.nodes[node].found.first_in;
                while edge != NONE {
                    let from = self.leader(self.edges[edge].from);
                    if !self.descends(from, header) {
                        if node != header {
                            entries.push(edge);
                        }
                    } else if from != header {
                        let found = &mut self.nodes[from].found;
                        (found.leader, found.parent_loop) = (header, header);
                        nesting = nesting.max(found.nesting + 1);
                        self.stack.push((from, 0));
                    }
                    edge = self.edges[edge].next_in;
                }
            }
            if nesting > MAX_NESTING {
                return Err(TOO_DEEP);
            }
            self.nodes[header].found.nesting = nesting;
            if !entries.is_empty() {
                entries.extend(self.edges_into(header));
                let dispatch = self.add_dispatch(header, &entries);
                self.nodes[header].found.leader = dispatch;
                entries.clear();
            }
        }
        Ok(())
    }

    /// Redirects `entries` to a new node that sends each on to where it went. The node takes the place of `header`.
    fn add_dispatch(&mut self, header: Id, entries: &[u32]) -> Id {
        let (dispatch, first) = (self.nodes.len(), self.edges.len());
        let found = Found { first_in: NONE, leader: dispatch, ..self.nodes[header].found };
        let depth = self.nodes[header].depth;
        self.nodes.add(Node { kind: Kind::Dispatch, edges: first..first, depth, found, ..Node::default() });
        for &entry in entries {
            let edge = &mut self.edges[entry];
            if edge.label == NONE {
                edge.label = edge.to;
            }
            self.cases.push((edge.to, edge.label));
            self.link(entry, dispatch);
        }
        self.add_switch(dispatch, header);
        dispatch
    }

    /// Sends every edge of a graph that has just been searched through one dispatch, and searches it again.
    pub fn dispatch_all(&mut self) {
        let edges = self.preorder.iter().flat_map(|&node| self.nodes[node].edges.clone());
        let entries: Vec<u32> = edges.filter(|&edge| self.nodes[self.edges[edge].to].is_block).collect();
        self.add_dispatch(self.preorder[1], &entries);
        self.search();
    }
}

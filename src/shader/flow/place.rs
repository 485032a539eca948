//! Gives each node of a reducible graph its place in a tree.
//!
//! The tree is that of Ramsey, "Beyond Relooper" (ICFP 2022). A node with one way in goes *inline*, in the arm of its
//! edge. Any other is a *follower* of the nearest node above all its predecessors, or of the loop that it leaves.
//! SPIR-V and GLSL cannot leave several regions at once, so a jump to a follower *falls* off the ends of the arms
//! around it, and a follower is guarded if anything bound elsewhere falls past it. Counting the falling edges decides
//! that.

use super::graph::{Arrays, Id, Kind, LEAVE, NONE, Node, START};

/// How far to nest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nesting {
    /// As the branches do.
    Natural,
    /// Only as the loops do, with each block under its own guard. For branches nested deeper than SPIR-V allows.
    Flat,
}

/// Where an edge goes, seen from its place in the tree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    /// Its target's code comes right here.
    Inline,
    Fall,
    Break,
    Continue,
}

/// A node's place.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Placed {
    parent: Id,
    /// An ancestor that makes searching upwards logarithmic (Myers, "An applicative random-access stack", 1983).
    skip: Id,
    level: u32,
    /// What stands for it among its parent's children: itself, or for a header its `Loop` node.
    pub outer: Id,
    /// For a `Loop` node, its header.
    pub header: Id,
    /// The header of the innermost loop that its code is in.
    pub in_loop: Id,
    inline: bool,
    /// Whether a switch lies between it and its loop, so that it cannot break.
    in_switch: bool,
    pub first_follower: Id,
    pub next_follower: Id,
    pub guarded: bool,
    /// The forward edges into it.
    ways_in: u32,
    /// The edges that fall off the end of its code and its followers'.
    pub falling: u32,
    /// The nodes in its subtree.
    pub size: u32,
    /// For a header, the edges that break out of its loop.
    breaking: u32,
    /// For a header, the back edges that fall off the end of its body.
    pub returning: u32,
    /// For a `Loop` node, its registers in [`Arrays::carried`].
    pub carried: (u32, u32),
}

impl Arrays {
    pub fn place(&mut self, nesting: Nesting) {
        let unplaced = Placed { first_follower: NONE, size: 1, ..Placed::default() };
        self.nodes[START].placed = unplaced;
        // Code follows the graph's end, so that must come after all else.
        if let Some(at) = self.postorder.iter().position(|&node| node == LEAVE) {
            self.postorder[..=at].rotate_right(1);
        }
        for at in (0..self.postorder.len() - 1).rev() {
            let node = self.postorder[at];
            self.nodes[node].placed = Placed { outer: node, ..unplaced };
            self.place_node(node, nesting, unplaced);
        }
        for at in 0..self.postorder.len() {
            self.count_falling(self.postorder[at]);
        }
    }

    fn place_node(&mut self, node: Id, nesting: Nesting, unplaced: Placed) {
        let (mut parent, mut ways_in, mut back_edges) = (NONE, 0, 0);
        for from in self.edges_into(node).map(|edge| self.edges[edge].from) {
            if self.descends(from, node) {
                back_edges += 1;
            } else {
                parent = if ways_in == 0 { from } else { self.common_ancestor(parent, from) };
                ways_in += 1;
            }
        }
        let mut inline = ways_in == 1 && nesting == Nesting::Natural;
        loop {
            let header = self.nodes[parent].placed.in_loop;
            if header == self.nodes[node].found.parent_loop || (nesting == Nesting::Natural && self.keeps(header, node))
            {
                break;
            }
            (parent, inline) = (self.nodes[header].placed.outer, false);
        }
        if node == LEAVE {
            (parent, inline) = (START, false);
        } else if nesting == Nesting::Flat {
            parent = self.nodes[parent].placed.in_loop;
        }

        let mut outer = node;
        if back_edges != 0 {
            let placed = Placed { header: node, ..unplaced };
            outer = self.nodes.add(Node { kind: Kind::Loop, placed, ..Node::default() });
        }
        self.attach(outer, parent, inline);
        self.nodes[outer].placed.ways_in = ways_in;
        if back_edges != 0 {
            self.attach(node, outer, true);
            let placed = &mut self.nodes[node].placed;
            (placed.outer, placed.in_loop, placed.in_switch, placed.returning) = (outer, node, false, back_edges);
        }
    }

    /// Whether `node`, which is on a way out of the loop of `header`, comes before the guest reconverges.
    fn keeps(&self, header: Id, node: Id) -> bool {
        let mut before = self.nodes[self.nodes[header].placed.outer].placed.parent;
        if self.nodes[before].kind == Kind::Loop {
            before = self.nodes[before].placed.parent;
        }
        let depth = self.nodes[header].depth;
        self.nodes[before].depth < depth && depth <= self.nodes[node].depth
    }

    fn attach(&mut self, node: Id, parent: Id, inline: bool) {
        let above = self.nodes[parent].placed;
        let skipped = self.nodes[above.skip].placed;
        let even = above.level - skipped.level == skipped.level - self.nodes[skipped.skip].placed.level;
        let in_switch = above.in_switch || (inline && self.is_switch(parent));
        let placed = &mut self.nodes[node].placed;
        (placed.parent, placed.skip, placed.level) =
            (parent, if even { skipped.skip } else { parent }, above.level + 1);
        (placed.inline, placed.in_loop, placed.in_switch) = (inline, above.in_loop, in_switch);
    }

    fn is_switch(&self, node: Id) -> bool {
        matches!(self.nodes[node].kind, Kind::Switch | Kind::Dispatch)
    }

    fn common_ancestor(&self, mut a: Id, mut b: Id) -> Id {
        let at = |node: Id| &self.nodes[node].placed;
        if at(a).level < at(b).level {
            (a, b) = (b, a);
        }
        while at(a).level > at(b).level {
            a = if at(at(a).skip).level >= at(b).level { at(a).skip } else { at(a).parent };
        }
        while a != b {
            (a, b) = if at(a).skip == at(b).skip { (at(a).parent, at(b).parent) } else { (at(a).skip, at(b).skip) };
        }
        a
    }

    pub fn route(&self, edge: u32) -> Route {
        let (from, to) = (self.edges[edge].from, self.edges[edge].to);
        let (source, target) = (&self.nodes[from].placed, &self.nodes[self.nodes[to].placed.outer].placed);
        if to == source.in_loop {
            Route::Continue
        } else if target.inline && target.parent == from {
            Route::Inline
        } else if target.in_loop == source.in_loop || source.in_switch || self.is_switch(from) {
            Route::Fall
        } else {
            Route::Break
        }
    }

    /// Counts what falls off `node`, whose subtree is counted, and lists it among its parent's followers.
    fn count_falling(&mut self, node: Id) {
        let (header, mut falling) = (self.nodes[node].placed.in_loop, 0);
        for edge in self.nodes[node].edges.clone() {
            match self.route(edge) {
                Route::Inline => falling += self.nodes[self.nodes[self.edges[edge].to].placed.outer].placed.falling,
                Route::Fall => falling += 1,
                Route::Break => self.nodes[header].placed.breaking += 1,
                Route::Continue => self.nodes[header].placed.returning -= 1,
            }
        }
        self.pass_followers(node, falling);
        let placed = self.nodes[node].placed;
        if placed.outer != node {
            self.pass_followers(placed.outer, placed.breaking + placed.falling - placed.returning);
        }
    }

    /// Takes `falling` edges past the followers of `node`.
    fn pass_followers(&mut self, node: Id, mut falling: u32) {
        let mut follower = self.nodes[node].placed.first_follower;
        while follower != NONE {
            let placed = &mut self.nodes[follower].placed;
            placed.guarded = falling != placed.ways_in;
            falling = falling - placed.ways_in + placed.falling;
            follower = placed.next_follower;
        }
        self.nodes[node].placed.falling = falling;
        if node != START {
            let Placed { parent, inline, size, .. } = self.nodes[node].placed;
            self.nodes[parent].placed.size += size;
            if !inline {
                let next = std::mem::replace(&mut self.nodes[parent].placed.first_follower, node);
                self.nodes[node].placed.next_follower = next;
            }
        }
    }
}

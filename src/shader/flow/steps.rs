//! Lists, in order, the calls to the builder that a placed graph comes to.

use super::{
    graph::{Arrays, Id, Kind, NONE, START},
    place::Route,
};
use crate::shader::ir::Builder;

/// Leaves a few levels for the branches inside a block.
const MAX_DEPTH: usize = Builder::MAX_DEPTH - 16;

#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    /// The front end writes this block.
    Block(Id),
    /// Opens the arm in which the block's decision is this.
    If(bool),
    /// Opens the arm for what is falling to this node.
    Guard(Id),
    Else,
    EndIf,
    /// Opens the loop of this `Loop` node.
    Loop(Id),
    EndLoop(Id),
    Break,
    Continue,
    /// Opens a switch on the block's decision.
    Switch,
    /// Opens a switch on the label.
    Dispatch,
    /// Opens the case of this edge.
    Case(u32),
    EndSwitch,
    /// Notes the node that control is falling or breaking to.
    Aim(Id),
    /// Notes where a dispatch must send control.
    Label(Id),
    Return,
}

/// What remains to be listed.
#[derive(Clone, Copy, Debug)]
pub(super) enum Task {
    Step(Step),
    /// A node with its subtree.
    Node(Id),
    Edge(u32),
    /// A follower and those after it.
    Followers(Id),
}

impl Arrays {
    /// Fills `steps`, unless they would nest too deeply.
    pub fn list_steps(&mut self) -> bool {
        let mut depth = 0;
        self.steps.clear();
        self.tasks.clear();
        self.tasks.push(Task::Node(START));
        while let Some(task) = self.tasks.pop() {
            // Each arm below lists its tasks in the order in which they run.
            let listed = self.tasks.len();
            match task {
                Task::Step(step) => {
                    match step {
                        Step::If(_) | Step::Guard(_) | Step::Loop(_) | Step::Switch | Step::Dispatch => depth += 1,
                        Step::EndIf | Step::EndLoop(_) | Step::EndSwitch => depth -= 1,
                        _ => {}
                    }
                    if depth > MAX_DEPTH {
                        return false;
                    }
                    self.steps.push(step);
                }
                Task::Node(node) => self.list_node(node),
                Task::Edge(edge) => self.list_edge(edge),
                Task::Followers(NONE) => {}
                Task::Followers(node) => {
                    let placed = self.nodes[node].placed;
                    if placed.guarded {
                        self.tasks.extend([Task::Step(Step::Guard(node)), Task::Node(node), Task::Step(Step::EndIf)]);
                    } else {
                        self.tasks.push(Task::Node(node));
                    }
                    self.tasks.push(Task::Followers(placed.next_follower));
                }
            }
            self.tasks[listed..].reverse();
        }
        true
    }

    fn list_node(&mut self, id: Id) {
        let node = self.nodes[id].clone();
        if node.is_block {
            self.steps.push(Step::Block(id));
        }
        match node.kind {
            Kind::Jump => self.tasks.push(Task::Edge(node.edges.start)),
            Kind::Branch => self.list_branch(node.edges.start, node.edges.start + 1),
            Kind::Switch | Kind::Dispatch => {
                self.tasks.push(Task::Step(if node.kind == Kind::Switch { Step::Switch } else { Step::Dispatch }));
                self.tasks.extend(node.edges.flat_map(|edge| [Task::Step(Step::Case(edge)), Task::Edge(edge)]));
                self.tasks.push(Task::Step(Step::EndSwitch));
            }
            Kind::Loop => {
                let header = self.nodes[node.placed.header].placed;
                self.tasks.extend([Task::Step(Step::Loop(id)), Task::Node(node.placed.header)]);
                if header.returning != header.falling {
                    if header.returning != 0 {
                        self.tasks.extend([Step::Guard(id), Step::Continue, Step::EndIf].map(Task::Step));
                    }
                    self.tasks.push(Task::Step(Step::Break));
                }
                self.tasks.push(Task::Step(Step::EndLoop(id)));
            }
            Kind::Return => self.steps.push(Step::Return),
            Kind::Leave | Kind::Unset => {}
        }
        self.tasks.push(Task::Followers(node.placed.first_follower));
    }

    fn list_branch(&mut self, taken: u32, not_taken: u32) {
        // Whether anything falls off an arm, and its size.
        let weigh = |edge: u32| match self.route(edge) {
            Route::Inline => {
                let placed = &self.nodes[self.nodes[self.edges[edge].to].placed.outer].placed;
                (placed.falling != 0, placed.size + 1)
            }
            route => (route == Route::Fall, u32::from(route == Route::Continue)),
        };
        let (yes, no) = (weigh(taken), weigh(not_taken));
        let step = Task::Step;
        if yes.0 && no.0 {
            let (yes, no) = (Task::Edge(taken), Task::Edge(not_taken));
            self.tasks.extend([step(Step::If(true)), yes, step(Step::Else), no, step(Step::EndIf)]);
        } else {
            // Nothing comes back from one arm, so the other needs no nesting.
            let (nested, after) = if yes <= no { (taken, not_taken) } else { (not_taken, taken) };
            self.tasks.extend([
                step(Step::If(nested == taken)),
                Task::Edge(nested),
                step(Step::EndIf),
                Task::Edge(after),
            ]);
        }
    }

    fn list_edge(&mut self, edge: u32) {
        let (label, target) = (self.edges[edge].label, self.nodes[self.edges[edge].to].placed.outer);
        if label != NONE {
            self.steps.push(Step::Label(label));
        }
        match self.route(edge) {
            Route::Inline => self.tasks.push(Task::Node(target)),
            Route::Fall => self.steps.push(Step::Aim(target)),
            Route::Break => self.steps.extend([Step::Aim(target), Step::Break]),
            Route::Continue => self.steps.push(Step::Continue),
        }
    }
}

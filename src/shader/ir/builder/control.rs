//! Regions, opened and closed by separate calls. Registers carry values through them.

use std::mem;

use smallvec::SmallVec;

use super::{Builder, Register, registers::Edges};
use crate::shader::{
    Error,
    ir::{Flags, Hint, Inst, Op, Storage, Traits, Type, Value},
};

/// The most instructions that both arms of an `If` may hold for it to become selects. A branch around so few costs a
/// GPU more than running them, and costs its compiler far more.
const SHORT_ARMS: usize = 8;

/// The most values that all edges together may carry, which bounds their memory and their time.
const MAX_RECORDED: usize = 1 << 23;

/// One open construct.
#[derive(Debug, Default)]
struct Frame {
    /// Its `If`, `Loop` or `Switch`.
    start: Value,
    /// How long the journal was before it.
    mark: usize,
    /// The edges to its `End`.
    exits: Edges,
    /// The edges to its `Loop`, or to its next `Case`.
    onward: Edges,
    /// The register of each of a loop's phis.
    carried: Vec<Register>,
    has_default: bool,
    /// For a switch, whether to leave the loop around it once the switch has been left.
    escape: Option<Register>,
}

/// The open constructs, outermost first. Closed frames stay behind them for their memory.
#[derive(Debug, Default)]
pub(super) struct Frames {
    all: Vec<Frame>,
    depth: usize,
}

impl Frames {
    pub fn clear(&mut self) {
        self.depth = 0;
    }

    fn open(&self) -> &[Frame] {
        &self.all[..self.depth]
    }

    fn top(&mut self) -> &mut Frame {
        &mut self.all[self.depth - 1]
    }
}

impl Builder {
    /// Whether the current arm still takes instructions, which it does until a jump or an exit.
    #[inline]
    pub fn is_open(&self) -> bool {
        self.terminator.is_none()
    }

    /// How many constructs are open.
    pub fn depth(&self) -> usize {
        self.tables.frames.depth
    }

    /// What `condition` is in the current arm, if one of the nearest `If`s around it tests that or its opposite.
    #[cfg(feature = "maxwell")]
    pub(crate) fn truth_here(&self, condition: Value) -> Option<bool> {
        const NEAREST: usize = 16;
        let plain = |test: Value| match self.inst(test).op {
            Op::LNot => (self.operands(test)[0], false),
            _ => (test, true),
        };
        let (wanted, sense) = plain(condition);
        let starts = self.tables.frames.open().iter().rev().take(NEAREST).map(|frame| frame.start);
        starts.filter(|&start| self.inst(start).op == Op::If).find_map(|start| {
            let ((tested, tested_sense), in_first_arm) =
                (plain(self.operands(start)[0]), self.inst(start).flags.contains(Flags::OPEN));
            (tested == wanted).then_some(in_first_arm == (sense == tested_sense))
        })
    }

    /// Opens an arm that runs if `condition` holds. Short arms without effects become selects.
    #[inline]
    pub fn begin_if(&mut self, condition: Value) {
        self.begin_if_hinted(condition, Hint::None);
    }

    /// [`begin_if`](Self::begin_if), with advice.
    pub fn begin_if_hinted(&mut self, condition: Value, hint: Hint) {
        self.begin(Op::If, &[condition], hint);
    }

    /// Ends the first arm of an `If` and opens the other.
    pub fn begin_else(&mut self) {
        if self.inst(self.region).op != Op::If {
            self.misuse("`begin_else` needs an `if` that has no `else` yet");
        } else {
            self.end_arm(Op::Yield);
            self.next_arm(Op::Else, &[], 0);
        }
    }

    /// Closes an `If`.
    pub fn end_if(&mut self) {
        if !self.expect(Op::If, "end_if") {
            return;
        }
        if self.inst(self.region).op == Op::If {
            self.begin_else();
        }
        self.end_arm(Op::Yield);
        if self.should_flatten() { self.flatten() } else { self.end() }
    }

    /// Opens a loop, which repeats until something leaves it. `carried` must have each register that it may write,
    /// temporaries aside.
    pub fn begin_loop(&mut self, carried: &[Register], hint: Hint) {
        self.begin(Op::Loop, &[], hint);
        let header = self.region;
        for &register in carried {
            let Some(value) = self.slot(register).map(|slot| slot.value).filter(|&value| value < header) else {
                continue;
            };
            let ty = self.type_of(value);
            let flags = if ty.bits() == 32 { Flags::OPEN } else { Flags::empty() };
            let phi = self.push(Op::Phi, flags, ty, &[value], 0);
            self.write(register, phi);
            self.tables.frames.top().carried.push(register);
        }
        self.count_phis(header);
    }

    /// Leaves the innermost loop.
    pub fn break_loop(&mut self) {
        match self.find_frame(|op| op != Op::If) {
            Some((at, Op::Loop)) => self.jump(Op::Break, at),
            // GLSL cannot leave a loop from inside a switch, so neither can the IR.
            Some((at, _)) if self.find_frame(|op| op == Op::Loop).is_some() => {
                let escape = self.tables.frames.all[at].escape.unwrap_or_else(|| self.temporary(Type::BOOL));
                self.tables.frames.all[at].escape = Some(escape);
                let yes = self.bool(true);
                self.write(escape, yes);
                self.jump(Op::Break, at);
            }
            _ => _ = self.misuse("`break_loop` is outside any loop"),
        }
    }

    /// Starts the next turn of the innermost loop.
    pub fn continue_loop(&mut self) {
        match self.find_frame(|op| op == Op::Loop) {
            Some((at, _)) => self.jump(Op::Continue, at),
            None => _ = self.misuse("`continue_loop` is outside any loop"),
        }
    }

    /// Closes a loop. Reaching here starts its next turn.
    pub fn end_loop(&mut self) {
        if self.expect(Op::Loop, "end_loop") {
            self.end_arm(Op::Continue);
            self.complete_header();
            self.end();
        }
    }

    /// Opens a switch on a 32-bit integer. A case must come next.
    pub fn begin_switch(&mut self, selector: Value, hint: Hint) {
        self.begin(Op::Switch, &[selector], hint);
        self.terminator = Some(self.region);
    }

    /// Opens the case for `literals`, and if `default` for all that no case has. The case before leaves the switch,
    /// unless it ended with [`fall_through`](Self::fall_through).
    pub fn begin_case(&mut self, literals: &[u32], default: bool) {
        if !self.expect(Op::Switch, "begin_case") {
            return;
        }
        let frame = self.tables.frames.top();
        if default && mem::replace(&mut frame.has_default, true) {
            self.misuse("a switch has two defaults");
        } else if literals.is_empty() && !default {
            self.misuse("a case has no literal and is not the default");
        }
        let literals: SmallVec<[Value; 4]> = literals.iter().map(|&literal| self.u32(literal)).collect();
        self.end_arm(Op::Yield);
        let case = self.next_arm(Op::Case, &literals, u64::from(default) << Inst::TAG_SHIFT);
        let mut edges = mem::take(&mut self.tables.frames.top().onward);
        let start = self.tables.frames.top().start;
        self.join(case, &edges, start);
        edges.reset(1);
        self.tables.frames.top().onward = edges;
    }

    /// Ends a case by going on into the next.
    pub fn fall_through(&mut self) {
        if self.expect(Op::Switch, "fall_through") {
            self.jump(Op::FallThrough, self.depth() - 1);
        }
    }

    /// Leaves the innermost switch, which no loop may be inside of.
    pub fn break_switch(&mut self) {
        match self.find_frame(|op| op != Op::If) {
            Some((at, Op::Switch)) => self.jump(Op::Break, at),
            _ => _ = self.misuse("`break_switch` is outside any switch, or inside a loop within it"),
        }
    }

    /// Closes a switch. Without a default, values that no case has do nothing.
    pub fn end_switch(&mut self) {
        if !self.expect(Op::Switch, "end_switch") {
            return;
        }
        if self.tables.frames.top().onward.count > 1 {
            self.misuse("the last case of a switch falls through");
        }
        if !self.tables.frames.top().has_default {
            self.begin_case(&[], true);
        }
        self.end_arm(Op::Yield);
        let escape = self.tables.frames.top().escape;
        self.end();
        if let Some(escape) = escape {
            let escaping = self.read(escape);
            self.begin_if(escaping);
            self.break_loop();
            self.end_if();
        }
    }

    /// Ends the invocation.
    pub fn ret(&mut self) {
        self.terminate(Op::Return, 0);
    }

    /// Discards the fragment and ends the invocation, which leaves its neighbours' derivatives undefined.
    pub fn kill(&mut self) {
        self.terminate(Op::Kill, 0);
    }

    /// Ends an arm that never runs.
    pub fn unreachable(&mut self) {
        self.terminate(Op::Unreachable, 0);
    }

    pub(super) fn innermost(&self) -> Option<Op> {
        self.tables.frames.open().last().map(|frame| self.inst(frame.start).op)
    }

    pub(super) fn innermost_loop(&self) -> Option<Value> {
        self.find_frame(|op| op == Op::Loop).map(|(at, _)| self.tables.frames.all[at].start)
    }

    fn expect(&mut self, construct: Op, call: &str) -> bool {
        let innermost = self.innermost();
        if innermost != Some(construct) {
            let found = innermost.map_or("nothing", |op| op.info().name);
            self.misuse(format_args!("`{call}` needs an open `{}`, and found {found}", construct.info().name));
        }
        innermost == Some(construct)
    }

    fn find_frame(&self, wanted: impl Fn(Op) -> bool) -> Option<(usize, Op)> {
        let frames = self.tables.frames.open().iter().map(|frame| self.inst(frame.start).op);
        frames.enumerate().rev().find(|&(_, op)| wanted(op))
    }

    fn begin(&mut self, op: Op, operands: &[Value], hint: Hint) {
        let start = self.push(op, Flags::OPEN, Type::VOID, operands, (hint as u64) << Inst::TAG_SHIFT);
        self.check_nothing_follows();
        if self.depth() == Self::MAX_DEPTH {
            self.fail(Error::Limit { what: "levels of nested control flow", limit: Self::MAX_DEPTH });
        }
        (self.region, self.terminator) = (start, None);
        let mark = self.tables.registers.journal.len();
        let frames = &mut self.tables.frames;
        if frames.depth == frames.all.len() {
            frames.all.push(Frame::default());
        }
        frames.depth += 1;
        let frame = frames.top();
        (frame.start, frame.mark, frame.has_default, frame.escape) = (start, mark, false, None);
        frame.exits.reset(0);
        frame.onward.reset(1);
        frame.carried.clear();
    }

    pub(super) fn check_nothing_follows(&mut self) {
        let Some(terminator) = self.terminator else { return };
        let rest = &self.arrays.insts[terminator.index() + 1..];
        if let Some(stray) = rest.iter().find(|inst| !inst.is_global()) {
            let (stray, terminator) = (stray.op.info().name, self.inst(terminator).op.info().name);
            self.misuse(format_args!("`{stray}` follows `{terminator}`, where nothing can run"));
        }
    }

    fn terminate(&mut self, op: Op, immediate: u64) -> Value {
        let terminator = self.push(op, Flags::empty(), Type::VOID, &[], immediate);
        self.check_nothing_follows();
        self.terminator = Some(terminator);
        terminator
    }

    /// Ends the arm with an edge to a join of the frame at `depth`.
    fn jump(&mut self, op: Op, depth: usize) {
        let tables = &mut *self.tables;
        let frame = &mut tables.frames.all[depth];
        let edges = if matches!(op, Op::Yield | Op::Break) { &mut frame.exits } else { &mut frame.onward };
        let edge = edges.count as u64;
        if self.error.is_none() {
            tables.registers.record(frame.mark, edges);
        }
        edges.jumps.push(Value(self.program.bound() as u32));
        if tables.registers.recorded > MAX_RECORDED {
            self.fail(Error::Limit { what: "values on the edges of its control flow", limit: MAX_RECORDED });
        }
        self.terminate(op, edge << Inst::COUNT_SHIFT);
    }

    /// Ends the current arm, with the jump `op` if it has no end yet, and restores the registers.
    fn end_arm(&mut self, op: Op) {
        if self.is_open() {
            self.jump(op, self.depth() - 1);
        } else {
            self.check_nothing_follows();
        }
        let mark = self.tables.frames.top().mark;
        self.tables.registers.undo(mark);
        self.inst_mut(self.region).flags.remove(Flags::OPEN);
    }

    /// Adds the `Else`, `Case` or `End` that follows the arm that has just ended.
    fn next_arm(&mut self, op: Op, operands: &[Value], immediate: u64) -> Value {
        let start = self.tables.frames.top().start;
        let previous = mem::replace(&mut self.region, start);
        let next = self.push(op, Flags::OPEN, Type::VOID, operands, immediate);
        self.inst_mut(previous).immediate |= u64::from(next.0);
        (self.region, self.terminator) = (next, None);
        next
    }

    /// Closes the innermost construct, whose last arm has ended.
    fn end(&mut self) {
        let end = self.next_arm(Op::End, &[], 0);
        self.inst_mut(end).flags = Flags::empty();
        let (start, edges) = self.pop_frame();
        self.join(end, &edges, start);
        self.return_edges(edges);
    }

    /// Goes back to the arm around the innermost construct, and gives that construct's start and exits.
    fn pop_frame(&mut self) -> (Value, Edges) {
        let frame = self.tables.frames.top();
        let (start, edges) = (frame.start, mem::take(&mut frame.exits));
        self.tables.frames.depth -= 1;
        (self.region, self.terminator) = (self.inst(start).region, None);
        (start, edges)
    }

    /// Gives the memory of its exits back to the frame that was just popped.
    fn return_edges(&mut self, edges: Edges) {
        let frames = &mut self.tables.frames;
        frames.all[frames.depth].exits = edges;
    }

    /// Points the jumps of `edges` at `join`, and tabulates their registers. Gives the number of rows.
    fn tabulate(&mut self, join: Value, edges: &Edges) -> usize {
        for &jump in &edges.jumps {
            self.inst_mut(jump).immediate |= u64::from(join.0);
        }
        self.check_size();
        if !self.tables.registers.gather(edges, Self::MAX_INSTRUCTIONS) {
            self.fail(Error::Limit { what: "values that meet at one place", limit: Self::MAX_INSTRUCTIONS });
        }
        if self.has_failed() { 0 } else { self.tables.registers.rows.len() }
    }

    /// Gives each register the value that `edges` bring to `join`, in a construct that began at `start`.
    fn join(&mut self, join: Value, edges: &Edges, start: Value) {
        let rows = self.tabulate(join, edges);
        let matrix = mem::take(&mut self.tables.registers.matrix);
        for row in 0..rows {
            let incoming = &matrix[row * edges.count..][..edges.count];
            let mut value = incoming[0];
            if !((value < start || self.inst(value).is_global()) && incoming.iter().all(|&other| other == value)) {
                let (flags, ty) = match (self.natural_type(incoming), self.type_of(value)) {
                    (None, ty) if ty.bits() == 32 => (Flags::OPEN, ty),
                    (natural, ty) => (Flags::empty(), natural.unwrap_or(ty)),
                };
                value = self.push(Op::Phi, flags, ty, incoming, 0);
                self.inst_mut(value).region = join;
            }
            self.write(self.tables.registers.rows[row], value);
        }
        self.tables.registers.matrix = matrix;
        self.count_phis(join);
    }

    fn count_phis(&mut self, join: Value) {
        let phis = (self.bound() - join.index() - 1) as u64;
        self.inst_mut(join).immediate |= (phis & 0xff_ffff) << Inst::COUNT_SHIFT;
    }

    /// Gives the innermost loop's phis the values that its back edges bring.
    fn complete_header(&mut self) {
        let frame = self.tables.frames.top();
        let (header, edges, carried) = (frame.start, mem::take(&mut frame.onward), mem::take(&mut frame.carried));
        self.tabulate(header, &edges);
        let matrix = mem::take(&mut self.tables.registers.matrix);
        for (phi, &register) in (header.0 + 1..).map(Value).zip(&carried) {
            if self.has_failed() {
                break;
            }
            let entry = self.operands(phi)[0];
            let row = self.tables.registers.take_row(register);
            let incoming = row.map_or(&[][..], |row| &matrix[row * edges.count..][..edges.count]);
            if incoming.iter().all(|&value| value == phi || value == entry) {
                // The loop never changes it.
                let ty = if self.is_untyped(phi) { self.type_of(entry) } else { self.type_of(phi) };
                self.cast_held(entry, self.type_of(entry));
                let op = if self.type_of(entry) == ty { Op::Copy } else { Op::Bitcast };
                *self.inst_mut(phi) = Inst { op, ty, flags: Flags::empty(), ..*self.inst(phi) };
                continue;
            }
            if let (true, Some(ty)) = (self.is_untyped(phi), self.natural_type(incoming)) {
                self.inst_mut(phi).ty = ty;
            }
            let first = self.arrays.operands.len() as u32;
            self.program.arrays.operands.extend_from_slice(incoming);
            *self.inst_mut(phi) = Inst { first, count: edges.count as u32, ..*self.inst(phi) };
        }
        if let Some(register) = self.tables.registers.first_untaken() {
            let advice = "declare it before the loop, or as a temporary";
            self.misuse(format_args!("a loop writes register {} and does not carry it; {advice}", register.0));
        }
        self.tables.registers.matrix = matrix;
        let frame = self.tables.frames.top();
        (frame.onward, frame.carried) = (edges, carried);
    }

    /// Whether the innermost `If`, whose arms have ended, is better as selects.
    fn should_flatten(&mut self) -> bool {
        let frame = self.tables.frames.top();
        let (start, both_yield) = (frame.start, frame.exits.count == 2);
        let budget = match self.inst(start).hint() {
            Hint::None => SHORT_ARMS,
            Hint::Flatten => 8 * SHORT_ARMS,
            Hint::Keep => return false,
        };
        let arms = &self.arrays.insts[start.index() + 1..];
        // A wrong condition is left for the verifier to name.
        if !both_yield || arms.len() > 6 * budget || self.type_of(self.operands(start)[0]) != Type::BOOL {
            return false;
        }
        let mut cost = 0;
        for inst in arms.iter().filter(|inst| !inst.is_global()) {
            match inst.op {
                Op::Nop | Op::Bitcast | Op::Access => {}
                Op::Yield | Op::Else if inst.region == start || self.inst(inst.region).region == start => {}
                Op::Load if self.is_fixed_input(self.arrays.operands[inst.first as usize]) => cost += 1,
                op if op.is(Traits::PURE) && !op.is(Traits::TRAPS) && op != Op::Element => cost += 1,
                _ => return false,
            }
        }
        let frame = &self.tables.frames.all[self.depth() - 1];
        cost <= budget && frame.exits.values().all(|value| self.type_of(value).is_simple())
    }

    /// Whether `pointer` is a fixed place in memory that cannot change, so that a load from it is harmless.
    fn is_fixed_input(&self, pointer: Value) -> bool {
        self.type_of(pointer).storage().is_some_and(Storage::is_read_only)
            && matches!(self.inst(pointer).op, Op::Variable | Op::Access)
            && self.operands(pointer).iter().all(|&operand| self.inst(operand).is_global())
    }

    /// Closes the innermost `If` by moving its arms out and selecting between their registers.
    fn flatten(&mut self) {
        let (start, edges) = self.pop_frame();
        let (condition, region) = (self.operands(start)[0], self.region);
        let rows = self.tabulate(Value::NONE, &edges);
        for inst in &mut self.program.arrays.insts[start.index()..] {
            if inst.op.is(Traits::CONTROL) {
                *inst = Inst::NOP;
            } else if !inst.is_global() {
                inst.region = region;
            }
        }
        for row in 0..rows {
            let registers = &self.tables.registers;
            let (register, arms) = (registers.rows[row], [registers.matrix[2 * row], registers.matrix[2 * row + 1]]);
            let ty = self.natural_type(&arms).unwrap_or(self.type_of(arms[0]));
            let [yes, no] = arms.map(|arm| self.cast_held(arm, ty));
            let chosen = self.select(condition, yes, no);
            self.write(register, chosen);
        }
        self.return_edges(edges);
    }
}

//! Regions whose arms are closures. They cannot be left open, and they return the values that their arms merge to.

use smallvec::SmallVec;

use super::{Builder, Register};
use crate::shader::ir::{Hint, Type, Value};

/// What an arm returns: nothing, a value, or an array of values.
pub trait Values: Sized {
    /// The values, in order.
    fn as_slice(&self) -> &[Value];

    /// Makes each value from its position.
    fn from_fn(value: impl FnMut(usize) -> Value) -> Self;
}

impl Values for () {
    fn as_slice(&self) -> &[Value] {
        &[]
    }

    fn from_fn(_: impl FnMut(usize) -> Value) {}
}

impl Values for Value {
    fn as_slice(&self) -> &[Value] {
        std::slice::from_ref(self)
    }

    fn from_fn(mut value: impl FnMut(usize) -> Value) -> Self {
        value(0)
    }
}

impl<const N: usize> Values for [Value; N] {
    fn as_slice(&self) -> &[Value] {
        self
    }

    fn from_fn(value: impl FnMut(usize) -> Value) -> Self {
        std::array::from_fn(value)
    }
}

/// The temporaries in which some arms' values meet. The first arm to give any decides their types.
#[derive(Debug, Default)]
struct Meeting(SmallVec<[(Register, Type); 4]>);

impl Meeting {
    /// An arm that has jumped or exited gives nothing.
    fn give(&mut self, b: &mut Builder, values: &[Value]) {
        if !b.is_open() {
            return;
        }
        for (at, &value) in values.iter().enumerate() {
            let given = b.type_of(value);
            if at == self.0.len() {
                self.0.push((b.temporary(given), given));
            }
            let (register, expected) = self.0[at];
            if given != expected {
                let (given, expected) = (b.type_name(given), b.type_name(expected));
                b.misuse(format_args!("merged value {at} is {expected} on one path and {given} on another"));
            }
            b.write(register, value);
        }
    }

    /// If no arm gave values, nothing can run here, and what is returned is no value.
    fn take<V: Values>(&self, b: &mut Builder) -> V {
        V::from_fn(|at| self.0.get(at).map_or(Value::NONE, |&(register, _)| b.take(register)))
    }
}

/// The cases of a [`Builder::switch`], each of which merges a `V`.
#[derive(Debug)]
pub struct Cases<'a, V> {
    b: &'a mut Builder,
    results: Meeting,
    has_default: bool,
    merges: std::marker::PhantomData<V>,
}

impl<V: Values> Cases<'_, V> {
    /// The case for any of `literals`.
    pub fn case(&mut self, literals: &[u32], arm: impl FnOnce(&mut Builder) -> V) -> &mut Self {
        self.begin(literals, false).merge(arm)
    }

    /// The case for every value that no other has.
    pub fn default(&mut self, arm: impl FnOnce(&mut Builder) -> V) -> &mut Self {
        self.begin(&[], true).merge(arm)
    }

    /// A case that goes on into the next one. Registers carry values there.
    pub fn falling(&mut self, literals: &[u32], arm: impl FnOnce(&mut Builder)) -> &mut Self {
        self.begin(literals, false).fall(arm)
    }

    /// A default that goes on into the next case.
    pub fn falling_default(&mut self, arm: impl FnOnce(&mut Builder)) -> &mut Self {
        self.begin(&[], true).fall(arm)
    }

    fn begin(&mut self, literals: &[u32], default: bool) -> &mut Self {
        self.has_default |= default;
        self.b.begin_case(literals, default);
        self
    }

    fn merge(&mut self, arm: impl FnOnce(&mut Builder) -> V) -> &mut Self {
        let values = arm(self.b);
        self.results.give(self.b, values.as_slice());
        self
    }

    fn fall(&mut self, arm: impl FnOnce(&mut Builder)) -> &mut Self {
        arm(self.b);
        if self.b.is_open() {
            self.b.fall_through();
        }
        self
    }
}

/// The ways out of one turn of a [`Builder::repeat`], whose state is an `S` and whose result is an `R`.
#[derive(Debug)]
pub struct Turn<S, R> {
    header: Value,
    state: Meeting,
    results: Meeting,
    types: std::marker::PhantomData<(S, R)>,
}

impl<S: Values, R: Values> Turn<S, R> {
    /// Leaves the loop with `result`. This ends the current arm.
    pub fn exit(&mut self, b: &mut Builder, result: R) {
        self.check_innermost(b);
        self.results.give(b, result.as_slice());
        b.break_loop();
    }

    /// Leaves the loop with `result` if `condition` holds.
    pub fn exit_if(&mut self, b: &mut Builder, condition: Value, result: R) {
        b.if_then(condition, |b| self.exit(b, result));
    }

    /// Starts the next turn early, with `state`. This ends the current arm.
    pub fn next(&mut self, b: &mut Builder, state: S) {
        self.check_innermost(b);
        self.state.give(b, state.as_slice());
        b.continue_loop();
    }

    fn check_innermost(&self, b: &mut Builder) {
        if b.innermost_loop() != Some(self.header) {
            b.misuse("a turn can be ended only from its own loop, not from one inside it");
        }
    }
}

impl Builder {
    /// Gives advice on the next [`if_then`](Self::if_then), [`if_else`](Self::if_else), [`switch`](Self::switch) or
    /// [`repeat`](Self::repeat).
    pub fn hinted(&mut self, hint: Hint) -> &mut Self {
        self.hint = hint;
        self
    }

    /// Writes float arithmetic that rounds exactly as written: `NoContraction` in SPIR-V, `precise` in GLSL.
    pub fn exact<T>(&mut self, code: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.set_exact(true);
        let result = code(self);
        self.set_exact(before);
        result
    }

    /// Runs `arm` if `condition` holds.
    pub fn if_then(&mut self, condition: Value, arm: impl FnOnce(&mut Self)) {
        self.if_else(condition, arm, |_| ());
    }

    /// Runs one of two arms, and gives the values of the one that ran. Those of an arm that jumps away are ignored.
    pub fn if_else<V: Values>(
        &mut self,
        condition: Value,
        yes: impl FnOnce(&mut Self) -> V,
        no: impl FnOnce(&mut Self) -> V,
    ) -> V {
        let (mut results, hint) = (Meeting::default(), std::mem::take(&mut self.hint));
        self.begin_if_hinted(condition, hint);
        let values = yes(self);
        results.give(self, values.as_slice());
        self.begin_else();
        let values = no(self);
        results.give(self, values.as_slice());
        self.end_if();
        results.take(self)
    }

    /// Runs the case that a 32-bit integer chooses, and gives its values. A switch with values needs a default.
    pub fn switch<V: Values>(&mut self, selector: Value, cases: impl FnOnce(&mut Cases<'_, V>)) -> V {
        let hint = std::mem::take(&mut self.hint);
        self.begin_switch(selector, hint);
        let mut all = Cases { b: self, results: Meeting::default(), has_default: false, merges: Default::default() };
        cases(&mut all);
        let Cases { results, has_default, .. } = all;
        if !has_default && !results.0.is_empty() {
            self.misuse("a switch that merges values needs a default");
        }
        self.end_switch();
        results.take(self)
    }

    /// Runs `body` again and again, on `initial` and then on the state that it last returned, until it
    /// [exits](Turn::exit). Gives the result that it exits with. Registers keep their values from turn to turn.
    pub fn repeat<S: Values, R: Values>(
        &mut self,
        initial: S,
        body: impl FnOnce(&mut Self, &mut Turn<S, R>, S) -> S,
    ) -> R {
        let (mut state, hint) = (Meeting::default(), std::mem::take(&mut self.hint));
        state.give(self, initial.as_slice());
        let mut carried = self.lasting_registers();
        carried.extend(state.0.iter().map(|&(register, _)| register));
        self.begin_loop(&carried, hint);
        let current = state.take(self);
        let mut turn = Turn { header: self.region, state, results: Meeting::default(), types: Default::default() };
        let next = body(self, &mut turn, current);
        turn.state.give(self, next.as_slice());
        self.end_loop();
        turn.results.take(self)
    }
}

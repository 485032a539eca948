//! The state of a lift, and the one path by which an id gets its meaning.

use std::rc::Rc;

use rspirv::spirv::{self, Op as S};
use rustc_hash::{FxHashMap, FxHashSet};

use super::control::Join;
use super::function::Function;
use super::reference::{Reference, Root};
use super::{decorations, divergence, refuse};
use crate::shader::ir::{Builder, Decoration, Decorations, Program, Register, Type, Value};
use crate::shader::reflect::{Entry, Index, Inst, Section, Usage, malformed};
use crate::shader::{Error, Options, Stage};

/// Inlining and copies of aggregates multiply, so a small module could stand for any amount of work.
const MAX_STEPS: usize = Builder::MAX_INSTRUCTIONS;

/// Where a value is kept.
#[derive(Clone, Copy, Debug)]
pub(super) enum Slot {
    /// Nowhere: the value itself is in scope at all its uses.
    Value(Value),
    Register(Register),
}

/// What an id means.
#[derive(Clone, Debug, Default)]
pub(super) enum Def {
    /// Nothing yet, or nothing that can be an operand.
    #[default]
    Nothing,
    /// A global that is not modelled. That matters only if something uses it.
    Refused(Rc<Error>),
    /// A type as values have it, and with the layout and qualifiers that it has in buffers and interfaces.
    Type {
        plain: Type,
        decorated: Type,
    },
    Value(Slot),
    /// A pointer, an image or a sampler.
    Reference(Rc<Reference>),
}

impl From<Value> for Def {
    fn from(value: Value) -> Self {
        Self::Value(Slot::Value(value))
    }
}

impl From<Reference> for Def {
    fn from(reference: Reference) -> Self {
        Self::Reference(Rc::new(reference))
    }
}

pub(super) struct Lifter<'i, 'a> {
    pub index: &'i Index<'a>,
    pub usage: Usage,
    pub b: Builder,
    /// For each id. No function recurses, so each inlined call may overwrite the entries of the one before.
    pub defs: Vec<Def>,
    /// For each id of a function that has been analysed, whether another block than its own uses it.
    pub crosses_blocks: Vec<bool>,
    pub functions: FxHashMap<u32, Rc<Function<'a>>>,
    /// What the edges into each phi have brought, and under a function's id what its returns have.
    pub joins: FxHashMap<u32, Join>,
    /// The private variables that became registers.
    pub private_registers: Vec<Register>,
    /// The variables that are declared on first use, by the id of their block and their member.
    pub built_ins: FxHashMap<(u32, u32), Value>,
    /// For an image variable, its twin that differs in whether it compares depths.
    pub twins: FxHashMap<Value, Value>,
    /// For each call that is being inlined, outermost first, how many constructs were open at its start.
    pub call_depths: Vec<usize>,
    /// The imports of `GLSL.std.450`, in order.
    pub glsl: Vec<u32>,
    /// The imports whose instructions mean nothing, in order.
    pub non_semantic: Vec<u32>,
    non_uniform: FxHashSet<u32>,
    /// The `OpName` and `OpMemberName` instructions, by id and member.
    names: FxHashMap<(u32, Option<u32>), Inst<'a>>,
    steps: usize,
}

/// Lifts one entry point.
pub(super) fn lift(
    index: &Index<'_>,
    entry: &Entry<'_>,
    stage: Stage,
    usage: Usage,
    options: &Options,
) -> Result<Program, Error> {
    let names = index.section(Section::Debug).filter_map(|inst| match inst.op() {
        S::Name => Some(((inst.word(1), None), inst)),
        S::MemberName => Some(((inst.word(1), Some(inst.word(2))), inst)),
        _ => None,
    });
    let mut lifter = Lifter {
        index,
        usage,
        b: Builder::new(stage, options),
        defs: vec![Def::Nothing; index.bound()],
        crosses_blocks: vec![false; index.bound()],
        functions: FxHashMap::default(),
        joins: FxHashMap::default(),
        private_registers: Vec::new(),
        built_ins: FxHashMap::default(),
        twins: FxHashMap::default(),
        call_depths: Vec::new(),
        glsl: index.imports(&["GLSL.std.450"]),
        non_semantic: index.non_semantic_imports(),
        non_uniform: divergence::non_uniform_ids(index),
        names: names.collect(),
        steps: 0,
    };
    lifter.globals(entry.interface)?;
    lifter.modes(entry)?;
    lifter.initialize_outputs(entry)?;
    lifter.inline(entry.function, &[])?;
    for output in index.outputs(entry, stage)? {
        lifter.b.publish(output);
    }
    lifter.b.finish().map_err(|error| match error {
        Error::InvalidIr(fault) => Error::Malformed(fault),
        error => error,
    })
}

impl<'a> Lifter<'_, 'a> {
    /// Gives the result of `inst` the meaning that `make` works out. Every value and pointer comes through here.
    ///
    /// Precision goes to the instructions that `make` writes. `NonUniform` goes to a reference, which takes it to
    /// whatever consumes it. Qualifiers go to the variable that a reference leads to.
    pub fn define(&mut self, inst: Inst<'a>, make: impl FnOnce(&mut Self) -> Result<Def, Error>) -> Result<(), Error> {
        let id = inst.word(2);
        let (mut exact, mut qualifiers) = (false, Decorations::new());
        for words in self.index.decorations(id, None) {
            exact |= words[0] == spirv::Decoration::NoContraction as u32;
            qualifiers.extend(decorations::convert(words)?);
        }
        self.b.set_exact(exact);
        self.b.set_relaxed(qualifiers.contains(&Decoration::RelaxedPrecision));
        let def = make(self);
        self.b.set_exact(false);
        self.b.set_relaxed(false);

        let must_be_kept = self.crosses_blocks[id as usize] && self.call_depths.last() != Some(&self.b.depth());
        self.defs[id as usize] = match def? {
            Def::Value(slot) => {
                let (value, ty) = (self.read(slot), self.ty(inst.word(1))?);
                let slot = Slot::Value(self.convert(value, ty)?);
                Def::Value(if must_be_kept { self.keep(slot) } else { slot })
            }
            Def::Reference(mut shared) => {
                let reference = Rc::make_mut(&mut shared);
                reference.non_uniform |= self.non_uniform.contains(&id);
                // What a parameter promises, such as `Restrict`, holds for one call. What it demands holds anywhere.
                if inst.op() != S::Variable {
                    qualifiers.retain(|qualifier| matches!(qualifier, Decoration::Coherent | Decoration::Volatile));
                }
                self.qualify(reference, &qualifiers);
                if must_be_kept {
                    reference.each_slot(|slot| *slot = self.keep(*slot));
                }
                Def::Reference(shared)
            }
            other => other,
        };
        Ok(())
    }

    /// Adds decorations to the variables that `reference` may lead to.
    pub fn qualify(&mut self, reference: &Reference, qualifiers: &[Decoration]) {
        for place in &reference.places {
            let Root::Variable(variable) = place.root else { continue };
            let Some(declaration) = self.b.declaration_mut(variable) else { continue };
            for &qualifier in qualifiers {
                if decorations::suits(qualifier, declaration.storage) && !declaration.decorations.contains(&qualifier) {
                    declaration.decorations.push(qualifier);
                }
            }
        }
    }

    /// Copies a value to where other blocks can read it.
    pub fn keep(&mut self, slot: Slot) -> Slot {
        let value = self.read(slot);
        if self.b.inst(value).is_global() {
            return Slot::Value(value);
        }
        let register = self.b.temporary(self.b.type_of(value));
        self.b.write(register, value);
        Slot::Register(register)
    }

    #[inline]
    pub fn read(&mut self, slot: Slot) -> Value {
        match slot {
            Slot::Value(value) => value,
            Slot::Register(register) => self.b.read(register),
        }
    }

    /// The meaning of an operand.
    #[inline]
    pub fn def(&self, id: u32) -> Result<&Def, Error> {
        match self.defs.get(id as usize) {
            Some(Def::Refused(error)) => Err(Error::clone(error)),
            Some(Def::Nothing) | None => malformed!("%{id} is used where it has no value"),
            Some(def) => Ok(def),
        }
    }

    #[inline]
    pub fn value(&mut self, id: u32) -> Result<Value, Error> {
        match *self.def(id)? {
            Def::Value(slot) => Ok(self.read(slot)),
            Def::Reference(_) => refuse!("a pointer or an image as plain data"),
            _ => malformed!("%{id} stands where a value must"),
        }
    }

    pub fn values(&mut self, ids: &[u32]) -> Result<smallvec::SmallVec<[Value; 4]>, Error> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    pub fn reference(&self, id: u32) -> Result<Rc<Reference>, Error> {
        match self.def(id)? {
            Def::Reference(reference) => Ok(Rc::clone(reference)),
            _ => malformed!("%{id} stands where a pointer or an image must"),
        }
    }

    /// The value of a constant that must be known now, such as a scope.
    pub fn literal(&mut self, id: u32) -> Result<u32, Error> {
        let value = self.value(id)?;
        let Some(bits) = self.b.constant_bits(value) else { refuse!("a scope or semantics that is not a constant") };
        Ok(bits as u32)
    }

    /// The debug name of an id or a member, or nothing.
    pub fn name(&self, id: u32, member: Option<u32>) -> String {
        let name = self.names.get(&(id, member)).and_then(|inst| inst.string(2 + usize::from(member.is_some())).ok());
        name.map(|(name, _)| name).unwrap_or_default()
    }

    /// Counts `steps` of work against the limit.
    #[inline]
    pub fn spend(&mut self, steps: usize) -> Result<(), Error> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > MAX_STEPS {
            return Err(Error::Limit { what: "instructions once its calls are inlined", limit: MAX_STEPS });
        }
        Ok(())
    }

    /// Defines the types, the constants, and the variables that the entry point uses or lists.
    fn globals(&mut self, listed: &[u32]) -> Result<(), Error> {
        let listed: FxHashSet<u32> = listed.iter().copied().collect();
        for inst in self.index.globals() {
            let op = inst.op();
            let (id, outcome) = match op {
                S::Variable if self.usage.uses(inst.word(2)) || listed.contains(&inst.word(2)) => {
                    (inst.word(2), self.global_variable(inst))
                }
                S::UntypedVariableKHR => (inst.word(2), Err(Error::Unimplemented(format!("Op{op:?}")))),
                _ if op.is_type() => (inst.word(1), self.declare_type(inst)),
                _ if op.is_constant() || op == S::Undef => {
                    (inst.word(2), self.define(inst, |this| this.constant(inst)))
                }
                _ => continue,
            };
            match outcome {
                Ok(()) => {}
                // The next stage may read an output that this one never writes.
                Err(error) if op == S::Variable && inst.word(3) == spirv::StorageClass::Output as u32 => {
                    return Err(error);
                }
                Err(error) => self.defs[id as usize] = Def::Refused(Rc::new(error)),
            }
        }
        Ok(())
    }
}

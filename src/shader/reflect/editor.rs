//! Changes to a module, gathered first and then applied in one copy of its words.

use rspirv::spirv::{Capability, Decoration, GlslStd450Op, Op, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

use super::grammar::{Section, Shape, is_variable};
use super::index::{Entry, Index};
use super::words::{HEADER_WORDS, Inst, instructions, malformed, push};
use crate::shader::Error;

/// Pending changes to one entry point. Where they reach its code, the module's other entry points are dropped.
pub(crate) struct Editor<'i, 'a> {
    pub index: &'i Index<'a>,
    entry: &'i Entry<'a>,
    /// The variables that the entry point will list.
    pub interface: Vec<u32>,
    /// Input variables, each with the private variable that takes its place in the code.
    pub replaced: FxHashMap<u32, u32>,
    /// Struct types that lose their `Block` decoration.
    pub unblocked: FxHashSet<u32>,
    capabilities: Vec<Capability>,
    annotations: Vec<u32>,
    globals: Vec<u32>,
    /// Instructions that run before the entry point's own.
    prologue: Vec<u32>,
    /// Types and constants, by opcode and operands. Filled on first need.
    known: FxHashMap<Vec<u32>, u32>,
    bound: u32,
}

impl<'i, 'a> Editor<'i, 'a> {
    pub fn new(index: &'i Index<'a>, entry: &'i Entry<'a>) -> Self {
        Self {
            index,
            entry,
            interface: entry.interface.to_vec(),
            replaced: FxHashMap::default(),
            unblocked: FxHashSet::default(),
            capabilities: Vec::new(),
            annotations: Vec::new(),
            globals: Vec::new(),
            prologue: Vec::new(),
            known: FxHashMap::default(),
            bound: index.bound() as u32,
        }
    }

    /// Declares a capability. The module may have it already: SPIR-V allows repeats.
    pub fn require(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    /// Adds a decoration, given as its number and operands, to `id` or to one of its members.
    pub fn decorate(&mut self, id: u32, member: Option<u32>, decoration: &[u32]) {
        match member {
            Some(member) => push(&mut self.annotations, Op::MemberDecorate, &[&[id, member], decoration].concat()),
            None => push(&mut self.annotations, Op::Decorate, &[&[id], decoration].concat()),
        }
    }

    /// The type with this opcode and these operands. SPIR-V forbids a second copy of a scalar or vector type.
    pub fn ty(&mut self, op: Op, operands: &[u32]) -> u32 {
        self.intern(op, operands, 0)
    }

    /// The constant of type `ty` with this opcode and these operands.
    pub fn constant(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        self.intern(op, &[&[ty], operands].concat(), 1)
    }

    /// A new global variable, listed by the entry point where SPIR-V wants that.
    pub fn variable(&mut self, class: StorageClass, ty: u32) -> u32 {
        let pointer = self.ty(Op::TypePointer, &[class as u32, ty]);
        let id = self.fresh();
        push(&mut self.globals, Op::Variable, &[pointer, id, class as u32]);
        if class == StorageClass::Input || self.index.minor_version() >= 4 {
            self.interface.push(id);
        }
        id
    }

    /// Adds an instruction with a result to the prologue.
    pub fn compute(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.fresh();
        push(&mut self.prologue, op, &[&[ty, id], operands].concat());
        id
    }

    /// Adds a store to the prologue.
    pub fn store(&mut self, pointer: u32, value: u32) {
        push(&mut self.prologue, Op::Store, &[pointer, value]);
    }

    /// The words that have been added so far.
    pub fn growth(&self) -> usize {
        self.annotations.len() + self.globals.len() + self.prologue.len()
    }

    /// Whether the entry point lists other variables than it did.
    pub fn changes_interface(&self) -> bool {
        self.interface != self.entry.interface
    }

    /// Whether nothing changes.
    #[cfg(feature = "spirv-lift")]
    pub fn is_empty(&self) -> bool {
        self.growth() == 0 && !self.changes_interface()
    }

    /// The changed module.
    pub fn finish(mut self) -> Result<Vec<u32>, Error> {
        let (index, entry) = (self.index, self.entry);
        let rewritten = if self.replaced.is_empty() { None } else { Some(self.rewrite_functions()) };
        let mut words = Vec::with_capacity(index.words.len() + self.growth() + self.interface.len());
        words.extend(&index.words[..HEADER_WORDS]);
        words[3] = self.bound;
        for &capability in &self.capabilities {
            push(&mut words, Op::Capability, &[capability as u32]);
        }
        for inst in instructions(&index.words[..index.range(Section::Globals).start], HEADER_WORDS) {
            let is_kept = match inst.op() {
                Op::EntryPoint if inst.at == entry.inst.at => {
                    let operands = [&inst.words[1..inst.words.len() - entry.interface.len()], &self.interface].concat();
                    if operands.len() >= 0xffff {
                        malformed!("the entry point lists too many variables");
                    }
                    push(&mut words, Op::EntryPoint, &operands);
                    false
                }
                Op::EntryPoint => rewritten.is_none(),
                Op::ExecutionMode | Op::ExecutionModeId => rewritten.is_none() || inst.word(1) == entry.function,
                Op::Decorate => inst.word(2) != Decoration::Block as u32 || !self.unblocked.contains(&inst.word(1)),
                _ => true,
            };
            if is_kept {
                words.extend(inst.words);
            }
        }
        words.extend(&self.annotations);
        words.extend(&index.words[index.range(Section::Globals)]);
        words.extend(&self.globals);
        words.extend(rewritten.as_deref().unwrap_or(&index.words[index.range(Section::Functions)]));
        Ok(words)
    }

    fn fresh(&mut self) -> u32 {
        self.bound += 1;
        self.bound - 1
    }

    /// Finds or adds a global whose result id stands before operand number `result`.
    fn intern(&mut self, op: Op, operands: &[u32], result: usize) -> u32 {
        if self.known.is_empty() {
            let unique = |inst: &Inst<'_>| matches!(inst.op(), Op::TypeInt | Op::TypeFloat | Op::TypeVector);
            let keyed = |inst: Inst<'_>| ([&[inst.op() as u32], inst.tail(2)].concat(), inst.word(1));
            self.known = self.index.globals().filter(unique).map(keyed).collect();
        }
        let key = [&[op as u32], operands].concat();
        if let Some(&id) = self.known.get(&key) {
            return id;
        }
        let id = self.fresh();
        push(&mut self.globals, op, &[&operands[..result], &[id], &operands[result..]].concat());
        self.known.insert(key, id);
        id
    }

    /// The functions, with the prologue in place and each pointer into a replaced input pointing into its stand-in.
    fn rewrite_functions(&mut self) -> Vec<u32> {
        let index = self.index;
        let glsl = index.imports(&["GLSL.std.450"]);
        // The prologue follows the variables that must open the first block.
        let mut body = index.body(self.entry.function);
        let first_label = body.find(|inst| inst.op() == Op::Label);
        let variables = body.filter(|inst| is_variable(inst.op()));
        let before_prologue = variables.last().or(first_label).map(|inst| inst.at);

        let mut words = Vec::with_capacity(index.range(Section::Functions).len() + self.prologue.len());
        let mut moved: FxHashSet<u32> = self.replaced.values().copied().collect();
        for inst in index.section(Section::Functions) {
            let start = words.len();
            words.extend(inst.words);
            let copy = &mut words[start..];
            for position in Shape::of(inst).into_iter().flat_map(|shape| shape.ids(inst)) {
                copy[position] = self.replaced.get(&copy[position]).copied().unwrap_or(copy[position]);
            }
            match (inst.op(), &mut *copy) {
                (Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, [_, ty, result, base, ..])
                    if moved.contains(base) =>
                {
                    *ty = self.ty(Op::TypePointer, &[StorageClass::Private as u32, index.definition(*ty).word(3)]);
                    moved.insert(*result);
                }
                (Op::ExtInst, &mut [_, ty, result, set, number, pointer, ..])
                    if glsl.binary_search(&set).is_ok() && is_interpolation(number) && moved.contains(&pointer) =>
                {
                    words.truncate(start);
                    push(&mut words, Op::Load, &[ty, result, pointer]);
                }
                _ => {}
            }
            if Some(inst.at) == before_prologue {
                words.extend(&self.prologue);
            }
        }
        words
    }
}

fn is_interpolation(number: u32) -> bool {
    use GlslStd450Op::*;
    matches!(GlslStd450Op::from_u32(number), Some(InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset))
}

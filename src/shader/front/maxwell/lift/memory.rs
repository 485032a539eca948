//! Local, shared and global memory. Each is an array of words; narrower accesses go through the word that holds them.

use smallvec::SmallVec;

use super::{Lifted, Lifter, emit, pointer::Pointers, texture::Run};
use crate::shader::{
    Features, Place, Source, Stage,
    front::maxwell::decode::{Field, Instruction, Op, Operand},
    ir::{Decoration, Scalar, Storage, Type, Value, Variable},
};

/// The generic addresses of shared memory and of local memory each start at a multiple of this.
const WINDOW_BITS: u32 = 24;

#[derive(Default)]
pub struct Memory {
    local: Option<Value>,
    shared: Option<Value>,
    /// The word through which a barrier counts.
    pub counter: Option<Value>,
    /// Whether threads are meant to see each other's writes to buffers and images.
    pub is_coherent: bool,
    /// Whether a load must be done again each time it is reached.
    is_volatile: bool,
    pub pointers: Pointers,
}

/// A byte in some memory.
#[derive(Clone, Copy)]
pub struct Address {
    /// The variable, and the element if it is an array of buffers.
    pub variable: Value,
    pub element: Option<Value>,
    pub bytes: Value,
    /// How many words the memory has, unless it is a buffer.
    pub words: Option<u32>,
}

impl Lifter<'_, '_> {
    /// Notes what a load or a store asks of the caches. Their other policies change only speed.
    pub fn note_cache_policy(&mut self, i: &Instruction) {
        let (load, store) = (i.get(Field::LoadCache), i.get(Field::StoreCache));
        self.memory.is_coherent |= load % 2 == 1 || store % 2 == 1;
        self.memory.is_volatile |= load == 3;
    }

    /// A program that manages the caches itself expects to see what other threads write.
    pub fn cctl(&mut self) -> Lifted {
        self.memory.is_coherent = true;
        Ok(())
    }

    /// Decorates every storage buffer and storage image, since any two may be the same memory.
    pub fn declare_coherence(&mut self) {
        if !self.memory.is_coherent {
            return;
        }
        for &(source, ty, variable) in &self.descriptors.declared {
            let element = self.b.part_type(ty, 0).filter(|_| matches!(source, Source::Handle { .. })).unwrap_or(ty);
            let is_storage_image =
                self.b.image_type(element).is_some_and(|image| image.usage != crate::shader::ir::ImageUse::Sampled);
            if (is_storage_image || matches!(source, Source::Pointer { .. } | Source::Memory))
                && let Some(Variable { decorations, .. }) = self.b.declaration_mut(variable)
            {
                decorations.push(Decoration::Coherent);
                decorations.extend(self.memory.is_volatile.then_some(Decoration::Volatile));
            }
        }
    }

    /// The byte `bytes` into local or shared memory.
    fn on_chip(&mut self, storage: Storage, bytes: Value) -> Address {
        let is_shared = storage == Storage::Shared;
        let size = if is_shared { self.program.shared_bytes() } else { self.program.local_bytes() };
        let words = size.div_ceil(4).max(1);
        let variable = if is_shared { self.memory.shared } else { self.memory.local }.unwrap_or_else(|| {
            let ty = self.b.array_type(Type::U32, words, 0);
            self.b.variable(Variable::new(storage, ty))
        });
        *if is_shared { &mut self.memory.shared } else { &mut self.memory.local } = Some(variable);
        Address { variable, element: None, bytes, words: Some(words) }
    }

    /// A pointer to the word `word` after the one that holds `address`. On chip it stays within the memory.
    fn word_pointer(&mut self, address: Address, word: u32) -> Value {
        let first = self.in_units(address.bytes, 4);
        let index = emit!(self, iadd(first, word));
        match address.words {
            Some(words) => {
                let index =
                    if self.bounds(index).largest < words { index } else { emit!(self, umin(index, (words - 1))) };
                self.b.access(address.variable, &[index])
            }
            None => {
                let (buffer, member) = (self.element(address.variable, address.element), self.b.u32(0));
                self.b.access(buffer, &[member, index])
            }
        }
    }

    /// Writes the result of a load from `address`, whose consecutive words `word` gives.
    pub fn load_words(&mut self, i: &Instruction, address: Value, mut word: impl FnMut(&mut Self, u32) -> Value) {
        let bytes = i.bytes();
        let mut words: SmallVec<[Value; 4]> = (0..bytes.div_ceil(4)).map(|index| word(self, index)).collect();
        if bytes < 4 {
            let (whole, first) = (self.b.bitcast(Type::U32, words[0]), emit!(self, shl(and(address, (4 - bytes)), 3)));
            let count = self.b.u32(bytes * 8);
            words[0] = if i.is_signed_part() {
                self.b.sbit_extract(whole, first, count)
            } else {
                self.b.ubit_extract(whole, first, count)
            };
        }
        self.set_words(i.get(Field::D), &words);
    }

    fn store(&mut self, i: &Instruction, address: Address) {
        let (bytes, mut run) = (i.bytes(), Run(i.get(Field::D)));
        for word in 0..bytes.div_ceil(4) {
            let (value, pointer) = (self.register(run.next(), Type::U32), self.word_pointer(address, word));
            if bytes >= 4 {
                self.b.store(pointer, value);
                continue;
            }
            let (first, count) = (emit!(self, shl(and((address.bytes), (4 - bytes)), 3)), bytes * 8);
            if Some(address.variable) == self.memory.local {
                emit!(self, store(pointer, bit_insert(load(pointer), value, first, count)));
            } else {
                // Other threads may be writing the word's other bytes.
                emit!(self, atomic_and(pointer, bit_insert((u32::MAX), 0, first, count)));
                emit!(self, atomic_or(pointer, bit_insert(0, value, first, count)));
            }
        }
    }

    /// Does what the instruction does at `address`, whichever memory that is in.
    pub fn transfer(&mut self, i: &Instruction, address: Address) -> Lifted {
        match i.op() {
            Op::Ld | Op::Ldg | Op::Ldl | Op::Lds => self.load_words(i, address.bytes, |lifter, word| {
                let pointer = lifter.word_pointer(address, word);
                lifter.b.load(pointer)
            }),
            Op::St | Op::Stg | Op::Stl | Op::Sts => self.store(i, address),
            _ => {
                let pointer =
                    if i.is_wide_atomic() { self.wide_pointer(i, address)? } else { self.word_pointer(address, 0) };
                let kind = if i.encodes(Field::SharedType) {
                    [0, 1, 2, 5][i.get(Field::SharedType) as usize]
                } else {
                    i.get(Field::AtomicType)
                };
                let old = self.atomic(i, kind, pointer)?;
                match (i.encodes(Field::D), i.is_wide_atomic()) {
                    (false, _) => {}
                    (true, false) => self.set(i.get(Field::D), old),
                    (true, true) => self.set_double(i.get(Field::D), old),
                }
            }
        }
        Ok(())
    }

    /// A pointer to the 64-bit integer at `address`, through a second view of its buffer.
    fn wide_pointer(&mut self, i: &Instruction, address: Address) -> Lifted<Value> {
        if address.words.is_some() {
            return Err(i.unimplemented("64-bit atomics on shared memory are not modelled"));
        }
        if !self.b.options().features.contains(Features::INT64 | Features::BUFFER_INT64_ATOMICS) {
            return Err(crate::shader::Error::MissingFeature("shaderBufferInt64Atomics".into()));
        }
        let words = self.b.declaration(address.variable).expect("an address is in a variable").clone();
        let block = self.b.buffer_type(Scalar::U64.into(), 0);
        let length = address.element.and(self.b.part_count(words.ty)).map(|length| length as u32);
        let ty = self.array_of(block, length);
        let view = self.b.variable(Variable { ty, ..words });
        let (buffer, indices) = (self.element(view, address.element), [self.b.u32(0), self.in_units(address.bytes, 8)]);
        Ok(self.b.access(buffer, &indices))
    }

    /// An access to local or shared memory.
    pub fn access_on_chip(&mut self, i: &Instruction, storage: Storage) -> Lifted {
        if storage == Storage::Shared && self.stage != Stage::Compute {
            return Err(i.malformed("this stage has no shared memory"));
        }
        let (base, offset) =
            (self.operand(i.a(), Type::U32), i.signed(Field::Offset) + i.signed(Field::WordOffset) * 4);
        let bytes = emit!(self, iadd(base, (offset as u32)));
        let address = self.on_chip(storage, bytes);
        self.transfer(i, address)
    }

    /// The 64-bit address of a global or generic access.
    pub fn wide_address(&mut self, i: &Instruction) -> [Value; 2] {
        let offset = self.b.u32(i.signed(Field::Offset) as u32);
        if !i.has(Field::E) {
            let base = self.operand(i.a(), Type::U32);
            return [self.b.iadd(base, offset), self.b.u32(0)];
        }
        let (base, offset) = (self.pair(Operand::Register(i.get(Field::A))), self.widened(offset, true));
        self.wide_sum(base, offset)
    }

    /// `LD` and `ST`. CUDA puts the windows of shared and local memory in bank 0; any other address is global.
    pub fn access_generic(&mut self, i: &Instruction) -> Lifted {
        let [lower, upper] = self.wide_address(i);
        let sizes =
            [(Storage::Shared, 0, self.program.shared_bytes()), (Storage::Private, 4, self.program.local_bytes())];
        let windows = sizes.into_iter().filter(|&(.., size)| size != 0 && self.program.driver.has_windows());
        let mut open = 0;
        for (storage, offset, _) in windows.collect::<SmallVec<[_; 2]>>() {
            let start = self.operand(Operand::Constant(Place { bank: 0, offset }), Type::U32);
            let inside = emit!(self, ieq(or(upper, ushr(xor(lower, start), WINDOW_BITS)), 0));
            self.b.begin_if(inside);
            let bytes = self.masked(lower, (1 << WINDOW_BITS) - 1);
            let address = self.on_chip(storage, bytes);
            self.transfer(i, address)?;
            self.b.begin_else();
            open += 1;
        }
        self.access_global(i)?;
        (0..open).for_each(|_| self.b.end_if());
        Ok(())
    }
}

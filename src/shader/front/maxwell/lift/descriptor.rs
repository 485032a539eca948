//! Descriptors: from a handle in a register back to its place in a bank, and from an indexed table to an array.

use super::{Lifted, Lifter, constant::BankRead, emit};
use crate::shader::{
    GuestQuestion, Place, Source,
    front::maxwell::{
        decode::{Field, Instruction, Operand},
        program::BANK_BYTES,
    },
    ir::{Compound, ImageType, Op, Storage, Type, Uniformity, Value, Variable},
};

/// The most elements of one array.
const MAX_ELEMENTS: u32 = 1024;
/// The most bindings of one stage.
pub const MAX_BINDINGS: usize = 512;
/// The most branches that may each choose a handle for one access.
const MAX_MERGED: usize = 32;
/// A handle has its image's number below this bit, and its sampler's from it on.
const SAMPLER_SHIFT: u32 = 20;
/// The approximation where a [`Source`] cannot express a mask that may matter.
const UNMASKED: &str = "takes the words of its handle without their masks";

/// One element of a table in a bank, or a lone word.
#[derive(Clone, Copy)]
pub struct Element {
    /// The table's first element.
    pub at: Place,
    pub stride: u16,
    /// The index and the table's length, unless it is a lone word.
    pub indexed: Option<(Value, u32)>,
}

/// What names a texture.
#[derive(Clone, Copy)]
pub enum Handle {
    Whole(Element),
    /// Two words, of which the second is shifted left by `shift`. If they are masked, each may be a whole handle.
    Split {
        image: Element,
        sampler: Element,
        shift: u8,
        is_masked: bool,
    },
}

impl Handle {
    pub fn image(self) -> Element {
        match self {
            Self::Whole(image) | Self::Split { image, .. } => image,
        }
    }
}

#[derive(Default)]
pub struct Descriptors {
    /// Every binding, in order.
    pub declared: Vec<(Source, Type, Value)>,
}

impl Lifter<'_, '_> {
    /// An array of `length` elements, or the element alone.
    pub fn array_of(&mut self, element: Type, length: Option<u32>) -> Type {
        length.map_or(element, |length| self.b.array_type(element, length, 0))
    }

    /// Declares `variable` at the next binding.
    pub fn bind(&mut self, variable: Variable, source: Source) -> Value {
        let (ty, variable) = (variable.ty, self.b.bind_for_guest(self.asker, variable, source));
        self.descriptors.declared.push((source, ty, variable));
        variable
    }

    /// The variable of this type for `source`, declared on first use.
    pub fn descriptor(&mut self, storage: Storage, ty: Type, source: Source) -> Value {
        let found = self.descriptors.declared.iter().find(|declared| (declared.0, declared.1) == (source, ty));
        found.map(|declared| declared.2).unwrap_or_else(|| self.bind(Variable::new(storage, ty), source))
    }

    /// A pointer to one descriptor of `variable`, which is an array if there is an index.
    pub fn element(&mut self, variable: Value, index: Option<Value>) -> Value {
        let Some(index) = index.map(|index| self.b.bitcast(Type::U32, index)) else { return variable };
        self.b.element(variable, index, Uniformity::Unknown)
    }

    /// A pointer to the image, sampler or both that the handle in `element` names.
    pub fn handle_descriptor(&mut self, ty: Type, element: Element) -> Value {
        let ty = self.array_of(ty, element.indexed.map(|(_, length)| length));
        let variable = self.descriptor(Storage::Handle, ty, Source::Handle { at: element.at, stride: element.stride });
        self.element(variable, element.indexed.map(|(index, _)| index))
    }

    /// The table element that `read` reads.
    ///
    /// Its length is the host's answer, else a bound proved from the code, else the end of the driver's table or of
    /// the bank. The stride is the driver's in a driver's table, and elsewhere what the code multiplies the index by.
    pub fn table_element(&mut self, i: &Instruction, BankRead { place, plus }: BankRead) -> Element {
        let Some(plus) = plus else { return Element { at: place, stride: 0, indexed: None } };
        let (bounds, table) = (self.bounds(plus), self.program.driver.table_at(self.stage, place));
        let (index, stride) = match (&table, self.factors(plus)) {
            (Some(table), _) if bounds.zeros >= table.stride.ilog2() || self.program.driver.has_fixed_strides() => {
                (self.in_units(plus, table.stride), table.stride)
            }
            (_, (index, stride @ 4..BANK_BYTES)) if stride % 4 == 0 => (index, stride),
            _ => {
                let stride = 1 << bounds.zeros.clamp(2, 8);
                (self.in_units(plus, stride), stride)
            }
        };
        let end = table.map_or(BANK_BYTES, |table| table.offsets.end);
        let to_end = (end - u32::from(place.offset)).div_ceil(stride);
        let told = self.asker.ask(GuestQuestion::TableLength(place), None::<u32>).known();
        let length = told.unwrap_or((bounds.largest / stride).saturating_add(1)).clamp(1, to_end);
        if length > MAX_ELEMENTS {
            self.approximate(i, "reaches only the first 1,024 elements of its table");
        }
        Element { at: place, stride: stride as u16, indexed: Some((index, length.min(MAX_ELEMENTS))) }
    }

    /// The read that `word` came from, through masks and choices.
    fn handle_read(&mut self, word: Value, depth: u32) -> Option<BankRead> {
        let word = self.uncast(word);
        if let Some(read) = self.bank_read(word) {
            return Some(read);
        }
        let depth = depth.checked_sub(1)?;
        if let Some((word, _)) = self.made_with_constant(Op::And, word) {
            return self.handle_read(word, depth);
        }
        if self.b.inst(word).op == Op::Phi {
            return self.merged_read(word);
        }
        // A choice between two handles of one bank is an index into the table that starts at the lower.
        let [test, yes, no] = self.made_by(Op::Select, word)?;
        let reads = [self.handle_read(yes, depth)?, self.handle_read(no, depth)?];
        let place = reads[0].place.min(reads[1].place);
        let [yes, no] = reads.map(|read| {
            let distance = self.b.u32(u32::from(read.place.offset).wrapping_sub(place.offset.into()));
            read.plus.map_or(distance, |plus| self.b.iadd(plus, distance))
        });
        (reads[0].place.bank == reads[1].place.bank)
            .then(|| BankRead { place, plus: Some(self.b.select(test, yes, no)) })
    }

    /// The read that branches meet with, where each brings a handle from a fixed place in one bank. Which branch ran
    /// is lost by now, but any place that holds an equal handle serves as well.
    fn merged_read(&mut self, phi: Value) -> Option<BankRead> {
        let (join, edges) = (self.b.inst(phi).region, self.b.operands(phi).to_vec());
        // An open loop has not shown its back edges yet.
        if self.b.inst(join).op == Op::Loop || edges.len() > MAX_MERGED {
            return None;
        }
        let fixed = |edge| Some(self.bank_read(edge).filter(|read| read.plus.is_none())?.place);
        let places: Vec<Place> = edges.into_iter().map(fixed).collect::<Option<_>>()?;
        let first = *places.iter().min().filter(|first| places.iter().all(|place| place.bank == first.bank))?;
        let (handle, mut plus) = (self.b.bitcast(Type::U32, phi), self.b.u32(0));
        for place in places.into_iter().filter(|&place| place != first) {
            let word = self.operand(Operand::Constant(place), Type::U32);
            plus = emit!(self, select(ieq(handle, word), (u32::from(place.offset - first.offset)), plus));
        }
        Some(BankRead { place: first, plus: self.known(plus).is_none().then_some(plus) })
    }

    /// One side of the OR that makes a handle: the word, and the bits of it that its mask keeps.
    fn unmasked(&mut self, half: Value) -> Lifted<(Value, u32)> {
        if let Some([a, b]) = self.made_by(Op::And, half) {
            for (word, mask) in [(a, b), (b, a)] {
                if let Some(mask) = self.mask(mask)? {
                    return Ok((word, mask));
                }
            }
        }
        Ok((half, u32::MAX))
    }

    /// The handle that is the OR of two words of banks.
    fn split_handle(&mut self, i: &Instruction, word: Value) -> Lifted<Handle> {
        let untraced = || i.unimplemented("its handle is not from a constant bank");
        let [a, b] = self.made_by(Op::Or, self.uncast(word)).ok_or_else(untraced)?;
        let (a, b) = (self.unmasked(a)?, self.unmasked(b)?);
        let is_sampler =
            |(half, mask): (Value, u32)| self.bounds(half).zeros.max(mask.trailing_zeros()) >= SAMPLER_SHIFT;
        let is_image = |(half, mask): (Value, u32)| self.bounds(half).largest.min(mask) >> SAMPLER_SHIFT == 0;
        let told_apart = is_sampler(a) || is_sampler(b) || is_image(a) || is_image(b);
        let is_masked = a.1 & b.1 != u32::MAX;
        let [image, sampler] = if is_sampler(a) || is_image(b) { [b.0, a.0] } else { [a.0, b.0] };
        let (sampler, shift) = self.made_with_constant(Op::Shl, sampler).unwrap_or((sampler, 0));
        let mut reads =
            [self.handle_read(image, 4).ok_or_else(untraced)?, self.handle_read(sampler, 4).ok_or_else(untraced)?];
        // NVN keeps its separate images before its separate samplers.
        if !told_apart && reads[0].place > reads[1].place {
            reads.reverse();
        }
        if is_masked && shift != 0 {
            self.approximate(i, UNMASKED);
        }
        let [image, sampler] = reads.map(|read| self.table_element(i, read));
        Ok(Handle::Split { image, sampler, shift: shift as u8, is_masked: is_masked && shift == 0 })
    }

    /// The handle that the instruction's immediate numbers, or else the one in the register that `register` gives.
    pub fn handle(&mut self, i: &Instruction, register: impl FnOnce() -> u32) -> Lifted<Handle> {
        if i.encodes(Field::Handle) {
            let at = Place { bank: self.program.driver.handle_bank(), offset: i.get(Field::Handle) as u16 * 4 };
            return Ok(Handle::Whole(Element { at, stride: 0, indexed: None }));
        }
        let word = self.register(register(), Type::U32);
        let word = self.decided(word);
        let (whole, mask) = self.unmasked(word)?;
        let Some(read) = self.handle_read(whole, 4) else { return self.split_handle(i, word) };
        if mask.trailing_ones() < if i.op().samples() { u32::BITS } else { SAMPLER_SHIFT } {
            self.approximate(i, UNMASKED);
        }
        Ok(Handle::Whole(self.table_element(i, read)))
    }

    /// An image with its sampler.
    pub fn sampled_image(&mut self, i: &Instruction, handle: Handle, ty: ImageType) -> Lifted<Value> {
        let combined = self.b.define(Compound::Combined(ty));
        let pointer = match handle {
            Handle::Whole(element) => self.handle_descriptor(combined, element),
            Handle::Split { image, sampler, shift, is_masked: false }
                if image.indexed.is_none() && sampler.indexed.is_none() =>
            {
                let source = Source::SplitHandle { image: image.at, sampler: sampler.at, sampler_shift: shift };
                self.descriptor(Storage::Handle, combined, source)
            }
            Handle::Split { image, sampler, shift: 0, .. } => {
                let types = [Compound::Image(ty), Compound::Sampler].map(|compound| self.b.define(compound));
                let (image, sampler) =
                    (self.handle_descriptor(types[0], image), self.handle_descriptor(types[1], sampler));
                return Ok(emit!(self, combine(load(image), load(sampler))));
            }
            Handle::Split { .. } => return Err(i.unimplemented("it indexes a table and shifts its sampler's word")),
        };
        Ok(self.b.load(pointer))
    }
}

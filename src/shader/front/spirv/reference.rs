//! Pointers and images, kept as paths from their variables until something consumes them.
//!
//! The IR has no phi or select of pointers, and wants an image loaded where it is used. A path can be copied, passed
//! to a function and carried between blocks for nothing, and is written out anew at each access.

use smallvec::{SmallVec, smallvec};

use super::lifter::{Lifter, Slot};
use super::refuse;
use crate::shader::Error;
use crate::shader::ir::{Compound, Register, Scalar, Storage, Type, Uniformity, Value};
use crate::shader::reflect::malformed;

/// The most places that one pointer may choose between. Each access is written once for each.
const MAX_PLACES: usize = 64;

/// Where a path starts.
#[derive(Clone, Copy, Debug)]
pub(super) enum Root {
    Variable(Value),
    /// A scalar or a vector that lives in a register.
    Register(Register),
    /// The variable with this id, a block of built-ins or an array of them, before a member is chosen.
    BuiltIns(u32),
}

/// One piece of memory, one image or one sampler.
#[derive(Clone, Debug)]
pub(super) struct Place {
    pub root: Root,
    pub path: SmallVec<[Slot; 4]>,
    /// The type at the end of the path.
    pub ty: Type,
    /// The sampler that this image has been paired with.
    pub sampler: Option<Box<Place>>,
    /// The coordinate and the sample, where this is one texel of the image.
    pub texel: Option<[Slot; 2]>,
}

impl Place {
    pub fn new(root: Root, ty: Type) -> Self {
        Self { root, path: SmallVec::new(), ty, sampler: None, texel: None }
    }

    fn each_slot(&mut self, visit: &mut impl FnMut(&mut Slot)) {
        self.path.iter_mut().chain(self.texel.iter_mut().flatten()).for_each(&mut *visit);
        if let Some(sampler) = &mut self.sampler {
            sampler.each_slot(visit);
        }
    }
}

/// What a pointer, an image or a sampler stands for.
#[derive(Clone, Debug, Default)]
pub(super) struct Reference {
    /// More than one after a phi or a select.
    pub places: SmallVec<[Place; 1]>,
    /// The number of the place that it is, where there may be several.
    pub selector: Option<Slot>,
    /// Whether invocations may disagree on the descriptor.
    pub non_uniform: bool,
}

impl From<Place> for Reference {
    fn from(place: Place) -> Self {
        Self { places: smallvec![place], ..Self::default() }
    }
}

impl Reference {
    /// Visits each value that it depends on.
    pub fn each_slot(&mut self, mut visit: impl FnMut(&mut Slot)) {
        self.places.iter_mut().for_each(|place| place.each_slot(&mut visit));
        self.selector.iter_mut().for_each(visit);
    }
}

impl Lifter<'_, '_> {
    /// Extends `place` by one index.
    pub fn step(&mut self, place: &mut Place, index: Value) -> Result<(), Error> {
        let mut index = match self.b.type_of(index).scalar() {
            Some(Scalar::U32 | Scalar::I32) => index,
            _ => match self.b.constant_bits(index) {
                Some(bits) => self.b.u32(bits as u32),
                None => self.b.s_to_s(Type::I32, index),
            },
        };
        let (known, is_struct) =
            (self.b.constant_bits(index), matches!(self.b.compound(place.ty), Some(Compound::Struct { .. })));
        let part = self.b.part_type(place.ty, known.map_or(usize::MAX, |number| number as usize));
        let Some(part) = part.filter(|_| place.texel.is_none()) else {
            malformed!("an index names no part of its type")
        };
        // Registers fold an index that the source computed, perhaps on a path that never runs. GLSL would reject it.
        if known.zip(self.b.fixed_count(place.ty)).is_some_and(|(number, count)| number >= count as u64) {
            index = self.b.u32(0);
        }
        place.ty = part;
        match (place.root, known) {
            (Root::BuiltIns(block), Some(member)) if is_struct => {
                place.root = Root::Variable(self.built_in(block, member as u32)?);
            }
            _ => place.path.push(Slot::Value(index)),
        }
        Ok(())
    }

    /// `reference`, extended by `indices`.
    pub fn descend(&mut self, reference: &Reference, indices: &[Value]) -> Result<Reference, Error> {
        let mut reference = reference.clone();
        self.spend(indices.len() * reference.places.len())?;
        for place in &mut reference.places {
            indices.iter().try_for_each(|&index| self.step(place, index))?;
        }
        Ok(reference)
    }

    /// Adds the places of `option` to those of `choice`, and gives the selector that chooses `option`'s own.
    pub fn add_option(&mut self, choice: &mut Reference, option: &Reference) -> Result<Value, Error> {
        if choice.places.len() + option.places.len() > MAX_PLACES {
            return Err(Error::Limit { what: "targets of one pointer", limit: MAX_PLACES });
        }
        if option.places.iter().any(|place| matches!(place.root, Root::Register(_))) {
            refuse!("a choice between pointers to local variables");
        }
        let first = self.b.u32(choice.places.len() as u32);
        choice.places.extend(option.places.iter().cloned());
        let Some(selector) = option.selector else { return Ok(first) };
        let selector = self.read(selector);
        Ok(self.b.iadd(selector, first))
    }

    /// Writes `access` for the place that `reference` is, and gives its result, which is `Value::NONE` if it has none.
    pub fn reach(
        &mut self,
        reference: &Reference,
        mut access: impl FnMut(&mut Self, &Place, Uniformity) -> Result<Value, Error>,
    ) -> Result<Value, Error> {
        // Without the decoration, SPIR-V promises that the index is dynamically uniform.
        let uniformity = if reference.non_uniform { Uniformity::NonUniform } else { Uniformity::Uniform };
        let Some(selector) = reference.selector.filter(|_| reference.places.len() != 1) else {
            return access(self, &reference.places[0], uniformity);
        };
        self.spend(reference.places.len())?;
        let (selector, mut result) = (self.read(selector), None);
        for (number, place) in (0..).zip(&reference.places) {
            let number = self.b.u32(number);
            let is_chosen = self.b.ieq(selector, number);
            self.b.begin_if(is_chosen);
            let value = access(self, place, uniformity)?;
            if value != Value::NONE {
                let register = *result.get_or_insert_with(|| self.b.temporary(self.b.type_of(value)));
                self.b.write(register, value);
            }
            self.b.end_if();
        }
        Ok(result.map_or(Value::NONE, |register| self.b.read(register)))
    }

    /// The IR's pointer to `place`.
    pub fn pointer(&mut self, place: &Place, uniformity: Uniformity) -> Result<Value, Error> {
        let Root::Variable(mut base) = place.root else { malformed!("an access needs memory that others can reach") };
        let path: SmallVec<[Value; 4]> = place.path.iter().map(|&slot| self.read(slot)).collect();
        let (mut path, ty) = (path.as_slice(), self.b.type_of(base));
        if let ([index, rest @ ..], Some(Compound::Array { .. })) = (path, self.b.compound(ty.pointee()))
            && ty.storage().is_some_and(Storage::is_descriptor)
        {
            (base, path) = (self.b.element(base, *index, uniformity), rest);
        }
        let pointer = self.b.access(base, path);
        let Some(texel) = place.texel else { return Ok(pointer) };
        let [coordinate, sample] = texel.map(|slot| self.read(slot));
        Ok(self.b.texel_pointer(pointer, coordinate, Some(sample)))
    }
}

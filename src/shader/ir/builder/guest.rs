//! Descriptors for what the guest binds, with the questions that their types depend on.

use std::ops::Range;

use super::Builder;
use crate::shader::{
    Asker, Dimension, Error, GuestQuestion, Numeric, Place, Resource, Source, Stage, StateQuestion, TextureType,
    ir::{Compound, ImageType, Storage, Type, Value, Variable},
};

impl Builder {
    /// The variable for what the guest keeps at `source`, declared on first use.
    pub fn guest_descriptor(&mut self, asker: &mut Asker<'_>, storage: Storage, ty: Type, source: Source) -> Value {
        let is_same =
            |it: &Variable| (it.storage, it.ty, it.binding.map(|it| it.source)) == (storage, ty, Some(source));
        let known = self.variables().find(|(_, variable)| is_same(variable)).map(|(value, _)| value);
        known.unwrap_or_else(|| self.bind_for_guest(asker, Variable::new(storage, ty), source))
    }

    /// Declares `variable` for what the guest keeps at `source`, at the set and binding that let the cache compile this
    /// stage alone and share its layout with other shaders.
    pub fn bind_for_guest(&mut self, asker: &mut Asker<'_>, variable: Variable, source: Source) -> Value {
        let set = u32::from(self.stage == Stage::Fragment);
        let follows = matches!(self.stage, Stage::TessControl | Stage::TessEval | Stage::Geometry);
        let first = if follows { asker.ask(StateQuestion::FirstBinding, 0).known().unwrap_or(0) } else { 0 };
        let usual = match (variable.storage, self.compound(variable.ty)) {
            _ if follows => None,
            (Storage::Uniform, Some(Compound::Struct { .. })) => Some(Resource::LONE_UNIFORM_BUFFERS),
            (_, Some(Compound::Combined(image))) if image.dimension != Dimension::Buffer => {
                Some(Resource::LONE_TEXTURES)
            }
            _ => None,
        };
        let free_in = |band: Range<u32>| {
            let taken = self
                .variables()
                .filter_map(|(_, it)| it.binding)
                .filter(|it| it.set == set && band.contains(&it.binding));
            Some(taken.map(|it| it.binding + 1).max().unwrap_or(band.start)).filter(|free| band.contains(free))
        };
        let free = usual.and_then(free_in).or_else(|| free_in(first.max(Resource::LONE_TEXTURES.end)..u32::MAX));
        self.variable(variable.bound(set, free.unwrap_or(u32::MAX), source))
    }

    /// The first `bytes` of a constant bank, as a block whose one member is an array of four floats an element.
    pub fn guest_bank(&mut self, asker: &mut Asker<'_>, bank: u8, bytes: u32) -> Value {
        let rows = bytes.div_ceil(16).max(1);
        let ty = self.buffer_type(Type::F32X4, rows);
        self.guest_descriptor(asker, Storage::Uniform, ty, Source::Bank { bank, bytes })
    }

    /// The texture, with its sampler, that the handle at a place names. The guest is asked for its type.
    pub fn guest_texture(&mut self, asker: &mut Asker<'_>, at: Place) -> Value {
        let ty = self.guest_texture_type(asker, at);
        self.guest_descriptor(asker, Storage::Handle, ty, Source::Handle { at, stride: 0 })
    }

    /// The table of such textures that starts at a place, as a descriptor array for [`element`](Self::element).
    ///
    /// The guest is asked for its length. `longest` is the most that the guest's code can reach, and stands where the
    /// guest does not know.
    pub fn guest_textures(&mut self, asker: &mut Asker<'_>, at: Place, stride: u16, longest: u32) -> Value {
        if longest == 0 {
            self.fail(Error::InvalidIr("a table of textures needs at least one element".to_owned()));
        }
        let length = asker.ask(GuestQuestion::TableLength(at), None::<u32>).known().unwrap_or(longest);
        let texture = self.guest_texture_type(asker, at);
        let ty = self.array_type(texture, length.min(longest).max(1), 0);
        self.guest_descriptor(asker, Storage::Handle, ty, Source::Handle { at, stride })
    }

    fn guest_texture_type(&mut self, asker: &mut Asker<'_>, at: Place) -> Type {
        let likeliest = TextureType { dimension: Dimension::D2, numeric: Numeric::Float };
        let texture = asker.ask(GuestQuestion::Texture(at), likeliest).texture().unwrap_or(likeliest);
        self.define(Compound::Combined(ImageType::sampled(texture.dimension, texture.numeric)))
    }
}

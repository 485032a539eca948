//! Descriptors for what the guest binds, with the questions that their types depend on.

use super::Builder;
use crate::shader::{
    Asker, Dimension, Error, GuestQuestion, Numeric, Place, Source, Stage, StateQuestion, TextureType,
    ir::{Compound, ImageType, Storage, Type, Value, Variable},
};

impl Builder {
    /// The variable for what the guest keeps at `source`, declared on first use. It takes the next free binding in
    /// the set that the cache gives this stage.
    pub fn guest_descriptor(&mut self, asker: &mut Asker<'_>, storage: Storage, ty: Type, source: Source) -> Value {
        let set = u32::from(self.stage == Stage::Fragment);
        let follows = matches!(self.stage, Stage::TessControl | Stage::TessEval | Stage::Geometry);
        let mut free = if follows { asker.ask(StateQuestion::FirstBinding, 0).known().unwrap_or(0) } else { 0 };
        for (value, variable) in self.variables() {
            let Some(binding) = variable.binding else { continue };
            if (variable.storage, variable.ty, binding.source) == (storage, ty, source) {
                return value;
            } else if binding.set == set {
                free = free.max(binding.binding.saturating_add(1));
            }
        }
        self.variable(Variable::new(storage, ty).bound(set, free, source))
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

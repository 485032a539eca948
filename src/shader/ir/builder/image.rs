//! Image accesses. An `image` here is a value: what [`Builder::load`] gives from a variable or from an element.

use smallvec::SmallVec;

use super::Builder;
use crate::shader::ir::{Compound, Op, Scalar, Storage, Texel, Type, Value};

impl Builder {
    /// Pairs an image with a sampler.
    pub fn combine(&mut self, image: Value, sampler: Value) -> Value {
        let Some(image_type) = self.image_type(self.type_of(image)) else {
            return self.misuse("`combine` needs an image");
        };
        let ty = self.define(Compound::Combined(image_type));
        self.instruction(Op::Combine, ty, &[image, sampler], 0)
    }

    /// The image of a combined image and sampler. An image alone gives itself.
    pub fn image_of(&mut self, combined: Value) -> Value {
        let Some(&Compound::Combined(image)) = self.compound(self.type_of(combined)) else { return combined };
        if let (Op::Combine, &[image, _]) = (self.inst(combined).op, self.operands(combined)) {
            return image;
        }
        let ty = self.define(Compound::Image(image));
        self.instruction(Op::ImageOf, ty, &[combined], 0)
    }

    /// Four filtered channels, or with a reference the one result of the comparison. Outside the fragment stage, a
    /// level must be given.
    pub fn sample(&mut self, combined: Value, coordinate: Value, texel: Texel) -> Value {
        self.texel_access(Op::Sample, if texel.reference.is_some() { 1 } else { 4 }, combined, coordinate, texel)
    }

    /// One channel, or the comparison, of each of the four texels that would be filtered.
    pub fn gather(&mut self, combined: Value, coordinate: Value, texel: Texel) -> Value {
        self.texel_access(Op::Gather, 4, combined, coordinate, texel)
    }

    /// The four channels of the texel at an integer coordinate of a sampled image, combined or not.
    pub fn fetch(&mut self, image: Value, coordinate: Value, texel: Texel) -> Value {
        let image = self.image_of(image);
        self.texel_access(Op::Fetch, 4, image, coordinate, texel)
    }

    /// The four channels of a texel of a storage image or of an input attachment.
    pub fn image_read(&mut self, image: Value, coordinate: Value, sample: Option<Value>) -> Value {
        self.texel_access(Op::ImageRead, 4, image, coordinate, Texel { sample, ..Texel::default() })
    }

    /// Writes a texel of a storage image.
    pub fn image_write(&mut self, image: Value, coordinate: Value, sample: Option<Value>, value: Value) {
        self.texel_access(
            Op::ImageWrite,
            0,
            image,
            coordinate,
            Texel { sample, value: Some(value), ..Texel::default() },
        );
    }

    fn texel_access(&mut self, op: Op, lanes: usize, image: Value, coordinate: Value, mut texel: Texel) -> Value {
        let ty = self.channel_type(self.type_of(image)).with_lanes(lanes);
        let (mut operands, mut present) = (SmallVec::<[Value; 13]>::from_slice(&[image, coordinate]), 0);
        for (bit, slot) in texel.slots().into_iter().enumerate() {
            if let Some(operand) = *slot {
                operands.push(operand);
                present |= 1 << bit;
            }
        }
        self.instruction(op, ty, &operands, present)
    }

    fn channel_type(&self, image: Type) -> Type {
        self.image_type(image).map_or(Type::VOID, |image| Scalar::from(image.numeric).into())
    }

    /// A pointer to a texel, for atomics. It takes the *pointer* to the storage image.
    pub fn texel_pointer(&mut self, image: Value, coordinate: Value, sample: Option<Value>) -> Value {
        let ty = self.channel_type(self.type_of(image).pointee()).pointer(Storage::Texel);
        let sample = sample.unwrap_or_else(|| self.u32(0));
        self.instruction(Op::TexelPointer, ty, &[image, coordinate, sample], 0)
    }

    /// The size of an image, combined or not, as unsigned integers with the layers last. Only a sampled image that
    /// may have levels takes `level`, and it must.
    pub fn image_size(&mut self, image: Value, level: Option<Value>) -> Value {
        let image = self.image_of(image);
        let lanes = self.image_type(self.type_of(image)).map_or(0, |image| image.extents());
        let operands = [image, level.unwrap_or_default()];
        self.instruction(Op::ImageSize, Type::U32.with_lanes(lanes), &operands[..1 + usize::from(level.is_some())], 0)
    }

    /// The level that sampling at `coordinate` would read, and the level of detail before clamping.
    pub fn image_lod(&mut self, combined: Value, coordinate: Value) -> Value {
        self.instruction(Op::ImageLod, Type::F32X2, &[combined, coordinate], 0)
    }
}

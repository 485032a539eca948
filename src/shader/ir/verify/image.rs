//! The rules of image accesses.

use rspirv::spirv::ImageFormat::*;

use super::{Check, is_float, is_integer, require};
use crate::shader::{
    Dimension, Stage,
    ir::{Compound, ImageType, ImageUse, Op, Program, Scalar, Type, Value, Variable, format_numeric},
};

impl Program {
    /// Checks `variable` if it holds images.
    pub(super) fn check_image_variable(&self, variable: &Variable) -> Check {
        let Some(image) = self.image_type(self.element_or_self(variable.ty)) else { return Ok(()) };
        match image.usage {
            ImageUse::Sampled => Ok(()),
            ImageUse::Storage(format) => require(
                format_numeric(format).is_none_or(|it| it == image.numeric),
                "its format has texels of another type",
            ),
            ImageUse::Attachment => {
                require(self.stage == Stage::Fragment, "only a fragment stage has input attachments")
            }
        }
    }

    /// Checks `value` if it is an image instruction.
    pub(super) fn check_image(&self, value: Value) -> Check {
        let (op, operands) = (self.inst(value).op, self.operands(value));
        let of = |at: usize| operands.get(at).map_or(Type::VOID, |&operand| self.type_of(operand));
        let image = match (op, self.compound(if op == Op::TexelPointer { of(0).pointee() } else { of(0) })) {
            (Op::Sample | Op::Gather | Op::ImageLod | Op::ImageOf, Some(&Compound::Combined(image))) => image,
            (Op::Sample | Op::Gather | Op::ImageLod | Op::ImageOf, _) => {
                return Err("it needs an image with a sampler");
            }
            (Op::Combine | Op::Fetch | Op::ImageRead | Op::ImageWrite | Op::TexelPointer | Op::ImageSize, found) => {
                let Some(&Compound::Image(image)) = found else { return Err("it needs an image") };
                image
            }
            _ => return Ok(()),
        };
        let (sampled, storage) = (image.usage == ImageUse::Sampled, matches!(image.usage, ImageUse::Storage(_)));
        let has_levels = image.has_levels();
        let usable = match op {
            Op::Sample | Op::ImageLod => has_levels,
            Op::Gather => has_levels && image.extents() - usize::from(image.is_arrayed()) == 2,
            Op::Combine => {
                sampled && image.dimension != Dimension::Buffer && self.compound(of(1)) == Some(&Compound::Sampler)
            }
            Op::Fetch => sampled && !image.is_cube(),
            Op::ImageRead => !sampled,
            Op::ImageWrite => storage,
            Op::TexelPointer => storage && of(0).storage().is_some(),
            _ => image.usage != ImageUse::Attachment,
        };
        require(usable, "that kind of image cannot be used so")?;
        require(
            op != Op::TexelPointer || matches!(image.usage, ImageUse::Storage(R32ui | R32i | R32f | R64ui | R64i)),
            "an atomic needs an image of one 32-bit channel",
        )?;
        let coordinate = match op {
            Op::Combine | Op::ImageOf => return Ok(()),
            Op::ImageSize => {
                return require(
                    has_levels == (is_integer(of(1)) && of(1).lanes() == 1),
                    "an image takes a level exactly if it may have levels",
                );
            }
            Op::ImageLod => {
                return require(
                    is_float(of(1)) && of(1).lanes() >= image.axes(),
                    "its coordinate does not fit the image",
                );
            }
            Op::Sample | Op::Gather => is_float(of(1)) && of(1).lanes() >= image.coordinates(),
            Op::TexelPointer => is_integer(of(1)) && of(1).lanes() == image.coordinates() && is_integer(of(2)),
            _ => is_integer(of(1)) && of(1).lanes() >= image.coordinates(),
        };
        require(coordinate && of(1).with_lanes(1).bits() == 32, "its coordinate does not fit the image")?;
        if op == Op::TexelPointer { Ok(()) } else { self.check_texel(value, image, has_levels) }
    }

    fn check_texel(&self, access: Value, image: ImageType, has_levels: bool) -> Check {
        let (op, texel) = (self.inst(access).op, self.texel(access));
        let check = |operand: Option<Value>, allowed: bool, fits: &dyn Fn(Type) -> bool, rule| {
            require(operand.is_none_or(|operand| allowed && fits(self.type_of(operand))), rule)
        };
        let is_constant = |operand: Option<Value>| operand.is_some_and(|operand| self.inst(operand).is_global());
        let float = |ty| ty == Type::F32;
        let integer = |ty: Type| is_integer(ty) && ty.lanes() == 1;
        let (samples, gathers) = (op == Op::Sample, op == Op::Gather);

        let compares = (samples || gathers) && image.dimension != Dimension::D3;
        check(texel.reference, compares, &float, "it cannot take that reference")?;
        check(texel.channel, gathers && is_constant(texel.channel), &integer, "it cannot take that channel")?;
        require(!gathers || texel.reference.is_some() != texel.channel.is_some(), "it needs a reference or a channel")?;
        check(
            texel.value,
            op == Op::ImageWrite,
            &|ty| ty.scalar() == Some(Scalar::from(image.numeric)),
            "the value is not of the image's type",
        )?;
        check(texel.bias, samples && texel.is_implicit(), &float, "it cannot take that bias")?;
        check(
            texel.lod,
            has_levels && !gathers && texel.ddx.is_none(),
            if samples { &float } else { &integer },
            "it cannot take that level",
        )?;
        for gradient in [texel.ddx, texel.ddy] {
            let both = samples && texel.ddx.is_some() == texel.ddy.is_some();
            check(gradient, both, &|ty| ty == Type::F32.with_lanes(image.axes()), "it cannot take those gradients")?;
        }
        let shifts = has_levels && !image.is_cube();
        let offset = |ty: Type| is_integer(ty) && ty.lanes() == image.axes();
        check(texel.offset, shifts && (gathers || is_constant(texel.offset)), &offset, "it cannot take that offset")?;
        let four = |ty| self.part_count(ty) == Some(4) && self.part_type(ty, 0).is_some_and(offset);
        check(
            texel.offsets,
            shifts && gathers && texel.offset.is_none() && is_constant(texel.offsets),
            &four,
            "it cannot take those offsets",
        )?;
        check(texel.sample, true, &integer, "a sample is one integer")?;
        require(
            texel.sample.is_some() == image.is_multisampled(),
            "an image takes a sample exactly if it has several",
        )?;
        check(texel.min_lod, samples && texel.lod.is_none(), &float, "it cannot take that lowest level")?;
        require(
            !(samples && texel.is_implicit()) || self.stage == Stage::Fragment,
            "outside a fragment stage it needs a level",
        )
    }
}

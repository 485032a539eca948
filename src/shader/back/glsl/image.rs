//! Image accesses and queries.

use super::{
    Writer, put,
    text::{As, List},
};
use crate::shader::{
    Dimension,
    back::needs::Needs,
    ir::{Flags, ImageType, ImageUse, Inst, Op, Scalar, Texel, Type, Value},
};

/// `, value`, where there is one.
fn argument(value: Option<Value>, ty: Type) -> Option<(&'static str, As)> {
    value.map(|value| (", ", As(value, ty)))
}

fn floats(lanes: usize) -> Type {
    Type::vector(Scalar::F32, lanes)
}

fn integers(lanes: usize) -> Type {
    Type::vector(Scalar::I32, lanes)
}

impl Writer<'_> {
    pub(super) fn image_expression(&mut self, value: Value, inst: &Inst, operands: &[Value]) {
        let (program, handle) = (self.program, operands[0]);
        let Some(image) = program.image_type(program.type_of(handle).pointee()) else { return };
        let family = if image.usage == ImageUse::Sampled { "texture" } else { "image" };
        if matches!(inst.op, Op::Fetch | Op::ImageSize | Op::ImageLevels | Op::ImageSamples) {
            self.need_samplerless(handle, image);
        }
        match inst.op {
            Op::ImageOf => put!(self, handle),
            Op::Combine if program.inst(handle).op == Op::ImageOf => {
                self.refuse("another sampler for an image that has one");
            }
            Op::Combine => {
                let non_uniform = inst.flags.contains(Flags::NON_UNIFORM);
                put!(self, non_uniform.then_some("nonuniformEXT("), inst.ty, b'(', handle, ", ", operands[1], b')');
                put!(self, non_uniform.then_some(b')'));
            }
            Op::TexelPointer => {
                put!(self, handle, ", ", As(operands[1], integers(image.coordinates())));
                put!(self, argument(image.is_multisampled().then_some(operands[2]), Type::I32));
            }
            Op::ImageSize => {
                put!(self, inst.ty, b'(', family, "Size(", handle, argument(operands.get(1).copied(), Type::I32), "))");
            }
            Op::ImageLevels => put!(self, inst.ty, "(textureQueryLevels(", handle, "))"),
            Op::ImageSamples => put!(self, inst.ty, b'(', family, "Samples(", handle, "))"),
            Op::ImageLod => put!(self, "textureQueryLod(", handle, ", ", As(operands[1], floats(image.axes())), b')'),
            _ => {
                let texel = program.texel(value);
                self.need_texel(value, &texel);
                match inst.op {
                    Op::Sample | Op::Gather if texel.reference.is_some() != image.compare => {
                        self.refuse("a depth comparison that disagrees with its image's type");
                    }
                    Op::Sample => self.sample(image, [handle, operands[1]], &texel),
                    Op::Gather => self.gather(image, [handle, operands[1]], &texel),
                    _ => self.unfiltered(inst.op, image, [handle, operands[1]], &texel),
                }
                put!(self, b')');
            }
        }
    }

    fn need_samplerless(&mut self, handle: Value, image: ImageType) {
        let is_alone = self.program.inst(handle).op != Op::ImageOf;
        if self.is_vulkan() && image.usage == ImageUse::Sampled && (is_alone || image.dimension == Dimension::Buffer) {
            self.require("GL_EXT_samplerless_texture_functions");
        }
    }

    fn sample(&mut self, image: ImageType, [handle, coordinate]: [Value; 2], texel: &Texel) {
        let (lanes, axes) = (image.coordinates(), image.axes());
        if image.compare {
            self.need_shadow_level(image, texel);
        }
        let level = texel.lod.map(|_| "Lod").or(texel.ddx.map(|_| "Grad"));
        put!(self, "texture", level, texel.offset.map(|_| "Offset"), texel.min_lod.map(|_| "ClampARB"));
        put!(self, b'(', handle, ", ");
        let coordinate = As(coordinate, floats(lanes));
        match texel.reference {
            // The reference follows the coordinate while a vector has room, and never comes before the third lane.
            Some(reference) if lanes < 4 => {
                let gap = (lanes == 1).then_some("0.0, ");
                put!(self, floats((lanes + 1).max(3)), b'(', coordinate, ", ", gap, reference, b')');
            }
            reference => put!(self, coordinate, argument(reference, Type::F32)),
        }
        put!(
            self,
            argument(texel.lod, Type::F32),
            argument(texel.ddx, floats(axes)),
            argument(texel.ddy, floats(axes))
        );
        put!(self, argument(texel.offset, integers(axes)));
        put!(self, argument(texel.min_lod, Type::F32), argument(texel.bias, Type::F32));
    }

    /// GLSL 4.50 lacks some ways to choose the level of a depth texture whose coordinate has three lanes or more.
    fn need_shadow_level(&mut self, image: ImageType, texel: &Texel) {
        let is_biased = texel.bias.is_some() && image.dimension != Dimension::Cube;
        if image.dimension == Dimension::CubeArray && texel.ddx.is_some() {
            self.refuse("gradients for an array of depth cubes");
        } else if image.coordinates() >= 3 && is_biased && texel.min_lod.is_some() {
            self.refuse("a bias with a lowest level for layers of depths");
        } else if image.coordinates() >= 3 && (is_biased || texel.lod.is_some()) {
            self.require("GL_EXT_texture_shadow_lod");
        }
    }

    fn gather(&mut self, image: ImageType, [handle, coordinate]: [Value; 2], texel: &Texel) {
        let program = self.program;
        put!(self, "textureGather", texel.offset.map(|_| "Offset"), texel.offsets.map(|_| "Offsets"));
        put!(self, b'(', handle, ", ", As(coordinate, floats(image.coordinates())));
        put!(self, argument(texel.reference, Type::F32), argument(texel.offset, integers(2)));
        match texel.offsets.map(|offsets| program.operands(offsets)) {
            Some(four @ [_, _, _, _]) => {
                put!(self, ", ivec2[](", List(four.iter().map(|&offset| As(offset, integers(2)))), b')');
            }
            Some(_) => put!(self, ", ivec2[](", List(["ivec2(0)"; 4]), b')'),
            None => {}
        }
        put!(self, argument(texel.channel, Type::I32));
    }

    fn unfiltered(&mut self, op: Op, image: ImageType, [handle, coordinate]: [Value; 2], texel: &Texel) {
        let (program, sample) = (self.program, argument(texel.sample, Type::I32));
        let function = match op {
            _ if image.usage == ImageUse::Attachment => return put!(self, "subpassLoad(", handle, sample),
            Op::Fetch => "texelFetch",
            Op::ImageRead => "imageLoad",
            _ => "imageStore",
        };
        if image.compare && (!self.is_vulkan() || program.inst(handle).op == Op::ImageOf) {
            self.refuse("a fetch from a texture that compares depths");
        }
        put!(self, function, texel.offset.map(|_| "Offset"), b'(', handle);
        put!(self, ", ", As(coordinate, integers(image.coordinates())), sample, argument(texel.lod, Type::I32));
        let has_levels = op == Op::Fetch && sample.is_none() && image.dimension != Dimension::Buffer;
        put!(
            self,
            (has_levels && texel.lod.is_none()).then_some(", 0"),
            argument(texel.offset, integers(image.axes()))
        );
        if let Some(value) = texel.value {
            let ty = program.type_of(value);
            put!(self, ", ");
            self.yielding(ty.with_lanes(4), ty, |this| put!(this, value, &", 0, 0, 0"[..3 * (4 - ty.lanes())]));
        }
    }
}

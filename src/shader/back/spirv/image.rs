//! Image accesses.

use rspirv::spirv::{ImageOperands as With, Op as S};

use super::{Id, Writer};
use crate::shader::{
    Dimension,
    back::needs::Needs,
    ir::{Inst, Op, Value},
};

impl Writer<'_> {
    /// The id of an image, a sampler or both. SPIR-V wants each loaded and paired in the very block that uses it.
    pub(super) fn handle(&mut self, handle: Value) -> Id {
        let latest = self.out.ids[handle.index()];
        if latest >= self.first_of_block {
            return latest;
        }
        let (program, ty) = (self.program, self.program.type_of(handle));
        let id = match (program.inst(handle).op, program.operands(handle)) {
            (Op::Combine, &[image, sampler]) => {
                let parts = [self.handle(image), self.handle(sampler)];
                self.compute(S::SampledImage, ty, parts, &[])
            }
            (Op::ImageOf, &[combined]) => {
                let combined = self.handle(combined);
                // A texel buffer is never declared with a sampler.
                if program.image_type(ty).is_some_and(|image| image.dimension == Dimension::Buffer) {
                    self.out.ids[handle.index()] = combined;
                    return combined;
                }
                self.compute(S::Image, ty, [combined], &[])
            }
            (_, pointer) => self.compute(S::Load, ty, [], pointer),
        };
        self.define(handle, id);
        id
    }

    pub(super) fn texel_access(&mut self, access: Value, inst: &Inst, image: Value, coordinate: Value) -> Id {
        let (program, texel) = (self.program, self.program.texel(access));
        let opcode = match (inst.op, texel.reference.is_some(), texel.is_implicit()) {
            (Op::Sample, false, true) => S::ImageSampleImplicitLod,
            (Op::Sample, false, false) => S::ImageSampleExplicitLod,
            (Op::Sample, true, true) => S::ImageSampleDrefImplicitLod,
            (Op::Sample, true, false) => S::ImageSampleDrefExplicitLod,
            (Op::Gather, false, _) => S::ImageGather,
            (Op::Gather, true, _) => S::ImageDrefGather,
            (Op::Fetch, ..) => S::ImageFetch,
            (Op::ImageRead, ..) => S::ImageRead,
            _ => S::ImageWrite,
        };
        self.need_texel(access, &texel);
        let fixed_offset = texel.offset.is_none_or(|offset| program.inst(offset).is_global());
        let optional = [
            (With::BIAS, texel.bias),
            (With::LOD, texel.lod),
            (With::GRAD, texel.ddx),
            (With::GRAD, texel.ddy),
            (if fixed_offset { With::CONST_OFFSET } else { With::OFFSET }, texel.offset),
            (With::CONST_OFFSETS, texel.offsets),
            (With::SAMPLE, texel.sample),
            (With::MIN_LOD, texel.min_lod),
        ];
        let mask = optional.iter().fold(0, |mask, (bit, operand)| operand.map_or(mask, |_| mask | bit.bits()));

        let image = self.handle(image);
        let (start, id) = self.open(opcode, inst.ty);
        self.out.code.words.push(image);
        self.push_ids(&[coordinate]);
        self.push_ids(texel.reference.or(texel.channel).or(texel.value).as_slice());
        if mask != 0 {
            self.out.code.words.push(mask);
            optional.iter().for_each(|(_, operand)| self.push_ids(operand.as_slice()));
        }
        self.out.code.close(start);
        id
    }
}

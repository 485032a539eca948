//! Image accesses.

use rspirv::spirv::{ImageOperands as With, Op as S};

use super::{Id, Writer};
use crate::shader::{
    back::needs::Needs,
    ir::{Inst, Op, Value},
};

impl Writer<'_> {
    /// The id of an image. SPIR-V wants an image paired with its sampler in the very block that uses the pair.
    pub(super) fn image_operand(&mut self, image: Value) -> Id {
        let (program, inst) = (self.program, self.program.inst(image));
        if inst.op == Op::Combine {
            let id = self.compute(S::SampledImage, inst.ty, [], program.operands(image));
            self.define(image, id);
        }
        self.id(image)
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

        let image = self.image_operand(image);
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

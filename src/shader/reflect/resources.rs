//! The descriptors of an entry point.

use rspirv::spirv::{Decoration, Dim, ImageFormat, Op, StorageClass};

use super::index::Index;
use super::types::Variable;
use super::usage::Usage;
use super::words::{Inst, malformed};
use crate::shader::ir::vulkan_format;
use crate::shader::{DescriptorClass, Dimension, Error, ImageShape, Resource, Source};

/// The bindings that `variables` need, in order.
pub(super) fn bindings(index: &Index<'_>, usage: &Usage, variables: &[Variable]) -> Result<Vec<Resource>, Error> {
    let mut declared = Vec::new();
    for &variable in variables {
        let Some(mut resource) = index.resource(variable)? else { continue };
        if let Some(image) = &mut resource.image {
            image.compare = usage.compared.contains(&variable.id);
        }
        declared.push(resource);
    }
    Resource::merge_aliases(&mut declared);
    Ok(declared)
}

impl Index<'_> {
    /// The binding that `variable` declares, if it is a descriptor.
    pub fn resource(&self, variable: Variable) -> Result<Option<Resource>, Error> {
        let Variable { id, class: storage, ty } = variable;
        match storage {
            // A descriptor heap has no binding.
            _ if self.has(id, Decoration::BuiltIn) => return Ok(None),
            StorageClass::UniformConstant | StorageClass::Uniform | StorageClass::StorageBuffer => {}
            StorageClass::AtomicCounter => malformed!("%{id} is an atomic counter, which Vulkan does not have"),
            _ => return Ok(None),
        }
        let element = self.innermost(ty)?;
        let (class, image) = match (storage, element.op()) {
            (StorageClass::StorageBuffer, _) => (DescriptorClass::StorageBuffer, None),
            (StorageClass::Uniform, _) if self.has(element.word(1), Decoration::BufferBlock) => {
                (DescriptorClass::StorageBuffer, None)
            }
            (StorageClass::Uniform, _) => (DescriptorClass::UniformBuffer, None),
            (_, Op::TypeSampler) => (DescriptorClass::Sampler, None),
            (_, Op::TypeAccelerationStructureKHR) => (DescriptorClass::AccelerationStructure, None),
            (_, Op::TypeImage) => self.image(element, DescriptorClass::SampledImage)?,
            (_, Op::TypeSampledImage) => {
                self.image(self.definition(element.word(2)), DescriptorClass::CombinedImageSampler)?
            }
            _ => malformed!("%{id} is a uniform outside a block, which Vulkan does not have"),
        };
        let place = [Decoration::DescriptorSet, Decoration::Binding].map(|which| self.decoration(id, None, which));
        let [Some(set), Some(binding)] = place else { malformed!("the descriptor %{id} lacks a set or a binding") };
        let is_storage = matches!(
            class,
            DescriptorClass::StorageBuffer | DescriptorClass::StorageImage | DescriptorClass::StorageTexelBuffer
        );
        let written = is_storage && !self.is_read_only(id, element);
        Ok(Some(Resource { set, binding, class, count: self.count(ty)?, source: Source::Declared, image, written }))
    }

    /// The number of descriptors in `ty`, or 0 where the pipeline's layout or specialization decides it.
    fn count(&self, ty: u32) -> Result<u32, Error> {
        let (mut ty, mut count) = (self.definition(ty), 1u32);
        while ty.op() == Op::TypeArray {
            let length = self.definition(ty.word(3));
            if length.op() != Op::Constant {
                return Ok(0);
            }
            match count.checked_mul(length.word(3)) {
                Some(product @ 1..) => (ty, count) = (self.definition(ty.word(2)), product),
                _ => malformed!("the array type %{} has an impossible length", ty.word(1)),
            }
        }
        Ok(if ty.op() == Op::TypeRuntimeArray { 0 } else { count })
    }

    fn is_read_only(&self, variable: u32, ty: Inst<'_>) -> bool {
        let is_marked = |member| self.decoration(ty.word(1), Some(member), Decoration::NonWritable).is_some();
        self.has(variable, Decoration::NonWritable)
            || ty.op() == Op::TypeStruct && (0..ty.tail(2).len() as u32).all(is_marked)
    }

    /// The class and view of an `OpTypeImage`. `sampled` is its class if it is an ordinary texture.
    fn image(&self, ty: Inst<'_>, sampled: DescriptorClass) -> Result<(DescriptorClass, Option<ImageShape>), Error> {
        let (Op::TypeImage, &[_, id, texel, dim, _, arrayed, multisampled, usage, format, ..]) = (ty.op(), ty.words)
        else {
            malformed!("a sampled image holds something other than an image");
        };
        let dim = Dim::from_u32(dim);
        let dimension = match (dim, arrayed != 0, multisampled != 0) {
            (Some(Dim::Dim1D), false, _) => Dimension::D1,
            (Some(Dim::Dim1D), true, _) => Dimension::D1Array,
            (Some(Dim::Dim2D | Dim::DimSubpassData), false, false) => Dimension::D2,
            (Some(Dim::Dim2D | Dim::DimSubpassData), true, false) => Dimension::D2Array,
            (Some(Dim::Dim2D | Dim::DimSubpassData), false, true) => Dimension::D2Multisample,
            (Some(Dim::Dim2D | Dim::DimSubpassData), true, true) => Dimension::D2MultisampleArray,
            (Some(Dim::Dim3D), ..) => Dimension::D3,
            (Some(Dim::DimCube), false, _) => Dimension::Cube,
            (Some(Dim::DimCube), true, _) => Dimension::CubeArray,
            (Some(Dim::DimBuffer), ..) => Dimension::Buffer,
            _ => malformed!("the image type %{id} has a dimension that Vulkan does not have"),
        };
        let is_storage = usage == 2;
        let class = match dim {
            Some(Dim::DimSubpassData) => DescriptorClass::InputAttachment,
            Some(Dim::DimBuffer) if is_storage => DescriptorClass::StorageTexelBuffer,
            Some(Dim::DimBuffer) => DescriptorClass::UniformTexelBuffer,
            _ if is_storage => DescriptorClass::StorageImage,
            _ => sampled,
        };
        let Some(format) = ImageFormat::from_u32(format) else { malformed!("%{id} has an unknown format") };
        let (numeric, format) = (self.scalar(texel)?.0, if is_storage { vulkan_format(format) } else { 0 });
        Ok((class, Some(ImageShape { dimension, numeric, compare: false, format })))
    }
}

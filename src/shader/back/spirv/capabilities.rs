//! What each capability asks of the device.

use rspirv::spirv::{BuiltIn, Capability as C};

use super::Writer;
use crate::shader::{DescriptorClass, Error, Features as F, Stage};

/// The feature that a capability needs, with its name in Vulkan. `None` stands for one that [`F`] cannot have.
fn feature(capability: C) -> (Option<F>, &'static str) {
    let (feature, name) = match capability {
        C::Float16 => (F::FLOAT16, "shaderFloat16"),
        C::Float64 => (F::FLOAT64, "shaderFloat64"),
        C::Int8 => (F::INT8, "shaderInt8"),
        C::Int16 => (F::INT16, "shaderInt16"),
        C::Int64 => (F::INT64, "shaderInt64"),
        C::DemoteToHelperInvocation => (F::DEMOTE, "shaderDemoteToHelperInvocation"),
        C::DrawParameters => (F::DRAW_PARAMETERS, "shaderDrawParameters"),
        C::Geometry => (F::GEOMETRY, "geometryShader"),
        C::Tessellation => (F::TESSELLATION, "tessellationShader"),
        C::GeometryPointSize | C::TessellationPointSize => {
            (F::LATE_POINT_SIZE, "shaderTessellationAndGeometryPointSize")
        }
        C::ClipDistance => (F::CLIP_DISTANCE, "shaderClipDistance"),
        C::CullDistance => (F::CULL_DISTANCE, "shaderCullDistance"),
        C::ImageGatherExtended => (F::GATHER_EXTENDED, "shaderImageGatherExtended"),
        C::StorageImageReadWithoutFormat => (F::READ_WITHOUT_FORMAT, "shaderStorageImageReadWithoutFormat"),
        C::StorageImageWriteWithoutFormat => (F::WRITE_WITHOUT_FORMAT, "shaderStorageImageWriteWithoutFormat"),
        C::StorageImageMultisample | C::ImageMSArray => (F::MULTISAMPLE_STORAGE, "shaderStorageImageMultisample"),
        C::MinLod => (F::MIN_LOD, "shaderResourceMinLod"),
        C::SampledCubeArray | C::ImageCubeArray => (F::CUBE_ARRAY, "imageCubeArray"),
        C::SampleRateShading | C::InterpolationFunction => (F::SAMPLE_SHADING, "sampleRateShading"),
        C::MultiViewport => (F::MULTI_VIEWPORT, "multiViewport"),
        C::ShaderViewportIndexLayerEXT => (F::EARLY_LAYER, "VK_EXT_shader_viewport_index_layer"),
        C::TransformFeedback => (F::TRANSFORM_FEEDBACK, "transformFeedback"),
        C::GeometryStreams => (F::GEOMETRY_STREAMS, "geometryStreams"),
        C::GroupNonUniformVote => (F::SUBGROUP_VOTE, "VK_SUBGROUP_FEATURE_VOTE_BIT"),
        C::GroupNonUniformBallot => (F::SUBGROUP_BALLOT, "VK_SUBGROUP_FEATURE_BALLOT_BIT"),
        C::GroupNonUniformShuffle | C::GroupNonUniformShuffleRelative => {
            (F::SUBGROUP_SHUFFLE, "VK_SUBGROUP_FEATURE_SHUFFLE_BIT")
        }
        C::GroupNonUniformQuad => (F::SUBGROUP_QUAD, "VK_SUBGROUP_FEATURE_QUAD_BIT"),
        C::GroupNonUniformArithmetic | C::GroupNonUniformClustered => {
            (F::SUBGROUP_ARITHMETIC, "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT")
        }
        C::SampleMaskPostDepthCoverage => (F::POST_DEPTH_COVERAGE, "VK_EXT_post_depth_coverage"),
        C::StorageBuffer8BitAccess => (F::STORAGE_8BIT, "storageBuffer8BitAccess"),
        C::StorageBuffer16BitAccess => (F::STORAGE_16BIT, "storageBuffer16BitAccess"),
        C::UniformAndStorageBuffer8BitAccess => return (None, "uniformAndStorageBuffer8BitAccess"),
        C::UniformAndStorageBuffer16BitAccess => return (None, "uniformAndStorageBuffer16BitAccess"),
        C::StoragePushConstant8 => return (None, "storagePushConstant8"),
        C::StoragePushConstant16 => return (None, "storagePushConstant16"),
        C::StorageInputOutput16 => return (None, "storageInputOutput16"),
        C::Int64ImageEXT => return (None, "shaderImageInt64Atomics"),
        // Every device has the rest, or whoever asks for them has checked a finer condition.
        _ => (F::empty(), ""),
    };
    (Some(feature), name)
}

/// The extension that brings a capability, and the minor version of SPIR-V from which it is not needed.
pub(super) fn extension(capability: C) -> Option<(&'static str, u8)> {
    Some(match capability {
        C::DemoteToHelperInvocation => ("SPV_EXT_demote_to_helper_invocation", 6),
        C::ShaderViewportIndexLayerEXT => ("SPV_EXT_shader_viewport_index_layer", u8::MAX),
        C::SampleMaskPostDepthCoverage => ("SPV_KHR_post_depth_coverage", u8::MAX),
        C::StorageBuffer8BitAccess => ("SPV_KHR_8bit_storage", 5),
        C::DenormPreserve | C::DenormFlushToZero | C::SignedZeroInfNanPreserve | C::RoundingModeRTE => {
            ("SPV_KHR_float_controls", 4)
        }
        _ if (C::ShaderNonUniform as u32..=C::StorageTexelBufferArrayNonUniformIndexing as u32)
            .contains(&(capability as u32)) =>
        {
            ("SPV_EXT_descriptor_indexing", 5)
        }
        _ => return None,
    })
}

impl Writer<'_> {
    /// Declares a capability, and fails unless the device has it.
    pub(super) fn need(&mut self, capability: C) {
        if self.out.capabilities.contains(&capability) {
            return;
        }
        self.out.capabilities.push(capability);
        let (feature, name) = feature(capability);
        self.need_feature(feature, name);
        let is_subgroup = (C::GroupNonUniform as u32..=C::GroupNonUniformQuad as u32).contains(&(capability as u32));
        let stage = self.program.stage();
        if is_subgroup && self.program.options().subgroup_stages >> stage as u8 & 1 == 0 {
            self.fail(Error::MissingFeature(format!("subgroupSupportedStages for the {stage:?} stage")));
        }
    }

    pub(super) fn need_feature(&mut self, feature: Option<F>, name: &str) {
        if !self.has(feature) {
            self.fail(Error::MissingFeature(name.to_owned()));
        }
    }

    pub(super) fn has(&self, feature: Option<F>) -> bool {
        feature.is_some_and(|feature| self.program.options().features.contains(feature))
    }

    /// Declares what an index into an array of `class` needs.
    pub(super) fn need_indexing(&mut self, class: DescriptorClass, non_uniform: bool) {
        use DescriptorClass::*;
        let (dynamic, any) = match class {
            Sampler | CombinedImageSampler | SampledImage => {
                (C::SampledImageArrayDynamicIndexing, C::SampledImageArrayNonUniformIndexing)
            }
            StorageImage => (C::StorageImageArrayDynamicIndexing, C::StorageImageArrayNonUniformIndexing),
            UniformTexelBuffer => {
                (C::UniformTexelBufferArrayDynamicIndexing, C::UniformTexelBufferArrayNonUniformIndexing)
            }
            StorageTexelBuffer => {
                (C::StorageTexelBufferArrayDynamicIndexing, C::StorageTexelBufferArrayNonUniformIndexing)
            }
            UniformBuffer => (C::UniformBufferArrayDynamicIndexing, C::UniformBufferArrayNonUniformIndexing),
            StorageBuffer => (C::StorageBufferArrayDynamicIndexing, C::StorageBufferArrayNonUniformIndexing),
            InputAttachment => (C::InputAttachmentArrayDynamicIndexing, C::InputAttachmentArrayNonUniformIndexing),
            AccelerationStructure => return,
        };
        self.need(dynamic);
        if non_uniform {
            self.need(C::ShaderNonUniform);
            self.need(any);
        }
    }

    /// Declares what a built-in needs. A block lists members that the code may never touch, so for a member a feature
    /// that is missing is no error.
    pub(super) fn need_built_in(&mut self, built_in: BuiltIn, is_member: bool) {
        use BuiltIn::*;
        let stage = self.program.stage();
        let capabilities: &[C] = match (built_in, stage) {
            (ClipDistance, _) => &[C::ClipDistance],
            (CullDistance, _) => &[C::CullDistance],
            (PointSize, Stage::Geometry) => &[C::GeometryPointSize],
            (PointSize, Stage::TessControl | Stage::TessEval) => &[C::TessellationPointSize],
            (Layer | PrimitiveId, Stage::Fragment) => &[C::Geometry],
            (Layer | ViewportIndex, Stage::Vertex | Stage::TessEval) => {
                &[C::MultiViewport, C::ShaderViewportIndexLayerEXT]
            }
            (ViewportIndex, _) => &[C::MultiViewport],
            (SampleId | SamplePosition, _) => &[C::SampleRateShading],
            (BaseVertex | BaseInstance | DrawIndex, _) => &[C::DrawParameters],
            (SubgroupSize | SubgroupLocalInvocationId | SubgroupId | NumSubgroups, _) => &[C::GroupNonUniform],
            (SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask, _) => {
                &[C::GroupNonUniformBallot]
            }
            (ViewIndex, _) => &[C::MultiView],
            (DeviceIndex, _) => &[C::DeviceGroup],
            _ if built_in as u32 <= InstanceIndex as u32 => &[],
            _ => return self.fail(Error::Unimplemented(format!("the built-in {built_in:?}"))),
        };
        for &capability in capabilities {
            if !is_member || self.has(feature(capability).0) {
                self.need(capability);
            }
        }
    }
}

//! What SPIR-V's capabilities need of a device, for modules that are written and for those that pass through.

use rspirv::spirv::Capability as C;

use super::{DescriptorClass, Error, Features as F};

/// The features of which `capability` needs one, and the name in Vulkan to report. `None` where every device has it, or
/// where [`F`] does not say.
pub(super) fn feature(capability: C) -> Option<(F, &'static str)> {
    Some(match capability {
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
        C::UniformAndStorageBuffer8BitAccess => (F::UNIFORM_8BIT, "uniformAndStorageBuffer8BitAccess"),
        C::UniformAndStorageBuffer16BitAccess => (F::UNIFORM_16BIT, "uniformAndStorageBuffer16BitAccess"),
        C::StoragePushConstant8 => (F::PUSH_8BIT, "storagePushConstant8"),
        C::StoragePushConstant16 => (F::PUSH_16BIT, "storagePushConstant16"),
        C::StorageInputOutput16 => (F::VARYING_16BIT, "storageInputOutput16"),
        C::Int64Atomics => (F::BUFFER_INT64_ATOMICS | F::SHARED_INT64_ATOMICS, "shaderBufferInt64Atomics"),
        C::StencilExportEXT => (F::STENCIL_EXPORT, "VK_EXT_shader_stencil_export"),
        C::FragmentBarycentricKHR => (F::BARYCENTRICS, "fragmentShaderBarycentric"),
        C::FragmentShaderPixelInterlockEXT => (F::PIXEL_INTERLOCK, "fragmentShaderPixelInterlock"),
        C::FragmentShaderSampleInterlockEXT => (F::SAMPLE_INTERLOCK, "fragmentShaderSampleInterlock"),
        _ => return None,
    })
}

/// The feature that lets floats of this width behave as `control` says, where [`F`] has it.
pub(super) fn float_feature(control: C, width: u32) -> Option<F> {
    let features = match control {
        C::DenormPreserve => [F::KEEP_DENORMALS_16, F::KEEP_DENORMALS_32, F::KEEP_DENORMALS_64].map(Some),
        C::DenormFlushToZero => [None, Some(F::FLUSH_DENORMALS_32), None],
        C::RoundingModeRTE => [F::ROUND_TO_EVEN_16, F::ROUND_TO_EVEN_32, F::ROUND_TO_EVEN_64].map(Some),
        _ => [F::PRESERVE_SPECIALS_16, F::PRESERVE_SPECIALS_32, F::PRESERVE_SPECIALS_64].map(Some),
    };
    features[[16, 32, 64].iter().position(|&known| known == width)?]
}

/// The error for a device on which floats of this width cannot behave as `control` says.
pub(super) fn missing_float_control(control: C, width: u32) -> Error {
    Error::MissingFeature(format!("shader{control:?}Float{width}"))
}

/// The capabilities for a dynamically uniform index into an array of `class`, and for any index.
pub(super) fn indexing(class: DescriptorClass) -> Option<[C; 2]> {
    use DescriptorClass::*;
    Some(match class {
        Sampler | CombinedImageSampler | SampledImage => {
            [C::SampledImageArrayDynamicIndexing, C::SampledImageArrayNonUniformIndexing]
        }
        StorageImage => [C::StorageImageArrayDynamicIndexing, C::StorageImageArrayNonUniformIndexing],
        UniformTexelBuffer => [C::UniformTexelBufferArrayDynamicIndexing, C::UniformTexelBufferArrayNonUniformIndexing],
        StorageTexelBuffer => [C::StorageTexelBufferArrayDynamicIndexing, C::StorageTexelBufferArrayNonUniformIndexing],
        UniformBuffer => [C::UniformBufferArrayDynamicIndexing, C::UniformBufferArrayNonUniformIndexing],
        StorageBuffer => [C::StorageBufferArrayDynamicIndexing, C::StorageBufferArrayNonUniformIndexing],
        InputAttachment => [C::InputAttachmentArrayDynamicIndexing, C::InputAttachmentArrayNonUniformIndexing],
        AccelerationStructure => return None,
    })
}

/// The error for a device that cannot index an array of `class` at all or, if `non_uniform`, with a varying index.
pub(super) fn missing_indexing(class: DescriptorClass, non_uniform: bool) -> Error {
    let class = match class {
        DescriptorClass::Sampler | DescriptorClass::CombinedImageSampler => DescriptorClass::SampledImage,
        class => class,
    };
    Error::MissingFeature(format!("shader{class:?}Array{}Indexing", if non_uniform { "NonUniform" } else { "Dynamic" }))
}

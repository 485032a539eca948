//! Checks that the device has what a module needs, and names in Vulkan's words what it lacks.

use rspirv::spirv::{Capability, ExecutionMode};

use super::index::{Entry, Index};
use super::types::Variable;
use super::usage::Usage;
use crate::shader::{DescriptorClass, Error, Features, Options, Stage};

/// Something that [`Options`] says whether the device has.
enum Need {
    /// Any one of these features, and the name to report.
    Feature(Features, &'static str),
    DynamicIndexing(DescriptorClass),
    NonUniformIndexing(DescriptorClass),
}

impl Need {
    fn check(self, options: &Options) -> Result<(), Error> {
        let name = match self {
            Self::Feature(features, name) if !options.features.intersects(features) => name.to_owned(),
            Self::DynamicIndexing(class) if !options.dynamic_indexing.contains(class) => {
                format!("shader{:?}ArrayDynamicIndexing", indexing_class(class))
            }
            Self::NonUniformIndexing(class) if !options.non_uniform_indexing.contains(class) => {
                format!("shader{:?}ArrayNonUniformIndexing", indexing_class(class))
            }
            _ => return Ok(()),
        };
        Err(Error::MissingFeature(name))
    }
}

/// The class that the indexing features of `class` are named after.
fn indexing_class(class: DescriptorClass) -> DescriptorClass {
    match class {
        DescriptorClass::Sampler | DescriptorClass::CombinedImageSampler => DescriptorClass::SampledImage,
        _ => class,
    }
}

/// Checks the module's version and capabilities, and the entry point's execution modes and use of descriptors.
pub(super) fn check(
    index: &Index<'_>,
    entry: &Entry<'_>,
    usage: &Usage,
    variables: &[Variable],
    options: &Options,
) -> Result<(), Error> {
    let minor = index.minor_version();
    if minor > options.spirv_minor {
        return Err(Error::MissingFeature(match minor {
            4 => "VK_KHR_spirv_1_4".into(),
            5 | 6 => format!("Vulkan 1.{} (for SPIR-V 1.{minor})", minor - 3),
            _ => format!("SPIR-V 1.{minor}"),
        }));
    }
    let capabilities = index.capabilities().filter_map(|number| capability(Capability::from_u32(number)?, options));
    let modes = index.execution_modes(entry);
    let modes = modes.filter_map(|inst| float_control(ExecutionMode::from_u32(inst.word(2))?, inst.word(3)));
    capabilities.chain(modes).try_for_each(|need| need.check(options))?;

    for &variable in variables {
        let Some(resource) = index.resource(variable)? else { continue };
        // glslang declares no capability for a dynamically uniform index, but Vulkan wants the feature all the same.
        let is_indexed = resource.count != 1 && usage.indexed.contains(&variable.id);
        if is_indexed && resource.class != DescriptorClass::AccelerationStructure {
            Need::DynamicIndexing(resource.class).check(options)?;
        }
        match entry.stage.filter(|_| resource.written) {
            None | Some(Stage::Compute) => {}
            Some(Stage::Fragment) => {
                Need::Feature(Features::FRAGMENT_STORES, "fragmentStoresAndAtomics").check(options)?;
            }
            Some(_) => Need::Feature(Features::VERTEX_STORES, "vertexPipelineStoresAndAtomics").check(options)?,
        }
    }
    Ok(())
}

/// What a capability needs, where [`Options`] models it.
fn capability(capability: Capability, options: &Options) -> Option<Need> {
    use {Capability as C, DescriptorClass as D, Features as F};
    let dynamic = |class| Some(Need::DynamicIndexing(class));
    let non_uniform = |class| Some(Need::NonUniformIndexing(class));
    let (features, name) = match capability {
        C::Geometry => (F::GEOMETRY, "geometryShader"),
        C::Tessellation => (F::TESSELLATION, "tessellationShader"),
        C::Float16 => (F::FLOAT16, "shaderFloat16"),
        C::Float64 => (F::FLOAT64, "shaderFloat64"),
        C::Int8 => (F::INT8, "shaderInt8"),
        C::Int16 => (F::INT16, "shaderInt16"),
        C::Int64 => (F::INT64, "shaderInt64"),
        C::Int64Atomics => (F::BUFFER_INT64_ATOMICS | F::SHARED_INT64_ATOMICS, "shaderBufferInt64Atomics"),
        C::TessellationPointSize | C::GeometryPointSize => {
            (F::LATE_POINT_SIZE, "shaderTessellationAndGeometryPointSize")
        }
        C::ImageGatherExtended => (F::GATHER_EXTENDED, "shaderImageGatherExtended"),
        C::StorageImageMultisample | C::ImageMSArray => (F::MULTISAMPLE_STORAGE, "shaderStorageImageMultisample"),
        C::ClipDistance => (F::CLIP_DISTANCE, "shaderClipDistance"),
        C::CullDistance => (F::CULL_DISTANCE, "shaderCullDistance"),
        C::ImageCubeArray | C::SampledCubeArray => (F::CUBE_ARRAY, "imageCubeArray"),
        C::SampleRateShading | C::InterpolationFunction => (F::SAMPLE_SHADING, "sampleRateShading"),
        C::MinLod => (F::MIN_LOD, "shaderResourceMinLod"),
        // From Vulkan 1.3 each format says for itself whether it allows these.
        C::StorageImageReadWithoutFormat | C::StorageImageWriteWithoutFormat if options.spirv_minor >= 6 => {
            return None;
        }
        C::StorageImageReadWithoutFormat => (F::READ_WITHOUT_FORMAT, "shaderStorageImageReadWithoutFormat"),
        C::StorageImageWriteWithoutFormat => (F::WRITE_WITHOUT_FORMAT, "shaderStorageImageWriteWithoutFormat"),
        C::MultiViewport => (F::MULTI_VIEWPORT, "multiViewport"),
        C::ShaderViewportIndexLayerEXT => (F::EARLY_LAYER, "VK_EXT_shader_viewport_index_layer"),
        C::TransformFeedback => (F::TRANSFORM_FEEDBACK, "transformFeedback"),
        C::GeometryStreams => (F::GEOMETRY_STREAMS, "geometryStreams"),
        C::DrawParameters => (F::DRAW_PARAMETERS, "shaderDrawParameters"),
        C::DemoteToHelperInvocation => (F::DEMOTE, "shaderDemoteToHelperInvocation"),
        C::SampleMaskPostDepthCoverage => (F::POST_DEPTH_COVERAGE, "VK_EXT_post_depth_coverage"),
        C::StorageBuffer8BitAccess => (F::STORAGE_8BIT, "storageBuffer8BitAccess"),
        C::StorageBuffer16BitAccess => (F::STORAGE_16BIT, "storageBuffer16BitAccess"),
        C::GroupNonUniformVote => (F::SUBGROUP_VOTE, "VK_SUBGROUP_FEATURE_VOTE_BIT"),
        C::GroupNonUniformBallot => (F::SUBGROUP_BALLOT, "VK_SUBGROUP_FEATURE_BALLOT_BIT"),
        C::GroupNonUniformShuffle => (F::SUBGROUP_SHUFFLE, "VK_SUBGROUP_FEATURE_SHUFFLE_BIT"),
        C::GroupNonUniformQuad => (F::SUBGROUP_QUAD, "VK_SUBGROUP_FEATURE_QUAD_BIT"),
        C::GroupNonUniformArithmetic => (F::SUBGROUP_ARITHMETIC, "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT"),
        C::UniformBufferArrayDynamicIndexing => return dynamic(D::UniformBuffer),
        C::SampledImageArrayDynamicIndexing => return dynamic(D::SampledImage),
        C::StorageBufferArrayDynamicIndexing => return dynamic(D::StorageBuffer),
        C::StorageImageArrayDynamicIndexing => return dynamic(D::StorageImage),
        C::InputAttachmentArrayDynamicIndexing => return dynamic(D::InputAttachment),
        C::UniformTexelBufferArrayDynamicIndexing => return dynamic(D::UniformTexelBuffer),
        C::StorageTexelBufferArrayDynamicIndexing => return dynamic(D::StorageTexelBuffer),
        C::UniformBufferArrayNonUniformIndexing => return non_uniform(D::UniformBuffer),
        C::SampledImageArrayNonUniformIndexing => return non_uniform(D::SampledImage),
        C::StorageBufferArrayNonUniformIndexing => return non_uniform(D::StorageBuffer),
        C::StorageImageArrayNonUniformIndexing => return non_uniform(D::StorageImage),
        C::InputAttachmentArrayNonUniformIndexing => return non_uniform(D::InputAttachment),
        C::UniformTexelBufferArrayNonUniformIndexing => return non_uniform(D::UniformTexelBuffer),
        C::StorageTexelBufferArrayNonUniformIndexing => return non_uniform(D::StorageTexelBuffer),
        _ => return None,
    };
    Some(Need::Feature(features, name))
}

/// What an execution mode for floats of this width needs, where [`Options`] models it.
fn float_control(mode: ExecutionMode, bits: u32) -> Option<Need> {
    use {ExecutionMode as M, Features as F};
    let (features, name) = match (mode, bits) {
        (M::SignedZeroInfNanPreserve, 16) => (F::PRESERVE_SPECIALS_16, "shaderSignedZeroInfNanPreserveFloat16"),
        (M::SignedZeroInfNanPreserve, 32) => (F::PRESERVE_SPECIALS_32, "shaderSignedZeroInfNanPreserveFloat32"),
        (M::SignedZeroInfNanPreserve, 64) => (F::PRESERVE_SPECIALS_64, "shaderSignedZeroInfNanPreserveFloat64"),
        (M::DenormPreserve, 16) => (F::KEEP_DENORMALS_16, "shaderDenormPreserveFloat16"),
        (M::DenormPreserve, 32) => (F::KEEP_DENORMALS_32, "shaderDenormPreserveFloat32"),
        (M::DenormPreserve, 64) => (F::KEEP_DENORMALS_64, "shaderDenormPreserveFloat64"),
        (M::DenormFlushToZero, 32) => (F::FLUSH_DENORMALS_32, "shaderDenormFlushToZeroFloat32"),
        (M::RoundingModeRTE, 16) => (F::ROUND_TO_EVEN_16, "shaderRoundingModeRTEFloat16"),
        (M::RoundingModeRTE, 32) => (F::ROUND_TO_EVEN_32, "shaderRoundingModeRTEFloat32"),
        (M::RoundingModeRTE, 64) => (F::ROUND_TO_EVEN_64, "shaderRoundingModeRTEFloat64"),
        _ => return None,
    };
    Some(Need::Feature(features, name))
}

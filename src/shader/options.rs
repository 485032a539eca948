//! What the target device lets a module use.

use bitflags::bitflags;
use serde::{Deserialize, Serialize};

use super::DescriptorClass;

bitflags! {
    /// Device features that change what a translator may emit. Only enabled features count.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Features: u64 {
        /// `shaderFloat16`.
        const FLOAT16 = 1 << 0;
        /// `shaderFloat64`.
        const FLOAT64 = 1 << 1;
        /// `shaderInt8`.
        const INT8 = 1 << 2;
        /// `shaderInt16`.
        const INT16 = 1 << 3;
        /// `shaderInt64`.
        const INT64 = 1 << 4;
        /// `shaderBufferInt64Atomics`.
        const BUFFER_INT64_ATOMICS = 1 << 5;
        /// `shaderSharedInt64Atomics`.
        const SHARED_INT64_ATOMICS = 1 << 6;
        /// `shaderDemoteToHelperInvocation`.
        const DEMOTE = 1 << 7;
        /// `shaderDrawParameters`.
        const DRAW_PARAMETERS = 1 << 8;
        /// `geometryShader`.
        const GEOMETRY = 1 << 9;
        /// `tessellationShader`.
        const TESSELLATION = 1 << 10;
        /// `shaderTessellationAndGeometryPointSize`.
        const LATE_POINT_SIZE = 1 << 11;
        /// `shaderClipDistance`.
        const CLIP_DISTANCE = 1 << 12;
        /// `shaderCullDistance`.
        const CULL_DISTANCE = 1 << 13;
        /// `shaderImageGatherExtended`.
        const GATHER_EXTENDED = 1 << 14;
        /// `shaderStorageImageReadWithoutFormat`.
        const READ_WITHOUT_FORMAT = 1 << 15;
        /// `shaderStorageImageWriteWithoutFormat`.
        const WRITE_WITHOUT_FORMAT = 1 << 16;
        /// `shaderStorageImageExtendedFormats`.
        const EXTENDED_IMAGE_FORMATS = 1 << 17;
        /// `shaderStorageImageMultisample`.
        const MULTISAMPLE_STORAGE = 1 << 18;
        /// `shaderResourceMinLod`.
        const MIN_LOD = 1 << 19;
        /// `imageCubeArray`.
        const CUBE_ARRAY = 1 << 20;
        /// `sampleRateShading`.
        const SAMPLE_SHADING = 1 << 21;
        /// `multiViewport`.
        const MULTI_VIEWPORT = 1 << 22;
        /// `VK_EXT_shader_viewport_index_layer`: a stage before geometry may write the layer and the viewport.
        const EARLY_LAYER = 1 << 23;
        /// `transformFeedback`.
        const TRANSFORM_FEEDBACK = 1 << 24;
        /// `geometryStreams`.
        const GEOMETRY_STREAMS = 1 << 25;
        /// `vertexPipelineStoresAndAtomics`.
        const VERTEX_STORES = 1 << 26;
        /// `fragmentStoresAndAtomics`.
        const FRAGMENT_STORES = 1 << 27;
        /// Subgroup votes.
        const SUBGROUP_VOTE = 1 << 28;
        /// Subgroup ballots and broadcasts.
        const SUBGROUP_BALLOT = 1 << 29;
        /// Subgroup shuffles.
        const SUBGROUP_SHUFFLE = 1 << 30;
        /// Subgroup quad operations.
        const SUBGROUP_QUAD = 1 << 31;
        /// Subgroup reductions and scans.
        const SUBGROUP_ARITHMETIC = 1 << 32;
        /// `shaderSignedZeroInfNanPreserveFloat16`.
        const PRESERVE_SPECIALS_16 = 1 << 33;
        /// `shaderSignedZeroInfNanPreserveFloat32`.
        const PRESERVE_SPECIALS_32 = 1 << 34;
        /// `shaderSignedZeroInfNanPreserveFloat64`.
        const PRESERVE_SPECIALS_64 = 1 << 35;
        /// `shaderDenormPreserveFloat16`.
        const KEEP_DENORMALS_16 = 1 << 36;
        /// `shaderDenormPreserveFloat32`.
        const KEEP_DENORMALS_32 = 1 << 37;
        /// `shaderDenormPreserveFloat64`.
        const KEEP_DENORMALS_64 = 1 << 38;
        /// `shaderDenormFlushToZeroFloat32`.
        const FLUSH_DENORMALS_32 = 1 << 39;
        /// `denormBehaviorIndependence` lets 32-bit floats differ from the other widths.
        const INDEPENDENT_DENORMALS = 1 << 40;
        /// `shaderRoundingModeRTEFloat16`.
        const ROUND_TO_EVEN_16 = 1 << 41;
        /// `shaderRoundingModeRTEFloat32`.
        const ROUND_TO_EVEN_32 = 1 << 42;
        /// `shaderRoundingModeRTEFloat64`.
        const ROUND_TO_EVEN_64 = 1 << 43;
        /// `VK_EXT_post_depth_coverage`.
        const POST_DEPTH_COVERAGE = 1 << 44;
        /// `storageBuffer8BitAccess`.
        const STORAGE_8BIT = 1 << 45;
        /// `storageBuffer16BitAccess`.
        const STORAGE_16BIT = 1 << 46;
        /// `uniformAndStorageBuffer8BitAccess`.
        const UNIFORM_8BIT = 1 << 47;
        /// `uniformAndStorageBuffer16BitAccess`.
        const UNIFORM_16BIT = 1 << 48;
        /// `storagePushConstant8`.
        const PUSH_8BIT = 1 << 49;
        /// `storagePushConstant16`.
        const PUSH_16BIT = 1 << 50;
        /// `storageInputOutput16`.
        const VARYING_16BIT = 1 << 51;
        /// `VK_EXT_shader_stencil_export`.
        const STENCIL_EXPORT = 1 << 52;
        /// `fragmentShaderBarycentric`.
        const BARYCENTRICS = 1 << 53;
        /// `fragmentShaderPixelInterlock`.
        const PIXEL_INTERLOCK = 1 << 54;
        /// `fragmentShaderSampleInterlock`.
        const SAMPLE_INTERLOCK = 1 << 55;
    }
}

/// A set of [`DescriptorClass`]es.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DescriptorClasses(u16);

impl DescriptorClasses {
    /// Every class.
    pub const ALL: Self = Self(u16::MAX);
    /// No class.
    pub const NONE: Self = Self(0);

    /// Whether `class` is in the set.
    pub fn contains(self, class: DescriptorClass) -> bool {
        self.0 >> class as u16 & 1 != 0
    }
}

impl FromIterator<DescriptorClass> for DescriptorClasses {
    fn from_iter<I: IntoIterator<Item = DescriptorClass>>(classes: I) -> Self {
        Self(classes.into_iter().fold(0, |set, class| set | 1 << class as u16))
    }
}

/// The target of a translation. Stored SPIR-V serves only an equal target.
///
/// The default is a current desktop GPU.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Options {
    /// The newest SPIR-V that the device takes, as its minor version: 3 on Vulkan 1.1, 5 on 1.2, 6 from 1.3.
    pub spirv_minor: u8,
    /// The enabled features.
    pub features: Features,
    /// Classes whose arrays take a dynamically uniform index.
    pub dynamic_indexing: DescriptorClasses,
    /// Classes whose arrays take any index.
    pub non_uniform_indexing: DescriptorClasses,
    /// The fewest and the most lanes that a subgroup may have.
    pub subgroup_sizes: (u8, u8),
    /// The stages that have subgroup operations, one bit for each [`Stage`](super::Stage).
    pub subgroup_stages: u8,
    /// `minStorageBufferOffsetAlignment`.
    pub storage_alignment: u32,
    /// `maxUniformBufferRange`.
    pub max_uniform_bytes: u32,
    /// `maxPerStageDescriptorUniformBuffers`.
    pub max_uniform_buffers: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            spirv_minor: 6,
            features: Features::all(),
            dynamic_indexing: DescriptorClasses::ALL,
            non_uniform_indexing: DescriptorClasses::ALL,
            subgroup_sizes: (32, 32),
            subgroup_stages: 0x3f,
            storage_alignment: 16,
            max_uniform_bytes: 0x1_0000,
            max_uniform_buffers: 1024,
        }
    }
}

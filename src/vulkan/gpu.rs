//! The host's device, and what the cache may do on it.

use std::ffi::{CStr, CString, c_void};

use ash::{ext, vk};
use dashmap::DashMap;
use rustc_hash::FxBuildHasher;

use super::DeviceFeatures;
use crate::{
    model::{Dynamic, Error, Id, format},
    shader::{DescriptorClass, Features, Options},
};

/// The host's Vulkan objects, which the cache borrows until it is dropped.
#[derive(Clone, Copy)]
pub struct HostDevice<'a> {
    /// The instance.
    pub instance: &'a ash::Instance,
    /// The GPU.
    pub physical_device: vk::PhysicalDevice,
    /// The device.
    pub device: &'a ash::Device,
    /// What was enabled on the device, which may be less than the GPU supports.
    pub features: &'a DeviceFeatures,
}

/// Limits from beyond Vulkan 1.0. Those of extensions that are not enabled are zero.
#[derive(Default)]
pub(super) struct Properties {
    pub subgroup: vk::PhysicalDeviceSubgroupProperties<'static>,
    pub subgroup_sizes: vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
    pub multiview: vk::PhysicalDeviceMultiviewProperties<'static>,
    pub floats: vk::PhysicalDeviceFloatControlsProperties<'static>,
    pub indexing: vk::PhysicalDeviceDescriptorIndexingProperties<'static>,
    pub push: vk::PhysicalDevicePushDescriptorPropertiesKHR<'static>,
    pub divisor: vk::PhysicalDeviceVertexAttributeDivisorPropertiesKHR<'static>,
    pub divisor_ext: vk::PhysicalDeviceVertexAttributeDivisorPropertiesEXT<'static>,
    pub conservative: vk::PhysicalDeviceConservativeRasterizationPropertiesEXT<'static>,
    pub feedback: vk::PhysicalDeviceTransformFeedbackPropertiesEXT<'static>,
    pub library: vk::PhysicalDeviceGraphicsPipelineLibraryPropertiesEXT<'static>,
    pub identifier: vk::PhysicalDeviceShaderModuleIdentifierPropertiesEXT<'static>,
}

/// The functions of extensions. One that is not enabled is never called.
pub(super) struct Functions {
    pub state: ext::extended_dynamic_state::DeviceFn,
    pub state2: ext::extended_dynamic_state2::DeviceFn,
    pub state3: ext::extended_dynamic_state3::DeviceFn,
    pub vertex_input: ext::vertex_input_dynamic_state::DeviceFn,
    pub identifier: Option<ext::shader_module_identifier::DeviceFn>,
    pub debug: Option<ext::debug_utils::DeviceFn>,
}

pub(crate) struct Gpu {
    pub(super) instance: ash::Instance,
    pub(super) physical_device: vk::PhysicalDevice,
    pub(super) device: ash::Device,
    pub(super) functions: Functions,
    pub(super) features: DeviceFeatures,
    pub(super) limits: vk::PhysicalDeviceLimits,
    pub(super) properties: Properties,
    formats: DashMap<vk::Format, vk::FormatProperties, FxBuildHasher>,
    pub(super) has_feedback: bool,
    /// What translators may emit.
    pub options: Options,
    pub dynamic: Dynamic,
    /// Whether a miss links libraries.
    pub links: bool,
    /// Whether a pipeline can be created with compiling forbidden.
    pub can_probe: bool,
    pub has_dynamic_rendering: bool,
    /// Whether a set may be bound with unused descriptors unwritten. Vulkan always allows it, but a driver from before
    /// descriptor indexing may read them all, as lavapipe 22 does.
    pub skips_unwritten: bool,
    /// The GPU, whatever its driver.
    pub model: Id,
    /// All that decides whether stored driver data still serves.
    pub driver: Id,
}

impl Gpu {
    /// # Safety
    /// The handles of `host` belong together and outlive the result.
    pub unsafe fn new(host: HostDevice<'_>, libraries: bool, dynamic_state: bool, name_objects: bool) -> Self {
        let features = host.features;
        // SAFETY: as the caller promises.
        let ((core, properties), functions) = unsafe { (query(host), load(host, name_objects)) };
        let dynamic = if dynamic_state { dynamic_states(features) } else { Dynamic::empty() };
        let links = libraries
            && features.has("graphicsPipelineLibrary")
            && properties.library.graphics_pipeline_library_fast_linking != vk::FALSE
            && properties.library.graphics_pipeline_library_independent_interpolation_decoration != vk::FALSE;
        let identifiers = properties.identifier.shader_module_identifier_algorithm_uuid;
        let model = Id::of(&(core.vendor_id, core.device_id));
        Self {
            instance: host.instance.clone(),
            physical_device: host.physical_device,
            device: host.device.clone(),
            options: translator_options(features, &core.limits, &properties),
            dynamic,
            links,
            can_probe: features.has("pipelineCreationCacheControl"),
            has_dynamic_rendering: features.has("dynamicRendering"),
            skips_unwritten: features.has("descriptorBindingPartiallyBound"),
            has_feedback: features.has("VK_EXT_pipeline_creation_feedback"),
            model: Id::of(&(model, usize::BITS, functions.identifier.is_some())),
            driver: Id::of(&(model, usize::BITS, core.driver_version, core.pipeline_cache_uuid, identifiers)),
            functions,
            features: features.clone(),
            limits: core.limits,
            properties,
            formats: DashMap::default(),
        }
    }

    /// Fails with [`Error::MissingFeature`] if the feature or extension `name` is `needed` and not enabled.
    pub(super) fn require(&self, needed: bool, name: &str) -> Result<(), Error> {
        if needed && !self.features.has(name) { Err(Error::MissingFeature(name.into())) } else { Ok(()) }
    }

    /// What the device can do with an attachment or vertex format. Any other format can do nothing.
    pub(super) fn format(&self, format: vk::Format) -> vk::FormatProperties {
        let is_enabled = match format {
            vk::Format::A4R4G4B4_UNORM_PACK16 | vk::Format::A4B4G4R4_UNORM_PACK16 => {
                self.features.has("VK_EXT_4444_formats")
            }
            vk::Format::A1B5G5R5_UNORM_PACK16_KHR | vk::Format::A8_UNORM_KHR => self.features.has("maintenance5"),
            _ => format::is_uncompressed(format),
        };
        if !is_enabled {
            return vk::FormatProperties::default();
        }
        // SAFETY: the handles belong together, and the format is a known one.
        let query = || unsafe { self.instance.get_physical_device_format_properties(self.physical_device, format) };
        *self.formats.entry(format).or_insert_with(query)
    }

    /// Names an object for debuggers, where that was asked for.
    pub fn name<H: vk::Handle>(&self, object: H, name: impl FnOnce() -> String) {
        let Some(debug) = &self.functions.debug else { return };
        let name = CString::new(name()).unwrap_or_default();
        let info = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object).object_name(&name);
        // SAFETY: the object is ours and not yet shared. A name that cannot be set is no loss.
        let _ = unsafe { (debug.set_debug_utils_object_name_ext)(self.device.handle(), &info) };
    }
}

unsafe fn query(host: HostDevice<'_>) -> (vk::PhysicalDeviceProperties, Properties) {
    let mut more = Properties::default();
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut more.subgroup).push_next(&mut more.multiview);
    macro_rules! chain {
        ($($field:ident $extension:literal)*) => {$(
            if host.features.has($extension) {
                all = all.push_next(&mut more.$field);
            }
        )*};
    }
    chain! {
        subgroup_sizes "VK_EXT_subgroup_size_control"
        floats "VK_KHR_shader_float_controls"
        indexing "VK_EXT_descriptor_indexing"
        push "pushDescriptor"
        divisor "VK_KHR_vertex_attribute_divisor"
        divisor_ext "VK_EXT_vertex_attribute_divisor"
        conservative "VK_EXT_conservative_rasterization"
        feedback "VK_EXT_transform_feedback"
        library "VK_EXT_graphics_pipeline_library"
        identifier "VK_EXT_shader_module_identifier"
    }
    // SAFETY: the chain holds only structures that the device knows.
    unsafe { host.instance.get_physical_device_properties2(host.physical_device, &mut all) };
    (all.properties, more)
}

unsafe fn load(host: HostDevice<'_>, name_objects: bool) -> Functions {
    let exact = |name: &CStr| {
        // SAFETY: the device belongs to the instance.
        let function = unsafe { host.instance.get_device_proc_addr(host.device.handle(), name.as_ptr()) };
        function.map_or(std::ptr::null(), |function| function as *const c_void)
    };
    // Vulkan 1.3 has the first two sets of dynamic state under names without the suffix.
    let or_core = |name: &CStr| match (exact(name), name.to_bytes().strip_suffix(b"EXT")) {
        (function, Some(core)) if function.is_null() => exact(&CString::new(core).unwrap_or_default()),
        (function, _) => function,
    };
    let identifies = host.features.has("shaderModuleIdentifier") && host.features.has("pipelineCreationCacheControl");
    Functions {
        state: ext::extended_dynamic_state::DeviceFn::load(or_core),
        state2: ext::extended_dynamic_state2::DeviceFn::load(or_core),
        state3: ext::extended_dynamic_state3::DeviceFn::load(exact),
        vertex_input: ext::vertex_input_dynamic_state::DeviceFn::load(exact),
        identifier: identifies.then(|| ext::shader_module_identifier::DeviceFn::load(exact)),
        debug: (name_objects && !exact(c"vkSetDebugUtilsObjectNameEXT").is_null())
            .then(|| ext::debug_utils::DeviceFn::load(exact)),
    }
}

fn dynamic_states(features: &DeviceFeatures) -> Dynamic {
    const NEEDS: [(Dynamic, &[&str]); 10] = [
        (Dynamic::EXTENDED, &["extendedDynamicState"]),
        (Dynamic::EXTENDED_2, &["extendedDynamicState2"]),
        (Dynamic::PATCH_SIZE, &["extendedDynamicState2PatchControlPoints"]),
        (Dynamic::VERTEX_INPUT, &["vertexInputDynamicState"]),
        (Dynamic::DEPTH_CLAMP, &["extendedDynamicState3DepthClampEnable"]),
        (Dynamic::POLYGON_MODE, &["extendedDynamicState3PolygonMode"]),
        (Dynamic::SAMPLE_MASK, &["extendedDynamicState3SampleMask"]),
        (Dynamic::ALPHA_TO_COVERAGE, &["extendedDynamicState3AlphaToCoverageEnable"]),
        (Dynamic::LOGIC_OP, &["extendedDynamicState2LogicOp", "extendedDynamicState3LogicOpEnable"]),
        (
            Dynamic::BLEND,
            &[
                "extendedDynamicState3ColorBlendEnable",
                "extendedDynamicState3ColorBlendEquation",
                "extendedDynamicState3ColorWriteMask",
            ],
        ),
    ];
    NEEDS.iter().filter(|(_, names)| names.iter().all(|name| features.has(name))).map(|&(state, _)| state).collect()
}

const SHADER_FEATURES: [(Features, &str); 40] = [
    (Features::FLOAT16, "shaderFloat16"),
    (Features::FLOAT64, "shaderFloat64"),
    (Features::INT8, "shaderInt8"),
    (Features::INT16, "shaderInt16"),
    (Features::INT64, "shaderInt64"),
    (Features::BUFFER_INT64_ATOMICS, "shaderBufferInt64Atomics"),
    (Features::SHARED_INT64_ATOMICS, "shaderSharedInt64Atomics"),
    (Features::DEMOTE, "shaderDemoteToHelperInvocation"),
    (Features::DRAW_PARAMETERS, "shaderDrawParameters"),
    (Features::GEOMETRY, "geometryShader"),
    (Features::TESSELLATION, "tessellationShader"),
    (Features::LATE_POINT_SIZE, "shaderTessellationAndGeometryPointSize"),
    (Features::CLIP_DISTANCE, "shaderClipDistance"),
    (Features::CULL_DISTANCE, "shaderCullDistance"),
    (Features::GATHER_EXTENDED, "shaderImageGatherExtended"),
    (Features::READ_WITHOUT_FORMAT, "shaderStorageImageReadWithoutFormat"),
    (Features::WRITE_WITHOUT_FORMAT, "shaderStorageImageWriteWithoutFormat"),
    (Features::EXTENDED_IMAGE_FORMATS, "shaderStorageImageExtendedFormats"),
    (Features::MULTISAMPLE_STORAGE, "shaderStorageImageMultisample"),
    (Features::MIN_LOD, "shaderResourceMinLod"),
    (Features::CUBE_ARRAY, "imageCubeArray"),
    (Features::SAMPLE_SHADING, "sampleRateShading"),
    (Features::MULTI_VIEWPORT, "multiViewport"),
    (Features::EARLY_LAYER, "VK_EXT_shader_viewport_index_layer"),
    (Features::TRANSFORM_FEEDBACK, "transformFeedback"),
    (Features::GEOMETRY_STREAMS, "geometryStreams"),
    (Features::VERTEX_STORES, "vertexPipelineStoresAndAtomics"),
    (Features::FRAGMENT_STORES, "fragmentStoresAndAtomics"),
    (Features::POST_DEPTH_COVERAGE, "VK_EXT_post_depth_coverage"),
    (Features::STORAGE_8BIT, "storageBuffer8BitAccess"),
    (Features::STORAGE_16BIT, "storageBuffer16BitAccess"),
    (Features::UNIFORM_8BIT, "uniformAndStorageBuffer8BitAccess"),
    (Features::UNIFORM_16BIT, "uniformAndStorageBuffer16BitAccess"),
    (Features::PUSH_8BIT, "storagePushConstant8"),
    (Features::PUSH_16BIT, "storagePushConstant16"),
    (Features::VARYING_16BIT, "storageInputOutput16"),
    (Features::STENCIL_EXPORT, "VK_EXT_shader_stencil_export"),
    (Features::BARYCENTRICS, "fragmentShaderBarycentric"),
    (Features::PIXEL_INTERLOCK, "fragmentShaderPixelInterlock"),
    (Features::SAMPLE_INTERLOCK, "fragmentShaderSampleInterlock"),
];

/// Each class with the word for it in the names of the indexing features.
pub(super) const INDEXING: [(DescriptorClass, &str); 9] = [
    (DescriptorClass::Sampler, "SampledImage"),
    (DescriptorClass::CombinedImageSampler, "SampledImage"),
    (DescriptorClass::SampledImage, "SampledImage"),
    (DescriptorClass::StorageImage, "StorageImage"),
    (DescriptorClass::UniformTexelBuffer, "UniformTexelBuffer"),
    (DescriptorClass::StorageTexelBuffer, "StorageTexelBuffer"),
    (DescriptorClass::UniformBuffer, "UniformBuffer"),
    (DescriptorClass::StorageBuffer, "StorageBuffer"),
    (DescriptorClass::InputAttachment, "InputAttachment"),
];

fn translator_options(features: &DeviceFeatures, limits: &vk::PhysicalDeviceLimits, more: &Properties) -> Options {
    use vk::SubgroupFeatureFlags as Subgroup;
    let Properties { subgroup, subgroup_sizes, floats, .. } = more;
    let has_operations = |operations| subgroup.supported_operations.contains(operations).into();
    let from_properties = [
        (Features::SUBGROUP_VOTE, has_operations(Subgroup::VOTE)),
        (Features::SUBGROUP_BALLOT, has_operations(Subgroup::BALLOT)),
        (Features::SUBGROUP_SHUFFLE, has_operations(Subgroup::SHUFFLE)),
        (Features::SUBGROUP_QUAD, has_operations(Subgroup::QUAD)),
        (Features::SUBGROUP_ARITHMETIC, has_operations(Subgroup::ARITHMETIC)),
        (Features::PRESERVE_SPECIALS_16, floats.shader_signed_zero_inf_nan_preserve_float16),
        (Features::PRESERVE_SPECIALS_32, floats.shader_signed_zero_inf_nan_preserve_float32),
        (Features::PRESERVE_SPECIALS_64, floats.shader_signed_zero_inf_nan_preserve_float64),
        (Features::KEEP_DENORMALS_16, floats.shader_denorm_preserve_float16),
        (Features::KEEP_DENORMALS_32, floats.shader_denorm_preserve_float32),
        (Features::KEEP_DENORMALS_64, floats.shader_denorm_preserve_float64),
        (Features::FLUSH_DENORMALS_32, floats.shader_denorm_flush_to_zero_float32),
        (Features::ROUND_TO_EVEN_16, floats.shader_rounding_mode_rte_float16),
        (Features::ROUND_TO_EVEN_32, floats.shader_rounding_mode_rte_float32),
        (Features::ROUND_TO_EVEN_64, floats.shader_rounding_mode_rte_float64),
        (
            Features::INDEPENDENT_DENORMALS,
            (floats.denorm_behavior_independence != vk::ShaderFloatControlsIndependence::NONE).into(),
        ),
    ];
    let enabled = SHADER_FEATURES.iter().filter(|(_, name)| features.has(name)).map(|&(feature, _)| feature);
    let reported = from_properties.into_iter().filter(|&(_, has)| has != vk::FALSE).map(|(feature, _)| feature);
    let indexing = |how: &str| {
        let classes = INDEXING.iter().filter(|(_, word)| features.has(&format!("shader{word}Array{how}Indexing")));
        classes.map(|&(class, _)| class).collect()
    };
    let size = |varying: u32| if varying == 0 { subgroup.subgroup_size } else { varying } as u8;
    Options {
        spirv_minor: match vk::api_version_minor(features.api_version()) {
            3.. => 6,
            2 => 5,
            _ if features.has("VK_KHR_spirv_1_4") => 4,
            _ => 3,
        },
        features: enabled.chain(reported).collect(),
        dynamic_indexing: indexing("Dynamic"),
        non_uniform_indexing: indexing("NonUniform"),
        subgroup_sizes: (size(subgroup_sizes.min_subgroup_size), size(subgroup_sizes.max_subgroup_size)),
        subgroup_stages: subgroup.supported_stages.as_raw() as u8 & 0x3f,
        storage_alignment: limits.min_storage_buffer_offset_alignment as u32,
        max_uniform_bytes: limits.max_uniform_buffer_range.min(0x1_0000),
        max_uniform_buffers: limits.max_per_stage_descriptor_uniform_buffers.min(1024),
    }
}

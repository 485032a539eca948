//! The extensions and features that the cache can use, and where Vulkan keeps each feature's flag.

use std::{ffi::CStr, mem::offset_of};

use ash::vk::{self, API_VERSION_1_1 as V1_1, API_VERSION_1_2 as V1_2, API_VERSION_1_3 as V1_3, TaggedStructure};

const V1_4: u32 = vk::make_api_version(0, 1, 4, 0);
/// An extension that no core version has, or has only behind a flag.
const NEVER: u32 = u32::MAX;

/// An extension, or a structure of features, or both.
pub struct Group {
    pub extension: Option<&'static CStr>,
    /// The version from which it needs no extension.
    pub core: u32,
    pub structure: vk::StructureType,
    pub size: usize,
    /// Each feature's field in ash, and its offset in the structure.
    pub flags: &'static [(&'static str, usize)],
}

macro_rules! group {
    ($extension:expr, $core:expr) => {
        Group { extension: Some($extension), core: $core, structure: vk::StructureType::APPLICATION_INFO, size: 0, flags: &[] }
    };
    ($extension:expr, $core:expr, $structure:ident: $($flag:ident)+) => {
        Group {
            extension: $extension,
            core: $core,
            structure: vk::$structure::STRUCTURE_TYPE,
            size: size_of::<vk::$structure<'_>>(),
            flags: &[$((stringify!($flag), offset_of!(vk::$structure<'_>, $flag))),+],
        }
    };
}

macro_rules! core_group {
    ($($flag:ident)+) => {
        Group {
            extension: None,
            core: V1_1,
            structure: vk::PhysicalDeviceFeatures2::STRUCTURE_TYPE,
            size: size_of::<vk::PhysicalDeviceFeatures2<'_>>(),
            flags: &[$((stringify!($flag), offset_of!(vk::PhysicalDeviceFeatures2<'_>, features.$flag))),+],
        }
    };
}

/// What is worth enabling. The features of Vulkan 1.0 come first. Two extensions may share a structure.
pub const GROUPS: &[Group] = &[
    core_group!(robust_buffer_access full_draw_index_uint32 image_cube_array independent_blend geometry_shader
        tessellation_shader sample_rate_shading dual_src_blend logic_op multi_draw_indirect draw_indirect_first_instance
        depth_clamp depth_bias_clamp fill_mode_non_solid depth_bounds wide_lines large_points alpha_to_one multi_viewport
        sampler_anisotropy texture_compression_etc2 texture_compression_astc_ldr texture_compression_bc
        occlusion_query_precise vertex_pipeline_stores_and_atomics fragment_stores_and_atomics
        shader_tessellation_and_geometry_point_size shader_image_gather_extended shader_storage_image_extended_formats
        shader_storage_image_multisample shader_storage_image_read_without_format
        shader_storage_image_write_without_format shader_uniform_buffer_array_dynamic_indexing
        shader_sampled_image_array_dynamic_indexing shader_storage_buffer_array_dynamic_indexing
        shader_storage_image_array_dynamic_indexing shader_clip_distance shader_cull_distance shader_float64
        shader_int64 shader_int16 shader_resource_residency shader_resource_min_lod),
    group!(None, V1_1, PhysicalDevice16BitStorageFeatures: storage_buffer16_bit_access
        uniform_and_storage_buffer16_bit_access storage_push_constant16 storage_input_output16),
    group!(None, V1_1, PhysicalDeviceMultiviewFeatures: multiview multiview_geometry_shader
        multiview_tessellation_shader),
    group!(None, V1_1, PhysicalDeviceShaderDrawParametersFeatures: shader_draw_parameters),
    group!(c"VK_KHR_shader_draw_parameters", V1_1),
    group!(c"VK_KHR_create_renderpass2", V1_2),
    group!(c"VK_KHR_depth_stencil_resolve", V1_2),
    group!(c"VK_KHR_shader_float_controls", V1_2),
    group!(c"VK_KHR_spirv_1_4", V1_2),
    group!(Some(c"VK_KHR_8bit_storage"), V1_2, PhysicalDevice8BitStorageFeatures: storage_buffer8_bit_access
        uniform_and_storage_buffer8_bit_access storage_push_constant8),
    group!(Some(c"VK_KHR_shader_atomic_int64"), V1_2, PhysicalDeviceShaderAtomicInt64Features:
        shader_buffer_int64_atomics shader_shared_int64_atomics),
    group!(Some(c"VK_KHR_shader_float16_int8"), V1_2, PhysicalDeviceShaderFloat16Int8Features: shader_float16
        shader_int8),
    group!(Some(c"VK_EXT_scalar_block_layout"), V1_2, PhysicalDeviceScalarBlockLayoutFeatures: scalar_block_layout),
    group!(Some(c"VK_KHR_uniform_buffer_standard_layout"), V1_2, PhysicalDeviceUniformBufferStandardLayoutFeatures:
        uniform_buffer_standard_layout),
    group!(Some(c"VK_EXT_descriptor_indexing"), V1_2, PhysicalDeviceDescriptorIndexingFeatures:
        shader_input_attachment_array_dynamic_indexing shader_uniform_texel_buffer_array_dynamic_indexing
        shader_storage_texel_buffer_array_dynamic_indexing shader_uniform_buffer_array_non_uniform_indexing
        shader_sampled_image_array_non_uniform_indexing shader_storage_buffer_array_non_uniform_indexing
        shader_storage_image_array_non_uniform_indexing shader_input_attachment_array_non_uniform_indexing
        shader_uniform_texel_buffer_array_non_uniform_indexing shader_storage_texel_buffer_array_non_uniform_indexing
        descriptor_binding_uniform_buffer_update_after_bind descriptor_binding_sampled_image_update_after_bind
        descriptor_binding_storage_image_update_after_bind descriptor_binding_storage_buffer_update_after_bind
        descriptor_binding_uniform_texel_buffer_update_after_bind
        descriptor_binding_storage_texel_buffer_update_after_bind descriptor_binding_update_unused_while_pending
        descriptor_binding_partially_bound descriptor_binding_variable_descriptor_count runtime_descriptor_array),
    group!(c"VK_EXT_pipeline_creation_feedback", V1_3),
    group!(c"VK_KHR_format_feature_flags2", V1_3),
    group!(c"VK_EXT_4444_formats", V1_3),
    group!(Some(c"VK_EXT_pipeline_creation_cache_control"), V1_3, PhysicalDevicePipelineCreationCacheControlFeatures:
        pipeline_creation_cache_control),
    group!(Some(c"VK_EXT_shader_demote_to_helper_invocation"), V1_3,
        PhysicalDeviceShaderDemoteToHelperInvocationFeatures: shader_demote_to_helper_invocation),
    group!(Some(c"VK_KHR_shader_terminate_invocation"), V1_3, PhysicalDeviceShaderTerminateInvocationFeatures:
        shader_terminate_invocation),
    group!(Some(c"VK_EXT_subgroup_size_control"), V1_3, PhysicalDeviceSubgroupSizeControlFeatures:
        subgroup_size_control compute_full_subgroups),
    group!(Some(c"VK_KHR_dynamic_rendering"), V1_3, PhysicalDeviceDynamicRenderingFeatures: dynamic_rendering),
    group!(Some(c"VK_KHR_synchronization2"), V1_3, PhysicalDeviceSynchronization2Features: synchronization2),
    group!(Some(c"VK_KHR_maintenance4"), V1_3, PhysicalDeviceMaintenance4Features: maintenance4),
    group!(Some(c"VK_EXT_image_robustness"), V1_3, PhysicalDeviceImageRobustnessFeatures: robust_image_access),
    group!(Some(c"VK_KHR_maintenance5"), V1_4, PhysicalDeviceMaintenance5FeaturesKHR: maintenance5),
    group!(Some(c"VK_KHR_vertex_attribute_divisor"), V1_4, PhysicalDeviceVertexAttributeDivisorFeaturesKHR:
        vertex_attribute_instance_rate_divisor vertex_attribute_instance_rate_zero_divisor),
    group!(Some(c"VK_KHR_line_rasterization"), V1_4, PhysicalDeviceLineRasterizationFeaturesKHR: rectangular_lines
        bresenham_lines smooth_lines stippled_rectangular_lines stippled_bresenham_lines stippled_smooth_lines),
    group!(c"VK_KHR_pipeline_library", NEVER),
    group!(c"VK_KHR_push_descriptor", NEVER),
    group!(c"VK_EXT_attachment_feedback_loop_layout", NEVER),
    group!(c"VK_EXT_conservative_rasterization", NEVER),
    group!(c"VK_EXT_shader_subgroup_ballot", NEVER),
    group!(c"VK_EXT_shader_subgroup_vote", NEVER),
    group!(c"VK_EXT_post_depth_coverage", NEVER),
    group!(c"VK_EXT_shader_viewport_index_layer", NEVER),
    group!(c"VK_EXT_shader_stencil_export", NEVER),
    group!(Some(c"VK_KHR_fragment_shader_barycentric"), NEVER, PhysicalDeviceFragmentShaderBarycentricFeaturesKHR:
        fragment_shader_barycentric),
    group!(Some(c"VK_EXT_fragment_shader_interlock"), NEVER, PhysicalDeviceFragmentShaderInterlockFeaturesEXT:
        fragment_shader_sample_interlock fragment_shader_pixel_interlock),
    group!(Some(c"VK_EXT_graphics_pipeline_library"), NEVER, PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT:
        graphics_pipeline_library),
    group!(Some(c"VK_EXT_shader_module_identifier"), NEVER, PhysicalDeviceShaderModuleIdentifierFeaturesEXT:
        shader_module_identifier),
    group!(Some(c"VK_EXT_extended_dynamic_state"), NEVER, PhysicalDeviceExtendedDynamicStateFeaturesEXT:
        extended_dynamic_state),
    group!(Some(c"VK_EXT_extended_dynamic_state2"), NEVER, PhysicalDeviceExtendedDynamicState2FeaturesEXT:
        extended_dynamic_state2 extended_dynamic_state2_logic_op extended_dynamic_state2_patch_control_points),
    group!(Some(c"VK_EXT_extended_dynamic_state3"), NEVER, PhysicalDeviceExtendedDynamicState3FeaturesEXT:
        extended_dynamic_state3_depth_clamp_enable extended_dynamic_state3_polygon_mode
        extended_dynamic_state3_sample_mask extended_dynamic_state3_alpha_to_coverage_enable
        extended_dynamic_state3_logic_op_enable extended_dynamic_state3_color_blend_enable
        extended_dynamic_state3_color_blend_equation extended_dynamic_state3_color_write_mask),
    group!(Some(c"VK_EXT_vertex_input_dynamic_state"), NEVER, PhysicalDeviceVertexInputDynamicStateFeaturesEXT:
        vertex_input_dynamic_state),
    group!(Some(c"VK_EXT_vertex_attribute_divisor"), NEVER, PhysicalDeviceVertexAttributeDivisorFeaturesEXT:
        vertex_attribute_instance_rate_divisor vertex_attribute_instance_rate_zero_divisor),
    group!(Some(c"VK_EXT_primitive_topology_list_restart"), NEVER, PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT:
        primitive_topology_list_restart primitive_topology_patch_list_restart),
    group!(Some(c"VK_EXT_provoking_vertex"), NEVER, PhysicalDeviceProvokingVertexFeaturesEXT: provoking_vertex_last),
    group!(Some(c"VK_EXT_depth_clip_enable"), NEVER, PhysicalDeviceDepthClipEnableFeaturesEXT: depth_clip_enable),
    group!(Some(c"VK_EXT_depth_clip_control"), NEVER, PhysicalDeviceDepthClipControlFeaturesEXT: depth_clip_control),
    group!(Some(c"VK_EXT_line_rasterization"), NEVER, PhysicalDeviceLineRasterizationFeaturesEXT: rectangular_lines
        bresenham_lines smooth_lines stippled_rectangular_lines stippled_bresenham_lines stippled_smooth_lines),
    group!(Some(c"VK_EXT_transform_feedback"), NEVER, PhysicalDeviceTransformFeedbackFeaturesEXT: transform_feedback
        geometry_streams),
];

/// The structures that gather a version's features. A host may enable features through these instead, so each
/// feature of a group that a version includes must be listed here too.
pub const VERSION_GROUPS: &[Group] = &[
    group!(None, V1_2, PhysicalDeviceVulkan11Features: storage_buffer16_bit_access
        uniform_and_storage_buffer16_bit_access multiview multiview_geometry_shader multiview_tessellation_shader
        shader_draw_parameters storage_push_constant16 storage_input_output16),
    group!(None, V1_2, PhysicalDeviceVulkan12Features: storage_buffer8_bit_access storage_push_constant8
        uniform_and_storage_buffer8_bit_access shader_buffer_int64_atomics shader_shared_int64_atomics shader_float16
        shader_int8 scalar_block_layout uniform_buffer_standard_layout shader_input_attachment_array_dynamic_indexing
        shader_uniform_texel_buffer_array_dynamic_indexing shader_storage_texel_buffer_array_dynamic_indexing
        shader_uniform_buffer_array_non_uniform_indexing shader_sampled_image_array_non_uniform_indexing
        shader_storage_buffer_array_non_uniform_indexing shader_storage_image_array_non_uniform_indexing
        shader_input_attachment_array_non_uniform_indexing shader_uniform_texel_buffer_array_non_uniform_indexing
        shader_storage_texel_buffer_array_non_uniform_indexing descriptor_binding_uniform_buffer_update_after_bind
        descriptor_binding_sampled_image_update_after_bind descriptor_binding_storage_image_update_after_bind
        descriptor_binding_storage_buffer_update_after_bind descriptor_binding_uniform_texel_buffer_update_after_bind
        descriptor_binding_storage_texel_buffer_update_after_bind descriptor_binding_update_unused_while_pending
        descriptor_binding_partially_bound descriptor_binding_variable_descriptor_count runtime_descriptor_array
        shader_output_viewport_index shader_output_layer),
    group!(None, V1_3, PhysicalDeviceVulkan13Features: pipeline_creation_cache_control
        shader_demote_to_helper_invocation shader_terminate_invocation subgroup_size_control compute_full_subgroups
        dynamic_rendering maintenance4 robust_image_access synchronization2),
    // `VkPhysicalDeviceVulkan14Features`, which is newer than ash.
    Group {
        extension: None,
        core: V1_4,
        structure: vk::StructureType::from_raw(55),
        size: flag_at(21),
        flags: &[
            ("rectangular_lines", flag_at(5)),
            ("bresenham_lines", flag_at(6)),
            ("smooth_lines", flag_at(7)),
            ("stippled_rectangular_lines", flag_at(8)),
            ("stippled_bresenham_lines", flag_at(9)),
            ("stippled_smooth_lines", flag_at(10)),
            ("vertex_attribute_instance_rate_divisor", flag_at(11)),
            ("vertex_attribute_instance_rate_zero_divisor", flag_at(12)),
            ("maintenance5", flag_at(15)),
            ("push_descriptor", flag_at(20)),
        ],
    },
];

/// The offset of a flag in a structure that holds nothing else.
const fn flag_at(position: usize) -> usize {
    size_of::<vk::BaseInStructure<'_>>() + position * size_of::<vk::Bool32>()
}

/// Extensions that had no flag, with the flags that they got in the core. Enabling the extension enables the feature,
/// and a structure that has the flag must then say so.
pub const IMPLIED_BY_EXTENSION: [(&CStr, &str); 4] = [
    (c"VK_KHR_shader_draw_parameters", "shader_draw_parameters"),
    (c"VK_EXT_shader_viewport_index_layer", "shader_output_viewport_index"),
    (c"VK_EXT_shader_viewport_index_layer", "shader_output_layer"),
    (c"VK_KHR_push_descriptor", "push_descriptor"),
];

/// Features that Vulkan 1.3 has without any flag.
pub const IMPLIED_BY_1_3: [&str; 2] = ["extended_dynamic_state", "extended_dynamic_state2"];

/// Extensions that may not be enabled without the second of the pair.
pub const DEPENDENCIES: [(&CStr, &CStr); 6] = [
    (c"VK_KHR_spirv_1_4", c"VK_KHR_shader_float_controls"),
    (c"VK_KHR_depth_stencil_resolve", c"VK_KHR_create_renderpass2"),
    (c"VK_KHR_dynamic_rendering", c"VK_KHR_depth_stencil_resolve"),
    (c"VK_KHR_maintenance5", c"VK_KHR_dynamic_rendering"),
    (c"VK_EXT_graphics_pipeline_library", c"VK_KHR_pipeline_library"),
    (c"VK_EXT_shader_module_identifier", c"VK_EXT_pipeline_creation_cache_control"),
];

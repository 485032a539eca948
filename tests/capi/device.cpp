// The devices that hosts have: each version, with features from the core and from extensions.

#include <vector>

#include "rig.hpp"

TEST(a_device_gets_our_features_beside_its_own) {
    VkPhysicalDeviceFeatures core{.pipelineStatisticsQuery = VK_TRUE};
    VkPhysicalDeviceVulkan13Features newest{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
    VkPhysicalDeviceVulkan12Features newer{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .pNext = &newest, .hostQueryReset = VK_TRUE};
    VkPhysicalDeviceVulkan11Features oldest{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &newer};
    Rig rig(nullptr, {.extend = [&](auto& info) { info.pNext = &oldest, info.pEnabledFeatures = &core; }});
    EXPECT(newest.dynamicRendering && newer.shaderInt8 && !newer.timelineSemaphore);

    // The validation layer objects to each of these unless its feature is on.
    VkQueryPool pool;
    const VkQueryPoolCreateInfo queries{VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0, VK_QUERY_TYPE_PIPELINE_STATISTICS, 1, 1};
    check(vkCreateQueryPool(rig.renderer.device, &queries, nullptr, &pool));
    vkResetQueryPool(rig.renderer.device, pool, 0, 1);
    vkDestroyQueryPool(rig.renderer.device, pool, nullptr);
    rig.state.raster.depthClampEnable = VK_TRUE;
    const VkilnDraw draw = rig.draw(rig.program({5}));
    EXPECT(rig.pixel(&draw) == 5);

    EXPECT(rig.options().features & VKILN_FEATURE_INT8);
    EXPECT(vkiln_features_has(rig.features, vkiln_features_extension(rig.features, 0)) && !vkiln_features_extension(rig.features, 1000));
    INVALID(vkiln_features_disable(rig.features, "warpDrive"), "warpDrive");
    OK(vkiln_features_disable(rig.features, "multiview"));
    EXPECT(!vkiln_features_has(rig.features, "multiviewGeometryShader"));
    OK(vkiln_features_disable(rig.features, "shaderStorageBufferArrayDynamicIndexing"));
    OK(vkiln_features_disable(rig.features, "depthClamp"));
    OK(rig.reopen({}));
    const uint32_t storage = 1 << VK_DESCRIPTOR_TYPE_STORAGE_BUFFER | 1 << VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC;
    EXPECT(rig.options().dynamic_indexing == (0x7ff & ~storage) && rig.options().non_uniform_indexing == 0x7ff);
    VkilnDraw refused{};
    FAILS(vkiln_intern(rig.cache, &rig.state.info, VKILN_STATE_ALL, &refused), VKILN_ERROR_MISSING_FEATURE, "depthClamp");
}

// A device that the host makes itself, with just this.
static Device own(uint32_t version, std::vector<const char*> extensions, const void* features = nullptr) {
    const auto extend = [=](VkDeviceCreateInfo& info) {
        info.pNext = features;
        info.enabledExtensionCount = uint32_t(extensions.size()), info.ppEnabledExtensionNames = extensions.data();
    };
    return {version, extend, false};
}

static uint32_t dynamic_state_count(const Rig& rig) {
    uint32_t count;
    vkiln_dynamic_states(rig.cache, &count);
    return count;
}

// Draws with a divisor and Bresenham lines, which takes features that Vulkan 1.4 has promoted.
static void draws_with_divisors_and_line_modes(Rig& rig) {
    const VkVertexInputBindingDescription bindings[]{rig.state.binding, {1, 4, VK_VERTEX_INPUT_RATE_INSTANCE}};
    const VkVertexInputAttributeDescription attributes[]{rig.state.position, {1, 1, VK_FORMAT_R32_SFLOAT}};
    const VkVertexInputBindingDivisorDescriptionEXT divisor{1, 3};
    const VkPipelineVertexInputDivisorStateCreateInfoEXT divisors{
        VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_DIVISOR_STATE_CREATE_INFO_EXT, nullptr, 1, &divisor};
    const VkPipelineRasterizationLineStateCreateInfoEXT lines{
        VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_LINE_STATE_CREATE_INFO_EXT, nullptr, VK_LINE_RASTERIZATION_MODE_BRESENHAM_EXT};
    const VkPipelineVertexInputStateCreateInfo plain = rig.state.vertices;
    rig.state.vertices = {plain.sType, &divisors, 0, 2, bindings, 2, attributes};
    rig.state.raster.pNext = &lines;
    const VkilnDraw draw = rig.draw(rig.program({6}));
    EXPECT(rig.pixel(&draw) == 6);
    rig.state.vertices = plain, rig.state.raster.pNext = nullptr;
}

TEST(older_versions_link_and_set_state_through_extensions) {
    const uint32_t most = dynamic_state_count(Rig());
    for (const auto& [version, spirv] : {std::pair{VK_API_VERSION_1_1, 0x10400u}, {VK_API_VERSION_1_2, 0x10500u}}) {
        Rig rig("optimize = false", {version});
        const VkilnProgram program = rig.program({5});
        for (const VkCullModeFlags cull : {VK_CULL_MODE_FRONT_AND_BACK, VK_CULL_MODE_NONE}) {
            rig.state.raster.cullMode = cull;
            const VkilnDraw draw = rig.draw(program);
            EXPECT(rig.pixel(&draw) == (cull ? 0 : 5));
        }
        EXPECT(rig.statistics().linked == 1 && dynamic_state_count(rig) == most);
        EXPECT(vkiln_features_has(rig.features, "dynamicRendering") && rig.options().spirv_version == spirv);
        draws_with_divisors_and_line_modes(rig);
    }
}

TEST(a_plain_device_refuses_what_it_lacks) {
    // Nor has its instance VK_EXT_debug_utils, so nothing is named.
    Rig rig("name_objects = true", own(VK_API_VERSION_1_1, {}));
    const VkilnDraw plain = rig.draw(rig.program({1}));
    EXPECT(rig.pixel(&plain) == 1);

    // A draw that was given no target has the default one, which is for dynamic rendering.
    VkilnDraw draw{plain.program};
    OK(vkiln_intern(rig.cache, &rig.state.info, VKILN_STATE_ALL & ~VKILN_STATE_TARGET, &draw));
    FAILS(vkiln_lookup(rig.context, &draw, VKILN_MISS_WAIT, nullptr), VKILN_ERROR_MISSING_FEATURE, "dynamicRendering");

    // The GPU has these formats, but their extensions are not enabled.
    for (const VkFormat format : {VK_FORMAT_A4R4G4B4_UNORM_PACK16, /* A8_UNORM */ VkFormat(1000470001)}) {
        VkAttachmentDescription attachment = Renderer::attachment;
        VkRenderPassCreateInfo pass = Renderer::pass_info;
        attachment.format = format, pass.pAttachments = &attachment;
        OK(vkiln_describe_render_pass(rig.cache, rig.renderer.pass, &pass));
        FAILS(vkiln_intern(rig.cache, &rig.state.info, VKILN_STATE_ALL, &draw), VKILN_ERROR_MISSING_FEATURE, "COLOR_ATTACHMENT");
    }
}

// Hosts often enable the whole chain that they queried, whichever extensions they then choose.
TEST(a_feature_without_its_extension_is_not_used) {
    Rig rig(nullptr, own(VK_API_VERSION_1_1, {}));
    VkPhysicalDeviceVertexInputDynamicStateFeaturesEXT stray{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VERTEX_INPUT_DYNAMIC_STATE_FEATURES_EXT, nullptr, VK_TRUE};
    const VkDeviceCreateInfo info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &stray};
    const VkilnGpu gpu{sizeof gpu, VK_API_VERSION_1_1, vkGetInstanceProcAddr, rig.renderer.instance, rig.renderer.gpu};
    vkiln_features_destroy(rig.features);
    OK(vkiln_features_enabled(&gpu, &info, &rig.features));
    OK(rig.reopen({}));
    const VkilnDraw draw = rig.draw(rig.program({4}));
    EXPECT(rig.pixel(&draw) == 4 && dynamic_state_count(rig) == 9);
}

TEST(an_extension_stands_for_its_feature) {
    {
        Rig rig(nullptr, own(VK_API_VERSION_1_1, {"VK_KHR_shader_draw_parameters", "VK_KHR_shader_float_controls", "VK_KHR_spirv_1_4"}));
        EXPECT(rig.options().features & VKILN_FEATURE_DRAW_PARAMETERS);
        EXPECT(rig.options().spirv_version == 0x10400);
    }
    VkPhysicalDeviceLineRasterizationFeaturesEXT lines{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_LINE_RASTERIZATION_FEATURES_EXT, .bresenhamLines = VK_TRUE};
    VkPhysicalDeviceVertexAttributeDivisorFeaturesEXT divisors{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VERTEX_ATTRIBUTE_DIVISOR_FEATURES_EXT, &lines, VK_TRUE};
    Rig rig(nullptr, own(VK_API_VERSION_1_1, {"VK_KHR_line_rasterization", "VK_KHR_vertex_attribute_divisor"}, &divisors));
    draws_with_divisors_and_line_modes(rig);
}

// VkPhysicalDeviceVulkan14Features, which the oldest headers that the tests build with lack.
struct Vulkan14Features {
    VkStructureType type = VkStructureType(55);
    void* next = nullptr;
    VkBool32 flags[21]{};
    enum { bresenham_lines = 6, divisor = 11, maintenance5 = 15, push_descriptor = 20 };
};

TEST(vulkan_1_4_has_its_features_in_one_structure) {
    constexpr uint32_t version = VK_MAKE_API_VERSION(0, 1, 4, 0);
    Vulkan14Features theirs, ours;
    for (const int flag : {theirs.bresenham_lines, theirs.divisor, theirs.push_descriptor}) theirs.flags[flag] = VK_TRUE;
    for (const Device& device : {Device{version, [&](auto& info) { info.pNext = &ours; }}, Device{version}, own(version, {}, &theirs)}) {
        Rig rig(nullptr, device);
        EXPECT(vkiln_features_has(rig.features, "pushDescriptor"));
        draws_with_divisors_and_line_modes(rig);

        const VkDescriptorSetLayoutBinding binding{0, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1, VK_SHADER_STAGE_ALL};
        const VkDescriptorSetLayoutCreateInfo set_info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr,
                                                       VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR, 1, &binding};
        // Descriptions never use their handles.
        const auto set = VkDescriptorSetLayout(1);
        const auto layout = VkPipelineLayout(1);
        const VkPipelineLayoutCreateInfo layout_info{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set};
        OK(vkiln_describe_set_layout(rig.cache, set, &set_info));
        OK(vkiln_describe_layout(rig.cache, layout, &layout_info));
        const VkilnDraw pushing = rig.draw(rig.program({7}, layout));
        EXPECT(rig.pixel(&pushing) == 7);
    }
    EXPECT(ours.flags[ours.maintenance5] && ours.flags[ours.push_descriptor]);
    EXPECT(!vkiln_features_has(Rig(nullptr, own(version, {})).features, "pushDescriptor"));
}

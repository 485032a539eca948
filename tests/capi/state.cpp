// State from create-infos, and arguments that are wrong.

#include <algorithm>
#include <cstring>

#include "rig.hpp"

// Every byte that Vulkan would not read keeps what the memory held: padding, ignored members and ignored pointers.
struct Sloppy {
    VkGraphicsPipelineCreateInfo info;
    VkPipelineVertexInputStateCreateInfo vertices;
    VkPipelineVertexInputDivisorStateCreateInfoEXT divisors;
    VkPipelineViewportStateCreateInfo viewports;
    VkPipelineRasterizationStateCreateInfo raster;
    VkPipelineMultisampleStateCreateInfo samples;
    VkPipelineColorBlendAttachmentState color;
    VkPipelineColorBlendStateCreateInfo blend;
    VkPipelineDepthStencilStateCreateInfo depth;
    VkPipelineDynamicStateCreateInfo dynamic;
    VkPipelineRenderingCreateInfo rendering;

    Sloppy(int filler, const PipelineState& tidy, VkFormat depth_format) {
        static const VkDynamicState listed[]{VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR, VK_DYNAMIC_STATE_LINE_WIDTH};
        const auto start = [](auto& it, VkStructureType type) { it.sType = type, it.pNext = nullptr, it.flags = 0; };
        std::memset(static_cast<void*>(this), filler, sizeof *this);
        divisors.sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_DIVISOR_STATE_CREATE_INFO_EXT, divisors.pNext = nullptr;
        divisors.vertexBindingDivisorCount = 0;
        vertices = tidy.vertices, vertices.pNext = &divisors;
        start(viewports, tidy.viewports.sType);
        viewports.viewportCount = viewports.scissorCount = 1;
        start(raster, tidy.raster.sType);
        raster.depthClampEnable = raster.rasterizerDiscardEnable = raster.depthBiasEnable = VK_FALSE;
        raster.polygonMode = VK_POLYGON_MODE_FILL, raster.cullMode = 0, raster.frontFace = VK_FRONT_FACE_CLOCKWISE;
        start(samples, tidy.samples.sType);
        samples.sampleShadingEnable = samples.alphaToCoverageEnable = samples.alphaToOneEnable = VK_FALSE;
        samples.rasterizationSamples = VK_SAMPLE_COUNT_1_BIT, samples.pSampleMask = nullptr;
        color.blendEnable = VK_FALSE, color.colorWriteMask = 0xf;
        start(blend, tidy.blend.sType);
        blend.logicOpEnable = VK_FALSE, blend.attachmentCount = 1, blend.pAttachments = &color;
        start(depth, VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO);
        depth.depthTestEnable = depth.depthBoundsTestEnable = depth.stencilTestEnable = VK_FALSE;
        start(dynamic, VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO);
        dynamic.dynamicStateCount = 3, dynamic.pDynamicStates = listed;
        rendering.sType = VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO, rendering.pNext = nullptr, rendering.viewMask = 0;
        rendering.colorAttachmentCount = 1, rendering.pColorAttachmentFormats = &Renderer::format;
        rendering.depthAttachmentFormat = depth_format, rendering.stencilAttachmentFormat = VK_FORMAT_UNDEFINED;
        start(info, tidy.info.sType);
        info.pNext = &rendering, info.renderPass = VK_NULL_HANDLE;
        info.pVertexInputState = &vertices, info.pInputAssemblyState = &tidy.assembly;
        info.pViewportState = &viewports, info.pRasterizationState = &raster, info.pMultisampleState = &samples;
        info.pColorBlendState = &blend, info.pDynamicState = &dynamic;
        if (depth_format) info.pDepthStencilState = &depth;
    }
};

TEST(one_state_over_zeros_and_over_ones_compiles_once) {
    Rig rig(monolithic);
    const VkilnProgram program = rig.program({1});
    uint64_t compiled = 0;
    for (const VkFormat depth : {VK_FORMAT_UNDEFINED, VK_FORMAT_D32_SFLOAT}) {
        std::vector<VkilnDraw> draws;
        for (const int filler : {0x00, 0xff}) {
            const Sloppy sloppy(filler, rig.state, depth);
            VkilnDraw draw;
            VkilnPipeline interned, direct;
            std::memset(&draw, filler, sizeof draw);
            draw.program = program;
            OK(vkiln_intern(rig.cache, &sloppy.info, VKILN_STATE_ALL, &draw));
            OK(vkiln_lookup(rig.context, &draw, VKILN_MISS_WAIT, &interned));
            OK(vkiln_set_state(rig.context, &sloppy.info, VKILN_STATE_ALL));
            OK(vkiln_lookup(rig.context, nullptr, VKILN_MISS_WAIT, &direct));
            EXPECT(interned.handle && interned.handle == direct.handle);
            draws.push_back(draw);
        }
        EXPECT(std::memcmp(&draws[0], &draws[1], sizeof(VkilnDraw)) == 0);
        EXPECT(rig.statistics().compiled == ++compiled);
    }
    EXPECT(rig.statistics().hits == 6 && rig.statistics().translated == 1);
}

TEST(what_is_not_modelled_is_refused_by_name) {
    Rig rig;
    PipelineState& state = rig.state;
    VkilnDraw draw = rig.draw(rig.program({1}));
    const auto intern = [&] { return vkiln_intern(rig.cache, &state.info, VKILN_STATE_ALL, &draw); };

    VkBaseInStructure link{VK_STRUCTURE_TYPE_PIPELINE_SAMPLE_LOCATIONS_STATE_CREATE_INFO_EXT};
    for (const void** next : {&state.info.pNext, &state.vertices.pNext, &state.assembly.pNext, &state.viewports.pNext,
                              &state.raster.pNext, &state.samples.pNext, &state.blend.pNext}) {
        *next = &link;
        INVALID(intern(), "VK_STRUCTURE_TYPE_PIPELINE_SAMPLE_LOCATIONS_STATE_CREATE_INFO_EXT");
        *next = nullptr;
    }
    link.sType = VK_STRUCTURE_TYPE_RENDER_PASS_FRAGMENT_DENSITY_MAP_CREATE_INFO_EXT;
    VkRenderPassCreateInfo pass = Renderer::pass_info;
    pass.pNext = &link;
    INVALID(vkiln_describe_render_pass(rig.cache, rig.renderer.pass, &pass), "RENDER_PASS_FRAGMENT_DENSITY_MAP");
    INVALID(intern(), "has not been described");
    pass.pNext = nullptr, pass.flags = VK_RENDER_PASS_CREATE_TRANSFORM_BIT_QCOM;
    INVALID(vkiln_describe_render_pass(rig.cache, rig.renderer.pass, &pass), "TRANSFORM_QCOM");
    OK(vkiln_describe_render_pass(rig.cache, rig.renderer.pass, &Renderer::pass_info));

    state.info.flags = VK_PIPELINE_CREATE_LIBRARY_BIT_KHR;
    INVALID(intern(), "LIBRARY");
    state.info.flags = 0;

    const VkDynamicState cull = VK_DYNAMIC_STATE_CULL_MODE;
    const VkPipelineDynamicStateCreateInfo dynamic{VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO, nullptr, 0, 1, &cull};
    state.info.pDynamicState = &dynamic;
    INVALID(intern(), "VK_DYNAMIC_STATE_CULL_MODE");
    uint32_t count;
    const VkDynamicState* ours = vkiln_dynamic_states(rig.cache, &count);
    EXPECT(std::count(ours, ours + count, cull) == 1);

    // A refused state changes no draw, and never leaves a context with the one before it.
    EXPECT(rig.pixel(&draw) == 1);
    INVALID(vkiln_set_state(rig.context, &state.info, VKILN_STATE_RASTER), "CULL_MODE");
    INVALID(vkiln_lookup(rig.context, nullptr, VKILN_MISS_WAIT, nullptr), "raster state");
    state.info.pDynamicState = nullptr;
    OK(vkiln_set_state(rig.context, &state.info, VKILN_STATE_RASTER));
    EXPECT(rig.pixel(nullptr) == 1);

    OK(vkiln_forget(rig.cache, VK_OBJECT_TYPE_RENDER_PASS, uint64_t(rig.renderer.pass)));
    INVALID(intern(), "has not been described");
}

TEST(wrong_sizes_numbers_and_nulls_are_errors) {
    Rig rig;
    const VkilnDraw good = rig.draw(rig.program({1}));
    VkilnPipeline pipeline;
    OK(vkiln_lookup(rig.context, &good, VKILN_MISS_WAIT, &pipeline));

    // Nothing past a wrong size is read or written.
    uint32_t number;
    VkilnFeatures* features;
    VkilnCache* cache;
    for (const uint32_t size : {0u, 4u, 4096u, ~0u}) {
        struct alignas(8) { uint32_t size, canary; } stub{size, 77};
        const auto as = [&]<class T>(T*) { return reinterpret_cast<T*>(&stub); };
#define AS(type) as(static_cast<type*>(nullptr))
        INVALID(vkiln_features_recommended(AS(VkilnGpu), &features), "sizeof(VkilnGpu) is " + std::to_string(sizeof(VkilnGpu)));
        INVALID(vkiln_open(AS(VkilnCacheInfo), &cache), "VkilnCacheInfo.size is " + std::to_string(size));
        INVALID(vkiln_shader(rig.cache, AS(VkilnShaderInfo), &number), "sizeof(VkilnShaderInfo) is");
        INVALID(vkiln_program(rig.cache, AS(VkilnProgramInfo), &number), "sizeof(VkilnProgramInfo) is");
        INVALID(vkiln_set_values(rig.context, AS(VkilnValues)), "VkilnValues.size");
        INVALID(vkiln_statistics(rig.cache, AS(VkilnStatistics)), "VkilnStatistics.size");
        INVALID(vkiln_warm_progress(rig.cache, AS(VkilnProgress)), "VkilnProgress.size");
        INVALID(vkiln_translator_options(rig.cache, AS(VkilnOptions)), "VkilnOptions.size");
        INVALID(vkiln_plan_info(pipeline.plan, AS(VkilnPlanInfo)), "VkilnPlanInfo.size");
        EXPECT(stub.size == size && stub.canary == 77 && !features && !cache && number == 0);
    }

    for (uint32_t VkilnDraw::*member : {&VkilnDraw::program, &VkilnDraw::target, &VkilnDraw::vertex_input, &VkilnDraw::raster,
                                        &VkilnDraw::depth_stencil, &VkilnDraw::blend, &VkilnDraw::static_values}) {
        for (const uint32_t wrong : {1000u, 1u << 30, ~0u}) {
            VkilnDraw draw = good;
            draw.*member = wrong;
            INVALID(vkiln_lookup(rig.context, &draw, VKILN_MISS_WAIT, nullptr), "of this cache");
        }
    }
    VkilnShaderInfo shader{sizeof shader, VkilnCodeKind(7), "nobody", VK_SHADER_STAGE_ALL, "code", 4};
    INVALID(vkiln_shader(rig.cache, &shader, &number), "7 is no VkilnCodeKind");
    shader.kind = VKILN_CODE_HOST;
    INVALID(vkiln_shader(rig.cache, &shader, &number), "not one of the six stages");
    shader.stage = VK_SHADER_STAGE_VERTEX_BIT;
    INVALID(vkiln_shader(rig.cache, &shader, &number), "nobody");
    for (const VkilnCodeKind kind : {VKILN_CODE_SPIRV, VKILN_CODE_DKSH, VKILN_CODE_CUBIN}) {
        shader.kind = kind;
        FAILS(vkiln_shader(rig.cache, &shader, &number), VKILN_ERROR_SHADER, "malformed");
    }
    shader.code = nullptr;
    INVALID(vkiln_shader(rig.cache, &shader, &number), "code is null");
    const VkilnProgramInfo program{sizeof program, &number, 1};
    VkilnProgram made;
    INVALID(vkiln_program(rig.cache, &program, &made), "not of this cache");
    INVALID(vkiln_set_state(rig.context, &rig.state.info, 64), "0x40");
    const VkilnValues values{sizeof values, VK_TRUE, VkCompareOp(0x204)};
    INVALID(vkiln_set_values(rig.context, &values), "516 is no VkCompareOp");
    INVALID(vkiln_bind(rig.context, nullptr, &good, VKILN_MISS_WAIT, nullptr), "commands is null");
    INVALID(vkiln_lookup(nullptr, &good, VKILN_MISS_WAIT, nullptr), "context is null");
    INVALID(vkiln_flush(nullptr), "cache is null");

    const auto nothing = [](VkInstance, const char*) -> PFN_vkVoidFunction { return nullptr; };
    const VkilnGpu gpu{sizeof gpu, VK_API_VERSION_1_1, nothing, rig.renderer.instance, rig.renderer.gpu};
    INVALID(vkiln_features_recommended(&gpu, &features), "the loader has no");

    EXPECT(rig.pixel(&good) == 1);
    OK(vkiln_device_lost(rig.cache));
    const VkilnDraw late = rig.draw(rig.program({2}));
    EXPECT(vkiln_lookup(rig.context, &late, VKILN_MISS_WAIT, nullptr) == VKILN_ERROR_DEVICE_LOST);
    EXPECT(vkiln_error_vk_result() == VK_ERROR_DEVICE_LOST);
}

TEST(a_key_keeps_its_static_values) {
    Rig rig(monolithic);
    const VkilnProgram white = rig.program({0xffffffff});
    rig.state.color.blendEnable = VK_TRUE, rig.state.color.srcColorBlendFactor = VK_BLEND_FACTOR_CONSTANT_COLOR;
    int expanded = 0;
    for (const uint32_t red : {10u, 20u, 21u, 10u, 21u, 20u}) {
        if (!vkiln_set_by_key(rig.context, &red, sizeof red)) {
            ++expanded;
            rig.state.blend.blendConstants[0] = float(red) / 255;
            const VkilnDraw draw = rig.draw(white);
            OK(vkiln_set_program(rig.context, white));
            OK(red % 2 ? vkiln_set_draw(rig.context, &draw) : vkiln_set_state(rig.context, &rig.state.info, VKILN_STATE_ALL));
            OK(vkiln_remember_key(rig.context, &red, sizeof red));
        }
        EXPECT(rig.pixel(nullptr) == red);
    }
    EXPECT(expanded == 3 && rig.statistics().compiled == 1);

    // One group can change alone, and the static values of the others stay.
    VkilnDraw draw = rig.draw(white);
    rig.state.blend.blendConstants[0] = 1;
    OK(vkiln_intern(rig.cache, &rig.state.info, VKILN_STATE_BLEND, &draw));
    EXPECT(rig.pixel(&draw) == 255);
}

TEST(a_key_keeps_the_static_values_that_it_inherits) {
    Rig rig(monolithic);
    const VkilnProgram white = rig.program({0xffffffff});
    rig.state.color.blendEnable = VK_TRUE, rig.state.color.srcColorBlendFactor = VK_BLEND_FACTOR_CONSTANT_COLOR;
    const auto draws = [&](uint32_t red) {
        rig.state.blend.blendConstants[0] = float(red) / 255;
        const VkilnDraw draw = rig.draw(white);
        return rig.pixel(&draw) == red;
    };
    EXPECT(draws(10) && !vkiln_set_by_key(rig.context, "key", 3));
    OK(vkiln_remember_key(rig.context, "key", 3));
    EXPECT(draws(20) && vkiln_set_by_key(rig.context, "key", 3));
    EXPECT(rig.pixel(nullptr) == 10);
}

// Vulkan ignores the viewport and multisample states then, so a host need not give them.
TEST(a_pipeline_that_discards_needs_no_viewport) {
    for (const char* settings : {"", monolithic}) {
        Rig rig(settings);
        rig.state.raster.rasterizerDiscardEnable = VK_TRUE;
        rig.state.info.pViewportState = nullptr, rig.state.info.pMultisampleState = nullptr;
        const VkilnDraw draw = rig.draw(rig.program({1}));
        EXPECT(rig.pixel(&draw) == 0);
    }
}

// The host sets the dynamic state of a draw before it knows whether that will be skipped.
TEST(a_skipped_draw_leaves_no_stale_static_value) {
    Rig rig(monolithic);
    const VkilnDraw fixed = rig.draw(rig.program({1}));
    const VkDynamicState scissor = VK_DYNAMIC_STATE_SCISSOR;
    const VkPipelineDynamicStateCreateInfo dynamic{VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO, nullptr, 0, 1, &scissor};
    rig.state.info.pDynamicState = &dynamic;
    for (const auto act : {Script::fails, Script::waits}) {
        const VkilnDraw skipped = rig.draw(rig.program({2, act}));
        EXPECT(1 == rig.renderer.frame([&] {
            const VkRect2D nothing{};
            OK(vkiln_begin(rig.context, 1));
            OK(vkiln_bind(rig.context, rig.renderer.commands, &fixed, VKILN_MISS_WAIT, nullptr));
            vkCmdSetScissor(rig.renderer.commands, 0, 1, &nothing);
            const VkilnMiss miss = act == Script::fails ? VKILN_MISS_WAIT : VKILN_MISS_SKIP;
            EXPECT(vkiln_bind(rig.context, rig.renderer.commands, &skipped, miss, nullptr) != VKILN_OK);
            OK(vkiln_bind(rig.context, rig.renderer.commands, &fixed, VKILN_MISS_WAIT, nullptr));
            vkCmdDraw(rig.renderer.commands, 3, 1, 0, 0);
        }));
    }
    rig.go = true, rig.go.notify_all();
}

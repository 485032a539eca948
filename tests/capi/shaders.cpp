// The three kinds of code: SPIR-V modules, a host's translator, and Maxwell programs.

#include <cstdint>
#include <cstring>
#include <fstream>
#include <iterator>

#include "layout.comp.h"
#include "layout.frag.h"
#include "rig.hpp"
#include "spirv.hpp"

TEST(a_hosts_modules_and_layout_draw_and_dispatch) {
    Rig rig;
    const VkDevice device = rig.renderer.device;
    const VkCommandBuffer commands = rig.renderer.commands;

    VkSampler sampler;
    // The unused members and the empty binding decide compatibility too.
    const VkSamplerCreateInfo sampler_info{
        .sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, .magFilter = VK_FILTER_LINEAR, .maxAnisotropy = 1,
        .compareOp = VK_COMPARE_OP_ALWAYS, .borderColor = VK_BORDER_COLOR_INT_OPAQUE_BLACK};
    check(vkCreateSampler(device, &sampler_info, nullptr, &sampler));
    OK(vkiln_describe_sampler(rig.cache, sampler, &sampler_info));
    const VkDescriptorSetLayoutBinding bindings[]{
        {4, VK_DESCRIPTOR_TYPE_SAMPLER, 1, VK_SHADER_STAGE_ALL, &sampler},
        {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_ALL},
        {7, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 0, VK_SHADER_STAGE_ALL},
    };
    VkDescriptorSetLayout sets[2];
    for (uint32_t set : {0, 1}) {
        const VkDescriptorSetLayoutCreateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr,
                                                   set * VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR, 1 + set, bindings + set};
        check(vkCreateDescriptorSetLayout(device, &info, nullptr, sets + set));
        OK(vkiln_describe_set_layout(rig.cache, sets[set], &info));
    }
    VkPipelineLayout layout;
    const VkPushConstantRange range{VK_SHADER_STAGE_FRAGMENT_BIT, 0, 4};
    VkPipelineLayoutCreateInfo layout_info{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 2, sets, 1, &range};
    check(vkCreatePipelineLayout(device, &layout_info, nullptr, &layout));
    OK(vkiln_describe_layout(rig.cache, layout, &layout_info));

    // The vertex stage names a module, and the others chain their code.
    VkShaderModule module;
    const auto vertex = spirv_module(true);
    const auto code = [](const uint32_t* words, size_t size) {
        return VkShaderModuleCreateInfo{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, size, words};
    };
    const VkShaderModuleCreateInfo codes[]{
        code(vertex.data(), 4 * vertex.size()), code(layout_frag, sizeof layout_frag), code(layout_comp, sizeof layout_comp)};
    check(vkCreateShaderModule(device, codes, nullptr, &module));
    OK(vkiln_describe_shader_module(rig.cache, module, codes));
    vkDestroyShaderModule(device, module, nullptr);
    const uint32_t red = 0x11, green = 0x22;
    const VkSpecializationMapEntry entry{3, 0, 4};
    const VkSpecializationInfo constants{1, &entry, 4, &red};
    constexpr auto type = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
    const VkPipelineShaderStageCreateInfo stages[]{
        {type, nullptr, 0, VK_SHADER_STAGE_VERTEX_BIT, module, "main"},
        {type, codes + 1, 0, VK_SHADER_STAGE_FRAGMENT_BIT, VK_NULL_HANDLE, "main", &constants},
        {type, codes + 2, 0, VK_SHADER_STAGE_COMPUTE_BIT, VK_NULL_HANDLE, "main", &constants},
    };
    rig.state.info.stageCount = 2, rig.state.info.pStages = stages, rig.state.info.layout = layout;
    const VkComputePipelineCreateInfo compute_info{VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, nullptr, 0, stages[2], layout};
    VkilnDraw draw = rig.draw(0), dispatch{};
    OK(vkiln_graphics_program(rig.cache, &rig.state.info, &draw.program));
    OK(vkiln_compute_program(rig.cache, &compute_info, &dispatch.program));

    // The host binds with its own layout.
    VkilnPipeline pipeline;
    const auto bind = [&](const VkilnDraw& what, VkPipelineBindPoint point) {
        const VkDescriptorBufferInfo buffer{rig.renderer.buffer, 0, VK_WHOLE_SIZE};
        const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .descriptorCount = 1,
                                         .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, .pBufferInfo = &buffer};
        OK(vkiln_begin(rig.context, 1));
        OK(vkiln_bind(rig.context, commands, &what, VKILN_MISS_WAIT, &pipeline));
        PFN_vkCmdPushDescriptorSetKHR(vkGetDeviceProcAddr(device, "vkCmdPushDescriptorSetKHR"))(commands, point, layout, 1, 1, &write);
    };
    EXPECT(0xff032211 == rig.renderer.frame([&] {
        bind(draw, VK_PIPELINE_BIND_POINT_GRAPHICS);
        vkCmdPushConstants(commands, layout, range.stageFlags, 0, 4, &green);
        vkCmdDraw(commands, 3, 1, 0, 0);
    }));
    EXPECT(red == rig.renderer.submit([&] {
        bind(dispatch, VK_PIPELINE_BIND_POINT_COMPUTE);
        vkCmdDispatch(commands, 1, 1, 1);
    }));
    VkilnPlanInfo plan{sizeof plan};
    OK(vkiln_plan_info(pipeline.plan, &plan));
    EXPECT(plan.bind_point == VK_PIPELINE_BIND_POINT_COMPUTE && plan.set_count == 2 && plan.binding_count == 1);
    EXPECT(plan.push_range_count == 1 && std::memcmp(plan.push_ranges, &range, sizeof range) == 0);

    // Registered SPIR-V makes the same program as a module does.
    VkilnShader shader;
    VkilnProgram same;
    const VkilnShaderInfo bytes{.size = sizeof bytes, .kind = VKILN_CODE_SPIRV, .code = vertex.data(), .code_size = 4 * vertex.size()};
    const VkilnProgramInfo mixed{sizeof mixed, &shader, 1, layout, stages + 1, 1};
    OK(vkiln_shader(rig.cache, &bytes, &shader));
    OK(vkiln_program(rig.cache, &mixed, &same));
    EXPECT(same == draw.program);

    layout_info.setLayoutCount = 1;
    OK(vkiln_describe_layout(rig.cache, layout, &layout_info));
    OK(vkiln_graphics_program(rig.cache, &rig.state.info, &draw.program));
    INVALID(vkiln_lookup(rig.context, &draw, VKILN_MISS_WAIT, nullptr), "uses set 1, binding 0, which the layout lacks");

    vkDestroyPipelineLayout(device, layout, nullptr);
    for (const auto set : sets) vkDestroyDescriptorSetLayout(device, set, nullptr);
    vkDestroySampler(device, sampler, nullptr);
}

TEST(a_translator_asks_fails_and_leaves_metadata) {
    Rig rig;
    const VkilnDraw asking = rig.draw(rig.program({0x500, Script::requires_red}));
    uint32_t red;
    const auto answer = [](void* red, VkShaderStageFlagBits stage, VkilnQuestion asked) {
        EXPECT(stage == VK_SHADER_STAGE_VERTEX_BIT && asked.kind == VKILN_ASK_WORD && asked.number == 16 && asked.bank == 2);
        return *static_cast<uint32_t*>(red);
    };
    OK(vkiln_set_guest(rig.context, answer, &red));
    for (const uint32_t next : {1, 2, 1}) {
        red = next;
        EXPECT(rig.pixel(&asking) == (0x500 | red));
        VkilnPipeline pipeline;
        size_t size;
        OK(vkiln_lookup(rig.context, nullptr, VKILN_MISS_WAIT, &pipeline));
        const auto* metadata = static_cast<const uint8_t*>(vkiln_plan_metadata(pipeline.plan, 0, &size));
        EXPECT(size == 4 && metadata[0] == red && metadata[1] == 5);
        EXPECT(vkiln_plan_approximation(pipeline.plan, 0) == std::string("no dithering"));
        EXPECT(!vkiln_plan_approximation(pipeline.plan, 1));
    }
    EXPECT(rig.statistics().translated == 2);

    const VkilnDraw failing = rig.draw(rig.program({0, Script::fails})), garbage = rig.draw(rig.program({0, Script::emits_garbage}));
    FAILS(vkiln_lookup(rig.context, &failing, VKILN_MISS_WAIT, nullptr), VKILN_ERROR_SHADER, "opcode 7 is unknown");
    FAILS(vkiln_lookup(rig.context, &garbage, VKILN_MISS_WAIT, nullptr), VKILN_ERROR_SHADER, "malformed");

    // One stage, which says where the guest keeps its buffer.
    static constexpr VkilnSource source{.kind = VKILN_SOURCE_POINTER, .bank = 1, .offset = 64, .stride = 16, .sized = VK_TRUE};
    const VkilnTranslator kernels{sizeof kernels, "kernels", "1", [](void*, const VkilnGuestCode* guest, VkilnTranslation* made) {
        OK(vkiln_emit_spirv(made, guest->stage, layout_comp, std::size(layout_comp), "main"));
        OK(vkiln_emit_source(made, 1, 0, &source));
    }};
    OK(rig.reopen({.translators = &kernels, .translator_count = 1}));
    VkilnShader shader;
    VkilnDraw dispatch{};
    VkilnPipeline pipeline;
    VkilnPlanInfo plan{sizeof plan};
    VkilnBinding binding{sizeof binding};
    const VkilnShaderInfo code{sizeof code, VKILN_CODE_HOST, "kernels", VK_SHADER_STAGE_COMPUTE_BIT};
    const VkilnProgramInfo program{.size = sizeof program, .shaders = &shader, .shader_count = 1, .metadata = "mine", .metadata_size = 5};
    OK(vkiln_shader(rig.cache, &code, &shader));
    OK(vkiln_program(rig.cache, &program, &dispatch.program));
    OK(vkiln_lookup(rig.context, &dispatch, VKILN_MISS_WAIT, &pipeline));
    OK(vkiln_plan_info(pipeline.plan, &plan));
    OK(vkiln_plan_binding(pipeline.plan, 0, &binding));
    EXPECT(static_cast<const char*>(plan.metadata) == std::string("mine"));
    EXPECT(binding.set == 1 && binding.written && std::memcmp(&binding.source, &source, sizeof source) == 0);
    INVALID(vkiln_plan_binding(pipeline.plan, 1, &binding), "no binding at index 1");
}

TEST(maxwell_code_says_what_to_bind) {
    Rig rig(nullptr, {VK_API_VERSION_1_1});
    const auto read = [](const char* name) {
        std::ifstream file(root + "/shaders/" + name, std::ios::binary);
        return std::string(std::istreambuf_iterator<char>(file), {});
    };
    const auto answer = [](void*, VkShaderStageFlagBits, VkilnQuestion asked) {
        return asked.kind == VKILN_ASK_TEXTURE        ? VKILN_TEXTURE_TYPE(VKILN_2D, VKILN_UINT)
               : asked.kind == VKILN_ASK_TABLE_LENGTH ? 10
                                                      : VKILN_UNKNOWN;
    };
    VkilnDraw draw = rig.draw(0);
    VkilnShader shaders[2];

    // The vertex program as it would lie in guest memory: a DKSH file has its code after its control section.
    const std::string vertex = read("scene.vert.dksh"), fragment = read("scene.frag.dksh");
    const auto word = [&](size_t at) { return *reinterpret_cast<const uint32_t*>(&vertex[at]); };
    const size_t start = word(8) + word(word(16) + 4);
    const VkilnMaxwellInfo setup{sizeof setup, VKILN_DRIVER_DEKO3D};
    VkilnShaderInfo code{sizeof code, VKILN_CODE_MAXWELL, nullptr, VK_SHADER_STAGE_GEOMETRY_BIT, &vertex[start], vertex.size() - start, &setup, &draw};
    INVALID(vkiln_shader(rig.cache, &code, shaders), "a Vertex program is given as Geometry");
    code.stage = VK_SHADER_STAGE_VERTEX_BIT;
    OK(vkiln_shader(rig.cache, &code, shaders));
    code = {.size = sizeof code, .kind = VKILN_CODE_DKSH, .code = fragment.data(), .code_size = fragment.size(), .answer = answer};
    OK(vkiln_shader(rig.cache, &code, shaders + 1));
    const VkilnProgramInfo program{sizeof program, shaders, 2};
    OK(vkiln_program(rig.cache, &program, &draw.program));

    const VkilnValues values{.size = sizeof values, .alpha_test = VK_TRUE, .alpha_compare = VK_COMPARE_OP_LESS};
    VkilnPipeline pipeline;
    VkilnPlanInfo plan{sizeof plan};
    OK(vkiln_set_values(rig.context, &values));
    OK(vkiln_set_guest(rig.context, answer, nullptr));
    OK(vkiln_lookup(rig.context, &draw, VKILN_MISS_WAIT, &pipeline));
    OK(vkiln_plan_info(pipeline.plan, &plan));
    int tables = 0, banks = 0;
    for (uint32_t index = 0; index < plan.binding_count; ++index) {
        VkilnBinding it{sizeof it};
        VkilnDescriptor nothing;
        OK(vkiln_plan_binding(pipeline.plan, index, &it));
        OK(vkiln_placeholder(rig.cache, pipeline.plan, index, &nothing));
        EXPECT(it.has_view ? bool(nothing.image.imageView) : bool(nothing.buffer.buffer));
        banks += it.source.kind == VKILN_SOURCE_BANK && it.descriptor_type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
        tables += it.source.kind == VKILN_SOURCE_HANDLE && it.count == 10 && it.stage == VK_SHADER_STAGE_FRAGMENT_BIT &&
                  it.dimension == VKILN_2D && it.numeric == VKILN_UINT;
    }
    EXPECT(tables == 1 && banks > 0);

    // The layout is rounded up, so a pool must hold more than the bindings.
    const auto needs = [&](uint32_t set, VkDescriptorType type) { return vkiln_plan_descriptor_count(pipeline.plan, set, type); };
    EXPECT(needs(1, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER) == 10 + 16 && needs(0, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER) == 8);
    EXPECT(needs(0, VK_DESCRIPTOR_TYPE_STORAGE_IMAGE) == 0 && needs(2, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER) == 0);
    rig.renderer.submit([&] { OK(vkiln_initialize_placeholders(rig.cache, rig.renderer.commands)); });
}

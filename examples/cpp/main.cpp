// An emulator with its own device, render pass and translator adopts vkiln.
//
// Run `emulator FOLDER` twice. The second run draws the same, and translates nothing.
//
// A guest program is four letters, one for each channel: '0', '1', or 'k' for the guest's register K.

#include <vkiln.h>

#include <cinttypes>
#include <cstdio>
#include <string_view>

#include "renderer.hpp"
#include "spirv.hpp"

static void check(VkilnResult result) {
    if (result < 0) throw std::runtime_error(vkiln_error_message());
}

struct Guest {
    uint32_t k = 0;
};

constexpr VkilnQuestion register_k{.kind = VKILN_ASK_HOST, .number = 0};

// Runs on vkiln's workers, so it asks for guest state and never reads it.
static void translate(void*, const VkilnGuestCode* guest, VkilnTranslation* translation) {
    const std::string_view code(static_cast<const char*>(guest->code), guest->code_size);
    if (code.size() != 4) return vkiln_fail(translation, "a program has four letters");
    std::array<float, 4> color;
    for (size_t i = 0; i < 4; ++i) {
        color[i] = code[i] == 'k' ? float(vkiln_ask(translation, register_k, 0)) / 255 : code[i] == '1';
    }
    const auto vertex = spirv_module(true), fragment = spirv_module(false, color);
    vkiln_emit_spirv(translation, VK_SHADER_STAGE_VERTEX_BIT, vertex.data(), vertex.size(), "main");
    vkiln_emit_spirv(translation, VK_SHADER_STAGE_FRAGMENT_BIT, fragment.data(), fragment.size(), "main");
}

// Runs on the thread that draws.
static uint32_t answer(void* guest, VkShaderStageFlagBits, VkilnQuestion) {
    return static_cast<Guest*>(guest)->k;
}

// In place of translating and calling vkCreateGraphicsPipelines. An emulator keeps the result in its own map.
static VkilnDraw create_draw(VkilnCache* cache, std::string_view code, const VkGraphicsPipelineCreateInfo& state) {
    const VkilnShaderInfo shader_info{
        .size = sizeof shader_info,
        .kind = VKILN_CODE_HOST,
        .name = "combiner",
        .stage = VK_SHADER_STAGE_VERTEX_BIT,
        .code = code.data(),
        .code_size = code.size(),
    };
    VkilnShader shader;
    check(vkiln_shader(cache, &shader_info, &shader));

    VkilnDraw draw{};
    const VkilnProgramInfo program_info{.size = sizeof program_info, .shaders = &shader, .shader_count = 1};
    check(vkiln_program(cache, &program_info, &draw.program));
    check(vkiln_intern(cache, &state, VKILN_STATE_ALL, &draw));
    return draw;
}

static void play(Renderer& renderer, VkilnCache* cache) {
    check(vkiln_describe_render_pass(cache, renderer.pass, &Renderer::pass_info));
    const PipelineState state(renderer.pass);

    Guest guest;
    VkilnContext* context;
    check(vkiln_context_create(cache, &context));
    check(vkiln_set_guest(context, answer, &guest));

    uint64_t submission = 0;
    for (const auto& [code, k] : {std::pair{"1001", 0}, {"0k01", 0x40}, {"0k01", 0xc0}}) {
        const VkilnDraw draw = create_draw(cache, code, state.info);
        guest.k = k;
        const uint32_t pixel = renderer.frame([&] {
            check(vkiln_begin(context, ++submission));
            check(vkiln_bind(context, renderer.commands, &draw, VKILN_MISS_WAIT, nullptr));
            vkCmdDraw(renderer.commands, 3, 1, 0, 0);
        });
        check(vkiln_completed(cache, submission));
        std::printf("%s with k = %02x draws %08x\n", code, k, pixel);
    }
    vkiln_context_destroy(context);
}

int main(int argc, char** argv) try {
    // A plain Vulkan 1.1 device. vkiln_create_device would add the extensions that make a miss cheaper.
    VkilnFeatures* features;
    Renderer renderer(VK_API_VERSION_1_1, [&](Renderer& it, VkDeviceCreateInfo info) {
        VkDevice device;
        check(vkCreateDevice(it.gpu, &info, nullptr, &device));
        const VkilnGpu gpu{sizeof gpu, VK_API_VERSION_1_1, vkGetInstanceProcAddr, it.instance, it.gpu};
        check(vkiln_features_enabled(&gpu, &info, &features));
        return device;
    });

    const VkilnTranslator translator{.size = sizeof translator, .name = "combiner", .version = "1", .translate = translate};
    const VkilnCacheInfo info{
        .size = sizeof info,
        .device = renderer.device,
        .features = features,
        .directory = argc > 1 ? argv[1] : nullptr,
        .translators = &translator,
        .translator_count = 1,
    };
    VkilnCache* cache;
    check(vkiln_open(&info, &cache));
    vkiln_features_destroy(features);

    // A loading screen. A game that starts at once gets the same picture.
    check(vkiln_wait_warm(cache));
    play(renderer, cache);

    VkilnStatistics done{.size = sizeof done};
    check(vkiln_statistics(cache, &done));
    std::printf("translated %" PRIu64 ", waited for %" PRIu64 "\n", done.translated, done.waited_misses);
    while (vkiln_next_problem(cache) != VKILN_OK) std::fprintf(stderr, "%s\n", vkiln_error_message());
    vkiln_close(cache);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}

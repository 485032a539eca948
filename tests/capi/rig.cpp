#include "rig.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

#include "spirv.hpp"

static auto& tests() {
    static std::map<std::string, void (*)()> by_name;
    return by_name;
}

bool list(const char* name, void (*test)()) {
    return tests().emplace(name, test).second;
}

void expect(bool holds, const char* what, const char* file, int line) {
    if (holds) return;
    std::printf("%s:%d: %s\nThe latest error: %s\n", file, line, what, vkiln_error_message());
    std::fflush(stdout);
    std::_Exit(1);
}

int main(int, char** argv) {
    root = argv[2];
    tests().at(argv[1])();
    std::puts("passed");
}

static void translate(void* go, const VkilnGuestCode* guest, VkilnTranslation* translation) {
    Script script;
    EXPECT(guest->size == sizeof *guest && guest->code_size == sizeof script && guest->options->spirv_version >= 0x10300);
    std::memcpy(&script, guest->code, sizeof script);
    if (script.act == Script::fails) return vkiln_fail(translation, "opcode 7 is unknown");
    if (script.act == Script::waits) static_cast<std::atomic<bool>*>(go)->wait(false);
    if (script.act == Script::requires_red) {
        const VkilnQuestion question{VKILN_ASK_WORD, 16, 2};
        uint32_t red;
        if (vkiln_require(translation, &question, 1, &red) != VKILN_OK) return;
        script.color |= red;
        EXPECT(vkiln_ask(translation, {VKILN_ASK_ATTRIBUTE, 0}, VKILN_SINT) == VKILN_FLOAT);
    }
    std::array<float, 4> color;
    for (size_t i = 0; i < 4; ++i) color[i] = float(script.color >> 8 * i & 255) / 255;
    auto vertex = spirv_module(true), fragment = spirv_module(false, color);
    if (script.act == Script::emits_garbage) fragment[0] = 0;
    vkiln_emit_spirv(translation, VK_SHADER_STAGE_FRAGMENT_BIT, fragment.data(), fragment.size(), nullptr);
    vkiln_emit_spirv(translation, VK_SHADER_STAGE_VERTEX_BIT, vertex.data(), vertex.size(), nullptr);
    vkiln_emit_metadata(translation, &script.color, sizeof script.color);
    vkiln_emit_approximation(translation, "no dithering");
}

Rig::Rig(const char* settings, const Device& wanted)
    : renderer(wanted.version,
               [&](Renderer& it, VkDeviceCreateInfo info) {
                   const VkilnGpu gpu{sizeof gpu, wanted.version, vkGetInstanceProcAddr, it.instance, it.gpu};
                   VkDevice device;
                   wanted.extend(info);
                   if (wanted.is_recommended) {
                       OK(vkiln_features_recommended(&gpu, &features));
                       OK(vkiln_create_device(features, &info, &device));
                   } else {
                       check(vkCreateDevice(it.gpu, &info, nullptr, &device));
                       OK(vkiln_features_enabled(&gpu, &info, &features));
                   }
                   return device;
               }),
      state(renderer.pass) {
    OK(reopen({.settings = settings}));
}

Rig::~Rig() {
    OK(vkiln_next_problem(cache));
    vkiln_close(cache);
    vkiln_context_destroy(context);
    vkiln_features_destroy(features);
}

VkilnResult Rig::reopen(VkilnCacheInfo info, const char* version) {
    vkiln_context_destroy(context);
    vkiln_close(cache);
    context = nullptr;
    const VkilnTranslator translator{sizeof translator, "script", version, translate, &go};
    info.size = sizeof info, info.device = renderer.device, info.features = features;
    if (!info.translators) info.translators = &translator, info.translator_count = 1;
    if (const VkilnResult result = vkiln_open(&info, &cache); result != VKILN_OK) return result;
    OK(vkiln_describe_render_pass(cache, renderer.pass, &Renderer::pass_info));
    return vkiln_context_create(cache, &context);
}

VkilnProgram Rig::program(Script script, VkPipelineLayout layout) {
    VkilnShader shader;
    VkilnProgram program;
    const VkilnShaderInfo code{sizeof code, VKILN_CODE_HOST, "script", VK_SHADER_STAGE_VERTEX_BIT, &script, sizeof script};
    const VkilnProgramInfo info{sizeof info, &shader, 1, layout};
    OK(vkiln_shader(cache, &code, &shader));
    OK(vkiln_program(cache, &info, &program));
    return program;
}

VkilnDraw Rig::draw(VkilnProgram program) {
    VkilnDraw draw{program};
    OK(vkiln_intern(cache, &state.info, VKILN_STATE_ALL, &draw));
    return draw;
}

uint32_t Rig::pixel(const VkilnDraw* draw, VkilnMiss miss) {
    return renderer.frame([&] {
        OK(vkiln_begin(context, 1));
        const VkilnResult result = vkiln_bind(context, renderer.commands, draw, miss, nullptr);
        EXPECT(result >= 0);
        if (result == VKILN_OK) vkCmdDraw(renderer.commands, 3, 1, 0, 0);
    });
}

VkilnStatistics Rig::statistics() {
    VkilnStatistics done{sizeof done};
    OK(vkiln_statistics(cache, &done));
    return done;
}

VkilnOptions Rig::options() {
    VkilnOptions given{sizeof given};
    OK(vkiln_translator_options(cache, &given));
    return given;
}

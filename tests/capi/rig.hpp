// The example's renderer with a cache on it, and what the tests check with.
#pragma once

#include <vkiln.h>

#include <atomic>
#include <optional>
#include <string_view>

#include "renderer.hpp"

#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)
#define OK(call) EXPECT((call) == VKILN_OK)
#define FAILS(call, code, words) EXPECT((call) == code && std::string_view(vkiln_error_message()).find(words) != std::string::npos)
#define INVALID(call, words) FAILS(call, VKILN_ERROR_INVALID, words)
#define TEST(name) static void name(); static const bool name##_is_listed = list(#name, name); static void name()

void expect(bool holds, const char* what, const char* file, int line);
bool list(const char* name, void (*test)());

inline std::string root;

// Under these settings each pipeline is one call of the driver, made when a draw asks, and no state is dynamic.
inline constexpr const char* monolithic = "libraries = false\nspeculate = false\ndynamic_state = false";

// The guest code of the rig's translator: a whole program that draws `color`.
struct Script {
    uint32_t color;
    enum : uint32_t { plain, requires_red, fails, emits_garbage, waits } act = plain;
};

// How the rig's device is made.
struct Device {
    uint32_t version = VK_API_VERSION_1_3;
    // Adds what the host asks for.
    std::function<void(VkDeviceCreateInfo&)> extend = [](auto&) {};
    // Whether it gets all that vkiln recommends too.
    bool is_recommended = true;
};

struct Rig {
    VkilnFeatures* features{};
    Renderer renderer;
    PipelineState state;
    VkilnCache* cache{};
    VkilnContext* context{};
    // Scripts that wait are translated once this is set.
    std::atomic<bool> go = false;

    explicit Rig(const char* settings = nullptr, const Device& device = {});
    ~Rig();

    VkilnResult reopen(VkilnCacheInfo info, const char* version = "1");
    VkilnProgram program(Script script, VkPipelineLayout layout = VK_NULL_HANDLE);
    VkilnDraw draw(VkilnProgram program);
    // The pixel after one triangle.
    uint32_t pixel(const VkilnDraw* draw, VkilnMiss miss = VKILN_MISS_WAIT);
    VkilnStatistics statistics();
    VkilnOptions options();
};

// Misses, settings and folders.

#include <filesystem>
#include <fstream>

#include "rig.hpp"

TEST(a_miss_skips_times_out_falls_back_or_takes_a_ticket) {
    Rig rig(monolithic);
    const VkilnDraw slow = rig.draw(rig.program({1, Script::waits}));
    const VkilnMiss fallback = vkiln_miss_fallback(rig.program({2}));
    VkilnPipeline pipeline;
    EXPECT(rig.pixel(&slow, VKILN_MISS_SKIP) == 0);
    EXPECT(vkiln_lookup(rig.context, &slow, vkiln_miss_deadline(1'000'000), &pipeline) == VKILN_NOT_READY && !pipeline.handle);
    EXPECT(rig.pixel(&slow, fallback) == 2);
    OK(vkiln_lookup(rig.context, &slow, fallback, &pipeline));
    EXPECT(pipeline.is_fallback);
    rig.go = true, rig.go.notify_all();
    EXPECT(rig.pixel(&slow, vkiln_miss_deadline(UINT64_MAX)) == 1);

    VkilnTicket *none, *requested, *taken;
    const VkilnDraw third = rig.draw(rig.program({3})), fourth = rig.draw(rig.program({4}));
    OK(vkiln_request(rig.context, &slow, &pipeline, &none));
    EXPECT(!none && pipeline.handle && !pipeline.is_fallback);
    // A worker may finish before the request returns.
    EXPECT(vkiln_request(rig.context, &third, nullptr, &requested) == (requested ? VKILN_NOT_READY : VKILN_OK));
    OK(vkiln_ticket(rig.context, &fourth, &taken));
    EXPECT(vkiln_ticket_wait(taken, 0, nullptr) >= 0);
    EXPECT(4 == rig.renderer.frame([&] {
        OK(vkiln_begin(rig.context, 2));
        OK(vkiln_set_draw(rig.context, &third));
        OK(vkiln_bind_ticket(rig.context, rig.renderer.commands, taken, nullptr));
        vkCmdDraw(rig.renderer.commands, 3, 1, 0, 0);
    }));
    OK(vkiln_ticket_wait(taken, UINT64_MAX, &pipeline));
    EXPECT(vkiln_ticket_is_ready(taken) && pipeline.plan == vkiln_ticket_plan(taken));
    OK(vkiln_wait_idle(rig.cache));
    EXPECT(rig.pixel(&third, VKILN_MISS_SKIP) == 3);
    vkiln_ticket_destroy(requested);
    vkiln_ticket_destroy(taken);
}

TEST(settings_and_folders_take_any_letters) {
    Rig rig;
    const auto says = [](const char* text, const char* words) { return text && std::string_view(text).find(words) != std::string::npos; };
    const auto warms = [&](uint64_t recipes, uint64_t translations) {
        VkilnProgress progress{sizeof progress};
        OK(vkiln_wait_warm(rig.cache));
        OK(vkiln_warm_progress(rig.cache, &progress));
        const VkilnDraw draw = rig.draw(rig.program({7}));
        return progress.finished && progress.done == recipes && progress.total == recipes && rig.pixel(&draw) == 7 &&
               rig.statistics().translated == translations;
    };
    std::filesystem::create_directory("Mes réglages");
    std::ofstream("Mes réglages/vkiln.toml") << "\xef\xbb\xbf# Zoë's\r\ndirectory = 'Игра № 1'\r\nthreads = 2\r\n";
    const char* folder = "Mes réglages/Игра № 1";
    OK(rig.reopen({.settings_file = "Mes réglages/vkiln.toml"}));
    EXPECT(warms(0, 1));
    OK(vkiln_flush(rig.cache));
    EXPECT(says(vkiln_statistics_text(rig.cache), "translated = 1\n") && std::filesystem::is_directory(folder));
    OK(rig.reopen({.directory = folder, .settings = "directory = 'elsewhere'"}));
    EXPECT(warms(1, 0));
    OK(rig.reopen({.directory = folder}, "2"));
    EXPECT(warms(1, 1));
    OK(vkiln_cancel_warm(rig.cache));

    const char* report;
    OK(vkiln_folder_export(folder, "共有 archive", nullptr));
    OK(vkiln_folder_import("a copy ü", "共有 archive", &report));
    EXPECT(says(report, "added = 1\n"));
    OK(vkiln_folder_gc("a copy ü", &report));
    EXPECT(says(report, "packs_after = "));
    OK(vkiln_folder_verify("a copy ü", &report));
    EXPECT(says(report, "damage = []"));
    OK(vkiln_folder_stats("a copy ü", &report));
    EXPECT(says(report, "recipes = 1\n"));
    FAILS(vkiln_folder_stats("não há", &report), VKILN_ERROR_STORAGE, "não há");

    FAILS(rig.reopen({.settings = "warm = true\r\nthreds = 2"}), VKILN_ERROR_CONFIG, "threds");
    EXPECT(says(vkiln_error_message(), "line 2"));
    INVALID(rig.reopen({.directory = "Latin-1 \xeb"}), "directory is not UTF-8");
    OK(rig.reopen({.directory = "共有 archive/below a file"}));
    EXPECT(warms(0, 1) && vkiln_flush(rig.cache) <= 0);
    FAILS(vkiln_next_problem(rig.cache), VKILN_ERROR_STORAGE, "below a file");
    OK(rig.reopen({.directory = "a copy ü"}));
    EXPECT(warms(1, 1));
}

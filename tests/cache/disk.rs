//! What a second start finds. RADV keeps real driver data, so those tests run there, in processes of their own.

use std::{fs, ops::Range, path::Path, process};

use vkiln::{
    Config, Error, Miss, PipelineCache,
    shader::{self, Answer},
};

use crate::rig::*;

const ASKING: &str = "layout(location = 0) out vec4 color; void main() { color = unpackUnorm4x8(ANSWER); } // question";

/// Asks for a pipeline of each colour, and lets the background work finish.
pub fn fill(cache: &PipelineCache, colors: Range<u32>) {
    let mut context = cache.drawing(cache.tinted(colors.start));
    for color in colors {
        context.set_program(cache.tinted(color));
        context.lookup(&(), Miss::Wait).unwrap();
    }
    cache.wait_idle();
}

/// Warms, and returns how many pipelines there are, how many shaders were translated and how many compiles it took.
fn warmed(cache: &PipelineCache) -> (u64, u64, u64) {
    let progress = cache.wait_warm();
    assert_eq!((progress.failed, progress.done), (0, progress.total), "{:?}", cache.problems());
    cache.wait_idle();
    let statistics = cache.statistics();
    (statistics.pipelines, statistics.translated, statistics.compiled)
}

#[test]
fn a_second_start_translates_nothing_and_draws_the_same() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    for (warm, translated) in [(true, 3), (true, 0), (false, 0)] {
        let cache =
            rig.open(config(|it| (it.directory, it.warm, it.speculate) = (Some(folder.path().into()), warm, false)));
        let mut context = cache.drawing(cache.covering(ASKING));
        for answer in [5, 6] {
            assert_eq!(Canvas::new(&rig).draw(&mut context, &|_, _| Answer(answer), Miss::Wait), answer);
        }
        cache.wait_idle();
        assert_eq!(cache.statistics().translated, translated);
    }
}

/// Report 10.
#[test]
fn a_new_translator_rebuilds_from_guest_code_once() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    fill(&rig.open(Config::at(folder.path())), 0..5);
    for translated in [2, 0] {
        let cache = rig.open_with(Config::at(folder.path()), Glsl::version("2"));
        let (pipelines, counted, _) = warmed(&cache);
        assert_eq!((pipelines, counted), (5, translated));
        assert_eq!(cache.drawing(cache.tinted(3)).ticket(&()).unwrap().plan().metadata(1), b"2");
    }
}

/// Report 11.
#[test]
fn a_missing_answer_fails_one_recipe_until_the_game_draws_it() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    let draw = |cache: &PipelineCache| {
        Canvas::new(&rig).draw(&mut cache.drawing(cache.covering(ASKING)), &|_, _| Answer(8), Miss::Wait)
    };
    let cache = rig.open(Config::at(folder.path()));
    draw(&cache);
    fill(&cache, 0..3);
    drop(cache);

    let cache = rig.open_with(Config::at(folder.path()), Glsl::version("curious"));
    let progress = cache.wait_warm();
    assert_eq!((progress.done, progress.failed, cache.statistics().pipelines), (4, 1, 3));
    assert!(matches!(cache.problems()[..], [Error::Shader { cause: shader::Error::Unanswered(_), .. }]));
    assert_eq!(draw(&cache), 8);
    drop(cache);
    assert_eq!(warmed(&rig.open_with(Config::at(folder.path()), Glsl::version("curious"))).0, 4);
}

#[test]
fn a_shader_whose_code_and_spirv_are_both_lost_draws_once_the_game_shows_it() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    let open = || rig.open(monolithic(Some(folder.path())));
    fill(&open(), 1..2);
    fill(&open(), 2..3);
    for tier in ["guest", "spirv"] {
        let packs = fs::read_dir(folder.path().join(tier)).unwrap().map(|entry| entry.unwrap().path());
        let first = packs.min().unwrap();
        // The first record of each is the vertex shader's.
        let mut bytes = fs::read(&first).unwrap();
        bytes[50] ^= 1;
        fs::write(first, bytes).unwrap();
    }
    let cache = open();
    assert_eq!((cache.wait_warm().failed, cache.statistics().failed), (1, 1));
    assert_eq!(Canvas::new(&rig).draw(&mut cache.drawing(cache.tinted(2)), &(), Miss::Wait), 2);
}

/// Report 12. The store's own tests have four real processes.
#[test]
fn two_caches_on_one_folder_both_start_warm_and_a_third_sees_the_union() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    fill(&rig.open(Config::at(folder.path())), 0..2);
    let caches = [(); 2].map(|()| rig.open(Config::at(folder.path())));
    assert!(caches.iter().all(|cache| matches!(warmed(cache), (2, 0, _))));
    fill(&caches[0], 10..13);
    fill(&caches[1], 20..24);
    drop(caches);
    assert!(matches!(warmed(&rig.open(Config::at(folder.path()))), (9, 0, _)));
}

#[test]
fn recipes_move_to_a_device_with_no_dynamic_state() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    let cache = rig.open(Config::at(folder.path()));
    let mut context = cache.drawing(cache.tinted(1));
    for cull in 0..3 {
        context.set_raster(&vkiln::Raster { cull: ash::vk::CullModeFlags::from_raw(cull), ..Default::default() });
        context.lookup(&(), Miss::Wait).unwrap();
    }
    assert_eq!(cache.statistics().pipelines, 1);
    drop((context, cache));
    assert_eq!(
        warmed(&rig.open(config(|it| (it.directory, it.dynamic_state) = (Some(folder.path().into()), false)))).0,
        3
    );
}

#[test]
fn a_folder_that_cannot_be_made_is_reported_once_and_the_game_runs() {
    let (rig, file) = (Rig::new(), tempfile::NamedTempFile::new().unwrap());
    let cache = rig.open(Config::at(file.path().join("cache")));
    assert_eq!(Canvas::new(&rig).draw(&mut cache.drawing(cache.tinted(3)), &(), Miss::Wait), 3);
    assert!(cache.flush().is_err() && cache.flush().is_err());
    assert!(matches!(cache.problems()[..], [Error::Storage(_)]));
}

/// The roles of the tests on RADV.
fn play(role: &str, folder: &Path) {
    let rig = Rig::new();
    let cache =
        rig.open(config(|it| (it.directory, it.libraries) = (Some(folder.into()), !role.contains("monolithic"))));
    match role.split(' ').next().unwrap() {
        "cold" => fill(&cache, 0..40),
        "warm" => {
            assert_eq!(warmed(&cache), (40, 0, 0), "{role}");
            assert!(cache.statistics().loaded >= 40 && cache.problems().is_empty());
        }
        "recompile" => assert!(matches!(warmed(&cache), (40, 0, 1..))),
        "racing" => {
            fill(&cache, 0..40);
            assert_eq!(warmed(&cache), (40, 0, 0));
        }
        "new-state" => {
            cache.wait_warm();
            let mut context = cache.drawing(cache.tinted(7));
            cache.wait_idle();
            context.set_target(&vkiln::Target::attachments(&[ash::vk::Format::R32G32B32A32_SFLOAT], DEPTH));
            assert!(context.lookup(&(), Miss::Skip).unwrap().is_some());
            assert_eq!(cache.statistics().linked, 1);
        }
        "vanish" => {
            fill(&cache, 0..40);
            // Each compile has a placement, which is written after all that it needs.
            let compiled = cache.statistics().compiled as usize;
            eventually(|| {
                let stored = vkiln::store::stats(folder).unwrap();
                stored.recipes == 40 && stored.kinds["placement"].records >= compiled
            });
            process::exit(42);
        }
        "damaged" => {
            assert_eq!(warmed(&cache).0, 40);
            let whole: Vec<Vec<u8>> = postcard::from_bytes(&fs::read(folder.with_extension("blobs")).unwrap()).unwrap();
            let given = rig.hooks.blobs.lock().unwrap();
            assert!(given.len() < whole.len() && given.iter().all(|blob| whole.contains(blob)));
        }
        "note-blobs" => {
            warmed(&cache);
            fs::write(folder.with_extension("blobs"), postcard::to_stdvec(&*rig.hooks.blobs.lock().unwrap()).unwrap())
                .unwrap();
        }
        other => panic!("no role {other}"),
    }
}

/// Runs `test` on a new folder, unless this process is playing one of its roles.
fn on_radv(test: impl FnOnce(&Path)) {
    match role() {
        Some((role, folder)) => play(&role, &folder),
        None => test(&tempfile::tempdir().unwrap().path().join("cache")),
    }
}

/// Reports 16 and 17.
#[test]
fn a_second_start_compiles_nothing_with_or_without_libraries() {
    on_radv(|folder| {
        for role in ["cold", "warm", "racing", "recompile monolithic", "warm monolithic", "warm", "new-state"] {
            passes(child("radv", role, folder, &[]));
        }
    });
}

/// Report 2.
#[test]
fn two_gpus_that_alternate_each_stay_warm() {
    on_radv(|folder| {
        let other = ["RADV_FORCE_FAMILY=navi23"];
        for (role, gpu) in
            [("cold", &[][..]), ("recompile", &other), ("warm", &[]), ("warm", &other), ("new-state", &other)]
        {
            passes(child("radv", role, folder, gpu));
        }
    });
}

/// Report 15.
#[test]
fn an_exit_without_drop_after_a_quiet_interval_starts_warm() {
    on_radv(|folder| {
        assert_eq!(child("radv", "vanish", folder, &[]).status.code(), Some(42));
        passes(child("radv", "warm", folder, &[]));
    });
}

/// Report 1.
#[test]
fn damaged_driver_data_never_reaches_the_driver() {
    on_radv(|folder| {
        passes(child("radv", "cold monolithic", folder, &[]));
        passes(child("radv", "note-blobs monolithic", folder, &[]));
        let files = fs::read_dir(folder.join("driver")).unwrap().map(|entry| entry.unwrap().path());
        let pack = files
            .filter(|path| path.extension().is_some_and(|it| it == "pack"))
            .max_by_key(|path| path.metadata().unwrap().len())
            .unwrap();
        let mut bytes = fs::read(&pack).unwrap();
        bytes[300] ^= 0x10;
        fs::write(pack, bytes).unwrap();
        passes(child("radv", "damaged monolithic", folder, &[]));
        passes(child("radv", "warm monolithic", folder, &[]));
    });
}

#[test]
fn a_dumped_shader_can_be_replaced() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    let dumped = |name: &str, answer| {
        let cache = rig.open(config(|it| (it.dump_shaders, it.speculate) = (Some(folder.path().join(name)), false)));
        cache.drawing(cache.covering(ASKING)).lookup(&|_, _| Answer(answer), Miss::Wait).unwrap();
        let files = fs::read_dir(folder.path().join(name)).unwrap().map(|entry| entry.unwrap().path());
        files.into_iter().find(|path| path.to_string_lossy().ends_with(".frag.spv")).unwrap()
    };
    let (original, edited) = (dumped("first", 1), dumped("second", 2));
    let drawn = || {
        let cache =
            rig.open(config(|it| (it.replace_shaders, it.name_objects) = (Some(folder.path().join("first")), true)));
        (
            Canvas::new(&rig).draw(&mut cache.drawing(cache.covering(ASKING)), &|_, _| Answer(1), Miss::Wait),
            cache.problems().len(),
        )
    };
    fs::copy(edited, &original).unwrap();
    assert_eq!(drawn(), (2, 0));
    fs::write(original, "not SPIR-V").unwrap();
    assert_eq!(drawn(), (1, 1));
}

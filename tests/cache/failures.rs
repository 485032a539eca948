//! Failures reach whoever waits on that pipeline, with the cause, and nobody else.

use std::{hint, path::Path, process, thread};

use ash::vk;
use vkiln::{Config, Error, Miss, Raster, shader::Stage};

use crate::{disk::fill, rig::*};

#[test]
fn a_panic_in_a_translator_fails_only_its_draws() {
    let rig = Rig::new();
    let cache = rig.open(Config::default());
    let mut context = cache.drawing(cache.covering("PANIC"));
    for miss in [Miss::Wait, Miss::Skip] {
        let error = context.lookup(&(), miss).unwrap_err();
        assert!(
            matches!(error, Error::Shader { stage: Stage::Fragment, .. }) && error.to_string().contains("haunted"),
            "{error}"
        );
    }
    context.set_program(cache.tinted(4));
    assert_eq!(Canvas::new(&rig).draw(&mut context, &(), Miss::Wait), 4);
}

#[test]
fn a_failed_compile_is_remembered_and_lack_of_memory_is_tried_again() {
    let rig = Rig::new();
    let cache = rig.open(monolithic(None));
    let results = [vk::Result::ERROR_UNKNOWN, vk::Result::ERROR_OUT_OF_DEVICE_MEMORY];
    rig.hooks.before(move |call| results.get(call.tint? as usize).copied());
    let [mut broken, mut starved, mut fine] = [0, 1, 2].map(|color| cache.drawing(cache.tinted(color)));
    let failure = |result| Some(Error::Driver { call: "vkCreateGraphicsPipelines", result });
    assert_eq!(broken.ticket(&()).and_then(|ticket| ticket.wait().map(drop)).err(), failure(results[0]));
    assert_eq!(starved.lookup(&(), Miss::Wait).err(), failure(results[1]));
    assert!(fine.lookup(&(), Miss::Wait).is_ok());

    rig.hooks.before(|_| None);
    eventually(|| starved.lookup(&(), Miss::Wait).is_ok());
    assert_eq!(broken.lookup(&(), Miss::Wait).err(), failure(results[0]));
    assert_eq!(rig.hooks.compiles().iter().filter(|call| call.tint == Some(0)).count(), 1);
}

#[test]
fn a_failed_optimisation_leaves_the_linked_pipeline() {
    let rig = Rig::new();
    let cache = rig.open(Config::default());
    rig.hooks.before(|call| (!call.is_library).then_some(vk::Result::ERROR_UNKNOWN));
    fill(&cache, 6..7);
    assert_eq!(Canvas::new(&rig).draw(&mut cache.drawing(cache.tinted(6)), &(), Miss::Skip), 6);
    assert_eq!((cache.statistics().optimized, cache.problems().len()), (0, 1));
}

/// Report 2.
#[test]
fn a_stored_pipeline_that_the_driver_rejects_is_reported_and_the_rest_warm() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    fill(&rig.open(Config::at(folder.path())), 0..20);
    rig.hooks.before(|call| (call.tint == Some(11)).then_some(vk::Result::ERROR_INVALID_SHADER_NV));
    let cache = rig.open(Config::at(folder.path()));
    let progress = cache.wait_warm();
    assert_eq!((progress.done, progress.failed, cache.statistics().pipelines), (20, 1, 19));
    assert!(matches!(cache.problems()[..], [Error::Driver { result: vk::Result::ERROR_INVALID_SHADER_NV, .. }]));
}

/// Report 3.
#[test]
fn a_pipeline_that_crashes_the_driver_is_set_aside_at_the_third_start() {
    if let Some((role, folder)) = role() {
        let rig = Rig::new();
        let culprit = role.parse().ok();
        rig.hooks.before(move |call| {
            (call.may_compile && call.tint == culprit && culprit.is_some()).then(|| process::abort())
        });
        let cache = rig.open(Config::at(folder));
        let progress = cache.wait_warm();
        cache.wait_idle();
        let set_aside = usize::from(culprit.is_some());
        return assert_eq!((progress.set_aside, cache.statistics().pipelines), (set_aside, 20 - set_aside as u64));
    }
    let folder = tempfile::tempdir().unwrap();
    fill(&Rig::new().open(Config::at(folder.path())), 0..20);
    let start = |driver, role| child(driver, role, folder.path(), &[]);

    // A death that the next start does not repeat, as with a kill, condemns nothing however often it happens.
    for _ in 0..3 {
        assert!(!start("lavapipe", "3").status.success());
        passes(start("lavapipe", "none"));
    }

    for _ in 0..2 {
        assert!(!start("lavapipe", "11").status.success());
    }
    passes(start("lavapipe", "11"));
    passes(start("radv", "none"));
}

#[test]
fn a_link_that_crashes_the_driver_gives_way_to_a_compile_at_the_third_start() {
    let start = |rig: &Rig, folder: &Path| {
        let cache = rig.open(config(|it| (it.directory, it.optimize) = (Some(folder.into()), false)));
        cache.wait_warm();
        assert_eq!(Canvas::new(rig).draw(&mut cache.drawing(cache.tinted(4)), &(), Miss::Wait), 4);
    };
    let rig = Rig::new();
    if let Some((_, folder)) = role() {
        rig.hooks.before_link.get_or_init(|| || process::abort());
        return start(&rig, &folder);
    }
    let folder = tempfile::tempdir().unwrap();
    start(&rig, folder.path());
    let crashing = || rerun(&[], "crashing", folder.path()).output().unwrap();
    assert!(!crashing().status.success() && !crashing().status.success());
    passes(crashing());
}

#[test]
fn driver_data_that_crashes_the_driver_is_compiled_again_at_the_third_start() {
    if let Some((_, folder)) = role() {
        let rig = Rig::new();
        rig.hooks.before_blob.get_or_init(|| || process::abort());
        let cache = rig.open(monolithic(Some(&folder)));
        fill(&cache, 0..1);
        return assert_eq!(cache.statistics().compiled, 1);
    }
    let folder = tempfile::tempdir().unwrap();
    let survived = [(); 4].map(|()| child("radv", "game", folder.path(), &[]).status.success());
    assert_eq!(survived, [true, false, false, true]);
}

#[test]
fn a_draw_does_not_wait_for_what_goes_into_the_driver_alone_after_a_kill() {
    let rig = Rig::new();
    if let Some((_, folder)) = role() {
        rig.hooks.before(|_| process::abort());
        rig.open(monolithic(Some(&folder))).wait_warm();
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    fill(&rig.open(monolithic(Some(folder.path()))), 1..2);
    assert!(!rerun(&[], "killed", folder.path()).output().unwrap().status.success());

    let gate = rig.hooks.hold(|call| call.tint == Some(1));
    // Bound after the cache, the gate opens before the cache is dropped, even in a panic.
    let (cache, gate) = (rig.open(monolithic(Some(folder.path()))), gate);
    gate.await_arrival();
    let ticket = cache.drawing(cache.tinted(2)).ticket(&()).unwrap();
    eventually(|| ticket.is_ready());
}

/// Report 3.
#[test]
fn workers_have_deep_stacks() {
    let rig = Rig::new();
    let cache = rig.open(monolithic(None));
    rig.hooks.before(|_| {
        hint::black_box(&mut [1u8; 6 << 20]);
        None
    });
    let ticket = cache.drawing(cache.tinted(1)).ticket(&()).unwrap();
    eventually(|| ticket.is_ready());
}

#[test]
fn device_loss_wakes_every_waiter() {
    let rig = Rig::new();
    let (cache, gate) = (rig.open(monolithic(None)), rig.hooks.hold(|_| true));
    let ticket = cache.drawing(cache.tinted(1)).ticket(&()).unwrap();
    gate.await_arrival();
    thread::scope(|scope| {
        let waiters = [(); 3].map(|()| scope.spawn(|| ticket.wait().map(drop)));
        cache.device_lost();
        assert!(waiters.into_iter().all(|waiter| waiter.join().unwrap() == Err(Error::DeviceLost)));
    });
    drop(gate);
}

/// Hosts often end there and then, without dropping the cache.
#[test]
fn the_last_recipes_before_device_loss_are_saved() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    let cache = rig.open(monolithic(Some(folder.path())));
    cache.drawing(cache.tinted(1)).ticket(&()).unwrap();
    cache.device_lost();
    eventually(|| vkiln::store::stats(folder.path()).unwrap().recipes == 1);
}

#[test]
fn a_driver_that_reports_device_loss_stops_all_building() {
    let rig = Rig::new();
    let cache = rig.open(monolithic(None));
    rig.hooks.before(|_| Some(vk::Result::ERROR_DEVICE_LOST));
    for color in [1, 2] {
        assert_eq!(cache.drawing(cache.tinted(color)).lookup(&(), Miss::Wait).err(), Some(Error::DeviceLost));
    }
    assert_eq!(rig.hooks.compiles().len(), 1);
}

#[test]
fn dropping_the_cache_wakes_waiters_abandons_the_queue_and_leaks_nothing() {
    let rig = Rig::new();
    let cache = rig.open(config(|it| it.threads = 1.try_into().ok()));
    fill(&cache, 1000..1001);
    let mut survivor = cache.drawing(cache.tinted(1000));
    survivor.lookup(&(), Miss::Wait).unwrap();
    let gate = rig.hooks.hold(|_| true);
    let tickets: Vec<_> = (0..100).map(|color| cache.drawing(cache.tinted(color)).ticket(&()).unwrap()).collect();
    gate.await_arrival();
    thread::scope(|scope| {
        scope.spawn(|| drop(cache));
        let far = std::time::Instant::now() + std::time::Duration::from_secs(600);
        assert_eq!(tickets[99].wait_until(far).err(), Some(Error::Closed));
        drop(gate);
    });
    assert!(rig.hooks.compiles().len() < 20);
    assert_eq!(survivor.lookup(&(), Miss::Wait).err(), Some(Error::Closed));
    // The device goes while the tickets and the context live on.
    drop(rig);
}

#[test]
fn bad_requests_name_their_cause_and_never_reach_the_driver() {
    let rig = Rig::without(&["fillModeNonSolid"]);
    let cache = rig.open(monolithic(None));
    let message = |context: &mut vkiln::Context| context.lookup(&(), Miss::Wait).unwrap_err().to_string();
    let mut context = cache.context();
    assert!(message(&mut context).contains("no program"));
    context.set_program(cache.tinted(1));
    assert!(message(&mut context).contains("no target"));
    context.set_target(&vkiln::Target::attachments(&[vk::Format::from_raw(-9)], DEPTH));
    assert!(message(&mut context).contains("-9"));
    context.set_target(&target());
    for (raster, cause) in [
        (Raster { polygon_mode: vk::PolygonMode::LINE, ..Raster::default() }, "fillModeNonSolid"),
        (Raster { topology: vk::PrimitiveTopology::from_raw(99), ..Raster::default() }, "topology"),
        (Raster { topology: vk::PrimitiveTopology::PATCH_LIST, patch_size: 3, ..Raster::default() }, "tessellation"),
        (Raster { viewports: 500, ..Raster::default() }, "maxViewports"),
    ] {
        context.set_raster(&raster);
        assert!(message(&mut context).contains(cause), "{cause}");
    }
    context.set_raster(&Raster::default());
    let reading = "layout(location = 2) in ivec4 at; void main() { gl_Position = vec4(at); }";
    context.set_program(cache.pair(reading, "void main() {}", Default::default()));
    assert!(message(&mut context).contains("attribute 2"));
    assert!(cache.program(&[]).is_err());
    assert!(cache.shader(vkiln::shader::Code { translator: "absent".into(), ..glsl(Stage::Vertex, "") }).is_err());
    assert!(rig.hooks.compiles().is_empty());
}

//! When pipelines are replaced, evicted and destroyed.

use std::time::{Duration, Instant};

use vkiln::{Config, Miss, PipelineCache};

use crate::{disk::fill, rig::*};

/// Report 17.
#[test]
fn a_linked_pipeline_is_destroyed_only_after_its_last_submission() {
    let rig = Rig::new();
    let (cache, canvas, gate) =
        (rig.open(Config::default()), Canvas::new(&rig), rig.hooks.hold(|call| !call.is_library));
    let mut context = cache.drawing(cache.tinted(0x77));
    let mut frame = |submission| {
        let mut handle = None;
        context.begin(submission);
        assert_eq!(canvas.render(|_| handle = canvas.triangle(&mut context, &(), Miss::Wait)), 0x77);
        handle.unwrap()
    };
    let linked = frame(5);
    assert_eq!(frame(6), linked);
    drop(gate);
    cache.wait_idle();
    assert_ne!(frame(7), linked);

    let destroyed_after = |submission| {
        cache.completed(submission);
        cache.wait_idle();
        rig.hooks.destroyed.lock().unwrap().clone()
    };
    assert_eq!(destroyed_after(5), []);
    assert_eq!(destroyed_after(6), [linked]);
}

/// Report 5.
#[test]
fn a_store_beyond_the_budget_warms_what_was_used_last_and_loads_the_rest_on_demand() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    let small =
        |warm| config(|it| (*it, it.memory_budget_mib, it.warm) = (monolithic(Some(folder.path())), Some(1), warm));
    fill(&rig.open(monolithic(Some(folder.path()))), 0..600);
    fill(&rig.open(small(false)), 580..590);

    let cache = rig.open(small(true));
    let progress = cache.wait_warm();
    assert!(progress.done < 200 && progress.total == 600, "{progress:?}");
    let mut context = cache.drawing(cache.tinted(0));
    // New pipelines push out the least wanted of the warmed ones.
    for color in 1000..1030 {
        context.set_program(cache.tinted(color));
        context.lookup(&(), Miss::Wait).unwrap();
    }
    assert!(cache.statistics().evicted > 0);
    for color in 580..590 {
        context.set_program(cache.tinted(color));
        assert!(context.ticket(&()).unwrap().is_ready(), "{color}");
    }

    let (canvas, favourite) = (Canvas::new(&rig), cache.tinted(585));
    context.set_program(favourite);
    let kept = context.lookup(&(), Miss::Wait).unwrap().unwrap().handle();
    for (submission, color) in (1..).zip(0..600) {
        context.begin(submission);
        context.set_program(favourite);
        assert_eq!(context.lookup(&(), Miss::Skip).unwrap().unwrap().handle(), kept);
        context.set_program(cache.tinted(color));
        context.lookup(&(), Miss::Wait).unwrap();
        cache.completed(submission);
        assert!(cache.statistics().pipeline_bytes <= 1 << 20);
    }
    cache.wait_idle();
    assert!(rig.hooks.destroyed.lock().unwrap().len() > 400);
    context.set_program(cache.tinted(3));
    assert_eq!(canvas.draw(&mut context, &(), Miss::Wait), 3);
}

#[test]
fn a_ticket_whose_pipeline_was_evicted_gets_it_again() {
    let rig = Rig::new();
    let cache = rig.open(config(|it| (*it, it.memory_budget_mib) = (monolithic(None), Some(0))));
    let mut context = cache.drawing(cache.tinted(1));
    let ticket = context.ticket(&()).unwrap();
    cache.wait_idle();
    let mut submissions = 1..;
    eventually(|| {
        context.begin(submissions.next().unwrap());
        cache.statistics().evicted == 1
    });
    assert!(ticket.wait_until(Instant::now() + Duration::from_secs(120)).unwrap().is_some());
}

#[test]
fn a_linked_an_optimised_a_reloaded_and_a_monolithic_pipeline_draw_the_same() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    let vertex = FULL_SCREEN
        .replace("void main() {", "layout(location = 0) out vec2 at; void main() { at = vec2(gl_VertexIndex, 3);");
    let fragment = "layout(location = 0) in vec2 at; layout(location = 0) out vec4 color;
        void main() { color = vec4(fract(at * 0.7), inversesqrt(at.y), 1); }";
    let draw = |cache: &PipelineCache| {
        let program = cache.pair(&vertex, fragment, Default::default());
        Canvas::new(&rig).draw(&mut cache.drawing(program), &(), Miss::Wait)
    };
    let expected = draw(&rig.open(monolithic(None)));
    assert!(expected.to_le_bytes().iter().all(|&channel| channel != 0));

    let (cache, gate) = (rig.open(Config::at(folder.path())), rig.hooks.hold(|call| !call.is_library));
    assert_eq!((draw(&cache), cache.statistics().linked), (expected, 1));
    drop(gate);
    cache.wait_idle();
    assert_eq!((cache.statistics().optimized, draw(&cache)), (1, expected));
    drop(cache);

    let cache = rig.open(Config::at(folder.path()));
    assert_eq!(cache.wait_warm().done, 1);
    assert_eq!((draw(&cache), cache.statistics().linked, cache.statistics().translated), (expected, 0, 0));
}

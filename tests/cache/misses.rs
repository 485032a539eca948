//! What each way of handling a miss does, with the driver's compiler held up.

use std::{
    thread,
    time::{Duration, Instant},
};

use vkiln::{Config, Miss, Requested, shader::Answer};

use crate::rig::*;

const SLOW: u32 = 0x51;

fn hold_slow(rig: &Rig) -> Gate {
    rig.hooks.hold(|call| call.tint == Some(SLOW))
}

#[test]
fn wait_blocks_until_the_picture_is_right() {
    let rig = Rig::new();
    let (cache, canvas, gate) = (rig.open(Config::default()), Canvas::new(&rig), hold_slow(&rig));
    let mut context = cache.drawing(cache.tinted(SLOW));
    thread::scope(|scope| {
        scope.spawn(move || {
            gate.await_arrival();
            thread::sleep(Duration::from_millis(50));
        });
        assert_eq!(canvas.draw(&mut context, &(), Miss::default()), SLOW);
    });
    assert_eq!(cache.statistics().skipped_misses, 0);
}

#[test]
fn skip_draws_nothing_until_the_pipeline_arrives() {
    let rig = Rig::new();
    let (cache, canvas, gate) = (rig.open(monolithic(None)), Canvas::new(&rig), hold_slow(&rig));
    let mut context = cache.drawing(cache.tinted(SLOW));
    assert_eq!(canvas.draw(&mut context, &(), Miss::Skip), 0);
    gate.await_arrival();
    assert_eq!(canvas.draw(&mut context, &(), Miss::Skip), 0);
    drop(gate);
    cache.wait_idle();
    assert_eq!(canvas.draw(&mut context, &(), Miss::Skip), SLOW);
    assert_eq!((cache.statistics().skipped_misses, rig.hooks.compiles().len()), (2, 1));
}

#[test]
fn a_deadline_gives_up_when_it_passes_and_not_before() {
    let rig = Rig::new();
    let (cache, canvas, gate) = (rig.open(monolithic(None)), Canvas::new(&rig), hold_slow(&rig));
    let mut context = cache.drawing(cache.tinted(SLOW));
    let deadline = Instant::now() + Duration::from_millis(30);
    assert_eq!(canvas.draw(&mut context, &(), Miss::Deadline(deadline)), 0);
    assert!(Instant::now() >= deadline);
    drop(gate);
    assert_eq!(canvas.draw(&mut context, &(), Miss::Deadline(Instant::now() + Duration::from_secs(600))), SLOW);
}

#[test]
fn a_draw_that_does_not_translate_still_gets_its_own_answers() {
    let rig = Rig::new();
    let (cache, canvas) = (rig.open(Config::default()), Canvas::new(&rig));
    let source = "layout(location = 0) out vec4 color; void main() { color = unpackUnorm4x8(ANSWER + REQUIRED); }";
    let mut context = cache.drawing(cache.covering(source));
    let far = Miss::Deadline(Instant::now() + Duration::from_secs(600));
    assert_eq!(canvas.draw(&mut context, &|_, _| Answer(3), far), 6);
    eventually(|| match canvas.draw(&mut context, &|_, _| Answer(4), Miss::Skip) {
        0 => false,
        pixel => (assert_eq!(pixel, 8), true).1,
    });
}

#[test]
fn a_draw_that_skips_gets_a_shader_that_requires_one_answer_after_another() {
    let rig = Rig::new();
    let cache = rig.open(monolithic(None));
    let source = "layout(location = 0) out vec4 color; void main() { color = unpackUnorm4x8(REQUIRED + LATER); }";
    let (canvas, mut context) = (Canvas::new(&rig), cache.drawing(cache.covering(source)));
    let frames = [(); 4].map(|()| {
        cache.wait_idle();
        canvas.draw(&mut context, &|_, _| Answer(3), Miss::Skip)
    });
    assert_eq!(frames, [0, 0, 0, 6]);
}

#[test]
fn a_draw_that_was_skipped_and_never_came_back_is_warm_at_the_next_start() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    let cache = rig.open(monolithic(Some(folder.path())));
    // The second is translated on a guess, which is no recipe of the game's.
    let guessed = cache.covering("layout(location = 0) out vec4 color; void main() { color = vec4(ANSWER); }");
    for program in [cache.tinted(5), guessed] {
        assert!(cache.drawing(program).lookup(&|_, _| Answer(9), Miss::Skip).unwrap().is_none());
    }
    cache.wait_idle();
    drop(cache);

    let cache = rig.open(monolithic(Some(folder.path())));
    assert_eq!(cache.wait_warm().done, 1);
    assert_eq!(Canvas::new(&rig).draw(&mut cache.drawing(cache.tinted(5)), &(), Miss::Skip), 5);
}

#[test]
fn a_fallback_stands_in_until_the_pipeline_arrives() {
    let rig = Rig::new();
    let (cache, canvas, gate) = (rig.open(Config::default()), Canvas::new(&rig), hold_slow(&rig));
    let (mut context, miss) = (cache.drawing(cache.tinted(SLOW)), Miss::Fallback(cache.tinted(7)));
    assert_eq!(canvas.draw(&mut context, &(), miss), 7);
    assert!(context.lookup(&(), miss).unwrap().unwrap().is_fallback());
    drop(gate);
    cache.wait_idle();
    assert_eq!(canvas.draw(&mut context, &(), miss), SLOW);
}

#[test]
fn a_ticket_has_its_plan_at_once_and_keeps_the_draw_as_it_was() {
    let rig = Rig::new();
    let (cache, canvas, gate) = (rig.open(Config::default()), Canvas::new(&rig), hold_slow(&rig));
    let mut context = cache.drawing(cache.tinted(SLOW));
    let Requested::Pending(ticket) = context.request(&()).unwrap() else { panic!("it is ready") };
    assert!(!ticket.is_ready() && ticket.plan().layout() != Default::default());
    assert!(ticket.wait_until(Instant::now()).unwrap().is_none());

    context.set_program(cache.tinted(7));
    context.set_raster(&vkiln::Raster { discard: true, ..Default::default() });
    drop(gate);
    let mut recorder = cache.context();
    let pixel = canvas.render(|commands| unsafe {
        recorder.bind_ticket(commands, &ticket).unwrap();
        rig.device.cmd_draw(commands, 3, 1, 0, 0);
    });
    assert_eq!((pixel, cache.statistics().ticketed_misses), (SLOW, 1));
}

/// Report 6.
#[test]
fn a_draw_overtakes_a_warm_up_that_fills_every_background_worker() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    crate::disk::fill(&rig.open(monolithic(Some(folder.path()))), 0..200);
    let gate = rig.hooks.hold(|call| call.tint.is_some_and(|tint| tint < 199));
    let cache = rig.open(Config::at(folder.path()));
    gate.await_arrival();
    assert_eq!(cache.warm_progress().total, 200);
    for miss in [Miss::Wait, Miss::Deadline(Instant::now() + Duration::from_secs(600))] {
        let color = if miss == Miss::Wait { 199 } else { 200 };
        assert_eq!(Canvas::new(&rig).draw(&mut cache.drawing(cache.tinted(color)), &(), miss), color);
    }
    assert!(!cache.warm_progress().finished);
    cache.cancel_warm();
    drop(gate);
    let progress = cache.wait_warm();
    assert!(progress.finished && progress.done < 100 && progress.total == 200, "{progress:?}");
}

//! Lookups, eviction, upgrades and reopening, all at once.
//!
//! It runs for `VKILN_STRESS_SECONDS`, or 3. From a minute on it also checks that memory stays flat, which means
//! something only when this test runs alone.

use std::{
    env,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use sysinfo::{ProcessesToUpdate, System};
use vkiln::{Miss, PipelineCache, Raster};

use crate::rig::*;

const COLORS: u32 = 300;

fn resident_bytes() -> u64 {
    let (mut system, this) = (System::new(), sysinfo::get_current_pid().unwrap());
    system.refresh_processes(ProcessesToUpdate::Some(&[this]), false);
    system.process(this).unwrap().memory()
}

/// One thread draws and checks pixels, while two more only look up and a fourth optimises.
fn session(rig: &Rig, cache: &PipelineCache, random: &mut fastrand::Rng) {
    let (canvas, done) = (Canvas::new(rig), AtomicBool::new(false));
    let pick = |context: &mut vkiln::Context, random: &mut fastrand::Rng| {
        let color = 1 + random.u32(..COLORS);
        context.set_program(cache.tinted(color));
        context.set_raster(&Raster { depth_clamp: random.bool(), ..Raster::default() });
        color
    };
    thread::scope(|scope| {
        for mut random in [random.fork(), random.fork()] {
            let (done, pick) = (&done, &pick);
            scope.spawn(move || {
                let mut context = cache.drawing(cache.tinted(1));
                while !done.load(Ordering::Relaxed) {
                    pick(&mut context, &mut random);
                    match random.u8(..4) {
                        0 => drop(context.ticket(&()).unwrap()),
                        1 => drop(context.lookup(&(), Miss::Skip).unwrap()),
                        _ => drop(context.lookup(&(), Miss::Wait).unwrap()),
                    }
                    thread::sleep(Duration::from_millis(1));
                }
            });
        }
        // The workers hold optimisation back while draws miss, which here is always.
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                cache.wait_idle();
                thread::sleep(Duration::from_millis(1));
            }
        });
        let mut context = cache.drawing(cache.tinted(1));
        for submission in 1..100 {
            let color = pick(&mut context, random);
            context.begin(submission);
            let pixel = canvas.render(|_| _ = canvas.triangle(&mut context, &(), Miss::Wait));
            cache.completed(submission);
            if pixel != color {
                done.store(true, Ordering::Relaxed);
                panic!("drew {pixel} for {color}");
            }
        }
        done.store(true, Ordering::Relaxed);
    });
}

#[test]
fn everything_at_once_draws_right_and_stays_flat() {
    let length = Duration::from_secs(env::var("VKILN_STRESS_SECONDS").map_or(3, |seconds| seconds.parse().unwrap()));
    let (rig, folder, start) = (Rig::new(), tempfile::tempdir().unwrap(), Instant::now());
    let (mut random, mut memory, mut totals) = (fastrand::Rng::with_seed(7), Vec::new(), [0; 2]);
    while start.elapsed() < length || totals.contains(&0) {
        let cache = rig.open(config(|it| (it.directory, it.memory_budget_mib) = (Some(folder.path().into()), Some(1))));
        session(&rig, &cache, &mut random);
        let statistics = cache.statistics();
        totals = [totals[0] + statistics.evicted, totals[1] + statistics.optimized];
        assert_eq!(cache.problems(), []);
        drop(cache);
        rig.hooks.calls.lock().unwrap().clear();
        rig.hooks.destroyed.lock().unwrap().clear();
        memory.push(resident_bytes() >> 20);
    }
    let (early, late) = memory.split_at(memory.len() / 2);
    let [early, late] = [early, late].map(|half| half.iter().max().copied().unwrap_or(0));
    println!(
        "{} opens, {} evictions, {} upgrades; at most {early} MiB, then {late} MiB",
        memory.len(),
        totals[0],
        totals[1]
    );
    assert!(length.as_secs() < 60 || late * 10 <= early * 11);
}

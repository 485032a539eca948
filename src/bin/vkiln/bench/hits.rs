//! The time of a hit: vkiln's beside the emulators', on many threads, and while the cache warms.

use std::{
    sync::Barrier,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use cpu_time::ThreadTime;
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use vkiln::{Config, PipelineCache};

use super::{
    SEED,
    baseline::lookup::{Dxvk, Lookup, Xenia, Yuzu},
    host::Host,
    play,
    script::{self, Draw, USUAL_RUN, WORKING_SET},
    threads,
    title::Title,
};
use crate::gpu::Gpu;

pub const THREADS: usize = 8;
/// The mean number of draws in a row that share a recipe, in each trace. No game's real trace is public.
const RUNS: [f64; 3] = [USUAL_RUN, 1.0, 10.0];
/// A trace visits so many places in the title, and stays at each for so many frames.
const PLACES: usize = 4;
const FRAMES_A_PLACE: usize = 16;
/// Contestants take turns at the trace so many times, and the quickest turn of each counts.
const ROUNDS: usize = 9;
/// How many frames are timed during warm-ups, and the most warm-ups that may take.
const BUSY_FRAMES: usize = 2_000;
const MOST_WARM_UPS: usize = 8;

/// Nanoseconds of CPU time a draw, on one trace.
#[derive(Serialize, Deserialize)]
pub struct Locality {
    pub run: f64,
    pub from_ids: f64,
    pub from_raw_state: f64,
    pub others: Vec<(String, f64)>,
}

#[derive(Serialize, Deserialize)]
pub struct Hits {
    /// The usual one first.
    pub localities: Vec<Locality>,
    /// From ids at the usual locality, on the median of [`THREADS`] threads that run at once.
    pub on_threads: f64,
    pub pipelines: u64,
}

/// Frames of hits, in an order that is too long for a branch predictor to learn.
pub fn trace(title: &Title, mean_run: f64) -> Vec<Draw> {
    let (total, mut rng) = (title.recipes.len(), Rng::with_seed(SEED));
    let frames = (0..PLACES * FRAMES_A_PLACE).flat_map(|frame| {
        let first = total * (frame / FRAMES_A_PLACE) / PLACES;
        let working_set: Vec<_> = (first..total.min(first + WORKING_SET)).collect();
        script::draws(title, &working_set, mean_run, &mut rng)
    });
    frames.collect()
}

fn nanoseconds(draws: &[Draw], run: impl FnOnce(&[Draw]) -> Result<()>) -> Result<f64> {
    let start = ThreadTime::now();
    run(draws)?;
    Ok(start.elapsed().as_nanos() as f64 / draws.len() as f64)
}

/// A host whose context has seen every recipe of the title.
pub fn filled_host<'a>(cache: &'a PipelineCache, title: &'a Title) -> Result<Host<'a>> {
    let mut host = Host::new(cache, title);
    play::fill(&mut host, &title.recipes).map(|()| host)
}

pub fn compare(cache: &PipelineCache, title: &Title) -> Result<Hits> {
    cache.wait_warm();
    let mut host = filled_host(cache, title)?;
    cache.wait_idle();
    cache.flush()?;
    let everything = Vec::from_iter(title.recipes.iter().copied().map(Draw::first));
    let mut localities = Vec::new();
    for run in RUNS {
        let mut others: [(&str, Box<dyn Lookup>); 3] = [
            ("yuzu", Box::new(Yuzu::new(title))),
            ("DXVK", Box::new(Dxvk::default())),
            ("Xenia", Box::new(Xenia::new(title))),
        ];
        others.iter_mut().for_each(|(_, other)| other.find_all(title, &everything));
        let (draws, mut best) = (trace(title, run), [f64::INFINITY; 5]);
        for _ in 0..ROUNDS {
            best[0] = best[0].min(nanoseconds(&draws, |draws| host.hits_from_ids(draws))?);
            best[1] = best[1].min(nanoseconds(&draws, |draws| host.hits_from_raw_state(draws))?);
            for ((_, other), best) in others.iter_mut().zip(&mut best[2..]) {
                *best = best.min(nanoseconds(&draws, |draws| {
                    other.find_all(title, draws);
                    Ok(())
                })?);
            }
        }
        let others = others.iter().zip(&best[2..]).map(|((name, _), &time)| (name.to_string(), time)).collect();
        localities.push(Locality { run, from_ids: best[0], from_raw_state: best[1], others });
    }
    Ok(Hits { localities, on_threads: on_threads(cache, title)?, pipelines: cache.statistics().pipelines })
}

fn on_threads(cache: &PipelineCache, title: &Title) -> Result<f64> {
    let (draws, together) = (trace(title, USUAL_RUN), Barrier::new(THREADS));
    let record = || {
        let mut host = Host::new(cache, title);
        let prepared = host.hits_from_ids(&draws);
        together.wait();
        prepared?;
        // The mean, as a thread's quickest round may be one in which the others were not running.
        let rounds = (0..ROUNDS).map(|_| nanoseconds(&draws, |draws| host.hits_from_ids(draws)));
        Ok(rounds.sum::<Result<f64>>()? / ROUNDS as f64)
    };
    let mut times = threads::on_each(THREADS, record)?;
    times.sort_by(f64::total_cmp);
    Ok(times[THREADS / 2])
}

/// The wall times of frames of hits while the warm-up runs, and of as many once the cache is idle.
pub fn while_warming(gpu: &Gpu, config: &Config, title: &Title) -> Result<[Vec<Duration>; 2]> {
    // A small title's warm-up would be over by the time that a full working set had been drawn.
    let working_set = Vec::from_iter(0..title.recipes.len().div_ceil(16).min(WORKING_SET));
    let mut rng = Rng::with_seed(SEED);
    let frames = [(); FRAMES_A_PLACE].map(|()| script::draws(title, &working_set, USUAL_RUN, &mut rng));
    let (mut busy, mut idle) = (Vec::new(), Vec::new());
    for _ in 0..MOST_WARM_UPS {
        gpu.with_cache(config.clone(), |cache| {
            let mut host = Host::new(cache, title);
            host.hits_from_ids(&frames[0])?;
            let mut time_frame = |times: &mut Vec<Duration>| {
                let start = Instant::now();
                host.hits_from_ids(&frames[times.len() % frames.len()]).map(|()| times.push(start.elapsed()))
            };
            while busy.len() < BUSY_FRAMES && !cache.warm_progress().finished {
                time_frame(&mut busy)?;
            }
            cache.cancel_warm();
            cache.wait_idle();
            cache.flush()?;
            (idle.len()..busy.len()).try_for_each(|_| time_frame(&mut idle))
        })?;
        if busy.len() == BUSY_FRAMES {
            break;
        }
    }
    ensure!(!busy.is_empty(), "the title is so small that its warm-up ends before its first frame");
    Ok([busy, idle])
}

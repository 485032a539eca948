//! Times a hit, a translation, a miss and a warm start on the `game` pack: the whole one from the folder that
//! `VKILN_PACKS` names, or else the project's slice.
//!
//! Run it on a driver that keeps real cache data: `scripts/with-driver radv cargo bench`.

// The command line's own modules read the pack and play the host.
#[allow(unused, reason = "the command uses the rest")]
#[path = "../src/bin/vkiln"]
mod command {
    pub mod bench;
    pub mod capture;
    pub mod console;
    pub mod counts;
    pub mod front_ends;
    pub mod glslang;
    pub mod gpu;
    pub mod player;
}

use std::{
    env,
    hint::black_box,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::Result;
use clap::Parser;
use criterion::{Criterion, Throughput};
use rustc_hash::FxHashSet;
use vkiln::Config;

use self::command::{
    bench::{
        Source, hits,
        host::Host,
        play::fill,
        script::USUAL_RUN,
        title::{Recipe, Title, Translators},
    },
    gpu::{Gpu, GpuOptions},
    *,
};

#[derive(Parser)]
struct Pack {
    #[command(flatten)]
    source: Source,
}

/// The first recipe of each program.
fn firsts(title: &Title) -> Vec<Recipe> {
    let mut seen = FxHashSet::default();
    title.recipes.iter().copied().filter(|recipe| seen.insert(recipe.program)).collect()
}

fn translation(criterion: &mut Criterion, gpu: &Gpu, title: &Title) -> Result<()> {
    let (translators, recipes) = (Translators::of(gpu)?, firsts(title));
    let mut recipes = recipes.iter().cycle();
    criterion.bench_function("translation/two_stages", |bencher| {
        bencher.iter(|| recipes.next().map(|&recipe| translators.recipe(title, recipe, title.codes(recipe)).unwrap()));
    });
    Ok(())
}

fn hit(criterion: &mut Criterion, gpu: &Gpu, title: &Title, filled: &Config) -> Result<()> {
    gpu.with_cache(filled.clone(), |cache| {
        let (mut host, draws) = (hits::filled_host(cache, title)?, hits::trace(title, USUAL_RUN));
        cache.wait_idle();
        let mut group = criterion.benchmark_group("hit");
        group.throughput(Throughput::Elements(draws.len() as u64));
        group.bench_function("from_ids", |bencher| bencher.iter(|| host.hits_from_ids(&draws).unwrap()));
        group.bench_function("from_raw_state", |bencher| bencher.iter(|| host.hits_from_raw_state(&draws).unwrap()));
        Ok(())
    })
}

/// A draw that waits for a program that its cache has never seen.
fn miss(criterion: &mut Criterion, gpu: &Gpu, title: &Title) {
    let (recipes, mut config, mut next) = (firsts(title), Config::default(), 0);
    config.optimize = false;
    let mut time = |count: u64| {
        let (mut left, mut total) = (count as usize, Duration::ZERO);
        while left > 0 {
            let unseen = &recipes[next..recipes.len().min(next + left)];
            (left, next) = (left - unseen.len(), (next + unseen.len()) % recipes.len());
            total += gpu.with_cache(config.clone(), |cache| {
                let (mut host, start) = (Host::new(cache, title), Instant::now());
                unseen.chunks(1).try_for_each(|recipe| fill(&mut host, recipe)).map(|()| start.elapsed())
            })?;
        }
        anyhow::Ok(total)
    };
    criterion.bench_function("miss/new_program", |bencher| bencher.iter_custom(|count| time(count).unwrap()));
}

fn warm_start(criterion: &mut Criterion, gpu: &Gpu, filled: &Config) {
    let time = || {
        let start = Instant::now();
        gpu.with_cache(filled.clone(), |cache| {
            black_box(cache.wait_warm());
            Ok(start.elapsed())
        })
    };
    criterion.bench_function("warm_start/all_pipelines", |bencher| {
        bencher.iter_custom(|count| (0..count).map(|_| time().unwrap()).sum());
    });
}

fn main() -> Result<()> {
    let packs = env::var_os("VKILN_PACKS").unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/packs").into());
    let Pack { source } = Pack::try_parse_from([PathBuf::new(), PathBuf::from(packs).join("game.jsonl.zst")])?;
    let (gpu, folder) = (Gpu::open(&GpuOptions::default())?, tempfile::tempdir()?);
    let (title, filled) = (source.title(&gpu)?.0, Config::at(folder.path()));
    println!("{}: {} shaders in {} recipes", gpu.name(), title.shaders.len(), title.recipes.len());
    gpu.with_cache(filled.clone(), |cache| hits::filled_host(cache, &title).map(|_| cache.wait_idle()))?;

    let quick = Criterion::default().sample_size(10).warm_up_time(Duration::from_secs(1));
    let mut criterion = quick.measurement_time(Duration::from_secs(3)).configure_from_args();
    hit(&mut criterion, &gpu, &title, &filled)?;
    translation(&mut criterion, &gpu, &title)?;
    miss(&mut criterion, &gpu, &title);
    warm_start(&mut criterion, &gpu, &filled);
    criterion.final_summary();
    Ok(())
}

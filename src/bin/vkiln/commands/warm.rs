//! `vkiln warm`.

use std::{
    fmt,
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use vkiln::{Config, PipelineCache, Progress};

use crate::{
    console::{self, Report},
    counts::{Counts, milliseconds},
    gpu::{Gpu, GpuOptions},
};

#[derive(clap::Args)]
pub struct Args {
    /// The cache's folder [default: the one that --config names]
    #[arg(long, value_name = "DIR", required_unless_present = "config")]
    cache: Option<PathBuf>,
    #[command(flatten)]
    gpu: GpuOptions,
}

#[derive(Serialize)]
pub struct Summary {
    device: String,
    #[serde(flatten)]
    counts: Counts,
    recipes: usize,
    /// Recipes that could not be built, but for the unsupported.
    failed: usize,
    /// Recipes that need something that the device lacks.
    unsupported: usize,
    /// Recipes that were left out because the driver has crashed on them.
    set_aside: usize,
    /// From opening the cache until every stored pipeline could draw.
    ready_ms: f64,
}

impl Args {
    pub fn run(self, mut config: Config) -> Result<Summary> {
        config.directory = self.cache.or(config.directory);
        config.warm = true;
        // A game's warm-up stops at its budget, and this one is to reach every recipe.
        config.memory_budget_mib.get_or_insert(u32::MAX);
        let folder = config.directory.as_ref().context("the settings name no folder; give --cache DIR")?;
        ensure!(folder.is_dir(), "there is no cache at {}", folder.display());
        let gpu = Gpu::open(&self.gpu)?;
        let start = Instant::now();
        let summary = gpu.with_cache(config, |cache| {
            let (Progress { total: recipes, failed, unsupported, set_aside, .. }, ready_ms) =
                with_progress(cache, || {
                    let ready = (cache.wait_warm(), milliseconds(start.elapsed()));
                    cache.wait_idle();
                    ready
                });
            Ok(Summary {
                device: gpu.name(),
                counts: Counts::after_saving(cache),
                recipes,
                failed: failed - unsupported,
                unsupported,
                set_aside,
                ready_ms,
            })
        })?;
        drop(gpu);
        Gpu::check_validation()?;
        Ok(summary)
    }
}

/// Shows the warm-up's progress while `wait` runs.
fn with_progress<T>(cache: &PipelineCache, wait: impl FnOnce() -> T) -> T {
    let (bar, done) = (console::progress("warming", 0), AtomicBool::new(false));
    thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            while !done.load(Ordering::Relaxed) && !bar.is_hidden() {
                let progress = cache.warm_progress();
                bar.set_length(progress.total as u64);
                bar.set_position(progress.done as u64);
                thread::park_timeout(Duration::from_millis(50));
            }
        });
        let result = wait();
        done.store(true, Ordering::Relaxed);
        watcher.thread().unpark();
        result
    })
}

impl Report for Summary {
    fn succeeded(&self) -> bool {
        self.failed == 0
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { device, counts, recipes, failed, unsupported, set_aside, ready_ms } = self;
        writeln!(f, "device      {device}")?;
        writeln!(
            f,
            "recipes     {recipes}, ready in {ready_ms:.1} ms: {failed} failed, {unsupported} unsupported, {set_aside} set aside"
        )?;
        write!(f, "{counts}")
    }
}

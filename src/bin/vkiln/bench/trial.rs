//! One contestant's run, which has a process to itself: this program with the same arguments, and [`ORDER`] set.

use std::{
    env, fs,
    path::PathBuf,
    process,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::{Value, to_value};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};
use vkiln::{Config, PipelineCache, Statistics, store};

use super::{
    SEED,
    arena::Contestant,
    baseline::{self, Emulator},
    gpu_time, hits,
    host::Host,
    play::{self, Loading, Renderer},
    script::{FRAMES_A_SECOND, Script},
    source::Source,
    threads,
    title::{Style, Title, Translators},
};
use crate::gpu::{Gpu, GpuOptions};

/// The environment variable that holds the [`Order`].
pub const ORDER: &str = "VKILN_BENCH_ORDER";
pub const BUDGET_MIB: u32 = 256;
/// The recipes whose shaders are known when new states arrive, and how many of those arrive.
const KNOWN_RECIPES: usize = 100;
const NEW_STATES: usize = 500;
/// A second play keeps to 60 Hz for so many frames, and after them only while the cache is warming.
const SECOND_PLAY_PACED_FRAMES: usize = 6 * FRAMES_A_SECOND;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Trial {
    /// Draws every recipe and saves the cache.
    Fill(Contestant),
    EmulatorPlay,
    /// With `completes`, background work finishes afterwards, so that the cache is as [`Trial::Fill`] leaves it.
    FirstPlay {
        loading: Loading,
        completes: bool,
    },
    NewStates(Contestant),
    SecondPlay,
    WarmStart,
    EmulatorWarmStart {
        threads: usize,
    },
    Floor {
        threads: usize,
    },
    FirstPipeline,
    Hits,
    HitsWhileWarming,
    Disk,
    Memory,
    GpuTime,
}

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub trial: Trial,
    pub style: Style,
    pub title: PathBuf,
    /// The contestant's folder.
    pub cache: PathBuf,
    /// The file that gets the trial's result or its error.
    pub outcome: PathBuf,
}

/// The times that a trial took, and what the contestant says that it did.
#[derive(Clone, Serialize, Deserialize)]
pub struct Played {
    pub times: Vec<Duration>,
    pub note: String,
}

impl Played {
    fn by_vkiln(times: Vec<Duration>, cache: &PipelineCache) -> Self {
        let Statistics { pipelines, translated, compiled, loaded, linked, variant_causes, .. } = cache.statistics();
        let counts = format!("{translated} translated, {compiled} compiled, {loaded} loaded, {linked} linked");
        let variants = variant_causes.iter().map(|(cause, count)| format!(", {count} variants for the {cause}"));
        Self { times, note: format!("vkiln: {pipelines} pipelines, {counts}{}", variants.collect::<String>()) }
    }

    fn by_emulator(times: Vec<Duration>, pipelines: usize) -> Self {
        Self { times, note: format!("baseline: {pipelines} pipelines") }
    }

    pub fn total(&self) -> Duration {
        self.times.iter().sum()
    }
}

/// A size of vkiln's, and the one that it is held against.
#[derive(Serialize, Deserialize)]
pub struct Sizes {
    pub ours: u64,
    pub baseline: u64,
    pub note: String,
}

impl Order {
    /// What this process is to do, if it is a trial.
    pub fn received() -> Result<Option<Self>> {
        Ok(env::var(ORDER).ok().map(|json| serde_json::from_str(&json)).transpose()?)
    }

    /// The whole life of a trial's process.
    pub fn serve(self, gpu: &GpuOptions, mut config: Config, source: &Source) -> ! {
        config.directory = Some(self.cache.clone());
        let run = || -> Result<Value> {
            let gpu = Gpu::open(gpu)?;
            let outcome = self.run(&gpu, Title::load(&self.title, self.style)?, config, source)?;
            drop(gpu);
            Gpu::check_validation().map(|()| outcome)
        };
        let outcome = serde_json::json!(run().map_err(|error| format!("{error:#}")));
        process::exit(fs::write(&self.outcome, outcome.to_string()).is_err().into())
    }

    fn run(&self, gpu: &Gpu, mut title: Title, config: Config, source: &Source) -> Result<Value> {
        let (translators, folder) = (|| Translators::of(gpu), &self.cache);
        let script = Script::new(&title, SEED);
        Ok(match self.trial {
            Trial::Fill(Contestant::Vkiln) => to_value(with_cache(gpu, unlimited(config), |cache| {
                play::fill(&mut Host::new(cache, &title), &title.recipes)?;
                finish_background(cache)
            })?),
            Trial::Fill(Contestant::Emulator) => to_value(Emulator::with(gpu, &title, &translators()?, |emulator| {
                play::fill(emulator, &title.recipes)?;
                emulator.save(folder)
            })?),
            Trial::EmulatorPlay => to_value(Emulator::with(gpu, &title, &translators()?, |emulator| {
                let stalls = play::play(emulator, &title, &script, Loading::AtDraw)?;
                emulator.save(folder)?;
                Ok(Played::by_emulator(stalls, emulator.pipelines()))
            })?),
            Trial::FirstPlay { loading, completes } => to_value(with_cache(gpu, config, |cache| {
                let stalls = play::play(&mut Host::new(cache, &title), &title, &script, loading)?;
                let played = Played::by_vkiln(stalls, cache);
                if completes {
                    finish_background(cache)?;
                }
                Ok(played)
            })?),
            Trial::NewStates(contestant) => to_value(new_states(gpu, &mut title, config, contestant)?),
            Trial::SecondPlay => to_value(with_cache(gpu, config, |cache| {
                let mut host = Host::new(cache, &title).paced_for(SECOND_PLAY_PACED_FRAMES);
                Ok(Played::by_vkiln(play::play(&mut host, &title, &script, Loading::AtDraw)?, cache))
            })?),
            Trial::WarmStart => to_value(since_open(gpu, unlimited(config), |cache| {
                let progress = cache.wait_warm();
                ensure!(progress.done > 0 && progress.done == progress.total, "the warm-up ended at {progress:?}");
                Ok(())
            })?),
            Trial::EmulatorWarmStart { threads } => {
                let (time, pipelines) = baseline::emulator_warm_up(gpu, &title, &translators()?, folder, threads)?;
                to_value(Played::by_emulator(vec![time], pipelines))
            }
            Trial::Floor { threads } => {
                let (time, pipelines) = baseline::floor(gpu, &title, &translators()?, folder, threads)?;
                to_value(Played::by_emulator(vec![time], pipelines))
            }
            Trial::FirstPipeline => to_value(since_open(gpu, config, |cache| {
                play::fill(&mut Host::new(cache, &title), &title.recipes[..1])
            })?),
            Trial::Hits => to_value(with_cache(gpu, unlimited(config), |cache| hits::compare(cache, &title))?),
            Trial::HitsWhileWarming => to_value(hits::while_warming(gpu, &config, &title)?),
            Trial::Disk => to_value(self.disk(&title, &translators()?)?),
            Trial::Memory => to_value(memory(gpu, &title, &script, config)?),
            Trial::GpuTime => to_value(gpu_time::compare(gpu, config, source, self.style)?),
        }?)
    }

    fn disk(&self, title: &Title, translators: &Translators) -> Result<Sizes> {
        let kinds = store::stats(&self.cache)?.kinds;
        let parts = ["spirv", "translation", "recipe", "part"].map(|kind| (kind, kinds[kind].bytes));
        let (baseline, modules) = baseline::fossilize_bytes(title, translators)?;
        let listed = parts.map(|(kind, bytes)| format!("{kind} {bytes} B")).join(", ");
        let note = format!("vkiln: {} modules; {listed}; baseline: {modules} modules", kinds["spirv"].records);
        Ok(Sizes { ours: parts.iter().map(|(_, bytes)| bytes).sum(), baseline, note })
    }
}

/// No baseline has a memory budget, and "all pipelines" means all.
fn unlimited(mut config: Config) -> Config {
    config.memory_budget_mib = Some(u32::MAX);
    config
}

/// Lends the cache every core, where its own workers would leave most to the game.
fn finish_background(cache: &PipelineCache) -> Result<()> {
    let help = || {
        cache.wait_idle();
        Ok(())
    };
    threads::on_each(threads::cores(), help).map(drop)
}

/// Fails if the cache met any problem, as it would then have done less than the baseline.
fn with_cache<T>(gpu: &Gpu, config: Config, work: impl FnOnce(&PipelineCache) -> Result<T>) -> Result<T> {
    gpu.with_cache(config, |cache| {
        let outcome = work(cache)?;
        match cache.problems().first() {
            Some(problem) => bail!("{problem}"),
            None => Ok(outcome),
        }
    })
}

/// The time from before opening a cache until `work` has ended.
fn since_open(gpu: &Gpu, config: Config, work: impl FnOnce(&PipelineCache) -> Result<()>) -> Result<Played> {
    let start = Instant::now();
    with_cache(gpu, config, |cache| {
        work(cache)?;
        Ok(Played::by_vkiln(vec![start.elapsed()], cache))
    })
}

fn new_states(gpu: &Gpu, title: &mut Title, config: Config, contestant: Contestant) -> Result<Played> {
    title.recipes.truncate(KNOWN_RECIPES);
    let new = title.variations(NEW_STATES, &mut Rng::with_seed(SEED), Title::in_other_state)?;
    match contestant {
        Contestant::Vkiln => with_cache(gpu, config, |cache| {
            let mut host = Host::new(cache, title);
            play::fill(&mut host, &title.recipes)?;
            finish_background(cache)?;
            let (before, times) = (cache.statistics(), play::probe(&mut host, &new)?);
            let after = cache.statistics();
            let [links, waits, variants] = [
                after.linked - before.linked,
                after.ticketed_misses - before.ticketed_misses,
                after.translated - before.translated,
            ];
            let note = format!("vkiln: {} states, {links} links, {waits} waits, {variants} variants", new.len());
            Ok(Played { times, note })
        }),
        Contestant::Emulator => Emulator::with(gpu, title, &Translators::of(gpu)?, |emulator| {
            play::fill(emulator, &title.recipes)?;
            let before = emulator.pipelines();
            Ok(Played::by_emulator(play::probe(emulator, &new)?, emulator.pipelines() - before))
        }),
    }
}

/// The most that the process grows by, over a warm-up and a whole play-through.
fn memory(gpu: &Gpu, title: &Title, script: &Script, mut config: Config) -> Result<Sizes> {
    let (mut system, process) = (System::new(), sysinfo::get_current_pid().map_err(anyhow::Error::msg)?);
    let mut resident = || {
        let only_memory = ProcessRefreshKind::nothing().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[process]), false, only_memory);
        system.process(process).map(sysinfo::Process::memory).context("cannot read the size of the process")
    };
    config.memory_budget_mib = Some(BUDGET_MIB);
    let before = resident()?;
    with_cache(gpu, config, |cache| {
        let warmed = cache.wait_warm().done;
        let (mut host, when_warm) = (Host::new(cache, title), resident()?);
        let mut peak = when_warm;
        for frame in 0..script.frames() {
            host.frame(&script.frame(title, frame))?;
            peak = peak.max(resident()?);
        }
        let (Statistics { pipelines, evicted, .. }, recipes) = (cache.statistics(), title.recipes.len());
        let warm = format!("{warmed} of {recipes} recipes warmed in {} MiB", when_warm.saturating_sub(before) >> 20);
        let note = format!("{warm}; after playing all, {pipelines} pipelines alive and {evicted} evicted");
        Ok(Sizes { ours: peak.saturating_sub(before), baseline: u64::from(BUDGET_MIB) << 20, note })
    })
}

//! `vkiln bench-store`.

use std::{
    fmt, fs,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result, ensure};
use ash::vk;
use cpu_time::ProcessTime;
use indicatif::HumanBytes;
use serde::Serialize;
use vkiln::{
    Config, Context, DepthStencil, Miss, PipelineCache, ProgramOptions, Target,
    shader::{Code, Maxwell},
    store,
};

use crate::{
    console::{self, Report},
    counts::milliseconds,
    gpu::{Gpu, GpuOptions},
};

/// As in a large title.
const RECIPES_PER_PROGRAM: u32 = 6;
/// Each figure is the least of this many tries, which alternate between the sizes.
const TRIES: usize = 9;
const REBUILDS: usize = 2;

#[derive(clap::Args)]
pub struct Args {
    /// The numbers of recipes to compare
    #[arg(long, value_delimiter = ',', default_value = "100000,1000000", value_parser = clap::value_parser!(u32).range(1..=8_000_000))]
    recipes: Vec<u32>,
    #[command(flatten)]
    gpu: GpuOptions,
}

#[derive(Serialize)]
pub struct Summary {
    device: String,
    stores: Vec<Measured>,
}

#[derive(Serialize)]
struct Measured {
    recipes: u32,
    bytes: u64,
    /// From opening the cache until a draw has a stored pipeline.
    first_pipeline_ms: f64,
    /// The same, when all of the index is lost.
    first_pipeline_unindexed_ms: f64,
    /// CPU time to build the tables and the sled index again.
    rebuild_ns_per_recipe: f64,
}

/// Draws of the built-in scene that are each a recipe. They share a few pipelines, as only the store is measured.
struct Game<'a> {
    cache: &'a PipelineCache,
    context: Context,
    shaders: [vkiln::Shader; 2],
}

impl<'a> Game<'a> {
    fn new(cache: &'a PipelineCache, [vertex, fragment]: [Code; 2]) -> Result<Self> {
        let mut context = cache.context();
        context.set_target(&Target::attachments(&[vk::Format::R8G8B8A8_UNORM], vk::Format::D16_UNORM));
        Ok(Self { cache, context, shaders: [cache.shader(vertex)?, cache.shader(fragment)?] })
    }

    fn draw(&mut self, number: u32) -> Result<()> {
        let metadata = (number / RECIPES_PER_PROGRAM).to_le_bytes().into();
        let depth_compare = vk::CompareOp::from_raw((1 + number % RECIPES_PER_PROGRAM) as i32);
        self.context
            .set_program(self.cache.program_with(&self.shaders, ProgramOptions { metadata, ..Default::default() })?);
        self.context.set_depth_stencil(&DepthStencil { depth_test: true, depth_compare, ..Default::default() });
        self.context.lookup(&(), Miss::Wait)?;
        Ok(())
    }
}

struct Bench {
    gpu: Gpu,
    config: Config,
    code: [Code; 2],
}

impl Bench {
    fn with_cache<T>(&self, folder: &Path, warm: bool, work: impl FnOnce(&PipelineCache) -> Result<T>) -> Result<T> {
        let mut config = self.config.clone();
        (config.directory, config.warm) = (Some(folder.into()), warm);
        self.gpu.with_cache(config, work)
    }

    fn fill(&self, folder: &Path, recipes: u32) -> Result<u64> {
        let bar = console::progress("filling", recipes.into());
        self.with_cache(folder, false, |cache| {
            let mut game = Game::new(cache, self.code.clone())?;
            bar.wrap_iter(0..recipes).try_for_each(|number| game.draw(number)).map(|()| cache.wait_idle())
        })?;
        let stats = store::stats(folder)?;
        ensure!(stats.recipes == recipes as usize, "{} of {recipes} recipes were stored", stats.recipes);
        Ok(stats.bytes)
    }

    /// The draw is the last that was stored, so the warm-up does not come to it first.
    fn first_pipeline(&self, folder: &Path, recipes: u32) -> Result<f64> {
        let start = Instant::now();
        self.with_cache(folder, true, |cache| {
            Game::new(cache, self.code.clone())?.draw(recipes - 1)?;
            let time = start.elapsed();
            ensure!(cache.statistics().translated == 0, "the first pipeline was not a stored one");
            Ok(milliseconds(time))
        })
    }

    /// Leaves a cache open and idle until every pack has a table, which upkeep sees to after the sled index.
    fn rebuild(&self, folder: &Path) -> Result<Duration> {
        let count = |inner: &str, extension: &str| {
            let entries = folder.join(inner).read_dir().into_iter().flatten().flatten();
            entries.filter(|entry| entry.path().extension().is_some_and(|it| it == extension)).count()
        };
        let packs = || ["guest", "spirv", "driver", "usage"].map(|tier| count(tier, "pack")).iter().sum();
        let (start, began) = (ProcessTime::now(), Instant::now());
        self.with_cache(folder, false, |_| {
            while count("index", "table") < packs() {
                ensure!(began.elapsed() < Duration::from_secs(600), "the index was not rebuilt in ten minutes");
                thread::sleep(Duration::from_millis(100));
            }
            Ok(())
        })?;
        ensure!(folder.join("index/sled.seal").exists(), "the sled index was not rebuilt");
        Ok(start.elapsed())
    }
}

impl Args {
    pub fn run(self, config: Config) -> Result<Summary> {
        let code = [
            Maxwell::dksh(include_bytes!("../../../../shaders/scene.vert.dksh"))?,
            Maxwell::dksh(include_bytes!("../../../../shaders/scene.frag.dksh"))?,
        ];
        let bench = Bench { gpu: Gpu::open(&self.gpu)?, config, code };
        let mut stores = Vec::new();
        for recipes in self.recipes {
            let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
            let bytes = bench.fill(folder.path(), recipes)?;
            let [first_pipeline_ms, first_pipeline_unindexed_ms, rebuild_ns_per_recipe] = [f64::INFINITY; 3];
            let measured =
                Measured { recipes, bytes, first_pipeline_ms, first_pipeline_unindexed_ms, rebuild_ns_per_recipe };
            stores.push((folder, measured));
        }
        let keep_least = |least: &mut f64, figure: f64| *least = least.min(figure);
        for _ in 0..REBUILDS {
            for (folder, it) in &mut stores {
                fs::remove_dir_all(folder.path().join("index"))?;
                let time = bench.rebuild(folder.path())?;
                keep_least(&mut it.rebuild_ns_per_recipe, time.as_nanos() as f64 / f64::from(it.recipes));
            }
        }
        for _ in 0..TRIES {
            for (folder, it) in &mut stores {
                keep_least(&mut it.first_pipeline_ms, bench.first_pipeline(folder.path(), it.recipes)?);
            }
        }
        for _ in 0..TRIES {
            for (folder, it) in &mut stores {
                fs::remove_dir_all(folder.path().join("index"))?;
                keep_least(&mut it.first_pipeline_unindexed_ms, bench.first_pipeline(folder.path(), it.recipes)?);
            }
        }
        Ok(Summary { device: bench.gpu.name(), stores: stores.into_iter().map(|(_, measured)| measured).collect() })
    }
}

impl Report for Summary {}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n  recipes      folder  first pipeline  with no index  rebuild, for each recipe", self.device)?;
        for it in &self.stores {
            let Measured { recipes, first_pipeline_ms: first, first_pipeline_unindexed_ms: unindexed, .. } = it;
            let (size, rebuild) = (HumanBytes(it.bytes).to_string(), it.rebuild_ns_per_recipe);
            writeln!(f, "{recipes:>9}{size:>12}{first:>13.2} ms{unindexed:>12.2} ms{rebuild:>23.0} ns")?;
        }
        Ok(())
    }
}

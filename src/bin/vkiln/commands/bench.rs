//! `vkiln bench`.

use std::{
    fmt,
    io::{self, Write},
    path::PathBuf,
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde::Serialize;
use vkiln::Config;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    bench::{self, Arena, Measure, Row, Scale, Setting, Source, Style, chart, trial::Order},
    console::{self, Console, Problem, Report},
    counts::milliseconds,
    gpu::{Gpu, GpuOptions},
};

const NVIDIA: u32 = 0x10de;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// The sizes of title to play
    #[arg(long, value_enum, value_delimiter = ',', default_value = "capture")]
    scale: Vec<Scale>,
    /// What to measure [default: all that has a target at the scale]
    #[arg(long, value_enum, value_delimiter = ',')]
    measure: Vec<Measure>,
    /// How pipelines name their targets [default: render passes, and both for a first play]
    #[arg(long, value_enum, value_delimiter = ',')]
    style: Vec<Style>,
    /// Leave out the measure that draws
    #[arg(long)]
    no_draw: bool,
    /// Draw the frame times into this SVG file
    #[arg(long, value_name = "FILE", default_value = "bench.svg")]
    chart: PathBuf,
    /// Keep the filled caches in this folder, and use those that an earlier run left there
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    #[command(flatten)]
    gpu: GpuOptions,
}

#[derive(Default, Serialize)]
pub struct Summary {
    device: String,
    cores: usize,
    /// Of the capture's own title.
    shaders: usize,
    recipes: usize,
    /// Cases that are not in the title.
    left_out: Vec<Problem>,
    measures: Vec<Row>,
    /// Measures that could not be taken.
    failed: Vec<Problem>,
    #[serde(skip_serializing_if = "Option::is_none")]
    chart: Option<String>,
    elapsed_ms: f64,
}

impl Args {
    pub fn run(self, console: &Console, config: Config) -> Result<Summary> {
        let start = Instant::now();
        if let Some(order) = Order::received()? {
            order.serve(&self.gpu, config, &self.source);
        }
        let gpu = Gpu::open(&self.gpu)?;
        let (plan, (title, left_out)) = (self.plan(&gpu)?, self.source.title(&gpu)?);
        let (device, cores, shaders, recipes) = (gpu.name(), bench::cores(), title.shaders.len(), title.recipes.len());
        let mut summary = Summary { device, cores, shaders, recipes, left_out, ..Summary::default() };

        let temporary = tempfile::tempdir().context("cannot create a temporary folder")?;
        let salt = xxh3_64(format!("{:?} {config:?} {:?}", gpu.properties.pipeline_cache_uuid, self.gpu).as_bytes());
        let folder = self.keep.as_deref().unwrap_or(temporary.path());
        let mut arena = Arena::new(folder, title, salt, gpu.properties.vendor_id == NVIDIA)?;
        drop(gpu);

        // Under `--json` the table is only a sign of progress.
        let show = |text: &str| {
            if console.json { Ok(io::stderr().write_all(text.as_bytes())?) } else { console::print(text) }
        };
        show(&format!("{}\n{}", summary.introduction(), Row::HEADING))?;
        let bar = console::progress("measuring", plan.len() as u64);
        for &(setting, measure) in &plan {
            let name = measure.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
            bar.set_message(name.clone());
            let keeps_cache = plan.iter().any(|&(other, measure)| other == setting && measure.needs_cache());
            match measure.run(&mut arena, setting, keeps_cache) {
                Ok(rows) => {
                    bar.suspend(|| rows.iter().try_for_each(|row| show(&row.to_string())))?;
                    summary.measures.extend(rows);
                }
                Err(error) => summary.failed.push(Problem::new(name, error)),
            }
            bar.inc(1);
        }
        match self.draw_chart(&arena, &summary) {
            Ok(path) => summary.chart = path,
            Err(error) => summary.failed.push(Problem::new("the chart", error)),
        }
        Ok(Summary { elapsed_ms: milliseconds(start.elapsed()), ..summary })
    }

    /// The measures in the order in which they run.
    fn plan(&self, gpu: &Gpu) -> Result<Vec<(Setting, Measure)>> {
        let offered = &[Style::RenderPass, Style::Dynamic][..1 + usize::from(gpu.has_dynamic_rendering())];
        ensure!(self.style.iter().all(|style| offered.contains(style)), "the device lacks dynamicRendering");
        let mut plan = Vec::new();
        for &scale in &self.scale {
            let measures = if self.measure.is_empty() { Measure::usual(scale) } else { &self.measure };
            for &style in if self.style.is_empty() { offered } else { &self.style } {
                let is_asked = style == Style::RenderPass || !self.style.is_empty();
                let wanted = Measure::value_variants().iter().filter(|measure| measures.contains(measure));
                let wanted = wanted.filter(|measure| is_asked || measure.takes_both_styles());
                let wanted = wanted.filter(|&&measure| !self.no_draw || measure != Measure::GpuTime);
                plan.extend(wanted.map(|&measure| (Setting { scale, style }, measure)));
            }
        }
        Ok(plan)
    }

    /// Draws the play-throughs of the first setting that had any.
    fn draw_chart(&self, arena: &Arena, summary: &Summary) -> Result<Option<String>> {
        let Some(&(first, _)) = arena.curves.first() else { return Ok(None) };
        let curves: Vec<_> = arena.curves.iter().filter(|(setting, _)| *setting == first).map(|(_, it)| it).collect();
        let heading = format!("Time of each frame at 60 Hz: {}, {} cores", summary.device, summary.cores);
        chart::draw(&self.chart, &heading, &curves)
            .with_context(|| format!("cannot write {}", self.chart.display()))?;
        Ok(Some(self.chart.display().to_string()))
    }
}

impl Summary {
    fn introduction(&self) -> String {
        let Self { device, cores, shaders, recipes, left_out, .. } = self;
        let left_out = left_out.first().map(|first| format!("left out    {} cases, as {first}\n", left_out.len()));
        format!(
            "device      {device}, {cores} cores\ntitle       {shaders} shaders in {recipes} recipes\n{}\
             disk cache  off in Mesa's, NVIDIA's and AMD's drivers for Linux; another may answer from its own\n",
            left_out.unwrap_or_default()
        )
    }
}

impl Report for Summary {
    fn succeeded(&self) -> bool {
        self.failed.is_empty()
    }
}

/// The rows have been printed as they came.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.failed.iter().try_for_each(|problem| writeln!(f, "FAILED {problem}"))?;
        let (met, seconds) = (self.measures.iter().filter(|row| row.met).count(), self.elapsed_ms / 1e3);
        writeln!(f, "\ntargets     {met} of {} met, in {seconds:.0} s", self.measures.len())?;
        self.chart.iter().try_for_each(|path| writeln!(f, "chart       {path}"))
    }
}

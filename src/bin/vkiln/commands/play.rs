//! `vkiln play`.

use std::{fmt, fs, path::PathBuf, time::Instant};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use vkiln::Config;

use crate::{
    capture::{Reader, Selection},
    console::{self, Problem, Report},
    counts::{Counts, milliseconds},
    gpu::GpuOptions,
    player::{
        Outcome, PlayOptions,
        supervisor::{self, Supervisor},
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// A .jsonl or .jsonl.zst capture [default: a built-in scene, drawn into scene.png]
    capture: Option<PathBuf>,
    /// Keep the cache in this folder [default: in memory alone]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    options: PlayOptions,
    #[command(flatten)]
    gpu: GpuOptions,
}

#[derive(Default, Serialize)]
pub struct Summary {
    device: String,
    cases: usize,
    passed: usize,
    failed: Vec<Problem>,
    unsupported: Vec<Problem>,
    #[serde(flatten)]
    counts: Counts,
    elapsed_ms: f64,
    /// Where the built-in scene was drawn.
    #[serde(skip_serializing_if = "Option::is_none")]
    picture: Option<String>,
}

impl Args {
    pub fn run(mut self, mut config: Config) -> Result<Summary> {
        let start = Instant::now();
        config.directory = self.cache.clone().or(config.directory);
        if self.capture.is_none() && !self.options.no_draw {
            self.options.png.get_or_insert_with(|| ".".into());
        }
        if supervisor::is_child() {
            supervisor::serve(&self.gpu, config, &self.options);
        }
        let bar = console::progress("playing", 0);
        let lines = Reader::open_or_scene(self.capture.as_deref(), self.selection, &bar)?;
        if let Some(folder) = &self.options.png {
            fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        }

        let (mut supervisor, mut summary) = (Supervisor::new(&self.options), Summary::default());
        for line in lines {
            summary.cases += 1;
            let (name, outcome) = match line {
                Ok(line) => {
                    bar.set_message(format!("{} failed; {}", summary.failed.len(), line.name));
                    let outcome = supervisor.play(&line)?;
                    (line.name, outcome)
                }
                Err(Problem { name, reason }) => (name, Outcome::Failed(reason)),
            };
            match outcome {
                Outcome::Passed => summary.passed += 1,
                Outcome::Failed(reason) => summary.failed.push(Problem { name, reason }),
                Outcome::Unsupported(reason) => summary.unsupported.push(Problem { name, reason }),
            }
        }
        ensure!(summary.cases > 0, "the capture has no case to take");
        bar.set_message("finishing background builds");
        summary.failed.extend(supervisor.finish().err().map(|error| Problem::new("after the last case", error)));
        let elapsed_ms = milliseconds(start.elapsed());
        let scene_folder = self.options.png.filter(|_| self.capture.is_none() && summary.passed > 0);
        summary.picture = scene_folder.map(|folder| folder.join("scene.png").display().to_string());
        Ok(Summary { device: supervisor.device, counts: supervisor.counts, elapsed_ms, ..summary })
    }
}

impl Report for Summary {
    fn succeeded(&self) -> bool {
        self.failed.is_empty()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { device, cases, passed, failed, unsupported, counts, elapsed_ms, picture } = self;
        unsupported.iter().try_for_each(|problem| writeln!(f, "unsupported {problem}"))?;
        failed.iter().try_for_each(|problem| writeln!(f, "FAILED {problem}"))?;
        let (failed, unsupported, seconds) = (failed.len(), unsupported.len(), elapsed_ms / 1e3);
        writeln!(f, "device      {device}")?;
        writeln!(
            f,
            "cases       {cases} in {seconds:.2} s: {passed} passed, {failed} failed, {unsupported} unsupported"
        )?;
        write!(f, "{counts}")?;
        picture.iter().try_for_each(|path| writeln!(f, "picture     {path}"))
    }
}

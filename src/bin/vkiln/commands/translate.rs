//! `vkiln translate`.

use std::{
    fmt,
    fs::{self, File},
    io::{Cursor, Read},
    num::NonZeroUsize,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::{
    capture::{Case, Form, Reader, Selection},
    console::{self, Console, Problem, Report},
    front_ends::{Container, Emit, Emitted, Output, Route},
    offline::{Batch, Job},
};

#[derive(clap::Args)]
pub struct Args {
    /// A DKSH, cubin or SPIR-V file, or a capture
    input: PathBuf,
    /// What to make of each shader
    #[arg(long, value_enum, default_value = "spirv")]
    emit: Emit,
    /// The file to write, or for a capture the folder. Without it, text is printed and SPIR-V is only counted
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// How many threads translate [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Translate everything N times, and report the CPU time of the quickest pass
    #[arg(long, value_name = "N", default_value = "1")]
    passes: NonZeroUsize,
    /// The kernel to take from a cubin that has several
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The size of a workgroup, which a cubin does not hold
    #[arg(long, value_names = ["X", "Y", "Z"], num_args = 3, default_values = ["64", "1", "1"])]
    block: Vec<u32>,
    /// Which of a capture's shaders to take
    #[arg(long, value_enum, default_value_t)]
    form: Form,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Default, Serialize)]
pub struct Summary {
    shaders: usize,
    failed: usize,
    instructions: u64,
    bytes: usize,
    cpu_us: u128,
    errors: Vec<Problem>,
    approximations: Vec<Problem>,
    /// Standard output holds the shaders' text, which a summary would spoil.
    #[serde(skip)]
    printed_text: bool,
}

/// What is kept of a translation once its output is written.
struct Translated {
    instructions: u32,
    bytes: usize,
    approximations: Vec<String>,
    text_to_print: Option<String>,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<Summary> {
        let mut summary = Summary::default();
        let (batch, is_capture) =
            self.read(&mut summary.errors).with_context(|| format!("cannot read {}", self.input.display()))?;
        ensure!(batch.jobs.len() + summary.errors.len() > 0, "{} has no case to take", self.input.display());
        let resolved = |path: &PathBuf| fs::canonicalize(path).ok();
        let is_input =
            self.output.as_ref().and_then(resolved).is_some_and(|output| Some(output) == resolved(&self.input));
        ensure!(!is_input, "the output would replace the input, {}", self.input.display());
        if let (Some(folder), true) = (&self.output, is_capture) {
            fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        }

        let threads = self.threads.map_or_else(std::thread::available_parallelism, Ok)?.get();
        let bar = console::progress("translating", (batch.jobs.len() * self.passes.get()) as u64);
        let mut quickest = Duration::MAX;
        for _ in 1..self.passes.get() {
            let times = batch.run(self.emit, threads, |_, _, time| {
                bar.inc(1);
                time
            });
            quickest = quickest.min(times.iter().sum());
        }
        let results = batch.run(self.emit, threads, |job, result, time| {
            bar.inc(1);
            let emitted = result.as_ref().map_err(|error| error.clone().into());
            (emitted.and_then(|emitted| self.deliver(job, emitted, is_capture, console)), time)
        });
        drop(bar);

        summary.cpu_us = quickest.min(results.iter().map(|(_, time)| time).sum()).as_micros();
        summary.shaders = batch.jobs.len();
        for (job, (result, _)) in batch.jobs.iter().zip(results) {
            match result {
                Ok(translated) => summary.add(job, translated, is_capture)?,
                Err(error) => summary.errors.push(Problem::new(&job.name, error)),
            }
        }
        summary.failed = summary.errors.len();
        Ok(summary)
    }

    /// The input's shaders, and whether it is a capture. A case that cannot be read adds to `problems`.
    fn read(&self, problems: &mut Vec<Problem>) -> Result<(Batch, bool)> {
        let (mut file, mut bytes, mut batch) = (File::open(&self.input)?, Vec::new(), Batch::default());
        // Enough for the reader of captures to tell other text from its own.
        file.by_ref().take(4096).read_to_end(&mut bytes)?;
        if let Some(container) = Container::of(&bytes) {
            file.read_to_end(&mut bytes)?;
            let name = self.input.display().to_string();
            match container.code(&bytes, self.kernel.as_deref(), Route::Ir) {
                Ok(code) => batch.add_code(name, code, &self.block),
                Err(error) => problems.push(Problem::new(name, error)),
            }
            return Ok((batch, false));
        }
        let bar = console::progress("reading", file.metadata()?.len());
        let lines = Reader::new(bar.wrap_read(Cursor::new(bytes).chain(file)), self.selection.clone())
            .context("it is no DKSH, cubin or SPIR-V file")?;
        for line in lines {
            let added = line.and_then(|line| {
                Case::parse(&line.json)
                    .and_then(|case| batch.add_case(&case, &line.file_stem, self.form, Route::Ir))
                    .map_err(|error| Problem::new(line.name, error))
            });
            problems.extend(added.err());
        }
        Ok((batch, true))
    }

    fn deliver(&self, job: &Job, emitted: &Emitted, is_capture: bool, console: &Console) -> Result<Translated> {
        let bytes = emitted.output.bytes();
        let write = |path: &Path| fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()));
        let mut text_to_print = None;
        match (&self.output, &emitted.output) {
            (Some(folder), _) if is_capture => {
                write(&folder.join(format!("{}.{}", job.file_stem, self.emit.extension())))?;
            }
            (Some(file), _) => write(file)?,
            (None, Output::Text(text)) if !console.json => text_to_print = Some(text.clone()),
            (None, _) => {}
        }
        let approximations = emitted.approximations.clone();
        Ok(Translated { instructions: emitted.instructions, bytes: bytes.len(), approximations, text_to_print })
    }
}

impl Summary {
    fn add(&mut self, job: &Job, translated: Translated, with_heading: bool) -> Result<()> {
        self.instructions += u64::from(translated.instructions);
        self.bytes += translated.bytes;
        self.approximations.extend(translated.approximations.iter().map(|text| Problem::new(&job.name, text)));
        if let Some(text) = translated.text_to_print {
            self.printed_text = true;
            console::print(&if with_heading { format!("== {}\n{text}\n", job.name) } else { text })?;
        }
        Ok(())
    }
}

impl Report for Summary {
    fn succeeded(&self) -> bool {
        self.failed == 0
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.errors.iter().try_for_each(|problem| writeln!(f, "FAILED {problem}"))?;
        if self.printed_text {
            return Ok(());
        }
        self.approximations.iter().try_for_each(|problem| writeln!(f, "approximate {problem}"))?;
        let Self { shaders, failed, instructions, bytes, cpu_us, .. } = self;
        let milliseconds = *cpu_us as f64 / 1e3;
        writeln!(f, "shaders: {shaders}, failed: {failed}")?;
        writeln!(f, "{instructions} instructions became {bytes} bytes in {milliseconds:.2} ms of CPU time")
    }
}

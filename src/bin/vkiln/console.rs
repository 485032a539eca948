//! What all commands share: the global options, progress bars, and how a result or an error is printed.

use std::{
    fmt::Display,
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::{Deserialize, Serialize};
use vkiln::Config;

/// The result of a command: one JSON object under `--json`, and otherwise text that ends in a newline.
pub trait Report: Serialize + Display {
    /// Whether the exit status is 0.
    fn succeeded(&self) -> bool {
        true
    }
}

/// One item of a command's work that went wrong while the rest went on.
#[derive(Debug, Serialize, Deserialize)]
pub struct Problem {
    pub name: String,
    pub reason: String,
}

impl Problem {
    pub fn new(name: impl Into<String>, reason: impl Display) -> Self {
        Self { name: name.into(), reason: format!("{reason:#}") }
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.name, self.reason)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Console {
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Read the cache's settings from this TOML file
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Console {
    /// The settings of `--config`, or the defaults.
    pub fn config(&self) -> Result<Config> {
        Ok(self.config.as_ref().map(Config::load).transpose()?.unwrap_or_default())
    }

    /// Prints `report` and gives the exit status that goes with it.
    pub fn report(&self, report: &impl Report) -> Result<ExitCode> {
        let text = if self.json { serde_json::to_string(report)? + "\n" } else { report.to_string() };
        print(&text)?;
        Ok(if report.succeeded() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// Prints the error that ended a command.
    pub fn fail(&self, error: &anyhow::Error) -> ExitCode {
        remark(format_args!("error: {error:#}"));
        if self.json {
            print_json_error(&format!("{error:#}"));
        }
        ExitCode::FAILURE
    }
}

/// Prints clap's help or its complaint, and exits.
pub fn refuse_arguments(error: &clap::Error) -> ! {
    if error.use_stderr() && std::env::args_os().any(|argument| argument == "--json") {
        print_json_error(error.to_string().trim_start_matches("error: ").trim_end());
    }
    error.exit()
}

fn print_json_error(message: &str) {
    // Standard error has the message too, and there is nowhere to report a second failure.
    let _ = print(&format!("{}\n", serde_json::json!({ "error": message })));
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is full or has no reader.
pub fn remark(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// A bar on standard error that clears itself when dropped. It shows only on a terminal.
pub fn progress(verb: &'static str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {prefix} [{bar:30}] {percent:>3}% {elapsed:>3} {wide_msg}")
        .expect("the template is a constant")
        .progress_chars("=> ");
    let bar = ProgressBar::new(length).with_style(style).with_prefix(verb).with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}

/// Writes to standard output. A reader that stops early, as `head` does, is no error.
pub fn print(text: &str) -> Result<()> {
    match io::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

//! The subcommands that work on a cache folder, and need no GPU.

pub mod export;
pub mod gc;
pub mod import;
pub mod merge;
pub mod stats;
pub mod verify;

use std::{path::PathBuf, time::Duration};

use indicatif::{ProgressBar, ProgressFinish};
use vkiln::fossilize::Failure;

use crate::console::{self, Problem};

#[derive(clap::Args)]
pub struct Folder {
    /// The cache folder
    #[arg(long, value_name = "DIR")]
    cache: PathBuf,
}

/// Shows a spinner on a terminal during work whose length is not known.
fn while_busy<T>(verb: &'static str, work: impl FnOnce() -> T) -> T {
    let spinner = ProgressBar::new_spinner().with_message(verb).with_finish(ProgressFinish::AndClear);
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(100));
    }
    work()
}

/// Shows a bar for work that tells how many of how many are done.
fn with_progress<T>(verb: &'static str, work: impl FnOnce(&dyn Fn(usize, usize)) -> T) -> T {
    let bar = console::progress(verb, 1);
    work(&|done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    })
}

fn problems(failures: Vec<Failure>) -> Vec<Problem> {
    failures.into_iter().map(|failure| Problem::new(failure.name, failure.reason)).collect()
}

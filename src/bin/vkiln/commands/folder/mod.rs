//! The subcommands that work on a cache folder, and need no GPU.

pub mod export;
pub mod gc;
pub mod import;
pub mod merge;
pub mod stats;
pub mod verify;

use std::{path::PathBuf, time::Duration};

use indicatif::{ProgressBar, ProgressFinish};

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

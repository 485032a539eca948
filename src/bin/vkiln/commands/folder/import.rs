//! `vkiln import`.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::Serialize;
use vkiln::store::{self, Transferred};

use super::Folder;
use crate::console::{self, Problem, Report};

#[derive(clap::Args)]
pub struct Args {
    /// Archives
    #[arg(required = true, value_name = "FILE")]
    sources: Vec<PathBuf>,
    #[command(flatten)]
    folder: Folder,
}

#[derive(Default, Serialize)]
pub struct Summary {
    #[serde(flatten)]
    transferred: Transferred,
    failed: Vec<Problem>,
}

impl Args {
    pub fn run(self) -> Result<Summary> {
        Ok(import_all(&self.sources, &self.folder.cache))
    }
}

/// One bad source never stops the rest.
pub fn import_all(sources: &[PathBuf], cache: &Path) -> Summary {
    let mut summary = Summary::default();
    for source in console::progress("importing", sources.len() as u64).wrap_iter(sources.iter()) {
        match store::import(source, cache) {
            Ok(transferred) => summary.transferred += transferred,
            Err(error) => summary.failed.push(Problem::new(source.display().to_string(), error)),
        }
    }
    summary
}

impl Report for Summary {
    fn succeeded(&self) -> bool {
        self.failed.is_empty()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.failed.iter().try_for_each(|problem| writeln!(f, "FAILED {}", problem.reason))?;
        let Transferred { recipes, shaders, added, skipped, .. } = self.transferred;
        writeln!(f, "recipes: {recipes}, of which new: {added}, shaders: {shaders}, skipped: {skipped}")
    }
}

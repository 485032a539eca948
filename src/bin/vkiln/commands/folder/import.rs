//! `vkiln import`.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::Serialize;
use vkiln::{
    fossilize,
    store::{self, StoreError, Transferred},
};

use super::{Folder, problems, while_busy, with_progress};
use crate::console::{Problem, Report};

#[derive(clap::Args)]
pub struct Args {
    /// Archives, of vkiln or of Fossilize
    #[arg(required = true, value_name = "FILE")]
    sources: Vec<PathBuf>,
    #[command(flatten)]
    folder: Folder,
}

#[derive(Default, Serialize)]
pub struct Summary {
    recipes: usize,
    added: usize,
    shaders: usize,
    skipped: usize,
    torn: usize,
    pub failed: Vec<Problem>,
}

impl Args {
    pub fn run(self) -> Result<Summary> {
        import_all(&self.sources, &self.folder.cache)
    }
}

/// One bad source never stops the rest.
pub fn import_all(sources: &[PathBuf], cache: &Path) -> Result<Summary> {
    let (fossils, others): (Vec<_>, Vec<_>) = sources.iter().partition(|source| fossilize::is_archive(source));
    let mut summary = Summary::default();
    if !fossils.is_empty() {
        let fossilize::Imported { pipelines: recipes, added, shaders, libraries: skipped, torn, failed, .. } =
            with_progress("importing", |progress| fossilize::import(&fossils, cache, progress))?;
        summary = Summary { recipes, added, shaders, skipped, torn, failed: problems(failed) };
    }
    for source in others {
        match while_busy("importing", || store::import(source, cache)) {
            Ok(Transferred { recipes, added, shaders, skipped, .. }) => {
                summary.recipes += recipes;
                summary.added += added;
                summary.shaders += shaders;
                summary.skipped += skipped;
            }
            Err(StoreError::Refused { reason, .. }) => {
                summary.failed.push(Problem::new(source.display().to_string(), reason))
            }
            Err(error) => summary.failed.push(Problem::new(source.display().to_string(), error)),
        }
    }
    Ok(summary)
}

impl Report for Summary {
    fn succeeded(&self) -> bool {
        self.failed.is_empty()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { recipes, added, shaders, skipped, torn, failed } = self;
        failed.iter().try_for_each(|problem| writeln!(f, "FAILED {problem}"))?;
        if *torn > 0 {
            writeln!(f, "files whose last entry is cut short: {torn}")?;
        }
        writeln!(f, "recipes: {recipes}, of which new: {added}, shaders: {shaders}, skipped: {skipped}")
    }
}

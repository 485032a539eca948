//! `vkiln export`.

use std::{fmt, fs, path::PathBuf};

use anyhow::{Result, ensure};
use indicatif::HumanBytes;
use serde::Serialize;
use vkiln::{
    fossilize,
    store::{self, Transferred},
};

use super::{Folder, problems, while_busy, with_progress};
use crate::console::{Problem, Report};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    folder: Folder,
    /// The archive to write. One that ends in .foz is for Fossilize, and holds SPIR-V in place of guest code
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// For Fossilize, only the pipelines whose id, or one of whose shaders' ids, starts with this
    #[arg(long, value_name = "ID")]
    only: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Summary {
    recipes: usize,
    shaders: usize,
    skipped: usize,
    bytes: u64,
    /// Of the pipelines in a Fossilize archive.
    ids: Vec<String>,
    failed: Vec<Problem>,
}

impl Args {
    pub fn run(self) -> Result<Summary> {
        let (cache, only) = (&self.folder.cache, self.only.map(|id| id.to_ascii_lowercase()));
        let summary = if self.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("foz")) {
            let fossilize::Exported { pipelines: ids, modules: shaders, failed, .. } =
                with_progress("exporting", |progress| {
                    fossilize::export(cache, &self.output, only.as_deref(), progress)
                })?;
            if let Some(id) = only.filter(|_| ids.len() + failed.len() == 0) {
                fs::remove_file(&self.output)?;
                anyhow::bail!("no pipeline or shader in {} has an id that starts with {id}", cache.display());
            }
            Summary { recipes: ids.len(), shaders, skipped: failed.len(), bytes: 0, ids, failed: problems(failed) }
        } else {
            ensure!(only.is_none(), "--only is for Fossilize archives, whose names end in .foz");
            let Transferred { recipes, shaders, skipped, .. } =
                while_busy("exporting", || store::export(cache, &self.output))?;
            Summary { recipes, shaders, skipped, ..Summary::default() }
        };
        Ok(Summary { bytes: fs::metadata(&self.output)?.len(), ..summary })
    }
}

impl Report for Summary {
    fn succeeded(&self) -> bool {
        self.failed.is_empty()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.failed.iter().try_for_each(|problem| writeln!(f, "FAILED {problem}"))?;
        let Self { recipes, shaders, skipped, bytes, .. } = *self;
        writeln!(f, "recipes: {recipes}, shaders: {shaders}, skipped: {skipped}, size: {}", HumanBytes(bytes))
    }
}

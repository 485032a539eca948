//! `vkiln export`.

use std::{
    fmt,
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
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
    pub failed: Vec<Problem>,
}

impl Args {
    pub fn run(self) -> Result<Summary> {
        export(&self.folder.cache, &self.output, self.only.map(|id| id.to_ascii_lowercase()).as_deref())
    }
}

/// Writes the kind of archive that the name of `output` asks for. An old file stays until the new one is whole.
pub fn export(cache: &Path, output: &Path, only: Option<&str>) -> Result<Summary> {
    let is_fossilize = output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("foz"));
    ensure!(is_fossilize || only.is_none(), "--only is for Fossilize archives, whose names end in .foz");
    let write = |file: &Path| if is_fossilize { to_fossilize(cache, file, only) } else { to_archive(cache, file) };
    let cannot_write = || format!("cannot write {}", output.display());
    let summary = if output.is_file() {
        let old = fs::canonicalize(output).with_context(cannot_write)?;
        let beside = tempfile::tempdir_in(old.with_file_name("")).with_context(cannot_write)?;
        let new = beside.path().join("archive");
        let summary = write(&new)?;
        File::options().write(true).open(&new).and_then(|file| file.sync_all()).with_context(cannot_write)?;
        fs::rename(new, old).with_context(cannot_write)?;
        summary
    } else {
        write(output)?
    };
    Ok(Summary { bytes: fs::metadata(output)?.len(), ..summary })
}

fn to_archive(cache: &Path, file: &Path) -> Result<Summary> {
    let Transferred { recipes, shaders, skipped, .. } = while_busy("exporting", || store::export(cache, file))?;
    Ok(Summary { recipes, shaders, skipped, ..Summary::default() })
}

fn to_fossilize(cache: &Path, file: &Path, only: Option<&str>) -> Result<Summary> {
    let fossilize::Exported { pipelines: ids, modules: shaders, failed, .. } =
        with_progress("exporting", |progress| fossilize::export(cache, file, only, progress))?;
    if let Some(id) = only.filter(|_| ids.len() + failed.len() == 0) {
        if file.is_file() {
            fs::remove_file(file)?;
        }
        bail!("no pipeline or shader in {} has an id that starts with {id}", cache.display());
    }
    Ok(Summary { recipes: ids.len(), shaders, skipped: failed.len(), bytes: 0, ids, failed: problems(failed) })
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

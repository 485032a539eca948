//! `vkiln merge`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use vkiln::store;

use super::{
    import::{Summary, import_all},
    while_busy,
};
use crate::console::Report;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("destination").required(true).multiple(true))]
pub struct Args {
    /// Archives and cache folders
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// The cache folder to add them to
    #[arg(long, value_name = "DIR", group = "destination")]
    cache: Option<PathBuf>,
    /// Write the union to this archive, unless a source fails
    #[arg(short, long, value_name = "FILE", group = "destination")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<Summary> {
        let scratch;
        let cache = match &self.cache {
            Some(cache) => cache,
            None => {
                scratch = tempfile::tempdir().context("cannot create a temporary folder")?;
                scratch.path()
            }
        };
        let summary = import_all(&self.sources, cache)?;
        if let Some(output) = self.output.filter(|_| summary.succeeded()) {
            while_busy("exporting", || store::export(cache, output))?;
        }
        Ok(summary)
    }
}

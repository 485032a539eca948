//! `vkiln merge`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{
    export::export,
    import::{Summary, import_all},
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
    /// Write the union to this archive, unless a source fails. One that ends in .foz is for Fossilize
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
        let mut summary = import_all(&self.sources, cache)?;
        if let Some(output) = self.output.filter(|_| summary.succeeded()) {
            summary.failed = export(cache, &output, None)?.failed;
        }
        Ok(summary)
    }
}

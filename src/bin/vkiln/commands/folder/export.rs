//! `vkiln export`.

use std::{fmt, fs, path::PathBuf};

use anyhow::Result;
use indicatif::HumanBytes;
use serde::Serialize;
use vkiln::store::{self, Transferred};

use super::{Folder, while_busy};
use crate::console::Report;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    folder: Folder,
    /// The archive to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

#[derive(Serialize)]
pub struct Summary {
    recipes: usize,
    shaders: usize,
    skipped: usize,
    bytes: u64,
}

impl Args {
    pub fn run(self) -> Result<Summary> {
        let Transferred { recipes, shaders, skipped, .. } =
            while_busy("exporting", || store::export(&self.folder.cache, &self.output))?;
        Ok(Summary { recipes, shaders, skipped, bytes: fs::metadata(&self.output)?.len() })
    }
}

impl Report for Summary {}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { recipes, shaders, skipped, bytes } = *self;
        writeln!(f, "recipes: {recipes}, shaders: {shaders}, skipped: {skipped}, size: {}", HumanBytes(bytes))
    }
}

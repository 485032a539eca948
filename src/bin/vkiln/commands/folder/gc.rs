//! `vkiln gc`.

use std::fmt;

use anyhow::Result;
use indicatif::HumanBytes;
use serde::Serialize;
use vkiln::store::{self, Collected};

use super::{Folder, while_busy};
use crate::console::Report;

#[derive(Serialize)]
pub struct Summary(Collected);

pub fn run(folder: &Folder) -> Result<Summary> {
    Ok(Summary(while_busy("collecting", || store::gc(&folder.cache))?))
}

impl Report for Summary {}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Collected { bytes_before, bytes_after, packs_before, packs_after, .. } = self.0;
        let (before, after) = (HumanBytes(bytes_before), HumanBytes(bytes_after));
        writeln!(f, "{before} in {packs_before} packs became {after} in {packs_after}")
    }
}

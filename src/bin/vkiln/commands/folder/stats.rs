//! `vkiln stats`.

use std::fmt;

use anyhow::Result;
use indicatif::HumanBytes;
use serde::Serialize;
use vkiln::store::{self, Stats};

use super::{Folder, while_busy};
use crate::console::Report;

#[derive(Serialize)]
pub struct Summary(Stats);

pub fn run(folder: &Folder) -> Result<Summary> {
    Ok(Summary(while_busy("counting", || store::stats(&folder.cache))?))
}

impl Report for Summary {}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Stats { format, recipes, packs, drivers, bytes, index_bytes, stale_bytes, ref kinds, .. } = self.0;
        writeln!(f, "recipes: {recipes}, drivers: {drivers}, packs: {packs}, format: {format}\n")?;
        let mut row = |name: &str, records: &str, size: &str| writeln!(f, "{name:<12}{records:>10}{size:>13}");
        row("", "records", "size")?;
        for (name, kind) in kinds {
            row(name, &kind.records.to_string(), &HumanBytes(kind.bytes).to_string())?;
        }
        let sums = [("index", index_bytes), ("in all", bytes), ("stale", stale_bytes)];
        sums.into_iter().try_for_each(|(name, bytes)| row(name, "", &HumanBytes(bytes).to_string()))
    }
}

//! `vkiln verify`.

use std::fmt;

use anyhow::Result;
use serde::Serialize;
use vkiln::store::{self, Verification};

use super::{Folder, while_busy};
use crate::console::Report;

#[derive(Serialize)]
pub struct Summary {
    ok: bool,
    #[serde(flatten)]
    found: Verification,
}

pub fn run(folder: &Folder) -> Result<Summary> {
    let found = while_busy("verifying", || store::verify(&folder.cache))?;
    Ok(Summary { ok: found.damage.is_empty(), found })
}

impl Report for Summary {
    fn succeeded(&self) -> bool {
        self.ok
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Verification { records, incomplete, unfinished, damage, .. } = &self.found;
        damage.iter().try_for_each(|damage| writeln!(f, "DAMAGED {}: {}", damage.path.display(), damage.reason))?;
        writeln!(f, "records: {records}, waiting for a lost one: {incomplete}, unfinished writes: {unfinished}")?;
        writeln!(f, "{}", if self.ok { "no damage" } else { "the rest is usable; `vkiln gc` clears the damage away" })
    }
}

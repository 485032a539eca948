//! `vkiln gpus`.

use std::fmt;

use anyhow::Result;
use serde::Serialize;

use crate::{console::Report, gpu};

#[derive(Serialize)]
pub struct Summary {
    /// In the order of the numbers that `--gpu` takes.
    gpus: Vec<String>,
}

pub fn run() -> Result<Summary> {
    Ok(Summary { gpus: gpu::names()? })
}

impl Report for Summary {}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.gpus.iter().enumerate().try_for_each(|(number, name)| writeln!(f, "{number}: {name}"))
    }
}

//! The subcommands, one to a file. Each has an `Args` whose `run` gives a [`Report`](crate::console::Report).

mod translate;

use std::process::ExitCode;

use anyhow::Result;

use crate::console::Console;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Translate a shader file, or each distinct shader of a capture; needs no GPU
    Translate(translate::Args),
}

impl Command {
    pub fn run(self, console: &Console) -> Result<ExitCode> {
        match self {
            Self::Translate(args) => console.report(&args.run(console)?),
        }
    }
}

//! The `vkiln` command. It uses only the library's public API, as an emulator would.

mod bench;
mod capture;
mod commands;
mod console;
mod counts;
mod front_ends;
mod glslang;
mod gpu;
mod offline;
mod player;

use std::process::ExitCode;

use clap::Parser;

use crate::{commands::Command, console::Console};

/// A Vulkan pipeline cache and shader translator for emulators.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    console: Console,
}

fn main() -> ExitCode {
    let Cli { command, console } = Cli::try_parse().unwrap_or_else(|error| console::refuse_arguments(&error));
    command.run(&console).unwrap_or_else(|error| console.fail(&error))
}

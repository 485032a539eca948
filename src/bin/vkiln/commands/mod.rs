//! The subcommands, one to a file. Each has a `run` that gives a [`Report`](crate::console::Report).

mod bench;
mod bench_store;
mod folder;
mod gpus;
mod play;
mod translate;
mod warm;

use std::process::ExitCode;

use anyhow::Result;

use crate::console::Console;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Play a capture through the cache as an emulator would, and check its results
    Play(play::Args),
    /// Build every pipeline that a cache holds, without the guest
    Warm(warm::Args),
    /// Translate a shader file, or each distinct shader of a capture; needs no GPU
    Translate(translate::Args),
    /// Play a title through vkiln and through the designs of other caches, and compare them
    Bench(bench::Args),
    /// Say what a cache folder holds
    Stats(folder::Folder),
    /// Check every byte of a cache folder, changing nothing; the exit status is 1 if any is damaged
    Verify(folder::Folder),
    /// Make a cache folder as small as it can be, and clear away damage; keeps every recipe
    Gc(folder::Folder),
    /// Write the recipes and guest code of a cache folder to one portable file
    Export(folder::export::Args),
    /// Add the recipes and guest code of exported files to a cache folder
    Import(folder::import::Args),
    /// Join archives and cache folders, into a cache folder or one archive
    Merge(folder::merge::Args),
    /// Measure how the start of a game and a rebuild of the index grow with the number of stored recipes
    BenchStore(bench_store::Args),
    /// List this machine's Vulkan devices
    Gpus,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<ExitCode> {
        // A command that has no use for the settings still reports a file that is missing or wrong.
        let config = console.config()?;
        match self {
            Self::Play(args) => console.report(&args.run(config)?),
            Self::Warm(args) => console.report(&args.run(config)?),
            Self::Translate(args) => console.report(&args.run(console)?),
            Self::Bench(args) => console.report(&args.run(console, config)?),
            Self::Stats(cache) => console.report(&folder::stats::run(&cache)?),
            Self::Verify(cache) => console.report(&folder::verify::run(&cache)?),
            Self::Gc(cache) => console.report(&folder::gc::run(&cache)?),
            Self::Export(args) => console.report(&args.run()?),
            Self::Import(args) => console.report(&args.run()?),
            Self::Merge(args) => console.report(&args.run()?),
            Self::BenchStore(args) => console.report(&args.run(config)?),
            Self::Gpus => console.report(&gpus::run()?),
        }
    }
}

//! The `vkiln` command, run as a user would run it.
//!
//! Each run chooses its driver through `scripts/with-driver`, which installs it if need be.

mod bench;
mod captures;
#[path = "../common/files.rs"]
mod files;
mod folders;
mod formats;
mod packs;
mod play;
mod settings;
mod support;
mod translate;
mod warm;

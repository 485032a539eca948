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
mod shaders;
mod support;
#[allow(dead_code, reason = "shared with the tests of SPIR-V as input")]
#[path = "../spirv/tools.rs"]
mod tools;
mod translate;
mod warm;

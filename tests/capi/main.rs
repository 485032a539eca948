//! The C interface, as C and C++ hosts meet it: built and installed by CMake, then found by their own projects.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

mod header;
mod host;
mod panics;
mod projects;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

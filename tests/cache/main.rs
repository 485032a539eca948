//! The cache through its public API, on real drivers under the validation layer. Run it with `scripts/test`.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "the tests are a Vulkan host")]

mod bindings;
mod disk;
mod failures;
mod hits;
mod keys;
#[cfg(feature = "maxwell")]
mod maxwell;
mod memory;
mod misses;
mod names;
#[cfg(feature = "maxwell")]
mod nvn;
mod rig;
mod state;
#[cfg(feature = "cli")]
mod store;
mod stress;

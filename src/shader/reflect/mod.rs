//! Reads and patches SPIR-V by walking its words, without the IR.
//!
//! Modules arrive from untrusted archives, so nothing here panics or runs long on any input. [`index`] refuses a module
//! whose structure is broken. It is no validator: it does not check that operands have the right types.

mod editor;
mod features;
mod grammar;
mod index;
mod inputs;
mod interface;
mod resources;
mod translator;
mod types;
mod usage;
mod varyings;
mod words;

pub use translator::Spirv;
#[cfg(feature = "spirv-lift")]
pub(crate) use {
    grammar::{Placement, Section, Shape},
    index::{Entry, Index},
    translator::patch,
    types::{Variable, deeper},
    usage::Usage,
    words::{Inst, instructions, malformed},
};

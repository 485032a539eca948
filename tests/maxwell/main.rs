//! The Maxwell front end, on what the packs do not cover.
//!
//! Programs are listings: on each line a word, then what nvdisasm makes of it. `next` is the address after the word.

mod bindings;
#[path = "../cli/support.rs"]
#[allow(dead_code, reason = "the command line's tests use the rest")]
mod cli;
mod containers;
mod disassembly;
mod forms;
mod fuzz;
mod kernel;
mod listing;
mod memory;
mod stages;
mod support;

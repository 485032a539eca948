//! The benchmark: a title made from a capture, played through vkiln and through other caches' designs.
//!
//! The command's own process only directs. Each contestant runs as a [`trial`] in a process of its own, so that none
//! profits from what the driver remembers of another.

mod arena;
mod baseline;
pub mod chart;
mod gpu_time;
pub mod hits;
pub mod host;
mod measure;
pub mod play;
mod row;
pub mod script;
mod source;
mod threads;
pub mod title;
pub mod trial;

pub use self::{
    arena::{Arena, Setting},
    measure::Measure,
    row::Row,
    source::Source,
    threads::cores,
    title::{Scale, Style},
};

/// Decides the order of a title's programs, its variations and its play-through.
const SEED: u64 = 60;

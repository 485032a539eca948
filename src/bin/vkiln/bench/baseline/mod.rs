//! What vkiln is measured against: other caches' designs, written from descriptions of them and given our translator.

mod driver;
mod emulator;
mod fossilize;
pub mod lookup;
mod warm;

pub use self::{
    emulator::Emulator,
    fossilize::fossilize_bytes,
    warm::{emulator_warm_up, floor},
};

/// The workers of an emulator: all cores but one.
pub fn usual_threads() -> usize {
    (super::cores() - 1).max(1)
}

//! The primitives under the slot, queue and retirement protocols. `tests/protocols` compiles the same protocol files
//! against a model checker's version of this module.

pub use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering, fence};

pub use crossbeam::queue::SegQueue;
pub use parking_lot::{Condvar, Mutex};

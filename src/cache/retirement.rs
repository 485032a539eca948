//! The retirement protocol: a replaced thing is dropped only once every submission that could hold it is complete.
//!
//! `tests/protocols` runs this file under a model checker.

use std::collections::VecDeque;

use crate::workers::sync::{AtomicU64, Mutex, Ordering, fence};

pub struct Retirement<T> {
    /// The highest submission that recording has begun for. Before the first, all recording counts as submission 0.
    latest: AtomicU64,
    /// Each thing with the last submission that could hold it, in rising order.
    waiting: Mutex<VecDeque<(u64, T)>>,
}

impl<T> Retirement<T> {
    pub fn new() -> Self {
        Self { latest: AtomicU64::new(0), waiting: Mutex::new(VecDeque::new()) }
    }

    /// A thread will now read handles for `submission`.
    pub fn begin(&self, submission: u64) {
        self.latest.fetch_max(submission, Ordering::Relaxed);
        // With the fence in `retire`: either that sees this submission, or this thread sees the handle replaced.
        fence(Ordering::SeqCst);
    }

    pub fn latest(&self) -> u64 {
        self.latest.load(Ordering::Relaxed)
    }

    /// Takes a thing whose handle has already been replaced.
    pub fn retire(&self, thing: T) {
        fence(Ordering::SeqCst);
        let mut waiting = self.waiting.lock();
        waiting.push_back((self.latest(), thing));
    }

    /// Every submission up to this one is complete. Returns the things that are free to drop.
    pub fn complete(&self, submission: u64) -> Vec<T> {
        let mut waiting = self.waiting.lock();
        let free = waiting.partition_point(|&(last, _)| last <= submission);
        waiting.drain(..free).map(|(_, thing)| thing).collect()
    }
}

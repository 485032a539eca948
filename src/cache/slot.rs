//! The slot protocol: a thing that is built once however many threads ask, and whose handle is read without a lock.
//!
//! `tests/protocols` runs this file under a model checker.

use crate::workers::sync::{AtomicU64, Mutex, Ordering};

/// Where a slot stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status<T, E> {
    Empty,
    /// A thread is building it now. A job that is merely queued has no claim, so a waiter never waits for a queue.
    Claimed,
    Ready(T),
    Failed(E),
}

#[repr(C)]
pub struct Slot<T, E> {
    /// The ready thing's handle, or 0. It changes only under the lock.
    handle: AtomicU64,
    status: Mutex<Status<T, E>>,
}

impl<T: Clone, E: Clone> Slot<T, E> {
    pub fn new() -> Self {
        Self { handle: AtomicU64::new(0), status: Mutex::new(Status::Empty) }
    }

    #[inline]
    pub fn handle(&self) -> u64 {
        self.handle.load(Ordering::Acquire)
    }

    pub fn status(&self) -> Status<T, E> {
        self.status.lock().clone()
    }

    /// Returns the status as it was. If that is `Empty`, the caller now has the claim and must [`Self::settle`] it.
    /// A failure that `has_lapsed` counts as empty.
    pub fn claim(&self, has_lapsed: impl FnOnce(&E) -> bool) -> Status<T, E> {
        let mut status = self.status.lock();
        match &*status {
            Status::Empty => {}
            Status::Failed(failure) if has_lapsed(failure) => {}
            other => return other.clone(),
        }
        *status = Status::Claimed;
        Status::Empty
    }

    /// Ends a claim: with the thing and its handle, with nothing, or with a failure. The caller then wakes waiters.
    pub fn settle(&self, outcome: Result<Option<(u64, T)>, E>) {
        let mut status = self.status.lock();
        *status = match outcome {
            Ok(Some((handle, thing))) => {
                self.handle.store(handle, Ordering::Release);
                Status::Ready(thing)
            }
            Ok(None) => Status::Empty,
            Err(failure) => Status::Failed(failure),
        };
    }

    /// If the slot is ready with a thing that `is_old`, puts `new` in its place, or empties it, and returns the old
    /// thing. Readers may still hold its handle, so the caller retires it.
    pub fn replace(&self, is_old: impl FnOnce(&T) -> bool, new: Option<(u64, T)>) -> Option<T> {
        let mut status = self.status.lock();
        let old = match &*status {
            Status::Ready(old) if is_old(old) => old.clone(),
            _ => return None,
        };
        let (handle, next) = new.map_or((0, Status::Empty), |(handle, thing)| (handle, Status::Ready(thing)));
        self.handle.store(handle, Ordering::Release);
        *status = next;
        Some(old)
    }
}

//! Waiting for a condition that other threads bring about.

use std::time::Instant;

use super::sync::{Condvar, Mutex};

/// Wakes threads that wait for some state to change. Whoever changes the state notifies afterwards.
#[derive(Default)]
pub struct Signal {
    lock: Mutex<()>,
    changed: Condvar,
}

impl Signal {
    pub fn notify(&self) {
        // A waiter holds the lock from its check until it sleeps, so it either sees the change or is asleep by now.
        drop(self.lock.lock());
        self.changed.notify_all();
    }

    /// Waits until `check` gives a value, or until the deadline. `check` must not notify.
    pub fn wait<T>(&self, deadline: Option<Instant>, mut check: impl FnMut() -> Option<T>) -> Option<T> {
        let mut guard = self.lock.lock();
        loop {
            match (check(), deadline) {
                (Some(value), _) => return Some(value),
                (None, Some(deadline)) if Instant::now() >= deadline => return None,
                (None, Some(deadline)) => _ = self.changed.wait_until(&mut guard, deadline),
                (None, None) => self.changed.wait(&mut guard),
            }
        }
    }
}

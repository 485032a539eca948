//! The library's `workers` module, with loom's primitives under it.

#[path = "../../src/workers/queue.rs"]
mod queue;
#[path = "../../src/workers/signal.rs"]
mod signal;

pub use queue::Queue;
pub use signal::Signal;

/// loom's primitives, with the interfaces of parking_lot's and crossbeam's.
pub mod sync {
    use std::{
        collections::VecDeque,
        ops::{Deref, DerefMut},
        time::Instant,
    };

    pub use loom::sync::atomic::{AtomicU64, AtomicUsize, Ordering, fence};

    #[derive(Default)]
    pub struct Mutex<T>(loom::sync::Mutex<T>);

    pub struct Guard<'a, T>(Option<loom::sync::MutexGuard<'a, T>>);

    impl<T> Mutex<T> {
        pub fn new(value: T) -> Self {
            Self(loom::sync::Mutex::new(value))
        }

        pub fn lock(&self) -> Guard<'_, T> {
            Guard(Some(self.0.lock().unwrap()))
        }
    }

    impl<T> Drop for Guard<'_, T> {
        fn drop(&mut self) {}
    }

    impl<T> Deref for Guard<'_, T> {
        type Target = T;

        fn deref(&self) -> &T {
            self.0.as_ref().unwrap()
        }
    }

    impl<T> DerefMut for Guard<'_, T> {
        fn deref_mut(&mut self) -> &mut T {
            self.0.as_mut().unwrap()
        }
    }

    #[derive(Default)]
    pub struct Condvar(loom::sync::Condvar);

    impl Condvar {
        pub fn new() -> Self {
            Self::default()
        }

        pub fn wait<T>(&self, guard: &mut Guard<'_, T>) {
            guard.0 = Some(self.0.wait(guard.0.take().unwrap()).unwrap());
        }

        /// Time never passes in a model.
        pub fn wait_until<T>(&self, guard: &mut Guard<'_, T>, _: Instant) -> bool {
            self.wait(guard);
            false
        }

        pub fn notify_one(&self) {
            self.0.notify_one();
        }

        pub fn notify_all(&self) {
            self.0.notify_all();
        }
    }

    pub struct SegQueue<T>(Mutex<VecDeque<T>>);

    impl<T> SegQueue<T> {
        pub fn new() -> Self {
            Self(Mutex::new(VecDeque::new()))
        }

        pub fn push(&self, value: T) {
            self.0.lock().push_back(value);
        }

        pub fn pop(&self) -> Option<T> {
            self.0.lock().pop_front()
        }
    }
}

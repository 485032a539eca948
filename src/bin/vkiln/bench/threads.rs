//! Work spread over threads that may enter the driver's compiler.

use std::{
    iter,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use anyhow::{Result, anyhow};

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// A thread with a stack as large as those of vkiln's workers.
pub fn worker() -> thread::Builder {
    thread::Builder::new().stack_size(8 << 20)
}

/// The results of `threads` calls of `work` that run at once.
pub fn on_each<T: Send>(threads: usize, work: impl Fn() -> Result<T> + Sync) -> Result<Vec<T>> {
    thread::scope(|scope| {
        let workers = (0..threads).map(|_| worker().spawn_scoped(scope, &work)).collect::<Result<Vec<_>, _>>()?;
        workers.into_iter().map(|worker| worker.join().map_err(|_| anyhow!("a worker panicked"))?).collect()
    })
}

/// Calls `work` for each item, on `threads` threads.
pub fn for_each<T: Sync>(items: &[T], threads: usize, work: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    let next = AtomicUsize::new(0);
    on_each(threads, || iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed))).try_for_each(&work)).map(drop)
}

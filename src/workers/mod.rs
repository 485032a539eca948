//! A pool of threads with priorities. It knows nothing of pipelines.
//!
//! A driver call cannot be interrupted, so priorities alone would leave a blocked draw behind whatever has started.
//! Instead there are three crews, each with its own threads, and the operating system runs the background crews only
//! in time that the first leaves. Threads start on first need.

mod queue;
mod signal;
pub(crate) mod sync;

use std::{
    sync::Arc,
    thread::{self, JoinHandle},
};

use queue::Queue;
pub(crate) use signal::Signal;
use sync::{AtomicUsize, Mutex, Ordering};
use thread_priority::{ThreadPriority, set_current_thread_priority};

/// How soon a job is needed, most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    /// A thread is waiting for it.
    Blocked,
    /// A draw asked for it and went on.
    Wanted,
    /// A draw will probably ask soon.
    Likely,
    /// It was used in an earlier run.
    Warm,
    /// It improves on something that already works.
    Optimize,
}

impl Priority {
    /// Whether no draw has asked for the result.
    pub fn is_background(self) -> bool {
        self > Self::Wanted
    }
}

/// The name of each crew's threads, and their priority on the scale of 0 to 99 where it is below normal (about 50).
/// The lowest would starve on a busy machine, while it holds a lock of the driver's.
const CREWS: [(&str, Option<u8>); 3] = [("vkiln-draw", None), ("vkiln-ahead", Some(35)), ("vkiln-optimize", Some(20))];

type Job = Box<dyn FnOnce() + Send>;

pub(crate) struct Pool {
    inner: Arc<Inner>,
    threads: Mutex<Vec<JoinHandle<()>>>,
    stack_bytes: usize,
}

struct Inner {
    queues: [Queue<Job>; 3],
    unfinished: AtomicUsize,
    signal: Arc<Signal>,
}

impl Inner {
    fn run(&self, job: Job) {
        job();
        if self.unfinished.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.signal.notify();
        }
    }
}

impl Pool {
    /// A pool that keeps `cores` busy, and notifies `signal` when it falls idle.
    pub fn new(cores: usize, stack_bytes: usize, signal: Arc<Signal>) -> Self {
        // A draw's job may sleep while another thread finishes a library that it needs, so that crew has spare threads.
        let queues = [cores * 2, cores, cores.div_ceil(4)].map(Queue::new);
        let inner = Arc::new(Inner { queues, unfinished: AtomicUsize::new(0), signal });
        Self { inner, threads: Mutex::default(), stack_bytes }
    }

    pub fn spawn(&self, priority: Priority, job: impl FnOnce() + Send + 'static) {
        let (crew, lane) = (priority as usize / 2, priority as usize % 2);
        self.inner.unfinished.fetch_add(1, Ordering::AcqRel);
        if self.inner.queues[crew].push(lane, Box::new(job)) {
            self.hire(crew);
        }
    }

    fn hire(&self, crew: usize) {
        let (inner, (name, level)) = (self.inner.clone(), CREWS[crew]);
        let work = move || {
            if let Some(level) = level.and_then(|level| level.try_into().ok()) {
                // Refused where the process already runs lower, which serves as well.
                let _ = set_current_thread_priority(ThreadPriority::Crossplatform(level));
            }
            while let Some(job) = inner.queues[crew].pop() {
                inner.run(job);
            }
        };
        match thread::Builder::new().name(name.into()).stack_size(self.stack_bytes).spawn(work) {
            Ok(thread) => self.threads.lock().push(thread),
            // A thread that waits runs its own job, so nothing hangs.
            Err(cause) => tracing::warn!(%cause, "could not start a worker"),
        }
    }

    /// Runs one queued job on this thread, from the crews up to that of `least`. Returns whether there was one.
    pub fn help(&self, least: Priority) -> bool {
        let job = self.inner.queues[..=least as usize / 2].iter().find_map(Queue::try_pop);
        job.map(|job| self.inner.run(job)).is_some()
    }

    pub fn is_idle(&self) -> bool {
        self.inner.unfinished.load(Ordering::Acquire) == 0
    }

    /// Drops the jobs that have not started, and waits for the rest.
    pub fn close(&self) {
        self.inner.queues.iter().for_each(Queue::close);
        // A job that is still running may have hired a thread, so the lock is not held while joining.
        while let Some(thread) = { self.threads.lock().pop() } {
            // A job's panic has already been printed, and must not stop the shutdown.
            let _ = thread.join();
        }
    }
}

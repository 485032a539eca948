//! A pool of threads with priorities. It knows nothing of pipelines.
//!
//! A driver call cannot be interrupted, so priorities alone would leave a blocked draw behind whatever has started.
//! Instead there are three crews, each with its own threads, and the operating system runs the background crews only
//! in time that the first leaves. Cores share caches and execution units, which it cannot ration, so background crews also
//! hold back their next job while the first is busy. Threads start on first need.

mod queue;
mod signal;
pub(crate) mod sync;

use std::{
    sync::Arc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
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

/// Misses come in bursts, so optimisation waits until there has been none for this long.
const CALM: Duration = Duration::from_millis(100);
/// The longest that a job is held back, so that endless misses starve nothing.
const PATIENCE: Duration = Duration::from_secs(2);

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
    cores: usize,
    urgent: Mutex<Urgent>,
    /// Notified when held jobs may start before their time.
    relief: Signal,
}

/// The jobs of the first crew.
#[derive(Clone, Copy, Default)]
struct Urgent {
    unfinished: usize,
    last_ended: Option<Instant>,
    is_closed: bool,
}

impl Inner {
    /// Returns when a worker of `crew` may start its next job.
    fn await_turn(&self, crew: usize) {
        let (limit, calm) = [(usize::MAX, Duration::ZERO), (self.cores.div_ceil(2), Duration::ZERO), (1, CALM)][crew];
        let deadline = Instant::now() + PATIENCE;
        let has_room = || Some(*self.urgent.lock()).filter(|it| it.is_closed || it.unfinished < limit);
        while let Some(urgent) = self.relief.wait(Some(deadline), has_room) {
            let start = urgent.last_ended.map(|ended| deadline.min(ended + calm));
            if urgent.is_closed || start.is_none_or(|start| start <= Instant::now()) {
                return;
            }
            self.relief.wait(start, || self.urgent.lock().is_closed.then_some(()));
        }
    }

    fn run(&self, crew: usize, job: Job) {
        job();
        if crew == 0 {
            let mut urgent = self.urgent.lock();
            (urgent.unfinished, urgent.last_ended) = (urgent.unfinished - 1, Some(Instant::now()));
            drop(urgent);
            self.relief.notify();
        }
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
        let inner = Arc::new(Inner {
            queues,
            unfinished: AtomicUsize::new(0),
            signal,
            cores,
            urgent: Mutex::default(),
            relief: Signal::default(),
        });
        Self { inner, threads: Mutex::default(), stack_bytes }
    }

    pub fn spawn(&self, priority: Priority, job: impl FnOnce() + Send + 'static) {
        let (crew, lane) = (priority as usize / 2, priority as usize % 2);
        self.inner.unfinished.fetch_add(1, Ordering::AcqRel);
        if crew == 0 {
            self.inner.urgent.lock().unfinished += 1;
        }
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
                inner.await_turn(crew);
                inner.run(crew, job);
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
        let job = self.inner.queues[..=least as usize / 2]
            .iter()
            .enumerate()
            .find_map(|(crew, queue)| Some((crew, queue.try_pop()?)));
        job.map(|(crew, job)| self.inner.run(crew, job)).is_some()
    }

    pub fn is_idle(&self) -> bool {
        self.inner.unfinished.load(Ordering::Acquire) == 0
    }

    /// Drops the jobs that have not started, and waits for the rest.
    pub fn close(&self) {
        self.inner.queues.iter().for_each(Queue::close);
        self.inner.urgent.lock().is_closed = true;
        self.inner.relief.notify();
        // A job that is still running may have hired a thread, so the lock is not held while joining.
        while let Some(thread) = { self.threads.lock().pop() } {
            // A job's panic has already been printed, and must not stop the shutdown.
            let _ = thread.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn background_jobs_start_after_the_urgent_ones_have_ended() {
        let (pool, (events, seen)) = (Pool::new(2, 1 << 20, Arc::default()), mpsc::channel());
        let report = |name: &'static str| {
            let events = events.clone();
            move || events.send((name, Instant::now())).unwrap()
        };
        let (start, (release, held), urgent) = (Instant::now(), mpsc::channel::<()>(), report("urgent"));
        pool.spawn(Priority::Wanted, move || {
            held.recv().unwrap();
            urgent();
        });
        pool.spawn(Priority::Optimize, report("optimize"));
        pool.spawn(Priority::Warm, report("warm"));
        thread::sleep(Duration::from_millis(20));
        release.send(()).unwrap();

        let order: Vec<_> = seen.iter().take(3).collect();
        let time = |name| order.iter().find(|event| event.0 == name).unwrap().1;
        assert!(time("warm") >= time("urgent").min(start + PATIENCE));
        assert!(time("optimize") >= (time("urgent") + CALM).min(start + PATIENCE));
        pool.close();
    }
}

//! Runs the library's own slot, queue and retirement protocols under loom, which tries every interleaving and every
//! value that the memory model lets a load see.

#[path = "../../src/cache/retirement.rs"]
mod retirement;
#[path = "../../src/cache/slot.rs"]
mod slot;
mod workers;

use loom::{sync::Arc, thread};
use retirement::Retirement;
use slot::{Slot, Status};
use workers::{
    Queue, Signal,
    sync::{AtomicU64, AtomicUsize, Ordering::*},
};

fn check(model: impl Fn() + Sync + Send + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(model);
}

struct Building {
    slot: Slot<u64, &'static str>,
    signal: Signal,
    builds: AtomicUsize,
}

impl Building {
    fn new() -> Arc<Self> {
        Arc::new(Self { slot: Slot::new(), signal: Signal::default(), builds: AtomicUsize::new(0) })
    }

    /// As the cache's `obtain`.
    fn obtain(&self, outcome: Result<Option<(u64, u64)>, &'static str>) -> Result<Option<u64>, &'static str> {
        loop {
            match self.slot.claim(|_| false) {
                Status::Ready(thing) => return Ok(Some(thing)),
                Status::Failed(cause) => return Err(cause),
                Status::Claimed => self.signal.wait(None, || (self.slot.status() != Status::Claimed).then_some(())),
                Status::Empty => break,
            };
        }
        self.builds.fetch_add(usize::from(outcome != Ok(None)), Relaxed);
        self.slot.settle(outcome);
        self.signal.notify();
        outcome.map(|made| made.map(|(_, thing)| thing))
    }
}

#[test]
fn a_slot_is_built_once_and_all_agree_even_when_a_claim_is_given_up() {
    for second in [Ok(Some((2, 2))), Err("failed")] {
        check(move || {
            let shared = Building::new();
            let [giving_up, other] = [Ok(None), second].map(|outcome| {
                let shared = shared.clone();
                thread::spawn(move || shared.obtain(outcome))
            });
            let mine = shared.obtain(Ok(Some((1, 1))));
            assert_eq!(other.join().unwrap(), mine);
            assert!([Ok(None), mine].contains(&giving_up.join().unwrap()));
            assert_eq!((shared.builds.load(Relaxed), shared.slot.handle()), (1, mine.ok().flatten().unwrap_or(0)));
        });
    }
}

#[test]
fn a_hit_sees_all_that_the_builder_wrote() {
    check(|| {
        let shared = Building::new();
        let builder = shared.clone();
        thread::spawn(move || builder.obtain(Ok(Some((1, 1)))));
        if shared.slot.handle() != 0 {
            assert_eq!(shared.builds.load(Relaxed), 1);
        }
    });
}

#[test]
fn a_handle_that_a_submission_read_outlives_that_submission() {
    for replacement in [Some((2, 2)), None] {
        check(move || {
            let (shared, retirement, destroyed) =
                (Building::new(), Arc::new(Retirement::new()), Arc::new(AtomicU64::new(0)));
            shared.obtain(Ok(Some((1, 1)))).unwrap();
            retirement.begin(1);
            let replacer = thread::spawn({
                let (shared, retirement, destroyed) = (shared.clone(), retirement.clone(), destroyed.clone());
                move || {
                    retirement.retire(shared.slot.replace(|_| true, replacement).unwrap());
                    retirement.complete(1).into_iter().for_each(|thing| destroyed.store(thing, Relaxed));
                }
            });
            retirement.begin(2);
            let recorded = shared.slot.handle();
            replacer.join().unwrap();
            let early = destroyed.load(Relaxed);
            assert!(early == 0 || early != recorded, "submission 2 holds a destroyed handle");
            assert_eq!(retirement.complete(2).len(), usize::from(early == 0));
        });
    }
}

#[test]
fn every_job_runs_with_no_wake_up_lost_and_closing_frees_the_workers() {
    check(|| {
        let (queue, signal, sum) = (Arc::new(Queue::new(2)), Arc::new(Signal::default()), Arc::new(AtomicU64::new(0)));
        let mut workers = Vec::new();
        for (lane, job) in [(1, 1), (0, 2), (1, 4)] {
            if queue.push(lane, job) {
                let (queue, signal, sum) = (queue.clone(), signal.clone(), sum.clone());
                workers.push(thread::spawn(move || {
                    while let Some(job) = queue.pop() {
                        sum.fetch_add(job, Relaxed);
                        signal.notify();
                    }
                }));
            }
        }
        signal.wait(None, || (sum.load(Relaxed) == 7).then_some(()));
        queue.close();
        assert!(!queue.push(0, 8) && queue.try_pop().is_none() && workers.len() <= 2);
        workers.into_iter().for_each(|worker| worker.join().unwrap());
    });
}

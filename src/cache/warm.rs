//! Warm-up: the stored recipes, built in the background in order of first use, within the memory budget.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::Instant,
};

use parking_lot::Mutex;
use serde::Serialize;

use super::{
    Shared,
    key::Key,
    pipelines::{Effort, PipelineSlot},
    plan::Plan,
    throttle::Throttle,
};
use crate::{
    model::Error,
    store::{Record, Store},
    workers::Priority,
};

/// Recipes that a loader takes at once: about a segment's worth, so that loaders seldom wait for the same one.
const BATCH: usize = 64;
/// Pipelines whose libraries are loaded between two optimisations.
const LIBRARY_BATCH: usize = 16;
/// Recipes that are loaded after one that a draw missed.
const PREFETCH: usize = 32;
/// Below what a recipe takes on average, as recipes share pipelines.
const LEAST_RECIPE_BYTES: u64 = 16 << 10;

/// How far the warm-up has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// Recipes that have been dealt with, failures included.
    pub done: usize,
    /// Recipes that could not be built. [`PipelineCache::problems`](super::PipelineCache::problems) says why.
    pub failed: usize,
    /// Those of the failed that only need something that this device lacks, as in a cache from another GPU.
    pub unsupported: usize,
    /// Recipes whose pipelines were left out because the driver has crashed on them.
    pub set_aside: usize,
    /// Recipes in the store. The warm-up finishes short of this if it is cancelled or fills the memory budget.
    pub total: usize,
    /// Whether it is over.
    pub finished: bool,
}

/// Recipes with their positions in the order.
type Numbered = Box<dyn Iterator<Item = (usize, Record)> + Send>;

#[derive(Default)]
pub(super) struct Warm {
    /// Made on a worker, as it may read the order of use.
    recipes: Mutex<Option<Numbered>>,
    throttle: Mutex<Throttle>,
    /// Jobs that are queued or running.
    jobs: AtomicUsize,
    /// Counted when it is first asked for: that reads every pack whose table is lost, which `open` must not wait for.
    total: OnceLock<usize>,
    done: AtomicUsize,
    failed: AtomicUsize,
    unsupported: AtomicUsize,
    set_aside: AtomicUsize,
    stopped: AtomicBool,
    prefetching: AtomicBool,
}

impl Warm {
    pub fn is_finished(&self) -> bool {
        self.jobs.load(Ordering::Acquire) == 0
    }

    pub fn progress(&self, store: Option<&Store>) -> Progress {
        let finished = self.is_finished();
        let stored = || *self.total.get_or_init(|| store.map_or(0, Store::recipe_count));
        let count = |counter: &AtomicUsize| counter.load(Ordering::Relaxed);
        let done = count(&self.done);
        // The store's count may include a recipe twice.
        let total = if finished && !self.stopped.load(Ordering::Relaxed) { done } else { stored() };
        Progress {
            done,
            failed: count(&self.failed),
            unsupported: count(&self.unsupported),
            set_aside: count(&self.set_aside),
            total,
            finished,
        }
    }

    pub fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
    }
}

impl Shared {
    pub fn start_warming(self: &Arc<Self>) {
        let Some(store) = &self.store else { return };
        if !self.config.warm {
            self.warm.stop();
        } else if !store.is_new() {
            let loaders = self.warm.throttle.lock().start(self.config.cores());
            (0..loaders).for_each(|_| self.spawn_warm(Self::load_batch));
        }
    }

    fn spawn_warm(self: &Arc<Self>, job: impl FnOnce(&Arc<Self>, &Store) + Send + 'static) {
        self.warm.jobs.fetch_add(1, Ordering::AcqRel);
        self.spawn(Priority::Warm, move |shared| {
            // An eighth of the budget is left for what the game meets first in this run.
            if shared.counters.pipeline_bytes.get() > shared.residency.budget / 8 * 7 {
                shared.warm.stop();
            }
            if let (Some(store), false) = (&shared.store, shared.warm.stopped.load(Ordering::Relaxed)) {
                job(shared, store);
            }
            if shared.warm.jobs.fetch_sub(1, Ordering::AcqRel) == 1 {
                // Not `None`: a loader that `open` has yet to queue would start the list again.
                *shared.warm.recipes.lock() = Some(Box::new(std::iter::empty()));
                shared.rest.notify();
                if shared.may_load_libraries() {
                    shared.spawn(Priority::Optimize, |shared| {
                        shared.load_libraries(shared.slots.iter().map(|slot| slot.clone()).collect());
                    });
                }
            }
        });
    }

    fn may_load_libraries(&self) -> bool {
        !self.warm.stopped.load(Ordering::Relaxed) && self.counters.pipeline_bytes.get() <= self.residency.budget / 2
    }

    /// Loads the libraries of the warmed pipelines, so that their shaders in a new state are a link with no disk access.
    /// It goes a batch at a time, between optimisations, and leaves half the budget alone.
    fn load_libraries(self: &Arc<Self>, mut slots: Vec<Arc<PipelineSlot>>) {
        for slot in slots.drain(slots.len().saturating_sub(LIBRARY_BATCH)..) {
            let Some(family) = slot.family.as_ref().filter(|family| self.can_link(&slot, family)) else { continue };
            for library in self.libraries(&slot, family).iter().flatten() {
                // A failure stays in the slot, for the draw that needs it.
                let _ = self.obtain(library, Effort::Load, Priority::Optimize);
            }
        }
        if !slots.is_empty() && self.may_load_libraries() {
            self.spawn(Priority::Optimize, |shared| shared.load_libraries(slots));
        }
    }

    /// One turn of a loader, which then queues its next behind the compiles that it asked for.
    fn load_batch(self: &Arc<Self>, store: &Store) {
        let capacity = usize::try_from(self.residency.budget / LEAST_RECIPE_BYTES).unwrap_or(usize::MAX);
        let batch: Vec<_> = self
            .warm
            .recipes
            .lock()
            .get_or_insert_with(|| Box::new(store.recipes(capacity).enumerate().fuse()))
            .take(BATCH)
            .collect();
        let mut creations = Vec::new();
        for (position, recipe) in &batch {
            let outcome = self.load_recipe(store, recipe).and_then(|draw| {
                if draw.slot.is_ready() {
                    return Ok(None);
                }
                draw.slot.rank(*position);
                let (start, object) = (Instant::now(), self.obtain(&draw.slot, Effort::Load, Priority::Warm)?);
                creations.extend(object.is_some().then(|| start.elapsed()));
                Ok(object.is_none().then_some(draw.slot))
            });
            match outcome {
                Ok(Some(slot)) => self.spawn_warm(move |shared, _| shared.note_warmed(shared.compile_stored(&slot))),
                outcome => self.note_warmed(outcome.map(drop)),
            }
        }
        if batch.len() == BATCH {
            let turns = self.warm.throttle.lock().after_batch(&creations);
            (0..turns).for_each(|_| self.spawn_warm(Self::load_batch));
        }
    }

    /// A driver that has no data for a pipeline has none for its libraries either. They follow when all else is done,
    /// so that the same shaders in a new pair are still only a link.
    fn compile_stored(self: &Arc<Self>, slot: &Arc<PipelineSlot>) -> Result<(), Error> {
        let Some(object) = self.obtain(slot, Effort::Compile, Priority::Warm)? else {
            self.warm.set_aside.fetch_add(1, Ordering::Relaxed);
            return Ok(());
        };
        if let Some(family) = slot.family.as_ref().filter(|family| self.can_link(slot, family) && !object.is_linked())
            && self.config.speculate
        {
            self.libraries(slot, family)?.iter().for_each(|library| self.enqueue(library, Priority::Optimize));
        }
        Ok(())
    }

    fn note_warmed(&self, outcome: Result<(), Error>) {
        self.warm.done.fetch_add(1, Ordering::Relaxed);
        if let Err(error) = outcome {
            self.warm.failed.fetch_add(1, Ordering::Relaxed);
            self.warm.unsupported.fetch_add(error.missing_feature().is_some().into(), Ordering::Relaxed);
            self.report(error);
        }
    }

    /// After a draw has missed a stored recipe, loads those that followed it last time.
    pub fn prefetch_after(self: &Arc<Self>, key: Key, plan: Arc<Plan>) {
        // One at a time: a burst of misses would prefetch the same recipes, on more threads than the driver likes.
        if self.warm.prefetching.swap(true, Ordering::AcqRel) {
            return;
        }
        self.spawn(Priority::Likely, move |shared| {
            let Some(store) = &shared.store else { return };
            for recipe in store.recipes_after(shared.recipe_of(store, key, &plan).key, PREFETCH) {
                // The draw that needs it will meet the same error, and can report it.
                let _ = shared
                    .load_recipe(store, &recipe)
                    .and_then(|draw| shared.obtain(&draw.slot, Effort::Load, Priority::Likely));
            }
            shared.warm.prefetching.store(false, Ordering::Release);
        });
    }
}

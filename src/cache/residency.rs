//! The memory budget: which pipelines are alive, and which to evict.
//!
//! It is the clock algorithm. A draw sets a flag; the hand clears it, and evicts what has not set it again for a few
//! submissions. What every frame uses is never evicted, even past the budget, as that would stall every frame.
//!
//! What the warm-up made and no draw has used goes first, from the end of its order: it began with the most wanted.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Arc, atomic::Ordering},
};

use parking_lot::Mutex;

use super::{
    Shared,
    pipelines::{Object, PipelineSlot},
};
use crate::{model::Part, workers::Priority};

/// Submissions for which a pipeline must go unused before it is idle.
const IDLE_AFTER: u64 = 2;
/// How far the hand moves for each pipeline that is admitted past the budget.
const STEPS_PER_ADMISSION: usize = 16;

pub(super) struct Residency {
    pub budget: u64,
    clock: Mutex<Clock>,
}

/// Each live pipeline is in one of these.
#[derive(Default)]
struct Clock {
    /// Those of the warm-up that the hand has yet to meet, by their rank.
    warmed: BTreeMap<u32, Arc<PipelineSlot>>,
    /// With the last submission at which the hand found each used.
    dial: VecDeque<(Arc<PipelineSlot>, Option<u64>)>,
}

impl Clock {
    fn enter(&mut self, slot: Arc<PipelineSlot>) {
        match slot.take_rank() {
            Some(rank) => _ = self.warmed.insert(rank, slot),
            None => self.dial.push_back((slot, None)),
        }
    }

    fn len(&self) -> usize {
        self.warmed.len() + self.dial.len()
    }

    fn advance(&mut self) -> Option<(Arc<PipelineSlot>, Option<u64>)> {
        self.warmed.pop_last().map(|(_, slot)| (slot, None)).or_else(|| self.dial.pop_front())
    }
}

impl Residency {
    pub fn new(budget: u64) -> Self {
        Self { budget, clock: Mutex::default() }
    }

    pub fn clear(&self) {
        *self.clock.lock() = Clock::default();
    }
}

/// Drivers do not say what a pipeline costs. This is a little above what RADV and NVIDIA's driver take, with our own
/// tables, for the `game` pack.
pub(super) fn cost(spirv_bytes: u64) -> u64 {
    8 * 1024 + 2 * spirv_bytes
}

fn cost_of(slot: &PipelineSlot) -> u64 {
    cost(slot.family.as_ref().map_or(0, |family| family.spirv_bytes()))
}

impl Shared {
    /// Counts a pipeline that has just been built, and queues its optimisation if it was linked.
    pub fn admit(self: &Arc<Self>, slot: &Arc<PipelineSlot>, object: &Object) {
        self.count_of(slot).add(1);
        self.counters.pipeline_bytes.add(cost_of(slot));
        self.residency.clock.lock().enter(slot.clone());
        self.evict(STEPS_PER_ADMISSION);
        if object.is_linked() && self.config.optimize {
            let slot = slot.clone();
            // If this fails, the linked pipeline goes on serving.
            self.spawn(Priority::Optimize, move |shared| {
                shared.optimize(&slot).unwrap_or_else(|error| shared.report(error))
            });
        }
    }

    /// Moves the hand up to `steps`, for as long as the budget is exceeded.
    pub fn evict(&self, steps: usize) {
        let is_over = || self.counters.pipeline_bytes.get() > self.residency.budget;
        if !is_over() {
            return;
        }
        let now = self.retirement.latest();
        let steps = steps.min(self.residency.clock.lock().len());
        for _ in (0..steps).take_while(|_| is_over()) {
            let mut clock = self.residency.clock.lock();
            let Some((slot, seen)) = clock.advance() else { return };
            let seen = if slot.used.swap(false, Ordering::Relaxed) { Some(now) } else { seen };
            if seen.is_some_and(|seen| now.saturating_sub(seen) < IDLE_AFTER) {
                clock.dial.push_back((slot, seen));
                continue;
            }
            drop(clock);
            if let Some(object) = slot.slot.replace(|_| true, None) {
                self.retirement.retire(object);
                self.count_of(&slot).sub(1);
                self.counters.pipeline_bytes.sub(cost_of(&slot));
                self.counters.evicted.add(1);
            }
        }
    }

    fn count_of(&self, slot: &PipelineSlot) -> &super::statistics::Counter {
        if slot.part == Part::Whole { &self.counters.pipelines } else { &self.counters.libraries }
    }
}

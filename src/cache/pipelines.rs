//! The shared table of pipelines and libraries, and who builds one when.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU8, AtomicU32, Ordering},
    },
    time::{Duration, Instant},
};

use ash::vk::{self, Handle};

use super::{
    Shared,
    family::Family,
    key::Key,
    slot::{Slot, Status},
};
use crate::{
    model::{Error, Id, Part},
    vulkan::PipelineObject,
    workers::Priority,
};

/// How long running out of memory is remembered.
const RETRY_AFTER: Duration = Duration::from_secs(1);
const NOT_QUEUED: u8 = u8::MAX;
const UNRANKED: u32 = u32::MAX;

pub(super) type Object = Arc<PipelineObject>;

/// How much a caller will spend on a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effort {
    /// Microseconds: a link, or driver data that is in memory.
    Instant,
    /// Driver data from disk too.
    Load,
    /// Whatever it takes, including waiting for another thread.
    Compile,
}

/// The family's identity, if the part has shaders, and the fixed state.
pub(super) type PipelineKey = (Part, Option<Id>, Key);

/// One pipeline or library, built or not.
#[repr(C)]
pub(super) struct PipelineSlot {
    /// Set by draws and cleared by eviction. It lies beside the handle, so that a hit touches one cache line.
    pub used: AtomicBool,
    /// The most urgent priority at which a job for it is queued.
    queued: AtomicU8,
    pub part: Part,
    /// Where the warm-up's order first asks for it, until it is built.
    rank: AtomicU32,
    pub slot: Slot<Object, (Error, Instant)>,
    pub fixed: Key,
    pub family: Option<Arc<Family>>,
    /// The same in every run on this driver.
    pub id: Id,
}

impl PipelineSlot {
    /// The handle if it is ready, which counts as a use.
    #[inline]
    pub fn take_handle(&self) -> Option<vk::Pipeline> {
        // Written only when it changes, so that threads which draw with it share the line.
        if !self.used.load(Ordering::Relaxed) {
            self.used.store(true, Ordering::Relaxed);
        }
        Some(self.slot.handle()).filter(|&handle| handle != 0).map(vk::Pipeline::from_raw)
    }

    pub fn is_ready(&self) -> bool {
        self.slot.handle() != 0
    }

    /// No two slots are given the same `position`.
    pub fn rank(&self, position: usize) {
        self.rank.fetch_min(position.try_into().unwrap_or(UNRANKED), Ordering::Relaxed);
    }

    pub fn take_rank(&self) -> Option<u32> {
        Some(self.rank.swap(UNRANKED, Ordering::Relaxed)).filter(|&rank| rank != UNRANKED)
    }
}

impl Shared {
    /// The slot of `part` of a draw with `family` in an effective `state`, and whether it is new.
    pub fn slot(&self, part: Part, family: &Arc<Family>, state: Key) -> Result<(Arc<PipelineSlot>, bool), Error> {
        let fixed = match family.is_compute() {
            true => Key::default(),
            false => self.states.fixed(self.gpu.dynamic, state, part, |location| family.reads(location))?,
        };
        let family = Some(family).filter(|_| !matches!(part, Part::VertexInput | Part::Output));
        let key = (part, family.map(|family| family.id), fixed);
        let mut is_new = false;
        let slot = self.slots.entry(key).or_insert_with(|| {
            is_new = true;
            Arc::new(PipelineSlot {
                used: AtomicBool::new(false),
                queued: AtomicU8::new(NOT_QUEUED),
                part,
                rank: AtomicU32::new(UNRANKED),
                slot: Slot::new(),
                fixed,
                family: family.cloned(),
                id: Id::of(&(part, key.1, self.states.ids(fixed))),
            })
        });
        Ok((slot.clone(), is_new))
    }

    /// Makes sure that a worker will build `slot`, at `priority` or sooner.
    pub fn enqueue(self: &Arc<Self>, slot: &Arc<PipelineSlot>, priority: Priority) {
        // A more urgent request queues a second job; whichever runs later finds the work claimed or done.
        if slot.is_ready() || slot.queued.fetch_min(priority as u8, Ordering::AcqRel) <= priority as u8 {
            return;
        }
        let slot = slot.clone();
        self.spawn(priority, move |shared| {
            // A failure stays in the slot, for whoever waits.
            let _ = shared.obtain(&slot, Effort::Compile, priority);
            slot.queued.store(NOT_QUEUED, Ordering::Release);
        });
    }

    /// The pipeline, built on this thread unless another is already at it. `None` if `effort` is not enough, or if it
    /// is set aside and no draw is asking.
    pub fn obtain(
        self: &Arc<Self>,
        slot: &Arc<PipelineSlot>,
        effort: Effort,
        priority: Priority,
    ) -> Result<Option<Object>, Error> {
        // Guest code that the store has lost comes back when the host registers it.
        let has_lapsed = |(error, when): &(Error, Instant)| {
            matches!(error, Error::Storage(_)) || (error.is_transient() && when.elapsed() > RETRY_AFTER)
        };
        loop {
            self.check_running()?;
            match slot.slot.claim(has_lapsed) {
                Status::Ready(object) => return Ok(Some(object)),
                Status::Failed((error, _)) => return Err(error),
                Status::Claimed if effort < Effort::Compile => return Ok(None),
                Status::Claimed => self.wait(None, || !matches!(slot.slot.status(), Status::Claimed)).map(drop)?,
                Status::Empty => break,
            }
        }
        let outcome = self.build(slot, effort, priority).map(|object| object.map(Arc::new));
        let published = outcome.clone().map(|object| object.map(|object| (object.handle.as_raw(), object)));
        slot.slot.settle(published.map_err(|error| (error, Instant::now())));
        match &outcome {
            Ok(Some(object)) => self.admit(slot, object),
            Ok(None) => {}
            Err(error) => self.note_failure(error),
        }
        self.signal.notify();
        outcome
    }

    /// Waits until a worker has built `slot`, or until `deadline`.
    pub fn await_slot(&self, slot: &PipelineSlot, deadline: Instant) -> Result<(), Error> {
        self.wait(Some(deadline), || matches!(slot.slot.status(), Status::Ready(_) | Status::Failed(_)))?;
        match slot.slot.status() {
            Status::Failed((error, _)) => Err(error),
            _ => Ok(()),
        }
    }

    /// The handle, however long it takes.
    pub fn finish(self: &Arc<Self>, slot: &Arc<PipelineSlot>) -> Result<vk::Pipeline, Error> {
        // It comes round again only if the pipeline was evicted the moment it was built.
        loop {
            match slot.take_handle() {
                Some(handle) => return Ok(handle),
                None => self.obtain(slot, Effort::Compile, Priority::Blocked)?,
            };
        }
    }

    fn note_failure(&self, error: &Error) {
        match error {
            Error::Closed => {}
            Error::DeviceLost => self.end(Error::DeviceLost),
            _ => {
                self.counters.failed.add(1);
                tracing::warn!(%error, "a pipeline failed");
            }
        }
    }
}

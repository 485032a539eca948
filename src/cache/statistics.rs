//! What the cache has done, and the problems that belong to no draw.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use crossbeam::utils::CachePadded;
use parking_lot::Mutex;
use serde::Serialize;

use crate::{
    model::Error,
    shader::{GuestQuestion, Question, StateQuestion},
};

/// The most problems that wait for the host to collect them.
const MAX_PROBLEMS: usize = 256;

#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }

    pub fn sub(&self, amount: u64) {
        self.0.fetch_sub(amount, Ordering::Relaxed);
    }

    #[inline]
    pub fn set(&self, value: u64) {
        self.0.store(value, Ordering::Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    /// Adds the nanoseconds for which the result lives.
    pub fn time(&self) -> impl Drop {
        struct Timer<'a>(&'a Counter, Instant);
        impl Drop for Timer<'_> {
            fn drop(&mut self) {
                self.0.add(self.1.elapsed().as_nanos() as u64);
            }
        }
        Timer(self, Instant::now())
    }
}

macro_rules! statistics {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What the cache has done since it was opened.
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
        #[non_exhaustive]
        pub struct Statistics {
            /// Lookups that the context's own table answered.
            pub hits: u64,
            $($(#[$doc])* pub $name: u64,)*
            /// The time that lookups and tickets have spent on misses.
            pub stall: Duration,
            /// The time in translators, summed over all threads.
            pub translating: Duration,
            /// The time in the driver's compiler, summed over all threads.
            pub compiling: Duration,
            /// For each miss that needed a new pipeline, what differed from its program's nearest known one.
            pub miss_causes: BTreeMap<&'static str, u64>,
            /// For each further translation of a known shader, the kind of answer that differed.
            pub variant_causes: BTreeMap<&'static str, u64>,
        }

        #[derive(Default)]
        pub(crate) struct Counters {
            $(pub $name: Counter,)*
            pub stall_ns: Counter,
            pub translating_ns: Counter,
            pub compiling_ns: Counter,
            /// Each live context's hits, and the sum of those of the rest.
            hits: Mutex<(Vec<Arc<CachePadded<Counter>>>, u64)>,
            miss_causes: Mutex<BTreeMap<&'static str, u64>>,
            variant_causes: Mutex<BTreeMap<&'static str, u64>>,
        }

        impl Counters {
            pub fn snapshot(&self) -> Statistics {
                let hits = self.hits.lock();
                Statistics {
                    hits: hits.0.iter().map(|hits| hits.get()).sum::<u64>() + hits.1,
                    $($name: self.$name.get(),)*
                    stall: Duration::from_nanos(self.stall_ns.get()),
                    translating: Duration::from_nanos(self.translating_ns.get()),
                    compiling: Duration::from_nanos(self.compiling_ns.get()),
                    miss_causes: self.miss_causes.lock().clone(),
                    variant_causes: self.variant_causes.lock().clone(),
                }
            }
        }
    };
}

statistics! {
    /// Misses whose pipeline already existed, or took only a link or driver data in memory.
    quick_misses,
    /// Misses that waited for their pipeline.
    waited_misses,
    /// Misses that went without it: skipped, past their deadline, or drawn with a fallback.
    skipped_misses,
    /// Misses that took a ticket for a pipeline that was not ready.
    ticketed_misses,
    /// Shaders that were translated. Those read from disk do not count.
    translated,
    /// Pipelines and shader libraries that the driver really compiled, by its own feedback where it gives any.
    compiled,
    /// Pipelines and shader libraries that the driver made from its stored data.
    loaded,
    /// Pipelines that were linked from libraries.
    linked,
    /// Linked pipelines that an optimised one has replaced.
    optimized,
    /// Pipelines and libraries that were evicted to keep the memory budget.
    evicted,
    /// Pipelines and libraries that could not be built.
    failed,
    /// Pipelines that are alive now.
    pipelines,
    /// Libraries that are alive now.
    libraries,
    /// An estimate of the memory of both.
    pipeline_bytes,
    /// Saved driver data that is in memory.
    driver_data_bytes,
}

impl Counters {
    /// A counter of hits that only one context writes.
    pub fn new_hits(&self) -> Arc<CachePadded<Counter>> {
        let (live, past) = &mut *self.hits.lock();
        *past += live.extract_if(.., |hits| Arc::strong_count(hits) == 1).map(|hits| hits.get()).sum::<u64>();
        let hits = Arc::<CachePadded<Counter>>::default();
        live.push(hits.clone());
        hits
    }

    pub fn note_miss(&self, cause: &'static str) {
        tracing::debug!(cause, "miss");
        *self.miss_causes.lock().entry(cause).or_default() += 1;
    }

    pub fn note_variant(&self, question: Question) {
        *self.variant_causes.lock().entry(subject(question)).or_default() += 1;
    }
}

/// What a question is about.
pub(super) fn subject(question: Question) -> &'static str {
    use {GuestQuestion as G, StateQuestion as S};
    match question {
        Question::Guest(G::Texture(_)) => "texture type",
        Question::Guest(G::Image(_) | G::ImageFormat(_)) => "storage image type",
        Question::Guest(G::TableLength(_)) => "table length",
        Question::Guest(G::Word(_)) => "constant word",
        Question::Guest(G::BlockSize(_)) => "workgroup size",
        Question::Guest(G::Host(_)) => "host's question",
        Question::State(S::Attribute(_)) => "attribute type",
        Question::State(S::ColorType(_)) => "colour attachment type",
        Question::State(S::DualSource) => "dual-source blending",
        Question::State(S::Varying(_)) => "previous stage's outputs",
        Question::State(S::InputPrimitive | S::PatchSize) => "input primitive",
        Question::State(S::LastBeforeRaster | S::FirstBinding) => "other stages",
        Question::State(S::TransformFeedback | S::Captured(_)) => "transform feedback",
    }
}

/// Errors of background work, each different one kept once.
#[derive(Default)]
pub(crate) struct Problems(Mutex<Vec<Error>>);

impl Problems {
    pub fn report(&self, error: Error) {
        let mut problems = self.0.lock();
        if problems.len() < MAX_PROBLEMS && !problems.contains(&error) {
            tracing::warn!(%error);
            problems.push(error);
        }
    }

    pub fn take(&self) -> Vec<Error> {
        std::mem::take(&mut self.0.lock())
    }
}

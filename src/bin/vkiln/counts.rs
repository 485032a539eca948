//! The cache's statistics as reports show them.

use std::{fmt, ops::AddAssign, time::Duration};

use serde::{Deserialize, Serialize};
use vkiln::{PipelineCache, Statistics};

use crate::console;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Counts {
    /// Distinct pipelines that became ready.
    pub pipelines: u64,
    /// Shaders that were translated.
    pub translated: u64,
    /// Pipelines and libraries that the driver really compiled.
    pub compiled: u64,
    /// Pipelines and libraries that the driver made from its stored data.
    pub loaded: u64,
    /// Pipelines that were linked from libraries without compiling.
    pub linked: u64,
    /// Time in translators, over all threads.
    pub translate_ms: f64,
    /// Time in the driver's compiler, over all threads.
    pub compile_ms: f64,
    /// Time for which draws waited.
    pub stall_ms: f64,
}

impl Counts {
    pub fn of(cache: &PipelineCache) -> Self {
        let Statistics { pipelines, translated, compiled, loaded, linked, translating, compiling, stall, .. } =
            cache.statistics();
        let [translate_ms, compile_ms, stall_ms] = [translating, compiling, stall].map(milliseconds);
        Self { pipelines, translated, compiled, loaded, linked, translate_ms, compile_ms, stall_ms }
    }

    /// Saves the cache, and counts. Like an emulator, a command only warns of a folder that it cannot write to.
    pub fn after_saving(cache: &PipelineCache) -> Self {
        let unsaved = cache.flush().err();
        let mut problems: Vec<_> = cache.problems().into_iter().chain(unsaved).map(|error| error.to_string()).collect();
        problems.dedup();
        problems.iter().for_each(|problem| console::remark(format_args!("warning: {problem}")));
        Self::of(cache)
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.pipelines += other.pipelines;
        self.translated += other.translated;
        self.compiled += other.compiled;
        self.loaded += other.loaded;
        self.linked += other.linked;
        self.translate_ms += other.translate_ms;
        self.compile_ms += other.compile_ms;
        self.stall_ms += other.stall_ms;
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pipelines, translated, compiled, loaded, linked, translate_ms, compile_ms, stall_ms } = self;
        writeln!(f, "pipelines   {pipelines}, for which draws waited {stall_ms:.1} ms")?;
        writeln!(f, "translated  {translated} in {translate_ms:.1} ms")?;
        writeln!(f, "compiled    {compiled} in {compile_ms:.1} ms")?;
        writeln!(f, "loaded      {loaded}")?;
        writeln!(f, "linked      {linked}")
    }
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e3
}

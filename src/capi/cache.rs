//! Opening and closing a cache, its warm-up, and what it reports.

use std::{collections::VecDeque, ffi::c_char, mem::MaybeUninit, ptr, sync::Arc};

use ash::vk;
use parking_lot::Mutex;

use super::{
    VkilnFeatures, VkilnTranslator,
    arguments::{create, destroy, fill, given, optional_text, size, sized},
    device::handle,
    folder::report,
    names::*,
    state::Tables,
    status::{Failure, Outcome, VkilnResult, guard, guard_value},
};
use crate::{Config, Error, HostDevice, PipelineCache};

/// The pipelines of one title on one device.
pub struct VkilnCache {
    pub(super) cache: PipelineCache,
    pub(super) tables: Arc<Tables>,
    problems: Mutex<VecDeque<Error>>,
    dynamic_states: Vec<vk::DynamicState>,
}

/// What a cache is opened with.
#[repr(C)]
pub struct VkilnCacheInfo {
    /// `sizeof(VkilnCacheInfo)`.
    pub size: u32,
    /// The host's device, which must outlive the cache.
    pub device: VkDevice,
    /// What was enabled on it. vkiln uses nothing else.
    pub features: *const VkilnFeatures,
    /// The folder of this title's cache. It overrides the settings. With neither, nothing outlives the process.
    pub directory: *const c_char,
    /// Settings as TOML text, such as "threads = 2", or null for the defaults.
    pub settings: *const c_char,
    /// The path of a TOML file, in place of `settings`.
    pub settings_file: *const c_char,
    /// The host's own translators.
    pub translators: *const VkilnTranslator,
    /// How many there are.
    pub translator_count: u32,
}

impl VkilnCacheInfo {
    /// # Safety
    /// The contract.
    unsafe fn config(&self) -> Outcome<Config> {
        // SAFETY: the contract.
        let read = |name, text| unsafe { optional_text(name, text) };
        let mut config = match (read("settings", self.settings)?, read("settings_file", self.settings_file)?) {
            (Some(_), Some(_)) => return Err(Failure::invalid("settings and settings_file are both given")),
            (None, Some(path)) => Config::load(path)?,
            (text, None) => Config::from_toml(text.unwrap_or_default())?,
        };
        config.directory = read("directory", self.directory)?.map(Into::into).or(config.directory);
        Ok(config)
    }
}

/// Runs an exported function that cannot fail on a cache.
fn with(cache: Option<&VkilnCache>, act: impl FnOnce(&PipelineCache)) -> VkilnResult {
    guard(|| given("cache", cache).map(|it| act(&it.cache)))
}

/// Opens a cache. It returns at once, and warms from its folder in the background.
///
/// A folder that is full, read-only or cannot be made is no error: the cache runs from memory, and
/// `vkiln_next_problem` says why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_open(
    info: *const VkilnCacheInfo,
    cache: Option<&mut MaybeUninit<*mut VkilnCache>>,
) -> VkilnResult {
    // SAFETY: the contract.
    create("cache", cache, || unsafe {
        let info = sized(info)?;
        let VkilnFeatures { instance, physical_device, features } = given("features", info.features.as_ref())?;
        // Not a slice, which would reach past an array of structs of another size.
        let translators = (0..info.translator_count as usize).map(|index| info.translators.wrapping_add(index));
        let translators = translators.map(|it| sized(it)?.adopt()).collect::<Outcome<Vec<_>>>()?;
        let device = &ash::Device::load(instance.fp_v1_0(), handle("device", info.device)?);
        let host = HostDevice { instance, physical_device: *physical_device, device, features };
        let cache = PipelineCache::open(host, info.config()?, translators)?;
        Ok(VkilnCache {
            dynamic_states: cache.dynamic_states(),
            cache,
            tables: Arc::default(),
            problems: Mutex::default(),
        })
    })
}

/// Saves what has been built and destroys every Vulkan object that the cache made, so the GPU must have finished with
/// them. Contexts and tickets that are left may only be destroyed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_close(cache: *mut VkilnCache) {
    // SAFETY: the contract.
    unsafe { destroy(cache) }
}

/// Tells the cache that the GPU has finished every submission up to this one, as numbered in `vkiln_begin`. Only then
/// are the pipelines that were replaced or evicted destroyed.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_completed(cache: Option<&VkilnCache>, submission: u64) -> VkilnResult {
    with(cache, |cache| cache.completed(submission))
}

/// Tells the cache that the device is lost. Nothing more is built, and every waiter wakes.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_device_lost(cache: Option<&VkilnCache>) -> VkilnResult {
    with(cache, PipelineCache::device_lost)
}

/// Returns when all that has been built so far is safe on disk. The cache also saves by itself, so this is only for a
/// host that is about to end without `vkiln_close`.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_flush(cache: Option<&VkilnCache>) -> VkilnResult {
    guard(|| Ok(given("cache", cache)?.cache.flush()?))
}

/// Waits for all background work, optimisation included, and works on it meanwhile.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_wait_idle(cache: Option<&VkilnCache>) -> VkilnResult {
    with(cache, PipelineCache::wait_idle)
}

/// How far the warm-up has come.
#[repr(C)]
pub struct VkilnProgress {
    /// `sizeof(VkilnProgress)`.
    pub size: u32,
    /// Whether it is over.
    pub finished: VkBool32,
    /// Recipes that have been dealt with, failures included.
    pub done: u64,
    /// Recipes that could not be built. `vkiln_next_problem` says why.
    pub failed: u64,
    /// Those of the failed that only need something that this device lacks, as in a cache from another GPU.
    pub unsupported: u64,
    /// Recipes whose pipelines were left out because the driver has crashed on them.
    pub set_aside: u64,
    /// Recipes in the store. The warm-up finishes short of this if it is cancelled or fills the memory budget.
    pub total: u64,
}

/// Says how far the warm-up has come.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_warm_progress(cache: Option<&VkilnCache>, progress: *mut VkilnProgress) -> VkilnResult {
    guard(|| {
        let now = given("cache", cache)?.cache.warm_progress();
        let [done, failed, unsupported, set_aside, total] =
            [now.done, now.failed, now.unsupported, now.set_aside, now.total].map(|count| count as u64);
        let (size, finished) = (size::<VkilnProgress>(), now.finished.into());
        // SAFETY: the contract.
        unsafe { fill(progress, VkilnProgress { size, finished, done, failed, unsupported, set_aside, total }) }
    })
}

/// Waits for the warm-up, and works on it meanwhile. A game need not: a draw overtakes it.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_wait_warm(cache: Option<&VkilnCache>) -> VkilnResult {
    with(cache, |cache| _ = cache.wait_warm())
}

/// Ends the warm-up early. What it has not reached is loaded when a draw asks.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_cancel_warm(cache: Option<&VkilnCache>) -> VkilnResult {
    with(cache, PipelineCache::cancel_warm)
}

/// What the cache has done since it was opened.
#[repr(C)]
pub struct VkilnStatistics {
    /// `sizeof(VkilnStatistics)`.
    pub size: u32,
    /// Lookups that a context's own table answered.
    pub hits: u64,
    /// Misses whose pipeline already existed, or took only a link or driver data in memory.
    pub quick_misses: u64,
    /// Misses that waited for their pipeline.
    pub waited_misses: u64,
    /// Misses that went without it.
    pub skipped_misses: u64,
    /// Misses that took a ticket.
    pub ticketed_misses: u64,
    /// Shaders that were translated. Those read from disk do not count.
    pub translated: u64,
    /// Pipelines and libraries that the driver compiled.
    pub compiled: u64,
    /// Pipelines and libraries that the driver made from its stored data.
    pub loaded: u64,
    /// Pipelines that were linked from libraries.
    pub linked: u64,
    /// Pipelines and libraries that could not be built.
    pub failed: u64,
    /// Pipelines that are alive now.
    pub pipelines: u64,
    /// The time that lookups and tickets have spent on misses.
    pub stall_ns: u64,
}

/// The main counts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_statistics(cache: Option<&VkilnCache>, statistics: *mut VkilnStatistics) -> VkilnResult {
    guard(|| {
        let now = given("cache", cache)?.cache.statistics();
        let main = VkilnStatistics {
            size: size::<VkilnStatistics>(),
            hits: now.hits,
            quick_misses: now.quick_misses,
            waited_misses: now.waited_misses,
            skipped_misses: now.skipped_misses,
            ticketed_misses: now.ticketed_misses,
            translated: now.translated,
            compiled: now.compiled,
            loaded: now.loaded,
            linked: now.linked,
            failed: now.failed,
            pipelines: now.pipelines,
            stall_ns: now.stall.as_nanos() as u64,
        };
        // SAFETY: the contract.
        unsafe { fill(statistics, main) }
    })
}

/// Every count, with the causes of misses, as TOML text for a log. Null after an error.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_statistics_text(cache: Option<&VkilnCache>) -> *const c_char {
    guard_value(ptr::null(), || report(&given("cache", cache)?.cache.statistics()))
}

/// Returns the next error that no draw was there to receive, or `VKILN_OK` if there is none: a folder that cannot be
/// written, a stored recipe that does not build, data that the driver refused.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_next_problem(cache: Option<&VkilnCache>) -> VkilnResult {
    guard(|| {
        let cache = given("cache", cache)?;
        let mut problems = cache.problems.lock();
        if problems.is_empty() {
            problems.extend(cache.cache.problems());
        }
        problems.pop_front().map_or(Ok(()), |problem| Err(problem.into()))
    })
}

/// The state that is dynamic in every graphics pipeline of this cache, for a host that binds the handles from
/// `vkiln_lookup` itself. The array lives as long as the cache.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_dynamic_states(
    cache: Option<&VkilnCache>,
    count: Option<&mut MaybeUninit<u32>>,
) -> *const VkDynamicState {
    guard_value(ptr::null(), || {
        let count = given("count", count)?.write(0);
        let states = &given("cache", cache)?.dynamic_states;
        *count = states.len() as u32;
        Ok(states.as_ptr())
    })
}

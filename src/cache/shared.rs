//! The state that the cache, its contexts and its jobs share, and its life from opening to closing.

use std::{
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use crossbeam::queue::SegQueue;
use dashmap::{DashMap, DashSet};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use rustc_hash::FxBuildHasher;

use super::{
    Config,
    debug::ShaderFolders,
    draw::Draw,
    family::Family,
    interner::Interner,
    key::{Field, Key},
    pipelines::{Object, PipelineKey, PipelineSlot},
    plan::{Plan, ProgramEntry, ProgramKey},
    recipes::{Answers, StoredProgram},
    residency::Residency,
    retirement::Retirement,
    segments::Segments,
    shaders::Shaders,
    speculation::Guesses,
    states::States,
    statistics::{Counters, Problems},
    warm::Warm,
};
use crate::{
    model::{Error, Id, ProgramOptions},
    shader::Translator,
    store::{Owner, Store},
    vulkan::{Gpu, Layouts, Placeholders, RenderPasses},
    workers::{Pool, Priority, Signal},
};

/// How often recipes and driver data are saved, and memory is trimmed.
const TIDY_EVERY: Duration = Duration::from_millis(100);

pub(super) struct Shared {
    pub config: Config,
    pub gpu: Arc<Gpu>,
    pub store: Option<Arc<Store>>,
    pub counters: Arc<Counters>,
    pub problems: Arc<Problems>,

    pub shaders: Shaders,
    pub states: States,
    pub programs: Interner<ProgramKey, ProgramEntry>,
    /// What most programs have, kept once.
    pub no_options: Arc<ProgramOptions>,
    pub stored_programs: DashMap<Id, Arc<StoredProgram>, FxBuildHasher>,
    pub families: DashMap<Id, Arc<Family>, FxBuildHasher>,
    pub slots: DashMap<PipelineKey, Arc<PipelineSlot>, FxBuildHasher>,
    /// Draws that did not wait, and whose shaders a worker is translating.
    pub translating: DashSet<(Key, Answers), FxBuildHasher>,
    pub guesses: Guesses,
    /// A stored draw for each key that the warm-up has read, which spares the key's first draw nearly all its work.
    pub warmed: DashMap<Key, Draw, FxBuildHasher>,
    /// Draws whose recipes the tidying thread will store. Encoding them is no work for a draw thread.
    pub unsaved: SegQueue<(Key, Arc<Plan>)>,
    /// Held while they are stored, so that `flush` also waits for those that another thread has taken.
    pub saving: Mutex<()>,

    pub layouts: Layouts,
    pub render_passes: RenderPasses,
    pub placeholders: Placeholders,
    pub segments: Segments,
    pub residency: Residency,
    pub retirement: Retirement<Object>,
    pub warm: Warm,

    pub pool: Pool,
    /// Notified whenever a slot or a translation settles.
    pub signal: Signal,
    /// Notified when the warm-up ends or the pool falls idle. Waking whoever waits for that at each slot took a quarter
    /// of a warm start.
    pub rest: Arc<Signal>,
    /// Shared by background builds, and taken whole by one that is suspected of crashing the driver.
    pub in_driver: RwLock<()>,
    /// Why nothing more is built.
    ended: OnceLock<Error>,
    ending: Signal,
    /// Shared by every call that may create a Vulkan object, and taken whole to destroy them.
    calls: RwLock<()>,
}

impl Shared {
    pub fn new(
        gpu: Gpu,
        config: Config,
        translators: impl IntoIterator<Item = Arc<dyn Translator>>,
    ) -> Result<Self, Error> {
        let (gpu, counters, problems) = (Arc::new(gpu), Arc::<Counters>::default(), Arc::<Problems>::default());
        let store = config.directory.as_ref().map(|directory| {
            let problems = problems.clone();
            Store::open(directory, move |cause| problems.report(Error::Storage(cause.to_string())))
        });
        let store = store.transpose().map_err(|cause| Error::Storage(cause.to_string()))?.map(Arc::new);
        // The host may change its working directory while the cache is open.
        let [dump, replace] = [&config.dump_shaders, &config.replace_shaders]
            .map(|folder| folder.as_ref().and_then(|folder| std::path::absolute(folder).ok()));
        let folders = ShaderFolders { dump, replace, problems: problems.clone() };
        let (rest, budget) = (Arc::<Signal>::default(), config.budget_bytes());
        let shaders = Shaders::new(gpu.options.clone(), translators, store.clone(), counters.clone(), folders);
        let owner = shaders.owner_of_compiled(Owner { family: gpu.model, version: gpu.driver });
        Ok(Self {
            shaders,
            states: States::new(),
            programs: Interner::new(Field::PROGRAM),
            no_options: Arc::default(),
            stored_programs: DashMap::default(),
            families: DashMap::default(),
            slots: DashMap::default(),
            translating: DashSet::default(),
            guesses: Guesses::default(),
            warmed: DashMap::default(),
            unsaved: SegQueue::new(),
            saving: Mutex::default(),
            layouts: Layouts::new(gpu.clone()),
            render_passes: RenderPasses::new(gpu.clone()),
            placeholders: Placeholders::new(gpu.clone()),
            segments: Segments::new(gpu.clone(), store.clone(), owner, problems.clone(), budget / 8),
            residency: Residency::new(budget / 8 * 7),
            retirement: Retirement::new(),
            warm: Warm::default(),
            pool: Pool::new(config.cores(), config.stack_bytes(), rest.clone()),
            signal: Signal::default(),
            rest,
            in_driver: RwLock::default(),
            ended: OnceLock::new(),
            ending: Signal::default(),
            calls: RwLock::default(),
            config,
            gpu,
            store,
            counters,
            problems,
        })
    }

    pub fn check_running(&self) -> Result<(), Error> {
        self.ended.get().map_or(Ok(()), |cause| Err(cause.clone()))
    }

    /// Keeps the cache from closing while the guard lives.
    pub fn enter(&self) -> Result<RwLockReadGuard<'_, ()>, Error> {
        let guard = self.calls.read_recursive();
        self.check_running().map(|()| guard)
    }

    /// Stops all building, and wakes every waiter with `cause`.
    pub fn end(&self, cause: Error) {
        self.ended.get_or_init(|| cause);
        [&self.signal, &self.rest, &self.ending].into_iter().for_each(Signal::notify);
    }

    /// Reports the error of background work. That the cache is closing is no news.
    pub fn report(&self, error: Error) {
        match error {
            Error::Closed => {}
            Error::DeviceLost => self.end(error),
            error => self.problems.report(error),
        }
    }

    pub fn spawn(self: &Arc<Self>, priority: Priority, job: impl FnOnce(&Arc<Self>) + Send + 'static) {
        let shared = self.clone();
        self.pool.spawn(priority, move || {
            if let Ok(_call) = shared.enter() {
                job(&shared);
            }
        });
    }

    /// Waits until `is_done`, and returns false if the deadline came first.
    pub fn wait(&self, deadline: Option<Instant>, mut is_done: impl FnMut() -> bool) -> Result<bool, Error> {
        let outcome =
            self.signal.wait(deadline, || if is_done() { Some(Ok(())) } else { self.check_running().err().map(Err) });
        outcome.transpose().map(|done| done.is_some())
    }

    /// Waits until `is_done`, and meanwhile runs queued jobs down to `least`: background workers yield to every other
    /// process, and whoever waits for them wants no such courtesy.
    pub fn help_until(&self, least: Priority, is_done: impl Fn() -> bool) {
        while !is_done() && self.check_running().is_ok() {
            if !self.pool.help(least) {
                self.rest.wait(Some(Instant::now() + Duration::from_millis(1)), || is_done().then_some(()));
            }
        }
    }

    /// The body of the thread that saves recipes and driver data, and keeps the memory budget.
    pub fn keep_tidy(&self) {
        while self.ending.wait(Some(Instant::now() + TIDY_EVERY), || self.ended.get()).is_none() {
            self.save_recipes();
            self.segments.save(false);
            self.counters.driver_data_bytes.set(self.segments.trim());
            self.evict(usize::MAX);
        }
        // After a loss of the device, the host may end without dropping the cache.
        self.save_recipes();
    }

    /// Saves what has been compiled and destroys every Vulkan object, even if contexts and tickets live on.
    pub fn close(&self) {
        self.pool.close();
        let _no_calls = self.calls.write();
        self.save_recipes();
        if self.ended.get() == Some(&Error::Closed) {
            self.segments.save(true);
        }
        for slot in self.slots.iter() {
            slot.slot.replace(|_| true, None);
        }
        self.slots.clear();
        self.residency.clear();
        drop(self.retirement.complete(u64::MAX));
        self.segments.destroy();
        self.layouts.destroy();
        self.render_passes.destroy();
        self.placeholders.destroy();
    }
}

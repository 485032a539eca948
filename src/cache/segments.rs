//! Driver data, in segments: each is one `VkPipelineCache` of a few compiles, saved once and loaded on demand.
//!
//! Segments fill in order of first use, so a warm start loads the first frame's data first, and a save never rewrites
//! what is already stored. Libraries have segments of their own, since a warm start needs none of them.

use std::{
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use dashmap::DashMap;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::{build::STRIKES, family::Family, statistics::Problems};
use crate::{
    model::{Error, Id, Part, decode, encode},
    store::{Kind, Owner, Record, Store},
    vulkan::{DriverCache, Gpu},
};

/// Enough that drivers share code within a segment, few enough that loading one for a draw takes about a millisecond.
const COMPILES_PER_SEGMENT: usize = 32;
/// A segment that is not full is saved when it is this old, so that a kill loses little.
const SAVE_AFTER: Duration = Duration::from_secs(2);
/// A saved segment is spent when nothing has been created from it for this long.
const SPENT_AFTER: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Segment {
    /// The key of its record, once it has one.
    key: OnceLock<Id>,
    loaded: Mutex<Option<Loaded>>,
    /// The places that are in it and not yet on disk, each with its stages' identifiers.
    unsaved: Mutex<Vec<(Id, Vec<u8>)>>,
}

struct Loaded {
    cache: Arc<DriverCache>,
    bytes: u64,
    used: Instant,
}

type Holders = SmallVec<[Arc<Segment>; 1]>;

pub(super) struct Segments {
    gpu: Arc<Gpu>,
    store: Option<Arc<Store>>,
    owner: Owner,
    problems: Arc<Problems>,
    /// The most bytes of saved segments that stay in memory.
    budget: u64,
    /// The segments that hold each place, newest first.
    places: DashMap<Id, Holders, FxBuildHasher>,
    stored: DashMap<Id, Arc<Segment>, FxBuildHasher>,
    /// For whole pipelines, and for libraries.
    filling: [Mutex<Filling>; 2],
    /// Saved segments that are in memory.
    resident: Mutex<Vec<Arc<Segment>>>,
    /// Held while saving, so that `flush` also waits for a save that another thread began.
    saving: Mutex<()>,
}

#[derive(Default)]
struct Filling {
    /// The segment that compiles go into, how many have, and when the first did.
    open: Option<(Arc<Segment>, Arc<DriverCache>, usize, Instant)>,
    /// Segments that take no more compiles, though some may still be running.
    closed: Vec<(Arc<Segment>, Arc<DriverCache>)>,
}

impl Filling {
    fn close_if(&mut self, is_done: impl FnOnce(usize, Instant) -> bool) {
        let closed = self.open.take_if(|&mut (_, _, compiles, since)| is_done(compiles, since));
        self.closed.extend(closed.map(|(segment, cache, ..)| (segment, cache)));
    }
}

/// The right to compile into a segment. The segment is not finished while one is out.
pub(super) struct Lease(Arc<Segment>, #[expect(dead_code, reason = "counted, not read")] Arc<DriverCache>);

impl Segments {
    pub fn new(gpu: Arc<Gpu>, store: Option<Arc<Store>>, owner: Owner, problems: Arc<Problems>, budget: u64) -> Self {
        Self {
            gpu,
            store,
            owner,
            problems,
            budget,
            places: DashMap::default(),
            stored: DashMap::default(),
            filling: Default::default(),
            resident: Mutex::default(),
            saving: Mutex::default(),
        }
    }

    /// The segments that hold `place`. Reading them from disk also tells `family` its modules' identifiers.
    pub fn holding(&self, place: Id, family: &Family, from_disk: bool) -> Holders {
        if let Some(known) = self.places.get(&place) {
            return known.clone();
        }
        let Some(store) = self.store.as_ref().filter(|_| from_disk) else { return Holders::new() };
        let mut holders = Holders::new();
        for record in store.get_all(Kind::Placement, place) {
            let identifiers: Vec<Vec<u8>> = decode(&record.payload, "placement").unwrap_or_default();
            for (stage, identifier) in family.stages.iter().zip(identifiers) {
                stage.module().identifier.get_or_init(|| identifier);
            }
            for key in record.refs {
                let new = || Arc::new(Segment { key: key.into(), ..Segment::default() });
                holders.push(self.stored.entry(key).or_insert_with(new).clone());
            }
        }
        self.places.entry(place).or_insert(holders).clone()
    }

    /// The segment's cache, unless it is lost, has crashed the driver, or is on disk and that is not allowed.
    pub fn driver_cache(&self, segment: &Arc<Segment>, from_disk: bool) -> Option<Arc<DriverCache>> {
        let mut loaded = if from_disk { segment.loaded.lock() } else { segment.loaded.try_lock()? };
        if let Some(loaded) = &mut *loaded {
            loaded.used = Instant::now();
            return Some(loaded.cache.clone());
        }
        let _span = tracing::debug_span!("load segment").entered();
        let key = *segment.key.get()?;
        let store = self.store.as_ref().filter(|store| from_disk && store.strikes(key) < STRIKES)?;
        let blob = store.get(Kind::Segment, key)?.payload;
        let watch = store.watch(key);
        let cache = Arc::new(DriverCache::new(&self.gpu, &blob).map_err(|error| self.problems.report(error)).ok()?);
        drop(watch);
        store.acquit(key);
        *loaded = Some(Loaded { cache: cache.clone(), bytes: blob.len() as u64, used: Instant::now() });
        drop(loaded);
        self.resident.lock().push(segment.clone());
        Some(cache)
    }

    /// The segment that the next compile of `part` goes into.
    pub fn open(&self, part: Part) -> Result<(Lease, Arc<DriverCache>), Error> {
        let mut filling = self.filling[usize::from(part != Part::Whole)].lock();
        filling.close_if(|compiles, _| compiles >= COMPILES_PER_SEGMENT);
        let (segment, cache, compiles, _) = match &mut filling.open {
            Some(open) => open,
            none => {
                let (cache, now) = (Arc::new(DriverCache::new(&self.gpu, &[])?), Instant::now());
                let loaded = Mutex::new(Some(Loaded { cache: cache.clone(), bytes: 0, used: now }));
                none.insert((Arc::new(Segment { loaded, ..Segment::default() }), cache, 0, now))
            }
        };
        *compiles += 1;
        Ok((Lease(segment.clone(), cache.clone()), cache.clone()))
    }

    /// Notes that a compile has put `place` into the segment.
    pub fn add(&self, Lease(segment, _): &Lease, place: Id, family: &Family) {
        let identifiers: Option<Vec<_>> = family.stages.iter().map(|stage| stage.module().identifier.get()).collect();
        segment.unsaved.lock().push((place, encode(&identifiers.unwrap_or_default())));
        let mut holders = self.places.entry(place).or_default();
        if !holders.iter().any(|holder| Arc::ptr_eq(holder, segment)) {
            holders.insert(0, segment.clone());
        }
    }

    /// Saves the segments that are finished, or with `everything` all that has been compiled so far.
    pub fn save(&self, everything: bool) {
        let _saving = self.saving.lock();
        self.filling.iter().for_each(|filling| self.save_closed(filling, everything));
    }

    fn save_closed(&self, filling: &Mutex<Filling>, everything: bool) {
        let closed = {
            let mut filling = filling.lock();
            filling.close_if(|_, since| everything || since.elapsed() > SAVE_AFTER);
            std::mem::take(&mut filling.closed)
        };
        for (segment, cache) in closed {
            // The list and the segment itself hold one reference each; any other is a call in the driver.
            let is_finished = Arc::strong_count(&cache) == 2;
            if is_finished || everything {
                self.write(&segment, &cache, is_finished).unwrap_or_else(|error| self.problems.report(error));
            }
            if is_finished {
                self.resident.lock().push(segment);
            } else {
                filling.lock().closed.push((segment, cache));
            }
        }
    }

    fn write(&self, segment: &Arc<Segment>, cache: &DriverCache, is_finished: bool) -> Result<(), Error> {
        let places = std::mem::take(&mut *segment.unsaved.lock());
        let Some(blob) = cache.blob()? else {
            segment.loaded.lock().take_if(|_| is_finished);
            return Ok(());
        };
        if let Some(loaded) = &mut *segment.loaded.lock() {
            loaded.bytes = blob.len() as u64;
        }
        let Some(store) = &self.store else { return Ok(()) };
        let owner = Some(self.owner);
        let record = Record::content(Kind::Segment, &[], blob);
        let key = record.key;
        store.put(record, owner);
        for (place, identifiers) in places {
            store.put(Record::keyed(Kind::Placement, place, &[key], identifiers), owner);
        }
        if is_finished {
            segment.key.get_or_init(|| key);
            self.stored.insert(key, segment.clone());
        }
        Ok(())
    }

    /// Frees the saved segments that are spent, and the least recently used ones beyond the budget. Returns the bytes
    /// that remain.
    pub fn trim(&self) -> u64 {
        let resident = std::mem::take(&mut *self.resident.lock());
        let state = |segment: Arc<Segment>| {
            let (used, bytes) = segment.loaded.lock().as_ref().map(|loaded| (loaded.used, loaded.bytes))?;
            Some((used, bytes, segment))
        };
        let mut resident: Vec<_> = resident.into_iter().filter_map(state).collect();
        resident.sort_by_key(|&(used, ..)| std::cmp::Reverse(used));
        let mut total = 0;
        for (used, bytes, segment) in resident {
            // With no store to load it from again, only the budget frees a segment.
            if total + bytes > self.budget || (used.elapsed() > SPENT_AFTER && self.store.is_some()) {
                let _freed = segment.loaded.lock().take();
            } else {
                total += bytes;
                self.resident.lock().push(segment);
            }
        }
        total
    }

    /// Destroys every driver cache. No pipeline is being created, and none will be.
    pub fn destroy(&self) {
        self.filling.iter().for_each(|filling| *filling.lock() = Filling::default());
        self.resident.lock().clear();
        self.places.clear();
        self.stored.clear();
    }
}

//! Breadcrumbs that say what a process was doing when it died.
//!
//! Each process maps a small file and notes in it the driver calls in flight. The kernel keeps those pages when the
//! process dies, so a note costs no system call. A file whose writer is gone is itself the record of the crash: an id
//! has one strike for each such file that names it.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{Seek, SeekFrom, Write},
    path::PathBuf,
    sync::{
        OnceLock,
        atomic::{AtomicU64, Ordering},
    },
};

use memmap2::{MmapOptions, MmapRaw};
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::folder::{Claim, Draft, Folder, Loose};
use crate::model::Id;

/// A slot is a check, which is 0 while the slot is free, and an id.
type Slot = [AtomicU64; 3];
const SLOTS: usize = 128;
const FILE_SIZE: usize = SLOTS * size_of::<Slot>();

/// Only the latest crashes are remembered, so the verdicts of old drivers do not pile up.
const REMEMBERED: usize = 256;

fn check(id: Id) -> u64 {
    xxh3_64(&id.0) | 1
}

/// A call that was in flight when a process died.
pub(super) struct Strike {
    id: Id,
    file: PathBuf,
    slot: usize,
}

pub(super) struct Crumbs {
    folder: Folder,
    strikes: Mutex<Vec<Strike>>,
    /// Lets the usual store, which has seen no crash, answer without the lock.
    any_strikes: bool,
    trail: OnceLock<Option<Trail>>,
}

impl Crumbs {
    pub fn open(folder: &Folder) -> Self {
        let mut crashes: Vec<_> =
            folder.list(Loose::Crumbs).into_iter().filter_map(|it| read_crash(folder, it)).collect();
        crashes.sort_by_cached_key(|crash| {
            std::cmp::Reverse(fs::metadata(&crash[0].file).and_then(|it| it.modified()).ok())
        });
        for forgotten in crashes.drain(REMEMBERED.min(crashes.len())..) {
            let _ = fs::remove_file(&forgotten[0].file);
        }
        Self::new(folder, crashes.into_iter().flatten().collect())
    }

    pub fn new(folder: &Folder, strikes: Vec<Strike>) -> Self {
        Self {
            folder: folder.clone(),
            any_strikes: !strikes.is_empty(),
            strikes: Mutex::new(strikes),
            trail: OnceLock::new(),
        }
    }

    pub fn strikes(&self, id: Id) -> u32 {
        if !self.any_strikes {
            return 0;
        }
        let strikes = self.strikes.lock();
        // Two threads in the same call are still one crash.
        let crashes = strikes.iter().filter(|strike| strike.id == id).map(|strike| &strike.file);
        crashes.collect::<BTreeSet<_>>().len() as u32
    }

    pub fn acquit(&self, id: Id) {
        if !self.any_strikes {
            return;
        }
        for strike in self.strikes.lock().extract_if(.., |strike| strike.id == id) {
            // If the folder cannot be written, the strike comes back at the next start and is acquitted again.
            let _ = File::options().write(true).open(&strike.file).and_then(|mut file| {
                file.seek(SeekFrom::Start((strike.slot * size_of::<Slot>()) as u64))?;
                file.write_all(&[0; size_of::<Slot>()])
            });
        }
    }

    pub fn watch(&self, id: Id) -> Guard<'_> {
        let Some(trail) = self.trail.get_or_init(|| Trail::create(&self.folder)) else { return Guard(None) };
        let (check, slots) = (check(id), trail.slots());
        let (before, after) = slots.split_at((check >> 1) as usize % SLOTS);
        let claim =
            |slot: &&Slot| slot[0].compare_exchange(0, check.to_le(), Ordering::Acquire, Ordering::Relaxed).is_ok();
        Guard(after.iter().chain(before).find(claim).map(|[check, low, high]| {
            let halves: [u64; 2] = bytemuck::cast(id.0);
            low.store(halves[0], Ordering::Relaxed);
            high.store(halves[1], Ordering::Relaxed);
            check
        }))
    }
}

/// The strikes in a file whose writer is gone. A file with none is deleted.
fn read_crash(folder: &Folder, nonce: u64) -> Option<Vec<Strike>> {
    let file = folder.loose(Loose::Crumbs, nonce);
    drop(Claim::of(&file)?);
    let bytes = fs::read(&file).ok()?;
    let mut strikes = Vec::new();
    for (slot, bytes) in bytes.as_chunks::<{ size_of::<Slot>() }>().0.iter().enumerate() {
        let id = Id(*bytes.last_chunk()?);
        if bytes.starts_with(&check(id).to_le_bytes()) {
            strikes.push(Strike { id, file: file.clone(), slot });
        }
    }
    if strikes.is_empty() {
        let _ = fs::remove_file(&file);
        return None;
    }
    Some(strikes)
}

/// This process's file.
struct Trail {
    map: MmapRaw,
    file: Draft,
}

impl Trail {
    fn create(folder: &Folder) -> Option<Self> {
        if !folder.is_marked() {
            folder.mark().ok()?;
        }
        let mut file = folder.draft().ok()?;
        // Real zeros: a store into a hole would be fatal on a full disk.
        file.file.write_all(&[0; FILE_SIZE]).ok()?;
        let map = MmapOptions::new().len(FILE_SIZE).map_raw(&file.file).ok()?;
        file.publish(&folder.loose(Loose::Crumbs, file.nonce)).ok()?;
        Some(Self { map, file })
    }

    #[allow(unsafe_code)]
    fn slots(&self) -> &[Slot; SLOTS] {
        // SAFETY: the mapping is page-aligned, writable, of this size and lives as long as `self`. It is only ever
        // reached through these atomics, and other processes leave the file alone while we hold its lock.
        unsafe { &*self.map.as_mut_ptr().cast() }
    }
}

impl Drop for Trail {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.file.path());
    }
}

/// Marks a call as in flight until it is dropped.
#[must_use = "the mark lasts only as long as the guard"]
pub(crate) struct Guard<'a>(Option<&'a AtomicU64>);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        if let Some(check) = self.0 {
            check.store(0, Ordering::Release);
        }
    }
}

//! The sled index of recipes by use: for each, the one that the game used next the last time.
//!
//! It is built from the usage packs. sled panics on damaged files and hangs on a full disk, so it opens only files
//! that match the checksum written when it last closed, and only where there is room. Otherwise it starts afresh.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::Duration,
};

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128_with_seed};

use super::{
    folder::{Claim, Folder, create_parent},
    merge::Proceed,
    order,
    pack::Pack,
};

/// sled is left shut where less than this is free.
const ROOM: u64 = 64 << 20;

struct Paths {
    sled: PathBuf,
    /// The checksum of the files in `sled`. It exists only while they are closed.
    seal: PathBuf,
    lock: PathBuf,
}

impl Paths {
    fn of(folder: &Folder) -> Self {
        let index = folder.index();
        Self { sled: index.join("sled"), seal: index.join("sled.seal"), lock: index.join("sled.lock") }
    }

    /// `None` if there is no seal.
    fn seal_matches(&self) -> Option<bool> {
        let seal = fs::read(&self.seal).ok()?;
        Some(checksum(&self.sled).is_some_and(|checksum| checksum == *seal))
    }
}

/// Of the names and the contents of the files under `path`. Empty folders, which copies often lose, do not count.
fn checksum(path: &Path) -> Option<[u8; 16]> {
    fn sum(path: &Path, seed: u64) -> Option<u128> {
        if !path.is_dir() {
            return Some(xxh3_128_with_seed(&fs::read(path).ok()?, seed));
        }
        fs::read_dir(path).ok()?.try_fold(0u128, |total, entry| {
            let name = entry.ok()?.file_name();
            Some(total.wrapping_add(sum(&path.join(&name), xxh3_64_with_seed(name.as_encoded_bytes(), seed))?))
        })
    }
    sum(path, 0).map(u128::to_le_bytes)
}

/// The index's folder, if it was closed cleanly and has changed since.
pub(super) fn damaged(folder: &Folder) -> Option<PathBuf> {
    let paths = Paths::of(folder);
    // The second look rules out a process that opened the index during the first.
    (0..2).all(|_| paths.seal_matches() == Some(false)).then_some(paths.sled)
}

/// The right to open or delete sled's files, which one process has at a time.
fn claim(paths: &Paths) -> Option<Claim> {
    create_parent(&paths.lock).ok()?;
    File::options().append(true).create(true).open(&paths.lock).ok()?;
    Claim::of(&paths.lock)
}

/// Deletes the index unless a process has it open.
pub(super) fn discard(folder: &Folder) {
    let paths = Paths::of(folder);
    if let Some(_claim) = claim(&paths) {
        let _ = (fs::remove_file(&paths.seal), fs::remove_dir_all(&paths.sled));
    }
}

/// The short keys of a recipe and of the next, big-endian.
type Link = [[u8; 8]; 2];

const BUCKET_BITS: u32 = 10;

fn bucket_of(short_key: u64) -> u16 {
    (short_key >> (u64::BITS - BUCKET_BITS)) as u16
}

/// The latest link from each key. Keys keep their places, so a bucket that has learnt nothing stays the same.
fn with_latest(old: &[Link], fresh: &[Link]) -> Vec<Link> {
    let mut latest: FxHashMap<_, _> = old.iter().chain(fresh).map(|&[key, next]| (key, next)).collect();
    old.iter().chain(fresh).filter_map(|&[key, _]| Some([key, latest.remove(&key)?])).collect()
}

fn links(bucket: &[u8]) -> &[Link] {
    bucket.as_chunks().0.as_chunks().0
}

pub(super) struct Index {
    /// The top bits of a short key, to the [`Link`]s from such keys. sled spends over 100 bytes and 10 µs on
    /// an entry, so one for each recipe would make it larger than the packs.
    successors: sled::Db,
    /// A usage pack's nonce, to its length when it was indexed.
    indexed: sled::Tree,
    claim: Claim,
}

impl Index {
    /// `None` if another process has it, or the folder cannot hold it.
    pub fn open(folder: &Folder) -> Option<Self> {
        let paths = Paths::of(folder);
        let claim = fs2::available_space(folder.path()).is_ok_and(|free| free >= ROOM).then(|| claim(&paths))??;
        let sealed = paths.seal_matches();
        if sealed.is_some() {
            fs::remove_file(&paths.seal).ok()?;
        }
        if sealed != Some(true) && paths.sled.exists() {
            fs::remove_dir_all(&paths.sled).ok()?;
        }
        let config = sled::Config::new().path(&paths.sled).cache_capacity(1 << 20).segment_size(64 << 10);
        let successors = config.flush_every_ms(None).open().ok()?;
        Some(Self { indexed: successors.open_tree("indexed").ok()?, successors, claim })
    }

    /// Adds what it lacks of the usage packs, which are oldest first, for as long as it may proceed.
    pub fn catch_up(&self, logs: &[Arc<Pack>], proceed: Proceed<'_>) -> sled::Result<()> {
        let name = |log: &Pack| log.name.nonce.to_be_bytes();
        for known in self.indexed.iter().keys() {
            let known = known?;
            if logs.iter().all(|log| known != name(log)) {
                self.indexed.remove(known)?;
            }
        }
        let (mut fresh, mut progress) = (vec![Vec::<Link>::new(); 1 << BUCKET_BITS], sled::Batch::default());
        for log in logs {
            let length = (log.bytes().len() as u64).to_be_bytes();
            if self.indexed.get(name(log))?.is_none_or(|indexed| indexed != length) {
                let uses: Vec<_> = order::uses_in(log.clone()).collect();
                for pair in uses.windows(2) {
                    fresh[usize::from(bucket_of(pair[0]))].push([pair[0], pair[1]].map(u64::to_be_bytes));
                }
                progress.insert(&name(log), &length);
            }
        }
        for (bucket, fresh) in (0u16..).zip(&fresh).filter(|(_, fresh)| !fresh.is_empty()) {
            if !proceed() {
                return Ok(());
            }
            let bucket = bucket.to_be_bytes();
            let old = self.successors.get(bucket)?.unwrap_or_default();
            let all = with_latest(links(&old), fresh);
            if all != links(&old) {
                self.successors.insert(bucket, all.as_flattened().as_flattened())?;
            }
        }
        self.indexed.apply_batch(progress)
    }

    /// The short key of the recipe that was used after this one.
    pub fn successor(&self, short_key: u64) -> Option<u64> {
        let key = short_key.to_be_bytes();
        let bucket = self.successors.get(bucket_of(short_key).to_be_bytes()).ok()??;
        links(&bucket).iter().find(|link| link[0] == key).map(|link| u64::from_be_bytes(link[1]))
    }

    /// Closes sled and seals its files. If anything fails they stay unsealed, and are not opened again.
    pub fn close(self, folder: &Folder) -> Option<()> {
        let (Self { successors, indexed, claim: _claim }, paths) = (self, Paths::of(folder));
        successors.flush().ok()?;
        drop((indexed, successors));
        // sled's own threads can outlive the drop by a few milliseconds, and hold its lock until they have finished.
        // On a busy machine that takes far longer, so this waits up to two seconds.
        let mut pauses = (0..64).map(Duration::from_millis);
        drop(pauses.find_map(|pause| {
            thread::sleep(pause);
            Claim::of(&paths.sled.join("db"))
        })?);
        folder.replace(&paths.seal, &checksum(&paths.sled)?).ok()
    }
}

//! Looks at a cache folder, and changes nothing.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use serde::{Serialize, Serializer};

use super::{Dependencies, open_existing};
use crate::store::{
    FORMAT,
    error::Result,
    folder::Loose,
    index, order,
    pack::{HEADER, Pack},
    record::{Kind, Record, Tier},
    upkeep,
};

/// The records of one kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KindStats {
    /// How many are stored, spare copies included.
    pub records: usize,
    /// The room that they take in packs, with their headers, dictionaries and aliases.
    pub bytes: u64,
}

/// What a cache folder holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// The version of its format.
    pub format: u32,
    /// Distinct readable recipes.
    pub recipes: usize,
    /// Pack files.
    pub packs: usize,
    /// The size of all its files.
    pub bytes: u64,
    /// The size of the tables and of the sled index, all of which can be rebuilt.
    pub index_bytes: u64,
    /// The size of the derived data that [`gc`](super::gc) or the next run would delete as stale.
    pub stale_bytes: u64,
    /// How many drivers have data in it.
    pub drivers: usize,
    /// By kind: `code`, `part`, `recipe`, `spirv`, `translation`, `segment`, `placement` and `uses`.
    pub kinds: BTreeMap<&'static str, KindStats>,
}

/// Counts what a cache folder holds.
///
/// # Errors
/// The folder is missing, unreadable or of a newer format.
pub fn stats(folder: impl AsRef<Path>) -> Result<Stats> {
    let shared = open_existing(folder.as_ref())?;
    let catalog = shared.catalog();
    let counted = Kind::ALL.into_iter().filter(|kind| !kind.is_auxiliary());
    let mut kinds: BTreeMap<_, _> = counted.map(|kind| (kind.name(), KindStats::default())).collect();
    for frame in catalog.all().flat_map(|pack| pack.frames(0)) {
        if let Some(stats) = kinds.get_mut(frame.served_kind().name()) {
            stats.records += usize::from(!frame.tag.kind.is_auxiliary());
            stats.bytes += frame.range().len() as u64;
        }
    }
    Ok(Stats {
        format: FORMAT,
        recipes: order::first_use(catalog.clone(), 0, 0).count(),
        packs: catalog.all().count(),
        bytes: size_of_tree(shared.folder.path()),
        index_bytes: size_of_tree(&shared.folder.index()),
        stale_bytes: upkeep::stale(&catalog).iter().map(|pack| pack.bytes().len() as u64).sum(),
        drivers: upkeep::groups(&catalog, Tier::Driver).len(),
        kinds,
    })
}

pub(super) fn size_of_tree(path: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => size_of_tree(&entry.path()),
        metadata => metadata.map_or(0, |metadata| metadata.len()),
    };
    fs::read_dir(path).into_iter().flatten().map_while(Result::ok).map(size).sum()
}

/// One fault in one file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Damage {
    /// The file.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// What is wrong, and where.
    pub reason: String,
}

fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// What [`verify`] found.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// Records that were read back whole.
    pub records: usize,
    /// Those of them that wait for a record that is not stored. Play brings it back.
    pub incomplete: usize,
    /// Packs that end in a write that was under way, or that a crash interrupted. That is not damage.
    pub unfinished: usize,
    /// Empty if the folder is sound.
    pub damage: Vec<Damage>,
}

/// Reads every byte of a cache folder against its checksums.
///
/// # Errors
/// The folder is missing, unreadable or of a newer format. Damage is not an error, but part of the result.
pub fn verify(folder: impl AsRef<Path>) -> Result<Verification> {
    let shared = open_existing(folder.as_ref())?;
    let catalog = shared.catalog();
    let (dependencies, mut found) = (Dependencies::of(&catalog), Verification::default());
    for pack in catalog.all() {
        let mut faults = check_pack(pack, |record| {
            found.records += 1;
            found.incomplete += usize::from(!dependencies.satisfy(record));
        });
        found.unfinished += usize::from(faults.is_empty() && pack.is_torn());
        if faults.len() > LISTED {
            let more = faults.drain(LISTED..).count();
            faults.push(format!("and {more} more"));
        }
        found.damage.extend(faults.into_iter().map(|reason| Damage { path: pack.path(), reason }));
        if !pack.table_is_sound() {
            found.damage.push(rebuildable(shared.folder.loose(Loose::Table, pack.name.nonce)));
        }
    }
    found.damage.extend(index::damaged(&shared.folder).map(rebuildable));
    Ok(found)
}

/// How many faults of one pack are listed.
const LISTED: usize = 16;

fn rebuildable(path: PathBuf) -> Damage {
    Damage { path, reason: "fails its checksum; it will be rebuilt from the packs".into() }
}

fn check_pack(pack: &Pack, mut each: impl FnMut(&Record)) -> Vec<String> {
    let mut faults = Vec::new();
    if !pack.bytes().starts_with(&HEADER) {
        faults.push("the header is wrong".to_owned());
    } else if pack.is_cut() {
        faults.push("the end has been cut off".to_owned());
    }
    let unreadable = |from, to| format!("bytes {from} to {to} hold no readable record");
    let mut end = HEADER.len();
    for frame in pack.frames(0) {
        let (kind, offset) = (frame.tag.kind, frame.offset);
        faults.extend((offset != end).then(|| unreadable(end, offset)));
        match pack.read(&frame).filter(Record::is_true_to_key) {
            Some(record) => each(&record),
            None => faults.push(format!("the {} record at byte {offset} is lost", kind.name())),
        }
        end = frame.range().end;
    }
    faults.extend((!pack.may_end_at(end)).then(|| unreadable(end, pack.bytes().len())));
    faults
}

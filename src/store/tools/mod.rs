//! What can be done to a cache folder without a GPU. All of it is safe while games run from the folder.

mod archive;
mod inspect;

use std::{fs, path::Path, sync::Arc};

use rustc_hash::FxHashSet;
use serde::Serialize;

pub use self::{
    archive::{Transferred, export, import},
    inspect::{Damage, KindStats, Stats, Verification, stats, verify},
};
use super::{
    catalog::Catalog,
    error::{Context, Result, StoreError},
    folder::Folder,
    index,
    merge::merge,
    pack,
    record::{Kind, Record, Tier},
    shared::Shared,
    upkeep,
};
use crate::model::Id;

/// Opens a folder that must exist, with no thread and no write.
pub(super) fn open_existing(path: &Path) -> Result<Shared> {
    fs::read_dir(path).context("read", path)?;
    let unreadable = Arc::new(parking_lot::Mutex::new(None));
    let noted = unreadable.clone();
    let report = move |problem| {
        if let StoreError::Io { .. } = problem {
            *noted.lock() = Some(problem);
        }
    };
    let shared = Shared::open(Folder::open(path)?, Arc::new(report));
    unreadable.lock().take().map_or(Ok(shared), Err)
}

/// The undamaged records that others may refer to.
struct Dependencies(FxHashSet<(Kind, Id)>);

impl Dependencies {
    fn of(catalog: &Catalog) -> Self {
        let in_each = catalog.all().flat_map(|pack| {
            let frames = pack.frames(0).filter(|frame| frame.tag.kind.is_dependency() && frame.is_intact());
            frames.filter_map(|frame| Some((frame.tag.kind, pack.key(&frame)?)))
        });
        Self(in_each.collect())
    }

    fn satisfy(&self, record: &Record) -> bool {
        record.kind.dependency().is_none_or(|kind| record.refs.iter().all(|&key| self.0.contains(&(kind, key))))
    }
}

/// What [`gc`] achieved.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Collected {
    /// The size of the folder before.
    pub bytes_before: u64,
    /// The size of the folder after.
    pub bytes_after: u64,
    /// How many packs there were.
    pub packs_before: usize,
    /// How many packs there are.
    pub packs_after: usize,
}

/// Makes a cache folder as small as it can be, and mends it. Stale and unreachable derived data goes, and packs are
/// merged and compressed afresh. Every readable recipe stays, as does any pack that a process is writing.
///
/// # Errors
/// The folder is missing, of a newer format, or cannot be written.
pub fn gc(folder: impl AsRef<Path>) -> Result<Collected> {
    collect(&open_existing(folder.as_ref())?)
}

pub(super) fn collect(shared: &Shared) -> Result<Collected> {
    let measure = || (inspect::size_of_tree(shared.folder.path()), shared.catalog().all().count());
    let (bytes_before, packs_before) = measure();
    upkeep::delete_leftovers(shared);
    upkeep::delete_stale(shared)?;
    let claim_tier = |tier| upkeep::groups(&shared.catalog(), tier).values().map(|it| upkeep::claim(it)).collect();
    let tiers: [Vec<_>; _] = Tier::ALL.map(claim_tier);
    // A claim maps what a writer has added since, and reachability must be judged on all that is rewritten.
    shared.update(|catalog| tiers.iter().flatten().flatten().for_each(|it| catalog.insert(it.pack.clone())));
    let catalog = shared.catalog();
    let dependencies = Dependencies::of(&catalog);
    for (tier, groups) in Tier::ALL.into_iter().zip(tiers) {
        let derived = catalog.packs(tier).iter().filter(|_| tier != Tier::Guest);
        let referring = derived.flat_map(|pack| pack.records_where(|kind| kind.dependency().is_some()));
        let wanted: FxHashSet<_> = referring.flat_map(|record| record.refs).collect();
        let keep = |record: &Record| match record.kind {
            _ if !record.is_true_to_key() => false,
            Kind::Spirv | Kind::Segment => wanted.contains(&record.key),
            Kind::Translation | Kind::Placement => dependencies.satisfy(record),
            _ => true,
        };
        for claimed in groups {
            let mut rest = &claimed[..];
            while !rest.is_empty() {
                let totals =
                    rest.iter().scan(0, |total, it| Some(*total + it.pack.bytes().len()).inspect(|it| *total = *it));
                let run;
                (run, rest) = rest.split_at(totals.take_while(|&total| total <= pack::FULL).count().max(1));
                merge(shared, run, &keep, &|| true)?;
            }
        }
    }
    if shared.folder.is_marked() {
        index::discard(&shared.folder);
    }
    let (bytes_after, packs_after) = measure();
    Ok(Collected { bytes_before, bytes_after, packs_before, packs_after })
}

//! Keeps a folder small and quick without being asked: what to delete, what to merge and what to mend.
//!
//! Each step first claims the packs that it touches, so any number of processes may do this at once.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    sync::Arc,
    time::{Duration, SystemTime},
};

use super::{
    catalog::Catalog,
    error::Result,
    folder::{Claim, Loose, OwnerTag},
    merge::{Claimed, Proceed, merge},
    pack::{self, Pack},
    record::Tier,
    shared::Shared,
};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// An owner's data goes when others have been used for this long without it, as after a change of GPU.
const UNUSED_FOR: Duration = DAY.saturating_mul(90);

/// Fewer packs than this are not worth merging.
const SHORTEST_RUN: usize = 4;
/// Packs up to this size count as equal, since merging them costs next to nothing.
const TINY: usize = 32 << 10;

/// The packs of a tier that share an owner, oldest first.
pub(super) type Group = Vec<Arc<Pack>>;

pub(super) fn groups(catalog: &Catalog, tier: Tier) -> BTreeMap<Option<OwnerTag>, Group> {
    let mut groups = BTreeMap::<_, Group>::new();
    for pack in catalog.packs(tier) {
        groups.entry(pack.name.owner).or_default().push(pack.clone());
    }
    groups
}

/// Those of the packs that no other process is writing or merging.
pub(super) fn claim(packs: &[Arc<Pack>]) -> Vec<Claimed> {
    packs.iter().filter_map(|pack| Claimed::of(pack)).collect()
}

/// Does all that is due, short of rewriting more than `limit` bytes in one go.
pub(super) fn tidy(shared: &Shared, limit: usize, proceed: Proceed<'_>) -> Result<()> {
    delete_leftovers(shared);
    delete_stale(shared)?;
    for tier in Tier::ALL {
        // Only compressed tiers cost much more to merge than to copy.
        let limit = if matches!(tier, Tier::Guest | Tier::Spirv) { limit } else { limit.saturating_mul(16) };
        for group in groups(&shared.catalog(), tier).into_values().take_while(|_| proceed()) {
            tidy_group(shared, &group, limit.min(pack::FULL), proceed)?;
        }
    }
    Ok(())
}

fn tidy_group(shared: &Shared, group: &Group, limit: usize, proceed: Proceed<'_>) -> Result<()> {
    let flawed = |pack: &Pack| pack.is_damaged() || pack.is_torn();
    if group.len() < SHORTEST_RUN && group.iter().all(|pack| !flawed(pack) && pack.untabled() == 0) {
        return Ok(());
    }
    let claimed = claim(group);
    let sizes: Vec<_> = claimed.iter().map(|it| it.pack.bytes().len()).collect();
    let (rest, run) = claimed.split_at(start_of_run(&sizes, limit));
    merge(shared, run, &|_| true, proceed)?;
    for claimed in rest.iter().take_while(|_| proceed()) {
        let pack = &claimed.pack;
        if flawed(pack) && pack.bytes().len() <= limit {
            merge(shared, std::slice::from_ref(claimed), &|_| true, proceed)?;
        } else if pack.untabled() > 0 {
            pack.save_table()?;
        }
    }
    Ok(())
}

/// Where the run of newest packs to merge starts. A pack joins only if those after it are at least half its size,
/// so a record is rewritten, and a lookup probes, a number of times that is logarithmic in the size of the store.
fn start_of_run(sizes: &[usize], limit: usize) -> usize {
    let (mut start, mut after, mut bytes) = (sizes.len(), 0, 0);
    for (index, &size) in sizes.iter().enumerate().rev() {
        bytes += size;
        if bytes > limit {
            break;
        }
        if size <= 2 * after && sizes.len() - index >= SHORTEST_RUN {
            start = index;
        }
        after += size.max(TINY);
    }
    start
}

/// Deletes the half-written files of dead processes, and tables whose packs are gone.
pub(super) fn delete_leftovers(shared: &Shared) {
    let folder = &shared.folder;
    for path in folder.list(Loose::Scratch).into_iter().map(|nonce| folder.loose(Loose::Scratch, nonce)) {
        if let Some(_claim) = Claim::of(&path) {
            let _ = fs::remove_file(path);
        }
    }
    // A table is written after its pack, so listing in this order never takes a new one for an orphan.
    let tables = folder.list(Loose::Table);
    let packs: Vec<_> = Tier::ALL.into_iter().flat_map(|tier| folder.packs(tier)).collect();
    for orphan in tables.into_iter().filter(|&nonce| packs.iter().all(|pack| pack.nonce != nonce)) {
        let _ = fs::remove_file(folder.loose(Loose::Table, orphan));
    }
}

pub(super) fn delete_stale(shared: &Shared) -> Result<()> {
    let catalog = shared.catalog();
    catalog.all().filter(|pack| pack.name.owner.is_some() && pack.was_used()).for_each(|pack| date_use(pack));
    claim(&stale(&catalog)).iter().try_for_each(|pack| pack.delete(shared))
}

/// A derived pack's modification time is the day of its last use.
fn date_use(pack: &Pack) {
    if last_use(pack).elapsed().is_ok_and(|age| age > DAY) {
        let _ = File::options().write(true).open(pack.path()).and_then(|file| file.set_modified(SystemTime::now()));
    }
}

fn last_use(pack: &Pack) -> SystemTime {
    fs::metadata(pack.path()).and_then(|file| file.modified()).unwrap_or(SystemTime::UNIX_EPOCH)
}

/// The packs of each owner that is replaced or long unused.
///
/// One that this run has read stays, as what a new translator left unchanged is still there. But it goes when its
/// successors have grown large, or a series of small changes would keep every version.
pub(super) fn stale(catalog: &Catalog) -> Vec<Arc<Pack>> {
    let bytes = |group: &Group| group.iter().map(|pack| pack.bytes().len()).sum::<usize>();
    let latest_write = |group: &Group| group.last().map(|pack| pack.name.order());
    let latest_use = |packs: &[Arc<Pack>]| packs.iter().map(|pack| last_use(pack)).max();
    let mut stale = Vec::new();
    for tier in [Tier::Spirv, Tier::Driver] {
        let groups = groups(catalog, tier);
        let owned = groups.iter().filter_map(|(owner, group)| Some((owner.as_ref()?.family, group)));
        for (family, group) in owned.clone() {
            let versions = owned.clone().filter(|&(other, _)| other == family).map(|(_, group)| group);
            let newer: usize = versions.clone().filter(|it| latest_write(it) > latest_write(group)).map(bytes).sum();
            let is_stale = if group.iter().any(|pack| pack.was_used()) {
                versions.map(bytes).all(|size| newer > 2 * size)
            } else {
                let (any, own) = (latest_use(catalog.packs(tier)), latest_use(group));
                newer > 0 || any.zip(own).and_then(|(any, own)| any.duration_since(own).ok()) > Some(UNUSED_FOR)
            };
            if is_stale {
                stale.extend_from_slice(group);
            }
        }
    }
    stale
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packs_stay_few_and_each_byte_is_rewritten_few_times() {
        let mut random = fastrand::Rng::with_seed(7);
        let (mut sizes, mut rewritten) = (vec![20 << 20], 0);
        for _ in 0..2000 {
            sizes.push(random.usize(100..200_000));
            let run: usize = sizes.drain(start_of_run(&sizes, usize::MAX)..).sum();
            sizes.extend(Some(run).filter(|&size| size > 0));
            rewritten += run;
            assert!(sizes.len() <= 12, "{sizes:?}");
        }
        assert!(rewritten <= 12 * sizes.iter().sum::<usize>());
    }

    #[test]
    fn a_run_keeps_within_its_limit() {
        assert_eq!(start_of_run(&[100; 9], 550), 4);
        assert_eq!(start_of_run(&[100; 9], 350), 9);
    }
}

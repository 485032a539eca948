//! The orders in which recipes are handed out: of first use, and of latest use.
//!
//! Each run logs the recipes that it uses, once each, in a usage pack of its own. Reading those packs from the newest
//! to the oldest gives the latest run in the order that it was played, then what only earlier runs used.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{
    catalog::{Catalog, any_holds},
    index::Index,
    pack::Pack,
    record::{Kind, Record, Tier, short},
};

/// How many uses share a record, and so how many a flipped byte can cost.
const USES_PER_RECORD: usize = 512;

/// The records that log `uses`, which are short keys.
pub(super) fn log(uses: &[u64]) -> impl Iterator<Item = Record> {
    let bytes = |chunk: &[u64]| chunk.iter().flat_map(|key| key.to_le_bytes()).collect();
    uses.chunks(USES_PER_RECORD).map(move |chunk| Record::content(Kind::Uses, &[], bytes(chunk)))
}

/// The records of one kind in a pack from some offset on.
fn records_of(pack: Arc<Pack>, kind: Kind, mut offset: usize) -> impl Iterator<Item = Record> + Send {
    std::iter::from_fn(move || {
        pack.frames(offset).find_map(|frame| {
            offset = frame.range().end;
            (frame.tag.kind == kind).then(|| pack.read(&frame))?
        })
    })
}

/// The short keys that a usage pack logs.
pub(super) fn uses_in(pack: Arc<Pack>) -> impl Iterator<Item = u64> + Send {
    let keys =
        |record: Record| record.payload.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect::<Vec<_>>();
    records_of(pack, Kind::Uses, 0).flat_map(keys)
}

/// Each recipe once, in order of first use, from an offset in one of the guest packs.
pub(super) fn first_use(catalog: Arc<Catalog>, first: usize, offset: usize) -> impl Iterator<Item = Record> + Send {
    (first..catalog.packs(Tier::Guest).len()).flat_map(move |index| {
        let catalog = catalog.clone();
        let pack = catalog.packs(Tier::Guest)[index].clone();
        records_of(pack, Kind::Recipe, if index == first { offset } else { 0 })
            .filter(move |recipe| !any_holds(&catalog.packs(Tier::Guest)[..index], recipe))
    })
}

/// Each recipe once. If there are more than `capacity`, those used most recently come first.
pub(super) fn warm_up(catalog: Arc<Catalog>, capacity: usize) -> impl Iterator<Item = Record> + Send {
    let logs = if catalog.recipe_count() > capacity { catalog.packs(Tier::Usage).to_vec() } else { Vec::new() };
    let mut recent = logs.into_iter().rev().flat_map(uses_in).fuse();
    let mut rest = first_use(catalog.clone(), 0, 0);
    let mut given = FxHashSet::default();
    std::iter::from_fn(move || {
        let used = recent.by_ref().filter(|&key| given.insert(key)).find_map(|key| catalog.locate_recipe(key));
        used.map(|(_, _, recipe)| recipe).or_else(|| rest.find(|recipe| !given.contains(&short(recipe.key))))
    })
}

/// Up to `count` recipes that followed one in its latest run if the index knows, or else in its first.
pub(super) fn after(catalog: Arc<Catalog>, index: Option<&Index>, short_key: u64, count: usize) -> Vec<Record> {
    // Links from different runs can form a loop.
    let mut seen = FxHashSet::from_iter([short_key]);
    let chain = std::iter::successors(Some(short_key), |&key| index?.successor(key).filter(|&next| seen.insert(next)));
    let latest: Vec<_> = chain.skip(1).take(count).filter_map(|key| Some(catalog.locate_recipe(key)?.2)).collect();
    match catalog.locate_recipe(short_key) {
        Some((pack, frame, _)) if latest.is_empty() => {
            first_use(catalog.clone(), pack, frame.range().end).take(count).collect()
        }
        _ => latest,
    }
}

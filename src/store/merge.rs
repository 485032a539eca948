//! Rewrites some packs as one, without their duplicates and their damage, and with dictionaries that fit them all.
//!
//! The new pack is durable under its real name before any old one is deleted. A kill in between leaves records
//! stored twice, which readers expect anyway.

use std::{fs, sync::Arc};

use rustc_hash::FxHashSet;

use super::{
    catalog::any_holds,
    error::{Context, Result},
    folder::{Claim, Loose, PackName},
    order,
    pack::{Builder, Pack},
    record::{Kind, Record, Tier},
    shared::Shared,
};

/// How many records of each kind the dictionaries are made from, at most.
const SAMPLE: usize = 2048;

/// Called between steps of long work. It may sleep, and returns `false` if the work is to be given up.
pub(super) type Proceed<'a> = &'a dyn Fn() -> bool;

/// A whole pack that nobody else will append to, replace or delete.
pub(super) struct Claimed {
    pub pack: Arc<Pack>,
    _claim: Claim,
}

impl Claimed {
    pub fn of(pack: &Pack) -> Option<Self> {
        let claim = Claim::of(&pack.path())?;
        // Its writer may have added to it since we mapped it.
        Some(Self { pack: Arc::new(pack.grown().ok()?), _claim: claim })
    }

    /// Those who have it mapped go on reading it.
    pub fn delete(&self, shared: &Shared) -> Result<()> {
        shared.update(|catalog| catalog.remove(&self.pack.name));
        let _ = fs::remove_file(shared.folder.loose(Loose::Table, self.pack.name.nonce));
        fs::remove_file(self.pack.path()).context("delete", &self.pack.path())
    }
}

/// Replaces `sources`, which share a tier and an owner and are oldest first, by one pack of what `keep` accepts.
pub(super) fn merge(
    shared: &Shared,
    sources: &[Claimed],
    keep: &dyn Fn(&Record) -> bool,
    proceed: Proceed<'_>,
) -> Result<()> {
    let packs: Vec<_> = sources.iter().map(|source| source.pack.clone()).collect();
    let (Some(first), Some(last)) = (packs.first(), packs.last()) else { return Ok(()) };
    let PackName { tier, owner, .. } = first.name;
    // Recipes are ordered by their first use, and all else by its latest.
    let name = PackName::new(tier, if tier == Tier::Guest { first } else { last }.name.sequence, owner);

    let mut file = shared.folder.draft()?;
    let mut builder = Builder::trained_on(sample(&packs).take_while(|_| proceed()));
    let mut records = 0;
    for record in contents(&packs).filter(keep) {
        if !proceed() {
            return Ok(());
        }
        if !builder.has(&record) {
            builder.add(&record, |kind, key| shared.copies(kind, key));
            records += 1;
        }
        if builder.unwritten() > 1 << 20 {
            builder.drain(&file.file).context("write", file.path())?;
        }
    }
    if records > 0 {
        builder.drain(&file.file).context("write", file.path())?;
        file.publish_durably(&shared.folder.pack(&name))?;
        let merged = Pack::open(&shared.folder, name, &shared.report)?;
        if packs.iter().any(|pack| pack.was_used()) {
            merged.note_use();
        }
        // Without a table it is scanned, and the next start tries again.
        let _ = merged.save_table();
        shared.update(|catalog| catalog.insert(Arc::new(merged)));
    }
    sources.iter().try_for_each(|source| source.delete(shared))
}

/// Records spread evenly over the packs.
fn sample(packs: &[Arc<Pack>]) -> impl Iterator<Item = Record> {
    let frames = || packs.iter().flat_map(|pack| pack.frames(0).map(move |frame| (pack, frame)));
    let trained = Builder::TRAINED.into_iter().filter(|kind| packs.iter().any(|pack| pack.name.tier == kind.tier()));
    trained.flat_map(move |kind: Kind| {
        let of_kind = move || frames().filter(move |(_, frame)| frame.tag.kind == kind);
        of_kind().step_by(of_kind().count() / SAMPLE + 1).filter_map(|(pack, frame)| pack.read(&frame))
    })
}

/// What the packs say between them, said once but for spare copies.
fn contents(packs: &[Arc<Pack>]) -> Box<dyn Iterator<Item = Record> + '_> {
    if packs.iter().all(|pack| pack.name.tier == Tier::Usage) {
        let mut seen = FxHashSet::default();
        let uses: Vec<_> =
            packs.iter().rev().cloned().flat_map(order::uses_in).filter(|&key| seen.insert(key)).collect();
        return Box::new(order::log(&uses).collect::<Vec<_>>().into_iter());
    }
    let new_in = move |index: usize| packs[index].records().filter(move |record| !any_holds(&packs[..index], record));
    Box::new((0..packs.len()).flat_map(new_in))
}

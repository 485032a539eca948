//! The packs that one process reads.

use std::sync::Arc;

use super::{
    error::Reporter,
    folder::{Folder, OwnerTag, PackName},
    pack::{Frame, Pack},
    record::{Kind, Record, Tier, short},
};
use crate::model::Id;

/// The packs of each tier, oldest first. It is replaced, never changed, so a reader keeps what it began with.
#[derive(Clone, Default)]
pub(super) struct Catalog {
    tiers: [Vec<Arc<Pack>>; Tier::ALL.len()],
    /// Packs that could not be opened, which the host has been told of.
    unreadable: Vec<PackName>,
}

impl Catalog {
    /// Opens each pack in `folder` that is not yet listed.
    pub fn discover(&mut self, folder: &Folder, report: &Reporter) {
        /// A listing is repeated only if another process changed the folder during it.
        const ATTEMPTS: usize = 16;
        for tier in Tier::ALL {
            let mut names = folder.packs(tier);
            for attempt in 1..=ATTEMPTS {
                let unknown = names.iter().filter(|name| self.named(name).is_none() && !self.unreadable.contains(name));
                let opened: Vec<_> = unknown.map(|&name| (name, Pack::open(folder, name, report))).collect();
                // A merge publishes its pack before it deletes any, so a listing that holds still is complete.
                let before = std::mem::replace(&mut names, folder.packs(tier));
                if before == names || attempt == ATTEMPTS {
                    for (name, pack) in opened {
                        match pack {
                            Ok(pack) => self.insert(Arc::new(pack)),
                            Err(error) => {
                                self.unreadable.push(name);
                                report(error);
                            }
                        }
                    }
                    break;
                }
            }
        }
    }

    pub fn packs(&self, tier: Tier) -> &[Arc<Pack>] {
        &self.tiers[tier as usize]
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Pack>> {
        self.tiers.iter().flatten()
    }

    pub fn named(&self, name: &PackName) -> Option<&Arc<Pack>> {
        self.packs(name.tier).iter().find(|pack| pack.name == *name)
    }

    /// Adds a pack, in place of any earlier mapping of it.
    pub fn insert(&mut self, pack: Arc<Pack>) {
        self.remove(&pack.name);
        let packs = &mut self.tiers[pack.name.tier as usize];
        packs.insert(packs.partition_point(|other| other.name.order() < pack.name.order()), pack);
    }

    pub fn remove(&mut self, name: &PackName) {
        self.tiers[name.tier as usize].retain(|pack| pack.name != *name);
    }

    /// The records under a key, from the newest pack to the oldest. Two packs may hold the same one.
    pub fn find(&self, kind: Kind, key: Id) -> impl Iterator<Item = Record> {
        self.packs(kind.tier()).iter().rev().flat_map(move |pack| pack.find(kind, key).inspect(|_| pack.note_use()))
    }

    /// Whether `owner` has stored this very record. Another owner's copy may go stale first, and does not count.
    pub fn holds(&self, record: &Record, owner: Option<OwnerTag>) -> bool {
        let packs = self.packs(record.kind.tier()).iter().filter(|pack| pack.name.owner == owner);
        any_holds(packs, record)
    }

    /// The first copy of the recipe whose key starts with `short_key`, and where it is.
    pub fn locate_recipe(&self, short_key: u64) -> Option<(usize, Frame<'_>, Record)> {
        self.packs(Tier::Guest).iter().enumerate().find_map(|(index, pack)| {
            let mut found =
                pack.candidates(Kind::Recipe, short_key).filter_map(|it| Some((index, it, pack.read(&it)?)));
            found.find(|(_, _, recipe)| short(recipe.key) == short_key)
        })
    }

    /// Counts twice a recipe that two processes stored at the same time, until their packs are merged.
    pub fn recipe_count(&self) -> usize {
        self.packs(Tier::Guest).iter().map(|pack| pack.recipe_count()).sum()
    }
}

/// Whether any of `packs` has a readable copy of `record`.
pub(super) fn any_holds<'a>(packs: impl IntoIterator<Item = &'a Arc<Pack>>, record: &Record) -> bool {
    packs.into_iter().any(|pack| pack.find(record.kind, record.key).any(|stored| stored == *record))
}

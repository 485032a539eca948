//! What the store's callers and its threads share.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use dashmap::DashMap;
use parking_lot::{RwLock, RwLockUpgradableReadGuard};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::{
    catalog::Catalog,
    error::Reporter,
    folder::{Folder, OwnerTag},
    index::Index,
    record::{Kind, Record},
};
use crate::model::Id;

pub(super) struct Shared {
    pub folder: Folder,
    pub report: Reporter,
    pub pending: Pending,
    /// Empty until the keeper has opened it, and for good if it cannot.
    pub index: RwLock<Option<Arc<Index>>>,
    catalog: RwLock<Arc<Catalog>>,
}

impl Shared {
    pub fn open(folder: Folder, report: Reporter) -> Self {
        let mut catalog = Catalog::default();
        catalog.discover(&folder, &report);
        Self {
            folder,
            report,
            pending: Pending::default(),
            index: RwLock::default(),
            catalog: RwLock::new(Arc::new(catalog)),
        }
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.read().clone()
    }

    /// Each readable record under `key`, as many times as it is there.
    pub fn copies(&self, kind: Kind, key: Id) -> Vec<Record> {
        let mut copies: Vec<_> = self.pending.find(kind, key).collect();
        copies.extend(self.catalog().find(kind, key));
        copies
    }

    /// Readers go on with the old catalog while `change` runs.
    pub fn update(&self, change: impl FnOnce(&mut Catalog)) {
        let current = self.catalog.upgradable_read();
        let mut catalog = Catalog::clone(&current);
        change(&mut catalog);
        // Unmapping is slow, so the old catalog is dropped after the lock.
        let _old = std::mem::replace(&mut *RwLockUpgradableReadGuard::upgrade(current), Arc::new(catalog));
    }
}

/// A record on its way to the disk.
#[derive(PartialEq)]
pub(super) struct Put {
    pub record: Record,
    pub owner: Option<OwnerTag>,
}

/// The records that have been put and are not yet in the catalog.
///
/// One leaves only after the catalog has it, so a reader that looks here first cannot miss it.
#[derive(Default)]
pub(super) struct Pending {
    records: DashMap<(Kind, Id), SmallVec<[Arc<Put>; 1]>, FxBuildHasher>,
    /// Roughly the memory that they take; 0 only if there are none.
    bytes: AtomicUsize,
}

fn weight(put: &Put) -> usize {
    size_of::<Put>() + put.record.payload.len()
}

impl Pending {
    /// `None` if the same is already waiting.
    pub fn insert(&self, put: Put) -> Option<Arc<Put>> {
        let mut values = self.records.entry((put.record.kind, put.record.key)).or_default();
        if values.iter().any(|value| **value == put) {
            return None;
        }
        self.bytes.fetch_add(weight(&put), Ordering::Release);
        values.push(Arc::new(put));
        values.last().cloned()
    }

    pub fn remove(&self, put: &Arc<Put>) {
        self.records.remove_if_mut(&(put.record.kind, put.record.key), |_, values| {
            values.retain(|value| !Arc::ptr_eq(value, put));
            values.is_empty()
        });
        self.bytes.fetch_sub(weight(put), Ordering::Release);
    }

    /// Gives back the room that a burst of puts took.
    pub fn shrink(&self) {
        self.records.shrink_to_fit();
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(Ordering::Acquire)
    }

    pub fn find(&self, kind: Kind, key: Id) -> impl Iterator<Item = Record> {
        let values = (self.bytes() > 0).then(|| self.records.get(&(kind, key)).map(|values| values.clone()));
        values.flatten().into_iter().flatten().map(|put| put.record.clone())
    }
}

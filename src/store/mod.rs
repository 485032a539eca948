//! Records on disk, safe from crashes, damage and other processes. It knows nothing of Vulkan.
//!
//! Append-only, checksummed packs are the truth; each process writes its own. All else in the folder is derived from
//! them and rebuilt when it fails a check. `docs/storage.md` specifies the format.

mod catalog;
mod crumbs;
pub(crate) mod error;
mod folder;
mod index;
mod keeper;
mod merge;
mod order;
mod pack;
mod record;
mod service;
mod shared;
mod tools;
mod upkeep;
pub(crate) mod varint;
mod writer;

#[cfg(test)]
mod tests;

use std::{io, path::Path, sync::Arc, time::Duration};

use crossbeam::channel;

use self::{
    crumbs::Crumbs,
    error::{Context, Result},
    folder::Folder,
    record::{MAX_PAYLOAD, MAX_REFS, Tier, short},
    service::Service,
    shared::{Put, Shared},
    writer::{Flush, Inbox, Writer},
};
pub(crate) use self::{
    crumbs::Guard,
    record::{Kind, Owner, Record},
};
pub use self::{
    error::StoreError,
    tools::{Collected, Damage, KindStats, Stats, Transferred, Verification, export, gc, import, stats, verify},
};
use crate::model::Id;

/// The version of the format of cache folders and archives that this release writes.
pub const FORMAT: u32 = 1;

/// An open cache folder. Dropping it stores all that was put.
pub(crate) struct Store {
    shared: Arc<Shared>,
    inbox: Arc<Inbox>,
    crumbs: Crumbs,
    // They stop in this order.
    writer: Option<Service<Flush>>,
    _keeper: Option<Service<()>>,
}

impl Store {
    /// Maps the folder's packs, and reads none of them. A folder that is missing, full or read-only is no error: the
    /// store runs from memory, tells `on_problem` once, and writes when it can.
    ///
    /// # Errors
    /// A newer release wrote the folder, or no thread can be started.
    pub fn open(path: impl AsRef<Path>, on_problem: impl Fn(StoreError) + Send + Sync + 'static) -> Result<Self> {
        let path = path.as_ref();
        let shared = Arc::new(Shared::open(Folder::open(path)?, Arc::new(on_problem)));
        let inbox = Arc::<Inbox>::default();
        let (writer, kept) = (Writer::new(shared.clone(), inbox.clone()), shared.clone());
        let writer = Service::start("vkiln-writer", Duration::MAX, move |flushes| writer.run(flushes));
        // sled can hang for ever as it closes on a disk that has just filled.
        let keeper = Service::start("vkiln-keeper", Duration::from_secs(3), move |closing| keeper::run(&kept, closing));
        let (writer, _keeper) =
            writer.and_then(|writer| Ok((Some(writer), Some(keeper?)))).context("start a thread for", path)?;
        Ok(Self { crumbs: Crumbs::open(&shared.folder), shared, inbox, writer, _keeper })
    }

    /// Opens a folder that must exist, and never changes it. What is put stays in memory.
    #[cfg(feature = "fossilize")]
    pub fn open_to_read(path: &Path) -> Result<Self> {
        let shared = Arc::new(tools::open_existing(path)?);
        Ok(Self {
            crumbs: Crumbs::new(&shared.folder, Vec::new()),
            shared,
            inbox: Arc::default(),
            writer: None,
            _keeper: None,
        })
    }

    /// Queues a record for the writer thread, which drops it if it is already stored. Reads see it at once.
    /// Derived records have an owner, and are collected with it.
    pub fn put(&self, record: Record, owner: Option<Owner>) {
        let (kind, bytes, references) = (record.kind, record.payload.len(), record.refs.len());
        if bytes > MAX_PAYLOAD || references > MAX_REFS {
            return (self.shared.report)(StoreError::TooLarge { kind: kind.name(), bytes, references });
        }
        debug_assert!(record.is_true_to_key());
        let owner = owner.filter(|_| kind.tier() != Tier::Guest).map(Into::into);
        if let Some(put) = self.shared.pending.insert(Put { record, owner }) {
            self.inbox.puts.push(put);
        }
    }

    /// Puts a guest record, and waits for the writer if it has fallen far behind.
    pub fn put_in_bulk(&self, record: Record) -> Result<()> {
        self.put(record, None);
        if self.shared.pending.bytes() > 16 << 20 { self.flush() } else { Ok(()) }
    }

    /// A record under `key`, with its bytes verified.
    pub fn get(&self, kind: Kind, key: Id) -> Option<Record> {
        self.shared.pending.find(kind, key).next().or_else(|| self.shared.catalog().find(kind, key).next())
    }

    /// Each different record under `key`.
    pub fn get_all(&self, kind: Kind, key: Id) -> Vec<Record> {
        let mut records = Vec::new();
        for record in self.shared.copies(kind, key) {
            if !records.contains(&record) {
                records.push(record);
            }
        }
        records
    }

    /// Whether a readable record has `key`.
    pub fn contains(&self, kind: Kind, key: Id) -> bool {
        self.get(kind, key).is_some()
    }

    /// Each recipe on disk, once, in order of first use. If there are more than `capacity`, the ones that were used
    /// most recently come first.
    pub fn recipes(&self, capacity: usize) -> impl Iterator<Item = Record> + Send + use<> {
        order::warm_up(self.shared.catalog(), capacity)
    }

    /// Whether no guest record has been written yet.
    pub fn is_new(&self) -> bool {
        self.shared.catalog().packs(Tier::Guest).is_empty()
    }

    /// At least as many as [`Self::recipes`] gives; more only after damage, or if two processes stored the same one.
    pub fn recipe_count(&self) -> usize {
        self.shared.catalog().recipe_count()
    }

    /// Up to `count` recipes that followed this one when it was last used or, while the index is shut, first used.
    /// It may read the disk, so it is for a worker to call.
    pub fn recipes_after(&self, key: Id, count: usize) -> Vec<Record> {
        let (catalog, index) = (self.shared.catalog(), self.shared.index.read().clone());
        order::after(catalog, index.as_deref(), short(key), count)
    }

    /// Notes that the game used a recipe. Only the first call for each counts.
    pub fn touch(&self, recipe: Id) {
        self.inbox.uses.push(short(recipe));
    }

    /// Returns when all that was put before is safe from a loss of power.
    ///
    /// # Errors
    /// The folder cannot be written. The records stay in memory, and are written when it can.
    pub fn flush(&self) -> Result<()> {
        let (reply, outcome) = channel::bounded(1);
        self.writer.as_ref().and_then(|writer| writer.send(reply)).and_then(|()| outcome.recv().ok()).unwrap_or_else(
            || Err(io::Error::other("no thread is writing")).context("write to", self.shared.folder.path()),
        )
    }

    /// Marks a call as in flight. If the process dies before the guard is dropped, `id` gets a strike.
    pub fn watch(&self, id: Id) -> Guard<'_> {
        self.crumbs.watch(id)
    }

    /// How many processes have died while watching `id`, since it was last acquitted.
    pub fn strikes(&self, id: Id) -> u32 {
        self.crumbs.strikes(id)
    }

    /// Forgets the strikes of `id`.
    pub fn acquit(&self, id: Id) {
        self.crumbs.acquit(id);
    }
}

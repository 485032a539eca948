//! The thread that compresses records and appends them to this process's packs.
//!
//! It works in rounds. Each stores and syncs the guest tier first and then spends a bounded time on the rest, so a
//! backlog of derived data never holds back a recipe. When the folder fails, records wait in memory and each later
//! round tries again.

use std::{
    collections::{VecDeque, hash_map::Entry},
    fs::File,
    io::Write,
    sync::Arc,
    time::{Duration, Instant},
};

use crossbeam::channel::{Receiver, Sender};
use crossbeam::queue::SegQueue;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    error::{Context, Result},
    folder::{Draft, OwnerTag, PackName},
    order,
    pack::{self, Builder, Pack},
    record::Tier,
    shared::{Put, Shared},
};

/// The pause between rounds, and the time that one may spend on a tier. A kill loses about two of these.
const ROUND: Duration = Duration::from_millis(200);
/// The pause after a round that failed.
const RETRY: Duration = Duration::from_secs(1);
/// How much is encoded before it is written.
const BATCH_BYTES: usize = 4 << 20;
/// While the folder fails, derived records are let go once all that waits takes this much memory.
const BACKLOG_BYTES: usize = 64 << 20;
/// A growing pack gets a new table when this many records, and an eighth of all, lack one. That bounds the scan at
/// the start after a crash.
const UNTABLED: usize = 2048;

/// What callers hand to the writer. They wake nobody: the next round finds it.
#[derive(Default)]
pub(super) struct Inbox {
    pub puts: SegQueue<Arc<Put>>,
    /// The short keys of recipes that were used.
    pub uses: SegQueue<u64>,
}

/// Asks for everything to be made durable, and takes the outcome.
pub(super) type Flush = Sender<Result<()>>;

/// A pack that this process is appending to.
struct OpenPack {
    name: PackName,
    file: Draft,
    builder: Builder,
    /// Records that are in the builder, and not yet in the catalog.
    unpublished: Vec<Arc<Put>>,
    synced: usize,
    /// A sync has failed. The system may have dropped those pages, and would not say so again.
    suspect: bool,
}

impl OpenPack {
    fn create(shared: &Shared, tier: Tier, owner: Option<OwnerTag>) -> Result<Self> {
        let sequence = shared.folder.packs(tier).last().map_or(1, |last| last.sequence.saturating_add(1));
        let name = PackName::new(tier, sequence, owner);
        let (mut file, mut builder) = (shared.folder.draft()?, Builder::new());
        builder.drain(&file.file).context("write to", shared.folder.path())?;
        file.publish(&shared.folder.pack(&name))?;
        Ok(Self { name, file, builder, unpublished: Vec::new(), synced: 0, suspect: false })
    }

    /// Writes what is in the builder, and lets readers see it.
    fn publish(&mut self, shared: &Shared) -> Result<()> {
        if self.unpublished.is_empty() {
            return Ok(());
        }
        self.builder.drain(&self.file.file).context("write", self.file.path())?;
        let pack = Arc::new(match shared.catalog().named(&self.name) {
            Some(earlier) => earlier.grown()?,
            None => Pack::open(&shared.folder, self.name, &shared.report)?,
        });
        // Scans the new frames here, so that no reader has to.
        let untabled = pack.untabled();
        shared.update(|catalog| catalog.insert(pack.clone()));
        self.unpublished.drain(..).for_each(|put| shared.pending.remove(&put));
        if untabled >= UNTABLED.max(pack.record_count() / 8) {
            self.sync()?;
            self.save_table(shared);
        }
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        let written = self.builder.len() - self.builder.unwritten();
        if self.synced < written {
            self.file.file.sync_data().inspect_err(|_| self.suspect = true).context("sync", self.file.path())?;
            if std::mem::replace(&mut self.synced, written) == 0 {
                self.file.sync_name();
            }
        }
        Ok(())
    }

    /// A pack is read without its table if this fails.
    fn save_table(&self, shared: &Shared) {
        if let Some(pack) = shared.catalog().named(&self.name).filter(|pack| pack.untabled() > 0) {
            let _ = pack.save_table();
        }
    }
}

pub(super) struct Writer {
    shared: Arc<Shared>,
    inbox: Arc<Inbox>,
    queues: [VecDeque<Arc<Put>>; Tier::ALL.len()],
    open: FxHashMap<(Tier, Option<OwnerTag>), OpenPack>,
    logged: FxHashSet<u64>,
    /// Whether the packs of other processes, which ours may refer to, are known to be on the disk.
    others_synced: bool,
    /// Whether packs may be missing from the folder that the catalog has.
    restoring: bool,
    failing: bool,
}

impl Writer {
    pub fn new(shared: Arc<Shared>, inbox: Arc<Inbox>) -> Self {
        let (queues, open, logged) = Default::default();
        Self { shared, inbox, queues, open, logged, others_synced: false, restoring: false, failing: false }
    }

    /// Runs until `flushes` is closed.
    pub fn run(mut self, flushes: &Receiver<Flush>) {
        loop {
            let idle = self.queues.iter().all(VecDeque::is_empty);
            let pause = if self.failing { RETRY } else { ROUND * u32::from(idle) };
            match flushes.recv_timeout(pause) {
                Ok(reply) => drop(reply.send(self.reporting(Self::flush))),
                Err(error) if error.is_timeout() => drop(self.reporting(Self::round)),
                Err(_) => break,
            }
        }
        if self.reporting(Self::flush).is_ok() {
            self.open.values().for_each(|pack| pack.save_table(&self.shared));
        }
    }

    /// Tells the host of the first failure in each run of them.
    fn reporting(&mut self, work: fn(&mut Self) -> Result<()>) -> Result<()> {
        self.collect();
        let outcome = work(self);
        if let Err(error) = &outcome {
            if !self.failing {
                (self.shared.report)(error.clone());
            }
            self.shed();
        }
        self.failing = outcome.is_err();
        outcome
    }

    fn collect(&mut self) {
        let uses = std::iter::from_fn(|| self.inbox.uses.pop()).take(self.inbox.uses.len());
        let uses: Vec<_> = uses.filter(|&key| self.logged.insert(key)).collect();
        let log = order::log(&uses).filter_map(|record| self.shared.pending.insert(Put { record, owner: None }));
        for put in std::iter::from_fn(|| self.inbox.puts.pop()).take(self.inbox.puts.len()).chain(log) {
            self.queues[put.record.kind.tier() as usize].push_back(put);
        }
    }

    /// Drops the newest derived records, which nothing older refers to, while too much waits.
    fn shed(&mut self) {
        for tier in [Tier::Driver, Tier::Spirv] {
            while self.shared.pending.bytes() > BACKLOG_BYTES
                && let Some(put) = self.queues[tier as usize].pop_back()
            {
                self.shared.pending.remove(&put);
            }
        }
    }

    fn round(&mut self) -> Result<()> {
        if !self.failing && self.queues.iter().all(VecDeque::is_empty) {
            return Ok(());
        }
        self.prepare_folder()?;
        self.store(Tier::Guest, Instant::now() + ROUND)?;
        self.sync(Tier::Guest)?;
        let deadline = Instant::now() + ROUND;
        [Tier::Usage, Tier::Spirv, Tier::Driver].into_iter().try_for_each(|tier| self.store(tier, deadline))?;
        if self.shared.pending.bytes() == 0 {
            self.queues.iter_mut().for_each(VecDeque::shrink_to_fit);
            self.shared.pending.shrink();
        }
        Ok(())
    }

    /// Stores all that was put before the call, however much is put during it.
    fn flush(&mut self) -> Result<()> {
        let mut owed = self.queues.each_ref().map(VecDeque::len);
        loop {
            let before = self.queues.each_ref().map(VecDeque::len);
            self.round()?;
            for ((owed, before), queue) in owed.iter_mut().zip(before).zip(&self.queues) {
                *owed = owed.saturating_sub(before.saturating_sub(queue.len()));
            }
            if owed == [0; Tier::ALL.len()] {
                return Tier::ALL.into_iter().try_for_each(|tier| self.sync(tier));
            }
            self.collect();
        }
    }

    /// Makes the folder. If it has vanished, puts back the packs that are still mapped: new records refer to them.
    fn prepare_folder(&mut self) -> Result<()> {
        let shared = self.shared.clone();
        let folder = &shared.folder;
        if self.failing {
            // A drive may have been mounted, with a store of its own on it.
            folder.check_format()?;
            shared.update(|catalog| catalog.discover(folder, &shared.report));
            self.others_synced = false;
        }
        let lost = self.open.values().filter(|pack| pack.suspect || !pack.file.path().exists());
        let lost: Vec<_> = lost.map(|pack| pack.name).collect();
        self.restoring |= !lost.is_empty() || !folder.is_marked();
        if self.restoring {
            folder.mark()?;
            for pack in shared.catalog().all().filter(|pack| lost.contains(&pack.name) || !pack.path().exists()) {
                let mut file = folder.draft()?;
                file.file.write_all(pack.bytes()).context("write", &pack.path())?;
                file.publish_durably(&pack.path())?;
            }
            lost.iter().for_each(|name| self.abandon(&(name.tier, name.owner)));
            self.restoring = false;
        }
        Ok(())
    }

    /// Stops appending to a pack. What readers cannot yet see in it goes into the next.
    fn abandon(&mut self, key: &(Tier, Option<OwnerTag>)) {
        for put in self.open.remove(key).into_iter().flat_map(|pack| pack.unpublished).rev() {
            self.queues[key.0 as usize].push_front(put);
        }
    }

    fn store(&mut self, tier: Tier, deadline: Instant) -> Result<()> {
        loop {
            self.open.values_mut().filter(|it| it.name.tier == tier).try_for_each(|it| it.publish(&self.shared))?;
            if self.queues[tier as usize].is_empty() || Instant::now() > deadline {
                return Ok(());
            }
            self.encode_batch(tier, deadline)?;
        }
    }

    fn encode_batch(&mut self, tier: Tier, deadline: Instant) -> Result<()> {
        let (shared, queue) = (&self.shared, &mut self.queues[tier as usize]);
        let catalog = shared.catalog();
        while let Some(put) = queue.front() {
            if tier != Tier::Usage && catalog.holds(&put.record, put.owner) {
                shared.pending.remove(put);
                queue.pop_front();
                continue;
            }
            let key = (tier, put.owner);
            if let Some(full) = self.open.get_mut(&key).filter(|pack| pack.builder.len() >= pack::FULL) {
                full.publish(shared)?;
                full.sync()?;
                full.save_table(shared);
                self.open.remove(&key);
            }
            let pack = match self.open.entry(key) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(OpenPack::create(shared, tier, put.owner)?),
            };
            pack.builder.add(&put.record, |kind, key| shared.copies(kind, key));
            pack.unpublished.extend(queue.pop_front());
            if pack.builder.unwritten() >= BATCH_BYTES || Instant::now() > deadline {
                break;
            }
        }
        Ok(())
    }

    fn sync(&mut self, tier: Tier) -> Result<()> {
        if !std::mem::replace(&mut self.others_synced, true) {
            // A record is not written again if another process has it, so that copy must be as durable as ours.
            for pack in self.shared.catalog().packs(Tier::Guest) {
                let _ = File::open(pack.path()).and_then(|file| file.sync_data());
            }
        }
        self.open.values_mut().filter(|pack| pack.name.tier == tier).try_for_each(OpenPack::sync)
    }
}

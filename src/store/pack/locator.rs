//! Where a pack's records are: its table for the front, and a scan for whatever the table does not cover.

use hashbrown::HashTable;

use super::{
    HEADER, body, frame,
    mapping::Mapping,
    table::{self, Candidates, Entry, Summary, Table},
};
use crate::store::record::{Kind, short};

pub(super) struct Locator {
    table: Option<Table>,
    scanned: HashTable<Entry>,
    /// Of the table and the scan together.
    pub summary: Summary,
    /// How much of the pack has been looked at. What lies past `summary.end` was not a whole frame.
    seen: usize,
}

fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Locator {
    pub fn new(table: Option<Table>) -> Self {
        let summary = table.as_ref().map_or(Summary { end: HEADER.len(), ..Summary::default() }, |table| table.summary);
        Self { table, scanned: HashTable::new(), summary, seen: summary.end }
    }

    pub fn covers(&self, pack: &[u8]) -> bool {
        self.seen >= pack.len()
    }

    /// Scans what is not yet covered, and says whether it met no damage. A partial last frame is not damage: its
    /// writer may be at work.
    pub fn catch_up(&mut self, pack: &Mapping) -> bool {
        let (mut sound, mut found) = (true, Vec::new());
        while let Some(frame) = frame::next(pack, self.summary.end) {
            let key = body::key(pack, &frame);
            sound &= frame.offset == self.summary.end && key.is_some();
            self.summary.end = frame.range().end;
            if let Some(key) = key {
                found.push(Entry { hash: Entry::hash_of(frame.tag.kind, short(key)), offset: frame.offset as u32 });
                self.summary.records += 1;
                self.summary.recipes += usize::from(frame.tag.kind == Kind::Recipe);
            }
        }
        // In a loop of its own the cache misses overlap. Within the scan they made a large pack dearer for each record.
        self.scanned.reserve(found.len(), |entry| spread(entry.hash));
        for entry in found {
            self.scanned.insert_unique(spread(entry.hash), entry, |entry| spread(entry.hash));
        }
        self.seen = self.seen.max(pack.len());
        sound
    }

    /// Offsets in file order, or `None` if the table is damaged.
    pub fn find(&self, hash: u32) -> Option<Candidates> {
        let mut found = self.table.as_ref().map_or(Some(Candidates::new()), |table| table.find(hash))?;
        found.extend(self.scanned.iter_hash(spread(hash)).filter(|entry| entry.hash == hash).map(|entry| entry.offset));
        found.sort_unstable();
        Some(found)
    }

    /// How many records the next process to open the pack would have to scan.
    pub fn unsaved(&self) -> usize {
        self.scanned.len()
    }

    /// A table of all that is covered, or `None` if the present one is damaged.
    pub fn build_table(&self, nonce: u64) -> Option<Vec<u8>> {
        let mut entries = self.table.as_ref().map_or(Some(Vec::new()), Table::entries)?;
        entries.extend(&self.scanned);
        Some(table::build(&entries, self.summary, nonce))
    }
}

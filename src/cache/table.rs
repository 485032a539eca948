//! A context's own table of the draws that it has seen.
//!
//! It probes linearly, and the first load gives the entry's address. A SwissTable reads its control bytes first, and
//! its probe is not inlined around a host's `Guest`; together that was a quarter of a hit.

use super::{checks::Checks, draw::Draw, key::Key};

/// A draw that a context has seen. Entries with one key differ in their guest answers.
#[repr(align(64))]
pub(super) struct Entry {
    pub key: Key,
    pub checks: Checks,
    pub draw: Draw,
}

const _: () = assert!(size_of::<Entry>() <= 128, "an entry is two cache lines");

/// An entry with the hash of its key.
type Bucket = (u64, Box<Entry>);

/// Its length is a power of two, and at least half of it is empty. A position is valid until the next insertion.
pub(super) struct Table {
    buckets: Box<[Option<Bucket>]>,
    entries: usize,
}

impl Table {
    pub fn new() -> Self {
        Self::with_buckets(1024)
    }

    fn with_buckets(count: usize) -> Self {
        Self { buckets: (0..count).map(|_| None).collect(), entries: 0 }
    }

    /// The position of the first entry with `key` that `accepts`.
    #[inline(always)]
    pub fn find(&self, key: Key, accepts: impl Fn(&Entry) -> bool) -> Option<usize> {
        let (hash, mask) = (key.hash64(), self.buckets.len() - 1);
        let mut position = hash as usize & mask;
        loop {
            let (known, entry) = self.buckets[position].as_ref()?;
            if *known == hash && entry.key == key && accepts(entry) {
                return Some(position);
            }
            position = (position + 1) & mask;
        }
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> &Entry {
        &self.buckets[position].as_ref().expect("a position is used before the table changes").1
    }

    /// Returns the entry's position.
    pub fn insert(&mut self, entry: Entry) -> usize {
        // A collision costs a mispredicted branch, so a table that is small anyway is kept emptier.
        let spread = if self.buckets.len() < 1 << 15 { 8 } else { 2 };
        if self.entries * spread >= self.buckets.len() {
            let old = std::mem::replace(self, Self::with_buckets(2 * self.buckets.len()));
            old.buckets.into_iter().flatten().for_each(|bucket| _ = self.place(bucket));
        }
        self.place((entry.key.hash64(), Box::new(entry)))
    }

    fn place(&mut self, bucket: Bucket) -> usize {
        let mask = self.buckets.len() - 1;
        let mut position = bucket.0 as usize & mask;
        while self.buckets[position].is_some() {
            position = (position + 1) & mask;
        }
        self.buckets[position] = Some(bucket);
        self.entries += 1;
        position
    }
}

//! The hash table kept beside each pack, which finds a record without reading or checking anything else.
//!
//! It is a row of 64-byte blocks, each ending in its own XXH3-64, so opening one costs the same at any size. The
//! first is the [`Summary`]. Each of the others has seven entries, used from the front; an entry that finds its
//! block full goes to the next.

use memmap2::Mmap;
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::store::record::Kind;

const SLOTS: usize = 7;
type Block = [u8; 64];
type Words = [u64; SLOTS];

/// The offsets of the frames that may have some key.
pub(super) type Candidates = SmallVec<[u32; 4]>;

/// Where a frame is. No frame is at offset 0, so an entry is never all zeros.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub hash: u32,
    pub offset: u32,
}

impl Entry {
    pub fn hash_of(kind: Kind, short_key: u64) -> u32 {
        ((short_key ^ kind as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
    }

    fn from_word(word: u64) -> Self {
        Self { hash: (word >> 32) as u32, offset: word as u32 }
    }

    fn word(self) -> u64 {
        u64::from(self.hash) << 32 | u64::from(self.offset)
    }
}

/// What is known of the front of a pack.
#[derive(Clone, Copy, Default)]
pub(super) struct Summary {
    /// Where the last frame ends.
    pub end: usize,
    pub records: usize,
    pub recipes: usize,
}

pub(super) struct Table {
    bytes: Mmap,
    /// The pack's nonce, which seeds the checks so that no other pack's table passes them.
    nonce: u64,
    pub summary: Summary,
}

impl Table {
    pub fn open(bytes: Mmap, nonce: u64) -> Option<Self> {
        let mut table = Self { bytes, nonce, summary: Summary::default() };
        let [length, end, records, recipes, ..] = table.block(0)?.map(|word| word as usize);
        table.summary = Summary { end, records, recipes };
        (length == table.bytes.len() && table.buckets() > 0 && recipes <= records && records <= end).then_some(table)
    }

    fn buckets(&self) -> usize {
        self.bytes.len() / size_of::<Block>() - 1
    }

    fn block(&self, index: usize) -> Option<Words> {
        let block: &Block = self.bytes.as_chunks().0.get(index)?;
        let [words @ .., stored] = bytemuck::cast::<Block, [u64; 8]>(*block).map(u64::from_le);
        (stored == check(block, self.nonce, index)).then_some(words)
    }

    /// `None` if the table is damaged.
    pub fn find(&self, hash: u32) -> Option<Candidates> {
        let mut found = Candidates::new();
        for bucket in probe(hash, self.buckets()) {
            let words = self.block(1 + bucket)?;
            found.extend(entries(words).filter(|entry| entry.hash == hash).map(|entry| entry.offset));
            if words[SLOTS - 1] == 0 {
                break;
            }
        }
        Some(found)
    }

    /// `None` if the table is damaged.
    pub fn entries(&self) -> Option<Vec<Entry>> {
        let mut all = Vec::with_capacity(self.buckets() * SLOTS);
        for bucket in 0..self.buckets() {
            all.extend(entries(self.block(1 + bucket)?));
        }
        Some(all)
    }
}

/// The bytes of a table, five sevenths full.
pub(super) fn build(entries: &[Entry], summary: Summary, nonce: u64) -> Vec<u8> {
    let buckets = entries.len() / 5 + 1;
    let mut blocks = vec![[0u64; 8]; 1 + buckets];
    let header = [size_of_val(&blocks[..]), summary.end, summary.records, summary.recipes];
    blocks[0][..header.len()].copy_from_slice(&header.map(|number| (number as u64).to_le()));
    for entry in entries {
        let free = |bucket: usize| Some((bucket, blocks[1 + bucket][..SLOTS].iter().position(|&word| word == 0)?));
        let (bucket, slot) = probe(entry.hash, buckets).find_map(free).expect("there are more slots than entries");
        blocks[1 + bucket][slot] = entry.word().to_le();
    }
    for (index, block) in blocks.iter_mut().enumerate() {
        block[SLOTS] = check(bytemuck::cast_ref(block), nonce, index).to_le();
    }
    bytemuck::cast_slice(&blocks).to_vec()
}

fn check(block: &Block, nonce: u64, index: usize) -> u64 {
    xxh3_64_with_seed(&block[..size_of::<Words>()], nonce.wrapping_add(index as u64))
}

fn entries(words: Words) -> impl Iterator<Item = Entry> {
    words.into_iter().take_while(|&word| word != 0).map(Entry::from_word)
}

fn probe(hash: u32, buckets: usize) -> impl Iterator<Item = usize> {
    let home = ((u64::from(hash) * buckets as u64) >> 32) as usize;
    (home..buckets).chain(0..home)
}

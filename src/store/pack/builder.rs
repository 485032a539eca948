//! Turns records into the bytes of a pack.

use std::io::{self, Write};

use rustc_hash::FxHashMap;

use super::{HEADER, body, compress::Compressor, mapping};
use crate::{
    model::Id,
    store::record::{Kind, Record, Tier},
};

/// Guest code or a part gets a spare copy when this many records of a pack refer to it.
const MANY: u8 = 8;

pub(in crate::store) struct Builder {
    /// The end of the pack, which has not reached its file.
    unwritten: Vec<u8>,
    written: usize,
    /// The offset of each record that a later one could refer to.
    offsets: FxHashMap<(Kind, Id), u32>,
    /// How many guest records refer to each, until that is [`MANY`].
    referrers: FxHashMap<(Kind, Id), u8>,
    compressor: Compressor,
}

impl Builder {
    /// The kinds that get dictionaries.
    pub const TRAINED: [Kind; 4] = super::compress::TRAINED;

    pub fn new() -> Self {
        Self {
            unwritten: HEADER.to_vec(),
            written: 0,
            offsets: FxHashMap::default(),
            referrers: FxHashMap::default(),
            compressor: Compressor::default(),
        }
    }

    /// A builder whose dictionaries are made at once, from a sample of what it will be given.
    pub fn trained_on(sample: impl Iterator<Item = Record>) -> Self {
        let mut builder = Self::new();
        for dictionary in builder.compressor.settle(sample) {
            builder.add_dictionary(&dictionary);
        }
        builder
    }

    pub fn len(&self) -> usize {
        self.written + self.unwritten.len()
    }

    pub fn unwritten(&self) -> usize {
        self.unwritten.len()
    }

    /// Whether it has this record already. It knows only of those that others can refer to.
    pub fn has(&self, record: &Record) -> bool {
        self.offsets.contains_key(&(record.kind, record.key))
    }

    /// `copies` gives each copy that the store has of a record.
    pub fn add(&mut self, record: &Record, copies: impl Fn(Kind, Id) -> Vec<Record>) {
        let compressed = self.compress(record);
        self.add_frame(record, compressed.as_deref());
        let Some(kind) = record.kind.dependency().filter(|kind| kind.tier() == Tier::Guest) else { return };
        for &key in &record.refs {
            let referrers = self.referrers.entry((kind, key)).or_default();
            *referrers = referrers.saturating_add(1);
            if *referrers == MANY {
                self.add_spare(kind, key, &copies(kind, key));
            }
        }
    }

    /// Makes a record outlive damage to any one frame. The spare refers to others by key, and so needs no other frame.
    fn add_spare(&mut self, kind: Kind, key: Id, copies: &[Record]) {
        let original = self.offsets.get(&(kind, key)).copied();
        if let Some(offset) = original {
            self.add_frame(&mapping::alias(kind, offset as usize, key), None);
        }
        let sound = copies.iter().find(|copy| copy.is_true_to_key());
        if let Some(record) = sound.filter(|_| original.is_some() || copies.len() == 1) {
            let (compressed, offset) = (self.compress(record), self.len());
            body::write(&mut self.unwritten, offset, record, compressed.as_deref(), |_| None);
        }
    }

    fn compress(&mut self, record: &Record) -> Option<Vec<u8>> {
        let (compressed, dictionary) = self.compressor.compress(record);
        if let Some(dictionary) = dictionary {
            self.add_dictionary(&dictionary);
        }
        compressed
    }

    /// Twice, because so many records would be lost with it.
    fn add_dictionary(&mut self, dictionary: &Record) {
        let (compressed, _) = self.compressor.compress(dictionary);
        self.add_frame(dictionary, compressed.as_deref());
        self.add_frame(dictionary, compressed.as_deref());
    }

    fn add_frame(&mut self, record: &Record, compressed: Option<&[u8]>) {
        let offset = self.len();
        let locate = |key| self.offsets.get(&(record.kind.dependency()?, key)).map(|&offset| offset as usize);
        body::write(&mut self.unwritten, offset, record, compressed, locate);
        if record.kind.is_dependency() {
            self.offsets.insert((record.kind, record.key), offset as u32);
        }
    }

    /// Appends what is unwritten to `file`. After a failure, the next call goes on from the byte where this stopped.
    pub fn drain(&mut self, mut file: impl Write) -> io::Result<()> {
        while !self.unwritten.is_empty() {
            match file.write(&self.unwritten) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(count) => {
                    self.unwritten.drain(..count);
                    self.written += count;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        self.unwritten.shrink_to(64 << 10);
        Ok(())
    }
}

//! Turns records into the bytes of a pack.

use std::io::{self, Write};

use rustc_hash::FxHashMap;

use super::{HEADER, body, compress::Compressor};
use crate::{
    model::Id,
    store::record::{Kind, Record},
};

pub(in crate::store) struct Builder {
    /// The end of the pack, which has not reached its file.
    unwritten: Vec<u8>,
    written: usize,
    /// The offset of each record that a later one could refer to.
    offsets: FxHashMap<(Kind, Id), u32>,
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

    pub fn add(&mut self, record: &Record) {
        let (compressed, dictionary) = self.compressor.compress(record);
        if let Some(dictionary) = dictionary {
            self.add_dictionary(&dictionary);
        }
        self.add_frame(record, compressed.as_deref());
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
        if Kind::ALL.iter().any(|kind| kind.dependency() == Some(record.kind)) {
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

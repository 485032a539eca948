//! A pack's bytes, and the keys of its widely shared frames, which outlive damage to those frames.
//!
//! A reference names a frame by its place. So that one flipped byte cannot cost every recipe its key, a frame that
//! many refer to gets an alias: a record that says which key lies at that place.

use std::{ops::Deref, sync::OnceLock};

use memmap2::Mmap;
use rustc_hash::FxHashMap;

use super::{HEADER, frame};
use crate::{
    model::Id,
    store::record::{Kind, Record},
};

/// The record that says that the frame at `offset` holds `key`.
pub(super) fn alias(kind: Kind, offset: usize, key: Id) -> Record {
    Record::keyed(Kind::Alias, kind.auxiliary_key(offset as u32), &[], key.0.to_vec())
}

pub(super) struct Mapping {
    bytes: Mmap,
    /// Gathered when a reference first meets damage.
    aliases: OnceLock<FxHashMap<Id, Id>>,
}

impl Mapping {
    pub fn new(bytes: Mmap) -> Self {
        Self { bytes, aliases: OnceLock::new() }
    }

    /// The key that the frame at `offset` had, if it has an alias.
    pub fn aliased_key(&self, kind: Kind, offset: usize) -> Option<Id> {
        self.aliases.get_or_init(|| self.gather()).get(&kind.auxiliary_key(offset as u32)).copied()
    }

    fn gather(&self) -> FxHashMap<Id, Id> {
        let frames = std::iter::successors(frame::next(self, HEADER.len()), |it| frame::next(self, it.range().end));
        let aliases = frames.filter(|frame| frame.tag.kind == Kind::Alias);
        aliases.filter_map(|frame| Some((Id(*frame.body.first_chunk()?), Id(*frame.body.last_chunk()?)))).collect()
    }
}

impl Deref for Mapping {
    type Target = Mmap;

    fn deref(&self) -> &Mmap {
        &self.bytes
    }
}

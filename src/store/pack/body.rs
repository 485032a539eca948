//! What a frame holds.
//!
//! ```text
//! [key:16]  [reference count:u8]  references  payload
//! ```
//!
//! The key is left out where hashing the short, plain body gives it. A reference is a varint: the distance back to
//! the frame that it names, or 0 followed by a key if that frame is in another pack.

use super::{
    frame::{self, Frame, SHORT_BODY, Tag},
    mapping::Mapping,
};
use crate::{
    model::Id,
    store::{
        record::{Record, Refs},
        varint,
    },
};

/// Appends the frame for `record` that belongs at `offset`. `locate` finds a dependency in the same pack.
pub(super) fn write(
    out: &mut Vec<u8>,
    offset: usize,
    record: &Record,
    compressed: Option<&[u8]>,
    locate: impl Fn(Id) -> Option<usize>,
) {
    let count = record.refs.len() as u8;
    let tag = Tag { kind: record.kind, compressed: compressed.is_some(), refs: count.min(Tag::MANY_REFS) };
    let mut front = Vec::with_capacity(64);
    front.extend(record.key.0);
    if tag.refs == Tag::MANY_REFS {
        front.push(count);
    }
    for &key in &record.refs {
        match locate(key) {
            Some(target) => varint::write(&mut front, (offset - target) as u32),
            None => front.extend([0].into_iter().chain(key.0)),
        }
    }
    let payload = compressed.unwrap_or(&record.payload);
    let keyless = &front[size_of::<Id>()..];
    let front = if stores_key(tag, keyless.len() + payload.len() > SHORT_BODY) { &front } else { keyless };
    frame::write(out, offset, tag, front, payload);
}

fn stores_key(tag: Tag, long: bool) -> bool {
    long || tag.compressed || !tag.kind.is_content_addressed()
}

/// A body taken apart, with its references turned into keys.
pub(super) struct Body<'a> {
    pub key: Id,
    pub refs: Refs,
    pub payload: &'a [u8],
}

impl<'a> Body<'a> {
    /// Fails if a frame that it refers to is damaged and has no alias.
    pub fn parse(pack: &Mapping, frame: &Frame<'a>) -> Option<Self> {
        let mut bytes = frame.body;
        let stored = if stores_key(frame.tag, frame.is_long()) { Some(take_key(&mut bytes)?) } else { None };
        let count = if frame.tag.refs == Tag::MANY_REFS { *bytes.split_off_first()? } else { frame.tag.refs };
        let mut refs = Refs::new();
        for _ in 0..count {
            refs.push(match varint::read(&mut bytes)? {
                0 => take_key(&mut bytes)?,
                distance => {
                    let (kind, offset) = (frame.tag.kind.dependency()?, frame.offset.checked_sub(distance as usize)?);
                    // Insisting on the kind also bounds this recursion.
                    let target = Frame::at(pack, offset).filter(|target| target.tag.kind == kind);
                    target.and_then(|target| key(pack, &target)).or_else(|| pack.aliased_key(kind, offset))?
                }
            });
        }
        Some(Self { key: stored.unwrap_or_else(|| Record::key_of(frame.tag.kind, &refs, bytes)), refs, payload: bytes })
    }
}

/// The key of a frame, for which no long payload is read.
pub(super) fn key(pack: &Mapping, frame: &Frame<'_>) -> Option<Id> {
    if stores_key(frame.tag, frame.is_long()) {
        frame.body.first_chunk().copied().map(Id)
    } else {
        Body::parse(pack, frame).map(|body| body.key)
    }
}

fn take_key(bytes: &mut &[u8]) -> Option<Id> {
    bytes.split_off(..size_of::<Id>())?.try_into().ok().map(Id)
}

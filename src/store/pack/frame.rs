//! The checksummed envelope of each record in a pack.
//!
//! ```text
//! short:  tag:u8  length:u8 (0 to 254)                   body  check:u32
//! long:   tag:u8  0xff  length:u32  head check:u32       body  check:u32
//! ```
//!
//! Each check is the low half of XXH3-64 seeded with the frame's offset, so a frame is valid at one place only, and
//! a reader that meets damage finds the next one by trying each byte. `check` covers all before it. `head check`
//! covers the tag, the length and the key that a long body starts with: a long frame can be named or stepped over
//! without reading it, and no false start makes the search hash more than 256 bytes.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::store::record::Kind;

/// The longest body of a short frame.
pub(super) const SHORT_BODY: usize = 254;
const LONG: u8 = 0xff;
const LONG_HEAD: usize = 10;

/// The first byte of a frame: the kind in bits 0 to 3, compression in bit 4, and a count of references above.
#[derive(Clone, Copy)]
pub(in crate::store) struct Tag {
    pub kind: Kind,
    pub compressed: bool,
    /// The number of references, or [`Self::MANY_REFS`] if the body gives it.
    pub refs: u8,
}

impl Tag {
    pub const MANY_REFS: u8 = 7;

    fn parse(byte: u8) -> Option<Self> {
        Some(Self { kind: Kind::from_number(byte & 0xf)?, compressed: byte & 0x10 != 0, refs: byte >> 5 })
    }

    fn byte(self) -> u8 {
        self.kind as u8 | u8::from(self.compressed) << 4 | self.refs << 5
    }
}

fn check(bytes: &[u8], offset: usize) -> [u8; 4] {
    (xxh3_64_with_seed(bytes, offset as u64) as u32).to_le_bytes()
}

fn head_check(head: &[u8; 6], key: &[u8; 16], offset: usize) -> [u8; 4] {
    let mut bytes = [0; 22];
    bytes[..6].copy_from_slice(head);
    bytes[6..].copy_from_slice(key);
    check(&bytes, offset)
}

/// Appends the frame that belongs at `offset`. Its body is `front`, which in a long frame holds the key, then `rest`.
pub(super) fn write(out: &mut Vec<u8>, offset: usize, tag: Tag, front: &[u8], rest: &[u8]) {
    let (start, length) = (out.len(), front.len() + rest.len());
    if length <= SHORT_BODY {
        out.extend([tag.byte(), length as u8]);
    } else {
        let [a, b, c, d] = (length as u32).to_le_bytes();
        let head = [tag.byte(), LONG, a, b, c, d];
        out.extend(head);
        out.extend(head_check(&head, front.first_chunk().expect("a long body starts with its key"), offset));
    }
    out.extend_from_slice(front);
    out.extend_from_slice(rest);
    out.extend(check(&out[start..], offset));
}

/// A frame whose tag, length and key can be trusted.
#[derive(Clone, Copy)]
pub(in crate::store) struct Frame<'a> {
    pub offset: usize,
    pub tag: Tag,
    /// In a long frame, only the key is verified until [`Self::is_intact`] has said so.
    pub body: &'a [u8],
    whole: &'a [u8],
}

enum Fault {
    /// A long frame starts here, and the pack ends inside it.
    Cut,
    Invalid,
}

impl<'a> Frame<'a> {
    pub fn at(pack: &'a [u8], offset: usize) -> Option<Self> {
        Self::parse(pack, offset).ok()
    }

    fn parse(pack: &'a [u8], offset: usize) -> Result<Self, Fault> {
        let Some(bytes @ &[tag, length, ..]) = pack.get(offset..) else { return Err(Fault::Invalid) };
        let tag = Tag::parse(tag).ok_or(Fault::Invalid)?;
        let (start, length, fault) = match length {
            LONG => (LONG_HEAD, Self::long_length(bytes, offset).ok_or(Fault::Invalid)?, Fault::Cut),
            short => (2, usize::from(short), Fault::Invalid),
        };
        let whole = bytes.get(..length.saturating_add(start + 4)).ok_or(fault)?;
        let frame = Self { offset, tag, body: &whole[start..start + length], whole };
        if frame.is_long() || frame.passes_check() { Ok(frame) } else { Err(Fault::Invalid) }
    }

    fn long_length(bytes: &[u8], offset: usize) -> Option<usize> {
        let (head, bytes) = bytes.split_first_chunk::<6>()?;
        let (stored, bytes) = bytes.split_first_chunk::<4>()?;
        let length = u32::from_le_bytes(*head.last_chunk()?) as usize;
        (length > SHORT_BODY && *stored == head_check(head, bytes.first_chunk()?, offset)).then_some(length)
    }

    fn passes_check(&self) -> bool {
        self.whole.split_last_chunk().is_some_and(|(bytes, stored)| *stored == check(bytes, self.offset))
    }

    pub fn is_long(&self) -> bool {
        self.body.len() > SHORT_BODY
    }

    /// Whether every byte is as it was written.
    pub fn is_intact(&self) -> bool {
        !self.is_long() || self.passes_check()
    }

    /// The kind of its record, or for an auxiliary one the kind that it serves.
    pub fn served_kind(&self) -> Kind {
        let served = self.body.first().filter(|_| self.tag.kind.is_auxiliary());
        served.and_then(|&number| Kind::from_number(number)).unwrap_or(self.tag.kind)
    }

    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.whole.len()
    }
}

/// The first frame that starts at `from` or after it.
pub(super) fn next(pack: &[u8], from: usize) -> Option<Frame<'_>> {
    for offset in from..pack.len() {
        match Frame::parse(pack, offset) {
            Ok(frame) => return Some(frame),
            Err(Fault::Cut) => break,
            Err(Fault::Invalid) => {}
        }
    }
    None
}

/// Whether the bytes from `offset` on are the start of a frame, or the zeros that a loss of power can leave.
pub(super) fn is_unfinished(pack: &[u8], offset: usize) -> bool {
    let bytes = &pack[offset..];
    match *bytes {
        [tag, LONG, ..] if Tag::parse(tag).is_some() => {
            bytes.len() < LONG_HEAD + 16 || matches!(Frame::parse(pack, offset), Err(Fault::Cut))
        }
        [tag, length, ..] if Tag::parse(tag).is_some() => bytes.len() < usize::from(length) + 6,
        _ => bytes.len() == 1 || bytes.iter().all(|&byte| byte == 0),
    }
}

//! Where each guest driver keeps texture handles and buffer addresses.

use std::ops::Range;

use super::program::{BANK_BYTES, BANKS, GuestDriver};
use crate::shader::{Place, Stage};

/// What the elements of a driver's table are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    Textures,
    Images,
    /// 64-bit addresses, each followed by a size or not.
    Addresses {
        sized: bool,
    },
}

/// A table that the driver fills.
#[derive(Clone)]
pub struct Table {
    pub contents: Contents,
    pub offsets: Range<u32>,
    pub stride: u32,
}

impl GuestDriver {
    /// The bank whose words a texture instruction's immediate numbers.
    pub(super) fn handle_bank(self) -> u8 {
        if self == Self::Nvn { 2 } else { 0 }
    }

    /// The bank that the host binds and in which the compiler keeps the program's literals, if there is one.
    pub(super) fn literal_bank(self) -> Option<u8> {
        (self == Self::Nvn).then_some(1)
    }

    /// Whether its tables have one stride whatever the code does. A table of NVN may also be read as single words.
    pub(super) fn has_fixed_strides(self) -> bool {
        self == Self::Deko3d
    }

    /// Whether the first two words of bank 0 are the generic addresses of shared and local memory.
    pub(super) fn has_windows(self) -> bool {
        self == Self::Cuda
    }

    /// Whether it has tables of buffer addresses.
    pub(super) fn has_buffer_addresses(self) -> bool {
        self != Self::Cuda
    }

    /// One more than the last bank that the driver binds.
    pub(super) fn banks(self, stage: Stage) -> u8 {
        if stage == Stage::Compute { 8 } else { BANKS }
    }

    /// The driver's table that `place` lies in, if any.
    pub(super) fn table_at(self, stage: Stage, place: Place) -> Option<Table> {
        let offset = u32::from(place.offset);
        let table = |contents, start, count, stride| Table { contents, offsets: start..start + count * stride, stride };
        let found = match (self, place.bank) {
            (Self::Deko3d, 0) => {
                let base = [0x10, 0x1b0, 0x350, 0x4f0, 0x690, 0xa0][stage as usize];
                match offset.checked_sub(base) {
                    Some(..0x80) => table(Contents::Textures, base, 32, 4),
                    Some(0x80..0xa0) => table(Contents::Images, base + 0x80, 8, 4),
                    Some(_) => table(Contents::Addresses { sized: true }, base + 0xa0, 16, 16),
                    // A compute program has banks for only six of its uniform buffers, and addresses for all.
                    None if stage == Stage::Compute => table(Contents::Addresses { sized: false }, 0x20, 16, 8),
                    None => return None,
                }
            }
            // Five tables of sixteen buffers, one after another.
            (Self::Nvn, 0) if (0x110..0x610).contains(&offset) => {
                table(Contents::Addresses { sized: true }, (offset - 0x10) / 0x100 * 0x100 + 0x10, 16, 16)
            }
            (Self::Nvn, 2) => table(Contents::Textures, 0, BANK_BYTES / 8, 8),
            _ => return None,
        };
        found.offsets.contains(&offset).then_some(found)
    }
}

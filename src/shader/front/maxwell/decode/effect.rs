//! How much an instruction moves, and which registers it writes.

use super::{Field, Instruction, Op, PT, RZ};

impl Instruction {
    /// How many bytes a load or a store moves.
    pub fn bytes(&self) -> u32 {
        [1, 1, 2, 2, 4, 8, 16, 16][self.get(Field::Size) as usize]
    }

    /// Whether it loads less than a word and extends its sign.
    pub fn is_signed_part(&self) -> bool {
        matches!(self.get(Field::Size), 1 | 3)
    }

    /// Whether it is an atomic operation on 64 bits.
    pub fn is_wide_atomic(&self) -> bool {
        self.has(Field::Wide) || self.get(Field::SharedType) >= 2 || matches!(self.get(Field::AtomicType), 2 | 5 | 7)
    }

    /// The channels that a short texture form gives; none if its fields mean nothing.
    pub fn short_mask(&self) -> u32 {
        const MASKS: [[u32; 8]; 2] = [[1, 2, 4, 8, 3, 9, 10, 12], [7, 11, 13, 14, 15, 0, 0, 0]];
        match self.op() {
            Op::Tld4s => 15,
            _ => MASKS[usize::from(self.get(Field::D2) != RZ)][self.get(Field::Channels) as usize],
        }
    }

    /// Whether a short texture form gives halves.
    pub fn gives_halves(&self) -> bool {
        self.has(Field::Half) || self.encodes(Field::Single) && !self.has(Field::Single)
    }

    /// The predicate in which an image access says whether it met a sparse texel that is not resident.
    pub fn fault_predicate(&self) -> u32 {
        if self.encodes(Field::Pd) { self.get(Field::Pd) } else { PT ^ self.get(Field::Fault) }
    }

    /// Every register that it may write.
    pub fn destinations(&self) -> impl Iterator<Item = u32> + use<> {
        const WIDE: u32 = 3;
        let (first, second) = match self.op() {
            Op::St | Op::Stg | Op::Stl | Op::Sts | Op::Ast | Op::Sust => (0, 0),
            Op::Texs | Op::Tlds | Op::Tld4s if self.gives_halves() => (1, 1),
            Op::Texs | Op::Tlds | Op::Tld4s => {
                let channels = self.short_mask().count_ones();
                (channels.min(2), channels.saturating_sub(2))
            }
            Op::Dadd | Op::Dmul | Op::Dfma | Op::Dmnmx => (2, 0),
            Op::Ald => (self.get(Field::Words) + 1, 0),
            _ if self.encodes(Field::Size) => (self.bytes().div_ceil(4), 0),
            _ if self.encodes(Field::Mask) || self.encodes(Field::Rgba) => {
                ((self.get(Field::Mask) | self.get(Field::Rgba)).count_ones(), 0)
            }
            _ if self.get(Field::ToFloat) == WIDE || self.get(Field::ToInt) == WIDE => (2, 0),
            _ => (u32::from(self.encodes(Field::D)) << u32::from(self.is_wide_atomic()), 0),
        };
        let run = |field, count| self.get(field)..RZ.min(self.get(field) + count);
        run(Field::D, first).chain(run(Field::D2, second))
    }
}

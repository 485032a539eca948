//! The key of a draw: the indices of its interned program and state, in 16 bytes.

use std::hash::{Hash, Hasher};

/// Where one index lies in a [`Key`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    word: usize,
    shift: u32,
    bits: u32,
    /// What its index names, in the plural.
    pub name: &'static str,
}

impl Field {
    pub const PROGRAM: Self = Self { word: 0, shift: 0, bits: 26, name: "the number of programs" };
    /// Not an index: whether the alpha test is on, which specializes optimised pipelines.
    pub const ALPHA_TEST: Self = Self { word: 0, shift: 26, bits: 1, name: "the alpha test" };
    pub const TARGET: Self = Self { word: 0, shift: 27, bits: 16, name: "the number of targets" };
    pub const VERTEX_INPUT: Self = Self { word: 0, shift: 43, bits: 21, name: "the number of vertex inputs" };
    pub const RASTER: Self = Self { word: 1, shift: 0, bits: 21, name: "the number of raster states" };
    pub const DEPTH_STENCIL: Self = Self { word: 1, shift: 21, bits: 21, name: "the number of depth states" };
    pub const BLEND: Self = Self { word: 1, shift: 42, bits: 22, name: "the number of blend states" };

    /// The index that names nothing, and the limit on how many there may be.
    #[inline]
    pub const fn none(self) -> u32 {
        (1 << self.bits) - 1
    }
}

/// Index 0 of each group of state is its default. The words change whole, so a lookup right after a change reads them
/// straight from the store buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Key([u64; 2]);

impl Key {
    /// Names nothing in any field.
    pub const NONE: Self = Self([u64::MAX; 2]);

    #[inline]
    pub fn get(self, field: Field) -> u32 {
        (self.0[field.word] >> field.shift) as u32 & field.none()
    }

    #[inline]
    pub fn set(&mut self, field: Field, index: u32) {
        let word = &mut self.0[field.word];
        *word = *word & !(u64::from(field.none()) << field.shift) | u64::from(index) << field.shift;
    }

    #[inline]
    pub fn with(mut self, field: Field, index: u32) -> Self {
        self.set(field, index);
        self
    }

    #[inline]
    pub fn masked(self, mask: Self) -> Self {
        Self([self.0[0] & mask.0[0], self.0[1] & mask.0[1]])
    }

    #[inline]
    pub fn hash64(self) -> u64 {
        fold(self.0)
    }
}

/// One folded multiply, as in wyhash. The constants are digits of pi.
#[inline]
pub fn fold([first, second]: [u64; 2]) -> u64 {
    let product = u128::from(first ^ 0x243f_6a88_85a3_08d3) * u128::from(second ^ 0x1319_8a2e_0370_7344);
    product as u64 ^ (product >> 64) as u64
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.hash64());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fields_tile_the_key() {
        use Field as F;
        let fields = [F::PROGRAM, F::ALPHA_TEST, F::TARGET, F::VERTEX_INPUT, F::RASTER, F::DEPTH_STENCIL, F::BLEND];
        assert_eq!(fields.iter().fold(Key::default(), |key, &field| key.with(field, field.none())), Key::NONE);
        for field in fields {
            let key = Key::default().with(field, field.none());
            assert!(fields.iter().all(|&other| key.get(other) == if other == field { field.none() } else { 0 }));
        }
    }
}

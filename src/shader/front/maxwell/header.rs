//! The 80 bytes before a graphics program, as NVIDIA's "Shader Program Header Specification" lays them out.

use serde::{Deserialize, Serialize};

use crate::shader::{Primitive, Stage};

/// How a fragment program's input varies over a primitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variation {
    Flat,
    Perspective,
    ScreenLinear,
}

/// A program header. Attributes are named by their *slot*: their address divided by 16, four components to a slot.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Header([u32; 20]);

impl Header {
    pub const BYTES: usize = 0x50;
    const INPUT_MAP: u32 = 0x14 * 8;
    const OUTPUT_MAP: u32 = 0x32 * 8;
    /// The maps of a non-pixel program have a bit for each word below this slot.
    const MAPPED_SLOTS: u32 = 0x3c;

    pub fn read(bytes: &[u8; Self::BYTES]) -> Self {
        Self(std::array::from_fn(|word| u32::from_le_bytes(bytes.as_chunks().0[word])))
    }

    /// The header of a vertex stage that runs `first` and then `self`.
    pub fn after(mut self, first: Self) -> Self {
        self.0[1] = self.local_bytes().max(first.local_bytes());
        self.0[2] = 0;
        self.0.iter_mut().zip(first.0).skip(Self::INPUT_MAP as usize / 32).for_each(|(word, more)| *word |= more);
        self
    }

    pub fn stage(&self) -> Option<Stage> {
        use Stage::*;
        // Type 0 is the first of two vertex programs; the layout tells it from a header of zeros.
        let stages = [Vertex, Vertex, TessControl, TessEval, Geometry, Fragment];
        stages.get(self.bits(10, 4) as usize).copied().filter(|_| self.bits(0, 5) != 0)
    }

    /// Whether a geometry program only adds to the primitive that it is given.
    pub fn passes_through(&self) -> bool {
        self.bits(24, 1) != 0
    }

    pub fn local_bytes(&self) -> u32 {
        self.bits(0x04 * 8, 24) + self.bits(0x08 * 8, 24)
    }

    /// The output patch size, or the number of geometry invocations.
    pub fn threads(&self) -> u32 {
        self.bits(0x0b * 8, 8)
    }

    pub fn output_topology(&self) -> Option<Primitive> {
        match self.bits(0x0f * 8, 4) {
            1 => Some(Primitive::Points),
            6 => Some(Primitive::Lines),
            7 => Some(Primitive::Triangles),
            _ => None,
        }
    }

    pub fn max_output_vertices(&self) -> u32 {
        self.bits(0x10 * 8, 12)
    }

    /// One past the last slot of patch attributes that a tessellation control program writes.
    pub fn patch_slots(&self) -> u32 {
        self.bits(0x07 * 8, 8).div_ceil(4)
    }

    /// The components of a slot that a non-pixel program reads.
    pub fn inputs(&self, slot: u32) -> u32 {
        if slot < Self::MAPPED_SLOTS { self.bits(Self::INPUT_MAP + slot * 4, 4) } else { 0 }
    }

    /// The components of a slot that a non-pixel program writes.
    pub fn outputs(&self, slot: u32) -> u32 {
        if slot < Self::MAPPED_SLOTS { self.bits(Self::OUTPUT_MAP + slot * 4, 4) } else { 0 }
    }

    /// How one component of a fragment program's varying is interpolated, if the program reads it.
    pub fn variation(&self, slot: u32, component: u32) -> Option<Variation> {
        let byte = match slot {
            0x08..0x2a => 0x18 + slot - 0x08,
            0x30..0x3a => 0x3c + slot - 0x30,
            _ => return None,
        };
        let variations = [None, Some(Variation::Flat), Some(Variation::Perspective), Some(Variation::ScreenLinear)];
        variations[self.bits(byte * 8 + component * 2, 2) as usize]
    }

    /// The components of a slot of clip distances that a fragment program reads; none of any other slot.
    pub fn clip_inputs(&self, slot: u32) -> u32 {
        if matches!(slot, 0x2c | 0x2d) { self.bits(0x3a * 8 + (slot - 0x2c) * 4, 4) } else { 0 }
    }

    /// The components of a render target that a fragment program writes.
    pub fn target_components(&self, target: u32) -> u32 {
        self.bits(0x48 * 8 + target * 4, 4)
    }

    pub fn writes_sample_mask(&self) -> bool {
        self.bits(0x4c * 8, 1) != 0
    }

    pub fn writes_depth(&self) -> bool {
        self.bits(0x4c * 8 + 1, 1) != 0
    }

    /// A field that lies within one word.
    fn bits(&self, first: u32, width: u32) -> u32 {
        self.0[first as usize / 32] >> (first % 32) & ((1 << width) - 1)
    }
}

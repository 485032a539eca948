//! Builds programs from listings: on each line a word, then what nvdisasm makes of it.

use vkiln::shader::Stage;

pub const EXIT: u64 = 0xe300_0000_0007_000f;
pub const NOP: u64 = 0x50b0_0000_0007_0f00;
const SCHEDULE: u64 = 0x001f_8000_fc00_07e0;

pub fn words(listing: &str) -> Vec<u64> {
    let first = listing.lines().filter_map(|line| line.split_whitespace().next());
    first.map(|word| u64::from_str_radix(word, 16).unwrap()).collect()
}

/// Instructions in groups of three, each after a scheduling word.
pub fn grouped(instructions: &[u64]) -> Vec<u8> {
    let groups = instructions.chunks(3).flat_map(|three| [&[SCHEDULE], three, &[NOP; 2]].concat().into_iter().take(4));
    groups.flat_map(u64::to_le_bytes).collect()
}

/// A program header, whose maps the methods fill in. An attribute's slot is its address divided by 16.
#[derive(Clone)]
pub struct Header(pub [u8; 0x50]);

impl Header {
    pub fn of(stage: Stage) -> Self {
        let layout = if stage == Stage::Fragment { 2 } else { 1 };
        Self([0; 0x50]).with(0, layout | 3 << 5 | (stage as u32 + 1) << 10)
    }

    /// Sets the bits of `value`, from bit `first` on.
    pub fn with(mut self, first: usize, value: u32) -> Self {
        (0..32)
            .filter(|bit| value >> bit & 1 != 0)
            .for_each(|bit| self.0[(first + bit) / 8] |= 1 << ((first + bit) % 8));
        self
    }

    pub fn reads(self, slot: usize) -> Self {
        self.with(0x14 * 8 + slot * 4, 15)
    }

    pub fn writes(self, slot: usize) -> Self {
        self.with(0x32 * 8 + slot * 4, 15)
    }

    /// A fragment program that reads a location flat and writes the first target.
    pub fn fragment(location: usize) -> Self {
        Self::of(Stage::Fragment).with((0x18 + location) * 8, 0x55).with(0x48 * 8, 15)
    }

    /// The program as it lies in memory.
    pub fn before(&self, instructions: &[u64]) -> Vec<u8> {
        [&self.0[..], &grouped(instructions)].concat()
    }
}

/// A DKSH file of one program, whose entry is at the start of `section`.
pub fn dksh(stage: u32, details: &[u32], section: &[u8], data: &[u8]) -> Vec<u8> {
    let sizes = [section.len(), data.len()].map(|size| size as u32);
    let file = [u32::from_le_bytes(*b"DKSH"), 24, 256, sizes[0] + sizes[1], 24, 1];
    let mut control = [&file[..], &[stage, 0, 32, sizes[0], sizes[1], 0], details].concat();
    control.resize(64, 0);
    [bytemuck::cast_slice(&control), section, data].concat()
}

/// A compute program of 64 threads, with 1 KiB of shared memory and 64 bytes of local memory.
pub fn compute_dksh(instructions: &[u64], data: &[u8]) -> Vec<u8> {
    dksh(5, &[64, 1, 1, 1024, 64], &grouped(instructions), data)
}

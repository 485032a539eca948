//! Builds programs from listings, translates them, and checks the modules.

use std::{path::Path, process::Command};

use base64::prelude::*;
use serde_json::Value;
use vkiln::shader::{Answer, Asker, Code, Error, Maxwell, Options, Question, Stage, Translation, Translator};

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

pub fn base64<T: bytemuck::Pod>(values: &[T]) -> String {
    BASE64_STANDARD.encode(bytemuck::cast_slice(values))
}

/// The code of each shader of one of the project's packs.
pub fn pack_code(pack: &str) -> Vec<Code> {
    let bytes = |member: &Value| BASE64_STANDARD.decode(member.as_str().unwrap()).unwrap();
    let shaders = crate::cli::cases(pack).into_iter().flat_map(|case| case["shaders"].as_array().unwrap().clone());
    let code = shaders.map(|shader| match shader["kernel"].as_str() {
        Some(kernel) => Maxwell::cubin(&bytes(&shader["cubin"]), kernel),
        None => Maxwell::dksh(&bytes(&shader["dksh"])),
    });
    code.map(Result::unwrap).collect()
}

/// A translation, and the questions that it asked.
pub fn translate(
    code: &Code,
    options: &Options,
    mut oracle: impl FnMut(Question) -> Option<Answer>,
) -> Result<(Translation, Vec<Question>), Error> {
    let mut asker = Asker::new(&mut oracle);
    let translation = Maxwell.translate(code, options, &mut asker)?;
    Ok((translation, asker.into_asked().into_iter().map(|(question, _)| question).collect()))
}

/// Has spirv-val check every module in `folder`.
#[track_caller]
pub fn validate_folder(folder: &Path) {
    let output = Command::new("spirv-val").args(["--target-env", "vulkan1.3"]).arg(folder).output().expect("spirv-val");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

/// A translation that spirv-val accepts.
#[track_caller]
pub fn valid(code: &Code, options: &Options, oracle: impl FnMut(Question) -> Option<Answer>) -> Translation {
    let (translation, folder) = (translate(code, options, oracle).unwrap().0, tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("module.spv"), bytemuck::cast_slice(&translation.modules[0].words)).unwrap();
    validate_folder(folder.path());
    translation
}

/// Plays `cases` on lavapipe under validation, with these further words on the command line. All must pass.
pub fn play(cases: &[Value], words: &str) {
    let folder = tempfile::tempdir().unwrap();
    crate::cli::Vkiln::on("lavapipe", "play").words(words).arg(crate::cli::capture(folder.path(), cases)).passes();
}

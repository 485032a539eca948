//! The guest's side of a case: its constant banks and texture handles, from which an emulator answers questions.

use anyhow::{Context, Result, ensure};
use ash::vk;
use vkiln::{
    Guest,
    shader::{Answer, GuestQuestion, Place, Stage, TextureType},
};

use super::case::{Case, Table};

/// The bits of a handle that name the image. The rest name the sampler.
const IMAGE_BITS: u32 = 0xf_ffff;
/// Maxwell's instructions have five bits for a bank's number.
const BANKS: usize = 32;

#[derive(Clone, Default)]
struct StageState {
    banks: [Option<u32>; BANKS],
    tables: Vec<Table>,
}

#[derive(Clone, Copy)]
struct TextureHeader {
    handle: u32,
    kind: TextureType,
    format: vk::Format,
}

/// Live guest state. Buffers and textures are numbered by their position in the [`Case`].
#[derive(Clone)]
pub struct GuestState {
    /// The contents of each buffer that is some stage's bank.
    contents: Vec<Option<Vec<u8>>>,
    stages: [StageState; 6],
    textures: Vec<TextureHeader>,
    /// The size of a workgroup, where the launch decides it.
    pub block: Option<[u32; 3]>,
}

impl GuestState {
    /// The state before the first step of `case`.
    pub fn new(case: &Case) -> Result<Self> {
        let mut stages: [StageState; 6] = Default::default();
        let mut is_bank = vec![false; case.buffers.len()];
        for shader in &case.shaders {
            let stage = &mut stages[shader.stage as usize];
            stage.tables.clone_from(&shader.arrays);
            for (&bank, name) in &shader.banks {
                let buffer = case.buffer_index(name)?;
                *stage.banks.get_mut(usize::from(bank)).with_context(|| format!("there is no bank {bank}"))? =
                    Some(buffer as u32);
                is_bank[buffer] = true;
            }
        }
        let contents = case.buffers.values().zip(is_bank).map(|(buffer, is_bank)| {
            is_bank.then(|| {
                let mut bytes = buffer.data.to_vec();
                bytes.resize(buffer.size() as usize, 0);
                bytes
            })
        });
        let textures = case.textures.values().map(|texture| TextureHeader {
            handle: texture.handle,
            kind: TextureType { dimension: texture.kind, numeric: texture.format.numeric() },
            format: texture.format.vk,
        });
        Ok(Self { contents: contents.collect(), stages, textures: textures.collect(), block: None })
    }

    pub fn is_bank(&self, buffer: usize) -> bool {
        self.contents[buffer].is_some()
    }

    /// Follows a write to a buffer.
    pub fn write(&mut self, buffer: usize, offset: u64, data: &[u8]) -> Result<()> {
        if let Some(bytes) = &mut self.contents[buffer] {
            ensure!(offset.saturating_add(data.len() as u64) <= bytes.len() as u64, "the write overruns its buffer");
            bytes[offset as usize..][..data.len()].copy_from_slice(data);
        }
        Ok(())
    }

    /// The buffer that `stage` sees as `bank`.
    pub fn bank(&self, stage: Stage, bank: usize) -> Option<usize> {
        self.stages[stage as usize].banks.get(bank)?.map(|buffer| buffer as usize)
    }

    /// The word that lies `skip` bytes after `place`.
    pub fn word(&self, stage: Stage, place: Place, skip: usize) -> Option<u32> {
        let bytes = self.contents[self.bank(stage, place.bank.into())?].as_ref()?;
        Some(u32::from_le_bytes(*bytes.get(usize::from(place.offset) + skip..)?.first_chunk()?))
    }

    /// The texture whose image `handle` names.
    pub fn image(&self, handle: u32) -> Option<usize> {
        self.texture(handle, IMAGE_BITS)
    }

    /// The texture whose sampler `handle` names.
    pub fn sampler(&self, handle: u32) -> Option<usize> {
        self.texture(handle, !IMAGE_BITS)
    }

    fn texture(&self, handle: u32, mask: u32) -> Option<usize> {
        let matching = |mask| self.textures.iter().position(|texture| (texture.handle ^ handle) & mask == 0);
        matching(u32::MAX).or_else(|| matching(mask))
    }

    /// The elements from `place` to the end of the table that holds it.
    fn table(&self, stage: Stage, place: Place) -> Option<Table> {
        let tables = || self.stages[stage as usize].tables.iter().filter(|table| table.bank == place.bank);
        let index_in = |table: &Table| place.offset.checked_sub(table.offset)?.checked_div(table.stride);
        let table = tables().find(|table| index_in(table).is_some_and(|index| index < table.count))?;
        let skipped = index_in(table)?;
        // Compilers fold a constant into the offset. For `a[i - 1]` that lands in the table before, whose end is too soon.
        let is_last = tables().all(|other| other.offset <= table.offset || other.stride != table.stride);
        (skipped == 0 || is_last).then_some(Table { offset: place.offset, count: table.count - skipped, ..*table })
    }

    /// The texture at `place`, or the first that is bound in the table that starts there.
    fn header(&self, stage: Stage, place: Place) -> Option<&TextureHeader> {
        let element = |skip| Some(&self.textures[self.image(self.word(stage, place, skip)?)?]);
        element(0).or_else(|| {
            let table = self.table(stage, place)?;
            (1..usize::from(table.count)).find_map(|index| element(index * usize::from(table.stride)))
        })
    }
}

impl Guest for GuestState {
    fn answer(&self, stage: Stage, question: GuestQuestion) -> Answer {
        match question {
            GuestQuestion::Texture(place) | GuestQuestion::Image(place) => {
                self.header(stage, place).map(|texture| texture.kind).into()
            }
            GuestQuestion::ImageFormat(place) => {
                self.header(stage, place).map(|texture| texture.format.as_raw() as u32).into()
            }
            GuestQuestion::TableLength(place) => self.table(stage, place).map(|table| u32::from(table.count)).into(),
            GuestQuestion::Word(place) => self.word(stage, place, 0).into(),
            GuestQuestion::BlockSize(axis) => self.block.and_then(|block| block.get(usize::from(axis)).copied()).into(),
            GuestQuestion::Host(_) => Answer::UNKNOWN,
        }
    }
}

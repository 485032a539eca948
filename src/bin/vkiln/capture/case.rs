//! One case: its shaders and the resources that they use.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use ash::vk;
use serde::{Deserialize, Deserializer};
use vkiln::shader::{Dimension, Resource, Stage};

use super::{
    Format, Step,
    values::{Bytes, Deferred, from_text, maybe_named, named, one},
};

/// The most bytes that a case's buffers may hold together, and the most for one image.
const MAX_BYTES: u64 = 1 << 28;

const STAGES: [(Stage, &str); 6] = [
    (Stage::Vertex, "vert"),
    (Stage::TessControl, "tesc"),
    (Stage::TessEval, "tese"),
    (Stage::Geometry, "geom"),
    (Stage::Fragment, "frag"),
    (Stage::Compute, "comp"),
];

/// A stage's name in captures and file names.
pub fn stage_name(stage: Stage) -> &'static str {
    STAGES[stage as usize].1
}

/// Which of a case's two sets of shaders to use.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Form {
    /// Maxwell machine code, bound from the guest's constant banks
    #[default]
    Maxwell,
    /// SPIR-V, bound from the case's list of bindings
    Spirv,
}

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    pub shaders: Vec<Shader>,
    #[serde(default)]
    pub buffers: BTreeMap<String, Buffer>,
    #[serde(default)]
    pub textures: BTreeMap<String, Texture>,
    pub bindings: Option<Deferred<Vec<Binding>>>,
    pub target: Option<Target>,
    pub steps: Vec<Step>,
}

impl Case {
    /// Reads a case, and checks the sizes that the rest of the program relies on.
    pub fn parse(json: &[u8]) -> Result<Self> {
        let case: Self = serde_json::from_slice(json)?;
        ensure!(!case.shaders.is_empty(), "the case has no shader");
        ensure!(case.shaders.is_sorted_by(|a, b| a.stage < b.stage), "the shaders are not in pipeline order");
        let bytes = case.buffers.values().fold(0u64, |sum, buffer| sum.saturating_add(buffer.size()));
        ensure!(bytes <= MAX_BYTES, "the buffers hold more than {MAX_BYTES} bytes");
        for (name, texture) in &case.textures {
            texture.check().with_context(|| format!("texture {name:?}"))?;
        }
        if let Some(target) = &case.target {
            target.check().context("the target")?;
        }
        Ok(case)
    }

    /// The position of a buffer in [`Case::buffers`].
    pub fn buffer_index(&self, name: &str) -> Result<usize> {
        self.buffers.keys().position(|known| known == name).with_context(|| format!("no buffer is named {name:?}"))
    }

    /// The position of a texture in [`Case::textures`].
    pub fn texture_index(&self, name: &str) -> Result<usize> {
        self.textures.keys().position(|known| known == name).with_context(|| format!("no texture is named {name:?}"))
    }
}

#[derive(Deserialize)]
pub struct Shader {
    #[serde(deserialize_with = "stage")]
    pub stage: Stage,
    pub dksh: Option<Deferred<Bytes>>,
    pub cubin: Option<Deferred<Bytes>>,
    pub kernel: Option<String>,
    pub spirv: Option<Deferred<Bytes>>,
    #[serde(default)]
    pub banks: BTreeMap<u8, String>,
    #[serde(default)]
    pub arrays: Vec<Table>,
}

fn stage<'de, D: Deserializer<'de>>(input: D) -> Result<Stage, D::Error> {
    from_text(input, |name| {
        Ok(STAGES.iter().find(|(_, known)| *known == name).with_context(|| format!("no stage is named {name:?}"))?.0)
    })
}

/// An indexed table of handles or buffer descriptors in a constant bank.
#[derive(Clone, Copy, Deserialize)]
pub struct Table {
    pub bank: u8,
    pub offset: u16,
    pub stride: u16,
    pub count: u16,
}

#[derive(Deserialize)]
pub struct Buffer {
    #[serde(default)]
    pub data: Bytes,
    #[serde(default)]
    size: u64,
    pub address: Option<u64>,
}

impl Buffer {
    /// Its size in bytes. Those past `data` are zero.
    pub fn size(&self) -> u64 {
        self.size.max(self.data.len() as u64)
    }
}

/// What the SPIR-V form binds at one set and binding.
#[derive(Deserialize)]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
    pub resources: Vec<String>,
}

impl Binding {
    pub fn is_for(&self, resource: &Resource) -> bool {
        (self.set, self.binding) == (resource.set, resource.binding)
    }
}

#[derive(Deserialize)]
pub struct Texture {
    pub handle: u32,
    #[serde(deserialize_with = "kind")]
    pub kind: Dimension,
    pub format: Format,
    pub size: [u32; 3],
    layers: Option<u32>,
    #[serde(default = "one")]
    pub levels: u32,
    pub data: Bytes,
    #[serde(default)]
    pub storage: bool,
    #[serde(default)]
    pub sampler: Sampler,
}

fn kind<'de, D: Deserializer<'de>>(input: D) -> Result<Dimension, D::Error> {
    from_text(input, |name| {
        Ok(match name {
            "1d" => Dimension::D1,
            "2d" => Dimension::D2,
            "3d" => Dimension::D3,
            "cube" => Dimension::Cube,
            "1d_array" => Dimension::D1Array,
            "2d_array" => Dimension::D2Array,
            "cube_array" => Dimension::CubeArray,
            "buffer" => Dimension::Buffer,
            _ => bail!("no kind of texture is named {name:?}"),
        })
    })
}

impl Texture {
    pub fn layers(&self) -> u32 {
        self.layers.unwrap_or(if matches!(self.kind, Dimension::Cube | Dimension::CubeArray) { 6 } else { 1 })
    }

    pub fn level_size(&self, level: u32) -> [u32; 3] {
        self.size.map(|length| (length >> level).max(1))
    }

    /// The bytes that all layers of `level` take in `data`.
    pub fn level_bytes(&self, level: u32) -> u64 {
        let texel_bytes = self.format.bytes as u64 * u64::from(self.layers());
        self.level_size(level).iter().fold(texel_bytes, |bytes, &length| bytes.saturating_mul(length.into()))
    }

    fn check(&self) -> Result<()> {
        let ([width, height, depth], layers) = (self.size, self.layers());
        let fits_kind = match self.kind {
            Dimension::Buffer => (height, depth, layers, self.levels) == (1, 1, 1, 1),
            Dimension::D1 => (height, depth, layers) == (1, 1, 1),
            Dimension::D1Array => (height, depth) == (1, 1),
            Dimension::D2 => (depth, layers) == (1, 1),
            Dimension::D3 => layers == 1,
            Dimension::Cube => (width, depth, layers) == (height, 1, 6),
            Dimension::CubeArray => (width, depth, layers % 6) == (height, 1, 0),
            _ => depth == 1,
        };
        ensure!(
            fits_kind && layers > 0 && !self.size.contains(&0),
            "its kind cannot have the size {:?} with {layers} layers",
            self.size
        );
        let most_levels = width.max(height).max(depth).ilog2() + 1;
        ensure!((1..=most_levels).contains(&self.levels), "its size cannot have {} levels", self.levels);
        let bytes = (0..self.levels).fold(0u64, |sum, level| sum.saturating_add(self.level_bytes(level)));
        ensure!(bytes == self.data.len() as u64, "it needs {bytes} bytes of data and has {}", self.data.len());
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sampler {
    #[serde(deserialize_with = "named")]
    pub min: vk::Filter,
    #[serde(deserialize_with = "named")]
    pub mag: vk::Filter,
    #[serde(deserialize_with = "named")]
    pub mip: vk::SamplerMipmapMode,
    #[serde(deserialize_with = "named")]
    pub address: vk::SamplerAddressMode,
    #[serde(deserialize_with = "maybe_named")]
    pub compare: Option<vk::CompareOp>,
}

impl Default for Sampler {
    fn default() -> Self {
        Self {
            min: vk::Filter::NEAREST,
            mag: vk::Filter::NEAREST,
            mip: vk::SamplerMipmapMode::NEAREST,
            address: vk::SamplerAddressMode::CLAMP_TO_EDGE,
            compare: None,
        }
    }
}

#[derive(Deserialize)]
pub struct Target {
    pub size: [u32; 2],
    #[serde(default)]
    pub colors: Vec<Format>,
    pub depth: Option<Format>,
}

impl Target {
    fn check(&self) -> Result<()> {
        let texels = u64::from(self.size[0]) * u64::from(self.size[1]);
        ensure!(texels > 0, "it has no pixel");
        ensure!(self.colors.len() <= 8, "it has more than 8 colour formats");
        for format in self.colors.iter().chain(&self.depth) {
            ensure!(texels <= MAX_BYTES / format.bytes as u64, "it is larger than {MAX_BYTES} bytes");
        }
        ensure!(!self.colors.iter().any(Format::is_depth), "a colour has a depth format");
        ensure!(self.depth.iter().all(Format::is_depth), "its depth has a colour format");
        Ok(())
    }
}

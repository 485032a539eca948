//! Image types, storage formats, and the operands of an image access.

use rspirv::spirv::ImageFormat;

use super::Value;
use crate::shader::{Dimension, Numeric};

/// How an image is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageUse {
    /// By sampling and fetching.
    Sampled,
    /// By reads, writes and atomics, in this format. `Unknown` needs a feature to read, and another to write.
    Storage(ImageFormat),
    /// As an input attachment. The dimension is `D2` or `D2Multisample`.
    Attachment,
}

/// The type of an image or a texel buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageType {
    /// The type of its view.
    pub dimension: Dimension,
    /// The type of its texels.
    pub numeric: Numeric,
    /// Whether it is sampled with a depth comparison.
    pub compare: bool,
    /// How it is reached.
    pub usage: ImageUse,
}

impl ImageType {
    /// An image that is sampled without a comparison.
    pub const fn sampled(dimension: Dimension, numeric: Numeric) -> Self {
        Self { dimension, numeric, compare: false, usage: ImageUse::Sampled }
    }

    /// Whether it has layers.
    pub const fn is_arrayed(self) -> bool {
        use Dimension::*;
        matches!(self.dimension, D1Array | D2Array | CubeArray | D2MultisampleArray)
    }

    /// Whether it has several samples.
    pub const fn is_multisampled(self) -> bool {
        matches!(self.dimension, Dimension::D2Multisample | Dimension::D2MultisampleArray)
    }

    /// Whether it is sampled, and may have several levels.
    pub const fn has_levels(self) -> bool {
        matches!(self.usage, ImageUse::Sampled)
            && !self.is_multisampled()
            && !matches!(self.dimension, Dimension::Buffer)
    }

    /// Whether it is a cube, or layers of them.
    pub const fn is_cube(self) -> bool {
        matches!(self.dimension, Dimension::Cube | Dimension::CubeArray)
    }

    /// The lanes of an offset or a gradient: a coordinate without its layer.
    pub const fn axes(self) -> usize {
        match self.dimension {
            Dimension::D1 | Dimension::D1Array | Dimension::Buffer => 1,
            Dimension::D3 | Dimension::Cube | Dimension::CubeArray => 3,
            _ => 2,
        }
    }

    /// The lanes of a coordinate. A storage cube has its face and its layer in one.
    pub const fn coordinates(self) -> usize {
        let layer = self.is_arrayed() && !(self.is_cube() && matches!(self.usage, ImageUse::Storage(_)));
        self.axes() + layer as usize
    }

    /// The lanes of its size.
    pub const fn extents(self) -> usize {
        self.axes() - self.is_cube() as usize + self.is_arrayed() as usize
    }
}

/// The `VkFormat` of a storage format; 0 for `Unknown`.
pub const fn vulkan_format(format: ImageFormat) -> u32 {
    use ImageFormat::*;
    match format {
        Unknown => 0,
        R8 => 9,
        R8Snorm => 10,
        R8ui => 13,
        R8i => 14,
        Rg8 => 16,
        Rg8Snorm => 17,
        Rg8ui => 20,
        Rg8i => 21,
        Rgba8 => 37,
        Rgba8Snorm => 38,
        Rgba8ui => 41,
        Rgba8i => 42,
        Rgb10A2 => 64,
        Rgb10a2ui => 68,
        R16 => 70,
        R16Snorm => 71,
        R16ui => 74,
        R16i => 75,
        R16f => 76,
        Rg16 => 77,
        Rg16Snorm => 78,
        Rg16ui => 81,
        Rg16i => 82,
        Rg16f => 83,
        Rgba16 => 91,
        Rgba16Snorm => 92,
        Rgba16ui => 95,
        Rgba16i => 96,
        Rgba16f => 97,
        R32ui => 98,
        R32i => 99,
        R32f => 100,
        Rg32ui => 101,
        Rg32i => 102,
        Rg32f => 103,
        Rgba32ui => 107,
        Rgba32i => 108,
        Rgba32f => 109,
        R64ui => 110,
        R64i => 111,
        R11fG11fB10f => 122,
    }
}

/// The storage format of a `VkFormat`; `Unknown` where SPIR-V has none.
pub fn storage_format(vulkan: u32) -> ImageFormat {
    (0..).map_while(ImageFormat::from_u32).find(|&f| vulkan_format(f) == vulkan).unwrap_or(ImageFormat::Unknown)
}

/// The type of a format's texels, unless it is unknown.
pub(crate) const fn format_numeric(format: ImageFormat) -> Option<Numeric> {
    use ImageFormat::*;
    Some(match format {
        Unknown => return None,
        R8ui | Rg8ui | Rgba8ui | Rgb10a2ui | R16ui | Rg16ui | Rgba16ui | R32ui | Rg32ui | Rgba32ui | R64ui => {
            Numeric::Uint
        }
        R8i | Rg8i | Rgba8i | R16i | Rg16i | Rgba16i | R32i | Rg32i | Rgba32i | R64i => Numeric::Sint,
        _ => Numeric::Float,
    })
}

/// The operands of an image access besides its image and its coordinate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Texel {
    /// The depth to compare with, when sampling or gathering.
    pub reference: Option<Value>,
    /// The constant channel that a gather without a reference reads.
    pub channel: Option<Value>,
    /// What a write writes.
    pub value: Option<Value>,
    /// Added to the level that derivatives choose.
    pub bias: Option<Value>,
    /// The level: a float to sample, an integer to fetch.
    pub lod: Option<Value>,
    /// The coordinate's derivative along x, in place of the implicit one.
    pub ddx: Option<Value>,
    /// The coordinate's derivative along y, in place of the implicit one.
    pub ddy: Option<Value>,
    /// Whole texels to add. Only a gather takes one that is not constant.
    pub offset: Option<Value>,
    /// A constant array of four offsets, one for each texel of a gather.
    pub offsets: Option<Value>,
    /// The sample of a multisampled image.
    pub sample: Option<Value>,
    /// The lowest level to read.
    pub min_lod: Option<Value>,
}

impl Texel {
    /// The members in the order in which an instruction holds those that it has, which is also SPIR-V's.
    pub(crate) fn slots(&mut self) -> [&mut Option<Value>; 11] {
        let Self { reference, channel, value, bias, lod, ddx, ddy, offset, offsets, sample, min_lod } = self;
        [reference, channel, value, bias, lod, ddx, ddy, offset, offsets, sample, min_lod]
    }

    /// Whether sampling with these operands takes its level from derivatives.
    pub fn is_implicit(&self) -> bool {
        self.lod.is_none() && self.ddx.is_none()
    }
}

//! The steps of a case: what the guest does, and what must come of it.

use ash::vk;
use serde::Deserialize;

use super::{
    Format,
    values::{Bytes, named, one},
};

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub enum Step {
    Write {
        buffer: String,
        #[serde(default)]
        offset: u64,
        data: Bytes,
    },
    Clear {
        color: Option<[f64; 4]>,
        depth: Option<f32>,
    },
    Draw(Draw),
    Dispatch {
        groups: [u32; 3],
        block: Option<[u32; 3]>,
    },
    ExpectRect(ExpectRect),
    ExpectImage(ExpectImage),
    ExpectBuffer(ExpectBuffer),
}

impl Step {
    pub fn is_expectation(&self) -> bool {
        matches!(self, Self::ExpectRect(_) | Self::ExpectImage(_) | Self::ExpectBuffer(_))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Draw {
    #[serde(deserialize_with = "named")]
    pub topology: vk::PrimitiveTopology,
    pub count: u32,
    #[serde(default)]
    pub first: u32,
    #[serde(default = "one")]
    pub instances: u32,
    pub patch_size: Option<u8>,
    #[serde(default)]
    pub vertex_buffers: Vec<VertexBuffer>,
    #[serde(default)]
    pub attributes: Vec<Attribute>,
    #[serde(default)]
    pub state: State,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VertexBuffer {
    pub buffer: String,
    #[serde(default)]
    pub offset: u64,
    pub stride: u16,
    #[serde(default, deserialize_with = "named")]
    pub rate: vk::VertexInputRate,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attribute {
    pub location: u8,
    pub binding: u8,
    #[serde(default)]
    pub offset: u16,
    pub format: Format,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct State {
    #[serde(deserialize_with = "named")]
    pub cull: vk::CullModeFlags,
    #[serde(deserialize_with = "named")]
    pub front_face: vk::FrontFace,
    pub depth_test: bool,
    pub depth_write: bool,
    #[serde(deserialize_with = "named")]
    pub depth_compare: vk::CompareOp,
    pub blend: Vec<Option<Blend>>,
    pub write_mask: Vec<u8>,
}

impl Default for State {
    fn default() -> Self {
        Self {
            cull: vk::CullModeFlags::NONE,
            front_face: vk::FrontFace::CLOCKWISE,
            depth_test: false,
            depth_write: false,
            depth_compare: vk::CompareOp::LESS,
            blend: Vec::new(),
            write_mask: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Blend {
    #[serde(deserialize_with = "named")]
    pub src_color: vk::BlendFactor,
    #[serde(deserialize_with = "named")]
    pub dst_color: vk::BlendFactor,
    #[serde(deserialize_with = "named")]
    pub color_op: vk::BlendOp,
    #[serde(deserialize_with = "named")]
    pub src_alpha: vk::BlendFactor,
    #[serde(deserialize_with = "named")]
    pub dst_alpha: vk::BlendFactor,
    #[serde(deserialize_with = "named")]
    pub alpha_op: vk::BlendOp,
}

/// The image that an expectation reads: the named texture, or else a colour attachment.
#[derive(Deserialize)]
pub struct Surface {
    #[serde(default)]
    pub attachment: usize,
    pub texture: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectRect {
    #[serde(flatten)]
    pub surface: Surface,
    pub rect: [u32; 4],
    pub color: Vec<f64>,
    pub tolerance: Vec<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectImage {
    #[serde(flatten)]
    pub surface: Surface,
    pub data: Bytes,
    #[serde(default)]
    pub tolerance: f64,
    #[serde(default)]
    pub outliers: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectBuffer {
    pub buffer: String,
    #[serde(default)]
    pub offset: u64,
    #[serde(rename = "type")]
    pub scalar: Scalar,
    pub data: Bytes,
    #[serde(default)]
    pub ulps: u64,
    #[serde(default)]
    pub absolute: f64,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scalar {
    U32,
    F16,
    F32,
    F64,
}

//! Guest state that reaches translated code as push constants, so that changing it compiles nothing.

use bytemuck::{Pod, Zeroable};

/// The push constants of translated graphics stages, at offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct RuntimeData {
    /// The last stage before rasterization writes `z * depth_scale + w * depth_offset` as its depth: 1 and 0 where
    /// the guest's clip space runs from 0 to 1, a half and a half where it runs from -1 to 1.
    pub depth_scale: f32,
    /// See `depth_scale`.
    pub depth_offset: f32,
    /// The size of a point whose shader writes none.
    pub point_size: f32,
    /// The `VkCompareOp` of the alpha test: bit 0 passes a smaller alpha, bit 1 an equal one, bit 2 a greater one.
    pub alpha_compare: u32,
    /// What the alpha test compares the first colour's alpha with.
    pub alpha_reference: f32,
}

impl RuntimeData {
    /// Its size in bytes.
    pub const SIZE: u32 = size_of::<Self>() as u32;

    /// The id of a boolean specialization constant, true by default, that guards the alpha test. A possible discard
    /// costs early depth tests, so the cache turns it off in the optimised pipelines of draws that have no test.
    pub const ALPHA_TEST_CONSTANT: u32 = 0x7fff_0000;
}

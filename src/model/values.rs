//! Run-time data: state that is never part of a pipeline, on any device.

use ash::vk;

use crate::shader::RuntimeData;

/// Numbers that a draw needs and that never force a compile.
///
/// Where a member is `None`, the host sets that state on the command buffer itself, if its draws use it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Values {
    /// The guest's alpha test. Like the next two members, it acts through shaders from a built-in guest front end.
    pub alpha_test: Option<AlphaTest>,
    /// The range of depth in the guest's clip space.
    pub depth_range: DepthRange,
    /// The size of points whose shader writes none.
    pub point_size: f32,
    /// The width of lines: 1 by default.
    pub line_width: Option<f32>,
    /// The depth bias.
    pub depth_bias: Option<DepthBias>,
    /// The least and the greatest depth that pass the bounds test.
    pub depth_bounds: Option<[f32; 2]>,
    /// The constant colour of blending.
    pub blend_constants: Option<[f32; 4]>,
    /// The stencil masks and references.
    pub stencil: StencilValues,
    /// The first viewport.
    pub viewport: Option<Viewport>,
    /// The first scissor.
    pub scissor: Option<vk::Rect2D>,
}

impl Default for Values {
    fn default() -> Self {
        Self {
            alpha_test: None,
            depth_range: DepthRange::ZeroToOne,
            point_size: 1.0,
            line_width: Some(1.0),
            depth_bias: None,
            depth_bounds: None,
            blend_constants: None,
            stencil: StencilValues::default(),
            viewport: None,
            scissor: None,
        }
    }
}

/// Drops fragments whose first colour's alpha fails a comparison.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AlphaTest {
    /// How the alpha is compared.
    pub compare: vk::CompareOp,
    /// What it is compared with.
    pub reference: f32,
}

/// The range of depth in clip space, as a fraction of `w`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DepthRange {
    /// As in Vulkan and Direct3D.
    ZeroToOne,
    /// As in OpenGL.
    NegativeOneToOne,
}

/// The arguments of `vkCmdSetDepthBias`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    /// Added to every depth.
    pub constant: f32,
    /// The largest bias, or 0 for none.
    pub clamp: f32,
    /// Multiplies the slope.
    pub slope: f32,
}

/// The stencil numbers, each for front and for back faces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StencilValues {
    /// The bits that are compared.
    pub compare_masks: Option<[u32; 2]>,
    /// The bits that are written.
    pub write_masks: Option<[u32; 2]>,
    /// What the stored value is compared and replaced with.
    pub references: Option<[u32; 2]>,
}

/// A viewport that can be compared.
#[derive(Clone, Copy, Debug)]
pub struct Viewport(pub vk::Viewport);

impl PartialEq for Viewport {
    fn eq(&self, other: &Self) -> bool {
        let numbers = |Self(it): &Self| [it.x, it.y, it.width, it.height, it.min_depth, it.max_depth];
        numbers(self) == numbers(other)
    }
}

impl Values {
    /// These values, with the members of `guest` that act through shaders and that no create-info holds.
    pub(crate) fn with_guest(&self, guest: &Self) -> Self {
        Self { alpha_test: guest.alpha_test, depth_range: guest.depth_range, point_size: guest.point_size, ..*self }
    }

    /// Whether the alpha test can drop a fragment.
    pub(crate) fn tests_alpha(&self) -> bool {
        self.alpha_test.is_some_and(|test| test.compare != vk::CompareOp::ALWAYS)
    }

    pub(crate) fn runtime_data(&self) -> RuntimeData {
        let test = self.alpha_test.unwrap_or(AlphaTest { compare: vk::CompareOp::ALWAYS, reference: 0.0 });
        let (depth_scale, depth_offset) = match self.depth_range {
            DepthRange::ZeroToOne => (1.0, 0.0),
            DepthRange::NegativeOneToOne => (0.5, 0.5),
        };
        RuntimeData {
            depth_scale,
            depth_offset,
            point_size: self.point_size,
            alpha_compare: test.compare.as_raw() as u32,
            alpha_reference: test.reference,
        }
    }
}

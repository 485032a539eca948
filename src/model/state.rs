//! Fixed-function state, in the four groups that a host changes independently.
//!
//! These are the full state, whatever the device can set dynamically. Their encodings are stored in recipes, so the
//! order and the types of their fields are part of the storage format.

use ash::vk;
use serde::{Deserialize, Serialize};

use super::{Exact, raw};

/// How vertices are read from buffers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct VertexInput {
    /// The buffers.
    pub bindings: Vec<VertexBinding>,
    /// The attributes. Those that a shader does not read cost nothing.
    pub attributes: Vec<VertexAttribute>,
}

/// One vertex buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct VertexBinding {
    /// Its number in `vkCmdBindVertexBuffers`.
    pub binding: u32,
    /// Bytes from one element to the next; 0 repeats the first.
    pub stride: u32,
    /// Whether it steps with vertices or with instances.
    #[serde(with = "raw")]
    pub rate: vk::VertexInputRate,
    /// How many instances share an element, or 0 for all of them. Ignored at the vertex rate.
    pub divisor: u32,
}

impl VertexBinding {
    /// A buffer with one element for each vertex.
    pub fn per_vertex(binding: u32, stride: u32) -> Self {
        Self { binding, stride, rate: vk::VertexInputRate::VERTEX, divisor: 1 }
    }

    /// A buffer with one element for each instance.
    pub fn per_instance(binding: u32, stride: u32) -> Self {
        Self { binding, stride, rate: vk::VertexInputRate::INSTANCE, divisor: 1 }
    }
}

/// One vertex attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct VertexAttribute {
    /// Its location in the vertex shader.
    pub location: u32,
    /// The [`VertexBinding::binding`] that holds it.
    pub binding: u32,
    /// Its format in the buffer.
    #[serde(with = "raw")]
    pub format: vk::Format,
    /// Bytes from the start of the element.
    pub offset: u32,
}

/// How primitives are assembled and rasterized. The default draws filled triangle lists and culls nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Raster {
    /// How vertices make primitives.
    #[serde(with = "raw")]
    pub topology: vk::PrimitiveTopology,
    /// Whether the largest index restarts a strip.
    pub primitive_restart: bool,
    /// Control points in a patch. Ignored unless the topology is a patch list.
    pub patch_size: u32,
    /// The origin of the tessellation domain.
    #[serde(with = "raw")]
    pub domain_origin: vk::TessellationDomainOrigin,
    /// How many viewports and scissors the host sets.
    pub viewports: u32,
    /// Whether Vulkan itself clips depth from -1 (`VK_EXT_depth_clip_control`). Shaders from a built-in guest front
    /// end need no extension for that: see [`Values::depth_range`](super::Values::depth_range).
    pub negative_one_to_one: bool,
    /// Whether primitives are dropped before rasterization.
    pub discard: bool,
    /// The geometry stream that is rasterized.
    pub stream: u32,
    /// Whether polygons are filled.
    #[serde(with = "raw")]
    pub polygon_mode: vk::PolygonMode,
    /// Which faces are dropped.
    #[serde(with = "raw")]
    pub cull: vk::CullModeFlags,
    /// Which winding faces the viewer.
    #[serde(with = "raw")]
    pub front_face: vk::FrontFace,
    /// Whether depth is clamped to the viewport's range.
    pub depth_clamp: bool,
    /// Whether primitives are clipped in depth. `None` clips unless depth is clamped.
    pub depth_clip: Option<bool>,
    /// Whether the depth bias applies.
    pub depth_bias: bool,
    /// Which vertex gives flat varyings.
    #[serde(with = "raw")]
    pub provoking_vertex: vk::ProvokingVertexModeEXT,
    /// How lines are rasterized.
    #[serde(with = "raw")]
    pub line_mode: vk::LineRasterizationModeEXT,
    /// The repeat factor and the pattern of stippled lines.
    pub line_stipple: Option<(u16, u16)>,
    /// Whether rasterization is conservative.
    #[serde(with = "raw")]
    pub conservative: vk::ConservativeRasterizationModeEXT,
    /// Pixels by which overestimation grows a primitive, beyond the device's own amount.
    pub extra_overestimation: Exact,
    /// How samples are covered and shaded. Their number belongs to the target.
    pub multisample: Multisample,
}

impl Default for Raster {
    fn default() -> Self {
        Self {
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            primitive_restart: false,
            patch_size: 0,
            domain_origin: vk::TessellationDomainOrigin::UPPER_LEFT,
            viewports: 1,
            negative_one_to_one: false,
            discard: false,
            stream: 0,
            polygon_mode: vk::PolygonMode::FILL,
            cull: vk::CullModeFlags::NONE,
            front_face: vk::FrontFace::COUNTER_CLOCKWISE,
            depth_clamp: false,
            depth_clip: None,
            depth_bias: false,
            provoking_vertex: vk::ProvokingVertexModeEXT::FIRST_VERTEX,
            line_mode: vk::LineRasterizationModeEXT::DEFAULT,
            line_stipple: None,
            conservative: vk::ConservativeRasterizationModeEXT::DISABLED,
            extra_overestimation: Exact(0.0),
            multisample: Multisample::default(),
        }
    }
}

/// How samples are covered and shaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Multisample {
    /// The least fraction of samples that are shaded one by one, if sample shading is on.
    pub sample_shading: Option<Exact>,
    /// The samples that may be covered.
    pub sample_mask: u32,
    /// Whether the first colour's alpha thins the coverage.
    pub alpha_to_coverage: bool,
    /// Whether that alpha then becomes 1.
    pub alpha_to_one: bool,
}

impl Default for Multisample {
    fn default() -> Self {
        Self { sample_shading: None, sample_mask: u32::MAX, alpha_to_coverage: false, alpha_to_one: false }
    }
}

/// The depth and stencil tests. The default has them all off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DepthStencil {
    /// Whether depth is tested.
    pub depth_test: bool,
    /// Whether depth is written. Ignored without the test.
    pub depth_write: bool,
    /// The depth comparison.
    #[serde(with = "raw")]
    pub depth_compare: vk::CompareOp,
    /// Whether the stored depth is tested against the depth bounds.
    pub depth_bounds: bool,
    /// Whether stencil is tested and updated.
    pub stencil_test: bool,
    /// For front faces, points and lines.
    pub front: StencilOps,
    /// For back faces.
    pub back: StencilOps,
}

impl Default for DepthStencil {
    fn default() -> Self {
        Self {
            depth_test: false,
            depth_write: false,
            depth_compare: vk::CompareOp::LESS,
            depth_bounds: false,
            stencil_test: false,
            front: StencilOps::default(),
            back: StencilOps::default(),
        }
    }
}

/// The stencil test of one face. Its masks and reference are [`Values`](super::Values).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StencilOps {
    /// What a failed stencil test does.
    #[serde(with = "raw")]
    pub fail: vk::StencilOp,
    /// What passing both tests does.
    #[serde(with = "raw")]
    pub pass: vk::StencilOp,
    /// What a failed depth test does.
    #[serde(with = "raw")]
    pub depth_fail: vk::StencilOp,
    /// The stencil comparison.
    #[serde(with = "raw")]
    pub compare: vk::CompareOp,
}

/// How colours reach the attachments. The default writes them all, unblended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Blend {
    /// One for each colour attachment. Missing ones are the default, and extra ones are ignored.
    pub attachments: Vec<AttachmentBlend>,
    /// A logic operation, which replaces all blending.
    #[serde(with = "raw")]
    pub logic_op: Option<vk::LogicOp>,
}

/// How colours reach one attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AttachmentBlend {
    /// The blend, if it is on. Ignored on integer formats.
    pub equation: Option<BlendEquation>,
    /// The channels that are written.
    #[serde(with = "raw")]
    pub write_mask: vk::ColorComponentFlags,
}

impl Default for AttachmentBlend {
    fn default() -> Self {
        Self { equation: None, write_mask: vk::ColorComponentFlags::RGBA }
    }
}

/// The factors and operations of a blend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BlendEquation {
    /// The factor of the shader's colour.
    #[serde(with = "raw")]
    pub src_color: vk::BlendFactor,
    /// The factor of the attachment's colour.
    #[serde(with = "raw")]
    pub dst_color: vk::BlendFactor,
    /// How the colours combine.
    #[serde(with = "raw")]
    pub color_op: vk::BlendOp,
    /// The factor of the shader's alpha.
    #[serde(with = "raw")]
    pub src_alpha: vk::BlendFactor,
    /// The factor of the attachment's alpha.
    #[serde(with = "raw")]
    pub dst_alpha: vk::BlendFactor,
    /// How the alphas combine.
    #[serde(with = "raw")]
    pub alpha_op: vk::BlendOp,
}

impl BlendEquation {
    pub(crate) fn factors(&self) -> [vk::BlendFactor; 4] {
        [self.src_color, self.dst_color, self.src_alpha, self.dst_alpha]
    }
}

impl Blend {
    /// Whether a factor reads the fragment shader's second source.
    pub(crate) fn is_dual_source(&self) -> bool {
        let second = vk::BlendFactor::SRC1_COLOR..=vk::BlendFactor::ONE_MINUS_SRC1_ALPHA;
        let equations = self.attachments.iter().filter_map(|attachment| attachment.equation);
        equations.flat_map(|equation| equation.factors()).any(|factor| second.contains(&factor))
    }
}

//! Canonical forms, so that states which draw alike share a pipeline.
//!
//! There are three steps. `canonical` clears what a group's own switches make irrelevant, and gives what recipes
//! store. `against` clears what the target or the shaders make irrelevant, and gives what a draw must have in effect.
//! `fixed` clears what is dynamic, or belongs to another library, and gives what a pipeline is built with. Each
//! result is itself valid wherever its input was.

use ash::vk::{self, PrimitiveTopology as Topology};
use bitflags::bitflags;
use serde::Serialize;

use super::{
    AttachmentBlend, Attachments, Blend, BlendEquation, DepthStencil, Multisample, Raster, Target, VertexInput, format,
};
use crate::shader::{Numeric, Primitive, Stage};

bitflags! {
    /// The state that is set on the command buffer, beyond that of Vulkan 1.0.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Dynamic: u16 {
        /// Culling, winding, the topology within its class, and all of [`DepthStencil`].
        const EXTENDED = 1 << 0;
        /// Discard, the depth bias switch and primitive restart.
        const EXTENDED_2 = 1 << 1;
        const PATCH_SIZE = 1 << 2;
        const VERTEX_INPUT = 1 << 3;
        const DEPTH_CLAMP = 1 << 4;
        const POLYGON_MODE = 1 << 5;
        const SAMPLE_MASK = 1 << 6;
        const ALPHA_TO_COVERAGE = 1 << 7;
        /// The switch and the operation.
        const LOGIC_OP = 1 << 8;
        /// The switches, the equations and the write masks.
        const BLEND = 1 << 9;
    }
}

/// How much of a pipeline is built at once: all of it, or one of the four libraries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) enum Part {
    Whole,
    VertexInput,
    PreRaster,
    Fragment,
    Output,
}

impl Part {
    /// Whether building `self` takes the state of `part`.
    pub fn covers(self, part: Self) -> bool {
        self == Self::Whole || self == part
    }
}

impl VertexInput {
    pub(crate) fn canonical(&self) -> Self {
        self.retaining(|_| true)
    }

    /// Only the attributes at the locations that `reads` accepts, and their bindings, in order.
    pub(crate) fn retaining(&self, reads: impl Fn(u32) -> bool) -> Self {
        let Self { mut bindings, mut attributes } = self.clone();
        attributes.retain(|attribute| reads(attribute.location));
        attributes.sort_by_key(|attribute| attribute.location);
        bindings.retain(|binding| attributes.iter().any(|attribute| attribute.binding == binding.binding));
        bindings.sort_by_key(|binding| binding.binding);
        for binding in bindings.iter_mut().filter(|binding| binding.rate == vk::VertexInputRate::VERTEX) {
            binding.divisor = 1;
        }
        Self { bindings, attributes }
    }
}

impl Raster {
    pub(crate) fn canonical(&self) -> Self {
        let (mut raster, default) = (*self, Self::default());
        if raster.topology != Topology::PATCH_LIST {
            (raster.patch_size, raster.domain_origin) = (default.patch_size, default.domain_origin);
        }
        if raster.depth_clip == Some(!raster.depth_clamp) {
            raster.depth_clip = None;
        }
        if raster.conservative != vk::ConservativeRasterizationModeEXT::OVERESTIMATE {
            raster.extra_overestimation = default.extra_overestimation;
        }
        raster
    }

    pub(crate) fn against(&self, attachments: &Attachments) -> Self {
        let mut raster = *self;
        raster.multisample.sample_mask |= u32::MAX.checked_shl(attachments.samples.as_raw()).unwrap_or(0);
        raster
    }

    /// Whether a pipeline that is built with this state may have `stage`.
    pub(crate) fn reaches(&self, stage: Stage) -> bool {
        !self.discard || stage != Stage::Fragment
    }

    /// The primitive that the topology assembles, unless it is a patch.
    pub(crate) fn primitive(&self) -> Option<Primitive> {
        Some(match self.topology {
            Topology::POINT_LIST => Primitive::Points,
            Topology::LINE_LIST | Topology::LINE_STRIP => Primitive::Lines,
            Topology::LINE_LIST_WITH_ADJACENCY | Topology::LINE_STRIP_WITH_ADJACENCY => Primitive::LinesAdjacency,
            Topology::TRIANGLE_LIST | Topology::TRIANGLE_STRIP | Topology::TRIANGLE_FAN => Primitive::Triangles,
            Topology::TRIANGLE_LIST_WITH_ADJACENCY | Topology::TRIANGLE_STRIP_WITH_ADJACENCY => {
                Primitive::TrianglesAdjacency
            }
            _ => return None,
        })
    }

    /// `target` is the [`Target::fixed`] form for the same part.
    pub(crate) fn fixed(&self, dynamic: Dynamic, part: Part, target: &Target) -> Self {
        let (mut raster, default) = (*self, Self::default());
        if dynamic.contains(Dynamic::EXTENDED) {
            (raster.cull, raster.front_face) = (default.cull, default.front_face);
            // A strip stands for its class, as only strips may always restart. Adjacency must match a geometry shader.
            raster.topology = match self.primitive() {
                Some(Primitive::Lines) => Topology::LINE_STRIP,
                Some(Primitive::LinesAdjacency) => Topology::LINE_STRIP_WITH_ADJACENCY,
                Some(Primitive::Triangles) => Topology::TRIANGLE_STRIP,
                Some(Primitive::TrianglesAdjacency) => Topology::TRIANGLE_STRIP_WITH_ADJACENCY,
                Some(Primitive::Points) | None => self.topology,
            };
        }
        if dynamic.contains(Dynamic::EXTENDED_2) {
            (raster.discard, raster.depth_bias, raster.primitive_restart) = (false, false, false);
        }
        if dynamic.contains(Dynamic::PATCH_SIZE) {
            raster.patch_size = raster.patch_size.min(1);
        }
        if dynamic.contains(Dynamic::DEPTH_CLAMP) {
            raster.depth_clamp = false;
        }
        if dynamic.contains(Dynamic::POLYGON_MODE) {
            raster.polygon_mode = default.polygon_mode;
        }
        if dynamic.contains(Dynamic::SAMPLE_MASK) {
            raster.multisample.sample_mask = u32::MAX;
        }
        if dynamic.contains(Dynamic::ALPHA_TO_COVERAGE) {
            raster.multisample.alpha_to_coverage = false;
        }

        let Self { topology, primitive_restart, multisample, .. } = raster;
        match part {
            Part::Whole => raster,
            Part::VertexInput => Self { topology, primitive_restart, ..default },
            Part::PreRaster => Self {
                topology: if raster.patch_size > 0 { topology } else { default.topology },
                primitive_restart: false,
                multisample: default.multisample,
                ..raster
            },
            Part::Fragment if !multisample.shapes_fragment_shader(target) => default,
            Part::Fragment | Part::Output => Self { multisample, ..default },
        }
    }
}

impl Multisample {
    /// Whether a fragment library is given this state, which must then equal that of the output library.
    pub(crate) fn shapes_fragment_shader(&self, target: &Target) -> bool {
        self.sample_shading.is_some()
            || target.subpass.is_some()
            || target.attachments.samples != vk::SampleCountFlags::TYPE_1
    }
}

impl DepthStencil {
    pub(crate) fn canonical(&self) -> Self {
        let (mut state, default) = (*self, Self::default());
        if !state.depth_test {
            (state.depth_write, state.depth_compare) = (false, default.depth_compare);
        }
        if !state.stencil_test {
            (state.front, state.back) = (default.front, default.back);
        }
        state
    }

    pub(crate) fn against(&self, attachments: &Attachments) -> Self {
        let has_depth = attachments.depth != vk::Format::UNDEFINED;
        Self {
            depth_test: self.depth_test && has_depth,
            depth_bounds: self.depth_bounds && has_depth,
            stencil_test: self.stencil_test && attachments.stencil != vk::Format::UNDEFINED,
            ..*self
        }
        .canonical()
    }

    pub(crate) fn fixed(&self, dynamic: Dynamic, part: Part) -> Self {
        if part.covers(Part::Fragment) && !dynamic.contains(Dynamic::EXTENDED) { *self } else { Self::default() }
    }
}

impl BlendEquation {
    fn canonical(mut self) -> Self {
        let ignores_factors = |op| matches!(op, vk::BlendOp::MIN | vk::BlendOp::MAX);
        if ignores_factors(self.color_op) {
            (self.src_color, self.dst_color) = (vk::BlendFactor::ONE, vk::BlendFactor::ONE);
        }
        if ignores_factors(self.alpha_op) {
            (self.src_alpha, self.dst_alpha) = (vk::BlendFactor::ONE, vk::BlendFactor::ONE);
        }
        self
    }
}

impl Blend {
    pub(crate) fn canonical(&self) -> Self {
        let mut blend = self.clone();
        for attachment in &mut blend.attachments {
            let blends = self.logic_op.is_none() && !attachment.write_mask.is_empty();
            attachment.equation = attachment.equation.filter(|_| blends).map(BlendEquation::canonical);
        }
        while blend.attachments.last() == Some(&AttachmentBlend::default()) {
            blend.attachments.pop();
        }
        blend
    }

    /// With exactly one entry for each colour attachment. Without `independentBlend` all entries must be equal, so an
    /// absent attachment takes the first that is present.
    pub(crate) fn against(&self, attachments: &Attachments) -> Self {
        let present = |index: usize| {
            let format = Some(attachments.colors[index]).filter(|&format| format != vk::Format::UNDEFINED)?;
            let given = self.attachments.get(index).copied().unwrap_or_default();
            Some(AttachmentBlend {
                equation: given.equation.filter(|_| format::numeric(format) == Numeric::Float),
                ..given
            })
        };
        let indices = 0..attachments.colors.len();
        let filler = indices.clone().find_map(present).unwrap_or_default();
        Self {
            attachments: indices.map(|index| present(index).unwrap_or(filler)).collect(),
            logic_op: self.logic_op.filter(|_| !attachments.colors.is_empty()),
        }
    }

    /// Attachments that it leaves out are the default.
    pub(crate) fn fixed(&self, dynamic: Dynamic, part: Part) -> Self {
        let keeps = |state| part.covers(Part::Output) && !dynamic.contains(state);
        Self {
            attachments: if keeps(Dynamic::BLEND) { self.attachments.clone() } else { Vec::new() },
            logic_op: self.logic_op.filter(|_| keeps(Dynamic::LOGIC_OP)),
        }
    }
}

impl Target {
    /// What a library depends on, where that is less than the whole target. With dynamic rendering, the shader
    /// libraries serve every format.
    pub(crate) fn fixed(&self, part: Part) -> Option<Self> {
        let Attachments { view_mask, samples, .. } = self.attachments;
        let attachments = match part {
            Part::VertexInput => Attachments::default(),
            Part::PreRaster if self.subpass.is_none() => Attachments { view_mask, ..Default::default() },
            Part::Fragment if self.subpass.is_none() => Attachments { view_mask, samples, ..Default::default() },
            _ => return None,
        };
        Some(Self { attachments, subpass: None })
    }
}

#[cfg(test)]
mod tests;

//! Checks state and stages against Vulkan's rules and the device's features and limits.

use std::fmt::Debug;

use ash::vk::{self, LineRasterizationModeEXT as LineMode, PrimitiveTopology as Topology};

use super::{Gpu, gpu::Properties};
use crate::{
    model::{
        Blend, DepthStencil, Error, Multisample, ProgramOptions, Raster, Target, VertexInput, ensure, stage_flag,
        within,
    },
    shader::{Primitive, Stage},
};

/// Checks that an enum lies between 0 and its `last` core value.
pub(super) fn up_to<T: Ord + Default + Debug>(what: &str, value: T, last: T) -> Result<(), Error> {
    ensure!(T::default() <= value && value <= last, "{what} cannot be {value:?}");
    Ok(())
}

impl Gpu {
    /// `input` is canonical, so its lists are in order.
    pub fn check_vertex_input(&self, input: &VertexInput) -> Result<(), Error> {
        let limits = &self.limits;
        for pair in input.bindings.windows(2) {
            ensure!(pair[0].binding != pair[1].binding, "vertex binding {} is given twice", pair[0].binding);
        }
        for pair in input.attributes.windows(2) {
            ensure!(pair[0].location != pair[1].location, "vertex attribute {} is given twice", pair[0].location);
        }
        for binding in &input.bindings {
            within("maxVertexInputBindings", u64::from(binding.binding) + 1, limits.max_vertex_input_bindings)?;
            within("maxVertexInputBindingStride", binding.stride, limits.max_vertex_input_binding_stride)?;
            up_to("a vertex input rate", binding.rate, vk::VertexInputRate::INSTANCE)?;
            self.require(binding.divisor != 1, "vertexAttributeInstanceRateDivisor")?;
            self.require(binding.divisor == 0, "vertexAttributeInstanceRateZeroDivisor")?;
            let Properties { divisor, divisor_ext, .. } = &self.properties;
            let most = divisor.max_vertex_attrib_divisor.max(divisor_ext.max_vertex_attrib_divisor).max(1);
            within("maxVertexAttribDivisor", binding.divisor, most)?;
        }
        for attribute in &input.attributes {
            let (location, format) = (attribute.location, attribute.format);
            within("maxVertexInputAttributes", u64::from(location) + 1, limits.max_vertex_input_attributes)?;
            within("maxVertexInputAttributeOffset", attribute.offset, limits.max_vertex_input_attribute_offset)?;
            let bound = input.bindings.iter().any(|binding| binding.binding == attribute.binding);
            ensure!(bound, "vertex attribute {location} reads binding {}, which is not given", attribute.binding);
            if !self.format(format).buffer_features.contains(vk::FormatFeatureFlags::VERTEX_BUFFER) {
                return Err(Error::MissingFeature(format!("the vertex format {format:?}")));
            }
        }
        Ok(())
    }

    pub fn check_raster(&self, raster: &Raster) -> Result<(), Error> {
        up_to("the topology", raster.topology, Topology::PATCH_LIST)?;
        up_to("the domain origin", raster.domain_origin, vk::TessellationDomainOrigin::LOWER_LEFT)?;
        up_to("the polygon mode", raster.polygon_mode, vk::PolygonMode::POINT)?;
        up_to("the cull mode", raster.cull, vk::CullModeFlags::FRONT_AND_BACK)?;
        up_to("the front face", raster.front_face, vk::FrontFace::CLOCKWISE)?;
        up_to("the provoking vertex", raster.provoking_vertex, vk::ProvokingVertexModeEXT::LAST_VERTEX)?;
        up_to("the line mode", raster.line_mode, LineMode::RECTANGULAR_SMOOTH)?;
        up_to("conservative rasterization", raster.conservative, vk::ConservativeRasterizationModeEXT::UNDERESTIMATE)?;

        let patches = raster.topology == Topology::PATCH_LIST;
        let adjacency = (Topology::LINE_LIST_WITH_ADJACENCY..Topology::PATCH_LIST).contains(&raster.topology);
        let list = matches!(
            raster.topology,
            Topology::POINT_LIST
                | Topology::LINE_LIST
                | Topology::TRIANGLE_LIST
                | Topology::LINE_LIST_WITH_ADJACENCY
                | Topology::TRIANGLE_LIST_WITH_ADJACENCY
        );
        let (lines, stipple) = (raster.line_mode, raster.line_stipple.is_some());
        let conservative = raster.conservative != vk::ConservativeRasterizationModeEXT::DISABLED;
        for (needed, feature) in [
            (patches, "tessellationShader"),
            (adjacency, "geometryShader"),
            (raster.primitive_restart && list, "primitiveTopologyListRestart"),
            (raster.primitive_restart && patches, "primitiveTopologyPatchListRestart"),
            (raster.viewports > 1, "multiViewport"),
            (raster.negative_one_to_one, "depthClipControl"),
            (raster.stream != 0, "geometryStreams"),
            (raster.polygon_mode != vk::PolygonMode::FILL, "fillModeNonSolid"),
            (raster.depth_clamp, "depthClamp"),
            (raster.depth_clip.is_some(), "depthClipEnable"),
            (raster.provoking_vertex == vk::ProvokingVertexModeEXT::LAST_VERTEX, "provokingVertexLast"),
            (lines == LineMode::RECTANGULAR, "rectangularLines"),
            (lines == LineMode::BRESENHAM, "bresenhamLines"),
            (lines == LineMode::RECTANGULAR_SMOOTH, "smoothLines"),
            (stipple && lines <= LineMode::RECTANGULAR, "stippledRectangularLines"),
            (stipple && lines == LineMode::BRESENHAM, "stippledBresenhamLines"),
            (stipple && lines == LineMode::RECTANGULAR_SMOOTH, "stippledSmoothLines"),
            (conservative, "VK_EXT_conservative_rasterization"),
            (raster.multisample.sample_shading.is_some(), "sampleRateShading"),
            (raster.multisample.alpha_to_one, "alphaToOne"),
        ] {
            self.require(needed, feature)?;
        }
        if stipple && lines == LineMode::DEFAULT && self.limits.strict_lines == vk::FALSE {
            return Err(Error::MissingFeature("strictLines".into()));
        }

        ensure!(!patches || raster.patch_size > 0, "a patch list needs a patch size");
        within("maxTessellationPatchSize", raster.patch_size, self.limits.max_tessellation_patch_size)?;
        ensure!(raster.viewports > 0, "there must be a viewport");
        within("maxViewports", raster.viewports, self.limits.max_viewports)?;
        let feedback = &self.properties.feedback;
        let streams = feedback.max_transform_feedback_streams * feedback.transform_feedback_rasterization_stream_select;
        within("the number of streams that can be rasterized", u64::from(raster.stream) + 1, streams.max(1))?;
        let factor = raster.line_stipple.map_or(1, |(factor, _)| factor);
        ensure!((1..=256).contains(&factor), "the stipple factor cannot be {factor}");
        let (extra, most) =
            (raster.extra_overestimation.0, self.properties.conservative.max_extra_primitive_overestimation_size);
        ensure!((0.0..=most).contains(&extra), "the extra overestimation is {extra}, and may be 0 to {most}");
        let shaded = raster.multisample.sample_shading.unwrap_or_default().0;
        ensure!((0.0..=1.0).contains(&shaded), "the fraction of shaded samples cannot be {shaded}");
        let Multisample { sample_shading, alpha_to_coverage, alpha_to_one, .. } = raster.multisample;
        ensure!(
            lines < LineMode::BRESENHAM || !(sample_shading.is_some() || alpha_to_coverage || alpha_to_one),
            "the line mode {lines:?} allows no sample shading, alpha to coverage or alpha to one, whatever is drawn"
        );
        Ok(())
    }

    pub fn check_depth_stencil(&self, state: &DepthStencil) -> Result<(), Error> {
        up_to("the depth comparison", state.depth_compare, vk::CompareOp::ALWAYS)?;
        for face in [state.front, state.back] {
            up_to("a stencil comparison", face.compare, vk::CompareOp::ALWAYS)?;
            for op in [face.fail, face.pass, face.depth_fail] {
                up_to("a stencil operation", op, vk::StencilOp::DECREMENT_AND_WRAP)?;
            }
        }
        self.require(state.depth_bounds, "depthBounds")
    }

    pub fn check_blend(&self, blend: &Blend) -> Result<(), Error> {
        for attachment in &blend.attachments {
            up_to("a write mask", attachment.write_mask, vk::ColorComponentFlags::RGBA)?;
            let equation = attachment.equation.unwrap_or_default();
            for factor in equation.factors() {
                up_to("a blend factor", factor, vk::BlendFactor::ONE_MINUS_SRC1_ALPHA)?;
            }
            up_to("a blend operation", equation.color_op, vk::BlendOp::MAX)?;
            up_to("a blend operation", equation.alpha_op, vk::BlendOp::MAX)?;
        }
        up_to("the logic operation", blend.logic_op.unwrap_or_default(), vk::LogicOp::SET)?;
        self.require(blend.logic_op.is_some(), "logicOp")?;
        self.require(blend.is_dual_source(), "dualSrcBlend")
    }

    /// `blend` has one entry for each colour attachment of `target`.
    pub fn check_blend_against(&self, blend: &Blend, target: &Target) -> Result<(), Error> {
        self.require(blend.attachments.windows(2).any(|pair| pair[0] != pair[1]), "independentBlend")?;
        for (attachment, &format) in blend.attachments.iter().zip(&target.attachments.colors) {
            let blends = vk::FormatFeatureFlags::COLOR_ATTACHMENT_BLEND;
            if attachment.equation.is_some()
                && format != vk::Format::UNDEFINED
                && !self.format(format).optimal_tiling_features.contains(blends)
            {
                return Err(Error::MissingFeature(format!("blending of {format:?}")));
            }
        }
        Ok(())
    }

    pub fn check_program(&self, options: &ProgramOptions) -> Result<(), Error> {
        self.require(!options.transform_feedback.is_empty(), "transformFeedback")?;
        let feedback = &self.properties.feedback;
        for (word, capture) in &options.transform_feedback {
            let (stride, end) = (u32::from(capture.stride), u32::from(capture.offset) + 4);
            within(
                "maxTransformFeedbackBuffers",
                capture.buffer as u32 + 1,
                feedback.max_transform_feedback_buffers.min(4),
            )?;
            let most = feedback.max_transform_feedback_buffer_data_stride.min(0x3ffc);
            within("maxTransformFeedbackBufferDataStride", stride, most)?;
            ensure!((stride | end) % 4 == 0 && end <= stride, "output word {word} is captured at {capture:?}");
        }
        self.require(options.full_subgroups, "computeFullSubgroups")?;
        for &(stage, size) in &options.subgroup_sizes {
            if !self.can_require_subgroup_size(stage, size) {
                return Err(Error::MissingFeature(format!(
                    "a required subgroup size of {size} in the {stage:?} stage"
                )));
            }
        }
        Ok(())
    }

    pub fn can_require_subgroup_size(&self, stage: Stage, size: u32) -> bool {
        let sizes = &self.properties.subgroup_sizes;
        self.features.has("subgroupSizeControl")
            && size.is_power_of_two()
            && (sizes.min_subgroup_size..=sizes.max_subgroup_size).contains(&size)
            && sizes.required_subgroup_size_stages.contains(stage_flag(stage))
    }

    /// Checks that the stages of a graphics pipeline go together, and with the state that they are drawn in.
    pub fn check_stages(
        &self,
        stages: impl Iterator<Item = Stage>,
        raster: &Raster,
        target: &Target,
    ) -> Result<(), Error> {
        use vk::ShaderStageFlags as S;
        let present = stages.fold(S::empty(), |present, stage| present | stage_flag(stage));
        let both = S::TESSELLATION_CONTROL | S::TESSELLATION_EVALUATION;
        let (tessellates, geometry) = (present.intersects(both), present.contains(S::GEOMETRY));
        ensure!(present.contains(S::VERTEX), "a graphics program needs a vertex stage");
        ensure!(!tessellates || present.contains(both), "the two tessellation stages go together");
        ensure!(tessellates == (raster.topology == Topology::PATCH_LIST), "tessellation and patch lists go together");
        // The default target needs no interning, so this is its only check.
        self.require(target.subpass.is_none(), "dynamicRendering")?;
        let is_thin =
            matches!(raster.primitive(), Some(Primitive::Points | Primitive::Lines | Primitive::LinesAdjacency));
        if raster.conservative != vk::ConservativeRasterizationModeEXT::DISABLED
            && is_thin
            && !geometry
            && self.properties.conservative.conservative_point_and_line_rasterization == vk::FALSE
        {
            return Err(Error::MissingFeature("conservativePointAndLineRasterization".into()));
        }
        let multiview = target.attachments.view_mask != 0;
        self.require(geometry, "geometryShader")?;
        self.require(multiview && geometry, "multiviewGeometryShader")?;
        self.require(multiview && tessellates, "multiviewTessellationShader")
    }
}

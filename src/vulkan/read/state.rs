//! The target and the fixed-function state of a `VkGraphicsPipelineCreateInfo`.

use std::sync::Arc;

use ash::vk::{self, DynamicState, Format, Handle, StructureType as S, TaggedStructure};
use bitflags::bitflags;

use super::{super::chain::array, HostObjects, check, check_pipeline_flags, extension, is_on, no_flags};
use crate::model::{
    AttachmentBlend, Blend, BlendEquation, DepthBias, DepthStencil, Error, Exact, Multisample, Raster, StencilOps,
    StencilValues, Target, Values, VertexAttribute, VertexBinding, VertexInput, Viewport, ensure,
};

bitflags! {
    /// Parts of a `VkGraphicsPipelineCreateInfo` that can be read on their own.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct StateGroups: u32 {
        /// `renderPass` and `subpass`, or `VkPipelineRenderingCreateInfo`, and `rasterizationSamples`.
        const TARGET = 1 << 0;
        /// `pVertexInputState`.
        const VERTEX_INPUT = 1 << 1;
        /// The input assembly, tessellation, viewport, rasterization and multisample states.
        const RASTER = 1 << 2;
        /// `pDepthStencilState`.
        const DEPTH_STENCIL = 1 << 3;
        /// `pColorBlendState`.
        const BLEND = 1 << 4;
    }
}

/// All that a `VkGraphicsPipelineCreateInfo` says, but for its stages and its layout.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GraphicsState {
    /// What is drawn into.
    pub target: Arc<Target>,
    /// How vertices are read.
    pub vertex_input: VertexInput,
    /// How primitives are assembled and rasterized.
    pub raster: Raster,
    /// The depth and stencil tests.
    pub depth_stencil: DepthStencil,
    /// How colours reach the attachments.
    pub blend: Blend,
    /// The static viewport, scissor, line width, depth bias, depth bounds, stencil numbers and blend constants. Those
    /// that the create-info lists as dynamic are `None`, so the host goes on setting them.
    pub values: Values,
}

impl HostObjects {
    /// The target and the state of a pipeline.
    ///
    /// `pDynamicState` may list the nine states of Vulkan 1.0. The cache sets all others itself, where the device has
    /// them, so it needs their values.
    ///
    /// # Safety
    /// The pointers in `info` are valid, but for those that Vulkan ignores.
    pub unsafe fn graphics_state(&self, info: &vk::GraphicsPipelineCreateInfo<'_>) -> Result<GraphicsState, Error> {
        let mut state = GraphicsState::default();
        // SAFETY: as the caller promises.
        unsafe { self.update_state(&mut state, info, StateGroups::all()) }.map(|()| state)
    }

    /// Reads some groups of a pipeline's state into `state`, whose memory is used again. A null pointer gives the
    /// default. After an error, those groups may be partly read.
    ///
    /// # Safety
    /// The pointers of those groups in `info` are valid, as are `pNext` and `pDynamicState`. Vulkan ignores some
    /// pointers because of the target or of rasterizer discard, and so does this where it reads that group too.
    pub unsafe fn update_state(
        &self,
        state: &mut GraphicsState,
        info: &vk::GraphicsPipelineCreateInfo<'_>,
        groups: StateGroups,
    ) -> Result<(), Error> {
        let has = |group| groups.contains(group);
        // SAFETY: as the caller promises.
        unsafe {
            check(info, &[S::PIPELINE_RENDERING_CREATE_INFO, S::PIPELINE_CREATE_FLAGS_2_CREATE_INFO_KHR])?;
            check_pipeline_flags(info, info.flags)?;
            let listed = Listed::read(info.p_dynamic_state)?;
            if has(StateGroups::VERTEX_INPUT) {
                state.read_vertex_input(info.p_vertex_input_state)?;
            }
            if has(StateGroups::RASTER) {
                state.read_raster(info, listed)?;
            }
            let rasterizes = !(has(StateGroups::RASTER) && state.raster.discard);
            if has(StateGroups::TARGET) {
                self.read_target(&mut state.target, info, rasterizes)?;
            }

            let attached = &state.target.attachments;
            let any = |formats: &[Format]| {
                rasterizes && (!has(StateGroups::TARGET) || formats.iter().any(|&format| format != Format::UNDEFINED))
            };
            let (has_depth, has_color) = (any(&[attached.depth, attached.stencil]), any(&attached.colors));
            if has(StateGroups::DEPTH_STENCIL) {
                state.read_depth_stencil(only_if(has_depth, info.p_depth_stencil_state), listed)?;
            }
            if has(StateGroups::BLEND) {
                state.read_blend(only_if(has_color, info.p_color_blend_state), listed)?;
            }
        }
        Ok(())
    }

    unsafe fn read_target(
        &self,
        target: &mut Arc<Target>,
        info: &vk::GraphicsPipelineCreateInfo<'_>,
        rasterizes: bool,
    ) -> Result<(), Error> {
        // SAFETY: the caller passes a valid create-info.
        let samples =
            unsafe { only_if(rasterizes, info.p_multisample_state).as_ref() }.map(|it| it.rasterization_samples);
        if info.render_pass.is_null() {
            let none = vk::PipelineRenderingCreateInfo::default();
            // SAFETY: as above.
            let given = unsafe { extension(info) }.unwrap_or(&none);
            let Target { attachments, subpass } = Arc::make_mut(target);
            *subpass = None;
            // SAFETY: as above.
            unsafe { array(given.p_color_attachment_formats, given.color_attachment_count) }
                .clone_into(&mut attachments.colors);
            (attachments.depth, attachments.stencil) = (given.depth_attachment_format, given.stencil_attachment_format);
            (attachments.samples, attachments.view_mask) =
                (samples.unwrap_or(vk::SampleCountFlags::TYPE_1), given.view_mask);
            return Ok(());
        }

        *target = self.subpass(info.render_pass, info.subpass)?;
        let attached = &target.attachments;
        if let Some(samples) = samples.filter(|&samples| samples != attached.samples) {
            ensure!(
                attached.colors.iter().chain([&attached.depth, &attached.stencil]).all(|&it| it == Format::UNDEFINED),
                "rasterizationSamples is {}, but the attachments of the subpass have {}",
                samples.as_raw(),
                attached.samples.as_raw()
            );
            Arc::make_mut(target).attachments.samples = samples;
        }
        Ok(())
    }
}

fn only_if<T>(is_used: bool, pointer: *const T) -> *const T {
    if is_used { pointer } else { std::ptr::null() }
}

/// The create-info at `pointer`, if there is one, with its chain checked.
unsafe fn part<'a, T: TaggedStructure>(pointer: *const T, known: &[S]) -> Result<Option<&'a T>, Error> {
    // SAFETY: the caller passes null or a valid create-info.
    unsafe { pointer.as_ref().map(|info| check(info, known).map(|()| info)).transpose() }
}

/// The states of Vulkan 1.0 that the host sets itself, one bit for each.
#[derive(Clone, Copy)]
struct Listed(u32);

impl Listed {
    unsafe fn read(pointer: *const vk::PipelineDynamicStateCreateInfo<'_>) -> Result<Self, Error> {
        // SAFETY: the caller passes null or a valid create-info.
        let states =
            unsafe { part(pointer, &[])?.map_or(&[][..], |it| array(it.p_dynamic_states, it.dynamic_state_count)) };
        let mut bits = 0;
        for state in states {
            ensure!(
                (DynamicState::VIEWPORT..=DynamicState::STENCIL_REFERENCE).contains(state),
                "VK_DYNAMIC_STATE_{state:?} is not the host's to set: give the draw's value as static state, and the \
                 cache makes it dynamic where the device can"
            );
            bits |= 1 << state.as_raw();
        }
        Ok(Self(bits))
    }

    /// `value`, unless the host sets that state.
    fn unless<T>(self, state: DynamicState, value: T) -> Option<T> {
        (self.0 >> state.as_raw() & 1 == 0).then_some(value)
    }

    /// The one static viewport or scissor, if that state is not dynamic.
    unsafe fn single<T: Copy>(self, state: DynamicState, first: *const T, count: u32) -> Result<Option<T>, Error> {
        let Some(first) = self.unless(state, first) else { return Ok(None) };
        // SAFETY: the caller passes the array of a valid create-info, and it is not ignored.
        let given = unsafe { array(first, count) };
        ensure!(
            given.len() == 1,
            "{} static {state:?}s are not supported: list VK_DYNAMIC_STATE_{state:?}",
            given.len()
        );
        Ok(Some(given[0]))
    }
}

impl GraphicsState {
    unsafe fn read_vertex_input(
        &mut self,
        pointer: *const vk::PipelineVertexInputStateCreateInfo<'_>,
    ) -> Result<(), Error> {
        let VertexInput { bindings, attributes } = &mut self.vertex_input;
        bindings.clear();
        attributes.clear();
        // SAFETY: the caller passes null or a valid create-info.
        unsafe {
            let Some(info) = part(pointer, &[S::PIPELINE_VERTEX_INPUT_DIVISOR_STATE_CREATE_INFO_KHR])? else {
                return Ok(());
            };
            let divisors = extension::<vk::PipelineVertexInputDivisorStateCreateInfoKHR<'_>>(info)
                .map_or(&[][..], |it| array(it.p_vertex_binding_divisors, it.vertex_binding_divisor_count));
            bindings.extend(
                array(info.p_vertex_binding_descriptions, info.vertex_binding_description_count).iter().map(|it| {
                    let divisor =
                        divisors.iter().find(|given| given.binding == it.binding).map_or(1, |given| given.divisor);
                    VertexBinding { binding: it.binding, stride: it.stride, rate: it.input_rate, divisor }
                }),
            );
            attributes.extend(
                array(info.p_vertex_attribute_descriptions, info.vertex_attribute_description_count).iter().map(|it| {
                    VertexAttribute { location: it.location, binding: it.binding, format: it.format, offset: it.offset }
                }),
            );
        }
        Ok(())
    }

    unsafe fn read_raster(&mut self, info: &vk::GraphicsPipelineCreateInfo<'_>, listed: Listed) -> Result<(), Error> {
        let (raster, values) = (&mut self.raster, &mut self.values);
        *raster = Raster::default();
        (values.viewport, values.scissor, values.depth_bias) = (None, None, None);
        values.line_width = listed.unless(DynamicState::LINE_WIDTH, 1.0);
        // SAFETY: the caller passes a valid create-info, and no pointer that Vulkan ignores is followed.
        unsafe {
            if let Some(given) = part(info.p_input_assembly_state, &[])? {
                (raster.topology, raster.primitive_restart) = (given.topology, is_on(given.primitive_restart_enable));
            }
            let tessellation = only_if(raster.topology == vk::PrimitiveTopology::PATCH_LIST, info.p_tessellation_state);
            if let Some(given) = part(tessellation, &[S::PIPELINE_TESSELLATION_DOMAIN_ORIGIN_STATE_CREATE_INFO])? {
                raster.patch_size = given.patch_control_points;
                let origin = extension::<vk::PipelineTessellationDomainOriginStateCreateInfo<'_>>(given);
                raster.domain_origin = origin.map_or(raster.domain_origin, |it| it.domain_origin);
            }
            read_rasterization(raster, values, info.p_rasterization_state, listed)?;
            if raster.discard {
                // The viewport state is ignored, but ours is dynamic, so a draw needs something set.
                let any = vk::Viewport::default().width(1.0).height(1.0);
                values.viewport = listed.unless(DynamicState::VIEWPORT, Viewport(any));
                values.scissor = listed.unless(DynamicState::SCISSOR, vk::Rect2D::default());
                return Ok(());
            }
            if let Some(given) =
                part(info.p_viewport_state, &[S::PIPELINE_VIEWPORT_DEPTH_CLIP_CONTROL_CREATE_INFO_EXT])?
            {
                let (count, scissors) = (given.viewport_count, given.scissor_count);
                ensure!(count == scissors, "there are {count} viewports and {scissors} scissors");
                raster.viewports = count;
                let clip = extension::<vk::PipelineViewportDepthClipControlCreateInfoEXT<'_>>(given);
                raster.negative_one_to_one = clip.is_some_and(|it| is_on(it.negative_one_to_one));
                values.viewport = listed.single(DynamicState::VIEWPORT, given.p_viewports, count)?.map(Viewport);
                values.scissor = listed.single(DynamicState::SCISSOR, given.p_scissors, count)?;
            }
            if let Some(given) = part(info.p_multisample_state, &[])? {
                // No target has more than 32 samples, so the mask is one word.
                raster.multisample = Multisample {
                    sample_shading: is_on(given.sample_shading_enable).then_some(Exact(given.min_sample_shading)),
                    sample_mask: given.p_sample_mask.as_ref().map_or(u32::MAX, |&mask| mask),
                    alpha_to_coverage: is_on(given.alpha_to_coverage_enable),
                    alpha_to_one: is_on(given.alpha_to_one_enable),
                };
            }
        }
        Ok(())
    }

    unsafe fn read_depth_stencil(
        &mut self,
        pointer: *const vk::PipelineDepthStencilStateCreateInfo<'_>,
        listed: Listed,
    ) -> Result<(), Error> {
        (self.depth_stencil, self.values.depth_bounds, self.values.stencil) = Default::default();
        // SAFETY: the caller passes null or a valid create-info.
        let Some(info) = unsafe { part(pointer, &[]) }? else { return Ok(()) };
        no_flags("a depth and stencil state", info.flags)?;
        let ops = |it: vk::StencilOpState| StencilOps {
            fail: it.fail_op,
            pass: it.pass_op,
            depth_fail: it.depth_fail_op,
            compare: it.compare_op,
        };
        self.depth_stencil = DepthStencil {
            depth_test: is_on(info.depth_test_enable),
            depth_write: is_on(info.depth_write_enable),
            depth_compare: info.depth_compare_op,
            depth_bounds: is_on(info.depth_bounds_test_enable),
            stencil_test: is_on(info.stencil_test_enable),
            front: ops(info.front),
            back: ops(info.back),
        }
        .canonical();
        if self.depth_stencil.depth_bounds {
            let bounds = [info.min_depth_bounds, info.max_depth_bounds];
            self.values.depth_bounds = listed.unless(DynamicState::DEPTH_BOUNDS, bounds);
        }
        if self.depth_stencil.stencil_test {
            let faces = |number: fn(vk::StencilOpState) -> u32| [info.front, info.back].map(number);
            self.values.stencil = StencilValues {
                compare_masks: listed.unless(DynamicState::STENCIL_COMPARE_MASK, faces(|it| it.compare_mask)),
                write_masks: listed.unless(DynamicState::STENCIL_WRITE_MASK, faces(|it| it.write_mask)),
                references: listed.unless(DynamicState::STENCIL_REFERENCE, faces(|it| it.reference)),
            };
        }
        Ok(())
    }

    unsafe fn read_blend(
        &mut self,
        pointer: *const vk::PipelineColorBlendStateCreateInfo<'_>,
        listed: Listed,
    ) -> Result<(), Error> {
        let Blend { attachments, logic_op } = &mut self.blend;
        attachments.clear();
        (*logic_op, self.values.blend_constants) = (None, None);
        // SAFETY: the caller passes null or a valid create-info.
        let Some(info) = unsafe { part(pointer, &[]) }? else { return Ok(()) };
        no_flags("a colour blend state", info.flags)?;
        *logic_op = is_on(info.logic_op_enable).then_some(info.logic_op);
        // SAFETY: as above.
        attachments.extend(unsafe { array(info.p_attachments, info.attachment_count) }.iter().map(|it| {
            let equation = BlendEquation {
                src_color: it.src_color_blend_factor,
                dst_color: it.dst_color_blend_factor,
                color_op: it.color_blend_op,
                src_alpha: it.src_alpha_blend_factor,
                dst_alpha: it.dst_alpha_blend_factor,
                alpha_op: it.alpha_blend_op,
            };
            AttachmentBlend { equation: is_on(it.blend_enable).then_some(equation), write_mask: it.color_write_mask }
        }));
        let constant = vk::BlendFactor::CONSTANT_COLOR..=vk::BlendFactor::ONE_MINUS_CONSTANT_ALPHA;
        if attachments.iter().filter_map(|it| it.equation).flat_map(|it| it.factors()).any(|it| constant.contains(&it))
        {
            self.values.blend_constants = listed.unless(DynamicState::BLEND_CONSTANTS, info.blend_constants);
        }
        Ok(())
    }
}

unsafe fn read_rasterization(
    raster: &mut Raster,
    values: &mut Values,
    pointer: *const vk::PipelineRasterizationStateCreateInfo<'_>,
    listed: Listed,
) -> Result<(), Error> {
    const KNOWN: [S; 5] = [
        S::PIPELINE_RASTERIZATION_DEPTH_CLIP_STATE_CREATE_INFO_EXT,
        S::PIPELINE_RASTERIZATION_PROVOKING_VERTEX_STATE_CREATE_INFO_EXT,
        S::PIPELINE_RASTERIZATION_LINE_STATE_CREATE_INFO_KHR,
        S::PIPELINE_RASTERIZATION_CONSERVATIVE_STATE_CREATE_INFO_EXT,
        S::PIPELINE_RASTERIZATION_STATE_STREAM_CREATE_INFO_EXT,
    ];
    // SAFETY: the caller passes null or a valid create-info.
    unsafe {
        let Some(info) = part(pointer, &KNOWN)? else { return Ok(()) };
        *raster = Raster {
            discard: is_on(info.rasterizer_discard_enable),
            polygon_mode: info.polygon_mode,
            cull: info.cull_mode,
            front_face: info.front_face,
            depth_clamp: is_on(info.depth_clamp_enable),
            depth_bias: is_on(info.depth_bias_enable),
            ..*raster
        };
        values.line_width = listed.unless(DynamicState::LINE_WIDTH, info.line_width);
        let bias = DepthBias {
            constant: info.depth_bias_constant_factor,
            clamp: info.depth_bias_clamp,
            slope: info.depth_bias_slope_factor,
        };
        values.depth_bias = listed.unless(DynamicState::DEPTH_BIAS, bias).filter(|_| raster.depth_bias);

        if let Some(given) = extension::<vk::PipelineRasterizationDepthClipStateCreateInfoEXT<'_>>(info) {
            raster.depth_clip = Some(is_on(given.depth_clip_enable));
        }
        if let Some(given) = extension::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT<'_>>(info) {
            raster.provoking_vertex = given.provoking_vertex_mode;
        }
        if let Some(given) = extension::<vk::PipelineRasterizationLineStateCreateInfoKHR<'_>>(info) {
            raster.line_mode = given.line_rasterization_mode;
            // The device's check refuses a factor over 256.
            let stipple = (given.line_stipple_factor.try_into().unwrap_or(u16::MAX), given.line_stipple_pattern);
            raster.line_stipple = is_on(given.stippled_line_enable).then_some(stipple);
        }
        if let Some(given) = extension::<vk::PipelineRasterizationConservativeStateCreateInfoEXT<'_>>(info) {
            raster.conservative = given.conservative_rasterization_mode;
            raster.extra_overestimation = Exact(given.extra_primitive_overestimation_size);
        }
        if let Some(given) = extension::<vk::PipelineRasterizationStateStreamCreateInfoEXT<'_>>(info) {
            raster.stream = given.rasterization_stream;
        }
    }
    *raster = raster.canonical();
    Ok(())
}

//! Creating pipelines and libraries, and linking them.

use std::{ffi::CStr, ptr, sync::Arc};

use ash::vk::{
    self, DynamicState as State, GraphicsPipelineLibraryFlagsEXT as LibraryFlags, PipelineCreateFlags as Flags,
};
use smallvec::SmallVec;

use super::{DriverCache, Gpu, PipelineLayout};
use crate::{
    model::{
        AttachmentBlend, Blend, DepthStencil, Dynamic, Error, Part, Raster, StencilOps, Target, VertexInput, stage_flag,
    },
    shader::Stage,
};

/// A pipeline or a library. It is destroyed with the last reference, which the cache holds until the GPU is done.
pub(crate) struct PipelineObject {
    gpu: Arc<Gpu>,
    pub handle: vk::Pipeline,
    /// Libraries must outlive what is linked from them.
    libraries: Vec<Arc<PipelineObject>>,
}

impl PipelineObject {
    pub fn is_linked(&self) -> bool {
        !self.libraries.is_empty()
    }
}

impl Drop for PipelineObject {
    fn drop(&mut self) {
        // SAFETY: see the type's comment.
        unsafe { self.gpu.device.destroy_pipeline(self.handle, None) };
    }
}

/// A stage's code, or the driver's name for it.
#[derive(Clone, Copy)]
pub(crate) enum StageCode<'a> {
    Words(&'a [u32]),
    /// Serves only where compiling is forbidden.
    Identifier(&'a [u8]),
}

pub(crate) struct StageInfo<'a> {
    pub stage: Stage,
    pub entry_point: &'a CStr,
    pub code: StageCode<'a>,
    /// The id, size and value of each specialization constant.
    pub constants: &'a [(u32, u8, u64)],
    pub subgroup_size: Option<u32>,
    pub full_subgroups: bool,
}

/// The `fixed` form of each group of state.
#[derive(Clone, Copy)]
pub(crate) struct FixedState<'a> {
    pub vertex_input: &'a VertexInput,
    pub raster: &'a Raster,
    pub depth_stencil: &'a DepthStencil,
    pub blend: &'a Blend,
    pub target: &'a Target,
    /// Compatible with the target's pass, if it has one.
    pub render_pass: vk::RenderPass,
}

/// All that one creation call needs. Everything in it has passed its checks.
pub(crate) struct Request<'a> {
    pub part: Part,
    pub stages: &'a [StageInfo<'a>],
    pub layout: Option<&'a PipelineLayout>,
    pub state: FixedState<'a>,
    pub cache: Option<&'a DriverCache>,
    pub may_compile: bool,
}

pub(crate) struct Created {
    pub object: PipelineObject,
    /// Whether the driver compiled, if its feedback says.
    pub compiled: Option<bool>,
}

/// Shader modules that live as long as one creation call.
struct Modules<'a>(&'a Gpu, SmallVec<[vk::ShaderModule; 5]>);

impl Drop for Modules<'_> {
    fn drop(&mut self) {
        for &module in self.1.iter().filter(|&&module| module != vk::ShaderModule::null()) {
            // SAFETY: the creation call has returned.
            unsafe { self.0.device.destroy_shader_module(module, None) };
        }
    }
}

/// What a stage's create-info points to.
struct StageParts<'a> {
    entries: Vec<vk::SpecializationMapEntry>,
    data: Vec<u8>,
    specialization: vk::SpecializationInfo<'a>,
    identifier: vk::PipelineShaderStageModuleIdentifierCreateInfoEXT<'a>,
    subgroup: vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'a>,
}

impl<'a> StageParts<'a> {
    fn new(stage: &StageInfo<'a>) -> Self {
        let (mut entries, mut data) = (Vec::new(), Vec::new());
        for &(constant_id, size, value) in stage.constants {
            entries.push(vk::SpecializationMapEntry { constant_id, offset: data.len() as u32, size: size.into() });
            match size {
                1 => data.push(value as u8),
                2 => data.extend((value as u16).to_ne_bytes()),
                4 => data.extend((value as u32).to_ne_bytes()),
                _ => data.extend(value.to_ne_bytes()),
            }
        }
        Self {
            entries,
            data,
            specialization: Default::default(),
            identifier: Default::default(),
            subgroup: Default::default(),
        }
    }

    fn info(&'a mut self, stage: &StageInfo<'a>, module: vk::ShaderModule) -> vk::PipelineShaderStageCreateInfo<'a> {
        let mut info = vk::PipelineShaderStageCreateInfo::default()
            .stage(stage_flag(stage.stage))
            .module(module)
            .name(stage.entry_point);
        if !self.entries.is_empty() {
            self.specialization = self.specialization.map_entries(&self.entries).data(&self.data);
            info = info.specialization_info(&self.specialization);
        }
        if let StageCode::Identifier(identifier) = stage.code {
            self.identifier = self.identifier.identifier(identifier);
            info = info.push_next(&mut self.identifier);
        }
        if let Some(size) = stage.subgroup_size {
            self.subgroup.required_subgroup_size = size;
            info = info.push_next(&mut self.subgroup);
        }
        if stage.full_subgroups {
            info.flags = vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
        }
        info
    }
}

impl Gpu {
    /// The driver's name for a module, where it has such names.
    pub fn identify(&self, words: &[u32]) -> Option<Vec<u8>> {
        let function = self.functions.identifier.as_ref()?.get_shader_module_create_info_identifier_ext;
        let mut found = vk::ShaderModuleIdentifierEXT::default();
        // SAFETY: the feature is enabled, and the words are a whole module.
        unsafe { function(self.device.handle(), &vk::ShaderModuleCreateInfo::default().code(words), &mut found) };
        found.identifier.get(..found.identifier_size as usize).filter(|name| !name.is_empty()).map(<[u8]>::to_vec)
    }

    /// Creates a pipeline or a library. Gives `None` if that would take a compile which the request forbids.
    pub fn create(self: &Arc<Self>, request: &Request<'_>) -> Result<Option<Created>, Error> {
        let mut modules = Modules(self, SmallVec::new());
        for stage in request.stages {
            modules.1.push(match stage.code {
                StageCode::Words(words) => {
                    let info = vk::ShaderModuleCreateInfo::default().code(words);
                    // SAFETY: the words came from a translator, or passed their checksum since.
                    unsafe { self.device.create_shader_module(&info, None) }
                        .map_err(Error::driver("vkCreateShaderModule"))?
                }
                StageCode::Identifier(_) => vk::ShaderModule::null(),
            });
        }
        let mut parts: Vec<_> = request.stages.iter().map(StageParts::new).collect();
        let infos = parts.iter_mut().zip(request.stages).zip(&modules.1);
        let stages: Vec<_> = infos.map(|((parts, stage), &module)| parts.info(stage, module)).collect();

        let flags = if request.may_compile { Flags::empty() } else { Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED };
        let layout = request.layout.map_or(vk::PipelineLayout::null(), PipelineLayout::handle);
        let cache = request.cache.map_or(vk::PipelineCache::null(), |cache| cache.handle);
        let mut feedback = vk::PipelineCreationFeedback::default();
        // The count may be 0 only in later revisions of the extension.
        let mut of_stages = [vk::PipelineCreationFeedback::default(); 5];
        let mut feedback_info = vk::PipelineCreationFeedbackCreateInfo::default()
            .pipeline_creation_feedback(&mut feedback)
            .pipeline_stage_creation_feedbacks(&mut of_stages[..stages.len()]);
        let p_next = if self.has_feedback { (&raw mut feedback_info).cast_const().cast() } else { ptr::null() };

        let object = if request.stages.first().is_some_and(|first| first.stage == Stage::Compute) {
            let info = vk::ComputePipelineCreateInfo { p_next, flags, stage: stages[0], layout, ..Default::default() };
            let create = self.device.fp_v1_0().create_compute_pipelines;
            // SAFETY: the request passed its checks, and all that `info` points to outlives the call.
            self.finish("vkCreateComputePipelines", |out| unsafe {
                create(self.device.handle(), cache, 1, &info, ptr::null(), out)
            })
        } else {
            let info = vk::GraphicsPipelineCreateInfo { p_next, flags, layout, ..Default::default() }.stages(&stages);
            self.with_state(request, info, |info| self.create_graphics(cache, info))
        }?;

        use vk::PipelineCreationFeedbackFlags as Feedback;
        let compiled = feedback
            .flags
            .contains(Feedback::VALID)
            .then(|| !feedback.flags.contains(Feedback::APPLICATION_PIPELINE_CACHE_HIT));
        Ok(object.map(|object| Created { object, compiled }))
    }

    /// Links the four libraries of a pipeline, without optimising.
    pub fn link(
        self: &Arc<Self>,
        libraries: Vec<Arc<PipelineObject>>,
        layout: &PipelineLayout,
    ) -> Result<PipelineObject, Error> {
        let handles: SmallVec<[_; 4]> = libraries.iter().map(|library| library.handle).collect();
        let mut parts = vk::PipelineLibraryCreateInfoKHR::default().libraries(&handles);
        let info = vk::GraphicsPipelineCreateInfo::default().layout(layout.handle()).push_next(&mut parts);
        let refused =
            Error::Driver { call: "vkCreateGraphicsPipelines", result: vk::Result::PIPELINE_COMPILE_REQUIRED };
        let mut linked = self.create_graphics(vk::PipelineCache::null(), &info)?.ok_or(refused)?;
        linked.libraries = libraries;
        Ok(linked)
    }

    fn create_graphics(
        self: &Arc<Self>,
        cache: vk::PipelineCache,
        info: &vk::GraphicsPipelineCreateInfo<'_>,
    ) -> Result<Option<PipelineObject>, Error> {
        let create = self.device.fp_v1_0().create_graphics_pipelines;
        // SAFETY: the request passed its checks, and all that `info` points to outlives the call.
        self.finish("vkCreateGraphicsPipelines", |out| unsafe {
            create(self.device.handle(), cache, 1, info, ptr::null(), out)
        })
    }

    fn finish(
        self: &Arc<Self>,
        call: &'static str,
        create: impl FnOnce(&mut vk::Pipeline) -> vk::Result,
    ) -> Result<Option<PipelineObject>, Error> {
        let mut handle = vk::Pipeline::null();
        match create(&mut handle) {
            vk::Result::SUCCESS => Ok(Some(PipelineObject { gpu: self.clone(), handle, libraries: Vec::new() })),
            vk::Result::PIPELINE_COMPILE_REQUIRED => Ok(None),
            result => Err(Error::driver(call)(result)),
        }
    }

    /// Completes `info` with the state of the request's part, and hands it to `create`.
    fn with_state<R>(
        &self,
        request: &Request<'_>,
        info: vk::GraphicsPipelineCreateInfo<'_>,
        create: impl FnOnce(&vk::GraphicsPipelineCreateInfo<'_>) -> R,
    ) -> R {
        let (part, FixedState { vertex_input, raster, depth_stencil, blend, target, render_pass }) =
            (request.part, request.state);
        let attachments = &target.attachments;

        let bindings: Vec<_> = (vertex_input.bindings.iter())
            .map(|it| vk::VertexInputBindingDescription { binding: it.binding, stride: it.stride, input_rate: it.rate })
            .collect();
        let divisors: Vec<_> = (vertex_input.bindings.iter().filter(|it| it.divisor != 1))
            .map(|it| vk::VertexInputBindingDivisorDescriptionEXT { binding: it.binding, divisor: it.divisor })
            .collect();
        let attributes: Vec<_> = (vertex_input.attributes.iter())
            .map(|it| vk::VertexInputAttributeDescription {
                location: it.location,
                binding: it.binding,
                format: it.format,
                offset: it.offset,
            })
            .collect();
        let mut divisor_info =
            vk::PipelineVertexInputDivisorStateCreateInfoEXT::default().vertex_binding_divisors(&divisors);
        let mut input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(raster.topology)
            .primitive_restart_enable(raster.primitive_restart);

        let mut origin =
            vk::PipelineTessellationDomainOriginStateCreateInfo::default().domain_origin(raster.domain_origin);
        let mut tessellation =
            vk::PipelineTessellationStateCreateInfo::default().patch_control_points(raster.patch_size);
        let mut clip_range = vk::PipelineViewportDepthClipControlCreateInfoEXT::default().negative_one_to_one(true);
        let mut viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewport_count(raster.viewports)
            .scissor_count(raster.viewports);
        let mut clip = vk::PipelineRasterizationDepthClipStateCreateInfoEXT::default()
            .depth_clip_enable(raster.depth_clip == Some(true));
        let mut provoking = vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT::default()
            .provoking_vertex_mode(raster.provoking_vertex);
        let (factor, pattern) = raster.line_stipple.unwrap_or((1, u16::MAX));
        let mut lines = vk::PipelineRasterizationLineStateCreateInfoEXT::default()
            .line_rasterization_mode(raster.line_mode)
            .stippled_line_enable(raster.line_stipple.is_some())
            .line_stipple_factor(factor.into())
            .line_stipple_pattern(pattern);
        let mut conservative = vk::PipelineRasterizationConservativeStateCreateInfoEXT::default()
            .conservative_rasterization_mode(raster.conservative)
            .extra_primitive_overestimation_size(raster.extra_overestimation.0);
        let mut stream =
            vk::PipelineRasterizationStateStreamCreateInfoEXT::default().rasterization_stream(raster.stream);
        let mut rasterization = vk::PipelineRasterizationStateCreateInfo::default()
            .depth_clamp_enable(raster.depth_clamp)
            .rasterizer_discard_enable(raster.discard)
            .polygon_mode(raster.polygon_mode)
            .cull_mode(raster.cull)
            .front_face(raster.front_face)
            .depth_bias_enable(raster.depth_bias)
            .line_width(1.0);

        // An extension's structure goes in only where it changes something, so only where the extension is enabled.
        let default = Raster::default();
        macro_rules! extend {
            ($($base:ident += $extension:ident if $needed:expr;)*) => {$(
                if $needed {
                    $base = $base.push_next(&mut $extension);
                }
            )*};
        }
        extend! {
            input += divisor_info if !divisors.is_empty();
            tessellation += origin if raster.domain_origin != default.domain_origin;
            viewport += clip_range if raster.negative_one_to_one;
            rasterization += clip if raster.depth_clip.is_some();
            rasterization += provoking if raster.provoking_vertex != default.provoking_vertex;
            rasterization += lines if raster.line_mode != default.line_mode || raster.line_stipple.is_some();
            rasterization += conservative if raster.conservative != default.conservative;
            rasterization += stream if raster.stream != 0;
        }

        let sample_mask = [raster.multisample.sample_mask];
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(attachments.samples)
            .sample_shading_enable(raster.multisample.sample_shading.is_some())
            .min_sample_shading(raster.multisample.sample_shading.unwrap_or_default().0)
            .sample_mask(&sample_mask)
            .alpha_to_coverage_enable(raster.multisample.alpha_to_coverage)
            .alpha_to_one_enable(raster.multisample.alpha_to_one);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(depth_stencil.depth_test)
            .depth_write_enable(depth_stencil.depth_write)
            .depth_compare_op(depth_stencil.depth_compare)
            .depth_bounds_test_enable(depth_stencil.depth_bounds)
            .stencil_test_enable(depth_stencil.stencil_test)
            .front(stencil_state(depth_stencil.front))
            .back(stencil_state(depth_stencil.back));
        let blends: SmallVec<[_; 8]> = (0..attachments.colors.len())
            .map(|index| blend_state(blend.attachments.get(index).copied().unwrap_or_default()))
            .collect();
        let color = vk::PipelineColorBlendStateCreateInfo::default()
            .logic_op_enable(blend.logic_op.is_some())
            .logic_op(blend.logic_op.unwrap_or(vk::LogicOp::COPY))
            .attachments(&blends);
        let states = dynamic_states(self.dynamic);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&states);
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .view_mask(attachments.view_mask)
            .color_attachment_formats(&attachments.colors)
            .depth_attachment_format(attachments.depth)
            .stencil_attachment_format(attachments.stencil);
        let mut library = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(match part {
            Part::Whole => LibraryFlags::empty(),
            Part::VertexInput => LibraryFlags::VERTEX_INPUT_INTERFACE,
            Part::PreRaster => LibraryFlags::PRE_RASTERIZATION_SHADERS,
            Part::Fragment => LibraryFlags::FRAGMENT_SHADER,
            Part::Output => LibraryFlags::FRAGMENT_OUTPUT_INTERFACE,
        });

        let mut info = info.dynamic_state(&dynamic).render_pass(render_pass);
        info.subpass = target.subpass.as_ref().map_or(0, |&(_, index)| index);
        extend! {
            info += rendering if target.subpass.is_none() && part != Part::VertexInput;
            info += library if part != Part::Whole;
        }
        if part != Part::Whole {
            info.flags |= Flags::LIBRARY_KHR;
        }
        if part.covers(Part::VertexInput) {
            info = info.vertex_input_state(&input).input_assembly_state(&assembly);
        }
        if part.covers(Part::PreRaster) {
            info = info.viewport_state(&viewport).rasterization_state(&rasterization);
            if raster.patch_size > 0 {
                info = info.tessellation_state(&tessellation);
            }
        }
        if part.covers(Part::Fragment) {
            info = info.depth_stencil_state(&depth);
        }
        if part.covers(Part::Output) {
            info = info.color_blend_state(&color);
        }
        if part.covers(Part::Output) || (part == Part::Fragment && raster.multisample.shapes_fragment_shader(target)) {
            info = info.multisample_state(&multisample);
        }
        create(&info)
    }
}

fn stencil_state(ops: StencilOps) -> vk::StencilOpState {
    vk::StencilOpState::default()
        .fail_op(ops.fail)
        .pass_op(ops.pass)
        .depth_fail_op(ops.depth_fail)
        .compare_op(ops.compare)
}

fn blend_state(attachment: AttachmentBlend) -> vk::PipelineColorBlendAttachmentState {
    let equation = attachment.equation.unwrap_or_default();
    vk::PipelineColorBlendAttachmentState {
        blend_enable: attachment.equation.is_some().into(),
        src_color_blend_factor: equation.src_color,
        dst_color_blend_factor: equation.dst_color,
        color_blend_op: equation.color_op,
        src_alpha_blend_factor: equation.src_alpha,
        dst_alpha_blend_factor: equation.dst_alpha,
        alpha_blend_op: equation.alpha_op,
        color_write_mask: attachment.write_mask,
    }
}

/// The same list for every pipeline and library, so that binding one never disturbs state that is already set.
pub(crate) fn dynamic_states(dynamic: Dynamic) -> SmallVec<[State; 32]> {
    const ALWAYS: Dynamic = Dynamic::empty();
    #[rustfmt::skip]
    const STATES: [(Dynamic, &[State]); 11] = [
        (ALWAYS, &[
            State::VIEWPORT, State::SCISSOR, State::LINE_WIDTH, State::DEPTH_BIAS, State::BLEND_CONSTANTS,
            State::DEPTH_BOUNDS, State::STENCIL_COMPARE_MASK, State::STENCIL_WRITE_MASK, State::STENCIL_REFERENCE,
        ]),
        (Dynamic::EXTENDED, &[
            State::CULL_MODE, State::FRONT_FACE, State::PRIMITIVE_TOPOLOGY, State::DEPTH_TEST_ENABLE,
            State::DEPTH_WRITE_ENABLE, State::DEPTH_COMPARE_OP, State::DEPTH_BOUNDS_TEST_ENABLE,
            State::STENCIL_TEST_ENABLE, State::STENCIL_OP,
        ]),
        (Dynamic::EXTENDED_2, &[State::RASTERIZER_DISCARD_ENABLE, State::DEPTH_BIAS_ENABLE, State::PRIMITIVE_RESTART_ENABLE]),
        (Dynamic::PATCH_SIZE, &[State::PATCH_CONTROL_POINTS_EXT]),
        (Dynamic::VERTEX_INPUT, &[State::VERTEX_INPUT_EXT]),
        (Dynamic::DEPTH_CLAMP, &[State::DEPTH_CLAMP_ENABLE_EXT]),
        (Dynamic::POLYGON_MODE, &[State::POLYGON_MODE_EXT]),
        (Dynamic::SAMPLE_MASK, &[State::SAMPLE_MASK_EXT]),
        (Dynamic::ALPHA_TO_COVERAGE, &[State::ALPHA_TO_COVERAGE_ENABLE_EXT]),
        (Dynamic::LOGIC_OP, &[State::LOGIC_OP_ENABLE_EXT, State::LOGIC_OP_EXT]),
        (Dynamic::BLEND, &[State::COLOR_BLEND_ENABLE_EXT, State::COLOR_BLEND_EQUATION_EXT, State::COLOR_WRITE_MASK_EXT]),
    ];
    STATES.iter().filter(|(needs, _)| dynamic.contains(*needs)).flat_map(|(_, states)| states.iter().copied()).collect()
}

//! Recording a pipeline and its dynamic state into a command buffer, leaving out what is already set.

use ash::vk;
use smallvec::SmallVec;

use super::Gpu;
use crate::{
    model::{Blend, DepthStencil, Dynamic, Raster, Values, VertexInput},
    shader::RuntimeData,
};

/// Where a layout takes [`RuntimeData`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct RuntimeRange {
    pub layout: vk::PipelineLayout,
    pub stages: vk::ShaderStageFlags,
    /// Equal for layouts whose push constants are compatible.
    pub compatibility: u64,
}

/// What one command buffer is known to have set. Each method's safety rests on [`Recorder::new`].
#[derive(Default)]
pub(crate) struct Recorder {
    pub commands: vk::CommandBuffer,
    /// For graphics and for compute.
    pipelines: [vk::Pipeline; 2],
    raster: Option<(Raster, vk::SampleCountFlags)>,
    depth_stencil: Option<DepthStencil>,
    values: Option<Values>,
    pushed: Option<(RuntimeData, u64)>,
}

/// Runs `$set` unless the field had the same value in `$old`, which is `None` when nothing is known.
macro_rules! changed {
    ($old:expr, $new:expr; $($($field:ident).+ => $set:expr;)*) => {$(
        if $old.is_none_or(|old| old.$($field).+ != $new.$($field).+) {
            $set;
        }
    )*};
}

impl Recorder {
    /// # Safety
    /// Whenever a method is called, `commands` is recording, belongs to that method's device and is used by no other
    /// thread, and the method's arguments have passed their checks.
    pub unsafe fn new(commands: vk::CommandBuffer) -> Self {
        Self { commands, ..Self::default() }
    }

    #[inline]
    pub fn bind(&mut self, gpu: &Gpu, point: vk::PipelineBindPoint, pipeline: vk::Pipeline) {
        let bound = &mut self.pipelines[usize::from(point == vk::PipelineBindPoint::COMPUTE)];
        if std::mem::replace(bound, pipeline) != pipeline {
            // SAFETY: see `new`.
            unsafe { gpu.device.cmd_bind_pipeline(self.commands, point, pipeline) };
        }
    }

    pub fn vertex_input(&mut self, gpu: &Gpu, input: &VertexInput) {
        if !gpu.dynamic.contains(Dynamic::VERTEX_INPUT) {
            return;
        }
        let bindings: SmallVec<[_; 32]> = (input.bindings.iter())
            .map(|it| {
                let description = vk::VertexInputBindingDescription2EXT::default();
                description.binding(it.binding).stride(it.stride).input_rate(it.rate).divisor(it.divisor)
            })
            .collect();
        let attributes: SmallVec<[_; 32]> = (input.attributes.iter())
            .map(|it| {
                let description = vk::VertexInputAttributeDescription2EXT::default();
                description.location(it.location).binding(it.binding).format(it.format).offset(it.offset)
            })
            .collect();
        let set = gpu.functions.vertex_input.cmd_set_vertex_input_ext;
        // SAFETY: see `new`; the state is dynamic, so its function is loaded.
        unsafe {
            set(self.commands, bindings.len() as u32, bindings.as_ptr(), attributes.len() as u32, attributes.as_ptr())
        };
    }

    pub fn raster(&mut self, gpu: &Gpu, new: &Raster, samples: vk::SampleCountFlags) {
        let (cmd, has) = (self.commands, |state| gpu.dynamic.contains(state));
        let (one, two, three) = (&gpu.functions.state, &gpu.functions.state2, &gpu.functions.state3);
        let before = self.raster.replace((*new, samples));
        let old = before.as_ref().map(|(raster, _)| raster);
        // SAFETY: see `new`; each function is called only where its state is dynamic, so where it is loaded.
        unsafe {
            if has(Dynamic::EXTENDED) {
                changed! { old, new;
                    cull => (one.cmd_set_cull_mode_ext)(cmd, new.cull);
                    front_face => (one.cmd_set_front_face_ext)(cmd, new.front_face);
                    topology => (one.cmd_set_primitive_topology_ext)(cmd, new.topology);
                }
            }
            if has(Dynamic::EXTENDED_2) {
                changed! { old, new;
                    discard => (two.cmd_set_rasterizer_discard_enable_ext)(cmd, new.discard.into());
                    depth_bias => (two.cmd_set_depth_bias_enable_ext)(cmd, new.depth_bias.into());
                    primitive_restart => (two.cmd_set_primitive_restart_enable_ext)(cmd, new.primitive_restart.into());
                }
            }
            changed! { old, new;
                patch_size => if has(Dynamic::PATCH_SIZE) && new.patch_size > 0 {
                    (two.cmd_set_patch_control_points_ext)(cmd, new.patch_size)
                };
                depth_clamp => if has(Dynamic::DEPTH_CLAMP) {
                    (three.cmd_set_depth_clamp_enable_ext)(cmd, new.depth_clamp.into())
                };
                polygon_mode => if has(Dynamic::POLYGON_MODE) {
                    (three.cmd_set_polygon_mode_ext)(cmd, new.polygon_mode)
                };
                multisample.alpha_to_coverage => if has(Dynamic::ALPHA_TO_COVERAGE) {
                    (three.cmd_set_alpha_to_coverage_enable_ext)(cmd, new.multisample.alpha_to_coverage.into())
                };
            }
            let mask = (new.multisample.sample_mask, samples);
            if has(Dynamic::SAMPLE_MASK)
                && before.is_none_or(|(old, samples)| (old.multisample.sample_mask, samples) != mask)
            {
                (three.cmd_set_sample_mask_ext)(cmd, samples, &mask.0);
            }
        }
    }

    pub fn depth_stencil(&mut self, gpu: &Gpu, new: &DepthStencil) {
        if !gpu.dynamic.contains(Dynamic::EXTENDED) {
            return;
        }
        let (cmd, set, old) = (self.commands, &gpu.functions.state, self.depth_stencil.replace(*new));
        // SAFETY: see `new`; the state is dynamic, so its functions are loaded.
        unsafe {
            let stencil = |face, ops: crate::model::StencilOps| {
                (set.cmd_set_stencil_op_ext)(cmd, face, ops.fail, ops.pass, ops.depth_fail, ops.compare);
            };
            changed! { old, new;
                depth_test => (set.cmd_set_depth_test_enable_ext)(cmd, new.depth_test.into());
                depth_write => (set.cmd_set_depth_write_enable_ext)(cmd, new.depth_write.into());
                depth_compare => (set.cmd_set_depth_compare_op_ext)(cmd, new.depth_compare);
                depth_bounds => (set.cmd_set_depth_bounds_test_enable_ext)(cmd, new.depth_bounds.into());
                stencil_test => (set.cmd_set_stencil_test_enable_ext)(cmd, new.stencil_test.into());
                front => stencil(vk::StencilFaceFlags::FRONT, new.front);
                back => stencil(vk::StencilFaceFlags::BACK, new.back);
            }
        }
    }

    /// `blend` has one entry for each colour attachment.
    pub fn blend(&mut self, gpu: &Gpu, blend: &Blend) {
        let (cmd, three, count) = (self.commands, &gpu.functions.state3, blend.attachments.len() as u32);
        // SAFETY: see `new`; each function is called only where its state is dynamic, so where it is loaded.
        unsafe {
            if gpu.dynamic.contains(Dynamic::LOGIC_OP) {
                (three.cmd_set_logic_op_enable_ext)(cmd, blend.logic_op.is_some().into());
                (gpu.functions.state2.cmd_set_logic_op_ext)(cmd, blend.logic_op.unwrap_or(vk::LogicOp::COPY));
            }
            if gpu.dynamic.contains(Dynamic::BLEND) && count > 0 {
                let each = || blend.attachments.iter();
                let enables: SmallVec<[vk::Bool32; 8]> = each().map(|it| it.equation.is_some().into()).collect();
                let masks: SmallVec<[_; 8]> = each().map(|it| it.write_mask).collect();
                let equations: SmallVec<[_; 8]> = (each().map(|it| it.equation.unwrap_or_default()))
                    .map(|it| vk::ColorBlendEquationEXT {
                        src_color_blend_factor: it.src_color,
                        dst_color_blend_factor: it.dst_color,
                        color_blend_op: it.color_op,
                        src_alpha_blend_factor: it.src_alpha,
                        dst_alpha_blend_factor: it.dst_alpha,
                        alpha_blend_op: it.alpha_op,
                    })
                    .collect();
                (three.cmd_set_color_blend_enable_ext)(cmd, 0, count, enables.as_ptr());
                (three.cmd_set_color_blend_equation_ext)(cmd, 0, count, equations.as_ptr());
                (three.cmd_set_color_write_mask_ext)(cmd, 0, count, masks.as_ptr());
            }
        }
    }

    pub fn values(&mut self, gpu: &Gpu, new: &Values) {
        let (cmd, device, old) = (self.commands, &gpu.device, self.values.replace(*new));
        let faces = [vk::StencilFaceFlags::FRONT, vk::StencilFaceFlags::BACK];
        // SAFETY: see `new`.
        unsafe {
            changed! { old, new;
                line_width => if let Some(width) = new.line_width {
                    device.cmd_set_line_width(cmd, width)
                };
                depth_bias => if let Some(bias) = new.depth_bias {
                    device.cmd_set_depth_bias(cmd, bias.constant, bias.clamp, bias.slope)
                };
                depth_bounds => if let Some([least, greatest]) = new.depth_bounds {
                    device.cmd_set_depth_bounds(cmd, least, greatest)
                };
                blend_constants => if let Some(color) = &new.blend_constants {
                    device.cmd_set_blend_constants(cmd, color)
                };
                stencil.compare_masks => for (&mask, face) in new.stencil.compare_masks.iter().flatten().zip(faces) {
                    device.cmd_set_stencil_compare_mask(cmd, face, mask)
                };
                stencil.write_masks => for (&mask, face) in new.stencil.write_masks.iter().flatten().zip(faces) {
                    device.cmd_set_stencil_write_mask(cmd, face, mask)
                };
                stencil.references => for (&value, face) in new.stencil.references.iter().flatten().zip(faces) {
                    device.cmd_set_stencil_reference(cmd, face, value)
                };
                viewport => if let Some(viewport) = new.viewport {
                    device.cmd_set_viewport(cmd, 0, &[viewport.0])
                };
                scissor => if let Some(scissor) = new.scissor {
                    device.cmd_set_scissor(cmd, 0, &[scissor])
                };
            }
        }
    }

    /// Without a range, the pipeline's push constants are the host's, who may overwrite ours.
    #[inline]
    pub fn push(&mut self, gpu: &Gpu, range: Option<&RuntimeRange>, values: &Values) {
        let wanted = range.map(|range| (values.runtime_data(), range.compatibility));
        let known = std::mem::replace(&mut self.pushed, wanted);
        if let (Some(range), Some((data, _))) = (range, wanted)
            && known != wanted
        {
            // SAFETY: see `new`; the layout has one range over the data, for exactly these stages.
            unsafe {
                gpu.device.cmd_push_constants(self.commands, range.layout, range.stages, 0, bytemuck::bytes_of(&data))
            };
        }
    }
}

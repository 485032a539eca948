//! The version, the extensions, and the modes that the stage runs in.

use rspirv::spirv::{Capability as C, ExecutionMode};

use super::{Writer, put};
use crate::shader::{
    Primitive, Stage,
    back::needs::float_control,
    ir::{Mode, Op, Value},
};

/// The extension that a capability needs, if it needs one: in Vulkan, and in OpenGL unless that cannot have it.
fn extension(capability: C) -> Option<(&'static str, Option<&'static str>)> {
    let both = |name| (name, Some(name));
    Some(match capability {
        C::Float16 => ("GL_EXT_shader_explicit_arithmetic_types_float16", None),
        C::Int8 => ("GL_EXT_shader_explicit_arithmetic_types_int8", None),
        C::Int16 => ("GL_EXT_shader_explicit_arithmetic_types_int16", None),
        C::Int64 => ("GL_EXT_shader_explicit_arithmetic_types_int64", Some("GL_ARB_gpu_shader_int64")),
        C::Int64Atomics => ("GL_EXT_shader_atomic_int64", Some("GL_NV_shader_atomic_int64")),
        C::ShaderNonUniform | C::RuntimeDescriptorArray => ("GL_EXT_nonuniform_qualifier", None),
        C::MultiView => ("GL_EXT_multiview", None),
        C::DeviceGroup => ("GL_EXT_device_group", None),
        C::FragmentBarycentricKHR => both("GL_EXT_fragment_shader_barycentric"),
        C::StencilExportEXT => both("GL_ARB_shader_stencil_export"),
        C::FragmentShaderPixelInterlockEXT | C::FragmentShaderSampleInterlockEXT => {
            both("GL_ARB_fragment_shader_interlock")
        }
        C::InputAttachment => ("", None),
        C::DemoteToHelperInvocation => both("GL_EXT_demote_to_helper_invocation"),
        C::DrawParameters => both("GL_ARB_shader_draw_parameters"),
        C::ShaderViewportIndexLayerEXT => both("GL_ARB_shader_viewport_layer_array"),
        C::MinLod => both("GL_ARB_sparse_texture_clamp"),
        C::SampleMaskPostDepthCoverage => both("GL_EXT_post_depth_coverage"),
        C::GroupNonUniform => both("GL_KHR_shader_subgroup_basic"),
        C::GroupNonUniformVote => both("GL_KHR_shader_subgroup_vote"),
        C::GroupNonUniformArithmetic => both("GL_KHR_shader_subgroup_arithmetic"),
        C::GroupNonUniformBallot => both("GL_KHR_shader_subgroup_ballot"),
        C::GroupNonUniformShuffle => both("GL_KHR_shader_subgroup_shuffle"),
        C::GroupNonUniformShuffleRelative => both("GL_KHR_shader_subgroup_shuffle_relative"),
        C::GroupNonUniformClustered => both("GL_KHR_shader_subgroup_clustered"),
        C::GroupNonUniformQuad => both("GL_KHR_shader_subgroup_quad"),
        _ => return None,
    })
}

/// The extension that lets subgroup operations take the type that a capability brings.
fn subgroup_extension(capability: C) -> Option<&'static str> {
    Some(match capability {
        C::Float16 => "GL_EXT_shader_subgroup_extended_types_float16",
        C::Int8 => "GL_EXT_shader_subgroup_extended_types_int8",
        C::Int16 => "GL_EXT_shader_subgroup_extended_types_int16",
        C::Int64 => "GL_EXT_shader_subgroup_extended_types_int64",
        _ => return None,
    })
}

impl Writer<'_> {
    pub(super) fn require(&mut self, extension: &'static str) {
        if !self.out.extensions.contains(&extension) {
            self.out.extensions.push(extension);
        }
    }

    /// Writes the version, and the extensions of all that has been written.
    pub(super) fn preamble(&mut self) {
        let capabilities = std::mem::take(&mut self.out.capabilities);
        let subgroups = C::GroupNonUniformVote as u32..=C::GroupNonUniformQuad as u32;
        let has_subgroups = self.is_vulkan() && capabilities.iter().any(|&known| subgroups.contains(&(known as u32)));
        for &capability in &capabilities {
            match (extension(capability), self.is_vulkan()) {
                (None, _) | (Some(("", _)), true) => {}
                (Some((name, _)), true) | (Some((_, Some(name))), false) => self.require(name),
                (Some((_, None)), false) => self.refuse(format_args!("the capability {capability:?}")),
            }
            subgroup_extension(capability).filter(|_| has_subgroups).into_iter().for_each(|name| self.require(name));
        }
        self.out.capabilities = capabilities;
        put!(self, "#version 450\n");
        for at in 0..self.out.extensions.len() {
            put!(self, "#extension ", self.out.extensions[at], " : require\n");
        }
        put!(self, b'\n');
    }

    pub(super) fn declare_modes(&mut self) {
        use Mode::*;
        let program = self.program;
        let has = |wanted: fn(&Mode) -> bool| program.modes().iter().any(wanted);
        // SPIR-V lets either stage have any mode, but GLSL would put its default in place of the other stage's.
        let is_complete = match program.stage() {
            Stage::TessControl => has(|mode| matches!(mode, OutputVertices(_))),
            Stage::TessEval => {
                has(|mode| matches!(mode, Isolines | Triangles | Quads))
                    && has(|mode| matches!(mode, SpacingEqual | SpacingFractionalEven | SpacingFractionalOdd))
                    && has(|mode| matches!(mode, VertexOrderCw | VertexOrderCcw | Isolines | PointMode))
            }
            _ => true,
        };
        if !is_complete {
            self.refuse("a tessellation stage that leaves its own mode to the other");
        }
        self.declare(|this| program.modes().iter().for_each(|&mode| this.mode(mode)));
    }

    fn mode(&mut self, mode: Mode) {
        let stage = self.program.stage();
        let input = match mode {
            Mode::LocalSize(size) => return self.local_size(size),
            Mode::OutputVertices(count) => {
                return match stage {
                    Stage::Geometry => put!(self, "layout(max_vertices = ", count, ") out;\n"),
                    Stage::TessControl => put!(self, "layout(vertices = ", count, ") out;\n"),
                    _ => {}
                };
            }
            Mode::Invocations(count) => return put!(self, "layout(invocations = ", count, ") in;\n"),
            Mode::Output(primitive) => {
                let strips = ["points", "line_strip", "line_strip", "triangle_strip", "triangle_strip"];
                return put!(self, "layout(", strips[primitive as usize], ") out;\n");
            }
            Mode::DenormPreserve(_) => return self.float_mode(mode, ExecutionMode::DenormPreserve),
            Mode::DenormFlushToZero(_) => return self.float_mode(mode, ExecutionMode::DenormFlushToZero),
            Mode::SignedZeroInfNanPreserve(_) => return self.float_mode(mode, ExecutionMode::SignedZeroInfNanPreserve),
            Mode::RoundingModeRte(_) => return self.float_mode(mode, ExecutionMode::RoundingModeRTE),
            // These go with their variables.
            Mode::DepthReplacing | Mode::DepthGreater | Mode::DepthLess | Mode::DepthUnchanged | Mode::Xfb => return,
            Mode::StencilRefReplacing => return,
            Mode::PixelInterlock { ordered: true } => "pixel_interlock_ordered",
            Mode::PixelInterlock { ordered: false } => "pixel_interlock_unordered",
            Mode::SampleInterlock { ordered: true } => "sample_interlock_ordered",
            Mode::SampleInterlock { ordered: false } => "sample_interlock_unordered",
            Mode::EarlyFragmentTests => "early_fragment_tests",
            Mode::PostDepthCoverage => "post_depth_coverage",
            Mode::Input(Primitive::Points) => "points",
            Mode::Input(Primitive::Lines) => "lines",
            Mode::Input(Primitive::LinesAdjacency) => "lines_adjacency",
            Mode::Input(Primitive::TrianglesAdjacency) => "triangles_adjacency",
            Mode::Input(Primitive::Triangles) | Mode::Triangles => "triangles",
            Mode::Isolines => "isolines",
            Mode::Quads => "quads",
            Mode::PointMode => "point_mode",
            Mode::SpacingEqual => "equal_spacing",
            Mode::SpacingFractionalEven => "fractional_even_spacing",
            Mode::SpacingFractionalOdd => "fractional_odd_spacing",
            // OpenGL's domain has its origin at the other edge, which turns each triangle over.
            Mode::VertexOrderCw | Mode::VertexOrderCcw if (mode == Mode::VertexOrderCw) == self.is_vulkan() => "cw",
            Mode::VertexOrderCw | Mode::VertexOrderCcw => "ccw",
        };
        match (stage, mode) {
            (Stage::TessControl, Mode::PointMode) => self.refuse("point mode on the tessellation control stage"),
            // The evaluation stage has these too, or is refused.
            (Stage::TessControl, _) => {}
            _ => put!(self, "layout(", input, ") in;\n"),
        }
    }

    fn local_size(&mut self, size: [Value; 3]) {
        let program = self.program;
        put!(self, "layout(");
        for (axis, extent) in [b'x', b'y', b'z'].into_iter().zip(size) {
            let (inst, default) = (program.inst(extent), program.default_bits(extent).unwrap_or(1) as u32);
            put!(self, "local_size_", axis, " = ", default, ", ");
            match inst.op {
                Op::Constant => {}
                Op::SpecConstant if self.is_vulkan() => {
                    put!(self, "local_size_", axis, "_id = ", inst.immediate as u32, ", ");
                }
                _ => self.refuse("a workgroup size that the pipeline computes"),
            }
        }
        self.out.code.strip(", ");
        put!(self, ") in;\n");
    }

    /// GLSL has no words for how floats behave, but Vulkan's may quote SPIR-V's.
    fn float_mode(&mut self, mode: Mode, number: ExecutionMode) {
        let Some((capability, width)) = float_control(mode).filter(|_| self.is_vulkan()) else {
            return self.refuse(format_args!("the mode {mode:?}"));
        };
        self.require("GL_EXT_spirv_intrinsics");
        put!(
            self,
            "spirv_execution_mode(extensions = [\"SPV_KHR_float_controls\"], capabilities = [",
            capability as u32
        );
        put!(self, "], ", number as u32, ", ", u32::from(width), format_args!("); // {number:?}\n"));
    }
}

//! Checks the dependencies of a render pass against Vulkan's rules and the device's features.

use ash::vk::{AccessFlags as Access, DependencyFlags as Flags, PipelineStageFlags as Stages, SUBPASS_EXTERNAL};

use super::Gpu;
use crate::model::{Dependency, Error, RenderPass, ensure};

/// The stages of Vulkan 1.0.
const CORE_STAGES: Stages = Stages::from_raw(0x1_ffff);

/// The specification's table of supported access types.
fn accesses_of(stages: Stages) -> Access {
    let shaders = Stages::VERTEX_SHADER
        | Stages::TESSELLATION_CONTROL_SHADER
        | Stages::TESSELLATION_EVALUATION_SHADER
        | Stages::GEOMETRY_SHADER
        | Stages::FRAGMENT_SHADER;
    let tests = Stages::EARLY_FRAGMENT_TESTS | Stages::LATE_FRAGMENT_TESTS;
    let (graphics, all) = (Stages::ALL_GRAPHICS | Stages::ALL_COMMANDS, Stages::ALL_COMMANDS);
    let table = [
        (Stages::DRAW_INDIRECT | graphics, Access::INDIRECT_COMMAND_READ),
        (Stages::VERTEX_INPUT | graphics, Access::INDEX_READ | Access::VERTEX_ATTRIBUTE_READ),
        (
            shaders | Stages::COMPUTE_SHADER | graphics,
            Access::UNIFORM_READ | Access::SHADER_READ | Access::SHADER_WRITE,
        ),
        (Stages::FRAGMENT_SHADER | graphics, Access::INPUT_ATTACHMENT_READ),
        (Stages::COLOR_ATTACHMENT_OUTPUT | graphics, Access::COLOR_ATTACHMENT_READ | Access::COLOR_ATTACHMENT_WRITE),
        (tests | graphics, Access::DEPTH_STENCIL_ATTACHMENT_READ | Access::DEPTH_STENCIL_ATTACHMENT_WRITE),
        (Stages::TRANSFER | all, Access::TRANSFER_READ | Access::TRANSFER_WRITE),
        (Stages::HOST, Access::HOST_READ | Access::HOST_WRITE),
        (
            Stages::TRANSFORM_FEEDBACK_EXT | Stages::DRAW_INDIRECT | graphics,
            Access::TRANSFORM_FEEDBACK_COUNTER_READ_EXT,
        ),
        (
            Stages::TRANSFORM_FEEDBACK_EXT | graphics,
            Access::TRANSFORM_FEEDBACK_WRITE_EXT | Access::TRANSFORM_FEEDBACK_COUNTER_WRITE_EXT,
        ),
    ];
    let rows = table.into_iter().filter(|&(supporting, _)| stages.intersects(supporting));
    rows.fold(Access::MEMORY_READ | Access::MEMORY_WRITE, |known, (_, more)| known | more)
}

impl Gpu {
    pub(super) fn check_dependency(
        &self,
        pass: &RenderPass,
        dependency: &Dependency,
        multiview: bool,
    ) -> Result<(), Error> {
        let &Dependency { src_subpass: src, dst_subpass: dst, src_stages, dst_stages, flags, view_offset, .. } =
            dependency;
        let inside = |subpass: u32| (subpass as usize) < pass.subpasses.len();
        let internal = inside(src) && inside(dst) && src <= dst;
        let ordered = internal || (src == SUBPASS_EXTERNAL && inside(dst)) || (inside(src) && dst == SUBPASS_EXTERNAL);
        ensure!(ordered, "there can be no dependency from subpass {src} to subpass {dst}");
        let by_view = flags.contains(Flags::VIEW_LOCAL);
        ensure!(
            flags.as_raw() < 16
                && (!by_view || (internal && multiview))
                && (view_offset == 0 || (by_view && src != dst)),
            "the dependency from subpass {src} to subpass {dst} cannot have {flags:?} and a view offset of {view_offset}"
        );
        self.require(flags.contains(Flags::FEEDBACK_LOOP_EXT), "VK_EXT_attachment_feedback_loop_layout")?;
        self.check_scope(src_stages, dependency.src_access, inside(src))?;
        self.check_scope(dst_stages, dependency.dst_access, inside(dst))?;
        if src == dst {
            let framebuffer = Stages::FRAGMENT_SHADER
                | Stages::EARLY_FRAGMENT_TESTS
                | Stages::LATE_FRAGMENT_TESTS
                | Stages::COLOR_ATTACHMENT_OUTPUT;
            let by_region = framebuffer.contains(dst_stages) && flags.contains(Flags::BY_REGION);
            ensure!(
                (by_region || !src_stages.intersects(framebuffer))
                    && (by_view || pass.subpasses[src as usize].view_mask.count_ones() < 2),
                "subpass {src} cannot depend on itself from {src_stages:?} to {dst_stages:?} with {flags:?}"
            );
        }
        Ok(())
    }

    fn check_scope(&self, stages: Stages, access: Access, in_subpass: bool) -> Result<(), Error> {
        let known = CORE_STAGES | Stages::TRANSFORM_FEEDBACK_EXT;
        ensure!(known.contains(stages), "a dependency on {:?} is not supported", stages & !known);
        let outside = Stages::COMPUTE_SHADER | Stages::TRANSFER | Stages::HOST;
        ensure!(!(in_subpass && stages.intersects(outside)), "a subpass has no stage {:?}", stages & outside);
        ensure!(accesses_of(stages).contains(access), "the stages {stages:?} of a dependency cannot have {access:?}");
        let tessellation = Stages::TESSELLATION_CONTROL_SHADER | Stages::TESSELLATION_EVALUATION_SHADER;
        self.require(stages.is_empty(), "synchronization2")?;
        self.require(stages.intersects(tessellation), "tessellationShader")?;
        self.require(stages.contains(Stages::GEOMETRY_SHADER), "geometryShader")?;
        self.require(stages.contains(Stages::TRANSFORM_FEEDBACK_EXT), "transformFeedback")
    }
}

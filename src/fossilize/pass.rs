//! Render passes. Both of Vulkan's forms are read, and the first is written.

use ash::vk::{self, StructureType};

use super::json::Object;
use crate::model::{Dependency, PassAttachment, RenderPass, Subpass};

/// Layouts do not decide whether passes are compatible, and this one is valid for every use.
const LAYOUT: i32 = vk::ImageLayout::GENERAL.as_raw();

pub(super) fn render_pass(json: &mut Object<'_>, pass: &mut RenderPass) {
    json.zeros(&["flags"]);
    let (flags, format, samples) = Default::default();
    json.list("attachments", &mut pass.attachments, PassAttachment { flags, format, samples }, |json, attachment| {
        json.field("flags", &mut attachment.flags);
        json.field("format", &mut attachment.format);
        json.field("samples", &mut attachment.samples);
        json.zeros(&["loadOp", "storeOp", "stencilLoadOp", "stencilStoreOp"]);
        json.filler("initialLayout", LAYOUT);
        json.filler("finalLayout", LAYOUT);
    });
    json.list("subpasses", &mut pass.subpasses, Subpass::default(), subpass);
    json.list("dependencies", &mut pass.dependencies, Dependency::default(), dependency);
    json.optional("correlatedViewMasks", false, &mut pass.correlation_masks);

    let mut masks: Vec<_> = pass.subpasses.iter().map(|subpass| subpass.view_mask).collect();
    let mut offsets: Vec<_> = pass.dependencies.iter().map(|dependency| dependency.view_offset).collect();
    json.extension(StructureType::RENDER_PASS_MULTIVIEW_CREATE_INFO, masks.iter().any(|&mask| mask != 0), |json| {
        json.optional("viewMasks", true, &mut masks);
        json.optional("viewOffsets", !offsets.is_empty(), &mut offsets);
        json.optional("correlationMasks", !pass.correlation_masks.is_empty(), &mut pass.correlation_masks);
    });
    pass.subpasses.iter_mut().zip(masks).for_each(|(subpass, mask)| subpass.view_mask = mask);
    pass.dependencies.iter_mut().zip(offsets).for_each(|(dependency, offset)| dependency.view_offset = offset);
}

fn subpass(json: &mut Object<'_>, subpass: &mut Subpass) {
    json.zeros(&["flags", "pipelineBindPoint"]);
    json.list("inputAttachments", &mut subpass.inputs, None, reference);
    json.list("colorAttachments", &mut subpass.colors, None, reference);
    json.list("resolveAttachments", &mut subpass.resolves, None, reference);
    let depth = &mut subpass.depth_stencil;
    json.object("depthStencilAttachment", depth.is_some(), |json| reference(json, depth));
    json.optional("preserveAttachments", !subpass.preserved.is_empty(), &mut subpass.preserved);
    json.optional("viewMask", false, &mut subpass.view_mask);
    // A resolve happens after the pipeline has run.
    json.extension(StructureType::SUBPASS_DESCRIPTION_DEPTH_STENCIL_RESOLVE, false, |_| {});
}

fn reference(json: &mut Object<'_>, index: &mut Option<u32>) {
    json.field("attachment", index);
    json.filler("layout", LAYOUT);
}

fn dependency(json: &mut Object<'_>, dependency: &mut Dependency) {
    json.field("srcSubpass", &mut dependency.src_subpass);
    json.field("dstSubpass", &mut dependency.dst_subpass);
    json.field("srcStageMask", &mut dependency.src_stages);
    json.field("dstStageMask", &mut dependency.dst_stages);
    json.field("srcAccessMask", &mut dependency.src_access);
    json.field("dstAccessMask", &mut dependency.dst_access);
    json.field("dependencyFlags", &mut dependency.flags);
    json.optional("viewOffset", false, &mut dependency.view_offset);
    // Its wider masks replace those above. Drivers compile the same for any barrier, so a plain one stands for it.
    json.extension(StructureType::MEMORY_BARRIER_2, false, |_| {
        let stages = vk::PipelineStageFlags::VERTEX_SHADER;
        let access = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
        *dependency = Dependency {
            src_stages: stages,
            dst_stages: stages,
            src_access: access,
            dst_access: access,
            ..*dependency
        };
    });
}

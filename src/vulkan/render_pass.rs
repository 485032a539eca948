//! Render passes: reading a host's create-info, and creating a compatible pass of our own to compile against.

use std::{ffi::c_void, sync::Arc};

use ash::vk::{self, StructureType};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{
    Gpu,
    chain::{array, extensions_of},
};
use crate::model::{Dependency, Error, PassAttachment, RenderPass, Subpass, ensure};

fn used(attachment: u32) -> Option<u32> {
    (attachment != vk::ATTACHMENT_UNUSED).then_some(attachment)
}

/// Fails on the first structure of a chain that `known` does not accept.
unsafe fn only(next: *const c_void, known: impl Fn(StructureType) -> bool) -> Result<(), Error> {
    // SAFETY: the caller passes a valid chain.
    for (structure, _) in unsafe { extensions_of(next) } {
        ensure!(known(structure), "a render pass with {structure:?} is not supported");
    }
    Ok(())
}

/// Reads the members that both versions of the create-info have under the same names.
macro_rules! read_pass {
    ($info:expr) => {{
        let references = |first, count| array(first, count).iter();
        let attachments = array($info.p_attachments, $info.attachment_count).iter();
        let subpasses = array($info.p_subpasses, $info.subpass_count).iter();
        let dependencies = array($info.p_dependencies, $info.dependency_count).iter();
        ensure!($info.flags.is_empty(), "a render pass with the flags {:?} is not supported", $info.flags);
        for subpass in subpasses.clone() {
            ensure!(subpass.flags.is_empty(), "a subpass with {:?} is not supported", subpass.flags);
        }
        RenderPass {
            attachments: attachments
                .map(|given| PassAttachment { flags: given.flags, format: given.format, samples: given.samples })
                .collect(),
            subpasses: subpasses
                .map(|given| Subpass {
                    inputs: references(given.p_input_attachments, given.input_attachment_count)
                        .map(|reference| used(reference.attachment))
                        .collect(),
                    colors: references(given.p_color_attachments, given.color_attachment_count)
                        .map(|reference| used(reference.attachment))
                        .collect(),
                    resolves: references(given.p_resolve_attachments, given.color_attachment_count)
                        .map(|reference| used(reference.attachment))
                        .collect(),
                    depth_stencil: given.p_depth_stencil_attachment.as_ref().and_then(|it| used(it.attachment)),
                    preserved: array(given.p_preserve_attachments, given.preserve_attachment_count).to_vec(),
                    view_mask: 0,
                })
                .collect(),
            dependencies: dependencies
                .map(|given| Dependency {
                    src_subpass: given.src_subpass,
                    dst_subpass: given.dst_subpass,
                    src_stages: given.src_stage_mask,
                    dst_stages: given.dst_stage_mask,
                    src_access: given.src_access_mask,
                    dst_access: given.dst_access_mask,
                    flags: given.dependency_flags,
                    view_offset: 0,
                })
                .collect(),
            correlation_masks: Vec::new(),
        }
    }};
}

impl RenderPass {
    /// Describes the pass that `vkCreateRenderPass` makes of `info`.
    ///
    /// # Errors
    /// It uses an extension that would decide compatibility and that vkiln does not model. The error names it.
    ///
    /// # Safety
    /// The pointers in `info` are valid.
    pub unsafe fn from_create_info(info: &vk::RenderPassCreateInfo<'_>) -> Result<Self, Error> {
        const MULTIVIEW: StructureType = StructureType::RENDER_PASS_MULTIVIEW_CREATE_INFO;
        const ASPECTS: StructureType = StructureType::RENDER_PASS_INPUT_ATTACHMENT_ASPECT_CREATE_INFO;
        // SAFETY: as the caller promises; a link is cast only to the type that it declares.
        unsafe {
            only(info.p_next, |structure| matches!(structure, MULTIVIEW | ASPECTS))?;
            let mut pass = read_pass!(info);
            if let Some((_, link)) = extensions_of(info.p_next).find(|&(structure, _)| structure == MULTIVIEW) {
                let views = &*link.cast::<vk::RenderPassMultiviewCreateInfo<'_>>();
                pass.set_views(
                    array(views.p_view_masks, views.subpass_count).iter().copied(),
                    array(views.p_view_offsets, views.dependency_count).iter().copied(),
                    array(views.p_correlation_masks, views.correlation_mask_count),
                );
            }
            Ok(pass)
        }
    }

    /// Describes the pass that `vkCreateRenderPass2` makes of `info`.
    ///
    /// # Errors
    /// As for [`Self::from_create_info`].
    ///
    /// # Safety
    /// The pointers in `info` are valid.
    pub unsafe fn from_create_info2(info: &vk::RenderPassCreateInfo2<'_>) -> Result<Self, Error> {
        // SAFETY: as the caller promises.
        unsafe {
            let subpasses = array(info.p_subpasses, info.subpass_count);
            let dependencies = array(info.p_dependencies, info.dependency_count);
            only(info.p_next, |_| false)?;
            dependencies.iter().try_for_each(|dependency| only(dependency.p_next, |_| false))?;
            // Resolves do not decide the compatibility of passes with one subpass.
            let ignored = |it| it == StructureType::SUBPASS_DESCRIPTION_DEPTH_STENCIL_RESOLVE && subpasses.len() == 1;
            subpasses.iter().try_for_each(|subpass| only(subpass.p_next, ignored))?;
            let mut pass = read_pass!(info);
            pass.set_views(
                subpasses.iter().map(|subpass| subpass.view_mask),
                dependencies.iter().map(|dependency| dependency.view_offset),
                array(info.p_correlated_view_masks, info.correlated_view_mask_count),
            );
            Ok(pass)
        }
    }

    fn set_views(&mut self, masks: impl Iterator<Item = u32>, offsets: impl Iterator<Item = i32>, correlated: &[u32]) {
        self.subpasses.iter_mut().zip(masks).for_each(|(subpass, mask)| subpass.view_mask = mask);
        self.dependencies.iter_mut().zip(offsets).for_each(|(dependency, offset)| dependency.view_offset = offset);
        self.correlation_masks = correlated.to_vec();
    }
}

/// One `VkRenderPass` for each description.
pub(crate) struct RenderPasses {
    gpu: Arc<Gpu>,
    passes: Mutex<FxHashMap<RenderPass, vk::RenderPass>>,
}

impl RenderPasses {
    pub fn new(gpu: Arc<Gpu>) -> Self {
        Self { gpu, passes: Mutex::default() }
    }

    /// `pass` belongs to a target that passed its checks.
    pub fn get(&self, pass: &RenderPass) -> Result<vk::RenderPass, Error> {
        let mut passes = self.passes.lock();
        if let Some(&known) = passes.get(pass) {
            return Ok(known);
        }
        let handle = self.create(pass).map_err(Error::driver("vkCreateRenderPass"))?;
        passes.insert(pass.clone(), handle);
        Ok(handle)
    }

    fn create(&self, pass: &RenderPass) -> Result<vk::RenderPass, vk::Result> {
        // Layouts and load operations do not decide compatibility, and these are valid for every use.
        const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;
        let attachments: Vec<_> = (pass.attachments.iter())
            .map(|attachment| vk::AttachmentDescription {
                flags: attachment.flags,
                format: attachment.format,
                samples: attachment.samples,
                initial_layout: LAYOUT,
                final_layout: LAYOUT,
                ..Default::default()
            })
            .collect();
        let refer = |indices: &[Option<u32>]| -> Vec<_> {
            let attachments = indices.iter().map(|index| index.unwrap_or(vk::ATTACHMENT_UNUSED));
            attachments.map(|attachment| vk::AttachmentReference { attachment, layout: LAYOUT }).collect()
        };
        let references: Vec<_> = (pass.subpasses.iter())
            .map(|it| [refer(&it.inputs), refer(&it.colors), refer(&it.resolves), refer(&[it.depth_stencil])])
            .collect();
        let subpasses: Vec<_> = (pass.subpasses.iter().zip(&references))
            .map(|(subpass, [inputs, colors, resolves, depth])| {
                let mut description = vk::SubpassDescription::default()
                    .input_attachments(inputs)
                    .color_attachments(colors)
                    .preserve_attachments(&subpass.preserved);
                if subpass.depth_stencil.is_some() {
                    description = description.depth_stencil_attachment(&depth[0]);
                }
                if resolves.is_empty() { description } else { description.resolve_attachments(resolves) }
            })
            .collect();
        let dependencies: Vec<_> = (pass.dependencies.iter())
            .map(|dependency| vk::SubpassDependency {
                src_subpass: dependency.src_subpass,
                dst_subpass: dependency.dst_subpass,
                src_stage_mask: dependency.src_stages,
                dst_stage_mask: dependency.dst_stages,
                src_access_mask: dependency.src_access,
                dst_access_mask: dependency.dst_access,
                dependency_flags: dependency.flags,
            })
            .collect();
        let masks: Vec<_> = pass.subpasses.iter().map(|subpass| subpass.view_mask).collect();
        let offsets: Vec<_> = pass.dependencies.iter().map(|dependency| dependency.view_offset).collect();
        let mut views = vk::RenderPassMultiviewCreateInfo::default()
            .view_masks(&masks)
            .view_offsets(&offsets)
            .correlation_masks(&pass.correlation_masks);
        let mut info = vk::RenderPassCreateInfo::default()
            .attachments(&attachments)
            .subpasses(&subpasses)
            .dependencies(&dependencies);
        if masks.iter().any(|&mask| mask != 0) {
            info = info.push_next(&mut views);
        }
        // SAFETY: the pass passed its checks.
        unsafe { self.gpu.device.create_render_pass(&info, None) }
    }

    /// Destroys every pass. No pipeline is being created, and none will be.
    pub fn destroy(&self) {
        for (_, pass) in self.passes.lock().drain() {
            // SAFETY: the handle is ours, and was never given to the host.
            unsafe { self.gpu.device.destroy_render_pass(pass, None) };
        }
    }
}

//! What a pipeline draws into: a set of attachment formats, or a subpass of a compatible render pass.

use std::{
    hash::{Hash, Hasher},
    sync::Arc,
};

use ash::vk;
use serde::{Deserialize, Serialize};

use super::{Error, ensure, format, raw};

/// What a graphics pipeline draws into.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// The formats that are drawn into. With a render pass, they are those of the subpass.
    pub attachments: Attachments,
    /// The render pass and the index of the subpass, or `None` for dynamic rendering.
    pub subpass: Option<(Arc<RenderPass>, u32)>,
}

/// Few passes differ in nothing but what this leaves out, and a pass that is shared compares by its address.
impl Hash for Target {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let outline =
            |(pass, index): &(Arc<RenderPass>, u32)| (*index, pass.attachments.len(), pass.dependencies.len());
        (&self.attachments, self.subpass.as_ref().map(outline)).hash(hasher);
    }
}

/// The attachments of a subpass or of dynamic rendering. An absent one is `UNDEFINED`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Attachments {
    /// The colour formats.
    #[serde(with = "raw")]
    pub colors: Vec<vk::Format>,
    /// The format of the depth attachment.
    #[serde(with = "raw")]
    pub depth: vk::Format,
    /// The format of the stencil attachment.
    #[serde(with = "raw")]
    pub stencil: vk::Format,
    /// Samples in a pixel.
    #[serde(with = "raw")]
    pub samples: vk::SampleCountFlags,
    /// The views of multiview rendering, or 0.
    pub view_mask: u32,
}

impl Default for Attachments {
    fn default() -> Self {
        Self::new(Vec::new(), vk::Format::UNDEFINED)
    }
}

impl Attachments {
    fn new(colors: Vec<vk::Format>, depth_stencil: vk::Format) -> Self {
        let aspect =
            |has: fn(vk::Format) -> bool| if has(depth_stencil) { depth_stencil } else { vk::Format::UNDEFINED };
        Self {
            colors,
            depth: aspect(format::has_depth),
            stencil: aspect(format::has_stencil),
            samples: vk::SampleCountFlags::TYPE_1,
            view_mask: 0,
        }
    }
}

impl Target {
    /// Dynamic rendering with one sample, into `colors` and every aspect of `depth_stencil`, which may be `UNDEFINED`.
    pub fn attachments(colors: &[vk::Format], depth_stencil: vk::Format) -> Self {
        Self { attachments: Attachments::new(colors.to_vec(), depth_stencil), subpass: None }
    }

    /// Subpass `index` of any render pass that is compatible with `pass`.
    ///
    /// # Errors
    /// The pass has no such subpass, or the subpass names an attachment that the pass lacks.
    pub fn subpass(pass: impl Into<Arc<RenderPass>>, index: u32) -> Result<Self, Error> {
        let pass = pass.into();
        Ok(Self { attachments: pass.attachments_of(index)?, subpass: Some((pass, index)) })
    }
}

/// All that decides whether two render passes are compatible: no layouts, and no load or store operations.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RenderPass {
    /// The attachments.
    pub attachments: Vec<PassAttachment>,
    /// The subpasses.
    pub subpasses: Vec<Subpass>,
    /// The dependencies.
    pub dependencies: Vec<Dependency>,
    /// Sets of views that may render faster together.
    pub correlation_masks: Vec<u32>,
}

/// An attachment of a render pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PassAttachment {
    /// Whether it may alias another.
    #[serde(with = "raw")]
    pub flags: vk::AttachmentDescriptionFlags,
    /// Its format.
    #[serde(with = "raw")]
    pub format: vk::Format,
    /// Samples in a pixel.
    #[serde(with = "raw")]
    pub samples: vk::SampleCountFlags,
}

/// A subpass. Each number indexes [`RenderPass::attachments`], and `None` is `VK_ATTACHMENT_UNUSED`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Subpass {
    /// The input attachments.
    pub inputs: Vec<Option<u32>>,
    /// The colour attachments.
    pub colors: Vec<Option<u32>>,
    /// Where each colour attachment is resolved to; empty if none is.
    pub resolves: Vec<Option<u32>>,
    /// The depth and stencil attachment.
    pub depth_stencil: Option<u32>,
    /// Attachments that it leaves untouched.
    pub preserved: Vec<u32>,
    /// The views of multiview rendering, or 0.
    pub view_mask: u32,
}

/// A dependency between subpasses, as in `VkSubpassDependency2`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Dependency {
    /// The earlier subpass, or `VK_SUBPASS_EXTERNAL`.
    pub src_subpass: u32,
    /// The later subpass, or `VK_SUBPASS_EXTERNAL`.
    pub dst_subpass: u32,
    /// The stages that are waited for.
    #[serde(with = "raw")]
    pub src_stages: vk::PipelineStageFlags,
    /// The stages that wait.
    #[serde(with = "raw")]
    pub dst_stages: vk::PipelineStageFlags,
    /// The accesses that are made available.
    #[serde(with = "raw")]
    pub src_access: vk::AccessFlags,
    /// The accesses that they are made visible to.
    #[serde(with = "raw")]
    pub dst_access: vk::AccessFlags,
    /// Whether it is by region or by view.
    #[serde(with = "raw")]
    pub flags: vk::DependencyFlags,
    /// Which earlier view each view depends on.
    pub view_offset: i32,
}

impl RenderPass {
    pub(crate) fn attachment(&self, index: u32) -> Result<&PassAttachment, Error> {
        let missing = || Error::Invalid(format!("the render pass has no attachment {index}"));
        self.attachments.get(index as usize).ok_or_else(missing)
    }

    /// What subpass `index` draws into.
    pub(crate) fn attachments_of(&self, index: u32) -> Result<Attachments, Error> {
        ensure!((index as usize) < self.subpasses.len(), "the render pass has no subpass {index}");
        let subpass = &self.subpasses[index as usize];
        let mut samples = None;
        let mut format_of = |reference: Option<u32>| {
            let Some(reference) = reference else { return Ok(vk::Format::UNDEFINED) };
            let attachment = self.attachment(reference)?;
            let agreed = *samples.get_or_insert(attachment.samples);
            ensure!(agreed == attachment.samples, "the attachments of subpass {index} differ in their samples");
            Ok(attachment.format)
        };
        let colors = subpass.colors.iter().map(|&color| format_of(color)).collect::<Result<_, Error>>()?;
        let attachments = Attachments::new(colors, format_of(subpass.depth_stencil)?);
        Ok(Attachments { samples: samples.unwrap_or(attachments.samples), view_mask: subpass.view_mask, ..attachments })
    }
}

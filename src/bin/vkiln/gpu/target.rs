//! Attachments to draw into, through a render pass or dynamic rendering.

use anyhow::Result;
use ash::vk;
use vkiln::shader::Dimension;

use super::{Image, ImageSpec, Owned, Stream};
use crate::capture::Target;

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// The cache's name for `target`. It needs no Vulkan object.
pub fn describe_target(target: &Target, render_pass: bool) -> Result<vkiln::Target> {
    if render_pass {
        // SAFETY: the create-info points to live arrays of the lengths that it gives.
        let pass = with_pass_info(target, |info| unsafe { vkiln::RenderPass::from_create_info(info) })?;
        return Ok(vkiln::Target::subpass(pass, 0)?);
    }
    let colors: Vec<_> = target.colors.iter().map(|format| format.vk).collect();
    Ok(vkiln::Target::attachments(&colors, target.depth.as_ref().map_or(vk::Format::UNDEFINED, |format| format.vk)))
}

/// Describes a pass of one subpass that keeps what its attachments hold.
fn with_pass_info<T>(target: &Target, use_info: impl FnOnce(&vk::RenderPassCreateInfo<'_>) -> T) -> T {
    let attachments: Vec<_> = (target.colors.iter().chain(&target.depth))
        .map(|format| {
            vk::AttachmentDescription::default()
                .format(format.vk)
                .samples(vk::SampleCountFlags::TYPE_1)
                .initial_layout(GENERAL)
                .final_layout(GENERAL)
        })
        .collect();
    let references: Vec<_> = (0..attachments.len() as u32)
        .map(|attachment| vk::AttachmentReference { attachment, layout: GENERAL })
        .collect();
    let (colors, depth) = references.split_at(target.colors.len());
    let mut subpass = vk::SubpassDescription::default().color_attachments(colors);
    if let [depth] = depth {
        subpass = subpass.depth_stencil_attachment(depth);
    }
    use_info(&vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&[subpass]))
}

pub struct RenderTarget<'gpu> {
    pass: Option<(Owned<'gpu, vk::Framebuffer>, Owned<'gpu, vk::RenderPass>)>,
    /// The colours, then the depth.
    views: Vec<Owned<'gpu, vk::ImageView>>,
    pub colors: Vec<Image<'gpu>>,
    pub depth: Option<Image<'gpu>>,
    area: vk::Rect2D,
}

impl<'gpu> RenderTarget<'gpu> {
    /// Makes the attachments. What they hold is undefined until [`RenderTarget::clear`].
    pub fn new(stream: &Stream<'gpu>, target: &Target, render_pass: bool) -> Result<Self> {
        let [width, height] = target.size;
        let (mut colors, mut views) = (Vec::new(), Vec::new());
        for format in target.colors.iter().chain(&target.depth) {
            let usage = match format.is_depth() {
                true => vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT,
                false => vk::ImageUsageFlags::COLOR_ATTACHMENT,
            };
            let (dimension, size) = (Dimension::D2, [width, height, 1]);
            let spec = ImageSpec { dimension, format: format.clone(), size, layers: 1, levels: 1, usage };
            let image = stream.create_image(spec)?;
            views.push(image.view(dimension, format.vk, usage)?);
            colors.push(image);
        }
        let depth = target.depth.as_ref().and_then(|_| colors.pop());
        let pass = render_pass.then(|| -> Result<_> {
            // SAFETY: the views have the pass's formats, in its order, and the framebuffer's size.
            unsafe {
                let pass = with_pass_info(target, |info| Owned::<vk::RenderPass>::new(stream.gpu, info))?;
                let views: Vec<_> = views.iter().map(|view| **view).collect();
                let info = vk::FramebufferCreateInfo::default().render_pass(*pass).attachments(&views);
                Ok((Owned::new(stream.gpu, &info.width(width).height(height).layers(1))?, pass))
            }
        });
        Ok(Self { pass: pass.transpose()?, views, colors, depth, area: vk::Extent2D { width, height }.into() })
    }

    pub fn clear(&self, stream: &Stream<'_>, color: Option<[f64; 4]>, depth: Option<f64>) {
        if let Some(color) = color {
            self.colors.iter().for_each(|image| stream.clear(image, color));
        }
        if let Some((image, depth)) = self.depth.as_ref().zip(depth) {
            stream.clear(image, [depth; 4]);
        }
    }

    /// Calls `draw` inside a pass over the whole target, with the viewport, the scissor and the blend constants set.
    pub fn render<T>(&self, stream: &Stream<'_>, draw: impl FnOnce() -> T) -> T {
        let (device, cmd, extent) = (&stream.gpu.device, stream.cmd, self.area.extent);
        let viewport = vk::Viewport::default().width(extent.width as f32).height(extent.height as f32).max_depth(1.0);
        // SAFETY: the buffer is recording outside a pass, and the attachments are in the general layout.
        unsafe {
            device.cmd_set_viewport(cmd, 0, &[viewport]);
            device.cmd_set_scissor(cmd, 0, &[self.area]);
            device.cmd_set_blend_constants(cmd, &[0.0; 4]);
            if let Some((framebuffer, pass)) = &self.pass {
                let info = vk::RenderPassBeginInfo::default().render_pass(**pass).framebuffer(**framebuffer);
                device.cmd_begin_render_pass(cmd, &info.render_area(self.area), vk::SubpassContents::INLINE);
                let result = draw();
                device.cmd_end_render_pass(cmd);
                return result;
            }
            let (begin, end) = stream.gpu.rendering.expect("a target without a pass needs dynamic rendering");
            let attachments: Vec<_> = (self.views.iter())
                .map(|view| vk::RenderingAttachmentInfo::default().image_view(**view).image_layout(GENERAL))
                .collect();
            let (colors, depth) = attachments.split_at(self.colors.len());
            let mut info = vk::RenderingInfo::default().render_area(self.area).layer_count(1).color_attachments(colors);
            if let [depth] = depth {
                info = info.depth_attachment(depth);
                if self.depth.iter().any(|image| image.spec.format.aspects.contains(vk::ImageAspectFlags::STENCIL)) {
                    info = info.stencil_attachment(depth);
                }
            }
            begin(cmd, &info);
            let result = draw();
            end(cmd);
            result
        }
    }
}

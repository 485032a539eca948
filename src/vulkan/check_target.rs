//! Checks targets and render passes against Vulkan's rules and the device's features and limits.

use ash::vk::{self, FormatFeatureFlags as Usage};

use super::Gpu;
use crate::model::{Attachments, Error, RenderPass, Subpass, Target, ensure, format, within};

/// The most attachments, subpasses and dependencies that a render pass may have. Vulkan sets no limit.
const MAX_PASS_ITEMS: u32 = 256;

impl Gpu {
    pub fn check_target(&self, target: &Target) -> Result<(), Error> {
        let Attachments { colors, depth, stencil, samples, view_mask } = &target.attachments;
        within("maxColorAttachments", colors.len(), self.limits.max_color_attachments)?;
        for &color in colors {
            self.check_attachment(color, Usage::COLOR_ATTACHMENT, *samples)?;
        }
        for (&format, has_aspect) in [(depth, format::has_depth(*depth)), (stencil, format::has_stencil(*stencil))] {
            ensure!(
                has_aspect || format == vk::Format::UNDEFINED,
                "{format:?} lacks the aspect that it is attached for"
            );
            self.check_attachment(format, Usage::DEPTH_STENCIL_ATTACHMENT, *samples)?;
        }
        let absent = [depth, stencil].contains(&&vk::Format::UNDEFINED);
        ensure!(absent || depth == stencil, "the depth and stencil attachments differ in format");
        self.check_attachment(vk::Format::UNDEFINED, Usage::empty(), *samples)?;
        self.check_views(*view_mask)?;

        let Some((pass, index)) = &target.subpass else { return self.require(true, "dynamicRendering") };
        self.check_pass(pass)?;
        let of_pass = pass.attachments_of(*index)?;
        // A subpass that draws into nothing leaves the number of samples to the pipeline.
        let free = colors.iter().chain([depth, stencil]).all(|&format| format == vk::Format::UNDEFINED);
        let expected = Attachments { samples: if free { *samples } else { of_pass.samples }, ..of_pass };
        ensure!(expected == target.attachments, "the target's formats are not those of subpass {index}");
        Ok(())
    }

    fn check_attachment(&self, format: vk::Format, usage: Usage, samples: vk::SampleCountFlags) -> Result<(), Error> {
        let limits = &self.limits;
        ensure!(samples.as_raw().is_power_of_two(), "{:#x} is not a sample count", samples.as_raw());
        let counts = match format {
            vk::Format::UNDEFINED => {
                limits.framebuffer_no_attachments_sample_counts
                    | limits.framebuffer_color_sample_counts
                    | limits.framebuffer_depth_sample_counts
            }
            _ if !self.format(format).optimal_tiling_features.intersects(usage) => {
                return Err(Error::MissingFeature(format!("{format:?} as {usage:?}")));
            }
            _ if format::has_depth(format) => limits.framebuffer_depth_sample_counts,
            vk::Format::S8_UINT => limits.framebuffer_stencil_sample_counts,
            _ => limits.framebuffer_color_sample_counts,
        };
        if samples.as_raw() > 32 || !counts.contains(samples) {
            return Err(Error::MissingFeature(format!("{} samples of {format:?}", samples.as_raw())));
        }
        Ok(())
    }

    fn check_views(&self, mask: u32) -> Result<(), Error> {
        self.require(mask != 0, "multiview")?;
        within("maxMultiviewViewCount", 32 - mask.leading_zeros(), self.properties.multiview.max_multiview_view_count)
    }

    fn check_pass(&self, pass: &RenderPass) -> Result<(), Error> {
        let items = pass.attachments.len().max(pass.subpasses.len()).max(pass.dependencies.len());
        within("the size of a render pass", items, MAX_PASS_ITEMS)?;
        for attachment in &pass.attachments {
            ensure!(attachment.format != vk::Format::UNDEFINED, "an attachment of the render pass has no format");
            ensure!(attachment.flags.as_raw() <= 1, "an attachment cannot have the flags {:?}", attachment.flags);
            let any = Usage::COLOR_ATTACHMENT | Usage::DEPTH_STENCIL_ATTACHMENT;
            self.check_attachment(attachment.format, any, attachment.samples)?;
        }
        let multiview = pass.subpasses.iter().any(|subpass| subpass.view_mask != 0);
        for (index, subpass) in (0..).zip(&pass.subpasses) {
            pass.attachments_of(index)?;
            ensure!((subpass.view_mask != 0) == multiview, "every subpass must have views, or none");
            self.check_subpass(pass, subpass)?;
        }
        let masks = &pass.correlation_masks;
        let views = masks.iter().fold(0, |views, mask| views | mask).count_ones();
        let disjoint = masks.len() <= 32 && masks.iter().map(|mask| mask.count_ones()).sum::<u32>() == views;
        ensure!(disjoint && (multiview || masks.is_empty()), "the correlation masks {masks:?} are not valid");
        pass.dependencies.iter().try_for_each(|dependency| self.check_dependency(pass, dependency, multiview))
    }

    fn check_subpass(&self, pass: &RenderPass, subpass: &Subpass) -> Result<(), Error> {
        let Subpass { inputs, colors, resolves, depth_stencil, preserved, view_mask } = subpass;
        self.check_views(*view_mask)?;
        within("maxColorAttachments", colors.len(), self.limits.max_color_attachments)?;
        within("the size of a subpass", inputs.len().max(preserved.len()), MAX_PASS_ITEMS)?;
        let (as_colors, as_depth) = (colors.iter().chain(resolves), [depth_stencil]);
        let uses = as_colors.map(|index| (index, Usage::COLOR_ATTACHMENT));
        for (index, usage) in uses.chain(as_depth.map(|index| (index, Usage::DEPTH_STENCIL_ATTACHMENT))) {
            if let Some(index) = *index {
                let attachment = pass.attachment(index)?;
                self.check_attachment(attachment.format, usage, attachment.samples)?;
            }
        }
        for &index in inputs.iter().flatten().chain(preserved) {
            pass.attachment(index)?;
        }
        let used = |index| inputs.iter().chain(colors).chain(resolves).chain(as_depth).any(|&used| used == Some(index));
        ensure!(!preserved.iter().copied().any(used), "a subpass preserves an attachment that it uses");

        ensure!(
            resolves.is_empty() || resolves.len() == colors.len(),
            "a subpass has a resolve for each colour, or none"
        );
        for (color, resolve) in colors.iter().zip(resolves) {
            let Some(resolve) = *resolve else { continue };
            let (to, from) = (pass.attachment(resolve)?, color.map(|color| pass.attachment(color)).transpose()?);
            let one = vk::SampleCountFlags::TYPE_1;
            let fits = from.is_some_and(|from| from.format == to.format && from.samples != one && to.samples == one);
            ensure!(fits, "attachment {resolve} cannot be the resolve of {color:?}");
        }
        Ok(())
    }
}

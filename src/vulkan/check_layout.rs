//! Checks layouts against Vulkan's rules and the device's features and limits.

use ash::vk::{self, DescriptorBindingFlags as Flags, DescriptorSetLayoutCreateFlags as SetFlags, DescriptorType as T};

use super::{Gpu, check_state::up_to};
use crate::model::{Error, Layout, LayoutBinding, Sampler, SetLayout, ensure, within};

/// Drivers size tables by the highest binding number, so a wild one must not reach them.
const MAX_BINDING: u32 = 0xffff;

/// The descriptor types that count against a limit, and the limit for one stage and for a whole layout. Each limit
/// has a name, a value for ordinary sets, and a value that counts sets updated after binding too.
type Budget = (&'static [T], [(&'static str, u32, u32); 2]);

/// Other stages need extensions that the cache cannot see.
fn check_stages(stages: vk::ShaderStageFlags) -> Result<(), Error> {
    let unknown = stages & !(vk::ShaderStageFlags::ALL_GRAPHICS | vk::ShaderStageFlags::COMPUTE);
    ensure!(unknown.is_empty() || stages == vk::ShaderStageFlags::ALL, "a layout for {unknown:?} is not supported");
    Ok(())
}

impl Gpu {
    /// `layout` is canonical, so its bindings are in order.
    pub fn check_layout(&self, layout: &Layout) -> Result<(), Error> {
        within("maxBoundDescriptorSets", layout.sets.len(), self.limits.max_bound_descriptor_sets)?;
        let pushed = layout.sets.iter().filter(|set| set.flags.contains(SetFlags::PUSH_DESCRIPTOR_KHR)).count();
        ensure!(pushed <= 1, "only one set may use push descriptors");
        layout.sets.iter().try_for_each(|set| self.check_set(set))?;

        let mut seen = vk::ShaderStageFlags::empty();
        for range in &layout.push_constants {
            ensure!(range.size > 0 && (range.offset | range.size) % 4 == 0, "{range:?} is not a run of whole words");
            ensure!(
                !range.stages.is_empty() && !seen.intersects(range.stages),
                "a stage may have one range of push constants"
            );
            within(
                "maxPushConstantsSize",
                u64::from(range.offset) + u64::from(range.size),
                self.limits.max_push_constants_size,
            )?;
            check_stages(range.stages)?;
            seen |= range.stages;
        }

        let late = |set: &SetLayout| set.flags.contains(SetFlags::UPDATE_AFTER_BIND_POOL);
        let any_late = layout.sets.iter().any(late);
        let count = |types: &[T], stages: vk::ShaderStageFlags, with_late: bool| -> u64 {
            let bindings = layout.sets.iter().filter(|set| with_late || !late(set)).flat_map(|set| &set.bindings);
            let counted = bindings
                .filter(|binding| binding.stages.intersects(stages) && types.contains(&binding.descriptor_type));
            counted.map(|binding| u64::from(binding.count)).sum()
        };
        for (types, [per_stage, whole]) in self.budgets() {
            let check = |stages, (name, limit, late_limit)| {
                within(name, count(types, stages, false), limit)?;
                if any_late { within(name, count(types, stages, true), u32::max(limit, late_limit)) } else { Ok(()) }
            };
            // No stage can pass its limit unless all of them together do.
            if check(vk::ShaderStageFlags::ALL, per_stage).is_err() {
                (0..6).try_for_each(|stage| check(vk::ShaderStageFlags::from_raw(1 << stage), per_stage))?;
            }
            check(vk::ShaderStageFlags::ALL, whole)?;
        }
        Ok(())
    }

    fn check_set(&self, set: &SetLayout) -> Result<(), Error> {
        let (pushed, late) =
            (set.flags.contains(SetFlags::PUSH_DESCRIPTOR_KHR), set.flags.contains(SetFlags::UPDATE_AFTER_BIND_POOL));
        ensure!(set.flags.as_raw() < 3, "a set layout cannot have the flags {:?}", set.flags);
        self.require(pushed && !self.features.has("pushDescriptor"), "VK_KHR_push_descriptor")?;
        self.require(late, "VK_EXT_descriptor_indexing")?;
        if pushed {
            let descriptors: u64 = set.bindings.iter().map(|binding| u64::from(binding.count)).sum();
            within("maxPushDescriptors", descriptors, self.properties.push.max_push_descriptors)?;
        }
        let is_dynamic = |binding: &LayoutBinding| {
            matches!(binding.descriptor_type, T::UNIFORM_BUFFER_DYNAMIC | T::STORAGE_BUFFER_DYNAMIC)
        };
        let updates_late = set.bindings.iter().any(|binding| binding.flags.contains(Flags::UPDATE_AFTER_BIND));
        ensure!(late || !updates_late, "a binding that is updated after binding needs the set's flag for it");

        for (index, binding) in set.bindings.iter().enumerate() {
            let (number, flags, next) = (binding.binding, binding.flags, set.bindings.get(index + 1));
            within("the highest binding number", number, MAX_BINDING)?;
            ensure!(next.is_none_or(|next| next.binding != number), "binding {number} is given twice");
            ensure!(
                !(is_dynamic(binding) && (pushed || updates_late)),
                "binding {number} cannot be a dynamic buffer in this set"
            );
            let variable = flags.contains(Flags::VARIABLE_DESCRIPTOR_COUNT);
            ensure!(
                !variable || (next.is_none() && !is_dynamic(binding)),
                "binding {number} cannot have a variable count"
            );
            let allowed = if pushed { Flags::PARTIALLY_BOUND } else { Flags::from_raw(0xf) };
            ensure!(allowed.contains(flags), "binding {number} cannot have the flags {flags:?}");
            self.check_binding(binding)?;
        }
        Ok(())
    }

    fn check_binding(&self, binding: &LayoutBinding) -> Result<(), Error> {
        let &LayoutBinding { binding: number, descriptor_type, flags, stages, .. } = binding;
        up_to("a descriptor type", descriptor_type, T::INPUT_ATTACHMENT)?;
        // Vulkan ignores the stages of an empty binding.
        let stages = if binding.count == 0 { vk::ShaderStageFlags::empty() } else { stages };
        check_stages(stages)?;
        let fragment_only = vk::ShaderStageFlags::FRAGMENT.contains(stages);
        ensure!(
            descriptor_type != T::INPUT_ATTACHMENT || fragment_only,
            "only fragments can read input attachment {number}"
        );
        self.require(flags.contains(Flags::PARTIALLY_BOUND), "descriptorBindingPartiallyBound")?;
        self.require(flags.contains(Flags::VARIABLE_DESCRIPTOR_COUNT), "descriptorBindingVariableDescriptorCount")?;
        self.require(flags.contains(Flags::UPDATE_UNUSED_WHILE_PENDING), "descriptorBindingUpdateUnusedWhilePending")?;
        if flags.contains(Flags::UPDATE_AFTER_BIND) {
            let class = match descriptor_type {
                T::SAMPLER | T::COMBINED_IMAGE_SAMPLER | T::SAMPLED_IMAGE => "SampledImage",
                T::STORAGE_IMAGE => "StorageImage",
                T::UNIFORM_TEXEL_BUFFER => "UniformTexelBuffer",
                T::STORAGE_TEXEL_BUFFER => "StorageTexelBuffer",
                T::UNIFORM_BUFFER => "UniformBuffer",
                T::STORAGE_BUFFER => "StorageBuffer",
                _ => return Err(Error::Invalid(format!("binding {number} cannot be updated after binding"))),
            };
            self.require(true, &format!("descriptorBinding{class}UpdateAfterBind"))?;
        }
        let samples = matches!(descriptor_type, T::SAMPLER | T::COMBINED_IMAGE_SAMPLER);
        ensure!(
            binding.samplers.is_empty() || (samples && binding.samplers.len() == binding.count as usize),
            "binding {number} needs one immutable sampler for each sampler in it, or none"
        );
        within("maxSamplerAllocationCount", binding.samplers.len(), self.limits.max_sampler_allocation_count)?;
        binding.samplers.iter().try_for_each(|sampler| self.check_sampler(sampler))
    }

    fn check_sampler(&self, sampler: &Sampler) -> Result<(), Error> {
        use vk::SamplerAddressMode as Address;
        up_to("a filter", sampler.mag, vk::Filter::LINEAR)?;
        up_to("a filter", sampler.min, vk::Filter::LINEAR)?;
        up_to("a mipmap mode", sampler.mip, vk::SamplerMipmapMode::LINEAR)?;
        for address in [sampler.address_u, sampler.address_v, sampler.address_w] {
            up_to("an address mode", address, Address::CLAMP_TO_BORDER)?;
        }
        if sampler.compare {
            up_to("a sampler's comparison", sampler.compare_op, vk::CompareOp::ALWAYS)?;
        }
        up_to("a border colour", sampler.border, vk::BorderColor::INT_OPAQUE_WHITE)?;
        self.require(sampler.anisotropy, "samplerAnisotropy")?;
        let in_range = sampler.lod_bias.0.abs() <= self.limits.max_sampler_lod_bias
            && sampler.min_lod.0 <= sampler.max_lod.0
            && (!sampler.anisotropy || (1.0..=self.limits.max_sampler_anisotropy).contains(&sampler.max_anisotropy.0));
        ensure!(in_range, "the levels of detail or the anisotropy of {sampler:?} are out of range");
        let plain = sampler.min == sampler.mag
            && sampler.mip == vk::SamplerMipmapMode::NEAREST
            && (sampler.min_lod.0, sampler.max_lod.0) == (0.0, 0.0)
            && sampler.address_u.min(sampler.address_v) >= Address::CLAMP_TO_EDGE
            && !(sampler.anisotropy || sampler.compare);
        ensure!(plain || !sampler.unnormalized, "{sampler:?} cannot take unnormalized coordinates");
        Ok(())
    }

    #[rustfmt::skip]
    fn budgets(&self) -> [Budget; 9] {
        let (core, late) = (&self.limits, &self.properties.indexing);
        const NONE: (&str, u32, u32) = ("", u32::MAX, u32::MAX);
        [
            (&[T::SAMPLER, T::COMBINED_IMAGE_SAMPLER], [
                ("maxPerStageDescriptorSamplers", core.max_per_stage_descriptor_samplers, late.max_per_stage_descriptor_update_after_bind_samplers),
                ("maxDescriptorSetSamplers", core.max_descriptor_set_samplers, late.max_descriptor_set_update_after_bind_samplers),
            ]),
            (&[T::COMBINED_IMAGE_SAMPLER, T::SAMPLED_IMAGE, T::UNIFORM_TEXEL_BUFFER], [
                ("maxPerStageDescriptorSampledImages", core.max_per_stage_descriptor_sampled_images, late.max_per_stage_descriptor_update_after_bind_sampled_images),
                ("maxDescriptorSetSampledImages", core.max_descriptor_set_sampled_images, late.max_descriptor_set_update_after_bind_sampled_images),
            ]),
            (&[T::STORAGE_IMAGE, T::STORAGE_TEXEL_BUFFER], [
                ("maxPerStageDescriptorStorageImages", core.max_per_stage_descriptor_storage_images, late.max_per_stage_descriptor_update_after_bind_storage_images),
                ("maxDescriptorSetStorageImages", core.max_descriptor_set_storage_images, late.max_descriptor_set_update_after_bind_storage_images),
            ]),
            (&[T::UNIFORM_BUFFER, T::UNIFORM_BUFFER_DYNAMIC], [
                ("maxPerStageDescriptorUniformBuffers", core.max_per_stage_descriptor_uniform_buffers, late.max_per_stage_descriptor_update_after_bind_uniform_buffers),
                ("maxDescriptorSetUniformBuffers", core.max_descriptor_set_uniform_buffers, late.max_descriptor_set_update_after_bind_uniform_buffers),
            ]),
            (&[T::STORAGE_BUFFER, T::STORAGE_BUFFER_DYNAMIC], [
                ("maxPerStageDescriptorStorageBuffers", core.max_per_stage_descriptor_storage_buffers, late.max_per_stage_descriptor_update_after_bind_storage_buffers),
                ("maxDescriptorSetStorageBuffers", core.max_descriptor_set_storage_buffers, late.max_descriptor_set_update_after_bind_storage_buffers),
            ]),
            (&[T::INPUT_ATTACHMENT], [
                ("maxPerStageDescriptorInputAttachments", core.max_per_stage_descriptor_input_attachments, late.max_per_stage_descriptor_update_after_bind_input_attachments),
                ("maxDescriptorSetInputAttachments", core.max_descriptor_set_input_attachments, late.max_descriptor_set_update_after_bind_input_attachments),
            ]),
            (&[T::UNIFORM_BUFFER_DYNAMIC], [
                NONE,
                ("maxDescriptorSetUniformBuffersDynamic", core.max_descriptor_set_uniform_buffers_dynamic, late.max_descriptor_set_update_after_bind_uniform_buffers_dynamic),
            ]),
            (&[T::STORAGE_BUFFER_DYNAMIC], [
                NONE,
                ("maxDescriptorSetStorageBuffersDynamic", core.max_descriptor_set_storage_buffers_dynamic, late.max_descriptor_set_update_after_bind_storage_buffers_dynamic),
            ]),
            (&[T::COMBINED_IMAGE_SAMPLER, T::SAMPLED_IMAGE, T::STORAGE_IMAGE, T::UNIFORM_TEXEL_BUFFER, T::STORAGE_TEXEL_BUFFER,
               T::UNIFORM_BUFFER, T::STORAGE_BUFFER, T::UNIFORM_BUFFER_DYNAMIC, T::STORAGE_BUFFER_DYNAMIC, T::INPUT_ATTACHMENT], [
                ("maxPerStageResources", core.max_per_stage_resources, late.max_per_stage_update_after_bind_resources),
                NONE,
            ]),
        ]
    }
}

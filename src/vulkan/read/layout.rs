//! Samplers, set layouts and pipeline layouts.

use ash::vk::{self, DescriptorType, StructureType};

use super::{super::chain::array, HostObjects, check, extension, is_on, no_flags};
use crate::model::{Error, Exact, Layout, LayoutBinding, PushRange, Sampler, SetLayout, ensure};

pub unsafe fn sampler(info: &vk::SamplerCreateInfo<'_>) -> Result<Sampler, Error> {
    // SAFETY: the caller passes a valid create-info.
    unsafe { check(info, &[]) }?;
    no_flags("an immutable sampler", info.flags)?;
    let modes = [info.address_mode_u, info.address_mode_v, info.address_mode_w];
    // An unused colour still counts towards whether two layouts are identical, but it may be garbage.
    let has_border = modes.contains(&vk::SamplerAddressMode::CLAMP_TO_BORDER)
        || (vk::BorderColor::default()..=vk::BorderColor::INT_OPAQUE_WHITE).contains(&info.border_color);
    Ok(Sampler {
        mag: info.mag_filter,
        min: info.min_filter,
        mip: info.mipmap_mode,
        address_u: info.address_mode_u,
        address_v: info.address_mode_v,
        address_w: info.address_mode_w,
        lod_bias: Exact(info.mip_lod_bias),
        min_lod: Exact(info.min_lod),
        max_lod: Exact(info.max_lod),
        anisotropy: is_on(info.anisotropy_enable),
        max_anisotropy: Exact(info.max_anisotropy),
        compare: is_on(info.compare_enable),
        compare_op: info.compare_op,
        border: if has_border { info.border_color } else { vk::BorderColor::default() },
        unnormalized: is_on(info.unnormalized_coordinates),
    })
}

pub unsafe fn set_layout(
    info: &vk::DescriptorSetLayoutCreateInfo<'_>,
    objects: &HostObjects,
) -> Result<SetLayout, Error> {
    // SAFETY: the caller passes a valid create-info, in which samplers are read only for the types that have them.
    unsafe {
        check(info, &[StructureType::DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO])?;
        let flags = extension::<vk::DescriptorSetLayoutBindingFlagsCreateInfo<'_>>(info)
            .map_or(&[][..], |given| array(given.p_binding_flags, given.binding_count));
        let given = array(info.p_bindings, info.binding_count);
        ensure!(
            [0, given.len()].contains(&flags.len()),
            "a set has {} bindings, and flags for {}",
            given.len(),
            flags.len()
        );

        let mut bindings = Vec::new();
        // Empty bindings stay, or the layout would not be compatible with the host's.
        for (index, it) in given.iter().enumerate() {
            let samples =
                matches!(it.descriptor_type, DescriptorType::SAMPLER | DescriptorType::COMBINED_IMAGE_SAMPLER);
            let samplers = if samples { array(it.p_immutable_samplers, it.descriptor_count) } else { &[] };
            bindings.push(LayoutBinding {
                flags: flags.get(index).copied().unwrap_or_default(),
                samplers: samplers.iter().map(|&handle| objects.sampler(handle)).collect::<Result<_, _>>()?,
                ..LayoutBinding::new(it.binding, it.descriptor_type, it.descriptor_count, it.stage_flags)
            });
        }
        Ok(SetLayout { flags: info.flags, bindings })
    }
}

pub unsafe fn layout(info: &vk::PipelineLayoutCreateInfo<'_>, objects: &HostObjects) -> Result<Layout, Error> {
    // SAFETY: the caller passes a valid create-info.
    let (sets, ranges) = unsafe {
        check(info, &[])?;
        (
            array(info.p_set_layouts, info.set_layout_count),
            array(info.p_push_constant_ranges, info.push_constant_range_count),
        )
    };
    no_flags("a pipeline layout", info.flags)?;
    Ok(Layout {
        sets: sets.iter().map(|&handle| objects.set_layout(handle)).collect::<Result<_, _>>()?,
        push_constants: (ranges.iter())
            .map(|range| PushRange { stages: range.stage_flags, offset: range.offset, size: range.size })
            .collect(),
    })
}

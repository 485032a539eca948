//! Pipeline layouts, set layouts and samplers.

use ash::vk::{self, StructureType};

use super::{database::Tag, json::Object};
use crate::model::{Layout, LayoutBinding, PushRange, Sampler, SetLayout};

pub(super) fn layout(json: &mut Object<'_>, layout: &mut Layout) {
    json.zeros(&["flags"]);
    json.handles("setLayouts", Tag::SetLayout, &mut layout.sets, set);
    let blank = PushRange { stages: vk::ShaderStageFlags::empty(), offset: 0, size: 0 };
    json.list("pushConstantRanges", &mut layout.push_constants, blank, |json, range| {
        json.field("stageFlags", &mut range.stages);
        json.field("offset", &mut range.offset);
        json.field("size", &mut range.size);
    });
}

fn set(json: &mut Object<'_>, set: &mut SetLayout) {
    json.field("flags", &mut set.flags);
    let blank = LayoutBinding::new(0, vk::DescriptorType::SAMPLER, 0, vk::ShaderStageFlags::empty());
    json.list("bindings", &mut set.bindings, blank, |json, binding| {
        json.field("binding", &mut binding.binding);
        json.field("descriptorType", &mut binding.descriptor_type);
        json.field("descriptorCount", &mut binding.count);
        json.field("stageFlags", &mut binding.stages);
        json.handles("immutableSamplers", Tag::Sampler, &mut binding.samplers, sampler);
    });
    let mut flags: Vec<_> = set.bindings.iter().map(|binding| binding.flags).collect();
    let any = flags.iter().any(|flags| !flags.is_empty());
    json.extension(StructureType::DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO, any, |json| {
        json.optional("bindingFlags", true, &mut flags);
    });
    set.bindings.iter_mut().zip(flags).for_each(|(binding, flags)| binding.flags = flags);
}

fn sampler(json: &mut Object<'_>, sampler: &mut Sampler) {
    json.zeros(&["flags"]);
    json.field("magFilter", &mut sampler.mag);
    json.field("minFilter", &mut sampler.min);
    json.field("mipmapMode", &mut sampler.mip);
    json.field("addressModeU", &mut sampler.address_u);
    json.field("addressModeV", &mut sampler.address_v);
    json.field("addressModeW", &mut sampler.address_w);
    json.field("mipLodBias", &mut sampler.lod_bias);
    json.field("minLod", &mut sampler.min_lod);
    json.field("maxLod", &mut sampler.max_lod);
    json.field("anisotropyEnable", &mut sampler.anisotropy);
    json.field("maxAnisotropy", &mut sampler.max_anisotropy);
    json.field("compareEnable", &mut sampler.compare);
    json.field("compareOp", &mut sampler.compare_op);
    json.field("borderColor", &mut sampler.border);
    json.field("unnormalizedCoordinates", &mut sampler.unnormalized);
}

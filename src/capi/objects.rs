//! Describing the host's own Vulkan objects, so that create-infos can name them.

use super::{
    VkilnCache,
    arguments::given,
    names::*,
    status::{VkilnResult, guard},
};
use crate::{Error, HostObjects};

/// # Safety
/// The contract, which is all that `method` needs.
unsafe fn describe<H, I>(
    cache: Option<&VkilnCache>,
    handle: H,
    info: Option<&I>,
    method: unsafe fn(&HostObjects, H, &I) -> Result<(), Error>,
) -> VkilnResult {
    // SAFETY: as the caller promises.
    guard(|| Ok(unsafe { method(&given("cache", cache)?.tables.objects, handle, given("info", info)?) }?))
}

/// Says what a render pass is. Vulkan cannot, so the host describes each object that its create-infos name, once,
/// with the `info` that made it. vkiln copies the description and never uses the handle, so the object may be
/// destroyed at any time. A handle that the driver uses again is simply described again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_describe_render_pass(
    cache: Option<&VkilnCache>,
    pass: VkRenderPass,
    info: Option<&VkRenderPassCreateInfo<'_>>,
) -> VkilnResult {
    // SAFETY: the contract.
    unsafe { describe(cache, pass, info, HostObjects::describe_render_pass) }
}

/// Says what a render pass from `vkCreateRenderPass2` is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_describe_render_pass2(
    cache: Option<&VkilnCache>,
    pass: VkRenderPass,
    info: Option<&VkRenderPassCreateInfo2<'_>>,
) -> VkilnResult {
    // SAFETY: the contract.
    unsafe { describe(cache, pass, info, HostObjects::describe_render_pass2) }
}

/// Says what a sampler is. Only immutable samplers need it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_describe_sampler(
    cache: Option<&VkilnCache>,
    sampler: VkSampler,
    info: Option<&VkSamplerCreateInfo<'_>>,
) -> VkilnResult {
    // SAFETY: the contract.
    unsafe { describe(cache, sampler, info, HostObjects::describe_sampler) }
}

/// Says what a descriptor set layout is, after its immutable samplers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_describe_set_layout(
    cache: Option<&VkilnCache>,
    layout: VkDescriptorSetLayout,
    info: Option<&VkDescriptorSetLayoutCreateInfo<'_>>,
) -> VkilnResult {
    // SAFETY: the contract.
    unsafe { describe(cache, layout, info, HostObjects::describe_set_layout) }
}

/// Says what a pipeline layout is, after its set layouts. Pipelines get an identical layout, so the host binds its sets
/// and pushes its constants with its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_describe_layout(
    cache: Option<&VkilnCache>,
    layout: VkPipelineLayout,
    info: Option<&VkPipelineLayoutCreateInfo<'_>>,
) -> VkilnResult {
    // SAFETY: the contract.
    unsafe { describe(cache, layout, info, HostObjects::describe_layout) }
}

/// Says what a shader module is. Its code is kept until `vkiln_forget`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_describe_shader_module(
    cache: Option<&VkilnCache>,
    module: VkShaderModule,
    info: Option<&VkShaderModuleCreateInfo<'_>>,
) -> VkilnResult {
    // SAFETY: the contract.
    unsafe { describe(cache, module, info, HostObjects::describe_shader_module) }
}

/// Frees the description of an object, if there is one. What was read with it stays as it is.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_forget(cache: Option<&VkilnCache>, object_type: VkObjectType, handle: u64) -> VkilnResult {
    guard(|| given("cache", cache).map(|it| it.tables.objects.forget(object_type, handle)))
}

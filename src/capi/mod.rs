//! The C interface. `include/vkiln.h` is generated from this folder, so names and comments are written for C.
//!
//! Every function has one safety contract, which the top of the header states: a pointer is
//! null or valid for what its type and its count say, and Vulkan's rules hold for Vulkan's handles. `SAFETY` comments
//! call this "the contract". All else that C passes is checked, enums and struct sizes included.
#![allow(unsafe_code, non_camel_case_types, clippy::missing_safety_doc)]

// In the order of the header.
mod status;

mod device;

mod cache;

mod objects;

mod guest;

mod translator;

mod shaders;

mod state;

mod draws;

mod plan;

mod folder;

mod arguments;

pub use self::{
    cache::*, device::*, draws::*, folder::*, guest::*, objects::*, plan::*, shaders::*, state::*, status::*,
    translator::*,
};

/// Vulkan's types under the names that C knows.
#[rustfmt::skip]
mod names {
    pub use ash::vk::{
        Bool32 as VkBool32, BufferView as VkBufferView, CommandBuffer as VkCommandBuffer,
        ComputePipelineCreateInfo as VkComputePipelineCreateInfo, CompareOp as VkCompareOp,
        DescriptorBufferInfo as VkDescriptorBufferInfo, DescriptorImageInfo as VkDescriptorImageInfo,
        DescriptorSetLayout as VkDescriptorSetLayout, DescriptorSetLayoutCreateInfo as VkDescriptorSetLayoutCreateInfo,
        DescriptorType as VkDescriptorType, Device as VkDevice, DeviceCreateInfo as VkDeviceCreateInfo,
        DynamicState as VkDynamicState, Format as VkFormat, GraphicsPipelineCreateInfo as VkGraphicsPipelineCreateInfo,
        Instance as VkInstance, ObjectType as VkObjectType, PhysicalDevice as VkPhysicalDevice, Pipeline as VkPipeline,
        PipelineBindPoint as VkPipelineBindPoint, PipelineLayout as VkPipelineLayout,
        PipelineLayoutCreateInfo as VkPipelineLayoutCreateInfo,
        PipelineShaderStageCreateInfo as VkPipelineShaderStageCreateInfo, PushConstantRange as VkPushConstantRange,
        RenderPass as VkRenderPass, RenderPassCreateInfo as VkRenderPassCreateInfo,
        RenderPassCreateInfo2 as VkRenderPassCreateInfo2, Result as VkResult, Sampler as VkSampler,
        SamplerCreateInfo as VkSamplerCreateInfo, ShaderModule as VkShaderModule,
        ShaderModuleCreateInfo as VkShaderModuleCreateInfo, ShaderStageFlags as VkShaderStageFlagBits,
        ShaderStageFlags as VkShaderStageFlags,
    };

    /// C may pass null, which ash's own type cannot hold.
    /// cbindgen:ignore
    pub type PFN_vkGetInstanceProcAddr = Option<ash::vk::PFN_vkGetInstanceProcAddr>;
}

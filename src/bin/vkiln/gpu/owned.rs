//! Vulkan handles that destroy themselves.

use std::ops::Deref;

use anyhow::{Context, Result};
use ash::{prelude::VkResult, vk};

use super::Gpu;

/// A kind of object that a device creates from one create-info.
pub trait Object: Copy {
    type Info<'a>;

    /// # Safety
    /// `info` is valid for `device`.
    unsafe fn create(device: &ash::Device, info: &Self::Info<'_>) -> VkResult<Self>;

    /// # Safety
    /// The object belongs to `device`, and nothing uses it any more.
    unsafe fn destroy(self, device: &ash::Device);
}

macro_rules! objects {
    ($($handle:ident: $info:ident, $create:ident, $destroy:ident;)*) => {$(
        impl Object for vk::$handle {
            type Info<'a> = vk::$info<'a>;

            unsafe fn create(device: &ash::Device, info: &Self::Info<'_>) -> VkResult<Self> {
                // SAFETY: the caller's promise.
                unsafe { device.$create(info, None) }
            }

            unsafe fn destroy(self, device: &ash::Device) {
                // SAFETY: the caller's promise.
                unsafe { device.$destroy(self, None) }
            }
        }
    )*};
}

objects! {
    Buffer: BufferCreateInfo, create_buffer, destroy_buffer;
    BufferView: BufferViewCreateInfo, create_buffer_view, destroy_buffer_view;
    CommandPool: CommandPoolCreateInfo, create_command_pool, destroy_command_pool;
    DescriptorPool: DescriptorPoolCreateInfo, create_descriptor_pool, destroy_descriptor_pool;
    Fence: FenceCreateInfo, create_fence, destroy_fence;
    Framebuffer: FramebufferCreateInfo, create_framebuffer, destroy_framebuffer;
    Image: ImageCreateInfo, create_image, destroy_image;
    ImageView: ImageViewCreateInfo, create_image_view, destroy_image_view;
    QueryPool: QueryPoolCreateInfo, create_query_pool, destroy_query_pool;
    RenderPass: RenderPassCreateInfo, create_render_pass, destroy_render_pass;
    Sampler: SamplerCreateInfo, create_sampler, destroy_sampler;
}

/// An object that is destroyed when dropped. Whoever records it into a [`Stream`](super::Stream) keeps it until
/// that stream has been flushed.
pub struct Owned<'gpu, T: Object> {
    pub(super) gpu: &'gpu Gpu,
    handle: T,
}

impl<'gpu, T: Object> Owned<'gpu, T> {
    /// # Safety
    /// `info` is valid for the device.
    pub(super) unsafe fn new(gpu: &'gpu Gpu, info: &T::Info<'_>) -> Result<Self> {
        // SAFETY: the caller's promise.
        let handle = unsafe { T::create(&gpu.device, info) }.with_context(|| {
            format!("cannot create a Vk{}", std::any::type_name::<T>().rsplit(':').next().unwrap_or_default())
        })?;
        Ok(Self { gpu, handle })
    }
}

impl<T: Object> Deref for Owned<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.handle
    }
}

impl<T: Object> Drop for Owned<'_, T> {
    fn drop(&mut self) {
        if !self.gpu.is_lost() {
            // SAFETY: the handle is this device's, and submitted work has finished unless the device is lost.
            unsafe { self.handle.destroy(&self.gpu.device) }
        }
    }
}

//! What the host's own handles stand for. Vulkan cannot say, so the host describes each one as it creates it.

use std::sync::Arc;

use ash::vk::{self, Handle};
use dashmap::DashMap;
use rustc_hash::FxBuildHasher;

use super::{layout, stage};
use crate::model::{Error, Layout, RenderPass, Sampler, SetLayout, Target};

/// The descriptions of the host's render passes, layouts, immutable samplers and shader modules, by handle. With
/// them, a create-info that names those handles can be read as it is.
///
/// Nothing here calls Vulkan, and what is read from a create-info is a copy. So an object may be destroyed at any
/// time, and a handle that the driver uses again is simply described again. Every method may be called from any thread.
///
/// ```
/// # use ash::vk;
/// # use vkiln::*;
/// /// In place of `vkCreateGraphicsPipelines`.
/// unsafe fn select(
///     cache: &PipelineCache,
///     objects: &HostObjects,
///     draws: &mut Context,
///     info: &vk::GraphicsPipelineCreateInfo<'_>,
/// ) -> Result<(), Error> {
///     let ((codes, options), state) = unsafe { (objects.graphics_program(info)?, objects.graphics_state(info)?) };
///     draws.set_program(cache.program_of(codes, options)?);
///     draws.set_state(&state);
///     Ok(())
/// }
/// ```
///
/// # Errors
/// Each method that reads a create-info gives [`Error::Invalid`], with the name, for a `pNext` structure or a flag that
/// vkiln does not model, and for a handle that has not been described.
#[derive(Debug, Default)]
pub struct HostObjects {
    samplers: Table<Sampler>,
    set_layouts: Table<SetLayout>,
    layouts: Table<Layout>,
    /// The target of each subpass.
    passes: Table<Arc<[Arc<Target>]>>,
    modules: Table<Arc<[u32]>>,
}

type Table<T> = DashMap<u64, T, FxBuildHasher>;

/// A description that fails must not leave that of an earlier object with the same handle.
fn describe<T>(table: &Table<T>, handle: impl Handle, description: Result<T, Error>) -> Result<(), Error> {
    let handle = handle.as_raw();
    table.remove(&handle);
    table.insert(handle, description?);
    Ok(())
}

fn described<T: Clone, H: Handle>(table: &Table<T>, handle: H) -> Result<T, Error> {
    let handle = handle.as_raw();
    let unknown = || Error::Invalid(format!("the {:?} {handle:#x} has not been described", H::TYPE));
    table.get(&handle).as_deref().cloned().ok_or_else(unknown)
}

fn subpasses(pass: Result<RenderPass, Error>) -> Result<Arc<[Arc<Target>]>, Error> {
    let pass = pass?;
    (0..pass.subpasses.len() as u32).map(|index| Target::subpass(pass.clone(), index).map(Arc::new)).collect()
}

impl HostObjects {
    /// Describes a sampler that a set layout will hold as an immutable one.
    ///
    /// # Safety
    /// The pointers in `info` are valid.
    pub unsafe fn describe_sampler(&self, handle: vk::Sampler, info: &vk::SamplerCreateInfo<'_>) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        describe(&self.samplers, handle, unsafe { layout::sampler(info) })
    }

    /// Describes a descriptor set layout, after its immutable samplers.
    ///
    /// # Safety
    /// The pointers in `info` are valid.
    pub unsafe fn describe_set_layout(
        &self,
        handle: vk::DescriptorSetLayout,
        info: &vk::DescriptorSetLayoutCreateInfo<'_>,
    ) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        describe(&self.set_layouts, handle, unsafe { layout::set_layout(info, self) })
    }

    /// Describes a pipeline layout, after its set layouts.
    ///
    /// # Safety
    /// The pointers in `info` are valid.
    pub unsafe fn describe_layout(
        &self,
        handle: vk::PipelineLayout,
        info: &vk::PipelineLayoutCreateInfo<'_>,
    ) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        describe(&self.layouts, handle, unsafe { layout::layout(info, self) })
    }

    /// Describes a render pass from `vkCreateRenderPass`.
    ///
    /// # Safety
    /// The pointers in `info` are valid.
    pub unsafe fn describe_render_pass(
        &self,
        handle: vk::RenderPass,
        info: &vk::RenderPassCreateInfo<'_>,
    ) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        describe(&self.passes, handle, subpasses(unsafe { RenderPass::from_create_info(info) }))
    }

    /// Describes a render pass from `vkCreateRenderPass2`.
    ///
    /// # Safety
    /// The pointers in `info` are valid.
    pub unsafe fn describe_render_pass2(
        &self,
        handle: vk::RenderPass,
        info: &vk::RenderPassCreateInfo2<'_>,
    ) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        describe(&self.passes, handle, subpasses(unsafe { RenderPass::from_create_info2(info) }))
    }

    /// Describes a shader module. Its code is kept until it is [forgotten](Self::forget).
    ///
    /// # Safety
    /// The pointers in `info` are valid.
    pub unsafe fn describe_shader_module(
        &self,
        handle: vk::ShaderModule,
        info: &vk::ShaderModuleCreateInfo<'_>,
    ) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        let words = unsafe { super::check(info, &[]).and_then(|()| stage::words(info)) };
        describe(&self.modules, handle, words.map(Arc::from))
    }

    /// Frees the description of an object, if there is one. What was read with it stays as it is.
    pub fn forget(&self, object_type: vk::ObjectType, handle: u64) {
        match object_type {
            vk::ObjectType::SAMPLER => drop(self.samplers.remove(&handle)),
            vk::ObjectType::DESCRIPTOR_SET_LAYOUT => drop(self.set_layouts.remove(&handle)),
            vk::ObjectType::PIPELINE_LAYOUT => drop(self.layouts.remove(&handle)),
            vk::ObjectType::RENDER_PASS => drop(self.passes.remove(&handle)),
            vk::ObjectType::SHADER_MODULE => drop(self.modules.remove(&handle)),
            _ => {}
        }
    }

    /// The description of a pipeline layout.
    pub fn layout(&self, handle: vk::PipelineLayout) -> Result<Layout, Error> {
        described(&self.layouts, handle)
    }

    /// The target that a subpass is.
    pub fn subpass(&self, handle: vk::RenderPass, index: u32) -> Result<Arc<Target>, Error> {
        let missing = || Error::Invalid(format!("the render pass has no subpass {index}"));
        described(&self.passes, handle)?.get(index as usize).cloned().ok_or_else(missing)
    }

    pub(super) fn sampler(&self, handle: vk::Sampler) -> Result<Sampler, Error> {
        described(&self.samplers, handle)
    }

    pub(super) fn set_layout(&self, handle: vk::DescriptorSetLayout) -> Result<SetLayout, Error> {
        described(&self.set_layouts, handle)
    }

    pub(super) fn module(&self, handle: vk::ShaderModule) -> Result<Arc<[u32]>, Error> {
        described(&self.modules, handle)
    }
}

//! The device, made as the command line's options say.

use std::{
    mem::ManuallyDrop,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::{Context, Result, ensure};
use ash::vk;
use gpu_allocator::{
    AllocationSizes,
    vulkan::{Allocator, AllocatorCreateDesc},
};
use parking_lot::Mutex;
use vkiln::{Config, DeviceFeatures, HostDevice, PipelineCache, shader::Translator};

use super::instance::{self, Instance};

const MEMORY_BLOCK_BYTES: u64 = 16 << 20;

/// The device lacks what is named here.
#[derive(Debug, thiserror::Error)]
#[error("the device lacks {0}")]
pub struct Unsupported(pub String);

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Device")]
pub struct GpuOptions {
    /// Use the GPU with this number, or with this text in its name [default: a discrete one]
    #[arg(long, value_name = "TEXT")]
    gpu: Option<String>,
    /// Use Vulkan 1.1, render passes and no extension
    #[arg(long)]
    baseline_device: bool,
    /// Leave a Vulkan feature or extension off, such as shaderInt64 or VK_EXT_graphics_pipeline_library
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    disable: Vec<String>,
    /// Load the Vulkan validation layer
    #[arg(long)]
    validate: bool,
}

/// A device with one queue. Everything made from it borrows it, and so goes first.
pub struct Gpu {
    pub device: ash::Device,
    pub physical: vk::PhysicalDevice,
    pub properties: vk::PhysicalDeviceProperties,
    pub features: DeviceFeatures,
    pub(super) queue_family: u32,
    /// Whether samplers have `MIRROR_CLAMP_TO_EDGE`.
    pub(super) mirrors_once: bool,
    /// `vkCmdBeginRendering` and `vkCmdEndRendering`, under whichever name the device has them.
    pub(super) rendering: Option<(vk::PFN_vkCmdBeginRendering, vk::PFN_vkCmdEndRendering)>,
    pub(super) allocator: ManuallyDrop<Mutex<Allocator>>,
    lost: AtomicBool,
    instance: ManuallyDrop<Instance>,
}

impl Gpu {
    pub fn open(options: &GpuOptions) -> Result<Self> {
        let newest = if options.baseline_device { vk::API_VERSION_1_1 } else { vk::API_VERSION_1_3 };
        let instance = Instance::new(newest, options.validate)?;
        let (physical, properties) = instance.choose(options.gpu.as_deref())?;
        let (name, api_version) = (instance::name_of(&properties), instance.api_version.min(properties.api_version));
        ensure!(api_version >= vk::API_VERSION_1_1, "{name} is older than Vulkan 1.1");

        // SAFETY: `physical` belongs to the instance, which was made for at least `api_version`.
        let (mut features, families, extensions) = unsafe {
            let features = DeviceFeatures::recommended(&instance.raw, physical, api_version)?;
            let extensions = instance.raw.enumerate_device_extension_properties(physical)?;
            (features, instance.raw.get_physical_device_queue_family_properties(physical), extensions)
        };
        if options.baseline_device {
            features = features.without_extensions();
        }
        for feature in &options.disable {
            features.disable(feature)?;
        }
        let does_both = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let queue_family = families.iter().position(|family| family.queue_flags.contains(does_both));
        let queue_family = queue_family.with_context(|| format!("{name} has no graphics queue"))? as u32;
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(queue_family).queue_priorities(&[1.0])];
        let mirror = ash::khr::sampler_mirror_clamp_to_edge::NAME;
        let mirrors_once =
            !options.baseline_device && extensions.iter().any(|it| it.extension_name_as_c_str() == Ok(mirror));
        let own_extensions = [mirror.as_ptr()];
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&own_extensions[..mirrors_once.into()]);
        // SAFETY: as above, and `info` names a queue family of `physical`.
        let device = unsafe { features.create_device(&instance.raw, physical, &info) }
            .with_context(|| format!("cannot open {name}"))?;

        let rendering = features.has("dynamicRendering").then(|| {
            if api_version >= vk::API_VERSION_1_3 {
                (device.fp_v1_3().cmd_begin_rendering, device.fp_v1_3().cmd_end_rendering)
            } else {
                let extension = ash::khr::dynamic_rendering::Device::new(&instance.raw, &device);
                (extension.fp().cmd_begin_rendering_khr, extension.fp().cmd_end_rendering_khr)
            }
        });
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.raw.clone(),
            device: device.clone(),
            physical_device: physical,
            debug_settings: Default::default(),
            buffer_device_address: false,
            allocation_sizes: AllocationSizes::new(MEMORY_BLOCK_BYTES, MEMORY_BLOCK_BYTES),
        })?;
        let (allocator, instance) = (ManuallyDrop::new(Mutex::new(allocator)), ManuallyDrop::new(instance));
        let lost = AtomicBool::new(false);
        Ok(Self {
            device,
            physical,
            properties,
            features,
            queue_family,
            mirrors_once,
            rendering,
            allocator,
            lost,
            instance,
        })
    }

    /// Runs `work` with a cache on this device, and closes the cache while the device is still there.
    pub fn with_cache<T>(&self, config: Config, work: impl FnOnce(&PipelineCache) -> Result<T>) -> Result<T> {
        self.with_translators(config, Vec::new(), work)
    }

    /// The same, with translators beside the built-in ones.
    pub fn with_translators<T>(
        &self,
        config: Config,
        translators: Vec<Arc<dyn Translator>>,
        work: impl FnOnce(&PipelineCache) -> Result<T>,
    ) -> Result<T> {
        let host = HostDevice {
            instance: &self.instance.raw,
            physical_device: self.physical,
            device: &self.device,
            features: &self.features,
        };
        // SAFETY: the device was made with these features and outlives the cache. A `Stream` waits for its work.
        let cache = unsafe { PipelineCache::open(host, config, translators) }.context("cannot open the cache")?;
        let result = work(&cache);
        if self.is_lost() {
            std::mem::forget(cache);
        }
        result
    }

    pub fn instance(&self) -> &ash::Instance {
        &self.instance.raw
    }

    pub fn name(&self) -> String {
        instance::name_of(&self.properties)
    }

    pub fn has_dynamic_rendering(&self) -> bool {
        self.rendering.is_some()
    }

    /// Fails if the validation layer, where it is loaded, has said anything since the last call.
    pub fn check_validation() -> Result<()> {
        match instance::take_messages().as_slice() {
            [] => Ok(()),
            [message] => anyhow::bail!("validation: {message}"),
            [first, rest @ ..] => anyhow::bail!("validation: {first} (and {} more)", rest.len()),
        }
    }

    /// Whether a submission failed or never finished. The GPU may still be using anything, so nothing is destroyed.
    pub fn is_lost(&self) -> bool {
        self.lost.load(Ordering::Relaxed)
    }

    pub(super) fn lose(&self) {
        self.lost.store(true, Ordering::Relaxed);
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        if self.is_lost() {
            return;
        }
        // SAFETY: all that borrowed the device is gone, its queue is idle, and no field is used again.
        unsafe {
            ManuallyDrop::drop(&mut self.allocator);
            self.device.destroy_device(None);
            ManuallyDrop::drop(&mut self.instance);
        }
    }
}

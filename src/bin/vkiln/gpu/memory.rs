//! Buffers, images and samplers. Images stay in the general layout for all their life.

use anyhow::{Context, Result, ensure};
use ash::vk;
use gpu_allocator::{
    MemoryLocation,
    vulkan::{Allocation, AllocationCreateDesc, AllocationScheme},
};
use vkiln::shader::Dimension;

use super::{Gpu, Owned, Unsupported};
use crate::capture::{Format, Sampler};

struct Memory<'gpu> {
    gpu: &'gpu Gpu,
    allocation: Allocation,
}

impl<'gpu> Memory<'gpu> {
    fn new(
        gpu: &'gpu Gpu,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
        linear: bool,
    ) -> Result<Self> {
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let request = AllocationCreateDesc { name: "", requirements, location, linear, allocation_scheme };
        Ok(Self { gpu, allocation: gpu.allocator.lock().allocate(&request).context("cannot allocate GPU memory")? })
    }
}

impl Drop for Memory<'_> {
    fn drop(&mut self) {
        if !self.gpu.is_lost() {
            let allocation = std::mem::take(&mut self.allocation);
            self.gpu.allocator.lock().free(allocation).expect("the allocation came from this allocator");
        }
    }
}

/// A buffer fit for every use.
pub struct Buffer<'gpu> {
    handle: Owned<'gpu, vk::Buffer>,
    memory: Memory<'gpu>,
    pub size: u64,
}

impl<'gpu> Buffer<'gpu> {
    pub fn new(gpu: &'gpu Gpu, size: u64, location: MemoryLocation) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        let usage = (Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::VERTEX_BUFFER)
            | (Usage::UNIFORM_BUFFER
                | Usage::STORAGE_BUFFER
                | Usage::UNIFORM_TEXEL_BUFFER
                | Usage::STORAGE_TEXEL_BUFFER);
        let info = vk::BufferCreateInfo::default().size(size.max(1)).usage(usage);
        // SAFETY: the buffer is not empty, and it is bound once, to memory that meets its requirements.
        unsafe {
            let handle = Owned::<vk::Buffer>::new(gpu, &info)?;
            let memory = Memory::new(gpu, gpu.device.get_buffer_memory_requirements(*handle), location, true)?;
            gpu.device.bind_buffer_memory(*handle, memory.allocation.memory(), memory.allocation.offset())?;
            Ok(Self { handle, memory, size })
        }
    }

    pub fn raw(&self) -> vk::Buffer {
        *self.handle
    }

    /// The contents of a buffer that the CPU can see.
    pub(super) fn mapped(&mut self) -> &mut [u8] {
        self.memory.allocation.mapped_slice_mut().expect("the buffer is in host memory")
    }

    /// A view of `bytes` bytes from `offset`, which is a multiple of 256.
    pub fn view(
        &self,
        format: vk::Format,
        offset: u64,
        bytes: u64,
        storage: bool,
    ) -> Result<Owned<'gpu, vk::BufferView>> {
        use vk::FormatFeatureFlags as Feature;
        let gpu = self.handle.gpu;
        let needed = if storage { Feature::STORAGE_TEXEL_BUFFER } else { Feature::UNIFORM_TEXEL_BUFFER };
        ensure!(gpu.buffer_features(format).contains(needed), Unsupported(format!("{needed:?} for {format:?}")));
        let info = vk::BufferViewCreateInfo::default().buffer(self.raw()).format(format).offset(offset).range(bytes);
        // SAFETY: the format is supported, and 256 is the largest alignment that a device may ask for.
        unsafe { Owned::new(gpu, &info) }
    }
}

#[derive(Clone)]
pub struct ImageSpec {
    pub dimension: Dimension,
    pub format: Format,
    pub size: [u32; 3],
    pub layers: u32,
    pub levels: u32,
    /// Its uses besides copies.
    pub usage: vk::ImageUsageFlags,
}

impl ImageSpec {
    /// The layers that a view of this type shows, or `None` if the image cannot be seen that way.
    pub fn layers_as(&self, view: Dimension) -> Option<u32> {
        use Dimension::*;
        match (self.dimension, view) {
            (D1 | D1Array, D1) | (D2 | D2Array | Cube | CubeArray, D2) | (D3, D3) => Some(1),
            (Cube | CubeArray, Cube) => Some(6),
            (D1 | D1Array, D1Array) | (D2 | D2Array | Cube | CubeArray, D2Array) | (Cube | CubeArray, CubeArray) => {
                Some(self.layers)
            }
            _ => None,
        }
    }

    /// The aspect that shaders and copies see.
    pub(super) fn aspect(&self) -> vk::ImageAspectFlags {
        self.format.aspects & !vk::ImageAspectFlags::STENCIL
    }
}

pub struct Image<'gpu> {
    handle: Owned<'gpu, vk::Image>,
    _memory: Memory<'gpu>,
    pub spec: ImageSpec,
}

impl<'gpu> Image<'gpu> {
    /// An image with no layout yet; [`Stream::create_image`](super::Stream::create_image) gives it one.
    pub(super) fn new(gpu: &'gpu Gpu, spec: ImageSpec) -> Result<Self> {
        use vk::{ImageCreateFlags as Flags, ImageUsageFlags as Usage};
        let (kind, mut flags) = match spec.dimension {
            Dimension::D1 | Dimension::D1Array => (vk::ImageType::TYPE_1D, Flags::empty()),
            Dimension::D3 => (vk::ImageType::TYPE_3D, Flags::empty()),
            Dimension::Cube | Dimension::CubeArray => (vk::ImageType::TYPE_2D, Flags::CUBE_COMPATIBLE),
            _ => (vk::ImageType::TYPE_2D, Flags::empty()),
        };
        if spec.usage.contains(Usage::STORAGE) {
            flags |= Flags::MUTABLE_FORMAT;
        }
        let (format, tiling) = (spec.format.vk, vk::ImageTiling::OPTIMAL);
        let usage = spec.usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        // SAFETY: a query of the instance's own device.
        let limits = unsafe {
            gpu.instance().get_physical_device_image_format_properties(gpu.physical, format, kind, tiling, usage, flags)
        }
        .map_err(|_| Unsupported(format!("{:?} images of {format:?} for {:?}", spec.dimension, spec.usage)))?;
        let ([width, height, depth], most) = (spec.size, limits.max_extent);
        ensure!(
            width <= most.width
                && height <= most.height
                && depth <= most.depth
                && spec.layers <= limits.max_array_layers,
            Unsupported(format!("images of size {:?} with {} layers", spec.size, spec.layers))
        );
        let info = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(kind)
            .format(format)
            .extent(vk::Extent3D { width, height, depth })
            .mip_levels(spec.levels)
            .array_layers(spec.layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage);
        // SAFETY: the device supports such an image, and it is bound once, to memory that meets its requirements.
        unsafe {
            let handle = Owned::<vk::Image>::new(gpu, &info)?;
            let requirements = gpu.device.get_image_memory_requirements(*handle);
            let memory = Memory::new(gpu, requirements, MemoryLocation::GpuOnly, false)?;
            gpu.device.bind_image_memory(*handle, memory.allocation.memory(), memory.allocation.offset())?;
            Ok(Self { handle, _memory: memory, spec })
        }
    }

    pub fn raw(&self) -> vk::Image {
        *self.handle
    }

    pub(super) fn everything(&self) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange::default()
            .aspect_mask(self.spec.format.aspects)
            .level_count(self.spec.levels)
            .layer_count(self.spec.layers)
    }

    /// A view for one `usage`. Only a storage image may take another `format` than its own, of the same size.
    pub fn view(
        &self,
        dimension: Dimension,
        format: vk::Format,
        usage: vk::ImageUsageFlags,
    ) -> Result<Owned<'gpu, vk::ImageView>> {
        use vk::ImageViewType as Type;
        let gpu = self.handle.gpu;
        let layers = self.spec.layers_as(dimension).with_context(|| format!("the image has no {dimension:?} view"))?;
        let kind = match dimension {
            Dimension::D1 => Type::TYPE_1D,
            Dimension::D1Array => Type::TYPE_1D_ARRAY,
            Dimension::D2Array => Type::TYPE_2D_ARRAY,
            Dimension::D3 => Type::TYPE_3D,
            Dimension::Cube => Type::CUBE,
            Dimension::CubeArray => Type::CUBE_ARRAY,
            _ => Type::TYPE_2D,
        };
        ensure!(kind != Type::CUBE_ARRAY || gpu.features.has("imageCubeArray"), Unsupported("imageCubeArray".into()));
        let mut only_this_usage = vk::ImageViewUsageCreateInfo::default().usage(usage);
        let info = vk::ImageViewCreateInfo::default()
            .image(self.raw())
            .view_type(kind)
            .format(format)
            .subresource_range(self.everything().aspect_mask(self.spec.aspect()).layer_count(layers))
            .push_next(&mut only_this_usage);
        // SAFETY: `layers_as` admits only the view types that the image allows.
        unsafe { Owned::new(gpu, &info) }
    }
}

impl Gpu {
    pub fn sampler(&self, sampler: &Sampler) -> Result<Owned<'_, vk::Sampler>> {
        let has_address = self.mirrors_once || sampler.address != vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE;
        ensure!(has_address, Unsupported("VK_KHR_sampler_mirror_clamp_to_edge".into()));
        let info = vk::SamplerCreateInfo::default()
            .min_filter(sampler.min)
            .mag_filter(sampler.mag)
            .mipmap_mode(sampler.mip)
            .address_mode_u(sampler.address)
            .address_mode_v(sampler.address)
            .address_mode_w(sampler.address)
            .compare_enable(sampler.compare.is_some())
            .compare_op(sampler.compare.unwrap_or_default())
            .max_lod(vk::LOD_CLAMP_NONE);
        // SAFETY: the device has every value.
        unsafe { Owned::new(self, &info) }
    }

    /// What buffers can do with `format`.
    pub fn buffer_features(&self, format: vk::Format) -> vk::FormatFeatureFlags {
        // SAFETY: a query of the instance's own device.
        unsafe { self.instance().get_physical_device_format_properties(self.physical, format) }.buffer_features
    }
}

//! Resources that read as zero, for the descriptors that a guest leaves unbound.

use std::sync::Arc;

use ash::vk::{self, DescriptorType as Type};
use gpu_allocator::{
    AllocationSizes, MemoryLocation,
    vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc},
};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Gpu;
use crate::{
    model::{Error, Sampler, format},
    shader::{Dimension, ImageShape, Numeric},
};

/// As large as a guest's constant bank.
const BUFFER_BYTES: u64 = 0x1_0000;
/// gpu-allocator's smallest block, in place of its default of hundreds of MiB.
const BLOCK_BYTES: u64 = 4 << 20;

/// What a `VkWriteDescriptorSet` writes into one element.
#[derive(Clone, Copy, Debug)]
pub enum Descriptor {
    /// For `pImageInfo`: samplers and images.
    Image(vk::DescriptorImageInfo),
    /// For `pBufferInfo`.
    Buffer(vk::DescriptorBufferInfo),
    /// For `pTexelBufferView`.
    TexelBuffer(vk::BufferView),
}

pub(crate) struct Placeholders {
    gpu: Arc<Gpu>,
    made: Mutex<Made>,
}

/// Every object is listed here as soon as it exists, so a failure halfway leaks nothing.
#[derive(Default)]
struct Made {
    /// Classes share nothing, so a guest's stores to one placeholder cannot show in those that are only read.
    table: FxHashMap<(Type, Option<ImageShape>), Descriptor>,
    allocator: Option<Allocator>,
    allocations: Vec<Allocation>,
    buffers: Vec<vk::Buffer>,
    images: Vec<vk::Image>,
    buffer_views: Vec<vk::BufferView>,
    image_views: Vec<vk::ImageView>,
    samplers: Vec<vk::Sampler>,
    buffers_to_clear: Vec<vk::Buffer>,
    images_to_clear: Vec<(vk::Image, vk::ImageSubresourceRange)>,
}

impl Placeholders {
    pub fn new(gpu: Arc<Gpu>) -> Self {
        Self { gpu, made: Mutex::default() }
    }

    pub fn get(&self, class: Type, shape: Option<ImageShape>) -> Result<Descriptor, Error> {
        use vk::{BufferUsageFlags as Buffer, ImageUsageFlags as Image};
        let (gpu, made) = (&*self.gpu, &mut *self.made.lock());
        if let Some(&known) = made.table.get(&(class, shape)) {
            return Ok(known);
        }
        let view = shape.unwrap_or(ImageShape {
            dimension: Dimension::D2,
            numeric: Numeric::Float,
            compare: false,
            format: 0,
        });
        let placeholder = match class {
            Type::UNIFORM_BUFFER | Type::UNIFORM_BUFFER_DYNAMIC => {
                Descriptor::Buffer(made.buffer(gpu, Buffer::UNIFORM_BUFFER)?)
            }
            Type::STORAGE_BUFFER | Type::STORAGE_BUFFER_DYNAMIC => {
                Descriptor::Buffer(made.buffer(gpu, Buffer::STORAGE_BUFFER)?)
            }
            Type::UNIFORM_TEXEL_BUFFER => made.texel_buffer(gpu, Buffer::UNIFORM_TEXEL_BUFFER, view)?,
            Type::STORAGE_TEXEL_BUFFER => made.texel_buffer(gpu, Buffer::STORAGE_TEXEL_BUFFER, view)?,
            Type::SAMPLER => Descriptor::Image(vk::DescriptorImageInfo::default().sampler(made.sampler(gpu, view)?)),
            Type::SAMPLED_IMAGE => Descriptor::Image(made.image(gpu, Image::SAMPLED, view)?),
            Type::STORAGE_IMAGE => Descriptor::Image(made.image(gpu, Image::STORAGE, view)?),
            Type::COMBINED_IMAGE_SAMPLER => {
                Descriptor::Image(made.image(gpu, Image::SAMPLED, view)?.sampler(made.sampler(gpu, view)?))
            }
            _ => {
                return Err(Error::Invalid(format!("nothing can stand in for an {class:?}")));
            }
        };
        made.table.insert((class, shape), placeholder);
        Ok(placeholder)
    }

    /// Records the clearing of the placeholders that were made since the last call.
    ///
    /// # Safety
    /// `commands` is recording, outside a render pass, for a graphics queue of this device.
    pub unsafe fn initialize(&self, commands: vk::CommandBuffer) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stages};
        let (device, made) = (&self.gpu.device, &mut *self.made.lock());
        if made.images_to_clear.is_empty() && made.buffers_to_clear.is_empty() {
            return;
        }
        let layout = vk::ImageLayout::GENERAL;
        let transitions: Vec<_> = (made.images_to_clear.iter())
            .map(|&(image, range)| {
                vk::ImageMemoryBarrier::default()
                    .dst_access_mask(Access::TRANSFER_WRITE)
                    .new_layout(layout)
                    .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                    .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                    .image(image)
                    .subresource_range(range)
            })
            .collect();
        let cleared = vk::MemoryBarrier::default()
            .src_access_mask(Access::TRANSFER_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE);
        let none = vk::DependencyFlags::empty();
        // SAFETY: as the caller promises; each object was made for transfers and is bound to memory.
        unsafe {
            device.cmd_pipeline_barrier(commands, Stages::TOP_OF_PIPE, Stages::TRANSFER, none, &[], &[], &transitions);
            for (image, range) in made.images_to_clear.drain(..) {
                if range.aspect_mask == vk::ImageAspectFlags::DEPTH {
                    device.cmd_clear_depth_stencil_image(commands, image, layout, &Default::default(), &[range]);
                } else {
                    device.cmd_clear_color_image(commands, image, layout, &Default::default(), &[range]);
                }
            }
            for buffer in made.buffers_to_clear.drain(..) {
                device.cmd_fill_buffer(commands, buffer, 0, vk::WHOLE_SIZE, 0);
            }
            device.cmd_pipeline_barrier(commands, Stages::TRANSFER, Stages::ALL_COMMANDS, none, &[cleared], &[], &[]);
        }
    }

    /// Destroys every placeholder. The host has finished with them before it drops the cache.
    pub fn destroy(&self) {
        let (device, made) = (&self.gpu.device, std::mem::take(&mut *self.made.lock()));
        // SAFETY: the handles are ours, and no longer in use.
        unsafe {
            made.samplers.iter().for_each(|&sampler| device.destroy_sampler(sampler, None));
            made.image_views.iter().for_each(|&view| device.destroy_image_view(view, None));
            made.buffer_views.iter().for_each(|&view| device.destroy_buffer_view(view, None));
            made.images.iter().for_each(|&image| device.destroy_image(image, None));
            made.buffers.iter().for_each(|&buffer| device.destroy_buffer(buffer, None));
        }
        if let Some(mut allocator) = made.allocator {
            // Dropping the allocator frees its blocks whether or not this succeeds.
            made.allocations.into_iter().for_each(|allocation| drop(allocator.free(allocation)));
        }
    }
}

fn format_of(shape: ImageShape) -> vk::Format {
    match (shape.format, shape.numeric) {
        (0, _) if shape.compare => vk::Format::D16_UNORM,
        (0, Numeric::Float) => vk::Format::R8G8B8A8_UNORM,
        (0, Numeric::Uint) => vk::Format::R8G8B8A8_UINT,
        (0, Numeric::Sint) => vk::Format::R8G8B8A8_SINT,
        (format, _) => vk::Format::from_raw(format as i32),
    }
}

fn keep<T: Copy>(list: &mut Vec<T>, made: Result<T, vk::Result>, call: &'static str) -> Result<T, Error> {
    made.inspect(|&object| list.push(object)).map_err(Error::driver(call))
}

impl Made {
    fn allocate(
        &mut self,
        gpu: &Gpu,
        requirements: vk::MemoryRequirements,
        linear: bool,
    ) -> Result<(vk::DeviceMemory, u64), Error> {
        let exhausted = |_| Error::Driver { call: "vkAllocateMemory", result: vk::Result::ERROR_OUT_OF_DEVICE_MEMORY };
        let allocator = match &mut self.allocator {
            Some(allocator) => allocator,
            none => none.insert(
                Allocator::new(&AllocatorCreateDesc {
                    instance: gpu.instance.clone(),
                    device: gpu.device.clone(),
                    physical_device: gpu.physical_device,
                    debug_settings: Default::default(),
                    buffer_device_address: false,
                    allocation_sizes: AllocationSizes::new(BLOCK_BYTES, BLOCK_BYTES),
                })
                .map_err(exhausted)?,
            ),
        };
        let wanted = AllocationCreateDesc {
            name: "vkiln placeholder",
            requirements,
            location: MemoryLocation::GpuOnly,
            linear,
            allocation_scheme: AllocationScheme::GpuAllocatorManaged,
        };
        let allocation = allocator.allocate(&wanted).map_err(exhausted)?;
        // SAFETY: the memory is only bound, and is freed after what is bound to it.
        let place = (unsafe { allocation.memory() }, allocation.offset());
        self.allocations.push(allocation);
        Ok(place)
    }

    fn buffer(&mut self, gpu: &Gpu, usage: vk::BufferUsageFlags) -> Result<vk::DescriptorBufferInfo, Error> {
        let size = BUFFER_BYTES.min(gpu.limits.max_uniform_buffer_range.into());
        let info = vk::BufferCreateInfo::default().size(size).usage(usage | vk::BufferUsageFlags::TRANSFER_DST);
        // SAFETY: the create-info is valid on every device, and the memory meets the buffer's requirements.
        unsafe {
            let buffer = keep(&mut self.buffers, gpu.device.create_buffer(&info, None), "vkCreateBuffer")?;
            let (memory, offset) = self.allocate(gpu, gpu.device.get_buffer_memory_requirements(buffer), true)?;
            gpu.device.bind_buffer_memory(buffer, memory, offset).map_err(Error::driver("vkBindBufferMemory"))?;
            self.buffers_to_clear.push(buffer);
            Ok(vk::DescriptorBufferInfo { buffer, offset: 0, range: size })
        }
    }

    fn texel_buffer(&mut self, gpu: &Gpu, usage: vk::BufferUsageFlags, shape: ImageShape) -> Result<Descriptor, Error> {
        let format = format_of(shape);
        let needed = match usage {
            vk::BufferUsageFlags::STORAGE_TEXEL_BUFFER => vk::FormatFeatureFlags::STORAGE_TEXEL_BUFFER,
            _ => vk::FormatFeatureFlags::UNIFORM_TEXEL_BUFFER,
        };
        if !gpu.format(format).buffer_features.contains(needed) {
            return Err(Error::MissingFeature(format!("{format:?} as {needed:?}")));
        }
        let buffer = self.buffer(gpu, usage)?.buffer;
        let info = vk::BufferViewCreateInfo::default().buffer(buffer).format(format).range(vk::WHOLE_SIZE);
        // SAFETY: the buffer is bound, and has fewer texels than any device's limit.
        let view = unsafe { gpu.device.create_buffer_view(&info, None) };
        keep(&mut self.buffer_views, view, "vkCreateBufferView").map(Descriptor::TexelBuffer)
    }

    fn sampler(&mut self, gpu: &Gpu, shape: ImageShape) -> Result<vk::Sampler, Error> {
        let sampler = Sampler { compare: shape.compare, compare_op: vk::CompareOp::NEVER, ..Sampler::default() };
        // SAFETY: the create-info is valid on every device.
        keep(&mut self.samplers, unsafe { gpu.device.create_sampler(&sampler.create_info(), None) }, "vkCreateSampler")
    }

    fn image(
        &mut self,
        gpu: &Gpu,
        usage: vk::ImageUsageFlags,
        shape: ImageShape,
    ) -> Result<vk::DescriptorImageInfo, Error> {
        use vk::{ImageType as Image, ImageViewType as View, SampleCountFlags as Samples};
        let (image_type, view_type, layers, samples) = match shape.dimension {
            Dimension::D1 => (Image::TYPE_1D, View::TYPE_1D, 1, Samples::TYPE_1),
            Dimension::D1Array => (Image::TYPE_1D, View::TYPE_1D_ARRAY, 1, Samples::TYPE_1),
            Dimension::D2 | Dimension::Buffer => (Image::TYPE_2D, View::TYPE_2D, 1, Samples::TYPE_1),
            Dimension::D2Array => (Image::TYPE_2D, View::TYPE_2D_ARRAY, 1, Samples::TYPE_1),
            Dimension::D3 => (Image::TYPE_3D, View::TYPE_3D, 1, Samples::TYPE_1),
            Dimension::Cube => (Image::TYPE_2D, View::CUBE, 6, Samples::TYPE_1),
            Dimension::CubeArray => (Image::TYPE_2D, View::CUBE_ARRAY, 6, Samples::TYPE_1),
            Dimension::D2Multisample => (Image::TYPE_2D, View::TYPE_2D, 1, Samples::TYPE_4),
            Dimension::D2MultisampleArray => (Image::TYPE_2D, View::TYPE_2D_ARRAY, 1, Samples::TYPE_4),
        };
        let (format, usage) = (format_of(shape), usage | vk::ImageUsageFlags::TRANSFER_DST);
        let flags = if layers == 6 { vk::ImageCreateFlags::CUBE_COMPATIBLE } else { vk::ImageCreateFlags::empty() };
        gpu.require(view_type == View::CUBE_ARRAY, "imageCubeArray")?;
        let supported = format::is_uncompressed(format) && {
            let (physical, tiling) = (gpu.physical_device, vk::ImageTiling::OPTIMAL);
            // SAFETY: the handles belong together, and the format is a known one.
            unsafe {
                gpu.instance
                    .get_physical_device_image_format_properties(physical, format, image_type, tiling, usage, flags)
            }
            .is_ok_and(|properties| properties.sample_counts.contains(samples))
        };
        if !supported {
            return Err(Error::MissingFeature(format!("{:?} images of {format:?} for {usage:?}", shape.dimension)));
        }

        let info = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(image_type)
            .format(format)
            .extent(vk::Extent3D { width: 1, height: 1, depth: 1 })
            .mip_levels(1)
            .array_layers(layers)
            .samples(samples)
            .usage(usage);
        let aspect = if format::has_depth(format) { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR };
        let range = vk::ImageSubresourceRange::default().aspect_mask(aspect).level_count(1).layer_count(layers);
        // SAFETY: the device supports the image, and the memory meets its requirements.
        unsafe {
            let image = keep(&mut self.images, gpu.device.create_image(&info, None), "vkCreateImage")?;
            let (memory, offset) = self.allocate(gpu, gpu.device.get_image_memory_requirements(image), false)?;
            gpu.device.bind_image_memory(image, memory, offset).map_err(Error::driver("vkBindImageMemory"))?;
            self.images_to_clear.push((image, range));
            let info = vk::ImageViewCreateInfo::default()
                .image(image)
                .view_type(view_type)
                .format(format)
                .subresource_range(range);
            let view = keep(&mut self.image_views, gpu.device.create_image_view(&info, None), "vkCreateImageView")?;
            Ok(vk::DescriptorImageInfo::default().image_view(view).image_layout(vk::ImageLayout::GENERAL))
        }
    }
}

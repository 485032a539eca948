//! One command buffer that is recorded, submitted and waited for, with the host memory that its copies pass through.

use std::time::Duration;

use anyhow::{Result, anyhow};
use ash::vk;
use gpu_allocator::MemoryLocation;

use super::{Buffer, Gpu, Image, ImageSpec, Owned};

const CHUNK_BYTES: u64 = 4 << 20;
/// A multiple of every texel size, as copies to and from images need.
const STAGING_ALIGNMENT: u64 = 96;
const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// Bytes in staging memory. Those that the GPU writes can be read from the flush to the next restart.
#[derive(Clone, Copy)]
pub struct Staged {
    chunk: usize,
    offset: u64,
    bytes: u64,
}

/// Commands run in no particular order until [`Stream::barrier`] separates them.
pub struct Stream<'gpu> {
    pub gpu: &'gpu Gpu,
    pub cmd: vk::CommandBuffer,
    /// The number of the submission that is being recorded. All earlier ones are complete.
    pub submission: u64,
    pool: Owned<'gpu, vk::CommandPool>,
    fence: Owned<'gpu, vk::Fence>,
    time_limit: Duration,
    chunks: Vec<Buffer<'gpu>>,
    /// The bytes in use of the last chunk.
    used: u64,
}

impl<'gpu> Stream<'gpu> {
    /// A stream that gives the device up when a submission takes longer than `time_limit`. Call `restart` next.
    pub fn new(gpu: &'gpu Gpu, time_limit: Duration) -> Result<Self> {
        // SAFETY: the queue family is the device's, and the pool is the one just made.
        unsafe {
            let pool = Owned::new(gpu, &vk::CommandPoolCreateInfo::default().queue_family_index(gpu.queue_family))?;
            let one_buffer = vk::CommandBufferAllocateInfo::default().command_pool(*pool).command_buffer_count(1);
            let cmd = gpu.device.allocate_command_buffers(&one_buffer)?[0];
            let fence = Owned::new(gpu, &vk::FenceCreateInfo::default())?;
            let chunks = vec![Buffer::new(gpu, CHUNK_BYTES, MemoryLocation::GpuToCpu)?];
            Ok(Self { gpu, cmd, submission: 0, pool, fence, time_limit, chunks, used: 0 })
        }
    }

    /// Begins the next submission.
    pub fn restart(&mut self) -> Result<()> {
        self.submission += 1;
        self.chunks.truncate(1);
        self.used = 0;
        let once = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: `flush` waited for the last submission.
        unsafe {
            self.gpu.device.reset_command_pool(*self.pool, vk::CommandPoolResetFlags::empty())?;
            self.gpu.device.begin_command_buffer(self.cmd, &once)?;
        }
        self.barrier();
        Ok(())
    }

    /// Submits what was recorded and waits for it. After an error the device is lost.
    pub fn flush(&mut self) -> Result<()> {
        self.barrier_before(vk::PipelineStageFlags::HOST, vk::AccessFlags::HOST_READ);
        let (device, fences, buffers) = (&self.gpu.device, [*self.fence], [self.cmd]);
        let nanoseconds = self.time_limit.as_nanos().try_into().unwrap_or(u64::MAX);
        // SAFETY: the buffer is recording, outside a render pass, and only this stream uses the queue.
        let submit = || unsafe {
            device.end_command_buffer(self.cmd)?;
            let queue = device.get_device_queue(self.gpu.queue_family, 0);
            device.queue_submit(queue, &[vk::SubmitInfo::default().command_buffers(&buffers)], *self.fence)?;
            device.wait_for_fences(&fences, true, nanoseconds)?;
            device.reset_fences(&fences)
        };
        submit().map_err(|error| {
            self.gpu.lose();
            match error {
                vk::Result::TIMEOUT => anyhow!("the GPU did not finish in {:?}", self.time_limit),
                _ => anyhow!("the device was lost ({error:?})"),
            }
        })
    }

    /// Whether staging memory has grown enough that a flush is due.
    pub fn is_full(&self) -> bool {
        self.chunks.len() > 1
    }

    /// Makes all later commands see the work of all earlier ones.
    pub fn barrier(&self) {
        let any = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
        self.barrier_before(vk::PipelineStageFlags::ALL_COMMANDS, any);
    }

    fn barrier_before(&self, stage: vk::PipelineStageFlags, access: vk::AccessFlags) {
        let memory =
            vk::MemoryBarrier::default().src_access_mask(vk::AccessFlags::MEMORY_WRITE).dst_access_mask(access);
        let (all, flags) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::DependencyFlags::empty());
        // SAFETY: the buffer is recording, outside a render pass.
        unsafe { self.gpu.device.cmd_pipeline_barrier(self.cmd, all, stage, flags, &[memory], &[], &[]) }
    }

    /// An image that copies may use at once.
    pub fn create_image(&self, spec: ImageSpec) -> Result<Image<'gpu>> {
        let image = Image::new(self.gpu, spec)?;
        let layout = vk::ImageMemoryBarrier::default()
            .image(image.raw())
            .subresource_range(image.everything())
            .new_layout(GENERAL)
            .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED);
        let (from, to) = (vk::PipelineStageFlags::TOP_OF_PIPE, vk::PipelineStageFlags::TRANSFER);
        // SAFETY: the buffer is recording, and the image is new.
        unsafe { self.gpu.device.cmd_pipeline_barrier(self.cmd, from, to, Default::default(), &[], &[], &[layout]) };
        Ok(image)
    }

    fn stage(&mut self, bytes: u64) -> Result<Staged> {
        let mut offset = self.used.next_multiple_of(STAGING_ALIGNMENT);
        if self.chunks.last().is_none_or(|chunk| offset + bytes > chunk.size) {
            self.chunks.push(Buffer::new(self.gpu, bytes.max(CHUNK_BYTES), MemoryLocation::GpuToCpu)?);
            offset = 0;
        }
        self.used = offset + bytes;
        Ok(Staged { chunk: self.chunks.len() - 1, offset, bytes })
    }

    fn stage_bytes(&mut self, data: &[u8]) -> Result<Staged> {
        let staged = self.stage(data.len() as u64)?;
        self.bytes(staged).copy_from_slice(data);
        Ok(staged)
    }

    pub fn bytes(&mut self, staged: Staged) -> &mut [u8] {
        &mut self.chunks[staged.chunk].mapped()[staged.offset as usize..][..staged.bytes as usize]
    }

    pub fn write_buffer(&mut self, buffer: &Buffer<'_>, offset: u64, data: &[u8]) -> Result<()> {
        let staged = self.stage_bytes(data)?;
        self.copy((&self.chunks[staged.chunk], staged.offset), (buffer, offset), staged.bytes);
        Ok(())
    }

    pub fn read_buffer(&mut self, buffer: &Buffer<'_>, offset: u64, bytes: u64) -> Result<Staged> {
        let staged = self.stage(bytes)?;
        self.copy((buffer, offset), (&self.chunks[staged.chunk], staged.offset), bytes);
        Ok(staged)
    }

    fn copy(&self, (from, src_offset): (&Buffer<'_>, u64), (to, dst_offset): (&Buffer<'_>, u64), size: u64) {
        assert!(src_offset + size <= from.size && dst_offset + size <= to.size, "a copy overruns its buffer");
        if size > 0 {
            let region = vk::BufferCopy { src_offset, dst_offset, size };
            // SAFETY: the buffer is recording, and the region lies in both buffers.
            unsafe { self.gpu.device.cmd_copy_buffer(self.cmd, from.raw(), to.raw(), &[region]) }
        }
    }

    /// Fills every layer of one level, whose size is `size`.
    pub fn write_image(&mut self, image: &Image<'_>, level: u32, size: [u32; 3], data: &[u8]) -> Result<()> {
        let staged = self.stage_bytes(data)?;
        let (from, region) =
            (self.chunks[staged.chunk].raw(), region(image, staged, level, [0, 0], size, image.spec.layers));
        // SAFETY: the buffer is recording, and `region` has checked the sizes.
        unsafe { self.gpu.device.cmd_copy_buffer_to_image(self.cmd, from, image.raw(), GENERAL, &[region]) };
        Ok(())
    }

    /// Reads a box of the first `layers` of level 0.
    pub fn read_image(&mut self, image: &Image<'_>, origin: [u32; 2], size: [u32; 3], layers: u32) -> Result<Staged> {
        let staged = self.stage(box_bytes(image, size, layers))?;
        let (to, region) = (self.chunks[staged.chunk].raw(), region(image, staged, 0, origin, size, layers));
        // SAFETY: the buffer is recording, and `region` has checked the sizes.
        unsafe { self.gpu.device.cmd_copy_image_to_buffer(self.cmd, image.raw(), GENERAL, to, &[region]) };
        Ok(staged)
    }

    /// Fills a colour image with `color`, or a depth image with its first number.
    pub fn clear(&self, image: &Image<'_>, color: [f64; 4]) {
        use vkiln::shader::Numeric;
        let (device, ranges) = (&self.gpu.device, [image.everything()]);
        let depth = vk::ClearDepthStencilValue { depth: color[0].clamp(0.0, 1.0) as f32, stencil: 0 };
        let color = match image.spec.format.numeric() {
            Numeric::Float => vk::ClearColorValue { float32: color.map(|value| value as f32) },
            Numeric::Uint => vk::ClearColorValue { uint32: color.map(|value| value as u32) },
            Numeric::Sint => vk::ClearColorValue { int32: color.map(|value| value as i32) },
        };
        // SAFETY: the buffer is recording, and the command matches the image's format.
        unsafe {
            if image.spec.format.is_depth() {
                device.cmd_clear_depth_stencil_image(self.cmd, image.raw(), GENERAL, &depth, &ranges);
            } else {
                device.cmd_clear_color_image(self.cmd, image.raw(), GENERAL, &color, &ranges);
            }
        }
    }
}

fn box_bytes(image: &Image<'_>, size: [u32; 3], layers: u32) -> u64 {
    size.iter().fold(image.spec.format.bytes as u64 * u64::from(layers), |bytes, &length| bytes * u64::from(length))
}

fn region(
    image: &Image<'_>,
    staged: Staged,
    level: u32,
    [x, y]: [u32; 2],
    size: [u32; 3],
    layers: u32,
) -> vk::BufferImageCopy {
    let ([width, height, depth], whole) = (size, image.spec.size.map(|length| (length >> level).max(1)));
    let inside = x + width <= whole[0] && y + height <= whole[1] && depth <= whole[2] && layers <= image.spec.layers;
    assert!(inside && staged.bytes == box_bytes(image, size, layers), "a copy overruns its image");
    let layers =
        vk::ImageSubresourceLayers::default().aspect_mask(image.spec.aspect()).mip_level(level).layer_count(layers);
    vk::BufferImageCopy::default()
        .buffer_offset(staged.offset)
        .image_subresource(layers)
        .image_offset(vk::Offset3D { x: x as i32, y: y as i32, z: 0 })
        .image_extent(vk::Extent3D { width, height, depth })
}

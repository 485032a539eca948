//! A target of one pixel, and the commands that draw into it and read it back.

use std::cell::RefCell;

use ash::vk::{self, AccessFlags as Access, ImageLayout, PipelineStageFlags as Stages};
use vkiln::{Binding, Context, Descriptor, Guest, Miss, Plan, Target};

use super::Rig;

pub const COLOR: vk::Format = vk::Format::R8G8B8A8_UNORM;
pub const DEPTH: vk::Format = vk::Format::D32_SFLOAT_S8_UINT;
/// Every usage of Vulkan 1.0 but indirect commands.
const COMMON_USAGES: vk::BufferUsageFlags = vk::BufferUsageFlags::from_raw(0xff);
const AREA: vk::Rect2D =
    vk::Rect2D { offset: vk::Offset2D { x: 0, y: 0 }, extent: vk::Extent2D { width: 1, height: 1 } };

pub fn target() -> Target {
    Target::attachments(&[COLOR], DEPTH)
}

type Cleanup = Box<dyn FnOnce(&ash::Device)>;

/// Every image stays in the general layout.
pub struct Canvas<'a> {
    device: &'a ash::Device,
    pub commands: vk::CommandBuffer,
    color: vk::Image,
    pub color_view: vk::ImageView,
    depth_view: vk::ImageView,
    readback: (vk::Buffer, *mut u8),
    cleanup: RefCell<Vec<Cleanup>>,
}

impl<'a> Canvas<'a> {
    pub fn new(rig: &'a Rig) -> Self {
        let device = &rig.device;
        let flags = vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER;
        let pool =
            unsafe { device.create_command_pool(&vk::CommandPoolCreateInfo::default().flags(flags), None) }.unwrap();
        let wanted = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let commands = unsafe { device.allocate_command_buffers(&wanted) }.unwrap()[0];
        let (color, color_view, depth_view, readback, cleanup) = Default::default();
        let mut canvas = Self { device, commands, color, color_view, depth_view, readback, cleanup };
        canvas.defer(move |device| unsafe { device.destroy_command_pool(pool, None) });
        (canvas.color, canvas.color_view) = canvas.image(COLOR, vk::SampleCountFlags::TYPE_1);
        canvas.depth_view = canvas.image(DEPTH, vk::SampleCountFlags::TYPE_1).1;
        canvas.readback = canvas.mapped(&[0; 4], COMMON_USAGES);
        canvas
    }

    pub fn defer(&self, destroy: impl FnOnce(&ash::Device) + 'static) {
        self.cleanup.borrow_mut().push(Box::new(destroy));
    }

    /// lavapipe has one type of memory, which the host can map.
    fn memory(&self, needs: vk::MemoryRequirements) -> vk::DeviceMemory {
        let memory = unsafe {
            self.device.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(needs.size), None)
        }
        .unwrap();
        self.defer(move |device| unsafe { device.free_memory(memory, None) });
        memory
    }

    pub fn mapped(&self, bytes: &[u8], usage: vk::BufferUsageFlags) -> (vk::Buffer, *mut u8) {
        let info = vk::BufferCreateInfo::default().size(bytes.len() as u64).usage(usage);
        unsafe {
            let buffer = self.device.create_buffer(&info, None).unwrap();
            let memory = self.memory(self.device.get_buffer_memory_requirements(buffer));
            self.device.bind_buffer_memory(buffer, memory, 0).unwrap();
            self.defer(move |device| device.destroy_buffer(buffer, None));
            let mapped = self.device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()).unwrap().cast::<u8>();
            mapped.copy_from(bytes.as_ptr(), bytes.len());
            (buffer, mapped)
        }
    }

    pub fn buffer(&self, bytes: &[u8]) -> vk::Buffer {
        self.mapped(bytes, COMMON_USAGES).0
    }

    pub fn image(&self, format: vk::Format, samples: vk::SampleCountFlags) -> (vk::Image, vk::ImageView) {
        self.image_of_size(format, samples, AREA.extent)
    }

    pub fn image_of_size(
        &self,
        format: vk::Format,
        samples: vk::SampleCountFlags,
        size: vk::Extent2D,
    ) -> (vk::Image, vk::ImageView) {
        use vk::{ImageAspectFlags as Aspect, ImageUsageFlags as Usage};
        let (aspects, usage) = match format {
            DEPTH => (Aspect::DEPTH | Aspect::STENCIL, Usage::DEPTH_STENCIL_ATTACHMENT),
            _ => (Aspect::COLOR, Usage::COLOR_ATTACHMENT | Usage::INPUT_ATTACHMENT | Usage::SAMPLED),
        };
        let info = vk::ImageCreateInfo { image_type: vk::ImageType::TYPE_2D, format, samples, ..Default::default() }
            .extent(size.into())
            .mip_levels(1)
            .array_layers(1)
            .usage(usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        let range = vk::ImageSubresourceRange::default().aspect_mask(aspects).level_count(1).layer_count(1);
        unsafe {
            let image = self.device.create_image(&info, None).unwrap();
            self.device
                .bind_image_memory(image, self.memory(self.device.get_image_memory_requirements(image)), 0)
                .unwrap();
            let info =
                vk::ImageViewCreateInfo { image, format, view_type: vk::ImageViewType::TYPE_2D, ..Default::default() };
            let view = self.device.create_image_view(&info.subresource_range(range), None).unwrap();
            self.defer(move |device| (device.destroy_image_view(view, None), device.destroy_image(image, None)).0);
            self.submit(|commands| {
                let change = vk::ImageMemoryBarrier::default()
                    .image(image)
                    .subresource_range(range)
                    .new_layout(ImageLayout::GENERAL);
                self.device.cmd_pipeline_barrier(
                    commands,
                    Stages::TOP_OF_PIPE,
                    Stages::ALL_COMMANDS,
                    Default::default(),
                    &[],
                    &[],
                    &[change],
                );
                if format != DEPTH {
                    self.barrier();
                    let white = vk::ClearColorValue { float32: [1.0; 4] };
                    self.device.cmd_clear_color_image(commands, image, ImageLayout::GENERAL, &white, &[range]);
                }
            });
            (image, view)
        }
    }

    pub fn descriptor_set(&self, layout: vk::DescriptorSetLayout) -> vk::DescriptorSet {
        let sizes = [0, 1, 2, 3, 4, 5, 6, 7, 10]
            .map(|ty| vk::DescriptorPoolSize { ty: vk::DescriptorType::from_raw(ty), descriptor_count: 2048 });
        unsafe {
            let pool = self
                .device
                .create_descriptor_pool(&vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes), None)
                .unwrap();
            self.defer(move |device| device.destroy_descriptor_pool(pool, None));
            self.device
                .allocate_descriptor_sets(
                    &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&[layout]),
                )
                .unwrap()[0]
        }
    }

    /// The sets of `plan`, with what `fill` gives for each element of each binding.
    pub fn filled_sets(&self, plan: &Plan, fill: impl Fn(&Binding, u32) -> Descriptor) -> Vec<vk::DescriptorSet> {
        let sets: Vec<_> = plan.set_layouts().iter().map(|&layout| self.descriptor_set(layout)).collect();
        let update = |write: vk::WriteDescriptorSet<'_>| unsafe { self.device.update_descriptor_sets(&[write], &[]) };
        for binding in plan.bindings() {
            for element in 0..binding.resource.count {
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(sets[binding.resource.set as usize])
                    .dst_binding(binding.resource.binding)
                    .dst_array_element(element)
                    .descriptor_type(binding.descriptor_type);
                match fill(binding, element) {
                    Descriptor::Image(info) => update(write.image_info(&[info])),
                    Descriptor::Buffer(info) => update(write.buffer_info(&[info])),
                    Descriptor::TexelBuffer(view) => update(write.texel_buffer_view(&[view])),
                }
            }
        }
        sets
    }

    fn barrier(&self) {
        let all = [vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)];
        unsafe {
            self.device.cmd_pipeline_barrier(
                self.commands,
                Stages::ALL_COMMANDS,
                Stages::ALL_COMMANDS,
                Default::default(),
                &all,
                &[],
                &[],
            )
        };
    }

    /// Runs what `record` records, and waits for it.
    pub fn submit(&self, record: impl FnOnce(vk::CommandBuffer)) {
        unsafe {
            self.device.begin_command_buffer(self.commands, &Default::default()).unwrap();
            self.barrier();
            record(self.commands);
            self.device.end_command_buffer(self.commands).unwrap();
            let queue = self.device.get_device_queue(0, 0);
            self.device
                .queue_submit(queue, &[vk::SubmitInfo::default().command_buffers(&[self.commands])], vk::Fence::null())
                .unwrap();
            self.device.queue_wait_idle(queue).unwrap();
        }
    }

    /// The pixel's bytes, as one little-endian word, after `record`.
    pub fn pixel_after(&self, record: impl FnOnce(vk::CommandBuffer)) -> u32 {
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
        let copy = vk::BufferImageCopy::default().image_subresource(layers).image_extent(AREA.extent.into());
        self.submit(|commands| unsafe {
            self.device.cmd_set_viewport(commands, 0, &[vk::Viewport::default().width(1.0).height(1.0).max_depth(1.0)]);
            self.device.cmd_set_scissor(commands, 0, &[AREA]);
            record(commands);
            self.barrier();
            self.device.cmd_copy_image_to_buffer(commands, self.color, ImageLayout::GENERAL, self.readback.0, &[copy]);
        });
        unsafe { self.readback.1.cast::<u32>().read() }
    }

    /// The pixel after `record`, which draws into [`target`]. Colour, depth and stencil start as 0.
    pub fn render(&self, record: impl FnOnce(vk::CommandBuffer)) -> u32 {
        let [color, depth] = [self.color_view, self.depth_view].map(|view| {
            [vk::RenderingAttachmentInfo::default()
                .image_view(view)
                .image_layout(ImageLayout::GENERAL)
                .load_op(vk::AttachmentLoadOp::CLEAR)]
        });
        let info = vk::RenderingInfo::default().render_area(AREA).layer_count(1).color_attachments(&color);
        self.pixel_after(|commands| unsafe {
            self.device.cmd_begin_rendering(commands, &info.depth_attachment(&depth[0]).stencil_attachment(&depth[0]));
            record(commands);
            self.device.cmd_end_rendering(commands);
        })
    }

    /// The pixel after `record`, which runs in a render pass of `info` over `views`.
    pub fn render_pass(
        &self,
        info: &vk::RenderPassCreateInfo<'_>,
        views: &[vk::ImageView],
        record: impl FnOnce(vk::CommandBuffer),
    ) -> u32 {
        unsafe {
            let pass = self.device.create_render_pass(info, None).unwrap();
            let info =
                vk::FramebufferCreateInfo::default().render_pass(pass).attachments(views).width(1).height(1).layers(1);
            let framebuffer = self.device.create_framebuffer(&info, None).unwrap();
            self.defer(move |device| {
                (device.destroy_framebuffer(framebuffer, None), device.destroy_render_pass(pass, None)).0
            });
            let zeros = vec![vk::ClearValue::default(); views.len()];
            let begin = vk::RenderPassBeginInfo::default().render_pass(pass).framebuffer(framebuffer).render_area(AREA);
            self.pixel_after(|commands| {
                self.device.cmd_begin_render_pass(commands, &begin.clear_values(&zeros), vk::SubpassContents::INLINE);
                record(commands);
                self.device.cmd_end_render_pass(commands);
            })
        }
    }

    /// Binds the context's pipeline and draws one triangle, unless `miss` goes without. Returns the handle.
    pub fn triangle(&self, context: &mut Context, guest: &dyn Guest, miss: Miss) -> Option<vk::Pipeline> {
        let handle = unsafe { context.bind(self.commands, guest, miss) }.unwrap()?.handle();
        unsafe { self.device.cmd_draw(self.commands, 3, 1, 0, 0) };
        Some(handle)
    }

    /// The pixel after one triangle.
    pub fn draw(&self, context: &mut Context, guest: &dyn Guest, miss: Miss) -> u32 {
        context.begin(0);
        self.render(|_| _ = self.triangle(context, guest, miss))
    }
}

impl Drop for Canvas<'_> {
    fn drop(&mut self) {
        self.cleanup.take().into_iter().rev().for_each(|destroy| destroy(self.device));
    }
}

//! The least renderer that can show a draw: one image, one buffer and one command buffer, on Vulkan 1.3.

use std::ffi::c_void;

use vkiln::{
    DeviceFeatures, HostDevice, Plan,
    ash::{self, ext::debug_utils, vk},
    shader::Source,
};

use crate::Result;

pub const FORMAT: vk::Format = vk::Format::R8_UNORM;
pub const WIDTH: u32 = 72;
pub const HEIGHT: u32 = 24;
const AREA: vk::Rect2D =
    vk::Rect2D { offset: vk::Offset2D { x: 0, y: 0 }, extent: vk::Extent2D { width: WIDTH, height: HEIGHT } };
const WHOLE_IMAGE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

/// The buffer holds the guest's constant bank, then its vertices, then the picture.
const VERTICES_AT: usize = 256;
const PICTURE_AT: usize = 512;
const BUFFER_BYTES: usize = PICTURE_AT + (WIDTH * HEIGHT) as usize;

pub struct Host {
    entry: ash::Entry,
    instance: ash::Instance,
    messenger: vk::DebugUtilsMessengerEXT,
    physical_device: vk::PhysicalDevice,
    features: DeviceFeatures,
    device: ash::Device,
    family: u32,
    objects: Objects,
}

#[derive(Default)]
struct Objects {
    memories: Vec<vk::DeviceMemory>,
    image: vk::Image,
    view: vk::ImageView,
    buffer: vk::Buffer,
    mapped: *mut u8,
    command_pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    descriptor_pool: vk::DescriptorPool,
}

/// Ends the program at the validation layer's first complaint.
unsafe extern "system" fn complain(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    _: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes a whole message.
    panic!("{:?}", unsafe { (*data).message_as_c_str() });
}

impl Host {
    pub fn new() -> Result<Self> {
        use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let extensions = [debug_utils::NAME.as_ptr()];
        let info =
            vk::InstanceCreateInfo::default().application_info(&application).enabled_extension_names(&extensions);
        let messages = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(complain));
        // SAFETY: each handle comes from the one before it.
        unsafe {
            let entry = ash::Entry::load()?;
            let instance = entry.create_instance(&info, None)?;
            let messenger =
                debug_utils::Instance::new(&entry, &instance).create_debug_utils_messenger(&messages, None)?;
            let physical_device = *instance.enumerate_physical_devices()?.first().ok_or("there is no GPU")?;
            let families = instance.get_physical_device_queue_family_properties(physical_device);
            let family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::GRAPHICS));
            let family = family.ok_or("the GPU cannot draw")? as u32;
            let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
            let features = DeviceFeatures::recommended(&instance, physical_device, application.api_version)?;
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
            let device = features.create_device(&instance, physical_device, &info)?;
            let objects = Objects::default();
            let mut host = Self { entry, instance, messenger, physical_device, features, device, family, objects };
            host.create_image()?;
            host.create_buffer()?;
            host.create_pools()?;
            Ok(host)
        }
    }

    pub fn device(&self) -> HostDevice<'_> {
        let Self { instance, device, features, .. } = self;
        HostDevice { instance, physical_device: self.physical_device, device, features }
    }

    fn allocate(&mut self, needs: vk::MemoryRequirements, wanted: vk::MemoryPropertyFlags) -> Result<vk::DeviceMemory> {
        // SAFETY: the physical device is the instance's.
        let types = unsafe { self.instance.get_physical_device_memory_properties(self.physical_device) }.memory_types;
        let suits =
            |&at: &u32| needs.memory_type_bits >> at & 1 != 0 && types[at as usize].property_flags.contains(wanted);
        let index = (0..32).find(suits).ok_or("no memory suits")?;
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        // SAFETY: the device has that type of memory.
        let memory = unsafe { self.device.allocate_memory(&info, None) }?;
        self.objects.memories.push(memory);
        Ok(memory)
    }

    fn create_image(&mut self) -> Result<()> {
        let info = vk::ImageCreateInfo { image_type: vk::ImageType::TYPE_2D, format: FORMAT, ..Default::default() }
            .extent(AREA.extent.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC);
        // SAFETY: the memory meets the image's requirements.
        unsafe {
            let image = self.device.create_image(&info, None)?;
            self.objects.image = image;
            let memory = self.allocate(self.device.get_image_memory_requirements(image), Default::default())?;
            self.device.bind_image_memory(image, memory, 0)?;
            let info = vk::ImageViewCreateInfo::default().view_type(vk::ImageViewType::TYPE_2D).format(FORMAT);
            self.objects.view =
                self.device.create_image_view(&info.image(image).subresource_range(WHOLE_IMAGE), None)?;
        }
        Ok(())
    }

    fn create_buffer(&mut self) -> Result<()> {
        use vk::{BufferUsageFlags as Usage, MemoryPropertyFlags as Memory};
        let usage = Usage::UNIFORM_BUFFER | Usage::VERTEX_BUFFER | Usage::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(BUFFER_BYTES as u64).usage(usage);
        // SAFETY: the memory meets the buffer's requirements, and can be mapped.
        unsafe {
            let buffer = self.device.create_buffer(&info, None)?;
            self.objects.buffer = buffer;
            let needs = self.device.get_buffer_memory_requirements(buffer);
            let memory = self.allocate(needs, Memory::HOST_VISIBLE | Memory::HOST_COHERENT)?;
            self.device.bind_buffer_memory(buffer, memory, 0)?;
            self.objects.mapped = self.device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?.cast();
        }
        Ok(())
    }

    fn create_pools(&mut self) -> Result<()> {
        let Self { device, objects, .. } = self;
        // Room for all of `Plan::layout_description`, which has more bindings than the shaders use.
        let kinds = [vk::DescriptorType::UNIFORM_BUFFER, vk::DescriptorType::COMBINED_IMAGE_SAMPLER];
        let sizes = kinds.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: 32 });
        // SAFETY: the device has a queue of that family.
        unsafe {
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(2).pool_sizes(&sizes);
            objects.descriptor_pool = device.create_descriptor_pool(&info, None)?;
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(self.family);
            objects.command_pool = device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(objects.command_pool);
            objects.commands = device.allocate_command_buffers(&info.command_buffer_count(1))?[0];
        }
        Ok(())
    }

    /// Runs the one draw that `record` records, and gives the picture.
    pub fn frame(&self, record: impl FnOnce(vk::CommandBuffer) -> Result<()>) -> Result<Vec<u8>> {
        use vk::ImageLayout as Layout;
        let (device, &Objects { commands, image, buffer, .. }) = (&self.device, &self.objects);
        let color =
            [vk::RenderingAttachmentInfo::default().image_view(self.objects.view).image_layout(Layout::GENERAL)];
        let rendering = vk::RenderingInfo::default().render_area(AREA).layer_count(1).color_attachments(&color);
        let viewport = vk::Viewport::default().width(WIDTH as f32).height(HEIGHT as f32).max_depth(1.0);
        let layer = vk::ImageSubresourceLayers::default().aspect_mask(WHOLE_IMAGE.aspect_mask).layer_count(1);
        let copy = vk::BufferImageCopy::default().image_subresource(layer).image_extent(AREA.extent.into());
        // SAFETY: the frame before has finished, and this one has before its picture is read.
        unsafe {
            device.reset_descriptor_pool(self.objects.descriptor_pool, Default::default())?;
            device.reset_command_pool(self.objects.command_pool, Default::default())?;
            device.begin_command_buffer(commands, &Default::default())?;
            self.barrier(Layout::UNDEFINED);
            device.cmd_begin_rendering(commands, &rendering);
            device.cmd_set_viewport(commands, 0, &[viewport]);
            device.cmd_set_scissor(commands, 0, &[AREA]);
            record(commands)?;
            device.cmd_end_rendering(commands);
            self.barrier(Layout::GENERAL);
            let copies = [copy.buffer_offset(PICTURE_AT as u64)];
            device.cmd_copy_image_to_buffer(commands, image, Layout::GENERAL, buffer, &copies);
            self.barrier(Layout::GENERAL);
            device.end_command_buffer(commands)?;
            let queue = device.get_device_queue(self.family, 0);
            device.queue_submit(queue, &[vk::SubmitInfo::default().command_buffers(&[commands])], vk::Fence::null())?;
            device.queue_wait_idle(queue)?;
            Ok(std::slice::from_raw_parts(self.objects.mapped, BUFFER_BYTES)[PICTURE_AT..].to_vec())
        }
    }

    /// Orders everything, and takes the image from `layout` to the general one.
    fn barrier(&self, layout: vk::ImageLayout) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stages};
        let (before, after) = (Access::MEMORY_WRITE, Access::MEMORY_READ | Access::MEMORY_WRITE);
        let memory = [vk::MemoryBarrier::default().src_access_mask(before).dst_access_mask(after)];
        let image = vk::ImageMemoryBarrier::default().image(self.objects.image).subresource_range(WHOLE_IMAGE);
        let image = [image.dst_access_mask(after).old_layout(layout).new_layout(vk::ImageLayout::GENERAL)];
        let (commands, all) = (self.objects.commands, Stages::ALL_COMMANDS);
        // SAFETY: the command buffer is recording, outside the rendering.
        unsafe {
            self.device.cmd_pipeline_barrier(
                commands,
                all,
                all | Stages::HOST,
                Default::default(),
                &memory,
                &[],
                &image,
            )
        };
    }

    /// Within a frame, binds what `plan` asks for and draws.
    pub fn draw(&self, plan: &Plan, bank: &[f32], vertices: &[[f32; 2]]) -> Result<()> {
        let (device, &Objects { commands, buffer, descriptor_pool, .. }) = (&self.device, &self.objects);
        let (bank, corners): (&[u8], &[u8]) = (bytemuck::cast_slice(bank), bytemuck::cast_slice(vertices));
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(descriptor_pool);
        // SAFETY: the command buffer is recording, and the GPU is not using the buffer.
        unsafe {
            let bytes = std::slice::from_raw_parts_mut(self.objects.mapped, BUFFER_BYTES);
            bytes[..bank.len()].copy_from_slice(bank);
            bytes[VERTICES_AT..][..corners.len()].copy_from_slice(corners);

            let sets = device.allocate_descriptor_sets(&info.set_layouts(plan.set_layouts()))?;
            for binding in plan.bindings() {
                let Source::Bank { bytes, .. } = binding.resource.source else { return Err("not a bank".into()) };
                let range = [vk::DescriptorBufferInfo { buffer, offset: 0, range: bytes.into() }];
                let write = vk::WriteDescriptorSet::default().descriptor_type(binding.descriptor_type);
                let write = write.dst_set(sets[binding.resource.set as usize]).dst_binding(binding.resource.binding);
                device.update_descriptor_sets(&[write.buffer_info(&range)], &[]);
            }
            device.cmd_bind_descriptor_sets(commands, plan.bind_point(), plan.layout(), 0, &sets, &[]);
            device.cmd_bind_vertex_buffers(commands, 0, &[buffer], &[VERTICES_AT as u64]);
            device.cmd_draw(commands, vertices.len() as u32, 1, 0, 0);
        }
        Ok(())
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let Self { device, objects, .. } = self;
        // SAFETY: no frame is running, and each object goes before what it was made from.
        unsafe {
            device.destroy_descriptor_pool(objects.descriptor_pool, None);
            device.destroy_command_pool(objects.command_pool, None);
            device.destroy_buffer(objects.buffer, None);
            device.destroy_image_view(objects.view, None);
            device.destroy_image(objects.image, None);
            objects.memories.iter().for_each(|&memory| device.free_memory(memory, None));
            device.destroy_device(None);
            debug_utils::Instance::new(&self.entry, &self.instance).destroy_debug_utils_messenger(self.messenger, None);
            self.instance.destroy_instance(None);
        }
    }
}

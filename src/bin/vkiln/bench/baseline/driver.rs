//! Monolithic pipelines in one `VkPipelineCache`, with extended dynamic state 1 and 2 and dynamic vertex input where
//! the device has them.
#![allow(unsafe_code, reason = "this module calls Vulkan")]

use std::{collections::BTreeMap, ffi::CString};

use anyhow::Result;
use ash::vk::{self, DynamicState as State, PrimitiveTopology as Topology};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use vkiln::{
    Attachments,
    shader::{DescriptorClass, Module, Numeric, RuntimeData},
};

use crate::{
    bench::title::{Recipe, Title, depth_format},
    gpu::Gpu,
};

const STAGES: [vk::ShaderStageFlags; 2] = [vk::ShaderStageFlags::VERTEX, vk::ShaderStageFlags::FRAGMENT];

#[rustfmt::skip]
const DYNAMIC_STATES: [(Option<&str>, &[State]); 4] = [
    (None, &[
        State::VIEWPORT, State::SCISSOR, State::LINE_WIDTH, State::DEPTH_BIAS, State::BLEND_CONSTANTS,
        State::DEPTH_BOUNDS, State::STENCIL_COMPARE_MASK, State::STENCIL_WRITE_MASK, State::STENCIL_REFERENCE,
    ]),
    (Some("extendedDynamicState"), &[
        State::CULL_MODE, State::FRONT_FACE, State::PRIMITIVE_TOPOLOGY, State::DEPTH_TEST_ENABLE,
        State::DEPTH_WRITE_ENABLE, State::DEPTH_COMPARE_OP, State::DEPTH_BOUNDS_TEST_ENABLE,
        State::STENCIL_TEST_ENABLE, State::STENCIL_OP,
    ]),
    (Some("extendedDynamicState2"), &[
        State::RASTERIZER_DISCARD_ENABLE, State::DEPTH_BIAS_ENABLE, State::PRIMITIVE_RESTART_ENABLE,
    ]),
    (Some("vertexInputDynamicState"), &[State::VERTEX_INPUT_EXT]),
];

/// The set and number of each binding, with its type, length and stages; and the bytes of push constants.
type LayoutKey = (BTreeMap<(u32, u32), (vk::DescriptorType, u32, vk::ShaderStageFlags)>, u32);

/// A recipe without what is dynamic. Of the vertex input that leaves the attributes' types.
pub type PipelineKey = (Recipe, u64);

/// A program's stages as the driver takes them.
pub struct Stages {
    pub modules: [vk::ShaderModule; 2],
    pub entry_points: [CString; 2],
    pub layout: vk::PipelineLayout,
}

#[derive(Default)]
struct Objects {
    modules: Vec<vk::ShaderModule>,
    pipelines: Vec<vk::Pipeline>,
    set_layouts: Vec<vk::DescriptorSetLayout>,
}

pub struct Driver<'a> {
    gpu: &'a Gpu,
    pub title: &'a Title,
    cache: vk::PipelineCache,
    dynamic: Vec<State>,
    /// Whether it has each row of [`DYNAMIC_STATES`].
    offered: [bool; 4],
    /// One for each of the title's surfaces, null under dynamic rendering.
    passes: Vec<vk::RenderPass>,
    layouts: Mutex<FxHashMap<LayoutKey, vk::PipelineLayout>>,
    objects: Mutex<Objects>,
}

impl<'a> Driver<'a> {
    /// Call [`Self::open_cache`] before creating a pipeline.
    pub fn new(gpu: &'a Gpu, title: &'a Title) -> Result<Self> {
        let offered = DYNAMIC_STATES.map(|(feature, _)| feature.is_none_or(|name| gpu.features.has(name)));
        let rows = DYNAMIC_STATES.iter().zip(offered).filter(|&(_, is_offered)| is_offered);
        let mut driver = Self {
            gpu,
            title,
            cache: vk::PipelineCache::null(),
            dynamic: rows.flat_map(|((_, states), _)| *states).copied().collect(),
            offered,
            passes: Vec::new(),
            layouts: Mutex::default(),
            objects: Mutex::default(),
        };
        for surface in &title.surfaces {
            let pass = surface.target.subpass.as_ref().map(|_| driver.render_pass(&surface.target.attachments));
            driver.passes.push(pass.transpose()?.unwrap_or_default());
        }
        Ok(driver)
    }

    /// `blob` is empty, or came from [`Self::blob`].
    pub fn open_cache(&mut self, blob: &[u8]) -> Result<()> {
        let info = vk::PipelineCacheCreateInfo::default().initial_data(blob);
        // SAFETY: this run of the benchmark got the data from this driver.
        self.cache = unsafe { self.gpu.device.create_pipeline_cache(&info, None) }?;
        Ok(())
    }

    pub fn blob(&self) -> Result<Vec<u8>> {
        // SAFETY: the cache is this device's.
        Ok(unsafe { self.gpu.device.get_pipeline_cache_data(self.cache) }?)
    }

    pub fn key(&self, mut recipe: Recipe) -> PipelineKey {
        let (types, raster) = (self.title.vertices(recipe).types, self.title.raster(recipe));
        let [_, extended, extended2, vertex_input] = self.offered;
        if vertex_input {
            recipe.vertices = 0;
        }
        if extended && extended2 {
            recipe.raster = match raster.topology {
                Topology::TRIANGLE_LIST | Topology::TRIANGLE_STRIP | Topology::TRIANGLE_FAN => u16::MAX,
                _ => recipe.raster,
            };
        }
        if extended {
            recipe.depth_stencil = 0;
        }
        (recipe, types)
    }

    pub fn module(&self, words: &[u32]) -> Result<vk::ShaderModule> {
        let info = vk::ShaderModuleCreateInfo::default().code(words);
        // SAFETY: the words came from a translator.
        let module = unsafe { self.gpu.device.create_shader_module(&info, None) }?;
        self.objects.lock().modules.push(module);
        Ok(module)
    }

    /// Everything but the shader modules, which are left null.
    pub fn describe(&self, modules: &[Module; 2]) -> Result<Stages> {
        let entry_points = [CString::new(&*modules[0].entry_point)?, CString::new(&*modules[1].entry_point)?];
        Ok(Stages { modules: Default::default(), entry_points, layout: self.layout(modules)? })
    }

    pub fn stages(&self, modules: &[Module; 2]) -> Result<Stages> {
        Ok(Stages {
            modules: [self.module(&modules[0].words)?, self.module(&modules[1].words)?],
            ..self.describe(modules)?
        })
    }

    fn layout(&self, modules: &[Module; 2]) -> Result<vk::PipelineLayout> {
        let mut key = LayoutKey::default();
        for (module, stage) in modules.iter().zip(STAGES) {
            key.1 = key.1.max(module.interface.push_constant_bytes.next_multiple_of(4));
            for used in &module.interface.resources {
                let binding = key.0.entry((used.set, used.binding)).or_insert((descriptor_type(used.class), 1, stage));
                *binding = (binding.0, binding.1.max(used.count), binding.2 | stage);
            }
        }
        if let Some(&layout) = self.layouts.lock().get(&key) {
            return Ok(layout);
        }
        let mut sets = Vec::new();
        for set in 0..key.0.last_key_value().map_or(0, |(&(set, _), _)| set + 1) {
            let bindings: Vec<_> = (key.0.range((set, 0)..(set + 1, 0)))
                .map(|(&(_, binding), &(descriptor_type, descriptor_count, stage_flags))| {
                    let numbered = vk::DescriptorSetLayoutBinding::default().binding(binding);
                    vk::DescriptorSetLayoutBinding { descriptor_type, descriptor_count, stage_flags, ..numbered }
                })
                .collect();
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            // SAFETY: the bindings are distinct, and those of modules that were translated for this device.
            sets.push(unsafe { self.gpu.device.create_descriptor_set_layout(&info, None) }?);
            self.objects.lock().set_layouts.extend(sets.last());
        }
        let push = [vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::ALL_GRAPHICS, offset: 0, size: key.1 }];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
        let info = info.push_constant_ranges(&push[..usize::from(key.1 > 0)]);
        // SAFETY: the set layouts are alive, and a layout that loses the race was never shared.
        unsafe {
            let new = self.gpu.device.create_pipeline_layout(&info, None)?;
            let kept = *self.layouts.lock().entry(key).or_insert(new);
            if kept != new {
                self.gpu.device.destroy_pipeline_layout(new, None);
            }
            Ok(kept)
        }
    }

    fn render_pass(&self, formats: &Attachments) -> Result<vk::RenderPass> {
        let layout = vk::ImageLayout::GENERAL;
        let plain = vk::AttachmentDescription::default().samples(formats.samples).initial_layout(layout);
        let all = formats.colors.iter().copied().chain(depth_format(formats));
        let attachments: Vec<_> = all.map(|format| plain.format(format).final_layout(layout)).collect();
        let references: Vec<_> =
            (0..attachments.len() as u32).map(|attachment| vk::AttachmentReference { attachment, layout }).collect();
        let (colors, depth) = references.split_at(formats.colors.len());
        let subpass = vk::SubpassDescription::default().color_attachments(colors);
        let subpass = [depth.first().map_or(subpass, |depth| subpass.depth_stencil_attachment(depth))];
        let info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpass);
        // SAFETY: all that `info` points to outlives the call.
        Ok(unsafe { self.gpu.device.create_render_pass(&info, None) }?)
    }

    /// One `vkCreateGraphicsPipelines` call.
    pub fn create(&self, recipe: Recipe, stages: &Stages) -> Result<vk::Pipeline> {
        let (title, off) = (self.title, vk::FALSE.to_ne_bytes());
        let (input, raster, depth) = (&title.vertices(recipe).input, title.raster(recipe), title.depth_stencil(recipe));
        let (surface, blend) = (title.surface(recipe), title.blend(recipe));
        let formats = &surface.target.attachments;

        // An emulator has the alpha test in its key, so compiles none where the guest has none.
        let alpha_test =
            [vk::SpecializationMapEntry { constant_id: RuntimeData::ALPHA_TEST_CONSTANT, offset: 0, size: 4 }];
        let constants = vk::SpecializationInfo::default().map_entries(&alpha_test).data(&off);
        let mut infos = [0, 1].map(|index| {
            let info = vk::PipelineShaderStageCreateInfo::default().stage(STAGES[index]);
            info.module(stages.modules[index]).name(&stages.entry_points[index])
        });
        infos[1] = infos[1].specialization_info(&constants);

        let bindings: Vec<_> = (input.bindings.iter())
            .map(|it| {
                vk::VertexInputBindingDescription::default().binding(it.binding).stride(it.stride).input_rate(it.rate)
            })
            .collect();
        let attributes: Vec<_> = (input.attributes.iter())
            .map(|it| {
                let placed = vk::VertexInputAttributeDescription::default().location(it.location);
                placed.binding(it.binding).format(it.format).offset(it.offset)
            })
            .collect();
        let vertex_input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(raster.topology);
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default()
            .cull_mode(raster.cull)
            .front_face(raster.front_face)
            .depth_bias_enable(raster.depth_bias)
            .line_width(1.0);
        let multisample = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(formats.samples);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(depth.depth_test)
            .depth_write_enable(depth.depth_write)
            .depth_compare_op(depth.depth_compare);
        let blends: Vec<_> = (surface.types.iter().enumerate())
            .map(|(index, &numeric)| {
                let attachment = blend.attachments.get(index).copied().unwrap_or_default();
                let state = vk::PipelineColorBlendAttachmentState::default().color_write_mask(attachment.write_mask);
                attachment.equation.filter(|_| numeric == Numeric::Float).map_or(state, |it| {
                    let color = state.src_color_blend_factor(it.src_color).dst_color_blend_factor(it.dst_color);
                    let alpha = color.src_alpha_blend_factor(it.src_alpha).dst_alpha_blend_factor(it.dst_alpha);
                    alpha.color_blend_op(it.color_op).alpha_blend_op(it.alpha_op).blend_enable(true)
                })
            })
            .collect();
        let color = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&self.dynamic);
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&formats.colors)
            .depth_attachment_format(formats.depth)
            .stencil_attachment_format(formats.stencil);

        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&infos)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .depth_stencil_state(&depth)
            .color_blend_state(&color)
            .dynamic_state(&dynamic)
            .layout(stages.layout)
            .render_pass(self.passes[usize::from(recipe.surface)]);
        if !self.dynamic.contains(&State::VERTEX_INPUT_EXT) {
            info = info.vertex_input_state(&vertex_input);
        }
        if surface.target.subpass.is_none() {
            info = info.push_next(&mut rendering);
        }
        // SAFETY: vkiln has checked this state for this device, and all that `info` points to outlives the call.
        let created = unsafe { self.gpu.device.create_graphics_pipelines(self.cache, &[info], None) };
        let pipeline = created.map_err(|(_, result)| result)?[0];
        self.objects.lock().pipelines.push(pipeline);
        Ok(pipeline)
    }
}

impl Drop for Driver<'_> {
    fn drop(&mut self) {
        let (device, objects) = (&self.gpu.device, self.objects.get_mut());
        // SAFETY: each is this device's or null, and none was ever submitted.
        unsafe {
            objects.pipelines.iter().for_each(|&it| device.destroy_pipeline(it, None));
            objects.modules.iter().for_each(|&it| device.destroy_shader_module(it, None));
            self.layouts.get_mut().values().for_each(|&it| device.destroy_pipeline_layout(it, None));
            objects.set_layouts.iter().for_each(|&it| device.destroy_descriptor_set_layout(it, None));
            self.passes.iter().for_each(|&it| device.destroy_render_pass(it, None));
            device.destroy_pipeline_cache(self.cache, None);
        }
    }
}

fn descriptor_type(class: DescriptorClass) -> vk::DescriptorType {
    match class {
        DescriptorClass::InputAttachment => vk::DescriptorType::INPUT_ATTACHMENT,
        DescriptorClass::AccelerationStructure => vk::DescriptorType::ACCELERATION_STRUCTURE_KHR,
        // The rest are in Vulkan's order.
        _ => vk::DescriptorType::from_raw(class as i32),
    }
}

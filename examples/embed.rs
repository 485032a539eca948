//! Embeds the cache as an emulator would, and builds the pipeline of two Maxwell shaders.
//!
//! Run `cargo run --example embed -- FOLDER` twice: the second run translates nothing.
#![allow(unsafe_code)]

use std::{env, error::Error};

use vkiln::{
    Config, DeviceFeatures, HostDevice, Miss, PipelineCache, Target, VertexAttribute, VertexBinding, VertexInput,
    ash::{self, vk},
    shader::{Answer, Dimension, GuestQuestion, Maxwell, Numeric, Stage, TextureType},
};

/// An emulator answers from the guest's constant banks and texture headers. This guest has ten plain textures.
fn guest(_: Stage, question: GuestQuestion) -> Answer {
    match question {
        GuestQuestion::Texture(_) => TextureType { dimension: Dimension::D2, numeric: Numeric::Float }.into(),
        GuestQuestion::TableLength(_) => Answer(10),
        _ => Answer::UNKNOWN,
    }
}

fn draw(cache: &PipelineCache) -> Result<(), Box<dyn Error>> {
    // When the guest loads its shaders. Compiling starts here, in the background.
    let vertex = cache.shader(Maxwell::dksh(include_bytes!("../shaders/scene.vert.dksh"))?)?;
    let fragment = cache.shader(Maxwell::dksh(include_bytes!("../shaders/scene.frag.dksh"))?)?;
    let program = cache.program(&[vertex, fragment])?;

    // When the guest changes state. Each recording thread has its own context.
    let mut draws = cache.context();
    let attribute = |n| VertexAttribute { location: n, binding: n, format: vk::Format::R32G32_SFLOAT, offset: 0 };
    draws.set_program(program);
    draws.set_target(&Target::attachments(&[vk::Format::R8G8B8A8_UNORM], vk::Format::UNDEFINED));
    draws.set_vertex_input(&VertexInput {
        bindings: vec![VertexBinding::per_vertex(0, 8), VertexBinding::per_instance(1, 8)],
        attributes: vec![attribute(0), attribute(1)],
    });

    // At each draw. With a command buffer, `draws.bind` does this, binds the pipeline and sets its dynamic state.
    if let Some(pipeline) = draws.lookup(&guest, Miss::Wait)? {
        for binding in pipeline.bindings() {
            let resource = binding.resource;
            println!("set {} binding {}: {} x {:?}", resource.set, resource.binding, resource.count, resource.class);
            println!("    from {:?}", resource.source);
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let config = env::args_os().nth(1).map_or_else(Config::default, Config::at);
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];

    // SAFETY: the handles belong together, and each is destroyed after all that was made from it.
    unsafe {
        // An emulator has all this already. The cache only borrows it.
        let entry = ash::Entry::load()?;
        let instance =
            entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
        let physical_device = *instance.enumerate_physical_devices()?.first().ok_or("there is no GPU")?;
        let features = DeviceFeatures::recommended(&instance, physical_device, application.api_version)?;
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        let device = features.create_device(&instance, physical_device, &info)?;

        let host = HostDevice { instance: &instance, physical_device, device: &device, features: &features };
        let cache = PipelineCache::open(host, config, [])?;
        draw(&cache)?;
        cache.wait_idle();
        let done = cache.statistics();
        println!("translated {}, compiled {}, loaded {}", done.translated, done.compiled, done.loaded);

        drop(cache);
        device.destroy_device(None);
        instance.destroy_instance(None);
    }
    Ok(())
}

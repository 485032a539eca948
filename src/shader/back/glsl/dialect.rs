//! The two dialects, and OpenGL's numbering of resources.

use crate::shader::{DescriptorClass, DescriptorClasses, Features, Interface, Options};

/// Which API the text is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// `GL_KHR_vulkan_glsl`, with the same sets, bindings and push constants as the SPIR-V.
    Vulkan,
    /// Desktop OpenGL 4.5. Resources are bound from these units on.
    OpenGl(Units),
}

/// One number in each of OpenGL's four kinds of binding point, which the stages of a program share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Units {
    /// An index of `GL_UNIFORM_BUFFER`.
    pub uniform_buffer: u32,
    /// An index of `GL_SHADER_STORAGE_BUFFER`.
    pub storage_buffer: u32,
    /// A texture unit.
    pub texture: u32,
    /// An image unit.
    pub image: u32,
}

impl Units {
    /// The first unit of each of `interface.resources`, in a stage that starts at `self`. An array takes one for each
    /// element. The push constants, if there are any, come first: they are the uniform buffer `self.uniform_buffer`.
    pub fn of(self, interface: &Interface) -> impl Iterator<Item = u32> {
        let mut next = self.after_push_constants(interface);
        interface.resources.iter().map(move |resource| next.take(resource.class, resource.count))
    }

    /// The first units that are free after a stage that starts at `self`.
    #[must_use]
    pub fn after(self, interface: &Interface) -> Self {
        let mut next = self.after_push_constants(interface);
        for resource in &interface.resources {
            next.take(resource.class, resource.count);
        }
        next
    }

    fn after_push_constants(mut self, interface: &Interface) -> Self {
        self.take(DescriptorClass::UniformBuffer, (interface.push_constant_bytes != 0).into());
        self
    }

    fn take(&mut self, class: DescriptorClass, count: u32) -> u32 {
        let next = match class {
            DescriptorClass::UniformBuffer => &mut self.uniform_buffer,
            DescriptorClass::StorageBuffer => &mut self.storage_buffer,
            DescriptorClass::StorageImage | DescriptorClass::StorageTexelBuffer => &mut self.image,
            _ => &mut self.texture,
        };
        std::mem::replace(next, next.saturating_add(count))
    }
}

impl Options {
    /// What OpenGL 4.5 has with `GL_ARB_shader_draw_parameters` and `GL_ARB_shader_viewport_layer_array`. A host may
    /// add the features of its other extensions.
    pub fn open_gl() -> Self {
        use Features as F;
        let stages = F::GEOMETRY | F::TESSELLATION | F::TRANSFORM_FEEDBACK | F::GEOMETRY_STREAMS | F::SAMPLE_SHADING;
        let built_ins = F::DRAW_PARAMETERS | F::LATE_POINT_SIZE | F::CLIP_DISTANCE | F::CULL_DISTANCE;
        let layers = F::MULTI_VIEWPORT | F::EARLY_LAYER;
        let textures = F::GATHER_EXTENDED | F::CUBE_ARRAY;
        let images = F::WRITE_WITHOUT_FORMAT | F::EXTENDED_IMAGE_FORMATS | F::MULTISAMPLE_STORAGE;
        let stores = F::VERTEX_STORES | F::FRAGMENT_STORES;
        Self {
            features: F::FLOAT64 | stages | built_ins | layers | textures | images | stores,
            non_uniform_indexing: DescriptorClasses::NONE,
            subgroup_stages: 0,
            storage_alignment: 256,
            // The least that OpenGL allows is 14, and the push constants take one.
            max_uniform_buffers: 13,
            ..Self::default()
        }
    }
}

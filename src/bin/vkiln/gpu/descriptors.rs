//! Descriptor sets that last for one submission.

use anyhow::Result;
use ash::vk;
use vkiln::{Descriptor, SetLayout};

use super::{Gpu, Owned};

const SETS_IN_A_POOL: u32 = 256;
const DESCRIPTORS_IN_A_POOL: u32 = 2048;

/// Allocates and fills sets. It counts what it takes, since a pool need not say when it is exhausted.
pub struct DescriptorWriter<'gpu> {
    gpu: &'gpu Gpu,
    pools: Vec<Owned<'gpu, vk::DescriptorPool>>,
    sets_left: u32,
    descriptors_left: u32,
}

impl<'gpu> DescriptorWriter<'gpu> {
    pub fn new(gpu: &'gpu Gpu) -> Self {
        Self { gpu, pools: Vec::new(), sets_left: 0, descriptors_left: 0 }
    }

    /// Frees every set.
    ///
    /// # Safety
    /// The GPU has finished with them.
    pub unsafe fn reset(&mut self) -> Result<()> {
        self.pools.truncate(1);
        if let [pool] = self.pools.as_slice() {
            // SAFETY: the caller's promise.
            unsafe { self.gpu.device.reset_descriptor_pool(**pool, vk::DescriptorPoolResetFlags::empty()) }?;
            (self.sets_left, self.descriptors_left) = (SETS_IN_A_POOL, DESCRIPTORS_IN_A_POOL);
        }
        Ok(())
    }

    /// A set of `layout` with `elements` in it, each at a binding and an index.
    ///
    /// # Safety
    /// The layout and the descriptors are alive, and `elements` are of the layout's types.
    pub unsafe fn write(
        &mut self,
        (layout, description): (vk::DescriptorSetLayout, &SetLayout),
        elements: &[(u32, u32, vk::DescriptorType, Descriptor)],
    ) -> Result<vk::DescriptorSet> {
        let layouts = [layout];
        let info = vk::DescriptorSetAllocateInfo::default().set_layouts(&layouts);
        let info = info.descriptor_pool(self.pool_with_room(description.bindings.iter().map(|it| it.count).sum())?);
        // SAFETY: the pool has room for this many descriptors of any type.
        let set = unsafe { self.gpu.device.allocate_descriptor_sets(&info) }?[0];
        let writes: Vec<_> = (elements.iter())
            .map(|(binding, index, kind, descriptor)| {
                let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(*kind);
                let write = write.dst_binding(*binding).dst_array_element(*index);
                match descriptor {
                    Descriptor::Image(image) => write.image_info(std::slice::from_ref(image)),
                    Descriptor::Buffer(buffer) => write.buffer_info(std::slice::from_ref(buffer)),
                    Descriptor::TexelBuffer(view) => write.texel_buffer_view(std::slice::from_ref(view)),
                }
            })
            .collect();
        // SAFETY: the set is new, and the rest is the caller's promise.
        unsafe { self.gpu.device.update_descriptor_sets(&writes, &[]) };
        Ok(set)
    }

    fn pool_with_room(&mut self, descriptors: u32) -> Result<vk::DescriptorPool> {
        if self.sets_left == 0 || self.descriptors_left < descriptors {
            let descriptor_count = descriptors.max(DESCRIPTORS_IN_A_POOL);
            let sizes: Vec<_> = (0..=vk::DescriptorType::STORAGE_BUFFER.as_raw())
                .map(|raw| vk::DescriptorPoolSize { ty: vk::DescriptorType::from_raw(raw), descriptor_count })
                .collect();
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(SETS_IN_A_POOL).pool_sizes(&sizes);
            // SAFETY: the types are core ones, and no count is zero.
            self.pools.push(unsafe { Owned::new(self.gpu, &info) }?);
            (self.sets_left, self.descriptors_left) = (SETS_IN_A_POOL, descriptor_count);
        }
        self.sets_left -= 1;
        self.descriptors_left -= descriptors;
        Ok(*self.pools[self.pools.len() - 1])
    }
}

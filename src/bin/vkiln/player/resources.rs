//! A case's buffers and textures on the GPU.

use std::collections::hash_map::Entry;

use anyhow::{Context, Result, ensure};
use ash::vk;
use gpu_allocator::MemoryLocation;
use rustc_hash::FxHashMap;
use vkiln::{
    Descriptor,
    shader::{DescriptorClass, Dimension, ImageShape},
};

use crate::{
    capture::{Case, Format, Sampler, Texture},
    gpu::{Buffer, Gpu, Image, ImageSpec, Owned, Stream},
};

/// The largest alignment that a device may ask of a buffer's offset.
const ALIGNMENT: u64 = 256;

/// A part of [`Resources::memory`].
#[derive(Clone, Copy)]
pub struct Span {
    pub offset: u64,
    pub bytes: u64,
}

impl Span {
    /// The `bytes` bytes that lie `offset` bytes in.
    pub fn part(self, offset: u64, bytes: usize) -> Result<Self> {
        let bytes = bytes as u64;
        ensure!(
            offset.saturating_add(bytes) <= self.bytes,
            "{bytes} bytes at offset {offset} overrun a buffer of {} bytes",
            self.bytes
        );
        Ok(Self { offset: self.offset + offset, bytes })
    }
}

/// Where a texture's texels are.
pub enum Texels<'gpu> {
    Image(Image<'gpu>),
    Buffer(Span),
}

enum View<'gpu> {
    Image(Owned<'gpu, vk::ImageView>),
    Buffer(Owned<'gpu, vk::BufferView>),
}

/// Buffers and textures are numbered by their position in the [`Case`].
pub struct Resources<'gpu, 'case> {
    gpu: &'gpu Gpu,
    /// By texture, type, format, and whether it is for storage.
    views: FxHashMap<(usize, Dimension, vk::Format, bool), View<'gpu>>,
    samplers: FxHashMap<Sampler, Owned<'gpu, vk::Sampler>>,
    pub textures: Vec<(&'case Texture, Texels<'gpu>)>,
    /// Every buffer of the case lies in this one, as all of an emulator's lie in guest memory.
    pub memory: Buffer<'gpu>,
    pub buffers: Vec<Span>,
    /// The guest address and the number of each buffer that has one, in order of address.
    addresses: Vec<(u64, usize)>,
    /// The table that [`Source::MemoryMap`](vkiln::shader::Source::MemoryMap) describes.
    pub memory_map: Span,
}

impl<'gpu, 'case> Resources<'gpu, 'case> {
    /// Creates everything and records its upload.
    pub fn new(stream: &mut Stream<'gpu>, case: &'case Case) -> Result<Self> {
        let mut contents = Vec::new();
        // A buffer keeps the low bits of its address, so that the guest's alignment is also the host's.
        let mut place = |data: &[u8], bytes: u64, address: u64| {
            let offset = contents.len() as u64 + address % ALIGNMENT;
            contents
                .append(&mut vec![0; ((address % ALIGNMENT + bytes) / ALIGNMENT + 1) as usize * ALIGNMENT as usize]);
            contents[offset as usize..][..data.len()].copy_from_slice(data);
            Span { offset, bytes }
        };
        let buffers: Vec<_> = case
            .buffers
            .values()
            .map(|buffer| place(&buffer.data, buffer.size(), buffer.address.unwrap_or(0)))
            .collect();
        let mut addresses: Vec<_> =
            case.buffers.values().enumerate().filter_map(|(index, buffer)| Some((buffer.address?, index))).collect();
        addresses.sort_unstable();
        let mut map = vec![addresses.len() as u32, 0, 0, 0];
        for &(address, index) in &addresses {
            let Span { offset, bytes } = buffers[index];
            map.extend([address, address >> 32, bytes, offset].map(|word| word as u32));
        }
        let memory_map = place(bytemuck::cast_slice(&map), 4 * map.len() as u64, 0);

        let mut textures = Vec::new();
        for (name, texture) in &case.textures {
            let texels = match texture.kind {
                Dimension::Buffer => Texels::Buffer(place(&texture.data, texture.data.len() as u64, 0)),
                _ => Texels::Image(upload(stream, texture).with_context(|| format!("texture {name:?}"))?),
            };
            textures.push((texture, texels));
        }
        let (gpu, views, samplers) = (stream.gpu, FxHashMap::default(), FxHashMap::default());
        let memory = Buffer::new(gpu, contents.len() as u64, MemoryLocation::GpuOnly)?;
        stream.write_buffer(&memory, 0, &contents)?;
        Ok(Self { gpu, views, samplers, textures, memory, buffers, addresses, memory_map })
    }

    /// The buffer that holds the guest address, and how far into it the address lies.
    pub fn locate(&self, address: u64) -> Option<(usize, u64)> {
        let &(start, buffer) =
            self.addresses[..self.addresses.partition_point(|&(start, _)| start <= address)].last()?;
        (address - start < self.buffers[buffer].bytes).then_some((buffer, address - start))
    }

    /// The buffers that guest code can reach by address.
    pub fn addressed(&self) -> impl Iterator<Item = usize> {
        self.addresses.iter().map(|&(_, buffer)| buffer)
    }

    pub fn storage_alignment(&self) -> u64 {
        self.gpu.properties.limits.min_storage_buffer_offset_alignment
    }

    /// A descriptor for `span`, or `None` if it is empty.
    pub fn buffer_descriptor(&self, span: Span, class: DescriptorClass) -> Result<Option<Descriptor>> {
        let limits = &self.gpu.properties.limits;
        let (alignment, range) = match class {
            // Shaders read uniforms 16 bytes at a time, and padding follows every buffer.
            DescriptorClass::UniformBuffer => (
                limits.min_uniform_buffer_offset_alignment,
                span.bytes.next_multiple_of(16).min(limits.max_uniform_buffer_range.into()),
            ),
            DescriptorClass::StorageBuffer => {
                (self.storage_alignment(), span.bytes.min(limits.max_storage_buffer_range.into()))
            }
            _ => anyhow::bail!("a buffer cannot fill a descriptor of class {class:?}"),
        };
        ensure!(span.offset.is_multiple_of(alignment), "a buffer's address is not a multiple of {alignment}");
        let info = vk::DescriptorBufferInfo { buffer: self.memory.raw(), offset: span.offset, range };
        Ok((range > 0).then_some(Descriptor::Buffer(info)))
    }

    pub fn sampler(&mut self, texture: usize) -> Result<vk::Sampler> {
        let sampler = self.textures[texture].0.sampler;
        Ok(match self.samplers.entry(sampler) {
            Entry::Occupied(entry) => **entry.get(),
            Entry::Vacant(entry) => **entry.insert(self.gpu.sampler(&sampler)?),
        })
    }

    /// A descriptor that shows `texture` as `shape` says, or `None` if the texture is of another kind.
    pub fn texture_descriptor(
        &mut self,
        texture: usize,
        class: DescriptorClass,
        shape: ImageShape,
        sampler: vk::Sampler,
    ) -> Result<Option<Descriptor>> {
        let storage = matches!(class, DescriptorClass::StorageImage | DescriptorClass::StorageTexelBuffer);
        let (guest, texels) = &self.textures[texture];
        let Some(format) = view_format(guest, shape, storage) else { return Ok(None) };
        let view = match self.views.entry((texture, shape.dimension, format, storage)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(match texels {
                Texels::Buffer(span) if shape.dimension == Dimension::Buffer => {
                    View::Buffer(self.memory.view(format, span.offset, span.bytes, storage)?)
                }
                Texels::Image(image) if image.spec.layers_as(shape.dimension).is_some() => {
                    let usage = if storage { vk::ImageUsageFlags::STORAGE } else { vk::ImageUsageFlags::SAMPLED };
                    View::Image(image.view(shape.dimension, format, usage)?)
                }
                _ => return Ok(None),
            }),
        };
        Ok(Some(match view {
            View::Buffer(view) => Descriptor::TexelBuffer(**view),
            View::Image(view) => {
                let image_layout = vk::ImageLayout::GENERAL;
                Descriptor::Image(vk::DescriptorImageInfo { sampler, image_view: **view, image_layout })
            }
        }))
    }
}

/// The format in which a module that expects `shape` can see `texture`.
fn view_format(texture: &Texture, shape: ImageShape, storage: bool) -> Option<vk::Format> {
    let (own, asked) = (&texture.format, vk::Format::from_raw(shape.format as i32));
    if storage && !texture.storage {
        None
    } else if storage && asked != vk::Format::UNDEFINED {
        Format::from_name(&format!("{asked:?}")).is_ok_and(|format| format.bytes == own.bytes).then_some(asked)
    } else {
        let comparable = !shape.compare || own.is_depth();
        (own.numeric() == shape.numeric && comparable).then_some(own.vk)
    }
}

fn upload<'gpu>(stream: &mut Stream<'gpu>, texture: &Texture) -> Result<Image<'gpu>> {
    let storage = if texture.storage { vk::ImageUsageFlags::STORAGE } else { vk::ImageUsageFlags::empty() };
    let image = stream.create_image(ImageSpec {
        dimension: texture.kind,
        format: texture.format.clone(),
        size: texture.size,
        layers: texture.layers(),
        levels: texture.levels,
        usage: vk::ImageUsageFlags::SAMPLED | storage,
    })?;
    let mut rest = &texture.data[..];
    for level in 0..texture.levels {
        let data;
        (data, rest) = rest.split_at(texture.level_bytes(level) as usize);
        stream.write_image(&image, level, texture.level_size(level), data)?;
    }
    Ok(image)
}

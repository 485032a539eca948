//! Finds what goes into each descriptor, from the binding plan and the guest's banks.

use anyhow::{Context, Result};
use ash::vk;
use vkiln::{
    Descriptor,
    shader::{DescriptorClass, Place, Resource, Source, Stage},
};

use super::resources::{Resources, Span};
use crate::capture::{Binding, Case, GuestState};

pub struct Binder<'a, 'gpu, 'case> {
    pub case: &'case Case,
    /// The case's own list of bindings, which only the SPIR-V form has.
    pub declared: &'a [Binding],
    pub guest: &'a GuestState,
    pub resources: &'a mut Resources<'gpu, 'case>,
    /// Gathers the buffers that the bound code may write to.
    pub written: &'a mut Vec<usize>,
}

impl Binder<'_, '_, '_> {
    /// Element `index` of a resource that `stage` uses, or `None` where the guest binds nothing that fits.
    pub fn element(&mut self, stage: Stage, resource: &Resource, index: usize) -> Result<Option<Descriptor>> {
        let guest = self.guest;
        let word = |place: Place, skip: usize| guest.word(stage, place, skip);
        match resource.source {
            Source::Declared => self.declared(resource, index),
            Source::Bank { bank, .. } => match guest.bank(stage, usize::from(bank) + index) {
                Some(buffer) => self.buffer(resource, buffer, self.resources.buffers[buffer]),
                None => Ok(None),
            },
            Source::Handle { at, stride } => self.handle(resource, word(at, index * usize::from(stride))),
            Source::SplitHandle { image, sampler, sampler_shift } => {
                let sampler = word(sampler, 0).and_then(|word| word.checked_shl(sampler_shift.into()));
                self.handle(resource, word(image, 0).zip(sampler).map(|(image, sampler)| image | sampler))
            }
            Source::Pointer { at, stride, sized } => {
                let word = |skip| word(at, index * usize::from(stride) + skip).map(u64::from);
                let address = word(0).zip(word(4)).map(|(low, high)| high << 32 | low);
                let Some((buffer, start)) = address.and_then(|address| self.resources.locate(address)) else {
                    return Ok(None);
                };
                let whole = self.resources.buffers[buffer];
                let bytes = (whole.bytes - start).min(word(8).filter(|_| sized).unwrap_or(u64::MAX));
                let slack = (whole.offset + start) % self.resources.storage_alignment();
                self.buffer(resource, buffer, Span { offset: whole.offset + start - slack, bytes: bytes + slack })
            }
            Source::Memory => {
                self.written.extend(self.resources.addressed().filter(|_| resource.written));
                self.resources.buffer_descriptor(Span { offset: 0, bytes: self.resources.memory.size }, resource.class)
            }
            Source::MemoryMap => self.resources.buffer_descriptor(self.resources.memory_map, resource.class),
        }
    }

    fn declared(&mut self, resource: &Resource, index: usize) -> Result<Option<Descriptor>> {
        let listed = self.declared.iter().find(|listed| listed.is_for(resource));
        let Some(name) = listed.and_then(|listed| listed.resources.get(index)) else { return Ok(None) };
        if matches!(resource.class, DescriptorClass::UniformBuffer | DescriptorClass::StorageBuffer) {
            let buffer = self.case.buffer_index(name)?;
            return self.buffer(resource, buffer, self.resources.buffers[buffer]);
        }
        let texture = Some(self.case.texture_index(name)?);
        let descriptor = self.texture(resource, texture, texture)?;
        Ok(Some(descriptor.with_context(|| format!("texture {name:?} does not fit binding {}", resource.binding))?))
    }

    fn buffer(&mut self, resource: &Resource, buffer: usize, span: Span) -> Result<Option<Descriptor>> {
        self.written.extend(resource.written.then_some(buffer));
        self.resources.buffer_descriptor(span, resource.class)
    }

    fn handle(&mut self, resource: &Resource, handle: Option<u32>) -> Result<Option<Descriptor>> {
        let Some(handle) = handle else { return Ok(None) };
        self.texture(resource, self.guest.image(handle), self.guest.sampler(handle))
    }

    /// `image` and `sampler` are the textures to take each from.
    fn texture(
        &mut self,
        resource: &Resource,
        image: Option<usize>,
        sampler: Option<usize>,
    ) -> Result<Option<Descriptor>> {
        let sampler = match (resource.class, sampler.or(image)) {
            (DescriptorClass::Sampler | DescriptorClass::CombinedImageSampler, Some(texture)) => {
                self.resources.sampler(texture)?
            }
            (_, Some(_)) => vk::Sampler::null(),
            (_, None) => return Ok(None),
        };
        if resource.class == DescriptorClass::Sampler {
            return Ok(Some(Descriptor::Image(vk::DescriptorImageInfo::default().sampler(sampler))));
        }
        match image.zip(resource.image) {
            Some((image, shape)) => self.resources.texture_descriptor(image, resource.class, shape, sampler),
            None => Ok(None),
        }
    }
}

//! Interned pipeline layouts, with their set layouts and immutable samplers.

use std::{hash::BuildHasher, sync::Arc};

use ash::vk;
use dashmap::DashMap;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Gpu, RuntimeRange};
use crate::model::{Error, Id, Layout, Sampler, SetLayout};

/// A pipeline layout of the cache's. Its handles are valid until the cache is dropped, and equal layouts share them.
#[derive(Debug)]
pub struct PipelineLayout {
    handle: vk::PipelineLayout,
    set_layouts: Box<[vk::DescriptorSetLayout]>,
    description: Arc<Layout>,
    pub(crate) sets: Sets,
    pub(crate) id: Id,
}

impl PipelineLayout {
    /// The handle, for binding sets and pushing constants.
    pub fn handle(&self) -> vk::PipelineLayout {
        self.handle
    }

    /// The layout of each set, for allocating them.
    pub fn set_layouts(&self) -> &[vk::DescriptorSetLayout] {
        &self.set_layouts
    }

    /// What it holds.
    pub fn description(&self) -> &Layout {
        &self.description
    }

    /// Where it takes run-time data: in the ranges that start at 0, which were checked to cover it.
    pub(crate) fn runtime_range(&self) -> RuntimeRange {
        let ranges = &self.description.push_constants;
        let stages =
            ranges.iter().filter(|range| range.offset == 0).fold(Default::default(), |all, range| range.stages | all);
        RuntimeRange { layout: self.handle, stages, compatibility: FxBuildHasher.hash_one(ranges) }
    }
}

/// How the sets of a layout relate to libraries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub(crate) enum Sets {
    /// Every library is given them all.
    Joint,
    /// Each shader library has a set of its own, and this is the layout of the linked pipeline.
    Independent,
    /// The layout of the library that owns this set. The other set is null, which an empty layout is not.
    Only(u8),
}

pub(crate) struct Layouts {
    gpu: Arc<Gpu>,
    /// Held while anything is created.
    tables: Mutex<Tables>,
    /// Apart, so that finding a known layout never waits for the driver to create another.
    layouts: DashMap<Arc<Layout>, Vec<Arc<PipelineLayout>>, FxBuildHasher>,
}

#[derive(Default)]
struct Tables {
    samplers: FxHashMap<Sampler, vk::Sampler>,
    sets: FxHashMap<SetLayout, vk::DescriptorSetLayout>,
}

impl Layouts {
    pub fn new(gpu: Arc<Gpu>) -> Self {
        Self { gpu, tables: Mutex::default(), layouts: DashMap::default() }
    }

    /// `layout` is canonical.
    pub fn get(&self, layout: &Layout, sets: Sets) -> Result<Arc<PipelineLayout>, Error> {
        let known = || self.layouts.get(layout)?.iter().find(|known| known.sets == sets).cloned();
        if let Some(known) = known() {
            return Ok(known);
        }
        let mut tables = self.tables.lock();
        if let Some(known) = known() {
            return Ok(known);
        }
        self.gpu.check_layout(layout)?;

        let mut set_layouts = Vec::new();
        for (index, set) in (0..).zip(&layout.sets) {
            let is_null = matches!(sets, Sets::Only(own) if own != index);
            set_layouts.push(if is_null { vk::DescriptorSetLayout::null() } else { self.set(&mut tables, set)? });
        }
        let ranges = layout.push_constants.iter();
        let ranges: Vec<_> = ranges
            .map(|range| vk::PushConstantRange { stage_flags: range.stages, offset: range.offset, size: range.size })
            .collect();
        let mut info = vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts).push_constant_ranges(&ranges);
        if sets != Sets::Joint {
            info.flags = vk::PipelineLayoutCreateFlags::INDEPENDENT_SETS_EXT;
        }
        // SAFETY: the layout passed its checks.
        let handle = unsafe { self.gpu.device.create_pipeline_layout(&info, None) };
        let handle = handle.map_err(Error::driver("vkCreatePipelineLayout"))?;

        let (id, description) = (Id::of(&(layout, sets)), Arc::new(layout.clone()));
        // Layouts get no debug name: lavapipe copies a library's layout, name and all, and frees the name twice.
        let made = Arc::new(PipelineLayout { handle, set_layouts: set_layouts.into(), description, sets, id });
        self.layouts.entry(made.description.clone()).or_default().push(made.clone());
        Ok(made)
    }

    fn set(&self, tables: &mut Tables, set: &SetLayout) -> Result<vk::DescriptorSetLayout, Error> {
        if let Some(&known) = tables.sets.get(set) {
            return Ok(known);
        }
        let mut samplers = Vec::new();
        for binding in &set.bindings {
            let own = binding.samplers.iter().map(|sampler| self.sampler(tables, sampler));
            samplers.push(own.collect::<Result<Vec<_>, _>>()?);
        }
        let bindings: Vec<_> = (set.bindings.iter().zip(&samplers))
            .map(|(binding, samplers)| vk::DescriptorSetLayoutBinding {
                binding: binding.binding,
                descriptor_type: binding.descriptor_type,
                descriptor_count: binding.count,
                stage_flags: binding.stages,
                p_immutable_samplers: if samplers.is_empty() { std::ptr::null() } else { samplers.as_ptr() },
                ..Default::default()
            })
            .collect();
        let flags: Vec<_> = set.bindings.iter().map(|binding| binding.flags).collect();
        let mut flags_info = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let mut info = vk::DescriptorSetLayoutCreateInfo::default().flags(set.flags).bindings(&bindings);
        if flags.iter().any(|flags| !flags.is_empty()) {
            info = info.push_next(&mut flags_info);
        }
        // SAFETY: the set passed its checks.
        let handle = unsafe { self.gpu.device.create_descriptor_set_layout(&info, None) };
        let handle = handle.map_err(Error::driver("vkCreateDescriptorSetLayout"))?;
        tables.sets.insert(set.clone(), handle);
        Ok(handle)
    }

    fn sampler(&self, tables: &mut Tables, sampler: &Sampler) -> Result<vk::Sampler, Error> {
        if let Some(&known) = tables.samplers.get(sampler) {
            return Ok(known);
        }
        // SAFETY: the sampler passed its checks.
        let handle = unsafe { self.gpu.device.create_sampler(&sampler.create_info(), None) };
        let handle = handle.map_err(Error::driver("vkCreateSampler"))?;
        tables.samplers.insert(*sampler, handle);
        Ok(handle)
    }

    /// Destroys every object. No pipeline is being created, and none will be.
    pub fn destroy(&self) {
        let Tables { samplers, sets } = std::mem::take(&mut *self.tables.lock());
        let device = &self.gpu.device;
        // SAFETY: the handles are ours, and the host has finished with them before it drops the cache.
        unsafe {
            self.layouts.retain(|_, kin| {
                kin.iter().for_each(|layout| device.destroy_pipeline_layout(layout.handle, None));
                false
            });
            sets.values().for_each(|&set| device.destroy_descriptor_set_layout(set, None));
            samplers.values().for_each(|&sampler| device.destroy_sampler(sampler, None));
        }
    }
}

impl Sampler {
    pub(crate) fn create_info(&self) -> vk::SamplerCreateInfo<'static> {
        vk::SamplerCreateInfo::default()
            .mag_filter(self.mag)
            .min_filter(self.min)
            .mipmap_mode(self.mip)
            .address_mode_u(self.address_u)
            .address_mode_v(self.address_v)
            .address_mode_w(self.address_w)
            .mip_lod_bias(self.lod_bias.0)
            .min_lod(self.min_lod.0)
            .max_lod(self.max_lod.0)
            .anisotropy_enable(self.anisotropy)
            .max_anisotropy(self.max_anisotropy.0)
            .compare_enable(self.compare)
            .compare_op(self.compare_op)
            .border_color(self.border)
            .unnormalized_coordinates(self.unnormalized)
    }
}

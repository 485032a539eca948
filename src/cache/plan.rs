//! Programs, and the plan of a program under one set of answers: its layout and its bindings.

use std::sync::{Arc, OnceLock};

use ash::vk;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{
    Shared,
    family::Family,
    key::Key,
    shaders::Shader,
    stages::{Variants, interfaces, modules},
};
use crate::{
    model::{Error, Id, Layout, ProgramOptions, descriptor_type, ensure, stage_flag},
    shader::{DescriptorClass, Resource, Source, Stage},
    vulkan::{PipelineLayout, RuntimeRange, Sets},
};

/// Shaders that are drawn with together, or one compute shader. It means nothing to another cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    pub(crate) index: u32,
    pub(crate) is_compute: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct ProgramKey {
    /// In pipeline order.
    pub shaders: SmallVec<[u32; 4]>,
    pub options: Arc<ProgramOptions>,
}

pub(super) struct ProgramEntry {
    pub key: ProgramKey,
    pub is_compute: bool,
    plans: Mutex<SmallVec<[Arc<Plan>; 1]>>,
    /// The fixed state of its latest pipelines, to explain a miss by.
    pub seen: Mutex<Vec<(Arc<Plan>, Key)>>,
}

/// A descriptor that a pipeline uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The stage whose constant banks [`Resource::source`] refers to: the first that uses it.
    pub stage: Stage,
    /// Every stage that uses it.
    pub stages: vk::ShaderStageFlags,
    /// Its type in the layout.
    pub descriptor_type: vk::DescriptorType,
    /// Its set, binding and length, and where the guest keeps it.
    pub resource: Resource,
}

/// What a host must bind for a draw. It is known as soon as the shaders are translated, before the pipeline exists.
pub struct Plan {
    pub(super) variants: Variants,
    pub(super) options: Arc<ProgramOptions>,
    pub(super) layout: Arc<PipelineLayout>,
    pub(super) runtime: Option<RuntimeRange>,
    bind_point: vk::PipelineBindPoint,
    bindings: OnceLock<Vec<Binding>>,
    /// Without and with the alpha test.
    pub(super) families: [OnceLock<Arc<Family>>; 2],
    /// The key of its stored record.
    pub(super) saved: OnceLock<Id>,
}

impl std::fmt::Debug for Plan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Plan")
            .field("layout", &self.layout())
            .field("bindings", &self.bindings())
            .finish_non_exhaustive()
    }
}

impl Plan {
    /// The pipeline layout, which is the same for the linked and the optimised pipeline.
    #[inline]
    pub fn layout(&self) -> vk::PipelineLayout {
        self.layout.handle()
    }

    /// The layout of each descriptor set. They are valid until the cache is dropped.
    pub fn set_layouts(&self) -> &[vk::DescriptorSetLayout] {
        self.layout.set_layouts()
    }

    /// What the layout holds, which descriptor pools must have room for. Where vkiln chose it, that is more than
    /// [`Self::bindings`], so that most shaders share one. The rest are never written.
    pub fn layout_description(&self) -> &Layout {
        self.layout.description()
    }

    /// Whether it is for graphics or for compute.
    #[inline]
    pub fn bind_point(&self) -> vk::PipelineBindPoint {
        self.bind_point
    }

    /// Each descriptor that the shaders use, in order of set and binding. Every element of an array must be written:
    /// see [`PipelineCache::placeholder`](super::PipelineCache::placeholder).
    pub fn bindings(&self) -> &[Binding] {
        self.bindings.get_or_init(|| self.list_bindings())
    }

    /// What the translator of the program's shader at `position`, in pipeline order, returned as metadata.
    pub fn metadata(&self, position: usize) -> &[u8] {
        self.variants.get(position).map_or(&[], |variant| &variant.metadata)
    }

    /// The options of its program.
    pub fn options(&self) -> &ProgramOptions {
        &self.options
    }

    /// Each place where the device cannot do exactly what the guest code asks.
    pub fn approximations(&self) -> impl Iterator<Item = &str> {
        self.variants.iter().flat_map(|variant| &variant.approximations).map(String::as_str)
    }

    pub(super) fn reads_input_attachments(&self) -> bool {
        let mut resources = modules(&self.variants).flat_map(|module| &module.interface.resources);
        resources.any(|resource| resource.class == DescriptorClass::InputAttachment)
    }

    fn list_bindings(&self) -> Vec<Binding> {
        let mut bindings = Vec::new();
        for module in modules(&self.variants) {
            for &resource in &module.interface.resources {
                let given = self.layout.description().binding(resource.set, resource.binding);
                let open_length = given.filter(|_| resource.count == 0).map(|given| given.count);
                bindings.push(Binding {
                    stage: module.stage,
                    stages: stage_flag(module.stage),
                    descriptor_type: given.map_or(descriptor_type(resource.class), |given| given.descriptor_type),
                    resource: Resource { count: open_length.unwrap_or(resource.count), ..resource },
                });
            }
        }
        let place = |binding: &Binding| (binding.resource.set, binding.resource.binding);
        bindings.sort_by_key(place);
        bindings.dedup_by(|later, kept| {
            let same = place(later) == place(kept);
            if same {
                kept.stages |= later.stages;
                kept.resource.count = kept.resource.count.max(later.resource.count);
                kept.resource.written |= later.resource.written;
                kept.resource.image = kept.resource.image.or(later.resource.image);
            }
            same
        });
        bindings
    }
}

impl Shared {
    /// Returns the program, and whether it is new.
    pub fn program(&self, shaders: &[Shader], mut options: ProgramOptions) -> Result<(Program, bool), Error> {
        let mut stages = SmallVec::<[_; 5]>::new();
        for &shader in shaders {
            stages.push((self.shaders.checked(shader)?.stage, shader.0));
        }
        stages.sort_unstable();
        let is_compute = matches!(stages[..], [(Stage::Compute, _)]);
        let is_graphics = matches!(stages[..], [(Stage::Vertex, _), ..])
            && stages.is_sorted_by(|a, b| a.0 < b.0 && b.0 != Stage::Compute);
        ensure!(
            is_compute || is_graphics,
            "a program is one compute shader, or a vertex shader and one each of any later stages, not {:?}",
            stages.iter().map(|&(stage, _)| stage).collect::<Vec<_>>()
        );
        self.gpu.check_program(&options)?;
        options.layout = options.layout.as_ref().map(Layout::canonical);
        options.specialization.sort_by_key(|constant| constant.id);
        options.transform_feedback.sort_unstable();

        let options = if options == *self.no_options { self.no_options.clone() } else { Arc::new(options) };
        let key = ProgramKey { shaders: stages.iter().map(|&(_, shader)| shader).collect(), options };
        let mut is_new = false;
        let index = self.programs.intern(&key, || {
            is_new = true;
            ProgramEntry { key: key.clone(), is_compute, plans: Mutex::default(), seen: Mutex::default() }
        })?;
        Ok((Program { index, is_compute }, is_new))
    }

    /// The plan of `program` with these variants.
    pub fn plan(&self, program: &ProgramEntry, variants: Variants) -> Result<Arc<Plan>, Error> {
        let mut plans = program.plans.lock();
        let same = |plan: &&Arc<Plan>| plan.variants.iter().zip(&variants).all(|(a, b)| Arc::ptr_eq(a, b));
        if let Some(plan) = plans.iter().find(same) {
            return Ok(plan.clone());
        }
        let plan = Arc::new(self.new_plan(variants, program.key.options.clone())?);
        plans.push(plan.clone());
        Ok(plan)
    }

    pub fn new_plan(&self, variants: Variants, options: Arc<ProgramOptions>) -> Result<Plan, Error> {
        let stages = interfaces(&variants);
        let mut translated = stages.iter().flat_map(|(_, interface)| &interface.resources).enumerate();
        // Two stages' guest resources are different things, even where a translator gave them one number.
        let clash = translated.find(|&(index, it)| {
            let mut earlier = stages.iter().flat_map(|(_, interface)| &interface.resources).take(index);
            it.source != Source::Declared
                && earlier.any(|other| (other.set, other.binding) == (it.set, it.binding) && other.source != it.source)
        });
        if let Some((_, Resource { set, binding, .. })) = clash {
            return Err(Error::Invalid(format!(
                "two stages put different guest resources at set {set}, binding {binding}"
            )));
        }

        let layout = if let Some(layout) = &options.layout {
            stages.iter().try_for_each(|&stage| layout.check_against(stage))?;
            self.layouts.get(layout, Sets::Joint)?
        } else {
            let (splits, exact) = (Layout::can_split(&stages), Layout::derive(&stages)?);
            let sets = if self.gpu.links && splits { Sets::Independent } else { Sets::Joint };
            // Rounding up may take it past a limit of the device.
            let rounded = (splits && self.gpu.skips_unwritten)
                .then(|| self.layouts.get(&exact.rounded_up(), sets).ok())
                .flatten();
            rounded.map_or_else(|| self.layouts.get(&exact, sets), Ok)?
        };
        let runtime = stages.iter().any(|(_, interface)| interface.reads_runtime_data).then(|| layout.runtime_range());
        let is_compute = stages[0].0 == Stage::Compute;
        drop(stages);

        Ok(Plan {
            variants,
            options,
            layout,
            runtime,
            bind_point: if is_compute { vk::PipelineBindPoint::COMPUTE } else { vk::PipelineBindPoint::GRAPHICS },
            bindings: OnceLock::new(),
            families: Default::default(),
            saved: OnceLock::new(),
        })
    }
}

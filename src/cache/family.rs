//! A family: specialized modules with a layout, whatever the state. It is all that the driver's compiler sees of most
//! pipelines, so driver data is filed by family, and a new state finds the data of an old one.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{
    Shared,
    plan::Plan,
    stages::modules,
    variant::{Variant, VariantModule},
};
use crate::{
    model::{Error, Id, Layout, Part, SetLayout, stage_flag},
    shader::{RuntimeData, Stage},
    vulkan::{PipelineLayout, Sets},
};

pub(crate) struct Family {
    pub id: Id,
    pub stages: SmallVec<[FamilyStage; 2]>,
    pub layout: Arc<PipelineLayout>,
    /// Those of the pre-rasterization and the fragment library, for the family of a whole pipeline.
    libraries: OnceLock<[Arc<Family>; 2]>,
    /// Held while one of its libraries compiles, so that the same shaders for another render pass wait for the data.
    pub compiling: Mutex<()>,
}

#[derive(Clone)]
pub(crate) struct FamilyStage {
    pub variant: Arc<Variant>,
    pub index: usize,
    /// The id, size and value of each specialization constant that is given.
    pub constants: Vec<(u32, u8, u64)>,
    pub subgroup_size: Option<u32>,
    pub full_subgroups: bool,
}

impl FamilyStage {
    pub fn module(&self) -> &VariantModule {
        &self.variant.modules[self.index]
    }
}

impl Family {
    pub fn is_compute(&self) -> bool {
        self.stages.first().is_some_and(|stage| stage.module().stage == Stage::Compute)
    }

    /// Whether its vertex stage reads the attribute at `location`.
    pub fn reads(&self, location: u32) -> bool {
        let mut attributes = self.stages.iter().take(1).flat_map(|stage| &stage.module().interface.attributes);
        attributes.any(|&(read, _)| u32::from(read) == location)
    }

    pub fn spirv_bytes(&self) -> u64 {
        self.stages.iter().map(|stage| 4 * u64::from(stage.module().length)).sum()
    }
}

/// The specialized stages of a plan. `subgroup_size` says whether the device lets a stage require a size.
pub(crate) fn specialize(
    variants: &[Arc<Variant>],
    options: &crate::model::ProgramOptions,
    alpha_test: bool,
    can_require: impl Fn(Stage, u32) -> bool,
) -> SmallVec<[FamilyStage; 2]> {
    let places = variants.iter().flat_map(|variant| (0..variant.modules.len()).map(move |index| (variant, index)));
    let stages = places.zip(modules(variants)).map(|((variant, index), module)| {
        let value_of = |id| {
            if id == RuntimeData::ALPHA_TEST_CONSTANT {
                return (!alpha_test).then_some(0);
            }
            let mut given = options.specialization.iter();
            given.find(|it| it.id == id && it.stages.contains(stage_flag(module.stage))).map(|it| it.value)
        };
        let declared = module.interface.spec_constants.iter();
        let truncated = |value: u64, size: u8| value & u64::MAX >> (64 - 8 * u32::from(size.clamp(1, 8)));
        let required = options.subgroup_sizes.iter().find(|&&(stage, _)| stage == module.stage).map(|&(_, size)| size);
        let relied_on = module.interface.subgroup_size.map(u32::from).filter(|&size| can_require(module.stage, size));
        FamilyStage {
            variant: variant.clone(),
            index,
            constants: declared.filter_map(|&(id, size)| Some((id, size, truncated(value_of(id)?, size)))).collect(),
            subgroup_size: required.or(relied_on),
            full_subgroups: options.full_subgroups && module.stage == Stage::Compute,
        }
    });
    stages.collect()
}

impl Shared {
    /// The family of a plan's whole pipelines.
    pub fn family<'a>(&self, plan: &'a Plan, alpha_test: bool) -> &'a Arc<Family> {
        plan.families[usize::from(alpha_test)].get_or_init(|| {
            let can_require = |stage, size| self.gpu.can_require_subgroup_size(stage, size);
            self.intern_family(
                Part::Whole,
                specialize(&plan.variants, &plan.options, alpha_test, can_require),
                plan.layout.clone(),
            )
        })
    }

    /// The families of the two shader libraries that `whole` is linked from.
    pub fn library_families<'a>(&self, whole: &'a Family) -> Result<&'a [Arc<Family>; 2], Error> {
        if let Some(libraries) = whole.libraries.get() {
            return Ok(libraries);
        }
        let libraries = [self.library_family(whole, Part::PreRaster)?, self.library_family(whole, Part::Fragment)?];
        Ok(whole.libraries.get_or_init(|| libraries))
    }

    pub fn library_family(&self, whole: &Family, part: Part) -> Result<Arc<Family>, Error> {
        let is_fragment = part == Part::Fragment;
        let own = whole.stages.iter().filter(|stage| (stage.module().stage == Stage::Fragment) == is_fragment);
        let mut stages: SmallVec<[_; 2]> = own.cloned().collect();
        // A library serves draws with and without the alpha test.
        for stage in &mut stages {
            stage.constants.retain(|&(id, ..)| id != RuntimeData::ALPHA_TEST_CONSTANT);
        }
        let layout = if whole.layout.sets == Sets::Independent {
            let mut layout: Layout = whole.layout.description().clone();
            layout.sets[usize::from(!is_fragment)] = SetLayout::default();
            self.layouts.get(&layout, Sets::Only(is_fragment.into()))?
        } else {
            whole.layout.clone()
        };
        Ok(self.intern_family(part, stages, layout))
    }

    fn intern_family(
        &self,
        part: Part,
        stages: SmallVec<[FamilyStage; 2]>,
        layout: Arc<PipelineLayout>,
    ) -> Arc<Family> {
        let identities: SmallVec<[_; 5]> = (stages.iter())
            .map(|it| {
                (
                    it.module().spirv,
                    it.module().stage,
                    &it.module().entry_point,
                    &it.constants,
                    it.subgroup_size,
                    it.full_subgroups,
                )
            })
            .collect();
        let id = Id::of(&(self.gpu.driver, part, layout.id, identities));
        let new = || Arc::new(Family { id, stages, layout, libraries: OnceLock::new(), compiling: Mutex::new(()) });
        self.families.entry(id).or_insert_with(new).clone()
    }
}

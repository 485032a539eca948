//! Work that starts before a draw asks: the likeliest variant of a new shader, and its library.

use std::sync::Arc;

use ash::vk;

use super::{
    Guest, Shared,
    family::Family,
    key::{Field, Key},
    pipelines::Effort,
    plan::Plan,
    shaders::Reach,
    stages::{GuestOracle, Surroundings, Variants, interfaces, modules},
    states::Interned,
};
use crate::{
    model::{Error, Layout, Part, Raster, Target, VertexInput, ensure},
    shader::Stage,
    workers::Priority,
};

/// What a host already knows of the draws that will use a shader. A wrong hint costs a compile, never a wrong picture.
#[derive(Clone, Copy, Default)]
pub struct Hints<'a> {
    /// The guest's state now. Workers never read it, so giving it translates the shader on the calling thread.
    pub guest: Option<&'a dyn Guest>,
    /// The vertex input that a vertex shader will get.
    pub vertex_input: Option<Interned<VertexInput>>,
    /// The target. Without one, that of the latest miss is taken.
    pub target: Option<Interned<Target>>,
}

impl Shared {
    /// Starts on a shader that is not yet in a program.
    pub fn speculate_shader(self: &Arc<Self>, shader: u32, hints: Hints<'_>) -> Result<(), Error> {
        let (vertex_input, target) = (hints.vertex_input.map(|it| it.0), hints.target.map(|it| it.0));
        let key = Key::default()
            .with(Field::VERTEX_INPUT, vertex_input.unwrap_or(0))
            .with(Field::TARGET, target.unwrap_or(0));
        ensure!(
            self.states.names::<VertexInput>(key) && self.states.names::<Target>(key),
            "a hint is not of this cache"
        );
        let choose = move |shared: &Self, guest: &GuestOracle<'_>| {
            let around = Surroundings {
                vertex_input: vertex_input.map(|_| shared.states.get(key)),
                target: target.map(|_| shared.states.get(key)),
                ..Surroundings::default()
            };
            // The draw that needs this shader will meet the same error, and can report it.
            shared.shaders.variants(&[shader], around, guest, Reach::Guess).ok().flatten()
        };
        let chosen = hints.guest.map(|guest| choose(self, &|_, stage, question| Some(guest.answer(stage, question))));
        self.spawn(Priority::Likely, move |shared| {
            if let Some(variants) = chosen.unwrap_or_else(|| choose(shared, &|_, _, _| None)) {
                let _ = shared.prepare_alone(variants, target);
            }
        });
        Ok(())
    }

    /// Starts on what a program needs beyond its shaders alone: libraries whose layout takes all the stages.
    pub fn speculate_program(self: &Arc<Self>, index: u32) {
        self.spawn(Priority::Likely, move |shared| {
            let program = shared.programs.get(index);
            let around = Surroundings { program: Some(&program.key.options), ..Surroundings::default() };
            if let Ok(Some(variants)) =
                shared.shaders.variants(&program.key.shaders, around, &|_, _, _| None, Reach::Guess)
            {
                let _ = shared.plan(program, variants).and_then(|plan| shared.prepare(&plan, None));
            }
        });
    }

    /// Only a shader whose bindings we chose can be compiled without its neighbours.
    fn prepare_alone(self: &Arc<Self>, variants: Variants, target: Option<u32>) -> Result<(), Error> {
        let stands_alone = {
            let stages = interfaces(&variants);
            matches!(stages[0].0, Stage::Vertex | Stage::Fragment) && Layout::can_split(&stages)
        };
        if stands_alone && self.gpu.links {
            self.prepare(&self.new_plan(variants, self.no_options.clone())?, target)?;
        }
        Ok(())
    }

    fn prepare(self: &Arc<Self>, plan: &Plan, target: Option<u32>) -> Result<(), Error> {
        let whole = self.family(plan, true);
        // What an earlier run translated, it also compiled if that was of any use.
        let start = |part, family: &Arc<Family>, state| {
            let slot = self.slot(part, family, state)?.0;
            if family.stages.iter().all(|stage| stage.variant.is_stored) {
                return self.obtain(&slot, Effort::Load, Priority::Likely).map(drop);
            }
            self.enqueue(&slot, Priority::Likely);
            Ok(())
        };
        if plan.bind_point() == vk::PipelineBindPoint::COMPUTE {
            return start(Part::Whole, whole, Key::default());
        }
        // The patch size and the primitive are too uncertain to be worth a compile.
        let is_plain = modules(&plan.variants).all(|module| matches!(module.stage, Stage::Vertex | Stage::Fragment));
        let Some(state) = self.likely_state(target)?.filter(|_| self.gpu.links) else { return Ok(()) };
        for part in [Part::PreRaster, Part::Fragment].into_iter().filter(|&part| is_plain || part == Part::Fragment) {
            let family = self.library_family(whole, part)?;
            if !family.stages.is_empty() {
                start(part, &family, state)?;
            }
        }
        Ok(())
    }

    /// The state of the latest miss, since what is fixed in a library rarely changes within a title.
    fn likely_state(&self, target: Option<u32>) -> Result<Option<Key>, Error> {
        let latest = *self.latest_miss.lock();
        let target = target.or(latest.map(|key| key.get(Field::TARGET)));
        if target.is_none() && !self.gpu.has_dynamic_rendering {
            return Ok(None);
        }
        let state = latest.unwrap_or_default().with(Field::TARGET, target.unwrap_or(0));
        let Raster { viewports, negative_one_to_one, provoking_vertex, line_mode, .. } = *self.states.get(state);
        let raster = Raster { viewports, negative_one_to_one, provoking_vertex, line_mode, ..Raster::default() };
        self.states.with(state, &raster).map(Some)
    }
}

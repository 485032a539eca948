//! Work that starts before a draw asks: the likeliest variant of a new shader, and its library.

use std::sync::Arc;

use ash::vk;
use dashmap::DashMap;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use super::{
    Guest, Shared,
    family::Family,
    key::{Field, Key},
    pipelines::Effort,
    plan::Plan,
    shaders::Reach,
    stages::{GuestOracle, Surroundings, Variants, interfaces, modules},
    states::{Interned, States},
};
use crate::{
    model::{Error, Layout, Part, PassAttachment, Raster, RenderPass, Subpass, Target, VertexInput, ensure},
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
    /// The target. Without one, that of a recent miss is taken.
    pub target: Option<Interned<Target>>,
}

/// How many targets are remembered as likely.
const RECENT_TARGETS: usize = 8;
/// No device has more colour attachments, whatever a shader writes.
const MAX_STAND_IN_COLORS: usize = 8;

/// The indices of the vertex input and of the target that a host has hinted.
#[derive(Clone, Copy, Default)]
struct Hinted {
    vertex_input: Option<u32>,
    target: Option<u32>,
}

impl Hinted {
    fn key(self) -> Key {
        Key::default()
            .with(Field::VERTEX_INPUT, self.vertex_input.unwrap_or(0))
            .with(Field::TARGET, self.target.unwrap_or(0))
    }

    fn surroundings(self, states: &States) -> Surroundings<'_> {
        Surroundings {
            vertex_input: self.vertex_input.map(|_| states.get(self.key())),
            target: self.target.map(|_| states.get(self.key())),
            ..Surroundings::default()
        }
    }
}

/// What guesses are made from.
#[derive(Default)]
pub(super) struct Guesses {
    by_shader: DashMap<u32, Hinted, FxBuildHasher>,
    /// The state of the latest miss into each of a few targets, latest first.
    recent: Mutex<Vec<Key>>,
}

impl Guesses {
    pub fn note_miss(&self, state: Key) {
        let mut recent = self.recent.lock();
        recent.retain(|earlier| earlier.get(Field::TARGET) != state.get(Field::TARGET));
        recent.truncate(RECENT_TARGETS - 1);
        recent.insert(0, state);
    }
}

impl Shared {
    /// Starts on a shader that is not yet in a program.
    pub fn speculate_shader(self: &Arc<Self>, shader: u32, hints: Hints<'_>) -> Result<(), Error> {
        let hinted = Hinted { vertex_input: hints.vertex_input.map(|it| it.0), target: hints.target.map(|it| it.0) };
        let key = hinted.key();
        ensure!(
            self.states.names::<VertexInput>(key) && self.states.names::<Target>(key),
            "a hint is not of this cache"
        );
        if self.shaders.is_warmed(shader) {
            return Ok(());
        }
        self.guesses.by_shader.insert(shader, hinted);
        let choose = move |shared: &Self, guest: &GuestOracle<'_>| {
            let around = hinted.surroundings(&shared.states);
            // The draw that needs this shader will meet the same error, and can report it.
            shared.shaders.variants(&[shader], around, guest, Reach::Guess).ok().flatten()
        };
        let chosen = hints.guest.map(|guest| choose(self, &|_, stage, question| Some(guest.answer(stage, question))));
        self.spawn(Priority::Likely, move |shared| {
            if let Some(variants) = chosen.unwrap_or_else(|| choose(shared, &|_, _, _| None)) {
                let _ = shared.prepare_alone(variants, hinted.target);
            }
        });
        Ok(())
    }

    /// Starts on what a program needs beyond its shaders alone: libraries whose layout takes all the stages.
    pub fn speculate_program(self: &Arc<Self>, index: u32) {
        self.spawn(Priority::Likely, move |shared| {
            let program = shared.programs.get(index);
            let [first, last] = [program.key.shaders.first(), program.key.shaders.last()].map(|shader| {
                shader.and_then(|shader| shared.guesses.by_shader.get(shader)).map_or(Hinted::default(), |it| *it)
            });
            let hinted = Hinted { vertex_input: first.vertex_input, target: last.target.or(first.target) };
            let around = Surroundings { program: Some(&program.key.options), ..hinted.surroundings(&shared.states) };
            if let Ok(Some(variants)) =
                shared.shaders.variants(&program.key.shaders, around, &|_, _, _| None, Reach::Guess)
            {
                let _ = shared.plan(program, variants).and_then(|plan| shared.prepare(&plan, hinted.target));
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
                // While the warm-up runs, the pipelines themselves come first, and their libraries follow them.
                if self.warm.is_finished() {
                    self.obtain(&slot, Effort::Load, Priority::Likely)?;
                }
                return Ok(());
            }
            self.enqueue(&slot, Priority::Likely);
            Ok(())
        };
        if plan.bind_point() == vk::PipelineBindPoint::COMPUTE {
            return start(Part::Whole, whole, Key::default());
        }
        if !self.gpu.links || (target.is_none() && plan.reads_input_attachments()) {
            return Ok(());
        }
        // The patch size and the primitive are too uncertain to be worth a compile.
        let is_plain = modules(&plan.variants).all(|module| matches!(module.stage, Stage::Vertex | Stage::Fragment));
        let colors = modules(&plan.variants).map(|module| module.interface.color_outputs).max().unwrap_or(0);
        let state = self.likely_state(target, colors as usize)?;
        for part in [Part::PreRaster, Part::Fragment].into_iter().filter(|&part| is_plain || part == Part::Fragment) {
            let family = self.library_family(whole, part)?;
            if !family.stages.is_empty() {
                start(part, &family, state)?;
            }
        }
        Ok(())
    }

    /// The state of the latest miss whose target would do for a shader that writes `colors` attachments, since what is
    /// fixed in a library rarely changes within a title.
    fn likely_state(&self, target: Option<u32>, colors: usize) -> Result<Key, Error> {
        let recent = self.guesses.recent.lock().clone();
        let latest = recent.first().copied().unwrap_or_default();
        let fits = |&state: &Key| {
            let target: &Target = self.states.get(state);
            target.subpass.is_none() || target.attachments.colors.len() == colors
        };
        let state = match (target, recent.into_iter().find(fits)) {
            (Some(target), _) => latest.with(Field::TARGET, target),
            (None, Some(state)) => state,
            (None, None) => latest.with(Field::TARGET, self.states.intern(&self.gpu, &self.stand_in(colors)?)?),
        };
        let Raster { viewports, negative_one_to_one, provoking_vertex, line_mode, .. } = *self.states.get(state);
        let raster = Raster { viewports, negative_one_to_one, provoking_vertex, line_mode, ..Raster::default() };
        self.states.with(state, &raster)
    }

    /// A target for when none is known. The library for the real one is then made from this one's driver data.
    fn stand_in(&self, colors: usize) -> Result<Target, Error> {
        if self.gpu.has_dynamic_rendering {
            return Ok(Target::default());
        }
        let (format, samples) = (vk::Format::R8G8B8A8_UNORM, vk::SampleCountFlags::TYPE_1);
        let colors = colors.min(MAX_STAND_IN_COLORS);
        let pass = RenderPass {
            attachments: vec![PassAttachment { flags: Default::default(), format, samples }; colors],
            subpasses: vec![Subpass { colors: (0..colors as u32).map(Some).collect(), ..Subpass::default() }],
            ..RenderPass::default()
        };
        Target::subpass(pass, 0)
    }
}

//! From a key and the guest's answers to a plan and a slot: the work that draws, warm-up and speculation share.

use std::sync::Arc;

use super::{
    Shared,
    key::{Field, Key},
    pipelines::PipelineSlot,
    plan::Plan,
    shaders::Reach,
    stages::{GuestOracle, Surroundings, modules},
};
use crate::model::{Error, Part, RenderPass, Target, VertexInput, ensure, format};

/// All that is needed to bind a draw.
#[derive(Clone)]
pub(super) struct Draw {
    pub plan: Arc<Plan>,
    pub slot: Arc<PipelineSlot>,
    /// The effective state.
    pub state: Key,
}

impl Shared {
    /// Every field of `key` names something. Gives `None` if a variant is out of reach. `missed` says that a draw,
    /// not background work, is asking.
    pub fn resolve(
        &self,
        key: Key,
        guest: &GuestOracle<'_>,
        reach: Reach,
        missed: bool,
    ) -> Result<Option<Draw>, Error> {
        let (program, states) = (self.programs.get(key.get(Field::PROGRAM)), &self.states);
        let state = if program.is_compute { key } else { states.effective(&self.gpu, key)? };
        let around = Surroundings {
            vertex_input: Some(states.get(state)),
            raster: Some(states.get(state)),
            blend: Some(states.get(state)),
            target: Some(states.get(state)),
            program: Some(&program.key.options),
        };
        let Some(variants) = self.shaders.variants(&program.key.shaders, around, guest, reach)? else {
            return Ok(None);
        };
        let plan = self.plan(program, variants)?;
        if !program.is_compute {
            self.gpu.check_stages(
                modules(&plan.variants).map(|module| module.stage),
                states.get(state),
                states.get(state),
            )?;
            check_attributes(&plan, states.get(state))?;
            check_inputs(&plan, states.get(state))?;
        }

        let alpha_test = key.get(Field::ALPHA_TEST);
        let (slot, is_new) = self.slot(Part::Whole, self.family(&plan, alpha_test != 0), state)?;
        if is_new {
            self.explain(program, &plan, slot.fixed.with(Field::ALPHA_TEST, alpha_test), missed);
        }
        Ok(Some(Draw { plan, slot, state }))
    }
}

fn check_inputs(plan: &Plan, target: &Target) -> Result<(), Error> {
    let has_inputs =
        |(pass, index): &(Arc<RenderPass>, u32)| pass.subpasses[*index as usize].inputs.iter().any(Option::is_some);
    ensure!(
        target.subpass.as_ref().is_some_and(has_inputs) || !plan.reads_input_attachments(),
        "the fragment shader reads an input attachment, but the target has none"
    );
    Ok(())
}

/// Built-in translators adapt to the attributes. A host's translator, or SPIR-V as it is, may not.
fn check_attributes(plan: &Plan, input: &VertexInput) -> Result<(), Error> {
    for &(location, read) in modules(&plan.variants).take(1).flat_map(|module| &module.interface.attributes) {
        let given =
            input.attributes.iter().find(|attribute| attribute.location == u32::from(location)).map(|it| it.format);
        ensure!(
            given.map(format::numeric) == Some(read),
            "the vertex shader reads attribute {location} as {read:?}, but its format is {given:?}"
        );
    }
    Ok(())
}

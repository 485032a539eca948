//! Choosing a variant for each shader of a program, and answering the questions that follow from the draw's state.

use std::sync::Arc;

use ash::vk;
use smallvec::SmallVec;

use super::{
    shaders::{Reach, Shaders},
    variant::{Variant, VariantModule},
};
use crate::{
    model::{Blend, Error, ProgramOptions, Raster, StageInterface, Target, VertexInput, ensure, format},
    shader::{Answer, GuestQuestion, Question, Stage, StateQuestion},
};

/// One variant for each shader of a program.
pub(crate) type Variants = SmallVec<[Arc<Variant>; 2]>;

/// Answers a question for the shader at a position in its program, or gives `None` where it cannot know.
pub(crate) type GuestOracle<'a> = dyn Fn(usize, Stage, GuestQuestion) -> Option<Answer> + 'a;

/// As much of a draw as is known. What is missing is guessed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Surroundings<'a> {
    pub vertex_input: Option<&'a VertexInput>,
    pub raster: Option<&'a Raster>,
    pub blend: Option<&'a Blend>,
    pub target: Option<&'a Target>,
    /// `None` for a shader that is not yet in a program, so has no known neighbours.
    pub program: Option<&'a ProgramOptions>,
}

pub(crate) fn modules(variants: &[Arc<Variant>]) -> impl DoubleEndedIterator<Item = &VariantModule> + Clone {
    variants.iter().flat_map(|variant| &variant.modules)
}

pub(crate) fn interfaces(variants: &[Arc<Variant>]) -> SmallVec<[StageInterface<'_>; 5]> {
    modules(variants).map(|module| (module.stage, &module.interface)).collect()
}

impl Shaders {
    /// The variants of `shaders` in pipeline order, or `None` if one is out of reach.
    pub fn variants(
        &self,
        shaders: &[u32],
        around: Surroundings<'_>,
        guest: &GuestOracle<'_>,
        reach: Reach,
    ) -> Result<Option<Variants>, Error> {
        let mut chosen = Variants::new();
        for (position, &shader) in shaders.iter().enumerate() {
            let stage = self.get(shader).stage;
            let is_last = shaders.get(position + 1).is_none_or(|&next| self.get(next).stage == Stage::Fragment);
            let mut oracle = |question| match question {
                Question::Guest(question) => guest(position, stage, question),
                Question::State(question) => around.answer(question, stage, is_last, &chosen),
            };
            let Some(variant) = self.variant(shader, reach, &mut oracle)? else { return Ok(None) };
            chosen.push(variant);
        }
        let stages: SmallVec<[_; 5]> = modules(&chosen).map(|module| module.stage).collect();
        ensure!(
            stages.is_sorted_by(|a, b| a < b && *b != Stage::Compute),
            "the stages {stages:?} do not make a pipeline"
        );
        Ok(Some(chosen))
    }
}

impl Surroundings<'_> {
    fn answer(&self, question: StateQuestion, stage: Stage, is_last: bool, earlier: &[Arc<Variant>]) -> Option<Answer> {
        let is_last = is_last && stage < Stage::Fragment;
        let mut earlier = modules(earlier).rev();
        Some(match question {
            StateQuestion::Attribute(location) => {
                let attribute = self.vertex_input?.attributes.iter().find(|it| it.location == u32::from(location));
                attribute.map(|attribute| format::numeric(attribute.format)).into()
            }
            StateQuestion::ColorType(index) => {
                let format = self.target?.attachments.colors.get(usize::from(index));
                format::numeric(*format.filter(|&&format| format != vk::Format::UNDEFINED)?).into()
            }
            StateQuestion::DualSource => self.blend?.is_dual_source().into(),
            StateQuestion::Varying(slot) => {
                let output = earlier.next()?.interface.outputs.iter().find(|output| output.slot == slot);
                output.map(|output| output.answer).into()
            }
            StateQuestion::InputPrimitive => match earlier.find_map(|module| module.interface.output_primitive) {
                Some(primitive) => primitive.into(),
                None => self.raster?.primitive().into(),
            },
            StateQuestion::PatchSize => self.raster.filter(|_| stage == Stage::TessControl)?.patch_size.into(),
            StateQuestion::LastBeforeRaster => self.program.map(|_| is_last)?.into(),
            StateQuestion::TransformFeedback => (!self.program?.transform_feedback.is_empty() && is_last).into(),
            StateQuestion::Captured(word) => {
                let captured = self.program?.transform_feedback.iter().find(|(captured, _)| *captured == word);
                captured.map(|&(_, capture)| capture).into()
            }
            StateQuestion::FirstBinding => {
                let set = u32::from(stage == Stage::Fragment);
                let taken =
                    earlier.flat_map(|module| &module.interface.resources).filter(|resource| resource.set == set);
                taken.map(|resource| resource.binding.saturating_add(1)).max().unwrap_or(0).into()
            }
        })
    }
}

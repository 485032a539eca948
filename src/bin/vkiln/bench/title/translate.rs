//! The library's translators called directly, as the baselines use them.

use std::sync::Arc;

use anyhow::{Context, Result};
use vkiln::{
    Blend, Config, Guest, PipelineCache,
    ash::vk,
    shader::{self, Answer, Asker, Code, Module, Options, Question, Stage, StateQuestion, Translator},
};

use super::{Recipe, Surface, Title, Vertices};
use crate::gpu::Gpu;

pub struct Translators {
    all: Vec<Arc<dyn Translator>>,
    options: Options,
}

impl Translators {
    pub fn new(cache: &PipelineCache) -> Self {
        Self { all: shader::built_in(), options: cache.translator_options().clone() }
    }

    pub fn of(gpu: &Gpu) -> Result<Self> {
        gpu.with_cache(Config::default(), |cache| Ok(Self::new(cache)))
    }

    /// Translates `codes` for the state of `recipe`.
    pub fn recipe(&self, title: &Title, recipe: Recipe, codes: [&Code; 2]) -> Result<[Module; 2]> {
        self.program(codes, title.bound(recipe), title.vertices(recipe), title.surface(recipe), title.blend(recipe))
    }

    pub(super) fn program(
        &self,
        [vertex, fragment]: [&Code; 2],
        guest: &dyn Guest,
        vertices: &Vertices,
        surface: &Surface,
        blend: &Blend,
    ) -> Result<[Module; 2]> {
        let translate = |code: &Code, earlier: Option<&Module>| {
            let mut oracle = |question| {
                let question = match question {
                    Question::Guest(question) => return Some(guest.answer(code.stage, question)),
                    Question::State(question) => question,
                };
                Some(match question {
                    StateQuestion::Attribute(location) => {
                        let bits = vertices.types.checked_shr(2 * u32::from(location)).unwrap_or(0) as u32 & 3;
                        bits.checked_sub(1).into()
                    }
                    StateQuestion::ColorType(index) => (*surface.types.get(usize::from(index))?).into(),
                    StateQuestion::DualSource => is_dual_source(blend).into(),
                    StateQuestion::Varying(slot) => {
                        earlier?.interface.outputs.iter().find(|it| it.slot == slot).map(|it| it.answer).into()
                    }
                    StateQuestion::LastBeforeRaster => (code.stage == Stage::Vertex).into(),
                    StateQuestion::TransformFeedback => false.into(),
                    StateQuestion::FirstBinding => Answer(0),
                    _ => return None,
                })
            };
            let translator = self.all.iter().find(|it| it.name() == code.translator).context("no such translator")?;
            let mut translation = translator.translate(code, &self.options, &mut Asker::new(&mut oracle))?;
            translation.modules.pop().context("the translator gave no module")
        };
        let vertex = translate(vertex, None)?;
        let fragment = translate(fragment, Some(&vertex))?;
        Ok([vertex, fragment])
    }
}

fn is_dual_source(blend: &Blend) -> bool {
    let mut equations = blend.attachments.iter().filter_map(|attachment| attachment.equation);
    equations
        .any(|it| it.src_color.max(it.dst_color).max(it.src_alpha).max(it.dst_alpha) >= vk::BlendFactor::SRC1_COLOR)
}

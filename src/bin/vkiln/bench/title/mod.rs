//! A title: the shaders and states that a game will draw with, in the order in which it first needs them.

mod guest;
mod scale;
mod translate;

use std::{fmt, fs, path::Path};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use vkiln::{
    Attachments, Blend, DepthStencil, PassAttachment, PipelineCache, Raster, RenderPass, Subpass, Target, VertexInput,
    ash::vk,
    shader::{Code, Numeric, Stage},
};

pub use self::{guest::Bound, scale::Scale, translate::Translators};
use super::SEED;
use crate::{
    capture::{Case, Form, GuestState, Step},
    front_ends::{self, Route},
    gpu,
    player::DrawState,
};

/// How many programs later than its first state a program may meet another.
const STATE_DELAY: usize = 200;

/// How pipelines name what they draw into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
pub enum Style {
    /// Render passes, as emulators use today
    RenderPass,
    /// Dynamic rendering
    Dynamic,
}

impl fmt::Display for Style {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::RenderPass => "render_pass",
            Self::Dynamic => "dynamic",
        })
    }
}

/// All that decides a draw's pipeline, as positions in the [`Title`]'s lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Recipe {
    pub program: u32,
    pub bound: u16,
    pub vertices: u16,
    pub raster: u16,
    pub depth_stencil: u16,
    pub blend: u16,
    pub surface: u16,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Vertices {
    pub input: VertexInput,
    /// Two bits for each location: 0 where it has no attribute, and otherwise its [`Numeric`] plus one.
    pub types: u64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Surface {
    pub target: Target,
    /// One for each colour attachment.
    pub types: Vec<Numeric>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Title {
    pub shaders: Vec<Code>,
    /// A vertex and a fragment shader each.
    pub programs: Vec<[u32; 2]>,
    pub bound: Vec<Bound>,
    pub vertices: Vec<Vertices>,
    pub rasters: Vec<Raster>,
    pub depth_stencils: Vec<DepthStencil>,
    pub blends: Vec<Blend>,
    pub surfaces: Vec<Surface>,
    /// Distinct, in order of first use.
    pub recipes: Vec<Recipe>,
}

/// The position of `value` in `list`, where it is added if need be.
fn intern<T: PartialEq>(list: &mut Vec<T>, value: T) -> Result<u16> {
    let position = list.iter().position(|known| *known == value).unwrap_or_else(|| {
        list.push(value);
        list.len() - 1
    });
    position.try_into().context("the capture has more than 65,536 values of one group of state")
}

/// Gathers a capture's draws.
pub struct Builder<'a> {
    title: Title,
    shaders: FxHashMap<Code, u32>,
    programs: FxHashMap<[u32; 2], u32>,
    /// Checks each state for the device.
    cache: &'a PipelineCache,
    translators: Translators,
    form: Form,
}

impl<'a> Builder<'a> {
    pub fn new(cache: &'a PipelineCache, form: Form) -> Self {
        let (title, shaders, programs) = Default::default();
        Self { title, shaders, programs, cache, translators: Translators::new(cache), form }
    }

    /// Adds the draws of a case, if it has a vertex and a fragment shader and they translate for the device.
    pub fn add(&mut self, case: &Case) -> Result<()> {
        let stages: Vec<_> = case.shaders.iter().map(|shader| shader.stage).collect();
        ensure!(stages == [Stage::Vertex, Stage::Fragment], "it is not one vertex and one fragment shader");
        let target = case.target.as_ref().context("it has no target")?;
        let types = target.colors.iter().map(|format| format.numeric()).collect();
        let surface = Surface { target: gpu::describe_target(target, false)?, types };
        self.cache.intern(&as_render_pass(&surface.target)?)?;
        let code = |index: usize| front_ends::shader_code(&case.shaders[index], self.form, Route::Direct);
        let (codes, mut guest) = ([code(0)?, code(1)?], GuestState::new(case)?);

        for step in &case.steps {
            match step {
                Step::Write { buffer, offset, data } => guest.write(case.buffer_index(buffer)?, *offset, data)?,
                Step::Draw(draw) => {
                    let DrawState { vertex_input, raster, depth_stencil, blend } = DrawState::of(draw);
                    ensure!(draw.attributes.iter().all(|it| it.location < 32), "it has a location past 31");
                    self.cache.intern(&vertex_input)?;
                    self.cache.intern(&raster)?;
                    self.cache.intern(&blend)?;
                    let types = draw.attributes.iter().map(|it| (it.format.numeric() as u64 + 1) << (2 * it.location));
                    let vertices = Vertices { input: vertex_input, types: types.fold(0, |all, one| all | one) };
                    let bound = Bound::record(&guest, |guest| {
                        self.translators.program(codes.each_ref(), guest, &vertices, &surface, &blend).map(drop)
                    })?;
                    let recipe = Recipe {
                        program: self.program(&codes),
                        bound: intern(&mut self.title.bound, bound)?,
                        vertices: intern(&mut self.title.vertices, vertices)?,
                        raster: intern(&mut self.title.rasters, raster)?,
                        depth_stencil: intern(&mut self.title.depth_stencils, depth_stencil)?,
                        blend: intern(&mut self.title.blends, blend)?,
                        surface: intern(&mut self.title.surfaces, surface.clone())?,
                    };
                    self.title.recipes.push(recipe);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn program(&mut self, codes: &[Code; 2]) -> u32 {
        let Title { shaders, programs, .. } = &mut self.title;
        let pair = codes.each_ref().map(|code| {
            *self.shaders.entry(code.clone()).or_insert_with(|| {
                shaders.push(code.clone());
                shaders.len() as u32 - 1
            })
        });
        *self.programs.entry(pair).or_insert_with(|| {
            programs.push(pair);
            programs.len() as u32 - 1
        })
    }

    pub fn finish(mut self) -> Result<Title> {
        ensure!(!self.title.recipes.is_empty(), "the capture has no draw with a vertex and a fragment shader");
        self.title.order_recipes(&mut Rng::with_seed(SEED));
        Ok(self.title)
    }
}

impl Title {
    pub fn load(path: &Path, style: Style) -> Result<Self> {
        let mut title: Self = postcard::from_bytes(&fs::read(path)?)?;
        if style == Style::RenderPass {
            for surface in &mut title.surfaces {
                surface.target = as_render_pass(&surface.target)?;
            }
        }
        Ok(title)
    }

    pub fn codes(&self, recipe: Recipe) -> [&Code; 2] {
        self.programs[recipe.program as usize].map(|shader| &self.shaders[shader as usize])
    }

    pub fn bound(&self, recipe: Recipe) -> &Bound {
        &self.bound[usize::from(recipe.bound)]
    }

    pub fn vertices(&self, recipe: Recipe) -> &Vertices {
        &self.vertices[usize::from(recipe.vertices)]
    }

    pub fn raster(&self, recipe: Recipe) -> &Raster {
        &self.rasters[usize::from(recipe.raster)]
    }

    pub fn depth_stencil(&self, recipe: Recipe) -> &DepthStencil {
        &self.depth_stencils[usize::from(recipe.depth_stencil)]
    }

    pub fn blend(&self, recipe: Recipe) -> &Blend {
        &self.blends[usize::from(recipe.blend)]
    }

    pub fn surface(&self, recipe: Recipe) -> &Surface {
        &self.surfaces[usize::from(recipe.surface)]
    }

    /// Drops repeats, shuffles the programs, and lets each meet its further states a while after its first.
    fn order_recipes(&mut self, rng: &mut Rng) {
        let mut places: Vec<_> = (0..self.programs.len()).collect();
        rng.shuffle(&mut places);
        let (mut seen, mut met) = (FxHashSet::default(), vec![false; places.len()]);
        let distinct = self.recipes.drain(..).filter(|&recipe| seen.insert(recipe));
        let mut placed: Vec<_> = distinct
            .map(|recipe| {
                let is_later = std::mem::replace(&mut met[recipe.program as usize], true);
                (places[recipe.program as usize] + if is_later { rng.usize(..STATE_DELAY) } else { 0 }, recipe)
            })
            .collect();
        placed.sort_by_key(|&(place, _)| place);
        self.recipes = placed.into_iter().map(|(_, recipe)| recipe).collect();
    }
}

/// The depth and stencil format, if there is one.
pub fn depth_format(attachments: &Attachments) -> Option<vk::Format> {
    [attachments.depth, attachments.stencil].into_iter().find(|&format| format != vk::Format::UNDEFINED)
}

fn as_render_pass(Target { attachments, .. }: &Target) -> Result<Target> {
    let (colors, depth) = (attachments.colors.len() as u32, depth_format(attachments));
    let attachment = |format| PassAttachment { flags: Default::default(), format, samples: attachments.samples };
    let subpass =
        Subpass { colors: (0..colors).map(Some).collect(), depth_stencil: depth.map(|_| colors), ..Subpass::default() };
    let pass = RenderPass {
        attachments: attachments.colors.iter().copied().chain(depth).map(attachment).collect(),
        subpasses: vec![subpass],
        ..RenderPass::default()
    };
    Ok(Target::subpass(pass, 0)?)
}

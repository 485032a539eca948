//! An emulator's draw thread that uses vkiln.

use std::hint::black_box;

use anyhow::{Context as _, Result};
use vkiln::{
    Blend, Context, DepthStencil, Hints, Interned, Miss, PipelineCache, Program, Raster, Requested, Shader, Target,
    Ticket, VertexInput, shader::Spirv,
};

use super::{
    play::Renderer,
    script::{Dirty, Draw},
    title::{Recipe, Title},
};

/// How far the GPU runs behind.
const FRAMES_IN_FLIGHT: u64 = 2;

pub struct Host<'a> {
    cache: &'a PipelineCache,
    title: &'a Title,
    context: Context,
    /// After so many frames, a warm cache gets no time between them.
    paced_frames: u64,
    shaders: Vec<Option<Shader>>,
    programs: Vec<Option<Program>>,
    #[allow(clippy::vec_box, reason = "the cache gives them boxed")]
    tickets: Vec<Box<Ticket>>,
    frame: u64,
}

/// The title's states as the cache has numbered them.
pub struct Ids {
    vertex_inputs: Vec<Interned<VertexInput>>,
    rasters: Vec<Interned<Raster>>,
    depth_stencils: Vec<Interned<DepthStencil>>,
    blends: Vec<Interned<Blend>>,
    targets: Vec<Interned<Target>>,
}

impl<'a> Host<'a> {
    pub fn new(cache: &'a PipelineCache, title: &'a Title) -> Self {
        let mut context = cache.context();
        context.begin(1);
        let (shaders, programs) = (vec![None; title.shaders.len()], vec![None; title.programs.len()]);
        Self { cache, title, context, paced_frames: u64::MAX, shaders, programs, tickets: Vec::new(), frame: 1 }
    }

    pub fn paced_for(self, frames: usize) -> Self {
        Self { paced_frames: frames as u64, ..self }
    }

    /// Registers those of the recipe's shaders that are new, or all of them again if `again`.
    fn shaders(&mut self, recipe: Recipe, is_hinted: bool, again: bool) -> Result<[Shader; 2]> {
        let (cache, title) = (self.cache, self.title);
        let [vertex, fragment] =
            title.programs[recipe.program as usize].map(|index| match self.shaders[index as usize] {
                Some(shader) if !again => anyhow::Ok(shader),
                _ => {
                    let hints = match is_hinted {
                        true => Hints {
                            guest: Some(title.bound(recipe)),
                            vertex_input: Some(cache.intern(&title.vertices(recipe).input)?),
                            target: Some(cache.intern(&title.surface(recipe).target)?),
                        },
                        false => Hints::default(),
                    };
                    Ok(*self.shaders[index as usize]
                        .insert(cache.shader_with(title.shaders[index as usize].clone(), hints)?))
                }
            });
        Ok([vertex?, fragment?])
    }

    #[inline]
    fn program(&mut self, recipe: Recipe) -> Result<Program> {
        match self.programs[recipe.program as usize] {
            Some(program) => Ok(program),
            None => self.new_program(recipe),
        }
    }

    #[cold]
    fn new_program(&mut self, recipe: Recipe) -> Result<Program> {
        let program = self.cache.program(&self.shaders(recipe, true, false)?)?;
        Ok(*self.programs[recipe.program as usize].insert(program))
    }

    pub fn intern_states(&self) -> Result<Ids> {
        let (cache, title) = (self.cache, self.title);
        Ok(Ids {
            vertex_inputs: title.vertices.iter().map(|it| cache.intern(&it.input)).collect::<Result<_, _>>()?,
            rasters: title.rasters.iter().map(|it| cache.intern(it)).collect::<Result<_, _>>()?,
            depth_stencils: title.depth_stencils.iter().map(|it| cache.intern(it)).collect::<Result<_, _>>()?,
            blends: title.blends.iter().map(|it| cache.intern(it)).collect::<Result<_, _>>()?,
            targets: title.surfaces.iter().map(|it| cache.intern(&it.target)).collect::<Result<_, _>>()?,
        })
    }

    #[inline]
    fn set_raw_state(&mut self, Draw { recipe, dirty }: Draw) -> Result<()> {
        if dirty.contains(Dirty::SHADERS) {
            let program = self.program(recipe)?;
            self.context.set_program(program);
        }
        let (context, title) = (&mut self.context, self.title);
        if dirty.contains(Dirty::VERTICES) {
            context.set_vertex_input(&title.vertices(recipe).input);
        }
        if dirty.contains(Dirty::RASTER) {
            context.set_raster(title.raster(recipe));
        }
        if dirty.contains(Dirty::DEPTH_STENCIL) {
            context.set_depth_stencil(title.depth_stencil(recipe));
        }
        if dirty.contains(Dirty::BLEND) {
            context.set_blend(title.blend(recipe));
        }
        if dirty.contains(Dirty::TARGET) {
            context.set_target(&title.surface(recipe).target);
        }
        Ok(())
    }

    #[inline(always)]
    fn look_up(&mut self, recipe: Recipe) -> Result<()> {
        let pipeline = self.context.lookup(self.title.bound(recipe), Miss::Wait)?;
        black_box(pipeline.context("the cache skipped a draw")?.handle());
        Ok(())
    }

    /// Looks up each draw from raw state. With no dirty flag, the bound pipeline stands.
    #[inline(never)]
    pub fn hits_from_raw_state(&mut self, draws: &[Draw]) -> Result<()> {
        for &draw in draws.iter().filter(|draw| !draw.dirty.is_empty()) {
            self.set_raw_state(draw)?;
            self.look_up(draw.recipe)?;
        }
        Ok(())
    }

    /// The same from ids. Setting an id is cheaper than testing its flag.
    #[inline(never)]
    pub fn hits_from_ids(&mut self, ids: &Ids, draws: &[Draw]) -> Result<()> {
        for &Draw { recipe, .. } in draws.iter().filter(|draw| !draw.dirty.is_empty()) {
            let program = self.program(recipe)?;
            self.context.set_program(program);
            self.context.set_vertex_input(ids.vertex_inputs[usize::from(recipe.vertices)]);
            self.context.set_raster(ids.rasters[usize::from(recipe.raster)]);
            self.context.set_depth_stencil(ids.depth_stencils[usize::from(recipe.depth_stencil)]);
            self.context.set_blend(ids.blends[usize::from(recipe.blend)]);
            self.context.set_target(ids.targets[usize::from(recipe.surface)]);
            self.look_up(recipe)?;
        }
        Ok(())
    }
}

impl Renderer for Host<'_> {
    fn load(&mut self, recipes: &[Recipe], is_hinted: bool) -> Result<()> {
        let mut loaded = rustc_hash::FxHashSet::default();
        for &recipe in recipes {
            if self.programs[recipe.program as usize].is_none() && loaded.insert(recipe.program) {
                self.shaders(recipe, is_hinted, is_hinted)?;
                // SPIR-V comes with a layout that spans its stages, so nothing compiles until they are paired.
                if self.title.codes(recipe)[0].translator == Spirv::NAME {
                    self.program(recipe)?;
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn draw(&mut self, draw: Draw) -> Result<()> {
        if !draw.dirty.is_empty() {
            self.set_raw_state(draw)?;
            match self.context.request(self.title.bound(draw.recipe))? {
                Requested::Ready(pipeline) => _ = black_box(pipeline.handle()),
                Requested::Pending(ticket) => self.tickets.push(ticket),
            }
        }
        Ok(())
    }

    fn end_frame(&mut self) -> Result<()> {
        for ticket in self.tickets.drain(..) {
            black_box(ticket.wait()?.handle());
        }
        self.cache.completed(self.frame.saturating_sub(FRAMES_IN_FLIGHT));
        self.frame += 1;
        self.context.begin(self.frame);
        Ok(())
    }

    fn works_between_frames(&self) -> bool {
        self.frame <= self.paced_frames || !self.cache.warm_progress().finished
    }
}

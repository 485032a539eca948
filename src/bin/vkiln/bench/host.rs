//! An emulator's draw thread that uses vkiln.

use std::hint::black_box;

use anyhow::{Context as _, Result};
use vkiln::{
    Blend, Context, DepthStencil, Hints, Interned, Miss, PipelineCache, Program, Raster, Requested, Shader, State,
    Target, Ticket, VertexInput, shader::Spirv,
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
    ids: Ids,
    #[allow(clippy::vec_box, reason = "the cache gives them boxed")]
    tickets: Vec<Box<Ticket>>,
    frame: u64,
}

/// The title's states as the cache has numbered them, each at its first draw.
struct Ids {
    vertex_inputs: Vec<Option<Interned<VertexInput>>>,
    rasters: Vec<Option<Interned<Raster>>>,
    depth_stencils: Vec<Option<Interned<DepthStencil>>>,
    blends: Vec<Option<Interned<Blend>>>,
    targets: Vec<Option<Interned<Target>>>,
}

impl Ids {
    fn none(title: &Title) -> Self {
        Self {
            vertex_inputs: vec![None; title.vertices.len()],
            rasters: vec![None; title.rasters.len()],
            depth_stencils: vec![None; title.depth_stencils.len()],
            blends: vec![None; title.blends.len()],
            targets: vec![None; title.surfaces.len()],
        }
    }
}

impl<'a> Host<'a> {
    pub fn new(cache: &'a PipelineCache, title: &'a Title) -> Self {
        let mut context = cache.context();
        context.begin(1);
        let (shaders, programs) = (vec![None; title.shaders.len()], vec![None; title.programs.len()]);
        let (ids, tickets) = (Ids::none(title), Vec::new());
        Self { cache, title, context, paced_frames: u64::MAX, shaders, programs, ids, tickets, frame: 1 }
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

    /// Sets the program and all the state, if each has been numbered. Setting an id is cheaper than testing its flag.
    #[inline(always)]
    fn set_known(&mut self, recipe: Recipe) -> Option<()> {
        let (context, ids) = (&mut self.context, &self.ids);
        context.set_program(self.programs[recipe.program as usize]?);
        context.set_vertex_input(ids.vertex_inputs[usize::from(recipe.vertices)]?);
        context.set_raster(ids.rasters[usize::from(recipe.raster)]?);
        context.set_depth_stencil(ids.depth_stencils[usize::from(recipe.depth_stencil)]?);
        context.set_blend(ids.blends[usize::from(recipe.blend)]?);
        context.set_target(ids.targets[usize::from(recipe.surface)]?);
        Some(())
    }

    #[inline(always)]
    fn set_ids(&mut self, recipe: Recipe) -> Result<()> {
        while self.set_known(recipe).is_none() {
            self.number(recipe)?;
        }
        Ok(())
    }

    #[cold]
    fn number(&mut self, recipe: Recipe) -> Result<()> {
        fn number<T: State>(cache: &PipelineCache, id: &mut Option<Interned<T>>, state: &T) -> Result<()> {
            *id = Some(id.map_or_else(|| cache.intern(state), Ok)?);
            Ok(())
        }
        self.program(recipe)?;
        let (cache, title, ids) = (self.cache, self.title, &mut self.ids);
        number(cache, &mut ids.vertex_inputs[usize::from(recipe.vertices)], &title.vertices(recipe).input)?;
        number(cache, &mut ids.rasters[usize::from(recipe.raster)], title.raster(recipe))?;
        number(cache, &mut ids.depth_stencils[usize::from(recipe.depth_stencil)], title.depth_stencil(recipe))?;
        number(cache, &mut ids.blends[usize::from(recipe.blend)], title.blend(recipe))?;
        number(cache, &mut ids.targets[usize::from(recipe.surface)], &title.surface(recipe).target)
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

    /// The same from ids.
    #[inline(never)]
    pub fn hits_from_ids(&mut self, draws: &[Draw]) -> Result<()> {
        for &Draw { recipe, .. } in draws.iter().filter(|draw| !draw.dirty.is_empty()) {
            self.set_ids(recipe)?;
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
            self.set_ids(draw.recipe)?;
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

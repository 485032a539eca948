//! A small emulator: it plays cases through the cache, and checks what they expect.

mod binder;
mod expect;
mod layout;
mod picture;
mod renderer;
mod resources;
mod state;
pub mod supervisor;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};
use vkiln::{
    Context, Hints, Interned, Layout, Miss, PipelineCache, ProgramOptions, Target, VertexInput,
    shader::{Code, Stage},
};

use self::renderer::{Playback, Renderer};
pub use self::state::DrawState;
use crate::{
    capture::{Case, Form, GuestState, Step},
    front_ends::{self, Route},
    gpu::{self, Gpu, Unsupported},
};

#[derive(clap::Args)]
pub struct PlayOptions {
    /// Which of each case's shaders to play
    #[arg(long, value_enum, default_value_t)]
    form: Form,
    /// The way that shaders take to the driver
    #[arg(long, value_enum, default_value_t)]
    via: Route,
    /// Draw in render passes, not with dynamic rendering
    #[arg(long)]
    render_pass: bool,
    /// Only build the pipelines: draw nothing and check no result
    #[arg(long, conflicts_with = "png")]
    pub no_draw: bool,
    /// Save each case's last picture in this folder
    #[arg(long, value_name = "DIR")]
    pub png: Option<PathBuf>,
    /// Fail a case whose work takes the GPU longer than this
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    pub timeout: Duration,
}

impl PlayOptions {
    /// Draws, and saves no picture.
    pub fn drawing(form: Form, render_pass: bool) -> Self {
        Self { form, via: Route::Direct, render_pass, no_draw: false, png: None, timeout: Duration::from_secs(60) }
    }
}

fn seconds(text: &str) -> Result<Duration> {
    let seconds: f64 = text.parse()?;
    ensure!(seconds > 0.0 && seconds <= 1e6, "it must be above 0 and at most a million");
    Ok(Duration::from_secs_f64(seconds))
}

/// How a case ended.
#[derive(Serialize, Deserialize)]
pub enum Outcome {
    Passed,
    Failed(String),
    /// Names the feature that the device lacks.
    Unsupported(String),
}

pub struct Player<'gpu> {
    cache: &'gpu PipelineCache,
    options: &'gpu PlayOptions,
    render_pass: bool,
    /// Absent under `--no-draw`, which must work on a device that cannot record a command.
    renderer: Option<Renderer<'gpu>>,
    draws: Context,
}

impl<'gpu> Player<'gpu> {
    pub fn new(gpu: &'gpu Gpu, cache: &'gpu PipelineCache, options: &'gpu PlayOptions) -> Result<Self> {
        let renderer = (!options.no_draw).then(|| Renderer::new(gpu, cache, options.timeout)).transpose()?;
        let render_pass = options.render_pass || !gpu.has_dynamic_rendering();
        Ok(Self { cache, options, render_pass, renderer, draws: cache.context() })
    }

    /// Plays the case in one line of a capture.
    pub fn play(&mut self, json: &[u8], file_stem: &str) -> Outcome {
        let pictures = self.options.png.as_ref().map(|folder| folder.join(file_stem));
        let result = Case::parse(json).and_then(|case| self.play_case(&case, pictures.as_deref()));
        let Err(error) = Gpu::check_validation().and(result) else { return Outcome::Passed };
        let missing = (error.downcast_ref().and_then(vkiln::Error::missing_feature))
            .or(error.downcast_ref().map(|Unsupported(feature)| feature.as_str()));
        match missing {
            Some(feature) => Outcome::Unsupported(format!("the device lacks {feature}")),
            None => Outcome::Failed(format!("{error:#}")),
        }
    }

    /// Plays a case, and gives the time that the GPU took over its last draw.
    pub fn time_last_draw(&mut self, case: &Case) -> Result<Duration> {
        self.renderer.as_mut().context("the player does not draw")?.start_timing()?;
        self.play_case(case, None)?;
        self.renderer.as_ref().and_then(|renderer| renderer.timer.as_ref()).context("nothing was timed")?.elapsed()
    }

    fn play_case(&mut self, case: &Case, pictures: Option<&Path>) -> Result<()> {
        let PlayOptions { form, via, .. } = *self.options;
        let codes = case.shaders.iter().map(|shader| front_ends::shader_code(shader, form, via));
        let codes = codes.collect::<Result<Vec<_>>>()?;
        let declared = match (form, &case.bindings) {
            (Form::Spirv, Some(bindings)) => bindings.decode().context("`bindings`")?,
            _ => Vec::new(),
        };
        let target = case.target.as_ref().map(|target| gpu::describe_target(target, self.render_pass)).transpose()?;
        let mut run = Run {
            cache: self.cache,
            case,
            layout: layout::for_open_arrays(&codes, &declared)?,
            unregistered: codes,
            guest: GuestState::new(case)?,
            target: target.map(|target| self.cache.intern(&target)).transpose()?,
            draws: &mut self.draws,
        };
        let Some(renderer) = &mut self.renderer else { return run.steps(None) };
        let mut playback = renderer.load(case, declared, self.render_pass, run.draws)?;
        let recorded = run.steps(Some(&mut playback));
        // A result that is still unchecked comes from an earlier step than an error in recording.
        playback.finish(pictures).and(recorded)
    }
}

/// The guest's side of a case in progress.
struct Run<'a> {
    cache: &'a PipelineCache,
    case: &'a Case,
    /// The case's shaders, until its first draw shows them to the cache.
    unregistered: Vec<Code>,
    /// Their layout, where they do not decide it themselves.
    layout: Option<Layout>,
    guest: GuestState,
    target: Option<Interned<Target>>,
    draws: &'a mut Context,
}

impl Run<'_> {
    fn steps(&mut self, mut playback: Option<&mut Playback<'_, '_>>) -> Result<()> {
        for number in 0..self.case.steps.len() {
            if let Some(playback) = &mut playback {
                playback.prepare(&mut self.guest, self.draws)?;
            }
            self.step(number, playback.as_deref_mut()).with_context(|| format!("step {number}"))?;
        }
        Ok(())
    }

    fn step(&mut self, number: usize, playback: Option<&mut Playback<'_, '_>>) -> Result<()> {
        let (step, first_stage) = (&self.case.steps[number], self.case.shaders[0].stage);
        match step {
            Step::Write { buffer, offset, data } => self.guest.write(self.case.buffer_index(buffer)?, *offset, data)?,
            Step::Draw(draw) => {
                ensure!(first_stage == Stage::Vertex, "a draw needs a vertex shader");
                let state = DrawState::of(draw);
                self.draws.set_target(self.target.context("a draw needs a target")?);
                state.apply(self.draws);
                self.register(Some(&state.vertex_input))?;
            }
            Step::Dispatch { block, .. } => {
                ensure!(first_stage == Stage::Compute, "a dispatch needs a compute shader, alone");
                self.guest.block = *block;
                self.register(None)?;
            }
            _ => {}
        }
        match (playback, step) {
            (Some(playback), _) => playback.record(number, &self.guest, self.draws),
            (None, Step::Draw(_) | Step::Dispatch { .. }) => {
                Ok(self.draws.lookup(&self.guest, Miss::Wait).map(drop)?)
            }
            (None, _) => Ok(()),
        }
    }

    fn register(&mut self, vertex_input: Option<&VertexInput>) -> Result<()> {
        if !self.unregistered.is_empty() {
            let vertex_input = vertex_input.map(|input| self.cache.intern(input)).transpose()?;
            let hints = Hints { guest: Some(&self.guest), vertex_input, target: self.target };
            let shaders = self.unregistered.drain(..).map(|code| self.cache.shader_with(code, hints));
            let options = ProgramOptions { layout: self.layout.take(), ..ProgramOptions::default() };
            self.draws.set_program(self.cache.program_with(&shaders.collect::<Result<Vec<_>, _>>()?, options)?);
        }
        Ok(())
    }
}

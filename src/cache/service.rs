//! The object that a host opens.

use std::{
    sync::Arc,
    thread::{self, JoinHandle},
};

use ash::vk;

use super::{Binding, Config, Context, Hints, Interned, Program, Progress, Shader, Shared, State, Statistics};
use crate::{
    model::{Error, Layout, ProgramOptions},
    shader::{Code, Options, Translator},
    vulkan::{Descriptor, Gpu, HostDevice, PipelineLayout, Sets, dynamic_states},
    workers::Priority,
};

/// The pipelines of one title on one device. Every method may be called from any thread.
///
/// Dropping it saves what has been built, abandons the work that has not started, and destroys every Vulkan object
/// that it made. Contexts and tickets that outlive it give [`Error::Closed`].
pub struct PipelineCache {
    shared: Arc<Shared>,
    tidier: Option<JoinHandle<()>>,
}

impl PipelineCache {
    /// Opens a cache on the host's device. It returns at once, and warms from [`Config::directory`] in the background.
    ///
    /// `translators` are the host's own, beside the built-in ones. A folder that is full, read-only or cannot be made
    /// is no error: the cache runs from memory and says why in [`Self::problems`].
    ///
    /// # Errors
    /// A newer release wrote the folder, or no thread can be started.
    ///
    /// # Safety
    /// The handles of `device` belong together, its features say no more than was enabled, and they outlive the
    /// cache. The GPU has finished with every handle that the cache gave out before the cache is dropped.
    #[allow(unsafe_code)]
    pub unsafe fn open(
        device: HostDevice<'_>,
        config: Config,
        translators: impl IntoIterator<Item = Arc<dyn Translator>>,
    ) -> Result<Self, Error> {
        // SAFETY: as the caller promises.
        let gpu = unsafe { Gpu::new(device, config.libraries, config.dynamic_state, config.name_objects) };
        let mut cache = Self { shared: Arc::new(Shared::new(gpu, config, translators)?), tidier: None };
        cache.shared.start_warming();
        let shared = cache.shared.clone();
        let tidier = thread::Builder::new().name("vkiln-tidy".into()).spawn(move || shared.keep_tidy());
        cache.tidier = Some(tidier.map_err(|cause| Error::Storage(format!("cannot start a thread: {cause}")))?);
        Ok(cache)
    }

    /// Registers guest code, and starts compiling its likeliest variant. Equal code gives the same shader.
    ///
    /// # Errors
    /// No translator has the code's name, or the code is over 64 MiB. Faults in the code show at the first draw.
    pub fn shader(&self, code: Code) -> Result<Shader, Error> {
        self.shader_with(code, Hints::default())
    }

    /// Registers guest code, with what the host already knows of the draws that will use it.
    ///
    /// # Errors
    /// As for [`Self::shader`].
    pub fn shader_with(&self, code: Code, hints: Hints<'_>) -> Result<Shader, Error> {
        let (index, is_new) = self.shared.shaders.register(code)?;
        let is_hinted = hints.guest.is_some() || hints.vertex_input.is_some() || hints.target.is_some();
        if self.shared.config.speculate && (is_new || is_hinted) {
            self.shared.speculate_shader(index, hints)?;
        }
        Ok(Shader(index))
    }

    /// Joins shaders, in any order, into a program whose layout follows from them.
    ///
    /// # Errors
    /// They are neither one compute shader nor a vertex shader with at most one of each later stage.
    pub fn program(&self, shaders: &[Shader]) -> Result<Program, Error> {
        self.program_with(shaders, ProgramOptions::default())
    }

    /// Joins shaders into a program with the host's own layout, specialization constants or other options.
    ///
    /// # Errors
    /// As for [`Self::program`], or the device lacks what an option needs. A layout is checked against the shaders at
    /// the first draw, when they are translated.
    pub fn program_with(&self, shaders: &[Shader], options: ProgramOptions) -> Result<Program, Error> {
        let (program, is_new) = self.shared.program(shaders, options)?;
        if self.shared.config.speculate && is_new {
            self.shared.speculate_program(program.index);
        }
        Ok(program)
    }

    /// Registers each piece of code, and joins them as [`Self::program_with`] does.
    ///
    /// # Errors
    /// As for [`Self::shader`] and [`Self::program_with`].
    pub fn program_of(&self, codes: impl IntoIterator<Item = Code>, options: ProgramOptions) -> Result<Program, Error> {
        let shaders = codes.into_iter().map(|code| self.shader(code)).collect::<Result<Vec<_>, _>>()?;
        self.program_with(&shaders, options)
    }

    /// Checks a group of state or a target, and numbers it for [`Context`]'s setters.
    ///
    /// # Errors
    /// It breaks a rule of Vulkan, or the device lacks what it needs.
    pub fn intern<T: State>(&self, state: &T) -> Result<Interned<T>, Error> {
        self.shared.states.intern(&self.shared.gpu, state).map(Interned::new)
    }

    /// The handles that every program with this layout uses, for a host that needs them before its first draw.
    ///
    /// # Errors
    /// It breaks a rule of Vulkan, or is past the device's limits.
    pub fn layout(&self, layout: &Layout) -> Result<Arc<PipelineLayout>, Error> {
        let _call = self.shared.enter()?;
        self.shared.layouts.get(&layout.canonical(), Sets::Joint)
    }

    /// A context for one recording thread.
    pub fn context(&self) -> Context {
        Context::new(self.shared.clone())
    }

    /// What translators are told of this device.
    pub fn translator_options(&self) -> &Options {
        &self.shared.gpu.options
    }

    /// The state that is dynamic in every graphics pipeline of this cache. [`Context::bind`] sets it; a host that binds
    /// the handles from [`Context::lookup`] sets it itself.
    pub fn dynamic_states(&self) -> Vec<vk::DynamicState> {
        dynamic_states(self.shared.gpu.dynamic).into_vec()
    }

    /// What to write into the elements of `binding` that the guest leaves unbound. It reads as zero once
    /// [`Self::initialize_placeholders`] has run on the GPU.
    ///
    /// # Errors
    /// The device is out of memory, or the binding is an input attachment.
    pub fn placeholder(&self, binding: &Binding) -> Result<Descriptor, Error> {
        let _call = self.shared.enter()?;
        self.shared.placeholders.get(binding.descriptor_type, binding.resource.image)
    }

    /// Records the clearing of the placeholders that were made since the last call, if there are any.
    ///
    /// # Safety
    /// `commands` is recording, outside a render pass, and is submitted to a graphics queue before any draw that uses
    /// those placeholders.
    #[allow(unsafe_code)]
    pub unsafe fn initialize_placeholders(&self, commands: vk::CommandBuffer) {
        // SAFETY: as the caller promises.
        unsafe { self.shared.placeholders.initialize(commands) }
    }

    /// Tells the cache that the GPU has finished every submission up to this one, as numbered in [`Context::begin`].
    /// Only then are the pipelines that were replaced or evicted destroyed.
    pub fn completed(&self, submission: u64) {
        let free = self.shared.retirement.complete(submission);
        if !free.is_empty() {
            self.shared.spawn(Priority::Likely, move |_| drop(free));
        }
    }

    /// Tells the cache that the device is lost. Nothing more is built, and every waiter wakes with
    /// [`Error::DeviceLost`].
    pub fn device_lost(&self) {
        self.shared.end(Error::DeviceLost);
    }

    /// How far the warm-up has come.
    pub fn warm_progress(&self) -> Progress {
        let mut progress = self.shared.warm.progress(self.shared.store.as_deref());
        progress.finished |= self.shared.check_running().is_err();
        progress
    }

    /// Ends the warm-up early. What it has not reached is loaded when a draw asks.
    pub fn cancel_warm(&self) {
        self.shared.warm.stop();
    }

    /// Waits for the warm-up, and works on it meanwhile. A game need not: a draw overtakes it.
    pub fn wait_warm(&self) -> Progress {
        self.shared.help_until(Priority::Warm, || self.shared.warm.is_finished());
        self.warm_progress()
    }

    /// Waits for all background work, optimisation included, and works on it meanwhile.
    pub fn wait_idle(&self) {
        self.shared.help_until(Priority::Optimize, || self.shared.pool.is_idle());
    }

    /// Returns when every recipe, translation and finished compile so far is safe on disk. The cache also saves by
    /// itself, so this is only for a host that is about to end without dropping it.
    ///
    /// # Errors
    /// The folder cannot be written. Nothing is lost yet: it is written when it can be.
    pub fn flush(&self) -> Result<(), Error> {
        let Some(store) = &self.shared.store else { return Ok(()) };
        self.shared.save_recipes();
        if let Ok(_call) = self.shared.enter() {
            self.shared.segments.save(true);
        }
        store.flush().map_err(|cause| Error::Storage(cause.to_string()))
    }

    /// What the cache has done so far.
    pub fn statistics(&self) -> Statistics {
        self.shared.counters.snapshot()
    }

    /// Takes the errors that no draw was there to receive: a folder that cannot be written, a stored recipe that does
    /// not build, data that the driver refused. They also go to `tracing`.
    pub fn problems(&self) -> Vec<Error> {
        self.shared.problems.take()
    }
}

impl Drop for PipelineCache {
    fn drop(&mut self) {
        self.shared.end(Error::Closed);
        // A panic there has been printed, and must not stop the clean-up.
        let _ = self.tidier.take().map(JoinHandle::join);
        self.shared.close();
        // Otherwise the store closes with this reference, and saves as it does.
        if let (Some(store), 2..) = (&self.shared.store, Arc::strong_count(&self.shared)) {
            let _ = store.flush();
        }
    }
}

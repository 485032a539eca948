//! The per-thread side of the cache: the current state, and the hit path.

use std::{ops::Deref, sync::Arc};

use ash::vk;
use crossbeam::utils::CachePadded;
use hashbrown::HashTable;
use rustc_hash::FxHashMap;

use super::{
    Miss, Shared,
    draw::Draw,
    key::{Field, Key},
    plan::{Check, Plan, Program},
    states::{Group, Interned},
    statistics::Counter,
};
use crate::{
    model::{Blend, DepthStencil, Error, Raster, Target, Values, VertexInput},
    shader::{Answer, GuestQuestion, Stage},
    vulkan::{GraphicsState, Recorder},
};

/// The most raw values of a group that a context remembers. Garbage in ignored fields can make any number of them.
const MAX_RAW_VALUES: usize = 1 << 16;

/// The host's view of the guest's state at a draw.
///
/// Each lookup asks again every question that its shaders' translation rested on, so answering must be quick. A closure
/// will do, and `()` knows nothing, which is enough for SPIR-V.
pub trait Guest {
    /// Answers for the shader of `stage`, whose constant banks the question's places refer to.
    fn answer(&self, stage: Stage, question: GuestQuestion) -> Answer;
}

impl<F: Fn(Stage, GuestQuestion) -> Answer> Guest for F {
    #[inline]
    fn answer(&self, stage: Stage, question: GuestQuestion) -> Answer {
        self(stage, question)
    }
}

impl Guest for () {
    #[inline]
    fn answer(&self, _: Stage, _: GuestQuestion) -> Answer {
        Answer::UNKNOWN
    }
}

/// A pipeline that is ready to draw with. It dereferences to its [`Plan`].
#[derive(Clone, Copy, Debug)]
pub struct Pipeline<'a> {
    pub(super) handle: vk::Pipeline,
    pub(super) plan: &'a Plan,
    pub(super) is_fallback: bool,
}

impl<'a> Pipeline<'a> {
    /// The handle. It is valid for the submissions that have begun, so ask again at each draw.
    #[inline]
    pub fn handle(&self) -> vk::Pipeline {
        self.handle
    }

    /// Its layout and bindings.
    #[inline]
    pub fn plan(&self) -> &'a Plan {
        self.plan
    }

    /// Whether it is that of [`Miss::Fallback`]'s program.
    pub fn is_fallback(&self) -> bool {
        self.is_fallback
    }
}

impl Deref for Pipeline<'_> {
    type Target = Plan;

    #[inline]
    fn deref(&self) -> &Plan {
        self.plan
    }
}

/// What a setter takes: a reference to a raw value, or an [`Interned`] one.
pub trait Select<T> {
    /// Makes this the context's current value of its group.
    fn select(self, context: &mut Context);
}

macro_rules! selections {
    ($($(#[$doc:meta])* $setter:ident $group:ident $member:ident;)*) => {
        /// The raw values that a context has been given, with their indices or the reasons they have none.
        #[derive(Default)]
        pub(super) struct RawValues {
            $($member: (FxHashMap<$group, u32>, Option<Error>),)*
        }

        $(
            impl Select<$group> for Interned<$group> {
                #[inline]
                fn select(self, context: &mut Context) {
                    context.key.set(<$group>::FIELD, self.0);
                }
            }

            impl Select<$group> for &$group {
                #[inline]
                fn select(self, context: &mut Context) {
                    let index = match context.raw.$member.0.get(self) {
                        Some(&index) => index,
                        None => intern_raw(&context.shared, &mut context.raw.$member, self),
                    };
                    context.key.set(<$group>::FIELD, index);
                }
            }
        )*

        impl Context {
            $(
                $(#[$doc])*
                #[inline]
                pub fn $setter(&mut self, value: impl Select<$group>) {
                    value.select(self);
                }
            )*

            /// Checks that each group of state in `key` names something.
            pub(super) fn check_state(&self, key: Key) -> Result<(), Error> {
                $(if !self.shared.states.names::<$group>(key) {
                    let unset = || Error::Invalid(format!("no {} of this cache is set", <$group>::NAME));
                    return Err(self.raw.$member.1.clone().unwrap_or_else(unset));
                })*
                Ok(())
            }
        }
    };
}

selections! {
    /// Sets what the next draws draw into. There is none at first.
    set_target Target targets;
    /// Sets how vertices are read. There are no attributes at first.
    set_vertex_input VertexInput vertex_inputs;
    /// Sets how primitives are assembled and rasterized.
    set_raster Raster rasters;
    /// Sets the depth and stencil tests.
    set_depth_stencil DepthStencil depth_stencils;
    /// Sets how colours reach the attachments.
    set_blend Blend blends;
}

#[cold]
fn intern_raw<T: Group>(shared: &Shared, (known, error): &mut (FxHashMap<T, u32>, Option<Error>), value: &T) -> u32 {
    if known.len() == MAX_RAW_VALUES {
        known.clear();
    }
    match shared.states.intern(&shared.gpu, value) {
        Ok(index) => *known.entry(value.clone()).or_insert(index),
        Err(cause) => {
            *error = Some(cause);
            T::FIELD.none()
        }
    }
}

/// A draw that this context has seen. Entries with one key differ in their guest answers.
pub(super) struct Entry {
    pub key: Key,
    pub checks: Arc<[Check]>,
    pub draw: Draw,
}

/// What a host's key stands for.
struct Expanded {
    key: Key,
    mask: Key,
    static_values: Option<Box<Values>>,
}

/// A ready pipeline, by the position of its entry in the table.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub entry: usize,
    pub handle: vk::Pipeline,
    pub is_fallback: bool,
}

/// One recording thread's current program and state, and the draws that it has seen.
///
/// A hit takes no lock and allocates nothing. Setters never fail: a value that the device refuses makes the next
/// lookup fail, with the cause.
pub struct Context {
    pub(super) key: Key,
    /// The fields of the key that matter to the current program.
    pub(super) mask: Key,
    pub(super) table: HashTable<Entry>,
    hits: u64,
    published_hits: Arc<CachePadded<Counter>>,
    pub(super) shared: Arc<Shared>,
    pub(super) values: Values,
    raw: RawValues,
    by_host_key: FxHashMap<Box<[u8]>, Expanded>,
    /// Whether a create-info has given static values since a host's key was last not found.
    has_static_values: bool,
    pub(super) binder: Binder,
}

impl Context {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        Self {
            key: Key::default().with(Field::PROGRAM, Field::PROGRAM.none()).with(Field::TARGET, Field::TARGET.none()),
            mask: Key::NONE,
            table: HashTable::new(),
            hits: 0,
            published_hits: shared.counters.new_hits(),
            shared,
            values: Values::default(),
            raw: RawValues::default(),
            by_host_key: FxHashMap::default(),
            has_static_values: false,
            binder: Binder::default(),
        }
    }

    /// Starts recording for `submission`, the host's own rising number for a frame or a batch. Call it for each
    /// command buffer, and again after binding a pipeline or setting state without the context.
    ///
    /// The handles that follow stay valid until [`PipelineCache::completed`](super::PipelineCache::completed) reaches
    /// that number.
    pub fn begin(&mut self, submission: u64) {
        self.shared.retirement.begin(submission);
        self.binder = Binder::default();
    }

    /// Sets the shaders of the next draws or dispatches.
    #[inline]
    pub fn set_program(&mut self, program: Program) {
        self.key.set(Field::PROGRAM, program.index);
        self.mask =
            if program.is_compute { Key::default().with(Field::PROGRAM, Field::PROGRAM.none()) } else { Key::NONE };
    }

    /// Sets the numbers that never force a compile.
    #[inline]
    pub fn set_values(&mut self, values: &Values) {
        self.key.set(Field::ALPHA_TEST, values.tests_alpha().into());
        self.values = *values;
    }

    /// The numbers that were last set.
    pub fn values(&self) -> &Values {
        &self.values
    }

    /// Sets the target, the four groups of state and the static values of a create-info. The alpha test, the depth
    /// range and the point size stay as they are.
    pub fn set_state(&mut self, state: &GraphicsState) {
        self.set_target(&*state.target);
        self.set_vertex_input(&state.vertex_input);
        self.set_raster(&state.raster);
        self.set_depth_stencil(&state.depth_stencil);
        self.set_blend(&state.blend);
        self.set_static_values(&state.values);
    }

    pub(crate) fn set_static_values(&mut self, values: &Values) {
        (self.values, self.has_static_values) = (values.with_guest(&self.values), true);
    }

    /// Sets the program, the target and all the state from a compact key of the host's own. `expand` calls the
    /// setters, and runs only the first time that this context meets the key. [`Values`] are not part of it, save the
    /// static ones that [`Self::set_state`] gave.
    ///
    /// # Errors
    /// Those of `expand`, and of the state that it set. The key is then not remembered.
    pub fn set_by_key<E: From<Error>>(
        &mut self,
        key: &[u8],
        expand: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        if !self.recall(key) {
            expand(self)?;
            self.remember(key)?;
        }
        Ok(())
    }

    /// Sets what `key` stands for, and returns whether it is known.
    #[inline]
    pub(crate) fn recall(&mut self, key: &[u8]) -> bool {
        let Some(known) = self.by_host_key.get(key) else {
            self.has_static_values = false;
            return false;
        };
        (self.key, self.mask) = (known.key.with(Field::ALPHA_TEST, self.key.get(Field::ALPHA_TEST)), known.mask);
        if let Some(values) = &known.static_values {
            self.values = values.with_guest(&self.values);
        }
        true
    }

    /// Makes `key` stand for the current program and state.
    pub(crate) fn remember(&mut self, key: &[u8]) -> Result<(), Error> {
        self.checked_key()?;
        let static_values = self.has_static_values.then(|| Box::new(self.values));
        self.by_host_key.insert(key.into(), Expanded { key: self.key, mask: self.mask, static_values });
        Ok(())
    }

    /// The pipeline for the current program and state, or `None` if `miss` says to go without.
    ///
    /// The pipeline has all the dynamic state that the device offers, and setting that is left to the caller:
    /// [`Self::bind`] does it.
    ///
    /// # Errors
    /// The shaders, the layout or the state are at fault, the device lacks something, or the driver failed. The
    /// failure is remembered, so asking again is cheap.
    #[inline]
    pub fn lookup<G: Guest + ?Sized>(&mut self, guest: &G, miss: Miss) -> Result<Option<Pipeline<'_>>, Error> {
        Ok(self.find(guest, miss)?.map(|found| self.pipeline(found)))
    }

    /// Looks up the pipeline, binds it, and sets whichever dynamic state and push constants have changed. The host
    /// sets what [`Values`] leaves to it, the viewports and scissors by default, and binds the descriptors and buffers.
    ///
    /// # Errors
    /// As for [`Self::lookup`].
    ///
    /// # Safety
    /// `commands` is recording, belongs to the cache's device and is in use by no other thread. [`Self::begin`] has
    /// been called since it began.
    #[allow(unsafe_code)]
    #[inline]
    pub unsafe fn bind<G: Guest + ?Sized>(
        &mut self,
        commands: vk::CommandBuffer,
        guest: &G,
        miss: Miss,
    ) -> Result<Option<Pipeline<'_>>, Error> {
        let Some(found) = self.find(guest, miss)? else { return Ok(None) };
        if let Some(entry) = self.table.get_bucket(found.entry) {
            // SAFETY: as the caller promises.
            unsafe { self.binder.bind(&self.shared, commands, &entry.draw, found.handle, &self.values) };
        }
        Ok(Some(self.pipeline(found)))
    }

    #[inline]
    fn find<G: Guest + ?Sized>(&mut self, guest: &G, miss: Miss) -> Result<Option<Found>, Error> {
        let entry = self.position(guest);
        match entry.and_then(|entry| self.hit(entry)) {
            Some(found) => Ok(Some(found)),
            None => self.miss(entry, &|stage, question| guest.answer(stage, question), miss),
        }
    }

    /// The entry for the current key and the guest's answers.
    #[inline]
    pub(super) fn position<G: Guest + ?Sized>(&self, guest: &G) -> Option<usize> {
        let key = self.key.masked(self.mask);
        self.table.find_bucket_index(key.hash64(), |entry| entry.key == key && Plan::holds(&entry.checks, guest))
    }

    #[inline]
    pub(super) fn hit(&mut self, entry: usize) -> Option<Found> {
        let handle = self.entry(entry).draw.slot.take_handle()?;
        self.hits += 1;
        self.published_hits.set(self.hits);
        Some(Found { entry, handle, is_fallback: false })
    }

    #[inline]
    pub(super) fn entry(&self, position: usize) -> &Entry {
        self.table.get_bucket(position).expect("a position is used before the table changes")
    }

    #[inline]
    pub(super) fn pipeline(&self, found: Found) -> Pipeline<'_> {
        Pipeline { handle: found.handle, plan: &self.entry(found.entry).draw.plan, is_fallback: found.is_fallback }
    }
}

/// Records draws, and remembers the effective state that it has set.
pub(super) struct Binder {
    recorder: Recorder,
    state: Key,
}

impl Default for Binder {
    fn default() -> Self {
        Self { recorder: Recorder::default(), state: Key::NONE }
    }
}

impl Binder {
    /// # Safety
    /// As for [`Context::bind`].
    #[allow(unsafe_code)]
    pub unsafe fn bind(
        &mut self,
        shared: &Shared,
        commands: vk::CommandBuffer,
        draw: &Draw,
        handle: vk::Pipeline,
        values: &Values,
    ) {
        if self.recorder.commands != commands {
            // SAFETY: the recorder is used only here, where the caller vouches for the command buffer each time.
            *self = Self { recorder: unsafe { Recorder::new(commands) }, state: Key::NONE };
        }
        let (gpu, states, recorder, new) = (&*shared.gpu, &shared.states, &mut self.recorder, draw.state);
        recorder.bind(gpu, draw.plan.bind_point(), handle);
        recorder.push(gpu, draw.plan.runtime.as_ref(), values);
        if draw.plan.bind_point() == vk::PipelineBindPoint::COMPUTE {
            return;
        }
        let old = std::mem::replace(&mut self.state, new);
        let changed = |field| old.get(field) != new.get(field);
        if changed(Field::VERTEX_INPUT) {
            recorder.vertex_input(gpu, states.get(new));
        }
        if changed(Field::RASTER) || changed(Field::TARGET) {
            recorder.raster(gpu, states.get(new), states.get::<Target>(new).attachments.samples);
        }
        if changed(Field::DEPTH_STENCIL) {
            recorder.depth_stencil(gpu, states.get(new));
        }
        if changed(Field::BLEND) {
            recorder.blend(gpu, states.get(new));
        }
        recorder.values(gpu, values);
    }
}

//! The per-thread side of the cache: the current state, and the hit path.

use std::{ops::Deref, sync::Arc};

use ash::vk;
use crossbeam::utils::CachePadded;
use rustc_hash::FxHashMap;

use super::{
    Miss, Shared,
    binder::Binder,
    checks::Guest,
    draw::Draw,
    key::{Field, Key},
    plan::{Plan, Program},
    select::RawValues,
    statistics::Counter,
    table::Table,
};
use crate::{
    model::{Error, Values},
    vulkan::GraphicsState,
};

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

/// What a host's key stands for.
struct Expanded {
    key: Key,
    mask: Key,
    static_values: Option<Box<Values>>,
}

/// A ready pipeline, by its entry in the table.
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
    pub(super) table: Table<Draw>,
    hits: u64,
    published_hits: Arc<CachePadded<Counter>>,
    pub(super) shared: Arc<Shared>,
    pub(super) values: Values,
    pub(super) raw: RawValues,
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
            table: Table::new(),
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
    /// command buffer, and again after binding a pipeline or setting state without the context, and wherever
    /// Vulkan forgets all state: after `vkCmdExecuteCommands`, and at each subpass of a multiview render pass.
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
    #[inline(always)]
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
        // SAFETY: as the caller promises.
        Ok(Some(unsafe { self.bind_found(commands, found) }))
    }

    /// # Safety
    /// As for [`Self::bind`].
    #[allow(unsafe_code)]
    #[inline(always)]
    pub(super) unsafe fn bind_found(&mut self, commands: vk::CommandBuffer, found: Found) -> Pipeline<'_> {
        let draw = self.table.get(found.entry);
        // SAFETY: as the caller promises.
        unsafe { self.binder.bind(&self.shared, commands, draw, found.handle, &self.values) };
        self.pipeline(found)
    }

    #[inline(always)]
    fn find<G: Guest + ?Sized>(&mut self, guest: &G, miss: Miss) -> Result<Option<Found>, Error> {
        let entry = self.position(guest);
        match entry.and_then(|entry| self.hit(entry)) {
            Some(found) => Ok(Some(found)),
            None => self.miss(entry, &|stage, question| guest.answer(stage, question), miss),
        }
    }

    /// The entry for the current key and the guest's answers.
    #[inline(always)]
    pub(super) fn position<G: Guest + ?Sized>(&self, guest: &G) -> Option<usize> {
        self.table.find(
            self.key.masked(self.mask),
            #[inline(always)]
            |checks| checks.hold(guest),
        )
    }

    #[inline(always)]
    pub(super) fn hit(&mut self, entry: usize) -> Option<Found> {
        let handle = self.table.get(entry).slot.take_handle()?;
        self.hits += 1;
        self.published_hits.set(self.hits);
        Some(Found { entry, handle, is_fallback: false })
    }

    #[inline(always)]
    pub(super) fn pipeline(&self, found: Found) -> Pipeline<'_> {
        Pipeline { handle: found.handle, plan: &self.table.get(found.entry).plan, is_fallback: found.is_fallback }
    }
}

//! The ways to make a pipeline, from cheapest to dearest: a link, driver data, a compile.

use std::sync::Arc;

use ash::vk::{self, Handle};
use smallvec::SmallVec;

use super::{
    Shared,
    family::Family,
    pipelines::{Effort, Object, PipelineSlot},
    slot::Status,
};
use crate::{
    model::{Error, Id, Part, Raster, Target},
    vulkan::{Created, DriverCache, FixedState, PipelineObject, Request, StageCode, StageInfo},
    workers::Priority,
};

/// A pipeline is set aside once this many processes have died in the driver with it, all but the first with no other
/// background work in the driver.
pub(super) const STRIKES: u32 = 2;

type Made = Result<Option<PipelineObject>, Error>;

/// A link has strikes of its own: a pipeline whose compile crashes may link, and the reverse.
fn link_id(slot: &PipelineSlot) -> Id {
    Id::of_pair(slot.id, slot.id)
}

impl Shared {
    /// The caller holds the slot's claim.
    pub fn build(self: &Arc<Self>, slot: &PipelineSlot, effort: Effort, priority: Priority) -> Made {
        let Some(family) = slot.family.as_ref().filter(|family| !family.stages.is_empty()) else {
            return Ok(self.create(slot, &[], None, true)?.map(|created| created.object));
        };
        // A kill looks like a crash, so a draw is never refused: it only does without the stored data.
        let is_set_aside = self.is_set_aside(slot.id);
        if is_set_aside && priority.is_background() {
            return Ok(None);
        }
        // Background work that must compile anyway goes straight to the final pipeline.
        let is_final = priority.is_background() && effort == Effort::Compile && self.config.optimize;
        let links = self.can_link(slot, family) && !is_final && !self.is_set_aside(link_id(slot));
        let libraries = if links && !priority.is_background() { Some(self.libraries(slot, family)?) } else { None };

        if let Some(libraries) = libraries.as_ref().filter(|libraries| libraries.iter().all(|it| it.is_ready()))
            && let Some(linked) = self.link(slot, family, libraries, effort, priority)?
        {
            return Ok(Some(linked));
        }
        let _alone = (slot.part != Part::Whole && effort == Effort::Compile).then(|| family.compiling.lock());
        if !is_set_aside && let Some(loaded) = self.load(slot, family, effort, priority)? {
            return Ok(Some(loaded));
        }
        if links {
            let libraries = libraries.map_or_else(|| self.libraries(slot, family), Ok)?;
            return self.link(slot, family, &libraries, effort, priority);
        }
        if effort == Effort::Compile { self.compile(slot, family, priority) } else { Ok(None) }
    }

    /// Replaces the slot's linked pipeline with one that is compiled whole.
    pub fn optimize(&self, slot: &PipelineSlot) -> Result<(), Error> {
        let Some(family) = &slot.family else { return Ok(()) };
        if !matches!(slot.slot.status(), Status::Ready(object) if object.is_linked()) || self.is_set_aside(slot.id) {
            return Ok(());
        }
        let whole = match self.load(slot, family, Effort::Load, Priority::Optimize)? {
            None => self.compile(slot, family, Priority::Optimize)?,
            loaded => loaded,
        };
        let whole = whole.map(|object| (object.handle.as_raw(), Arc::new(object)));
        if let Some(linked) = whole.and_then(|whole| slot.slot.replace(|old| old.is_linked(), Some(whole))) {
            self.retirement.retire(linked);
            self.counters.optimized.add(1);
        }
        Ok(())
    }

    pub fn can_link(&self, slot: &PipelineSlot, family: &Family) -> bool {
        // A library that discards everything cannot be linked with a fragment stage.
        self.gpu.links
            && slot.part == Part::Whole
            && !family.is_compute()
            && !self.states.get::<Raster>(slot.fixed).discard
    }

    fn is_set_aside(&self, id: Id) -> bool {
        self.store.as_ref().is_some_and(|store| store.strikes(id) >= STRIKES)
    }

    /// The two shader libraries of a whole pipeline, the one with more code first.
    pub fn libraries(&self, slot: &PipelineSlot, family: &Family) -> Result<[Arc<PipelineSlot>; 2], Error> {
        let [before, fragment] = self.library_families(family)?;
        let slots =
            [self.slot(Part::PreRaster, before, slot.fixed)?.0, self.slot(Part::Fragment, fragment, slot.fixed)?.0];
        let [first, second] = slots;
        Ok(if before.spirv_bytes() >= fragment.spirv_bytes() { [first, second] } else { [second, first] })
    }

    fn link(
        self: &Arc<Self>,
        slot: &PipelineSlot,
        family: &Arc<Family>,
        shaders: &[Arc<PipelineSlot>; 2],
        effort: Effort,
        priority: Priority,
    ) -> Made {
        // The smaller library compiles on a worker while this thread takes the larger.
        if effort == Effort::Compile && !shaders[0].is_ready() {
            self.enqueue(&shaders[1], priority);
        }
        let mut objects: Vec<Object> = Vec::with_capacity(4);
        for library in shaders {
            library.take_handle();
            let Some(object) = self.obtain(library, effort, priority)? else { return Ok(None) };
            objects.push(object);
        }
        self.watched(link_id(slot), priority, || {
            for part in [Part::VertexInput, Part::Output] {
                let library = self.slot(part, family, slot.fixed)?.0;
                library.take_handle();
                // These hold no shader, so any effort covers them.
                objects.extend(self.obtain(&library, Effort::Compile, priority)?);
            }
            let _span = tracing::debug_span!("link", pipeline = %slot.id).entered();
            let linked = self.gpu.link(objects, &family.layout)?;
            self.gpu.name(linked.handle, || format!("{} linked", self.describe(family)));
            self.counters.linked.add(1);
            Ok(Some(linked))
        })
    }

    /// Where compiling can be forbidden, any segment with the family in it is worth a try. Elsewhere a try that
    /// misses would compile into a segment that is never saved again, so only the exact pipeline's will do.
    pub fn place(&self, slot: &PipelineSlot, family: &Family) -> Id {
        if self.gpu.can_probe { family.id } else { slot.id }
    }

    fn load(&self, slot: &PipelineSlot, family: &Family, effort: Effort, priority: Priority) -> Made {
        let from_disk = effort >= Effort::Load;
        if !from_disk && !self.gpu.can_probe {
            return Ok(None);
        }
        for segment in self.segments.holding(self.place(slot, family), family, from_disk) {
            let Some(cache) = self.segments.driver_cache(&segment, from_disk) else { continue };
            let _span = tracing::debug_span!("load", pipeline = %slot.id).entered();
            let identifiers = family
                .stages
                .iter()
                .map(|stage| stage.module().identifier.get().map(|name| StageCode::Identifier(name)));
            let create = |codes: &[StageCode<'_>], may_compile| {
                self.watched(slot.id, priority, || self.create(slot, codes, Some(&cache), may_compile))
            };
            // A library made from identifiers could only be linked with compiling forbidden, which a driver may refuse.
            let created = match identifiers.collect::<Option<SmallVec<[_; 5]>>>().filter(|_| slot.part == Part::Whole) {
                Some(codes) => create(&codes, false),
                None => self.with_words(family, |codes| create(codes, !self.gpu.can_probe)),
            };
            match created {
                Ok(Some(created)) => return Ok(Some(self.counted(created.object, created.compiled.unwrap_or(false)))),
                Ok(None) => {}
                // The stored data may be what the driver objects to, so a compile still gets its turn.
                Err(error @ Error::Driver { .. }) => self.problems.report(error),
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    fn compile(&self, slot: &PipelineSlot, family: &Family, priority: Priority) -> Made {
        let _span = tracing::debug_span!("compile", pipeline = %slot.id, part = ?slot.part).entered();
        let _time = self.counters.compiling_ns.time();
        let (segment, cache) = self.segments.open(slot.part)?;
        let created = self.with_words(family, |codes| {
            for (stage, code) in family.stages.iter().zip(codes) {
                if let (StageCode::Words(words), None) = (code, stage.module().identifier.get())
                    && let Some(identifier) = self.gpu.identify(words)
                {
                    stage.module().identifier.get_or_init(|| identifier);
                }
            }
            self.watched(slot.id, priority, || self.create(slot, codes, Some(&cache), true))
        })?;
        let refused = Error::Driver { call: "creating a pipeline", result: vk::Result::PIPELINE_COMPILE_REQUIRED };
        let created = created.ok_or(refused)?;
        self.segments.add(&segment, self.place(slot, family), family);
        Ok(Some(self.counted(created.object, created.compiled.unwrap_or(true))))
    }

    fn counted(&self, object: PipelineObject, compiled: bool) -> PipelineObject {
        if compiled { &self.counters.compiled } else { &self.counters.loaded }.add(1);
        object
    }

    fn with_words<R>(
        &self,
        family: &Family,
        call: impl FnOnce(&[StageCode<'_>]) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let words = family.stages.iter().map(|stage| self.shaders.words(&stage.variant, stage.index));
        let words = words.collect::<Result<SmallVec<[_; 5]>, _>>()?;
        call(&words.iter().map(|words| StageCode::Words(words)).collect::<SmallVec<[_; 5]>>())
    }

    /// Leaves a trace on disk for the length of the call, so that the next start knows what the driver died of. What
    /// was in the driver at a death then goes in alone, which tells the culprit from the bystanders.
    /// A draw does not take turns, as it would then wait for background work.
    fn watched<T>(
        &self,
        id: Id,
        priority: Priority,
        call: impl FnOnce() -> Result<Option<T>, Error>,
    ) -> Result<Option<T>, Error> {
        let Some(store) = &self.store else { return call() };
        let is_suspect = store.strikes(id) > 0;
        let turn =
            || if is_suspect { (Some(self.in_driver.write()), None) } else { (None, Some(self.in_driver.read())) };
        let _turn = priority.is_background().then(turn);
        let watch = store.watch(id);
        let made = call();
        drop(watch);
        if is_suspect && matches!(made, Ok(Some(_))) {
            store.acquit(id);
        }
        made
    }

    fn create(
        &self,
        slot: &PipelineSlot,
        codes: &[StageCode<'_>],
        cache: Option<&DriverCache>,
        may_compile: bool,
    ) -> Result<Option<Created>, Error> {
        let (states, key) = (&self.states, slot.fixed);
        let stages = slot.family.iter().flat_map(|family| &family.stages).zip(codes);
        let stages: SmallVec<[_; 5]> = stages
            .filter(|(stage, _)| states.get::<Raster>(key).reaches(stage.module().stage))
            .map(|(stage, &code)| StageInfo {
                stage: stage.module().stage,
                entry_point: &stage.module().entry_point,
                code,
                constants: &stage.constants,
                subgroup_size: stage.subgroup_size,
                full_subgroups: stage.full_subgroups,
            })
            .collect();
        let target: &Target = states.get(key);
        let render_pass = target.subpass.as_ref().map(|(pass, _)| self.render_passes.get(pass)).transpose()?;
        let state = FixedState {
            vertex_input: states.get(key),
            raster: states.get(key),
            depth_stencil: states.get(key),
            blend: states.get(key),
            target,
            render_pass: render_pass.unwrap_or_default(),
        };
        let layout = slot.family.as_ref().map(|family| &*family.layout);
        let created =
            self.gpu.create(&Request { part: slot.part, stages: &stages, layout, state, cache, may_compile })?;
        if let (Some(created), Some(family)) = (&created, &slot.family) {
            self.gpu.name(created.object.handle, || format!("{} {:?}", self.describe(family), slot.part));
        }
        Ok(created)
    }

    /// The start of each shader's identity, which is also the start of its dumped files' names.
    fn describe(&self, family: &Family) -> String {
        let shaders =
            family.stages.iter().map(|stage| format!(" {:.8}", self.shaders.get(stage.variant.shader).id.to_string()));
        shaders.fold("vkiln".to_owned(), |name, shader| name + &shader)
    }
}

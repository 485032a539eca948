//! Contexts, and the three ways to give them state: a create-info, interned numbers, or a key of the host's own.

use std::{ffi::c_void, mem::MaybeUninit, sync::Arc};

use super::{
    VkilnAnswerFn, VkilnCache, VkilnProgram,
    arguments::{bytes, create, destroy, given, sized},
    guest::Callback,
    names::*,
    status::{Failure, Outcome, VkilnResult, guard, guard_value},
};
use crate::{
    AlphaTest, Blend, Context, DepthRange, DepthStencil, GraphicsState, HostObjects, Interned, Program, Raster,
    StateGroups, Target, Values, VertexInput,
};

/// Parts of a `VkGraphicsPipelineCreateInfo` that can be read on their own: `VKILN_STATE_*` bits.
pub type VkilnStateGroups = u32;

/// `renderPass` and `subpass`, or `VkPipelineRenderingCreateInfo`, and `rasterizationSamples`.
pub const VKILN_STATE_TARGET: VkilnStateGroups = 1;
/// `pVertexInputState`.
pub const VKILN_STATE_VERTEX_INPUT: VkilnStateGroups = 2;
/// The input assembly, tessellation, viewport, rasterization and multisample states.
pub const VKILN_STATE_RASTER: VkilnStateGroups = 4;
/// `pDepthStencilState`.
pub const VKILN_STATE_DEPTH_STENCIL: VkilnStateGroups = 8;
/// `pColorBlendState`.
pub const VKILN_STATE_BLEND: VkilnStateGroups = 16;
/// All but the stages and the layout.
pub const VKILN_STATE_ALL: VkilnStateGroups = 31;

const _: () = assert!(VKILN_STATE_ALL == StateGroups::all().bits());

/// What a host keeps in place of a `VkPipeline`: a program and its state, as numbers from `vkiln_intern`.
///
/// Start from zeros, which are the default state. Members may be mixed between the draws of one cache.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct VkilnDraw {
    /// The shaders. With a compute program, leave the other members 0.
    pub program: VkilnProgram,
    /// What is drawn into.
    pub target: u32,
    /// How vertices are read.
    pub vertex_input: u32,
    /// How primitives are assembled and rasterized.
    pub raster: u32,
    /// The depth and stencil tests.
    pub depth_stencil: u32,
    /// How colours reach the attachments.
    pub blend: u32,
    /// The static values of all the groups: viewport, scissor, line width, depth bias and bounds, stencil numbers and
    /// blend constants, unless `pDynamicState` lists them. They never force a compile.
    pub static_values: u32,
}

/// What a cache shares with its contexts, for C alone.
pub(super) struct Tables {
    pub objects: HostObjects,
    /// By [`VkilnDraw::static_values`]. Games have few, so a search finds an equal one. Two threads may each
    /// add the same, which only costs its bytes.
    static_values: boxcar::Vec<Values>,
}

impl Default for Tables {
    fn default() -> Self {
        Self { objects: HostObjects::default(), static_values: boxcar::vec![Values::default()] }
    }
}

impl Tables {
    fn values(&self, number: u32) -> Outcome<Values> {
        let values = self.static_values.get(number as usize).copied();
        values.ok_or_else(|| Failure::invalid(format!("static_values {number} is not of this cache")))
    }

    fn intern_values(&self, values: Values) -> u32 {
        let known = self.static_values.iter().find(|&(_, &known)| known == values);
        known.map_or_else(|| self.static_values.push(values), |(index, _)| index) as u32
    }

    /// # Safety
    /// The contract.
    unsafe fn read(
        &self,
        state: &mut GraphicsState,
        info: Option<&VkGraphicsPipelineCreateInfo<'_>>,
        bits: VkilnStateGroups,
    ) -> Outcome<StateGroups> {
        let unknown = || Failure::invalid(format!("{bits:#x} is not a set of VKILN_STATE_* bits"));
        let groups = StateGroups::from_bits(bits).ok_or_else(unknown)?;
        // SAFETY: the contract.
        unsafe { self.objects.update_state(state, given("info", info)?, groups) }?;
        Ok(groups)
    }
}

/// Checks some groups of a create-info's state, and puts their numbers into `draw`. Its other members stay.
///
/// A null pointer gives that group's default. `pDynamicState` may list the nine states of Vulkan 1.0, which the host
/// then goes on setting. Give all other state as static: the cache makes it dynamic where the device can.
/// A pointer that Vulkan ignores because of the target or of rasterizer discard is ignored where that group is read too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_intern(
    cache: Option<&VkilnCache>,
    info: Option<&VkGraphicsPipelineCreateInfo<'_>>,
    groups: VkilnStateGroups,
    draw: Option<&mut VkilnDraw>,
) -> VkilnResult {
    guard(|| {
        let (VkilnCache { cache, tables, .. }, draw) = (given("cache", cache)?, given("draw", draw)?);
        let kept = if groups == VKILN_STATE_ALL { 0 } else { draw.static_values };
        let mut state = GraphicsState { values: tables.values(kept)?, ..GraphicsState::default() };
        // SAFETY: the contract.
        let groups = unsafe { tables.read(&mut state, info, groups) }?;
        let mut new = *draw;
        for group in groups {
            match group {
                StateGroups::TARGET => new.target = cache.intern(&*state.target)?.to_raw(),
                StateGroups::VERTEX_INPUT => new.vertex_input = cache.intern(&state.vertex_input)?.to_raw(),
                StateGroups::RASTER => new.raster = cache.intern(&state.raster)?.to_raw(),
                StateGroups::DEPTH_STENCIL => new.depth_stencil = cache.intern(&state.depth_stencil)?.to_raw(),
                _ => new.blend = cache.intern(&state.blend)?.to_raw(),
            }
        }
        *draw = VkilnDraw { static_values: tables.intern_values(state.values), ..new };
        Ok(())
    })
}

/// One recording thread's current program and state, and the draws that it has seen.
pub struct VkilnContext {
    pub(super) context: Context,
    pub(super) guest: Callback,
    /// The number of the current static values, if they came from a `VkilnDraw`.
    static_values: Option<u32>,
    /// Kept for its memory.
    scratch: GraphicsState,
    tables: Arc<Tables>,
}

impl VkilnContext {
    /// The same context, for a host's Rust code.
    pub fn as_rust(&mut self) -> &mut Context {
        self.static_values = None;
        &mut self.context
    }

    pub(super) fn select(&mut self, draw: &VkilnDraw) -> Outcome {
        self.context.set_static_values(&self.tables.values(draw.static_values)?);
        self.static_values = Some(draw.static_values);
        let context = &mut self.context;
        context.set_program(Program::from_raw(draw.program));
        context.set_target(Interned::<Target>::from_raw(draw.target));
        context.set_vertex_input(Interned::<VertexInput>::from_raw(draw.vertex_input));
        context.set_raster(Interned::<Raster>::from_raw(draw.raster));
        context.set_depth_stencil(Interned::<DepthStencil>::from_raw(draw.depth_stencil));
        context.set_blend(Interned::<Blend>::from_raw(draw.blend));
        Ok(())
    }

    /// Does the same with any `draw`, and returns true, if it keeps the static values and has no unusual number.
    #[inline(always)]
    pub(super) fn select_quickly(&mut self, draw: Option<&VkilnDraw>) -> bool {
        let Some(it) = draw else { return true };
        self.static_values == Some(it.static_values)
            && self
                .context
                .set_small_numbers(it.program, [it.target, it.vertex_input, it.raster, it.depth_stencil, it.blend])
    }
}

/// Runs an exported function that changes a context.
fn change(context: Option<&mut VkilnContext>, act: impl FnOnce(&mut VkilnContext) -> Outcome) -> VkilnResult {
    guard(|| act(given("context", context)?))
}

/// Makes a context for one recording thread.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_context_create(
    cache: Option<&VkilnCache>,
    context: Option<&mut MaybeUninit<*mut VkilnContext>>,
) -> VkilnResult {
    create("context", context, || {
        let VkilnCache { cache, tables, .. } = given("cache", cache)?;
        let (guest, static_values, scratch) = Default::default();
        Ok(VkilnContext { context: cache.context(), guest, static_values, scratch, tables: tables.clone() })
    })
}

/// Frees a context.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_context_destroy(context: *mut VkilnContext) {
    // SAFETY: the contract.
    unsafe { destroy(context) }
}

/// Starts recording for `submission`, the host's own rising number for a frame or a batch. Call it for each command
/// buffer, and again after binding a pipeline or setting the cache's state without the context. Vulkan also forgets all
/// state after `vkCmdExecuteCommands`, and at the start of each subpass with multiview.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_begin(context: Option<&mut VkilnContext>, submission: u64) -> VkilnResult {
    guard(|| given("context", context).map(|it| it.context.begin(submission)))
}

/// Sets who answers for the guest at this context's lookups. At first nobody does, which is enough for SPIR-V.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_set_guest(
    context: Option<&mut VkilnContext>,
    answer: VkilnAnswerFn,
    user: *mut c_void,
) -> VkilnResult {
    guard(|| given("context", context).map(|it| it.guest = Callback { answer, user }))
}

/// Sets the program and all the state.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_set_draw(context: Option<&mut VkilnContext>, draw: Option<&VkilnDraw>) -> VkilnResult {
    change(context, |it| it.select(given("draw", draw)?))
}

/// Sets the program.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_set_program(context: Option<&mut VkilnContext>, program: VkilnProgram) -> VkilnResult {
    guard(|| given("context", context).map(|it| it.context.set_program(Program::from_raw(program))))
}

/// Sets some groups of state straight from a create-info, which is read as by `vkiln_intern`. State that the device
/// refuses fails the next lookup. After an error here, lookups fail until those groups are set again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_set_state(
    context: Option<&mut VkilnContext>,
    info: Option<&VkGraphicsPipelineCreateInfo<'_>>,
    groups: VkilnStateGroups,
) -> VkilnResult {
    change(context, |VkilnContext { context, static_values, scratch, tables, .. }| {
        (scratch.values, *static_values) = (*context.values(), None);
        // SAFETY: the contract.
        let read = unsafe { tables.read(scratch, info, groups) };
        macro_rules! set {
            ($($group:ident $setter:ident $value:expr;)*) => {$(
                match (groups & $group != 0, read.is_ok()) {
                    (false, _) => {}
                    (true, true) => context.$setter($value),
                    (true, false) => context.$setter(Interned::from_raw(u32::MAX)),
                }
            )*};
        }
        set! {
            VKILN_STATE_TARGET set_target &*scratch.target;
            VKILN_STATE_VERTEX_INPUT set_vertex_input &scratch.vertex_input;
            VKILN_STATE_RASTER set_raster &scratch.raster;
            VKILN_STATE_DEPTH_STENCIL set_depth_stencil &scratch.depth_stencil;
            VKILN_STATE_BLEND set_blend &scratch.blend;
        }
        read.map(|_| context.set_static_values(&scratch.values))
    })
}

/// Guest state that acts through shaders of the built-in Maxwell front end, and never forces a compile.
#[repr(C)]
pub struct VkilnValues {
    /// `sizeof(VkilnValues)`.
    pub size: u32,
    /// Whether fragments are dropped when their first colour's alpha fails a comparison.
    pub alpha_test: VkBool32,
    /// The comparison.
    pub alpha_compare: VkCompareOp,
    /// What the alpha is compared with.
    pub alpha_reference: f32,
    /// Whether depth in the guest's clip space starts at -w, as in OpenGL.
    pub negative_one_to_one: VkBool32,
    /// The size of points whose shader writes none. 0 means 1.
    pub point_size: f32,
}

/// Sets them for the next draws. They are no part of a `VkilnDraw` or of a key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_set_values(
    context: Option<&mut VkilnContext>,
    values: *const VkilnValues,
) -> VkilnResult {
    change(context, |VkilnContext { context, .. }| {
        // SAFETY: the contract.
        let new = unsafe { sized(values) }?;
        let compares = (VkCompareOp::NEVER..=VkCompareOp::ALWAYS).contains(&new.alpha_compare);
        if new.alpha_test != 0 && !compares {
            return Err(Failure::invalid(format!("{} is no VkCompareOp", new.alpha_compare.as_raw())));
        }
        let test = AlphaTest { compare: new.alpha_compare, reference: new.alpha_reference };
        context.set_values(&Values {
            alpha_test: (new.alpha_test != 0).then_some(test),
            depth_range: if new.negative_one_to_one != 0 {
                DepthRange::NegativeOneToOne
            } else {
                DepthRange::ZeroToOne
            },
            point_size: if new.point_size == 0.0 { 1.0 } else { new.point_size },
            ..*context.values()
        });
        Ok(())
    })
}

/// Sets the program and all the state from a compact key of the host's own, and says whether this context knows it.
/// If not, set them and call `vkiln_remember_key`. Every byte of a key counts, so it must have no padding.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_set_by_key(
    context: Option<&mut VkilnContext>,
    key: *const c_void,
    size: usize,
) -> VkBool32 {
    let is_known = guard_value(false, || {
        let it = given("context", context)?;
        it.static_values = None;
        // SAFETY: the contract.
        Ok(it.context.recall(unsafe { bytes("key", key, size) }?))
    });
    is_known.into()
}

/// Makes a key stand for the current program and state, unless one of them is at fault.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_remember_key(
    context: Option<&mut VkilnContext>,
    key: *const c_void,
    size: usize,
) -> VkilnResult {
    change(context, |VkilnContext { context, .. }| {
        // From C, the values that are left from an earlier draw are static ones too.
        let values = *context.values();
        context.set_static_values(&values);
        // SAFETY: the contract.
        Ok(context.remember(unsafe { bytes("key", key, size) }?)?)
    })
}

//! Looking up and binding pipelines, and what to do when one is not ready.

use std::{
    mem::MaybeUninit,
    ptr,
    sync::LazyLock,
    time::{Duration, Instant},
};

use ash::vk::Handle;

use super::{
    VkilnContext, VkilnDraw, VkilnPlan, VkilnProgram,
    arguments::{Out, create, destroy, given},
    device::handle,
    names::*,
    status::{
        Outcome,
        VkilnResult::{self, VKILN_NOT_READY, VKILN_OK},
        guard_code, guard_value,
    },
};
use crate::{Context, Guest, Miss, Pipeline, Plan, Program, Requested, Ticket};

/// What a draw does when its pipeline is not ready. In every case it is built, so a later draw finds it.
pub type VkilnMiss = u64;

/// Wait for it, ahead of all other work. The picture is always right.
pub const VKILN_MISS_WAIT: VkilnMiss = 0;
/// Go without. Never choose this for something that the game draws only once.
pub const VKILN_MISS_SKIP: VkilnMiss = 1;
// The two low bits are the kind. Above them are nanoseconds from `EPOCH`, or a program.
const DEADLINE: u64 = 2;
const FALLBACK: u64 = 3;

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Wait until this many nanoseconds after this call, then go without. One deadline can serve a whole frame.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_miss_deadline(from_now_ns: u64) -> VkilnMiss {
    (EPOCH.elapsed().as_nanos() as u64).saturating_add(from_now_ns).min(u64::MAX >> 2) << 2 | DEADLINE
}

/// Use this program in the same state instead, and wait for that if need be.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_miss_fallback(program: VkilnProgram) -> VkilnMiss {
    u64::from(program) << 2 | FALLBACK
}

fn policy(miss: VkilnMiss) -> Miss {
    match miss & 3 {
        VKILN_MISS_WAIT => Miss::Wait,
        VKILN_MISS_SKIP => Miss::Skip,
        FALLBACK => Miss::Fallback(Program::from_raw((miss >> 2) as u32)),
        _ => EPOCH.checked_add(Duration::from_nanos(miss >> 2)).map_or(Miss::Wait, Miss::Deadline),
    }
}

/// A pipeline to draw with.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct VkilnPipeline {
    /// The handle. It is valid for the submissions that have begun, so ask again at each draw.
    pub handle: VkPipeline,
    /// Its layout and bindings. They are valid while the cache, and the context or ticket that gave them, both live.
    pub plan: *const VkilnPlan,
    /// Whether it is that of the fallback program.
    pub is_fallback: VkBool32,
}

fn for_c(plan: &Plan) -> *const VkilnPlan {
    ptr::from_ref(plan).cast()
}

#[inline(always)]
fn deliver(found: Option<Pipeline<'_>>, out: Out<'_, VkilnPipeline>) -> VkilnResult {
    if let Some(out) = out {
        out.write(match found {
            Some(it) => {
                VkilnPipeline { handle: it.handle(), plan: for_c(it.plan()), is_fallback: it.is_fallback().into() }
            }
            None => VkilnPipeline::default(),
        });
    }
    if found.is_some() { VKILN_OK } else { VKILN_NOT_READY }
}

/// The context with `draw` selected, and its guest. Being `dyn`, that leaves the probe for a `Callback` to the hit, into
/// which it is then inlined.
fn selected<'a>(
    context: Option<&'a mut VkilnContext>,
    draw: Option<&VkilnDraw>,
) -> Outcome<(&'a mut Context, &'a dyn Guest)> {
    let it = given("context", context)?;
    draw.map_or(Ok(()), |draw| it.select(draw))?;
    Ok((&mut it.context, &it.guest))
}

/// A lookup, and a bind if `binds`, for all but the plainest hits. Being `extern`, it needs no landing pad there.
///
/// # Safety
/// The contract.
#[inline(never)]
unsafe extern "C" fn find_in_full(
    context: Option<&mut VkilnContext>,
    draw: Option<&VkilnDraw>,
    miss: VkilnMiss,
    pipeline: Out<'_, VkilnPipeline>,
    commands: VkCommandBuffer,
    binds: bool,
) -> VkilnResult {
    guard_code(|| {
        let (context, guest) = selected(context, draw)?;
        let found = match binds {
            // SAFETY: the contract.
            true => unsafe { context.bind(handle("commands", commands)?, guest, policy(miss)) },
            false => context.lookup(guest, policy(miss)),
        };
        Ok(deliver(found?, pipeline))
    })
}

/// Takes the place of `vkCmdBindPipeline`: finds the pipeline, binds it, and sets whichever of its dynamic state has
/// changed. A hit takes no lock and allocates nothing.
///
/// `draw` becomes the context's program and state, or is null to keep them. `pipeline` may be null. Draw only after
/// `VKILN_OK`: `VKILN_NOT_READY` means that `miss` went without. An error is remembered, so asking again is cheap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_bind(
    mut context: Option<&mut VkilnContext>,
    commands: VkCommandBuffer,
    draw: Option<&VkilnDraw>,
    miss: VkilnMiss,
    pipeline: Option<&mut MaybeUninit<VkilnPipeline>>,
) -> VkilnResult {
    // SAFETY: the contract.
    unsafe {
        // As in `look_up_unasked`.
        if let Some(it) = &mut context
            && !commands.is_null()
            && it.select_quickly(draw)
            && let Some(found) = it.context.bind_ready(commands, &it.guest)
        {
            return deliver(Some(found), pipeline);
        }
        find_in_full(context, draw, miss, pipeline, commands, true)
    }
}

/// Only finds the pipeline. Binding it and setting `vkiln_dynamic_states` is left to the caller.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_lookup(
    context: Option<&mut VkilnContext>,
    draw: Option<&VkilnDraw>,
    miss: VkilnMiss,
    pipeline: Option<&mut MaybeUninit<VkilnPipeline>>,
) -> VkilnResult {
    let asks = context.as_ref().is_some_and(|it| it.guest.answer.is_some());
    if asks { look_up_asking(context, draw, miss, pipeline) } else { look_up_unasked(context, draw, miss, pipeline) }
}

#[inline(never)]
extern "C" fn look_up_unasked(
    mut context: Option<&mut VkilnContext>,
    draw: Option<&VkilnDraw>,
    miss: VkilnMiss,
    pipeline: Out<'_, VkilnPipeline>,
) -> VkilnResult {
    // A hit indexes only with numbers that were checked when its entry was made, so it needs no guard. `catch_unwind`
    // is not reliably inlined, and would double its cost.
    if let Some(it) = &mut context
        && it.select_quickly(draw)
        && let Some(found) = it.context.ready_unasked()
    {
        return deliver(Some(found), pipeline);
    }
    look_up_asking(context, draw, miss, pipeline)
}

#[inline(never)]
extern "C" fn look_up_asking(
    mut context: Option<&mut VkilnContext>,
    draw: Option<&VkilnDraw>,
    miss: VkilnMiss,
    pipeline: Out<'_, VkilnPipeline>,
) -> VkilnResult {
    if let Some(it) = &mut context
        && it.select_quickly(draw)
        && let Some(found) = it.context.ready(&it.guest)
    {
        return deliver(Some(found), pipeline);
    }
    // SAFETY: it binds nothing.
    unsafe { find_in_full(context, draw, miss, pipeline, VkCommandBuffer::null(), false) }
}

/// A draw whose pipeline may still be compiling. It keeps the program, the state and the guest's answers as they were
/// when it was taken, and may go to the thread that records.
pub struct VkilnTicket(Ticket);

/// Takes a ticket, and starts the compile. It never waits for the driver's compiler.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_ticket(
    context: Option<&mut VkilnContext>,
    draw: Option<&VkilnDraw>,
    ticket: Option<&mut MaybeUninit<*mut VkilnTicket>>,
) -> VkilnResult {
    create("ticket", ticket, || {
        let (context, guest) = selected(context, draw)?;
        Ok(VkilnTicket(context.ticket(guest)?))
    })
}

/// Gives the pipeline as cheaply as `vkiln_lookup` if it is ready, and otherwise `VKILN_NOT_READY` and a ticket.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_request(
    context: Option<&mut VkilnContext>,
    draw: Option<&VkilnDraw>,
    pipeline: Option<&mut MaybeUninit<VkilnPipeline>>,
    ticket: Option<&mut MaybeUninit<*mut VkilnTicket>>,
) -> VkilnResult {
    guard_code(|| {
        let ticket = given("ticket", ticket)?.write(ptr::null_mut());
        let (context, guest) = selected(context, draw)?;
        Ok(match context.request(guest)? {
            Requested::Ready(ready) => deliver(Some(ready), pipeline),
            Requested::Pending(pending) => {
                *ticket = Box::into_raw(Box::new(VkilnTicket(*pending)));
                deliver(None, pipeline)
            }
        })
    })
}

/// The layout and the bindings, which are known before the pipeline is.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_ticket_plan(ticket: Option<&VkilnTicket>) -> *const VkilnPlan {
    guard_value(ptr::null(), || Ok(for_c(given("ticket", ticket)?.0.plan())))
}

/// Whether the pipeline is ready.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_ticket_is_ready(ticket: Option<&VkilnTicket>) -> VkBool32 {
    guard_value(false, || Ok(given("ticket", ticket)?.0.is_ready())).into()
}

/// Waits for the pipeline, ahead of all other work. `UINT64_MAX` never times out, and may build it on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_ticket_wait(
    ticket: Option<&VkilnTicket>,
    timeout_ns: u64,
    pipeline: Option<&mut MaybeUninit<VkilnPipeline>>,
) -> VkilnResult {
    guard_code(|| {
        let VkilnTicket(ticket) = given("ticket", ticket)?;
        let deadline = Instant::now().checked_add(Duration::from_nanos(timeout_ns)).filter(|_| timeout_ns < u64::MAX);
        let found = deadline.map_or_else(|| ticket.wait().map(Some), |deadline| ticket.wait_until(deadline));
        Ok(deliver(found?, pipeline))
    })
}

/// Waits for the pipeline, and binds it as `vkiln_bind` would have when the ticket was taken.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_bind_ticket(
    context: Option<&mut VkilnContext>,
    commands: VkCommandBuffer,
    ticket: Option<&VkilnTicket>,
    pipeline: Option<&mut MaybeUninit<VkilnPipeline>>,
) -> VkilnResult {
    guard_code(|| {
        let (it, VkilnTicket(ticket)) = (given("context", context)?, given("ticket", ticket)?);
        // SAFETY: the contract.
        Ok(deliver(Some(unsafe { it.context.bind_ticket(handle("commands", commands)?, ticket) }?), pipeline))
    })
}

/// Frees a ticket. Its compile goes on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_ticket_destroy(ticket: *mut VkilnTicket) {
    // SAFETY: the contract.
    unsafe { destroy(ticket) }
}

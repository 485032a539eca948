//! Tickets: a draw that is decided now and recorded later, so that its compile overlaps with others.

use std::{sync::Arc, time::Instant};

use ash::vk;

use super::{Context, Guest, Pipeline, Plan, Shared, draw::Draw, pipelines::Effort};
use crate::{
    model::{Error, Values, ensure},
    workers::Priority,
};

/// A draw whose pipeline may still be compiling. It keeps the program, the state and the guest's answers as they were
/// when it was taken, and may be sent to the thread that records.
#[derive(Clone)]
pub struct Ticket {
    shared: Arc<Shared>,
    draw: Draw,
    values: Values,
}

/// The result of [`Context::request`].
pub enum Requested<'a> {
    /// The pipeline is ready.
    Ready(Pipeline<'a>),
    /// It is being built.
    Pending(Box<Ticket>),
}

impl Ticket {
    /// The layout and the bindings, which are known before the pipeline is.
    pub fn plan(&self) -> &Plan {
        &self.draw.plan
    }

    /// Whether [`Self::wait`] would give the pipeline at once.
    pub fn is_ready(&self) -> bool {
        self.draw.slot.is_ready()
    }

    /// Waits for the pipeline, ahead of all other work. If no worker has begun it, this thread builds it.
    ///
    /// # Errors
    /// The driver failed, the device was lost or the cache was dropped.
    pub fn wait(&self) -> Result<Pipeline<'_>, Error> {
        let handle = self.draw.slot.take_handle().map_or_else(
            || {
                let (_stall, _call) = (self.shared.counters.stall_ns.time(), self.shared.enter()?);
                self.shared.finish(&self.draw.slot)
            },
            Ok,
        );
        Ok(self.pipeline(handle?))
    }

    /// Waits for the pipeline no longer than `deadline`.
    ///
    /// # Errors
    /// As for [`Self::wait`].
    pub fn wait_until(&self, deadline: Instant) -> Result<Option<Pipeline<'_>>, Error> {
        // Counts as a use, or a pipeline that is built past the budget could be evicted before this thread wakes.
        if self.draw.slot.take_handle().is_none() {
            let _stall = self.shared.counters.stall_ns.time();
            self.shared.enqueue(&self.draw.slot, Priority::Blocked);
            self.shared.await_slot(&self.draw.slot, deadline)?;
        }
        Ok(self.draw.slot.take_handle().map(|handle| self.pipeline(handle)))
    }

    fn pipeline(&self, handle: vk::Pipeline) -> Pipeline<'_> {
        Pipeline { handle, plan: &self.draw.plan, is_fallback: false }
    }
}

impl Context {
    /// A ticket for the current program and state. It never waits for the driver's compiler.
    ///
    /// # Errors
    /// As for [`Self::lookup`].
    pub fn ticket<G: Guest + ?Sized>(&mut self, guest: &G) -> Result<Ticket, Error> {
        let entry = match self.position(guest) {
            Some(entry) if self.hit(entry).is_some() => entry,
            known => self.start(known, &|stage, question| guest.answer(stage, question))?,
        };
        Ok(self.ticket_for(entry))
    }

    /// The pipeline if it is ready, as cheaply as [`Self::lookup`] gives it, and otherwise a ticket.
    ///
    /// # Errors
    /// As for [`Self::lookup`].
    #[inline(always)]
    pub fn request<G: Guest + ?Sized>(&mut self, guest: &G) -> Result<Requested<'_>, Error> {
        let known = self.position(guest);
        match known.and_then(|entry| self.hit(entry)) {
            Some(found) => Ok(Requested::Ready(self.pipeline(found))),
            None => self.request_missed(known, &|stage, question| guest.answer(stage, question)),
        }
    }

    /// Waits for a ticket's pipeline and binds it as [`Self::bind`] would have when the ticket was taken. The
    /// context's current program and state stay as they are.
    ///
    /// # Errors
    /// As for [`Ticket::wait`], or the ticket is of another cache.
    ///
    /// # Safety
    /// As for [`Self::bind`].
    #[allow(unsafe_code)]
    pub unsafe fn bind_ticket<'a>(
        &mut self,
        commands: vk::CommandBuffer,
        ticket: &'a Ticket,
    ) -> Result<Pipeline<'a>, Error> {
        ensure!(Arc::ptr_eq(&self.shared, &ticket.shared), "the ticket is of another cache");
        let pipeline = ticket.wait()?;
        // SAFETY: as the caller promises.
        unsafe { self.binder.bind(&self.shared, commands, &ticket.draw, pipeline.handle, &ticket.values) };
        Ok(pipeline)
    }

    #[cold]
    fn request_missed(&mut self, known: Option<usize>, guest: &dyn Guest) -> Result<Requested<'_>, Error> {
        let entry = self.start(known, guest)?;
        let draw = self.table.get(entry);
        Ok(match draw.slot.take_handle() {
            Some(handle) => Requested::Ready(Pipeline { handle, plan: &draw.plan, is_fallback: false }),
            None => Requested::Pending(Box::new(self.ticket_for(entry))),
        })
    }

    /// Makes sure that the draw has an entry and that its pipeline is on its way.
    #[cold]
    fn start(&mut self, known: Option<usize>, guest: &dyn Guest) -> Result<usize, Error> {
        let shared = &self.shared.clone();
        let (_stall, _call) = (shared.counters.stall_ns.time(), shared.enter()?);
        let entry = known.map_or_else(|| self.learn(guest), Ok)?;
        let slot = &self.table.get(entry).slot;
        slot.take_handle();
        if shared.obtain(slot, Effort::Instant, Priority::Wanted)?.is_some() {
            shared.counters.quick_misses.add(1);
        } else {
            shared.counters.ticketed_misses.add(1);
            shared.enqueue(slot, Priority::Wanted);
        }
        Ok(entry)
    }

    fn ticket_for(&self, entry: usize) -> Ticket {
        Ticket { shared: self.shared.clone(), draw: self.table.get(entry).clone(), values: self.values }
    }
}

//! What a draw does when its context has no ready pipeline for it.

use std::{sync::Arc, time::Instant};

use super::{
    Context, Guest, Program, Shared,
    binder::Binder,
    checks::Checks,
    context::Found,
    key::{Field, Key},
    pipelines::Effort,
    recipes::{Answers, recorded},
    shaders::Reach,
};
use crate::{
    model::{Error, ensure},
    workers::Priority,
};

/// What a draw does when its pipeline is not ready. In every case the pipeline is built, so a later draw finds it. A
/// fast link takes microseconds, so it is done on the spot whatever this says.
///
/// To go on now and wait later, take a [`Ticket`](super::Ticket) instead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Miss {
    /// Wait for it, ahead of all other work. The picture is always right.
    #[default]
    Wait,
    /// Wait until this moment, then go without.
    Deadline(Instant),
    /// Go without. Never choose this for something that the game draws only once.
    Skip,
    /// Use this program in the same state instead, and wait for that if need be.
    Fallback(Program),
}

impl Context {
    /// `known` is the draw's entry, if the table has one.
    #[cold]
    #[inline(never)]
    pub(super) fn miss(&mut self, known: Option<usize>, guest: &dyn Guest, miss: Miss) -> Result<Option<Found>, Error> {
        let found = self.pursue_or_fall_back(known, guest, miss);
        if !matches!(found, Ok(Some(_))) {
            // The host may already have set state of its own for this draw, and no bind will now take note of that.
            self.binder = Binder::default();
        }
        found
    }

    fn pursue_or_fall_back(
        &mut self,
        known: Option<usize>,
        guest: &dyn Guest,
        miss: Miss,
    ) -> Result<Option<Found>, Error> {
        let found = self.pursue(known, guest, miss)?;
        let (None, Miss::Fallback(program)) = (found, miss) else { return Ok(found) };

        let wanted = (self.key, self.mask);
        self.set_program(program);
        let entry = self.position(guest);
        let found = entry
            .and_then(|entry| self.hit(entry))
            .map_or_else(|| self.pursue(entry, guest, Miss::Wait), |hit| Ok(Some(hit)));
        (self.key, self.mask) = wanted;
        Ok(found?.map(|found| Found { is_fallback: true, ..found }))
    }

    fn pursue(&mut self, known: Option<usize>, guest: &dyn Guest, miss: Miss) -> Result<Option<Found>, Error> {
        let shared = &self.shared.clone();
        let (_stall, _call) = (shared.counters.stall_ns.time(), shared.enter()?);
        let _span = tracing::debug_span!("miss", ?miss).entered();
        let (deadline, priority) = match miss {
            Miss::Wait => (None, Priority::Blocked),
            Miss::Deadline(deadline) => (Some(deadline), Priority::Blocked),
            Miss::Skip | Miss::Fallback(_) => (Some(Instant::now()), Priority::Wanted),
        };
        let entry = match (known, deadline) {
            (Some(entry), _) => Some(entry),
            (None, None) => Some(self.learn(guest)?),
            (None, Some(deadline)) => self.learn_by(guest, deadline, priority)?,
        };
        let Some(entry) = entry else {
            shared.counters.skipped_misses.add(1);
            return Ok(None);
        };

        let slot = &self.table.get(entry).slot;
        let found = |handle| Found { entry, handle, is_fallback: false };
        slot.take_handle();
        shared.obtain(slot, Effort::Instant, priority)?;
        if let Some(handle) = slot.take_handle() {
            shared.counters.quick_misses.add(1);
            return Ok(Some(found(handle)));
        }
        let handle = match deadline {
            None => Some(shared.finish(slot)?),
            Some(deadline) => {
                shared.enqueue(slot, priority);
                shared.await_slot(slot, deadline)?;
                slot.take_handle()
            }
        };
        if handle.is_some() { &shared.counters.waited_misses } else { &shared.counters.skipped_misses }.add(1);
        Ok(handle.map(found))
    }

    /// The current key, if all of it that matters names something.
    pub(super) fn checked_key(&self) -> Result<Key, Error> {
        let key = self.key.masked(self.mask);
        let program = self.shared.programs.checked(key.get(Field::PROGRAM));
        ensure!(program.is_some_and(|it| it.is_compute != (self.mask == Key::NONE)), "no program of this cache is set");
        self.check_state(key).map(|()| key)
    }

    /// Adds the entry of the current draw, translating on this thread if need be: only here can the guest be asked.
    pub(super) fn learn(&mut self, guest: &dyn Guest) -> Result<usize, Error> {
        self.try_learn(guest, Reach::Translate).map(|entry| entry.expect("every variant is within reach"))
    }

    /// The same, leaving any translation to a worker and waiting for it no longer than `deadline`.
    fn learn_by(&mut self, guest: &dyn Guest, deadline: Instant, priority: Priority) -> Result<Option<usize>, Error> {
        // Each round learns the questions of another variant, so there are few.
        loop {
            if let Some(entry) = self.try_learn(guest, Reach::Memory)? {
                return Ok(Some(entry));
            }
            let job = self.shared.translate_behind(self.checked_key()?, guest, priority);
            if Instant::now() >= deadline
                || !self.shared.wait(Some(deadline), || !self.shared.translating.contains(&job))?
            {
                return Ok(None);
            }
        }
    }

    fn try_learn(&mut self, guest: &dyn Guest, reach: Reach) -> Result<Option<usize>, Error> {
        let (shared, key) = (&self.shared, self.checked_key()?);
        let ask = |_, stage, question| Some(guest.answer(stage, question));
        let warmed = shared.warmed.get(&key).map(|draw| (Checks::of(&draw.plan.variants), draw.clone()));
        let (checks, draw) = match warmed.filter(|(checks, _)| checks.hold(guest)) {
            Some(known) => known,
            None => match shared.resolve(key, &ask, reach, true)? {
                Some(draw) => (Checks::of(&draw.plan.variants), draw),
                None => return Ok(None),
            },
        };
        if self.mask == Key::NONE {
            shared.guesses.note_miss(draw.state);
        }
        shared.note_recipe(key, &draw.plan);
        if !draw.slot.is_ready() && draw.plan.variants.iter().all(|variant| variant.is_stored) {
            shared.prefetch_after(key, draw.plan.clone());
        }
        Ok(Some(self.table.insert(key, checks, draw)))
    }
}

impl Shared {
    /// Has a worker translate and build a draw, from the guest's answers to the questions that are known so far.
    /// Returns the job's entry in `translating`.
    fn translate_behind(self: &Arc<Self>, key: Key, guest: &dyn Guest, priority: Priority) -> (Key, Answers) {
        let answers_of = |&shader: &u32| {
            let (stage, questions) = (self.shaders.get(shader).stage, self.shaders.guest_questions(shader));
            questions.into_iter().map(|question| (question, guest.answer(stage, question))).collect()
        };
        let job: (Key, Answers) =
            (key, self.programs.get(key.get(Field::PROGRAM)).key.shaders.iter().map(answers_of).collect());
        if self.translating.insert(job.clone()) {
            let job = job.clone();
            self.spawn(priority, move |shared| {
                let snapshot = |position, _, question| recorded(&job.1, position, question);
                // The draw meets any error itself when it comes back.
                let draw = shared.resolve(key, &snapshot, Reach::Translate, true);
                shared.translating.remove(&job);
                shared.signal.notify();
                if let Ok(Some(draw)) = draw {
                    shared.enqueue(&draw.slot, priority);
                    // The draw may never come back. But a guess would be a recipe that the game has not drawn.
                    let mut variants = draw.plan.variants.iter().zip(&job.1);
                    if variants.all(|(variant, given)| variant.guest_answers().all(|answer| given.contains(&answer))) {
                        shared.note_recipe(key, &draw.plan);
                    }
                }
            });
        }
        job
    }
}

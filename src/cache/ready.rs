//! The hit alone, for the C interface. It cannot be inlined into its caller, so it keeps the miss, with its arguments
//! and its errors, in a function of its own.

use ash::vk;

use super::{Context, Guest, Pipeline, Program, key::Field};

impl Context {
    /// Sets a program and the five groups by their raw numbers, and returns true, if the groups' are all below 2^16.
    /// One test then serves them all.
    #[inline(always)]
    pub(crate) fn set_small_numbers(&mut self, program: u32, numbers: [u32; 5]) -> bool {
        const FIELDS: [Field; 5] =
            [Field::TARGET, Field::VERTEX_INPUT, Field::RASTER, Field::DEPTH_STENCIL, Field::BLEND];
        let fits = numbers.iter().fold(0, |all, number| all | number) <= Field::TARGET.none();
        if fits {
            self.set_program(Program::from_raw(program));
            self.key = (0..FIELDS.len()).fold(self.key, |key, index| key.with(FIELDS[index], numbers[index]));
        }
        fits
    }

    /// What [`Self::lookup`] gives, for nearly every hit that asks the guest nothing. It calls nothing.
    #[inline(always)]
    pub(crate) fn ready_unasked(&mut self) -> Option<Pipeline<'_>> {
        let found = self.hit(self.table.find_unasked(self.key.masked(self.mask))?)?;
        Some(self.pipeline(found))
    }

    /// What [`Self::lookup`] gives, if that is a hit.
    #[inline(always)]
    pub(crate) fn ready(&mut self, guest: &impl Guest) -> Option<Pipeline<'_>> {
        let found = self.hit(self.position(guest)?)?;
        Some(self.pipeline(found))
    }

    /// What [`Self::bind`] does, if that is a hit.
    ///
    /// # Safety
    /// As for [`Self::bind`].
    #[allow(unsafe_code)]
    #[inline(always)]
    pub(crate) unsafe fn bind_ready(
        &mut self,
        commands: vk::CommandBuffer,
        guest: &impl Guest,
    ) -> Option<Pipeline<'_>> {
        let found = self.hit(self.position(guest)?)?;
        // SAFETY: as the caller promises.
        Some(unsafe { self.bind_found(commands, found) })
    }
}

//! The passes between a front end and a back end. Each is linear, and none repeats until stable: heavy optimisation
//! is the driver's job, and handing it small, clean code that the device can run is ours.

mod dead_code;
mod demote;
mod descriptor_arrays;
mod interface;
mod rewrite;
mod uniformity;

use super::{Error, ir::Program};

impl Program {
    /// Removes what is unused, and replaces what the device lacks. The result is what back ends take.
    ///
    /// # Errors
    /// [`Error::MissingFeature`] where nothing can stand in for a feature.
    pub fn lower(mut self) -> Result<Self, Error> {
        dead_code::remove(&mut self);
        let mut program = demote::lower(descriptor_arrays::lower(self)?)?;
        descriptor_arrays::mark_non_uniform(&mut program);
        Ok(program)
    }
}

//! Reading the create-infos that a host already builds into the model's types.
//!
//! Each member is read, refused by name, or one that Vulkan itself ignores. Ignored members may hold garbage, pointers
//! included, so they are never touched.

mod layout;
mod objects;
mod stage;
mod state;

use std::{ffi::c_void, fmt::Debug};

use ash::vk::{self, TaggedStructure};
pub use objects::HostObjects;
pub use state::{GraphicsState, StateGroups};

use super::chain::extensions_of;
use crate::model::{Error, ensure};

/// The header of a create-info.
///
/// # Safety
/// `T` starts with `sType` and `pNext`, as every [`TaggedStructure`] does.
unsafe fn header<T: TaggedStructure>(info: &T) -> &vk::BaseInStructure<'_> {
    // SAFETY: see above.
    unsafe { &*std::ptr::from_ref(info).cast() }
}

/// Checks that `info` is of its own type, and that its chain holds only `known` structures.
///
/// # Safety
/// Its chain is valid.
unsafe fn check<T: TaggedStructure>(info: &T, known: &[vk::StructureType]) -> Result<(), Error> {
    // SAFETY: as the caller promises.
    let (&vk::BaseInStructure { s_type, p_next, .. }, own) = (unsafe { header(info) }, T::STRUCTURE_TYPE);
    ensure!(s_type == own, "the sType of a {own:?} is {s_type:?}");
    // SAFETY: as the caller promises.
    for (structure, _) in unsafe { extensions_of(p_next.cast::<c_void>()) } {
        ensure!(
            known.contains(&structure),
            "VK_STRUCTURE_TYPE_{structure:?} in the pNext of a {own:?} is not supported"
        );
    }
    Ok(())
}

/// The structure of type `E` in the chain of `info`.
///
/// # Safety
/// Its chain is valid.
unsafe fn extension<E: TaggedStructure>(info: &impl TaggedStructure) -> Option<&E> {
    // SAFETY: as the caller promises; a link is cast only to the type that it declares.
    unsafe {
        let mut links = extensions_of(header(info).p_next.cast());
        links.find(|&(structure, _)| structure == E::STRUCTURE_TYPE).map(|(_, link)| &*link.cast())
    }
}

/// Refuses flags, none of which the model has.
fn no_flags<F: Default + PartialEq + Debug>(what: &str, flags: F) -> Result<(), Error> {
    ensure!(flags == F::default(), "{what} with the flags {flags:?} is not supported");
    Ok(())
}

/// Refuses every flag of a pipeline but the hints that change nothing about its draws.
///
/// # Safety
/// The chain of `info` is valid.
unsafe fn check_pipeline_flags(info: &impl TaggedStructure, flags: vk::PipelineCreateFlags) -> Result<(), Error> {
    use vk::PipelineCreateFlags2KHR as Flags;
    // SAFETY: as the caller promises.
    let wide = unsafe { extension::<vk::PipelineCreateFlags2CreateInfoKHR<'_>>(info) };
    let flags = wide.map_or(Flags::from_raw(flags.as_raw().into()), |wide| wide.flags);
    no_flags("a pipeline", flags & !(Flags::DISABLE_OPTIMIZATION | Flags::ALLOW_DERIVATIVES | Flags::DERIVATIVE))
}

fn is_on(flag: vk::Bool32) -> bool {
    flag != vk::FALSE
}

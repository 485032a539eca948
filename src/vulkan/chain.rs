//! Reading the arrays and `pNext` chains of a host's create-infos.

use std::{ffi::c_void, iter, slice};

use ash::vk;

/// The structures of a `pNext` chain, with their types.
///
/// # Safety
/// `next` is null or a valid chain, which outlives the iterator.
pub(crate) unsafe fn extensions_of(next: *const c_void) -> impl Iterator<Item = (vk::StructureType, *const c_void)> {
    let mut next = next;
    iter::from_fn(move || {
        let link = next;
        // SAFETY: every structure of a valid chain starts with this header.
        let header = unsafe { link.cast::<vk::BaseInStructure<'_>>().as_ref() }?;
        next = header.p_next.cast();
        Some((header.s_type, link))
    })
}

/// A Vulkan array, which may be null. The pointer of an empty one may hold anything.
///
/// # Safety
/// `first` is null or points to `count` values that live for `'a`.
pub(crate) unsafe fn array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    // SAFETY: as the caller promises.
    if count == 0 || first.is_null() { &[] } else { unsafe { slice::from_raw_parts(first, count as usize) } }
}

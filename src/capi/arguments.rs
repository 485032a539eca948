//! Checking what C passes: pointers, texts, arrays, enums and sized structs.

use std::{
    any::type_name,
    ffi::{CStr, c_char, c_void},
    mem::MaybeUninit,
    slice,
};

use super::status::{Failure, Outcome};

/// A result for the caller, whose memory may hold anything.
pub(super) type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

#[inline]
pub(super) fn given<T>(name: &str, argument: Option<T>) -> Outcome<T> {
    argument.ok_or_else(|| null(name))
}

#[cold]
fn null(name: &str) -> Failure {
    Failure::invalid(format!("{name} is null"))
}

/// # Safety
/// `first` is null or a C string.
pub(super) unsafe fn optional_text<'a>(name: &str, first: *const c_char) -> Outcome<Option<&'a str>> {
    // SAFETY: as the caller promises.
    let text = (!first.is_null()).then(|| unsafe { CStr::from_ptr(first) }.to_str());
    text.transpose().map_err(|cause| Failure::invalid(format!("{name} is not UTF-8: {cause}")))
}

/// # Safety
/// `first` is null or a C string.
pub(super) unsafe fn text<'a>(name: &str, first: *const c_char) -> Outcome<&'a str> {
    // SAFETY: as the caller promises.
    given(name, unsafe { optional_text(name, first) }?)
}

/// # Safety
/// `first` is null or points to `count` values.
#[inline]
pub(super) unsafe fn elements<'a, T>(name: &str, first: *const T, count: usize) -> Outcome<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if first.is_null() => Err(null(name)),
        _ if !first.is_aligned() || count > isize::MAX as usize / size_of::<T>() => {
            Err(Failure::invalid(format!("{name} is not an aligned array of {count} elements")))
        }
        // SAFETY: as the caller promises.
        _ => Ok(unsafe { slice::from_raw_parts(first, count) }),
    }
}

/// # Safety
/// `first` is null or points to `size` bytes.
#[inline]
pub(super) unsafe fn bytes<'a>(name: &str, first: *const c_void, size: usize) -> Outcome<&'a [u8]> {
    // SAFETY: as the caller promises.
    unsafe { elements(name, first.cast(), size) }
}

/// A number that the Rust API holds in fewer bits.
pub(super) fn narrow<T: TryFrom<u32>>(name: &str, number: u32) -> Outcome<T> {
    number.try_into().map_err(|_| Failure::invalid(format!("{name} cannot be {number}")))
}

fn c_name<T>() -> &'static str {
    type_name::<T>().split([':', '<']).rfind(|part| part.starts_with("Vkiln")).unwrap_or_default()
}

/// The element of `meanings` that an enum from C numbers. C lets an enum hold any number, and Rust does not.
pub(super) fn meaning<E, T: Copy>(value: &MaybeUninit<E>, meanings: &[T]) -> Outcome<T> {
    const { assert!(size_of::<E>() == size_of::<u32>()) };
    // SAFETY: C has written its four bytes.
    let number = unsafe { value.as_ptr().cast::<u32>().read() };
    meanings.get(number as usize).copied().ok_or_else(|| Failure::invalid(format!("{number} is no {}", c_name::<E>())))
}

/// The enum for C that has this number.
#[inline]
pub(super) fn numbered<E>(number: u32) -> MaybeUninit<E> {
    const { assert!(size_of::<E>() == size_of::<u32>()) };
    // SAFETY: the sizes agree, and a `MaybeUninit` may hold any bits.
    unsafe { std::mem::transmute_copy(&number) }
}

/// What the first member of a sized struct holds.
pub(super) fn size<T>() -> u32 {
    size_of::<T>() as u32
}

/// Checks the first member of a struct, before anything after it is touched.
///
/// # Safety
/// `T` starts with its size, and `pointer` is null or points to as many bytes as that says.
unsafe fn check_size<T>(pointer: *const T) -> Outcome {
    let (name, own) = (c_name::<T>(), size::<T>());
    // SAFETY: as the caller promises.
    match unsafe { pointer.cast::<u32>().as_ref() } {
        None => Err(null(&format!("the {name}"))),
        Some(&size) if size == own => Ok(()),
        Some(size) => {
            Err(Failure::invalid(format!("{name}.size is {size}, but sizeof({name}) is {own} in this library")))
        }
    }
}

/// # Safety
/// As for [`check_size`].
pub(super) unsafe fn sized<'a, T>(pointer: *const T) -> Outcome<&'a T> {
    // SAFETY: as the caller promises.
    unsafe { check_size(pointer).map(|()| &*pointer) }
}

/// # Safety
/// As for [`check_size`].
pub(super) unsafe fn fill<T>(pointer: *mut T, value: T) -> Outcome {
    // SAFETY: as the caller promises.
    unsafe { check_size(pointer).map(|()| pointer.write(value)) }
}

/// Frees an object that C was given.
///
/// # Safety
/// `object` is null, or came from `Box::into_raw` and is used no more.
pub(super) unsafe fn destroy<T>(object: *mut T) {
    super::status::guard(|| {
        // SAFETY: as the caller promises.
        drop((!object.is_null()).then(|| unsafe { Box::from_raw(object) }));
        Ok(())
    });
}

/// Makes an object for C, or leaves null where it was wanted.
pub(super) fn create<T>(name: &str, out: Out<'_, *mut T>, make: impl FnOnce() -> Outcome<T>) -> super::VkilnResult {
    super::status::guard(|| {
        let out = given(name, out)?.write(std::ptr::null_mut());
        *out = Box::into_raw(Box::new(make()?));
        Ok(())
    })
}

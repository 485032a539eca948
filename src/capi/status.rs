//! Result codes, the message that goes with them, and the guard that keeps panics out of C.

use std::{
    any::Any,
    cell::RefCell,
    ffi::{CString, c_char},
    panic::{self, AssertUnwindSafe},
    thread::LocalKey,
};

use super::names::VkResult;
use crate::{Error, shader, store::StoreError};

/// How a call went. Errors are negative, and `vkiln_error_message` then says why.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VkilnResult {
    /// It was done.
    VKILN_OK = 0,
    /// The pipeline is still being built.
    VKILN_NOT_READY = 1,
    /// The request breaks a rule of Vulkan or of this library. It did not reach the driver.
    VKILN_ERROR_INVALID = -1,
    /// A shader could not be read or translated.
    VKILN_ERROR_SHADER = -2,
    /// The request needs something that the device lacks, or that is not enabled.
    VKILN_ERROR_MISSING_FEATURE = -3,
    /// The request is past a limit of the device or of this library.
    VKILN_ERROR_LIMIT = -4,
    /// The driver failed a call, with `vkiln_error_vk_result`.
    VKILN_ERROR_DRIVER = -5,
    /// A folder or a file could not be read or written.
    VKILN_ERROR_STORAGE = -6,
    /// The settings could not be read.
    VKILN_ERROR_CONFIG = -7,
    /// The device was lost, so nothing more is built.
    VKILN_ERROR_DEVICE_LOST = -8,
    /// The cache was closed.
    VKILN_ERROR_CLOSED = -9,
    /// A fault in vkiln itself stopped the call. The process is unharmed.
    VKILN_ERROR_PANIC = -10,
}

use VkilnResult::*;

/// The message of this thread's latest error. It is valid until its next one, and never null.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_error_message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// What the driver returned in this thread's latest error, or `VK_SUCCESS` if that was not the driver's.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_error_vk_result() -> VkResult {
    DRIVER_RESULT.with_borrow(|&result| result)
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
    static DRIVER_RESULT: RefCell<VkResult> = const { RefCell::new(VkResult::SUCCESS) };
    static TEXT: RefCell<CString> = RefCell::default();
}

/// A C++ destructor may call after the thread's own storage is gone, and then gets no text.
fn keep(place: &'static LocalKey<RefCell<CString>>, text: &str) -> *const c_char {
    let text = CString::new(text.replace('\0', "\\0")).unwrap_or_default();
    let kept = place.try_with(|place| {
        place.replace(text);
        place.borrow().as_ptr()
    });
    kept.unwrap_or(c"".as_ptr())
}

/// Gives C a text that is valid until this thread is given the next.
pub(super) fn lend(text: &str) -> *const c_char {
    keep(&TEXT, text)
}

pub(super) struct Failure {
    code: VkilnResult,
    message: String,
    driver: VkResult,
}

pub(super) type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    fn new(code: VkilnResult, message: impl ToString) -> Self {
        Self { code, message: message.to_string(), driver: VkResult::SUCCESS }
    }

    #[cold]
    pub fn invalid(message: impl ToString) -> Self {
        Self::new(VKILN_ERROR_INVALID, message)
    }

    pub fn message(&self) -> &str {
        &self.message
    }

    #[cold]
    fn report(self) -> VkilnResult {
        keep(&MESSAGE, &self.message);
        DRIVER_RESULT.set(self.driver);
        self.code
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        let (code, driver) = match error {
            _ if error.missing_feature().is_some() => (VKILN_ERROR_MISSING_FEATURE, None),
            Error::Shader { .. } => (VKILN_ERROR_SHADER, None),
            Error::Limit { .. } => (VKILN_ERROR_LIMIT, None),
            Error::Driver { result, .. } => (VKILN_ERROR_DRIVER, Some(result)),
            Error::Storage(_) => (VKILN_ERROR_STORAGE, None),
            Error::Config(_) => (VKILN_ERROR_CONFIG, None),
            Error::DeviceLost => (VKILN_ERROR_DEVICE_LOST, Some(VkResult::ERROR_DEVICE_LOST)),
            Error::Closed => (VKILN_ERROR_CLOSED, None),
            _ => (VKILN_ERROR_INVALID, None),
        };
        Self { driver: driver.unwrap_or(VkResult::SUCCESS), ..Self::new(code, error) }
    }
}

impl From<shader::Error> for Failure {
    fn from(error: shader::Error) -> Self {
        Self::new(VKILN_ERROR_SHADER, error)
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::new(VKILN_ERROR_STORAGE, error)
    }
}

/// Runs the body of an exported function whose success has a code of its own.
pub(super) fn guard_code(body: impl FnOnce() -> Outcome<VkilnResult>) -> VkilnResult {
    // The cache's tables stay whole under a panic: its locks do not poison, and each entry is published last.
    panic::catch_unwind(AssertUnwindSafe(|| body().unwrap_or_else(Failure::report))).unwrap_or_else(report_panic)
}

/// Runs the body of an exported function.
pub(super) fn guard(body: impl FnOnce() -> Outcome) -> VkilnResult {
    guard_code(|| body().map(|()| VKILN_OK))
}

/// Runs the body of an exported function that returns a value, which is `failed` after an error.
pub(super) fn guard_value<T>(failed: T, body: impl FnOnce() -> Outcome<T>) -> T {
    let mut value = failed;
    guard(|| body().map(|made| value = made));
    value
}

#[cold]
fn report_panic(panic: Box<dyn Any + Send>) -> VkilnResult {
    Failure::new(VKILN_ERROR_PANIC, format!("vkiln panicked: {}", crate::model::panic_message(&*panic))).report()
}

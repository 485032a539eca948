//! The cache's one error type.

use ash::vk;

use crate::shader::{self, Stage};

/// Why the cache could not do what was asked. A failed pipeline gives the same error to all who ask for it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A shader could not be translated.
    #[error("{stage:?} shader: {cause}")]
    Shader {
        /// The shader's stage.
        stage: Stage,
        /// What its translator said.
        cause: shader::Error,
    },
    /// The request needs a feature, an extension or a format that the device lacks, or that is not enabled.
    #[error("the device lacks {0}")]
    MissingFeature(String),
    /// The request breaks a rule of Vulkan or of this library. It did not reach the driver.
    #[error("{0}")]
    Invalid(String),
    /// The request is past a limit of the device or of this library. It did not reach the driver.
    #[error("{what} is {limit}, and {needed} are needed")]
    Limit {
        /// The limit's name.
        what: &'static str,
        /// What the request needs.
        needed: u64,
        /// What is allowed.
        limit: u64,
    },
    /// The driver failed a call.
    #[error("{call} failed with {result:?}")]
    Driver {
        /// The Vulkan function.
        call: &'static str,
        /// What it returned.
        result: vk::Result,
    },
    /// The cache folder could not be read or written.
    #[error("{0}")]
    Storage(String),
    /// The settings could not be read.
    #[error("{0}")]
    Config(String),
    /// The device was lost, so nothing more is built.
    #[error("the device was lost")]
    DeviceLost,
    /// The cache was dropped.
    #[error("the cache is closed")]
    Closed,
}

impl Error {
    /// The feature that the device would need, if that is all that is wrong.
    pub fn missing_feature(&self) -> Option<&str> {
        match self {
            Self::MissingFeature(name) | Self::Shader { cause: shader::Error::MissingFeature(name), .. } => Some(name),
            _ => None,
        }
    }

    /// Turns the result of the Vulkan function `call` into an error.
    pub(crate) fn driver(call: &'static str) -> impl Fn(vk::Result) -> Self {
        move |result| match result {
            vk::Result::ERROR_DEVICE_LOST => Self::DeviceLost,
            result => Self::Driver { call, result },
        }
    }

    /// Whether the same request may succeed later.
    pub(crate) fn is_transient(&self) -> bool {
        use vk::Result as R;
        matches!(self, Self::Driver { result: R::ERROR_OUT_OF_HOST_MEMORY | R::ERROR_OUT_OF_DEVICE_MEMORY, .. })
    }
}

/// Returns [`Error::Invalid`] with the message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::model::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;

/// Checks `needed` against the limit called `what`.
pub(crate) fn within(what: &'static str, needed: impl TryInto<u64>, limit: impl Into<u64>) -> Result<(), Error> {
    let (needed, limit) = (needed.try_into().unwrap_or(u64::MAX), limit.into());
    if needed <= limit { Ok(()) } else { Err(Error::Limit { what, needed, limit }) }
}

/// What a caught panic said.
pub(crate) fn panic_message(panic: &(dyn std::any::Any + Send)) -> &str {
    let text = panic.downcast_ref::<&str>().copied();
    text.or_else(|| panic.downcast_ref::<String>().map(String::as_str)).unwrap_or("no message")
}

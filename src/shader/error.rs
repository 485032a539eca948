//! Why a translation failed.

use super::GuestQuestion;

/// Why guest code could not be translated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input breaks the rules of its own format.
    #[error("malformed shader: {0}")]
    Malformed(String),
    /// The input is well formed, but uses something that the translator does not model.
    #[error("not implemented: {0}")]
    Unimplemented(String),
    /// The shader needs a device feature that is not enabled. Holds the feature's name in Vulkan.
    #[error("the device lacks {0}")]
    MissingFeature(String),
    /// The input is larger than a stated limit.
    #[error("the shader has more than {limit} {what}")]
    Limit {
        /// What there is too much of.
        what: &'static str,
        /// The most that is accepted.
        limit: usize,
    },
    /// Translation cannot go on without these answers, which have no likeliest value.
    #[error("the guest did not answer {0:?}")]
    Unanswered(Vec<GuestQuestion>),
    /// A front end built a program that breaks the IR's rules.
    #[error("invalid IR: {0}")]
    InvalidIr(String),
    /// A host's translator failed, with this message.
    #[error("{0}")]
    Host(String),
}

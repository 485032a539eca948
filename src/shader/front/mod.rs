//! Front ends: each writes one guest's code as IR.

#[cfg(feature = "maxwell")]
pub mod maxwell;

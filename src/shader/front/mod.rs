//! Front ends: each writes one guest's code as IR.

#[cfg(feature = "maxwell")]
pub mod maxwell;
#[cfg(feature = "spirv-lift")]
pub mod spirv;

//! Back ends. They borrow a lowered program and never change it.

#[cfg(feature = "glsl")]
pub mod glsl;
mod needs;
mod spirv;

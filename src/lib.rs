//! A Vulkan pipeline cache and shader translator for emulators.

pub mod model;
pub mod shader;
pub mod store;

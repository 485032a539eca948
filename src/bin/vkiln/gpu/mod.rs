//! The part of a Vulkan renderer that an emulator already has: a device, memory, a command stream and render targets.
#![allow(unsafe_code, reason = "this module calls Vulkan")]

mod descriptors;
mod device;
mod instance;
mod memory;
mod owned;
mod stream;
mod target;
mod timer;

pub use descriptors::DescriptorWriter;
pub use device::{Gpu, GpuOptions, Unsupported};
pub use instance::names;
pub use memory::{Buffer, Image, ImageSpec};
pub use owned::Owned;
pub use stream::{Staged, Stream};
pub use target::{RenderTarget, describe_target};
pub use timer::Timer;

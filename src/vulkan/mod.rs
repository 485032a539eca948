//! Every Vulkan call: device capabilities, layouts, create-infos, libraries, driver data and placeholders.
//!
//! Nothing reaches the driver from here before it has passed the checks of `check_*`, since recipes may come from
//! strangers.
#![allow(unsafe_code)]

mod chain;
mod check_dependency;
mod check_layout;
mod check_state;
mod check_target;
mod driver_cache;
mod feature_table;
mod features;
mod gpu;
mod layouts;
mod pipeline;
mod placeholder;
mod read;
mod record;
mod render_pass;

pub(crate) use driver_cache::DriverCache;
pub use features::DeviceFeatures;
pub(crate) use gpu::Gpu;
pub use gpu::HostDevice;
pub use layouts::PipelineLayout;
pub(crate) use layouts::{Layouts, Sets};
pub(crate) use pipeline::{Created, FixedState, PipelineObject, Request, StageCode, StageInfo, dynamic_states};
pub use placeholder::Descriptor;
pub(crate) use placeholder::Placeholders;
pub use read::{GraphicsState, HostObjects, StateGroups};
pub(crate) use record::{Recorder, RuntimeRange};
pub(crate) use render_pass::RenderPasses;

//! A Vulkan pipeline cache and shader translator for emulators.
//!
//! An emulator lends its device to a [`PipelineCache`], registers guest shaders as it finds them, and asks a
//! [`Context`] for a pipeline at each draw. The cache translates and compiles on its own threads, keeps what it made
//! on disk, and has it ready the next time.
//!
//! ```no_run
//! # use ash::vk;
//! # use vkiln::{shader::{Code, Spirv}, *};
//! # fn frame(device: HostDevice<'_>, commands: vk::CommandBuffer, vertex: Code, fragment: Code) -> Result<(), Error> {
//! // SAFETY: the device outlives the cache.
//! let cache = unsafe { PipelineCache::open(device, Config::at("cache/title"), []) }?;
//! let program = cache.program(&[cache.shader(vertex)?, cache.shader(fragment)?])?;
//!
//! let mut draws = cache.context();
//! draws.begin(1);
//! draws.set_program(program);
//! draws.set_target(&Target::attachments(&[vk::Format::R8G8B8A8_UNORM], vk::Format::UNDEFINED));
//! draws.set_raster(&Raster { cull: vk::CullModeFlags::BACK, ..Raster::default() });
//! // SAFETY: `commands` is recording.
//! if let Some(pipeline) = unsafe { draws.bind(commands, &(), Miss::Wait) }? {
//!     for binding in pipeline.bindings() {
//!         // Write a descriptor from where `binding.resource.source` says that the guest keeps it.
//!     }
//! }
//! // Later, when the GPU has finished submission 1:
//! cache.completed(1);
//! # Ok(()) }
//! ```
//!
//! [`shader`] is the translator, which also works alone, and [`store`] has the tools for cache folders.

mod cache;
#[cfg(feature = "capi")]
#[doc(hidden)]
pub mod capi;
#[cfg(feature = "fossilize")]
pub mod fossilize;
mod model;
pub mod shader;
pub mod store;
mod vulkan;
mod workers;

/// The version of `ash` whose types the API uses.
pub use ash;
pub use cache::{
    Binding, Config, Context, Guest, Hints, Interned, Miss, Pipeline, PipelineCache, Plan, Program, Progress,
    Requested, Select, Shader, State, Statistics, Ticket,
};
pub use model::{
    AlphaTest, AttachmentBlend, Attachments, Blend, BlendEquation, Dependency, DepthBias, DepthRange, DepthStencil,
    Error, Exact, Id, Layout, LayoutBinding, Multisample, PassAttachment, ProgramOptions, PushRange, Raster,
    RenderPass, Sampler, SetLayout, SpecConstant, StencilOps, StencilValues, Subpass, Target, Values, VertexAttribute,
    VertexBinding, VertexInput, Viewport,
};
pub use vulkan::{Descriptor, DeviceFeatures, GraphicsState, HostDevice, HostObjects, PipelineLayout, StateGroups};

#[cfg(doctest)]
#[doc = include_str!("../docs/embedding-rust.md")]
struct EmbeddingGuide;

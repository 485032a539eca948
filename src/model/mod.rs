//! Plain data: state, its canonical form, descriptor layouts, targets and recipes.

mod canonical;
mod error;
pub(crate) mod format;
mod id;
mod layout;
mod raw;
mod recipe;
mod state;
mod target;
mod values;

pub(crate) use canonical::{Dynamic, Part};
pub use error::Error;
pub(crate) use error::{ensure, panic_message, within};
pub use id::Id;
pub(crate) use id::{decode, encode};
pub use layout::{Layout, LayoutBinding, PushRange, Sampler, SetLayout};
pub(crate) use layout::{StageInterface, descriptor_type, stage_flag};
pub use raw::Exact;
pub use recipe::{ProgramOptions, SpecConstant};
pub(crate) use recipe::{ProgramRecipe, ShaderRecipe};
pub use state::{
    AttachmentBlend, Blend, BlendEquation, DepthStencil, Multisample, Raster, StencilOps, VertexAttribute,
    VertexBinding, VertexInput,
};
pub use target::{Attachments, Dependency, PassAttachment, RenderPass, Subpass, Target};
pub use values::{AlphaTest, DepthBias, DepthRange, StencilValues, Values, Viewport};

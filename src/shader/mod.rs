//! The translator: guest code in, SPIR-V or GLSL out.
//!
//! Translation is a pure function of the code, the [`Options`] and the answers to the [`Question`]s that it asks.
//! Nothing here knows of Vulkan handles, threads or the disk.

mod back;
mod capability;
mod error;
pub mod flow;
mod front;
mod interface;
pub mod ir;
mod options;
mod pass;
mod question;
mod reflect;
mod resource;
mod runtime;
mod scratch;
mod translator;

#[cfg(feature = "glsl")]
pub use back::glsl::{Dialect, Glsl, Units};
pub use error::Error;
#[cfg(feature = "maxwell")]
pub use front::maxwell::{GuestDriver, Maxwell, RawProgram, StageSetup, TessellationDomain, TessellationSpacing};
#[cfg(feature = "spirv-lift")]
pub use front::spirv::SpirvLift;
pub use interface::{Interface, Output, Primitive, Stage};
pub use options::{DescriptorClasses, Features, Options};
pub use question::{Answer, Asker, Capture, GuestQuestion, Numeric, Place, Question, StateQuestion, TextureType};
pub use reflect::Spirv;
pub use resource::{DescriptorClass, Dimension, ImageShape, Resource, Source};
pub use runtime::RuntimeData;
pub use translator::{Code, Module, Translation, Translator};

/// The translators that every cache has.
pub fn built_in() -> Vec<std::sync::Arc<dyn Translator>> {
    vec![
        std::sync::Arc::new(Spirv),
        #[cfg(feature = "spirv-lift")]
        std::sync::Arc::new(SpirvLift),
        #[cfg(feature = "maxwell")]
        std::sync::Arc::new(Maxwell),
    ]
}

/// The version of the built-in translators: a hash of this folder's source.
pub const VERSION: &str = env!("VKILN_TRANSLATOR_HASH");

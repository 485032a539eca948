//! Captures: small recordings of guest GPU state with their right results, one JSON object a line.
//!
//! `docs/captures.md` specifies the format. Nothing here touches a GPU.

mod case;
mod format;
mod guest;
mod reader;
mod step;
mod values;

pub use case::{Binding, Case, Form, Sampler, Shader, Target, Texture, stage_name};
pub use format::Format;
pub use guest::GuestState;
pub use reader::{Line, Reader, Selection};
pub use step::{Draw, ExpectBuffer, ExpectImage, ExpectRect, Scalar, Step, Surface};

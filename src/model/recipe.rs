//! What a recipe says of a program. With the guest code, the state and the target, it rebuilds a pipeline anywhere.

use ash::vk;
use serde::{Deserialize, Serialize};

use super::{Layout, raw};
use crate::shader::{Answer, Capture, GuestQuestion, Stage};

/// What a program is, besides its shaders. Programs that differ in any of this are different programs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProgramOptions {
    /// The host's own layout, which is checked against the shaders. With `None`, the shaders decide it.
    pub layout: Option<Layout>,
    /// Values of specialization constants. Those that no shader declares cost nothing.
    pub specialization: Vec<SpecConstant>,
    /// The output words that transform feedback captures, numbered as in
    /// [`StateQuestion::Captured`](crate::shader::StateQuestion::Captured). SPIR-V carries its own instead.
    pub transform_feedback: Vec<(u8, Capture)>,
    /// The subgroup sizes that stages must run with.
    pub subgroup_sizes: Vec<(Stage, u32)>,
    /// Whether a compute stage needs every lane of its subgroups active.
    pub full_subgroups: bool,
    /// Bytes of the host's own, which the cache stores with each recipe and never reads.
    pub metadata: Vec<u8>,
}

/// The value of a specialization constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SpecConstant {
    /// The stages that get it.
    #[serde(with = "raw")]
    pub stages: vk::ShaderStageFlags,
    /// Its `SpecId`.
    pub id: u32,
    /// Its bits, in as many low bytes as the shader's type has.
    pub value: u64,
}

/// A program with the answers that its guest gave. The record that holds it refers to each shader's code, in order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ProgramRecipe {
    pub shaders: Vec<ShaderRecipe>,
    pub options: ProgramOptions,
}

/// One shader of a [`ProgramRecipe`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ShaderRecipe {
    /// The translator's name. Its version is left out, as a recipe outlives every version.
    pub translator: String,
    pub stage: Stage,
    pub answers: Vec<(GuestQuestion, Answer)>,
}

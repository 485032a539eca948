//! What a translated stage shows to the rest of a pipeline.

use serde::{Deserialize, Serialize};

use super::{Numeric, Resource};

/// A programmable stage, in pipeline order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Stage {
    /// Runs for each vertex.
    Vertex,
    /// Runs for each control point of a patch.
    TessControl,
    /// Runs for each vertex that the tessellator makes.
    TessEval,
    /// Runs for each primitive.
    Geometry,
    /// Runs for each fragment.
    Fragment,
    /// Runs alone, in workgroups.
    Compute,
}

/// The kind of primitive that passes between stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Primitive {
    /// One vertex.
    Points,
    /// Two vertices.
    Lines,
    /// Two vertices and their two neighbours.
    LinesAdjacency,
    /// Three vertices.
    Triangles,
    /// Three vertices and their three neighbours.
    TrianglesAdjacency,
}

/// A varying that a stage writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Output {
    /// The front end's number for the varying, as in [`StateQuestion::Varying`](super::StateQuestion::Varying).
    pub slot: u16,
    /// What the next stage is told when it asks about the slot, such as its location. Only the front end reads it.
    pub answer: u32,
}

/// All that the cache must know of a module without reading its SPIR-V.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Interface {
    /// The descriptors that it uses, in order of set and binding.
    pub resources: Vec<Resource>,
    /// The end of the push constants that it reads, in bytes, or 0.
    pub push_constant_bytes: u32,
    /// Whether those push constants are [`RuntimeData`](super::RuntimeData), which the cache pushes.
    pub reads_runtime_data: bool,
    /// The location and type of each vertex attribute that it reads, in order of location.
    pub attributes: Vec<(u8, Numeric)>,
    /// The varyings that it writes.
    pub outputs: Vec<Output>,
    /// One past the last colour attachment that a fragment stage writes.
    pub color_outputs: u32,
    /// The primitive that a tessellation or geometry stage produces, where the module declares it.
    pub output_primitive: Option<Primitive>,
    /// The specialization constants that it declares: id and size in bytes, in order of id.
    pub spec_constants: Vec<(u32, u8)>,
    /// The subgroup size that the code relies on, if any.
    pub subgroup_size: Option<u8>,
}

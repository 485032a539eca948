//! What a program declares: variables, their decorations, and the modes that its stage runs in.

use rspirv::spirv::BuiltIn;
use smallvec::SmallVec;

use super::{Type, Value};
use crate::shader::{Primitive, Source};

/// Where a variable lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    /// Written by the stage before, or built in.
    Input,
    /// Read by the stage after, or built in.
    Output,
    /// A uniform buffer.
    Uniform,
    /// A storage buffer.
    Buffer,
    /// The push constants.
    Push,
    /// Shared by a workgroup.
    Shared,
    /// An invocation's own. It also serves for the local variables of a function.
    Private,
    /// An image, a sampler or both.
    Handle,
    /// A texel of a storage image. Only pointers have it.
    Texel,
}

impl Storage {
    /// Every storage, in order of declaration.
    pub const ALL: [Self; 9] = {
        use Storage::*;
        [Input, Output, Uniform, Buffer, Push, Shared, Private, Handle, Texel]
    };

    /// Whether it stays the same while an invocation runs.
    #[inline]
    pub const fn is_read_only(self) -> bool {
        matches!(self, Self::Input | Self::Uniform | Self::Push | Self::Handle)
    }

    /// Whether a descriptor supplies it.
    #[inline]
    pub const fn is_descriptor(self) -> bool {
        matches!(self, Self::Uniform | Self::Buffer | Self::Handle)
    }
}

/// A fact about a variable or a member. Each means what the SPIR-V decoration of that name means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "SPIR-V's own names")]
pub enum Decoration {
    BuiltIn(BuiltIn),
    Location(u32),
    Component(u32),
    Index(u32),
    InputAttachmentIndex(u32),
    Offset(u32),
    MatrixStride(u32),
    RowMajor,
    ColMajor,
    Stream(u32),
    XfbBuffer(u32),
    XfbStride(u32),
    Flat,
    NoPerspective,
    Centroid,
    Sample,
    Patch,
    PerVertexKHR,
    Invariant,
    Coherent,
    Volatile,
    Restrict,
    Aliased,
    NonWritable,
    NonReadable,
    RelaxedPrecision,
}

/// The decorations of one variable or member.
pub type Decorations = SmallVec<[Decoration; 3]>;

/// The descriptor behind a variable. Variables may share one, to view a buffer as several types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The descriptor set.
    pub set: u32,
    /// The binding in that set.
    pub binding: u32,
    /// Where the guest keeps it.
    pub source: Source,
}

/// A variable. One that nothing uses is left out of the module, unless it is an output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// A name for people to read, or nothing.
    pub name: String,
    /// Where it lives.
    pub storage: Storage,
    /// What it holds. For a descriptor, an array type makes a descriptor array.
    pub ty: Type,
    /// Its descriptor, if its storage has one. Class, count and shape follow from the type and from its use.
    pub binding: Option<Binding>,
    /// The constant that a private variable or an output starts with.
    pub initializer: Option<Value>,
    /// Its place and qualifiers.
    pub decorations: Decorations,
}

impl Variable {
    /// A variable with no name, binding, initializer or decoration.
    pub fn new(storage: Storage, ty: Type) -> Self {
        Self { name: String::new(), storage, ty, binding: None, initializer: None, decorations: Decorations::new() }
    }

    /// Adds a decoration.
    #[must_use]
    pub fn with(mut self, decoration: Decoration) -> Self {
        self.decorations.push(decoration);
        self
    }

    /// Names it.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Binds it to a descriptor.
    #[must_use]
    pub fn bound(self, set: u32, binding: u32, source: Source) -> Self {
        Self { binding: Some(Binding { set, binding, source }), ..self }
    }

    /// Its location, if it has one.
    pub fn location(&self) -> Option<u32> {
        self.decorations.iter().find_map(|d| if let Decoration::Location(at) = *d { Some(at) } else { None })
    }

    /// The built-in that it is, if any.
    pub fn built_in(&self) -> Option<BuiltIn> {
        self.decorations.iter().find_map(|d| if let Decoration::BuiltIn(which) = *d { Some(which) } else { None })
    }
}

/// How a stage runs. Each means what the SPIR-V execution mode of that name means.
///
/// A fragment stage always has its origin at the upper left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "SPIR-V's own names")]
pub enum Mode {
    /// The size of a workgroup: three 32-bit integer constants, specialized or not.
    LocalSize([Value; 3]),
    /// What a geometry stage takes.
    Input(Primitive),
    /// What a geometry stage makes: points, or strips of lines or triangles.
    Output(Primitive),
    OutputVertices(u32),
    Invocations(u32),
    Isolines,
    Triangles,
    Quads,
    PointMode,
    SpacingEqual,
    SpacingFractionalEven,
    SpacingFractionalOdd,
    VertexOrderCw,
    VertexOrderCcw,
    EarlyFragmentTests,
    PostDepthCoverage,
    DepthReplacing,
    DepthGreater,
    DepthLess,
    DepthUnchanged,
    StencilRefReplacing,
    /// Fragments of one pixel take turns between `begin_interlock` and `end_interlock`, in order if `ordered`.
    PixelInterlock {
        ordered: bool,
    },
    /// The same for fragments that cover one sample.
    SampleInterlock {
        ordered: bool,
    },
    Xfb,
    /// For floats of this width.
    DenormPreserve(u8),
    /// For floats of this width.
    DenormFlushToZero(u8),
    /// For floats of this width.
    SignedZeroInfNanPreserve(u8),
    /// For floats of this width.
    RoundingModeRte(u8),
}

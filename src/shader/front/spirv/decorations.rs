//! SPIR-V's decorations as the IR's.

use rspirv::spirv::{BuiltIn, Decoration as S};

use super::refuse;
use crate::shader::Error;
use crate::shader::ir::{Decoration, Decorations, Storage};
use crate::shader::reflect::Index;

/// The IR's form of a decoration, given as its number and operands. `None` where it is read elsewhere, or is a hint
/// that may be dropped.
pub(super) fn convert(words: &[u32]) -> Result<Option<Decoration>, Error> {
    let operand = words.get(1).copied().unwrap_or(0);
    let Some(decoration) = S::from_u32(words[0]) else { refuse!("the decoration {}", words[0]) };
    Ok(Some(match decoration {
        S::BuiltIn => match BuiltIn::from_u32(operand) {
            Some(built_in) => Decoration::BuiltIn(built_in),
            None => refuse!("the built-in {operand}"),
        },
        S::Location => Decoration::Location(operand),
        S::Component => Decoration::Component(operand),
        S::Index => Decoration::Index(operand),
        S::InputAttachmentIndex => Decoration::InputAttachmentIndex(operand),
        S::Offset => Decoration::Offset(operand),
        S::MatrixStride => Decoration::MatrixStride(operand),
        S::RowMajor => Decoration::RowMajor,
        S::ColMajor => Decoration::ColMajor,
        S::Stream => Decoration::Stream(operand),
        S::XfbBuffer => Decoration::XfbBuffer(operand),
        S::XfbStride => Decoration::XfbStride(operand),
        S::Flat => Decoration::Flat,
        S::NoPerspective => Decoration::NoPerspective,
        S::Centroid => Decoration::Centroid,
        S::Sample => Decoration::Sample,
        S::Patch => Decoration::Patch,
        S::PerVertexKHR => Decoration::PerVertexKHR,
        S::Invariant => Decoration::Invariant,
        S::Coherent => Decoration::Coherent,
        S::Volatile => Decoration::Volatile,
        S::Restrict => Decoration::Restrict,
        S::Aliased => Decoration::Aliased,
        S::NonWritable => Decoration::NonWritable,
        S::NonReadable => Decoration::NonReadable,
        S::RelaxedPrecision => Decoration::RelaxedPrecision,
        S::DescriptorSet | S::Binding | S::SpecId | S::NoContraction | S::NonUniform => return Ok(None),
        S::NoSignedWrap | S::NoUnsignedWrap | S::Uniform | S::UniformId | S::CounterBuffer | S::Alignment => {
            return Ok(None);
        }
        // A pointer held in memory is refused by its type, which says more.
        S::AliasedPointer | S::RestrictPointer => return Ok(None),
        other => refuse!("the decoration {other:?}"),
    }))
}

/// The decorations of an id or of one of its members.
pub(super) fn of(index: &Index<'_>, id: u32, member: Option<u32>) -> Result<Decorations, Error> {
    index.decorations(id, member).filter_map(|words| convert(words).transpose()).collect()
}

/// Whether a variable in `storage` may have `decoration`. An invocation's own memory and a workgroup's need no
/// qualifier of access.
pub(super) fn suits(decoration: Decoration, storage: Storage) -> bool {
    use Decoration::{Aliased, Coherent, NonReadable, NonWritable, Restrict, Volatile};
    match decoration {
        Coherent | Restrict | Aliased | NonWritable | NonReadable => {
            matches!(storage, Storage::Buffer | Storage::Handle)
        }
        Volatile => matches!(storage, Storage::Buffer | Storage::Handle | Storage::Input),
        _ => true,
    }
}

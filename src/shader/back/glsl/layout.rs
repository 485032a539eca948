//! Finds the packing rule that gives a block its strides. GLSL can state an offset only for a block's own members.

use super::Writer;
use crate::shader::ir::{Compound, Decoration, Member, Program, Storage, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Packing {
    Std140,
    Std430,
    Scalar,
}

/// The size and the alignment of a type.
#[derive(Clone, Copy)]
struct Extent {
    size: u64,
    alignment: u64,
}

impl Extent {
    fn stride(self) -> u64 {
        self.size.next_multiple_of(self.alignment)
    }
}

/// Whether a member's matrices lie by rows. A struct's own members cannot say so, and take it from the block's.
pub(super) fn is_row_major(program: &Program, member: &Member) -> bool {
    let mut ty = member.ty;
    while let Some(&Compound::Array { element, .. }) = program.compound(ty) {
        ty = element;
    }
    match program.compound(ty) {
        Some(Compound::Struct { members, .. }) => members.iter().any(|member| is_row_major(program, member)),
        other => other.is_some() && member.decorations.contains(&Decoration::RowMajor),
    }
}

impl Writer<'_> {
    /// The layout qualifier for a block with these members.
    pub(super) fn packing(&mut self, storage: Storage, members: &[Member]) -> &'static str {
        use Packing::*;
        let (program, is_uniform) =
            (self.program, storage == Storage::Uniform || storage == Storage::Push && !self.is_vulkan());
        let candidates: &[Packing] = match (is_uniform, self.is_vulkan()) {
            (true, true) => &[Std140, Std430, Scalar],
            (true, false) => &[Std140],
            (false, true) => &[Std430, Std140, Scalar],
            (false, false) => &[Std430, Std140],
        };
        let Some(&packing) = candidates.iter().find(|packing| packing.fits(program, members)) else {
            self.refuse("a buffer whose offsets and strides follow no packing rule");
            return "";
        };
        if packing == Scalar || (packing == Std430 && is_uniform) {
            self.require("GL_EXT_scalar_block_layout");
        }
        ["std140", "std430", "scalar"][packing as usize]
    }
}

impl Packing {
    fn fits(self, program: &Program, members: &[Member]) -> bool {
        let mut end = 0;
        in_order(members).all(|(_, member)| {
            let extent = self.extent(program, member.ty, member, is_row_major(program, member));
            extent.zip(member.offset().map(u64::from)).is_some_and(|(extent, offset)| {
                std::mem::replace(&mut end, offset.saturating_add(extent.size)) <= offset
                    && offset % extent.alignment == 0
            })
        })
    }

    /// The extent of `ty`, which is all or a part of `member`, if this rule lays it out as it is decorated.
    fn extent(self, program: &Program, ty: Type, member: &Member, by_rows: bool) -> Option<Extent> {
        match program.compound(ty) {
            None => Some(self.vector(ty)),
            Some(&Compound::Matrix { column, columns }) => {
                let (vector, count) = if by_rows {
                    (column.with_lanes(columns.into()), column.lanes())
                } else {
                    (column, columns.into())
                };
                let stride = member.decorations.iter().find_map(|decoration| match *decoration {
                    Decoration::MatrixStride(stride) => Some(stride),
                    _ => None,
                });
                let agrees = member.decorations.contains(&Decoration::RowMajor) == by_rows;
                self.repeated(self.vector(vector), count, stride?).filter(|_| agrees)
            }
            Some(&Compound::Array { element, stride, .. }) => self.repeated(
                self.extent(program, element, member, by_rows)?,
                program.part_count(ty).unwrap_or(1),
                stride,
            ),
            Some(Compound::Struct { members, .. }) => {
                let mut whole = self.rounded(Extent { size: 0, alignment: 1 });
                for member in members {
                    let extent = self.extent(program, member.ty, member, by_rows)?;
                    let offset = whole.size.next_multiple_of(extent.alignment);
                    member.offset().filter(|&stated| u64::from(stated) == offset)?;
                    whole = Extent { size: offset + extent.size, alignment: whole.alignment.max(extent.alignment) };
                }
                Some(if self == Self::Scalar { whole } else { Extent { size: whole.stride(), ..whole } })
            }
            Some(_) => None,
        }
    }

    fn vector(self, ty: Type) -> Extent {
        let (lane, lanes) = (u64::from(ty.with_lanes(1).bits() / 8).max(1), ty.lanes() as u64);
        Extent {
            size: lane * lanes,
            alignment: if self == Self::Scalar { lane } else { lane * lanes.next_power_of_two() },
        }
    }

    /// The extent that an element or a struct has, which `std140` aligns as a `vec4`.
    fn rounded(self, extent: Extent) -> Extent {
        Extent { alignment: extent.alignment.max(if self == Self::Std140 { 16 } else { 1 }), ..extent }
    }

    fn repeated(self, element: Extent, count: usize, stride: u32) -> Option<Extent> {
        let element = self.rounded(element);
        let last = if self == Self::Scalar { element.size } else { element.stride() };
        let size = u64::from(stride) * u64::from(u32::try_from(count).ok()?.saturating_sub(1)) + last;
        (element.stride() == u64::from(stride) && size <= u64::from(u32::MAX)).then_some(Extent { size, ..element })
    }
}

/// A block's members with their numbers, by offset, which is how GLSL wants them declared.
pub(super) fn in_order(members: &[Member]) -> impl Iterator<Item = (usize, &Member)> {
    let mut sorted: smallvec::SmallVec<[_; 16]> = members.iter().enumerate().collect();
    sorted.sort_by_key(|(_, member)| member.offset());
    sorted.into_iter()
}

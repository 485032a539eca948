//! The rules of where members and elements lie.
//!
//! A host that enables `scalarBlockLayout` may use it in descriptors that it declares itself, so only the rules that hold
//! under every layout apply to those. A guest's must be right on any device.

use super::{Check, is_float, is_integer, require};
use crate::shader::{
    Source,
    ir::{Compound, Decoration, Member, Program, Storage, Type, Variable},
};

/// In a uniform buffer each element of an array starts a row. In any buffer a vector stays within one.
const ROW: u32 = 16;

impl Program {
    /// Checks the block of a buffer or of the push constants.
    pub(super) fn check_block(&self, variable: &Variable, block: Type) -> Check {
        let Some(Compound::Struct { members, block: true, .. }) = self.compound(block) else {
            return Err("a buffer's type is a block");
        };
        let is_open = |ty| matches!(self.compound(ty), Some(Compound::Array { length: None, .. }));
        let is_sized = |(at, member): (usize, &Member)| {
            let may_be_open = variable.storage == Storage::Buffer && at + 1 == members.len() && is_open(member.ty);
            self.is_data(if may_be_open { self.element_or_self(member.ty) } else { member.ty })
        };
        self.check_members(variable, members)?;
        require(members.iter().enumerate().all(is_sized), "an open array can only end a storage buffer")
    }

    /// Gives the size of the widest number in them.
    fn check_members(&self, variable: &Variable, members: &[Member]) -> Result<u32, &'static str> {
        let (mut widest, mut spans) = (1, Vec::with_capacity(members.len()));
        for member in members {
            let offset = member.offset().ok_or("each member in a buffer needs an offset")?;
            let alignment = self.check_layout(variable, member.ty, &member.decorations)?;
            let size = self.extent(member.ty, &member.decorations);
            let straddles = member.ty.is_simple() && offset % ROW != 0 && offset % ROW + size > ROW;
            require(offset % alignment == 0 && !(straddles && is_guests(variable)), "a member is not aligned")?;
            widest = widest.max(alignment);
            spans.push((offset, offset.saturating_add(size)));
        }
        spans.sort_unstable();
        require(spans.windows(2).all(|pair| pair[0].1 <= pair[1].0), "two members overlap")?;
        Ok(widest)
    }

    /// Gives the size of the widest number in `ty`. `decorations` are those of the member that it is, or is in.
    fn check_layout(&self, variable: &Variable, ty: Type, decorations: &[Decoration]) -> Result<u32, &'static str> {
        match self.compound(ty) {
            Some(Compound::Struct { block: true, .. }) => Err("a block cannot be inside another"),
            Some(Compound::Struct { members, .. }) => self.check_members(variable, members),
            Some(&Compound::Array { element, stride, .. }) => {
                require(stride != 0, "an array in a buffer needs a stride")?;
                let alignment = self.check_layout(variable, element, decorations)?;
                require(stride >= self.extent(element, decorations), "an array's stride is shorter than its element")?;
                require(stride % alignment == 0, "an array's elements are not aligned")?;
                require(
                    stride % ROW == 0 || variable.storage != Storage::Uniform || !is_guests(variable),
                    "in a uniform buffer an array's stride is a multiple of 16",
                )?;
                Ok(alignment)
            }
            Some(&Compound::Matrix { column, .. }) => {
                let has_stride = decorations.iter().any(|it| matches!(it, Decoration::MatrixStride(_)));
                require(has_stride, "a matrix in a buffer needs `Decoration::MatrixStride`")?;
                self.check_layout(variable, column, decorations)
            }
            _ if is_float(ty) || is_integer(ty) => Ok(ty.with_lanes(1).bits() / 8),
            _ => Err("a buffer holds only numbers"),
        }
    }

    /// Whether `ty`, or any part of it, has a stride or an offset.
    pub(super) fn has_layout(&self, ty: Type) -> bool {
        self.compound(ty).is_some_and(|compound| match compound {
            Compound::Array { stride: 1.., .. } => true,
            Compound::Struct { members, block, .. } if *block || members.iter().any(|it| it.offset().is_some()) => true,
            _ => compound.parts().any(|part| self.has_layout(part)),
        })
    }
}

fn is_guests(variable: &Variable) -> bool {
    variable.binding.is_some_and(|binding| binding.source != Source::Declared)
}

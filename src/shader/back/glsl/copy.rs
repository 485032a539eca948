//! Copies of arrays whose length is specialized. GLSL cannot assign those, nor anything that holds one.

use super::{
    Writer, put,
    text::{Indent, Piece, Span},
};
use crate::shader::ir::{Compound, Type};

impl Writer<'_> {
    /// Whether `ty` is or holds an array whose length the pipeline decides.
    #[inline(always)]
    pub(super) fn has_specialized_length(&self, ty: Type) -> bool {
        !ty.is_simple() && self.out.types.get(ty.compound_index()).is_some_and(|known| known.has_specialized_length)
    }

    /// Finds those types. The parts of a type come before it.
    pub(super) fn find_specialized_lengths(&mut self) {
        let program = self.program;
        for (number, compound) in program.arrays.compounds.iter().enumerate() {
            let is_specialized = match *compound {
                Compound::Array { length: Some(length), .. } => program.constant_bits(length).is_none(),
                _ => false,
            };
            self.out.types[number].has_specialized_length =
                is_specialized || compound.parts().any(|part| self.has_specialized_length(part));
        }
    }

    /// Writes the statements that give `target` the value of `source`.
    #[inline(always)]
    pub(super) fn copy(&mut self, ty: Type, target: impl Piece, source: impl Piece) {
        if self.has_specialized_length(ty) {
            let places = [self.spell(|this| put!(this, target)), self.spell(|this| put!(this, source))];
            self.copy_parts(ty, places);
        } else {
            put!(self, Indent, target, " = ", source, ";\n");
        }
    }

    #[cold]
    fn copy_parts(&mut self, ty: Type, [target, source]: [Span; 2]) {
        if !self.has_room() {
            return;
        }
        if let Some(&Compound::Array { element, .. }) = self.program.compound(ty) {
            let index = (b'e', self.depth as u32);
            put!(self, Indent, "for (int ", index, " = 0; ", index, " < ", target, ".length(); ", index, "++) {\n");
            self.depth += 1;
            let subscript = (b'[', (index, b']'));
            self.copy(element, (target, subscript), (source, subscript));
            self.depth -= 1;
            put!(self, Indent, "}\n");
        }
        for (at, member) in self.members(ty).iter().enumerate() {
            let selector = (b'.', self.member_name(ty, at));
            self.copy(member.ty, (target, selector), (source, selector));
        }
    }
}

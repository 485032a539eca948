//! Types, and values that change from one type to another of the same shape.
//!
//! Only memory has layouts and qualifiers. A value never does, so it may go wherever its shape fits.

use rspirv::spirv::{Decoration as D, Op as S, StorageClass};
use smallvec::SmallVec;

use super::lifter::{Def, Lifter};
use super::{decorations, refuse};
use crate::shader::ir::{Compound, Decorations, Member, Scalar, Type, Value};
use crate::shader::reflect::{Inst, deeper, malformed};
use crate::shader::{Error, Numeric};

impl<'a> Lifter<'_, 'a> {
    /// The type that values of the type `id` have.
    #[inline]
    pub fn ty(&self, id: u32) -> Result<Type, Error> {
        Ok(self.types(id)?.0)
    }

    /// The type `id` without its decorations, and with them.
    #[inline]
    pub fn types(&self, id: u32) -> Result<(Type, Type), Error> {
        match *self.def(id)? {
            Def::Type { plain, decorated } => Ok((plain, decorated)),
            _ => malformed!("%{id} stands where a type must"),
        }
    }

    /// Whether ids of the type `id` are references, not values.
    pub fn is_reference_type(&self, id: u32) -> Result<bool, Error> {
        let op = self.index.innermost(id)?.op();
        Ok(matches!(op, S::TypePointer | S::TypeImage | S::TypeSampler | S::TypeSampledImage))
    }

    pub fn declare_type(&mut self, inst: Inst<'a>) -> Result<(), Error> {
        let id = inst.word(1);
        let both = |ty| (ty, ty);
        let (plain, decorated) = match inst.op() {
            S::TypeVoid => both(Type::VOID),
            S::TypeBool => both(Type::BOOL),
            S::TypeFloat if inst.words.len() > 3 => refuse!("a float with an FPEncoding"),
            S::TypeInt | S::TypeFloat => both(self.scalar(id)?.into()),
            S::TypeVector => match self.ty(inst.word(2))?.with_lanes(inst.word(3) as usize) {
                vector if vector.lanes() > 1 => both(vector),
                _ => refuse!("a vector of {} components", inst.word(3)),
            },
            S::TypeMatrix => match (self.ty(inst.word(2))?, inst.word(3)) {
                (column, columns @ 2..=4) if column.lanes() > 1 => {
                    both(self.b.define(Compound::Matrix { column, columns: columns as u8 }))
                }
                _ => malformed!("the matrix type %{id} has an impossible shape"),
            },
            S::TypeArray | S::TypeRuntimeArray => {
                let (plain, decorated) = self.types(inst.word(2))?;
                let length = inst.words.get(3).map(|&length| self.value(length)).transpose()?;
                let stride = self.index.decoration(id, None, D::ArrayStride).unwrap_or(0);
                let plain = self.b.define(Compound::Array { element: plain, length, stride: 0 });
                (plain, self.b.define(Compound::Array { element: decorated, length, stride }))
            }
            S::TypeStruct => self.structure(inst)?,
            S::TypePointer | S::TypeForwardPointer => match StorageClass::from_u32(inst.word(2)) {
                Some(class) => refuse!("a pointer to {class:?} storage as plain data"),
                None => refuse!("the storage class {}", inst.word(2)),
            },
            S::TypeImage | S::TypeSampler | S::TypeSampledImage => refuse!("an image or a sampler as plain data"),
            op => refuse!("Op{op:?}"),
        };
        self.defs[id as usize] = Def::Type { plain, decorated };
        Ok(())
    }

    fn scalar(&self, id: u32) -> Result<Scalar, Error> {
        let (numeric, bits) = self.index.scalar(id)?;
        let is_it = |scalar: &Scalar| {
            (scalar.bits(), scalar.is_float(), scalar.is_signed())
                == (bits, numeric == Numeric::Float, numeric == Numeric::Sint)
        };
        let Some(scalar) = Scalar::ALL.into_iter().find(is_it) else { refuse!("a {numeric:?} of {bits} bits") };
        Ok(scalar)
    }

    fn structure(&mut self, inst: Inst<'a>) -> Result<(Type, Type), Error> {
        let id = inst.word(1);
        let (mut plain, mut decorated) = (Vec::new(), Vec::new());
        for (number, &member) in (0..).zip(inst.tail(2)) {
            let (name, types) = (self.name(id, Some(number)), self.types(member)?);
            plain.push(Member { name: name.clone(), ty: types.0, decorations: Decorations::new() });
            decorated.push(Member { name, ty: types.1, decorations: decorations::of(self.index, id, Some(number))? });
        }
        let name = self.name(id, None);
        let block = self.index.has(id, D::Block) || self.index.has(id, D::BufferBlock);
        let plain = self.b.define(Compound::Struct { name: name.clone(), members: plain, block: false });
        Ok((plain, self.b.define(Compound::Struct { name, members: decorated, block })))
    }

    /// What `part` gives for the number and the type of each part of the aggregate `ty`.
    pub fn map_parts<T>(
        &mut self,
        ty: Type,
        mut part: impl FnMut(&mut Self, u32, Type) -> Result<T, Error>,
    ) -> Result<SmallVec<[T; 4]>, Error> {
        let count = match (self.b.fixed_count(ty), self.b.part_count(ty)) {
            (Some(count), _) => count,
            (None, Some(_)) => refuse!("a copy between layouts of an array whose length is specialized"),
            (None, None) => malformed!("a value's type differs from the one that its instruction needs"),
        };
        self.spend(count.saturating_add(1))?;
        let part_type = |this: &Self, number| this.b.part_type(ty, number).unwrap_or(Type::VOID);
        (0..count).map(|number| part(self, number as u32, part_type(self, number))).collect()
    }

    /// `value` in the type `to`, which has the same shape or, for a scalar or a vector, the same size.
    #[inline]
    pub fn convert(&mut self, value: Value, to: Type) -> Result<Value, Error> {
        if self.b.type_of(value) == to { Ok(value) } else { self.rebuild(value, to, 0) }
    }

    fn rebuild(&mut self, value: Value, to: Type, depth: usize) -> Result<Value, Error> {
        if to.is_simple() || self.b.type_of(value) == to {
            return Ok(self.b.bitcast(to, value));
        }
        let parts = self.map_parts(to, |this, number, ty| {
            let part = this.b.extract(value, number);
            this.rebuild(part, ty, deeper(depth)?)
        })?;
        Ok(self.b.construct(to, &parts))
    }
}

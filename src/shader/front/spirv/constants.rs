//! Constants, specialized or not. Each is a global of the IR, so it may be an array's length.

use rspirv::spirv::{Decoration, Op as S};

use super::lifter::{Def, Lifter};
use super::{operations, refuse};
use crate::shader::Error;
use crate::shader::ir::{Op, Type, Value};
use crate::shader::reflect::{Inst, deeper, malformed};

impl<'a> Lifter<'_, 'a> {
    pub fn constant(&mut self, inst: Inst<'a>) -> Result<Def, Error> {
        let ty = self.ty(inst.word(1))?;
        let value = match inst.op() {
            S::Undef | S::ConstantNull | S::ConstantFalse | S::SpecConstantFalse => self.b.zero(ty),
            S::ConstantTrue | S::SpecConstantTrue => self.b.bool(true),
            S::Constant | S::SpecConstant => {
                self.b.constant(ty, u64::from(inst.word(4)) << 32 | u64::from(inst.word(3)))
            }
            S::ConstantComposite | S::SpecConstantComposite => {
                let parts = self.values(inst.tail(3))?;
                self.b.construct(ty, &parts)
            }
            S::SpecConstantOp => self.specialized(inst, ty)?,
            op => refuse!("Op{op:?}"),
        };
        let spec_id = self.index.decoration(inst.word(2), None, Decoration::SpecId);
        Ok(spec_id.map_or(value, |id| self.b.spec_constant(id, value)).into())
    }

    fn specialized(&mut self, inst: Inst<'a>, ty: Type) -> Result<Value, Error> {
        let Some(op) = S::from_u32(inst.word(3)) else { refuse!("the opcode {} in a constant", inst.word(3)) };
        let first = self.value(inst.word(4))?;
        match op {
            S::CompositeExtract => Ok(inst.tail(5).iter().fold(first, |whole, &part| self.constant_part(whole, part))),
            S::CompositeInsert => {
                let whole = self.value(inst.word(5))?;
                self.constant_with(whole, inst.tail(6), first, 0)
            }
            S::VectorShuffle => {
                let (second, split) = (self.value(inst.word(5))?, self.b.type_of(first).lanes() as u32);
                let lanes = inst.tail(6).iter().map(|&lane| match lane {
                    u32::MAX => self.constant_part(first, 0),
                    _ if lane < split => self.constant_part(first, lane),
                    _ => self.constant_part(second, lane - split),
                });
                let lanes: Vec<_> = lanes.collect();
                Ok(self.b.construct(ty, &lanes))
            }
            _ => {
                let Some(op) = operations::plain(op).or((op == S::Select).then_some(Op::Select)) else {
                    refuse!("Op{op:?} in a constant");
                };
                let operands = self.values(inst.tail(4))?;
                Ok(self.b.specialized(op, ty, &operands, 0))
            }
        }
    }

    /// A part of a constant, as a constant.
    pub fn constant_part(&mut self, whole: Value, number: u32) -> Value {
        let ty = self.b.part_type(self.b.type_of(whole), number as usize).unwrap_or(Type::VOID);
        match self.b.inst(whole).op {
            Op::Construct => self.b.extract(whole, number),
            Op::Null => self.b.zero(ty),
            _ => self.b.specialized(Op::Extract, ty, &[whole], number.into()),
        }
    }

    /// The constant `whole` with the part at `path` replaced.
    fn constant_with(&mut self, whole: Value, path: &[u32], part: Value, depth: usize) -> Result<Value, Error> {
        let [first, rest @ ..] = path else { return Ok(part) };
        let ty = self.b.type_of(whole);
        let mut parts = self.map_parts(ty, |this, number, _| Ok(this.constant_part(whole, number)))?;
        let Some(replaced) = parts.get_mut(*first as usize) else { malformed!("a constant has no part {first}") };
        *replaced = self.constant_with(*replaced, rest, part, deeper(depth)?)?;
        Ok(self.b.construct(ty, &parts))
    }
}

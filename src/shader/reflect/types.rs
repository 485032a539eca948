//! Questions about a module's types and constants.

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::index::{Entry, Index};
use super::words::{Inst, malformed};
use crate::shader::{Error, Numeric};

/// How deeply types and constant expressions may nest.
pub(crate) const MAX_NESTING: usize = 64;

/// The depth one level below `depth`, if the limit allows it.
pub(crate) fn deeper(depth: usize) -> Result<usize, Error> {
    if depth < MAX_NESTING { Ok(depth + 1) } else { Err(Error::Limit { what: "nested types", limit: MAX_NESTING }) }
}

/// A global `OpVariable`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Variable {
    pub id: u32,
    pub class: StorageClass,
    /// The type of what it holds.
    pub ty: u32,
}

impl Entry<'_> {
    /// The variables that the entry point lists.
    pub fn variables(&self, index: &Index<'_>) -> Vec<Variable> {
        let mut ids = self.interface.to_vec();
        // Before SPIR-V 1.4 a variable may be listed twice.
        ids.sort_unstable();
        ids.dedup();
        ids.into_iter().filter_map(|id| index.variable(id)).collect()
    }
}

impl<'a> Index<'a> {
    /// The variable with this id, if it is one and we know its storage class.
    pub fn variable(&self, id: u32) -> Option<Variable> {
        let inst = self.definition(id);
        let ty = match inst.op() {
            Op::Variable => self.definition(inst.word(1)).word(3),
            Op::UntypedVariableKHR => inst.word(4),
            _ => return None,
        };
        Some(Variable { id, class: StorageClass::from_u32(inst.word(3))?, ty })
    }

    /// The type inside all the arrays around `ty`.
    pub fn innermost(&self, ty: u32) -> Result<Inst<'a>, Error> {
        let (mut ty, mut depth) = (self.definition(ty), 0);
        while matches!(ty.op(), Op::TypeArray | Op::TypeRuntimeArray) {
            (ty, depth) = (self.definition(ty.word(2)), deeper(depth)?);
        }
        Ok(ty)
    }

    /// The kind and width in bits of a scalar type.
    pub fn scalar(&self, ty: u32) -> Result<(Numeric, u32), Error> {
        let inst = self.definition(ty);
        match (inst.op(), inst.word(2), inst.word(3)) {
            (Op::TypeFloat, bits @ (8 | 16 | 32 | 64), _) => Ok((Numeric::Float, bits)),
            (Op::TypeInt, bits @ (8 | 16 | 32 | 64), 0) => Ok((Numeric::Uint, bits)),
            (Op::TypeInt, bits @ (8 | 16 | 32 | 64), _) => Ok((Numeric::Sint, bits)),
            _ => malformed!("%{ty} stands where a numeric type must"),
        }
    }

    /// The value of an integer constant, with specialization constants at their defaults.
    pub fn default_value(&self, id: u32) -> Result<u32, Error> {
        self.evaluate(id, &mut (MAX_NESTING * 4))
    }

    fn evaluate(&self, id: u32, steps_left: &mut usize) -> Result<u32, Error> {
        let too_long = Error::Limit { what: "steps in a constant", limit: MAX_NESTING * 4 };
        *steps_left = steps_left.checked_sub(1).ok_or(too_long)?;
        let inst = self.definition(id);
        let op = match inst.op() {
            Op::Constant | Op::SpecConstant => return Ok(inst.word(3)),
            Op::ConstantTrue | Op::SpecConstantTrue => return Ok(1),
            Op::ConstantNull | Op::ConstantFalse | Op::SpecConstantFalse => return Ok(0),
            Op::SpecConstantOp => Op::from_u32(inst.word(3)).unwrap_or(Op::Nop),
            _ => malformed!("%{id} stands where an integer constant must"),
        };
        if op == Op::CompositeExtract {
            let element = |whole, &index: &u32| self.definition(whole).word(3 + index as usize);
            return self.evaluate(inst.tail(5).iter().fold(inst.word(4), element), steps_left);
        }
        let mut operands = [0; 3];
        for (value, &operand) in operands.iter_mut().zip(inst.tail(4)) {
            *value = self.evaluate(operand, steps_left)?;
        }
        let [a, b, c] = operands;
        Ok(match op {
            Op::UConvert | Op::SConvert => a,
            Op::IAdd => a.wrapping_add(b),
            Op::ISub => a.wrapping_sub(b),
            Op::IMul => a.wrapping_mul(b),
            Op::UDiv => a.checked_div(b).unwrap_or(0),
            Op::SDiv => (a as i32).checked_div(b as i32).unwrap_or(0) as u32,
            Op::UMod => a.checked_rem(b).unwrap_or(0),
            Op::ShiftLeftLogical => a.wrapping_shl(b),
            Op::ShiftRightLogical => a.wrapping_shr(b),
            Op::BitwiseAnd | Op::LogicalAnd => a & b,
            Op::BitwiseOr | Op::LogicalOr => a | b,
            Op::IEqual => (a == b).into(),
            Op::INotEqual => (a != b).into(),
            Op::Select => [c, b][usize::from(a != 0)],
            _ => return Err(Error::Unimplemented(format!("Op{op:?} in the length of an interface's array"))),
        })
    }

    /// The bytes from the start of a block with an explicit layout to the end of its last member.
    pub fn block_size(&self, block: u32) -> Result<u32, Error> {
        let (mut ty, mut size, mut depth) = (self.definition(block), 0u64, 0);
        // The member that holds a matrix says how it is laid out.
        let (mut matrix_stride, mut row_major) = (0, false);
        // Members never overlap, so the end lies in the last element of the member that starts last.
        loop {
            let id = ty.word(1);
            let steps = |count: u32, stride: u32| u64::from(count.saturating_sub(1)) * u64::from(stride);
            let (start, last) = match ty.op() {
                Op::TypeStruct => {
                    let offset = |member| (self.decoration(id, Some(member), Decoration::Offset), member);
                    let Some((Some(offset), member)) = (0..ty.tail(2).len() as u32).map(offset).max() else { break };
                    matrix_stride = self.decoration(id, Some(member), Decoration::MatrixStride).unwrap_or(0);
                    row_major = self.decoration(id, Some(member), Decoration::RowMajor).is_some();
                    (offset.into(), ty.word(2 + member as usize))
                }
                Op::TypeArray => {
                    let stride = self.decoration(id, None, Decoration::ArrayStride).unwrap_or(0);
                    (steps(self.default_value(ty.word(3))?, stride), ty.word(2))
                }
                Op::TypeMatrix => {
                    let column = self.definition(ty.word(2));
                    let (major, minor) =
                        if row_major { (column.word(3), ty.word(3)) } else { (ty.word(3), column.word(3)) };
                    let within = steps(minor, self.scalar(column.word(2))?.1 / 8);
                    (steps(major, matrix_stride).saturating_add(within), column.word(2))
                }
                Op::TypeVector => (steps(ty.word(3), self.scalar(ty.word(2))?.1 / 8), ty.word(2)),
                Op::TypeRuntimeArray => break,
                op => {
                    let is_address = matches!(op, Op::TypePointer | Op::TypeUntypedPointerKHR);
                    size = size.saturating_add(if is_address { 8 } else { u64::from(self.scalar(id)?.1 / 8) });
                    break;
                }
            };
            (ty, size, depth) = (self.definition(last), size.saturating_add(start), deeper(depth)?);
        }
        u32::try_from(size).map_err(|_| Error::Limit { what: "bytes in a block", limit: u32::MAX as usize })
    }
}

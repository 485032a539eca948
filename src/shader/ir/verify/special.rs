//! The rules of the opcodes that the table's kinds cannot describe.

use rspirv::spirv::{GroupOperation, MemorySemantics as M, Scope};

use super::{Check, alike, is_float, is_integer, require};
use crate::shader::{
    Stage,
    ir::{Barrier, Compound, Op, Program, Scalar, Storage, Type, Value},
};

impl Program {
    pub(super) fn check_special(&self, value: Value) -> Check {
        let (inst, operands) = (self.inst(value), self.operands(value));
        let (ty, of) = (inst.ty, |operand: Value| self.type_of(operand));
        match (inst.op, operands) {
            (Op::Null, _) => require(self.is_data(ty), "only plain data has a zero"),
            (Op::Phi, _) => require(self.is_data(ty), "a register holds only plain data"),
            (Op::SpecConstant, &[default]) => {
                require(self.constant_bits(default).is_some(), "its default must be a scalar constant")
            }
            (Op::Bitcast, &[x]) => {
                let numeric = |ty: Type| is_float(ty) || is_integer(ty);
                require(numeric(ty) && numeric(of(x)) && ty.bits() == of(x).bits(), "it needs numbers of the same size")
            }
            (Op::Select, &[condition, yes, no]) => {
                require(
                    of(condition) == Type::BOOL || of(condition) == ty.with_scalar(Scalar::Bool),
                    "its condition must be boolean",
                )?;
                require(ty.is_simple() && of(yes) == ty && of(no) == ty, "it needs scalars or vectors of one type")
            }
            (Op::Construct, parts) if ty.is_simple() => require(
                parts.len() > 1
                    && parts.iter().all(|&part| of(part).scalar() == ty.scalar())
                    && parts.iter().map(|&part| of(part).lanes()).sum::<usize>() == ty.lanes(),
                "its parts do not make up the vector",
            ),
            (Op::Construct, parts) => require(
                self.is_data(ty)
                    && self.part_count(ty) == Some(parts.len())
                    && parts.iter().enumerate().all(|(at, &part)| self.part_type(ty, at) == Some(of(part))),
                "its parts are not those of its type",
            ),
            (Op::Extract, &[whole]) => self.check_part(of(whole), inst.immediate, ty),
            (Op::Insert, &[whole, part]) if of(whole) == ty => self.check_part(ty, inst.immediate, of(part)),
            (Op::Swizzle, &[a, b]) => {
                let vectors = [ty, of(a), of(b)].iter().all(|other| other.lanes() > 1 && other.scalar() == ty.scalar());
                let lanes = &inst.immediate.to_le_bytes()[..ty.lanes()];
                require(vectors, "it needs vectors of one scalar type")?;
                require(
                    lanes.iter().all(|&lane| usize::from(lane) < of(a).lanes() + of(b).lanes()),
                    "there is no such lane",
                )
            }
            (Op::Product, &[a, b]) => {
                let column = |ty: Type| if ty.is_simple() { Some(ty) } else { self.part_type(ty, 0) };
                let inner = column(of(a)).zip(self.part_count(of(a))).map(|(column, count)| column.with_lanes(count));
                require(inner.is_some() && inner == column(of(b)), "the sizes of its factors do not match")
            }
            (Op::OuterProduct, &[a, b]) => require(of(a).scalar() == of(b).scalar(), "its operands differ in type"),
            (Op::Element, &[array, index]) => {
                let is_array = self.declaration(array).is_some_and(|variable| variable.storage.is_descriptor());
                require(is_array && alike(of(index), Type::U32), "it needs an array of descriptors and a 32-bit index")
            }
            (Op::Access, [base, indices @ ..]) => self.check_indices(of(*base).pointee(), indices),
            (Op::Load, &[pointer]) => {
                require(of(pointer).storage().is_some_and(|storage| storage != Storage::Texel), "it needs a pointer")?;
                require(
                    self.is_data(ty) || self.is_handle(ty),
                    "an open array, or one of descriptors, cannot be loaded whole",
                )
            }
            (Op::ArrayLength, &[block]) => {
                let last = match self.compound(of(block).pointee()) {
                    Some(Compound::Struct { members, .. }) => {
                        members.last().and_then(|member| self.compound(member.ty))
                    }
                    _ => None,
                };
                let open = matches!(last, Some(Compound::Array { length: None, .. }));
                require(
                    open && of(block).storage() == Some(Storage::Buffer),
                    "it needs a buffer that ends in an open array",
                )
            }
            (Op::Reduce, &[x, ref cluster @ ..]) => self.check_reduce(value, of(x), cluster.first().copied()),
            (Op::Barrier, _) => self.check_barrier(self.barrier(value)),
            (Op::If, &[condition]) => require(of(condition) == Type::BOOL, "its condition must be one boolean"),
            (Op::Switch, &[selector]) => {
                require(alike(of(selector), Type::U32), "its selector must be a 32-bit integer")?;
                let mut literals: Vec<u32> = self.cases(value).flat_map(|case| self.literals(case)).collect();
                literals.sort_unstable();
                require(literals.windows(2).all(|pair| pair[0] != pair[1]), "two cases have the same literal")
            }
            (Op::SpecConstant | Op::Select | Op::Extract | Op::Insert | Op::Swizzle, _) => {
                Err("its operands do not fit it")
            }
            _ => self.check_image(value),
        }
    }

    fn check_part(&self, whole: Type, index: u64, part: Type) -> Check {
        require(self.part_count(whole).is_some_and(|count| index < count as u64), "there is no such part")?;
        require(self.part_type(whole, index as usize) == Some(part), "the part has another type")
    }

    fn check_indices(&self, mut ty: Type, indices: &[Value]) -> Check {
        for &index in indices {
            require(
                is_integer(self.type_of(index)) && self.type_of(index).lanes() == 1,
                "an index must be one integer",
            )?;
            let member = self.constant_bits(index).filter(|_| self.type_of(index).bits() == 32);
            let is_struct = matches!(self.compound(ty), Some(Compound::Struct { .. }));
            require(!is_struct || member.is_some(), "a member's index must be a 32-bit constant")?;
            ty = self.part_type(ty, member.unwrap_or(0) as usize).ok_or("there is no such part")?;
        }
        Ok(())
    }

    fn check_barrier(&self, Barrier { execution, memory, semantics }: Barrier) -> Check {
        let can_wait = match execution {
            Some(Scope::Workgroup) => matches!(self.stage, Stage::Compute | Stage::TessControl),
            other => matches!(other, None | Some(Scope::Subgroup)),
        };
        require(can_wait, "a subgroup can wait, or the workgroup of a compute or tessellation control stage")?;
        let can_order = match memory {
            Scope::Workgroup => self.stage == Stage::Compute,
            Scope::Invocation => semantics.is_empty(),
            other => matches!(other, Scope::Device | Scope::Subgroup),
        };
        require(can_order, "this stage cannot order memory in that scope")?;
        let memories = semantics & (M::UNIFORM_MEMORY | M::WORKGROUP_MEMORY | M::IMAGE_MEMORY);
        let orders =
            !memories.is_empty() && [M::ACQUIRE, M::RELEASE, M::ACQUIRE_RELEASE].contains(&(semantics - memories));
        require(
            orders || (semantics.is_empty() && execution.is_some()),
            "its semantics are one of acquire, release and both, with uniform, workgroup or image memory",
        )
    }

    fn check_reduce(&self, reduce: Value, ty: Type, cluster: Option<Value>) -> Check {
        let (op, lanes) = self.reduction(reduce);
        let fits = match op {
            Op::IAdd | Op::IMul | Op::SMin | Op::SMax | Op::And | Op::Or | Op::Xor => is_integer(ty),
            Op::UMin | Op::UMax => is_integer(ty) && !ty.scalar().is_some_and(Scalar::is_signed),
            Op::FAdd | Op::FMul | Op::FMin | Op::FMax => is_float(ty),
            Op::LAnd | Op::LOr | Op::LXor => ty.scalar() == Some(Scalar::Bool),
            _ => false,
        };
        require(fits, "lanes of that type cannot be combined with that operation")?;
        match (lanes, cluster) {
            (GroupOperation::Reduce | GroupOperation::InclusiveScan | GroupOperation::ExclusiveScan, None) => Ok(()),
            (GroupOperation::ClusteredReduce, Some(size)) => {
                let power = self.default_bits(size).is_some_and(u64::is_power_of_two);
                require(power && self.type_of(size) == Type::U32, "a cluster's size must be a constant power of two")
            }
            _ => Err("a clustered reduction, and nothing else, takes a cluster's size"),
        }
    }
}

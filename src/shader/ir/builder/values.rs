//! Types, constants and composites.

use rspirv::spirv::GroupOperation;

use super::Builder;
use crate::shader::{
    Error,
    ir::{Compound, Decoration, Flags, Member, Op, Scalar, Type, Value},
};

impl Builder {
    /// The handle of a compound type.
    pub fn define(&mut self, compound: Compound) -> Type {
        let compounds = &mut self.program.arrays.compounds;
        if let Some(known) = compounds.iter().position(|known| *known == compound) {
            return Type::of_compound(known);
        }
        if compounds.len() == Type::MAX_COMPOUNDS {
            self.fail(Error::Limit { what: "compound types", limit: Type::MAX_COMPOUNDS });
            return Type::VOID;
        }
        compounds.push(compound);
        Type::of_compound(compounds.len() - 1)
    }

    /// An array type. A `length` of 0 leaves it open, and `stride` is 0 outside buffers.
    pub fn array_type(&mut self, element: Type, length: u32, stride: u32) -> Type {
        let length = (length != 0).then(|| self.u32(length));
        self.define(Compound::Array { element, length, stride })
    }

    /// The type of a buffer that is one array, packed as tightly as `element` allows. A `length` of 0 leaves it open.
    pub fn buffer_type(&mut self, element: Type, length: u32) -> Type {
        let array = self.array_type(element, length, (element.bits() / 8).next_power_of_two());
        // Comparing whole types would allocate, and comparing empty names is a slow case of `memcmp`.
        let is_it = |known: &Compound| {
            matches!(known, Compound::Struct { name, members, block: true } if name.is_empty()
                && matches!(&members[..], [only] if only.ty == array && only.name.is_empty()
                    && only.decorations[..] == [Decoration::Offset(0)]))
        };
        match self.arrays.compounds.iter().position(is_it) {
            Some(known) => Type::of_compound(known),
            None => {
                self.define(Compound::Struct { name: String::new(), members: vec![Member::at(0, array)], block: true })
            }
        }
    }

    /// A scalar with these bits, or a vector with them in each lane.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let Some(scalar) = ty.scalar() else { return self.misuse("a constant must be a scalar or a vector") };
        let bits = bits & u64::MAX >> (64 - scalar.bits());
        let lane = self.numbered_inline(Op::Constant, Flags::GLOBAL, scalar.into(), &[], bits);
        if ty.lanes() == 1 { lane } else { self.splat(lane, ty.lanes()) }
    }

    /// An unsigned constant.
    pub fn u32(&mut self, number: u32) -> Value {
        self.numbered_inline(Op::Constant, Flags::GLOBAL, Type::U32, &[], number.into())
    }

    /// A signed constant.
    pub fn i32(&mut self, number: i32) -> Value {
        self.constant(Type::I32, number as u64)
    }

    /// A float constant.
    pub fn f32(&mut self, number: f32) -> Value {
        self.constant(Type::F32, number.to_bits().into())
    }

    /// A double constant.
    pub fn f64(&mut self, number: f64) -> Value {
        self.constant(Type::F64, number.to_bits())
    }

    /// A boolean constant.
    pub fn bool(&mut self, truth: bool) -> Value {
        self.constant(Type::BOOL, truth.into())
    }

    /// The value of `ty` whose bits are all 0.
    pub fn zero(&mut self, ty: Type) -> Value {
        if ty.is_simple() { self.constant(ty, 0) } else { self.numbered(Op::Null, Flags::GLOBAL, ty, &[], 0) }
    }

    /// A scalar that is `default` unless the pipeline gives a value for `id`.
    pub fn spec_constant(&mut self, id: u32, default: Value) -> Value {
        let flags = Flags::GLOBAL | Flags::SPECIALIZED;
        self.numbered(Op::SpecConstant, flags, self.type_of(default), &[default], id.into())
    }

    /// A constant that the pipeline computes from other constants: SPIR-V's `OpSpecConstantOp`.
    pub fn specialized(&mut self, op: Op, ty: Type, operands: &[Value], immediate: u64) -> Value {
        if matches!(op, Op::Variable | Op::Phi) || op.is(crate::shader::ir::Traits::CONTROL) {
            return self.misuse(format_args!("`{}` cannot be a constant", op.info().name));
        }
        self.numbered(op, Flags::GLOBAL | Flags::SPECIALIZED, ty, operands, immediate)
    }

    /// The bits of `x` as another type of the same size.
    #[inline(always)]
    pub fn bitcast(&mut self, to: Type, x: Value) -> Value {
        if self.type_of(x) == to { x } else { self.reinterpret(to, x) }
    }

    fn reinterpret(&mut self, to: Type, x: Value) -> Value {
        let inst = *self.inst(x);
        if inst.ty.bits() == to.bits() {
            match (inst.op, self.operands(x), to.scalar()) {
                (Op::Bitcast, &[source], _) if self.type_of(source) == to => return source,
                (Op::Bitcast, &[source], _) => return self.numbered(Op::Bitcast, Flags::empty(), to, &[source], 0),
                (Op::Constant, _, Some(_)) if to.lanes() == 1 => return self.constant(to, inst.immediate),
                (Op::Constant, _, Some(scalar)) => {
                    let lanes = [0, 1, 2, 3].map(|lane| inst.immediate.unbounded_shr(lane * scalar.bits()));
                    let lanes = lanes.map(|bits| self.constant(scalar.into(), bits));
                    return self.construct(to, &lanes[..to.lanes()]);
                }
                _ => {}
            }
        }
        self.numbered(Op::Bitcast, Flags::empty(), to, &[x], 0)
    }

    /// `yes` where `condition` holds, else `no`. They are scalars or vectors; the condition is one boolean, or one
    /// for each lane. As in a register, types of 32 bits may be mixed.
    pub fn select(&mut self, mut condition: Value, mut yes: Value, mut no: Value) -> Value {
        let mut ty = self.type_of(yes);
        if ty != self.type_of(no) && ty.bits() == 32 && self.type_of(no).bits() == 32 {
            ty = self.natural_type(&[yes, no]).unwrap_or(ty);
            (yes, no) = (self.bitcast(ty, yes), self.bitcast(ty, no));
        }
        if self.type_of(condition) == Type::BOOL && ty == self.type_of(no) {
            if let (Op::LNot, &[opposite]) = (self.inst(condition).op, self.operands(condition)) {
                (condition, yes, no) = (opposite, no, yes);
            }
            // Two predicated writes with one predicate, or with opposite ones, leave a select of a select.
            let chosen = |arm: Value, side: usize| match (self.inst(arm).op, self.operands(arm)) {
                (Op::Select, operands @ &[inner, _, _]) if inner == condition => operands[side],
                _ => arm,
            };
            (yes, no) = (chosen(yes, 1), chosen(no, 2));
            match (self.constant_bits(condition), self.constant_bits(yes), self.constant_bits(no)) {
                (Some(0), ..) => return no,
                (Some(_), ..) => return yes,
                _ if yes == no => return yes,
                (_, Some(0), Some(1)) if ty == Type::BOOL => return self.lnot(condition),
                (_, _, Some(0)) if ty == Type::BOOL => return self.land(condition, yes),
                (_, Some(1), _) if ty == Type::BOOL => return self.lor(condition, no),
                _ => {}
            }
        }
        self.instruction(Op::Select, ty, &[condition, yes, no], 0)
    }

    /// A vector, matrix, array or struct from its parts. A vector may also be made of shorter vectors.
    pub fn construct(&mut self, ty: Type, parts: &[Value]) -> Value {
        let mut flags = Flags::GLOBAL;
        for &part in parts {
            let inst = self.inst(part);
            if !inst.is_global() || (ty.is_simple() && inst.ty.lanes() != 1) {
                let whole = self.whole_of(ty, parts);
                return whole.unwrap_or_else(|| self.instruction(Op::Construct, ty, parts, 0));
            }
            flags |= inst.flags & Flags::SPECIALIZED;
        }
        self.numbered(Op::Construct, flags, ty, parts, 0)
    }

    /// The vector of type `ty` that `parts` were extracted from, in order.
    fn whole_of(&self, ty: Type, parts: &[Value]) -> Option<Value> {
        let whole = *self.operands(*parts.first()?).first()?;
        let is_lane = |(lane, &part): (usize, &Value)| {
            let inst = self.inst(part);
            inst.op == Op::Extract && inst.immediate == lane as u64 && self.operands(part) == [whole]
        };
        (self.type_of(whole) == ty && ty.lanes() == parts.len() && parts.iter().enumerate().all(is_lane))
            .then_some(whole)
    }

    /// A vector of these scalars, or the scalar itself if there is one.
    pub fn vector(&mut self, lanes: &[Value]) -> Value {
        match *lanes {
            [] => self.misuse("a vector needs at least one lane"),
            [scalar] => scalar,
            [first, ..] => self.construct(self.type_of(first).with_lanes(lanes.len()), lanes),
        }
    }

    /// A vector with `scalar` in each of its lanes.
    pub fn splat(&mut self, scalar: Value, lanes: usize) -> Value {
        self.vector(&[scalar; 5][..lanes.min(5)])
    }

    /// A lane, column, element or member. Lane 0 of a scalar is the scalar.
    pub fn extract(&mut self, whole: Value, index: u32) -> Value {
        let inst = *self.inst(whole);
        if inst.ty.lanes() == 1 && index == 0 {
            return whole;
        }
        let ty = self.part_type(inst.ty, index as usize).unwrap_or(Type::VOID);
        match (inst.op, self.operands(whole)) {
            (Op::Construct, parts) if !inst.ty.is_simple() || parts.len() == inst.ty.lanes() => {
                if let Some(&part) = parts.get(index as usize) {
                    return part;
                }
            }
            (Op::Insert, &[_, part]) if inst.immediate == u64::from(index) => return part,
            _ => {}
        }
        self.numbered_inline(Op::Extract, self.precision & Flags::RELAXED, ty, &[whole], index.into())
    }

    /// `whole` with one lane, column, element or member replaced.
    pub fn insert(&mut self, whole: Value, index: u32, part: Value) -> Value {
        self.instruction(Op::Insert, self.type_of(whole), &[whole, part], index.into())
    }

    /// A vector of 2 to 4 of the lanes of `a` and `b`, which are numbered through both.
    pub fn swizzle(&mut self, a: Value, b: Value, lanes: &[u8]) -> Value {
        let packed = lanes.iter().rev().fold(0, |packed, &lane| packed << 8 | u64::from(lane));
        self.instruction(Op::Swizzle, self.type_of(a).with_lanes(lanes.len()), &[a, b], packed)
    }

    /// The product of a matrix and a vector or a matrix, or of a vector and a matrix.
    pub fn product(&mut self, a: Value, b: Value) -> Value {
        let (left, right) = (self.type_of(a), self.type_of(b));
        let ty = match (self.compound(left), self.compound(right)) {
            (Some(&Compound::Matrix { column, .. }), Some(&Compound::Matrix { columns, .. })) => {
                self.define(Compound::Matrix { column, columns })
            }
            (Some(&Compound::Matrix { column, .. }), None) => column,
            (None, Some(&Compound::Matrix { columns, .. })) => left.with_lanes(columns.into()),
            _ => return self.misuse("`product` needs a matrix"),
        };
        self.instruction(Op::Product, ty, &[a, b], 0)
    }

    /// The matrix that is a column times a row.
    pub fn outer_product(&mut self, column: Value, row: Value) -> Value {
        let matrix = Compound::Matrix { column: self.type_of(column), columns: self.type_of(row).lanes() as u8 };
        let ty = self.define(matrix);
        self.instruction(Op::OuterProduct, ty, &[column, row], 0)
    }

    /// A matrix with rows and columns exchanged.
    pub fn transpose(&mut self, matrix: Value) -> Value {
        let Some(&Compound::Matrix { column, columns }) = self.compound(self.type_of(matrix)) else {
            return self.misuse("`transpose` needs a matrix");
        };
        let (column, columns) = (column.with_lanes(columns.into()), column.lanes() as u8);
        let ty = self.define(Compound::Matrix { column, columns });
        self.instruction(Op::Transpose, ty, &[matrix], 0)
    }

    /// Combines `x` across the active lanes of the subgroup with `op`: a sum, product, minimum, maximum, and, or, or
    /// exclusive or. `cluster` is the size that goes with [`GroupOperation::ClusteredReduce`].
    pub fn reduce(&mut self, op: Op, lanes: GroupOperation, x: Value, cluster: Option<Value>) -> Value {
        let operands = [x, cluster.unwrap_or_default()];
        let operands = &operands[..1 + usize::from(cluster.is_some())];
        self.instruction(Op::Reduce, self.type_of(x), operands, (lanes as u64) << 32 | op as u64)
    }

    /// The multiplication of Direct3D 9 and of older GPUs, in which 0 times anything is 0, infinity and NaN included.
    /// A factor of -0 may give -0.
    pub fn fmul_legacy(&mut self, a: Value, b: Value) -> Value {
        let (a, b) = self.legacy_factors(a, b);
        self.fmul(a, b)
    }

    /// `a * b + c`, in which 0 times anything is 0.
    pub fn fma_legacy(&mut self, a: Value, b: Value, c: Value) -> Value {
        let (a, b) = self.legacy_factors(a, b);
        self.fma(a, b, c)
    }

    /// Each factor, or 0 if the other is 0. Mesa recognises this form, and uses the hardware's own instruction.
    pub(crate) fn legacy_factors(&mut self, a: Value, b: Value) -> (Value, Value) {
        let ty = self.type_of(a);
        if !ty.scalar().is_some_and(Scalar::is_float) {
            return (a, b);
        }
        let zero = self.zero(ty);
        let (a_is_zero, b_is_zero) = (self.feq(a, zero), self.feq(b, zero));
        (self.select(b_is_zero, zero, a), self.select(a_is_zero, zero, b))
    }
}

//! Dispatches on the opcode, and lifts arithmetic and composites.
//!
//! Most opcodes need no code here: the IR's table says which SPIR-V instruction each of its own is, and that table is
//! read backwards.

use std::sync::LazyLock;

use rspirv::spirv::{GlslStd450Op as G, Op as S};
use rustc_hash::FxHashMap;

use super::lifter::{Def, Lifter, Slot};
use super::reference::Reference;
use super::refuse;
use crate::shader::Error;
use crate::shader::ir::{Builder, Encoding, Kind, Op, Scalar, Traits, Type, Value, Yields};
use crate::shader::reflect::{Inst, Shape, deeper, malformed};

/// The IR's opcodes, by the number of their core instruction or of their instruction in `GLSL.std.450`.
static INVERSE: LazyLock<[FxHashMap<u32, Op>; 2]> = LazyLock::new(|| {
    let [mut core, mut extended] = [FxHashMap::default(), FxHashMap::default()];
    for &op in Op::ALL.iter().filter(|op| op.info().yields != Yields::Special) {
        match op.info().encoding {
            Encoding::Core(code) | Encoding::Atomic(code) | Encoding::Subgroup(code) => core.insert(code as u32, op),
            Encoding::Std(code) => extended.insert(code as u32, op),
            _ => None,
        };
    }
    [core, extended]
});

/// The IR's opcode that is written as the core instruction `op`.
pub(super) fn equivalent(op: S) -> Option<Op> {
    INVERSE[0].get(&(op as u32)).copied()
}

/// The same, where the two also have the same operands.
pub(super) fn plain(op: S) -> Option<Op> {
    equivalent(op).filter(|op| matches!(op.info().encoding, Encoding::Core(_)))
}

impl<'a> Lifter<'_, 'a> {
    /// Lifts one instruction of a block.
    pub fn instruction(&mut self, inst: Inst<'a>) -> Result<(), Error> {
        self.spend(1 + inst.words.len() / 8)?;
        match inst.op() {
            S::Nop | S::Line | S::NoLine | S::Variable | S::SelectionMerge | S::LoopMerge | S::AssumeTrueKHR => {}
            S::ExtInst | S::ExtInstWithForwardRefsKHR if self.non_semantic.binary_search(&inst.word(3)).is_ok() => {}
            S::Store | S::CopyMemory => self.write_instruction(inst)?,
            S::ImageWrite => self.image_write(inst)?,
            S::AtomicStore => _ = self.atomic(inst, 1)?,
            S::ControlBarrier | S::MemoryBarrier => self.barrier(inst)?,
            S::DemoteToHelperInvocation => _ = self.b.demote(),
            S::BeginInvocationInterlockEXT => _ = self.b.begin_interlock(),
            S::EndInvocationInterlockEXT => _ = self.b.end_interlock(),
            op @ (S::EmitVertex | S::EmitStreamVertex | S::EndPrimitive | S::EndStreamPrimitive) => {
                let stream = if inst.words.len() > 1 { self.value(inst.word(1))? } else { self.b.u32(0) };
                let emits = matches!(op, S::EmitVertex | S::EmitStreamVertex);
                self.b.apply(if emits { Op::EmitVertex } else { Op::EndPrimitive }, &[stream]);
            }
            _ if Shape::of(inst).is_some_and(|shape| shape.result == 2) => {
                self.define(inst, |this| this.result(inst))?
            }
            op => refuse!("Op{op:?}"),
        }
        Ok(())
    }

    fn result(&mut self, inst: Inst<'a>) -> Result<Def, Error> {
        let op = inst.op();
        let value = match op {
            S::Load | S::AccessChain | S::InBoundsAccessChain | S::ArrayLength => return self.memory_instruction(inst),
            S::SampledImage | S::Image | S::ImageTexelPointer => return Ok(self.image_reference(inst)?.into()),
            S::FunctionCall => return self.inline(inst.word(3), inst.tail(4)),
            S::Phi => return self.joined(inst.word(2)),
            S::Undef => return self.constant(inst),
            S::CopyObject | S::CopyLogical | S::ExpectKHR => return self.def(inst.word(3)).cloned(),
            S::Select => return self.select(inst),
            S::CompositeExtract => return self.extract(inst),
            S::ExtInst => self.extended(inst)?,
            S::SDot | S::UDot | S::SUDot => self.integer_dot(inst)?,
            _ if super::images::reads_image(op) => self.image_read(inst)?,
            _ if super::synchronization::is_atomic(op) => self.atomic(inst, 3)?,
            _ if super::synchronization::is_subgroup(op) => self.subgroup(inst)?,
            _ => self.compute(inst)?,
        };
        Ok(value.into())
    }

    fn compute(&mut self, inst: Inst<'a>) -> Result<Value, Error> {
        let code = inst.op();
        if let Some(op) = plain(code) {
            let (ty, mut operands) = (self.ty(inst.word(1))?, self.values(inst.tail(3))?);
            // The IR has derivatives of 32-bit floats alone.
            if let (true, Some(Scalar::F16), &[x]) = (op.is(Traits::FRAGMENT), ty.scalar(), &operands[..]) {
                let wide = self.b.f_to_f(ty.with_scalar(Scalar::F32), x);
                let derivative = self.b.apply(op, &[wide]);
                return Ok(self.b.f_to_f(ty, derivative));
            }
            return Ok(self.apply(op, ty, &mut operands));
        }
        // The instruction is named before anything is said of its operands.
        let operands = match code {
            S::Bitcast | S::Transpose => 1,
            S::CompositeConstruct => inst.tail(3).len(),
            S::CompositeInsert | S::VectorShuffle | S::OuterProduct => 2,
            S::VectorTimesMatrix | S::MatrixTimesVector | S::MatrixTimesMatrix => 2,
            S::IAddCarry | S::ISubBorrow | S::UMulExtended | S::SMulExtended => 2,
            _ => refuse!("Op{code:?}"),
        };
        let (ty, operands) = (self.ty(inst.word(1))?, self.values(&inst.words[3..3 + operands])?);
        let [a, b] = [0, 1].map(|number| operands.get(number).copied().unwrap_or_default());
        Ok(match code {
            S::Bitcast => self.b.bitcast(ty, a),
            S::Transpose => self.b.transpose(a),
            S::CompositeConstruct => self.b.construct(ty, &operands),
            S::CompositeInsert => self.insert(b, inst.tail(5), a, 0)?,
            S::VectorShuffle => {
                // An undefined lane may be any.
                let lanes = inst.tail(5).iter().map(|&lane| u8::try_from(lane).unwrap_or(0));
                self.b.swizzle(a, b, &lanes.take(5).collect::<smallvec::SmallVec<[u8; 5]>>())
            }
            S::OuterProduct => self.b.outer_product(a, b),
            S::VectorTimesMatrix | S::MatrixTimesVector | S::MatrixTimesMatrix => self.b.product(a, b),
            _ => self.wide_arithmetic(code, ty, a, b),
        })
    }

    /// Applies an opcode of the table. SPIR-V minds signedness less than the IR, so operands are cast as it wants.
    pub fn apply(&mut self, op: Op, declared: Type, operands: &mut [Value]) -> Value {
        let mut first = Type::VOID;
        for (operand, kind) in operands.iter_mut().zip(op.info().operands) {
            let ty = self.b.type_of(*operand);
            let wanted = match *kind {
                Kind::Same => first,
                Kind::Pointee => first.pointee(),
                Kind::Is(wanted) => wanted,
                _ => ty,
            };
            if wanted.bits() == ty.bits() && wanted.scalar().is_some_and(Scalar::is_integer) {
                *operand = self.b.bitcast(wanted, *operand);
            }
            if first == Type::VOID {
                first = self.b.type_of(*operand);
            }
        }
        match op.info().yields {
            Yields::Converted(_) => self.b.emit(op, declared, operands),
            _ => self.b.apply(op, operands),
        }
    }

    /// The pair of a sum and its carry, a difference and its borrow, or the halves of a product.
    fn wide_arithmetic(&mut self, code: S, pair: Type, a: Value, b: Value) -> Value {
        let ty = self.b.type_of(a);
        let mut flag = |low: Op, is_set: fn(&mut Builder, Value, Value, Value) -> Value| {
            let low = self.b.apply(low, &[a, b]);
            let (is_set, one, zero) = (is_set(&mut self.b, a, b, low), self.b.constant(ty, 1), self.b.zero(ty));
            [low, self.b.select(is_set, one, zero)]
        };
        let parts = match code {
            S::IAddCarry => flag(Op::IAdd, |builder, a, _, sum| builder.ult(sum, a)),
            S::ISubBorrow => flag(Op::ISub, |builder, a, b, _| builder.ult(a, b)),
            S::UMulExtended => [self.b.imul(a, b), self.b.umul_high(a, b)],
            _ => [self.b.imul(a, b), self.b.smul_high(a, b)],
        };
        self.b.construct(pair, &parts)
    }

    /// The dot product of integer vectors, or of words that each hold four bytes.
    fn integer_dot(&mut self, inst: Inst<'a>) -> Result<Value, Error> {
        let (ty, a, b) = (self.ty(inst.word(1))?, self.value(inst.word(3))?, self.value(inst.word(4))?);
        let is_packed = self.b.type_of(a).lanes() == 1;
        let mut sum = self.b.zero(ty);
        for lane in 0..if is_packed { 4 } else { self.b.type_of(a).lanes() as u32 } {
            let [a, b] = [(a, inst.op() != S::UDot), (b, inst.op() == S::SDot)].map(|(x, is_signed)| {
                let factor = if is_packed {
                    let field = [x, self.b.u32(8 * lane), self.b.u32(8)];
                    self.b.apply(if is_signed { Op::SBitExtract } else { Op::UBitExtract }, &field)
                } else {
                    self.b.extract(x, lane)
                };
                self.resize_integer(factor, is_signed, ty)
            });
            let product = self.b.imul(a, b);
            sum = self.b.iadd(sum, product);
        }
        Ok(sum)
    }

    fn resize_integer(&mut self, x: Value, is_signed: bool, to: Type) -> Value {
        let unsigned = [Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64].into_iter().find(|s| s.bits() == to.bits());
        let resized = match unsigned.filter(|_| self.b.type_of(x).bits() != to.bits()) {
            Some(wide) => self.b.emit(if is_signed { Op::SToS } else { Op::UToU }, wide.into(), &[x]),
            None => x,
        };
        self.b.bitcast(to, resized)
    }

    fn extended(&mut self, inst: Inst<'a>) -> Result<Value, Error> {
        let Some(code) = G::from_u32(inst.word(4)).filter(|_| self.glsl.binary_search(&inst.word(3)).is_ok()) else {
            let set = self.index.definition(inst.word(3)).string(2)?.0;
            refuse!("instruction {} of {set}", inst.word(4));
        };
        let ty = self.ty(inst.word(1))?;
        if let Some(&op) = INVERSE[1].get(&inst.word(4)) {
            if op.info().operands.first() != Some(&Kind::Pointer) {
                let mut operands = self.values(inst.tail(5))?;
                return Ok(self.apply(op, ty, &mut operands));
            }
            let (input, rest) = (self.reference(inst.word(5))?, self.values(inst.tail(6))?);
            return self.reach(&input, |this, place, uniformity| {
                let mut operands = [&[this.pointer(place, uniformity)?], &rest[..]].concat();
                Ok(this.apply(op, ty, &mut operands))
            });
        }
        let x = self.value(inst.word(5))?;
        let [first, second] = match code {
            G::PackDouble2x32 | G::UnpackDouble2x32 => return Ok(self.b.bitcast(ty, x)),
            G::Frexp | G::FrexpStruct => [self.b.significand(x), self.b.exponent(x)],
            G::Modf | G::ModfStruct => self.split_at_point(x),
            _ => refuse!("{code:?} of GLSL.std.450"),
        };
        if matches!(code, G::Frexp | G::Modf) {
            let pointer = self.reference(inst.word(6))?;
            let second = self.convert(second, pointer.places[0].ty)?;
            self.store(&pointer, second)?;
            return Ok(first);
        }
        let second = self.convert(second, self.b.part_type(ty, 1).unwrap_or(Type::VOID))?;
        Ok(self.b.construct(ty, &[first, second]))
    }

    /// The fraction and the whole part. An infinity has no fraction.
    fn split_at_point(&mut self, x: Value) -> [Value; 2] {
        let (whole, is_infinite, zero) = (self.b.trunc(x), self.b.is_inf(x), self.b.zero(self.b.type_of(x)));
        let fraction = self.b.fsub(x, whole);
        [self.b.select(is_infinite, zero, fraction), whole]
    }

    fn extract(&mut self, inst: Inst<'a>) -> Result<Def, Error> {
        if let Def::Reference(images) = self.def(inst.word(3))?.clone() {
            let indices: Vec<_> = inst.tail(4).iter().map(|&number| self.b.u32(number)).collect();
            return Ok(self.descend(&images, &indices)?.into());
        }
        let whole = self.value(inst.word(3))?;
        Ok(inst.tail(4).iter().fold(whole, |whole, &number| self.b.extract(whole, number)).into())
    }

    fn insert(&mut self, whole: Value, path: &[u32], part: Value, depth: usize) -> Result<Value, Error> {
        let part = match *path {
            [] => return Ok(part),
            [_] => part,
            [first, ref rest @ ..] => {
                let inner = self.b.extract(whole, first);
                self.insert(inner, rest, part, deeper(depth)?)?
            }
        };
        Ok(self.b.insert(whole, path[0], part))
    }

    fn select(&mut self, inst: Inst<'a>) -> Result<Def, Error> {
        let condition = self.value(inst.word(3))?;
        if !self.is_reference_type(inst.word(1))? {
            let (yes, no) = (self.value(inst.word(4))?, self.value(inst.word(5))?);
            return Ok(self.select_value(condition, yes, no).into());
        }
        if self.b.type_of(condition) != Type::BOOL {
            malformed!("a select of pointers has a condition that is not one boolean");
        }
        let (yes, no, mut choice) =
            (self.reference(inst.word(4))?, self.reference(inst.word(5))?, Reference::default());
        let (yes, no) = (self.add_option(&mut choice, &yes)?, self.add_option(&mut choice, &no)?);
        choice.selector = Some(Slot::Value(self.b.select(condition, yes, no)));
        Ok(choice.into())
    }

    fn select_value(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        let ty = self.b.type_of(yes);
        if ty.is_simple() {
            return self.b.select(condition, yes, no);
        }
        let chosen = self.b.temporary(ty);
        self.b.write(chosen, no);
        self.b.begin_if(condition);
        self.b.write(chosen, yes);
        self.b.end_if();
        self.b.read(chosen)
    }
}

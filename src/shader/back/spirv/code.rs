//! Instructions other than control flow and image accesses.

use std::hint::select_unpredictable;

use rspirv::spirv::{Capability as C, Decoration, GlslStd450Op, GroupOperation, MemorySemantics, Op as S, Scope};

use super::{GLSL_STD, Id, Writer};
use crate::shader::{
    back::needs::Needs,
    ir::{Encoding, Flags, Inst, Op, Scalar, Storage, Traits, Type, Value},
};

/// The opcode of an instruction that is one SPIR-V instruction, and the literals that follow its operands.
pub(super) fn plain_form(inst: &Inst) -> (S, impl Iterator<Item = u32> + use<>) {
    let (index, lanes) = (inst.immediate as u32, inst.immediate.to_le_bytes().map(u32::from));
    let (opcode, literals, count) = match (inst.op, inst.op.info().encoding) {
        (Op::Extract, _) => (S::CompositeExtract, [index; 8], 1),
        (Op::Insert, _) => (S::CompositeInsert, [index; 8], 1),
        (Op::Swizzle, _) => (S::VectorShuffle, lanes, inst.ty.lanes()),
        (_, Encoding::Core(opcode)) => (opcode, lanes, 0),
        _ => (S::Select, lanes, 0),
    };
    (opcode, literals.into_iter().take(count))
}

/// For each opcode that is one SPIR-V instruction which any device has: that instruction, and its number in
/// `GLSL.std.450` or else 0. The others have `OpNop`.
static SIMPLE: [(u16, u16); Op::ALL.len()] = {
    let (mut forms, mut at) = ([(S::Nop as u16, 0); Op::ALL.len()], 0);
    while at < forms.len() {
        let (op, info) = (Op::ALL[at], Op::ALL[at].info());
        forms[at] = match (op, info.encoding, info.capability) {
            (Op::Extract, ..) => (S::CompositeExtract as u16, 0),
            (_, Encoding::Core(opcode), C::Shader) if !op.is(Traits::EFFECT) => (opcode as u16, 0),
            (_, Encoding::Std(number), C::Shader) => (S::ExtInst as u16, number as u16),
            _ => forms[at],
        };
        at += 1;
    }
    forms
};

impl Writer<'_> {
    /// Nine in ten instructions are simple. Which one comes next cannot be predicted, so they share one path without
    /// branches: it writes the words of the longest, and keeps those that this one has.
    #[inline(always)]
    pub(super) fn instruction(&mut self, value: Value, inst: &Inst) {
        let (opcode, number) = SIMPLE[inst.op as usize];
        if opcode == S::Nop as u16 || inst.count > 3 {
            return self.any_instruction(value, inst);
        }
        let [a, b, c] = self.program.three_operands(inst);
        let (a, b, c, ty, id) = (self.id(a), self.id(b), self.id(c), self.type_id(inst.ty), self.fresh());
        let (has_literal, before_operands) = (inst.op == Op::Extract, 3 + 2 * u32::from(number != 0));
        let b = select_unpredictable(has_literal, inst.immediate as u32, b);
        let length = before_operands + inst.count + u32::from(has_literal);
        let (start, code) = (self.out.code.words.len(), &mut self.out.code.words);
        code.extend_from_slice(&[length << 16 | u32::from(opcode), ty, id, GLSL_STD, number.into(), 0, 0, 0]);
        code[start + before_operands as usize..][..3].copy_from_slice(&[a, b, c]);
        code.truncate(start + length as usize);
        self.define(value, id);
    }

    #[inline(never)]
    fn any_instruction(&mut self, value: Value, inst: &Inst) {
        let (info, program) = (inst.op.info(), self.program);
        if info.traits.contains(Traits::CONTROL) {
            return self.control(value, inst);
        }
        let operands = &program.arrays.operands[inst.span()];
        if info.capability != C::Shader {
            self.need(info.capability);
            if info.capability == C::ImageQuery {
                self.handle(operands[0]);
            }
        }
        let id = match info.encoding {
            Encoding::Core(opcode) => self.compute(opcode, inst.ty, [], operands),
            Encoding::Std(number) => self.compute(S::ExtInst, inst.ty, [GLSL_STD, number as u32], operands),
            _ if matches!(inst.op, Op::Phi | Op::Combine | Op::ImageOf) => return,
            encoding => self.unusual(value, inst, encoding, operands),
        };
        self.define(value, id);
    }

    /// Makes `id` the result of `value`. This alone applies a value's decorations.
    #[inline(always)]
    pub(super) fn define(&mut self, value: Value, id: Id) {
        self.out.ids[value.index()] = id;
        let inst = self.program.inst(value);
        let exact = self.out.exact.len() + usize::from(inst.flags.contains(Flags::EXACT));
        self.out.exact.push(id);
        self.out.exact.truncate(exact);
        if inst.flags.intersects(Flags::RELAXED | Flags::NON_UNIFORM) || inst.op == Op::Element {
            self.qualify(value, inst, id);
        }
    }

    #[inline(never)]
    fn qualify(&mut self, value: Value, inst: &Inst, id: Id) {
        let (program, non_uniform) = (self.program, inst.flags.contains(Flags::NON_UNIFORM));
        if inst.flags.contains(Flags::RELAXED) && inst.ty.with_lanes(1).bits() == 32 {
            self.decorate(id, Decoration::RelaxedPrecision);
        }
        if non_uniform {
            self.decorate(id, Decoration::NonUniform);
        }
        if let (Op::Element, &[array, index]) = (inst.op, program.operands(value))
            && let (false, Some(class)) = (program.inst(index).is_global(), program.descriptor_class(array))
        {
            self.need_indexing(class, non_uniform);
        }
    }

    /// Starts an instruction with a result of type `ty`, unless that is void. Gives its start and its result.
    #[inline(always)]
    pub(super) fn open(&mut self, opcode: S, ty: Type) -> (usize, Id) {
        if ty == Type::VOID {
            return (self.out.code.open(opcode, []), 0);
        }
        let (ty, id) = (self.type_id(ty), self.fresh());
        (self.out.code.open(opcode, [ty, id]), id)
    }

    #[inline(always)]
    pub(super) fn push_ids(&mut self, values: &[Value]) {
        for &value in values {
            let id = self.id(value);
            self.out.code.words.push(id);
        }
    }

    /// Writes an instruction of `words`, then `operands`.
    #[inline]
    pub(super) fn compute<const N: usize>(&mut self, opcode: S, ty: Type, words: [u32; N], operands: &[Value]) -> Id {
        let (start, id) = self.open(opcode, ty);
        self.out.code.words.extend_from_slice(&words);
        self.push_ids(operands);
        self.out.code.close(start);
        id
    }

    fn word(&mut self, word: u32) -> Id {
        self.constant(Type::U32, word.into())
    }

    fn unusual(&mut self, value: Value, inst: &Inst, encoding: Encoding, operands: &[Value]) -> Id {
        let first = operands.first().map_or(Type::VOID, |&first| self.program.type_of(first));
        match encoding {
            Encoding::CorePair(opcode, member) => self.member_of_pair(opcode, [], [first, first], member, operands),
            Encoding::Frexp(member) => {
                let (words, exponent) = ([GLSL_STD, GlslStd450Op::FrexpStruct as u32], first.with_scalar(Scalar::I32));
                self.member_of_pair(S::ExtInst, words, [first, exponent], member, operands)
            }
            Encoding::Atomic(opcode) => self.atomic(opcode, inst.ty, operands),
            Encoding::Subgroup(opcode) => {
                let scope = self.word(Scope::Subgroup as u32);
                self.compute(opcode, inst.ty, [scope], operands)
            }
            Encoding::BitCount(lanes) => self.across(S::GroupNonUniformBallotBitCount, lanes, inst.ty, operands),
            _ => self.custom(value, inst, first, operands),
        }
    }

    fn custom(&mut self, value: Value, inst: &Inst, first: Type, operands: &[Value]) -> Id {
        let program = self.program;
        match inst.op {
            Op::Copy => self.id(operands[0]),
            Op::Select if first.lanes() != inst.ty.lanes() && program.options().spirv_minor < 4 => {
                let lanes = &[operands[0]; 4][..inst.ty.lanes()];
                let condition = self.compute(S::CompositeConstruct, inst.ty.with_scalar(Scalar::Bool), [], lanes);
                self.compute(S::Select, inst.ty, [condition], &operands[1..])
            }
            Op::Select => self.compute(S::Select, inst.ty, [], operands),
            Op::Insert | Op::Swizzle => {
                let (opcode, literals) = plain_form(inst);
                let (start, id) = self.open(opcode, inst.ty);
                let (a, b) = (operands[0], operands[1]);
                self.push_ids(&if inst.op == Op::Insert { [b, a] } else { [a, b] });
                self.out.code.words.extend(literals);
                self.out.code.close(start);
                id
            }
            Op::Product => {
                let opcode = match (first.is_simple(), inst.ty.is_simple()) {
                    (true, _) => S::VectorTimesMatrix,
                    (false, true) => S::MatrixTimesVector,
                    (false, false) => S::MatrixTimesMatrix,
                };
                self.compute(opcode, inst.ty, [], operands)
            }
            Op::ArrayLength => {
                let (block, members) = (self.id(operands[0]), program.part_count(first.pointee()).unwrap_or(1));
                self.compute(S::ArrayLength, inst.ty, [block, members as u32 - 1], &[])
            }
            Op::EmitVertex | Op::EndPrimitive => {
                let [only, among] = match inst.op {
                    Op::EmitVertex => [S::EmitVertex, S::EmitStreamVertex],
                    _ => [S::EndPrimitive, S::EndStreamPrimitive],
                };
                if !self.has_streams {
                    return self.compute(only, Type::VOID, [], &[]);
                }
                self.need(C::GeometryStreams);
                self.compute(among, Type::VOID, [], operands)
            }
            Op::Barrier => {
                let barrier = program.barrier(value);
                let [memory, semantics] = [barrier.memory as u32, barrier.semantics.bits()].map(|word| self.word(word));
                match barrier.execution.map(|scope| self.word(scope as u32)) {
                    Some(execution) => self.compute(S::ControlBarrier, Type::VOID, [execution, memory, semantics], &[]),
                    None => self.compute(S::MemoryBarrier, Type::VOID, [memory, semantics], &[]),
                }
            }
            Op::Reduce => {
                let (op, lanes) = program.reduction(value);
                self.need(if operands.len() > 1 { C::GroupNonUniformClustered } else { C::GroupNonUniformArithmetic });
                self.across(reduction_opcode(op), lanes, inst.ty, operands)
            }
            Op::ImageSize if operands.len() == 1 => self.compute(S::ImageQuerySize, inst.ty, [], operands),
            Op::ImageSize => self.compute(S::ImageQuerySizeLod, inst.ty, [], operands),
            Op::ImageLod => self.compute(S::ImageQueryLod, inst.ty, [], operands),
            _ => self.texel_access(value, inst, operands[0], operands[1]),
        }
    }

    fn member_of_pair<const N: usize>(
        &mut self,
        opcode: S,
        words: [u32; N],
        types: [Type; 2],
        member: u8,
        operands: &[Value],
    ) -> Id {
        let (ty, pair) = (self.pair_type(types), self.fresh());
        let start = self.out.code.open(opcode, [ty, pair]);
        self.out.code.words.extend(words);
        self.push_ids(operands);
        self.out.code.close(start);
        self.compute(S::CompositeExtract, types[usize::from(member)], [pair, member.into()], &[])
    }

    fn across(&mut self, opcode: S, lanes: GroupOperation, ty: Type, operands: &[Value]) -> Id {
        let scope = self.word(Scope::Subgroup as u32);
        self.compute(opcode, ty, [scope, lanes as u32], operands)
    }

    fn atomic(&mut self, opcode: S, ty: Type, operands: &[Value]) -> Id {
        let target = self.program.type_of(operands[0]);
        let shared = target.storage() == Some(Storage::Shared);
        self.need_atomic(target);
        let scope = self.word(if shared { Scope::Workgroup } else { Scope::Device } as u32);
        let (pointer, relaxed) = (self.id(operands[0]), self.word(MemorySemantics::empty().bits()));
        if opcode == S::AtomicCompareExchange {
            self.compute(opcode, ty, [pointer, scope, relaxed, relaxed], &operands[1..])
        } else {
            self.compute(opcode, ty, [pointer, scope, relaxed], &operands[1..])
        }
    }
}

fn reduction_opcode(op: Op) -> S {
    match op {
        Op::IAdd => S::GroupNonUniformIAdd,
        Op::FAdd => S::GroupNonUniformFAdd,
        Op::IMul => S::GroupNonUniformIMul,
        Op::FMul => S::GroupNonUniformFMul,
        Op::UMin => S::GroupNonUniformUMin,
        Op::SMin => S::GroupNonUniformSMin,
        Op::FMin => S::GroupNonUniformFMin,
        Op::UMax => S::GroupNonUniformUMax,
        Op::SMax => S::GroupNonUniformSMax,
        Op::FMax => S::GroupNonUniformFMax,
        Op::And => S::GroupNonUniformBitwiseAnd,
        Op::Or => S::GroupNonUniformBitwiseOr,
        Op::Xor => S::GroupNonUniformBitwiseXor,
        Op::LAnd => S::GroupNonUniformLogicalAnd,
        Op::LOr => S::GroupNonUniformLogicalOr,
        _ => S::GroupNonUniformLogicalXor,
    }
}

//! Values as expressions. Most opcodes are the operator or the function that the opcode table names.

use rspirv::spirv::{Capability, GroupOperation};

use super::{
    Writer, cast, helpers,
    plan::{Role, written_operands},
    put,
    text::{As, At, Beside, List, Span, Word},
};
use crate::shader::{
    back::needs::Needs,
    ir::{Inst, Kind, Op, Scalar, Traits, Type, Value, Yields},
};

pub(super) const LANES: &[u8; 4] = b"xyzw";

/// How an opcode on floats is written. Most code is these, and they need no cast.
#[derive(Clone, Copy)]
enum Plain {
    No,
    Infix(Word),
    /// The name and the opening parenthesis.
    Call(Word),
}

static PLAIN: [Plain; Op::ALL.len()] = {
    let (mut all, mut at) = ([Plain::No; Op::ALL.len()], 0);
    while at < all.len() {
        let (op, info) = (Op::ALL[at], Op::ALL[at].info());
        all[at] = match (info.operands, info.yields, info.glsl.as_bytes()) {
            _ if helpers::is_needed(op, Type::F32) => Plain::No,
            ([Kind::Float, _], Yields::First, [_]) => Plain::Infix(Word::new([" ", info.glsl, " "])),
            ([.., Kind::Count], ..) => Plain::No,
            ([Kind::Float | Kind::Narrow, ..], _, [b'a'..=b'z', ..]) => Plain::Call(Word::new([info.glsl, "(", ""])),
            _ => Plain::No,
        };
        at += 1;
    }
    all
};

/// The type in which an operand of type `ty` makes GLSL choose the operation that `kind` asks for.
#[inline]
pub(super) fn read_as(kind: Kind, ty: Type) -> Type {
    match kind {
        Kind::Sint => cast::integers(ty, true),
        Kind::Uint => cast::integers(ty, false),
        _ => ty,
    }
}

/// The function that does for each lane what a comparison or a boolean operator does for a scalar.
pub(super) fn for_lanes(operator: &str) -> Option<&'static str> {
    Some(match operator {
        "==" => "equal",
        "!=" => "notEqual",
        "<" => "lessThan",
        "<=" => "lessThanEqual",
        ">" => "greaterThan",
        ">=" => "greaterThanEqual",
        "!" => "not",
        _ => return None,
    })
}

impl Writer<'_> {
    /// Writes a value where it is used.
    #[inline(always)]
    pub(super) fn operand(&mut self, value: Value, beside: Beside) {
        let name = self.out.slots[value.index()].name;
        if name.is_empty() { self.unnamed(value, beside) } else { put!(self, name) }
    }

    fn unnamed(&mut self, mut value: Value, beside: Beside) {
        let (program, inst) = (self.program, self.program.inst(value));
        match inst.op {
            _ if inst.is_global() => put!(self, self.constant(value)),
            Op::Extract => self.extract(inst),
            Op::Copy => {
                while program.inst(value).op == Op::Copy {
                    value = program.operands(value)[0];
                }
                self.operand(value, beside);
            }
            Op::Load if self.out.slots[value.index()].role == Role::Fixed => put!(self, self.name_fixed(value)),
            _ => self.expression(value, inst, beside),
        }
    }

    #[inline(never)]
    fn name_fixed(&mut self, load: Value) -> Span {
        let name = self.spell(|this| this.load(this.program.operands(load)[0]));
        self.out.slots[load.index()].name = name;
        name
    }

    /// Writes what the instruction of `value` computes.
    #[inline]
    pub(super) fn expression(&mut self, value: Value, inst: &Inst, beside: Beside) {
        let operands = &self.program.arrays.operands[inst.span()];
        match (&PLAIN[inst.op as usize], operands) {
            (Plain::Infix(operator), &[a, b]) if !self.would_fold(inst, operands) => {
                self.enclosed(beside, |this| put!(this, At(a, Beside::Infix), operator, At(b, Beside::Infix)));
            }
            (Plain::Call(function), _) if !self.would_fold(inst, operands) => {
                put!(self, function, List(operands.iter().copied()), b')');
            }
            _ => self.uncommon(value, inst, operands, beside),
        }
    }

    #[inline(always)]
    fn extract(&mut self, inst: &Inst) {
        let whole = self.program.arrays.operands[inst.first as usize];
        put!(self, At(whole, Beside::Tight));
        self.part(self.program.type_of(whole), inst.immediate);
    }

    #[inline(never)]
    fn uncommon(&mut self, value: Value, inst: &Inst, operands: &[Value], beside: Beside) {
        match inst.op {
            Op::Extract => self.extract(inst),
            Op::Load => self.load(operands[0]),
            Op::Access | Op::Element => self.pointer(value, inst, operands),
            Op::Bitcast => self.bitcast(operands[0], inst.ty, beside),
            Op::Construct if self.has_specialized_length(inst.ty) => {
                self.refuse("a constructor for an array whose length is specialized");
            }
            Op::Construct => {
                put!(self, inst.ty, b'(', List(written_operands(self.program, inst).iter().copied()), b')')
            }
            Op::Select => self.select([operands[0], operands[1], operands[2]], beside),
            Op::Combine
            | Op::ImageOf
            | Op::Sample
            | Op::Gather
            | Op::Fetch
            | Op::ImageRead
            | Op::ImageWrite
            | Op::TexelPointer
            | Op::ImageSize
            | Op::ImageLod
            | Op::ImageLevels
            | Op::ImageSamples => self.image_expression(value, inst, operands),
            _ if self.would_fold(inst, operands) => self.unfolded(value, inst, beside),
            _ => self.computed(value, inst, operands, beside),
        }
    }

    /// Writes an operation on constants with the first of them in a variable.
    #[cold]
    fn unfolded(&mut self, value: Value, inst: &Inst, beside: Beside) {
        let first = written_operands(self.program, inst)[0];
        let name = self.hide(self.program.type_of(first), first);
        let known = self.out.slots[first.index()];
        let slot = &mut self.out.slots[first.index()];
        (slot.name, slot.is_opaque) = (name, true);
        self.computed(value, inst, self.program.operands(value), beside);
        self.out.slots[first.index()] = known;
    }

    #[inline(always)]
    fn computed(&mut self, value: Value, inst: &Inst, operands: &[Value], beside: Beside) {
        let program = self.program;
        match inst.op {
            Op::ExtractAt => {
                put!(self, At(operands[0], Beside::Tight));
                self.index(program.type_of(operands[0]), operands[1]);
            }
            Op::Swizzle => self.swizzle(inst, [operands[0], operands[1]]),
            Op::Product => self.enclosed(beside, |this| {
                put!(this, At(operands[0], Beside::Infix), " * ", At(operands[1], Beside::Infix));
            }),
            Op::OuterProduct => put!(self, "outerProduct(", operands[0], ", ", operands[1], b')'),
            Op::Transpose => put!(self, "transpose(", operands[0], b')'),
            Op::ArrayLength => self.array_length(operands[0]),
            Op::Reduce => self.reduce(value, inst, operands),
            Op::QuadSwap => self.quad_swap(operands[0], operands[1]),
            _ => self.tabled(inst, operands, beside),
        }
    }

    /// Writes an operator's expression, in parentheses if it stands next to another.
    #[inline]
    fn enclosed(&mut self, beside: Beside, write: impl FnOnce(&mut Self)) {
        let encloses = beside != Beside::Nothing;
        put!(self, encloses.then_some(b'('));
        write(self);
        put!(self, encloses.then_some(b')'));
    }

    /// Writes an expression of type `natural` as one of type `wanted`.
    #[inline]
    pub(super) fn yielding(&mut self, wanted: Type, natural: Type, write: impl FnOnce(&mut Self)) {
        put!(self, (wanted != natural).then_some((wanted, b'(')));
        write(self);
        put!(self, (wanted != natural).then_some(b')'));
    }

    /// Writes an opcode from its row. GLSL chooses by type where SPIR-V has opcodes, so integers may need casts.
    fn tabled(&mut self, inst: &Inst, operands: &[Value], beside: Beside) {
        let info = inst.op.info();
        let Some(&first) = operands.first() else { return put!(self, info.glsl, "()") };
        let given = self.program.type_of(first);
        let counts = matches!(inst.op, Op::BitCount | Op::FindLsb | Op::UFindMsb | Op::SFindMsb);
        let working = match (info.operands[0], info.yields) {
            (Kind::Int, Yields::First) => inst.ty,
            (Kind::Index, _) => Type::U32,
            (kind, _) => read_as(kind, given),
        };
        let natural = match info.yields {
            Yields::First if counts => given.with_scalar(Scalar::I32),
            Yields::First => working,
            Yields::Converted(kind) => read_as(kind, inst.ty),
            _ => inst.ty,
        };
        let beside = if natural == inst.ty { beside } else { Beside::Nothing };
        self.yielding(inst.ty, natural, |this| this.apply(inst, operands, [working, natural], beside));
    }

    /// Whether the compiler would compute an operation itself. glslang keeps floats in doubles, which rounds otherwise,
    /// gives a remainder the dividend's sign, and gets narrow integers wrong.
    #[inline]
    fn would_fold(&self, inst: &Inst, operands: &[Value]) -> bool {
        let program = self.program;
        let is_literal = |&(mut value): &Value| {
            while matches!(program.inst(value).op, Op::Extract | Op::Copy) {
                value = program.operands(value)[0];
            }
            program.inst(value).is_global()
        };
        operands.iter().all(is_literal) && !inst.is_global() && inst.op.is(Traits::PURE)
    }

    #[inline]
    fn apply(&mut self, inst: &Inst, operands: &[Value], [working, natural]: [Type; 2], beside: Beside) {
        let (program, info) = (self.program, inst.op.info());
        let typed = |at: usize| {
            let given = program.type_of(operands[at]);
            match info.operands[at] {
                _ if at == 0 => working,
                Kind::Same | Kind::Alike => working,
                Kind::Index => Type::I32,
                Kind::Literal => Type::U32,
                Kind::Count if inst.op == Op::Ldexp => given.with_scalar(Scalar::I32),
                _ => given,
            }
        };
        let is_operator = info.glsl.as_bytes().first().is_some_and(|first| !first.is_ascii_alphabetic());
        match info.yields {
            Yields::Converted(_) => put!(self, natural),
            _ if helpers::is_needed(inst.op, working) => self.helper(inst.op, working, natural),
            _ if !is_operator => put!(self, info.glsl),
            _ => match for_lanes(info.glsl).filter(|_| working.lanes() > 1) {
                Some(function) => put!(self, function),
                None if operands.len() == 1 => return self.prefix(info.glsl, operands[0], working, beside),
                None => {
                    return self.enclosed(beside, |this| {
                        this.converted(operands[0], working, Beside::Infix);
                        put!(this, b' ', info.glsl, b' ');
                        this.converted(operands[1], typed(1), Beside::Infix);
                    });
                }
            },
        }
        put!(self, b'(', List((0..operands.len()).map(|at| As(operands[at], typed(at)))), b')');
    }

    fn prefix(&mut self, operator: &str, x: Value, ty: Type, beside: Beside) {
        self.enclosed(if beside == Beside::Tight { beside } else { Beside::Nothing }, |this| {
            // A literal may have a minus of its own.
            let is_literal = matches!(this.program.inst(x).op, Op::Constant | Op::Copy);
            put!(this, operator, is_literal.then_some(b' '));
            this.converted(x, ty, Beside::Tight);
        });
    }

    fn select(&mut self, [condition, yes, no]: [Value; 3], beside: Beside) {
        if self.program.type_of(condition) != Type::BOOL {
            return put!(self, "mix(", no, ", ", yes, ", ", condition, b')');
        }
        let [condition, yes, no] = [condition, yes, no].map(|operand| At(operand, Beside::Infix));
        self.enclosed(beside, |this| put!(this, condition, " ? ", yes, " : ", no));
    }

    fn swizzle(&mut self, inst: &Inst, [a, b]: [Value; 2]) {
        let split = self.program.type_of(a).lanes() as u8;
        let lanes = inst.immediate.to_le_bytes().map(|lane| if lane < split { (a, lane) } else { (b, lane - split) });
        let runs = lanes[..inst.ty.lanes()].chunk_by(|left, right| left.0 == right.0);
        let is_mixed = runs.clone().count() > 1;
        put!(self, is_mixed.then_some((inst.ty, b'(')));
        for (at, run) in runs.enumerate() {
            put!(self, (at != 0).then_some(", "), At(run[0].0, Beside::Tight), b'.');
            run.iter().for_each(|&(_, lane)| put!(self, LANES[usize::from(lane)]));
        }
        put!(self, is_mixed.then_some(b')'));
    }

    fn quad_swap(&mut self, x: Value, direction: Value) {
        let names = ["Horizontal", "Vertical", "Diagonal"];
        match self.program.constant_bits(direction).and_then(|direction| names.get(direction as usize)) {
            Some(&name) => put!(self, "subgroupQuadSwap", name, b'(', x, b')'),
            None => self.refuse("a quad swap whose direction is not 0, 1 or 2"),
        }
    }

    fn reduce(&mut self, value: Value, inst: &Inst, operands: &[Value]) {
        let ((op, lanes), cluster) = (self.program.reduction(value), operands.get(1).copied());
        self.need(match cluster {
            Some(_) => Capability::GroupNonUniformClustered,
            None => Capability::GroupNonUniformArithmetic,
        });
        let lanes = match lanes {
            GroupOperation::InclusiveScan => "Inclusive",
            GroupOperation::ExclusiveScan => "Exclusive",
            GroupOperation::ClusteredReduce => "Clustered",
            _ => "",
        };
        let operation = match op.info().glsl {
            "+" => "Add",
            "*" => "Mul",
            "min" => "Min",
            "max" => "Max",
            "&" | "&&" => "And",
            "|" | "||" => "Or",
            _ => "Xor",
        };
        let working = read_as(op.info().operands[0], inst.ty);
        self.yielding(inst.ty, working, |this| {
            put!(this, "subgroup", lanes, operation, b'(', As(operands[0], working));
            put!(this, cluster.map(|size| (", ", size)), b')');
        });
    }
}

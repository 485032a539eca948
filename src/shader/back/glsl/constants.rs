//! Literals that read back to the same bits, composite constants, and specialization constants.

use super::{
    Dialect, Writer, put,
    text::{Beside, Piece, Span},
};
use crate::shader::{
    Error, RuntimeData,
    back::needs::Needs,
    ir::{Compound, Flags, Inst, Mode, Op, Scalar, Type, Value},
};

/// The largest `constant_id` that glslang takes.
const MAX_CONSTANT_ID: u32 = 2046;

/// Whether a pipeline can set the constant with this id. If not, a macro does.
pub(super) fn is_specializable(dialect: Dialect, id: u32) -> bool {
    dialect == Dialect::Vulkan && id != RuntimeData::ALPHA_TEST_CONSTANT
}

/// Whether the pipeline gives a constant or computes it, as opposed to putting it together.
fn is_computed(inst: &Inst) -> bool {
    inst.flags.contains(Flags::SPECIALIZED) && inst.op != Op::Construct
}

/// Whether a scalar is a denormal, on whose decimals compilers disagree, or an infinity or a NaN, which have none.
fn is_spelled_by_bits(ty: Type, bits: u64) -> bool {
    let (exponent_bits, fraction_bits) = match ty {
        Type::F16 => (5, 10),
        Type::F32 => (8, 23),
        Type::F64 => (11, 52),
        _ => return false,
    };
    let (magnitude, top) = (bits & ((1 << (exponent_bits + fraction_bits)) - 1), (1 << exponent_bits) - 1);
    magnitude != 0 && !(1..top).contains(&(magnitude >> fraction_bits))
}

/// Whether a float is a signalling NaN. glslang would fold its cast by way of a double, which quiets it.
fn is_signalling(bits: u32) -> bool {
    (0x7f80_0001..0x7fc0_0000).contains(&(bits & 0x7fff_ffff))
}

impl Writer<'_> {
    /// The name of a constant, which is spelled or declared on first use.
    pub(super) fn constant(&mut self, value: Value) -> Span {
        let (program, inst, known) = (self.program, self.program.inst(value), self.out.slots[value.index()].name);
        if !known.is_empty() {
            return known;
        }
        let mut is_opaque = inst.op == Op::Constant && is_spelled_by_bits(inst.ty, inst.immediate);
        for &operand in program.operands(value) {
            self.constant(operand);
            is_opaque |= self.out.slots[operand.index()].is_opaque;
        }
        let is_aggregate = matches!(program.compound(inst.ty), Some(Compound::Array { .. } | Compound::Struct { .. }));
        let name = if is_aggregate || is_computed(inst) {
            let name = self.spell(|this| put!(this, b'k', value.0));
            if inst.op == Op::SpecConstant {
                self.declare_spec_constant(value, inst, name);
            } else {
                // glslang specializes operators on scalars, and little else.
                is_opaque |=
                    is_computed(inst) && (inst.op == Op::SRem || inst.op == Op::Quantize || inst.ty.lanes() > 1);
                is_opaque |= inst.flags.contains(Flags::SPECIALIZED) && !self.members(inst.ty).is_empty();
                self.declare_value(!is_opaque, inst.ty, name, |this| this.constant_in_full(value));
            }
            name
        } else {
            self.spell(|this| this.constant_in_full(value))
        };
        let slot = &mut self.out.slots[value.index()];
        (slot.name, slot.is_opaque) = (name, is_opaque);
        name
    }

    /// Writes a constant itself, where its name might stand.
    pub(super) fn constant_in_full(&mut self, value: Value) {
        let inst = self.program.inst(value);
        match inst.op {
            Op::Constant => self.literal(inst.ty, inst.immediate),
            Op::Null => self.zero(inst.ty),
            Op::SpecConstant => put!(self, value),
            Op::Insert => self.refuse("a specialized `insert`"),
            _ => self.expression(value, inst, Beside::Nothing),
        }
    }

    fn zero(&mut self, ty: Type) {
        let program = self.program;
        let count = match program.compound(ty) {
            None if ty.lanes() == 1 => return self.literal(ty, 0),
            None | Some(Compound::Matrix { .. }) => return put!(self, ty, "(0)"),
            Some(_) => self.program.fixed_count(ty),
        };
        let Some(count) = count else { return self.refuse("the zero of an array whose length is specialized") };
        put!(self, ty, b'(');
        for at in 0..count {
            if !self.has_room() {
                return;
            }
            put!(self, (at != 0).then_some(", "));
            self.zero(program.part_type(ty, at).unwrap_or(Type::VOID));
        }
        put!(self, b')');
    }

    /// Writes the scalar with these bits.
    pub(super) fn literal(&mut self, ty: Type, bits: u64) {
        let (word, scalar) = (bits as u32, ty.scalar().unwrap_or(Scalar::U32));
        match scalar {
            Scalar::Bool => return put!(self, if bits == 0 { "false" } else { "true" }),
            Scalar::U32 if word < 0x1000 => return put!(self, word, b'u'),
            Scalar::U32 => return put!(self, format_args!("{word:#x}u")),
            Scalar::I32 if word == 1 << 31 => return put!(self, "int(0x80000000u)"),
            Scalar::I32 => return put!(self, (word >> 31 != 0).then_some(b'-'), (word as i32).unsigned_abs()),
            Scalar::F32 if is_spelled_by_bits(ty, bits) => return self.float_by_bits(word),
            Scalar::F32 => return self.float(f32::from_bits(word)),
            Scalar::F16 if is_spelled_by_bits(ty, bits) => put!(self, format_args!("unpackFloat2x16({word:#x}u).x")),
            Scalar::F16 => {
                // The same bits in a float's places, with the exponent's bias made up.
                let number = f32::from_bits(word >> 15 << 31 | (word & 0x7fff) << 13) * 2f32.powi(127 - 15);
                put!(self, format_args!("{:?}hf", f64::from(number)));
            }
            Scalar::F64 if is_spelled_by_bits(ty, bits) => {
                put!(self, format_args!("packDouble2x32(uvec2({word:#x}u, {:#x}u))", bits >> 32));
            }
            Scalar::F64 => put!(self, format_args!("{:?}lf", f64::from_bits(bits))),
            Scalar::U64 => put!(self, format_args!("{bits:#x}ul")),
            Scalar::I64 => put!(self, format_args!("int64_t({bits:#x}ul)")),
            Scalar::U8 | Scalar::U16 => put!(self, ty, b'(', word, b')'),
            Scalar::I8 => put!(self, ty, format_args!("({})", bits as i8)),
            Scalar::I16 => put!(self, ty, format_args!("({})", bits as i16)),
        }
        self.need_scalar(scalar);
    }

    fn float(&mut self, number: f32) {
        // Eighths are common, and short in decimal.
        let eighths = (number.abs() * 8.0) as u32;
        if eighths < 1 << 16 && eighths as f32 == number.abs() * 8.0 {
            let fraction = [".0", ".125", ".25", ".375", ".5", ".625", ".75", ".875"][eighths as usize % 8];
            return put!(self, number.is_sign_negative().then_some(b'-'), eighths / 8, fraction);
        }
        let start = self.out.code.len();
        put!(self, format_args!("{number:?}"));
        // glslang reads a double and rounds that again, which for 7.038531e-26 gives the next float.
        let as_double = str::from_utf8(&self.out.code.bytes()[start..]).ok().and_then(|text| text.parse::<f64>().ok());
        if as_double.is_none_or(|double| double as f32 != number) {
            self.out.code.truncate(start);
            self.float_by_bits(number.to_bits());
        }
    }

    fn float_by_bits(&mut self, bits: u32) {
        match is_signalling(bits) {
            true => put!(self, "uintBitsToFloat(", self.hide(Type::U32, format_args!("{bits:#x}u")), b')'),
            false => put!(self, format_args!("uintBitsToFloat({bits:#x}u)")),
        }
    }

    /// Puts a constant in a variable, where the compiler does not compute with it. Gives the variable's name.
    #[cold]
    pub(super) fn hide(&mut self, ty: Type, constant: impl Piece) -> Span {
        // Each declaration makes the text longer, so its length is a number that no other has.
        let number = self.out.declarations.len() as u32;
        let name = self.spell(|this| put!(this, b'n', number));
        self.declare_value(false, ty, name, |this| put!(this, constant));
        name
    }

    /// Declares `name` with the value that `write` writes.
    fn declare_value(&mut self, is_const: bool, ty: Type, name: Span, write: impl FnOnce(&mut Self)) {
        self.declare(|this| {
            put!(this, is_const.then_some("const "));
            this.declarator(ty, name);
            put!(this, " = ");
            write(this);
            put!(this, ";\n");
        });
    }

    /// Declares the specialization constants and what is computed from them, in order, so that none has to recurse.
    pub(super) fn declare_specialized(&mut self) {
        let program = self.program;
        program.globals().filter(|(_, inst)| is_computed(inst)).for_each(|(value, _)| _ = self.constant(value));
    }

    fn declare_spec_constant(&mut self, value: Value, inst: &Inst, name: Span) {
        let (program, id) = (self.program, inst.immediate as u32);
        let default = program.operands(value)[0];
        let axis_of = |constant: Value| {
            program.modes().iter().find_map(|mode| match mode {
                Mode::LocalSize(size) => size.iter().position(|&axis| axis == constant),
                _ => None,
            })
        };
        // GLSL lets one constant share its id with an axis of the workgroup.
        let has_id = |(constant, other): (Value, &Inst)| {
            (other.op, other.immediate) == (inst.op, inst.immediate)
                && axis_of(constant).is_some() == axis_of(value).is_some()
        };
        let bits = program.inst(default).immediate;
        if is_spelled_by_bits(inst.ty, bits) && (inst.ty != Type::F32 || is_signalling(bits as u32)) {
            self.refuse("a specialization constant whose default has no literal");
        } else if !is_specializable(self.dialect, id) {
            self.declare(|this| {
                put!(this, "#ifndef VKILN_CONSTANT_", id, "\n#define VKILN_CONSTANT_", id, b' ', default, "\n#endif\n");
            });
            self.declare_value(true, inst.ty, name, |this| put!(this, "VKILN_CONSTANT_", id));
        } else if id > MAX_CONSTANT_ID {
            self.fail(Error::Limit {
                what: "as a specialization constant's id in GLSL",
                limit: MAX_CONSTANT_ID as usize,
            });
        } else if program.globals().take_while(|&(other, _)| other != value).any(has_id) {
            self.refuse("two different specialization constants with one id");
        } else if let Some(axis) = axis_of(value) {
            // The workgroup's size has declared this id already.
            self.declare_value(true, inst.ty, name, |this| {
                this.yielding(inst.ty, Type::U32, |this| put!(this, "gl_WorkGroupSize.", b"xyz"[axis]));
            });
        } else {
            self.declare(|this| {
                put!(this, "layout(constant_id = ", id, ") const ", inst.ty, b' ', name, " = ", default, ";\n");
            });
        }
    }
}

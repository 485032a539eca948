//! Literals that read back to the same bits, composite constants, and specialization constants.

use super::{
    Dialect, Writer, put,
    text::{Beside, List, Span},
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

impl Writer<'_> {
    /// Writes a constant for the first time.
    pub(super) fn constant(&mut self, value: Value, inst: &Inst) {
        let name = match self.program.compound(inst.ty) {
            Some(Compound::Array { .. } | Compound::Struct { .. }) => {
                // glslang does not take every float's spelling as a constant, and nothing needs these to be one.
                let is_const = inst.flags.contains(Flags::SPECIALIZED) || !self.has_floats(inst.ty);
                let name = self.spell(|this| put!(this, b'k', value.0));
                self.declare_value(is_const.then_some("const "), inst.ty, name, |this| this.constant_in_full(value));
                name
            }
            _ => self.spell(|this| this.constant_in_full(value)),
        };
        self.out.slots[value.index()].name = name;
        put!(self, name);
    }

    /// Writes a constant itself, where its name might stand.
    pub(super) fn constant_in_full(&mut self, value: Value) {
        let inst = self.program.inst(value);
        match inst.op {
            Op::Constant => self.literal(inst.ty, inst.immediate),
            Op::Null => self.zero(inst.ty),
            Op::Construct => match self.program.operands(value) {
                [first, rest @ ..] if inst.ty.is_simple() && rest.iter().all(|lane| lane == first) => {
                    put!(self, inst.ty, b'(', *first, b')');
                }
                parts => put!(self, inst.ty, b'(', List(parts.iter().copied()), b')'),
            },
            _ => put!(self, value),
        }
    }

    fn has_floats(&self, ty: Type) -> bool {
        match self.program.compound(ty) {
            Some(compound) => compound.parts().any(|part| self.has_floats(part)),
            None => ty.scalar().is_some_and(Scalar::is_float),
        }
    }

    fn zero(&mut self, ty: Type) {
        let program = self.program;
        let count = match program.compound(ty) {
            None if ty.lanes() == 1 => return self.literal(ty, 0),
            None | Some(Compound::Matrix { .. }) => return put!(self, ty, "(0)"),
            Some(_) => self.fixed_count(ty),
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
            Scalar::F32 => return self.float(f32::from_bits(word)),
            Scalar::F16 => self.half(word),
            Scalar::F64 => match f64::from_bits(bits) {
                number if number.is_normal() || number == 0.0 => put!(self, format_args!("{number:?}lf")),
                _ => put!(self, format_args!("packDouble2x32(uvec2({word:#x}u, {:#x}u))", bits >> 32)),
            },
            Scalar::U64 => put!(self, format_args!("{bits:#x}ul")),
            Scalar::I64 => put!(self, format_args!("int64_t({bits:#x}ul)")),
            Scalar::U8 | Scalar::U16 => put!(self, ty, b'(', word, b')'),
            Scalar::I8 => put!(self, ty, format_args!("({})", bits as i8)),
            Scalar::I16 => put!(self, ty, format_args!("({})", bits as i16)),
        }
        self.need_scalar(scalar);
    }

    /// Compilers disagree on denormals in decimal, and infinities and NaNs have no decimal, so those go by their bits.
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
        if !number.is_normal() || as_double.is_none_or(|double| double as f32 != number) {
            self.out.code.truncate(start);
            put!(self, format_args!("uintBitsToFloat({:#x}u)", number.to_bits()));
        }
    }

    fn half(&mut self, bits: u32) {
        let (sign, exponent, fraction) = (bits >> 15, bits >> 10 & 0x1f, bits & 0x3ff);
        match exponent {
            0 if fraction == 0 => put!(self, (sign != 0).then_some(b'-'), "0.0hf"),
            1..=30 => {
                let number = f32::from_bits(sign << 31 | (exponent + 112) << 23 | fraction << 13);
                put!(self, format_args!("{:?}hf", f64::from(number)));
            }
            _ => put!(self, format_args!("unpackFloat2x16({bits:#x}u).x")),
        }
    }

    /// Declares `name` with the value that `write` writes.
    fn declare_value(&mut self, qualifier: Option<&str>, ty: Type, name: Span, write: impl FnOnce(&mut Self)) {
        self.declare(|this| {
            put!(this, qualifier);
            this.declarator(ty, name);
            put!(this, " = ");
            write(this);
            put!(this, ";\n");
        });
    }

    /// Declares the specialization constants, and what is computed from them, in order.
    pub(super) fn declare_specialized(&mut self) {
        let program = self.program;
        let is_computed = |inst: &Inst| inst.flags.contains(Flags::SPECIALIZED) && inst.op != Op::Construct;
        for (value, inst) in program.globals().filter(|(_, inst)| is_computed(inst)) {
            let name = self.spell(|this| put!(this, b's', value.0));
            match inst.op {
                Op::SpecConstant => self.declare_spec_constant(value, inst, name),
                Op::Insert | Op::Quantize => self.refuse(format_args!("a specialized `{}`", inst.op.info().name)),
                _ => self.declare_value(Some("const "), inst.ty, name, |this| this.expression(value, Beside::Nothing)),
            }
            self.out.slots[value.index()].name = name;
        }
    }

    fn declare_spec_constant(&mut self, value: Value, inst: &Inst, name: Span) {
        let (program, id) = (self.program, inst.immediate as u32);
        let default = program.operands(value)[0];
        let axis_in = |mode: &Mode| match mode {
            Mode::LocalSize(size) => size.iter().position(|&axis| axis == value),
            _ => None,
        };
        if !is_specializable(self.dialect, id) {
            self.declare(|this| {
                put!(this, "#ifndef VKILN_CONSTANT_", id, "\n#define VKILN_CONSTANT_", id, b' ', default, "\n#endif\n");
            });
            self.declare_value(Some("const "), inst.ty, name, |this| put!(this, "VKILN_CONSTANT_", id));
        } else if id > MAX_CONSTANT_ID {
            self.fail(Error::Limit {
                what: "as a specialization constant's id in GLSL",
                limit: MAX_CONSTANT_ID as usize,
            });
        } else if let Some(axis) = program.modes().iter().find_map(axis_in) {
            // The workgroup's size has declared this id already.
            self.declare_value(Some("const "), inst.ty, name, |this| {
                this.yielding(inst.ty, Type::U32, |this| put!(this, "gl_WorkGroupSize.", b"xyz"[axis]));
            });
        } else {
            self.declare(|this| {
                put!(this, "layout(constant_id = ", id, ") const ", inst.ty, b' ', name, " = ", default, ";\n");
            });
        }
    }
}

//! The disassembler. It prints the syntax of the decoder's table, close to nvdisasm's but with every operand shown.

use std::fmt::{self, Display, Formatter};

use super::{Field, Form, Instruction, Op, Operand, PT, RZ, field::Style, pieces};

/// The value of an IEEE half.
pub fn half_to_float(half: u16) -> f32 {
    let magnitude = u32::from(half & 0x7fff) << 13;
    // Moved into a float's fields, a finite half is short by the difference of the two exponent biases.
    let bits = match half & 0x7c00 {
        0x7c00 => magnitude | 0x7f80_0000,
        _ => (f32::from_bits(magnitude) * f32::from_bits((127 + 112) << 23)).to_bits(),
    };
    f32::from_bits(bits | u32::from(half & 0x8000) << 16)
}

fn write_predicate(out: &mut Formatter<'_>, predicate: u32) -> fmt::Result {
    let not = if predicate > PT { "!" } else { "" };
    match predicate & PT {
        PT => write!(out, "{not}PT"),
        number => write!(out, "{not}P{number}"),
    }
}

impl Instruction {
    fn write_operand(&self, out: &mut Formatter<'_>, operand: Operand) -> fmt::Result {
        match (operand, self.form()) {
            (Operand::Register(RZ), _) => write!(out, "RZ"),
            (Operand::Register(number), _) => write!(out, "R{number}"),
            (Operand::Constant(place), _) => write!(out, "c[{:#x}][{:#x}]", place.bank, place.offset),
            (Operand::Immediate(bits), Form::F | Form::F32) => write!(out, "{:?}", f32::from_bits(bits)),
            (Operand::Immediate(bits), Form::F64) => write!(out, "{:?}", f64::from_bits(u64::from(bits) << 32)),
            (Operand::Immediate(bits), Form::H | Form::H32) => {
                write!(out, "{:?}, {:?}", half_to_float((bits >> 16) as u16), half_to_float(bits as u16))
            }
            (Operand::Immediate(bits), Form::I) if (bits as i32) < 0 => write!(out, "-{:#x}", bits.wrapping_neg()),
            (Operand::Immediate(bits), _) => write!(out, "{bits:#x}"),
        }
    }

    fn write_field(&self, out: &mut Formatter<'_>, field: Field) -> fmt::Result {
        let value = self.get(field);
        match (field, field.style()) {
            (Field::B, _) => self.write_operand(out, self.b()),
            (Field::C, _) => self.write_operand(out, self.c()),
            (_, Style::Register) => self.write_operand(out, Operand::Register(value)),
            (_, Style::Predicate) => write_predicate(out, value),
            (_, Style::Number) => write!(out, "{value:#x}"),
            (_, Style::Target) => write!(out, "{:#x}", self.target(0)),
            (_, Style::Displacement(step)) => match i64::from(self.signed(field)) * i64::from(step) {
                0 => Ok(()),
                bytes => write!(out, "{}{:#x}", if bytes < 0 { '-' } else { '+' }, bytes.abs()),
            },
            (_, Style::Names(names)) => match names.split(' ').nth(value as usize) {
                None | Some("?") => write!(out, ".INVALID{value}"),
                Some("_") => Ok(()),
                Some(name) => out.write_str(name),
            },
        }
    }
}

impl Display for Instruction {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        if self.op() == Op::Illegal {
            return write!(out, "{} {:#018x}", self.encoding.syntax, self.word);
        }
        if self.guard() != PT {
            out.write_str("@")?;
            write_predicate(out, self.guard())?;
            out.write_str(" ")?;
        }
        pieces(self.encoding.syntax).try_for_each(|(literal, field)| {
            out.write_str(literal)?;
            field.map_or(Ok(()), |(field, ..)| self.write_field(out, field))
        })
    }
}

//! The text form: declarations, then one instruction a line. Constants are written where they are used.

use std::fmt::{Display, Formatter, Result};

use super::{Compound, Flags, Hint, ImageUse, Inst, Op, Program, Scalar, Type, Value};

/// Shows through a closure.
struct Shown<F>(F);

impl<F: Fn(&mut Formatter<'_>) -> Result> Display for Shown<F> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        self.0(f)
    }
}

fn lowercase(name: impl std::fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

impl Program {
    /// `ty` as the text form writes it. A compound type is `t` and its number.
    pub fn type_name(&self, ty: Type) -> impl Display + use<> {
        Shown(move |f: &mut Formatter<'_>| {
            if let Some(storage) = ty.storage() {
                write!(f, "*{} ", lowercase(storage))?;
            }
            let ty = ty.pointee();
            match (ty.scalar(), ty.lanes()) {
                (Some(scalar), 1) => f.write_str(&lowercase(scalar)),
                (Some(scalar), lanes) => write!(f, "{}x{lanes}", lowercase(scalar)),
                _ if ty == Type::VOID => f.write_str("void"),
                _ => write!(f, "t{}", ty.compound_index()),
            }
        })
    }

    /// The instruction of `value` as the text form writes it.
    pub fn line(&self, value: Value) -> impl Display {
        Shown(move |f: &mut Formatter<'_>| self.write_inst(f, value, &|value| value.0))
    }

    fn write_operand(&self, f: &mut Formatter<'_>, value: Value, number: &dyn Fn(Value) -> u32) -> Result {
        let (Some(bits), Some(scalar)) = (self.constant_bits(value), self.type_of(value).scalar()) else {
            return write!(f, "v{}", number(value));
        };
        let unused = 64 - scalar.bits();
        match scalar {
            Scalar::Bool => write!(f, "{}", bits != 0),
            Scalar::F32 if !f32::from_bits(bits as u32).is_nan() => write!(f, "{:?}", f32::from_bits(bits as u32)),
            Scalar::F64 if !f64::from_bits(bits).is_nan() => write!(f, "{:?}f64", f64::from_bits(bits)),
            Scalar::U32 if bits < 0x1_0000 => write!(f, "{bits}"),
            Scalar::U32 => write!(f, "{bits:#x}"),
            _ if scalar.is_signed() => write!(f, "{}{}", (bits << unused) as i64 >> unused, lowercase(scalar)),
            _ => write!(f, "{bits:#x}_{}", lowercase(scalar)),
        }
    }

    fn write_inst(&self, f: &mut Formatter<'_>, value: Value, number: &dyn Fn(Value) -> u32) -> Result {
        let inst = self.inst(value);
        if inst.ty != Type::VOID {
            write!(f, "v{}: {} = ", number(value), self.type_name(inst.ty))?;
        }
        f.write_str(inst.op.info().name)?;
        for (name, _) in (inst.flags & (Flags::EXACT | Flags::RELAXED | Flags::NON_UNIFORM)).iter_names() {
            write!(f, ".{}", name.to_lowercase())?;
        }
        for (at, &operand) in self.operands(value).iter().enumerate() {
            f.write_str(if at == 0 { " " } else { ", " })?;
            self.write_operand(f, operand, number)?;
        }
        self.write_immediate(f, value, inst)
    }

    fn write_immediate(&self, f: &mut Formatter<'_>, value: Value, inst: &Inst) -> Result {
        const TEXEL: [&str; 11] =
            ["reference", "channel", "value", "bias", "lod", "ddx", "ddy", "offset", "offsets", "sample", "min_lod"];
        match inst.op {
            Op::Extract | Op::Insert | Op::SpecConstant => write!(f, " [{}]", inst.immediate),
            Op::Swizzle => write!(f, " {:?}", &inst.immediate.to_le_bytes()[..inst.ty.lanes()]),
            Op::If | Op::Loop | Op::Switch if inst.hint() != Hint::None => write!(f, " [{}]", lowercase(inst.hint())),
            Op::Case if inst.is_default() => f.write_str(" [default]"),
            Op::Barrier => write!(f, " {:?}", self.barrier(value)),
            Op::Reduce => write!(f, " {:?}", self.reduction(value)),
            Op::Sample | Op::Gather | Op::Fetch | Op::ImageRead | Op::ImageWrite if inst.immediate != 0 => {
                let present = (0..).zip(TEXEL).filter(|(bit, _)| inst.immediate >> bit & 1 != 0);
                write!(f, " [{}]", present.map(|(_, name)| name).collect::<Vec<_>>().join(", "))
            }
            Op::Variable => {
                let variable = &self.arrays.variables[inst.immediate as usize];
                if !variable.name.is_empty() {
                    write!(f, " {:?}", variable.name)?;
                }
                if let Some(binding) = variable.binding {
                    write!(f, " [set {}, binding {}, {:?}]", binding.set, binding.binding, binding.source)?;
                }
                variable.decorations.iter().try_for_each(|decoration| write!(f, " {decoration:?}"))
            }
            _ => Ok(()),
        }
    }

    fn write_compound(&self, f: &mut Formatter<'_>, compound: &Compound, number: &dyn Fn(Value) -> u32) -> Result {
        match compound {
            Compound::Matrix { column, columns } => write!(f, "matrix {columns} x {}", self.type_name(*column)),
            Compound::Array { element, length, stride } => {
                write!(f, "[{}", self.type_name(*element))?;
                if let Some(length) = *length {
                    f.write_str("; ")?;
                    self.write_operand(f, length, number)?;
                }
                if *stride == 0 { f.write_str("]") } else { write!(f, "] stride {stride}") }
            }
            Compound::Struct { members, block, .. } => {
                f.write_str(if *block { "block {" } else { "struct {" })?;
                for member in members {
                    write!(f, " {}", self.type_name(member.ty))?;
                    member.decorations.iter().try_for_each(|decoration| write!(f, " {decoration:?}"))?;
                    f.write_str(";")?;
                }
                f.write_str(" }")
            }
            Compound::Image(image) | Compound::Combined(image) => {
                let kind = if matches!(compound, Compound::Image(_)) { "image" } else { "combined" };
                let compare = if image.compare { " compare" } else { "" };
                write!(f, "{kind} {:?} {:?}{compare}", image.dimension, image.numeric)?;
                if image.usage == ImageUse::Sampled { Ok(()) } else { write!(f, " {:?}", image.usage) }
            }
            Compound::Sampler => f.write_str("sampler"),
        }
    }
}

/// Values are numbered in the order shown, so that a change in one place does not renumber what comes before it.
impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let globals = || self.globals().filter(|(_, inst)| inst.op != Op::Constant);
        let mut numbers = vec![0; self.bound()];
        for (number, (value, _)) in (1..).zip(globals().chain(self.body()).filter(|(_, inst)| inst.ty != Type::VOID)) {
            numbers[value.index()] = number;
        }
        let number = |value: Value| numbers.get(value.index()).copied().unwrap_or(0);

        writeln!(f, "stage {:?}", self.stage)?;
        for mode in self.modes() {
            match mode {
                super::Mode::LocalSize(size) => {
                    writeln!(f, "mode LocalSize({:?})", size.map(|n| self.default_bits(n).unwrap_or(0)))?
                }
                mode => writeln!(f, "mode {mode:?}")?,
            }
        }
        for (at, compound) in self.arrays.compounds.iter().enumerate() {
            writeln!(f, "t{at} = {}", Shown(|f: &mut Formatter<'_>| self.write_compound(f, compound, &number)))?;
        }
        let mut depth = 0;
        for (value, inst) in globals().chain(self.body()) {
            depth -= usize::from(matches!(inst.op, Op::Else | Op::Case | Op::End));
            write!(f, "{:1$}", "", 2 * depth)?;
            self.write_inst(f, value, &number)?;
            writeln!(f)?;
            depth += usize::from(matches!(inst.op, Op::If | Op::Else | Op::Loop | Op::Switch | Op::Case));
        }
        Ok(())
    }
}

//! Arithmetic on singles and doubles.
//!
//! Sums and products are two thirds of a game's instructions, so their usual path is inlined and each modifier is not.

use super::{Lifted, Lifter, emit};
use crate::shader::{
    Features,
    front::maxwell::{
        decode::{Field, Instruction},
        program::GuestDriver,
    },
    ir::{Mode, Op, Scalar, Type, Value},
};

/// The value of [`Field::Flush`] under which zero times anything is zero.
const FMZ: u32 = 2;
const NEGATIVE_ZERO: u32 = 1 << 31;

/// Which kinds of float arithmetic a program has, and so which modes its module needs.
#[derive(Default)]
pub struct FloatUse {
    flushes: bool,
    keeps: bool,
    pub halves: bool,
    pub doubles: bool,
}

impl Lifter<'_, '_> {
    /// Whether each instruction gets its own treatment of denormals. CUDA's library tells `.FTZ` from its absence. A
    /// shading language leaves denormals open, so there the module's one mode serves every instruction.
    fn is_strict(&self) -> bool {
        self.program.driver == GuestDriver::Cuda
    }

    /// Declares the modes that the arithmetic needs, and says where the device lacks one.
    pub fn declare_float_modes(&mut self) {
        let FloatUse { flushes, keeps, halves, doubles } = self.floats;
        let features = self.b.options().features;
        let flush = flushes && !self.is_strict();
        let mut wanted = |used: bool, feature: Features, mode: Mode| {
            let declared = used && features.contains(feature);
            if declared {
                self.b.mode(mode);
            }
            declared == used
        };
        // Even a program without arithmetic needs this: NVIDIA's driver otherwise makes `a < b ? a : b` a minimum.
        wanted(true, Features::PRESERVE_SPECIALS_32, Mode::SignedZeroInfNanPreserve(32));
        wanted(doubles, Features::PRESERVE_SPECIALS_64, Mode::SignedZeroInfNanPreserve(64));
        wanted(halves, Features::FLOAT16 | Features::PRESERVE_SPECIALS_16, Mode::SignedZeroInfNanPreserve(16));
        // A device's own rounding to halves may be towards zero. It may also need one rounding mode for every width.
        if halves && wanted(true, Features::FLOAT16 | Features::ROUND_TO_EVEN_16, Mode::RoundingModeRte(16)) {
            wanted(true, Features::ROUND_TO_EVEN_32, Mode::RoundingModeRte(32));
            wanted(doubles, Features::ROUND_TO_EVEN_64, Mode::RoundingModeRte(64));
        }
        // Without this independence, a mode for one width would bind the others.
        let apart = if halves || doubles { Features::INDEPENDENT_DENORMALS } else { Features::empty() };
        let shortfalls = [
            (wanted(flush, Features::FLUSH_DENORMALS_32 | apart, Mode::DenormFlushToZero(32)), "the device may keep"),
            (
                wanted(keeps && !flush, Features::KEEP_DENORMALS_32 | apart, Mode::DenormPreserve(32)),
                "the device may flush",
            ),
            (!(keeps && flush), "instructions without .FTZ flush"),
        ];
        let wide = wanted(doubles, Features::KEEP_DENORMALS_64 | apart, Mode::DenormPreserve(64));
        let narrow = wanted(halves, Features::FLOAT16 | Features::KEEP_DENORMALS_16 | apart, Mode::DenormPreserve(16));
        if let Some((_, what)) = shortfalls.into_iter().find(|(met, _)| !met) {
            self.approximations.push([what, " 32-bit denormals"].concat());
        }
        if !(wide && narrow) {
            self.approximations.push("the device may flush 16-bit or 64-bit denormals".into());
        }
    }

    /// `x`, or a zero of its sign if it is denormal and the instruction says so.
    #[inline(always)]
    pub fn flushed(&mut self, i: &Instruction, x: Value, smallest_normal: f32) -> Value {
        if self.is_strict() { self.strictly_flushed(i, x, smallest_normal) } else { x }
    }

    #[inline(never)]
    fn strictly_flushed(&mut self, i: &Instruction, x: Value, smallest_normal: f32) -> Value {
        let ty = self.b.type_of(x);
        if !i.has(Field::Flush) {
            self.floats.keeps |= ty == Type::F32;
            return x;
        }
        let (limit, zero) = (self.float(ty, smallest_normal.into()), self.float(ty, 0.0));
        let signed_zero = if ty == Type::F32 {
            emit!(self, bitcast((Type::F32), and(bitcast((Type::U32), x), NEGATIVE_ZERO)))
        } else {
            self.exactly(Op::FMul, &[x, zero])
        };
        emit!(self, select(flt(fabs(x), limit), signed_zero, x))
    }

    /// Applies an operand's `|x|` and `-x`.
    #[inline(always)]
    pub fn modified(&mut self, x: Value, absolute: bool, negate: bool) -> Value {
        if absolute || negate { self.with_sign(x, absolute, negate) } else { x }
    }

    #[inline(never)]
    fn with_sign(&mut self, mut x: Value, absolute: bool, negate: bool) -> Value {
        if absolute && !self.is_sum_of_squares(x) {
            x = self.b.fabs(x);
        }
        if negate { self.b.fneg(x) } else { x }
    }

    /// Whether `x` is the squared length of a vector, whose magnitude compilers take before each root.
    fn is_sum_of_squares(&self, mut x: Value) -> bool {
        for _ in 0..4 {
            match (self.b.inst(x).op, self.b.operands(x)) {
                (Op::Fma, &[a, b, rest]) if a == b => x = rest,
                (Op::FMul, &[a, b]) => return a == b,
                _ => break,
            }
        }
        false
    }

    /// A source without its negation.
    #[inline(always)]
    fn magnitude(&mut self, i: &Instruction, source: Source, ty: Type) -> Value {
        let (operand, absolute) = match source {
            Source::A => (i.a(), i.has(Field::AbsA)),
            Source::B => (i.b(), i.has(Field::AbsB)),
            Source::C => (i.c(), false),
        };
        let x = if ty == Type::F64 {
            self.double(operand)
        } else {
            let x = self.operand(operand, Type::F32);
            self.flushed(i, x, f32::MIN_POSITIVE)
        };
        self.modified(x, absolute, false)
    }

    /// A source with all its modifiers.
    #[inline(always)]
    pub fn float_source(&mut self, i: &Instruction, source: Source, ty: Type) -> Value {
        let x = self.magnitude(i, source, ty);
        self.modified(x, false, i.has([Field::NegA, Field::NegB, Field::NegC][source as usize]))
    }

    /// Clamps to the range from 0 to 1, where a NaN gives 0.
    #[inline(always)]
    pub fn saturated(&mut self, i: &Instruction, x: Value) -> Value {
        if i.has(Field::Sat) { self.within_unit(x) } else { x }
    }

    #[inline(never)]
    fn within_unit(&mut self, x: Value) -> Value {
        let ty = self.b.type_of(x);
        let (zero, one) = (self.float(ty, 0.0), self.float(ty, 1.0));
        self.b.nclamp(x, zero, one)
    }

    /// Writes a single or a double, and the condition code, in which a NaN is both zero and negative.
    pub fn set_float(&mut self, i: &Instruction, x: Value) {
        let ty = self.b.type_of(x);
        if i.has(Field::Cc) {
            let zero = self.float(ty, 0.0);
            let (is_zero, is_negative) = (self.b.fequ(x, zero), self.b.fltu(x, zero));
            self.set_plain_flags(is_zero, is_negative);
        }
        if ty == Type::F64 { self.set_double(i.get(Field::D), x) } else { self.set(i.get(Field::D), x) }
    }

    /// Writes the result of arithmetic that rounds.
    #[inline(always)]
    pub fn set_rounded(&mut self, i: &Instruction, ty: Type, mut x: Value) -> Lifted {
        if i.has(Field::Round) {
            self.approximate(i, "rounds to nearest");
        }
        if ty == Type::F32 {
            *if i.has(Field::Flush) { &mut self.floats.flushes } else { &mut self.floats.keeps } = true;
            x = self.flushed(i, x, f32::MIN_POSITIVE);
        }
        x = self.saturated(i, x);
        if ty == Type::F32 && !i.has(Field::Cc) {
            self.set(i.get(Field::D), x)
        } else {
            self.set_float(i, x)
        }
        Ok(())
    }

    /// An instruction that a driver must not fuse with another.
    #[inline(always)]
    pub fn exactly(&mut self, op: Op, operands: &[Value; 2]) -> Value {
        self.b.arithmetic(op, true, operands)
    }

    /// `a * b`, or `a * b + c` with one rounding. With `.FMZ`, zero times anything is zero.
    #[inline(always)]
    pub fn product(&mut self, i: &Instruction, a: Value, b: Value, c: Option<Value>) -> Lifted<Value> {
        let (a, b) = match i.get(Field::Flush) {
            ..FMZ => (a, b),
            FMZ => self.b.legacy_factors(a, b),
            _ => return Err(i.invalid()),
        };
        Ok(match c {
            Some(c) => self.b.arithmetic(Op::Fma, self.is_strict(), &[a, b, c]),
            None => self.exactly(Op::FMul, &[a, b]),
        })
    }

    /// A constant of any float type. A half must be zero, or positive and normal.
    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        let single = (number as f32).to_bits();
        let bits = match ty.scalar() {
            Some(Scalar::F64) => number.to_bits(),
            Some(Scalar::F16) => (single >> 13).saturating_sub((127 - 15) << 10).into(),
            _ => single.into(),
        };
        self.b.constant(ty, bits)
    }

    pub fn fadd(&mut self, i: &Instruction, ty: Type) -> Lifted {
        let (a, b) = (self.magnitude(i, Source::A, ty), self.magnitude(i, Source::B, ty));
        let (negate_a, negate_b) = (i.has(Field::NegA), i.has(Field::NegB));
        // Adding -0 changes nothing: it is how compilers write a move with modifiers.
        let neutral = Some(if negate_b { 0 } else { u64::from(NEGATIVE_ZERO) << (ty.bits() - 32) });
        let sum = match (negate_a, negate_b) {
            _ if self.b.constant_bits(b) == neutral => self.modified(a, false, negate_a),
            (false, false) => self.exactly(Op::FAdd, &[a, b]),
            (true, false) => self.exactly(Op::FSub, &[b, a]),
            (_, true) => {
                let a = self.modified(a, false, negate_a);
                self.exactly(Op::FSub, &[a, b])
            }
        };
        self.set_rounded(i, ty, sum)
    }

    pub fn fmul(&mut self, i: &Instruction, ty: Type) -> Lifted {
        let (mut a, b) = (self.float_source(i, Source::A, ty), self.float_source(i, Source::B, ty));
        if i.has(Field::Scale) {
            let scales = [1.0, 0.5, 0.25, 0.125, 8.0, 4.0, 2.0];
            let scale = self.b.f32(*scales.get(i.get(Field::Scale) as usize).ok_or_else(|| i.invalid())?);
            a = self.exactly(Op::FMul, &[a, scale]);
        }
        let by_one = ty == Type::F32 && self.known(b) == Some(1_f32.to_bits());
        let product = match if by_one { Some(a) } else { self.undivided(a, b) } {
            Some(same) if i.get(Field::Flush) < FMZ => same,
            _ => self.product(i, a, b, None)?,
        };
        self.set_rounded(i, ty, product)
    }

    pub fn ffma(&mut self, i: &Instruction, ty: Type) -> Lifted {
        let (a, b) = (self.float_source(i, Source::A, ty), self.float_source(i, Source::B, ty));
        let c = self.float_source(i, Source::C, ty);
        let sum = self.product(i, a, b, Some(c))?;
        self.set_rounded(i, ty, sum)
    }

    pub fn fmnmx(&mut self, i: &Instruction, ty: Type) -> Lifted {
        let (a, b) = (self.float_source(i, Source::A, ty), self.float_source(i, Source::B, ty));
        let result = self.min_or_max(i, [Op::NMin, Op::NMax], a, b);
        self.set_float(i, result);
        Ok(())
    }

    /// The first of `ops` where the instruction's predicate holds, else the second.
    pub fn min_or_max(&mut self, i: &Instruction, ops: [Op; 2], a: Value, b: Value) -> Value {
        let minimum = self.predicate(i.get(Field::Pc));
        match self.known(minimum) {
            Some(minimum) => self.b.apply(ops[usize::from(minimum == 0)], &[a, b]),
            None => {
                let [low, high] = ops.map(|op| self.b.apply(op, &[a, b]));
                self.b.select(minimum, low, high)
            }
        }
    }

    /// The range reduction before a `MUFU`. The host's functions do their own, so the argument passes unchanged.
    pub fn rro(&mut self, i: &Instruction) -> Lifted {
        let x = self.float_source(i, Source::B, Type::F32);
        self.set_float(i, x);
        Ok(())
    }

    pub fn mufu(&mut self, i: &Instruction) -> Lifted {
        let x = self.float_source(i, Source::A, Type::F32);
        let result = match i.get(Field::Function) {
            0 => self.b.cos(x),
            1 => self.b.sin(x),
            2 => self.b.exp2(x),
            3 => self.b.log2(x),
            4 => emit!(self, fdiv(1.0, x)),
            5 => self.b.rsqrt(x),
            8 => self.b.sqrt(x),
            // These two take and give the upper word of a double.
            function @ (6 | 7) if !i.has(Field::Sat) => {
                let words = [self.b.u32(0), self.b.bitcast(Type::U32, x)];
                let (x, one) = (self.join(Scalar::F64, words), self.float(Type::F64, 1.0));
                let result = if function == 6 { self.b.fdiv(one, x) } else { self.b.rsqrt(x) };
                self.split(result)[1]
            }
            _ => return Err(i.invalid()),
        };
        let result = self.saturated(i, result);
        self.set(i.get(Field::D), result);
        Ok(())
    }

    /// Whether a division needs the library's careful path. That path is right for all operands, so this errs towards
    /// it: whenever an exponent is further than 60 from zero.
    pub fn fchk(&mut self, i: &Instruction) -> Lifted {
        if i.has(Field::Check) {
            return Err(i.invalid());
        }
        let [a, b] = [i.a(), i.b()].map(|operand| {
            let x = self.operand(operand, Type::U32);
            emit!(self, ugt(isub(ubit_extract(x, 23, 8), (127 - 60)), 120))
        });
        let extreme = self.b.lor(a, b);
        self.set_predicate(i.get(Field::Pd), extreme);
        Ok(())
    }
}

/// One of an instruction's sources.
#[derive(Clone, Copy)]
pub enum Source {
    A,
    B,
    C,
}

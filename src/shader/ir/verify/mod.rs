//! Checks what the builder does not: that operands are in scope and have the right types.
//!
//! The builder alone makes regions, jumps and phis, so their shape needs no checking here.

mod declarations;
mod image;
mod layout;
mod special;
mod varyings;

use super::{Compound, Encoding, Flags, Kind, Mode, Op, Program, Scalar, Storage, Traits, Type, Value, Yields};
use crate::shader::{Error, Stage};

/// Which rule is broken.
type Check = Result<(), &'static str>;

fn require(holds: bool, rule: &'static str) -> Check {
    if holds { Ok(()) } else { Err(rule) }
}

fn is_integer(ty: Type) -> bool {
    ty.scalar().is_some_and(Scalar::is_integer)
}

fn is_float(ty: Type) -> bool {
    ty.scalar().is_some_and(Scalar::is_float)
}

/// Whether two types are equal but for the sign of integers.
fn alike(a: Type, b: Type) -> bool {
    a == b || (is_integer(a) && is_integer(b) && a.lanes() == b.lanes() && a.bits() == b.bits())
}

impl Program {
    /// Checks the program against the IR's rules.
    ///
    /// # Errors
    /// [`Error::InvalidIr`] quotes the first instruction that breaks one, and says which.
    pub fn verify(&self) -> Result<(), Error> {
        self.check_declarations()?;
        // For each instruction that opens an arm, whether the arm is open.
        let mut open = vec![false; self.bound()];
        let mut arms = vec![Value::NONE];
        open[0] = true;
        for (value, inst) in (0..).map(Value).zip(&self.arrays.insts).filter(|(_, inst)| inst.op != Op::Nop) {
            if matches!(inst.op, Op::Else | Op::Case | Op::End)
                && let Some(arm) = arms.pop()
            {
                open[arm.index()] = false;
            }
            if let Err(rule) = self.check_scope(value, &open).and_then(|()| self.check_types(value)) {
                let types: Vec<_> =
                    self.operands(value).iter().map(|&x| self.type_name(self.type_of(x)).to_string()).collect();
                let given = if types.is_empty() { String::new() } else { format!(" (given {})", types.join(", ")) };
                return Err(Error::InvalidIr(format!("in `{}`: {rule}{given}", self.line(value))));
            }
            if matches!(inst.op, Op::If | Op::Else | Op::Loop | Op::Switch | Op::Case) {
                open[value.index()] = true;
                arms.push(value);
            }
        }
        Ok(())
    }

    fn check_scope(&self, user: Value, open: &[bool]) -> Check {
        let check = |operand: Value| {
            let inst = self.inst(operand);
            require(inst.ty != Type::VOID && (operand < user || inst.is_global()), "an operand is not a value")?;
            require(inst.is_global() || !self.inst(user).is_global(), "a constant has an operand that is not one")?;
            let after_end = self.inst(inst.region).op == Op::End;
            let arm = if after_end { self.inst(self.inst(inst.region).region).region } else { inst.region };
            require(open[arm.index()], "an operand comes from a region that has ended; carry it out in a register")
        };
        let inst = self.inst(user);
        let check_edge = |join, edge| self.phis(join).try_for_each(|phi| check(self.operands(phi)[edge]));
        match inst.op {
            Op::Phi => Ok(()),
            Op::Loop | Op::Case => check_edge(user, 0),
            op if op.jumps() => check_edge(inst.next(), inst.edge()),
            _ => self.operands(user).iter().copied().try_for_each(check),
        }
    }

    fn check_types(&self, value: Value) -> Check {
        let (inst, operands) = (self.inst(value), self.operands(value));
        require(!inst.op.is(Traits::FRAGMENT) || self.stage == Stage::Fragment, "only a fragment stage may do this")?;
        require(self.is_defined(inst.ty.pointee()) || inst.ty == Type::VOID, "its type is not of this program")?;
        if inst.flags.contains(Flags::SPECIALIZED) {
            let integral = inst.ty.scalar().is_some_and(|scalar| !scalar.is_float())
                && operands.iter().all(|&operand| !is_float(self.type_of(operand)))
                && inst.op.is(Traits::FOLDS)
                && matches!(inst.op.info().encoding, Encoding::Core(_))
                && !matches!(
                    inst.op,
                    Op::BitInsert | Op::UBitExtract | Op::SBitExtract | Op::BitReverse | Op::BitCount
                );
            let moves = matches!(
                inst.op,
                Op::SpecConstant | Op::Construct | Op::Select | Op::Extract | Op::Insert | Op::Swizzle
            );
            let converts = matches!(inst.op, Op::UToU | Op::SToS | Op::FToF | Op::Quantize);
            require(integral || moves || converts, "a pipeline cannot compute this from constants")?;
        }
        if inst.op.info().yields == Yields::Special {
            return self.check_special(value);
        }
        self.check_signature(inst.op, inst.ty, operands)?;
        self.check_further(inst.op, inst.ty, operands)
    }

    /// Whether `operands` and `ty` fit the table's row for `op`.
    pub(super) fn fits(&self, op: Op, ty: Type, operands: &[Value]) -> bool {
        self.check_signature(op, ty, operands).is_ok()
    }

    fn check_signature(&self, op: Op, ty: Type, operands: &[Value]) -> Check {
        let info = op.info();
        require(operands.len() == info.operands.len(), "it has the wrong number of operands")?;
        let first = operands.first().map_or(Type::VOID, |&first| self.type_of(first));
        for (&kind, &operand) in info.operands.iter().zip(operands) {
            self.check_kind(kind, self.type_of(operand), first)?;
            require(kind != Kind::Literal || self.inst(operand).is_global(), "an operand must be a constant")?;
        }
        let expected = self.result_type(info.yields, first);
        let fits = match info.yields {
            Yields::Converted(kind) => self.check_kind(kind, ty, first).is_ok() && ty.lanes() == first.lanes(),
            Yields::First if matches!(info.encoding, Encoding::CorePair(..)) => ty == expected,
            Yields::First if matches!(op, Op::UDiv | Op::UMod | Op::BitInsert | Op::BitReverse) => ty == expected,
            Yields::First if matches!(op, Op::UBitExtract | Op::SBitExtract) || op.is(Traits::CONVERGENT) => {
                ty == expected
            }
            Yields::First if op != Op::InsertAt => alike(ty, expected),
            Yields::Fixed(_) if matches!(op, Op::ImageLevels | Op::ImageSamples) => alike(ty, expected),
            _ => ty == expected,
        };
        require(fits, "its result has the wrong type")
    }

    fn check_kind(&self, kind: Kind, ty: Type, first: Type) -> Check {
        let scalar = ty.scalar();
        match kind {
            Kind::Float => require(is_float(ty), "it needs floats"),
            Kind::Narrow => {
                require(matches!(scalar, Some(Scalar::F16 | Scalar::F32)), "it needs floats of 16 or 32 bits")
            }
            Kind::Int | Kind::Sint | Kind::Uint => require(is_integer(ty), "it needs integers"),
            Kind::Unsigned => {
                require(is_integer(ty) && !scalar.is_some_and(Scalar::is_signed), "it needs unsigned integers")
            }
            Kind::Bool => require(scalar == Some(Scalar::Bool), "it needs booleans"),
            Kind::Simple => require(ty.is_simple(), "it needs a scalar or a vector"),
            Kind::Matrix => require(matches!(self.compound(ty), Some(Compound::Matrix { .. })), "it needs a matrix"),
            Kind::Same => require(ty == first, "its operands differ in type"),
            Kind::Alike => require(alike(ty, first), "its operands differ in type"),
            Kind::Count => require(is_integer(ty) && ty.lanes() == first.lanes(), "it needs an integer for each lane"),
            Kind::Lane => {
                require(ty == self.result_type(Yields::Scalar, first), "it needs a scalar of its first operand's type")
            }
            Kind::Index => require(is_integer(ty) && ty.lanes() == 1, "it needs one integer"),
            Kind::Literal => require(alike(ty, Type::U32), "it needs one 32-bit integer"),
            Kind::Pointer => require(ty.storage().is_some(), "it needs a pointer"),
            Kind::Pointee => require(ty == first.pointee(), "the value is not of the type that the pointer points to"),
            Kind::Image => require(matches!(self.compound(ty), Some(Compound::Image(_))), "it needs an image"),
            Kind::Is(exactly) => require(ty == exactly, "an operand has the wrong type"),
        }
    }

    /// The rules that are finer than the table's kinds.
    fn check_further(&self, op: Op, ty: Type, operands: &[Value]) -> Check {
        let first = operands.first().map_or(Type::VOID, |&first| self.type_of(first));
        let has_words = first.pointee().with_lanes(1).bits() == 32;
        match op {
            Op::BitInsert
            | Op::UBitExtract
            | Op::SBitExtract
            | Op::BitReverse
            | Op::BitCount
            | Op::Quantize
            | Op::FindLsb
            | Op::UFindMsb
            | Op::SFindMsb
            | Op::UnpackHalf
            | Op::UnpackUnorm2
            | Op::UnpackSnorm2
            | Op::UnpackUnorm4
            | Op::UnpackSnorm4 => require(has_words, "it needs lanes of 32 bits"),
            Op::Any | Op::All | Op::Dot | Op::Scale | Op::ExtractAt | Op::InsertAt => {
                require(first.lanes() > 1, "it needs a vector")
            }
            Op::ImageLevels | Op::ImageSamples => require(
                self.image_type(first)
                    .is_some_and(|it| if op == Op::ImageLevels { it.has_levels() } else { it.is_multisampled() }),
                "that kind of image has none to count",
            ),
            Op::QuadSwap => {
                require(self.constant_bits(operands[1]).is_none_or(|it| it < 3), "a direction is 0, 1 or 2")
            }
            Op::Cross => require(first.lanes() == 3, "it needs three lanes"),
            Op::Determinant | Op::Inverse => {
                require(self.part_count(first) == self.part_type(first, 0).map(Type::lanes), "it needs a square matrix")
            }
            Op::UToU | Op::SToS | Op::FToF => require(ty.bits() != first.bits(), "it must change the width"),
            Op::AtCentroid | Op::AtSample | Op::AtOffset => require(
                first.storage() == Some(Storage::Input) && first.pointee().scalar() == Some(Scalar::F32),
                "it needs an input of 32-bit floats",
            ),
            Op::EmitVertex | Op::EndPrimitive => {
                require(self.stage == Stage::Geometry, "only a geometry stage may do this")
            }
            Op::BeginInterlock | Op::EndInterlock => require(
                self.modes()
                    .iter()
                    .any(|mode| matches!(mode, Mode::PixelInterlock { .. } | Mode::SampleInterlock { .. })),
                "it needs `Mode::PixelInterlock` or `Mode::SampleInterlock`",
            ),
            Op::Store => require(
                first.storage().is_some_and(|storage| !storage.is_read_only() && storage != Storage::Texel),
                "that memory cannot be stored to",
            ),
            _ if op.is(Traits::FRAGMENT) && !operands.is_empty() => require(has_words, "it needs lanes of 32 bits"),
            _ if matches!(op.info().encoding, Encoding::Atomic(_)) => {
                let (cell, moves) =
                    (first.pointee(), matches!(op, Op::AtomicLoad | Op::AtomicStore | Op::AtomicExchange));
                let shared = matches!(first.storage(), Some(Storage::Buffer | Storage::Shared | Storage::Texel));
                require(shared, "an atomic needs a buffer, shared memory or a texel")?;
                let fits = alike(cell, Type::U32) || alike(cell, Type::U64) || (moves && cell == Type::F32);
                require(fits, "an atomic needs an integer of 32 or 64 bits")
            }
            _ => Ok(()),
        }
    }
}

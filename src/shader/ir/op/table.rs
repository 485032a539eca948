//! The opcode table. One row defines an opcode, and its method of the builder.
//!
//! An opcode means what its SPIR-V instruction means. Arithmetic works on scalars, and on vectors lane by lane.

use rspirv::spirv::{Capability, GlslStd450Op as G, GroupOperation, Op as S};

use super::{Encoding, Kind, OpInfo, Traits, Yields};
use crate::shader::ir::{Builder, Type, Value};

macro_rules! ops {
    (
        inferred { $(#[$a_doc:meta] $a:ident $a_name:ident($($a_arg:ident: $a_kind:expr),*) -> $a_yields:expr,
            $a_enc:expr, $a_glsl:literal, $a_traits:expr $(, $a_cap:ident)?;)* }
        converting { $(#[$b_doc:meta] $b:ident $b_name:ident($b_kind:expr) -> $b_to:expr, $b_enc:expr,
            $b_traits:expr;)* }
        special { $(#[$c_doc:meta] $c:ident $c_name:ident, $c_enc:expr, $c_traits:expr $(, $c_cap:ident)?;)* }
    ) => {
        /// An opcode.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op { $(#[$a_doc] $a,)* $(#[$b_doc] $b,)* $(#[$c_doc] $c,)* }

        impl Op {
            /// Every opcode, in the table's order.
            pub const ALL: &[Op] = &[$(Op::$a,)* $(Op::$b,)* $(Op::$c,)*];
        }

        pub(super) const TABLE: &[OpInfo] = {
            use {Encoding::*, Kind::*, Yields::*};
            &[
                $(OpInfo { name: stringify!($a_name), operands: &[$($a_kind),*], yields: $a_yields, encoding: $a_enc,
                    glsl: $a_glsl, traits: $a_traits, capability: ops!(@needs $($a_cap)?) },)*
                $(OpInfo { name: stringify!($b_name), operands: &[$b_kind], yields: Converted($b_to), encoding: $b_enc,
                    glsl: "", traits: $b_traits, capability: Capability::Shader },)*
                $(OpInfo { name: stringify!($c_name), operands: &[], yields: Special, encoding: $c_enc,
                    glsl: "", traits: $c_traits, capability: ops!(@needs $($c_cap)?) },)*
            ]
        };

        impl Builder {
            $(#[$a_doc] #[inline] pub fn $a_name(&mut self $(, $a_arg: Value)*) -> Value {
                self.apply(Op::$a, &[$($a_arg),*])
            })*
            $(#[$b_doc] #[inline] pub fn $b_name(&mut self, to: Type, x: Value) -> Value {
                self.emit(Op::$b, to, &[x])
            })*
        }
    };
    (@needs) => { Capability::Shader };
    (@needs $capability:ident) => { Capability::$capability };
}

/// Reads something that may change: removed when unused, but never merged or moved.
const READS: Traits = Traits::empty();
const PURE: Traits = Traits::PURE;
const EFFECT: Traits = Traits::EFFECT;
const CONTROL: Traits = Traits::CONTROL;
const EXIT: Traits = CONTROL.union(EFFECT);
const FOLDS: Traits = PURE.union(Traits::FOLDS);
const DIVIDES: Traits = FOLDS.union(Traits::TRAPS);
const INDEXES: Traits = PURE.union(Traits::TRAPS);
const ROUNDS: Traits = PURE.union(Traits::CONTRACTIBLE);
const ACROSS: Traits = Traits::CONVERGENT;
const DERIVES: Traits = ACROSS.union(Traits::FRAGMENT);
const BALLOT: Kind = Kind::Is(Type::U32X4);

ops! {
    inferred {
        /** `a + b`. */ IAdd iadd(a: Int, b: Alike) -> First, Core(S::IAdd), "+", FOLDS;
        /** `a - b`. */ ISub isub(a: Int, b: Alike) -> First, Core(S::ISub), "-", FOLDS;
        /** The low half of `a * b`. */ IMul imul(a: Int, b: Alike) -> First, Core(S::IMul), "*", FOLDS;
        /** The high half of the unsigned `a * b`. */
        UMulHigh umul_high(a: Unsigned, b: Same) -> First, CorePair(S::UMulExtended, 1), "umulExtended", FOLDS;
        /** The high half of the signed `a * b`. */
        SMulHigh smul_high(a: Sint, b: Same) -> First, CorePair(S::SMulExtended, 1), "imulExtended", FOLDS;
        /** Unsigned `a / b`. */ UDiv udiv(a: Unsigned, b: Same) -> First, Core(S::UDiv), "/", DIVIDES;
        /** Signed `a / b`. */ SDiv sdiv(a: Sint, b: Alike) -> First, Core(S::SDiv), "/", DIVIDES;
        /** The unsigned remainder. */ UMod umod(a: Unsigned, b: Same) -> First, Core(S::UMod), "%", DIVIDES;
        /** The remainder with the sign of `a`. */
        SRem srem(a: Sint, b: Alike) -> First, Core(S::SRem), "", DIVIDES;
        /** The remainder with the sign of `b`. */
        SMod smod(a: Sint, b: Alike) -> First, Core(S::SMod), "%", DIVIDES;
        /** `-x`. */ INeg ineg(x: Int) -> First, Core(S::SNegate), "-", FOLDS;
        /** The magnitude. */ SAbs sabs(x: Sint) -> First, Std(G::SAbs), "abs", FOLDS;
        /** -1, 0 or 1. */ SSign ssign(x: Sint) -> First, Std(G::SSign), "sign", PURE;
        /** The unsigned minimum. */ UMin umin(a: Uint, b: Alike) -> First, Std(G::UMin), "min", FOLDS;
        /** The signed minimum. */ SMin smin(a: Sint, b: Alike) -> First, Std(G::SMin), "min", FOLDS;
        /** The unsigned maximum. */ UMax umax(a: Uint, b: Alike) -> First, Std(G::UMax), "max", FOLDS;
        /** The signed maximum. */ SMax smax(a: Sint, b: Alike) -> First, Std(G::SMax), "max", FOLDS;
        /** Unsigned clamping. */
        UClamp uclamp(x: Uint, low: Alike, high: Alike) -> First, Std(G::UClamp), "clamp", PURE;
        /** Signed clamping. */
        SClamp sclamp(x: Sint, low: Alike, high: Alike) -> First, Std(G::SClamp), "clamp", PURE;
        /** `a & b`. */ And and(a: Int, b: Alike) -> First, Core(S::BitwiseAnd), "&", FOLDS;
        /** `a | b`. */ Or or(a: Int, b: Alike) -> First, Core(S::BitwiseOr), "|", FOLDS;
        /** `a ^ b`. */ Xor xor(a: Int, b: Alike) -> First, Core(S::BitwiseXor), "^", FOLDS;
        /** Inverts every bit. */ Not not(x: Int) -> First, Core(S::Not), "~", FOLDS;
        /** Shifts left. Undefined from the width on. */
        Shl shl(x: Int, by: Count) -> First, Core(S::ShiftLeftLogical), "<<", FOLDS;
        /** Shifts zeros in from the left. Undefined from the width on. */
        UShr ushr(x: Uint, by: Count) -> First, Core(S::ShiftRightLogical), ">>", FOLDS;
        /** Shifts the sign in from the left. Undefined from the width on. */
        SShr sshr(x: Sint, by: Count) -> First, Core(S::ShiftRightArithmetic), ">>", FOLDS;
        /** Replaces a field of 32-bit integers. Undefined if it passes the top. */
        BitInsert bit_insert(base: Int, field: Same, offset: Index, count: Index) -> First,
            Core(S::BitFieldInsert), "bitfieldInsert", FOLDS;
        /** A field of 32-bit integers, extended with zeros. Undefined if it passes the top. */
        UBitExtract ubit_extract(x: Uint, offset: Index, count: Index) -> First,
            Core(S::BitFieldUExtract), "bitfieldExtract", FOLDS;
        /** A field of 32-bit integers, extended with its sign. Undefined if it passes the top. */
        SBitExtract sbit_extract(x: Sint, offset: Index, count: Index) -> First,
            Core(S::BitFieldSExtract), "bitfieldExtract", FOLDS;
        /** Reverses 32 bits. */
        BitReverse bit_reverse(x: Int) -> First, Core(S::BitReverse), "bitfieldReverse", FOLDS;
        /** How many of 32 bits are set. */ BitCount bit_count(x: Int) -> First, Core(S::BitCount), "bitCount", FOLDS;
        /** The lowest set bit, or -1. */ FindLsb find_lsb(x: Int) -> First, Std(G::FindILsb), "findLSB", PURE;
        /** The highest set bit, or -1. */ UFindMsb ufind_msb(x: Uint) -> First, Std(G::FindUMsb), "findMSB", PURE;
        /** The highest bit that differs from the sign, or -1. */
        SFindMsb sfind_msb(x: Sint) -> First, Std(G::FindSMsb), "findMSB", PURE;

        /** `a == b`. */ IEq ieq(a: Int, b: Alike) -> Test, Core(S::IEqual), "==", FOLDS;
        /** `a != b`. */ INe ine(a: Int, b: Alike) -> Test, Core(S::INotEqual), "!=", FOLDS;
        /** Unsigned `a < b`. */ ULt ult(a: Uint, b: Alike) -> Test, Core(S::ULessThan), "<", FOLDS;
        /** Unsigned `a <= b`. */ ULe ule(a: Uint, b: Alike) -> Test, Core(S::ULessThanEqual), "<=", FOLDS;
        /** Unsigned `a > b`. */ UGt ugt(a: Uint, b: Alike) -> Test, Core(S::UGreaterThan), ">", FOLDS;
        /** Unsigned `a >= b`. */ UGe uge(a: Uint, b: Alike) -> Test, Core(S::UGreaterThanEqual), ">=", FOLDS;
        /** Signed `a < b`. */ SLt slt(a: Sint, b: Alike) -> Test, Core(S::SLessThan), "<", FOLDS;
        /** Signed `a <= b`. */ SLe sle(a: Sint, b: Alike) -> Test, Core(S::SLessThanEqual), "<=", FOLDS;
        /** Signed `a > b`. */ SGt sgt(a: Sint, b: Alike) -> Test, Core(S::SGreaterThan), ">", FOLDS;
        /** Signed `a >= b`. */ SGe sge(a: Sint, b: Alike) -> Test, Core(S::SGreaterThanEqual), ">=", FOLDS;

        /** Both. */ LAnd land(a: Bool, b: Same) -> First, Core(S::LogicalAnd), "&&", FOLDS;
        /** Either. */ LOr lor(a: Bool, b: Same) -> First, Core(S::LogicalOr), "||", FOLDS;
        /** Exactly one. */ LXor lxor(a: Bool, b: Same) -> First, Core(S::LogicalNotEqual), "!=", FOLDS;
        /** Both or neither. */ LEq leq(a: Bool, b: Same) -> First, Core(S::LogicalEqual), "==", FOLDS;
        /** The opposite. */ LNot lnot(x: Bool) -> First, Core(S::LogicalNot), "!", FOLDS;
        /** Whether any lane of a vector is true. */ Any any(x: Bool) -> Scalar, Core(S::Any), "any", PURE;
        /** Whether all lanes of a vector are true. */ All all(x: Bool) -> Scalar, Core(S::All), "all", PURE;

        /** `a + b`. */ FAdd fadd(a: Float, b: Same) -> First, Core(S::FAdd), "+", ROUNDS;
        /** `a - b`. */ FSub fsub(a: Float, b: Same) -> First, Core(S::FSub), "-", ROUNDS;
        /** `a * b`. */ FMul fmul(a: Float, b: Same) -> First, Core(S::FMul), "*", ROUNDS;
        /** `a / b`. */ FDiv fdiv(a: Float, b: Same) -> First, Core(S::FDiv), "/", ROUNDS;
        /** The remainder with the sign of `a`. */ FRem frem(a: Float, b: Same) -> First, Core(S::FRem), "", ROUNDS;
        /** The remainder with the sign of `b`. */ FMod fmod(a: Float, b: Same) -> First, Core(S::FMod), "mod", ROUNDS;
        /** `a * b + c`. */ Fma fma(a: Float, b: Same, c: Same) -> First, Std(G::Fma), "fma", ROUNDS;
        /** `-x`. */ FNeg fneg(x: Float) -> First, Core(S::FNegate), "-", FOLDS;
        /** The magnitude. */ FAbs fabs(x: Float) -> First, Std(G::FAbs), "abs", FOLDS;
        /** -1, 0 or 1. */ FSign fsign(x: Float) -> First, Std(G::FSign), "sign", PURE;
        /** The minimum, undefined for a NaN. */ FMin fmin(a: Float, b: Same) -> First, Std(G::FMin), "min", PURE;
        /** The maximum, undefined for a NaN. */ FMax fmax(a: Float, b: Same) -> First, Std(G::FMax), "max", PURE;
        /** Clamping, undefined for a NaN. */
        FClamp fclamp(x: Float, low: Same, high: Same) -> First, Std(G::FClamp), "clamp", PURE;
        /** The minimum, in which a NaN loses. */ NMin nmin(a: Float, b: Same) -> First, Std(G::NMin), "min", PURE;
        /** The maximum, in which a NaN loses. */ NMax nmax(a: Float, b: Same) -> First, Std(G::NMax), "max", PURE;
        /** Clamping that turns a NaN into `low`. */
        NClamp nclamp(x: Float, low: Same, high: Same) -> First, Std(G::NClamp), "clamp", PURE;
        /** Rounds to the nearest integer, halves either way. */
        Round round(x: Float) -> First, Std(G::Round), "round", PURE;
        /** Rounds to the nearest integer, halves to even. */
        RoundEven round_even(x: Float) -> First, Std(G::RoundEven), "roundEven", PURE;
        /** Rounds towards zero. */ Trunc trunc(x: Float) -> First, Std(G::Trunc), "trunc", PURE;
        /** Rounds down. */ Floor floor(x: Float) -> First, Std(G::Floor), "floor", PURE;
        /** Rounds up. */ Ceil ceil(x: Float) -> First, Std(G::Ceil), "ceil", PURE;
        /** `x - floor(x)`. */ Fract fract(x: Float) -> First, Std(G::Fract), "fract", PURE;
        /** The square root. */ Sqrt sqrt(x: Float) -> First, Std(G::Sqrt), "sqrt", PURE;
        /** `1 / sqrt(x)`. */ Rsqrt rsqrt(x: Float) -> First, Std(G::InverseSqrt), "inversesqrt", PURE;
        /** Degrees to radians. */ Radians radians(x: Narrow) -> First, Std(G::Radians), "radians", PURE;
        /** Radians to degrees. */ Degrees degrees(x: Narrow) -> First, Std(G::Degrees), "degrees", PURE;
        /** The sine. */ Sin sin(x: Narrow) -> First, Std(G::Sin), "sin", PURE;
        /** The cosine. */ Cos cos(x: Narrow) -> First, Std(G::Cos), "cos", PURE;
        /** The tangent. */ Tan tan(x: Narrow) -> First, Std(G::Tan), "tan", PURE;
        /** The inverse sine. */ Asin asin(x: Narrow) -> First, Std(G::Asin), "asin", PURE;
        /** The inverse cosine. */ Acos acos(x: Narrow) -> First, Std(G::Acos), "acos", PURE;
        /** The inverse tangent. */ Atan atan(x: Narrow) -> First, Std(G::Atan), "atan", PURE;
        /** The angle of a point. */ Atan2 atan2(y: Narrow, x: Same) -> First, Std(G::Atan2), "atan", PURE;
        /** The hyperbolic sine. */ Sinh sinh(x: Narrow) -> First, Std(G::Sinh), "sinh", PURE;
        /** The hyperbolic cosine. */ Cosh cosh(x: Narrow) -> First, Std(G::Cosh), "cosh", PURE;
        /** The hyperbolic tangent. */ Tanh tanh(x: Narrow) -> First, Std(G::Tanh), "tanh", PURE;
        /** The inverse hyperbolic sine. */ Asinh asinh(x: Narrow) -> First, Std(G::Asinh), "asinh", PURE;
        /** The inverse hyperbolic cosine. */ Acosh acosh(x: Narrow) -> First, Std(G::Acosh), "acosh", PURE;
        /** The inverse hyperbolic tangent. */ Atanh atanh(x: Narrow) -> First, Std(G::Atanh), "atanh", PURE;
        /** `x` to the power `y`. */ Pow pow(x: Narrow, y: Same) -> First, Std(G::Pow), "pow", PURE;
        /** e to the power `x`. */ Exp exp(x: Narrow) -> First, Std(G::Exp), "exp", PURE;
        /** The natural logarithm. */ Log log(x: Narrow) -> First, Std(G::Log), "log", PURE;
        /** 2 to the power `x`. */ Exp2 exp2(x: Narrow) -> First, Std(G::Exp2), "exp2", PURE;
        /** The binary logarithm. */ Log2 log2(x: Narrow) -> First, Std(G::Log2), "log2", PURE;
        /** `a * (1 - t) + b * t`. */ Mix mix(a: Float, b: Same, t: Same) -> First, Std(G::FMix), "mix", ROUNDS;
        /** 0 below `edge`, else 1. */ Step step(edge: Float, x: Same) -> First, Std(G::Step), "step", PURE;
        /** A Hermite curve from 0 at `low` to 1 at `high`. */
        SmoothStep smooth_step(low: Float, high: Same, x: Same) -> First, Std(G::SmoothStep), "smoothstep", PURE;
        /** `x` times 2 to the power `exponent`. */
        Ldexp ldexp(x: Float, exponent: Count) -> First, Std(G::Ldexp), "ldexp", PURE;
        /** The significand, from a half to 1. */ Significand significand(x: Float) -> First, Frexp(0), "frexp", PURE;
        /** The exponent that goes with the significand. */
        Exponent exponent(x: Float) -> Exponent, Frexp(1), "frexp", PURE;
        /** The nearest value that 16 bits hold, as a 32-bit float. */
        Quantize quantize(x: Narrow) -> First, Core(S::QuantizeToF16), "", PURE;

        /** `a == b`, false for a NaN. */ FEq feq(a: Float, b: Same) -> Test, Core(S::FOrdEqual), "==", PURE;
        /** `a != b`, false for a NaN. */ FNe fne(a: Float, b: Same) -> Test, Core(S::FOrdNotEqual), "", PURE;
        /** `a < b`, false for a NaN. */ FLt flt(a: Float, b: Same) -> Test, Core(S::FOrdLessThan), "<", PURE;
        /** `a <= b`, false for a NaN. */ FLe fle(a: Float, b: Same) -> Test, Core(S::FOrdLessThanEqual), "<=", PURE;
        /** `a > b`, false for a NaN. */ FGt fgt(a: Float, b: Same) -> Test, Core(S::FOrdGreaterThan), ">", PURE;
        /** `a >= b`, false for a NaN. */ FGe fge(a: Float, b: Same) -> Test, Core(S::FOrdGreaterThanEqual), ">=", PURE;
        /** `a == b`, true for a NaN. */ FEqU fequ(a: Float, b: Same) -> Test, Core(S::FUnordEqual), "", PURE;
        /** `a != b`, true for a NaN. */ FNeU fneu(a: Float, b: Same) -> Test, Core(S::FUnordNotEqual), "!=", PURE;
        /** `a < b`, true for a NaN. */ FLtU fltu(a: Float, b: Same) -> Test, Core(S::FUnordLessThan), "", PURE;
        /** `a <= b`, true for a NaN. */ FLeU fleu(a: Float, b: Same) -> Test, Core(S::FUnordLessThanEqual), "", PURE;
        /** `a > b`, true for a NaN. */ FGtU fgtu(a: Float, b: Same) -> Test, Core(S::FUnordGreaterThan), "", PURE;
        /** `a >= b`, true for a NaN. */
        FGeU fgeu(a: Float, b: Same) -> Test, Core(S::FUnordGreaterThanEqual), "", PURE;
        /** Whether it is a NaN. */ IsNan is_nan(x: Float) -> Test, Core(S::IsNan), "isnan", PURE;
        /** Whether it is an infinity. */ IsInf is_inf(x: Float) -> Test, Core(S::IsInf), "isinf", PURE;

        /** The dot product of vectors. */ Dot dot(a: Float, b: Same) -> Scalar, Core(S::Dot), "dot", ROUNDS;
        /** A vector times a scalar. */
        Scale scale(x: Float, by: Lane) -> First, Core(S::VectorTimesScalar), "*", ROUNDS;
        /** The Euclidean length. */ Length length(x: Float) -> Scalar, Std(G::Length), "length", PURE;
        /** `length(a - b)`. */ Distance distance(a: Float, b: Same) -> Scalar, Std(G::Distance), "distance", PURE;
        /** The cross product. */ Cross cross(a: Float, b: Same) -> First, Std(G::Cross), "cross", ROUNDS;
        /** `x / length(x)`. */ Normalize normalize(x: Float) -> First, Std(G::Normalize), "normalize", PURE;
        /** `n`, negated unless `incident` opposes `reference`. */
        FaceForward face_forward(n: Float, incident: Same, reference: Same) -> First,
            Std(G::FaceForward), "faceforward", PURE;
        /** The direction of a reflection. */
        Reflect reflect(incident: Float, n: Same) -> First, Std(G::Reflect), "reflect", PURE;
        /** The direction of a refraction. */
        Refract refract(incident: Float, n: Same, ratio: Lane) -> First, Std(G::Refract), "refract", PURE;
        /** A matrix times a scalar. */
        ScaleMatrix scale_matrix(m: Matrix, by: Lane) -> First, Core(S::MatrixTimesScalar), "*", ROUNDS;
        /** The determinant. */ Determinant determinant(m: Matrix) -> Scalar, Std(G::Determinant), "determinant", PURE;
        /** The inverse. */ Inverse inverse(m: Matrix) -> First, Std(G::MatrixInverse), "inverse", PURE;
        /** The lane of a vector that a run-time index names. */
        ExtractAt extract_at(x: Simple, index: Index) -> Scalar, Core(S::VectorExtractDynamic), "", INDEXES;
        /** A vector with the lane that a run-time index names replaced. */
        InsertAt insert_at(x: Simple, lane: Lane, index: Index) -> First, Core(S::VectorInsertDynamic), "", INDEXES;

        /** Two floats as halves in a word, the first in the low bits. */
        PackHalf pack_half(x: Is(Type::F32X2)) -> Fixed(Type::U32), Std(G::PackHalf2x16), "packHalf2x16", ROUNDS;
        /** The two halves of a word as floats. */
        UnpackHalf unpack_half(x: Index) -> Fixed(Type::F32X2), Std(G::UnpackHalf2x16), "unpackHalf2x16", PURE;
        /** Two floats from 0 to 1 in a word. */
        PackUnorm2 pack_unorm2(x: Is(Type::F32X2)) -> Fixed(Type::U32), Std(G::PackUnorm2x16), "packUnorm2x16", PURE;
        /** A word as two floats from 0 to 1. */
        UnpackUnorm2 unpack_unorm2(x: Index) -> Fixed(Type::F32X2), Std(G::UnpackUnorm2x16), "unpackUnorm2x16", PURE;
        /** Two floats from -1 to 1 in a word. */
        PackSnorm2 pack_snorm2(x: Is(Type::F32X2)) -> Fixed(Type::U32), Std(G::PackSnorm2x16), "packSnorm2x16", PURE;
        /** A word as two floats from -1 to 1. */
        UnpackSnorm2 unpack_snorm2(x: Index) -> Fixed(Type::F32X2), Std(G::UnpackSnorm2x16), "unpackSnorm2x16", PURE;
        /** Four floats from 0 to 1 in a word. */
        PackUnorm4 pack_unorm4(x: Is(Type::F32X4)) -> Fixed(Type::U32), Std(G::PackUnorm4x8), "packUnorm4x8", PURE;
        /** A word as four floats from 0 to 1. */
        UnpackUnorm4 unpack_unorm4(x: Index) -> Fixed(Type::F32X4), Std(G::UnpackUnorm4x8), "unpackUnorm4x8", PURE;
        /** Four floats from -1 to 1 in a word. */
        PackSnorm4 pack_snorm4(x: Is(Type::F32X4)) -> Fixed(Type::U32), Std(G::PackSnorm4x8), "packSnorm4x8", PURE;
        /** A word as four floats from -1 to 1. */
        UnpackSnorm4 unpack_snorm4(x: Index) -> Fixed(Type::F32X4), Std(G::UnpackSnorm4x8), "unpackSnorm4x8", PURE;

        /** The derivative along x. */ Ddx ddx(x: Float) -> First, Core(S::DPdx), "dFdx", DERIVES;
        /** The derivative along y. */ Ddy ddy(x: Float) -> First, Core(S::DPdy), "dFdy", DERIVES;
        /** The sum of both derivatives' magnitudes. */
        Fwidth fwidth(x: Float) -> First, Core(S::Fwidth), "fwidth", DERIVES;
        /** The derivative along x in this row of the quad. */
        DdxFine ddx_fine(x: Float) -> First, Core(S::DPdxFine), "dFdxFine", DERIVES, DerivativeControl;
        /** The derivative along y in this column of the quad. */
        DdyFine ddy_fine(x: Float) -> First, Core(S::DPdyFine), "dFdyFine", DERIVES, DerivativeControl;
        /** `fwidth` from the fine derivatives. */
        FwidthFine fwidth_fine(x: Float) -> First, Core(S::FwidthFine), "fwidthFine", DERIVES, DerivativeControl;
        /** One derivative along x for the whole quad. */
        DdxCoarse ddx_coarse(x: Float) -> First, Core(S::DPdxCoarse), "dFdxCoarse", DERIVES, DerivativeControl;
        /** One derivative along y for the whole quad. */
        DdyCoarse ddy_coarse(x: Float) -> First, Core(S::DPdyCoarse), "dFdyCoarse", DERIVES, DerivativeControl;
        /** `fwidth` from the coarse derivatives. */
        FwidthCoarse fwidth_coarse(x: Float) -> First,
            Core(S::FwidthCoarse), "fwidthCoarse", DERIVES, DerivativeControl;
        /** An input at the centroid of the covered samples. */
        AtCentroid at_centroid(input: Pointer) -> Loaded,
            Std(G::InterpolateAtCentroid), "interpolateAtCentroid", DERIVES, InterpolationFunction;
        /** An input at a sample. */
        AtSample at_sample(input: Pointer, sample: Index) -> Loaded,
            Std(G::InterpolateAtSample), "interpolateAtSample", DERIVES, InterpolationFunction;
        /** An input at an offset from the pixel's centre. */
        AtOffset at_offset(input: Pointer, offset: Is(Type::F32X2)) -> Loaded,
            Std(G::InterpolateAtOffset), "interpolateAtOffset", DERIVES, InterpolationFunction;
        /** Discards the fragment but goes on running, so that its neighbours keep their derivatives. */
        Demote demote() -> Fixed(Type::VOID), Core(S::DemoteToHelperInvocation), "demote",
            EFFECT.union(Traits::FRAGMENT), DemoteToHelperInvocation;
        /** Whether this invocation is a helper, from the start or by demotion. */
        IsHelper is_helper() -> Fixed(Type::BOOL), Core(S::IsHelperInvocationEXT), "helperInvocationEXT",
            Traits::FRAGMENT, DemoteToHelperInvocation;
        /** Starts the stretch in which overlapping fragments take turns. It runs once, and needs an interlock mode. */
        BeginInterlock begin_interlock() -> Fixed(Type::VOID),
            Core(S::BeginInvocationInterlockEXT), "beginInvocationInterlockARB", EFFECT.union(Traits::FRAGMENT);
        /** Ends that stretch. */
        EndInterlock end_interlock() -> Fixed(Type::VOID),
            Core(S::EndInvocationInterlockEXT), "endInvocationInterlockARB", EFFECT.union(Traits::FRAGMENT);
        /** Emits a geometry stage's vertex to a stream. */
        EmitVertex emit_vertex(stream: Literal) -> Fixed(Type::VOID), Custom, "EmitStreamVertex", EFFECT;
        /** Ends a geometry stage's primitive in a stream. */
        EndPrimitive end_primitive(stream: Literal) -> Fixed(Type::VOID), Custom, "EndStreamPrimitive", EFFECT;

        /** Writes through a pointer. */
        Store store(to: Pointer, value: Pointee) -> Fixed(Type::VOID), Core(S::Store), "=", EFFECT;
        /** Reads atomically. Every atomic is relaxed, and reaches as far as its memory is shared. */
        AtomicLoad atomic_load(at: Pointer) -> Loaded, Atomic(S::AtomicLoad), "", EFFECT;
        /** Writes atomically. */
        AtomicStore atomic_store(at: Pointer, x: Pointee) -> Fixed(Type::VOID), Atomic(S::AtomicStore), "", EFFECT;
        /** Writes, and gives the old value. */
        AtomicExchange atomic_exchange(at: Pointer, x: Pointee) -> Loaded,
            Atomic(S::AtomicExchange), "Exchange", EFFECT;
        /** Writes `x` if the old value is `expected`, and gives the old value. */
        AtomicCompareExchange atomic_compare_exchange(at: Pointer, x: Pointee, expected: Pointee) -> Loaded,
            Atomic(S::AtomicCompareExchange), "CompSwap", EFFECT;
        /** Adds, and gives the old value. */
        AtomicAdd atomic_add(at: Pointer, x: Pointee) -> Loaded, Atomic(S::AtomicIAdd), "Add", EFFECT;
        /** Keeps the unsigned minimum, and gives the old value. */
        AtomicUMin atomic_umin(at: Pointer, x: Pointee) -> Loaded, Atomic(S::AtomicUMin), "Min", EFFECT;
        /** Keeps the signed minimum, and gives the old value. */
        AtomicSMin atomic_smin(at: Pointer, x: Pointee) -> Loaded, Atomic(S::AtomicSMin), "Min", EFFECT;
        /** Keeps the unsigned maximum, and gives the old value. */
        AtomicUMax atomic_umax(at: Pointer, x: Pointee) -> Loaded, Atomic(S::AtomicUMax), "Max", EFFECT;
        /** Keeps the signed maximum, and gives the old value. */
        AtomicSMax atomic_smax(at: Pointer, x: Pointee) -> Loaded, Atomic(S::AtomicSMax), "Max", EFFECT;
        /** Clears bits, and gives the old value. */
        AtomicAnd atomic_and(at: Pointer, x: Pointee) -> Loaded, Atomic(S::AtomicAnd), "And", EFFECT;
        /** Sets bits, and gives the old value. */
        AtomicOr atomic_or(at: Pointer, x: Pointee) -> Loaded, Atomic(S::AtomicOr), "Or", EFFECT;
        /** Flips bits, and gives the old value. */
        AtomicXor atomic_xor(at: Pointer, x: Pointee) -> Loaded, Atomic(S::AtomicXor), "Xor", EFFECT;

        /** How many levels an image has. */
        ImageLevels image_levels(image: Image) -> Fixed(Type::U32),
            Core(S::ImageQueryLevels), "textureQueryLevels", READS, ImageQuery;
        /** How many samples an image has. */
        ImageSamples image_samples(image: Image) -> Fixed(Type::U32),
            Core(S::ImageQuerySamples), "textureSamples", READS, ImageQuery;

        /** True in the lowest active lane of the subgroup. */
        Elect elect() -> Fixed(Type::BOOL), Subgroup(S::GroupNonUniformElect), "subgroupElect", ACROSS, GroupNonUniform;
        /** Whether it holds in every active lane. */
        VoteAll vote_all(x: Is(Type::BOOL)) -> First,
            Subgroup(S::GroupNonUniformAll), "subgroupAll", ACROSS, GroupNonUniformVote;
        /** Whether it holds in any active lane. */
        VoteAny vote_any(x: Is(Type::BOOL)) -> First,
            Subgroup(S::GroupNonUniformAny), "subgroupAny", ACROSS, GroupNonUniformVote;
        /** Whether every active lane has the same value. */
        VoteEqual vote_equal(x: Simple) -> Fixed(Type::BOOL),
            Subgroup(S::GroupNonUniformAllEqual), "subgroupAllEqual", ACROSS, GroupNonUniformVote;
        /** One bit for each active lane in which it holds. */
        Ballot ballot(x: Is(Type::BOOL)) -> Fixed(Type::U32X4),
            Subgroup(S::GroupNonUniformBallot), "subgroupBallot", ACROSS, GroupNonUniformBallot;
        /** This lane's bit of a uniform ballot. */
        InverseBallot inverse_ballot(ballot: BALLOT) -> Fixed(Type::BOOL),
            Subgroup(S::GroupNonUniformInverseBallot), "subgroupInverseBallot", ACROSS, GroupNonUniformBallot;
        /** One bit of a ballot. */
        BallotBit ballot_bit(ballot: BALLOT, lane: Is(Type::U32)) -> Fixed(Type::BOOL),
            Subgroup(S::GroupNonUniformBallotBitExtract), "subgroupBallotBitExtract", ACROSS, GroupNonUniformBallot;
        /** How many bits of a ballot are set. */
        BallotCount ballot_count(ballot: BALLOT) -> Fixed(Type::U32),
            BitCount(GroupOperation::Reduce), "subgroupBallotBitCount", ACROSS, GroupNonUniformBallot;
        /** How many bits of a ballot are set, up to and with this lane's. */
        BallotInclusive ballot_inclusive(ballot: BALLOT) -> Fixed(Type::U32),
            BitCount(GroupOperation::InclusiveScan), "subgroupBallotInclusiveBitCount", ACROSS, GroupNonUniformBallot;
        /** How many bits of a ballot are set below this lane's. */
        BallotExclusive ballot_exclusive(ballot: BALLOT) -> Fixed(Type::U32),
            BitCount(GroupOperation::ExclusiveScan), "subgroupBallotExclusiveBitCount", ACROSS, GroupNonUniformBallot;
        /** The lowest set bit of a ballot. */
        BallotLsb ballot_lsb(ballot: BALLOT) -> Fixed(Type::U32),
            Subgroup(S::GroupNonUniformBallotFindLSB), "subgroupBallotFindLSB", ACROSS, GroupNonUniformBallot;
        /** The highest set bit of a ballot. */
        BallotMsb ballot_msb(ballot: BALLOT) -> Fixed(Type::U32),
            Subgroup(S::GroupNonUniformBallotFindMSB), "subgroupBallotFindMSB", ACROSS, GroupNonUniformBallot;
        /** The value in a fixed lane. */
        Broadcast broadcast(x: Simple, lane: Literal) -> First,
            Subgroup(S::GroupNonUniformBroadcast), "subgroupBroadcast", ACROSS, GroupNonUniformBallot;
        /** The value in the lowest active lane. */
        BroadcastFirst broadcast_first(x: Simple) -> First,
            Subgroup(S::GroupNonUniformBroadcastFirst), "subgroupBroadcastFirst", ACROSS, GroupNonUniformBallot;
        /** The value in any lane. */
        Shuffle shuffle(x: Simple, lane: Is(Type::U32)) -> First,
            Subgroup(S::GroupNonUniformShuffle), "subgroupShuffle", ACROSS, GroupNonUniformShuffle;
        /** The value in the lane whose number differs from this one's by `mask`. */
        ShuffleXor shuffle_xor(x: Simple, mask: Is(Type::U32)) -> First,
            Subgroup(S::GroupNonUniformShuffleXor), "subgroupShuffleXor", ACROSS, GroupNonUniformShuffle;
        /** The value `by` lanes below. */
        ShuffleUp shuffle_up(x: Simple, by: Is(Type::U32)) -> First,
            Subgroup(S::GroupNonUniformShuffleUp), "subgroupShuffleUp", ACROSS, GroupNonUniformShuffleRelative;
        /** The value `by` lanes above. */
        ShuffleDown shuffle_down(x: Simple, by: Is(Type::U32)) -> First,
            Subgroup(S::GroupNonUniformShuffleDown), "subgroupShuffleDown", ACROSS, GroupNonUniformShuffleRelative;
        /** The value in a fixed lane of the quad. */
        QuadBroadcast quad_broadcast(x: Simple, lane: Literal) -> First,
            Subgroup(S::GroupNonUniformQuadBroadcast), "subgroupQuadBroadcast", ACROSS, GroupNonUniformQuad;
        /** The value across the quad: horizontally for 0, vertically for 1, diagonally for 2. */
        QuadSwap quad_swap(x: Simple, direction: Literal) -> First,
            Subgroup(S::GroupNonUniformQuadSwap), "", ACROSS, GroupNonUniformQuad;
    }
    converting {
        /** Floats to unsigned integers, towards zero. Undefined out of range. */
        FToU f_to_u(Float) -> Unsigned, Core(S::ConvertFToU), PURE;
        /** Floats to signed integers, towards zero. Undefined out of range. */
        FToS f_to_s(Float) -> Sint, Core(S::ConvertFToS), PURE;
        /** Unsigned integers to floats. */ UToF u_to_f(Uint) -> Float, Core(S::ConvertUToF), PURE;
        /** Signed integers to floats. */ SToF s_to_f(Sint) -> Float, Core(S::ConvertSToF), PURE;
        /** Integers to another width, extended with zeros. */ UToU u_to_u(Uint) -> Unsigned, Core(S::UConvert), PURE;
        /** Integers to another width, extended with their sign. */ SToS s_to_s(Sint) -> Sint, Core(S::SConvert), PURE;
        /** Floats to another width. */ FToF f_to_f(Float) -> Float, Core(S::FConvert), ROUNDS;
    }
    special {
        /** Nothing: what a removed instruction becomes. */ Nop nop, Custom, READS;
        /** A scalar whose bits are the immediate. */ Constant constant, Custom, PURE;
        /** The zero of a vector or a compound type. */ Null null, Custom, PURE;
        /** A scalar that the pipeline may set: the immediate is its id, and the operand its default. */
        SpecConstant spec_constant, Custom, PURE;
        /** A pointer to the variable that the immediate numbers. */ Variable variable, Custom, READS;
        /** Its operand. */ Copy copy, Custom, PURE;
        /** The operand's bits as another type of the same size. */ Bitcast bitcast, Core(S::Bitcast), PURE;
        /** Condition, then the values for true and for false. */ Select select, Custom, PURE;
        /** A vector, matrix, array or struct from its parts. */
        Construct construct, Core(S::CompositeConstruct), PURE;
        /** The part that the immediate numbers. */ Extract extract, Custom, PURE;
        /** A composite, with the part that the immediate numbers replaced by the second operand. */
        Insert insert, Custom, PURE;
        /** Lanes of two vectors, numbered through both; one byte of the immediate for each. */
        Swizzle swizzle, Custom, PURE;
        /** The product of a matrix and a vector or a matrix, or of a vector and a matrix. */
        Product product, Custom, ROUNDS;
        /** A column times a row. */ OuterProduct outer_product, Core(S::OuterProduct), ROUNDS;
        /** The transpose. */ Transpose transpose, Core(S::Transpose), PURE;

        /** A pointer to one descriptor of an array: the variable, then the index. */
        Element element, Core(S::AccessChain), PURE;
        /** A pointer into what the first operand points to, by the indices that follow. */
        Access access, Core(S::AccessChain), PURE;
        /** What a pointer points to. */ Load load, Core(S::Load), READS;
        /** The length of the open array that ends the block that the operand points to. */
        ArrayLength array_length, Custom, READS;
        /** A barrier; see [`Program::barrier`](super::super::Program::barrier). */
        Barrier barrier, Custom, EFFECT.union(ACROSS);

        /** An image with a sampler. */ Combine combine, Custom, READS;
        /** The image of a combined image and sampler. */ ImageOf image_of, Custom, READS;
        /** A filtered texel; see [`Program::texel`](super::super::Program::texel). */ Sample sample, Custom, READS;
        /** One channel of four texels; see [`Program::texel`](super::super::Program::texel). */ Gather gather, Custom, READS;
        /** An unfiltered texel; see [`Program::texel`](super::super::Program::texel). */ Fetch fetch, Custom, READS;
        /** A texel of a storage image or input attachment; see [`Program::texel`](super::super::Program::texel). */
        ImageRead image_read, Custom, READS;
        /** Writes a texel of a storage image; see [`Program::texel`](super::super::Program::texel). */
        ImageWrite image_write, Custom, EFFECT;
        /** A pointer for atomics, from a pointer to a storage image, a coordinate and a sample. */
        TexelPointer texel_pointer, Core(S::ImageTexelPointer), READS;
        /** The size of an image, at the level that a second operand names. */
        ImageSize image_size, Custom, READS, ImageQuery;
        /** The level that sampling at a coordinate would read, and the level of detail. */
        ImageLod image_lod, Custom, DERIVES, ImageQuery;

        /** Combines a value across lanes; see [`Program::reduction`](super::super::Program::reduction). */
        Reduce reduce, Custom, ACROSS;

        /** One operand for each edge into the join before it. An edge bitcasts an operand of another type. */
        Phi phi, Custom, READS;
        /** Opens the arm that runs if the operand is true. Its [`next`](super::super::Inst::next) is the `Else`. */
        If if, Custom, CONTROL;
        /** Opens the other arm, which every `If` has. Its `next` is the `End`. */ Else else, Custom, CONTROL;
        /** Opens a loop. A join: edge 0 enters and the rest continue. Its `next` is the `End`. */
        Loop loop, Custom, EXIT;
        /** Chooses a case by a 32-bit operand. Its `next` is the first `Case`. One case is the default. */
        Switch switch, Custom, CONTROL;
        /** Opens the arm for its constant operands. A join: edge 0 is the switch's and edge 1 falls through. */
        Case case, Custom, CONTROL;
        /** Closes an `If`, a `Loop` or a `Switch`. A join. */ End end, Custom, CONTROL;
        /** Jumps from the end of an arm or a case to its `End`. */ Yield yield, Custom, CONTROL;
        /** Jumps to the `End` of the innermost loop or switch. */ Break break, Custom, EXIT;
        /** Jumps to the innermost `Loop`. */ Continue continue, Custom, EXIT;
        /** Jumps from the end of a case to the next. */ FallThrough fall_through, Custom, EXIT;
        /** Ends the invocation. */ Return return, Core(S::Return), EXIT;
        /** Discards the fragment and ends the invocation. */
        Kill kill, Core(S::Kill), EXIT.union(Traits::FRAGMENT);
        /** Ends an arm that never runs. */ Unreachable unreachable, Core(S::Unreachable), EXIT;
    }
}

//! Functions for the opcodes that GLSL has no single operator or function for. Each is named after its opcode.

use super::{Writer, put, text::List};
use crate::shader::ir::{Op, Scalar, Type};

/// Whether `op` on operands of type `ty` is written as a helper.
#[inline]
pub(super) const fn is_needed(op: Op, ty: Type) -> bool {
    match op {
        Op::UMulHigh | Op::SMulHigh | Op::NMin | Op::NMax | Op::NClamp | Op::Significand | Op::Exponent => true,
        Op::LAnd | Op::LOr => ty.lanes() > 1,
        _ => op.info().glsl.is_empty(),
    }
}

/// The body for operands `a`, `b` and `c` of type `ty`. `$` stands for that type, and `#` for `int` with its lanes.
fn body(op: Op, ty: Type) -> &'static str {
    let either = |scalar, vector| if ty.lanes() == 1 { scalar } else { vector };
    match op {
        Op::UMulHigh => "$ high, low; umulExtended(a, b, high, low); return high;",
        Op::SMulHigh => "$ high, low; imulExtended(a, b, high, low); return high;",
        Op::SRem => "return a - a / b * b;",
        Op::FRem => "return a - trunc(a / b) * b;",
        Op::NMin => "return mix(mix(min(a, b), a, isnan(b)), b, isnan(a));",
        Op::NMax => "return mix(mix(max(a, b), a, isnan(b)), b, isnan(a));",
        Op::NClamp => "return nmin(nmax(a, b), c);",
        Op::Significand => "# power; return frexp(a, power);",
        Op::Exponent => "# power; frexp(a, power); return power;",
        Op::LAnd => "return mix(a, b, a);",
        Op::LOr => "return mix(b, a, a);",
        Op::FNe => either("return (a < b) != (a > b);", "return notEqual(lessThan(a, b), greaterThan(a, b));"),
        Op::FEqU => either("return (a < b) == (a > b);", "return equal(lessThan(a, b), greaterThan(a, b));"),
        Op::FLtU => either("return !(a >= b);", "return not(greaterThanEqual(a, b));"),
        Op::FLeU => either("return !(a > b);", "return not(greaterThan(a, b));"),
        Op::FGtU => either("return !(a <= b);", "return not(lessThanEqual(a, b));"),
        Op::FGeU => either("return !(a < b);", "return not(lessThan(a, b));"),
        _ => [
            "return abs(a) < 6.1035156e-5 ? 0.0 * a : unpackHalf2x16(packHalf2x16(vec2(a))).x;",
            "return $(quantize(a.x), quantize(a.y));",
            "return $(quantize(a.xy), quantize(a.z));",
            "return $(quantize(a.xyz), quantize(a.w));",
        ][ty.lanes() - 1],
    }
}

impl Writer<'_> {
    /// Writes the name of the helper that does `op` on operands of type `ty`.
    pub(super) fn helper(&mut self, op: Op, ty: Type, result: Type) {
        self.declare_helper(op, ty, result);
        put!(self, op.info().name);
    }

    fn declare_helper(&mut self, op: Op, ty: Type, result: Type) {
        if self.out.helpers.contains(&(op, ty)) {
            return;
        }
        self.out.helpers.push((op, ty));
        match op {
            Op::NClamp => [Op::NMin, Op::NMax].into_iter().for_each(|op| self.declare_helper(op, ty, ty)),
            Op::Quantize if ty.lanes() > 1 => {
                let fewer = ty.with_lanes(ty.lanes() - 1);
                self.declare_helper(op, fewer, fewer);
            }
            Op::UMulHigh | Op::SMulHigh if ty.with_lanes(1).bits() != 32 => {
                self.refuse("the high half of a product whose factors are not of 32 bits");
            }
            _ => {}
        }
        self.declare(|this| {
            let parameters = [" a", " b", " c"].into_iter().take(op.info().operands.len()).map(|name| (ty, name));
            put!(this, result, b' ', op.info().name, b'(', List(parameters), ") { ");
            for byte in body(op, ty).bytes() {
                match byte {
                    b'$' => put!(this, ty),
                    b'#' => put!(this, ty.with_scalar(Scalar::I32)),
                    _ => put!(this, byte),
                }
            }
            put!(this, " }\n");
        });
    }
}

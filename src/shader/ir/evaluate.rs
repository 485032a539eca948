//! What integer and boolean opcodes compute. Float arithmetic is never evaluated: its rounding is the device's.

use super::{Flags, Op, Program, Value};

/// The result of `op` on 32-bit integers or on booleans, or `None` where it is undefined or not evaluated.
pub(crate) fn evaluate(op: Op, [a, b, c, d]: [u32; 4]) -> Option<u32> {
    let (sa, sb) = (a as i32, b as i32);
    let field = |offset: u32, count: u32| (offset.checked_add(count)? <= 32).then(|| (1u64 << count) - 1);
    Some(match op {
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UMulHigh => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        Op::SMulHigh => ((i64::from(sa) * i64::from(sb)) >> 32) as u32,
        Op::UDiv => a.checked_div(b)?,
        Op::SDiv => sa.checked_div(sb)? as u32,
        Op::UMod => a.checked_rem(b)?,
        Op::SRem => sa.checked_rem(sb)? as u32,
        Op::SMod => match sa.checked_rem(sb)? {
            rest if rest != 0 && (rest < 0) != (sb < 0) => (rest + sb) as u32,
            rest => rest as u32,
        },
        Op::INeg => a.wrapping_neg(),
        Op::SAbs => sa.unsigned_abs(),
        Op::UMin => a.min(b),
        Op::SMin => sa.min(sb) as u32,
        Op::UMax => a.max(b),
        Op::SMax => sa.max(sb) as u32,
        Op::And | Op::LAnd => a & b,
        Op::Or | Op::LOr => a | b,
        Op::Xor | Op::LXor => a ^ b,
        Op::Not => !a,
        Op::LNot => a ^ 1,
        Op::Shl => a.checked_shl(b)?,
        Op::UShr => a.checked_shr(b)?,
        Op::SShr => sa.checked_shr(b)? as u32,
        Op::BitInsert => {
            let mask = field(c, d)? << c;
            (u64::from(a) & !mask | u64::from(b) << c & mask) as u32
        }
        Op::UBitExtract => (field(b, c)? & u64::from(a) >> b) as u32,
        Op::SBitExtract if field(b, c)? == 0 => 0,
        Op::SBitExtract => (sa << (32 - b - c) >> (32 - c)) as u32,
        Op::BitReverse => a.reverse_bits(),
        Op::BitCount => a.count_ones(),
        Op::IEq | Op::LEq => (a == b).into(),
        Op::INe => (a != b).into(),
        Op::ULt => (a < b).into(),
        Op::ULe => (a <= b).into(),
        Op::UGt => (a > b).into(),
        Op::UGe => (a >= b).into(),
        Op::SLt => (sa < sb).into(),
        Op::SLe => (sa <= sb).into(),
        Op::SGt => (sa > sb).into(),
        Op::SGe => (sa >= sb).into(),
        Op::FNeg => a ^ 1 << 31,
        Op::FAbs => a & !(1 << 31),
        Op::Select if a != 0 => b,
        Op::Select => c,
        Op::Copy | Op::Bitcast | Op::SpecConstant => a,
        _ => return None,
    })
}

impl Program {
    /// The bits of a scalar constant where the pipeline specializes nothing.
    pub fn default_bits(&self, value: Value) -> Option<u64> {
        self.default_within(value, &mut 256)
    }

    /// `fuel` bounds both the depth and the time.
    fn default_within(&self, value: Value, fuel: &mut u32) -> Option<u64> {
        let (inst, operands) = (self.inst(value), self.operands(value));
        *fuel = fuel.checked_sub(1)?;
        match inst.op {
            Op::Constant => Some(inst.immediate),
            Op::SpecConstant => self.constant_bits(*operands.first()?),
            Op::Extract if self.inst(*operands.first()?).op == Op::Construct => {
                self.default_within(*self.operands(operands[0]).get(inst.immediate as usize)?, fuel)
            }
            op if inst.flags.contains(Flags::SPECIALIZED) => {
                let mut words = [0; 4];
                for (word, &operand) in words.iter_mut().zip(operands) {
                    *word = self.default_within(operand, fuel)? as u32;
                }
                evaluate(op, words).map(u64::from)
            }
            _ => None,
        }
    }
}

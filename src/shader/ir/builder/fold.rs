//! Folding: constants, and the identities that guest code is full of, such as adding the zero register.

use super::Builder;
use crate::shader::ir::{Kind, Op, Type, Value, Yields, evaluate::evaluate};

impl Builder {
    /// A value that equals `op` of `operands`, if a simpler one is known.
    pub(super) fn fold(&mut self, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
        let first = self.type_of(*operands.first()?);
        let is_word = |ty| matches!(ty, Type::U32 | Type::I32 | Type::BOOL | Type::F32);
        let hopeful = match *operands {
            [x] => self.inst(x).op == op || self.constant_bits(x).is_some(),
            [a, b, ..] => a == b || self.constant_bits(a).is_some() || self.constant_bits(b).is_some(),
            [] => false,
        };
        // Operands that do not fit the opcode are left for the verifier to name.
        if !hopeful || !(self.plainly_fits(op, ty, operands) || self.fits(op, ty, operands)) {
            return None;
        }
        if is_word(first) {
            let mut words = [0; 4];
            let mut known = words.iter_mut().zip(operands);
            if known.all(|(word, &operand)| self.constant_bits(operand).map(|bits| *word = bits as u32).is_some()) {
                return evaluate(op, words).map(|bits| self.constant(ty, bits.into()));
            }
        }
        let folded = match *operands {
            [x] => self.fold_unary(op, x),
            [a, b] if is_word(first) => self.fold_binary(op, a, b),
            _ => None,
        }?;
        Some(self.bitcast(ty, folded))
    }

    /// A quick test for the commonest case: two unsigned words, which fit whatever takes two integers.
    #[inline]
    fn plainly_fits(&self, op: Op, ty: Type, operands: &[Value]) -> bool {
        use {Kind::*, Yields::*};
        let info = op.info();
        matches!(*operands, [a, b] if self.type_of(a) == Type::U32 && self.type_of(b) == Type::U32)
            && matches!(info.operands, [Int | Uint | Sint, Alike | Count])
            && matches!((info.yields, ty), (First, Type::U32) | (Test, Type::BOOL))
    }

    fn fold_unary(&mut self, op: Op, x: Value) -> Option<Value> {
        match (op, self.inst(x).op) {
            (Op::FNeg, Op::FNeg) | (Op::INeg, Op::INeg) | (Op::Not, Op::Not) | (Op::LNot, Op::LNot) => {
                self.operands(x).first().copied()
            }
            (Op::FAbs, Op::FAbs) => Some(x),
            _ => None,
        }
    }

    fn fold_binary(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let commutes = matches!(
            op,
            Op::IAdd | Op::IMul | Op::And | Op::Or | Op::Xor | Op::LAnd | Op::LOr | Op::LXor | Op::IEq | Op::INe
        );
        let (x, constant) = if commutes && self.constant_bits(a).is_some() { (b, a) } else { (a, b) };
        let Some(bits) = self.constant_bits(constant) else {
            return (a == b && matches!(op, Op::And | Op::Or | Op::LAnd | Op::LOr)).then_some(a);
        };
        match (op, bits as u32) {
            (Op::IAdd | Op::ISub | Op::Or | Op::Xor | Op::Shl | Op::UShr | Op::SShr | Op::LOr | Op::LXor, 0)
            | (Op::IMul | Op::UDiv | Op::SDiv | Op::LAnd | Op::LEq, 1)
            | (Op::And | Op::UMin, u32::MAX) => Some(x),
            (Op::IMul | Op::And | Op::LAnd | Op::UMulHigh | Op::SMulHigh, 0) | (Op::LOr, 1) | (Op::Or, u32::MAX) => {
                Some(constant)
            }
            (Op::LXor, 1) | (Op::LEq, 0) => Some(self.lnot(x)),
            (Op::IEq | Op::INe, _) => self.fold_test_of_choice(op == Op::IEq, x, bits),
            _ => None,
        }
    }

    /// Guests keep a boolean in a register as one of two constants, and test it by comparing.
    fn fold_test_of_choice(&mut self, equal: bool, choice: Value, bits: u64) -> Option<Value> {
        let (Op::Select, &[condition, yes, no]) = (self.inst(choice).op, self.operands(choice)) else { return None };
        let passes = |arm| self.constant_bits(arm).map(|arm| (arm == bits) == equal);
        let (yes, no) = (passes(yes)?, passes(no)?);
        let (yes, no) = (self.bool(yes), self.bool(no));
        Some(self.select(condition, yes, no))
    }
}

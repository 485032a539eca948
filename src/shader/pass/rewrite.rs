//! Writes a program's code again through the builder, for the rare passes that must insert instructions.
//!
//! The new code follows the old in the same array, so constants, variables and types stay as they are.

use smallvec::SmallVec;

use super::dead_code;
use crate::shader::{
    Error,
    ir::{Builder, Inst, Op, Program, Register, Type, Value},
};

/// A builder, and what each old value has become.
pub(super) struct Rewriter {
    pub b: Builder,
    values: Vec<Value>,
    /// The register that stands for each old phi.
    registers: Vec<Option<Register>>,
}

/// Rewrites `program`. `replace` sees each old instruction in order, and either writes what stands for it and gives
/// its value, or gives `None` to have it copied.
pub(super) fn rewrite(
    program: Program,
    mut replace: impl FnMut(&mut Rewriter, Value) -> Option<Value>,
) -> Result<Program, Error> {
    let old: Vec<Value> = program.body().map(|(value, _)| value).collect();
    let (values, registers) = ((0..program.bound() as u32).map(Value).collect(), vec![None; program.bound()]);
    let mut rewriter = Rewriter { b: Builder::resume(program), values, registers };
    for &value in &old {
        if rewriter.b.has_failed() {
            break;
        }
        rewriter.values[value.index()] = replace(&mut rewriter, value).unwrap_or_else(|| rewriter.replay(value));
    }
    let mut program = rewriter.b.close()?;
    for value in old {
        program.arrays.insts[value.index()] = Inst::NOP;
    }
    dead_code::remove(&mut program);
    debug_assert_eq!(program.verify(), Ok(()));
    Ok(program)
}

impl Rewriter {
    /// What an old value has become. A new one stays as it is.
    pub fn new_value(&self, old: Value) -> Value {
        self.values.get(old.index()).copied().unwrap_or(old)
    }

    /// Copies an old instruction that is not control flow.
    pub fn copy(&mut self, old: Value) -> Value {
        self.copy_with(old, |rewriter, operand| rewriter.new_value(operand))
    }

    /// Copies an old instruction, with the operands that `operand` makes of the old ones.
    pub fn copy_with(&mut self, old: Value, mut operand: impl FnMut(&mut Self, Value) -> Value) -> Value {
        let (inst, mut operands) = (*self.b.inst(old), SmallVec::<[Value; 8]>::from_slice(self.b.operands(old)));
        for slot in &mut operands {
            *slot = operand(self, *slot);
        }
        self.b.push(inst.op, inst.flags, inst.ty, &operands, inst.immediate)
    }

    /// Runs `arms`, which opens and closes regions and hands each arm's value for `old` to the function that it is
    /// given. Gives the merged value.
    pub fn merge(&mut self, old: Value, arms: impl FnOnce(&mut Self, &dyn Fn(&mut Builder, Value))) -> Value {
        let ty = self.b.type_of(old);
        let result = (ty != Type::VOID).then(|| self.b.temporary(ty));
        arms(self, &|b, value| result.into_iter().for_each(|result| b.write(result, value)));
        result.map_or(Value::NONE, |result| self.b.take(result))
    }

    fn register(&mut self, old: Value) -> Register {
        let ty = self.b.type_of(old);
        *self.registers[old.index()].get_or_insert_with(|| self.b.temporary(ty))
    }

    /// Writes the values of one edge to the registers of a join's phis, and gives those registers.
    fn pass_edge(&mut self, join: Value, edge: usize) -> Vec<Register> {
        let phis: Vec<Value> = self.b.phis(join).collect();
        let pass = |phi| {
            let (register, value) = (self.register(phi), self.new_value(self.b.operands(phi)[edge]));
            self.b.write(register, value);
            register
        };
        phis.into_iter().map(pass).collect()
    }

    fn replay(&mut self, old: Value) -> Value {
        let inst = *self.b.inst(old);
        let first = self.b.operands(old).first().map_or(Value::NONE, |&first| self.new_value(first));
        if inst.op.jumps() {
            self.pass_edge(inst.next(), inst.edge());
        }
        match inst.op {
            Op::Phi => {
                let register = self.register(old);
                return self.b.take(register);
            }
            Op::If => self.b.begin_if_hinted(first, inst.hint()),
            Op::Else => self.b.begin_else(),
            Op::Loop => {
                let carried = self.pass_edge(old, 0);
                self.b.begin_loop(&carried, inst.hint());
            }
            Op::Switch => {
                for case in self.b.cases(old).collect::<Vec<_>>() {
                    self.pass_edge(case, 0);
                }
                self.b.begin_switch(first, inst.hint());
            }
            Op::Case => self.b.begin_case(&self.b.literals(old).collect::<Vec<_>>(), inst.is_default()),
            Op::End => match self.b.inst(inst.region).op {
                Op::If => self.b.end_if(),
                Op::Loop => self.b.end_loop(),
                _ => self.b.end_switch(),
            },
            Op::Yield => {}
            Op::Break if self.b.inst(self.b.construct_of(inst.next())).op == Op::Loop => self.b.break_loop(),
            Op::Break => self.b.break_switch(),
            Op::Continue => self.b.continue_loop(),
            Op::FallThrough => self.b.fall_through(),
            Op::Return => self.b.ret(),
            Op::Kill => self.b.kill(),
            Op::Unreachable => self.b.unreachable(),
            _ => return self.copy(old),
        }
        Value::NONE
    }
}

//! Random programs compute the same by way of GLSL as they do in SPIR-V.

use fastrand::Rng;
use vkiln::shader::{
    Options, Stage,
    ir::{Builder, Hint, Op, Register, Type, Value},
};

use crate::{
    glslang::{compile, write},
    machine::Machine,
    tools::{Io, builder, compile_unchecked},
};

const REGISTERS: u32 = 6;

struct Generator {
    b: Builder,
    io: Io,
    rng: Rng,
    registers: Vec<Register>,
    is_in_loop: bool,
}

impl Generator {
    fn program(seed: u64) -> Builder {
        let mut b = builder(Stage::Compute, &Options::default());
        let (io, registers) = (Io::new(&mut b), (0..REGISTERS).map(|_| b.register(Type::U32)).collect());
        let mut this = Self { b, io, rng: Rng::with_seed(seed), registers, is_in_loop: false };
        for _ in 0..25 {
            for (at, &register) in (0..).zip(&this.registers) {
                let input = io.input(&mut this.b, at % 4);
                let old = this.b.read(register);
                let mixed = this.b.iadd(old, input);
                this.b.write(register, mixed);
            }
            this.statements(3);
            for &register in &this.registers {
                let value = this.b.read(register);
                io.log(&mut this.b, value);
            }
        }
        this.b
    }

    fn register(&mut self) -> Register {
        self.registers[self.rng.usize(..self.registers.len())]
    }

    fn expression(&mut self, depth: u32) -> Value {
        let op = [Op::IAdd, Op::ISub, Op::IMul, Op::Xor][self.rng.usize(..4)];
        match self.rng.u32(..if depth == 0 { 4 } else { 10 }) {
            0 => self.b.u32(self.rng.u32(..) | 1),
            1..4 => {
                let register = self.register();
                self.b.read(register)
            }
            4 => {
                let (condition, yes, no) = (self.condition(), self.expression(depth - 1), self.expression(depth - 1));
                self.b.select(condition, yes, no)
            }
            _ => {
                let operands = [self.expression(depth - 1), self.expression(depth - 1)];
                self.b.apply(op, &operands)
            }
        }
    }

    fn condition(&mut self) -> Value {
        let operands = [self.expression(0), self.expression(0)];
        self.b.apply(if self.rng.bool() { Op::ULt } else { Op::SLt }, &operands)
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.rng.u32(..5) {
            match self.rng.u32(..if depth == 0 { 5 } else { 10 }) {
                0..3 => self.assign_at_once(),
                3 => {
                    let value = self.expression(2);
                    self.io.log(&mut self.b, value);
                }
                4 if self.is_in_loop => {
                    let (condition, leaves) = (self.condition(), self.rng.bool());
                    self.b.if_then(condition, |b| if leaves { b.break_loop() } else { b.continue_loop() });
                }
                4 => {}
                5 | 6 => {
                    let condition = self.condition();
                    self.b.begin_if(condition);
                    self.statements(depth - 1);
                    self.b.begin_else();
                    self.statements(depth - 1);
                    self.b.end_if();
                }
                7 => self.switch(depth - 1),
                _ => self.repeat(depth - 1),
            }
        }
    }

    /// Writes several registers from their old values, some as floats so that edges have to cast.
    fn assign_at_once(&mut self) {
        let depth = self.rng.u32(..4);
        let values: Vec<Value> = (0..self.rng.u32(1..5)).map(|_| self.expression(depth)).collect();
        for value in values {
            let held = self.b.bitcast(if self.rng.u32(..4) == 0 { Type::F32 } else { Type::U32 }, value);
            let register = self.register();
            self.b.write(register, held);
        }
    }

    fn switch(&mut self, depth: u32) {
        let (value, shift) = (self.expression(1), self.b.u32(29));
        let (selector, default) = (self.b.ushr(value, shift), self.rng.u32(..4));
        self.b.begin_switch(selector, Hint::None);
        for case in 0..3 {
            self.b.begin_case(&[case, case + 4], case == default);
            self.statements(depth);
            if case != 2 && self.rng.bool() {
                self.b.fall_through();
            }
        }
        self.b.end_switch();
    }

    fn repeat(&mut self, depth: u32) {
        let (turn, [zero, one, turns]) = (self.b.temporary(Type::U32), [0, 1, 3].map(|number| self.b.u32(number)));
        self.b.write(turn, zero);
        self.b.begin_loop(&[&self.registers[..], &[turn]].concat(), Hint::None);
        let so_far = self.b.read(turn);
        let (done, next) = (self.b.ieq(so_far, turns), self.b.iadd(so_far, one));
        self.b.if_then(done, |b| b.break_loop());
        self.b.write(turn, next);
        let was_in_loop = std::mem::replace(&mut self.is_in_loop, true);
        self.statements(depth);
        self.is_in_loop = was_in_loop;
        self.b.end_loop();
    }
}

#[test]
fn random_programs_compute_what_their_spirv_does() {
    for seed in 0..std::env::var("VKILN_PROGRAMS").map_or(12, |count| count.parse().unwrap()) {
        let direct = Machine::new(&compile_unchecked(Generator::program(seed)));
        let by_glsl = Machine::new(&compile(&write(Generator::program(seed))));
        let rng = &mut Rng::with_seed(seed);
        for _ in 0..4 {
            let inputs = [(); 4].map(|()| rng.u32(..));
            assert!(by_glsl.log(&inputs) == direct.log(&inputs), "seed {seed}, inputs {inputs:?}");
        }
    }
}

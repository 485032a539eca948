//! Random nests of scoped constructs with registers: the module computes what the statements do, lowered or not.

use fastrand::Rng;
use vkiln::shader::{
    Features, Options, Stage,
    ir::{Builder, Hint, Register, Type, Value},
};

use crate::{
    machine::Machine,
    tools::{Io, builder, compile, compile_unchecked, without},
};

const REGISTERS: u32 = 4;
const FACTOR: u32 = 1_664_525;

/// Each number is a register. A choice is made by its high bits.
#[derive(Debug)]
enum Statement {
    /// `to = from * FACTOR + to + 1`, left in the register as a float or not.
    Mix {
        to: u32,
        from: u32,
        as_float: bool,
    },
    Move {
        to: u32,
        from: u32,
    },
    Set {
        to: u32,
        number: u32,
    },
    Log(u32),
    Demote,
    If(u32, Hint, [Vec<Statement>; 2]),
    /// The cases for 0 to 3, each with whether it falls through, and which of them is the default.
    Switch(u32, Vec<(Vec<Statement>, bool)>, usize),
    /// At most this many turns.
    Repeat(u32, Vec<Statement>),
    Jump(Jump),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Jump {
    BreakLoop,
    BreakSwitch,
    Continue,
    Return,
}

/// `jumps` are those that may end an arm here.
fn random_arm(rng: &mut Rng, depth: u32, jumps: &[Jump]) -> Vec<Statement> {
    let statement = |rng: &mut Rng| {
        let (to, from) = (rng.u32(..REGISTERS), rng.u32(..REGISTERS));
        match rng.u32(0..if depth == 0 { 10 } else { 19 }) {
            0..4 => Statement::Mix { to, from, as_float: rng.bool() },
            4..6 => Statement::Move { to, from },
            6 => Statement::Set { to, number: rng.u32(..4) << 30 },
            7..10 if rng.u32(..30) == 0 => Statement::Demote,
            7..10 => Statement::Log(from),
            10..14 => {
                let hint = [Hint::None, Hint::Flatten, Hint::Keep][rng.usize(..3)];
                Statement::If(from, hint, [(); 2].map(|()| random_arm(rng, depth - 1, jumps)))
            }
            14..16 => {
                let (jumps, count) = ([jumps, &[Jump::BreakSwitch]].concat(), rng.usize(1..5));
                let cases = (1..=count).map(|at| (random_arm(rng, depth - 1, &jumps), at < count && rng.bool()));
                Statement::Switch(from, cases.collect(), rng.usize(..=count))
            }
            _ => Statement::Repeat(rng.u32(1..4), random_arm(rng, depth - 1, &[Jump::BreakLoop, Jump::Continue])),
        }
    };
    let mut arm: Vec<_> = (0..rng.u32(0..4)).map(|_| statement(rng)).collect();
    match rng.u32(..40) {
        0 => arm.push(Statement::Jump(Jump::Return)),
        1..12 => arm.extend(rng.choice(jumps).copied().map(Statement::Jump)),
        _ => {}
    }
    arm
}

#[derive(Default)]
struct Interpreter {
    registers: [u32; REGISTERS as usize],
    log: Vec<u32>,
    demoted: bool,
}

impl Interpreter {
    fn run(&mut self, arm: &[Statement]) -> Result<(), Jump> {
        arm.iter().try_for_each(|statement| self.step(statement))
    }

    fn step(&mut self, statement: &Statement) -> Result<(), Jump> {
        let before = self.registers;
        let old = |register: u32| before[register as usize];
        match *statement {
            Statement::Mix { to, from, .. } => {
                self.registers[to as usize] = old(from).wrapping_mul(FACTOR).wrapping_add(old(to)).wrapping_add(1);
            }
            Statement::Move { to, from } => self.registers[to as usize] = old(from),
            Statement::Set { to, number } => self.registers[to as usize] = number,
            Statement::Log(from) => self.log.extend((!self.demoted).then_some(old(from))),
            Statement::Demote => self.demoted = true,
            Statement::If(on, _, ref arms) => self.run(&arms[old(on) as usize >> 31])?,
            Statement::Switch(on, ref cases, default) => {
                let first = Some(old(on) as usize >> 30).filter(|&at| at < cases.len()).unwrap_or(default);
                for (arm, falls) in &cases[first..] {
                    match self.run(arm) {
                        Ok(()) if *falls => {}
                        Ok(()) | Err(Jump::BreakSwitch) => break,
                        jump => return jump,
                    }
                }
            }
            Statement::Repeat(turns, ref body) => {
                for _ in 0..turns {
                    match self.run(body) {
                        Err(Jump::Return) => return Err(Jump::Return),
                        Err(Jump::BreakLoop) => break,
                        _ => {}
                    }
                }
            }
            Statement::Jump(jump) => return Err(jump),
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Lifter {
    io: Io,
    first: Register,
}

impl Lifter {
    fn high_bits(self, b: &mut Builder, register: u32, bits: u32) -> Value {
        let (value, shift) = (b.read(self.first.offset(register)), b.u32(32 - bits));
        b.ushr(value, shift)
    }

    fn lift(self, b: &mut Builder, arm: &[Statement]) {
        arm.iter().for_each(|statement| self.statement(b, statement));
    }

    fn statement(self, b: &mut Builder, statement: &Statement) {
        let (at, [zero, one, factor]) = (|number| self.first.offset(number), [0, 1, FACTOR].map(|it| b.u32(it)));
        match *statement {
            Statement::Mix { to, from, as_float } => {
                let (old, from) = (b.read(at(to)), b.read(at(from)));
                let product = b.imul(from, factor);
                let sum = [old, one].into_iter().fold(product, |sum, term| b.iadd(sum, term));
                let held = b.bitcast(if as_float { Type::F32 } else { Type::U32 }, sum);
                b.write(at(to), held);
            }
            Statement::Move { to, from } => {
                let value = b.read_untyped(at(from));
                b.write(at(to), value);
            }
            Statement::Set { to, number } => {
                let value = b.f32(f32::from_bits(number));
                b.write(at(to), value);
            }
            Statement::Log(from) => {
                let value = b.read_as(at(from), Type::I32);
                self.io.log(b, value);
            }
            Statement::Demote => _ = b.demote(),
            Statement::If(on, hint, [ref yes, ref no]) => {
                let top = self.high_bits(b, on, 1);
                let condition = b.ieq(top, zero);
                b.hinted(hint).if_else(condition, |b| self.lift(b, yes), |b| self.lift(b, no));
            }
            Statement::Switch(on, ref arms, default) => {
                let selector = self.high_bits(b, on, 2);
                b.switch(selector, |cases| {
                    for (number, (arm, falls)) in (0..).zip(arms) {
                        let arm = |b: &mut Builder| self.lift(b, arm);
                        match (number as usize == default, falls) {
                            (false, false) => cases.case(&[number], arm),
                            (false, true) => cases.falling(&[number], arm),
                            (true, false) => cases.default(arm),
                            (true, true) => cases.falling_default(arm),
                        };
                    }
                })
            }
            Statement::Repeat(turns, ref body) => {
                let (left, turns) = (b.temporary(Type::U32), b.u32(turns));
                b.write(left, turns);
                b.begin_loop(&(0..REGISTERS).map(at).chain([left]).collect::<Vec<_>>(), Hint::None);
                let count = b.read(left);
                let (is_done, fewer) = (b.ieq(count, zero), b.isub(count, one));
                b.if_then(is_done, Builder::break_loop);
                b.write(left, fewer);
                self.lift(b, body);
                b.end_loop();
            }
            Statement::Jump(Jump::BreakLoop) => b.break_loop(),
            Statement::Jump(Jump::BreakSwitch) => b.break_switch(),
            Statement::Jump(Jump::Continue) => b.continue_loop(),
            Statement::Jump(Jump::Return) => b.ret(),
        }
    }
}

#[test]
fn nested_constructs_compute_what_their_statements_do() {
    let rounds = std::env::var("VKILN_GRAPHS").map_or(300, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds {
        let rng = &mut Rng::with_seed(seed);
        let mut statements: Vec<_> = (0..3).flat_map(|_| random_arm(rng, 4, &[])).collect();
        statements.retain(|statement| !matches!(statement, Statement::Jump(_)));
        statements.extend((0..REGISTERS).map(Statement::Log));

        let options = if rng.bool() { without(Features::DEMOTE) } else { Options::default() };
        let mut b = builder(Stage::Fragment, &options);
        let lifter = Lifter { io: Io::new(&mut b), first: b.registers(Type::U32, REGISTERS) };
        for at in 0..REGISTERS {
            let input = lifter.io.input(&mut b, at);
            b.write(lifter.first.offset(at), input);
        }
        lifter.lift(&mut b, &statements);
        if rng.bool() {
            // With this to come, what stands in for a demotion must keep the invocation running.
            let float = b.read_as(lifter.first, Type::F32);
            let slope = b.ddx(float);
            crate::rows::keep(&mut b, slope);
        }
        let machine = Machine::new(&if seed % 4 == 0 { compile(b) } else { compile_unchecked(b) });
        for _ in 0..4 {
            let inputs = [(); REGISTERS as usize].map(|()| rng.u32(..));
            let mut expected = Interpreter { registers: inputs, ..Interpreter::default() };
            _ = expected.run(&statements);
            let run = machine.run(&inputs, usize::MAX);
            assert_eq!((run.log, run.discarded), (expected.log, expected.demoted), "seed {seed}: {statements:?}");
        }
    }
}

//! Random control-flow graphs: the module computes what the graph does, however it was structured.

use fastrand::Rng;
use vkiln::shader::{
    Error, Features, Options, Stage,
    flow::{Block, Exit, Graph, Walk},
    ir::{Builder, Op, Program, Type},
};

use crate::{
    machine::Machine,
    tools::{Io, builder, compile, compile_unchecked, without},
};

const REGISTERS: u32 = 4;
/// What is logged after the graph is left.
const LEFT: u32 = 0x1ef7;

#[derive(Clone, Debug)]
enum End {
    Jump(u32),
    Branch(u32, u32),
    /// The last target is the default.
    Switch(Vec<u32>),
    Return,
    Leave,
}

/// `registers[to] = registers[from] * 1664525 + registers[to] + number`. Its high bits decide the way on.
#[derive(Clone, Debug)]
struct Guest {
    to: u32,
    from: u32,
    logs: bool,
    depth: u32,
    end: End,
}

fn plain(end: End) -> Guest {
    Guest { to: 0, from: 1, logs: true, depth: 0, end }
}

fn random_graph(rng: &mut Rng) -> Vec<Guest> {
    let (count, backwards) = (rng.u32(1..24), rng.u32(0..40));
    let block = |at: u32| {
        let target = |rng: &mut Rng| match rng.u32(0..100) {
            roll if roll < backwards || at + 1 == count => rng.u32(0..=at),
            roll if roll < 80 => rng.u32(at + 1..count.min(at + 4)),
            _ => rng.u32(at + 1..count),
        };
        let end = match rng.u32(0..20) + if at + 1 == count { 12 } else { 0 } {
            0..4 => End::Jump(target(rng)),
            4..16 => End::Branch(target(rng), target(rng)),
            16..18 => End::Switch((0..rng.u32(1..6)).map(|_| target(rng)).collect()),
            roll if roll % 2 == 0 => End::Return,
            _ => End::Leave,
        };
        Guest { to: rng.u32(0..REGISTERS), from: rng.u32(0..REGISTERS), logs: rng.bool(), depth: rng.u32(0..3), end }
    };
    (0..count).map(block).collect()
}

/// What the graph logs, and whether it ends, within a few hundred blocks.
fn interpret(blocks: &[Guest], mut registers: [u32; 4]) -> (Vec<u32>, bool) {
    let (mut at, mut log) = (0, Vec::new());
    for _ in 0..100 + 2 * blocks.len() {
        let Guest { to, from, logs, ref end, .. } = blocks[at as usize];
        let value =
            registers[from as usize].wrapping_mul(1_664_525).wrapping_add(registers[to as usize]).wrapping_add(at);
        registers[to as usize] = value;
        log.extend(logs.then_some(value));
        at = match *end {
            End::Jump(to) => to,
            End::Branch(taken, not_taken) => [not_taken, taken][usize::from(value < 1 << 31)],
            End::Switch(ref targets) => targets[(value as usize >> 29).min(targets.len() - 1)],
            End::Return => return (log, true),
            End::Leave => return ([log, vec![LEFT], registers.to_vec()].concat(), true),
        };
    }
    (log, false)
}

fn describe(blocks: &[Guest]) -> Graph {
    let mut graph = Graph::new();
    for (block, guest) in (0..).map(Block).zip(blocks) {
        graph.set_depth(block, guest.depth);
        match guest.end {
            End::Jump(to) => graph.set(block, Exit::Jump(Block(to))),
            End::Branch(taken, other) => {
                graph.set(block, Exit::Branch { taken: Block(taken), not_taken: Block(other) })
            }
            End::Switch(ref targets) => {
                let cases: Vec<_> = (0..).zip(targets.iter().copied().map(Block)).collect();
                let (&(_, default), cases) = cases.split_last().unwrap();
                graph.set(block, Exit::Switch { cases, default });
            }
            End::Return => graph.set(block, Exit::Return),
            End::Leave => graph.set(block, Exit::Leave),
        }
    }
    graph
}

/// Lifts the blocks. Odd ones leave a float in their register, so that phis meet both types.
fn lift(blocks: &[Guest], mut walk: Walk, declare_writes: bool, options: &Options) -> Builder {
    let mut b = builder(Stage::Fragment, options);
    let (io, first) = (Io::new(&mut b), b.registers(Type::U32, REGISTERS));
    if !options.features.contains(Features::DEMOTE) {
        // The pass that stands in for this writes all the control flow a second time.
        let helper = b.is_helper();
        b.if_then(helper, |b| b.kill());
    }
    for at in 0..REGISTERS {
        let input = io.input(&mut b, at);
        b.write(first.offset(at), input);
    }
    if declare_writes {
        walk.declare_writes(|block, writes| writes.push(first.offset(blocks[block.0 as usize].to)));
    }
    let mut lifted = vec![false; blocks.len()];
    while let Some(Block(at)) = walk.next(&mut b) {
        assert!(!std::mem::replace(&mut lifted[at as usize], true), "block {at} is duplicated");
        let guest = &blocks[at as usize];
        let (from, to) = (b.read(first.offset(guest.from)), b.read(first.offset(guest.to)));
        let [factor, number, half, shift] = [1_664_525, at, 1 << 31, 29].map(|number| b.u32(number));
        let value = b.imul(from, factor);
        let value = b.iadd(value, to);
        let value = b.iadd(value, number);
        let held = b.bitcast(if at % 2 == 1 { Type::F32 } else { Type::U32 }, value);
        b.write(first.offset(guest.to), held);
        if guest.logs {
            io.log(&mut b, value);
        }
        walk.decide(if matches!(guest.end, End::Switch(_)) { b.ushr(value, shift) } else { b.ult(value, half) });
    }
    if b.is_open() {
        let left = b.u32(LEFT);
        io.log(&mut b, left);
        for at in 0..REGISTERS {
            let value = b.read_as(first.offset(at), Type::F32);
            io.log(&mut b, value);
        }
    }
    b
}

fn check(blocks: &[Guest], machine: &Machine, rng: &mut Rng) {
    for _ in 0..3 {
        let inputs = [(); 4].map(|()| rng.u32(..));
        let (expected, ends) = interpret(blocks, inputs);
        let mut run = machine.run(&inputs, if ends { usize::MAX } else { expected.len() });
        if !ends {
            run.log.truncate(expected.len());
        }
        assert_eq!((run.log, run.ended), (expected, ends), "inputs {inputs:?} of {blocks:?}");
    }
}

#[test]
fn structured_and_dispatched_forms_compute_what_the_graph_does() {
    let rounds = std::env::var("VKILN_GRAPHS").map_or(400, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds {
        let rng = &mut Rng::with_seed(seed);
        let blocks = random_graph(rng);
        let options = if seed % 3 == 0 { without(Features::DEMOTE) } else { Options::default() };
        for (form, walk) in [describe(&blocks).structure(), describe(&blocks).dispatch()].into_iter().enumerate() {
            let b = lift(&blocks, walk.unwrap(), rng.bool(), &options);
            let module = if seed % [2, 20][form] == 0 { compile(b) } else { compile_unchecked(b) };
            check(&blocks, &Machine::new(&module), rng);
        }
    }
}

fn structured(blocks: &[Guest]) -> Program {
    lift(blocks, describe(blocks).structure().unwrap(), true, &Options::default()).finish().unwrap().lower().unwrap()
}

/// The control flow of a program, with `*` for each word that it logs.
fn outline(blocks: &[Guest]) -> String {
    let program = structured(blocks);
    let marks = program.body().filter_map(|(_, inst)| match inst.op {
        Op::Store => Some("*"),
        Op::If | Op::Else | Op::Loop | Op::Switch | Op::End | Op::Break | Op::Continue | Op::Return => {
            Some(inst.op.info().name)
        }
        _ => None,
    });
    marks.collect::<Vec<_>>().join(" ").replace("else end", "end")
}

#[test]
fn natural_shapes_need_no_guards() {
    use End::*;
    let diamond = [Branch(1, 2), Jump(3), Jump(3), Return].map(plain);
    assert_eq!(outline(&diamond), "* if * else * end * return");
    let early_return = [Branch(3, 1), Jump(2), Return, Return].map(plain);
    assert_eq!(outline(&early_return), "* if * return end * * return");
    let while_loop = [Jump(1), Branch(2, 3), Jump(1), Return].map(plain);
    assert_eq!(outline(&while_loop), "* loop * if break end * continue end * return");
}

#[test]
fn code_before_the_reconvergence_point_stays_in_its_loop() {
    use End::*;
    let mut blocks = [Jump(1), Branch(2, 1), Jump(3), Return].map(plain);
    assert_eq!(outline(&blocks), "* loop * if break end continue end * * return");
    (blocks[1].depth, blocks[2].depth) = (1, 1);
    assert_eq!(outline(&blocks), "* loop * if continue end * break end * return");
}

#[test]
fn only_the_irreducible_region_becomes_a_switch() {
    use End::*;
    let outline = outline(&[Jump(1), Branch(2, 3), Jump(3), Branch(2, 4), Branch(4, 5), Return].map(plain));
    assert!(outline.starts_with("* * loop switch"), "{outline}");
    assert!(outline.ends_with("end loop * if break end continue end * return"), "{outline}");
}

#[test]
fn branches_nested_past_the_limit_of_spirv_still_compute_the_same() {
    const LEVELS: u32 = 1500;
    let opens = (0..LEVELS).map(|level| End::Branch(level + 1, 2 * LEVELS - level));
    let closes = (LEVELS..2 * LEVELS).map(|at| End::Jump(at + 1));
    let blocks: Vec<Guest> = opens.chain(closes).chain([End::Leave]).map(plain).collect();
    let module = compile_unchecked(lift(&blocks, describe(&blocks).structure().unwrap(), true, &Options::default()));
    check(&blocks, &Machine::new(&module), &mut Rng::with_seed(1));
    assert!(module.words.len() < 100 * blocks.len(), "{} words", module.words.len());
}

#[test]
fn loops_nested_past_the_limit_are_refused() {
    const LEVELS: u32 = 20_000;
    let opens = (0..LEVELS).map(|level| End::Jump(level + 1));
    let closes = (0..LEVELS).map(|level| End::Branch(LEVELS - 1 - level, LEVELS + level + 1));
    let blocks: Vec<Guest> = opens.chain(closes).chain([End::Return]).map(plain).collect();
    assert!(matches!(describe(&blocks).structure(), Err(Error::Limit { what: "nested loops", .. })));
}

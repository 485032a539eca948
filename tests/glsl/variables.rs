//! Which values get a variable, and which variable.

use rspirv::spirv::{Decoration, Op};
use vkiln::shader::{
    Glsl, Options, Stage,
    ir::{Builder, Hint, Storage, Type, Value, Variable},
};

use crate::{
    glslang::{compile, write},
    machine::Machine,
    tools::{Io, builder, load},
};

fn start() -> (Builder, Io) {
    let mut b = builder(Stage::Compute, &Options::default());
    let io = Io::new(&mut b);
    (b, io)
}

/// How many variables `main` declares.
fn locals(glsl: &Glsl) -> usize {
    let (_, main) = glsl.text.split_once("void main() {\n").unwrap();
    main.split_once("\n\n").map_or(0, |(declarations, _)| declarations.matches([',', ';']).count())
}

#[test]
fn a_variable_is_reused_after_its_last_use() {
    let (mut b, io) = start();
    let mut x = io.input(&mut b, 0);
    for _ in 0..1000 {
        x = b.imul(x, x);
        io.log(&mut b, x);
    }
    let glsl = write(b);
    assert_eq!(locals(&glsl), 1, "{}", glsl.text);
    assert_eq!(Machine::new(&compile(&glsl)).log(&[3])[..3], [9, 81, 6561]);
}

#[test]
fn any_number_of_values_may_live_at_once() {
    const COUNT: u32 = 3000;
    let (mut b, io) = start();
    let (x, numbers) = (io.input(&mut b, 0), (1..=COUNT).map(|number| b.u32(number)).collect::<Vec<_>>());
    let sums: Vec<Value> = numbers.into_iter().map(|number| b.iadd(x, number)).collect();
    sums.iter().chain(&sums).for_each(|&sum| io.log(&mut b, sum));
    let glsl = write(b);
    assert_eq!(locals(&glsl), COUNT as usize);
    let expected: Vec<u32> = (8..8 + COUNT).chain(8..8 + COUNT).collect();
    assert_eq!(Machine::new(&compile(&glsl)).log(&[7]), expected);
}

#[test]
fn a_value_that_is_never_used_gets_no_variable() {
    let (mut b, io) = start();
    let counter = b.variable(Variable::new(Storage::Shared, Type::U32));
    let x = io.input(&mut b, 0);
    let old = b.atomic_add(counter, x);
    b.imul(old, old);
    let glsl = write(b);
    assert!(locals(&glsl) == 0 && glsl.text.contains("\n    atomicAdd("), "{}", glsl.text);
    compile(&glsl);
}

#[test]
fn phis_that_trade_values_are_copied_in_parallel() {
    let (mut b, io) = start();
    let (x, y, z) = (io.input(&mut b, 0), io.input(&mut b, 1), io.input(&mut b, 2));
    let [zero, one, turns] = [0, 1, 3].map(|number| b.u32(number));
    b.repeat([x, y, z, x, y, zero], |b, turn, [p, q, r, older, newer, count]| {
        [p, q, r, older].into_iter().for_each(|value| io.log(b, value));
        let done = b.ieq(count, turns);
        turn.exit_if(b, done, ());
        [q, r, p, newer, b.iadd(older, newer), b.iadd(count, one)]
    });
    let log = Machine::new(&compile(&write(b))).log(&[1, 2, 3]);
    assert_eq!(log, [[1, 2, 3, 1], [2, 3, 1, 2], [3, 1, 2, 3], [1, 2, 3, 5]].as_flattened());
}

#[test]
fn a_value_from_before_a_loop_outlives_its_last_use_in_it() {
    let (mut b, io) = start();
    let (x, count) = (io.input(&mut b, 0), b.register(Type::U32));
    let (square, two) = (b.imul(x, x), b.u32(2));
    b.begin_loop(&[count], Hint::None);
    io.log(&mut b, square);
    let so_far = b.read(count);
    let next = b.iadd(so_far, two);
    io.log(&mut b, next);
    b.write(count, next);
    let done = b.uge(so_far, two);
    b.if_then(done, |b| b.break_loop());
    b.end_loop();
    assert_eq!(Machine::new(&compile(&write(b))).log(&[5]), [25, 2, 25, 4]);
}

#[test]
fn exact_arithmetic_is_precise_and_the_rest_is_not() {
    let (mut b, io) = start();
    let [x, y] = [0, 1].map(|at| {
        let word = io.input(&mut b, at);
        b.bitcast(Type::F32, word)
    });
    // Each result is used once: by exact arithmetic, through a lane of a vector, and by a store.
    let exact = b.exact(|b| {
        let (product, pair) = (b.fmul(x, y), b.vector(&[x, y]));
        let squares = b.fmul(pair, pair);
        let square = b.extract(squares, 1);
        b.fadd(product, square)
    });
    io.log(&mut b, exact);
    let loose = b.fsub(x, y);
    io.log(&mut b, loose);
    let module = load(&compile(&write(b)).words);
    let marks = module.annotations.iter().filter(|mark| mark.operands[1] == Decoration::NoContraction.into());
    let marked: Vec<u32> = marks.map(|mark| mark.operands[0].unwrap_id_ref()).collect();
    let is_marked = |inst: &&rspirv::dr::Instruction| inst.result_id.is_some_and(|id| marked.contains(&id));
    let opcodes: Vec<Op> = module.all_inst_iter().filter(is_marked).map(|inst| inst.class.opcode).collect();
    assert_eq!(opcodes, [Op::FMul, Op::FMul, Op::FAdd]);
}

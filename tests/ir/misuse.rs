//! Misuse of the builder is an error that says what was wrong, and never a panic.

use fastrand::Rng;
use vkiln::shader::{
    Error, Options, Source, Stage,
    flow::{Block, Exit, Graph},
    ir::{
        Builder, Compound, Decoration, GroupOperation, Hint, Member, Mode, Op, Storage, Texel, Type, Value, Variable,
    },
};

use crate::tools::{Io, builder, compile};

/// A word, a float and a condition, none of them constant.
struct Given {
    io: Io,
    word: Value,
    float: Value,
    condition: Value,
}

fn start() -> (Builder, Given) {
    let mut b = builder(Stage::Vertex, &Options::default());
    let io = Io::new(&mut b);
    let (word, other) = (io.input(&mut b, 0), io.input(&mut b, 1));
    let given = Given { io, word, float: b.bitcast(Type::F32, word), condition: b.ult(word, other) };
    (b, given)
}

#[track_caller]
fn refused<T>(expected: &str, code: impl FnOnce(&mut Builder, Given) -> T) {
    let (mut b, given) = start();
    code(&mut b, given);
    match b.finish() {
        Err(Error::InvalidIr(message)) => assert!(message.contains(expected), "{message}"),
        other => panic!("{other:?}"),
    }
}

#[test]
fn wrong_operands_are_named() {
    refused("fadd v", |b, g| b.fadd(g.float, g.word));
    refused("its operands differ in type (given f32, u32)", |b, g| b.fadd(g.float, g.word));
    refused("it needs integers", |b, g| b.iadd(g.float, g.float));
    refused("condition must be one boolean", |b, g| b.if_then(g.word, |b| b.ret()));
    refused("there is no such part", |b, g| b.extract(g.word, 2));
    refused("only a fragment stage", |b, g| b.ddx(g.float));
    refused("an image with a sampler", |b, g| b.sample(g.word, g.float, Texel::default()));
    refused("cannot be combined", |b, g| {
        let signed = b.bitcast(Type::I32, g.word);
        b.reduce(Op::UMin, GroupOperation::Reduce, signed, None)
    });
    refused("not a value", |b, _| b.ineg(Value::NONE));
    refused("own method", |b, g| b.apply(Op::Phi, &[g.word]));
    refused("needs a location or a built-in", |b, _| b.variable(Variable::new(Storage::Output, Type::F32)));
}

#[test]
fn declarations_that_vulkan_would_reject_are_named() {
    let buffer = |b: &mut Builder, member: Member| {
        let ty = b.define(Compound::Struct { name: String::new(), members: vec![member], block: true });
        b.variable(Variable::new(Storage::Buffer, ty).bound(0, 0, Source::Declared))
    };
    refused("needs an offset", |b, _| {
        buffer(b, Member { decorations: Default::default(), ..Member::at(0, Type::U32) })
    });
    refused("only numbers", |b, _| buffer(b, Member::at(0, Type::BOOL)));
    refused("needs a stride", |b, _| {
        let array = b.array_type(Type::U32, 4, 0);
        buffer(b, Member::at(0, array))
    });
    refused("MatrixStride", |b, _| {
        let matrix = b.define(Compound::Matrix { column: Type::F32X2, columns: 2 });
        buffer(b, Member::at(0, matrix))
    });
    let varying = |storage, ty| Variable::new(storage, ty).with(Decoration::Location(0));
    refused("only a built-in may be a boolean", |b, _| b.variable(varying(Storage::Output, Type::BOOL)));
    refused("a Vertex stage cannot have the mode DepthLess", |b, _| b.mode(Mode::DepthLess));
    for (stage, expected) in
        [(Stage::Fragment, "Decoration::Flat"), (Stage::Geometry, "Mode::Input"), (Stage::Compute, "Mode::LocalSize")]
    {
        let mut b = Builder::new(stage, &Options::default());
        if stage == Stage::Fragment {
            let input = b.variable(varying(Storage::Input, Type::U32));
            b.load(input);
        }
        let message = b.finish().unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_value_cannot_leave_its_arm() {
    refused("region that has ended", |b, g| {
        let mut escaped = Value::NONE;
        b.if_then(g.condition, |b| {
            escaped = b.ineg(g.word);
            g.io.log(b, escaped);
        });
        g.io.log(b, escaped);
    });
}

#[test]
fn wrong_regions_are_named() {
    refused("ends inside an open `if`", |b, g| b.begin_if(g.condition));
    refused("`end_loop` needs an open `loop`, and found if", |b, g| b.if_then(g.condition, Builder::end_loop));
    refused("outside any loop", |b, _| b.break_loop());
    refused("`ineg` follows `return`", |b, g| (b.ret(), b.ineg(g.word)));
    refused("u32 on one path and f32 on another", |b, g| b.if_else(g.condition, |_| g.word, |_| g.float));
    refused("needs a default", |b, g| b.switch(g.word, |cases| _ = cases.case(&[1], |_| g.word)));
    refused("same literal", |b, g| b.switch(g.word, |cases| _ = cases.case(&[1], |_| ()).case(&[2, 1], |_| ())));
    refused("last case of a switch falls through", |b, g| {
        b.switch::<()>(g.word, |cases| _ = cases.falling(&[1], |_| ()))
    });
    refused("only from its own loop", |b, _| {
        b.repeat((), |b, outer, ()| b.repeat::<(), ()>((), |b, _, ()| outer.exit(b, ())))
    });
}

#[test]
fn wrong_registers_and_graphs_are_named() {
    refused("holds bool, and was given u32", |b, g| {
        let register = b.register(Type::BOOL);
        b.write(register, g.word);
    });
    refused("writes register 0 and does not carry it", |b, g| {
        let register = b.register(Type::U32);
        b.begin_loop(&[], Hint::None);
        b.write(register, g.word);
        b.end_loop();
    });
    let mut graph = Graph::new();
    graph.set(Block(0), Exit::Jump(Block(3)));
    assert_eq!(graph.structure().unwrap_err(), Error::InvalidIr("block 3 is reached and has no exit".to_owned()));
    refused("block 0 branches, and nothing decides it", |b, _| {
        let mut graph = Graph::new();
        graph.set(Block(0), Exit::Branch { taken: Block(0), not_taken: Block(1) });
        graph.set(Block(1), Exit::Return);
        let mut walk = graph.structure().unwrap();
        while walk.next(b).is_some() {}
    });
}

#[test]
fn nesting_past_the_limit_is_refused() {
    let (mut b, given) = start();
    (0..5000).for_each(|_| b.begin_if(given.condition));
    (0..5000).for_each(|_| b.end_if());
    assert!(matches!(b.finish(), Err(Error::Limit { limit: Builder::MAX_DEPTH, .. })));
}

#[test]
fn an_absurd_run_of_registers_is_refused() {
    let (mut b, _) = start();
    b.registers(Type::U32, u32::MAX);
    assert!(matches!(b.finish(), Err(Error::Limit { .. })));
}

#[test]
fn random_calls_give_a_valid_module_or_an_error() {
    let mut valid = 0;
    for seed in 0..20_000 {
        let (rng, (mut b, given)) = (&mut Rng::with_seed(seed), start());
        let (registers, mut values) =
            (b.registers(Type::U32, 2), vec![given.word, given.float, given.condition, b.u32(1)]);
        for _ in 0..rng.u32(1..8) {
            let [x, y, z] = [(); 3].map(|()| values[rng.usize(..values.len())]);
            let (op, register) = (Op::ALL[rng.usize(..Op::ALL.len())], registers.offset(rng.u32(0..20) / 9));
            match rng.u32(0..24) {
                0 => b.begin_if(given.condition),
                1 => b.begin_else(),
                2 => b.end_if(),
                3 => b.begin_loop(&[registers, register], Hint::None),
                4 => b.end_loop(),
                5 => b.break_loop(),
                6 => b.begin_switch(x, Hint::None),
                7 => b.begin_case(&[rng.u32(0..3)], rng.bool()),
                8 => b.fall_through(),
                9 => b.end_switch(),
                10 => b.write(register, x),
                11 => values.push(b.read(register)),
                12 => values.push(b.select(x, y, z)),
                13 => values.push(b.vector(&[x, y])),
                14 => values.push(b.extract(x, rng.u32(0..3))),
                15 => values.push(b.access(x, &[y])),
                16 => values.push(b.specialized(op, Type::U32, &[x, y][..rng.usize(0..3)], 0)),
                17..20 => given.io.log(&mut b, *values.last().unwrap()),
                _ => values.push(b.apply(op, &[x, y, z][..op.info().operands.len().min(3)])),
            }
        }
        if b.depth() == 0 && !b.has_failed() && b.verify().is_ok() && b.body().count() > 8 && valid < 50 {
            valid += 1;
            compile(b);
        } else if let Ok(program) = b.finish() {
            program.compile().unwrap();
        }
    }
    assert_eq!(valid, 50);
}

//! The scoped builder: what its regions merge, and what its arithmetic promises.

use vkiln::shader::{
    Asker, Dimension, GuestQuestion, Module, Numeric, Options, Place, Question, Source, Stage, TextureType,
    ir::{Builder, Compound, Hint, Member, RuntimeField, Storage, Texel, Type, Uniformity, Value, Variable},
};

use crate::{
    machine::Machine,
    tools::{Io, builder, compile, disassemble},
};

/// A module that logs what `code` makes of two inputs.
fn module<const N: usize>(code: impl FnOnce(&mut Builder, [Value; 2]) -> [Value; N]) -> Module {
    let mut b = builder(Stage::Fragment, &Options::default());
    let io = Io::new(&mut b);
    let inputs = [0, 1].map(|at| io.input(&mut b, at));
    code(&mut b, inputs).into_iter().for_each(|value| io.log(&mut b, value));
    compile(b)
}

#[test]
fn an_if_merges_its_arms_and_branches_only_when_told_to_or_long() {
    for (hint, branches) in [(Hint::None, false), (Hint::Keep, true)] {
        let module = module(|b, [x, y]| {
            let less = b.ult(x, y);
            b.hinted(hint).if_else(less, |b| [x, b.isub(y, x)], |b| [y, b.isub(x, y)])
        });
        let machine = Machine::new(&module);
        assert_eq!([machine.log(&[3, 10]), machine.log(&[9, 4])], [[3, 7], [4, 5]]);
        assert_eq!(disassemble(&module).contains("DontFlatten"), branches);
        assert_eq!(disassemble(&module).contains("OpBranch"), branches);
    }
}

#[test]
fn an_arm_that_returns_merges_nothing() {
    let machine = Machine::new(&module(|b, [x, y]| {
        let less = b.ult(x, y);
        let returning = |b: &mut Builder| {
            b.ret();
            Value::NONE
        };
        [b.if_else(less, returning, |b| b.iadd(x, y))]
    }));
    assert_eq!([machine.log(&[1, 2]), machine.log(&[2, 1])], [vec![], vec![3]]);
}

#[test]
fn a_switch_has_shared_cases_fall_through_and_a_default_anywhere() {
    let machine = Machine::new(&module(|b, [x, _]| {
        let sum = b.register(Type::U32);
        let add = |b: &mut Builder, number| {
            let (old, number) = (b.read(sum), b.u32(number));
            let new = b.iadd(old, number);
            b.write(sum, new);
            new
        };
        [b.switch(x, |cases| {
            cases.case(&[1, 2], |b| add(b, 1));
            cases.falling(&[3], |b| _ = add(b, 10)).falling_default(|b| _ = add(b, 100));
            cases.case(&[4], |b| add(b, 1000));
        })]
    }));
    assert_eq!([1, 2, 3, 4, 5].map(|x| machine.log(&[x, 0])[0]), [1, 1, 1110, 1000, 1100]);
}

#[test]
fn a_loop_swaps_its_state_in_parallel_and_returns_its_result() {
    let machine = Machine::new(&module(|b, [turns, _]| {
        let (zero, one) = (b.u32(0), b.u32(1));
        [b.repeat([zero, zero, one], |b, turn, [count, current, next]| {
            let done = b.uge(count, turns);
            turn.exit_if(b, done, current);
            [b.iadd(count, one), next, b.iadd(current, next)]
        })]
    }));
    assert_eq!([0, 1, 2, 10].map(|turns| machine.log(&[turns, 0])[0]), [0, 1, 1, 55]);
}

#[test]
fn a_loop_is_continued_and_left_from_inside_a_switch() {
    let machine = Machine::new(&module(|b, [start, _]| {
        let (one, two, turns) = (b.u32(1), b.u32(2), b.register(Type::U32));
        let last = b.repeat(start, |b, turn, at| {
            let count = b.read(turns);
            let count = b.iadd(count, one);
            b.write(turns, count);
            b.switch(at, |cases| {
                cases.case(&[1, 4], |b| {
                    let skipped = b.iadd(at, two);
                    turn.next(b, skipped);
                });
                cases.case(&[5, 7], |b| turn.exit(b, at));
            });
            b.iadd(at, one)
        });
        [last, b.read(turns)]
    }));
    assert_eq!([machine.log(&[0, 0]), machine.log(&[5, 0])], [[7, 6], [5, 1]]);
}

#[test]
fn only_exact_arithmetic_is_kept_from_contraction() {
    let text = disassemble(&module(|b, words| {
        let [x, y] = words.map(|word| b.bitcast(Type::F32, word));
        [b.exact(|b| b.fmul(x, y)), b.fmul(x, y)]
    }));
    assert_eq!((text.matches("OpFMul").count(), text.matches("NoContraction").count()), (2, 1), "{text}");
}

/// The validation layer never returns from a module that has both.
#[test]
fn a_module_that_names_a_member_has_no_decoration_group() {
    let text = disassemble(&module(|b, [word, _]| {
        let members = vec![Member { name: "weight".into(), ..Member::at(0, Type::F32) }];
        let ty = b.define(Compound::Struct { name: String::new(), members, block: true });
        let (buffer, first) = (b.variable(Variable::new(Storage::Buffer, ty).bound(0, 0, Source::Declared)), b.u32(0));
        let (x, y) = (b.bitcast(Type::F32, word), b.load_at(buffer, &[first]));
        [b.exact(|b| b.fmul(x, y))]
    }));
    let counts = ["OpMemberName", "NoContraction", "OpDecorationGroup"].map(|word| text.matches(word).count());
    assert_eq!(counts, [1, 1, 0], "{text}");
}

#[test]
fn in_the_legacy_multiply_zero_wins() {
    let machine = Machine::new(&module(|b, words| {
        let [x, y] = words.map(|word| b.bitcast(Type::F32, word));
        [b.fmul_legacy(x, y), b.fma_legacy(x, y, y)]
    }));
    let run =
        |x: f32, y: f32| machine.log(&[x, y].map(f32::to_bits)).into_iter().map(f32::from_bits).collect::<Vec<_>>();
    assert_eq!([run(f32::INFINITY, 0.0), run(f32::NAN, 0.0), run(3.0, 2.0)], [[0.0, 0.0], [0.0, 0.0], [6.0, 8.0]]);
    assert_eq!(run(0.0, f32::INFINITY), [0.0, f32::INFINITY]);
}

#[test]
fn guest_resources_follow_the_answers_and_unused_ones_are_dropped() {
    let at = Place { bank: 2, offset: 0x40 };
    for (told, count) in [(Some(6), 6), (None, 32)] {
        let mut oracle = |question| match question {
            Question::Guest(GuestQuestion::TableLength(_)) => Some(told.into()),
            _ => Some(TextureType { dimension: Dimension::D3, numeric: Numeric::Sint }.into()),
        };
        let asker = &mut Asker::new(&mut oracle);
        let module = module(|b, [index, _]| {
            b.guest_bank(asker, 1, 64);
            let table = b.guest_textures(asker, at, 8, 32);
            assert_eq!(table, b.guest_textures(asker, at, 8, 32));
            let element = b.element(table, index, Uniformity::Unknown);
            let (texture, depth) = (b.load(element), b.runtime_data(RuntimeField::DepthScale));
            let coordinate = b.splat(depth, 3);
            let texel = b.sample(texture, coordinate, Texel::default());
            [b.extract(texel, 0)]
        });
        let [table, _, _] = module.interface.resources[..] else { panic!("{:?}", module.interface) };
        assert_eq!(
            (table.set, table.binding, table.count, table.source),
            (1, 64, count, Source::Handle { at, stride: 8 })
        );
        assert_eq!(table.image.map(|image| (image.dimension, image.numeric)), Some((Dimension::D3, Numeric::Sint)));
        let pushed = size_of::<vkiln::shader::RuntimeData>() as u32;
        assert_eq!((module.interface.reads_runtime_data, module.interface.push_constant_bytes), (true, pushed));
    }
}

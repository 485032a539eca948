//! What stands in for demotion, 64-bit integers and 16-bit floats, each with its feature switched off.

use fastrand::Rng;
use vkiln::shader::{
    Error, Features, Options, Stage,
    ir::{Builder, Type, Value},
};

use crate::{
    machine::Machine,
    tools::{Io, builder, compile, disassemble, without},
};

/// Logs, demotes if the first input is 0, runs `after`, and logs again.
fn demoting(options: &Options, after: impl FnOnce(&mut Builder, Value) -> Value) -> vkiln::shader::Module {
    let mut b = builder(Stage::Fragment, options);
    let io = Io::new(&mut b);
    let (word, zero) = (io.input(&mut b, 0), b.u32(0));
    io.log(&mut b, word);
    let condition = b.ieq(word, zero);
    b.if_then(condition, |b| _ = b.demote());
    let word = after(&mut b, word);
    io.log(&mut b, word);
    compile(b)
}

#[test]
fn demotion_keeps_the_invocation_for_later_derivatives_and_suppresses_its_stores() {
    for options in [Options::default(), Options { spirv_minor: 3, ..Options::default() }, without(Features::DEMOTE)] {
        let module = demoting(&options, |b, word| {
            let float = b.bitcast(Type::F32, word);
            b.ddx(float)
        });
        let (machine, text) = (Machine::new(&module), disassemble(&module));
        let (kept, demoted) = (machine.run(&[7], usize::MAX), machine.run(&[0], usize::MAX));
        assert_eq!((kept.log, kept.discarded, demoted.log, demoted.discarded), (vec![7, 7], false, vec![0], true));
        assert_eq!(text.contains("Demote"), options.features.contains(Features::DEMOTE));
        assert!(text.find("OpKill").is_none_or(|kill| text.find("OpDPdx").unwrap() < kill), "{text}");
    }
}

#[test]
fn demotion_that_nothing_depends_on_is_a_kill() {
    let module = demoting(&without(Features::DEMOTE), |_, word| word);
    let run = Machine::new(&module).run(&[0], usize::MAX);
    assert_eq!((run.log, run.discarded), (vec![0], true));
    assert!(!disassemble(&module).contains("Private"));
}

fn wide_samples() -> impl Iterator<Item = u64> {
    let mut rng = Rng::with_seed(64);
    // Halfway cases, with and without a bit far below that must break the tie.
    let ties = (25..64).flat_map(|top| [0, 1].map(|low| 1 << top | 1 << (top - 24) | low));
    let random = (0..300).map(move |_| rng.u64(..) >> rng.u32(0..64));
    [0, 1, u64::MAX, 1 << 63, 1 << 32, u32::MAX.into()]
        .into_iter()
        .chain(ties)
        .chain(random)
        .flat_map(|x| [x, x.wrapping_neg()])
}

#[test]
fn wide_integers_become_the_nearest_float_without_int64() {
    for signed in [false, true] {
        let mut b = builder(Stage::Compute, &without(Features::INT64));
        let io = Io::new(&mut b);
        let words = [0, 1].map(|at| io.input(&mut b, at));
        let (single, double) = (b.wide_to_float(Type::F32, words, signed), b.wide_to_float(Type::F64, words, signed));
        let narrowed = b.f_to_f(Type::F32, double);
        [single, narrowed].into_iter().for_each(|float| io.log(&mut b, float));
        let machine = Machine::new(&compile(b));
        for x in wide_samples() {
            let expected = if signed { [x as i64 as f32, x as i64 as f64 as f32] } else { [x as f32, x as f64 as f32] };
            assert_eq!(machine.log(&[x as u32, (x >> 32) as u32]), expected.map(f32::to_bits), "{x:#x}");
        }
    }
}

#[test]
fn floats_become_wide_integers_without_int64() {
    for (signed, ty) in [(false, Type::F32), (true, Type::F32), (false, Type::F64), (true, Type::F64)] {
        let mut b = builder(Stage::Compute, &without(Features::INT64));
        let io = Io::new(&mut b);
        let word = io.input(&mut b, 0);
        let single = b.bitcast(Type::F32, word);
        let float = if ty == Type::F64 { b.f_to_f(ty, single) } else { single };
        b.float_to_wide(float, signed).into_iter().for_each(|word| io.log(&mut b, word));
        let machine = Machine::new(&compile(b));
        for x in wide_samples().map(|x| if signed { x as i64 as f32 } else { x as f32 } * 0.7) {
            let expected = if signed { x as i64 as u64 } else { x as u64 };
            assert_eq!(machine.log(&[x.to_bits()]), [expected as u32, (expected >> 32) as u32], "{x}");
        }
    }
}

#[test]
fn narrow_and_wide_types_appear_only_where_the_device_has_them() {
    for options in [Options::default(), without(Features::FLOAT16 | Features::INT64)] {
        let mut b = builder(Stage::Compute, &options);
        let io = Io::new(&mut b);
        let word = io.input(&mut b, 0);
        let pair = b.unpack_halves(word);
        let sum = b.fadd(pair, pair);
        let (packed, float) = (b.pack_halves(sum), b.wide_to_float(Type::F32, [word; 2], true));
        let [low, _] = b.float_to_wide(float, false);
        [packed, low].into_iter().for_each(|word| io.log(&mut b, word));
        let (text, native) = (disassemble(&compile(b)), options == Options::default());
        assert_eq!(
            (text.contains("Float16"), text.contains("Int64"), text.contains("PackHalf2x16")),
            (native, native, !native)
        );
    }
}

#[test]
fn what_nothing_stands_in_for_is_a_missing_feature() {
    type Use = fn(&mut Builder, Value) -> Value;
    let double: Use = |b, word| {
        let double = b.u_to_f(Type::F64, word);
        b.f_to_f(Type::F32, double)
    };
    let uses: [(Features, &str, Use); 3] = [
        (Features::FLOAT64, "shaderFloat64", double),
        (Features::SUBGROUP_SHUFFLE, "VK_SUBGROUP_FEATURE_SHUFFLE_BIT", |b, word| b.shuffle(word, word)),
        (Features::VERTEX_STORES, "vertexPipelineStoresAndAtomics", |_, word| word),
    ];
    for (feature, name, code) in uses {
        let mut b = builder(Stage::Vertex, &without(feature));
        let io = Io::new(&mut b);
        let word = io.input(&mut b, 0);
        let word = code(&mut b, word);
        io.log(&mut b, word);
        assert_eq!(b.finish().unwrap().compile(), Err(Error::MissingFeature(name.to_owned())));
    }
}

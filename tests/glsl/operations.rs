//! Whatever the verifier accepts is refused by name, or is GLSL that glslang accepts.

use vkiln::shader::{
    Dialect, Dimension, Error, Numeric, Options, Source, Stage,
    ir::{
        Builder, Compound, GroupOperation, ImageFormat, ImageType, ImageUse, Op, Scalar, Storage, Texel, Type, Value,
        Variable,
    },
};

use crate::{
    glslang::{compile, try_write, write},
    rows::{keep, unknown, use_every_row},
    tools::builder,
};

fn is_written(b: Builder) -> bool {
    try_write(b, Dialect::Vulkan).is_ok()
}

/// Compiles one program with each of `uses` that is written alone. Gives how many those were, and the refusals.
fn compile_accepted<T: Copy>(uses: Vec<T>, build: impl Fn(&mut Builder, T, u32)) -> (u32, Vec<String>) {
    let (mut all, mut count, mut refusals) = (builder(Stage::Fragment, &Options::default()), 0, Vec::new());
    for one in uses {
        let mut alone = builder(Stage::Fragment, &Options::default());
        build(&mut alone, one, 0);
        match try_write(alone, Dialect::Vulkan) {
            Ok(_) => {
                build(&mut all, one, count);
                count += 1;
            }
            Err(Error::Unimplemented(what)) if !refusals.contains(&what) => refusals.push(what),
            Err(_) => {}
        }
    }
    compile(&write(all));
    (count, refusals)
}

fn simple_types() -> impl Iterator<Item = Type> + Clone {
    Scalar::ALL.into_iter().flat_map(|scalar| (1..=4).map(move |lanes| Type::vector(scalar, lanes)))
}

#[test]
fn every_row_of_the_opcode_table() {
    use_every_row(is_written, |all| _ = compile(&write(all)));
}

#[test]
fn every_bitcast_and_conversion() {
    let ops = [Op::Bitcast, Op::FToU, Op::FToS, Op::UToF, Op::SToF, Op::UToU, Op::SToS, Op::FToF];
    let pairs = simple_types().flat_map(|from| simple_types().map(move |to| (from, to)));
    let is_likely = |&(op, (from, to)): &(Op, (Type, Type))| match op {
        Op::Bitcast => from.bits() == to.bits(),
        _ => from.lanes() == 2 && to.lanes() == 2,
    };
    let uses = ops.into_iter().flat_map(|op| pairs.clone().map(move |pair| (op, pair))).filter(is_likely).collect();
    let (count, refusals) = compile_accepted(uses, |b, (op, (from, to)), _| {
        let x = unknown(b, from);
        let cast = if op == Op::Bitcast { b.bitcast(to, x) } else { b.emit(op, to, &[x]) };
        keep(b, cast);
    });
    assert!(count > 400 && refusals.is_empty(), "{count} {refusals:?}");
}

#[test]
fn every_reduction() {
    use GroupOperation::*;
    let types = [Type::BOOL, Type::U32X2, Type::I32, Type::F16, Type::U64];
    let forms = types
        .into_iter()
        .flat_map(|ty| [Reduce, InclusiveScan, ExclusiveScan, ClusteredReduce].map(|lanes| (ty, lanes)));
    let uses = forms.flat_map(|form| Op::ALL.iter().map(move |&op| (op, form))).collect();
    let (count, refusals) = compile_accepted(uses, |b, (op, (ty, lanes)), _| {
        let (x, cluster) = (unknown(b, ty), (lanes == ClusteredReduce).then(|| b.u32(4)));
        let reduced = b.reduce(op, lanes, x, cluster);
        keep(b, reduced);
    });
    assert_eq!((count, refusals), (4 * (3 + 9 + 7 + 4 + 9), Vec::new()));
}

fn image(b: &mut Builder, compound: Compound, binding: u32) -> Value {
    let ty = b.define(compound);
    b.variable(Variable::new(Storage::Handle, ty).bound(0, binding, Source::Declared))
}

#[test]
fn every_way_to_sample_gather_and_fetch() {
    let images = Dimension::ALL.into_iter().flat_map(|dimension| {
        [false, true].map(|compare| ImageType { compare, ..ImageType::sampled(dimension, Numeric::Float) })
    });
    let forms = images.flat_map(|image| [Op::Sample, Op::Gather, Op::Fetch].map(|op| (image, op)));
    let uses = forms.flat_map(|form| (0..64).map(move |operands| (form, operands))).collect();
    let (count, refusals) = compile_accepted(uses, |b, ((ty, op), operands): (_, u32), binding| {
        let variable = image(b, Compound::Combined(ty), binding);
        let number = if op == Op::Fetch { Type::U32 } else { Type::F32 };
        let (handle, coordinate) = (b.load(variable), unknown(b, number.with_lanes(ty.coordinates())));
        let (float, level, gradient) =
            (unknown(b, Type::F32), unknown(b, number), unknown(b, Type::F32.with_lanes(ty.axes())));
        let (offset, four) = (b.constant(Type::U32.with_lanes(ty.axes()), 1), b.array_type(Type::U32X2, 4, 0));
        let has = |bit: u32| operands >> bit & 1 != 0;
        let texel = Texel {
            reference: (ty.compare && op != Op::Fetch).then_some(float),
            channel: (!ty.compare && op == Op::Gather).then(|| b.u32(2)),
            sample: ty.is_multisampled().then_some(level),
            bias: has(0).then_some(float),
            lod: has(1).then_some(level),
            ddx: has(2).then_some(gradient),
            ddy: has(2).then_some(gradient),
            offset: has(3).then_some(offset),
            offsets: has(4).then(|| b.construct(four, &[offset; 4])),
            min_lod: has(5).then_some(float),
            value: None,
        };
        let read = match op {
            Op::Sample => b.sample(handle, coordinate, texel),
            Op::Gather => b.gather(handle, coordinate, texel),
            _ => b.fetch(handle, coordinate, texel),
        };
        keep(b, read);
    });
    assert!(count > 150, "{count}");
    assert!(refusals.iter().all(|what| what.contains("depth")), "{refusals:?}");
}

#[test]
fn every_shape_and_format_of_storage_image() {
    let formats = (0..).map_while(ImageFormat::from_u32).map(|format| (Dimension::D2, format));
    let uses = formats.chain(Dimension::ALL.map(|dimension| (dimension, ImageFormat::R32ui))).collect();
    let (count, refusals) = compile_accepted(uses, |b, (dimension, format), binding| {
        let numeric = match format!("{format:?}") {
            name if name.ends_with("ui") => Numeric::Uint,
            name if name.ends_with('i') => Numeric::Sint,
            _ => Numeric::Float,
        };
        let ty = ImageType { dimension, numeric, compare: false, usage: ImageUse::Storage(format) };
        let (variable, word) = (image(b, Compound::Image(ty), binding), unknown(b, Type::U32));
        let (handle, coordinate) = (b.load(variable), unknown(b, Type::U32.with_lanes(ty.coordinates())));
        let sample = ty.is_multisampled().then_some(word);
        let (texel, size) = (b.image_read(handle, coordinate, sample), b.image_size(handle, None));
        let red = b.extract(texel, 0);
        b.image_write(handle, coordinate, sample, red);
        keep(b, size);
        if format == ImageFormat::R32ui {
            let pointer = b.texel_pointer(variable, coordinate, sample);
            b.atomic_smin(pointer, word);
        }
    });
    assert_eq!((count, refusals), (50, Vec::new()));
}

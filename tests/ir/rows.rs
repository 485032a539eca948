//! Programs that use every row of the opcode table.

use vkiln::shader::{
    Options, Source, Stage,
    ir::{Builder, Compound, Decoration, ImageType, Kind, Mode, Op, Scalar, Storage, Type, Value, Variable, Yields},
    {Dimension, Numeric},
};

use crate::tools::builder;

/// A value of `ty` that is not constant.
pub fn unknown(b: &mut Builder, ty: Type) -> Value {
    let variable = b.variable(Variable::new(Storage::Private, ty));
    b.load(variable)
}

/// Keeps `value` from being removed.
pub fn keep(b: &mut Builder, value: Value) {
    let sink = b.variable(Variable::new(Storage::Private, b.type_of(value)));
    b.store(sink, value);
}

/// Uses `op` with `ty` wherever its row leaves the choice.
fn build(b: &mut Builder, op: Op, ty: Type, place: u32) {
    if matches!(op, Op::BeginInterlock | Op::EndInterlock) {
        b.mode(Mode::PixelInterlock { ordered: true });
    }
    if op == Op::EndInterlock && !b.body().any(|(_, inst)| inst.op == Op::BeginInterlock) {
        b.begin_interlock();
    }
    let operand = |&kind: &Kind| match kind {
        Kind::Is(exactly) => unknown(b, exactly),
        Kind::Index => unknown(b, Type::U32),
        Kind::Literal => b.u32(0),
        Kind::Count => unknown(b, ty.with_scalar(Scalar::I32)),
        Kind::Lane => unknown(b, ty.with_lanes(1)),
        Kind::Matrix => {
            let matrix = b.define(Compound::Matrix { column: ty, columns: 3 });
            unknown(b, matrix)
        }
        Kind::Image => {
            let dimension = if op == Op::ImageSamples { Dimension::D2Multisample } else { Dimension::D2 };
            let image = b.define(Compound::Image(ImageType::sampled(dimension, Numeric::Float)));
            let image = b.variable(Variable::new(Storage::Handle, image).bound(0, place, Source::Declared));
            b.load(image)
        }
        Kind::Pointer if matches!(op, Op::AtCentroid | Op::AtSample | Op::AtOffset) => {
            b.variable(Variable::new(Storage::Input, ty).with(Decoration::Location(place)))
        }
        Kind::Pointer if b.stage() == Stage::Compute => b.variable(Variable::new(Storage::Shared, ty)),
        Kind::Pointer => b.variable(Variable::new(Storage::Private, ty)),
        _ => unknown(b, ty),
    };
    let operands: Vec<Value> = op.info().operands.iter().map(operand).collect();
    let result = match op.info().yields {
        Yields::Converted(Kind::Float) => b.emit(op, ty.with_scalar(Scalar::F64), &operands),
        Yields::Converted(_) => b.emit(op, ty.with_scalar(Scalar::U16), &operands),
        _ => b.apply(op, &operands),
    };
    if b.type_of(result) != Type::VOID {
        keep(b, result);
    }
}

/// Has `check` take a few programs that together use every row, in each way that a back end `accepts` alone.
pub fn use_every_row(accepts: impl Fn(Builder) -> bool, check: impl Fn(Builder)) {
    let types = || Scalar::ALL.into_iter().flat_map(|scalar| [1, 3].map(|lanes| Type::vector(scalar, lanes)));
    let mut unused: Vec<Op> = Op::ALL.iter().copied().filter(|op| op.info().yields != Yields::Special).collect();
    for (stage, spirv_minor) in [(Stage::Fragment, 3), (Stage::Compute, 6), (Stage::Geometry, 5)] {
        let options = Options { spirv_minor, ..Options::default() };
        let (mut all, mut place) = (builder(stage, &options), 0);
        unused.retain(|&op| {
            let mut used = false;
            for ty in types().take(if op.info().operands.is_empty() { 1 } else { usize::MAX }) {
                let mut alone = builder(stage, &options);
                build(&mut alone, op, ty, 0);
                if accepts(alone) {
                    build(&mut all, op, ty, place);
                    (used, place) =
                        (true, place + u32::from(matches!(op.info().operands, [Kind::Pointer | Kind::Image, ..])));
                }
            }
            !used
        });
        check(all);
    }
    assert_eq!(unused, []);
}

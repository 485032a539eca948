//! Every row of the opcode table: whatever operands the verifier accepts, `spirv-val` accepts too.

use vkiln::shader::{
    Options, Source, Stage,
    ir::{Builder, Compound, Decoration, ImageType, Kind, Mode, Op, Scalar, Storage, Type, Value, Variable, Yields},
    {Dimension, Numeric},
};

use crate::tools::{builder, compile};

/// A value of `ty` that is not constant.
fn unknown(b: &mut Builder, ty: Type) -> Value {
    let variable = b.variable(Variable::new(Storage::Private, ty));
    b.load(variable)
}

/// Uses `op` with `ty` wherever its row leaves the choice.
fn build(b: &mut Builder, op: Op, ty: Type, place: u32) {
    if matches!(op, Op::BeginInterlock | Op::EndInterlock) {
        b.mode(Mode::PixelInterlock { ordered: true });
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
        let sink = b.variable(Variable::new(Storage::Private, b.type_of(result)));
        b.store(sink, result);
    }
}

#[test]
fn every_accepted_use_of_every_row_is_valid_spirv() {
    let types = || Scalar::ALL.into_iter().flat_map(|scalar| [1, 3].map(|lanes| Type::vector(scalar, lanes)));
    let mut unused: Vec<Op> = Op::ALL.iter().copied().filter(|op| op.info().yields != Yields::Special).collect();
    for (stage, spirv_minor) in [(Stage::Fragment, 3), (Stage::Compute, 6), (Stage::Geometry, 5)] {
        let options = Options { spirv_minor, ..Options::default() };
        let (mut all, mut place) = (builder(stage, &options), 0);
        unused.retain(|&op| {
            let mut used = false;
            for ty in types() {
                let mut alone = builder(stage, &options);
                build(&mut alone, op, ty, 0);
                if alone.finish().and_then(|program| program.compile()).is_ok() {
                    build(&mut all, op, ty, place);
                    (used, place) =
                        (true, place + u32::from(matches!(op.info().operands, [Kind::Pointer | Kind::Image, ..])));
                }
            }
            !used
        });
        compile(all);
    }
    assert_eq!(unused, []);
}

#[test]
fn folding_agrees_with_arithmetic_at_the_edges() {
    let cases: [(Op, &[u32], Option<u32>); 12] = [
        (Op::UMulHigh, &[u32::MAX, u32::MAX], Some(0xffff_fffe)),
        (Op::SMulHigh, &[u32::MAX, 2], Some(u32::MAX)),
        (Op::SMod, &[-7i32 as u32, 3], Some(2)),
        (Op::SRem, &[-7i32 as u32, 3], Some(u32::MAX)),
        (Op::SShr, &[1 << 31, 31], Some(u32::MAX)),
        (Op::SBitExtract, &[0x80, 4, 4], Some(-8i32 as u32)),
        (Op::UBitExtract, &[u32::MAX, 0, 32], Some(u32::MAX)),
        (Op::BitInsert, &[u32::MAX, 0x15, 8, 4], Some(0xffff_f5ff)),
        // Undefined results are the device's to give.
        (Op::UDiv, &[1, 0], None),
        (Op::SDiv, &[1 << 31, u32::MAX], None),
        (Op::Shl, &[1, 32], None),
        (Op::UBitExtract, &[1, 30, 3], None),
    ];
    let mut b = builder(Stage::Vertex, &Options::default());
    for (op, operands, expected) in cases {
        let operands: Vec<Value> = operands.iter().map(|&word| b.u32(word)).collect();
        let result = b.apply(op, &operands);
        assert_eq!(b.constant_bits(result), expected.map(u64::from), "{op:?}");
    }
}

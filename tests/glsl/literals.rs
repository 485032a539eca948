//! Each literal reads back to the same bits.

use std::collections::HashMap;

use fastrand::Rng;
use rspirv::{
    dr::{Instruction, Operand},
    spirv::Op,
};
use vkiln::shader::{
    Options, Stage,
    ir::{Scalar, Storage, Type, Variable},
};

use crate::{
    glslang::{compile, write},
    tools::{builder, disassemble, load},
};

/// The bits of a constant, or of the casts around one by which a float may be spelled.
fn bits(definitions: &HashMap<u32, &Instruction>, operand: &Operand) -> u64 {
    let inst = definitions[&operand.unwrap_id_ref()];
    match (inst.class.opcode, &inst.operands[..]) {
        (Op::Constant, [Operand::LiteralBit32(word)]) => (*word).into(),
        (Op::Constant, [Operand::LiteralBit64(long)]) => *long,
        (Op::ConstantComposite, [low, high]) => bits(definitions, low) | bits(definitions, high) << 32,
        (Op::Load, [variable]) => bits(definitions, variable),
        (Op::Store, [_, x])
        | (Op::Bitcast, [x])
        | (Op::ExtInst, [_, _, x])
        | (Op::CompositeExtract, [x, Operand::LiteralBit32(0)]) => bits(definitions, x),
        _ => panic!("{inst:?} is not a literal"),
    }
}

fn check(literals: &[(Scalar, u64)]) {
    let mut b = builder(Stage::Vertex, &Options::default());
    let sinks = Scalar::ALL.map(|scalar| b.variable(Variable::new(Storage::Private, scalar.into())));
    for &(scalar, bits) in literals {
        let value = b.constant(scalar.into(), bits);
        b.store(sinks[scalar as usize], value);
    }
    let module = load(&compile(&write(b)).words);
    let mut definitions: HashMap<_, _> =
        module.all_inst_iter().filter_map(|inst| Some((inst.result_id?, inst))).collect();
    let stores: Vec<_> = module.all_inst_iter().filter(|inst| inst.class.opcode == Op::Store).collect();
    // glslang stores the initial values of global variables first.
    let (initializers, stores) = stores.split_at(stores.len() - literals.len());
    definitions.extend(initializers.iter().map(|&store| (store.operands[0].unwrap_id_ref(), store)));
    for (store, &(scalar, wanted)) in stores.iter().zip(literals) {
        let (read, mask) = (bits(&definitions, &store.operands[1]), u64::MAX >> (64 - scalar.bits()));
        assert_eq!(read & mask, wanted & mask, "the {scalar:?} {wanted:#x} was read as {read:#x}");
    }
}

/// Both signs of zero, the denormals at each end, the least and the greatest number, infinity, and NaNs of both kinds.
fn edges(scalar: Scalar, fraction_bits: u32) -> impl Iterator<Item = (Scalar, u64)> {
    let (sign, least) = (1u64 << (scalar.bits() - 1), 1 << fraction_bits);
    let infinity = sign - least;
    let magnitudes = [0, 1, least - 1, least, infinity - 1, infinity, infinity + 1, infinity + least / 2 + 5, sign - 1];
    magnitudes.into_iter().flat_map(move |bits| [(scalar, bits), (scalar, bits | sign)])
}

#[test]
fn floats_read_back_to_the_same_bits() {
    let rng = &mut Rng::with_seed(1);
    let floats = [(Scalar::F16, 10), (Scalar::F32, 23), (Scalar::F64, 52)];
    let mut literals: Vec<_> = floats.into_iter().flat_map(|(scalar, bits)| edges(scalar, bits)).collect();
    // The one float whose shortest decimal is misread by way of a double.
    literals.push((Scalar::F32, 0x15ae_43fd));
    for _ in 0..1500 {
        literals.extend(floats.map(|(scalar, _)| (scalar, rng.u64(..))));
        let decimal = f64::from(rng.i32(-99_999..99_999)) / [1.0, 8.0, 10.0, 1e3, 1e9][rng.usize(..5)];
        literals.extend([(Scalar::F32, (decimal as f32).to_bits().into()), (Scalar::F64, decimal.to_bits())]);
    }
    check(&literals);
}

#[test]
fn integers_read_back_to_the_same_bits() {
    let of = |scalar: Scalar| {
        let sign = 1 << (scalar.bits() - 1);
        [0, 9, 10, 4095, 4096, sign - 1, sign, sign + 1, u64::MAX].map(|bits| (scalar, bits))
    };
    check(&Scalar::ALL.into_iter().filter(|scalar| scalar.is_integer()).flat_map(of).collect::<Vec<_>>());
}

#[test]
fn arithmetic_on_literals_is_left_to_the_device() {
    let mut b = builder(Stage::Vertex, &Options::default());
    let (sink, tenth, big) = (b.variable(Variable::new(Storage::Private, Type::F32)), b.f32(0.1), b.f32(1e8));
    let sum = b.fadd(tenth, big);
    let lost = b.fsub(sum, big);
    b.store(sink, lost);
    let text = disassemble(&compile(&write(b)));
    assert!(text.contains("OpFAdd") && text.contains("OpFSub"), "{text}");
}

#[test]
fn a_table_may_hold_any_double() {
    let mut b = builder(Stage::Vertex, &Options::default());
    let (ty, parts) = (b.array_type(Type::F64, 2, 0), [b.f64(f64::NAN), b.f64(1.0)]);
    let (table, sink) = (b.construct(ty, &parts), b.variable(Variable::new(Storage::Private, ty)));
    b.store(sink, table);
    assert!(disassemble(&compile(&write(b))).contains("PackDouble2x32"));
}

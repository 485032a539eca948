//! Every row of the opcode table: whatever operands the verifier accepts, `spirv-val` accepts too.

use vkiln::shader::{
    Options, Stage,
    ir::{Op, Value},
};

use crate::{
    rows::use_every_row,
    tools::{builder, compile},
};

#[test]
fn every_accepted_use_of_every_row_is_valid_spirv() {
    use_every_row(|b| b.finish().and_then(|program| program.compile()).is_ok(), |all| _ = compile(all));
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

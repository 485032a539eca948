//! Forms that no pack has, each against a value that is worked out here from the PTX manual's or Ryujinx's account.

use half::f16;
use serde_json::Value;

use crate::{
    kernel::{BANK, NEXT_BANK, OLD, kernel, own_word, texel},
    support::{base64, play},
};

const WORDS: [u32; 12] = [0, 1, 7, 31, 32, 45, 0x0804, 0x1234_80ff, 0x7fff_ffff, 0x8000_0000, 0xdead_beef, u32::MAX];
const SMALL: [u32; 4] = [0, 1, 2, 3];

fn pair(lower: u32, upper: u32) -> u64 {
    u64::from(upper) << 32 | u64::from(lower)
}

fn words(listing: &str, expected: impl Fn(u32, u32, u32) -> u32) -> Value {
    kernel(listing, &WORDS, |a, b, c, _| expected(a, b, c).into())
}

/// The sources are signed, and the formula has room for any result, whose low word counts.
fn signed(listing: &str, expected: impl Fn(i128, i128, i128) -> i128) -> Value {
    words(listing, |a, b, c| expected((a as i32).into(), (b as i32).into(), (c as i32).into()) as u32)
}

fn unsigned(listing: &str, expected: impl Fn(i128, i128, i128) -> i128) -> Value {
    words(listing, |a, b, c| expected(a.into(), b.into(), c.into()) as u32)
}

fn floats(listing: &str, values: [f32; 8], expected: impl Fn(f32, f32, f32) -> u32) -> Value {
    kernel(listing, &values.map(f32::to_bits), |a, b, c, _| {
        expected(f32::from_bits(a), f32::from_bits(b), f32::from_bits(c)).into()
    })
}

fn packed([low, high]: [f32; 2]) -> u32 {
    u32::from(f16::from_f32(high).to_bits()) << 16 | u32::from(f16::from_f32(low).to_bits())
}

/// Every sum and product of these halves is exact, and none is zero.
fn halves(listing: &str, expected: impl Fn([f32; 2], [f32; 2], [f32; 2]) -> u32) -> Value {
    let unpacked = |word: u32| [word as u16, (word >> 16) as u16].map(|half| f16::from_bits(half).to_f32());
    let values = [[1.25, -7.0], [5.0, 0.5], [-2.5, 0.5], [9.0, 11.0]].map(packed);
    kernel(listing, &values, |a, b, c, _| expected(unpacked(a), unpacked(b), unpacked(c)).into())
}

fn mask(holds: bool) -> u32 {
    u32::from(holds).wrapping_neg()
}

fn clamped(x: i128, bits: u32) -> i128 {
    x.clamp(-1 << (bits - 1), (1 << (bits - 1)) - 1)
}

#[test]
fn integer_arithmetic() {
    let cases = [
        signed("5c13000000170004 IADD.PO R4, R0, R1", |a, b, _| a + b + 1),
        signed("5c16000000170004 IADD.SAT R4, -R0, R1", |a, b, _| clamped(b - a, 32)),
        signed("1c47000000070004 IADD32I.SAT R4, R0, 0x70000000", |a, _, _| clamped(a + 0x7000_0000, 32)),
        signed("5c1b018000170004 ISCADD.PO R4, R0, R1, 0x3", |a, b, _| a * 8 + b + 1),
        unsigned("5cc2011300170004 IADD3 R4, R0.H1, R1.H0, -R2.H1", |a, b, c| (a >> 16) + (b & 0xffff) - (c >> 16)),
        unsigned("5cc0014000170004 IADD3.LS R4, R0, R1, R2", |a, b, c| ((a + b) << 16) + c),
        unsigned("5cc0012000170004 IADD3.RS R4, R0, R1, R2", |a, b, c| ((a + b) >> 16) + c),
        signed("5a10010000170004 IMAD.U32.U32 R4, -R0, R1, R2", |a, b, c| c - a * b),
        signed("5208008800170004 IMAD.U32.U32 R4, R0, R1, -c[0x2][0x4]", |a, b, _| a * b - i128::from(BANK[1])),
        signed("5a18010000170004 IMAD.U32.U32.PO R4, R0, R1, R2", |a, b, c| a * b + c + 1),
        signed("5a71010000170004 IMAD.HI R4, -R0, R1, R2", |a, b, c| ((-a * b) >> 32) + c),
        signed("1000001234570004 IMAD32I.U32.U32 R4, R0, 0x12345, R4", |a, _, _| a * 0x12345 + i128::from(OLD)),
        signed("5c38018000170004 IMUL.S32.U32.HI R4, R0, R1", |a, b, _| (a * (b & 0xffff_ffff)) >> 32),
        signed("5c38028000170004 IMUL.U32.S32.HI R4, R0, R1", |a, b, _| ((a & 0xffff_ffff) * b) >> 32),
        signed("5bd7228000170004 LEA R4, -R0, R1, 0x5", |a, b, _| b - a * 32),
        unsigned("5bdf012050170004 LEA.HI R4, -R0, R1, R2, 0x5", |a, b, c| b + ((-(c << 32 | a) * 32) >> 32)),
        unsigned("5118008800170004 XMAD.CHI R4, R0, R1.H1, c[0x2][0x4]", |a, b, _| (a & 0xffff) * (b >> 16) + 0x1122),
        unsigned(
            "5c108000001700ff IADD RZ.CC, R0, R1
                  5b00014000170004 XMAD.X R4, R0, R1, R2",
            |a, b, c| (a & 0xffff) * (b & 0xffff) + c + ((a + b) >> 32),
        ),
        // A 64-bit multiply-add, with the carry between its halves.
        kernel(
            "5a00810000170004 IMAD.U32.U32 R4.CC, R0, R1, R2
                5a427f8000170005 IMAD.U32.U32.HI.X R5, R0, R1, RZ",
            &WORDS,
            |a, b, c, _| u64::from(a) * u64::from(b) + u64::from(c),
        ),
        // The larger of two 96-bit numbers, a:b:c and b:a:a.
        kernel(
            "5c209f8000170006 IMNMX.U32.XHI R6.CC, R0, R1, !PT
                5c20978000070105 IMNMX.U32.XMED R5.CC, R1, R0, !PT
                5c200f8000070204 IMNMX.U32.XLO R4, R2, R0, !PT",
            &WORDS,
            |a, b, c, _| (a, pair(c, b)).max((b, pair(a, a))).1,
        ),
        signed(
            "5b6303800ff70207 ISETP.LT.AND P0, PT, R2, RZ, PT
                5c21000000170004 IMNMX R4, R0, R1, P0",
            |a, b, c| if c < 0 { a.min(b) } else { a.max(b) },
        ),
        unsigned("5348008800170004 ICMP.GT.U32 R4, R0, R1, c[0x2][0x4]", |a, _, _| a),
    ];
    play(&cases, "");
}

#[test]
fn bits() {
    let field = |control: u32| (control & 0xff, control >> 8 & 0xff);
    let cases = [
        words("05a00ff00ff70004 LOP32I.OR R4, ~R0, 0xff00ff.INV", |a, _, _| !a | !0xff_00ff),
        words(
            "5c402100001700ff LOP.AND.Z P0, RZ, R0, ~R1
               5ca0000000270004 SEL R4, R0, R2, P0",
            |a, b, c| if a & !b == 0 { a } else { c },
        ),
        words("3d96017ff0070004 LOP3.LUT R4, R0, -0x100, R2, 0x96", |a, _, c| a ^ c ^ 0xffff_ff00),
        words("5be7010170170004 LOP3.LUT R4, R0, R1, R2, 0x17", |a, b, c| !(a & b | b & c | a & c)),
        words("5c29008000170004 SHR.W R4, R0, R1", |a, b, _| (a as i32).wrapping_shr(b) as u32),
        words("5c28010000170004 SHR.U32.BREV R4, R0, R1", |a, b, _| a.reverse_bits().unbounded_shr(b)),
        words("5bfc014000170004 SHF.L.W.U64 R4, R0, R1, R2", |a, b, c| (pair(a, c) << (b % 64) >> 32) as u32),
        words("5cf8010000170004 SHF.R R4, R0, R1, R2", |a, b, c| (pair(a, c) >> b.min(32)) as u32),
        words("5cf9014000170004 SHF.R.U64.HI R4, R0, R1, R2", |_, b, c| c.unbounded_shr(b)),
        words("38f8016002870004 SHF.R.S64 R4, R0, 0x28, R2", |a, _, c| (pair(a, c) as i64 >> 40) as u32),
        words("5c01010000170004 BFE.BREV R4, R0, R1", |a, b, _| {
            let ((first, count), a) = (field(b), a.reverse_bits());
            let bit = |n: u32| if count == 0 { 0 } else { a >> (first + n.min(count - 1)).min(31) & 1 };
            (0..32).map(|n| bit(n) << n).sum()
        }),
        words("53f0008800270004 BFI R4, R0, R1, c[0x2][0x8]", |a, b, _| {
            let (first, count) = field(b);
            (0..32)
                .map(|n| (if (first..first + count).contains(&n) { a >> (n - first) } else { BANK[2] >> n } & 1) << n)
                .sum()
        }),
        words("5c30030000170004 FLO.U32.SH R4, ~R1", |_, b, _| if b == u32::MAX { b } else { b.leading_ones() }),
        words("5c08010000170004 POPC R4, ~R1", |_, b, _| b.count_zeros()),
    ];
    play(&cases, "");
}

#[test]
fn every_truth_table() {
    let step = |table: u64| {
        let logic = 0x5be7_0100_0017_0006 | table << 28;
        format!("{logic:x}\n5c18028000470404\n5c10000000670404\n")
    };
    // R4 becomes 33 times itself, plus `LOP3.LUT R6, R0, R1, R2` of each table.
    let listing: String = (0..256).map(step).collect();
    let case = kernel(&listing, &[0xf0f0_f0f0, 0xcccc_cccc, 0xaaaa_aaaa, 0x1234_5678], |a, b, c, _| {
        let row = |bit: u32| (a >> bit & 1) * 4 + (b >> bit & 1) * 2 + (c >> bit & 1);
        let logic = |table: u32| (0..32).map(|bit| (table >> row(bit) & 1) << bit).sum::<u32>();
        (0..256).fold(OLD, |sum, table| sum.wrapping_mul(33).wrapping_add(logic(table))).into()
    });
    play(&[case], "");
}

#[test]
fn an_indexed_read_reaches_the_upper_half_of_a_bank() {
    let listing = "3848000000270006 SHL R6, R0, 0x2
        ef94002801070604 LDC R4, c[0x2][R6+-0x7ff0]
        3810000001070606 IADD R6, R6, 0x10
        ef94002fff870605 LDC R5, c[0x2][R6+-0x8]";
    let mut case = kernel(listing, &SMALL, |a, _, _, _| pair(0x2004 + a, 2 + a));
    case["buffers"]["bank"]["data"] = base64(&(0..0x4000_u32).collect::<Vec<_>>()).into();
    play(&[case], "");
}

#[test]
fn predicates_and_the_condition_code() {
    type Relation = fn(i32, i32) -> bool;
    // Each condition after a subtraction, with what it then says of the operands.
    let conditions: [(u64, Relation); 16] = [
        (1, |a, b| a < b),
        (2, |a, b| a == b),
        (3, |a, b| a <= b),
        (4, |a, b| a > b),
        (5, |a, b| a != b),
        (6, |a, b| a >= b),
        (16, |a, b| a.checked_sub(b).is_some()),
        (17, |a, b| (a as u32) < b as u32),
        (18, |a, b| a.wrapping_sub(b) >= 0),
        (19, |a, b| a as u32 <= b as u32),
        (20, |a, b| a as u32 > b as u32),
        (21, |a, b| a.wrapping_sub(b) < 0),
        (22, |a, b| a as u32 >= b as u32),
        (23, |a, b| a.checked_sub(b).is_none()),
        (30, |a, b| a.wrapping_sub(b) <= 0),
        (31, |a, b| a.wrapping_sub(b) > 0),
    ];
    let after = |first: &str, condition: u64| {
        format!(
            "{first}\n{:x} CSET with condition {condition}",
            crate::listing::words("5098038000070004 CSET.F.AND R4, CC, PT")[0] | condition << 8
        )
    };
    let mut cases = Vec::from(conditions.map(|(condition, holds)| {
        words(&after("5c118000001700ff IADD RZ.CC, R0, -R1", condition), |a, b, _| mask(holds(a as i32, b as i32)))
    }));
    // After a float, bits 0 to 3 of a condition accept less, equal, greater and a NaN.
    let values = [0.0, 1.0, -1.0, 2.5, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, -2.5];
    cases.extend((1..15).map(|condition| {
        floats(&after("5c588000001700ff FADD RZ.CC, R0, R1", condition), values, |a, b, _| {
            let outcome = (a + b).partial_cmp(&0.0).map_or(3, |order| order as i32 + 1);
            mask(condition >> outcome & 1 != 0)
        })
    }));
    cases.extend([
        words(
            "5cf0020000170000 R2P PR, R0.B1, R1
               38e8040007f70204 P2R.B2 R4, PR, R2, 0x7f",
            |a, b, c| c & !0x7f_0000 | (a >> 8 & b & 0x7f) << 16,
        ),
        words(
            "38f0010000f70000 R2P CC, R0, 0xf
               5ce8010000170204 P2R R4, CC, R2, R1",
            |a, b, c| c & !(b & 0xff) | a & b & 15,
        ),
        words(
            "5b62038000170001 ISETP.LT.U32.AND P0, P1, R0, R1, PT
               5b6403800ff70217 ISETP.EQ.U32.AND P2, PT, R2, RZ, PT
               5088300142071004 PSET.BF.XOR.OR R4, P1, !P2, P0",
            |a, b, c| f32::from((a >= b) ^ (c != 0) || a < b).to_bits(),
        ),
    ]);
    play(&cases, "");
}

#[test]
fn floats_and_conversions() {
    let plain = [0.5, 1.0, -1.5, 2.25, -3.0, 8.0, 0.125, -20.0];
    let special = [0.0, 1.0, -2.0, 3.0, f32::INFINITY, f32::NEG_INFINITY, 0.5, 7.0];
    let inexact = [1.0001, -1.0001, 0.3, -0.3, 1e6, -1e6, 2.0, 2049.0];
    // Of all halves, the one that is nearest to `x` on the side that `allowed` accepts.
    let half_beside = |x: f32, allowed: fn(f32, f32) -> bool| {
        let halves = (0..=u16::MAX).map(f16::from_bits).filter(|half| allowed(half.to_f32(), x));
        u32::from(halves.min_by(|a, b| (a.to_f32() - x).abs().total_cmp(&(b.to_f32() - x).abs())).unwrap().to_bits())
    };
    let directed = |listing, allowed| {
        let results = inexact.map(|x| half_beside(x, allowed));
        floats(listing, inexact, |_, b, _| results[inexact.iter().position(|&x| x == b).unwrap()])
    };
    let cases = [
        floats("0963e99999a70004 FADD32I R4, -|R0|, 0.30000001192092895508.NEG", plain, |a, _, _| {
            (-a.abs() - 0.3).to_bits()
        }),
        floats("0f04040000070004 FFMA32I R4, -R0, 3, -R4", plain, |a, _, _| (-a * 3.0 - f32::from_bits(OLD)).to_bits()),
        floats("59c07f8000170004 FFMA.FMZ R4, R0, R1, RZ", special, |a, b, _| {
            if a == 0.0 || b == 0.0 { 0 } else { (a * b).to_bits() }
        }),
        floats("5c6d080000170004 FMUL.M8.SAT R4, R0, -R1", plain, |a, b, _| (a * 8.0 * -b).clamp(0.0, 1.0).to_bits()),
        floats("53a3008800070004 FCMP.LE R4, R0, R1, c[0x2][0x0]", plain, |_, b, _| b.to_bits()),
        floats(
            "5bb103800ff70207 FSETP.LT.AND P0, PT, R2, RZ, PT
                5c62000000170004 FMNMX R4, R0, |R1|, P0",
            plain,
            |a, b, c| if c < 0.0 { a.min(b.abs()) } else { a.max(b.abs()) }.to_bits(),
        ),
        directed("5ca8008000170904 F2F.F16.F32.RM R4, R1", |half, x| half <= x),
        directed("5ca8010000170904 F2F.F16.F32.RP R4, R1", |half, x| half >= x),
        directed("5ca8018000170904 F2F.F16.F32.RZ R4, R1", |half, x| half.abs() <= x.abs()),
        halves("5ca8248000170504 F2F.F16.F16.FLOOR R4, -R1", |_, b, _| packed([(-b[0]).floor(), 0.0])),
        halves("5cac020000170604 F2F.F32.F16.SAT R4, R1.H1", |_, b, _| b[1].clamp(0.0, 1.0).to_bits()),
        floats("5cb0210000171904 F2I.S16.F32.CEIL R4, -R1", inexact, |_, b, _| (-b).ceil() as i16 as u32),
        words("5cba220000172204 I2F.F32.S8 R4, -|R1.B1|", |_, b, _| {
            (-i32::from((b >> 8) as i8).abs() as f32).to_bits()
        }),
        kernel("5cb8000000172b04 I2F.F64.S32 R4, R1", &WORDS, |_, b, _, _| f64::from(b as i32).to_bits()),
        signed("5ce4240000173404 I2I.S8.S16.SAT R4, -R1.H1", |_, b, _| clamped(-(b >> 16), 8)),
    ];
    play(&cases, "");
}

#[test]
fn halves_with_and_without_the_feature() {
    let cases = [
        halves("5d13800000170004 HADD2.F32 R4, R0.H1_H1, R1", |a, b, _| (a[1] + b[0]).to_bits()),
        halves("5d14000040170004 HADD2.MRG_H0 R4, R0, |R1|", |a, b, _| packed([a[0] + b[0].abs(), 3.0])),
        halves("5d0e0000a0170004 HMUL2.MRG_H1 R4, R0, -R1.H0_H0", |a, b, _| packed([2.0, a[1] * -b[0]])),
        halves("7b0008440f870004 HADD2 R4, -R0, -4, 1.5", |a, _, _| packed([1.5 - a[0], -4.0 - a[1]])),
        halves("7b80100800070004 HADD2 R4, |R0|, -c[0x2][0x0]", |a, _, _| packed(a.map(|half| half.abs() - 3.0))),
        halves("791010440f870004 HMUL2.SAT R4, |R0|, -4, 1.5", |a, _, _| packed([1.0_f32.min(a[0].abs() * 1.5), 0.0])),
        halves("2a44200340070004 HMUL2_32I R4, R0.H0_H0, 3, 0.25", |a, _, _| packed([a[0] * 0.25, a[0] * 3.0])),
        halves("5d0a800000170404 HMUL2.F32 R4, R4.F32, R1", |_, b, _| (f32::from_bits(OLD) * b[0]).to_bits()),
        halves("716801440f870004 HFMA2 R4, R0, -4, 1.5, -R2.H1_H1", |a, _, c| {
            packed([a[0] * 1.5 - c[1], a[1] * -4.0 - c[1]])
        }),
        halves("7180010800070004 HFMA2 R4, R0, -c[0x2][0x0], R2", |a, _, c| {
            packed([c[0] - a[0] * 3.0, c[1] - a[1] * 3.0])
        }),
        halves("60e8008800070004 HFMA2 R4, R0, R1.H1_H1, -c[0x2][0x0]", |a, b, _| {
            packed(a.map(|half| half * b[1] - 3.0))
        }),
        halves("2814200340070004 HFMA2_32I R4, R0, 3, 0.25, -R4", |a, _, _| {
            packed([a[0] * 0.25 - 2.0, a[1] * 3.0 - 3.0])
        }),
        halves(
            "0107c00fc007f006 MOV32I R6, 0x7c00fc00
                5d0001400067ff04 HFMA2.FMZ R4, RZ, R6, R2",
            |_, _, c| packed(c),
        ),
        halves("7ca8038800070004 HSET2.BF.GT.AND R4, R0, c[0x2][0x0], PT", |a, _, _| {
            packed(a.map(|half| f32::from(half > 3.0)))
        }),
        halves("7c0403b811470004 HSET2.EQ.AND R4, R0, 0.5, 5, PT", |a, _, _| {
            mask(a[0] == 5.0) >> 16 | mask(a[1] == 0.5) << 16
        }),
        halves(
            "5d22039800170001 HSETP2.LE.H_AND.AND P0, P1, R0, R1, PT
                38e800000037ff04 P2R R4, PR, RZ, 0x3",
            |a, b, _| if a[0] <= b[0] && a[1] <= b[1] { 1 } else { 2 },
        ),
    ];
    play(&cases, "");
    play(&cases, "--disable shaderFloat16");
}

#[test]
fn video_instructions() {
    let byte = |x: i128, n: u32| x >> (8 * n) & 0xff;
    let cases = [
        signed("21ff016060170004 VADD.SAT R4, R0, -R1, R2", |a, b, _| clamped(a - b, 32)),
        unsigned("209c011030170004 VADD.UD.U8.U8.SAT.MRG_8B2 R4, R0.B1, R1.B3, R2", |a, b, c| {
            c & !0xff_0000 | (byte(a, 1) + byte(b, 3)).min(255) << 16
        }),
        signed("2043015fff070004 VADD.S16.S16.MRG_16H R4, R0.H1, 0xfff0, R2", |a, _, c| {
            c & 0xffff | ((a >> 16) - 16) << 16
        }),
        signed("5425016000170004 VABSDIFF.S32.U8.ACC R4, R0, R1, R2", |a, b, c| (a - byte(b, 0)).abs() + c),
        signed("3bfd016060170004 VMNMX.S32.U32.MX.SAT R4, R0, R1, R2", |a, b, _| clamped(a.max(b & 0xffff_ffff), 32)),
        unsigned("3a0c014050170004 VMNMX.UD.U16.U16.MRG_16L R4, R0, R1.H1, R2", |a, b, c| {
            c & !0xffff | (a & 0xffff).min(b >> 16)
        }),
        unsigned("57bc014060170004 VSHL.UD.U16.U32.SAT R4, R0, R1, R2", |a, b, _| {
            ((a & 0xffff) << b.min(32)).min(0xffff_ffff)
        }),
        signed("566f016000170004 VSHR.S32.U8.W.MIN R4, R0, R1, R2", |a, b, c| (a >> (b & 31)).min(c)),
        signed("4065016060170004 VSET.LT.S32.U32.ACC R4, R0, R1, R2", |a, b, c| i128::from(a < b & 0xffff_ffff) + c),
        signed(
            "50f693e060170007 VSETP.GE.U32.S32.AND P0, PT, R0, R1, PT
                5ca0000000270004 SEL R4, R0, R2, P0",
            |a, b, c| if a & 0xffff_ffff >= b { a } else { c },
        ),
        signed("5fd7016050170004 VMAD.S32.S16.SHR_15.SAT R4, -R0, R1.H1, R2", |a, b, c| {
            clamped((c - a * (b >> 16)) >> 15, 32)
        }),
        unsigned("5fe8016900070004 VMAD.U32.U16.PO.SHR_7.SAT R4, R0, 0x9000, R2", |a, _, c| {
            ((a * 0x9000 + c + 1) >> 7).min(0xffff_ffff)
        }),
    ];
    play(&cases, "");
}

#[test]
fn memory_and_atomics() {
    let own = |listing, expected: fn(u32, u32, u32) -> (u32, u32)| {
        kernel(listing, &WORDS, |a, b, _, thread| {
            let (lower, upper) = expected(a, b, own_word(thread));
            pair(lower, upper)
        })
    };
    let cases = [
        kernel(
            "3847000000170006 LOP.AND R6, R0, 0x1
                3848000001070606 SHL R6, R6, 0x10
                ef95102000470604 LDC.64.IL R4, c[0x2][R6+0x4]",
            &SMALL,
            |a, _, _, _| if a % 2 == 0 { pair(BANK[1], BANK[2]) } else { pair(NEXT_BANK[1], NEXT_BANK[2]) },
        ),
        kernel("ef91002000870004 LDC.S8 R4, c[0x2][R0+0x8]", &SMALL, |a, _, _, _| {
            (BANK[2].to_le_bytes()[a as usize] as i8 as u32).into()
        }),
        own(
            "f0c8000002170006 S2R R6, SR_TID.X
             3848000000270606 SHL R6, R6, 0x2
             ef5c000000070602 STS [R6], R2
             ef5c000000070601 STS [R6], R1
             ee00000020070604 ATOMS.CAST R4, [R6], RZ, R0
             ef4c000000070605 LDS R5, [R6]",
            |a, b, _| if a == b { (1, 0) } else { (0, b) },
        ),
        own(
            "ed05000000070c04 ATOM.E.ADD.U64 R4, [R12], R0
             eed5200000070c04 LDG.E.64 R4, [R12]",
            |a, b, old| (a.wrapping_add(old), b.wrapping_add(a.overflowing_add(old).1.into())),
        ),
        own(
            "ed41000000070c04 ATOM.E.DEC R4, [R12], R0
             eed4200000070c05 LDG.E R5, [R12]",
            |a, _, old| (old, if old == 0 || old > a { a } else { old - 1 }),
        ),
        halves(
            "eedc200000070c00 STG.E [R12], R0
                ebf9000000470c01 RED.E.ADD.F16x2.FTZ.RN [R12], R1
                eed4200000070c04 LDG.E R4, [R12]",
            |a, b, _| packed([a[0] + b[0], a[1] + b[1]]),
        ),
        own(
            "ea08048020070304 SUATOM.D.1D.MIN.S32.IGN R4, [R3], R0, 0x48
             eb18048001470305 SULD.D.1D.CG.IGN R5, [R3], 0x48",
            |a, _, old| (old, (a as i32).min(old as i32) as u32),
        ),
        own(
            "3848000000270306 SHL R6, R3, 0x2
             eb58048007870600 SURED.D.BA.1D.XOR.IGN [R6], R0, 0x48
             eb08048001970304 SULD.P.1D.CG.RA.IGN R4, [R3], 0x48",
            |a, _, old| (a ^ old, 1),
        ),
        own(
            "eb38048000470300 SUST.D.1D.IGN [R3], R0, 0x48
             4c98078004870006 MOV R6, c[0x0][0x120]
             ead0030000070304 SUATOM.D.1D.CAS.IGN R4, [R3], R0, R6
             eb10030001470305 SULD.D.1D.CG.IGN R5, [R3], R6",
            |a, b, _| (a, b),
        ),
        kernel("eb1a048000470004 SULD.D.1D R4, [R0], 0x48", &WORDS, |a, _, _, _| {
            own_word((a as i32).clamp(0, 12 * 12 * 12 - 1) as u32).into()
        }),
        // A pointer that a loop advances, and one that a loop moves to another buffer.
        own(
            "3898078000270006 MOV R6, 0x2
             3910807fffc70c0c IADD R12.CC, R12, -0x4
             3910087ffff70d0d IADD.X R13, R13, -0x1
             3810800000470c0c IADD R12.CC, R12, 0x4
             5c1008000ff70d0d IADD.X R13, R13, RZ
             eed4200000070c07 LDG.E R7, [R12]
             5c10000000770404 IADD R4, R4, R7
             3910007ffff70606 IADD R6, R6, -0x1
             5b6a03800ff70607 ISETP.NE.U32.AND P0, PT, R6, RZ, PT
             e2400ffffb80000f @P0 BRA next-0x48",
            |_, _, old| (OLD.wrapping_add(old), 0),
        ),
        own(
            "3898078000270006 MOV R6, 0x2
             50b0000000070000 NOP CC.F
             50b0000000070000 NOP CC.F
             eed4200000070c07 LDG.E R7, [R12]
             4c1882000507080c ISCADD R12.CC, R8, c[0x0][0x140], 0x4
             4c1008000517ff0d IADD.X R13, RZ, c[0x0][0x144]
             5c10000000770404 IADD R4, R4, R7
             3910007ffff70606 IADD R6, R6, -0x1
             5b6a03800ff70607 ISETP.NE.U32.AND P0, PT, R6, RZ, PT
             e2400ffffb80000f @P0 BRA next-0x48",
            |a, _, old| (OLD.wrapping_add(old).wrapping_add(a), 0),
        ),
    ];
    play(&cases, "");
}

#[test]
fn texture_forms() {
    let bits = |texel: [f32; 4], lower: usize, upper: usize| pair(texel[lower].to_bits(), texel[upper].to_bits());
    let as_halves = |[r, g, b, a]: [f32; 4]| pair(packed([r, g]), packed([b, a]));
    // Puts the centre of texel (a, b) in R0 and R1.
    let centre = "
        5cb8000000070a00 I2F.F32.U32 R0, R0
        5cb8000000170a01 I2F.F32.U32 R1, R1
        0103e0000007f006 MOV32I R6, 0x3e000000
        3280033e80070000 FFMA R0, R0, 0.25, R6
        3280033e80070101 FFMA R1, R1, 0.25, R6";
    let sampled = |listing: &str, expected: &dyn Fn(u32, u32, u32) -> u64| {
        kernel(&format!("{centre}\n{listing}"), &SMALL, |a, b, c, _| expected(a, b, c))
    };
    let cases = [
        kernel("d250028050170004 TLDS.F16.LZ R5, R4, R0, R1, 0x28, 2D, RGBA", &SMALL, |a, b, _, _| {
            as_halves(texel(a, b, 0))
        }),
        kernel(
            "3847000000170202 LOP.AND R2, R2, 0x1
                db1c029ff0070204 TLDS.LZ RZ, R4, R2, R0, 0x29, ARRAY_2D, BA",
            &SMALL,
            |a, b, c, _| bits(texel(a, b, c % 2), 2, 3),
        ),
        kernel(
            "3898078002f70006 MOV R6, 0x2f
                dc780289a0670004 TLD.LZ.AOFFI.CL R4, R0, R6, 0x28, 2D, 0x3",
            &SMALL,
            |a, b, _, _| bits(texel(a.max(1) - 1, 3.min(b + 2), 0), 0, 1),
        ),
        sampled("d050028050170004 TEXS.F16.LZ R5, R4, R0, R1, 0x28, 2D, RGBA", &|a, b, _| as_halves(texel(a, b, 0))),
        // An instruction for one dimension, on a texture of two.
        sampled("d810028ff0170004 TEXS.LZ RZ, R4, R0, R1, 0x28, 1D, RG", &|a, _, _| bits(texel(a, 0, 0), 0, 1)),
        // A clamp on the level takes the first register.
        sampled(
            "5c98078000070007 MOV R7, R0
             5c98078000170008 MOV R8, R1
             c4380281a0270604 TEX.LC R4, R6, R2, 0x28, 2D, 0x3",
            &|a, b, _| bits(texel(a, b, 0), 0, 1),
        ),
        // No texel is missing.
        sampled(
            "5b6403800ff7ff07 ISETP.EQ.U32.AND P0, PT, RZ, RZ, PT
             c0800281aff70004 TEX.LZ P0, R4, R0, 0x28, 2D, 0x3
             5c9807800ff00004 @P0 MOV R4, RZ",
            &|a, b, _| bits(texel(a, b, 0), 0, 1),
        ),
        // An offset that is computed.
        sampled("c0f80281a0270004 TEX.LZ.AOFFI R4, R0, R2, 0x28, 2D, 0x3", &|a, b, c| {
            bits(texel(3.min(a + c), b, 0), 0, 1)
        }),
        sampled(
            "3858003e00070000 FADD R0, R0, 0.125
                 3858003e00070101 FADD R1, R1, 0.125
                 dfa0028050170004 TLD4S.F16.B R5, R4, R0, R1, 0x28",
            &|a, b, _| {
                as_halves([(0, 1), (1, 1), (1, 0), (0, 0)].map(|(x, y)| texel(3.min(a + x), 3.min(b + y), 0)[2]))
            },
        ),
        kernel(
            "4c98078002970006 MOV R6, c[0x0][0xa4]
                5c9807800ff70007 MOV R7, RZ
                df50000600470604 TXQ.B R4, R6, TEX_HEADER_DIMENSION, 0x0, 0xc",
            &SMALL,
            |_, _, _, _| pair(2, 1),
        ),
        kernel("df4804808047ff04 TXQ R4, RZ, TEX_HEADER_DIMENSION, 0x48, 0x1", &SMALL, |_, _, _, _| 64),
    ];
    play(&cases, "");
}

#[test]
fn rare_control_flow() {
    // The listings start at 0x88.
    let cases = [
        words(
            "e22000000b000040 JCAL 0xb0
               5c10000000270404 IADD R4, R4, R2
               e21000000d07000f JMP 0xd0
               50b0000000070000 NOP CC.F
               5c10000000170004 IADD R4, R0, R1
               e32000000007000f RET
               50b0000000070000 NOP CC.F",
            |a, b, c| a.wrapping_add(b).wrapping_add(c),
        ),
        words(
            "e280000003800000 PLONGJMP next+0x38
               5b62038000170007 ISETP.LT.U32.AND P0, PT, R0, R1, PT
               e290000001800000 SSY next+0x18
               e31000000000000f @P0 LONGJMP
               f0f800000007000f SYNC
               5c98078000270004 MOV R4, R2",
            |a, b, c| if a < b { OLD } else { c },
        ),
        words(
            "5b62038000170007 ISETP.LT.U32.AND P0, PT, R0, R1, PT
               e230000002000000 PEXIT next+0x20
               e30000000000000f @P0 EXIT
               5c98078000270004 MOV R4, R2
               e30000000007000f EXIT",
            |a, b, c| if a < b { OLD } else { c },
        ),
    ];
    play(&cases, "");
}

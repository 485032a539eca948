//! Runs a few instructions on a device, once for every triple of some values, and compares the result with a formula.
//!
//! The triple is in R0 to R2, and the thread's number in R3. R4 starts as [`OLD`], and R4 and R5 are the result.

use serde_json::{Value, json};

use crate::{
    listing::{EXIT, compute_dksh, words},
    support::base64,
};

/// What R4 holds before the instructions run.
pub const OLD: u32 = 0x4200_4000;
/// The contents of bank 2.
pub const BANK: [u32; 4] = [0x4040_0000, 0x1122_3344, 0xfedc_ba98, 0];
/// The contents of bank 3.
pub const NEXT_BANK: [u32; 4] = [5, 6, 7, 8];

/// A texel of the texture at c[0][0xa0], which is 4 by 4. The one at c[0][0xa4] has 2 such layers.
pub fn texel(x: u32, y: u32, layer: u32) -> [f32; 4] {
    [x, y, x + 4 * y, 100 + layer].map(|channel| channel as f32)
}

/// Each thread has one texel of the image at c[0][0x120], and one pair of words in the buffer at c[0][0x160]. This is
/// what they start as.
pub fn own_word(thread: u32) -> u32 {
    thread.wrapping_mul(0x9e37_79b9)
}

pub fn kernel(listing: &str, values: &[u32], expected: impl Fn(u32, u32, u32, u32) -> u64) -> Value {
    let prologue = "
        f0c8000002170008 S2R R8, SR_TID.X
        f0c8000002570009 S2R R9, SR_CTAID.X
        5c18030000870908 ISCADD R8, R9, R8, 0x6
        4c1882000507080a ISCADD R10.CC, R8, c[0x0][0x140], 0x4
        4c1008000517ff0b IADD.X R11, RZ, c[0x0][0x144]
        eed6200000070a00 LDG.E.128 R0, [R10]
        4c1881800547080a ISCADD R10.CC, R8, c[0x0][0x150], 0x3
        4c1008000557ff0b IADD.X R11, RZ, c[0x0][0x154]
        4c1881800587080c ISCADD R12.CC, R8, c[0x0][0x160], 0x3
        4c1008000597ff0d IADD.X R13, RZ, c[0x0][0x164]
        010420040007f004 MOV32I R4, 0x42004000
        5c9807800ff70005 MOV R5, RZ";
    let program = [words(prologue), words(listing), words("eedd200000070a04 STG.E.64 [R10], R4"), vec![EXIT]].concat();

    let pairs = values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b)));
    let triples = pairs.flat_map(|(a, b)| values.iter().map(move |&c| (a, b, c)));
    let inputs: Vec<_> = (0..).zip(triples).map(|(thread, (a, b, c))| [a, b, c, thread]).collect();
    let results: Vec<_> = inputs.iter().map(|&[a, b, c, thread]| expected(a, b, c, thread)).collect();
    let own: Vec<_> = (0..inputs.len() as u32).map(own_word).collect();
    let own_pairs: Vec<_> = own.iter().map(|&word| u64::from(word)).collect();
    let texels: Vec<_> = (0..32).map(|index| texel(index % 4, index / 4 % 4, index / 16)).collect();

    let mut driver = [0_u32; 0x170 / 4];
    (driver[0xa0 / 4], driver[0xa4 / 4], driver[0x120 / 4]) = (1, 2, 3);
    let addresses = [(0x140, 1, inputs.len() * 16), (0x150, 2, inputs.len() * 8), (0x160, 3, inputs.len() * 8)];
    for (offset, upper, bytes) in addresses {
        driver[offset / 4..][..3].copy_from_slice(&[0, upper, bytes as u32]);
    }
    let name: Vec<_> = listing.lines().filter_map(|line| Some(line.trim().split_once(' ')?.1)).collect();
    json!({
        "name": name.join("; "),
        "shaders": [{
            "stage": "comp",
            "dksh": base64(&compute_dksh(&program, &[])),
            "banks": { "0": "driver", "2": "bank", "3": "next" },
        }],
        "buffers": {
            "driver": { "data": base64(&driver) },
            "bank": { "data": base64(&BANK) },
            "next": { "data": base64(&NEXT_BANK) },
            "inputs": { "data": base64(&inputs), "address": 1_u64 << 32 },
            "results": { "size": inputs.len() * 8, "address": 2_u64 << 32 },
            "own": { "data": base64(&own_pairs), "address": 3_u64 << 32 },
        },
        "textures": {
            "flat": { "handle": 1, "kind": "2d", "format": "R32G32B32A32_SFLOAT", "size": [4, 4, 1], "data": base64(&texels[..16]) },
            "layers": { "handle": 2, "kind": "2d_array", "format": "R32G32B32A32_SFLOAT", "size": [4, 4, 1], "layers": 2, "data": base64(&texels) },
            "image": { "handle": 3, "kind": "1d", "format": "R32_UINT", "size": [inputs.len(), 1, 1], "data": base64(&own), "storage": true },
        },
        "steps": [
            { "op": "dispatch", "groups": [inputs.len() / 64, 1, 1] },
            { "op": "expect_buffer", "buffer": "results", "offset": 0, "type": "u32", "data": base64(&results) },
        ],
    })
}

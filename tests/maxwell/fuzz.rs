//! Random and mutated programs give a valid module or an error.
//!
//! `VKILN_FUZZ` is how many to try, and `VKILN_FUZZ_FIRST` the seed of the first. Each has its own seed.

use std::{
    env, fs,
    panic::{self, RefUnwindSafe},
};

use fastrand::Rng;
use vkiln::shader::{
    Answer, Code, DescriptorClasses, Error, Features, GuestDriver, GuestQuestion, Maxwell, Options, Question,
    RawProgram, Stage, StageSetup, StateQuestion, TessellationDomain, TessellationSpacing,
};

use crate::{
    cli::validate_folder,
    listing::{EXIT, Header, grouped, words},
    memory::bounded,
    support::{pack_code, translate},
};

/// A word from nvdisasm's listing, with small register numbers so that instructions feed each other.
fn instruction(random: &mut Rng, known: &[u64]) -> u64 {
    let mut word = known[random.usize(..known.len())];
    if random.bool() {
        word &= !0xf8f8;
    }
    for _ in 0..random.u32(..8).saturating_sub(4) {
        word ^= 1 << random.u32(..64);
    }
    // Branches go somewhere in or near the program.
    if word >> 56 == 0xe2 {
        word = word & !(0xff_ffff << 20) | ((random.i64(-12..12) * 8) as u64 & 0xff_ffff) << 20;
    }
    if random.u32(..4) == 0 { word & !(15 << 16) | random.u64(..16) << 16 } else { word }
}

/// A program of any stage, whose registers start with values that no compiler can know.
fn random_program(random: &mut Rng, known: &[u64]) -> Result<Code, Error> {
    use Stage::*;
    let stage = random.choice([Vertex, TessControl, TessEval, Geometry, Fragment, Fragment, Compute, Compute]).unwrap();
    let start = words(
        "ef9500300007ff00 LDC.64 R0, c[0x3][0x0]
         ef9500300087ff02 LDC.64 R2, c[0x3][0x8]
         ef95000014070004 LDC.64 R4, c[0x0][R0+0x140]
         5b62038000170001 ISETP.LT.U32.AND P0, P1, R0, R1, PT",
    );
    let end = words("eede200000070400 STG.E.128 [R4], R0\neede200000070004 STG.E.128 [R0], R4");
    let body: Vec<_> = (0..random.usize(1..12)).map(|_| instruction(random, known)).collect();
    let mut header = Header::of(stage).with(24, u32::from(random.u32(..8) == 0)).with(0x04 * 8, random.u32(..64));
    header =
        header.with(0x0b * 8, random.u32(1..5)).with(0x0f * 8, random.choice([1, 6, 7]).unwrap()).with(0x10 * 8, 4);
    (0..12).for_each(|_| header.0[random.usize(0x14..0x50)] = random.u8(..));
    let memory = header.before(&[start, body, end, vec![EXIT; 12]].concat());
    let setup = match stage {
        TessEval => StageSetup::TessEval {
            domain: TessellationDomain::Quads,
            spacing: TessellationSpacing::Equal,
            clockwise: true,
            points: random.bool(),
        },
        Fragment => StageSetup::Fragment {
            early_tests: random.bool(),
            post_depth_coverage: random.bool(),
            per_sample: random.bool(),
        },
        Compute => StageSetup::Compute { block: None, shared_bytes: random.u32(..64), local_bytes: random.u32(..64) },
        _ => StageSetup::HeaderOnly,
    };
    let driver = random.choice([GuestDriver::Deko3d, GuestDriver::Nvn, GuestDriver::Cuda]).unwrap();
    Maxwell::raw(&[RawProgram { memory: &memory[if stage == Compute { 0x50 } else { 0 }..], offset: 0 }], driver, setup)
}

/// A pack's program with a few bits flipped, or a few instructions replaced.
fn mutated_program(random: &mut Rng, programs: &[Code], known: &[u64]) -> Code {
    let mut code = programs[random.usize(..programs.len())].clone();
    let exit = code.bytes.windows(8).position(|word| word == EXIT.to_le_bytes()).unwrap_or(0);
    for _ in 0..random.u32(1..4) {
        let at = random.usize(..code.bytes.len() - 16);
        if random.bool() {
            code.bytes[at] ^= 1 << random.u32(..8);
        } else {
            code.bytes[at / 8 * 8 + exit % 8..][..8].copy_from_slice(&instruction(random, known).to_le_bytes());
        }
    }
    code
}

/// Any answer that a host or the cache could give.
fn answer(random: &mut Rng, question: Question) -> Option<Answer> {
    Some(Answer(match question {
        Question::Guest(GuestQuestion::BlockSize(_)) => random.u32(1..9),
        Question::Guest(GuestQuestion::Word(_)) => random.u32(..16) * 8,
        _ if random.bool() => return None,
        Question::Guest(GuestQuestion::ImageFormat(_)) => random.u32(..130),
        Question::Guest(GuestQuestion::Texture(_)) => random.u32(..40) | u32::from(random.bool()) << 6,
        Question::Guest(_) => random.u32(..40),
        Question::State(StateQuestion::Varying(_) | StateQuestion::Captured(_)) => return Some(Answer::UNKNOWN),
        Question::State(_) => random.u32(..5),
    }))
}

fn device(random: &mut Rng) -> Options {
    if random.bool() {
        return Options::default();
    }
    let mut classes = || if random.bool() { DescriptorClasses::ALL } else { DescriptorClasses::NONE };
    let (dynamic_indexing, non_uniform_indexing) = (classes(), classes());
    Options {
        spirv_minor: random.u8(3..=6),
        features: Features::from_bits_truncate(random.u64(..) | random.u64(..) | random.u64(..)),
        subgroup_sizes: random.choice([(8, 8), (8, 32), (32, 64)]).unwrap(),
        max_uniform_buffers: random.u32(1..16),
        dynamic_indexing,
        non_uniform_indexing,
        ..Options::default()
    }
}

/// Predicated instructions and short branches that make handles, addresses and offsets in R0 and R1, and use them.
fn predicated_program(random: &mut Rng) -> Result<Code, Error> {
    let known = words(
        "4c98078800870000 MOV R0, c[0x2][0x20]
         4c98078004470000 MOV R0, c[0x0][0x110]
         3848000000370200 SHL R0, R2, 0x3
         ef94002002070000 LDC R0, c[0x2][R0+0x20]
         ef94000011070000 LDC R0, c[0x0][R0+0x110]
         4c47000400070000 LOP.AND R0, R0, c[0x1][0x0]
         5c47020000170000 LOP.OR R0, R0, R1
         02e2008400070000 LOP3.LUT R0, R0, c[0x1][0x0], R1, 0xe2
         5c10000000270000 IADD R0, R0, R2
         5c58000000170000 FADD R0, R0, R1
         ef17700c2ff70000 SHFL.IDX PT, R0, R0, RZ, 0x1c03
         ef17007ca0270000 SHFL.DOWN PT, R0, R0, R2, 0x1f
         5b62038000270007 ISETP.LT.U32.AND P0, PT, R0, R2, PT
         e24000000107000f BRA next+0x10
         e2400ffffe07000f BRA next-0x20
         eed4200000070004 LDG.E R4, [R0]
         c0f80281a0070204 TEX.LZ.AOFFI R4, R2, R0, 0x28, 2D, 0x3
         deb80000a0070204 TEX.B R4, R2, R0, 0x0, 2D, 0x1",
    );
    let start = words(
        "f0c8000002170002 S2R R2, SR_TID.X
         4c98078800a70000 MOV R0, c[0x2][0x28]
         4c98078800c70001 MOV R1, c[0x2][0x30]
         3662038000970201 ISETP.LT.U32.AND P0, P1, R2, 0x9, PT",
    );
    let body = (0..random.usize(2..16)).map(|_| {
        let (word, guard) = (known[random.usize(..known.len())], random.choice([0, 0, 0, 8, 1, 7]).unwrap());
        let is_branch = word >> 56 == 0xe2;
        word & !(15 << 16) | guard << 16 | u64::from(!is_branch && random.u32(..4) == 0)
    });
    let end = words("ef5c00000007ff04 STS [RZ], R4");
    let memory = grouped(&[start, body.collect(), end, vec![EXIT; 3]].concat());
    let setup = StageSetup::Compute { block: None, shared_bytes: 4, local_bytes: 0 };
    Maxwell::raw(&[RawProgram { memory: &memory, offset: 0 }], GuestDriver::Nvn, setup)
}

/// Translates the program of each seed that the environment names, `usual` if it is silent, and of each of `also`.
fn fuzz(usual: u64, also: &[u64], program: impl Fn(u64, &mut Rng) -> Result<Code, Error> + RefUnwindSafe) {
    let setting = |name, default| env::var(name).map_or(default, |number| number.parse::<u64>().unwrap());
    let (first, count) = (setting("VKILN_FUZZ_FIRST", 0), setting("VKILN_FUZZ", usual));
    let seeds: Vec<_> = (first..first + count).chain(also.iter().copied()).collect();
    let mut modules = 0;
    for batch in seeds.chunks(5000) {
        let folder = tempfile::tempdir().unwrap();
        for &seed in batch {
            let attempt = || {
                let random = &mut Rng::with_seed(seed);
                let code = program(seed, random)?;
                let options = device(random);
                let mut oracle = |question| answer(&mut random.fork(), question);
                bounded(|| translate(&code, &options, &mut oracle))
            };
            match panic::catch_unwind(attempt).unwrap_or_else(|_| panic!("seed {seed} panicked")) {
                Ok((translation, _)) => {
                    fs::write(
                        folder.path().join(format!("{seed}.spv")),
                        bytemuck::cast_slice(&translation.modules[0].words),
                    )
                    .unwrap();
                    modules += 1;
                }
                Err(Error::InvalidIr(rule)) => panic!("seed {seed}: {rule}"),
                Err(_) => {}
            }
        }
        validate_folder(folder.path());
    }
    println!("{count} programs gave {modules} valid modules");
    assert!(modules > count / 5);
}

#[test]
fn random_and_mutated_programs_give_a_valid_module_or_an_error() {
    let (programs, known) =
        ([pack_code("features"), pack_code("nvcc"), pack_code("game")].concat(), words(include_str!("nvdisasm.txt")));
    // In these, the guest's answers about a storage image's type and format disagree.
    fuzz(3000, &[17_348, 106_272, 152_403], |seed, random| match seed % 4 {
        0 => Ok(mutated_program(random, &programs, &known)),
        _ => random_program(random, &known),
    });
}

#[test]
fn predicated_handles_and_addresses_give_a_valid_module_or_an_error() {
    fuzz(1000, &[], |_, random| predicated_program(random));
}

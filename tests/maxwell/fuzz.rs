//! Random and mutated programs give a valid module or an error.
//!
//! `VKILN_FUZZ` is how many to try, and `VKILN_FUZZ_FIRST` the seed of the first. Each has its own seed.

use std::{env, fs, panic};

use fastrand::Rng;
use vkiln::shader::{
    Answer, Code, DescriptorClasses, Error, Features, GuestDriver, GuestQuestion, Maxwell, Options, Question,
    RawProgram, Stage, StageSetup, StateQuestion, TessellationDomain, TessellationSpacing,
};

use crate::{
    cli::validate_folder,
    listing::{EXIT, Header, words},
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

#[test]
fn random_and_mutated_programs_give_a_valid_module_or_an_error() {
    let setting = |name, default| env::var(name).map_or(default, |number| number.parse::<u64>().unwrap());
    let (first, count) = (setting("VKILN_FUZZ_FIRST", 0), setting("VKILN_FUZZ", 3000));
    let (programs, known) =
        ([pack_code("features"), pack_code("nvcc"), pack_code("game")].concat(), words(include_str!("nvdisasm.txt")));
    // In these, the guest's answers about a storage image's type and format disagree.
    let seeds: Vec<_> = (first..first + count).chain([17_348, 106_272, 152_403]).collect();
    let mut modules = 0;
    for batch in seeds.chunks(5000) {
        let folder = tempfile::tempdir().unwrap();
        for &seed in batch {
            let attempt = || {
                let random = &mut Rng::with_seed(seed);
                let code = if seed % 4 == 0 {
                    mutated_program(random, &programs, &known)
                } else {
                    random_program(random, &known)?
                };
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

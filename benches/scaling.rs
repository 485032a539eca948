//! Prints the CPU time to translate one Maxwell instruction, in programs of several shapes and lengths. Needs no GPU.

#[path = "../tests/maxwell/listing.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod listing;

use std::time::Duration;

use cpu_time::ThreadTime;
use listing::{EXIT, compute_dksh, words};
use vkiln::shader::{Asker, Maxwell, Options, Translator};

const LENGTHS: [usize; 4] = [100, 1_000, 10_000, 50_000];
/// Each length is translated until this many instructions have gone by, and its quickest time counts.
const EFFORT: usize = 250_000;

const SSY: u64 = 0xe290_0000_0000_0000;
const SYNC: u64 = 0xf0f8_0000_0007_000f;
const PBK: u64 = 0xe2a0_0000_0000_0000;
const BRK_IF_P0: u64 = 0xe340_0000_0000_000f;
const BRA: u64 = 0xe240_0000_0007_000f;
const BRA_IF_P0: u64 = 0xe240_0000_0000_000f;

#[derive(Default)]
struct Code(Vec<u64>);

impl Code {
    /// Eight instructions that work on the next few of 32 registers, and set P0.
    fn work(&mut self) {
        let step = self.0.len() as u64;
        let registers = |first: u64| ((step + first) % 32) | ((step + first + 1) % 32) << 8;
        let other = (step + 7) % 32;
        let listing = words(
            "4c68100c00070000 FMUL.FTZ R0, R0, c[0x3][0x0]
             59a0000000070000 FFMA.FTZ R0, R0, R0, R0
             5c58100000070000 FADD.FTZ R0, R0, R0
             1e00000000070000 FMUL32I R0, R0, 0
             5c10000000070000 IADD R0, R0, R0
             59a0000000070000 FFMA.FTZ R0, R0, R0, R0
             ef5c00000007ff00 STS [RZ], R0
             5bb1038000070007 FSETP.LT.AND P0, PT, R0, R0, PT",
        );
        let operands = [
            registers(0) | (step % 1024) << 20,
            registers(31) | other << 20 | other << 39,
            registers(30) | other << 20,
            registers(29) | (0x3f80_0000 + step) << 20,
            registers(28) | other << 20,
            registers(27) | other << 20 | other << 39,
            (step + 27) % 32,
            ((step + 27) % 32) << 8 | other << 20,
        ];
        self.0.extend(listing.into_iter().zip(operands).map(|(word, operands)| word | operands));
    }

    /// Adds `word`, and gives its place.
    fn put(&mut self, word: u64) -> usize {
        self.0.push(word);
        self.0.len() - 1
    }

    /// Makes the instruction at `from` name the one at `to`.
    fn aim(&mut self, from: usize, to: usize) {
        let address = |index: usize| (index + index / 3 + 1) as u64 * 8;
        self.0[from] |= (address(to).wrapping_sub(address(from) + 8) & 0xff_ffff) << 20;
    }

    /// `depth` branches, each inside the one before.
    fn branches(&mut self, depth: usize) {
        let open = |_| {
            self.work();
            [self.put(SSY), self.put(BRA_IF_P0)]
        };
        let opened: Vec<_> = (0..depth).map(open).collect();
        for [push, skip] in opened.into_iter().rev() {
            self.work();
            let sync = self.put(SYNC);
            self.aim(skip, sync);
            self.aim(push, sync + 1);
        }
    }

    /// `depth` loops, each inside the one before, with `exits` ways out of each.
    fn loops(&mut self, depth: usize, exits: usize) {
        let open = |_| {
            let push = self.put(PBK);
            for _ in 0..exits {
                self.work();
                self.put(BRK_IF_P0);
            }
            push
        };
        let opened: Vec<_> = (0..depth).map(open).collect();
        for push in opened.into_iter().rev() {
            self.work();
            let back = self.put(BRA);
            self.aim(back, push + 1);
            self.aim(push, back + 1);
        }
    }
}

/// Adds a part of a program that is to be about so long.
type Shape = fn(&mut Code, usize);

const SHAPES: [(&str, Shape); 6] = [
    ("straight", |code, _| code.work()),
    ("branches in a row", |code, _| code.branches(1)),
    ("branches, all nested", |code, length| code.branches(length / 19)),
    ("loops in a row", |code, _| code.loops(1, 1)),
    ("loops, nested to 400", |code, length| code.loops((length / 19).min(400), 1)),
    ("one loop with every exit", |code, length| code.loops(1, length / 9)),
];

fn nanoseconds_each(shape: Shape, length: usize) -> f64 {
    let mut code = Code(words("f0c8000002170001 S2R R1, SR_TID.X"));
    while code.0.len() < length * 9 / 10 {
        shape(&mut code, length);
    }
    code.put(EXIT);
    let program = Maxwell::dksh(&compute_dksh(&code.0, &[])).expect("a well-formed file");
    let once = |_| {
        let start = ThreadTime::now();
        let translated = Maxwell.translate(&program, &Options::default(), &mut Asker::new(&mut |_| None));
        translated.expect("a program within the limits");
        start.elapsed()
    };
    let quickest: Duration = (0..EFFORT / length).map(once).min().expect("at least one run");
    quickest.as_nanos() as f64 / code.0.len() as f64
}

fn main() {
    println!("{:26}{}", "ns for each instruction", LENGTHS.map(|length| format!("{length:8}")).concat());
    for (name, shape) in SHAPES {
        println!("{name:26}{}", LENGTHS.map(|length| format!("{:8.0}", nanoseconds_each(shape, length))).concat());
    }
}

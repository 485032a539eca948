//! Random programs of calls, loops, switches and variables compute after the lift what they did before.
//!
//! The [`Machine`] makes no calls, so what they did before is what they do once `spirv-opt` has inlined them.

use fastrand::Rng;
use vkiln::shader::Module;

use crate::{
    machine::Machine,
    tools::{compile, lift, optimize, words},
};

const FUNCTIONS: u32 = 3;
const PLACES: [&str; 9] = ["a", "b", "c", "global", "v.y", "v[a & 1u]", "s.x", "s.list[b & 1u]", "table[c & 3u]"];

struct Writer {
    random: Rng,
    /// The functions before this one may be called.
    function: u32,
}

impl Writer {
    fn place(&mut self) -> &'static str {
        PLACES[self.random.usize(..PLACES.len())]
    }

    fn condition(&mut self) -> String {
        format!("({} & {}u) == 0u", self.place(), 1 << self.random.u32(..4))
    }

    fn block(&mut self, depth: u32, jumps: &[&str]) -> String {
        let statements = String::from_iter((0..self.random.u32(1..4)).map(|_| self.statement(depth, jumps)));
        let jump = jumps.get(self.random.usize(..8)).unwrap_or(&"");
        format!("{{\n{statements}{jump}}}\n")
    }

    fn statement(&mut self, depth: u32, jumps: &[&str]) -> String {
        let (x, y, condition) = (self.place(), self.place(), self.condition());
        let in_loop = ["return b;", "break;", "continue;"];
        match self.random.u32(..if depth == 0 { 5 } else { 11 }) {
            0 => format!("{x} = {x} * 3u + {y} + 1u;\n"),
            1 => format!("log = {x};\n"),
            2 => format!("{{ uint old = {x}; {x} = b; b = old; }}\n"),
            3 if self.function > 0 => {
                format!("if ({condition} && f{}({x}, {y}) < c) log = c;\n", self.random.u32(..self.function))
            }
            3 | 4 => format!("{{ S copy = s; s.x = {x}; {y} = copy.x ^ copy.list[1]; }}\n"),
            5 => format!("if ({condition}) {}", self.block(depth - 1, jumps)),
            6 => format!("if ({condition}) {} else {}", self.block(depth - 1, jumps), self.block(depth - 1, jumps)),
            7 => format!("for (uint i = 0u; i < 3u; i++, {x} += i) {}", self.block(depth - 1, &in_loop)),
            8 => format!("do {} while (turns++ < 40u && {condition});\n", self.block(depth - 1, &in_loop)),
            _ => {
                let jumps = [&["break;", "break;"], jumps].concat();
                let labels = ["case 0u: case 5u:", "default:", "case 2u:"];
                let cases = labels.map(|label| format!("{label} {}", self.block(depth - 1, &jumps)));
                format!("switch ({x} & 7u) {{\n{}}}\n", cases.concat())
            }
        }
    }
}

pub fn random_program(seed: u64) -> Vec<u8> {
    let mut source = "layout(binding = 0) uniform In { uint x, y; }; layout(binding = 1) buffer Out { uint log; };
        struct S { uint x; uint list[2]; }; uint global = 7u, turns = 0u, table[4] = uint[](1u, 2u, 3u, 4u);\n"
        .to_owned();
    let mut writer = Writer { random: Rng::with_seed(seed), function: 0 };
    for function in 0..FUNCTIONS {
        writer.function = function;
        let body = [(); 2].map(|()| writer.statement(3, &["return a;"])).concat();
        source += &format!(
            "uint f{function}(inout uint a, uint b) {{
                uint c = a ^ b; uvec2 v = uvec2(a, c); S s = S(b, uint[](c, 9u));
                {body} log = c + v.x + v.y + s.x; return s.list[0];
            }}\n"
        );
    }
    source += "void main() { uint a = x; log = f2(a, y); log = f1(a, global); log = f0(a, table[1]); log = a; }";
    compile("comp", &source)
}

/// The same program with its variables as phis, and its calls left as they are.
pub fn with_phis(bytes: &[u8]) -> Vec<u8> {
    optimize(bytes, &["--scalar-replacement", "--ssa-rewrite", "--eliminate-dead-code-aggressive", "--merge-blocks"])
}

#[test]
fn random_programs_compute_the_same_through_the_ir() {
    for seed in 0..5 {
        let original = random_program(seed);
        let passes = ["--eliminate-dead-branches", "--merge-return", "--inline-entry-points-exhaustive"];
        let inlined = optimize(&original, &passes);
        let lifted = [&original, &with_phis(&original), &with_phis(&inlined)].map(|form| lift(form));
        let reference = Machine::new(&Module { words: words(&inlined), ..lifted[0].clone() });
        let (machines, mut random) = (lifted.each_ref().map(Machine::new), Rng::with_seed(seed));
        for inputs in std::iter::repeat_with(|| [random.u32(..), random.u32(..)]).take(12) {
            let expected = reference.log(&inputs);
            for (form, machine) in machines.iter().enumerate() {
                assert_eq!(machine.log(&inputs), expected, "seed {seed}, form {form}, inputs {inputs:?}");
            }
        }
    }
}

//! Broken modules get an error that says why, and never a panic.

use vkiln::shader::{Answer, Error, Options, Spirv};

use crate::{
    control, decorations, lifting,
    tools::{assemble, compile, pass_through, translate, try_lift, words},
};

fn module(globals: &str, body: &str) -> Vec<u8> {
    assemble(&format!(
        "OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid
        %int = OpTypeInt 32 1
        %function = OpTypeFunction %void
        {globals}
        %main = OpFunction %void None %function
        %start = OpLabel
        {body}
        OpFunctionEnd"
    ))
}

#[test]
fn each_structural_fault_is_named() {
    let other = "%other = OpFunction %void None %function\n%a = OpLabel\n%x = OpUndef %int\nOpReturn\nOpFunctionEnd";
    for (globals, body, reason) in [
        ("", "", "a block that does not end"),
        ("", "OpReturn\nOpReturn", "out of place"),
        ("OpCapability Int64", "OpReturn", "out of place"),
        ("", "OpBranch %nowhere", "does not define"),
        ("", "OpBranch %int", "other than a block"),
        ("%loop = OpTypeStruct %loop", "OpReturn", "before its definition"),
        ("%one = OpConstant %int 1", "%x = OpUndef %one\nOpReturn", "not a type"),
        (other, "%y = OpCopyObject %int %x\nOpReturn", "of another function"),
        ("", "%x = OpFunctionCall %void %main\nOpReturn", "calls itself"),
        ("", "%x = OpFunctionCall %void %missing\nOpReturn", "never defined"),
    ] {
        let error = pass_through(&module(globals, body), &Options::default()).unwrap_err().to_string();
        assert!(error.contains(reason), "{body}: {error}");
    }
}

#[test]
fn every_truncation_is_refused() {
    let bytes = module("", "OpReturn");
    assert!(Spirv::code(&bytes).is_ok());
    for length in 0..bytes.len() {
        assert!(Spirv::code(&bytes[..length]).is_err(), "{length} bytes");
    }
}

/// Copies of `bytes` with one to three words changed, the same on every run.
fn mutants(bytes: &[u8], count: usize) -> impl Iterator<Item = Vec<u8>> {
    let original = words(bytes);
    let mut random = fastrand::Rng::with_seed(7);
    std::iter::repeat_with(move || {
        let mut words = original.clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..words.len());
            words[at] = match random.u8(..5) {
                0 => words[at] ^ 1 << random.u8(..32),
                1 => words[random.usize(..words.len())],
                2 => u32::MAX - random.u32(..2),
                _ => random.u32(..original[3]),
            };
        }
        bytemuck::cast_slice(&words).to_vec()
    })
    .take(count)
}

#[test]
fn mutated_modules_are_refused_or_stay_sound() {
    let (mut passed, mut refused) = (0, 0);
    for source in [crate::reflection::EVERY_CLASS, crate::patching::VARYINGS] {
        for (number, bytes) in (0..).zip(mutants(&compile("frag", source), 3000)) {
            let supply = |_| Some(if number % 2 == 0 { Answer::UNKNOWN } else { Answer(number % 3) });
            match Spirv::code(&bytes).and_then(|code| translate(&Spirv, &code, &Options::default(), supply)) {
                Ok((module, _)) => {
                    Spirv::entry(&module.words, module.stage, &module.entry_point).unwrap();
                    passed += 1;
                }
                Err(_) => refused += 1,
            }
        }
    }
    assert!(passed > 500 && refused > 500, "{passed} passed and {refused} were refused");
}

#[test]
fn mutated_modules_are_lifted_or_refused() {
    let written = lifting::STAGES.map(|(stage, source)| compile(stage, source));
    let (mut lifted, mut refused) = (0, 0);
    for original in
        written.into_iter().chain([control::with_phis(&control::random_program(0)), decorations::every_path()])
    {
        for bytes in mutants(&original, 500) {
            match try_lift(&bytes, &Options::default()) {
                Ok(module) => {
                    Spirv::entry(&module.words, module.stage, &module.entry_point).unwrap();
                    lifted += 1;
                }
                Err(_) => refused += 1,
            }
        }
    }
    assert!(lifted > 200 && refused > 200, "{lifted} were lifted and {refused} refused");
}

#[test]
fn small_modules_that_stand_for_huge_programs_are_refused() {
    let calls = |levels: usize, times: usize| {
        let call = |level, time| format!("%call{level}_{time} = OpFunctionCall %void %f{level}\n");
        let function = |level: usize| {
            let calls = String::from_iter((0..times).filter(|_| level < levels).map(|time| call(level + 1, time)));
            format!(
                "%f{level} = OpFunction %void None %function %start{level} = OpLabel {calls} OpReturn OpFunctionEnd\n"
            )
        };
        module(&String::from_iter((0..=levels).map(function)), &(call(0, 0) + "OpReturn"))
    };
    let copy = module(
        "%length = OpConstant %int 400000000  %from = OpTypeArray %int %length  %zeros = OpConstantNull %from
        %row = OpTypeStruct %int  %to = OpTypeArray %row %length",
        "%copy = OpCopyObject %to %zeros  OpReturn",
    );
    for (bytes, passed) in [(calls(40, 2), "instructions"), (calls(100, 1), "nested calls"), (copy, "instructions")] {
        let error = try_lift(&bytes, &Options::default()).unwrap_err();
        assert!(matches!(error, Error::Limit { what, .. } if what.starts_with(passed)), "{error}");
    }
}

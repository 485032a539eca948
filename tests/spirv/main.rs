//! SPIR-V as input: reflection, patching, and the way through the IR. These tests need no device, but run
//! `glslangValidator`, `spirv-as`, `spirv-dis`, `spirv-opt` and `spirv-val` from the path.

mod control;
mod damage;
mod decorations;
mod lifting;
#[allow(dead_code, reason = "the IR's tests use the rest")]
#[path = "../ir/machine.rs"]
mod machine;
#[path = "../ir/non_uniform.rs"]
mod non_uniform;
mod patching;
mod reflection;
mod tools;

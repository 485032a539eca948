//! SPIR-V as input: reflection, patching, and the way through the IR. These tests need no device, but run
//! `glslangValidator`, `spirv-as`, `spirv-dis` and `spirv-val` from the path.

mod damage;
mod patching;
mod reflection;
mod tools;

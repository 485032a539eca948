//! The GLSL back end: what it writes is compiled by glslang, and the result is read, interpreted or drawn.

mod declarations;
mod flow;
mod glslang;
mod literals;
mod operations;
mod packs;
mod variables;

#[allow(dead_code, reason = "shared with the tests of the IR")]
#[path = "../ir/machine.rs"]
mod machine;
#[path = "../ir/rows.rs"]
mod rows;
#[allow(dead_code, reason = "shared with the tests of the command line")]
#[path = "../cli/support.rs"]
mod support;
#[allow(dead_code, reason = "shared with the tests of the IR")]
#[path = "../ir/tools.rs"]
mod tools;

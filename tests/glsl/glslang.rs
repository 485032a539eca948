//! Writes GLSL, and has `glslangValidator` compile it.

use std::{fs, path::Path, process::Command};

use vkiln::shader::{Dialect, Error, Glsl, Module, Stage, ir::Builder};

pub fn try_write(b: Builder, dialect: Dialect) -> Result<Glsl, Error> {
    b.finish()?.glsl(dialect)
}

#[track_caller]
pub fn write(b: Builder) -> Glsl {
    try_write(b, Dialect::Vulkan).unwrap()
}

#[track_caller]
fn run(folder: &Path, glsl: &Glsl, arguments: &[&str]) {
    let stage = ["vert", "tesc", "tese", "geom", "frag", "comp"][glsl.stage as usize - Stage::Vertex as usize];
    fs::write(folder.join("shader"), &glsl.text).unwrap();
    let mut command = Command::new("glslangValidator");
    let output = command.current_dir(folder).args(arguments).args(["-S", stage, "shader"]).output();
    let output = output.expect("glslangValidator is on the path");
    let report = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let blamed = |&(number, _): &(usize, _)| report.contains(&format!("shader:{number}:"));
    let lines: Vec<_> = (1..).zip(glsl.text.lines()).filter(blamed).collect();
    assert!(output.status.success(), "{report}{lines:#?}");
}

/// Compiles the Vulkan dialect into valid SPIR-V.
#[track_caller]
pub fn compile(glsl: &Glsl) -> Module {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), glsl, &["--target-env", "vulkan1.1", "-o", "module"]);
    let mut validator = Command::new("spirv-val");
    validator.current_dir(&folder).args(["--target-env", "vulkan1.1", "--scalar-block-layout", "module"]);
    let output = validator.output().expect("spirv-val is on the path");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let words = bytemuck::pod_collect_to_vec(&fs::read(folder.path().join("module")).unwrap());
    Module { stage: glsl.stage, entry_point: "main".to_owned(), words, interface: glsl.interface.clone() }
}

/// Checks the OpenGL dialect.
#[track_caller]
pub fn check_open_gl(glsl: &Glsl) {
    run(tempfile::tempdir().unwrap().path(), glsl, &["-l"]);
}

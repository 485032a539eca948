//! The packs through the command line. glslang takes a tenth of a second to start, so only a slice is drawn.

use std::{fs, process::Command};

use tempfile::tempdir;

use crate::support::{Vkiln, pack};

#[test]
fn a_slice_of_each_pack_draws_the_same_through_glsl() {
    let game = "--only pbr/000 --only particle/000 --only compute/";
    let features = "--only shadow/gather-offsets --only 3-varying-comp --only control/swap --only precise/two \
        --only special/nan --only bits/wide --only shared/atomics --only local/constant --only output/depth-2";
    let slices = [("game", game), ("features", features)];
    for (name, slice) in slices {
        for form in ["maxwell", "spirv"] {
            let report =
                Vkiln::on("lavapipe", "play --via glsl").arg("--form").arg(form).words(slice).arg(pack(name)).passes();
            assert!(report["translated"].as_u64() > Some(5), "{report:#}");
        }
    }
}

#[test]
fn the_open_gl_dialect_of_the_game_compiles() {
    let folder = tempdir().unwrap();
    let report = Vkiln::without_gpu("translate --emit opengl -o").arg(folder.path()).arg(pack("game")).succeeds();
    let files: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(report["shaders"], files.len());
    // Without linking, one process takes every file.
    let output = Command::new("glslangValidator").args(files).output().expect("glslangValidator is on the path");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn play_says_that_it_needs_glslang() {
    let mut play = Command::new(crate::support::VKILN);
    play.env("PATH", "");
    let error = Vkiln(play).words("--json play --via glsl --no-draw").error();
    assert!(error.contains("cannot run glslangValidator"), "{error}");
}

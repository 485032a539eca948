//! `vkiln translate`, which needs no GPU.

use std::{collections::HashSet, fs, process::Command};

use base64::{Engine, engine::general_purpose::STANDARD};
use tempfile::tempdir;

use crate::support::{VKILN, Vkiln, capture, case, cases, in_project, pack, problems, validate_folder};

#[test]
fn a_capture_gives_one_valid_module_for_each_distinct_shader() {
    let cases = cases("game");
    let shaders = cases.iter().flat_map(|case| case["shaders"].as_array().unwrap());
    let distinct = shaders.map(|shader| &shader["dksh"]).collect::<HashSet<_>>().len();
    let mut outputs = Vec::new();
    for threads in ["1", "3"] {
        let folder = tempdir().unwrap();
        let translate = Vkiln::without_gpu("translate --threads").arg(threads).arg(pack("game"));
        let report = translate.arg("-o").arg(folder.path()).succeeds();
        let files = fs::read_dir(&folder).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap());
        let mut files: Vec<_> = files.collect();
        files.sort();
        assert_eq!([&report["shaders"], &report["failed"]], [distinct, 0]);
        assert_eq!((files.len(), &report["bytes"]), (distinct, &files.concat().len().into()));
        assert!(report["instructions"].as_u64() > Some(10_000) && report["cpu_us"].as_u64() > Some(0));
        outputs.push((files, folder));
    }
    assert!(outputs[0].0 == outputs[1].0, "the number of threads changed the output");
    validate_folder(outputs[0].1.path());
}

#[test]
fn each_kind_of_file_translates() {
    let (folder, modules) = (tempdir().unwrap(), tempdir().unwrap());
    let (graphics, kernel) = (case("game", "ui/000"), case("nvcc", "mul/low"));
    for (shader, member) in
        [(&graphics["shaders"][1], "dksh"), (&graphics["shaders"][1], "spirv"), (&kernel["shaders"][0], "cubin")]
    {
        let (input, bytes) = (folder.path().join(member), STANDARD.decode(shader[member].as_str().unwrap()).unwrap());
        fs::write(&input, &bytes).unwrap();
        let report = Vkiln::without_gpu("translate")
            .arg(&input)
            .arg("-o")
            .arg(modules.path().join(member).with_extension("spv"))
            .succeeds();
        assert_eq!(report["shaders"], 1);

        let text = |emit| Command::new(VKILN).args(["translate", "--emit", emit]).arg(&input).output().unwrap();
        assert!(text("ir").status.success() && text("ir").stdout.len() > 200, "{member}");
        assert_eq!(text("asm").status.success(), member != "spirv");
        assert_eq!(String::from_utf8(text("asm").stdout).unwrap().contains("EXIT"), member != "spirv");

        fs::write(&input, &bytes[..bytes.len() / 3]).unwrap();
        let report = Vkiln::without_gpu("translate").arg(&input).fails();
        assert!(matches!(problems(&report["errors"])[..], [(_, reason)] if reason.contains("malformed")), "{report}");
    }
    validate_folder(modules.path());
}

#[test]
fn no_output_replaces_the_input_or_another_output() {
    let folder = tempdir().unwrap();
    let (input, modules) = (folder.path().join("scene.dksh"), folder.path().join("modules"));
    let size = fs::copy(in_project("shaders/scene.frag.dksh"), &input).unwrap();
    let translate = Vkiln::without_gpu("translate").arg(&input).arg("-o").arg(folder.path().join("./scene.dksh"));
    assert!(translate.error().contains("replace the input") && fs::metadata(&input).unwrap().len() == size);

    let mut twins = [case("game", "ui/000"), case("game", "terrain/000")];
    twins.iter_mut().for_each(|case| case["name"] = "twin".into());
    let report = Vkiln::without_gpu("translate -o").arg(&modules).arg(capture(folder.path(), &twins)).succeeds();
    assert_eq!(report["shaders"], modules.read_dir().unwrap().count());
}

#[test]
fn plain_mistakes_are_named() {
    let source = in_project("shaders/scene.frag");
    assert!(Vkiln::without_gpu("translate").arg(source).error().contains("no DKSH, cubin or SPIR-V"));
    assert!(Vkiln::without_gpu("stats --cache . --config absent.toml").error().contains("absent.toml"));

    let output = Vkiln::without_gpu("translate x --threads 0").0.output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.code() == Some(2) && report["error"].as_str().unwrap().contains("--threads"));

    let full = fs::File::create("/dev/full").unwrap();
    assert_eq!(Vkiln::without_gpu("translate absent").0.stderr(full).output().unwrap().status.code(), Some(1));
}

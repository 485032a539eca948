//! `vkiln play`: its options, and that it checks what it says it does.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::{Vkiln, capture, case, cases, pack, problems};

/// A few cases from different groups of `game`.
const FEW: &str = "--only /000";

#[test]
fn the_scene_draws_its_picture_in_an_empty_folder() {
    for driver in ["lavapipe", "lavapipe-old"] {
        let folder = tempdir().unwrap();
        let mut play = Vkiln::on(driver, "play");
        play.0.current_dir(&folder);
        let report = play.passes();
        assert_eq!((&report["cases"], &report["translated"]), (&json!(1), &json!(2)), "{driver}");

        let file = std::fs::read(folder.path().join("scene.png")).unwrap();
        let mut picture = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
        let mut pixels = vec![0; picture.output_buffer_size().unwrap()];
        let info = picture.next_frame(&mut pixels).unwrap();
        assert_eq!((info.width, info.height), (960, 540));
        assert!(pixels.chunks(3).collect::<std::collections::HashSet<_>>().len() > 10_000, "{driver}");
    }
}

#[test]
fn both_forms_pass_in_render_passes() {
    for form in ["maxwell", "spirv"] {
        Vkiln::on("lavapipe", "play --render-pass").arg("--form").arg(form).words(FEW).arg(pack("game")).passes();
    }
}

#[test]
fn a_baseline_device_passes_the_game() {
    let report = Vkiln::on("lavapipe", "play --baseline-device").words(FEW).arg(pack("game")).passes();
    assert_eq!(report["linked"], 0, "Vulkan 1.1 has no pipeline libraries");
}

#[test]
fn the_maxwell_form_reads_nothing_of_the_other() {
    let mut case = case("game", "terrain/000");
    case["bindings"] = json!("not a list");
    for shader in case["shaders"].as_array_mut().unwrap() {
        (shader["spirv"], shader["source"]) = (json!("not base64"), json!(7));
    }
    let folder = tempdir().unwrap();
    Vkiln::on("lavapipe", "play").arg(capture(folder.path(), &[case])).passes();
}

/// A copy of `case` in which `change` has altered the last step that is an `op`.
fn altered(mut case: Value, op: &str, change: impl FnOnce(&mut Value)) -> Value {
    case["name"] = json!(op);
    change(case["steps"].as_array_mut().unwrap().iter_mut().rfind(|step| step["op"] == op).unwrap());
    case
}

fn flip_a_bit(step: &mut Value) {
    let mut data = STANDARD.decode(step["data"].as_str().unwrap()).unwrap();
    *data.last_mut().unwrap() ^= 1;
    step["data"] = json!(STANDARD.encode(data));
}

#[test]
fn one_changed_value_fails_its_case_alone() {
    let (mut image, buffer) = (case("features", "arrays/sampler-2-varying-frag"), case("features", "shared/reverse"));
    image["steps"].as_array_mut().unwrap().extend([
        json!({ "op": "clear", "color": [0.2, 0.4, 0.6, 1] }),
        json!({ "op": "expect_rect", "rect": [1, 2, 3, 4], "color": [0.2, 0.4, 0.6], "tolerance": [0.01, 0.01, 0.01] }),
    ]);
    let cases = [
        altered(image.clone(), "expect_image", flip_a_bit),
        altered(image.clone(), "expect_rect", |step| step["color"][2] = json!(0.62)),
        altered(buffer.clone(), "expect_buffer", flip_a_bit),
        image,
        buffer,
    ];
    let folder = tempdir().unwrap();
    let report = Vkiln::on("lavapipe", "play").arg(capture(folder.path(), &cases)).fails();
    let failed: Vec<_> = problems(&report["failed"]).iter().map(|(name, _)| *name).collect();
    assert_eq!((failed, &report["passed"]), (vec!["expect_image", "expect_rect", "expect_buffer"], &json!(2)));
}

#[test]
fn a_missing_feature_is_named_and_is_no_failure() {
    let cubes = cases("features").into_iter().find(|case| case.to_string().contains("cube_array")).unwrap();
    let folder = tempdir().unwrap();
    let report =
        Vkiln::on("lavapipe", "play --disable imageCubeArray").arg(capture(folder.path(), &[cubes])).succeeds();
    assert!(matches!(problems(&report["unsupported"])[..], [(_, reason)] if reason.contains("imageCubeArray")));
    assert_eq!(report["passed"], 0);
}

#[test]
fn a_case_that_outlasts_the_time_limit_does_not_stop_the_rest() {
    let quick = case("features", "shared/reverse");
    let slow = altered(quick.clone(), "dispatch", |step| step["groups"] = json!([65535, 65535, 1]));
    let folder = tempdir().unwrap();
    let report = Vkiln::on("lavapipe", "play --timeout 3").arg(capture(folder.path(), &[slow, quick])).fails();
    assert!(matches!(problems(&report["failed"])[..], [("dispatch", reason)] if reason.contains("did not finish")));
    assert_eq!(report["passed"], 1);
}

#[test]
fn the_gpu_can_be_chosen() {
    assert_eq!(Vkiln::on("lavapipe", "play --gpu LLVMpipe --only ui/000").arg(pack("game")).passes()["cases"], 1);
    let error = Vkiln::on("lavapipe", "play --gpu Voodoo").error();
    assert!(error.contains("Voodoo") && error.contains("0: llvmpipe"), "{error}");
    assert!(Vkiln::without_gpu("gpus").error().contains("no Vulkan driver"));
}

#[test]
fn a_draw_may_blend_with_the_constant_which_is_zero() {
    let mut case = case("features", "arrays/sampler-2-varying-frag");
    let (kept, lost) = ("ONE_MINUS_CONSTANT_COLOR", "CONSTANT_ALPHA");
    let blend = json!({
        "src_color": lost, "dst_color": kept, "color_op": "ADD",
        "src_alpha": lost, "dst_alpha": kept, "alpha_op": "ADD",
    });
    case["target"]["colors"] = json!(["R8G8B8A8_UNORM"]);
    case["steps"][1]["state"] = json!({ "blend": [blend] });
    case["steps"][2] =
        json!({ "op": "expect_rect", "rect": [0, 0, 8, 8], "color": [0, 0, 0, 0], "tolerance": [0, 0, 0, 0] });
    let folder = tempdir().unwrap();
    Vkiln::on("lavapipe", "play").arg(capture(folder.path(), &[case])).passes();
}

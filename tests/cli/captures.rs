//! Bad captures: each fault is named, and costs only its own case.

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::{Vkiln, capture, case, pack, problems};

#[test]
fn each_fault_is_named() {
    let good = case("features", "arrays/sampler-2-varying-frag");
    let faults = [
        ("/shaders", json!([]), "no shader"),
        ("/shaders/0/stage", json!("mesh"), "mesh"),
        ("/shaders/0/dksh", json!("!"), "base64"),
        ("/shaders/0/dksh", json!("AAAA"), "malformed"),
        ("/shaders/1/banks/2", json!("absent"), "absent"),
        ("/buffers/indices/size", json!(u64::MAX), "more than"),
        ("/textures/r0/size", json!([9, 8, 1]), "bytes of data"),
        ("/textures/r0/format", json!("R7_UNORM"), "R7_UNORM"),
        ("/target/size", json!([0, 8]), "no pixel"),
        ("/target", Value::Null, "target"),
        ("/steps/0/offset", json!(1020), "overrun"),
        ("/steps/1/topology", json!("QUADS"), "QUADS"),
        ("/steps/1", json!({ "op": "dispatch", "groups": [1, 1, 1] }), "compute shader"),
        ("/steps/2/attachment", json!(3), "attachment 3"),
        ("/steps/2/data", json!("AAAA"), "3 bytes"),
        ("/steps/2", json!({ "op": "expect_rect", "rect": [7, 0, 2, 1], "color": [], "tolerance": [] }), "not inside"),
        ("/steps/2", json!({ "op": "expect_image", "data": "", "outlyers": 1 }), "outlyers"),
    ];
    let faulty = faults.iter().map(|(pointer, value, _)| {
        let mut case = good.clone();
        *case.pointer_mut(pointer).unwrap() = value.clone();
        case
    });
    let cases: Vec<_> = faulty.chain([good.clone()]).collect();
    let folder = tempdir().unwrap();
    let report = Vkiln::on("lavapipe", "play").arg(capture(folder.path(), &cases)).fails();
    let failed = problems(&report["failed"]);
    assert_eq!((failed.len(), &report["passed"]), (faults.len(), &json!(1)), "{report:#}");
    for ((_, reason), (pointer, _, words)) in failed.iter().zip(&faults) {
        assert!(reason.contains(words), "{pointer}: {reason}");
    }
}

/// Every place in `value`, as a JSON pointer.
fn places(value: &Value, path: String, found: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(i, item)| places(item, format!("{path}/{i}"), found))
        }
        Value::Object(members) => members.iter().for_each(|(key, item)| places(item, format!("{path}/{key}"), found)),
        _ => found.push(path),
    }
}

#[test]
fn no_changed_number_crashes_the_player_or_misuses_vulkan() {
    let mut random = fastrand::Rng::with_seed(1);
    let numbers = [0, 1, 2, 3, 7, 31, 255, 4096, 65_535, u32::MAX.into(), u64::MAX];
    let mut cases = Vec::new();
    for good in [case("game", "ui/000"), case("features", "arrays/image-buffer-8-varying-comp")] {
        let mut found = Vec::new();
        places(&good, String::new(), &mut found);
        // These only make the GPU slow.
        found.retain(|place| !["/count", "/instances", "/groups"].iter().any(|member| place.contains(member)));
        found.retain(|place| good.pointer(place).unwrap().is_number());
        for _ in 0..60 {
            let (mut case, place) = (good.clone(), random.choice(&found).unwrap());
            let number = random.choice(numbers).unwrap();
            *case.pointer_mut(place).unwrap() = json!(number);
            case["name"] = json!(format!("{place} = {number}"));
            cases.push(case);
        }
    }
    let folder = tempdir().unwrap();
    let (_, report) = Vkiln::on("lavapipe", "play").arg(capture(folder.path(), &cases)).run();
    assert_eq!(report["cases"], cases.len());
    for (name, reason) in problems(&report["failed"]) {
        assert!(!reason.contains("process") && !reason.contains("validation"), "{name}: {reason}");
    }
}

#[test]
fn a_torn_file_plays_its_whole_cases() {
    let folder = tempdir().unwrap();
    let (path, bytes) = (folder.path().join("torn.jsonl.zst"), std::fs::read(pack("game")).unwrap());
    std::fs::write(&path, &bytes[..bytes.len() / 8]).unwrap();
    let report = Vkiln::on("radv", "play --no-draw").arg(path).fails();
    assert!(matches!(problems(&report["failed"])[..], [(name, _)] if name.starts_with("line ")), "{report:#}");
    assert!(report["passed"].as_u64() > Some(2));
}

#[test]
fn what_is_no_capture_is_refused() {
    assert!(Vkiln::without_gpu("play absent.jsonl").error().contains("absent.jsonl"));
    assert!(Vkiln::without_gpu("play").arg(crate::support::VKILN).error().contains("not a capture"));
    assert!(Vkiln::without_gpu("play --only absent").arg(pack("game")).error().contains("no case"));
}

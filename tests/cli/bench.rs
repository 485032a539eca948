//! The benchmark, on a title so small that only the shape of its report means anything.

use std::fs;

use serde_json::Value;
use tempfile::tempdir;

use crate::support::{Vkiln, pack};

/// What each row measures, without its scale and style.
fn measured(report: &Value) -> Vec<&str> {
    let rows = report["measures"].as_array().unwrap().iter().inspect(|row| {
        let [ours, baseline, ratio, target] =
            ["ours", "baseline", "ratio", "target"].map(|member| row[member].as_f64().unwrap());
        assert!(ours > 0.0 && (ratio * baseline / ours - 1.0).abs() < 1e-9, "{row}");
        assert_eq!(row["met"], ratio <= target, "{row}");
    });
    rows.map(|row| row["name"].as_str().unwrap().split('/').next().unwrap()).collect()
}

#[test]
fn both_sides_play_a_title_and_the_frames_are_charted() {
    let folder = tempdir().unwrap();
    let chart = folder.path().join("frames.svg");
    let bench = Vkiln::on("radv", "bench --no-draw --only ui/0 --style dynamic");
    let report = bench.words("--measure disk,second-play,first-play --chart").arg(&chart).arg(pack("game")).succeeds();
    assert_eq!(measured(&report), ["first_play", "second_play", "disk"]);
    assert!(report["measures"][1]["note"].as_str().unwrap().contains(" 0 translated, 0 compiled"), "{report:#}");
    let chart = fs::read_to_string(chart).unwrap();
    assert!(chart.contains("emulator-style cache, first play") && chart.contains("vkiln, second play"));
}

#[test]
fn a_warm_start_is_held_against_the_emulator_and_the_floor() {
    let bench = Vkiln::on("radv", "bench --no-draw --only ui/0 --baseline-device --measure warm-start,memory");
    assert_eq!(measured(&bench.arg(pack("game")).succeeds()), ["warm_start", "warm_floor", "memory"]);
}

#[test]
fn draws_are_timed_on_the_gpu() {
    let report = Vkiln::on("lavapipe", "bench --only ui/00 --measure gpu-time").arg(pack("game")).succeeds();
    assert_eq!(measured(&report), ["gpu_time"]);
}

#[test]
fn a_capture_without_draws_is_refused() {
    let message = Vkiln::on("radv", "bench --no-draw --only warp/").arg(pack("nvcc")).error();
    assert!(message.contains("no draw with a vertex and a fragment shader"), "{message}");
}

/// Sizes do not depend on the machine, so this target can be a test.
#[test]
fn stored_modules_take_under_half_of_what_fossilize_needs() {
    let report = Vkiln::on("radv", "bench --no-draw --measure disk").arg(pack("game")).succeeds();
    assert_eq!(report["measures"][0]["met"], true, "{report:#}");
}

//! A second process on the same folder.

use tempfile::tempdir;

use crate::support::{Vkiln, pack};

#[test]
fn a_second_play_translates_nothing_and_draws_the_same() {
    let folder = tempdir().unwrap();
    let cache = folder.path().join("my cachés/ゲーム");
    let play = || Vkiln::on("lavapipe", "play --only /000").arg(pack("game")).cache(&cache).passes();
    assert!(play()["translated"].as_u64() > Some(0));
    assert_eq!(play()["translated"], 0);
}

#[test]
fn a_driver_with_real_data_compiles_nothing_the_second_time() {
    for options in ["--form maxwell", "--form spirv --render-pass", "--baseline-device"] {
        let folder = tempdir().unwrap();
        let play =
            || Vkiln::on("radv", "play --no-draw").words(options).arg(pack("game")).cache(folder.path()).passes();
        let cold = play();
        assert!(cold["compiled"].as_u64() > Some(50), "{options}: {cold}");

        let device = if options == "--baseline-device" { options } else { "" };
        let warmed = Vkiln::on("radv", "warm").words(device).cache(folder.path()).succeeds();
        assert!(warmed["ready_ms"].as_f64() > Some(0.0));
        for report in [warmed, play()] {
            assert_eq!([&report["translated"], &report["compiled"]], [0, 0], "{options}: {report}");
            assert_eq!(report["pipelines"], cold["pipelines"], "{options}");
        }
    }
}

#[test]
fn warming_needs_a_cache() {
    assert!(Vkiln::without_gpu("warm --cache absent").error().contains("no cache at absent"));
}

#[test]
fn recipes_that_need_what_the_device_lacks_are_unsupported_and_no_failure() {
    let folder = tempdir().unwrap();
    Vkiln::on("radv", "play --no-draw --only ui/00").arg(pack("game")).cache(folder.path()).passes();
    let report = Vkiln::on("radv", "warm --baseline-device").cache(folder.path()).succeeds();
    assert!(report["recipes"].as_u64() > Some(0) && report["failed"] == 0, "{report:#}");
    assert_eq!(report["unsupported"], report["recipes"]);
}

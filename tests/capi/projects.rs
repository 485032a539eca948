//! Builds and runs the C++ example and the C and C++ tests beside this file.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use crate::ROOT;

const TMP: &str = env!("CARGO_TARGET_TMPDIR");

/// What the command prints. The validation layer prints there too.
#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}: {}\n{text}", output.status);
    text
}

fn cmake(arguments: &[&str]) {
    output(Command::new("cmake").args(arguments));
}

/// The folder of the programs, built against an installed vkiln.
static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let [library, prefix, hosts] = ["library", "prefix", "hosts"].map(|name| format!("{TMP}/capi/{name}"));
    _ = fs::remove_dir_all(format!("{TMP}/capi"));
    // The profile, the features and the folder of this test, so that its dependencies serve.
    let target = format!("-DVKILN_TARGET_DIR={}", Path::new(TMP).parent().unwrap().display());
    cmake(&["-S", ROOT, "-B", &library, "-DVKILN_PROFILE=dev", "-DVKILN_FEATURES=capi,cli", &target]);
    cmake(&["--build", &library]);
    cmake(&["--install", &library, "--prefix", &prefix]);
    cmake(&["-S", &format!("{ROOT}/tests/capi"), "-B", &hosts, &format!("-DCMAKE_PREFIX_PATH={prefix}")]);
    cmake(&["--build", &hosts, "--parallel", "2"]);
    hosts.into()
});

fn validated(program: &str) -> Command {
    let mut command = Command::new(format!("{ROOT}/scripts/with-driver"));
    command.args(["lavapipe", "--validate"]).arg(BUILT.join(program));
    command.env("VK_KHRONOS_VALIDATION_REPORT_FLAGS", "error,warn,perf");
    command
}

#[test]
fn the_example_draws_exits_and_draws_again_warm() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path().join("Zoë's cache/ゼルダ 2");
    let pixels = "1001 with k = 00 draws ff0000ff\n0k01 with k = 40 draws ff004000\n0k01 with k = c0 draws ff00c000\n";
    let run = || {
        let text = output(validated("example/emulator").arg(&folder));
        text.strip_prefix(pixels).unwrap_or_else(|| panic!("{text}")).to_owned()
    };
    // The guess at registration may or may not have been translated.
    let cold = run();
    assert!(["translated 3, waited for ", "translated 4, waited for "].iter().any(|it| cold.starts_with(it)), "{cold}");
    assert!(fs::read_dir(&folder).unwrap().count() > 0);
    assert_eq!(run(), "translated 0, waited for 0\n");
}

#[test]
fn plain_c_links_through_pkg_config() {
    assert_eq!(output(&mut validated("plain")), format!("{}\n", env!("CARGO_PKG_VERSION")));
}

/// Each name is a function of the C++ tests.
macro_rules! in_cpp {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            let folder = tempfile::tempdir().unwrap();
            let text = output(validated("tests").args([stringify!($name), ROOT]).current_dir(&folder));
            assert_eq!(text, "passed\n");
        }
    )*};
}

in_cpp! {
    one_state_over_zeros_and_over_ones_compiles_once
    what_is_not_modelled_is_refused_by_name
    wrong_sizes_numbers_and_nulls_are_errors
    a_key_keeps_its_static_values
    a_key_keeps_the_static_values_that_it_inherits
    a_pipeline_that_discards_needs_no_viewport
    a_skipped_draw_leaves_no_stale_static_value
    a_hosts_modules_and_layout_draw_and_dispatch
    a_translator_asks_fails_and_leaves_metadata
    a_miss_skips_times_out_falls_back_or_takes_a_ticket
    maxwell_code_says_what_to_bind
    settings_and_folders_take_any_letters
    a_device_gets_our_features_beside_its_own
    older_versions_link_and_set_state_through_extensions
    a_plain_device_refuses_what_it_lacks
    a_feature_without_its_extension_is_not_used
    an_extension_stands_for_its_feature
    vulkan_1_4_has_its_features_in_one_structure
}

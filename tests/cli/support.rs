//! Runs the command and reads its report.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

pub const VKILN: &str = env!("CARGO_BIN_EXE_vkiln");

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A pack of the project's own.
pub fn pack(name: &str) -> PathBuf {
    in_project(&format!("tests/packs/{name}.jsonl.zst"))
}

/// The cases of one of the project's packs.
pub fn cases(name: &str) -> Vec<Value> {
    let text = zstd::decode_all(std::fs::File::open(pack(name)).unwrap()).unwrap();
    serde_json::Deserializer::from_slice(&text).into_iter().map(Result::unwrap).collect()
}

pub fn case(pack: &str, name: &str) -> Value {
    cases(pack).into_iter().find(|case| case["name"] == name).unwrap_or_else(|| panic!("{pack} has no case {name}"))
}

/// Writes a capture into `folder`.
pub fn capture(folder: &Path, cases: &[Value]) -> PathBuf {
    let path = folder.join("capture.jsonl");
    std::fs::write(&path, cases.iter().map(|case| format!("{case}\n")).collect::<String>()).unwrap();
    path
}

/// One run of the command, with `--json`.
pub struct Vkiln(pub Command);

impl Vkiln {
    /// A run that has no GPU.
    pub fn without_gpu(words: &str) -> Self {
        let mut command = Command::new(VKILN);
        command.env("VK_DRIVER_FILES", "none");
        Self(command).words("--json").words(words)
    }

    /// A run on `driver`, under the validation layer.
    pub fn on(driver: &str, words: &str) -> Self {
        let mut command = Command::new(in_project("scripts/with-driver"));
        // Each pipeline draws a few pixels, and LLVM's optimiser would be half of lavapipe's time.
        command.env("GALLIVM_PERF", "nopt");
        Self(command).arg(driver).arg(VKILN).words("--json").words(words).words("--validate")
    }

    pub fn words(mut self, words: &str) -> Self {
        self.0.args(words.split_whitespace());
        self
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.0.arg(argument);
        self
    }

    pub fn cache(self, folder: &Path) -> Self {
        self.arg("--cache").arg(folder)
    }

    /// Whether the exit status was 0, and the one object on standard output.
    pub fn run(mut self) -> (bool, Value) {
        let output = self.0.output().unwrap();
        eprint!("{}", String::from_utf8_lossy(&output.stderr));
        assert!(matches!(output.status.code(), Some(0 | 1)), "{:?} ended with {}", self.0, output.status);
        (output.status.success(), serde_json::from_slice(&output.stdout).expect("one JSON object"))
    }

    pub fn succeeds(self) -> Value {
        let (success, report) = self.run();
        assert!(success, "{report:#}");
        report
    }

    pub fn fails(self) -> Value {
        let (success, report) = self.run();
        assert!(!success, "{report:#}");
        report
    }

    /// The report of a `play` in which every case passed.
    pub fn passes(self) -> Value {
        let report = self.succeeds();
        assert_eq!(report["passed"], report["cases"], "{report:#}");
        report
    }

    /// The message of a run that could not do its work at all.
    pub fn error(self) -> String {
        self.fails()["error"].as_str().expect("an error").into()
    }
}

/// The name and the reason of each entry in a list of problems.
pub fn problems(list: &Value) -> Vec<(&str, &str)> {
    let entries = list.as_array().expect("a list").iter();
    entries.map(|entry| (entry["name"].as_str().unwrap(), entry["reason"].as_str().unwrap())).collect()
}

/// Has a current `spirv-val` check every `.spv` file in `folder`.
#[track_caller]
pub fn validate_folder(folder: &Path) {
    assert!(folder.read_dir().unwrap().any(|file| file.unwrap().path().extension() == Some("spv".as_ref())));
    let mut validator = Command::new(in_project("scripts/with-driver"));
    let output = validator.args(["lavapipe", "spirv-val", "--target-env", "vulkan1.3"]).arg(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

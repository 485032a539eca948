//! Tests of the store through its own interface, on real folders.

mod basics;
mod damage;
mod folders;
mod growth;
mod processes;
mod sharing;

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
    thread,
};

use parking_lot::Mutex;

use super::*;

const TRANSLATOR: Owner = Owner { family: Id([1; 16]), version: Id([2; 16]) };
const DRIVER: Owner = Owner { family: Id([3; 16]), version: Id([4; 16]) };

fn open(path: &Path) -> Store {
    Store::open(path, |problem| panic!("{problem}")).unwrap()
}

fn open_noting(path: &Path) -> (Store, Arc<Mutex<Vec<StoreError>>>) {
    let problems = Arc::<Mutex<Vec<_>>>::default();
    let noted = problems.clone();
    (Store::open(path, move |problem| noted.lock().push(problem)).unwrap(), problems)
}

/// Bytes that have much in common with those of any other seed, as shaders do.
fn text(seed: u64, words: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let phrase = |number| {
        let mut random = fastrand::Rng::with_seed(number);
        std::iter::repeat_with(move || random.u8(..)).take(16)
    };
    let phrases = std::iter::repeat_with(|| random.u64(..24)).flat_map(phrase);
    seed.to_le_bytes().into_iter().chain(phrases).take(4 * words).collect()
}

/// The records of one pipeline, each after those that it refers to. Neighbouring numbers share some.
fn pipeline(number: u64) -> Vec<Record> {
    let shader = number / 2;
    let code = Record::content(Kind::Code, &[], text(shader, 20 + shader as usize % 90));
    let program = Record::content(Kind::Part, &[code.key], text(shader, 4 + shader as usize % 70));
    let state = Record::content(Kind::Part, &[], text(number % 7, 3));
    let recipe = Record::content(Kind::Recipe, &[program.key, state.key], vec![]);
    let spirv = Record::content(Kind::Spirv, &[], text(shader, 150));
    let translation = Record::keyed(Kind::Translation, code.key, &[spirv.key], text(shader, 30));
    let segment = Record::content(Kind::Segment, &[], text(number / 16, 400));
    let placement = Record::keyed(Kind::Placement, recipe.key, &[segment.key], vec![number as u8]);
    vec![code, program, state, recipe, spirv, translation, segment, placement]
}

fn recipe(number: u64) -> Record {
    pipeline(number).swap_remove(3)
}

fn put_pipelines(store: &Store, numbers: impl IntoIterator<Item = u64>) {
    for record in numbers.into_iter().flat_map(pipeline) {
        let owner = if record.kind.tier() == Tier::Driver { DRIVER } else { TRANSLATOR };
        store.put(record, Some(owner));
    }
}

#[track_caller]
fn assert_holds(store: &Store, numbers: impl IntoIterator<Item = u64>) {
    for record in numbers.into_iter().flat_map(pipeline) {
        assert_eq!(store.get_all(record.kind, record.key), [record]);
    }
}

fn recipes(numbers: impl IntoIterator<Item = u64>) -> Vec<Record> {
    numbers.into_iter().map(recipe).collect()
}

/// Every file under `folder`, by its path from there.
fn snapshot(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        match fs::read(entry.path()) {
            Ok(bytes) => files.extend([(name, bytes)]),
            Err(_) => files.extend(snapshot(&entry.path()).into_iter().map(|(path, bytes)| (name.join(path), bytes))),
        }
    }
    files
}

fn restore(files: &BTreeMap<PathBuf, Vec<u8>>) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, bytes) in files {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

fn pack_paths(folder: &Path, tier: Tier) -> Vec<PathBuf> {
    let folder = Folder::open(folder).unwrap();
    folder.packs(tier).iter().map(|name| folder.pack(name)).collect()
}

#[track_caller]
fn assert_sound(folder: &Path) {
    let found = verify(folder).unwrap();
    assert!(found.damage.is_empty(), "{:?}", found.damage);
}

/// Waits for what a background thread will do. The limit only turns a hang into a failure.
#[track_caller]
fn eventually(mut done: impl FnMut() -> bool) {
    assert!((0..6000).any(|_| done() || (thread::sleep(Duration::from_millis(10)), false).1), "it never happened");
}

/// Runs the calling test again in another process, behind `wrapper`, where [`child_job`] gives it these arguments.
fn child(wrapper: &[&str], folder: &Path, number: u64) -> Command {
    let mut line = wrapper.iter().map(PathBuf::from).chain([env::current_exe().unwrap()]);
    let mut command = Command::new(line.next().unwrap());
    command.args(line).args(["--exact", "--nocapture", thread::current().name().unwrap()]);
    command.env("VKILN_TEST_FOLDER", folder).env("VKILN_TEST_NUMBER", number.to_string()).stdout(Stdio::piped());
    command
}

fn child_job() -> Option<(PathBuf, u64)> {
    Some((env::var_os("VKILN_TEST_FOLDER")?.into(), env::var("VKILN_TEST_NUMBER").unwrap().parse().unwrap()))
}

#[track_caller]
fn assert_passes(child: std::process::Child) {
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && text.contains("1 passed"), "{text}");
}

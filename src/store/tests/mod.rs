//! Tests of the store through its own interface, on real folders.

mod basics;

use std::{path::Path, sync::Arc};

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

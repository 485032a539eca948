//! What is put comes back.

use super::*;

#[test]
fn records_are_seen_at_once_after_a_flush_and_by_the_next_run() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(folder.path());
    put_pipelines(&store, 0..500);
    assert_holds(&store, 0..500);
    store.flush().unwrap();
    assert_eq!(store.shared.pending.bytes(), 0);
    assert_holds(&store, 0..500);
    assert_holds(&open(folder.path()), 0..500);
    drop(store);

    let store = open(folder.path());
    assert_holds(&store, 0..500);
    assert_eq!(store.recipe_count(), 500);
    assert_eq!(store.recipes(usize::MAX).collect::<Vec<_>>(), recipes(0..500));
    assert_eq!(store.recipes_after(recipe(7).key, 3), recipes(8..11));
    assert!(!store.contains(Kind::Recipe, recipe(500).key));
    assert!(!store.contains(Kind::Part, recipe(0).key));
}

#[test]
fn payloads_of_every_length_and_any_number_of_references_come_back() {
    let folder = tempfile::tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut records = Vec::<Record>::new();
    for length in 0..300 {
        for kind in &Kind::ALL[..7] {
            let count = [0, 1, 6, 7, 8, MAX_REFS][random.usize(..6)].min(records.len());
            let refs: Vec<_> = records.iter().rev().take(count).map(|record| record.key).collect();
            let payload = (0..length).map(|_| random.u8(..if length % 2 == 0 { 2 } else { 255 })).collect();
            records.push(Record::content(*kind, &refs, payload));
        }
    }
    let store = open(folder.path());
    records.iter().for_each(|record| store.put(record.clone(), None));
    drop(store);
    let store = open(folder.path());
    for record in records {
        assert_eq!(store.get(record.kind, record.key), Some(record));
    }
}

#[test]
fn a_record_past_the_limits_is_refused_with_the_reason() {
    let folder = tempfile::tempdir().unwrap();
    let (store, problems) = open_noting(folder.path());
    let record = Record::content(Kind::Part, &[Id([0; 16]); MAX_REFS + 1], vec![]);
    store.put(record.clone(), None);
    assert!(!store.contains(record.kind, record.key));
    assert!(matches!(problems.lock()[..], [StoreError::TooLarge { references: 256, .. }]));
}

#[test]
fn a_given_key_keeps_each_different_value() {
    let folder = tempfile::tempdir().unwrap();
    let value = |byte| Record::keyed(Kind::Translation, Id([9; 16]), &[], vec![byte]);
    for bytes in [[1, 2, 1], [2, 3, 3]] {
        let store = open(folder.path());
        bytes.into_iter().for_each(|byte| store.put(value(byte), Some(TRANSLATOR)));
    }
    let mut found = open(folder.path()).get_all(Kind::Translation, Id([9; 16]));
    found.sort_by_key(|record| record.payload[0]);
    assert_eq!(found, [1, 2, 3].map(value));
}

#[test]
fn past_capacity_the_latest_run_comes_first_in_the_order_it_was_played() {
    let folder = tempfile::tempdir().unwrap();
    put_pipelines(&open(folder.path()), 0..8);
    for run in [[2, 5, 2, 3], [6, 3, 99, 1]] {
        let store = open(folder.path());
        run.into_iter().for_each(|number| store.touch(recipe(number).key));
    }
    let store = open(folder.path());
    assert_eq!(store.recipes(4).collect::<Vec<_>>(), recipes([6, 3, 1, 2, 5, 0, 4, 7]));
    assert_eq!(store.recipes(8).collect::<Vec<_>>(), recipes(0..8));
}

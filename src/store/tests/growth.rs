//! A folder stays small without being asked.

use super::*;

fn translation(version: u8) -> (Record, Record, Owner) {
    let spirv = Record::content(Kind::Spirv, &[], text(1, 100));
    let translation = Record::keyed(Kind::Translation, Id([version; 16]), &[spirv.key], vec![version]);
    (spirv, translation, Owner { version: Id([version; 16]), ..TRANSLATOR })
}

fn segment(gpu: u8) -> (Record, Owner) {
    (Record::content(Kind::Segment, &[], vec![gpu; 1000]), Owner { family: Id([gpu; 16]), ..DRIVER })
}

#[test]
fn what_is_stored_is_not_stored_again() {
    let folder = tempfile::tempdir().unwrap();
    put_pipelines(&open(folder.path()), 0..100);
    let before = snapshot(folder.path());
    put_pipelines(&open(folder.path()), 0..100);
    assert_eq!(snapshot(folder.path()), before);
}

#[test]
fn many_short_runs_leave_few_packs_and_the_same_orders() {
    let folder = tempfile::tempdir().unwrap();
    for run in 0..24 {
        let store = open(folder.path());
        put_pipelines(&store, 2 * run..2 * run + 2);
        [0, 2 * run].into_iter().for_each(|number| store.touch(recipe(number).key));
    }
    // A close gives upkeep little time, which a busy machine may have used up.
    eventually(|| {
        drop(open(folder.path()));
        Tier::ALL.iter().all(|&tier| pack_paths(folder.path(), tier).len() <= 4)
    });
    let store = open(folder.path());
    assert_holds(&store, 0..48);
    assert_eq!(store.recipes(48).collect::<Vec<_>>(), recipes(0..48));
    assert_eq!(store.recipes(4).take(4).collect::<Vec<_>>(), recipes([0, 46, 44, 42]));
}

#[test]
fn a_long_run_merges_large_packs_and_learns_what_followed_what() {
    let folder = tempfile::tempdir().unwrap();
    let runs = [0, 1, 2, 3].map(|run| (open(folder.path()), run));
    for (store, run) in &runs {
        put_pipelines(store, 30 * run..30 * run + 30);
        [9, 2, 7].into_iter().for_each(|number| store.touch(recipe(number).key));
        store.flush().unwrap();
    }
    // As four crashes would leave it: no tables and no index.
    let crashed = restore(&snapshot(folder.path()));
    let store = open(crashed.path());
    eventually(|| Tier::ALL.iter().all(|&tier| store.shared.catalog().packs(tier).len() == 1));
    assert_holds(&store, 0..120);
    assert_eq!(store.recipe_count(), 120);
    assert_eq!(store.recipes_after(recipe(9).key, 5), recipes([2, 7]));
    assert_eq!(store.recipes_after(recipe(20).key, 2), recipes([21, 22]));
}

#[test]
fn a_new_version_replaces_the_data_of_the_old() {
    let folder = tempfile::tempdir().unwrap();
    for version in 1..=3 {
        let (spirv, translation, owner) = translation(version);
        let store = open(folder.path());
        [spirv, translation].into_iter().for_each(|record| store.put(record, Some(owner)));
    }
    assert_eq!(pack_paths(folder.path(), Tier::Spirv).len(), 1);
    let store = open(folder.path());
    let stored = |record: Record| store.contains(record.kind, record.key);
    assert_eq!([1, 2, 3].map(|version| stored(translation(version).1)), [false, false, true]);
    assert!(stored(translation(3).0), "the module that all versions share stays");
}

#[test]
fn old_versions_that_are_still_read_stay_until_their_successors_are_large() {
    let folder = tempfile::tempdir().unwrap();
    let first = segment(1).0;
    for (version, bytes) in (1..).zip([1000, 9, 9, 900, 900, 900]) {
        let store = open(folder.path());
        assert_eq!(store.shared.catalog().all().count(), usize::from(version) - 1);
        store.shared.catalog().all().for_each(|pack| pack.note_use());
        let owner = Owner { version: Id([version; 16]), ..DRIVER };
        store.put(Record::content(Kind::Segment, &[], vec![version; bytes]), Some(owner));
    }
    assert!(!open(folder.path()).contains(first.kind, first.key));
}

#[test]
fn each_gpu_keeps_its_data_until_it_has_long_been_unused() {
    let folder = tempfile::tempdir().unwrap();
    for (record, owner) in [1, 2, 3].map(segment) {
        open(folder.path()).put(record, Some(owner));
    }
    let run_on = |gpu| open(folder.path()).contains(Kind::Segment, segment(gpu).0.key);
    assert_eq!([1, 2, 3, 1, 2].map(run_on), [true; 5]);

    for path in pack_paths(folder.path(), Tier::Driver) {
        let long_ago = std::time::SystemTime::now() - Duration::from_secs(100 * 24 * 60 * 60);
        fs::File::options().write(true).open(path).unwrap().set_modified(long_ago).unwrap();
    }
    drop(open(folder.path()));
    assert_eq!(pack_paths(folder.path(), Tier::Driver).len(), 3, "not playing at all ages nothing");
    assert_eq!([2, 1, 3, 2].map(run_on), [true, false, false, true]);
}

#[test]
fn gc_drops_unreachable_derived_data_and_no_guest_record() {
    let folder = tempfile::tempdir().unwrap();
    let orphan = segment(1).0;
    let dangling = Record::keyed(Kind::Placement, Id([7; 16]), &[Id([8; 16])], vec![]);
    let waiting = Record::content(Kind::Recipe, &[Id([8; 16])], vec![]);
    let store = open(folder.path());
    put_pipelines(&store, 0..200);
    [&orphan, &dangling, &waiting].into_iter().for_each(|record| store.put(record.clone(), Some(DRIVER)));
    drop(store);
    assert_eq!(verify(folder.path()).unwrap().incomplete, 2);

    let collected = gc(folder.path()).unwrap();
    assert!(collected.bytes_after < collected.bytes_before);
    let stats = stats(folder.path()).unwrap();
    assert_eq!((stats.bytes, stats.recipes, stats.kinds["spirv"].records), (collected.bytes_after, 201, 100));
    let in_packs = stats.kinds.values().map(|kind| kind.bytes).sum::<u64>() + (stats.packs * pack::HEADER.len()) as u64;
    assert_eq!(in_packs + stats.index_bytes, stats.bytes);
    let store = open(folder.path());
    assert_holds(&store, 0..200);
    assert_eq!([orphan, dangling, waiting].map(|record| store.contains(record.kind, record.key)), [false, false, true]);
}

//! Flipped bytes, cut files and lost power.

use rustc_hash::FxHashSet;

use super::*;
use crate::store::{catalog::Catalog, index::Index};

const PIPELINES: u64 = 160;

/// Two runs, so that some references cross packs, with dictionaries, a usage log and a sled index.
fn played() -> BTreeMap<PathBuf, Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    for numbers in [0..PIPELINES - 21, PIPELINES - 21..PIPELINES] {
        let store = open(folder.path());
        put_pipelines(&store, numbers.clone());
        numbers.for_each(|number| store.touch(recipe(number).key));
    }
    let files = snapshot(folder.path());
    assert!(files.contains_key(Path::new("index/sled.seal")));
    files
}

/// The records that are gone. Any that is not must be right.
fn lost(store: &Store, all: &[Record]) -> Vec<Record> {
    let gone = |record: &&Record| store.get(record.kind, record.key).inspect(|it| assert_eq!(it, *record)).is_none();
    all.iter().filter(gone).cloned().collect()
}

fn all_records() -> Vec<Record> {
    let mut seen = FxHashSet::default();
    (0..PIPELINES).flat_map(pipeline).filter(|record| seen.insert((record.kind, record.key))).collect()
}

/// Playing again brings everything back, and leaves a folder that `gc` makes sound.
fn assert_heals(store: Store, folder: &Path) {
    put_pipelines(&store, 0..PIPELINES);
    drop(store);
    gc(folder).unwrap();
    assert_sound(folder);
    assert_holds(&open(folder), 0..PIPELINES);
}

/// Each file with any bytes in turn, `rounds` times in all.
fn victims(files: &BTreeMap<PathBuf, Vec<u8>>, rounds: usize) -> impl Iterator<Item = (usize, &PathBuf)> {
    let weight = |path: &Path| if path.extension().is_some_and(|it| it == "pack") { 3 } else { 1 };
    let paths = files.iter().filter(|(_, bytes)| !bytes.is_empty()).map(|(path, _)| path);
    paths.flat_map(move |path| std::iter::repeat_n(path, weight(path))).cycle().take(rounds).enumerate()
}

#[test]
fn a_flipped_byte_loses_one_record_and_its_dependants() {
    let (files, all) = (played(), all_records());
    let mut random = fastrand::Rng::with_seed(5);
    for (round, path) in victims(&files, 150) {
        let mut files = files.clone();
        let offset = random.usize(..files[path].len());
        files.get_mut(path).unwrap()[offset] ^= random.u8(1..);
        let folder = restore(&files);
        let case = format!("{} at {offset}", path.display());
        assert!(!verify(folder.path()).unwrap().damage.is_empty(), "{case}");
        assert_eq!(snapshot(folder.path()), files, "verify changes nothing");

        let (store, problems) = open_noting(folder.path());
        let lost = lost(&store, &all);
        let depends =
            |record: &Record| lost.iter().any(|it| it.kind.is_content_addressed() && record.refs.contains(&it.key));
        assert!(lost.iter().filter(|record| !depends(record)).count() <= 1, "{case}");
        assert!(lost.is_empty() || path.extension().unwrap() == "pack", "{case}");
        assert!(lost.is_empty() || matches!(problems.lock()[..], [StoreError::Damaged { .. }]), "{case}");
        let lost_recipes = lost.iter().filter(|record| record.kind == Kind::Recipe).count();
        assert_eq!(store.recipes(round % 2 * 1000).count() + lost_recipes, PIPELINES as usize, "{case}");
        if round % 5 == 0 {
            assert_heals(store, folder.path());
        }
    }
}

/// Gives `check` each offset of a pack, and what the folder holds while a bit is flipped there.
fn flip_each_byte(pack: &Path, check: impl Fn(usize, &Catalog)) {
    let folder = Folder::open(pack.ancestors().nth(2).unwrap()).unwrap();
    let whole = fs::read(pack).unwrap();
    for offset in 0..whole.len() {
        let mut bytes = whole.clone();
        bytes[offset] ^= 1 << (offset % 8);
        fs::write(pack, bytes).unwrap();
        check(offset, &Shared::open(folder.clone(), Arc::new(drop)).catalog());
    }
    fs::write(pack, whole).unwrap();
}

#[test]
fn without_tables_the_records_after_any_flipped_byte_are_found() {
    let folder = tempfile::tempdir().unwrap();
    let records =
        [0, 254, 255, 3, 700, 1].map(|length| Record::content(Kind::Segment, &[], vec![length as u8; length]));
    let store = open(folder.path());
    records.iter().for_each(|record| store.put(record.clone(), Some(DRIVER)));
    drop(store);
    fs::remove_dir_all(folder.path().join("index")).unwrap();
    let path = pack_paths(folder.path(), Tier::Driver).remove(0);
    flip_each_byte(&path, |offset, catalog| {
        let found = records.iter().filter(|record| catalog.find(record.kind, record.key).eq([(*record).clone()]));
        assert_eq!(found.count(), records.len() - usize::from(offset >= pack::HEADER.len()), "at {offset}");
    });
}

#[test]
fn either_copy_of_a_dictionary_is_enough() {
    let files = played();
    let original = restore(&files);
    let catalog = open(original.path()).shared.catalog();
    let mut dictionaries = 0;
    for pack in catalog.all() {
        for frame in pack.frames(0).filter(|frame| frame.tag.kind == Kind::Dictionary) {
            let mut files = files.clone();
            files.get_mut(pack.path().strip_prefix(original.path()).unwrap()).unwrap()[frame.range().end - 9] ^= 1;
            assert_holds(&open_noting(restore(&files).path()).0, 0..PIPELINES);
            dictionaries += 1;
        }
    }
    assert_eq!(dictionaries, 2 * pack::Builder::TRAINED.len());
}

#[test]
fn what_many_share_outlives_any_flipped_byte_in_any_pack_and_after_a_merge() {
    let code = [text(0, 4), text(1, 90)].map(|bytes| Record::content(Kind::Code, &[], bytes));
    let state = Record::content(Kind::Part, &[], vec![1]);
    let old_state = Record::content(Kind::Part, &[], vec![2]);
    let mut all = [&code[..], std::slice::from_ref(&state)].concat();
    for number in 0..8 {
        let program = Record::content(Kind::Part, &code.each_ref().map(|it| it.key), vec![number]);
        let recipe = Record::content(Kind::Recipe, &[program.key, state.key, old_state.key], vec![]);
        all.extend([program, recipe]);
    }
    let folder = tempfile::tempdir().unwrap();
    for run in [std::slice::from_ref(&old_state), &all] {
        let store = open(folder.path());
        run.iter().for_each(|record| store.put(record.clone(), None));
    }
    all.push(old_state);
    for tabled in [false, true] {
        match tabled {
            false => fs::remove_dir_all(folder.path().join("index")).unwrap(),
            true => assert_eq!(gc(folder.path()).unwrap().packs_after, 1),
        }
        assert_eq!(stats(folder.path()).unwrap().kinds["code"].records, 4);
        for path in pack_paths(folder.path(), Tier::Guest) {
            flip_each_byte(&path, |offset, catalog| {
                let lost: Vec<_> = all.iter().filter(|it| !catalog.holds(it, None)).collect();
                assert!(lost.len() <= 2 && lost.iter().all(|it| !it.refs.is_empty()), "at {offset}: {lost:?}");
            });
        }
    }
}

#[test]
fn a_cut_file_loses_only_its_tail() {
    let (files, all) = (played(), all_records());
    let original = restore(&files);
    let catalog = open(original.path()).shared.catalog();
    let mut random = fastrand::Rng::with_seed(6);
    for (round, path) in victims(&files, 75) {
        let mut files = files.clone();
        let length = if round % 7 == 0 { 0 } else { random.usize(..files[path].len()) };
        files.get_mut(path).unwrap().truncate(length);
        let folder = restore(&files);
        assert!(!verify(folder.path()).unwrap().damage.is_empty(), "{} to {length}", path.display());

        let kept = catalog.all().flat_map(|pack| {
            let end = if pack.path().ends_with(path) { length } else { usize::MAX };
            pack.frames(0).filter(move |it| it.range().end <= end).map(|it| (it.tag.kind, pack.key(&it).unwrap()))
        });
        let kept: FxHashSet<_> = kept.collect();
        let tail: Vec<_> = all.iter().filter(|record| !kept.contains(&(record.kind, record.key))).cloned().collect();
        let store = open_noting(folder.path()).0;
        assert_eq!(lost(&store, &all), tail, "{} to {length}", path.display());
        if round % 5 == 0 {
            assert_heals(store, folder.path());
        }
    }
}

/// After a loss of power, whatever was not synced may be missing, zeros or noise.
#[test]
fn lost_power_keeps_all_that_was_flushed() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(folder.path());
    put_pipelines(&store, 0..60);
    store.flush().unwrap();
    let synced = snapshot(folder.path());
    put_pipelines(&store, 60..PIPELINES);
    drop(store);
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..12 {
        let mut files = snapshot(folder.path());
        for (path, bytes) in &mut files {
            let safe = synced.get(path).map_or(0, Vec::len);
            for sector in bytes[safe..].chunks_mut(512) {
                match random.u8(..4) {
                    0 => sector.fill(0),
                    1 => random.fill(sector),
                    _ => {}
                }
            }
            bytes.truncate(random.usize(safe..=2 * bytes.len()));
        }
        let folder = restore(&files);
        let store = open_noting(folder.path()).0;
        assert_holds(&store, 0..60);
        assert_heals(store, folder.path());
    }
}

#[test]
fn the_next_run_mends_a_small_store_unasked() {
    let mut files = played();
    for (_, bytes) in files.iter_mut().filter(|(_, bytes)| !bytes.is_empty()) {
        *bytes.last_mut().unwrap() ^= 1;
    }
    let folder = restore(&files);
    eventually(|| {
        let store = open_noting(folder.path()).0;
        lost(&store, &all_records());
        store.recipes(0).for_each(|recipe| store.touch(recipe.key));
        drop(store);
        verify(folder.path()).unwrap().damage.is_empty()
    });
}

#[test]
fn sled_opens_only_what_it_sealed_and_is_otherwise_rebuilt() {
    let files = played();
    let successor = |index: &Index| index.successor(short(recipe(3).key));
    let sled = files.iter().filter(|(path, bytes)| path.to_str().unwrap().contains("sled") && !bytes.is_empty());
    let flipped = sled.map(|(path, bytes)| {
        let mut files = files.clone();
        files.get_mut(path).unwrap()[bytes.len() / 3] ^= 1;
        files
    });
    let unsealed = files.clone().into_iter().filter(|(path, _)| !path.ends_with("sled.seal")).collect();
    for changed in flipped.chain([unsealed, files.clone()]) {
        let folder = restore(&changed);
        let shared = Shared::open(Folder::open(folder.path()).unwrap(), Arc::new(drop));
        let index = Index::open(&shared.folder).unwrap();
        assert_eq!(successor(&index).is_some(), changed == files);
        assert!(Index::open(&shared.folder).is_none(), "one process has it at a time");
        index.catch_up(shared.catalog().packs(Tier::Usage), &|| true).unwrap();
        assert_eq!(successor(&index), Some(short(recipe(4).key)));
        index.close(&shared.folder).unwrap();
        assert_sound(folder.path());
    }
}

#[test]
fn a_shared_record_that_is_false_to_its_key_gets_no_spare_copy_from_gc() {
    let (folder, forged) =
        (tempfile::tempdir().unwrap(), Record { key: Id([9; 16]), ..Record::content(Kind::Code, &[], text(0, 90)) });
    open(folder.path()).put(Record::content(Kind::Part, &[], vec![1]), None);
    let mut builder = pack::Builder::new();
    builder.add(&forged, |_, _| Vec::new());
    (0..8).for_each(|number| builder.add(&Record::content(Kind::Part, &[forged.key], vec![number]), |_, _| Vec::new()));
    builder.drain(fs::File::create(&pack_paths(folder.path(), Tier::Guest)[0]).unwrap()).unwrap();
    fs::remove_dir_all(folder.path().join("index")).unwrap();
    assert_eq!(verify(folder.path()).unwrap().damage.len(), 1);
    gc(folder.path()).unwrap();
    assert_sound(folder.path());
}

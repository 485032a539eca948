//! Archives, and merging folders.

use super::*;

fn folder_with(numbers: std::ops::Range<u64>) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    put_pipelines(&open(folder.path()), numbers);
    folder
}

#[test]
fn an_archive_carries_recipes_and_guest_code_and_nothing_derived() {
    let (source, target) = (folder_with(0..100), tempfile::tempdir().unwrap());
    let archive = tempfile::NamedTempFile::new().unwrap();
    let all = Transferred { recipes: 100, shaders: 50, added: 100, skipped: 0 };
    assert_eq!(export(source.path(), archive.path()).unwrap(), all);
    assert_eq!(import(archive.path(), target.path()).unwrap(), all);
    assert_eq!(import(archive.path(), target.path()).unwrap(), Transferred { added: 0, ..all });

    let store = open(target.path());
    assert_eq!(store.recipes(usize::MAX).collect::<Vec<_>>(), recipes(0..100));
    for record in (0..100).flat_map(pipeline) {
        assert_eq!(store.get(record.kind, record.key), Some(record).filter(|it| it.kind.tier() == Tier::Guest));
    }
}

#[test]
fn another_folder_adds_what_is_new_and_whole() {
    let (source, target) = (folder_with(20..60), folder_with(0..40));
    open(source.path()).put(Record::content(Kind::Recipe, &[Id([8; 16])], vec![]), None);
    let before = snapshot(source.path());
    let transferred = import(source.path(), target.path()).unwrap();
    assert_eq!(transferred, Transferred { recipes: 40, shaders: 20, added: 20, skipped: 1 });
    assert_eq!(open(target.path()).recipes(usize::MAX).collect::<Vec<_>>(), recipes(0..60));
    assert_eq!(snapshot(source.path()), before);
}

#[test]
fn a_damaged_archive_adds_nothing() {
    let (source, target) = (folder_with(0..2), tempfile::tempdir().unwrap());
    let archive = tempfile::NamedTempFile::new().unwrap();
    export(source.path(), archive.path()).unwrap();
    let bytes = fs::read(archive.path()).unwrap();
    for offset in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[offset] ^= 1;
        for damaged in [&flipped, &bytes[..offset]] {
            fs::write(archive.path(), damaged).unwrap();
            assert!(matches!(import(archive.path(), target.path()), Err(StoreError::Refused { .. })), "at {offset}");
        }
    }
    assert!(snapshot(target.path()).is_empty());
}

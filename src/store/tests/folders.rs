//! Folders that are full, read-only, missing or of a newer release.

use super::*;

#[track_caller]
fn assert_told_once(problems: &Mutex<Vec<StoreError>>, expected: io::ErrorKind) {
    let problems = problems.lock();
    assert!(matches!(&problems[..], [StoreError::Io { cause, .. }] if cause.kind() == expected), "{problems:?}");
}

/// Runs `test` on a small file system of its own, in a process whose mounts nobody else sees.
#[cfg(target_os = "linux")]
fn on_own_disk(size: &str, test: fn(&Path)) {
    if let Some((folder, _)) = child_job() {
        mount(&["-t", "tmpfs", "-o", &format!("size={size}"), "tmpfs"], &folder);
        return test(&folder);
    }
    let folder = tempfile::tempdir().unwrap();
    assert_passes(child(&["unshare", "--map-root-user", "--mount"], folder.path(), 0).spawn().unwrap());
}

#[cfg(target_os = "linux")]
fn mount(arguments: &[&str], folder: &Path) {
    assert!(Command::new("mount").args(arguments).arg(folder).status().unwrap().success());
}

/// Leaves `free` bytes on the disk, until the returned file is dropped.
#[cfg(target_os = "linux")]
fn fill(disk: &Path, free: u64) -> tempfile::NamedTempFile {
    let mut ballast = tempfile::NamedTempFile::new_in(disk).unwrap();
    io::copy(&mut io::repeat(1), &mut ballast).unwrap_err();
    ballast.as_file().set_len(ballast.as_file().metadata().unwrap().len() - free).unwrap();
    ballast
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_told_once_and_writing_resumes() {
    on_own_disk("2m", |disk| {
        for pages in [0, 1, 2, 5, 12, 20] {
            let folder = tempfile::tempdir_in(disk).unwrap();
            put_pipelines(&open(folder.path()), 0..20);
            let ballast = fill(disk, pages * 4096);
            let (store, problems) = open_noting(folder.path());
            drop(store.watch(Id([1; 16])));
            for numbers in [20..400, 400..410] {
                put_pipelines(&store, numbers.clone());
                store.flush().unwrap_err();
                assert_holds(&store, 0..numbers.end);
            }
            drop(ballast);
            eventually(|| store.shared.pending.bytes() == 0);
            assert_told_once(&problems, io::ErrorKind::StorageFull);
            drop(store);
            assert_sound(folder.path());
            assert_holds(&open(folder.path()), 0..410);
        }
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_disk_that_fills_under_sled_and_stays_full_lets_the_store_close_and_open() {
    on_own_disk("80m", |disk| {
        let (store, _) = open_noting(disk);
        put_pipelines(&store, 0..50);
        (0..50).for_each(|number| store.touch(recipe(number).key));
        eventually(|| store.shared.index.read().is_some());
        (0..20_000u32).for_each(|number| store.touch(Id::of(&number)));
        store.flush().unwrap();
        let _ballast = fill(disk, 0);
        put_pipelines(&store, 50..400);
        drop(store);

        let (store, problems) = open_noting(disk);
        assert_holds(&store, 0..50);
        put_pipelines(&store, 400..800);
        drop(store);
        assert_told_once(&problems, io::ErrorKind::StorageFull);
        assert_sound(disk);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_read_only_folder_is_warm_and_writing_resumes() {
    on_own_disk("2m", |disk| {
        put_pipelines(&open(disk), 0..20);
        mount(&["-o", "remount,bind,ro"], disk);
        let (store, problems) = open_noting(disk);
        drop(store.watch(Id([1; 16])));
        assert_eq!(store.recipes(usize::MAX).collect::<Vec<_>>(), recipes(0..20));
        put_pipelines(&store, 0..40);
        store.flush().unwrap_err();
        store.flush().unwrap_err();
        assert_holds(&store, 0..40);
        assert_sound(disk);
        mount(&["-o", "remount,bind,rw"], disk);
        store.flush().unwrap();
        assert_told_once(&problems, io::ErrorKind::ReadOnlyFilesystem);
        assert_holds(&open(disk), 0..40);
    });
}

#[test]
fn a_folder_that_cannot_be_made_is_used_once_it_appears_with_all_that_it_holds() {
    let root = tempfile::tempdir().unwrap();
    let (drive, elsewhere) = (root.path().join("drive"), root.path().join("elsewhere"));
    put_pipelines(&open(&elsewhere.join("caché 缓存")), 0..10);
    fs::write(&drive, "not a folder").unwrap();
    let (store, problems) = open_noting(&drive.join("caché 缓存"));
    put_pipelines(&store, 10..20);
    store.flush().unwrap_err();
    assert_holds(&store, 10..20);
    assert_told_once(&problems, io::ErrorKind::NotADirectory);

    fs::remove_file(&drive).unwrap();
    fs::rename(elsewhere, &drive).unwrap();
    store.flush().unwrap();
    assert_holds(&store, 0..20);
}

#[test]
fn a_folder_deleted_under_a_running_store_is_put_back() {
    let folder = tempfile::tempdir().unwrap();
    put_pipelines(&open(folder.path()), 0..10);
    let store = open(folder.path());
    put_pipelines(&store, 10..20);
    store.flush().unwrap();
    fs::remove_dir_all(folder.path()).unwrap();
    put_pipelines(&store, 20..30);
    store.flush().unwrap();
    let next = open(folder.path());
    assert_holds(&next, 0..30);
    assert_eq!(next.recipes(usize::MAX).collect::<Vec<_>>(), recipes(0..30));
}

#[test]
fn while_nothing_can_be_written_memory_is_bounded_and_recipes_are_kept() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let store = open_noting(file.path()).0;
    (0..80).for_each(|byte| store.put(Record::content(Kind::Segment, &[], vec![byte; 1 << 20]), Some(DRIVER)));
    put_pipelines(&store, 0..10);
    store.flush().unwrap_err();
    assert!(store.shared.pending.bytes() <= 64 << 20);
    assert!(recipes(0..10).iter().all(|recipe| store.contains(Kind::Recipe, recipe.key)));
}

#[test]
fn a_newer_format_is_refused_and_left_untouched() {
    let (folder, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    put_pipelines(&open(folder.path()), 0..10);
    fs::write(folder.path().join("vkiln-format-2"), "").unwrap();
    let before = snapshot(folder.path());
    for error in [
        Store::open(folder.path(), drop).err(),
        stats(folder.path()).err(),
        verify(folder.path()).err(),
        gc(folder.path()).err(),
        export(folder.path(), other.path().join("archive")).err(),
        import(other.path(), folder.path()).err(),
    ] {
        assert!(
            error
                .unwrap()
                .to_string()
                .ends_with("has format 2, from a newer release of vkiln; this one reads format 1")
        );
    }
    assert_eq!(snapshot(folder.path()), before);
}

#[test]
fn files_that_are_not_ours_are_left_alone() {
    let names = ["notes.txt", "guest/1-2.pack", "index/my.table", "scratch/draft.new", "crashes/log.crumbs"];
    let strangers = BTreeMap::from(names.map(|name| (PathBuf::from(name), b"mine".to_vec())));
    let folder = restore(&strangers);
    put_pipelines(&open(folder.path()), 0..10);
    gc(folder.path()).unwrap();
    assert_sound(folder.path());
    let files = snapshot(folder.path());
    assert!(strangers.iter().all(|(path, bytes)| files[path] == *bytes));
}

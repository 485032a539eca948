//! Processes that die, and processes that share a folder.

use std::io::{BufRead, BufReader};

use super::*;

/// The child plays short runs without end, so kills land in appends, merges, `gc` and the index alike.
#[test]
fn a_kill_at_any_moment_keeps_all_that_was_flushed() {
    if let Some((folder, mut next)) = child_job() {
        println!("\nflushed {next}");
        loop {
            let store = open_noting(&folder).0;
            put_pipelines(&store, next..next + 4);
            (0..next).rev().take(20).for_each(|number| store.touch(recipe(number).key));
            store.flush().unwrap();
            next += 4;
            println!("flushed {next}");
            drop(store);
            if next % 24 == 0 {
                gc(&folder).unwrap();
            }
        }
    }
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..4 {
        let folder = tempfile::tempdir().unwrap();
        let mut flushed = 0;
        for _ in 0..12 {
            let mut child = child(&[], folder.path(), flushed).spawn().unwrap();
            let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
            let mut acknowledged = lines.filter_map(|line| line.strip_prefix("flushed ")?.parse().ok());
            flushed = acknowledged.nth(random.usize(..3)).unwrap();
            thread::sleep(Duration::from_micros(random.u64(..30_000)));
            child.kill().unwrap();
            child.wait().unwrap();
            flushed = acknowledged.last().unwrap_or(flushed);

            assert_sound(folder.path());
            let copy = restore(&snapshot(folder.path()));
            let store = open(copy.path());
            assert_holds(&store, 0..flushed);
            assert_eq!(store.recipes(usize::MAX).take(flushed as usize).collect::<Vec<_>>(), recipes(0..flushed));
        }
    }
}

#[test]
fn records_reach_the_disk_with_no_flush_and_no_close() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(folder.path());
    put_pipelines(&store, 0..50);
    eventually(|| store.shared.pending.bytes() == 0);
    assert_holds(&open(restore(&snapshot(folder.path())).path()), 0..50);
}

#[test]
fn four_processes_write_and_merge_at_once_and_the_next_sees_the_union() {
    const EACH: u64 = 60;
    if let Some((folder, process)) = child_job() {
        let first = (process + 1) * EACH;
        for run in (first..first + EACH).step_by(5) {
            let store = open(&folder);
            assert_holds(&store, (0..EACH).chain(first..run));
            put_pipelines(&store, (run..run + 5).chain([1000 + run % EACH]));
            store.touch(recipe(run).key);
            if run % 25 == 0 {
                gc(&folder).unwrap();
            }
        }
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    put_pipelines(&open(folder.path()), 0..EACH);
    let children = [0, 1, 2, 3].map(|process| child(&[], folder.path(), process).spawn().unwrap());
    children.into_iter().for_each(assert_passes);

    assert_sound(folder.path());
    let all: Vec<_> = (0..5 * EACH).chain((1000..1000 + EACH).step_by(5)).collect();
    let store = open(folder.path());
    assert_holds(&store, all.iter().copied());
    assert_eq!(store.recipes(usize::MAX).count(), all.len());
}

#[test]
fn clearing_leftovers_takes_no_file_that_a_living_writer_has_just_made() {
    let folder = tempfile::tempdir().unwrap();
    let shared = tools::open_existing(folder.path()).unwrap();
    let target = folder.path().join("written");
    thread::scope(|scope| {
        let write = || (0..200).try_for_each(|_| shared.folder.replace(&target, b"bytes"));
        let writers = [(); 4].map(|()| scope.spawn(write));
        while !writers.iter().all(|writer| writer.is_finished()) {
            upkeep::delete_leftovers(&shared);
        }
        writers.into_iter().for_each(|writer| writer.join().unwrap().unwrap());
    });
}

#[test]
fn gc_keeps_what_a_writer_added_after_gc_had_mapped_its_packs() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(folder.path());
    put_pipelines(&store, 0..20);
    store.flush().unwrap();
    let collector = tools::open_existing(folder.path()).unwrap();
    put_pipelines(&store, 20..40);
    drop(store);
    tools::collect(&collector).unwrap();
    assert_holds(&open(folder.path()), 0..40);
}

#[test]
fn a_merge_pulls_nothing_from_under_a_reader_or_a_writer() {
    let folder = tempfile::tempdir().unwrap();
    put_pipelines(&open(folder.path()), 0..20);
    put_pipelines(&open(folder.path()), 20..40);
    let store = open(folder.path());
    put_pipelines(&store, 40..60);
    store.flush().unwrap();
    let mut stream = store.recipes(usize::MAX);
    assert_eq!(stream.next(), Some(recipe(0)));

    let before = pack_paths(folder.path(), Tier::Guest);
    gc(folder.path()).unwrap();
    assert_eq!(before.iter().map(|path| path.exists()).collect::<Vec<_>>(), [false, false, true]);
    assert_eq!(stream.collect::<Vec<_>>(), recipes(1..60));
    put_pipelines(&store, 60..80);
    assert_holds(&store, 0..80);
    drop(store);
    assert_eq!(open(folder.path()).recipes(usize::MAX).collect::<Vec<_>>(), recipes(0..80));
}

#[test]
fn a_process_that_dies_inside_a_call_gives_that_call_a_strike() {
    let [fatal, finished, bystander] = [1, 2, 3].map(|byte| Id([byte; 16]));
    if let Some((folder, start)) = child_job() {
        let store = open(&folder);
        drop(store.watch(finished));
        let _guards = (store.watch(fatal), store.watch(fatal), (start == 1).then(|| store.watch(bystander)));
        std::process::exit(3);
    }
    let folder = tempfile::tempdir().unwrap();
    let strikes = || {
        let store = open(folder.path());
        [fatal, finished, bystander].map(|id| store.strikes(id))
    };
    for start in 1..=2 {
        assert_eq!(child(&[], folder.path(), start).output().unwrap().status.code(), Some(3));
        assert_eq!(strikes(), [start as u32, 0, 1]);
    }
    let living = open(folder.path());
    let _guard = living.watch(finished);
    living.acquit(fatal);
    assert_eq!(living.strikes(fatal), 0);
    assert_eq!(strikes(), [0, 0, 1]);
}

//! Games whose folder is full, read-only, shared or relative.

use std::{
    env, fs, io,
    path::Path,
    process::{Command, Stdio},
};

use super::{
    assert_sound, stored_recipes,
    title::{Title, warmed},
};
use crate::rig::*;

#[cfg(target_os = "linux")]
fn mount(arguments: &str, folder: &Path) {
    assert!(Command::new("mount").args(arguments.split(' ')).arg(folder).status().unwrap().success());
}

/// Plays through a fault and its cure, on a file system of its own. Permissions would not stop a test run by root.
#[cfg(target_os = "linux")]
fn plays_through(reason: &str, fault: fn(&Path), cure: fn(&Path)) {
    let Some((_, disk)) = role() else {
        let folder = tempfile::tempdir().unwrap();
        return passes(rerun(&["unshare", "--map-root-user", "--mount"], "game", folder.path()).output().unwrap());
    };
    mount("-t tmpfs -o size=1m tmpfs", &disk);
    let title = Title::new();
    title.play(&title.open(&disk), 0..2);
    fault(&disk);
    for is_cured in [false, true] {
        let cache = title.open(&disk);
        assert_eq!(warmed(&cache), 2);
        for draw in 1..4 {
            title.assert_draws(&cache, [draw]);
            cache.flush().unwrap_err();
        }
        let problems = cache.problems();
        assert!(matches!(&problems[..], [problem] if problem.to_string().contains(reason)), "{problems:?}");
        if is_cured {
            cure(&disk);
            eventually(|| stored_recipes(&disk) == 4);
        }
    }
    assert_sound(&disk);
    assert_eq!(warmed(&title.open(&disk)), 4);
}

#[test]
#[cfg(target_os = "linux")]
fn a_game_plays_on_a_full_disk_and_saves_when_there_is_room() {
    plays_through(
        "No space left",
        |disk| drop(io::copy(&mut io::repeat(1), &mut fs::File::create(disk.join("ballast")).unwrap())),
        |disk| fs::remove_file(disk.join("ballast")).unwrap(),
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_game_plays_from_a_read_only_folder_and_saves_when_it_can() {
    plays_through("Read-only", |disk| mount("-o remount,bind,ro", disk), |disk| mount("-o remount,bind,rw", disk));
}

/// Report 12.
#[test]
fn four_games_share_a_folder_with_gc_and_the_next_sees_the_union() {
    let title = Title::new();
    if let Some((player, folder)) = role() {
        let first = 2 + 2 * player.parse::<u32>().unwrap();
        for draw in first..first + 2 {
            let cache = title.open(&folder);
            assert!(warmed(&cache) >= (2 + draw - first) as usize);
            title.assert_draws(&cache, [draw]);
            title.play(&cache, [0, 99]);
            assert_eq!(cache.problems(), []);
        }
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    title.play(&title.open(folder.path()), 0..2);
    let start = |player| title.again(&[], player, folder.path()).stdout(Stdio::piped()).spawn().unwrap();
    for mut game in ["0", "1", "2", "3"].map(start) {
        while game.try_wait().unwrap().is_none() {
            vkiln::store::gc(folder.path()).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        passes(game.wait_with_output().unwrap());
    }
    assert_sound(folder.path());
    let cache = title.open(folder.path());
    assert_eq!((warmed(&cache), cache.statistics().translated), (11, 0));
}

#[test]
fn relative_folders_stay_where_they_were_when_the_host_changes_directory() {
    let Some((_, root)) = role() else {
        let root = tempfile::tempdir().unwrap();
        return passes(rerun(&[], "game", root.path()).current_dir(&root).output().unwrap());
    };
    let (title, elsewhere) = (Title::new(), root.join("elsewhere"));
    let cache =
        title.rig.open(config(|it| (it.directory, it.dump_shaders) = (Some("cache".into()), Some("dump".into()))));
    fs::create_dir(&elsewhere).unwrap();
    env::set_current_dir(&elsewhere).unwrap();
    title.play(&cache, 0..2);
    drop(cache);
    assert_eq!((stored_recipes(&root.join("cache")), elsewhere.read_dir().unwrap().count()), (2, 0));
    assert!(root.join("dump").is_dir());
}

//! What earlier releases wrote still opens. `tests/formats/README.md` says what is kept there.

use tempfile::{TempDir, tempdir};

use crate::{
    files::Files,
    support::{Vkiln, in_project},
};

pub fn copy_of_kept_folder() -> TempDir {
    Files::of(&in_project("tests/formats/1/folder")).restore()
}

#[test]
fn a_folder_of_format_1_is_sound_and_warms() {
    let folder = copy_of_kept_folder();
    let verified = Vkiln::without_gpu("verify").cache(folder.path()).succeeds();
    assert_eq!([&verified["incomplete"], &verified["unfinished"]], [0, 0]);
    let stats = Vkiln::without_gpu("stats").cache(folder.path()).succeeds();
    let counts: Vec<_> =
        stats["kinds"].as_object().unwrap().values().map(|it| it["records"].as_u64().unwrap()).collect();
    assert!(!counts.contains(&0), "{stats:#}");
    assert!(verified["records"].as_u64() > Some(counts.iter().sum()), "it has dictionaries and aliases too");
    // Once the translator has changed, this reads all guest code too.
    assert_eq!(Vkiln::on("radv", "warm").cache(folder.path()).succeeds()["recipes"], stats["recipes"]);
}

#[test]
fn an_archive_of_format_1_gives_the_recipes_of_its_folder() {
    let (fresh, kept) = (tempdir().unwrap(), copy_of_kept_folder());
    let import =
        |folder| Vkiln::without_gpu("import").arg(in_project("tests/formats/1/title.vkiln")).cache(folder).succeeds();
    let recipes = &Vkiln::without_gpu("stats").cache(kept.path()).succeeds()["recipes"];
    assert_eq!(&import(fresh.path())["added"], recipes);
    assert_eq!(import(kept.path())["added"], 0);
}

//! The commands that work on a cache folder with no GPU.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;
use tempfile::tempdir;

use crate::{
    files::Files,
    formats::copy_of_kept_folder,
    support::{Vkiln, problems},
};

fn stats(folder: &Path) -> Value {
    Vkiln::without_gpu("stats").cache(folder).succeeds()
}

fn export(folder: &Path, file: &Path) -> Vkiln {
    Vkiln::without_gpu("export -o").arg(file).cache(folder)
}

fn largest_pack(folder: &Path, tier: &str) -> PathBuf {
    folder.join(tier).join(Files::of(&folder.join(tier)).0.into_iter().max_by_key(|(_, bytes)| bytes.len()).unwrap().0)
}

#[test]
fn verify_names_the_damaged_file_and_changes_nothing_and_gc_mends_it() {
    let folder = copy_of_kept_folder();
    let recipes = stats(folder.path())["recipes"].clone();
    let pack = largest_pack(folder.path(), "driver");
    let mut bytes = fs::read(&pack).unwrap();
    bytes[100] ^= 1;
    fs::write(&pack, bytes).unwrap();

    let before = Files::of(folder.path());
    let found = Vkiln::without_gpu("verify").cache(folder.path()).fails();
    assert_eq!((&found["ok"], &found["damage"][0]["path"]), (&false.into(), &pack.to_str().into()));
    stats(folder.path());
    assert!(Files::of(folder.path()) == before);

    let collected = Vkiln::without_gpu("gc").cache(folder.path()).succeeds();
    assert!(collected["bytes_after"].as_u64() < collected["bytes_before"].as_u64());
    assert_eq!(Vkiln::without_gpu("verify").cache(folder.path()).succeeds()["ok"], true);
    let after = stats(folder.path());
    assert_eq!([&after["recipes"], &after["bytes"]], [&recipes, &collected["bytes_after"]]);
}

#[test]
fn a_missing_folder_or_one_of_a_newer_release_is_an_error_and_is_left_alone() {
    let (root, newer) = (tempdir().unwrap(), copy_of_kept_folder());
    fs::write(newer.path().join("vkiln-format-999"), "").unwrap();
    let before = Files::of(newer.path());
    for (folder, reason) in [(&*root.path().join("absent"), "cannot read"), (newer.path(), "format 999, from a newer")]
    {
        let exports = ["out.vkiln", "out.foz"].map(|name| export(folder, &root.path().join(name)));
        for command in
            ["stats", "verify", "gc"].map(|verb| Vkiln::without_gpu(verb).cache(folder)).into_iter().chain(exports)
        {
            let error = command.error();
            assert!(error.contains(reason), "{error}");
        }
    }
    assert!(Vkiln::on("radv", "warm").cache(newer.path()).error().contains("format 999, from a newer"));
    assert!(Files::of(newer.path()) == before && root.path().read_dir().unwrap().count() == 0);
}

#[test]
fn an_archive_moves_every_recipe_and_nothing_derived() {
    let (source, root) = (copy_of_kept_folder(), tempdir().unwrap());
    let (archive, target) = (root.path().join("my tïtle.vkiln"), root.path().join("new cachés/ゲーム"));
    let recipes = &stats(source.path())["recipes"];
    assert_eq!(&export(source.path(), &archive).succeeds()["recipes"], recipes);
    assert_eq!(&Vkiln::without_gpu("import").arg(&archive).cache(&target).succeeds()["added"], recipes);
    let imported = stats(&target);
    for (kind, stats) in imported["kinds"].as_object().unwrap() {
        assert_eq!(stats["records"] != 0, ["code", "part", "recipe"].contains(&&**kind), "{kind}");
    }
}

#[test]
fn merge_takes_folders_and_both_archives_and_a_bad_source_stops_no_other() {
    let (source, root) = (copy_of_kept_folder(), tempdir().unwrap());
    let [whole, cut, fossil, union, target] =
        ["a.vkiln", "cut.vkiln", "one.foz", "union.vkiln", "cache"].map(|name| root.path().join(name));
    let recipes = export(source.path(), &whole).succeeds()["recipes"].as_u64().unwrap();
    fs::write(&cut, &fs::read(&whole).unwrap()[..100]).unwrap();
    let id = export(source.path(), &fossil).succeeds()["ids"][0].as_str().unwrap().to_owned();
    assert_eq!(export(source.path(), &fossil).arg("--only").arg(&id).succeeds()["ids"], Value::from([id]));

    let merge =
        |first: &Path| Vkiln::without_gpu("merge").arg(first).arg(source.path()).arg(&fossil).arg("-o").arg(&union);
    let report = merge(&cut).cache(&target).fails();
    assert_eq!(problems(&report["failed"]), [(cut.to_str().unwrap(), "it is damaged or cut short")]);
    assert!(!union.exists());
    // A pipeline comes back from Fossilize as SPIR-V with a layout of its own, which is another recipe.
    assert_eq!(stats(&target)["recipes"], recipes + 1);
    assert_eq!(merge(&whole).succeeds()["added"], recipes + 1);
    assert_eq!(Vkiln::without_gpu("import").arg(&union).cache(&target).succeeds()["added"], 0);
}

#[test]
fn what_goes_out_to_fossilize_comes_back_and_warms() {
    let (source, root) = (copy_of_kept_folder(), tempdir().unwrap());
    let (fossil, target) = (root.path().join("all.foz"), root.path().join("cache"));
    assert!(export(source.path(), &fossil).words("--only xyz").error().contains("starts with xyz"));
    let exported = export(source.path(), &fossil).succeeds();
    let imported = Vkiln::without_gpu("import").arg(&fossil).cache(&target).succeeds();
    assert_eq!([&imported["recipes"], &imported["torn"]], [&exported["recipes"], &0.into()]);
    assert_eq!(Vkiln::on("radv", "warm").cache(&target).succeeds()["recipes"], imported["added"]);
}

#[test]
fn an_export_that_fails_keeps_the_old_file_and_a_merge_keeps_its_kind() {
    let (source, root) = (copy_of_kept_folder(), tempdir().unwrap());
    let fossil = root.path().join("all.foz");
    export(source.path(), &fossil).succeeds();
    let before = Files::of(root.path());
    export(source.path(), &fossil).words("--only xyz").error();
    assert!(Files::of(root.path()) == before);

    Vkiln::without_gpu("merge").arg(&fossil).arg("-o").arg(&fossil).succeeds();
    assert!(vkiln::fossilize::is_archive(&fossil) && root.path().read_dir().unwrap().count() == 1);
}

//! Whole packs. Only the cases in `tests/packs/known-failures.txt` may fail.
//!
//! Packs come from the folder that `VKILN_PACKS` names, and without it from `tests/packs`.

use std::{env, fs, path::PathBuf};

use serde_json::Value;

use crate::support::{Vkiln, in_project, pack, problems};

/// Every pack, by name.
fn packs() -> Vec<(String, PathBuf)> {
    let folder = env::var_os("VKILN_PACKS").map_or_else(|| in_project("tests/packs"), PathBuf::from);
    let paths = fs::read_dir(&folder).expect("a folder of packs").map(|entry| entry.unwrap().path());
    let named = |path: PathBuf| Some((path.file_name()?.to_str()?.strip_suffix(".jsonl.zst")?.to_owned(), path));
    let packs: Vec<_> = paths.filter_map(named).collect();
    assert!(packs.len() >= 3, "{} lacks packs", folder.display());
    packs
}

/// The names of the cases of `pack` that are known to fail on `driver`. One that ends in `*` stands for many.
fn known_failures(driver: &str, pack: &str) -> Vec<String> {
    let list = fs::read_to_string(in_project("tests/packs/known-failures.txt")).unwrap();
    let prefix = format!("{driver} {pack} ");
    let entries = list.lines().filter_map(|line| line.strip_prefix(&prefix));
    entries.map(|entry| entry.split_once(": ").expect("a cause after the case").0.to_owned()).collect()
}

fn covers(entry: &str, case: &str) -> bool {
    entry.strip_suffix('*').map_or(entry == case, |start| case.starts_with(start))
}

/// What `report` shows that the list does not, and what the list claims that is no longer so.
fn surprises(driver: &str, pack: &str, report: &Value) -> Vec<String> {
    assert!(report["cases"].as_u64() > Some(50), "{report:#}");
    let known = known_failures(driver, pack);
    let failed = [problems(&report["failed"]), problems(&report["unsupported"])].concat();
    let new = failed.iter().filter(|(case, _)| !known.iter().any(|entry| covers(entry, case)));
    let mended = known.iter().filter(|entry| !failed.iter().any(|(case, _)| covers(entry, case)));
    (new.map(|(case, reason)| format!("{pack} {case}: {reason}")))
        .chain(mended.map(|entry| format!("{pack} {entry}: passes now, so take it off the list")))
        .collect()
}

fn play_packs(driver: &str, command: &str, takes: impl Fn(&str) -> bool) {
    let play =
        |(name, path): (String, PathBuf)| surprises(driver, &name, &Vkiln::on(driver, command).arg(path).run().1);
    let surprises: Vec<_> = packs().into_iter().filter(|(name, _)| takes(name)).flat_map(play).collect();
    assert!(surprises.is_empty(), "{}", surprises.join("\n"));
}

// `game` takes as long as the rest together, so the two run side by side.
#[test]
fn lavapipe_draws_the_game() {
    play_packs("lavapipe", "play", |name| name == "game");
}

#[test]
fn lavapipe_draws_the_other_packs() {
    play_packs("lavapipe", "play", |name| name != "game");
}

#[test]
fn radv_compiles_every_pack() {
    // A background build of one of these could draw a validation message during any later case.
    let skips: Vec<_> = known_failures("radv-skips", "piglit").iter().map(|case| format!("--skip {case}")).collect();
    play_packs("radv", &format!("play --no-draw {}", skips.join(" ")), |_| true);
}

#[test]
fn the_spirv_form_passes() {
    for name in ["game", "features"] {
        Vkiln::on("lavapipe", "play --form spirv").arg(pack(name)).passes();
    }
}

#[test]
fn the_spirv_form_passes_through_the_ir() {
    Vkiln::on("lavapipe", "play --form spirv --via ir").arg(pack("features")).passes();
}

//! What a game finds in its folder after kills, damage, full disks and other players.
//!
//! The random tests play a seeded slice. `VKILN_ROUNDS=1000` plays the whole.

mod damage;
#[path = "../../common/files.rs"]
mod files;
mod folders;
mod growth;
mod hostile;
mod kills;
mod title;

use std::{env, path::Path};

use files::Files;

fn rounds(slice: usize) -> usize {
    env::var("VKILN_ROUNDS").map_or(slice, |rounds| rounds.parse().expect("VKILN_ROUNDS is a number"))
}

#[track_caller]
fn assert_sound(folder: &Path) {
    let damage = vkiln::store::verify(folder).unwrap().damage;
    assert!(damage.is_empty(), "{damage:?}");
}

fn stored_recipes(folder: &Path) -> usize {
    vkiln::store::stats(folder).unwrap().recipes
}

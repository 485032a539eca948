//! A flipped byte or a cut in any file of a folder.

use std::path::Path;

use super::{
    Files, assert_sound, rounds, stored_recipes,
    title::{Title, on_radv, warmed},
};

/// Enough that all but a program and its fragment shader is shared by eight, and so stored twice.
const DRAWS: u32 = 16;
const RECIPES_PER_PROGRAM: usize = 2;

/// How many recipes lie whole in the start of a pack, as `docs/storage.md` specifies frames.
fn whole_recipes(pack: &[u8]) -> usize {
    let (mut rest, mut recipes) = (pack.get(8..).unwrap_or_default(), 0);
    loop {
        let length = match *rest {
            [_, 0xff, a, b, c, d, ..] => 14 + u32::from_le_bytes([a, b, c, d]) as usize,
            [_, length, ..] => 6 + usize::from(length),
            _ => return recipes,
        };
        let Some(frame) = rest.split_off(..length) else { return recipes };
        recipes += usize::from(frame[0] & 0xf == 3);
    }
}

/// Two runs, with the crash record that the second would have left.
fn played(title: &Title) -> Files {
    let folder = tempfile::tempdir().unwrap();
    title.play(&title.open(folder.path()), 0..DRAWS);
    let cache = title.open(folder.path());
    title.play(&cache, (0..DRAWS).rev());
    cache.wait_idle();
    let crashes = Files::of(&folder.path().join("crashes"));
    drop(cache);
    let mut files = Files::of(folder.path());
    files.0.extend(crashes.0.into_iter().map(|(name, bytes)| (Path::new("crashes").join(name), bytes)));
    files
}

fn flips_and_cuts() {
    let (title, mut random) = (Title::new(), fastrand::Rng::with_seed(6));
    let whole = played(&title);
    let is_whole = |blob: &Vec<u8>| whole.0.values().any(|file| file.windows(blob.len()).any(|part| part == blob));
    let weight = |path: &Path| if path.starts_with("guest") { 6 } else { 1 + usize::from(!path.starts_with("index")) };
    let victims = whole.0.iter().filter(|(_, bytes)| !bytes.is_empty());
    let mut victims: Vec<_> = victims.flat_map(|(path, _)| std::iter::repeat_n(path, weight(path))).collect();
    random.shuffle(&mut victims);
    let mut lost_in_flips = 0;
    for (round, &path) in victims.iter().cycle().take(rounds(12)).enumerate() {
        let mut files = whole.clone();
        let bytes = files.0.get_mut(path).unwrap();
        let (offset, is_cut) = (random.usize(..bytes.len()), random.u8(..3) == 0);
        let promised = if is_cut {
            bytes.truncate(offset);
            whole_recipes(bytes)
        } else {
            bytes[offset] ^= random.u8(1..);
            DRAWS as usize - RECIPES_PER_PROGRAM
        };
        let promised = if path.starts_with("guest") { promised } else { DRAWS as usize };
        let case = format!("round {round}: {} {} at {offset}", path.display(), if is_cut { "cut" } else { "flipped" });

        let folder = files.restore();
        let damage = vkiln::store::verify(folder.path()).unwrap().damage;
        assert_eq!(damage.is_empty(), path.starts_with("crashes"), "{case}");
        title.rig.hooks.blobs.lock().unwrap().clear();
        let cache = title.open(folder.path());
        let built = warmed(&cache);
        assert!(built >= promised, "{case}: {built} of {promised}, {:?}", cache.problems());
        assert!(title.rig.hooks.blobs.lock().unwrap().iter().all(|blob| blob.is_empty() || is_whole(blob)), "{case}");
        lost_in_flips += if is_cut { 0 } else { DRAWS as usize - built };
        title.play(&cache, 0..DRAWS);
        title.assert_draws(&cache, (random.u32(..4)..DRAWS).step_by(5));
        drop(cache);

        vkiln::store::gc(folder.path()).unwrap();
        assert_sound(folder.path());
        let incomplete = vkiln::store::verify(folder.path()).unwrap().incomplete;
        assert_eq!((stored_recipes(folder.path()), incomplete), (DRAWS as usize, 0), "{case}: play brings all back");
    }
    eprintln!("{} rounds in {} files; recipes lost to flips: {lost_in_flips}", rounds(12), whole.0.len());
}

#[test]
fn damage_loses_no_more_than_is_promised_and_the_next_start_draws() {
    flips_and_cuts();
}

/// Report 1.
#[test]
fn damage_to_any_file_never_reaches_the_driver() {
    on_radv(flips_and_cuts);
}

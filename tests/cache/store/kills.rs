//! Games and commands that are killed at random moments.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::{BufRead, BufReader},
    ops::Range,
    path::Path,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use fastrand::Rng;

use super::{
    Files, assert_sound, rounds, stored_recipes,
    title::{Title, on_radv, warmed},
};
use crate::rig::role;

/// A folder sees this many games and commands, and then the test starts afresh, so that each start stays short.
const RUNS_PER_FOLDER: u32 = 10;

/// The draws that the game of this run adds and flushes.
fn new_draws(run: u32) -> Range<u32> {
    2 + run..3 + run
}

/// One run of the victim. It names each step as it begins, after a `>`.
fn game(folder: &Path, run: u32) {
    let title = Title::new();
    println!("\n> opening");
    let cache = title.open(folder);
    println!("> playing");
    title.play(&cache, [0, 1].into_iter().chain(new_draws(run)));
    println!("> flushing");
    cache.flush().unwrap();
    println!("> flushed");
    title.play(&cache, [100]);
    println!("> closing");
    drop(cache);
    println!("> closed");
}

/// Kills processes of one sort at moments that are spread over their work, however fast the machine is.
struct Killer {
    /// How long the work is thought to take.
    span: Duration,
}

impl Killer {
    /// The steps that the process began, and whether it finished its work before the kill.
    fn run(&mut self, mut command: Command, names_steps: bool, random: &mut Rng) -> (Vec<String>, bool) {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut steps = lines.filter_map(|line| Some(line.strip_prefix("> ")?.to_owned()));
        let first = names_steps.then(|| steps.next().expect("the game starts"));
        thread::sleep(self.span.mul_f64(random.f64()));
        child.kill().unwrap();
        let status = child.wait().unwrap();
        assert!(status.code().is_none_or(|code| code == 0), "{command:?} ended with {status}");
        let steps: Vec<_> = first.into_iter().chain(steps).collect();
        let finished = status.success() || steps.last().is_some_and(|step| step == "closed");
        self.span = self.span.mul_f64(if finished { 0.7 } else { 1.1 });
        (steps, finished)
    }
}

/// The next start, on a copy, so that the next victim too meets what the last one left.
fn assert_next_start_has(title: &Title, folder: &Path, acknowledged: &BTreeSet<u32>, random: &mut Rng) {
    let copy = Files::of(folder).restore();
    assert_sound(copy.path());
    let stored = stored_recipes(copy.path());
    let cache = title.open(copy.path());
    assert_eq!((warmed(&cache), cache.problems()), (stored, vec![]));
    title.play(&cache, acknowledged.iter().copied());
    title.assert_draws(&cache, random.choice(acknowledged).copied());
    drop(cache);
    assert_eq!(stored_recipes(copy.path()), stored, "one of {acknowledged:?} was lost");
}

fn kills() {
    if let Some((run, folder)) = role().and_then(|(role, folder)| Some((role.parse().ok()?, folder))) {
        return game(&folder, run);
    }
    let (title, mut random) = (Title::new(), Rng::with_seed(5));
    let played = |draws: &Range<u32>| {
        let folder = tempfile::tempdir().unwrap();
        title.play(&title.open(folder.path()), draws.clone());
        folder
    };
    let first = Files::of(played(&(0..2)).path());
    let friends = [50..52, 52..54].map(|draws| (played(&draws), draws));
    let [mut games, mut collections, mut merges] = [100, 30, 30].map(|ms| Killer { span: Duration::from_millis(ms) });
    let (mut folder, mut acknowledged) = (first.restore(), BTreeSet::new());
    let mut tally = BTreeMap::<String, usize>::new();
    for run in (0..RUNS_PER_FOLDER).cycle() {
        if run == 0 {
            (folder, acknowledged) = (first.restore(), (0..2).collect());
        }
        let vkiln = |verb: &str| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_vkiln"));
            command.args([verb, "--cache"]).arg(folder.path());
            command
        };
        let unindexed = random.u8(..3) == 0 && fs::remove_dir_all(folder.path().join("index")).is_ok();
        let (moment, finished) = match random.u8(..5) {
            0 => ("gc".to_owned(), collections.run(vkiln("gc"), false, &mut random).1),
            1 => {
                let (mut command, (source, draws)) = (vkiln("merge"), &friends[random.usize(..friends.len())]);
                command.arg(source.path());
                let finished = merges.run(command, false, &mut random).1;
                acknowledged.extend(draws.clone().filter(|_| finished));
                ("merge".to_owned(), finished)
            }
            _ => {
                let (mut steps, finished) =
                    games.run(title.again(&[], &run.to_string(), folder.path()), true, &mut random);
                acknowledged.extend(new_draws(run).filter(|_| steps.iter().any(|step| step == "flushed")));
                (steps.pop().unwrap(), finished)
            }
        };
        if !finished {
            assert_next_start_has(&title, folder.path(), &acknowledged, &mut random);
            *tally.entry(moment + if unindexed { " with no index" } else { "" }).or_default() += 1;
        }
        if tally.values().sum::<usize>() >= rounds(10) {
            return eprintln!("kills: {tally:?}");
        }
    }
}

/// Report 4.
#[test]
fn a_kill_keeps_all_that_was_acknowledged_and_the_next_start_draws() {
    kills();
}

#[test]
fn a_kill_leaves_driver_data_that_the_next_start_can_use() {
    on_radv(kills);
}

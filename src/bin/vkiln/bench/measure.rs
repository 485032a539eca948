//! What is measured: the trials that each measure takes, and the target of each row that it gives.

use std::{iter, time::Duration};

use anyhow::Result;

use super::{
    arena::{
        Arena,
        Contestant::{Emulator, Vkiln},
        Setting,
    },
    baseline,
    chart::Curve,
    hits::{Hits, Locality, THREADS},
    play::Loading,
    row::{Figure, Row, p99},
    threads,
    title::Scale,
    trial::{Played, Sizes, Trial},
};

const NEW_STATE_LIMIT: Duration = Duration::from_micros(100);
const SECOND_PLAY_LIMIT: Duration = Duration::from_millis(1);
/// The most that a time may grow by and be called flat.
const FLAT: f64 = 1.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Measure {
    /// Total stall of a first play, with shaders first seen at their draw
    FirstPlay,
    /// The same, with shaders registered a second before they draw
    Registered,
    /// The same, by a loader that knows only the code
    RegisteredBlind,
    /// Stall of known shaders in a new state, at p99
    NewState,
    /// The worst frame after the first, of a second play that starts as the cache opens
    SecondPlay,
    /// Time until every stored pipeline is ready
    WarmStart,
    /// Time until the first stored pipeline is ready, against that at the capture's size
    Open,
    /// Time of a hit
    Hit,
    /// Time of a frame of hits while the warm-up runs, at p99
    BusyHits,
    /// Size of SPIR-V and recipes on disk
    Disk,
    /// Growth of the process under a budget of 256 MiB
    Memory,
    /// GPU time of draws once their optimised pipelines are in
    GpuTime,
}

impl Measure {
    /// Those whose targets are stated for `scale`.
    pub fn usual(scale: Scale) -> &'static [Self] {
        use Measure::*;
        match scale {
            Scale::Capture => &[FirstPlay, Registered, NewState, SecondPlay, WarmStart, Hit, BusyHits, Disk, GpuTime],
            Scale::Large => &[SecondPlay, WarmStart],
            Scale::Huge => &[Open, Hit, Memory],
        }
    }

    /// Whether it is taken under dynamic rendering too, unless a style is chosen.
    pub fn takes_both_styles(self) -> bool {
        matches!(self, Self::FirstPlay | Self::Registered | Self::RegisteredBlind)
    }

    /// Whether it plays from a cache of the whole title.
    pub fn needs_cache(self) -> bool {
        !matches!(self, Self::FirstPlay | Self::Registered | Self::RegisteredBlind | Self::NewState | Self::GpuTime)
    }

    /// `keeps_cache` says that a later measure will need the cache that this one may leave.
    pub fn run(self, arena: &mut Arena, setting: Setting, keeps_cache: bool) -> Result<Vec<Row>> {
        match self {
            Self::FirstPlay => first_play(arena, setting, Loading::AtDraw, keeps_cache),
            Self::Registered => first_play(arena, setting, Loading::Ahead, false),
            Self::RegisteredBlind => first_play(arena, setting, Loading::AheadBlind, false),
            Self::NewState => new_state(arena, setting),
            Self::SecondPlay => second_play(arena, setting),
            Self::WarmStart => warm_start(arena, setting),
            Self::Open => open(arena, setting),
            Self::Hit => hit(arena, setting),
            Self::BusyHits => busy_hits(arena, setting),
            Self::Disk => sizes(arena, setting, Trial::Disk, "disk", 0.5),
            Self::Memory => sizes(arena, setting, Trial::Memory, "memory", 1.25),
            Self::GpuTime => gpu_time(arena, setting),
        }
    }
}

fn first_play(arena: &mut Arena, setting: Setting, loading: Loading, completes: bool) -> Result<Vec<Row>> {
    let (name, target, label) = match loading {
        Loading::AtDraw => ("first_play", 0.5, "vkiln, first play"),
        Loading::Ahead => ("registered", 0.05, "vkiln, first play, shaders registered as their area loads"),
        Loading::AheadBlind => ("registered_blind", 0.05, "vkiln, first play, shaders registered with no hints"),
    };
    let (baseline, trial) = (arena.emulator_play(setting)?, Trial::FirstPlay { loading, completes });
    let ours: Played = if completes { arena.keep(setting, Vkiln, trial) } else { arena.cold(setting, trial) }?;
    arena.curves.push((setting, Curve::new(label, &ours)));
    let totals = [&ours, &baseline].map(|played| Figure::milliseconds(played.total()));
    Ok(vec![Row::new(name, setting, totals, target, format!("{}; {}", ours.note, baseline.note))])
}

fn new_state(arena: &mut Arena, setting: Setting) -> Result<Vec<Row>> {
    let ours: Played = arena.cold(setting, Trial::NewStates(Vkiln))?;
    let baseline: Played = arena.cold(setting, Trial::NewStates(Emulator))?;
    let times = [p99(&ours.times), p99(&baseline.times)];
    // Only NVIDIA's driver takes so long over another blend that a hundredth of it is a target.
    let limit = if arena.is_nvidia { NEW_STATE_LIMIT.min(times[1] / 100) } else { NEW_STATE_LIMIT };
    let (target, note) = (limit.div_duration_f64(times[1]), format!("{}; {}", ours.note, baseline.note));
    Ok(vec![Row::new("new_state", setting, times.map(Figure::microseconds), target, note)])
}

fn second_play(arena: &mut Arena, setting: Setting) -> Result<Vec<Row>> {
    let ours: Played = arena.warm(setting, Vkiln, Trial::SecondPlay)?;
    arena.curves.push((setting, Curve::new("vkiln, second play", &ours)));
    let (first, later) = (Figure::milliseconds(ours.times[0]), &ours.times[1..]);
    let (frame, &worst) = (1..).zip(later).max_by_key(|&(_, &time)| time).unwrap_or((0, &Duration::ZERO));
    let over = later.iter().filter(|&&time| time > SECOND_PLAY_LIMIT).count();
    let frames = format!("{over} of {} frames over the limit, the worst is frame {frame}", later.len());
    let note = format!("{frames}; the first takes {first}\n{}", ours.note);
    Ok(vec![Row::new("second_play", setting, [worst, SECOND_PLAY_LIMIT].map(Figure::milliseconds), 1.0, note)])
}

/// Doubles the threads from `least` for as long as that is quicker.
fn at_best_threads(
    arena: &mut Arena,
    setting: Setting,
    least: usize,
    trial: fn(usize) -> Trial,
) -> Result<(Duration, usize)> {
    let (cores, mut best) = (threads::cores(), (Duration::MAX, 0));
    for threads in
        iter::successors(Some(least.min(cores)), |&threads| (threads < cores).then_some(cores.min(threads * 2)))
    {
        let time = arena.median(setting, Emulator, trial(threads))?.total();
        if time > best.0 {
            break;
        }
        best = (time, threads);
    }
    Ok(best)
}

fn warm_start(arena: &mut Arena, setting: Setting) -> Result<Vec<Row>> {
    let (ours, threads) = (arena.median(setting, Vkiln, Trial::WarmStart)?, baseline::usual_threads());
    let usual = arena.median(setting, Emulator, Trial::EmulatorWarmStart { threads })?;
    let best = at_best_threads(arena, setting, 2, |threads| Trial::EmulatorWarmStart { threads })?;
    let (best, best_threads) = best.min((usual.total(), threads));
    let (floor, floor_threads) = at_best_threads(arena, setting, 1, |threads| Trial::Floor { threads })?;

    let against = |baseline| [ours.total(), baseline].map(Figure::milliseconds);
    let at_best = format!("{} on its best count, {best_threads}", Figure::milliseconds(best));
    let note = format!("{}\n{}; threads: {threads}; {at_best}", ours.note, usual.note);
    Ok(vec![
        Row::new("warm_start", setting, against(usual.total()), 0.2, note),
        Row::new(
            "warm_floor",
            setting,
            against(floor),
            2.0,
            format!("the create calls alone; threads: {floor_threads}"),
        ),
    ])
}

fn open(arena: &mut Arena, setting: Setting) -> Result<Vec<Row>> {
    let mut time = |setting| arena.median(setting, Vkiln, Trial::FirstPipeline).map(|played| played.total());
    let times = [time(setting)?, time(Setting { scale: Scale::Capture, ..setting })?];
    Ok(vec![Row::new("open", setting, times.map(Figure::milliseconds), 2.0, "against the capture's size".into())])
}

fn hit(arena: &mut Arena, setting: Setting) -> Result<Vec<Row>> {
    let Hits { localities, on_threads, pipelines } = arena.warm(setting, Vkiln, Trial::Hits)?;
    let lines = localities.iter().map(|Locality { run, from_ids, from_raw_state, others }| {
        let others: String = others.iter().map(|(name, time)| format!(", {name} {time:.1}")).collect();
        format!("runs of {run}: from ids {from_ids:.1}, from raw state {from_raw_state:.1}{others}\n")
    });
    let Locality { from_ids, from_raw_state, ref others, .. } = localities[0];
    let best = others.iter().map(|&(_, time)| time).fold(f64::INFINITY, f64::min);
    let row =
        |name, times: [f64; 2], target, note| Row::new(name, setting, times.map(Figure::nanoseconds), target, note);
    let mut rows = vec![
        row("hit_from_ids", [from_ids, best], 0.25, format!("against the best emulator, with {pipelines} pipelines")),
        row("hit_from_raw_state", [from_raw_state, best], 1.0, lines.collect()),
        row("hit_threads", [on_threads, from_ids], FLAT, format!("on {THREADS} threads, against one")),
    ];
    if setting.scale != Scale::Capture {
        let small: Hits = arena.warm(Setting { scale: Scale::Capture, ..setting }, Vkiln, Trial::Hits)?;
        let note = format!("with {pipelines} pipelines, against {}", small.pipelines);
        rows.push(row("hit_scale", [from_ids, small.localities[0].from_ids], FLAT, note));
    }
    Ok(rows)
}

fn busy_hits(arena: &mut Arena, setting: Setting) -> Result<Vec<Row>> {
    let times: [Vec<Duration>; 2] = arena.warm(setting, Vkiln, Trial::HitsWhileWarming)?;
    let note = format!("against an idle cache, over {} frames", times[0].len());
    Ok(vec![Row::new("busy_hits", setting, times.map(|times| Figure::microseconds(p99(&times))), 2.0, note)])
}

fn gpu_time(arena: &mut Arena, setting: Setting) -> Result<Vec<Row>> {
    let (times, draws): ([Duration; 2], usize) = arena.cold(setting, Trial::GpuTime)?;
    let note = format!("{draws} draws, against monolithic pipelines with no dynamic state");
    Ok(vec![Row::new("gpu_time", setting, times.map(Figure::microseconds), 1.03, note)])
}

fn sizes(arena: &mut Arena, setting: Setting, trial: Trial, name: &str, target: f64) -> Result<Vec<Row>> {
    let Sizes { ours, baseline, note } = arena.warm(setting, Vkiln, trial)?;
    Ok(vec![Row::new(name, setting, [ours, baseline].map(Figure::mebibytes), target, note)])
}

//! The frame loop, which is the same for vkiln and for the baseline.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{
    script::{Draw, FRAMES_A_SECOND, Script},
    title::{Recipe, Title},
};

pub const FRAME: Duration = Duration::from_nanos(1_000_000_000 / FRAMES_A_SECOND as u64);
const PROBES_A_FRAME: usize = 20;

/// When a cache hears of shaders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Loading {
    AtDraw,
    /// A second before their area, from a loader that knows the textures, vertex layout and target of each.
    Ahead,
    /// As early, from a loader that knows only the code.
    AheadBlind,
}

/// An emulator's draw thread, with the cache that is being measured.
pub trait Renderer {
    /// Hears of shaders a second before they draw.
    fn load(&mut self, _recipes: &[Recipe], _is_hinted: bool) -> Result<()> {
        Ok(())
    }

    /// Finds the draw's pipeline, or starts building it and goes on.
    fn draw(&mut self, draw: Draw) -> Result<()>;

    /// Waits for every pipeline of the frame, as a renderer must before it submits.
    fn end_frame(&mut self) -> Result<()>;

    /// Whether it may use the time between frames. If not, the next frame starts at once.
    fn works_between_frames(&self) -> bool;

    /// Runs one frame, and gives all the time that the draw thread spent on it, hits included.
    fn frame(&mut self, draws: &[Draw]) -> Result<Duration> {
        let start = Instant::now();
        draws.iter().try_for_each(|&draw| self.draw(draw))?;
        self.end_frame()?;
        Ok(start.elapsed())
    }

    /// Lets the rest of the frame that began at `start` pass. A late frame is not made up for.
    fn rest(&self, start: Instant) {
        if self.works_between_frames() {
            thread::sleep(FRAME.saturating_sub(start.elapsed()));
        }
    }
}

/// Plays the script, and gives the stall of each frame. Where shaders load ahead, a second with no draws comes first, in which
/// the first area loads; its stall is added to the first frame's.
pub fn play(renderer: &mut impl Renderer, title: &Title, script: &Script, loading: Loading) -> Result<Vec<Duration>> {
    let loads_ahead = loading != Loading::AtDraw;
    let lead = if loads_ahead { FRAMES_A_SECOND } else { 0 };
    let mut stalls = vec![Duration::ZERO; script.frames()];
    for tick in 0..lead + script.frames() {
        let (start, frame) = (Instant::now(), tick.checked_sub(lead));
        let stall = &mut stalls[frame.unwrap_or(0)];
        if let Some(area) = script.areas.iter().find(|area| loads_ahead && area.first_frame == tick) {
            renderer.load(&title.recipes[area.recipes.clone()], loading == Loading::Ahead)?;
            *stall += start.elapsed();
        }
        *stall += renderer.frame(&frame.map(|frame| script.frame(title, frame)).unwrap_or_default())?;
        renderer.rest(start);
    }
    Ok(stalls)
}

/// Draws every recipe once, as fast as the cache allows.
pub fn fill(renderer: &mut impl Renderer, recipes: &[Recipe]) -> Result<()> {
    recipes.chunks(1024).try_for_each(|recipes| {
        renderer.frame(&recipes.iter().map(|&recipe| Draw::first(recipe)).collect::<Vec<_>>()).map(drop)
    })
}

/// Draws each recipe alone, a few in each frame's time, and gives how long each took to be ready.
pub fn probe(renderer: &mut impl Renderer, recipes: &[Recipe]) -> Result<Vec<Duration>> {
    let mut stalls = Vec::new();
    for recipes in recipes.chunks(PROBES_A_FRAME) {
        let start = Instant::now();
        for &recipe in recipes {
            stalls.push(renderer.frame(&[Draw::first(recipe)])?);
        }
        renderer.rest(start);
    }
    Ok(stalls)
}

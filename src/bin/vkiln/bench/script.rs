//! The play-through: when each area loads, when its recipes arrive, and what every frame draws.

use std::ops::Range;

use bitflags::bitflags;
use fastrand::Rng;

use super::title::{Recipe, Title};

pub const DRAWS_A_FRAME: usize = 3_000;
pub const FRAMES_A_SECOND: usize = 60;
/// The most recipes that one frame draws with.
pub const WORKING_SET: usize = 400;
/// The mean number of draws in a row that share a recipe.
pub const USUAL_RUN: f64 = 2.5;
/// The first recipes of a title, which stay in every frame as its characters and its menus do.
const EVERYWHERE: usize = 40;
const SHADERS_AN_AREA: usize = 300;
const LEAST_FRAMES_AN_AREA: usize = 66;
/// The most recipes that arrive in one frame. An area opens with so many; later bursts are log-uniform up to it.
const LARGEST_BURST: usize = 64;

bitflags! {
    /// Which registers the guest has written since the last draw.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Dirty: u8 {
        const SHADERS = 1;
        const TEXTURES = 1 << 1;
        const VERTICES = 1 << 2;
        const RASTER = 1 << 3;
        const DEPTH_STENCIL = 1 << 4;
        const BLEND = 1 << 5;
        const TARGET = 1 << 6;
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Draw {
    pub recipe: Recipe,
    pub dirty: Dirty,
}

impl Draw {
    /// The first draw of a command buffer.
    pub fn first(recipe: Recipe) -> Self {
        Self { recipe, dirty: Dirty::all() }
    }

    fn after(old: Recipe, new: Recipe) -> Self {
        let changes = [
            (Dirty::SHADERS, old.program != new.program),
            (Dirty::VERTICES, old.vertices != new.vertices),
            (Dirty::RASTER, old.raster != new.raster),
            (Dirty::DEPTH_STENCIL, old.depth_stencil != new.depth_stencil),
            (Dirty::BLEND, old.blend != new.blend),
            (Dirty::TARGET, old.surface != new.surface),
        ];
        let changed = changes.into_iter().filter(|&(_, changed)| changed).map(|(flag, _)| flag);
        Self { recipe: new, dirty: changed.collect::<Dirty>() | Dirty::TEXTURES }
    }
}

pub struct Area {
    pub first_frame: usize,
    /// Positions in [`Title::recipes`].
    pub recipes: Range<usize>,
}

pub struct Script {
    pub areas: Vec<Area>,
    /// How many of the title's recipes have arrived by each frame.
    arrived: Vec<usize>,
    seed: u64,
}

impl Script {
    pub fn new(title: &Title, seed: u64) -> Self {
        let (mut script, mut rng) = (Self { areas: Vec::new(), arrived: Vec::new(), seed }, Rng::with_seed(seed));
        let (total, areas) = (title.recipes.len(), title.shaders.len().div_ceil(SHADERS_AN_AREA).max(2));
        for area in 0..areas {
            let recipes = total * area / areas..total * (area + 1) / areas;
            let (mut bursts, mut left) = (Vec::new(), recipes.len());
            while left > 0 {
                let size =
                    if bursts.is_empty() { LARGEST_BURST } else { (LARGEST_BURST as f64).powf(rng.f64()) as usize };
                bursts.push(size.min(left));
                left -= size.min(left);
            }
            bursts.resize(bursts.len().max(LEAST_FRAMES_AN_AREA), 0);
            rng.shuffle(&mut bursts[1..]);
            let mut arrived = recipes.start;
            script.areas.push(Area { first_frame: script.arrived.len(), recipes });
            script.arrived.extend(bursts.iter().map(|burst| {
                arrived += burst;
                arrived
            }));
        }
        script
    }

    pub fn frames(&self) -> usize {
        self.arrived.len()
    }

    /// The draws of a frame: every recipe that arrives in it, the latest before those, and the title's first.
    pub fn frame(&self, title: &Title, frame: usize) -> Vec<Draw> {
        let arrived = self.arrived[frame];
        let latest = arrived.saturating_sub(WORKING_SET - EVERYWHERE).max(EVERYWHERE);
        let working_set: Vec<_> = (0..arrived.min(EVERYWHERE)).chain(latest..arrived).collect();
        draws(title, &working_set, USUAL_RUN, &mut Rng::with_seed(self.seed + frame as u64))
    }
}

/// A frame that uses each of `working_set`, which are positions in [`Title::recipes`], in runs of `mean_run` draws.
///
/// A game draws its scene in much the same order each frame, in several passes. So the order here depends only on the
/// recipes and the pass, while the lengths of the runs change. Half of the draws within a run bind other textures.
pub fn draws(title: &Title, working_set: &[usize], mean_run: f64, rng: &mut Rng) -> Vec<Draw> {
    if working_set.is_empty() {
        return Vec::new();
    }
    let runs = ((DRAWS_A_FRAME as f64 / mean_run) as usize).max(working_set.len());
    let mut order = Vec::new();
    for pass in 0..runs.div_ceil(working_set.len()) as u64 {
        let mut recipes = working_set.to_vec();
        recipes.sort_by_cached_key(|&recipe| Rng::with_seed(pass << 32 | recipe as u64).u64(..));
        order.extend(recipes.into_iter().map(|recipe| (title.recipes[recipe], 1)));
    }
    order.truncate(runs);
    (runs..DRAWS_A_FRAME).for_each(|_| order[rng.usize(..runs)].1 += 1);

    let mut draws: Vec<Draw> = Vec::with_capacity(DRAWS_A_FRAME);
    for (recipe, length) in order {
        draws.push(draws.last().map_or(Draw::first(recipe), |last| Draw::after(last.recipe, recipe)));
        draws.extend(
            (1..length).map(|_| Draw { recipe, dirty: if rng.bool() { Dirty::TEXTURES } else { Dirty::empty() } }),
        );
    }
    draws
}

#[cfg(test)]
mod tests {
    use rustc_hash::FxHashSet;

    use super::*;

    #[test]
    fn a_play_through_draws_every_recipe_in_full_frames_and_repeats_with_its_seed() {
        let recipes = (0..900).map(|program| Recipe { program, blend: program as u16 % 3, ..Recipe::default() });
        let title = Title { recipes: recipes.collect(), ..Title::default() };
        let (script, mut drawn) = (Script::new(&title, 7), FxHashSet::default());
        for frame in 0..script.frames() {
            let (draws, before) = (script.frame(&title, frame), drawn.len());
            assert_eq!(draws.len(), DRAWS_A_FRAME);
            for pair in draws.windows(2) {
                assert_eq!(pair[1].dirty.contains(Dirty::BLEND), pair[0].recipe.blend != pair[1].recipe.blend);
            }
            drawn.extend(draws.iter().map(|draw| draw.recipe));
            assert!(drawn.len() - before <= LARGEST_BURST);
        }
        assert_eq!(drawn.len(), title.recipes.len());
        assert_eq!(script.frame(&title, 70), Script::new(&title, 7).frame(&title, 70));
    }
}

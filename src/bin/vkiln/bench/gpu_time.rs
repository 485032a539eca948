//! What a draw costs the GPU with vkiln's optimised pipeline, and with a monolithic one whose state is all fixed.

use std::time::Duration;

use anyhow::{Result, ensure};
use ash::vk;
use fastrand::Rng;
use indicatif::ProgressBar;
use vkiln::{Config, Statistics};

use super::{SEED, source::Source, title::Style};
use crate::{
    capture::{Case, Step},
    gpu::Gpu,
    player::{PlayOptions, Player},
};

const CASES: usize = 16;
/// The two take turns at each case so many times, and the quickest turn of each counts.
const ROUNDS: usize = 7;

/// A sample of the capture's cases, each cut off after its first draw, which goes into a target of `side` pixels.
fn sample(source: &Source, side: u32) -> Result<Vec<Case>> {
    let drawing = source.lines(&ProgressBar::hidden())?.filter_map(|line| {
        let mut case = Case::parse(&line.ok()?.json).ok()?;
        case.target.as_mut()?.size = [side; 2];
        case.steps.truncate(case.steps.iter().position(|step| matches!(step, Step::Draw(_)))? + 1);
        Some(case)
    });
    Ok(Rng::with_seed(SEED).choose_multiple(drawing, CASES))
}

/// Each side's time for all the draws, and how many those are.
pub fn compare(gpu: &Gpu, config: Config, source: &Source, style: Style) -> Result<([Duration; 2], usize)> {
    let side = if gpu.properties.device_type == vk::PhysicalDeviceType::CPU { 128 } else { 1024 };
    let (cases, options) = (sample(source, side)?, PlayOptions::drawing(source.form, style == Style::RenderPass));
    let mut monolithic = Config::default();
    (monolithic.libraries, monolithic.dynamic_state) = (false, false);
    gpu.with_cache(config, |ours| {
        gpu.with_cache(monolithic, |baseline| {
            let mut players = [Player::new(gpu, ours, &options)?, Player::new(gpu, baseline, &options)?];
            let cases = Vec::from_iter(cases.iter().filter(|case| players[0].time_last_draw(case).is_ok()));
            ensure!(!cases.is_empty(), "none of the sampled cases can be drawn");
            ours.wait_idle();
            let Statistics { linked, optimized, .. } = ours.statistics();
            ensure!(optimized == linked, "{optimized} of {linked} linked pipelines were optimised");

            let mut totals = [Duration::ZERO; 2];
            for case in &cases {
                let mut best = [Duration::MAX; 2];
                for side in (0..2).cycle().take(2 * ROUNDS) {
                    best[side] = best[side].min(players[side].time_last_draw(case)?);
                }
                totals = [0, 1].map(|side| totals[side] + best[side]);
            }
            Ok((totals, cases.len()))
        })
    })
}

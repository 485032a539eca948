//! Frame times as an SVG chart: one panel for each play-through, all on the same axes.

use std::{path::Path, time::Duration};

use anyhow::Result;
use plotters::prelude::*;

use super::{play::FRAME, trial::Played};

const WIDTH: u32 = 900;
const PANEL_HEIGHT: u32 = 150;
const FONT: &str = "sans-serif";
const COLORS: [RGBColor; 4] =
    [RGBColor(200, 60, 50), RGBColor(220, 140, 20), RGBColor(30, 110, 190), RGBColor(30, 140, 80)];

pub struct Curve {
    label: &'static str,
    stalls: Vec<Duration>,
}

impl Curve {
    pub fn new(label: &'static str, played: &Played) -> Self {
        Self { label, stalls: played.times.clone() }
    }

    /// In milliseconds, for a game that would otherwise take exactly its sixtieth of a second.
    fn frame_times(&self) -> impl Iterator<Item = f64> {
        self.stalls.iter().map(|&stall| (FRAME + stall).as_secs_f64() * 1e3)
    }
}

pub fn draw(path: &Path, heading: &str, curves: &[&Curve]) -> Result<()> {
    let root = SVGBackend::new(path, (WIDTH, 40 + PANEL_HEIGHT * curves.len() as u32)).into_drawing_area();
    root.fill(&WHITE)?;
    let panels = root.margin(8, 0, 0, 0).titled(heading, (FONT, 20))?.split_evenly((curves.len(), 1));
    let highest = curves.iter().flat_map(|curve| curve.frame_times()).fold(0.0, f64::max);
    for ((curve, panel), color) in curves.iter().zip(&panels).zip(COLORS.iter().cycle()) {
        let total = curve.stalls.iter().sum::<Duration>().as_secs_f64() * 1e3;
        let mut chart = ChartBuilder::on(panel)
            .caption(format!("{}: {total:.0} ms of stall", curve.label), (FONT, 17))
            .margin_right(20)
            .margin_top(6)
            .x_label_area_size(24)
            .y_label_area_size(70)
            .build_cartesian_2d(0..curve.stalls.len(), 0.0..highest * 1.05)?;
        chart
            .configure_mesh()
            .disable_x_mesh()
            .light_line_style(TRANSPARENT)
            .y_labels(4)
            .y_label_formatter(&|time| format!("{time:.0} ms"))
            .label_style((FONT, 14))
            .draw()?;
        chart.draw_series(LineSeries::new(curve.frame_times().enumerate(), color.stroke_width(2)))?;
    }
    Ok(root.present()?)
}

//! One line of the benchmark's table.

use std::{fmt, time::Duration};

use serde::Serialize;

use super::arena::Setting;

/// Every figure is a cost, so less is better.
#[derive(Serialize)]
pub struct Row {
    /// What is measured, then the scale and the style: `warm_start/capture/render_pass`.
    pub name: String,
    pub ours: f64,
    pub baseline: f64,
    /// Ours over the baseline.
    pub ratio: f64,
    pub met: bool,
    /// The highest ratio that meets the target.
    pub target: f64,
    pub unit: &'static str,
    /// What the baseline is, and what the contestants did.
    pub note: String,
}

/// A figure with its unit.
#[derive(Clone, Copy)]
pub struct Figure(f64, &'static str);

impl Figure {
    pub fn milliseconds(time: Duration) -> Self {
        Self(time.as_nanos() as f64 / 1e6, "ms")
    }

    pub fn microseconds(time: Duration) -> Self {
        Self(time.as_nanos() as f64 / 1e3, "us")
    }

    pub fn nanoseconds(time: f64) -> Self {
        Self(time, "ns")
    }

    pub fn mebibytes(bytes: u64) -> Self {
        Self(bytes as f64 / f64::from(1 << 20), "MiB")
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{} {}", three_digits(self.0), self.1))
    }
}

fn three_digits(number: f64) -> String {
    let decimals = (2.0 - number.log10().floor()).clamp(0.0, 5.0) as usize;
    format!("{number:.decimals$}")
}

impl Row {
    pub const HEADING: &str =
        "measure                                         vkiln     baseline     ratio   at most\n";

    pub fn new(what: &str, setting: Setting, [ours, baseline]: [Figure; 2], target: f64, note: String) -> Self {
        let (name, ratio) = (format!("{what}/{}/{}", setting.scale, setting.style), ours.0 / baseline.0);
        Self { name, ours: ours.0, baseline: baseline.0, ratio, met: ratio <= target, target, unit: ours.1, note }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [ours, baseline] = [self.ours, self.baseline].map(|number| Figure(number, self.unit));
        let [ratio, target] = [self.ratio, self.target].map(three_digits);
        let verdict = if self.met { "met" } else { "MISSED" };
        writeln!(f, "{:<40} {ours:>12} {baseline:>12} {ratio:>9} {target:>9}  {verdict}", self.name)?;
        self.note.lines().try_for_each(|line| writeln!(f, "    {line}"))
    }
}

/// The least of `times` that 99 in a hundred do not exceed.
pub fn p99(times: &[Duration]) -> Duration {
    let mut sorted = times.to_vec();
    sorted.sort();
    sorted.get((sorted.len() * 99).div_ceil(100).saturating_sub(1)).copied().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_percentile_leaves_out_one_in_a_hundred() {
        let times = |count| Vec::from_iter((1..=count).rev().map(Duration::from_secs));
        assert_eq!([0, 1, 99, 100, 500].map(|count| p99(&times(count)).as_secs()), [0, 1, 99, 99, 495]);
    }

    #[test]
    fn figures_keep_three_digits() {
        assert_eq!([0.004_567, 0.5, 12.34, 54_321.0].map(three_digits), ["0.00457", "0.500", "12.3", "54321"]);
    }
}

//! Finds how many threads should create pipelines from driver data.
//!
//! On RADV more threads are faster. On NVIDIA's driver 16 threads take ten times as long as 2. So the count starts at
//! 2, doubles for as long as that pays, and otherwise steps back and stays.
//!
//! It goes by the median time of a creation. Throughput would mislead: the first recipes also pay for layouts and
//! dictionaries, so whatever count came next would look better.

use std::time::Duration;

/// Creations in one measurement.
const WINDOW: usize = 48;
/// A doubling is kept if it slows each creation by less than this, and so gains at least a quarter.
const TOLERATED: f64 = 1.6;

#[derive(Default)]
pub(super) struct Throttle {
    running: usize,
    wanted: usize,
    /// The most that may still be tried.
    ceiling: usize,
    /// Batches still to come that began before the count changed.
    stale: usize,
    window: Vec<Duration>,
    /// The count before the last doubling, and its median.
    before: Option<(usize, Duration)>,
}

impl Throttle {
    /// Returns how many loaders to start.
    pub fn start(&mut self, cores: usize) -> usize {
        *self = Self { running: cores.min(2), wanted: cores.min(2), ceiling: cores, ..Self::default() };
        self.running
    }

    /// A loader has made pipelines in these `times`. Returns how many loaders go on in its place.
    pub fn after_batch(&mut self, times: &[Duration]) -> usize {
        match self.stale.checked_sub(1) {
            Some(stale) => self.stale = stale,
            None => self.window.extend(times),
        }
        if self.window.len() >= WINDOW {
            let mut window = std::mem::take(&mut self.window);
            let middle = window.len() / 2;
            self.judge(*window.select_nth_unstable(middle).1);
        }
        let turns = (self.wanted + 1).saturating_sub(self.running);
        self.running = self.running + turns - 1;
        turns
    }

    fn judge(&mut self, median: Duration) {
        match self.before.take() {
            Some((count, before)) if median > before.mul_f64(TOLERATED) => (self.wanted, self.ceiling) = (count, count),
            _ if self.wanted < self.ceiling => {
                (self.before, self.stale) = (Some((self.wanted, median)), self.running - 1);
                self.wanted = self.ceiling.min(self.wanted * 2);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The count that it settles on, for a driver that makes `rate(threads)` pipelines a second. A few of the first
    /// creations wait for a layout.
    fn settled(cores: usize, rate: impl Fn(usize) -> f64) -> usize {
        let mut throttle = Throttle::default();
        let mut loaders = throttle.start(cores);
        for batch in 0..1000 {
            let mut times = [Duration::from_secs_f64(loaders as f64 / rate(loaders)); 9];
            times[0] += Duration::from_millis(if batch < 10 { 3 } else { 0 });
            loaders = loaders - 1 + throttle.after_batch(&times);
        }
        loaders
    }

    #[test]
    fn it_finds_the_best_count_of_each_kind_of_driver() {
        assert_eq!(settled(12, |threads| 1e5 * threads as f64), 12);
        assert_eq!(settled(16, |threads| 1e5 * threads.min(4) as f64), 4);
        assert_eq!(settled(16, |threads| if threads <= 2 { 3e4 } else { 4e4 / threads as f64 }), 2);
        assert_eq!(settled(1, |_| 1e5), 1);
    }
}

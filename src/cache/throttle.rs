//! Finds how many threads should create pipelines from driver data.
//!
//! On RADV more threads are faster. On NVIDIA's driver 16 threads take ten times as long as 2. So the count starts at
//! 2, doubles for as long as that pays, and otherwise steps back and stays.

use std::time::Instant;

/// Creations for each thread in one measurement.
const WINDOW: usize = 64;
/// How much faster a doubling must be to be kept.
const WORTHWHILE: f64 = 1.25;

#[derive(Default)]
pub(super) struct Throttle {
    running: usize,
    wanted: usize,
    /// The most that may still be tried.
    ceiling: usize,
    /// When the measurement began, and the creations since.
    window: Option<(Instant, usize)>,
    /// The count before the last doubling, and its creations a second.
    before: Option<(usize, f64)>,
}

impl Throttle {
    /// Returns how many loaders to start.
    pub fn start(&mut self, cores: usize) -> usize {
        *self = Self { running: cores.min(2), wanted: cores.min(2), ceiling: cores, window: None, before: None };
        self.running
    }

    /// A loader has made `created` pipelines. Returns how many loaders go on in its place.
    pub fn after_batch(&mut self, created: usize, now: Instant) -> usize {
        // The first batch after a change pays for starting threads, so it only opens the window.
        match &mut self.window {
            None => self.window = Some((now, 0)),
            Some((since, count)) => {
                *count += created;
                if *count >= WINDOW * self.wanted {
                    let rate = *count as f64 / now.duration_since(*since).as_secs_f64();
                    self.judge(rate);
                }
            }
        }
        let turns = (self.wanted + 1).saturating_sub(self.running);
        self.running = self.running + turns - 1;
        turns
    }

    fn judge(&mut self, rate: f64) {
        self.window = None;
        match self.before.take() {
            Some((count, before)) if rate < before * WORTHWHILE => (self.wanted, self.ceiling) = (count, count),
            _ if self.wanted < self.ceiling => {
                self.before = Some((self.wanted, rate));
                self.wanted = self.ceiling.min(self.wanted * 2);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// The count that it settles on, for a driver that makes `rate(threads)` pipelines a second.
    fn settled(cores: usize, rate: impl Fn(usize) -> f64) -> usize {
        let (mut throttle, mut now) = (Throttle::default(), Instant::now());
        let mut loaders = throttle.start(cores);
        for _ in 0..1000 {
            now += Duration::from_secs_f64(16.0 / rate(loaders));
            loaders = loaders - 1 + throttle.after_batch(16, now);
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

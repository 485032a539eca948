//! A context's own table of the draws that it has seen: by program, then by the guest's answers, then by state.
//!
//! How many answers a program rests on is a branch that no CPU predicts, and its cost is the time until the count is
//! known. So a program's number leads straight to them, with no hash in between. Growing rehashes one program's states,
//! never the whole title's, so it does not stall a frame.

use super::{
    checks::Checks,
    key::{Field, Key},
};

/// Each draw is a `T`, at an entry that never changes.
pub(super) struct Table<T> {
    /// By the index of the program.
    programs: Vec<Answered>,
    later: Vec<Answered>,
    draws: Vec<T>,
}

/// The draws of one program that rest on the same answers.
#[derive(Default)]
struct Answered {
    checks: Checks,
    /// Keys with their entries, probed linearly. Their number is 0 or a power of two, and at least half are empty.
    buckets: Box<[Bucket]>,
    filled: u32,
    /// Where [`Table::later`] has the same program under other answers, which few programs ever meet.
    next: Option<u32>,
}

type Bucket = (Key, u32);

/// No draw has this key, as it names no program.
const EMPTY: Bucket = (Key::NONE, 0);

impl<T> Table<T> {
    pub fn new() -> Self {
        Self { programs: Vec::new(), later: Vec::new(), draws: Vec::new() }
    }

    /// The entry of the first draw with `key` whose checks `hold`.
    #[inline(always)]
    pub fn find(&self, key: Key, hold: impl Fn(&Checks) -> bool) -> Option<usize> {
        let mut answered = self.programs.get(key.get(Field::PROGRAM) as usize)?;
        loop {
            if let Ok(entry) = answered.probe(key)
                && hold(&answered.checks)
            {
                return Some(entry as usize);
            }
            answered = &self.later[answered.next? as usize];
        }
    }

    /// The entry of `key`, if the first probe finds it and it rests on no answer. With no loop, it needs so few
    /// registers that a function which cannot be inlined saves none.
    #[cfg(feature = "capi")]
    #[inline(always)]
    pub fn find_unasked(&self, key: Key) -> Option<usize> {
        let Answered { checks, buckets, .. } = self.programs.get(key.get(Field::PROGRAM) as usize)?;
        let &(known, entry) = buckets.get(key.hash64() as usize & buckets.len().wrapping_sub(1))?;
        (known == key && checks.is_empty()).then_some(entry as usize)
    }

    #[inline(always)]
    pub fn get(&self, entry: usize) -> &T {
        &self.draws[entry]
    }

    /// Returns the draw's entry. `key` names a program of the cache.
    pub fn insert(&mut self, key: Key, checks: Checks, draw: T) -> usize {
        let (program, entry) = (key.get(Field::PROGRAM) as usize, self.draws.len());
        self.programs.resize_with(self.programs.len().max(program + 1), Answered::default);
        let (mut answered, unused) = (&mut self.programs[program], self.later.len());
        while answered.filled > 0 && answered.checks != checks {
            let next = *answered.next.get_or_insert(unused as u32) as usize;
            self.later.resize_with(unused.max(next + 1), Answered::default);
            answered = &mut self.later[next];
        }
        answered.checks = checks;
        answered.insert((key, entry as u32));
        self.draws.push(draw);
        entry
    }
}

impl Answered {
    /// The entry of `key`, or else the empty bucket where it would go.
    #[inline(always)]
    fn probe(&self, key: Key) -> Result<u32, usize> {
        let mask = self.buckets.len().wrapping_sub(1);
        let mut position = key.hash64() as usize & mask;
        loop {
            match self.buckets.get(position) {
                Some(&(known, entry)) if known == key => return Ok(entry),
                Some(&(known, _)) if known != EMPTY.0 => position = (position + 1) & mask,
                _ => return Err(position),
            }
        }
    }

    fn insert(&mut self, bucket: Bucket) {
        self.filled += 1;
        // A collision costs a mispredicted branch, so a table that is small anyway is kept emptier.
        let wanted = (self.filled * 2).max((self.filled * 4).min(16)).next_power_of_two() as usize;
        if wanted > self.buckets.len() {
            let old = std::mem::replace(&mut self.buckets, vec![EMPTY; wanted].into());
            old.into_iter().filter(|&bucket| bucket != EMPTY).for_each(|bucket| self.place(bucket));
        }
        self.place(bucket);
    }

    fn place(&mut self, bucket: Bucket) {
        if let Err(position) = self.probe(bucket.0) {
            self.buckets[position] = bucket;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shader::{Answer, GuestQuestion, Stage};

    #[test]
    fn each_draw_is_found_under_its_own_key_and_answers_alone() {
        let (mut table, mut known, mut random) = (Table::new(), Vec::new(), fastrand::Rng::with_seed(1));
        for _ in 0..5000 {
            let key = Key::default().with(Field::PROGRAM, random.u32(..9) * 7).with(Field::BLEND, random.u32(..70));
            let answer = Answer(random.u32(..4));
            let found = table.find(key, |checks| checks.hold(&|_, _| answer));
            assert_eq!(found, known.iter().position(|&draw| draw == (key, answer)));
            let entry = found.unwrap_or_else(|| {
                known.push((key, answer));
                table.insert(key, Checks::from_iter([(Stage::Vertex, GuestQuestion::Host(0), answer)]), (key, answer))
            });
            assert_eq!(*table.get(entry), (key, answer));
        }
        assert_eq!(table.find(Key::NONE, |_| true), None);
    }
}

//! The queue of one crew of workers: two lanes, and the protocol by which workers sleep, wake and are hired.

use super::sync::{Condvar, Mutex, SegQueue};

/// Jobs in two lanes. The first lane is emptied before the second is touched.
pub struct Queue<J> {
    lanes: [SegQueue<J>; 2],
    crew: Mutex<Crew>,
    wake: Condvar,
}

struct Crew {
    vacancies: usize,
    /// Sleeping workers that no job has been promised to.
    asleep: usize,
    /// Jobs that were promised to sleeping workers, who have yet to wake.
    promised: usize,
    closed: bool,
}

impl<J> Queue<J> {
    pub fn new(workers: usize) -> Self {
        let crew = Crew { vacancies: workers, asleep: 0, promised: 0, closed: false };
        Self { lanes: [SegQueue::new(), SegQueue::new()], crew: Mutex::new(crew), wake: Condvar::new() }
    }

    /// Adds a job, and returns whether the caller must start another worker. A closed queue drops the job.
    #[must_use]
    pub fn push(&self, lane: usize, job: J) -> bool {
        let mut crew = self.crew.lock();
        if crew.closed {
            drop(crew);
            return false;
        }
        self.lanes[lane].push(job);
        if crew.asleep > 0 {
            crew.asleep -= 1;
            crew.promised += 1;
            drop(crew);
            self.wake.notify_one();
            return false;
        }
        let hire = crew.vacancies > 0;
        crew.vacancies -= usize::from(hire);
        hire
    }

    /// The next job, if there is one now.
    pub fn try_pop(&self) -> Option<J> {
        self.lanes.iter().find_map(SegQueue::pop)
    }

    /// The next job, for a worker. It sleeps until there is one, and gets `None` once the queue is closed.
    pub fn pop(&self) -> Option<J> {
        let mut crew = self.crew.lock();
        while !crew.closed {
            if let Some(job) = self.try_pop() {
                return Some(job);
            }
            crew.asleep += 1;
            while crew.promised == 0 && !crew.closed {
                self.wake.wait(&mut crew);
            }
            crew.promised = crew.promised.saturating_sub(1);
        }
        None
    }

    /// Sends the workers home and drops the jobs that have not started.
    pub fn close(&self) {
        self.crew.lock().closed = true;
        self.wake.notify_all();
        while self.try_pop().is_some() {}
    }
}

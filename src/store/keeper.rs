//! The thread for work that can wait: the sled index and upkeep.
//!
//! It sleeps through a warm start, then takes a quarter of one core at most. When the store closes it does what is
//! quick, so that a folder that only ever sees short runs is kept too.

use std::{
    cell::{Cell, LazyCell},
    sync::Arc,
    time::{Duration, Instant},
};

use crossbeam::channel::Receiver;

use super::{index::Index, merge::Proceed, record::Tier, shared::Shared, upkeep};

const START_AFTER: Duration = Duration::from_secs(2);
const WORK: Duration = Duration::from_micros(500);
const REST: Duration = Duration::from_micros(1500);

/// What upkeep and the index may each add to a close.
const CLOSING_TIME: Duration = Duration::from_millis(100);
/// The most that is rewritten in one go during a close.
const CLOSING_BYTES: usize = 256 << 10;

/// Runs until `closing` is closed, which must be after the writer has finished.
pub(super) fn run(shared: &Shared, closing: &Receiver<()>) {
    let still_open = |wait| closing.recv_timeout(wait).is_err_and(|error| error.is_timeout());
    let logs_at_start: Vec<_> = shared.catalog().packs(Tier::Usage).iter().map(|log| log.name).collect();
    if still_open(START_AFTER) {
        let (rested, open) = (Cell::new(Instant::now()), Cell::new(true));
        let paced = || {
            if open.get() && rested.get().elapsed() > WORK {
                open.set(still_open(REST));
                rested.set(Instant::now());
            }
            open.get()
        };
        update_index(shared, &paced);
        tidy(shared, usize::MAX, &paced);
        let _ = closing.recv();
    }

    let logged = shared.catalog().packs(Tier::Usage).iter().any(|log| !logs_at_start.contains(&log.name));
    tidy(shared, CLOSING_BYTES, &for_up_to(CLOSING_TIME));
    if logged {
        update_index(shared, &for_up_to(CLOSING_TIME));
    }
    let index = shared.index.write().take();
    index.and_then(Arc::into_inner).and_then(|index| index.close(&shared.folder));
}

/// Proceeds for `time` from when it is first asked.
fn for_up_to(time: Duration) -> impl Fn() -> bool {
    let start = LazyCell::new(Instant::now);
    move || start.elapsed() < time
}

/// A failure loses nothing, and the writer tells the host if the folder itself is at fault.
fn tidy(shared: &Shared, limit: usize, proceed: Proceed<'_>) {
    if shared.folder.is_ours()
        && let Err(error) = upkeep::tidy(shared, limit, proceed)
    {
        tracing::debug!(%error, "upkeep is put off");
    }
}

fn update_index(shared: &Shared, proceed: Proceed<'_>) {
    let catalog = shared.catalog();
    let logs = catalog.packs(Tier::Usage);
    if logs.is_empty() || !shared.folder.is_ours() {
        return;
    }
    let open = shared.index.read().clone();
    let Some(index) = open.or_else(|| Index::open(&shared.folder).map(Arc::new)) else { return };
    *shared.index.write() = Some(index.clone());
    if let Err(error) = index.catch_up(logs, proceed) {
        tracing::debug!(%error, "the index will be rebuilt at the next start");
        *shared.index.write() = None;
    }
}

//! Bounds how many calls run at once, so that threads and their memory do not grow with the number of clients.
//!
//! Each reading tool has a lane of its own and the writing ones share another, so a call waits only for its like.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::tools::{Effect, Tool};

/// Writes take turns anyway. A second stands ready at the lock.
const WRITES: usize = 2;

static LANES: Mutex<BTreeMap<Option<&str>, Arc<Semaphore>>> = Mutex::new(BTreeMap::new());

fn reading_width() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get).clamp(2, 8)
}

/// Enough that full lanes of writes and of two slow tools leave room for the rest. Tokio would start many more, since
/// a thread that has just finished a call does not yet count as idle.
pub fn call_threads() -> usize {
    WRITES + 3 * reading_width()
}

/// Waits for a place, first come first served, and holds it until the result is dropped.
pub(super) async fn enter(tool: &Tool) -> Option<OwnedSemaphorePermit> {
    let name = (tool.effect == Effect::Reads).then_some(tool.name);
    let width = || name.map_or(WRITES, |_| reading_width());
    let lane = Arc::clone(LANES.lock().entry(name).or_insert_with(|| Arc::new(Semaphore::new(width()))));
    lane.acquire_owned().await.ok()
}

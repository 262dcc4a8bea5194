//! Runs a server's calls off the threads that serve its connections, a few at a time.
//!
//! So threads and their memory do not grow with the number of clients, and each kind of call keeps threads of its own.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    /// Waits for nothing but the catalog.
    Quick,
    Write,
    /// May wait for the text index or git, or read many files. Those of one name take at most half of the places.
    Slow(&'static str),
}

/// Writes take turns anyway. A second stands ready at the lock.
const WRITES: usize = 2;
static WIDTH: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get).clamp(2, 8));

/// As many as can be at work. Tokio would start more, since a thread that has just finished is not yet idle.
pub fn threads() -> usize {
    WRITES + 3 * *WIDTH
}

/// First come, first served. `None` stands for all slow lanes together.
async fn enter(lane: Option<Lane>) -> Option<OwnedSemaphorePermit> {
    static PLACES: Mutex<BTreeMap<Option<Lane>, Arc<Semaphore>>> = Mutex::new(BTreeMap::new());
    let width = match lane {
        Some(Lane::Write) => WRITES,
        Some(_) => *WIDTH,
        None => 2 * *WIDTH,
    };
    let places = Arc::clone(PLACES.lock().entry(lane).or_insert_with(|| Arc::new(Semaphore::new(width))));
    places.acquire_owned().await.ok()
}

impl Lane {
    pub async fn run<T: Send + 'static>(self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        let places = (enter(Some(self)).await, if let Lane::Slow(_) = self { enter(None).await } else { None });
        let work = move || {
            let _places = places;
            work()
        };
        tokio::task::spawn_blocking(work).await.map_err(|_| Error::bug())?
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn calls_that_are_stuck_leave_room_for_others() {
        static GATE: Mutex<u8> = Mutex::new(0);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .max_blocking_threads(threads())
            .build()
            .unwrap();
        let _closed = GATE.lock();
        for (stuck, free) in [
            (&[Lane::Write, Lane::Slow("search")], Lane::Slow("history")),
            (&[Lane::Slow("history"), Lane::Slow("page")], Lane::Quick),
        ] {
            for lane in stuck.iter().flat_map(|lane| [*lane; 50]) {
                runtime.spawn(lane.run(|| Ok(*GATE.lock())));
            }
            let answered =
                async { tokio::time::timeout(Duration::from_secs(60), tokio::spawn(free.run(|| Ok(())))).await };
            assert!(matches!(runtime.block_on(answered), Ok(Ok(Ok(())))), "{free:?}");
        }
    }
}

//! How far a change to many files has come, for another thread to show.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::Vault;

#[derive(Default)]
pub(super) struct Progress {
    done: AtomicUsize,
    total: AtomicUsize,
}

impl Progress {
    pub fn start(&self, files: usize) {
        self.done.store(0, Relaxed);
        self.total.store(files, Relaxed);
    }

    pub fn advance(&self) {
        self.done.fetch_add(1, Relaxed);
    }
}

impl Vault {
    /// The files written and the files in all, while a change to several is under way.
    pub fn progress(&self) -> Option<(usize, usize)> {
        let (done, total) = (self.progress.done.load(Relaxed), self.progress.total.load(Relaxed));
        (total > 1 && done < total).then_some((done, total))
    }
}

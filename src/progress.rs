//! How far work on many files has come, for another thread to show.

use parking_lot::Mutex;

#[derive(Default)]
pub struct Progress(Mutex<Stage>);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Stage {
    pub doing: &'static str,
    pub done: usize,
    pub total: usize,
}

impl Progress {
    pub fn start(&self, doing: &'static str, files: usize) {
        *self.0.lock() = Stage { doing, done: 0, total: files };
    }

    pub fn advance(&self) {
        self.0.lock().done += 1;
    }

    /// The latest stage, if it has several files.
    pub fn stage(&self) -> Option<Stage> {
        Some(*self.0.lock()).filter(|stage| stage.total > 1)
    }
}

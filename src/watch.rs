//! Hints about where the disk may have changed. A hint only says where to look; any doubt names the whole vault.

#[cfg(target_os = "linux")]
mod inotify;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::path::VaultPath;
#[cfg(target_os = "linux")]
use inotify::Events;
#[cfg(not(target_os = "linux"))]
use portable::Events;

pub struct Watcher {
    events: Option<Events>,
    /// Every folder is watched, on a file system that reports its changes.
    complete: AtomicBool,
}

impl Watcher {
    /// Without `events`, or where the system gives none, every call scans the vault.
    pub fn new(events: bool) -> Watcher {
        let events = events
            .then(Events::new)
            .and_then(|events| events.inspect_err(|error| tracing::warn!("polling: {error}")).ok());
        Watcher { events, complete: AtomicBool::new(false) }
    }

    pub fn is_polling(&self) -> bool {
        !self.complete.load(Ordering::Acquire)
    }

    /// Forgets every folder. The caller then scans the vault, naming each folder to [`Watcher::watch`].
    pub fn restart(&self, root: Option<&Path>) {
        let started = self.events.as_ref().is_some_and(|events| events.restart(root).is_ok());
        self.complete.store(started && root.is_some(), Ordering::Release);
    }

    /// Must come before the folder is listed, so that nothing falls between the two.
    pub fn watch(&self, folder: &VaultPath, on_disk: &Path) {
        if let Some(Err(error)) =
            self.events.as_ref().filter(|_| !self.is_polling()).map(|events| events.watch(folder, on_disk))
        {
            tracing::warn!("polling: {error}");
            self.restart(None);
        }
    }

    pub fn keep_only(&self, is_folder: impl Fn(&VaultPath) -> bool) {
        if let Some(events) = &self.events {
            events.keep_only(is_folder);
        }
    }

    /// Where things have changed, up to the moment of this call.
    pub fn hints(&self) -> Vec<VaultPath> {
        self.events
            .as_ref()
            .and_then(Events::drain)
            .filter(|_| !self.is_polling())
            .unwrap_or_else(|| vec![VaultPath::default()])
    }

    /// Sleeps until there may be hints.
    pub fn wait(&self, polling_interval: Duration) {
        match &self.events {
            Some(events) if !self.is_polling() => events.wait(),
            _ => std::thread::sleep(polling_interval),
        }
    }
}

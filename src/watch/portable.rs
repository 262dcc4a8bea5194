//! Hints on macOS and Windows, through `notify`.
//!
//! Events arrive on another thread, some time after the change. Before a call is answered it writes a marker file
//! in a temporary folder on the same watcher, and waits for that event to come through behind the others.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::{Condvar, Mutex};

use crate::path::VaultPath;

/// A marker that takes longer than this is taken for lost, and the vault is scanned.
const MARKER_PATIENCE: Duration = Duration::from_millis(500);
const MAX_HINTS: usize = 100_000;

#[derive(Default)]
struct Inbox {
    hints: Vec<VaultPath>,
    lost: bool,
    markers_sent: u64,
    markers_seen: u64,
}

pub(super) struct Events {
    inbox: Arc<(Mutex<Inbox>, Condvar)>,
    watcher: Mutex<Option<RecommendedWatcher>>,
    markers: tempfile::TempDir,
}

impl Events {
    pub fn new() -> io::Result<Events> {
        Ok(Events {
            inbox: Arc::default(),
            watcher: Mutex::default(),
            markers: tempfile::Builder::new().prefix("notefold-").tempdir()?,
        })
    }

    pub fn restart(&self, root: Option<&Path>) -> io::Result<()> {
        *self.watcher.lock() = None;
        let Some(root) = root else { return Ok(()) };
        let (root, markers) = (root.canonicalize()?, self.markers.path().canonicalize()?);
        if is_remote(&root) {
            return Err(io::Error::other("a network folder does not report every change"));
        }
        let (inbox, places) = (Arc::clone(&self.inbox), (root.clone(), markers.clone()));
        let receive = move |event| {
            inbox.0.lock().receive(event, &places);
            inbox.1.notify_all();
        };
        let config = Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
        let mut watcher = RecommendedWatcher::new(receive, config).map_err(io::Error::other)?;
        watcher.watch(&root, RecursiveMode::Recursive).map_err(io::Error::other)?;
        watcher.watch(&markers, RecursiveMode::NonRecursive).map_err(io::Error::other)?;
        *self.watcher.lock() = Some(watcher);
        Ok(())
    }

    /// One recursive watch covers every folder.
    #[cfg(not(target_os = "linux"))]
    pub fn watch(&self, _folder: &VaultPath, _on_disk: &Path) -> io::Result<()> {
        Ok(())
    }

    #[cfg(not(target_os = "linux"))]
    pub fn keep_only(&self, _is_folder: impl Fn(&VaultPath) -> bool) {}

    /// `None` if events were lost.
    pub fn drain(&self) -> Option<Vec<VaultPath>> {
        self.watcher.lock().as_ref()?;
        let mut inbox = self.inbox.0.lock();
        inbox.markers_sent += 1;
        let number = inbox.markers_sent;
        let marker = self.markers.path().join(number.to_string());
        let sent = std::fs::write(&marker, "").is_ok();
        let seen = sent
            && !self
                .inbox
                .1
                .wait_while_for(&mut inbox, |inbox| inbox.markers_seen < number, MARKER_PATIENCE)
                .timed_out();
        // One that stays behind goes with the temporary folder.
        let _ = std::fs::remove_file(marker);
        let (hints, lost) = (std::mem::take(&mut inbox.hints), std::mem::take(&mut inbox.lost));
        (seen && !lost).then_some(hints)
    }

    pub fn wait(&self) {
        self.inbox.1.wait_while(&mut self.inbox.0.lock(), |inbox| inbox.hints.is_empty() && !inbox.lost);
    }
}

impl Inbox {
    fn receive(&mut self, event: notify::Result<Event>, (root, markers): &(PathBuf, PathBuf)) {
        let Some(event) = event.ok().filter(|event| !event.need_rescan() && self.hints.len() < MAX_HINTS) else {
            self.lost = true;
            return;
        };
        for path in event.paths {
            if let Ok(name) = path.strip_prefix(markers) {
                self.markers_seen = self.markers_seen.max(name.to_string_lossy().parse().unwrap_or(0));
            } else if let Ok(inside) = path.strip_prefix(root) {
                let hint = inside
                    .iter()
                    .map_while(|name| name.to_str())
                    .fold(VaultPath::default(), |path, name| path.join(name));
                // Work inside `.git` and its like should not wake the server.
                if !hint.folder().parts().any(|name| name.starts_with('.')) {
                    self.hints.push(hint);
                }
            } else {
                self.lost = true;
            }
        }
    }
}

#[cfg(target_os = "macos")]
fn is_remote(root: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(root).is_ok_and(|system| system.f_flags & MNT_LOCAL == 0)
}

#[cfg(not(target_os = "macos"))]
fn is_remote(root: &Path) -> bool {
    use std::path::{Component, Prefix};
    matches!(root.components().next(), Some(Component::Prefix(prefix)) if matches!(prefix.kind(), Prefix::VerbatimUNC(..)))
}

#[cfg(all(test, not(windows)))]
mod tests {
    use super::*;

    #[test]
    fn a_finished_save_is_among_the_next_hints() {
        let root = tempfile::tempdir().unwrap();
        let events = Events::new().unwrap();
        events.restart(Some(root.path())).unwrap();
        let mut named = 0;
        for round in 0..100 {
            let path = VaultPath::default().join(&format!("{round}.md"));
            std::fs::write(path.on_disk(root.path()), "text").unwrap();
            if round == 0 {
                events.wait();
            }
            if let Some(hints) = events.drain() {
                assert!(hints.contains(&path), "{path} is not in {hints:?}");
                named += 1;
            }
        }
        assert!(named > 50);
    }
}

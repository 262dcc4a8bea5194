//! Follows the disk between calls, and tells listeners what a client could see change.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashSet;

use super::{State, Vault};
use crate::catalog::Entry;
use crate::path::without_note_extension;
use crate::spelling::fold;

/// Lets a burst of saves pass before it is looked at. A call never waits for this.
const SETTLING: Duration = Duration::from_millis(100);
/// Leaves the cores to the handshake. A call that comes sooner starts the scan itself.
const HEAD_START: Duration = Duration::from_millis(10);
const POLLING_INTERVAL: Duration = Duration::from_secs(2);
const SAVING_INTERVAL: Duration = Duration::from_secs(60);
/// Past this many, every note counts as changed.
const MAX_NAMES: usize = 8_000;

pub(super) type Listener = Box<dyn Fn(Arc<Changes>) + Send>;

#[derive(Debug, Default)]
pub struct Changes {
    pub schema: bool,
    /// A note came, went, or has another id or title.
    pub list: bool,
    /// Whatever a client may call the notes, folded.
    names: HashSet<String>,
    all_notes: bool,
}

impl Changes {
    /// For a listener that has missed some.
    pub fn anything() -> Changes {
        Changes { schema: true, list: true, names: HashSet::default(), all_notes: true }
    }

    pub fn has_notes(&self) -> bool {
        self.all_notes || !self.names.is_empty()
    }

    pub fn touches(&self, name: &str) -> bool {
        self.all_notes || self.names.contains(&*fold(without_note_extension(name.trim())))
    }

    pub(super) fn note(&mut self, state: &State, old: Option<&Entry>, new: Option<&Entry>) {
        let new = new.filter(|entry| !entry.meta.hidden);
        self.list = self.list
            || old.map(|entry| (entry.meta.id(), entry.title())) != new.map(|entry| (entry.meta.id(), entry.title()));
        self.all_notes |= self.names.len() >= MAX_NAMES;
        for entry in old.into_iter().chain(new).filter(|_| !self.all_notes) {
            let id = state.id_of(entry);
            let names =
                [&id, entry.path.as_str(), entry.path.name(), entry.title()].into_iter().chain(entry.meta.aliases());
            self.names.extend(names.map(|name| fold(without_note_extension(name)).into()));
        }
    }
}

impl Vault {
    /// The listener runs while calls wait, so it must only pass the news on.
    pub fn on_change(&self, listener: impl Fn(Arc<Changes>) + Send + 'static) {
        self.listeners.lock().push(Box::new(listener));
    }

    pub(super) fn announce(&self, changes: Changes) {
        if changes.schema || changes.has_notes() {
            let changes = Arc::new(changes);
            self.listeners.lock().iter().for_each(|listener| listener(Arc::clone(&changes)));
        }
    }

    /// Does on a thread of its own what the next call would otherwise have to, for as long as the process lives.
    pub fn keep_current(self: &Arc<Self>, with_text: bool) {
        let vault = Arc::clone(self);
        vault.meaning.is_served.store(true, std::sync::atomic::Ordering::Relaxed);
        std::thread::spawn(move || {
            std::thread::sleep(HEAD_START);
            let (mut pause, mut saved) = (POLLING_INTERVAL, None::<Instant>);
            for round in 0_u64.. {
                let started = Instant::now();
                // A failure is the answer to the next call, which meets it again.
                let is_well = vault.refresh(&[]).is_ok();
                if round > 0 {
                    pause = POLLING_INTERVAL.max(started.elapsed() * 200).min(POLLING_INTERVAL * 150);
                }
                if is_well
                    && with_text
                    && let Err(error) = vault.index_text().and_then(|()| vault.tidy_text())
                {
                    tracing::warn!("{error}");
                }
                vault.state.read().catalog.build_indexes();
                if is_well && saved.is_none_or(|saved| saved.elapsed() > SAVING_INTERVAL) {
                    vault.save_cache();
                    saved = Some(Instant::now());
                }
                if is_well && with_text {
                    vault.embed_in_background();
                }
                if is_well {
                    vault.watcher.wait(pause)
                } else {
                    std::thread::sleep(pause)
                }
                std::thread::sleep(SETTLING);
            }
        });
    }
}

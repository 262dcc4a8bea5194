//! Saves the catalog and the text index for the next start, which checks them against the files as any scan does.
//!
//! Nothing of a note that has private text is saved. Text can also turn private after it was saved, so the snapshots'
//! generation is a digest of the notes that have any and of the list of skipped files, and those of another
//! generation are deleted at once.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use parking_lot::{Mutex, RwLockWriteGuard};
use tantivy::directory::OwnedBytes;

use super::text_index::key;
use super::{State, Vault};
use crate::cache::{Snapshots, read_all};
use crate::catalog::{Entry, Parsed, Slot, read_snapshot, write_snapshot};
use crate::search::TextIndex;

const CATALOG: &str = "catalog";
const TEXT: &str = "text";

/// Another build may parse differently, whether or not anyone remembered to say so.
pub(super) static BUILD: LazyLock<u64> = LazyLock::new(|| {
    let size = std::env::current_exe().and_then(|binary| binary.metadata()).map_or(0, |metadata| metadata.len());
    xxhash_rust::xxh3::xxh3_64_with_seed(env!("CARGO_PKG_VERSION").as_bytes(), size)
});

type SavedText = Box<dyn FnOnce() -> Option<TextIndex> + Send>;

#[derive(Default)]
pub(super) struct WarmStart {
    snapshots: Mutex<Option<Arc<Snapshots>>>,
    /// Opened with the catalog's, and read when a search first needs it.
    saved_text: Mutex<Option<SavedText>>,
    /// A search is waiting for the first scan.
    pub wants_text: AtomicBool,
    generation: Mutex<Option<u64>>,
    saving: Mutex<()>,
    /// How many notes the next start would have to read again.
    pub catalog_drift: AtomicUsize,
    pub text_drift: AtomicUsize,
}

impl State {
    fn generation(&self) -> u64 {
        self.catalog.with_secrets().fold(self.skips.digest, |digest, entry| digest ^ key(entry) as u64)
    }
}

impl Vault {
    /// Before the first scan of a folder. Without a cache folder, every start is a first one.
    pub(super) fn start_warm(&self) {
        let snapshots = Snapshots::of(self.root()).ok().map(Arc::new);
        self.warm.snapshots.lock().clone_from(&snapshots);
        *self.warm.generation.lock() = None;
        let Some(snapshots) = snapshots.filter(|_| self.state.read().catalog.has_no_notes()) else { return };
        let file = snapshots.open(TEXT);
        let read = || TextIndex::from_snapshot(OwnedBytes::new(read_all(file?).ok()?)).ok();
        *self.warm.saved_text.lock() = Some(if self.warm.wants_text.load(Ordering::Acquire) {
            let reading = std::thread::spawn(read);
            Box::new(|| reading.join().ok()?)
        } else {
            Box::new(read)
        });
        let Some(file) = snapshots.open(CATALOG) else { return };
        // Now, while there are no notes that a new schema would have to visit.
        self.reload_vocabulary();
        let entries = read_snapshot(file, *BUILD, |parsed| Arc::new(Entry::new(parsed)));
        let mut state = self.state.write();
        let slots = state.catalog.insert(entries);
        state.unindexed.get_mut().extend(slots);
    }

    pub(super) fn warm_text(&self) -> Option<TextIndex> {
        self.warm.saved_text.lock().take()?()
    }

    /// After every look at the disk.
    pub(super) fn discard_outdated_snapshots(&self) {
        let generation = self.state.read().generation();
        if self.warm.generation.lock().replace(generation) != Some(generation) {
            self.warm.snapshots.lock().iter().for_each(|snapshots| snapshots.discard_all_but(Some(generation)));
        }
    }

    /// They may still hold notes that have been deleted.
    pub(super) fn discard_snapshots(&self) {
        self.warm.snapshots.lock().iter().for_each(|snapshots| snapshots.discard_all_but(None));
    }

    /// Saves what has drifted far enough to be worth it. It waits for no index that is still being built.
    pub fn save_cache(&self) {
        let _saving = self.warm.saving.lock();
        let Some(snapshots) = self.warm.snapshots.lock().clone().filter(|_| self.has_scanned.load(Ordering::Acquire))
        else {
            return;
        };
        if let Err(error) = self.save_catalog(&snapshots).and_then(|()| self.save_text(&snapshots)) {
            tracing::warn!("could not save the cache: {error}");
        }
        // Text may have turned private while it was being saved.
        snapshots.discard_all_but(Some(self.state.read().generation()));
    }

    fn save_catalog(&self, snapshots: &Snapshots) -> std::io::Result<()> {
        let state = self.state.read();
        let generation = state.generation();
        if !take_if_due(&self.warm.catalog_drift, &state, snapshots.has(CATALOG, generation)) {
            return Ok(());
        }
        let entries: Vec<_> = state
            .catalog
            .entries()
            .filter(|entry| !entry.meta.has_secrets && entry.failure.is_none())
            .cloned()
            .collect();
        drop(state);
        let notes: Vec<&Parsed> = entries.iter().map(|entry| &entry.parsed).collect();
        snapshots.write(CATALOG, generation, |out| write_snapshot(&notes, *BUILD, out))
    }

    fn save_text(&self, snapshots: &Snapshots) -> std::io::Result<()> {
        // A search is over in a moment, and a build is not.
        let Some(mut index) = self.text.try_write_for(std::time::Duration::from_millis(20)) else { return Ok(()) };
        let state = self.state.read();
        let (generation, backlog) = (state.generation(), state.unindexed.lock().clone());
        let is_built = backlog.len() <= state.catalog.visible().len() / 2;
        if !is_built || !take_if_due(&self.warm.text_drift, &state, snapshots.has(TEXT, generation)) {
            return Ok(());
        }
        let secret = state.catalog.with_secrets().filter_map(|entry| state.catalog.slot(&entry.path));
        let left_out: Vec<Slot> = secret.chain(backlog).collect();
        state.unindexed.lock().extend(&left_out);
        drop(state);
        index.update(&left_out, &[], &|_| None)?;
        index.purge()?;
        // A command has no background to do this in.
        while let Some(merge) = index.due_merge(u64::MAX) {
            index.take_in(merge.run()?);
        }
        let index = RwLockWriteGuard::downgrade(index);
        snapshots.write(TEXT, generation, |out| index.write_snapshot(out))
    }
}

/// Reading one note in a hundred again costs less than saving them all.
fn take_if_due(drift: &AtomicUsize, state: &State, is_saved: bool) -> bool {
    let notes = state.catalog.visible().len() as usize;
    let is_due = if is_saved { drift.load(Ordering::Acquire) > notes / 100 } else { notes > 0 };
    if is_due {
        drift.store(0, Ordering::Release);
    }
    is_due
}

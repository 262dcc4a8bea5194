//! Keeps the text index in step with the catalog. It follows behind, so that only a search ever waits for it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::{Mutex, RwLockReadGuard, RwLockWriteGuard};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::warm_start::BUILD;
use super::{State, Vault};
use crate::catalog::{Entry, Slot};
use crate::error::{Error, Result};
use crate::note::Text;
use crate::search::{Document, Key, TextIndex};

/// A note that is saved again each time it is read is left out of a search after this many tries.
const MAX_ROUNDS: usize = 5;

/// Built from a [`Text`], which holds only what the vault's audience may see.
pub(super) fn document(entry: &Entry, text: &Text) -> Document {
    let meta = entry.meta.in_passing();
    let title = meta.title_at(&entry.path);
    let is_indexed = |field: &&crate::note::Field| {
        !["id", "title", "created", "updated", "aliases", "alias"].iter().any(|key| field.key.eq_ignore_ascii_case(key))
    };
    let values = meta.fields.iter().filter(is_indexed).flat_map(|field| field.node.texts());
    let file_name = Some(entry.path.stem()).filter(|stem| *stem != title);
    Document {
        title: title.into(),
        aliases: meta.aliases().into_iter().chain(file_name).map(str::to_owned).collect(),
        tags: values.map(str::to_owned).collect(),
        headings: text.headings().into_iter().map(|heading| heading.text).collect(),
        body: text.content().into(),
    }
}

pub(super) fn key(entry: &Entry) -> Key {
    xxh3_128_with_seed(entry.path.as_str().as_bytes(), entry.revision.bits() ^ *BUILD)
}

/// What the catalog has in the slots that the index has yet to follow.
struct Backlog {
    slots: Vec<Slot>,
    /// In the order of their slots.
    entries: Vec<(Slot, Key, Arc<Entry>)>,
}

impl State {
    fn take_backlog(&self) -> Backlog {
        let slots: Vec<Slot> = std::mem::take(&mut *self.unindexed.lock()).into_iter().collect();
        let entries = slots.iter().filter_map(|&slot| {
            let entry = self.catalog.get(slot).filter(|entry| entry.failure.is_none())?;
            Some((slot, key(entry), Arc::clone(entry)))
        });
        Backlog { entries: entries.collect(), slots }
    }
}

impl Vault {
    /// Catches up without holding up any call but a search.
    pub(super) fn index_text(&self) -> Result<()> {
        self.catch_up_text(&mut self.text.write())
    }

    fn catch_up_text(&self, index: &mut TextIndex) -> Result<()> {
        let backlog = self.state.read().take_backlog();
        let (missed, outcome) = self.index_backlog(index, backlog);
        self.state.read().unindexed.lock().extend(missed);
        outcome
    }

    /// Merges the layers that edits have left, while searches go on.
    pub(super) fn tidy_text(&self) -> Result<()> {
        loop {
            let Some(merge) = self.text.read().due_merge(u64::MAX) else { return Ok(()) };
            let merged = merge.run().map_err(|error| Error::io("merge the index", &error))?;
            self.text.write().take_in(merged);
        }
    }

    /// The index, and the very state that it stands for.
    pub(super) fn searchable(&self) -> Result<(RwLockReadGuard<'_, TextIndex>, RwLockReadGuard<'_, State>)> {
        self.warm.wants_text.store(true, Ordering::Release);
        let mut round = 0;
        loop {
            self.refresh(&[])?;
            let (index, state) = (self.text.read(), self.state.read());
            if state.unindexed.lock().is_empty() {
                return Ok((index, state));
            }
            drop((index, state));
            let mut index = self.text.write();
            self.catch_up_text(&mut index)?;
            // What came in meanwhile is little, and is taken with the state held still.
            let state = self.state.read();
            let (missed, outcome) = self.index_backlog(&mut index, state.take_backlog());
            round += 1;
            let is_done = missed.is_empty() || round == MAX_ROUNDS;
            state.unindexed.lock().extend(missed);
            outcome?;
            if is_done {
                return Ok((RwLockWriteGuard::downgrade(index), state));
            }
        }
    }

    /// Also gives the slots that remain, such as those whose files have changed again.
    fn index_backlog(&self, index: &mut TextIndex, Backlog { slots, entries }: Backlog) -> (Vec<Slot>, Result<()>) {
        if slots.is_empty() {
            return (slots, Ok(()));
        }
        if let Some(saved) = self.warm_text() {
            *index = saved;
        }
        let added = |are_secret: bool| -> Vec<(Slot, Key)> {
            let alike = entries.iter().filter(|(.., entry)| entry.meta.has_secrets == are_secret);
            alike.map(|&(slot, key, _)| (slot, key)).collect()
        };
        let missed = Mutex::new(Vec::new());
        let load = |slot: Slot| {
            let (.., entry) = &entries[entries.binary_search_by_key(&slot, |(slot, ..)| *slot).ok()?];
            self.warm.text_drift.fetch_add(usize::from(!entry.meta.has_secrets), Ordering::AcqRel);
            let document = self.load_document(entry);
            missed.lock().extend(document.is_none().then_some(slot));
            document
        };
        // In layers of their own, notes with private text are cheap to leave out of a snapshot.
        match index.update(&slots, &added(false), &load).and_then(|()| index.update(&[], &added(true), &load)) {
            Ok(()) => (missed.into_inner(), Ok(())),
            Err(error) => (slots, Err(Error::io("index the notes", &error))),
        }
    }

    fn load_document(&self, entry: &Entry) -> Option<Document> {
        let contents = self.store.read(&entry.path).ok().filter(|contents| entry.is_from(contents))?;
        Some(document(entry, &Text::reopen(contents.bytes, self.audience, &entry.meta)?))
    }
}

//! The one way that the state is brought up to date: at start-up, on events, when polling and after our own writes.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use foldhash::HashMap;
use rayon::prelude::*;

use super::changes::Changes;
use super::{State, Vault};
use crate::catalog::{Catalog, Entry, Other, Parsed};
use crate::error::{Error, Kind, Problem, Result, refuse};
use crate::note::{Audience, Meta, Note, Revision};
use crate::path::VaultPath;
use crate::store::{Contents, Found, Skips, Stat, Survey};

enum Update {
    Note(Arc<Entry>),
    SameBytes(VaultPath, Stat, bool),
    Other(VaultPath, Other),
    Gone(VaultPath),
}

impl Update {
    fn is_drift(&self) -> bool {
        match self {
            Update::Note(entry) => !entry.meta.has_secrets && entry.failure.is_none(),
            Update::SameBytes(..) | Update::Gone(_) => true,
            Update::Other(..) => false,
        }
    }
}

impl Vault {
    /// `written` are paths that we changed ourselves, whose events may still be on their way.
    pub(super) fn refresh(&self, written: &[&VaultPath]) -> Result<()> {
        let mut scanned_root = self.scanned_root.lock();
        // After a failure the hints are spent, so the next call must start over.
        let previous = scanned_root.take();
        let root = self.store.root_identity()?;
        // Polling would scan the whole vault after each file of a change. The next call scans it in any case.
        let seen = if written.is_empty() || !self.watcher.is_polling() { self.watcher.hints() } else { Vec::new() };
        let mut hints: BTreeSet<VaultPath> = seen.into_iter().chain(written.iter().copied().cloned()).collect();
        if previous.as_ref() != Some(&root) {
            self.watcher.restart(root.as_ref().map(|_| self.store.root()));
            self.start_warm();
            hints.insert(VaultPath::default());
        }
        if self.store.take_doubt() {
            hints.insert(VaultPath::default());
        }
        if self.store.has_news_for(&self.state.read().log) {
            // The notes can be served without their history, and the next call tries again.
            let _ = self.store.catch_up(&mut self.state.write().log);
        }
        if !hints.is_empty() {
            let changes = self.look_at(&hints, root.is_some())?;
            self.discard_outdated_snapshots();
            if self.has_scanned.swap(true, Ordering::AcqRel) {
                self.announce(changes);
            }
        }
        *scanned_root = Some(root);
        Ok(())
    }

    fn look_at(&self, hints: &BTreeSet<VaultPath>, exists: bool) -> Result<Changes> {
        let scopes = scopes(hints, &self.state.read().catalog);
        let is_whole = scopes.iter().any(VaultPath::is_root);
        if is_whole {
            let skips = Arc::new(self.store.read_skips()?);
            self.state.write().skips = skips;
        }
        // Nobody is told of a first scan, so its notes need not be named.
        let mut changes =
            if self.has_scanned.load(Ordering::Acquire) { Changes::default() } else { Changes::anything() };
        if is_whole || hints.contains(&super::vocabulary::SCHEMA_FILE) {
            changes.schema = self.reload_vocabulary();
        }
        let state = self.state.read();
        let survey = Survey {
            store: &self.store,
            skips: &state.skips,
            entering: &|folder, on_disk| self.watcher.watch(folder, on_disk),
        };
        let mut found = Vec::new();
        for scope in scopes.iter().filter(|_| exists) {
            found.append(&mut survey.at(scope)?);
        }
        let (gone, doubtful) = compare(&state.catalog, &scopes, &found, hints);
        let mut updates: Vec<Update> = gone.into_iter().cloned().map(Update::Gone).collect();
        let folders_went = updates
            .iter()
            .any(|update| matches!(update, Update::Gone(path) if state.catalog.other(path) == Some(&Other::Folder)));
        updates
            .par_extend(doubtful.par_iter().filter_map(|(path, found)| self.update_for(&state.catalog, path, found)));
        let has_gaps = self.store.is_in_doubt();
        let has_news = !updates.is_empty() || has_gaps != state.has_gaps;
        drop(state);
        if has_news {
            self.warm
                .catalog_drift
                .fetch_add(updates.iter().filter(|update| update.is_drift()).count(), Ordering::AcqRel);
            let mut state = self.state.write();
            state.apply(updates, &mut changes);
            state.has_gaps = has_gaps;
        }
        if folders_went {
            let state = self.state.read();
            // A folder that is skipped for its cache tag is not in the catalog, and stays watched.
            self.watcher.keep_only(|folder| state.catalog.other(folder).is_some() || self.store.exists(folder));
        }
        Ok(changes)
    }

    fn update_for(&self, catalog: &Catalog, path: &VaultPath, found: &Found) -> Option<Update> {
        let other = match found {
            Found::Note(stat) => return self.update_for_note(catalog, path, *stat),
            Found::Folder => Other::Folder,
            Found::Attachment => Other::Attachment,
            Found::Stray(cause) => Other::Stray(cause.clone()),
        };
        (catalog.other(path) != Some(&other)).then(|| Update::Other(path.clone(), other))
    }

    fn update_for_note(&self, catalog: &Catalog, path: &VaultPath, stat: Stat) -> Option<Update> {
        let known = catalog.at_even_hidden(path);
        let parsed = match self.store.read(path) {
            Ok(contents) => match known.filter(|known| known.is_from(&contents)) {
                Some(known) if (known.stat, known.settled) == (contents.stat, contents.settled) => return None,
                Some(_) => return Some(Update::SameBytes(path.clone(), contents.stat, contents.settled)),
                None => parse(path, contents, self.audience),
            },
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Some(Update::Gone(path.clone())),
            Err(error) => {
                // A refusal that is new may pass, as while another program holds the file.
                if known.is_some_and(|known| known.failure.is_none()) {
                    self.store.cast_doubt();
                }
                // What was private stays so while it cannot be read.
                let head = known.filter(|known| known.meta.hidden).map(|known| known.meta.clone());
                unread(path, stat, false, head, unreadable(&error))
            }
        };
        let is_known = known.is_some_and(|known| {
            known.failure.is_some() && (&known.failure, known.stat) == (&parsed.failure, parsed.stat)
        });
        (!is_known).then(|| Update::Note(Arc::new(Entry::new(parsed))))
    }
}

impl Parsed {
    pub(super) fn is_from(&self, contents: &Contents) -> bool {
        self.failure.is_none() && !contents.too_large && self.revision == Revision::of(&contents.bytes)
    }
}

pub(super) fn unreadable(cause: &io::Error) -> Error {
    Kind::Unreadable.because(Error::io("read the file", cause).message)
}

pub(super) fn too_large() -> Error {
    Kind::TooLarge.because("The file is over 16 MiB and is not read. Split it into several notes.")
}

fn parse(
    path: &VaultPath,
    Contents { bytes, too_large: is_too_large, stat, settled }: Contents,
    audience: Audience,
) -> Parsed {
    let note = Note::parse(bytes, audience);
    if is_too_large {
        return unread(path, stat, settled, Some(note.meta), too_large());
    }
    let mut parsed = Parsed::new(path.clone(), stat, settled, note.revision, note.meta);
    parsed.meta.pack();
    parsed
}

fn unread(path: &VaultPath, stat: Stat, settled: bool, head: Option<Meta>, failure: Error) -> Parsed {
    let meta = Meta::of_unread(head, stat.size, Problem::new(1, failure.message.clone()));
    let mut parsed = Parsed::new(path.clone(), stat, settled, Revision::default(), meta);
    parsed.failure = Some(Box::new(failure));
    parsed
}

/// What has gone from the scopes, and what is there and may differ from the catalog. A file that was named by a hint
/// may, whatever its stat says.
fn compare<'a>(
    catalog: &'a Catalog,
    scopes: &'a [VaultPath],
    found: &'a [(VaultPath, Found)],
    hints: &BTreeSet<VaultPath>,
) -> (Vec<&'a VaultPath>, Vec<&'a (VaultPath, Found)>) {
    let places: HashMap<&VaultPath, usize> = found.iter().map(|(path, _)| path).zip(0..).collect();
    let (mut gone, mut doubtful) = (Vec::new(), Vec::from_iter(found.iter().map(Some)));
    for (path, known) in scopes.iter().flat_map(|scope| catalog.all_within(scope)) {
        match (places.get(path).map(|&place| (place, &found[place].1)), known) {
            (None, _) => gone.push(path),
            (Some((place, Found::Note(stat))), Some(known))
                if known.settled && known.stat == *stat && !hints.contains(path) =>
            {
                doubtful[place] = None
            }
            _ => {}
        }
    }
    (gone, doubtful.into_iter().flatten().collect())
}

/// The fewest paths that cover the hints, each in a folder that is known to be part of the vault.
fn scopes(hints: &BTreeSet<VaultPath>, catalog: &Catalog) -> Vec<VaultPath> {
    let widened: BTreeSet<VaultPath> = (hints.iter().cloned().map(Skips::scope_of))
        .map(|hint| hint.steps().find(|step| catalog.other(step) != Some(&Other::Folder)).unwrap_or(hint.clone()))
        .collect();
    if widened.contains(&VaultPath::default()) {
        return vec![VaultPath::default()];
    }
    widened.iter().filter(|scope| !scope.folder().steps().any(|above| widened.contains(&above))).cloned().collect()
}

impl State {
    /// For an answer that rests on having read every note.
    pub(super) fn check_no_gaps(&self) -> Result<()> {
        if self.has_gaps {
            refuse!(Io, "A file could not be read just now, and it may be the one that matters. Try again.");
        }
        Ok(())
    }

    fn apply(&mut self, updates: Vec<Update>, changes: &mut Changes) {
        let mut entries = Vec::new();
        for update in updates {
            let (path, other) = match update {
                Update::SameBytes(path, stat, settled) => {
                    self.catalog.touch(&path, stat, settled);
                    continue;
                }
                Update::Note(entry) => {
                    changes.note(self, self.catalog.at(&entry.path).map(Arc::as_ref), Some(&entry));
                    entries.push(entry);
                    continue;
                }
                Update::Other(path, other) => (path, Some(other)),
                Update::Gone(path) => (path, None),
            };
            changes.note(self, self.catalog.at(&path).map(Arc::as_ref), None);
            self.unindexed.get_mut().extend(self.catalog.remove(&path));
            if let Some(other) = other {
                self.catalog.insert_other(path, other);
            }
        }
        let secret_ids: Vec<String> =
            entries.iter().filter(|entry| entry.meta.has_secrets).map(|entry| self.id_of(entry)).collect();
        self.secret_ids.extend(secret_ids.into_iter().map(|id| (id, jiff::Timestamp::now())));
        let slots = self.catalog.insert(entries);
        self.unindexed.get_mut().extend(slots);
    }
}

//! From what a caller calls a note to the note, and from a note to its id.

use std::io;
use std::sync::Arc;

use super::refresh::{too_large, unreadable};
use super::{Client, State, Vault, Voice};
use crate::catalog::{Entry, Parsed};
use crate::error::{Error, Kind, Result, refuse};
use crate::note::{Meta, Note, Text, derived_id};
use crate::path::{VaultPath, without_note_extension};
use crate::spelling::{fold, listed, nearest, quoted, same};
use crate::store::{Action, Contents};

/// A title can come to mean another note, so it is enough only where a mistake costs nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum By {
    IdOrPath,
    AnyName,
}

impl State {
    pub(super) fn id_of(&self, entry: &Entry) -> String {
        self.id_for(&entry.path, &entry.meta)
    }

    /// A derived id is salted while another note or its history holds it.
    pub(super) fn id_for(&self, path: &VaultPath, meta: &Meta) -> String {
        if let Some(id) = meta.id() {
            return id.into();
        }
        let (mut salt, mut own) = (0, None);
        loop {
            let id = derived_id(path, salt);
            salt += 1;
            if self.catalog.storing(&id).any(|holder| holder.path != *path) {
                continue;
            }
            match self.log.last(&id) {
                None => return own.map_or(id, |(_, own)| own),
                Some(last) if last.action != Action::Delete && last.path == *path => {
                    own = own.max(Some((last.turn, id)))
                }
                Some(_) => {}
            }
        }
    }

    /// The notes, hidden or not, that have this id.
    pub(super) fn holders<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a Arc<Entry>> {
        self.catalog.maybe_identified(id).filter(move |entry| self.id_of(entry) == id)
    }

    /// A file's name may hold what is tidied out of a typed path, such as a space at its start.
    pub(super) fn at_exactly(&self, path: &str) -> Option<&Arc<Entry>> {
        self.catalog.at(&compact_str::CompactString::from(path).try_into().ok()?)
    }

    /// The visible notes that a name means, by the first reading of it that gives any.
    fn named(&self, name: &str, by: By) -> Vec<Arc<Entry>> {
        let path = VaultPath::parse(name).ok();
        if let Some(entry) = self.at_exactly(name).or_else(|| self.catalog.at(path.as_ref()?)) {
            return vec![Arc::clone(entry)];
        }
        let path = path.as_ref().map_or(name, VaultPath::as_str);
        let bare = name.trim_start_matches("[[").trim_end_matches("]]");
        let readings: [&dyn Fn(&Entry) -> bool; 6] = [
            &|entry| self.id_of(entry) == name,
            &|entry| same(entry.path.as_str(), path) || same(&self.id_of(entry), name),
            &|entry| same(entry.title(), bare),
            &|entry| same(without_note_extension(entry.path.as_str()), path),
            &|entry| entry.meta.aliases().iter().any(|alias| same(alias, bare)),
            &|entry| same(entry.path.stem(), without_note_extension(bare)),
        ];
        let candidates = self
            .catalog
            .maybe_identified(name)
            .chain(self.catalog.maybe_named(path))
            .chain(self.catalog.maybe_named(bare));
        let mut candidates: Vec<&Arc<Entry>> = candidates.filter(|entry| !entry.meta.hidden).collect();
        candidates.sort_by_key(|entry| &entry.path);
        candidates.dedup_by_key(|entry| &entry.path);
        let mut found = readings[..if by == By::AnyName { 6 } else { 2 }]
            .iter()
            .map(|fits| candidates.iter().filter(|entry| fits(entry)).copied().cloned().collect::<Vec<_>>());
        found.find(|found| !found.is_empty()).unwrap_or_default()
    }
}

impl Client {
    pub(super) fn locate(&self, state: &State, name: &str, by: By) -> Result<Arc<Entry>> {
        let name = if state.at_exactly(name).is_some() { name } else { name.trim() };
        let paths = |entries: &[Arc<Entry>]| listed(entries.iter().map(|entry| quoted(entry.path.as_str())));
        match &state.named(name, by)[..] {
            [entry] => return Ok(Arc::clone(entry)),
            [] => state.check_no_gaps()?,
            several => refuse!(
                Ambiguous,
                "{} means {} notes. Give one of their paths: {}.",
                quoted(name),
                several.len(),
                paths(several)
            ),
        }
        let titled = state.named(name, By::AnyName);
        if !titled.is_empty() {
            refuse!(
                NotFound,
                "No note has the id or path {}, and a title is not enough for this change. Give the path: {}.",
                quoted(name),
                paths(&titled)
            );
        }
        let stem = without_note_extension(name.rsplit('/').next().unwrap_or(name));
        let near = nearest(stem, state.catalog.entries().take(20_000).map(|entry| entry.path.stem()));
        let hint =
            near.map(|near| format!(" Did you mean {}?", paths(&state.named(near, By::AnyName)))).unwrap_or_default();
        refuse!(NotFound, "{}{hint}", self.not_found(name))
    }

    /// For completion: ids that start with `typed`, and paths of notes whose path or title has it. `typed` is folded.
    pub fn names_like(&self, typed: &str) -> Result<Vec<String>> {
        let state = self.vault.current()?;
        let name = |entry: &Arc<Entry>| {
            let is_named = [entry.path.as_str(), entry.title()].iter().any(|name| fold(name).contains(typed));
            if is_named {
                Some(entry.path.to_string())
            } else {
                Some(state.id_of(entry)).filter(|id| id.starts_with(typed))
            }
        };
        Ok(state.catalog.entries().filter_map(name).collect())
    }

    pub(super) fn not_found(&self, name: &str) -> Error {
        let advice = match self.voice {
            Voice::AllTools => " Look for it with search_notes.",
            Voice::CoreTools => " List the notes with find_notes_by_tags.",
            Voice::Commands => "",
        };
        Kind::NotFound.because(format!("There is no note {}.{advice}", quoted(name)))
    }

    /// A note's text as it is on disk now, with the entry that goes with it.
    pub(super) fn open(&self, state: &State, entry: &Entry) -> Result<(Arc<Entry>, Text)> {
        let contents = self.vault.contents(&entry.path)?.ok_or_else(|| self.not_found(entry.path.as_str()))?;
        self.vault.opened(state, &entry.path, contents).ok_or_else(|| self.not_found(entry.path.as_str()))
    }
}

impl Vault {
    /// `None` if the file has gone.
    pub(super) fn contents(&self, path: &VaultPath) -> Result<Option<Contents>> {
        match self.store.read(path) {
            Ok(contents) if contents.too_large => Err(too_large()),
            Ok(contents) => Ok(Some(contents)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(unreadable(&error)),
        }
    }

    /// Parses only bytes that the catalog has not. `None` if they are hidden.
    pub(super) fn opened(&self, state: &State, path: &VaultPath, contents: Contents) -> Option<(Arc<Entry>, Text)> {
        if let Some(entry) = state.catalog.at(path).filter(|entry| entry.is_from(&contents)) {
            return Some((Arc::clone(entry), Text::reopen(contents.bytes, self.audience, &entry.meta)?));
        }
        let note = Note::parse(contents.bytes, self.audience);
        let revision = note.revision;
        let (text, meta) = note.into_parts();
        let parsed = Parsed::new(path.clone(), contents.stat, false, revision, meta);
        (!parsed.meta.hidden).then(|| (Arc::new(Entry::new(parsed)), text))
    }
}

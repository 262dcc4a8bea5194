//! Lists and reads earlier versions, as far as the caller may know of them.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::sync::Arc;

use compact_str::CompactString;
use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::client::label;
use super::locate::By;
use super::note_commits::Committed;
use super::page::{Room, read_cursor, write_cursor};
use super::{Client, NoteView, Paging, State};
use crate::catalog::Entry;
use crate::error::{Kind, Result, refuse};
use crate::note::{Audience, Moment, Revision, Text};
use crate::path::{VaultPath, without_note_extension};
use crate::spelling::{cut, quoted, same};
use crate::store::{Action, Contents, Record, Stat, Trail};

const DEFAULT_LIMIT: usize = 20;
/// The action and the actor of a version that did not come through Notefold.
const OUTSIDE: &str = "outside";

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize)]
pub struct Version {
    pub revision: Revision,
    pub time: Moment,
    pub action: CompactString,
    pub actor: CompactString,
    pub model: Option<CompactString>,
    pub id: CompactString,
    pub path: VaultPath,
    /// The start of its hash, for a version from git.
    pub commit: Option<CompactString>,
    /// Where history keeps it.
    #[serde(skip)]
    file: Option<VaultPath>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize)]
pub struct History {
    pub versions: Vec<Version>,
    pub next_cursor: Option<String>,
}

/// A note that is there or once was, with the records of it that the caller may see, oldest first.
pub(super) struct Past {
    pub id: String,
    pub path: VaultPath,
    pub entry: Option<Arc<Entry>>,
    pub records: Vec<Record>,
}

/// Versions go by this, latest first: the time of the record, and whether it is what that wrote or what it replaced.
type Place = (Timestamp, bool);

impl Version {
    fn written(id: &str, record: &Record) -> Version {
        let action = serde_json::to_value(record.action)
            .ok()
            .and_then(|action| action.as_str().map(CompactString::from))
            .unwrap_or_default();
        let Record { revision, actor, model, path, file, .. } = record.clone();
        Version {
            revision,
            time: Moment::utc(record.time),
            action,
            actor,
            model,
            id: id.into(),
            path,
            commit: None,
            file,
        }
    }

    fn outside(id: &str, path: &VaultPath, revision: Revision, time: Timestamp, file: Option<VaultPath>) -> Version {
        Version {
            revision,
            time: Moment::utc(time),
            action: OUTSIDE.into(),
            actor: OUTSIDE.into(),
            model: None,
            id: id.into(),
            path: path.clone(),
            commit: None,
            file,
        }
    }

    fn committed(id: &str, Committed { snapshot, revision, .. }: &Committed) -> Version {
        Version {
            action: "commit".into(),
            actor: label(&snapshot.author),
            commit: Some(cut(&snapshot.commit, 12).into()),
            ..Version::outside(id, &snapshot.path, *revision, snapshot.time, None)
        }
    }
}

/// Latest first, including those whose files have been pruned.
fn versions_in(id: &str, records: &[Record]) -> Vec<(Place, Version)> {
    let mut versions = Vec::new();
    // A move keeps no file of its own, so its revision is in the file of whatever came next.
    let mut files = HashMap::default();
    for record in records.iter().rev() {
        let mut version = Version::written(id, record);
        version.file = version.file.or_else(|| files.get(&record.revision).cloned());
        versions.push(((record.time, true), version));
        let Some(was) = &record.was else { continue };
        files.extend(was.file.clone().map(|file| (was.revision, file)));
        if let Some(time) = was.outside.filter(|_| was.revision != record.revision) {
            versions
                .push(((record.time, false), Version::outside(id, &record.path, was.revision, time, was.file.clone())));
        }
    }
    versions
}

impl Past {
    /// The file as it is now, if that did not come through Notefold.
    fn edited_outside(&self) -> Option<Version> {
        let entry = self
            .entry
            .as_ref()
            .filter(|entry| self.records.last().is_none_or(|last| last.revision != entry.revision))?;
        Some(Version::outside(&self.id, &entry.path, entry.revision, entry.stat.modified_at(), None))
    }

    pub fn is_current(&self, revision: Revision) -> bool {
        self.entry.as_ref().is_some_and(|entry| entry.revision == revision)
    }
}

impl State {
    /// Whether a note other than `id` has or has had private text at this path.
    fn has_held_secrets(&self, path: &VaultPath, id: &str) -> bool {
        self.catalog.at_even_hidden(path).is_some_and(|entry| entry.meta.has_secrets)
            || self.log.trails().any(|(other, trail)| other != id && trail.was_private_at(path))
    }
}

impl Client {
    /// The records of a note that the caller may see. For a client, a note has none if it has private text, may have
    /// been private when it went, or is now skipped. [`Client::committed_versions`] does the same for git's.
    fn visible_records(&self, state: &State, id: &str) -> Result<Vec<Record>> {
        let mut records = state.log.of(id).collect::<Result<Vec<_>>>()?;
        let (Audience::Client, Some(last)) = (self.vault.audience, records.last()) else { return Ok(records) };
        let (holders, last_path) = (state.holders(id).collect::<Vec<_>>(), last.path.clone());
        let is_secret = match (&holders[..], last.action) {
            ([], _) if !self.is_in_vault(state, &last.path) => true,
            ([], Action::Delete) => false,
            ([], _) => {
                state.secret_ids.get(id).is_some_and(|seen| *seen >= last.time)
                    || state.catalog.with_secrets().any(|entry| entry.meta.id().is_none() || entry.path == last.path)
            }
            _ => holders.iter().any(|entry| entry.meta.has_secrets),
        };
        let first_public = if is_secret {
            records.len()
        } else {
            records.iter().rposition(|record| record.private).map_or(0, |last| last + 1)
        };
        records.drain(..first_public);
        // A copy of the note had its id for a while, and may have turned private.
        let own_path = holders.iter().map(|entry| &entry.path).min().unwrap_or(&last_path);
        let mut elsewhere: HashSet<VaultPath> = records.iter().map(|record| record.path.clone()).collect();
        elsewhere.retain(|path| path != own_path && state.has_held_secrets(path, id));
        records.retain(|record| !elsewhere.contains(&record.path));
        Ok(records)
    }

    pub(super) fn past(&self, state: &State, name: &str, by: By) -> Result<Past> {
        // Without its spaces, the name of a deleted note may be that of another.
        if name.trim() != name
            && state.at_exactly(name).is_none()
            && let Some(past) = self.gone(state, |_, path| path.as_str() == name)?
        {
            return Ok(past);
        }
        let missing = match self.locate(state, name, by) {
            Ok(entry) => {
                let id = state.id_of(&entry);
                let mut records = self.visible_records(state, &id)?;
                if state.holders(&id).count() > 1 {
                    records.retain(|record| record.path == entry.path);
                }
                return Ok(Past { id, path: entry.path.clone(), entry: Some(entry), records });
            }
            Err(error) if error.kind == Kind::NotFound => error,
            Err(error) => return Err(error),
        };
        let name = name.trim();
        // Bringing back a deleted note replaces nothing, so a file name that means no other is enough.
        let is_unclaimed = self.locate(state, name, By::AnyName).is_err_and(|error| error.kind == Kind::NotFound);
        let is_named = |id: &str, path: &VaultPath| {
            id == name || same(path.as_str(), name) || is_unclaimed && same(path.stem(), without_note_extension(name))
        };
        self.gone(state, is_named)?.or_else(|| self.deleted_in_git(state, name)).ok_or(missing)
    }

    /// Of the notes that are no longer there, the last that had a fitting id or path.
    fn gone<'a>(&self, state: &'a State, is_named: impl Fn(&str, &VaultPath) -> bool) -> Result<Option<Past>> {
        let last_named = |(id, trail): (&'a str, &Trail)| {
            let stays = trail.stays.iter().filter(|stay| is_named(id, &stay.path));
            Some((stays.map(|stay| stay.last_turn).max()?, id))
        };
        let candidates: BTreeMap<_, _> = state.log.trails().filter_map(last_named).collect();
        for id in candidates.into_values().rev().filter(|id| state.holders(id).next().is_none()) {
            let records = self.visible_records(state, id)?;
            if let Some(last) = records.last() {
                return Ok(Some(Past { id: id.into(), path: last.path.clone(), entry: None, records }));
            }
        }
        Ok(None)
    }

    fn is_readable(&self, now: Option<&Arc<Entry>>, version: &Version) -> bool {
        now.is_some_and(|entry| entry.revision == version.revision)
            || version.file.as_ref().is_some_and(|file| self.vault.store.is_kept(file))
    }

    /// Latest first: the versions in our own history, and among them the commits that hold any other.
    fn all_versions<'a>(&'a self, state: &'a State, past: &'a Past) -> impl Iterator<Item = (Place, Version)> + 'a {
        let mut own = versions_in(&past.id, &past.records);
        own.retain(|(_, version)| self.is_readable(past.entry.as_ref(), version));
        let mut commits = self.committed_versions(state, past).peekable();
        let is_told = |now: &Version, last: Option<&Committed>| {
            last.map_or(past.records.is_empty(), |last| last.revision == now.revision)
        };
        if let Some(now) = past.edited_outside().filter(|now| !is_told(now, commits.peek())) {
            own.insert(0, ((Timestamp::MAX, true), now));
        }
        let listed: HashSet<_> = own.iter().map(|(_, version)| (version.revision, version.path.clone())).collect();
        // Git counts whole seconds on many clocks, and a cursor needs a place of its own for each version.
        // What the file says now comes first, even if it was pulled after later changes here.
        let placed = commits.scan(Timestamp::MAX, |above, commit| {
            let is_current = *above == Timestamp::MAX && past.is_current(commit.revision);
            let time = if is_current { Timestamp::MAX } else { commit.snapshot.time };
            *above = time.min(above.checked_sub(SignedDuration::from_nanos(1)).ok()?);
            Some(((*above, false), Version::committed(&past.id, &commit)))
        });
        let mut commits =
            placed.filter(move |(_, version)| !listed.contains(&(version.revision, version.path.clone()))).peekable();
        let mut own = own.into_iter().peekable();
        std::iter::from_fn(move || {
            commits.next_if(|(place, _)| own.peek().is_none_or(|(other, _)| place > other)).or_else(|| own.next())
        })
    }

    /// Of one note, or without `id` the vault's recent changes.
    pub fn history(&self, id: Option<&str>, paging: &Paging) -> Result<History> {
        let limit = paging.limit_or(DEFAULT_LIMIT)?;
        let after: Option<Place> = read_cursor("history", paging.cursor.as_deref())?;
        let is_due = |place: &Place| after.is_none_or(|after| *place < after);
        let state = self.vault.current()?;
        let mut room = Room::new(self.budget);
        let (versions, last) = if let Some(id) = id {
            let past = self.past(&state, id, By::AnyName)?;
            room.fill(self.all_versions(&state, &past).filter(|(place, _)| is_due(place)), limit)
        } else {
            let mut failure = Ok(());
            let changes = self
                .recent_changes(&state, is_due)
                .map_while(|change| change.map_err(|error| failure = Err(error)).ok());
            let page = room.fill(changes, limit);
            failure.map(|()| page)?
        };
        Ok(History { versions, next_cursor: last.map(|last| write_cursor("history", &last)) })
    }

    /// Of the whole vault, latest first.
    fn recent_changes<'a>(
        &'a self,
        state: &'a State,
        is_due: impl Fn(&Place) -> bool + 'a,
    ) -> impl Iterator<Item = Result<(Place, Version)>> + 'a {
        let mut by_note: HashMap<&str, HashMap<Place, Version>> = HashMap::default();
        let mut change = move |id: &'a str, place: Place| {
            let versions = match by_note.entry(id) {
                Occupied(known) => known.into_mut(),
                Vacant(new) => new.insert(versions_in(id, &self.visible_records(state, id)?).into_iter().collect()),
            };
            Ok(versions.remove_entry(&place).filter(|(_, version)| {
                let entry = state.holders(id).min_by_key(|entry| (entry.path != version.path, &entry.path));
                self.is_readable(entry, version)
            }))
        };
        let places = state.log.timeline().rev().map(|(id, time)| (id, (time, true)));
        places.filter(move |(_, place)| is_due(place)).filter_map(move |(id, place)| change(id, place).transpose())
    }

    /// A version's bytes exactly, and when they were saved.
    pub(super) fn version_bytes(&self, state: &State, past: &Past, revision: Revision) -> Result<(Vec<u8>, Timestamp)> {
        let versions = versions_in(&past.id, &past.records)
            .into_iter()
            .map(|(_, version)| version)
            .filter(|version| version.revision == revision);
        let mut kept = versions.filter_map(|version| {
            let mut bytes = self.vault.store.read_kept(version.file.as_ref()?)?.bytes;
            // An editor may have appended to the file after it was replaced.
            let was = past.records.iter().filter_map(|record| record.was.as_ref()).find(|was| was.revision == revision);
            bytes.truncate(was.map_or(usize::MAX, |was| was.size as usize));
            (Revision::of(&bytes) == revision).then_some((bytes, version.time.at))
        });
        let committed = || self.committed_versions(state, past).find(|commit| commit.revision == revision);
        kept.next()
            .or_else(|| committed().map(|commit| (commit.bytes, commit.snapshot.time)))
            .ok_or_else(|| no_such_version(past, revision))
    }

    pub(super) fn read_version(&self, state: &State, name: &str, revision: Revision) -> Result<(NoteView, Text)> {
        let past = self.past(state, name, By::AnyName)?;
        let (entry, text) = if let Some(entry) = past.entry.as_ref().filter(|_| past.is_current(revision)) {
            self.open(state, entry)?
        } else {
            let (bytes, time) = self.version_bytes(state, &past, revision)?;
            let contents = Contents { bytes, too_large: false, stat: Stat::made_at(time), settled: false };
            self.vault.opened(state, &past.path, contents).ok_or_else(|| no_such_version(&past, revision))?
        };
        if entry.revision != revision {
            refuse!(Conflict, "{} has just changed. Try again.", past.path);
        }
        Ok((NoteView { id: past.id, ..self.single(state, &entry) }, text))
    }
}

fn no_such_version(past: &Past, revision: Revision) -> crate::error::Error {
    Kind::NotFound.because(format!(
        "History has no revision {revision} of {}. Use one that it lists.",
        quoted(past.path.as_str())
    ))
}

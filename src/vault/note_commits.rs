//! A note's versions in git, across renames, as far as the caller may know of them.
//!
//! Whatever goes wrong with git, the note simply has no such versions.

use foldhash::HashSet;
use jiff::Timestamp;

use super::note_history::Past;
use super::{Client, State};
use crate::git::{Blobs, Repository, Snapshot, StoredFile};
use crate::note::{Audience, MAX_NOTE_BYTES, Meta, Note, Revision};
use crate::path::VaultPath;
use crate::store::{Action, Record};

/// How many vanished files are read in search of a note's earlier name.
const MAX_CANDIDATES: usize = 200;

pub(super) struct Committed {
    pub snapshot: Snapshot,
    /// With the line ends that the note has on disk, where git has changed them.
    pub bytes: Vec<u8>,
    pub revision: Revision,
}

struct Reader {
    repository: Repository,
    blobs: Blobs,
}

impl Reader {
    fn open(client: &Client) -> Option<Reader> {
        let repository = Repository::around(client.vault.root())?;
        Some(Reader { blobs: repository.blobs().ok()?, repository })
    }

    fn read(&mut self, blob: &str) -> Option<(Vec<u8>, Meta)> {
        let bytes = self.blobs.read(blob, MAX_NOTE_BYTES)?;
        let meta = Note::parse(bytes.clone(), Audience::Owner).meta;
        Some((bytes, meta))
    }

    /// Of files that went, each with whether it seems to be the note, the one that is. An id outranks seeming.
    fn identify(&mut self, id: Option<&str>, mut files: Vec<(StoredFile, bool)>) -> Option<VaultPath> {
        files.retain(|(file, seems)| file.path.is_note() && (*seems || id.is_some()));
        files.sort_by_key(|(_, seems)| !seems);
        let mut files = files.into_iter().take(MAX_CANDIDATES);
        let found = files.find(|(file, seems)| {
            self.read(&file.blob).is_some_and(|(_, meta)| id.zip(meta.id()).map_or(*seems, |(id, other)| id == other))
        });
        found.map(|(file, _)| file.path)
    }

    /// The name in commit `other` of the note that is `blob` at `path` in `commit`, if it has another there.
    fn other_name(&mut self, commit: &str, path: &VaultPath, blob: &str, other: &str) -> Option<VaultPath> {
        let (_, meta) = self.read(blob)?;
        let files = self.repository.gone_between(other, commit, path).ok()?;
        self.identify(meta.id(), files)
    }

    /// Latest first, one name after the other.
    fn lineage(mut self, path: VaultPath) -> impl Iterator<Item = (Snapshot, Option<(Vec<u8>, Meta)>)> {
        let mut names = vec![(path, vec!["HEAD".to_owned()])];
        let (mut snapshots, mut seen) = (Vec::<Snapshot>::new().into_iter(), HashSet::default());
        std::iter::from_fn(move || {
            loop {
                let Some(snapshot) = snapshots.next() else {
                    let (path, starts) = (!names.is_empty()).then(|| names.remove(0))?;
                    let starts: Vec<&str> = starts.iter().map(String::as_str).collect();
                    snapshots = self.repository.commits_of(&starts, &path).ok()?.into_iter();
                    continue;
                };
                let Some(blob) = snapshot.blob.as_deref().filter(|_| seen.insert(snapshot.commit.clone())) else {
                    continue;
                };
                // A merge has such a parent too, where one side renamed the note and the other edited it.
                for (parent, _) in snapshot.parents.iter().filter(|(_, blob)| blob.is_none()) {
                    let Some(name) = self.other_name(&snapshot.commit, &snapshot.path, blob, parent) else { continue };
                    match names.iter_mut().find(|(other, _)| *other == name) {
                        Some((_, starts)) => starts.push(parent.clone()),
                        None => names.push((name, vec![parent.clone()])),
                    }
                }
                let file = self.read(blob);
                return Some((snapshot, file));
            }
        })
    }
}

impl Past {
    /// When the note first came to a path, unless it began there. What git has there from before is another note.
    fn arrival_at(&self, path: &VaultPath) -> Option<&Record> {
        let first = self.records.first()?;
        let origin = first.was.as_ref().and_then(|was| was.path.as_ref()).unwrap_or(&first.path);
        let came = self.records.iter().find(|record| record.path == *path).filter(|_| origin != path);
        let created = Some(first).filter(|first| first.action == Action::Create);
        came.filter(|record| record.action == Action::Move).or(created)
    }
}

impl Client {
    /// Latest first, and read only as far as they are asked for.
    pub(super) fn committed_versions<'a>(
        &'a self,
        state: &'a State,
        past: &'a Past,
    ) -> impl Iterator<Item = Committed> + 'a {
        let is_client = self.vault.audience == Audience::Client;
        let is_secret = is_client && past.entry.as_ref().is_some_and(|entry| entry.meta.has_secrets);
        let start = (!is_secret).then(|| {
            let mut reader = Reader::open(self)?;
            let path = self.committed_name(state, past, &mut reader)?;
            let on_disk = past.entry.as_ref().and_then(|entry| self.vault.contents(&entry.path).ok()?);
            let has_crlf = on_disk.is_some_and(|file| memchr::memmem::find(&file.bytes, b"\r\n").is_some());
            let wants_crlf = has_crlf && reader.repository.stores_lf(&path);
            Some(reader.lineage(path).map(move |(snapshot, file)| (snapshot, file, wants_crlf)))
        });
        let last_private = state.log.trail(&past.id).and_then(|trail| trail.last_private()).unwrap_or(Timestamp::MIN);
        let stores_id = past.entry.as_ref().is_none_or(|entry| entry.meta.id().is_some());
        start.flatten().into_iter().flatten().map_while(move |(snapshot, file, wants_crlf)| {
            let (mut bytes, meta) = file?;
            let is_another_note = match meta.id() {
                Some(id) => {
                    id != past.id
                        && (stores_id || state.holders(id).next().is_some() || state.secret_ids.contains_key(id))
                }
                None => (past.arrival_at(&snapshot.path))
                    .is_some_and(|came| snapshot.time < came.time && came.revision != Revision::of(&bytes)),
            };
            // What came before a private version may be the same text without its markers.
            let is_withheld =
                meta.has_secrets || snapshot.time <= last_private || !self.is_in_vault(state, &snapshot.path);
            if is_another_note || is_client && is_withheld {
                return None;
            }
            if wants_crlf && !bytes.contains(&b'\r') {
                bytes = bytes.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
            }
            Some(Committed { snapshot, revision: Revision::of(&bytes), bytes })
        })
    }

    pub(super) fn is_in_vault(&self, state: &State, path: &VaultPath) -> bool {
        path.is_note() && self.vault.store.check_place(path, &state.skips).is_ok()
    }

    /// The note's name in the last commit, which is another if it has been moved since.
    fn committed_name(&self, state: &State, past: &Past, reader: &mut Reader) -> Option<VaultPath> {
        let is_committed = !reader.repository.files("HEAD", &past.path).is_empty();
        if is_committed {
            return Some(past.path.clone());
        }
        let earlier: HashSet<_> = past.records.iter().filter_map(|record| record.was.as_ref()?.path.as_ref()).collect();
        let mut gone = reader.repository.files("HEAD", &VaultPath::default());
        gone.retain(|file| state.catalog.at_even_hidden(&file.path).is_none() && self.is_in_vault(state, &file.path));
        let gone = gone.into_iter().enumerate().map(|(place, file)| {
            let mut is_current =
                || reader.read(&file.blob).is_some_and(|(bytes, _)| past.is_current(Revision::of(&bytes)));
            let seems = earlier.contains(&file.path) || place < MAX_CANDIDATES && is_current();
            (file, seems)
        });
        let gone = gone.collect();
        reader.identify(Some(&past.id), gone).or_else(|| past.entry.is_none().then(|| past.path.clone()))
    }

    /// A note that is gone and that only git knows of, by the path that it last had.
    pub(super) fn deleted_in_git(&self, state: &State, name: &str) -> Option<Past> {
        let path = VaultPath::parse(name)
            .ok()
            .filter(|path| self.is_in_vault(state, path) && !self.vault.store.exists(path))?;
        let mut reader = Reader::open(self)?;
        let last = reader.repository.commits_of(&["HEAD"], &path).ok()?.into_iter().next()?;
        let before = last.parents.iter().find_map(|(parent, blob)| Some((parent, blob.as_ref()?)));
        let blob = match &last.blob {
            Some(blob) => blob,
            // One that was renamed has its history under the new name, which knows whether it has turned private.
            None => before.filter(|(parent, blob)| reader.other_name(parent, &path, blob, &last.commit).is_none())?.1,
        };
        let (_, meta) = reader.read(blob)?;
        let id = state.id_for(&path, &meta);
        // Without ids, any private note may be this one under another name.
        let may_be_secret = meta.has_secrets
            || state.secret_ids.contains_key(&id)
            || state.log.trail(&id).is_some_and(|trail| trail.last_private().is_some())
            || state.log.trails().any(|(_, trail)| trail.was_private_at(&path))
            || state.catalog.with_secrets().any(|entry| entry.meta.id().is_none() || meta.id().is_none());
        let is_withheld = self.vault.audience == Audience::Client && may_be_secret;
        (!is_withheld && state.holders(&id).next().is_none()).then(|| Past {
            id,
            path,
            entry: None,
            records: Vec::new(),
        })
    }
}

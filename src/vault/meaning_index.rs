//! Keeps the vectors in step with the catalog. In a server, no call waits for that.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use foldhash::HashSet;
use parking_lot::Mutex;

use super::Vault;
use crate::cache;
use crate::catalog::Entry;
use crate::error::{Error, Kind, Result};
use crate::meaning::{Key, Model, Pace, Passage, PublicNote, Setting, Switch, Vectors, VectorsWriter, note_key};
use crate::note::Audience;

/// For each core, between two writes: about a second's work, which is all that an interruption loses.
const PASSAGES_PER_ROUND: usize = 32;
/// A command has no background to leave them to, so it looks at this many notes before it searches, and embeds this
/// many passages of them.
const MAX_NOTES_IN_PASSING: usize = 16;
const MAX_PASSAGES_IN_PASSING: usize = 64;
const NOTES_PER_WRITE: usize = 256;
/// Earlier versions of edited notes are dropped once they are one in this many, or after this long.
const OUTDATED_SHARE: usize = 8;
const SWEEP_INTERVAL: Duration = Duration::from_secs(3600);

pub(super) const DAMAGED: &str = "The cache of vectors was damaged, and what was lost is embedded again.";

#[derive(Default)]
pub(super) struct MeaningIndex {
    switch: OnceLock<Switch>,
    /// A failure is kept too, so that each search does not read a broken model again.
    loaded: Mutex<Option<(Setting, Result<Arc<Meaning>>)>>,
    /// The process lives on, so embedding can be left to the background.
    pub is_served: AtomicBool,
    worker: OnceLock<SyncSender<()>>,
}

/// A vault's model and vectors, while it is on.
pub(super) struct Meaning {
    setting: Setting,
    pub model: Model,
    pub vectors: Vectors,
    last_sweep: Mutex<Option<Sweep>>,
    /// Why the last try to embed failed.
    pub trouble: Mutex<Option<Error>>,
}

#[derive(Clone, Copy)]
struct Sweep {
    at: Instant,
    notes: usize,
    /// Changes with any note that has private text.
    secrets: Key,
}

/// How far embedding has come.
#[derive(Debug, Clone, Copy, Default, serde::Serialize)]
pub struct Tally {
    /// All that are not private.
    pub notes: usize,
    pub waiting: usize,
    /// By this run.
    pub embedded_passages: usize,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub repaired: bool,
}

pub(super) fn key(entry: &Entry) -> Key {
    note_key(&entry.path, entry.revision)
}

pub(super) fn cache_error(error: io::Error) -> Error {
    Error::io("use the cache of vectors", &error)
}

pub(super) fn mend(cause: impl std::fmt::Display) -> Error {
    Kind::Io.because(format!("Search by meaning is not working: {cause}. Run `notefold embed` to mend it."))
}

impl Meaning {
    pub fn new(vault: &Vault, setting: Setting, model: Model) -> Result<Meaning> {
        let folder = cache::folder_for(vault.root()).map_err(cache_error)?;
        let vectors = Vectors::new(folder, model.fingerprint(), model.dimensions());
        Ok(Meaning { setting, model, vectors, last_sweep: Mutex::default(), trouble: Mutex::default() })
    }

    fn embed(&self, writer: &VectorsWriter, notes: &[(Key, Vec<Passage>)], pace: Pace) -> Result<usize> {
        let embedded = writer.add(notes, &|passages| self.model.embed_passages(passages, pace));
        embedded.map_err(|error| Error::io("embed the notes", &error))
    }

    fn load(vault: &Vault, setting: &Setting) -> Result<Arc<Meaning>> {
        let place = setting.folder.display();
        let model = Model::load(&setting.folder)
            .map_err(|error| mend(format_args!("the model in {place} cannot be loaded ({error})")))?;
        if model.fingerprint() != setting.fingerprint {
            return Err(mend(format_args!("the model in {place} has changed or is damaged")));
        }
        Meaning::new(vault, setting.clone(), model).map(Arc::new)
    }
}

impl Vault {
    /// `None` for a folder that does not exist yet.
    fn switch(&self) -> Option<&Switch> {
        let known = &self.meaning.switch;
        known.get().or_else(|| Switch::of(self.root()).ok().map(|switch| known.get_or_init(|| switch)))
    }

    pub(super) fn meaning_setting(&self) -> Result<Option<Setting>> {
        let setting = self.switch().map_or(Ok(None), Switch::read);
        setting.map_err(|error| mend(format_args!("its setting cannot be read ({error})")))
    }

    /// `None` while it is off. The setting is read each time, so that a server follows it.
    fn loaded_meaning(&self) -> Result<Option<Arc<Meaning>>> {
        let setting = self.meaning_setting()?;
        let mut loaded = self.meaning.loaded.lock();
        if loaded.as_ref().map(|(setting, _)| setting) != setting.as_ref() {
            *loaded = None;
            *loaded = setting.map(|setting| (setting.clone(), Meaning::load(self, &setting)));
        }
        loaded.as_ref().map(|(_, meaning)| meaning.clone()).transpose()
    }

    /// For a search, before it takes the state.
    pub(super) fn meaning(&self) -> Result<Option<Arc<Meaning>>> {
        let meaning = self.loaded_meaning()?;
        if let Some(meaning) = meaning.as_ref().filter(|_| !self.meaning.is_served.load(Ordering::Relaxed)) {
            let outcome = self.embed_in_passing(meaning);
            *meaning.trouble.lock() = outcome.err();
        }
        Ok(meaning)
    }

    fn embed_in_passing(&self, meaning: &Meaning) -> Result<()> {
        let (_, mut waiting) = self.census(meaning)?;
        if let Some(writer) = self.unless_outdated(meaning, meaning.vectors.try_lock().map_err(cache_error)?) {
            waiting.truncate(MAX_NOTES_IN_PASSING);
            self.embed_within(meaning, &writer, &waiting, MAX_PASSAGES_IN_PASSING)?;
            self.sweep(meaning, &writer)?;
        }
        Ok(())
    }

    /// The owner's catalog lists private notes like any other, so there the file has to tell.
    pub(super) fn is_embeddable(&self, entry: &Entry) -> bool {
        let may_be_private = entry.meta.has_secrets && self.audience == Audience::Owner;
        entry.failure.is_none() && (!may_be_private || self.public_note(entry).is_some())
    }

    fn public_note(&self, entry: &Entry) -> Option<PublicNote> {
        let contents = self.store.read(&entry.path).ok().filter(|contents| entry.is_from(contents))?;
        PublicNote::parse(&entry.path, contents.bytes)
    }

    /// Returns at once. The thread is only started once search by meaning has been on.
    pub(super) fn embed_in_background(self: &Arc<Self>) {
        if self.meaning.worker.get().is_none() && !matches!(self.meaning_setting(), Ok(Some(_))) {
            return;
        }
        let worker = self.meaning.worker.get_or_init(|| {
            let (vault, (wake, wakes)) = (Arc::clone(self), mpsc::sync_channel(1));
            std::thread::spawn(move || wakes.iter().for_each(|()| vault.catch_up()));
            wake
        });
        // If one is queued already, it serves for this too.
        let _ = worker.try_send(());
    }

    /// A failure is told to the next search.
    fn catch_up(&self) {
        let Ok(Some(meaning)) = self.loaded_meaning() else { return };
        let outcome = self.embed_waiting(&meaning, Pace::Background, &|_| {});
        if outcome.as_ref().is_ok_and(|tally| tally.repaired) {
            tracing::warn!("{DAMAGED}");
        }
        *meaning.trouble.lock() = outcome.err();
    }

    /// The keys of all notes that are to have vectors, and those of them that have none, the newest first.
    fn census(&self, meaning: &Meaning) -> Result<(HashSet<Key>, Vec<Arc<Entry>>)> {
        let mut entries: Vec<Arc<Entry>> = self.current()?.catalog.entries().cloned().collect();
        entries.retain(|entry| self.is_embeddable(entry));
        let keys = entries.iter().map(|entry| key(entry)).collect();
        let table = meaning.vectors.current().map_err(cache_error)?;
        entries.retain(|entry| !table.has(key(entry)));
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.stat.modified_at()));
        Ok((keys, entries))
    }

    /// Nothing is written for a setting that has been changed or turned off meanwhile.
    fn unless_outdated<'a>(&self, meaning: &Meaning, writer: Option<VectorsWriter<'a>>) -> Option<VectorsWriter<'a>> {
        let is_in_force = |setting: Setting| setting.fingerprint == meaning.setting.fingerprint;
        writer.filter(|_| self.meaning_setting().ok().flatten().is_some_and(is_in_force))
    }

    /// Takes the lock anew for each round, so that several processes share the work and none does it twice.
    pub(super) fn embed_waiting(&self, meaning: &Meaning, pace: Pace, progress: &dyn Fn(Tally)) -> Result<Tally> {
        let (keys, waiting) = self.census(meaning)?;
        let (mut tally, mut waiting) = (Tally { notes: keys.len(), ..Tally::default() }, waiting.into_iter());
        loop {
            tally.waiting = waiting.len();
            progress(tally);
            // The cache may have been deleted at any time.
            let writer = cache::folder_for(self.root()).and_then(|_| meaning.vectors.lock()).map_err(cache_error)?;
            let Some(writer) = self.unless_outdated(meaning, Some(writer)) else { return Ok(tally) };
            tally.repaired |= writer.has_repaired;
            if tally.waiting == 0 {
                tally.waiting = self.sweep(meaning, &writer)?;
                return Ok(tally);
            }
            tally.embedded_passages += self.embed_round(meaning, &writer, &mut waiting, pace)?;
            // After the round, so that the note just edited can still reuse its vectors.
            if self.has_new_secrets(meaning) {
                self.sweep(meaning, &writer)?;
            }
        }
    }

    /// Passes over a note that has changed again, which may well have turned private.
    fn passages(&self, Meaning { model, vectors, .. }: &Meaning, entry: &Entry) -> Result<Option<(Key, Vec<Passage>)>> {
        let is_done = vectors.current().map_err(cache_error)?.has(key(entry));
        let note = (!is_done).then(|| self.public_note(entry)).flatten();
        Ok(note.map(|note| (key(entry), note.passages(model.max_tokens(), &|text| model.count_tokens(text)))))
    }

    fn embed_round(
        &self,
        meaning: &Meaning,
        writer: &VectorsWriter,
        waiting: &mut impl Iterator<Item = Arc<Entry>>,
        pace: Pace,
    ) -> Result<usize> {
        let (mut notes, mut count) = (Vec::new(), 0);
        while count < PASSAGES_PER_ROUND * pace.streams()
            && let Some(entry) = waiting.next()
        {
            notes.extend(self.passages(meaning, &entry)?.inspect(|(_, passages)| count += passages.len()));
        }
        meaning.embed(writer, &notes, pace)
    }

    /// Takes the notes that need at most `room` new vectors between them. One that has only moved needs none.
    fn embed_within(
        &self,
        meaning: &Meaning,
        writer: &VectorsWriter,
        waiting: &[Arc<Entry>],
        mut room: usize,
    ) -> Result<()> {
        for entries in waiting.chunks(NOTES_PER_WRITE) {
            let mut notes = Vec::new();
            for entry in entries {
                let Some((key, passages)) = self.passages(meaning, entry)? else { continue };
                if let Some(left) =
                    room.checked_sub(meaning.vectors.current().map_err(cache_error)?.count_new(&passages))
                {
                    room = left;
                    notes.push((key, passages));
                }
            }
            meaning.embed(writer, &notes, Pace::AllCores)?;
        }
        Ok(())
    }

    fn secrets(&self) -> Key {
        self.state.read().catalog.with_secrets().fold(0, |all, entry| all ^ key(entry))
    }

    /// Before its first sweep, a process cannot know since when a text has been private.
    fn has_new_secrets(&self, meaning: &Meaning) -> bool {
        self.secrets() != meaning.last_sweep.lock().map_or(0, |last| last.secrets)
    }

    /// Drops the vectors of text that is gone: at once where a note went or private text is involved, else in bulk.
    /// Returns how many notes wait.
    fn sweep(&self, meaning: &Meaning, writer: &VectorsWriter) -> Result<usize> {
        // Taken first, so that text which turns private from here on brings another sweep.
        let secrets = self.secrets();
        let (keys, waiting) = self.census(meaning)?;
        let is_private = self.has_new_secrets(meaning);
        let outdated = meaning.vectors.current().map_err(cache_error)?.count_besides(&keys);
        let mut last = meaning.last_sweep.lock();
        let is_due = last.is_none_or(|last| keys.len() < last.notes || last.at.elapsed() > SWEEP_INTERVAL)
            || outdated * OUTDATED_SHARE > keys.len();
        // A note that waits can reuse the vectors of its earlier version, and a drive that is away will come back.
        let sweeps = (is_private || is_due && waiting.is_empty()) && self.root().is_dir();
        if sweeps && outdated > 0 || writer.has_repaired && waiting.is_empty() {
            self.embed_within(meaning, writer, &waiting, 0)?;
            writer.keep_only(&keys).map_err(cache_error)?;
        }
        let now = Sweep { at: Instant::now(), notes: keys.len(), secrets };
        *last = if sweeps { Some(now) } else { last.map(|last| Sweep { notes: last.notes.max(now.notes), ..last }) };
        Ok(waiting.len())
    }
}

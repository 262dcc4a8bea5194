//! The one path that every write takes: lock, plan from the disk, check access, commit, sync, update the catalog.
//!
//! An operation only says what it would change. Access, confirmation, dry runs and retries all happen here, so one
//! that is added later cannot forget them.

use std::sync::Arc;

use compact_str::CompactString;
use jiff::Timestamp;
use serde::Serialize;

use super::client::label;
use super::locate::By;
use super::page::fitting;
use super::plan::{Effect, Original, Plan, Subject, Write};
use super::steps::Journal;
use super::{Client, NoteView, Read, State};
use crate::catalog::Entry;
use crate::error::{Confirmation, Error, Kind, Result, refuse};
use crate::note::{Audience, Note, Revision, Text};
use crate::path::VaultPath;
use crate::spelling::{listed, quoted};
use crate::store::{Action, Commit, Contents, Last, Operation, Outcome, Record, Replaced, Writer};

/// How often a change is made again when an editor keeps saving the same file.
pub(super) const MAX_ATTEMPTS: usize = 50;

#[derive(Debug, Clone, Default)]
pub struct WriteOptions {
    pub dry_run: bool,
    pub expected_revision: Option<Revision>,
    /// Which model asked, for the change log.
    pub model: Option<String>,
    /// The token from an earlier refusal, once a person has agreed.
    pub confirm: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Preview {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    #[serde(skip)]
    pub is_cut: bool,
}

/// What a write gives back: the subject afterwards, and the operation's own findings.
pub(super) struct Written<T> {
    subject: Option<Subject>,
    pub preview: Preview,
    pub findings: T,
}

/// Tokens that were handed out, each for one version of one file.
#[derive(Default)]
pub(super) struct Confirmations(foldhash::HashMap<VaultPath, (Revision, String)>);

/// Who a change is logged under.
#[derive(Clone, Serialize, serde::Deserialize)]
pub(super) struct Author {
    pub actor: CompactString,
    pub model: Option<CompactString>,
    pub batch: Option<CompactString>,
}

impl Client {
    /// Reads a note for a change. This is also the last moment at which it can turn out to be private.
    pub(super) fn original(
        &self,
        state: &State,
        name: &str,
        by: By,
        options: &WriteOptions,
    ) -> Result<(Arc<Entry>, Original)> {
        let entry = self.locate(state, name, by)?;
        let original =
            self.read_original(state, &entry.path, self.vault.audience)?.filter(|original| !original.note.meta.hidden);
        let original = original.ok_or_else(|| self.not_found(name))?;
        if options.expected_revision.is_some_and(|expected| expected != original.note.revision) {
            refuse!(
                Conflict,
                "{} has changed since that revision. Read it again, and make the change on what it says now.",
                original.path
            );
        }
        Ok((entry, original))
    }

    pub(super) fn read_original(
        &self,
        state: &State,
        path: &VaultPath,
        audience: Audience,
    ) -> Result<Option<Original>> {
        self.vault.store.check_no_symlink(path)?;
        Ok(self.vault.contents(path)?.map(|Contents { bytes, stat, .. }| {
            let note = Note::parse(bytes.clone(), audience);
            Original { path: path.clone(), id: state.id_for(path, &note.meta), bytes, stat, note }
        }))
    }

    pub fn check_may_write(&self) -> Result<()> {
        if self.access.read_only {
            refuse!(
                Forbidden,
                "This access is read-only. Whoever starts the server or makes its tokens can allow writing."
            );
        }
        Ok(())
    }

    pub(super) fn write<T>(
        &self,
        options: &WriteOptions,
        plan: impl Fn(&State) -> Result<(Plan, T)>,
    ) -> Result<Written<T>> {
        self.check_may_write()?;
        let checked_plan = |is_final: bool| {
            let state = self.vault.current()?;
            let (plan, findings) = plan(&state)?;
            let (subject, preview) = self.rehearse(&state, &plan, options.dry_run)?;
            self.check_confirmed(&plan, options, is_final)?;
            Ok((plan, Written { subject, preview, findings }))
        };
        // The lock needs a folder in the vault, which a refusal or a dry run must not leave behind.
        if options.dry_run || !self.vault.store.is_set_up() || self.vault.store.is_locked_by_parent() {
            let (plan, written) = checked_plan(false)?;
            if options.dry_run || plan.writes.is_empty() && plan.steps.is_empty() {
                return Ok(written);
            }
        }
        let mut writer = self.vault.store.lock()?;
        let earlier = self.resume(&mut writer);
        for _ in 0..MAX_ATTEMPTS {
            let (plan, mut written) = checked_plan(true)?;
            if !plan.steps.is_empty() {
                earlier.clone()?;
            }
            written.subject.clone_from(&plan.subject);
            if self.carry_out(&mut writer, plan, options, &mut written.subject)? == Outcome::Done {
                return Ok(written);
            }
        }
        Err(kept_changing())
    }

    /// Goes through a plan without writing, and refuses it whole if any part is not allowed.
    pub(super) fn rehearse(&self, state: &State, plan: &Plan, dry_run: bool) -> Result<(Option<Subject>, Preview)> {
        let mut subject = plan.subject.clone();
        let mut diff = (dry_run || plan.wants_diff).then(String::new);
        let room = self.budget / 4;
        let mut take = |write: &Write, subject: &mut Option<Subject>| {
            let source = write.original.as_ref().map_or(&write.path, |original| &original.path);
            let is_hidden = state.catalog.at_even_hidden(source).is_some_and(|entry| entry.meta.hidden);
            self.check_access(write).map_err(|error| if is_hidden { unnamed(error.kind) } else { error })?;
            if let Some(diff) = diff.as_mut().filter(|diff| !is_hidden && diff.len() <= room) {
                diff.push_str(&write.diff(self.vault.audience));
            }
            subject.iter_mut().for_each(|subject| subject.follow(write));
            Ok(())
        };
        plan.writes.iter().try_for_each(|write| take(write, &mut subject))?;
        for step in &plan.steps {
            if let Some(write) = self.prepare(state, step, subject.as_ref())? {
                take(&write, &mut subject)?;
            }
        }
        let is_cut = diff.as_mut().is_some_and(|diff| {
            let (whole, fitted) = (diff.len(), fitting(diff, room).len());
            diff.truncate(fitted);
            fitted < whole
        });
        Ok((subject, Preview { dry_run, diff, is_cut }))
    }

    fn check_access(&self, write: &Write) -> Result<()> {
        let original = write.original.as_ref();
        if !original
            .map(|original| &original.path)
            .into_iter()
            .chain([&write.path])
            .all(|path| self.access.allows(path))
        {
            let folders = listed(self.access.writable.iter().map(|folder| quoted(folder.as_str())));
            refuse!(Forbidden, "That would change a file outside {folders}, and this server may write only there.");
        }
        match original.filter(|original| original.stat.read_only) {
            Some(original) => refuse!(Forbidden, "{} is read-only. Its owner can make it writable.", original.path),
            None => Ok(()),
        }
    }

    fn check_confirmed(&self, plan: &Plan, options: &WriteOptions, spend: bool) -> Result<()> {
        let deleted = plan
            .writes
            .iter()
            .filter(|write| matches!(write.effect, Effect::Delete))
            .filter_map(|write| write.original.as_ref());
        for original in deleted.filter(|_| self.access.confirm_delete && !options.dry_run) {
            let tokens = &mut self.confirmations.lock().0;
            let is_confirmed = tokens.get(&original.path).is_some_and(|(revision, token)| {
                *revision == original.note.revision && options.confirm.as_ref() == Some(token)
            });
            if !is_confirmed {
                let token = uuid::Uuid::new_v4().simple().to_string()[..12].to_owned();
                tokens.insert(original.path.clone(), (original.note.revision, token.clone()));
                let question = format!("Delete the note {}?", quoted(original.path.as_str()));
                let message = format!(
                    "The user must agree first. Ask them: {question} If they agree, call again with the token in confirm."
                );
                return Err(Error {
                    confirm: Some(Box::new(Confirmation { token, question })),
                    ..Kind::Forbidden.because(message)
                });
            }
            if spend {
                tokens.remove(&original.path);
            }
        }
        Ok(())
    }

    fn carry_out(
        &self,
        writer: &mut Writer,
        plan: Plan,
        options: &WriteOptions,
        subject: &mut Option<Subject>,
    ) -> Result<Outcome> {
        let batch = (!plan.steps.is_empty()).then(|| uuid::Uuid::new_v4().simple().to_string()[..12].into());
        let author = Author { actor: self.actor.clone(), model: options.model.as_deref().map(label), batch };
        self.vault.progress.start("Writing notes", plan.writes.len() + plan.steps.len());
        let journal = Journal { author, steps: plan.steps };
        if !journal.steps.is_empty() {
            writer.open_journal(&journal).map_err(|error| Error::io("write the journal", &error))?;
        }
        let mut outcome = Ok(Outcome::Done);
        for write in &plan.writes {
            subject.iter_mut().for_each(|subject| subject.follow(write));
            outcome = self.commit(writer, write, &journal.author);
            if outcome != Ok(Outcome::Done) {
                break;
            }
        }
        if !journal.steps.is_empty() {
            if outcome == Ok(Outcome::Done) {
                self.take_steps(writer, &journal, subject)?;
            } else {
                // Finishes or drops the journal, by whether the first write got as far as the log.
                let _ = self.resume(writer);
            }
        }
        let synced = writer.sync().map_err(|error| Writer::unconfirmed(&error));
        outcome.and_then(|outcome| synced.map(|()| outcome))
    }

    pub(super) fn commit(&self, writer: &mut Writer, write: &Write, author: &Author) -> Result<Outcome> {
        let record = self.vault.state.read().record(write, author);
        let operation = match &write.effect {
            Effect::Put(bytes) => Operation::Put(bytes),
            Effect::Delete => Operation::Delete,
            Effect::Move => Operation::Move,
        };
        let outcome = writer.commit(Commit { operation, record });
        self.vault.progress.advance();
        if outcome == Ok(Outcome::Done) {
            self.vault.commits.add(write, author);
        }
        let paths: Vec<&VaultPath> =
            write.original.iter().map(|original| &original.path).chain([&write.path]).collect();
        // The write stands whatever comes of these two, and the next call meets the same trouble.
        if let Err(error) = self.vault.refresh(&paths) {
            tracing::warn!("{error}");
        }
        if let Err(error) = writer.prune(&self.vault.state.read().log, &write.id) {
            tracing::warn!("could not prune history: {}", error.kind());
        }
        outcome
    }

    /// The subject after a write, from the bytes that were written even if an editor has been there since.
    pub(super) fn written_note<T>(&self, written: &mut Written<T>) -> Result<(NoteView, Text)> {
        let state = self.vault.state.read();
        let Subject { path, bytes, stat } = written.subject.take().ok_or_else(|| self.not_found(""))?;
        let contents = Contents { bytes, too_large: false, stat, settled: false };
        let (entry, text) = self.vault.opened(&state, &path, contents).ok_or_else(|| self.not_found(path.as_str()))?;
        let view = self.single(&state, &entry);
        Ok((
            NoteView { truncated: view.truncated || written.preview.is_cut, preview: written.preview.clone(), ..view },
            text,
        ))
    }

    /// A dry run has its diff instead, and shows nothing that is in the vault.
    pub(super) fn with_content(&self, mut view: NoteView, text: &Text) -> Result<NoteView> {
        if !view.preview.dry_run {
            self.add_page(&mut view, text, None, &Read::default())?;
        }
        Ok(view)
    }
}

pub(super) fn kept_changing() -> Error {
    Kind::Conflict.because("Another program keeps changing the file, so nothing was written. Try again in a moment.")
}

/// A refusal over a note that the caller may not know of.
pub(super) fn unnamed(kind: Kind) -> Error {
    kind.because("That would reach a file that cannot be changed from here, so nothing was changed. The vault's owner can do it.")
}

impl State {
    /// The last record of a note, if that is where its present bytes came from.
    pub(super) fn record_of(&self, id: &str, revision: Revision) -> Option<&Last> {
        self.log
            .last(id)
            .filter(|last| last.revision == revision && last.action != Action::Delete && last.file.is_some())
    }

    pub(super) fn record(&self, write: &Write, author: &Author) -> Record {
        let original = write.original.as_ref();
        let last = original.and_then(|original| self.record_of(&original.id, original.note.revision));
        let was = original.map(|original| Replaced {
            revision: original.note.revision,
            size: original.bytes.len() as u64,
            outside: last.is_none().then(|| original.stat.modified_at()),
            file: last.and_then(|last| last.file.clone()),
            path: Some(original.path.clone()).filter(|path| *path != write.path),
            id: Some(original.id.as_str().into()).filter(|id| *id != write.id),
        });
        let Author { actor, model, batch } = author.clone();
        Record {
            time: Timestamp::now(),
            action: write.action,
            actor,
            model,
            id: write.id.as_str().into(),
            path: write.path.clone(),
            revision: match &write.effect {
                Effect::Put(bytes) => Revision::of(bytes),
                Effect::Delete | Effect::Move => was.as_ref().map(|was| was.revision).unwrap_or_default(),
            },
            file: None,
            was,
            batch,
            whole: write.is_fresh || write.action != Action::Restore && last.is_some_and(|last| last.whole),
            private: write.has_secrets || original.is_some_and(|original| original.note.meta.has_secrets),
        }
    }
}

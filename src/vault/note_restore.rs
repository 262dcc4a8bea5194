//! Brings back an earlier version byte for byte, or undoes a note's last change.

use jiff::Timestamp;

use super::locate::By;
use super::note_history::Past;
use super::plan::{Effect, Plan, Subject, Write};
use super::{Client, NoteView, State, Voice, WriteOptions};
use crate::catalog::Relocation;
use crate::error::{Result, refuse};
use crate::note::{Note, Revision};
use crate::path::VaultPath;
use crate::spelling::quoted;
use crate::store::{Action, Stat};

impl Client {
    pub fn restore_note(&self, id: &str, revision: Option<Revision>, options: &WriteOptions) -> Result<NoteView> {
        let mut written = self.write(options, |state| {
            let past = self.past(state, id, By::IdOrPath)?;
            let (revision, path) = revision
                .map_or_else(|| self.before_last_change(&past), |revision| Ok((revision, past.path.clone())))?;
            let plan = if past.entry.is_some() {
                self.plan_reversion(state, &past, revision, &path, options)
            } else {
                self.plan_return(state, &past, revision)
            };
            Ok((plan?, ()))
        })?;
        let (view, text) = self.written_note(&mut written)?;
        if !options.dry_run {
            self.shown.lock().forget(&view.id);
        }
        self.with_content(view, &text)
    }

    /// The revision and the path that an undo leads back to.
    fn before_last_change(&self, past: &Past) -> Result<(Revision, VaultPath)> {
        let path = quoted(past.path.as_str());
        let way_out = "Look at its history, and give the revision to restore.";
        let Some(last) = past.records.last() else {
            refuse!(NotFound, "History has no change of {path} to undo. {way_out}")
        };
        if (last.action == Action::Delete) != past.entry.is_none()
            || past.entry.is_some() && !past.is_current(last.revision)
        {
            refuse!(
                Conflict,
                "{path} has been changed by hand since its last change here, and an undo would take that away. {way_out}"
            );
        }
        // At the command line the owner may undo anyone's change.
        if last.actor != self.actor && self.voice != Voice::Commands {
            refuse!(Conflict, "The last change to {path} was made by {}. {way_out}", quoted(&last.actor));
        }
        let change: Vec<_> = past
            .records
            .iter()
            .rev()
            .enumerate()
            .take_while(|(back, record)| *back == 0 || last.batch.is_some() && record.batch == last.batch)
            .collect();
        let replaced = || change.iter().rev().filter_map(|(_, record)| record.was.as_ref());
        let Some(first) = replaced().next() else {
            refuse!(InvalidArgument, "The last change made {path}, so there is nothing earlier. Delete it instead.")
        };
        Ok((first.revision, replaced().find_map(|was| was.path.clone()).unwrap_or_else(|| past.path.clone())))
    }

    fn plan_reversion(
        &self,
        state: &State,
        past: &Past,
        revision: Revision,
        path: &VaultPath,
        options: &WriteOptions,
    ) -> Result<Plan> {
        let (entry, original) = self.original(state, past.path.as_str(), By::IdOrPath, options)?;
        if original.note.revision != entry.revision {
            refuse!(Conflict, "{} has just been changed by hand. Look at it, and try again.", past.path);
        }
        let mut plan = Plan { subject: original.subject(), ..Plan::default() };
        let bytes = if past.is_current(revision) {
            original.bytes.clone()
        } else {
            self.version_bytes(state, past, revision)?.0
        };
        let restored = Note::parse(bytes.clone(), self.vault.audience);
        original.note.check_hidden(&restored)?;
        if *path != past.path {
            self.check_free(state, &past.path, &self.checked_place(state, path)?)?;
            // Its own links are right for that place in the bytes that it had there.
            self.add_relocation(
                state,
                &Relocation { entry: &entry, to: path, title: restored.meta.title() },
                None,
                &mut plan,
            )?;
        }
        if !past.is_current(revision) {
            let (id, has_secrets) = (state.id_for(&past.path, &restored.meta), restored.meta.has_secrets);
            let effect = Effect::Put(bytes);
            plan.writes.push(Write {
                action: Action::Restore,
                original: Some(original),
                effect,
                path: past.path.clone(),
                id,
                is_fresh: false,
                has_secrets,
            });
        }
        Ok(plan)
    }

    fn plan_return(&self, state: &State, past: &Past, revision: Revision) -> Result<Plan> {
        let (bytes, _) = self.version_bytes(state, past, revision)?;
        let restored = Note::parse(bytes.clone(), self.vault.audience);
        Note::parse(Vec::new(), self.vault.audience).check_hidden(&restored)?;
        self.vault.store.check_place(&past.path, &state.skips)?;
        if self.is_taken(state, &past.path) {
            refuse!(
                Conflict,
                "The name {} is taken now, and a note is never put over another file. Move that one first.",
                quoted(past.path.as_str())
            );
        }
        let subject =
            Some(Subject { path: past.path.clone(), bytes: Vec::new(), stat: Stat::made_at(Timestamp::now()) });
        let write = Write {
            has_secrets: restored.meta.has_secrets,
            ..Write::create(Action::Restore, past.path.clone(), past.id.clone(), bytes)
        };
        Ok(Plan { writes: vec![write], subject, ..Plan::default() })
    }
}

//! Hands a note's whole file to a person's editor, and takes it back byte for byte.

use super::locate::By;
use super::plan::{Effect, Original, Plan, Write};
use super::{Client, NoteView, State, WriteOptions, merge_file};
use crate::error::{Result, refuse};
use crate::note::{MAX_NOTE_BYTES, Note};
use crate::path::VaultPath;
use crate::store::Action;
use crate::three_way::{Merged, Sides};

pub struct NoteFile {
    pub path: VaultPath,
    pub bytes: Vec<u8>,
    id: String,
}

impl Client {
    /// Refuses at once what [`Client::rewrite_note`] would refuse only after the person's work.
    pub fn note_file(&self, name: &str) -> Result<NoteFile> {
        let state = self.vault.current()?;
        let (_, original) = self.original(&state, name, By::AnyName, &WriteOptions::default())?;
        let file = NoteFile { path: original.path.clone(), bytes: original.bytes.clone(), id: original.id.clone() };
        original.note.check_hidden(&Note::parse(Vec::new(), self.vault.audience))?;
        let writes = vec![self.rewriting(&state, Action::Edit, original, file.bytes.clone())?];
        self.rehearse(&state, &Plan { writes, ..Plan::default() }, false)?;
        Ok(file)
    }

    /// Changes that others have made since `base` are kept, or the call is refused.
    pub fn rewrite_note(&self, base: &NoteFile, edited: &[u8], options: &WriteOptions) -> Result<NoteView> {
        let mut written = self.write(options, |state| {
            // The note may have moved meanwhile, or share its id with a copy.
            let holders: Vec<_> = state.holders(&base.id).collect();
            let path = if let [only] = holders[..] { &only.path } else { &base.path };
            let (_, original) = self.original(state, path.as_str(), By::IdOrPath, options)?;
            let sides = Sides { base: &base.bytes[..], ours: edited, theirs: &original.bytes };
            let merged = || merge_file(&path.on_disk(self.vault.root()), sides);
            let Merged { text: bytes, clashes: false } =
                sides.agreed().map_or_else(merged, |bytes| Merged { text: bytes.to_vec(), clashes: false })
            else {
                refuse!(Conflict, "The same lines of {path} were changed by someone else meanwhile.");
            };
            let mut plan = Plan { subject: original.subject(), ..Plan::default() };
            if bytes != original.bytes {
                plan.writes.push(self.rewriting(state, Action::Edit, original, bytes)?);
            }
            Ok((plan, ()))
        })?;
        Ok(self.written_note(&mut written)?.0)
    }

    pub(super) fn rewriting(
        &self,
        state: &State,
        action: Action,
        mut original: Original,
        bytes: Vec<u8>,
    ) -> Result<Write> {
        if bytes.len() > MAX_NOTE_BYTES {
            refuse!(TooLarge, "The note would be over 16 MiB. Split it into several notes.");
        }
        let new = Note::parse(bytes.clone(), self.vault.audience);
        original.note.check_hidden(&new)?;
        let (path, id) = (original.path.clone(), state.id_for(&original.path, &new.meta));
        // History follows a new id, but that of a shared one stays with the note that keeps it.
        if state.holders(&original.id).count() > 1 {
            original.id.clone_from(&id);
        }
        let (original, has_secrets) = (Some(original), new.meta.has_secrets);
        Ok(Write { action, original, effect: Effect::Put(bytes), path, id, is_fresh: false, has_secrets })
    }
}

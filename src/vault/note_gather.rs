//! Reads whole notes, and finds the files that they link to, for taking them elsewhere.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::note_import::Remark;
use super::{Client, Detail, Find, NoteView, State};
use crate::catalog::{Entry, Other};
use crate::error::{Result, refuse};
use crate::note::Text;
use crate::path::VaultPath;
use crate::schema::Schema;

pub struct Gathered {
    pub notes: Vec<WholeNote>,
    pub attachments: BTreeSet<VaultPath>,
    /// Notes that fit and could not be read, each by its path.
    pub unread: Vec<Remark>,
    /// Links, pipes and the like, anywhere in the vault.
    pub strays: Vec<Remark>,
    /// How many notes of the vault have text that this caller may not see.
    pub withheld: usize,
    pub schema: Arc<Schema>,
    /// The schema is the vault's own, not the default.
    pub has_own_schema: bool,
}

pub struct WholeNote {
    /// Without content.
    pub view: NoteView,
    pub text: Text,
    /// The file, less any text that this caller may not see.
    pub bytes: Vec<u8>,
}

impl Client {
    pub fn gather(&self, find: &Find) -> Result<Gathered> {
        if self.vault.store.root_identity()?.is_none() {
            refuse!(NotFound, "There is no folder {}.", self.vault.root().display());
        }
        let found = self.find_notes(&Find { detail: Detail::Summary, ..find.clone() })?.notes;
        let state = &*self.vault.state.read();
        let catalog = &state.catalog;
        let read: Vec<_> = found.par_iter().map(|view| self.whole_note(state, &view.path)).collect();
        let strays = catalog.others().filter_map(|(path, other)| match other {
            Other::Stray(cause) => Some(Remark::new(path, cause)),
            _ => None,
        });
        let mut gathered = Gathered {
            notes: Vec::new(),
            attachments: BTreeSet::new(),
            unread: Vec::new(),
            strays: strays.collect(),
            withheld: catalog.with_secrets().filter(|entry| entry.meta.hidden || entry.meta.hidden_blocks > 0).count(),
            schema: Arc::clone(catalog.schema()),
            has_own_schema: state.vocabulary.is_chosen,
        };
        for (view, read) in found.iter().zip(read) {
            match read {
                Ok(Some((note, entry))) => {
                    let targets = entry.meta.links.iter().filter_map(|link| catalog.resolver().link(&entry.path, link));
                    let paths = targets.map(|(_, target)| target.path);
                    gathered
                        .attachments
                        .extend(paths.filter(|path| catalog.other(path) == Some(&Other::Attachment)).cloned());
                    gathered.notes.push(note);
                }
                Ok(None) => {}
                Err(error) => gathered.unread.push(Remark::new(&view.path, error.message)),
            }
        }
        Ok(gathered)
    }

    /// `None` if it has gone or turned private since it was listed.
    fn whole_note(&self, state: &State, path: &VaultPath) -> Result<Option<(WholeNote, Arc<Entry>)>> {
        let Some(contents) = self.vault.contents(path)? else { return Ok(None) };
        let file = contents.bytes.clone();
        Ok(self.vault.opened(state, path, contents).map(|(entry, text)| {
            let bytes = if entry.meta.hidden_blocks > 0 { text.text().into() } else { file };
            (WholeNote { view: self.summary(state, &entry), text, bytes }, entry)
        }))
    }
}

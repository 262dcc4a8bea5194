//! What an operation would change, as data: the files as they were read, and what each is to become.

use super::steps::Step;
use crate::error::Result;
use crate::note::{Audience, Note, Source, unified_diff};
use crate::path::VaultPath;
use crate::store::{Action, Stat};

/// A file as it was read for a change.
pub(super) struct Original {
    pub path: VaultPath,
    pub id: String,
    pub bytes: Vec<u8>,
    pub stat: Stat,
    pub note: Note,
}

pub(super) enum Effect {
    Put(Vec<u8>),
    Delete,
    Move,
}

/// One change to one file.
pub(super) struct Write {
    pub action: Action,
    pub original: Option<Original>,
    pub effect: Effect,
    /// The path and the id afterwards.
    pub path: VaultPath,
    pub id: String,
    /// All of the new content came with this change.
    pub is_fresh: bool,
    pub has_secrets: bool,
}

#[derive(Default)]
pub(super) struct Plan {
    /// Made first. If one meets an editor's save, the whole plan is made anew.
    pub writes: Vec<Write>,
    /// What follows in other files, through the journal.
    pub steps: Vec<Step>,
    /// The note that the result is about, as it is before the plan.
    pub subject: Option<Subject>,
    pub wants_diff: bool,
}

#[derive(Clone)]
pub(super) struct Subject {
    pub path: VaultPath,
    pub bytes: Vec<u8>,
    pub stat: Stat,
}

impl Original {
    pub fn subject(&self) -> Option<Subject> {
        Some(Subject { path: self.path.clone(), bytes: self.bytes.clone(), stat: self.stat })
    }
}

impl Subject {
    pub fn follow(&mut self, write: &Write) {
        if write.original.as_ref().map_or(&write.path, |original| &original.path) == &self.path {
            self.path = write.path.clone();
            if let Effect::Put(bytes) = &write.effect {
                self.bytes.clone_from(bytes);
            }
        }
    }
}

impl Write {
    pub fn put(action: Action, original: Original, new: &Note) -> Result<Write> {
        let (path, id) = (original.path.clone(), original.id.clone());
        let effect = Effect::Put(new.source().bytes()?.into());
        Ok(Write {
            action,
            original: Some(original),
            effect,
            path,
            id,
            is_fresh: false,
            has_secrets: new.meta.has_secrets,
        })
    }

    pub fn create(action: Action, path: VaultPath, id: String, bytes: Vec<u8>) -> Write {
        Write {
            action,
            original: None,
            effect: Effect::Put(bytes),
            path,
            id,
            is_fresh: action == Action::Create,
            has_secrets: false,
        }
    }

    /// As `audience` may see it, whoever the change was made for.
    pub fn diff(&self, audience: Audience) -> String {
        let decode = |bytes: &[u8]| Source::decode(bytes.into(), audience);
        let old = self.original.as_ref().map(|original| (original.path.as_str(), decode(&original.bytes)));
        let new = match &self.effect {
            Effect::Put(bytes) => Some(decode(bytes)),
            Effect::Move => self.original.as_ref().map(|original| decode(&original.bytes)),
            Effect::Delete => None,
        };
        unified_diff(
            old.as_ref().map(|(path, old)| (*path, old.text())),
            new.as_ref().map(|new| (self.path.as_str(), new.text())),
        )
    }
}

//! Deletes a note by moving its file into history.

use serde::Serialize;

use super::locate::By;
use super::plan::{Effect, Plan, Write};
use super::{Client, Preview, WriteOptions};
use crate::error::Result;
use crate::note::Note;
use crate::path::VaultPath;
use crate::store::Action;

#[derive(Debug, Serialize)]
pub struct Deleted {
    pub deleted: bool,
    pub id: String,
    pub path: VaultPath,
    #[serde(flatten)]
    pub preview: Preview,
}

impl Client {
    pub fn delete_note(&self, id: &str, options: &WriteOptions) -> Result<Deleted> {
        let written = self.write(options, |state| {
            let (_, original) = self.original(state, id, By::IdOrPath, options)?;
            original.note.check_hidden(&Note::parse(Vec::new(), self.vault.audience))?;
            let (path, id) = (original.path.clone(), original.id.clone());
            let findings = (id.clone(), path.clone());
            let write = Write {
                action: Action::Delete,
                original: Some(original),
                effect: Effect::Delete,
                path,
                id,
                is_fresh: false,
                has_secrets: false,
            };
            Ok((Plan { writes: vec![write], ..Plan::default() }, findings))
        })?;
        let (id, path) = written.findings;
        Ok(Deleted { deleted: !options.dry_run, id, path, preview: written.preview })
    }
}

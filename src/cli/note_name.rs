//! From what a person calls a note at a prompt to what the vault calls it.

use std::path::Path;

use clap::{Args, ValueHint};

use crate::error::Result;
use crate::path::VaultPath;
use crate::vault::{Client, Read};

#[derive(Args)]
pub(super) struct NoteName {
    /// The note's path, id or title
    #[arg(value_hint = ValueHint::FilePath)]
    pub note: String,
}

impl NoteName {
    /// A path that the shell completed, as a path in the vault. Anything else, as it was typed.
    pub fn resolved(&self, client: &Client) -> String {
        self.seen_from_here(client).map_or_else(|| self.note.clone(), |path| path.to_string())
    }

    /// The note, present or deleted, that the name means as a path from the current folder.
    pub fn seen_from_here(&self, client: &Client) -> Option<VaultPath> {
        let root = client.vault().root();
        let path = in_vault(root, Path::new(&self.note)).filter(VaultPath::is_note)?;
        let has_history = || client.history(Some(path.as_str()), &Default::default()).is_ok();
        (path.as_str() == self.note || path.on_disk(root).exists() || has_history()).then_some(path)
    }

    /// For operations that take no title. A name that looks like a path is never taken for anything else.
    pub fn path(&self, client: &Client) -> Result<String> {
        let id = self.resolved(client);
        if VaultPath::parse(&id).is_ok_and(|path| path.is_note()) {
            return Ok(id);
        }
        Ok(client.read_note(&Read { id, ..Read::default() })?.path.to_string())
    }
}

/// Where a path from the current folder leads, if that is in the vault. It need not exist.
pub(super) fn in_vault(root: &Path, typed: &Path) -> Option<VaultPath> {
    let (root, absolute) = (root.canonicalize().ok()?, std::path::absolute(typed).ok()?);
    let (folder, real) =
        absolute.ancestors().filter(|step| step.is_dir()).find_map(|step| Some((step, step.canonicalize().ok()?)))?;
    let parts = real.strip_prefix(root).ok()?.iter().chain(absolute.strip_prefix(folder).ok()?);
    let parts: Vec<&str> = parts.map(|part| part.to_str()).collect::<Option<_>>()?;
    VaultPath::default().follow(&parts.join("/"))
}

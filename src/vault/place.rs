//! Where a new or moved note goes: a portable name that nothing has, whatever its letter case.

use super::{Client, State};
use crate::catalog::Other;
use crate::error::{Result, refuse};
use crate::path::{VaultPath, is_portable};
use crate::spelling::quoted;

/// Within what every system allows, with the vault's own path in front.
pub(super) const MAX_PATH_BYTES: usize = 800;

impl State {
    /// The folder in the letter case that it has on disk, as far as it exists.
    pub(super) fn as_spelled(&self, folder: &VaultPath) -> VaultPath {
        folder.parts().fold(VaultPath::default(), |above, name| {
            let typed = above.join(name);
            self.catalog
                .occupant(&typed)
                .filter(|found| self.catalog.other(found) == Some(&Other::Folder))
                .cloned()
                .unwrap_or(typed)
        })
    }
}

/// `Plan.md`, `Plan 2.md`, `Plan 3.md` and so on.
pub(super) fn numbered(path: &VaultPath) -> impl Iterator<Item = VaultPath> {
    let others = (2_u64..).map(|number| path.folder().join(&format!("{} {number}{}", path.stem(), path.extension())));
    std::iter::once(path.clone()).chain(others)
}

impl Client {
    /// The path with its folders as they are spelled, if a note can be there.
    pub(super) fn checked_place(&self, state: &State, path: &VaultPath) -> Result<VaultPath> {
        let path = state.as_spelled(&path.folder()).join(path.name());
        if path.as_str().len() > MAX_PATH_BYTES {
            refuse!(InvalidArgument, "The path is over {MAX_PATH_BYTES} bytes. Choose a shorter one.");
        }
        if let Some(step) =
            path.steps().find(|step| state.catalog.other(step) != Some(&Other::Folder) && !is_portable(step.name()))
        {
            refuse!(
                InvalidArgument,
                "{} is not a name that works on every system. Leave out <>:\"|?* and any dot or space at its end.",
                quoted(step.name())
            );
        }
        self.vault.store.check_place(&path, &state.skips)?;
        Ok(path)
    }

    /// Also true for a file that the catalog skips.
    pub(super) fn is_taken(&self, state: &State, path: &VaultPath) -> bool {
        state.catalog.occupant(path).is_some() || self.vault.store.exists(path)
    }
}

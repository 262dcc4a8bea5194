//! Old versions as plain files under `.notefold/history/`, and the bound on them.

use std::fs;
use std::io;

use jiff::Timestamp;

use super::{Action, Contents, Log, Record, Replaced, Store, Writer};
use crate::note::Revision;
use crate::path::VaultPath;

pub(super) const HISTORY: VaultPath = VaultPath::fixed(".notefold/history");

/// Of the versions of one note that Notefold both wrote and replaced, this many stay, within [`KEPT_BYTES`].
pub const KEPT_VERSIONS: usize = 50;
pub const KEPT_BYTES: u64 = 32 << 20;

impl Store {
    /// A name that no kept file has: the note's own place, with the time and the revision in it.
    pub(super) fn history_name(&self, note: &VaultPath, time: Timestamp, revision: Revision) -> VaultPath {
        let folder = note.folder().parts().fold(HISTORY, |folder, name| folder.join(name));
        let (stem, extension) = note.name().rsplit_once('.').unwrap_or((note.name(), "md"));
        let stem = format!("{}.{}.{revision}", &stem[..stem.floor_char_boundary(200)], time.strftime("%Y%m%dT%H%M%SZ"));
        let mut name = folder.join(&format!("{stem}.{extension}"));
        for number in 2.. {
            if !self.exists(&name) {
                break;
            }
            name = folder.join(&format!("{stem}-{number}.{extension}"));
        }
        name
    }

    /// The log is a file that anyone can commit, so the paths in it are not trusted.
    pub(super) fn is_history_file(&self, file: &VaultPath) -> bool {
        file.is_within(&HISTORY) && self.check_no_symlink(file).is_ok()
    }

    pub fn is_kept(&self, file: &VaultPath) -> bool {
        self.exists(file) && self.is_history_file(file)
    }

    pub fn read_kept(&self, file: &VaultPath) -> Option<Contents> {
        self.is_history_file(file).then(|| self.read(file).ok())?.filter(|contents| !contents.too_large)
    }

    /// The kept file, if an editor that still had it open has written to it since it was replaced.
    pub fn written_late(&self, was: &Replaced, replaced_at: Timestamp) -> Option<Contents> {
        let file = was.file.as_ref()?;
        let stat = super::Stat::of(&self.on_disk(file).symlink_metadata().ok()?);
        let is_suspect = stat.size != was.size || stat.modified_at() >= replaced_at;
        is_suspect.then(|| self.read_kept(file))?.filter(|contents| Revision::of(&contents.bytes) != was.revision)
    }
}

impl Record {
    /// Whether it replaced a version that Notefold also wrote.
    pub(super) fn is_prunable(&self) -> bool {
        !matches!(self.action, Action::Delete | Action::Move)
            && self.was.as_ref().is_some_and(|was| was.outside.is_none())
    }
}

impl Writer<'_> {
    /// Holds one note's history to its bound.
    pub fn prune(&self, log: &Log, id: &str) -> io::Result<()> {
        let (mut count, mut bytes) = (0, 0);
        for record in log.prunable(id).rev() {
            let Some(was) = record.map_err(io::Error::other)?.was else { continue };
            (count, bytes) = (count + 1, bytes + was.size);
            let Some(file) = was.file.as_ref().filter(|_| count > KEPT_VERSIONS || bytes > KEPT_BYTES) else {
                continue;
            };
            // Those before a missing one went in earlier rounds.
            let Some(contents) = self.store.read_kept(file) else { break };
            if Revision::of(&contents.bytes) == was.revision {
                fs::remove_file(self.store.on_disk(file))?;
            }
        }
        Ok(())
    }
}

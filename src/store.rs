//! The vault on disk. This is the only code that writes there, and it knows nothing of what is in a note.

mod attributes;
mod commit;
mod history;
mod intake;
mod journal;
mod lock;
mod log;
mod log_index;
mod pruning;
mod read;
mod rename;
mod walk;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

pub use commit::{Commit, Operation, Outcome};
pub use history::{KEPT_BYTES, KEPT_VERSIONS};
pub use intake::Payload;
pub use lock::{LOCKED_VARIABLE, Writer};
pub use log::{Action, Record, Replaced};
pub use log_index::{Last, Log, Trail};
pub use pruning::{Fate, Pruning};
pub use read::{Contents, Stat};
pub use walk::{Found, IGNORE_FILE, Skips, Survey};

use crate::error::{Error, Result, refuse};
use crate::path::VaultPath;

/// Where history, the change log and the lock are.
pub const OWN_FOLDER: VaultPath = VaultPath::fixed(".notefold");

pub struct Store {
    root: PathBuf,
    /// Some network file systems give a lock to a whole process, so threads take turns first.
    turn: Mutex<()>,
    /// A read has failed for a cause that can pass without any event, such as too many open files.
    in_doubt: AtomicBool,
}

/// Tells a folder from another that has taken its place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RootIdentity(#[cfg(unix)] (u64, u64), #[cfg(not(unix))] (PathBuf, Option<std::time::SystemTime>));

impl Store {
    /// `root` must be absolute.
    pub fn new(root: PathBuf) -> Store {
        Store { root, turn: Mutex::new(()), in_doubt: AtomicBool::new(false) }
    }

    /// Whether, since this was last asked, something could not be read that may be readable now.
    pub fn take_doubt(&self) -> bool {
        self.in_doubt.swap(false, Ordering::AcqRel)
    }

    pub fn is_in_doubt(&self) -> bool {
        self.in_doubt.load(Ordering::Acquire)
    }

    pub fn cast_doubt(&self) {
        self.in_doubt.store(true, Ordering::Release);
    }

    fn note_failure(&self, error: &io::Error) {
        use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound, PermissionDenied};
        if error.raw_os_error().is_some()
            && !matches!(error.kind(), NotFound | NotADirectory | PermissionDenied | InvalidFilename)
        {
            self.cast_doubt();
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// `None` for a folder that does not exist yet and that the first write can make.
    pub fn root_identity(&self) -> Result<Option<RootIdentity>> {
        let shown = self.root.display();
        let metadata = match self.root.metadata() {
            Ok(metadata) if metadata.is_dir() => metadata,
            Ok(_) => refuse!(Io, "The vault {shown} is a file. Give a folder as the vault."),
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(Error::io(format_args!("open the vault {shown}"), &error));
            }
            Err(_) if self.root.is_symlink() => refuse!(
                Io,
                "The vault {shown} is a link to a folder that is not there. Mend the link, or connect its drive."
            ),
            Err(_) if self.root.parent().is_some_and(Path::is_dir) => return Ok(None),
            Err(_) => refuse!(
                Io,
                "Neither the vault {shown} nor the folder above it exists. Check the path, or connect its drive."
            ),
        };
        #[cfg(unix)]
        let identity = (std::os::unix::fs::MetadataExt::dev(&metadata), std::os::unix::fs::MetadataExt::ino(&metadata));
        #[cfg(not(unix))]
        let identity = (self.root.canonicalize().unwrap_or_default(), metadata.created().ok());
        Ok(Some(RootIdentity(identity)))
    }

    /// Whether anything has been written through Notefold here.
    pub fn is_set_up(&self) -> bool {
        self.on_disk(&OWN_FOLDER).symlink_metadata().is_ok()
    }

    pub fn exists(&self, path: &VaultPath) -> bool {
        self.on_disk(path).symlink_metadata().is_ok()
    }

    fn on_disk(&self, path: &VaultPath) -> PathBuf {
        path.on_disk(&self.root)
    }

    /// Refuses a path that is or passes a symlink, so that a cloned vault cannot reach outside itself.
    pub fn check_no_symlink(&self, path: &VaultPath) -> Result<()> {
        match path.steps().find(|step| self.on_disk(step).is_symlink()) {
            Some(link) => refuse!(
                Forbidden,
                "{link} is a symbolic link, and Notefold follows none inside a vault. Put the real file or folder there."
            ),
            None => Ok(()),
        }
    }
}

//! Brings many new files into the vault for the price of one sync.
//!
//! They are all written beside the lock first. Once that folder has its final name, each needs only a rename, which
//! any later writer can make, even when the source has gone.

use std::fs::{self, File, FileTimes};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use rayon::prelude::*;

use super::rename::rename_new;
use super::{OWN_FOLDER, Outcome, Record, Writer};
use crate::error::{Error, Kind, Result};
use crate::path::VaultPath;
use crate::progress::Progress;
use crate::whole_file::{already_gone, sync_folder};

const GATHERING: VaultPath = VaultPath::fixed(".notefold/incoming.partial");
const READY: VaultPath = VaultPath::fixed(".notefold/incoming");

/// What a new file is made from.
#[derive(Debug, Clone)]
pub enum Payload {
    /// A file outside the vault, with its times and its mode.
    Copy(PathBuf),
    Text {
        bytes: Arc<[u8]>,
        modified: Option<Timestamp>,
    },
}

impl Payload {
    fn write_to(&self, path: &Path) -> io::Result<()> {
        let file = match self {
            Payload::Text { bytes, modified } => {
                let mut file = File::create_new(path)?;
                file.write_all(bytes)?;
                // A file system that cannot hold a time should not cost the note.
                let _ = modified.and_then(|time| time.try_into().ok()).map(|time| file.set_modified(time));
                file
            }
            Payload::Copy(source) => {
                let mut source = File::open(source)?;
                let metadata = source.metadata()?;
                let mut options = File::options();
                #[cfg(unix)]
                {
                    use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
                    options.mode(metadata.mode() & 0o666 | 0o600);
                }
                let mut file = options.write(true).create_new(true).open(path)?;
                io::copy(&mut source, &mut file)?;
                let _ = times_of(&metadata).and_then(|times| file.set_times(times));
                file
            }
        };
        sync_one(&file)
    }
}

fn times_of(metadata: &fs::Metadata) -> io::Result<FileTimes> {
    let times = FileTimes::new().set_modified(metadata.modified()?);
    #[cfg(target_os = "macos")]
    let times = std::os::macos::fs::FileTimesExt::set_created(times, metadata.created()?);
    #[cfg(windows)]
    let times = std::os::windows::fs::FileTimesExt::set_created(times, metadata.created()?);
    Ok(times)
}

/// The part of a sync that [`sync_all_in`] does not do. On macOS, `sync_all` would empty the drive's cache each time.
fn sync_one(_file: &File) -> io::Result<()> {
    #[cfg(target_os = "macos")]
    rustix::fs::fsync(_file)?;
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    _file.sync_all()?;
    Ok(())
}

fn sync_all_in(folder: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(File::open(folder)?)?;
    sync_folder(folder)
}

impl Writer<'_> {
    /// Makes all of the files durable, each under its place in the list, or none of them.
    pub fn gather(&self, files: &[(&VaultPath, &Payload)], progress: &Progress) -> Result<()> {
        let (gathering, ready) = (self.store.on_disk(&GATHERING), self.store.on_disk(&READY));
        let failed = |error| Error::io("gather the new files", &error);
        self.clear_intake().and_then(|()| fs::create_dir(&gathering)).map_err(failed)?;
        files.par_iter().enumerate().try_for_each(|(number, (path, payload))| {
            let written = payload.write_to(&gathering.join(number.to_string()));
            progress.advance();
            written.map_err(|error| Error::io(format_args!("copy {path}"), &error))
        })?;
        sync_all_in(&gathering)
            .and_then(|()| fs::rename(&gathering, ready))
            .and_then(|()| sync_folder(&self.store.on_disk(&OWN_FOLDER)))
            .map_err(failed)
    }

    pub fn has_gathered(&self) -> bool {
        self.store.on_disk(&READY).symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
    }

    /// Moves one gathered file to its place, never over another, and logs it if it is a note. It can be repeated.
    pub fn bring_in(&mut self, number: usize, path: &VaultPath, record: Option<&Record>) -> Result<Outcome> {
        self.store.check_no_symlink(path)?;
        let gathered = self.store.on_disk(&READY.join(&number.to_string()));
        let (folder, target) = (self.store.on_disk(&path.folder()), self.store.on_disk(path));
        if gathered.exists() {
            use io::ErrorKind::{AlreadyExists, InvalidFilename, InvalidInput, NotADirectory};
            match fs::create_dir_all(folder).and_then(|()| rename_new(&gathered, &target)) {
                Ok(()) => {}
                Err(error) if matches!(error.kind(), AlreadyExists | NotADirectory) => return Ok(Outcome::Raced),
                // Trying again would not help, and would hold up every later change to many files.
                Err(error) if matches!(error.kind(), InvalidFilename | InvalidInput) => {
                    return Err(Kind::InvalidArgument.because(format!("This drive cannot hold the name {path}.")));
                }
                Err(error) => return Err(Error::io(format_args!("write {path}"), &error)),
            }
        }
        self.unsynced.extend(path.steps().map(|step| step.folder()));
        record.map_or(Ok(()), |record| self.append_to_log(record)).map_err(|error| Writer::unconfirmed(&error))?;
        Ok(Outcome::Done)
    }

    pub fn clear_intake(&self) -> io::Result<()> {
        [GATHERING, READY]
            .iter()
            .try_for_each(|folder| fs::remove_dir_all(self.store.on_disk(folder)).or_else(already_gone))
    }
}

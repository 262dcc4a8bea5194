//! The lock that lets one process at a time write, and the folder that it lives in.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};

use parking_lot::MutexGuard;

use super::read::no_follow;
use super::{OWN_FOLDER, Stat, Store};
use crate::error::{Error, Result, refuse};
use crate::path::VaultPath;
use crate::whole_file::{already_gone, private_folders, sync_folder};

/// The version of what is stored under `.notefold/`.
const FORMAT: &str = "1";

/// Names the vault whose lock a parent process holds while it waits for us, as a sync does for a git hook.
pub const LOCKED_VARIABLE: &str = "NOTEFOLD_LOCKED";

/// Holds the lock until it is dropped.
pub struct Writer<'a> {
    pub(super) store: &'a Store,
    /// Also holds the record of a write while that is under way.
    pub(super) lock: File,
    /// Tells this lock file from a copy that git or a sync tool brought from another machine.
    pub(super) machine: String,
    /// Folders whose entries have changed since the last sync.
    pub(super) unsynced: BTreeSet<VaultPath>,
    pub(super) log: Option<File>,
    _turn: MutexGuard<'a, ()>,
}

impl Store {
    /// Waits for the lock, and finishes any single write that a crash cut short.
    pub fn lock(&self) -> Result<Writer<'_>> {
        if self.is_locked_by_parent() {
            refuse!(Conflict, "Notes cannot be changed from a git hook during `notefold sync`. Do it before the sync.");
        }
        let turn = self.turn.lock();
        self.check_no_symlink(&OWN_FOLDER.join("lock"))?;
        let failed = |error| Error::io(format_args!("take the write lock in {OWN_FOLDER}"), &error);
        let (lock, stat) = self.open_locked().map_err(failed)?;
        let machine = machine(&stat);
        let mut writer = Writer { store: self, lock, machine, unsynced: BTreeSet::new(), log: None, _turn: turn };
        writer.check_format()?;
        writer.recover().map_err(|error| Error::io("finish an earlier write that was cut short", &error))?;
        Ok(writer)
    }

    pub fn is_locked_by_parent(&self) -> bool {
        std::env::var_os(LOCKED_VARIABLE).is_some_and(|held| self.root.canonicalize().is_ok_and(|root| root == held))
    }

    fn open_locked(&self) -> io::Result<(File, Stat)> {
        let folder = self.on_disk(&OWN_FOLDER);
        let path = folder.join("lock");
        loop {
            if !folder.is_dir() {
                if !self.root.is_dir() {
                    fs::create_dir(&self.root).or_else(already_there)?;
                    self.root.parent().map_or(Ok(()), sync_folder)?;
                }
                // History must be no easier to read than the folders that its notes came from.
                private_folders().create(&folder).or_else(already_there)?;
            }
            let lock = no_follow().read(true).write(true).create(true).open(&path)?;
            lock.lock()?;
            // `git clean` may have deleted the file while we waited for it.
            let stat = Stat::of(&lock.metadata()?);
            match path.symlink_metadata() {
                Ok(current) if Stat::of(&current).is_same_file(&stat) => return Ok((lock, stat)),
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
    }
}

pub(super) fn machine(lock: &Stat) -> String {
    format!("{:x}-{:x}", lock.inode, lock.born)
}

pub(super) fn already_there(error: io::Error) -> io::Result<()> {
    if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) }
}

impl Writer<'_> {
    fn check_format(&self) -> Result<()> {
        let path = OWN_FOLDER.join("format");
        let found = match self.store.read(&path) {
            Ok(contents) => String::from_utf8_lossy(&contents.bytes).trim().to_owned(),
            Err(error) => already_gone(error)
                .map(|()| String::new())
                .map_err(|error| Error::io(format_args!("read {path}"), &error))?,
        };
        match found.as_str() {
            FORMAT => Ok(()),
            "" => [(".gitignore", "*"), ("format", FORMAT)].into_iter().try_for_each(|(name, line)| {
                let file = no_follow()
                    .write(true)
                    .create(true)
                    .truncate(true)
                    .open(self.store.on_disk(&OWN_FOLDER.join(name)));
                file.and_then(|mut file| file.write_all(format!("{line}\n").as_bytes()))
                    .map_err(|error| Error::io(format_args!("set up {OWN_FOLDER}"), &error))
            }),
            _ => refuse!(Forbidden, "{OWN_FOLDER} was written by a newer Notefold. Upgrade this one to write here."),
        }
    }

    /// Makes every commit so far durable.
    pub fn sync(&mut self) -> io::Result<()> {
        if let Some(log) = self.log.take() {
            log.sync_data()?;
        }
        std::mem::take(&mut self.unsynced)
            .iter()
            .try_for_each(|folder| sync_folder(&self.store.on_disk(folder)).or_else(already_gone))
    }
}

//! What is left to do of a change to many files, kept on disk until it is done.

use std::fs;
use std::io::{self, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::lock::machine;
use super::read::no_follow;
use super::{OWN_FOLDER, Stat, Store, Writer};
use crate::path::VaultPath;
use crate::whole_file::{already_gone, sync_folder};

/// Named after this machine's lock file, so that one which came with a clone or a sync is never carried out.
fn journal_file(machine: &str) -> VaultPath {
    OWN_FOLDER.join(&format!("journal-{machine}.json"))
}

impl Store {
    /// Whether a change to many files is under way or was cut short.
    pub fn has_journal(&self) -> bool {
        let lock = self.on_disk(&OWN_FOLDER.join("lock")).symlink_metadata();
        lock.is_ok_and(|lock| self.exists(&journal_file(&machine(&Stat::of(&lock)))))
    }
}

impl Writer<'_> {
    /// A journal that was cut short itself is none: no step begins before it is whole.
    pub fn journal<T: DeserializeOwned>(&self) -> io::Result<Option<T>> {
        let file = match no_follow().read(true).open(self.store.on_disk(&journal_file(&self.machine))) {
            Ok(file) => file,
            Err(error) => return already_gone(error).map(|()| None),
        };
        match serde_json::from_reader(io::BufReader::new(file)) {
            Ok(journal) => Ok(Some(journal)),
            Err(error) if error.is_io() => Err(error.into()),
            Err(_) => self.close_journal().map(|()| None),
        }
    }

    pub fn open_journal(&self, journal: &impl Serialize) -> io::Result<()> {
        let mut file =
            no_follow().write(true).create_new(true).open(self.store.on_disk(&journal_file(&self.machine)))?;
        file.write_all(&serde_json::to_vec(journal)?)?;
        file.sync_all()?;
        sync_folder(&self.store.on_disk(&OWN_FOLDER))
    }

    pub fn close_journal(&self) -> io::Result<()> {
        fs::remove_file(self.store.on_disk(&journal_file(&self.machine))).or_else(already_gone)
    }
}

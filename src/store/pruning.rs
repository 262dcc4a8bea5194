//! Takes records out of the change log, and with them the kept files that no other record needs.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read, Write};

use super::history::HISTORY;
use super::log::LOG_FILE;
use super::read::no_follow;
use super::{OWN_FOLDER, Record, Store, Writer};
use crate::path::VaultPath;
use crate::whole_file::already_gone;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Kept,
    /// It keeps the version that it wrote, and loses the one that it replaced.
    Oldest,
    /// It stays in the log, without any version.
    Emptied,
    Erased,
}

pub struct Pruning {
    /// `None` if the log stays as it is.
    log: Option<Vec<u8>>,
    pub files: Vec<VaultPath>,
    pub bytes: u64,
}

fn files_of(record: &Record) -> impl Iterator<Item = VaultPath> {
    record.file.iter().chain(record.was.iter().filter_map(|was| was.file.as_ref())).cloned()
}

impl Store {
    /// A line that cannot be read stays: a newer Notefold may have written it.
    pub fn plan_pruning(&self, fate: impl Fn(&Record) -> Fate) -> io::Result<Pruning> {
        self.check_no_symlink(&LOG_FILE).map_err(io::Error::other)?;
        let mut old = Vec::new();
        let file = no_follow().read(true).open(self.on_disk(&LOG_FILE));
        file.and_then(|mut file| file.read_to_end(&mut old)).map(drop).or_else(already_gone)?;
        let (mut log, mut named, mut needed) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for line in old.split_inclusive(|&byte| byte == b'\n') {
            let Ok(mut record) = serde_json::from_slice::<Record>(line) else {
                log.extend(line);
                continue;
            };
            named.extend(files_of(&record));
            match fate(&record) {
                Fate::Erased => continue,
                Fate::Kept => log.extend(line),
                fate => {
                    record.file.take_if(|_| fate == Fate::Emptied);
                    record.was.iter_mut().for_each(|was| (was.file, was.outside) = (None, None));
                    serde_json::to_writer(&mut log, &record)?;
                    log.push(b'\n');
                }
            }
            needed.extend(files_of(&record));
        }
        let unneeded = named.difference(&needed).filter(|file| self.is_history_file(file));
        let sized = unneeded.filter_map(|file| {
            Some((file.clone(), self.on_disk(file).symlink_metadata().ok().filter(fs::Metadata::is_file)?.len()))
        });
        let (files, sizes): (Vec<_>, Vec<_>) = sized.unzip();
        Ok(Pruning { log: (log != old).then_some(log), files, bytes: sizes.iter().sum() })
    }
}

impl Writer<'_> {
    /// The files go first, so that after a crash the log still names what is left, and a second run finishes.
    /// The log is replaced, not overwritten, which tells running servers to read it again.
    pub fn erase(&mut self, pruning: &Pruning) -> io::Result<()> {
        for file in &pruning.files {
            fs::remove_file(self.store.on_disk(file)).or_else(already_gone)?;
            let mut folder = file.folder();
            while folder != HISTORY && fs::remove_dir(self.store.on_disk(&folder)).is_ok() {
                folder = folder.folder();
            }
            self.unsynced.insert(folder);
        }
        self.sync()?;
        let Some(log) = &pruning.log else { return Ok(()) };
        let staged = self.store.on_disk(&OWN_FOLDER.join("changes.new"));
        fs::remove_file(&staged).or_else(already_gone)?;
        let mut file = no_follow().write(true).create_new(true).open(&staged)?;
        file.write_all(log)?;
        file.sync_all()?;
        drop(file);
        fs::rename(staged, self.store.on_disk(&LOG_FILE))?;
        self.unsynced.insert(OWN_FOLDER);
        self.sync()
    }
}

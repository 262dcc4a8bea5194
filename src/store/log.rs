//! The change log: one line of JSON for each change, only ever appended to, and followed by every process.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::read::no_follow;
use super::{Stat, Store, Writer};
use crate::note::Revision;
use crate::path::VaultPath;

pub(super) const LOG_FILE: VaultPath = VaultPath::fixed(".notefold/changes.jsonl");

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Create,
    Update,
    Edit,
    Move,
    Delete,
    Restore,
    Retag,
    Relink,
    /// A change to `schema.toml`.
    Vocabulary,
    /// Our text was in place for a moment and was taken back, because an editor had saved just before.
    Withdraw,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub time: Timestamp,
    pub action: Action,
    pub actor: CompactString,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<CompactString>,
    pub id: CompactString,
    pub path: VaultPath,
    /// What the change left, or for a deletion what it took.
    pub revision: Revision,
    /// Where history keeps that revision.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<VaultPath>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub was: Option<Replaced>,
    /// Shared by the records of one change to many files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch: Option<CompactString>,
    /// All of the content came through Notefold.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub whole: bool,
    /// The note held private text, before or after.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub private: bool,
}

/// What was there before a change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Replaced {
    pub revision: Revision,
    pub size: u64,
    /// When it was saved, if that was not through Notefold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outside: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<VaultPath>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<VaultPath>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<CompactString>,
}

#[derive(Default)]
pub struct Log {
    /// Oldest first, each with the id that its note has now.
    records: Vec<(CompactString, Arc<Record>)>,
    /// Places in `records`, without withdrawals.
    by_id: HashMap<CompactString, Vec<usize>>,
    withdrawals: HashMap<CompactString, Vec<usize>>,
    read_to: u64,
    stat: Stat,
}

/// What [`Store::log_growth`] read, to be applied with [`Log::extend`].
pub struct LogGrowth {
    records: Vec<Record>,
    from_start: bool,
    read_to: u64,
    stat: Stat,
}

impl Log {
    pub fn extend(&mut self, growth: LogGrowth) {
        if growth.from_start {
            *self = Log::default();
        }
        (self.read_to, self.stat) = (growth.read_to, growth.stat);
        for record in growth.records.into_iter().filter(|record| record.action != Action::Vocabulary) {
            // A note that stores no id gets another when it moves, and its history follows.
            if let Some(earlier) = record.was.as_ref().and_then(|was| self.by_id.remove(was.id.as_ref()?)) {
                earlier.iter().for_each(|&place| self.records[place].0 = record.id.clone());
                self.by_id.entry(record.id.clone()).or_default().extend(earlier);
            }
            let index = if record.action == Action::Withdraw { &mut self.withdrawals } else { &mut self.by_id };
            index.entry(record.id.clone()).or_default().push(self.records.len());
            self.records.push((record.id.clone(), Arc::new(record)));
        }
    }

    /// Every record, oldest first, with the id that its note has now.
    pub fn all(&self) -> &[(CompactString, Arc<Record>)] {
        &self.records
    }

    /// Places in [`Log::all`], oldest first.
    pub fn places(&self, id: &str) -> &[usize] {
        self.by_id.get(id).map_or(&[], Vec::as_slice)
    }

    pub fn of(&self, id: &str) -> impl DoubleEndedIterator<Item = &Arc<Record>> + use<'_> {
        self.places(id).iter().map(|&place| &self.records[place].1)
    }

    pub fn withdrawals(&self, id: &str) -> impl DoubleEndedIterator<Item = &Arc<Record>> + use<'_> {
        self.withdrawals.get(id).into_iter().flatten().map(|&place| &self.records[place].1)
    }
}

impl Store {
    /// The lines that `log` has not seen, if there are any. A line that cannot be read is passed over.
    pub fn log_growth(&self, log: &Log) -> Option<LogGrowth> {
        let path = self.on_disk(&LOG_FILE);
        let stat = path
            .symlink_metadata()
            .ok()
            .filter(std::fs::Metadata::is_file)
            .map(|metadata| Stat::of(&metadata))
            .unwrap_or_default();
        if stat == log.stat {
            return None;
        }
        let from_start = !stat.is_same_file(&log.stat) || stat.size < log.read_to;
        let mut growth =
            LogGrowth { records: Vec::new(), from_start, read_to: if from_start { 0 } else { log.read_to }, stat };
        if stat.size > 0 && self.check_no_symlink(&LOG_FILE).is_ok() {
            let mut file = no_follow().read(true).open(path).ok()?;
            file.seek(SeekFrom::Start(growth.read_to)).ok()?;
            let (mut lines, mut line) = (BufReader::with_capacity(64 << 10, file), Vec::new());
            while lines.read_until(b'\n', &mut line).ok()? > 0 && line.ends_with(b"\n") {
                growth.read_to += line.len() as u64;
                growth.records.extend(serde_json::from_slice(&line).ok());
                line.clear();
            }
        }
        Some(growth)
    }
}

impl Writer<'_> {
    /// Adds the record, unless it is the last line already.
    pub(super) fn append_to_log(&mut self, record: &Record) -> io::Result<()> {
        let mut line = serde_json::to_vec(record)?;
        line.push(b'\n');
        let mut file = match self.log.take() {
            Some(file) => file,
            None => no_follow().read(true).append(true).create(true).open(self.store.on_disk(&LOG_FILE))?,
        };
        let mut tail = Vec::with_capacity(line.len() + 1);
        let length = file.seek(SeekFrom::End(0))?;
        file.seek(SeekFrom::Start(length.saturating_sub(line.len() as u64)))?;
        (&file).take(line.len() as u64).read_to_end(&mut tail)?;
        if tail != line {
            // A full disk can leave half a line.
            if tail.last().is_some_and(|&byte| byte != b'\n') {
                line.insert(0, b'\n');
            }
            file.write_all(&line)?;
        }
        self.log = Some(file);
        Ok(())
    }
}

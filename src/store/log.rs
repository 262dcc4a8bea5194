//! The change log: one line of JSON for each change, only ever appended to.

use std::io::{self, Read, Seek, SeekFrom, Write};

use compact_str::CompactString;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Writer;
use super::read::no_follow;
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

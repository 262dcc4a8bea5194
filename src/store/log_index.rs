//! Follows the change log as any process adds to it, and finds a note's records in it.
//!
//! The records stay on disk, so that memory does not grow with them. What every call needs to know is kept here.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use compact_str::CompactString;
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use jiff::Timestamp;

use super::log::LOG_FILE;
use super::read::no_follow;
use super::{Action, Record, Stat, Store};
use crate::error::{Error, Result};
use crate::note::Revision;
use crate::path::VaultPath;

/// A record's number in the log. A later one has a higher number.
pub type Turn = u32;

#[derive(Default)]
pub struct Log {
    file: PathBuf,
    /// By turn.
    lines: Vec<Line>,
    /// By the id that the note has now.
    trails: IndexMap<CompactString, Trail, RandomState>,
    withdrawals: HashMap<CompactString, Vec<Turn>>,
    read_to: u64,
    stat: Stat,
    /// A record was not where it had been, so the file has been edited in place.
    is_astray: AtomicBool,
}

struct Line {
    start: u64,
    time: Timestamp,
    /// A place in `trails`.
    trail: u32,
    is_prunable: bool,
}

/// What the log says of one note.
#[derive(Default)]
pub struct Trail {
    /// Without withdrawals.
    turns: Vec<Turn>,
    /// In the order in which the note first came to them.
    pub stays: Vec<Stay>,
    /// When the note had been saved by hand, if that was before its first record.
    pub first_saved: Option<Timestamp>,
    pub last: Option<Last>,
}

/// A path that a note has had.
pub struct Stay {
    pub path: VaultPath,
    pub last_turn: Turn,
    /// The last record there that says that the note held private text.
    pub last_private: Option<Timestamp>,
}

/// Some of a note's last [`Record`].
pub struct Last {
    pub turn: Turn,
    pub action: Action,
    pub actor: CompactString,
    pub path: VaultPath,
    pub revision: Revision,
    pub file: Option<VaultPath>,
    pub whole: bool,
}

impl Trail {
    pub fn last_private(&self) -> Option<Timestamp> {
        self.stays.iter().filter_map(|stay| stay.last_private).max()
    }

    pub fn was_private_at(&self, path: &VaultPath) -> bool {
        self.stays.iter().any(|stay| stay.last_private.is_some() && stay.path == *path)
    }

    fn add_stay(&mut self, stay: Stay) {
        if let Some(known) = self.stays.iter_mut().find(|known| known.path == stay.path) {
            known.last_turn = known.last_turn.max(stay.last_turn);
            known.last_private = known.last_private.max(stay.last_private);
        } else {
            self.stays.reserve_exact(1);
            self.stays.push(stay);
        }
    }
}

impl Log {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn trail(&self, id: &str) -> Option<&Trail> {
        self.trails.get(id)
    }

    pub fn trails(&self) -> impl Iterator<Item = (&str, &Trail)> {
        self.trails.iter().map(|(id, trail)| (id.as_str(), trail))
    }

    pub fn last(&self, id: &str) -> Option<&Last> {
        self.trail(id)?.last.as_ref()
    }

    /// The time of every record, oldest first, with the id that its note has now.
    pub fn timeline(&self) -> impl DoubleEndedIterator<Item = (&str, Timestamp)> {
        self.lines.iter().filter_map(|line| Some((self.trails.get_index(line.trail as usize)?.0.as_str(), line.time)))
    }

    /// Every record, in the order of [`Log::timeline`].
    pub fn all(&self) -> impl DoubleEndedIterator<Item = Result<Record>> {
        self.read(0..self.lines.len() as Turn)
    }

    /// Oldest first, and without withdrawals. Each is read from the disk as it is asked for.
    pub fn of(&self, id: &str) -> impl DoubleEndedIterator<Item = Result<Record>> + use<'_> {
        self.read(self.turns(id))
    }

    /// Those of [`Log::of`] that count towards the bound on history.
    pub(super) fn prunable(&self, id: &str) -> impl DoubleEndedIterator<Item = Result<Record>> + use<'_> {
        self.read(self.turns(id).filter(|&turn| self.lines[turn as usize].is_prunable))
    }

    fn turns(&self, id: &str) -> impl DoubleEndedIterator<Item = Turn> + use<'_> {
        self.trail(id).map_or(&[][..], |trail| &trail.turns).iter().copied()
    }

    pub fn withdrawals(&self, id: &str) -> impl DoubleEndedIterator<Item = Result<Record>> + use<'_> {
        self.read(self.withdrawals.get(id).map_or(&[][..], Vec::as_slice).iter().copied())
    }

    /// No handle is kept between calls: on Windows it would stop the vault from being renamed.
    fn read(&self, turns: impl DoubleEndedIterator<Item = Turn>) -> impl DoubleEndedIterator<Item = Result<Record>> {
        let (mut source, mut text) = (None, Vec::new());
        let mut read = move |line: &Line| {
            let source = match &mut source {
                Some(source) => source,
                None => source.insert(BufReader::with_capacity(1 << 10, no_follow().read(true).open(&self.file)?)),
            };
            text.clear();
            source.seek(SeekFrom::Start(line.start))?;
            source.read_until(b'\n', &mut text)?;
            serde_json::from_slice(&text).ok().filter(|record: &Record| record.time == line.time).ok_or_else(|| {
                self.is_astray.store(true, Ordering::Release);
                io::Error::other("it has just been rewritten. Try again")
            })
        };
        turns
            .map(move |turn| read(&self.lines[turn as usize]).map_err(|error| Error::io("read the change log", &error)))
    }

    /// A line that cannot be understood is passed over.
    fn read_on(&mut self, mut file: File) -> io::Result<()> {
        file.seek(SeekFrom::Start(self.read_to))?;
        let (mut lines, mut line) = (BufReader::new(file), Vec::new());
        while lines.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            if let Some(record) =
                serde_json::from_slice(&line).ok().filter(|record: &Record| record.action != Action::Vocabulary)
            {
                self.add(record);
            }
            self.read_to += line.len() as u64;
            line.clear();
        }
        Ok(())
    }

    fn add(&mut self, record: Record) {
        let is_prunable = record.is_prunable();
        let Record { time, action, actor, id, path, revision, file, was, whole, private, .. } = record;
        let turn = self.lines.len() as Turn;
        if action == Action::Withdraw {
            self.withdrawals.entry(id.clone()).or_default().push(turn);
        }
        // A note that stores no id gets another when it moves, and its history follows.
        let earlier = was.as_ref().and_then(|was| self.trails.get_mut(was.id.as_ref()?)).map(std::mem::take);
        let entry = self.trails.entry(id);
        let (place, trail) = (entry.index() as u32, entry.or_default());
        self.lines.push(Line { start: self.read_to, time, trail: place, is_prunable });
        if let Some(earlier) = earlier {
            earlier.turns.iter().for_each(|&turn| self.lines[turn as usize].trail = place);
            if trail.turns.is_empty() {
                trail.first_saved = earlier.first_saved;
            }
            trail.turns.extend(earlier.turns);
            earlier.stays.into_iter().for_each(|stay| trail.add_stay(stay));
        }
        trail.add_stay(Stay { path: path.clone(), last_turn: turn, last_private: private.then_some(time) });
        if action != Action::Withdraw {
            if trail.turns.is_empty() {
                trail.first_saved = was.and_then(|was| was.outside);
            }
            trail.turns.push(turn);
            trail.last = Some(Last { turn, action, actor, path, revision, file, whole });
        }
    }
}

impl Store {
    fn log_stat(&self) -> Stat {
        let metadata = self.on_disk(&LOG_FILE).symlink_metadata().ok().filter(Metadata::is_file);
        metadata.map(|metadata| Stat::of(&metadata)).unwrap_or_default()
    }

    pub fn has_news_for(&self, log: &Log) -> bool {
        self.log_stat() != log.stat || log.is_astray.load(Ordering::Acquire)
    }

    /// After a failure, `log` is no further behind than it was, and the next call tries again.
    pub fn catch_up(&self, log: &mut Log) -> io::Result<()> {
        let (stat, file) = (self.log_stat(), self.on_disk(&LOG_FILE));
        if stat.size == 0 || self.check_no_symlink(&LOG_FILE).is_err() {
            *log = Log { stat, file, ..Log::default() };
            return Ok(());
        }
        let opened = no_follow().read(true).open(&file)?;
        let has_only_grown = stat.is_same_file(&log.stat) && stat.size >= log.read_to && !*log.is_astray.get_mut();
        if has_only_grown && log.all().next_back().is_none_or(|last| last.is_ok()) {
            log.read_on(opened)?;
        } else {
            let mut anew = Log { file, ..Log::default() };
            anew.read_on(opened)?;
            *log = anew;
        }
        log.stat = stat;
        Ok(())
    }
}

//! One change to one file, so that neither a crash nor an editor saving at the same moment loses anything.
//!
//! New text is written and synced beside the lock, and exchanged with the note. The file that this displaces becomes
//! the history entry itself, so even a write through a handle that an editor still holds survives there. While that
//! goes on, the lock file holds the change's record, from which the next writer can finish after a crash.

use std::fs;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::lock::already_there;
use super::read::{no_follow, read};
use super::rename::{aside, exchange, rename_new};
use super::{Action, Record, Replaced, Stat, Writer, attributes};
use crate::error::{Error, Kind, Result};
use crate::note::Revision;
use crate::path::VaultPath;
use crate::whole_file::already_gone;

const STAGED: VaultPath = VaultPath::fixed(".notefold/staged");

pub enum Operation<'a> {
    /// Makes the file, or with `record.was` replaces it.
    Put(&'a [u8]),
    Delete,
    /// From `record.was.path`.
    Move,
}

pub struct Commit<'a> {
    pub operation: Operation<'a>,
    /// The store fills in the names of history files. A `was.file` that is given is a copy of what is replaced.
    pub record: Record,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub enum Outcome {
    Done,
    /// The file is not what the change was made from. Nothing has changed.
    Raced,
}

#[derive(Serialize, Deserialize)]
struct Intent {
    machine: String,
    record: Record,
    /// Tells our file from the one that it displaces.
    staged: Option<Stat>,
}

fn has_revision(path: &Path, revision: Revision) -> io::Result<bool> {
    match read(path) {
        Ok(contents) => Ok(!contents.too_large && Revision::of(&contents.bytes) == revision),
        Err(error) => already_gone(error).map(|()| false),
    }
}

/// A file that has gone or come in the meantime is a race, not a failure.
fn raced_or(error: io::Error) -> io::Result<Outcome> {
    already_gone(error).or_else(already_there).map(|()| Outcome::Raced)
}

impl Writer<'_> {
    /// The change is durable only after [`Writer::sync`].
    pub fn commit(&mut self, Commit { operation, mut record }: Commit) -> Result<Outcome> {
        let origin = record.was.as_ref().and_then(|was| was.path.clone());
        self.name_history_files(&operation, &mut record);
        let history = record.was.iter().filter_map(|was| was.file.as_ref()).chain(&record.file);
        [&record.path]
            .into_iter()
            .chain(&origin)
            .chain(history)
            .try_for_each(|path| self.store.check_no_symlink(path))?;
        let mut made = Vec::new();
        let outcome = self.make_folders(&record, &mut made).and_then(|()| match operation {
            Operation::Put(bytes) => self.put(&record, bytes),
            Operation::Delete => self.delete(&record),
            Operation::Move => self.rename(&record),
        });
        if !matches!(outcome, Ok(Outcome::Done)) {
            // If this fails as well, the intent stays and the next writer tries again.
            let tidied = self.recover();
            made.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
            return outcome
                .and_then(|outcome| tidied.map(|()| outcome))
                .map_err(|error| Error::io(format_args!("write {}", record.path), &error));
        }
        self.unsynced.extend([&record.path].into_iter().chain(&origin).map(VaultPath::folder));
        self.finish(&record).map_err(|error| Writer::unconfirmed(&error))?;
        Ok(Outcome::Done)
    }

    /// The error for a failure after the point of no return.
    pub fn unconfirmed(cause: &io::Error) -> Error {
        Kind::Io.because(format!(
            "The change was made, but could not be confirmed on disk: {cause}. Read the note before trying again."
        ))
    }

    fn name_history_files(&self, operation: &Operation, record: &mut Record) {
        let name = |time, revision| self.store.history_name(&record.path, time, revision);
        if let Some(was) = record.was.as_mut().filter(|_| !matches!(operation, Operation::Move)) {
            let copy = was
                .file
                .take()
                .filter(|file| self.store.is_history_file(file) && file.name().contains(&was.revision.to_string()));
            was.file = copy.or_else(|| Some(name(was.outside.unwrap_or(record.time), was.revision)));
        }
        record.file = match operation {
            // Without a copy of what we write, an editor's later save could take it away for good.
            Operation::Put(_) => Some(name(record.time, record.revision)),
            Operation::Delete => record.was.as_ref().and_then(|was| was.file.clone()),
            Operation::Move => record.was.as_mut().and_then(|was| was.file.take()),
        };
    }

    fn make_folders(&mut self, record: &Record, made: &mut Vec<PathBuf>) -> io::Result<()> {
        for folder in record.path.folder().steps().filter(|folder| !self.store.exists(folder)) {
            let on_disk = self.store.on_disk(&folder);
            fs::create_dir(&on_disk).or_else(already_there)?;
            made.push(on_disk);
            self.unsynced.insert(folder.folder());
        }
        Ok(())
    }

    fn put(&mut self, record: &Record, bytes: &[u8]) -> io::Result<Outcome> {
        let (staged, target) = (self.store.on_disk(&STAGED), self.store.on_disk(&record.path));
        let model = match record.was.as_ref().map(|_| no_follow().read(true).open(&target)).transpose() {
            Ok(model) => model,
            Err(error) => return raced_or(error),
        };
        let file = attributes::create_like(&staged, model.as_ref())?;
        let ours = Stat::of(&file.metadata()?);
        self.declare(record, Some(ours))?;
        (&file).write_all(bytes)?;
        file.sync_all()?;
        if let Some(copy) = &record.file {
            attributes::create_like(&self.history_place(copy)?, model.as_ref())?.write_all(bytes)?;
        }
        drop((file, model));
        let Some(was) = &record.was else {
            return rename_new(&staged, &target).map(|()| Outcome::Done).or_else(raced_or);
        };
        if !has_revision(&target, was.revision)? {
            return Ok(Outcome::Raced);
        }
        if let Err(error) = exchange(&staged, &target) {
            return raced_or(error);
        }
        // If the displaced file cannot be read, it still goes to history, where a late write is noticed.
        if has_revision(&staged, was.revision).unwrap_or(true) {
            return Ok(Outcome::Done);
        }
        self.withdraw(record, &ours, bytes.len() as u64)
    }

    /// An editor saved between the check and the exchange, so its file goes back. Ours is kept, since the editor may
    /// have opened it in that moment.
    fn withdraw(&mut self, record: &Record, ours: &Stat, size: u64) -> io::Result<Outcome> {
        let (staged, target) = (self.store.on_disk(&STAGED), self.store.on_disk(&record.path));
        match exchange(&staged, &target) {
            // A still newer save by rename had replaced ours, and that one belongs in the note.
            Ok(()) if !self.staged_is(ours)? => exchange(&staged, &target)?,
            result => result.or_else(already_gone)?,
        }
        let was = Replaced {
            revision: record.revision,
            size,
            outside: None,
            file: record.file.clone(),
            path: None,
            id: None,
        };
        let withdrawal = Record { action: Action::Withdraw, file: None, was: Some(was), batch: None, ..record.clone() };
        self.declare(&withdrawal, None)?;
        self.finish(&withdrawal).map(|()| Outcome::Raced)
    }

    fn delete(&mut self, record: &Record) -> io::Result<Outcome> {
        let (staged, target) = (self.store.on_disk(&STAGED), self.store.on_disk(&record.path));
        self.declare(record, None)?;
        if let Err(error) = fs::rename(&target, &staged) {
            return raced_or(error);
        }
        let is_raced = !has_revision(&staged, record.revision).unwrap_or(true);
        Ok(if is_raced && rename_new(&staged, &target).is_ok() { Outcome::Raced } else { Outcome::Done })
    }

    fn rename(&mut self, record: &Record) -> io::Result<Outcome> {
        let origin = record.was.as_ref().and_then(|was| was.path.as_ref()).unwrap_or(&record.path);
        let (from, to) = (self.store.on_disk(origin), self.store.on_disk(&record.path));
        self.declare(record, None)?;
        // Where letter case does not matter, `Plan.md` is there already when `plan.md` moves to it.
        let is_itself = from.canonicalize().is_ok_and(|from| to.canonicalize().is_ok_and(|to| to == from));
        if is_itself { fs::rename(from, to) } else { rename_new(&from, &to) }.map(|()| Outcome::Done).or_else(raced_or)
    }

    /// Not synced: it serves after a crash of the process. After one of the machine, [`Writer::recover`] keeps
    /// whatever it finds.
    fn declare(&mut self, record: &Record, staged: Option<Stat>) -> io::Result<()> {
        let mut line = serde_json::to_vec(&Intent { machine: self.machine.clone(), record: record.clone(), staged })?;
        line.push(b'\n');
        self.lock.rewind()?;
        self.lock.write_all(&line)
    }

    /// Blanking the line is cheaper than truncating the file.
    fn clear_intent(&mut self) -> io::Result<()> {
        self.lock.rewind()?;
        self.lock.write_all(b"\n")
    }

    fn history_place(&self, file: &VaultPath) -> io::Result<PathBuf> {
        let folder = self.store.on_disk(&file.folder());
        if !folder.is_dir() {
            fs::create_dir_all(folder)?;
        }
        Ok(self.store.on_disk(file))
    }

    fn finish(&mut self, record: &Record) -> io::Result<()> {
        self.append_to_log(record)?;
        if let Some(kept) =
            record.was.as_ref().and_then(|was| was.file.as_ref()).filter(|kept| self.store.is_history_file(kept))
        {
            fs::rename(self.store.on_disk(&STAGED), self.history_place(kept)?).or_else(already_gone)?;
        }
        self.clear_intent()
    }

    fn staged_is(&self, ours: &Stat) -> io::Result<bool> {
        Ok(Stat::of(&self.store.on_disk(&STAGED).symlink_metadata()?).is_same_file(ours))
    }

    /// Finishes the declared change if it got as far as the note, and otherwise takes it back.
    pub(super) fn recover(&mut self) -> io::Result<()> {
        let staged = self.store.on_disk(&STAGED);
        let aside = aside(&staged);
        if aside.try_exists()? {
            if staged.try_exists()? { fs::remove_file(aside)? } else { fs::rename(aside, &staged)? }
        }
        let mut text = Vec::with_capacity(2048);
        self.lock.rewind()?;
        (&self.lock).take(1 << 20).read_to_end(&mut text)?;
        let line = text.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let is_staged = staged.symlink_metadata().map(|_| true).or_else(|error| already_gone(error).map(|()| false))?;
        let Some(Intent { record, staged: ours, .. }) =
            serde_json::from_slice(line).ok().filter(|intent: &Intent| intent.machine == self.machine)
        else {
            return if is_staged { self.keep_stray(&staged) } else { Ok(()) };
        };
        // Windows tells files apart only by their creation time, which ours took over.
        let is_displaced = || {
            record.was.as_ref().filter(|_| cfg!(windows)).map_or(Ok(false), |was| has_revision(&staged, was.revision))
        };
        let happened = match (ours, record.was.as_ref().and_then(|was| was.path.as_ref())) {
            (Some(ours), _) => !is_staged || !self.staged_is(&ours)? || is_displaced()?,
            (None, Some(origin)) => !self.store.exists(origin) && self.store.exists(&record.path),
            (None, None) => is_staged,
        };
        if happened {
            return self.finish(&record);
        }
        if let Some(copy) = record.file.as_ref().filter(|copy| ours.is_some() && self.store.is_history_file(copy)) {
            fs::remove_file(self.store.on_disk(copy)).or_else(already_gone)?;
        }
        self.clear_intent()?;
        fs::remove_file(staged).or_else(already_gone)
    }

    /// A staged file that no intent explains may be a displaced note.
    fn keep_stray(&self, staged: &Path) -> io::Result<()> {
        if staged.is_symlink() || staged.metadata()?.len() == 0 {
            return fs::remove_file(staged);
        }
        let kept = self.store.history_name(
            &VaultPath::fixed("recovered.md"),
            Timestamp::now(),
            Revision::of(&read(staged)?.bytes),
        );
        self.store.check_no_symlink(&kept).map_err(io::Error::other)?;
        fs::rename(staged, self.history_place(&kept)?)
    }
}

//! Commits each change to git on a thread of its own, so that no call waits for git or fails with it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use compact_str::CompactString;
use foldhash::HashSet;
use parking_lot::{Condvar, Mutex};

use super::Vault;
use super::plan::Write;
use super::write::Author;
use crate::error::Problem;
use crate::git::{Repository, Turn};
use crate::path::VaultPath;
use crate::spelling::cut;
use crate::store::Action;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// Looking whether a merge has ended is cheap. Running a failing hook again is not.
const LONGEST_WAIT: Duration = Duration::from_secs(4);
const LONGEST_RETRY: Duration = Duration::from_secs(600);
/// A hook that never ends must not keep the process for good.
const EXIT_PATIENCE: Duration = Duration::from_secs(60);
const MAX_LISTED: usize = 50;

#[derive(Default)]
pub(super) struct Commits {
    queue: Mutex<Queue>,
    signal: Condvar,
}

#[derive(Default)]
struct Queue {
    is_running: bool,
    is_closing: bool,
    files: Vec<FileChange>,
    /// Fit for clients and logs: git's own words may name a private note, or quote one through a hook.
    trouble: Option<String>,
}

struct FileChange {
    action: Action,
    author: Author,
    /// Where it is, and for a move where it was.
    paths: Vec<VaultPath>,
    may_be_added: bool,
}

/// Why changes stay uncommitted, and the longest pause before another try.
type Setback = (String, Duration);

/// While this lives, changes are committed. Dropping it waits for those that are due.
pub struct Committing(Arc<Vault>);

impl Commits {
    pub fn add(&self, write: &Write, author: &Author) {
        let mut queue = self.queue.lock();
        if queue.is_running {
            let mut paths: Vec<_> =
                [&write.path].into_iter().chain(write.original.as_ref().map(|was| &was.path)).cloned().collect();
            paths.dedup();
            // A change to another note is no reason to put private text into git.
            let may_be_added = !(write.has_secrets && matches!(write.action, Action::Relink | Action::Retag));
            queue.files.push(FileChange { action: write.action, author: author.clone(), paths, may_be_added });
            self.signal.notify_all();
        }
    }

    pub fn problem(&self) -> Option<Problem> {
        self.queue.lock().trouble.clone().map(|trouble| Problem::new(1, trouble))
    }
}

impl Drop for Committing {
    fn drop(&mut self) {
        let Commits { queue, signal } = &self.0.commits;
        let mut queue = queue.lock();
        queue.is_closing = true;
        signal.notify_all();
        signal.wait_while_for(&mut queue, |queue| queue.is_running, EXIT_PATIENCE);
    }
}

impl Vault {
    /// Call it once at most.
    pub fn commit_changes(self: &Arc<Self>) -> Committing {
        self.commits.queue.lock().is_running = true;
        let vault = Arc::clone(self);
        std::thread::spawn(move || vault.keep_committing());
        Committing(Arc::clone(self))
    }

    fn keep_committing(&self) {
        let Commits { queue, signal } = &self.commits;
        let (mut due, mut pause) = (Vec::new(), FIRST_PAUSE);
        loop {
            let mut waiting = queue.lock();
            let is_idle = |queue: &mut Queue| queue.files.is_empty() && !queue.is_closing;
            if due.is_empty() {
                signal.wait_while(&mut waiting, is_idle);
            } else {
                signal.wait_while_for(&mut waiting, is_idle, pause);
            }
            let (is_last, has_more) = (waiting.is_closing, !waiting.files.is_empty());
            drop(waiting);
            if has_more {
                // With the write lock, no change to many files is half way.
                let _writer = self.store.lock();
                due.append(&mut queue.lock().files);
            }
            let setback = if due.is_empty() { None } else { self.commit_due(&mut due).err() };
            pause = setback.as_ref().map_or(FIRST_PAUSE, |(_, longest)| (pause * 2).min(*longest));
            let trouble = setback.map(|(cause, _)| format!("Changes are saved but not committed: {cause}"));
            let mut queue = queue.lock();
            if let Some(trouble) = trouble.as_ref().filter(|_| is_last || trouble != queue.trouble) {
                tracing::warn!("{trouble}");
            }
            queue.trouble = trouble;
            if is_last {
                queue.is_running = false;
                signal.notify_all();
                return;
            }
        }
    }

    /// Leaves in `due` what could not be committed.
    fn commit_due(&self, due: &mut Vec<FileChange>) -> Result<(), Setback> {
        let failure = |cause: &str| (cause.to_owned(), LONGEST_RETRY);
        let unusable = |_| failure("git could not be run. Check that it is installed, and what `git status` says.");
        let repository = Repository::around(self.root())
            .ok_or_else(|| failure("the vault is not in a git repository. Run `git init` there."))?;
        let turn = repository.turn().map_err(unusable)?;
        if let Some(obstacle) = turn.obstacle().map_err(unusable)? {
            return Err((format!("{obstacle}. They will be once that is over."), LONGEST_WAIT));
        }
        let uncommitted = turn.uncommitted().map_err(unusable)?;
        for change in due.iter_mut() {
            change
                .paths
                .retain(|path| uncommitted.get(path).is_some_and(|&is_tracked| is_tracked || change.may_be_added));
        }
        due.retain(|change| !change.paths.is_empty());
        // One note that a hook objects to holds up no other.
        let failed = in_commits(std::mem::take(due))
            .into_iter()
            .filter(|changes| commit(&turn, changes, |path| uncommitted.get(path) == Some(&false)).is_err());
        due.extend(failed.flatten());
        match due[..] {
            [] => Ok(()),
            _ => Err(failure(
                "git refused. A hook, a signing key or a lock may be the cause: run `git commit` in the vault to see. It will be tried again.",
            )),
        }
    }
}

/// One commit for each change. Those that share a file go together, since the disk has only their sum.
fn in_commits(changes: Vec<FileChange>) -> Vec<Vec<FileChange>> {
    let mut commits: Vec<(HashSet<CompactString>, Vec<FileChange>)> = Vec::new();
    for change in changes {
        let mut ties: HashSet<_> =
            change.paths.iter().map(|path| path.as_str().into()).chain(change.author.batch.clone()).collect();
        let mut related =
            commits.extract_if(.., |(others, _)| !others.is_disjoint(&ties)).collect::<Vec<_>>().into_iter();
        let (mut all_ties, mut changes) = related.next().unwrap_or_default();
        for (more_ties, more) in related {
            ties.extend(more_ties);
            changes.extend(more);
        }
        all_ties.extend(ties);
        changes.push(change);
        commits.push((all_ties, changes));
    }
    commits.into_iter().map(|(_, changes)| changes).collect()
}

fn commit(turn: &Turn, changes: &[FileChange], is_new: impl Fn(&VaultPath) -> bool) -> crate::error::Result<()> {
    let files: Vec<_> = changes.iter().flat_map(|change| &change.paths).collect::<BTreeSet<_>>().into_iter().collect();
    let new: Vec<_> = files.iter().copied().filter(|path| is_new(path)).collect();
    turn.commit_only(&files, &new, &message(changes))
}

fn message(changes: &[FileChange]) -> String {
    let line = |FileChange { action, author, paths, .. }: &FileChange| {
        let verb = if *action == Action::Vocabulary { "Update".into() } else { format!("{action:?}") };
        let paths: Vec<_> = paths.iter().rev().map(VaultPath::as_str).collect();
        let model = author.model.as_ref().map(|model| format!(", {model}")).unwrap_or_default();
        subject(&verb, &[paths.join(" to ")], &format!("{}{model}", author.actor))
    };
    let lines: Vec<String> = changes.iter().take(MAX_LISTED).map(line).collect();
    let more = changes.len() - lines.len();
    match &lines[..] {
        [first, _, ..] if more > 0 => format!("{first}\n\n{}\nand {more} more", lines[1..].join("\n")),
        [first, _, ..] => format!("{first}\n\n{}", lines[1..].join("\n")),
        _ => lines.concat(),
    }
}

/// The first line of a commit message.
pub(super) fn subject(verb: &str, files: &[String], actor: &str) -> String {
    match files {
        [only] => format!("{verb} {} ({actor})", cut(only, 300).replace(char::is_control, " ")),
        _ => format!("{verb} {} files ({actor})", files.len()),
    }
}

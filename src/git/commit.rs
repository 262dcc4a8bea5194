//! Makes commits, with the user's own hooks and settings, and knows when one must wait.

use std::fs::File;

use foldhash::HashMap;

use super::{Call, Repository, items};
use crate::error::{Error, Result};
use crate::path::VaultPath;

/// Used for whichever of the two git does not know.
const STAND_IN: [(&str, &str); 2] = [("user.name", "Notefold"), ("user.email", "notefold@localhost")];

/// Keeps Notefold's processes from running git in one work tree at once, until it is dropped.
pub struct Turn<'a> {
    pub(super) repository: &'a Repository,
    /// Git's own folder for this work tree.
    folder: std::path::PathBuf,
    _lock: File,
}

/// Why a commit now would land in the wrong place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    Merge,
    /// With the name of the git command that is under way.
    Other(&'static str),
    NoBranch,
}

impl std::fmt::Display for Obstacle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Obstacle::Merge => f.write_str("a merge is under way"),
            Obstacle::Other(command) => write!(f, "a {command} is under way"),
            Obstacle::NoBranch => f.write_str("no branch is checked out"),
        }
    }
}

impl Repository {
    /// Waits for it. Take it before the vault's write lock, never while holding that.
    pub fn turn(&self) -> Result<Turn<'_>> {
        let path = self.own_file("notefold-turn")?;
        let lock = File::create(&path).and_then(|lock| lock.lock().map(|()| lock));
        let lock = lock.map_err(|error| Error::io("take a lock in git's folder", &error))?;
        Ok(Turn { repository: self, folder: path.with_file_name(""), _lock: lock })
    }

    pub(super) fn branch(&self) -> Option<String> {
        Some(self.git(&["symbolic-ref", "--quiet", "HEAD"]).line().ok()?.strip_prefix("refs/heads/")?.into())
    }

    /// For a command that makes a commit. A user who told git never to guess a name is not given one.
    pub(super) fn authoring(&self, arguments: &[&str]) -> Call {
        let is_nameless = self.git(&["var", "GIT_COMMITTER_IDENT"]).run().is_err()
            && !self.git(&["config", "--bool", "user.useConfigOnly"]).line().is_ok_and(|value| value == "true");
        let missing = STAND_IN.iter().filter(|(name, _)| is_nameless && self.setting(name).is_none());
        let settings: Vec<String> =
            missing.flat_map(|(name, value)| ["-c".into(), format!("{name}={value}")]).collect();
        self.git(&settings.iter().map(String::as_str).chain(arguments.iter().copied()).collect::<Vec<_>>())
    }
}

impl Turn<'_> {
    pub fn obstacle(&self) -> Result<Option<Obstacle>> {
        let signs = [
            ("rebase-merge", Obstacle::Other("rebase")),
            ("rebase-apply", Obstacle::Other("rebase")),
            ("BISECT_LOG", Obstacle::Other("bisect")),
            ("CHERRY_PICK_HEAD", Obstacle::Other("cherry-pick")),
            ("REVERT_HEAD", Obstacle::Other("revert")),
            ("MERGE_HEAD", Obstacle::Merge),
        ];
        Ok(match signs.into_iter().find(|(name, _)| self.folder.join(name).exists()) {
            Some((_, obstacle)) => Some(obstacle),
            None if self.repository.branch().is_none() => Some(Obstacle::NoBranch),
            // A stash that did not apply leaves conflicts and no other sign.
            None => (!self.repository.git(&["ls-files", "--unmerged"]).run()?.is_empty()).then_some(Obstacle::Merge),
        })
    }

    /// The vault's files that differ from the last commit, with git's two letters for each. Never an ignored one.
    pub(super) fn statuses(&self) -> Result<Vec<(VaultPath, [u8; 2])>> {
        let vault = self.repository.pathspec(&VaultPath::default());
        let arguments = ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--", &vault];
        let status = |item: &[u8]| {
            let path = item.get(3..)?;
            Some((self.repository.in_vault(path.strip_suffix(b"/").unwrap_or(path))?, *item.first_chunk()?))
        };
        Ok(items(&self.repository.git(&arguments).run()?).filter_map(status).collect())
    }

    /// The vault's files that have something to commit, each with whether git tracks it yet.
    pub fn uncommitted(&self) -> Result<HashMap<VaultPath, bool>> {
        Ok(self.statuses()?.into_iter().map(|(path, status)| (path, status != *b"??")).collect())
    }

    /// Commits these files as they are on disk, and nothing else that is staged. `new` are those among them that
    /// git does not track. After a failure the index is as it was.
    pub fn commit_only(&self, files: &[&VaultPath], new: &[&VaultPath], message: &str) -> Result<()> {
        let repository = self.repository;
        let on = |paths: &[&VaultPath], call: fn(&Repository, &[&str]) -> Call, arguments: &[&str]| {
            let call = call(repository, &[arguments, &["--pathspec-from-file=-", "--pathspec-file-nul"]].concat());
            call.with_list(paths.iter().map(|path| repository.pathspec(path)))
        };
        if !new.is_empty() {
            on(new, Repository::git, &["add", "--intent-to-add"]).run()?;
        }
        let Err(error) = on(files, Repository::authoring, &["commit", "--only", "--quiet", "-m", message]).run() else {
            return Ok(());
        };
        // Git's status also lists a file that turns out to be what is committed already.
        let has_nothing =
            on(files, Repository::git, &["commit", "--only", "--dry-run"]).attempt()?.status.code() == Some(1);
        if !new.is_empty() {
            on(new, Repository::git, &["rm", "--cached", "--force", "--quiet"]).run()?;
        }
        if has_nothing { Ok(()) } else { Err(error) }
    }
}

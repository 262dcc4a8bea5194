//! Brings a vault and its git remote level: commit, fetch, merge, push.
//!
//! The write lock is held while the files are committed and merged, and never while the network is waited for.

use std::path::Path;

use serde::Serialize;

use super::Client;
use super::auto_commit::subject;
use super::vocabulary::SCHEMA_FILE;
use crate::error::{Error, Kind, Result, refuse};
use crate::git::{Clash, Obstacle, Repository, Turn};
use crate::note::{Audience, Source};
use crate::three_way::is_marker;

/// How often to start over because another machine pushed first.
const MAX_ROUNDS: usize = 10;

#[derive(Debug, Default, Serialize)]
pub struct Synced {
    /// Such as `origin/main`.
    pub upstream: String,
    pub files_committed: usize,
    pub commits_pulled: usize,
    pub commits_pushed: usize,
}

impl Client {
    /// `program` is the `notefold` that git runs to merge notes. `may_prompt` lets git ask for a password.
    pub fn sync(&self, program: &Path, may_prompt: bool) -> Result<Synced> {
        self.check_may_write()?;
        let repository = Repository::required(self.vault.root())?;
        repository.check_is_only_the_vault()?;
        let mut synced = Synced { files_committed: self.committed(&repository, |_| Ok(()))?, ..Synced::default() };
        let is_safe = |error: Error| error.kind.because(format!("Your changes are committed here. {error}"));
        let upstream = repository.upstream(may_prompt).map_err(is_safe)?;
        synced.upstream = upstream.name();
        let mut theirs = repository.fetch(&upstream).map_err(is_safe)?;
        for _ in 0..MAX_ROUNDS {
            let incoming = repository.count_commits(theirs.as_deref(), repository.head().as_deref())?;
            if let Some(theirs) = theirs.as_deref().filter(|_| incoming > 0) {
                // More may have been written during the fetch.
                synced.files_committed += self.committed(&repository, |turn| {
                    check_none(&turn.merge(theirs, &upstream, program).map_err(is_safe)?)
                })?;
                synced.commits_pulled += incoming;
            }
            synced.commits_pushed = repository.count_commits(repository.head().as_deref(), theirs.as_deref())?;
            let pushed = if synced.commits_pushed > 0 { repository.push(&upstream) } else { Ok(()) };
            let Err(error) = pushed else { return Ok(synced) };
            let tried = std::mem::replace(&mut theirs, repository.fetch(&upstream).map_err(is_safe)?);
            if tried == theirs {
                let message =
                    format!("Could not push to {}. Mend the cause, and sync again.\n{error}", synced.upstream);
                return Err(is_safe(error.kind.because(message)));
            }
        }
        Err(is_safe(Kind::Conflict.because("Other machines keep pushing. Sync again in a moment.")))
    }

    /// Commits everything, and does `next` before anyone can write again. Gives the number of files.
    fn committed(&self, repository: &Repository, next: impl FnOnce(&Turn) -> Result<()>) -> Result<usize> {
        let repository = repository.telling_hooks(crate::store::LOCKED_VARIABLE);
        let turn = repository.turn()?;
        match turn.obstacle()? {
            None | Some(Obstacle::Merge) => {}
            Some(obstacle) => {
                refuse!(Conflict, "Nothing was synced, because {obstacle}. `git status` says how to go on.")
            }
        }
        let mut writer = self.vault.store.lock()?;
        self.resume(&mut writer)?;
        let mut clashes = turn.clashes()?;
        clashes.retain(|clash| !self.is_settled(clash));
        check_none(&clashes)?;
        let files = turn.commit_all(|files| subject("Sync", files, &self.actor)).map_err(|error| {
            error.kind.because(format!(
                "Could not commit. Your files are as they were. Mend the cause, and sync again.\n{error}"
            ))
        })?;
        next(&turn).map(|()| files)
    }

    /// A note says so by having no markers left. Any other file that both sides changed may never have had them.
    fn is_settled(&self, Clash { path, both_have_it }: &Clash) -> bool {
        match self.vault.store.read(path) {
            Err(_) => !self.vault.store.exists(path),
            Ok(contents) if contents.too_large => !both_have_it,
            Ok(contents) => {
                (!both_have_it || path.is_note() || *path == SCHEMA_FILE)
                    && !Source::decode(contents.bytes, Audience::Owner).text().lines().any(is_marker)
            }
        }
    }
}

fn check_none(clashes: &[Clash]) -> Result<()> {
    let line = |Clash { path, both_have_it }: &Clash| {
        let advice = match both_have_it {
            true if path.is_note() || *path == SCHEMA_FILE => "keep the text you want, and delete the conflict markers",
            true => "make it what you want, and run `git add` on it",
            false => "one side moved or deleted it, so keep it or delete it",
        };
        format!("\n  {}: {advice}", path.as_str().replace(char::is_control, " "))
    };
    if !clashes.is_empty() {
        refuse!(
            Conflict,
            "Changes here clash with changes from elsewhere. Both are committed, and nothing was pushed.{}\nThen run `notefold sync` again.",
            clashes.iter().map(line).collect::<String>()
        );
    }
    Ok(())
}

//! The git side of a sync: fetch, merge and push, never by force.

use std::path::Path;

use foldhash::HashSet;

use super::{Call, Obstacle, Repository, Turn, driver, items};
use crate::error::{Result, refuse};
use crate::path::VaultPath;
use crate::spelling::{listed, quoted};

/// Files that mark the top of a software project.
const MANIFESTS: [&str; 10] = [
    "Cargo.toml",
    "package.json",
    "pyproject.toml",
    "setup.py",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "CMakeLists.txt",
    "composer.json",
];

/// The branch elsewhere that ours goes with.
#[derive(Debug)]
pub struct Upstream {
    remote: String,
    branch: String,
    /// Git may ask for a password, since a person is there to see the question.
    may_prompt: bool,
}

/// A file that git could not merge.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Clash {
    pub path: VaultPath,
    /// Otherwise one side deleted or moved it.
    pub both_have_it: bool,
}

impl Upstream {
    pub fn name(&self) -> String {
        format!("{}/{}", self.remote, self.branch)
    }
}

impl Repository {
    pub fn check_is_only_the_vault(&self) -> Result<()> {
        let way_out = "Use git itself here, after `notefold setup git`, or give the notes a repository of their own.";
        let top = self.name();
        if !self.prefix.is_empty() {
            refuse!(
                Forbidden,
                "The repository at {top} is more than the vault, and a sync would push all of it. {way_out}"
            );
        }
        match MANIFESTS.iter().find(|name| self.top.join(name).exists()) {
            Some(name) => {
                refuse!(Forbidden, "{top} has a {name}, so a sync would push code as well as notes. {way_out}")
            }
            None => Ok(()),
        }
    }

    /// The one that is set, or else the branch of our name on the only remote or on `origin`.
    pub fn upstream(&self, may_prompt: bool) -> Result<Upstream> {
        let Some(ours) = self.branch() else { refuse!(Conflict, "No branch is checked out. Run `git switch` first.") };
        let remotes = self.git(&["remote"]).line()?;
        let wanted = self.setting(&format!("branch.{ours}.remote"));
        let remote = match remotes.lines().collect::<Vec<_>>()[..] {
            [] => refuse!(NotFound, "There is no remote to sync with. Add one: git remote add origin URL"),
            [only] if wanted.is_none() => only,
            _ => wanted.as_deref().unwrap_or("origin"),
        };
        if !remotes.lines().any(|name| name == remote) {
            refuse!(Ambiguous, "It is not clear which remote to sync with. Choose one: git push -u REMOTE HEAD");
        }
        let theirs = self.setting(&format!("branch.{ours}.merge"));
        let branch = theirs.as_deref().and_then(|name| name.strip_prefix("refs/heads/")).unwrap_or(&ours);
        Ok(Upstream { remote: remote.into(), branch: branch.into(), may_prompt })
    }

    fn reaching(&self, upstream: &Upstream, arguments: &[&str]) -> Call {
        let patience = ["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60"];
        let mut call = self.git(&[&patience, arguments].concat());
        if !upstream.may_prompt {
            // OpenSSH puts every question to a program that says no, and the user's own ssh command stays in use.
            call.command.envs([("SSH_ASKPASS", "false"), ("SSH_ASKPASS_REQUIRE", "force")]);
            call.command.envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_ASKPASS", ""), ("GCM_INTERACTIVE", "never")]);
        }
        call
    }

    /// Their latest commit, or `None` if the remote is empty.
    pub fn fetch(&self, upstream: &Upstream) -> Result<Option<String>> {
        self.reaching(upstream, &["fetch", "--quiet", "--", &upstream.remote]).run().map_err(|error| {
            let advice = "Sync again when you are online. If it needs a password, run `git fetch` in a terminal.";
            error.kind.because(format!("Could not reach {}. {advice}\n{error}", upstream.remote))
        })?;
        let theirs = self.resolve(&format!("refs/remotes/{}", upstream.name()));
        let branches = format!("refs/remotes/{}/", upstream.remote);
        if theirs.is_none() && !self.git(&["for-each-ref", &branches]).run()?.is_empty() {
            refuse!(
                NotFound,
                "There is no {}, but there are other branches. Choose one with `git branch -u`, or publish this one with `git push -u`.",
                upstream.name()
            );
        }
        Ok(theirs)
    }

    pub fn push(&self, upstream: &Upstream) -> Result<()> {
        let target = format!("HEAD:refs/heads/{}", upstream.branch);
        self.reaching(upstream, &["push", "--quiet", "--set-upstream", "--", &upstream.remote, &target]).run().map(drop)
    }

    /// The commits that `has` has and `lacks` has not.
    pub fn count_commits(&self, has: Option<&str>, lacks: Option<&str>) -> Result<usize> {
        let Some(has) = has else { return Ok(0) };
        let range = lacks.map_or(has.into(), |lacks| format!("{lacks}..{has}"));
        Ok(self.git(&["rev-list", "--count", &range, "--"]).line()?.parse().unwrap_or_default())
    }

    /// `None` before the first commit.
    pub fn head(&self) -> Option<String> {
        self.resolve("HEAD")
    }
}

impl Turn<'_> {
    pub fn clashes(&self) -> Result<Vec<Clash>> {
        let unmerged = self
            .statuses()?
            .into_iter()
            .filter(|(_, status)| status.contains(&b'U') || matches!(status, b"AA" | b"DD"));
        Ok(unmerged.map(|(path, status)| Clash { path, both_have_it: matches!(&status, b"UU" | b"AA") }).collect())
    }

    /// Commits every change that is not ignored, which also ends a merge. Gives the number of files.
    pub fn commit_all(&self, message: impl FnOnce(&[String]) -> String) -> Result<usize> {
        let repository = self.repository;
        repository.git(&["add", "--all"]).run()?;
        let staged = repository.git(&["diff", "--cached", "--name-only", "--no-renames", "-z"]).run()?;
        let files: Vec<String> = items(&staged).map(|name| String::from_utf8_lossy(name).into()).collect();
        if self.obstacle()? == Some(Obstacle::Merge) {
            repository.authoring(&["commit", "--quiet", "--no-edit", "--cleanup=strip"]).run()?;
        } else if !files.is_empty() {
            repository.authoring(&["commit", "--quiet", "-m", &message(&files)]).run()?;
        }
        Ok(files.len())
    }

    /// Merges their commit with `program` as the driver. On a clash the merge stays open, as git leaves it.
    pub fn merge(&self, theirs: &str, upstream: &Upstream, program: &Path) -> Result<Vec<Clash>> {
        let repository = self.repository;
        let base = repository.git(&["merge-base", "HEAD", theirs]).line().ok();
        let incoming = repository.files(theirs, &VaultPath::default());
        // Two machines may each have made the first commit of one vault.
        let is_vault = incoming.iter().any(|file| file.path.as_str() == crate::schema::FILE_NAME);
        if base.is_none() && !is_vault && repository.head().is_some() {
            refuse!(
                Conflict,
                "{0} shares no history with this vault. If it is the right one, run: git merge --allow-unrelated-histories {0}",
                upstream.name()
            );
        }
        // Git would write over an ignored file without a word, and has no copy of it.
        let known: HashSet<_> = base.iter().flat_map(|base| repository.files(base, &VaultPath::default())).collect();
        let ignored = repository.git(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard"]).run()?;
        let ignored: HashSet<&[u8]> = items(&ignored).collect();
        let at_risk =
            incoming.iter().filter(|file| !known.contains(file) && ignored.contains(file.path.as_str().as_bytes()));
        let at_risk: Vec<String> = at_risk.map(|file| quoted(file.path.as_str())).collect();
        if !at_risk.is_empty() {
            refuse!(
                Conflict,
                "The remote has its own {}, which git ignores here. Rename yours, and sync again.",
                listed(at_risk)
            );
        }
        repository.claim_notes()?;
        let driver = format!("{}={}", driver::SETTING, driver::command(program)?);
        // That someone moved a folder's last note says nothing of where new notes belong.
        let settings = ["-c", &driver, "-c", "merge.directoryRenames=false"];
        let manner =
            ["merge", "--quiet", "--ff", "--commit", "--no-squash", "--no-autostash", "--allow-unrelated-histories"];
        let message = format!("Merge notes from {}", upstream.name());
        let Err(error) = repository.authoring(&[&settings[..], &manner, &["-m", &message, theirs]].concat()).run()
        else {
            return Ok(Vec::new());
        };
        Some(self.clashes()?).filter(|clashes| !clashes.is_empty()).ok_or(error)
    }
}

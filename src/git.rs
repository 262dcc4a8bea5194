//! The user's own `git` program, and the repository that a vault is in.
//!
//! Git never shares our standard streams, which may be carrying MCP. Reading uses only commands that look at stored
//! objects: none refreshes the index, runs a filter or fetches.

mod commit;
mod driver;
mod lineage;
mod objects;
mod sync;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

pub use commit::{Obstacle, Turn};
pub use lineage::Snapshot;
pub use objects::{Blobs, StoredFile};
pub use sync::{Clash, Upstream};

use crate::error::{Error, Kind, Result};
use crate::path::VaultPath;

/// A hook or an editor that starts us may have set these for another repository.
const INHERITED: [&str; 12] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];

#[derive(Debug, Clone)]
pub struct Repository {
    /// The folder that holds `.git`. Git always runs there, since a cloned folder further down can be dressed up as a
    /// repository with settings of its own.
    top: PathBuf,
    /// From `top` to the vault: empty, or ending in a slash.
    prefix: String,
    /// Set to `top` for git and its hooks.
    variable: Option<&'static str>,
}

/// One run of git.
struct Call {
    command: Command,
    input: Option<Vec<u8>>,
}

impl Repository {
    /// The nearest one at or above a vault. Starts no program.
    pub fn around(vault: &Path) -> Option<Repository> {
        let vault = vault.canonicalize().ok()?;
        let top = vault.ancestors().find(|folder| folder.join(".git").exists())?;
        let parts = vault.strip_prefix(top).ok()?.iter().map(|part| Some(format!("{}/", part.to_str()?)));
        Some(Repository { top: top.into(), prefix: parts.collect::<Option<_>>()?, variable: None })
    }

    /// As [`Repository::around`], for a command that makes no sense without one.
    pub fn required(vault: &Path) -> Result<Repository> {
        Repository::around(vault).ok_or_else(|| {
            Kind::NotFound.because(format!("{} is not in a git repository. Run `git init` there.", vault.display()))
        })
    }

    pub fn telling_hooks(&self, variable: &'static str) -> Repository {
        Repository { variable: Some(variable), ..self.clone() }
    }

    /// Its top folder, as a person would type it.
    pub fn name(&self) -> String {
        self.top.display().to_string().trim_start_matches(r"\\?\").into()
    }

    /// Stands for exactly this file or folder, even if its name looks like an option or a pattern. Any further
    /// magic would keep git from using its filters of changed paths.
    fn pathspec(&self, path: &VaultPath) -> String {
        format!(":(literal){}{path}", self.prefix)
    }

    /// `None` for a path outside the vault.
    fn in_vault(&self, path: &[u8]) -> Option<VaultPath> {
        compact_str::CompactString::from(str::from_utf8(path).ok()?.strip_prefix(&self.prefix)?).try_into().ok()
    }

    fn git(&self, arguments: &[&str]) -> Call {
        let mut command = Command::new("git");
        command.current_dir(&self.top).args(["--no-pager", "-c", "safe.bareRepository=explicit"]).args(arguments);
        for name in INHERITED {
            command.env_remove(name);
        }
        command
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_EDITOR", "true")
            .envs(self.variable.map(|name| (name, &self.top)));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // CREATE_NO_WINDOW, or each run would flash a console over a desktop client.
        #[cfg(windows)]
        if !io::IsTerminal::is_terminal(&io::stderr()) {
            std::os::windows::process::CommandExt::creation_flags(&mut command, 0x0800_0000);
        }
        Call { command, input: None }
    }

    /// For commands that a mere read runs. A partial clone would otherwise fetch the objects that it lacks.
    fn reading(&self, arguments: &[&str]) -> Call {
        let mut call = self.git(&[&["-c", "core.fsmonitor=false"], arguments].concat());
        call.command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
        call
    }

    fn setting(&self, name: &str) -> Option<String> {
        self.reading(&["config", "--get", name]).line().ok()
    }

    /// A file in git's own folder, which a linked worktree has in two places.
    fn own_file(&self, name: &str) -> Result<PathBuf> {
        Ok(self.top.join(self.git(&["rev-parse", "--git-path", name]).line()?))
    }

    fn resolve(&self, name: &str) -> Option<String> {
        self.reading(&["rev-parse", "--quiet", "--verify", name]).line().ok()
    }
}

impl Call {
    /// Paths go this way, since a command line holds only so many.
    fn with_list(mut self, items: impl IntoIterator<Item = String>) -> Call {
        self.command.stdin(Stdio::piped());
        Call { input: Some(items.into_iter().flat_map(|item| (item + "\0").into_bytes()).collect()), ..self }
    }

    /// Fails only if git could not be run.
    fn attempt(mut self) -> Result<Output> {
        let mut child = self.command.spawn().map_err(not_started)?;
        let feed = child.stdin.take().zip(self.input);
        let output = std::thread::scope(|scope| {
            // If git stops reading, its exit status says why.
            feed.map(|(mut pipe, input)| scope.spawn(move || pipe.write_all(&input)));
            child.wait_with_output()
        });
        output.map_err(|error| Error::io("hear from git", &error))
    }

    /// An error holds git's own words, which may name any file and quote any hook. They are for the owner alone.
    fn run(self) -> Result<Vec<u8>> {
        let Output { status, stdout, stderr } = self.attempt()?;
        if status.success() {
            return Ok(stdout);
        }
        let said = String::from_utf8_lossy(if stderr.is_empty() { &stdout } else { &stderr });
        Err(Kind::Io.because(match said.trim() {
            "" => format!("Git ended with {status}."),
            said => format!("Git said: {said}"),
        }))
    }

    fn line(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run()?).trim_end_matches(['\r', '\n']).into())
    }
}

fn not_started(error: io::Error) -> Error {
    Kind::NotFound.because(format!("Could not start git: {error}. Install it, and put it on the PATH."))
}

/// The items of output that was asked for with `-z`.
fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|item| !item.is_empty())
}

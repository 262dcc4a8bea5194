//! A temporary vault beside a temporary home, and commands that can reach nothing else.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::client::Client;
use crate::server::Server;

pub const BINARY: &str = env!("CARGO_BIN_EXE_notefold");
pub const SCHEMA: &str = include_str!("../../schema.toml");

/// File contents by relative path.
pub type Files = BTreeMap<String, Vec<u8>>;

pub struct Sandbox {
    pub root: PathBuf,
    pub home: PathBuf,
    _folder: tempfile::TempDir,
}

impl Sandbox {
    /// A folder without `schema.toml`, where missing tags are no problem.
    pub fn bare(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::TempDir::with_prefix("notefold-").unwrap();
        let (root, home) = (folder.path().join("vault"), folder.path().join("home"));
        fs::create_dir(&root).unwrap();
        fs::create_dir(&home).unwrap();
        let sandbox = Self { root, home, _folder: folder };
        for (path, text) in files {
            sandbox.write(path, text);
        }
        sandbox
    }

    /// A vault with the default `schema.toml`.
    pub fn new(files: &[(&str, &str)]) -> Self {
        Self::bare(&[&[("schema.toml", SCHEMA)], files].concat())
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).expect(path)
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.path(path)).unwrap();
    }

    /// The user's files: everything outside `.notefold` and `.git`.
    pub fn files(&self) -> Files {
        files_under(&self.root)
    }

    pub fn history(&self) -> Files {
        files_under(&self.path(".notefold/history"))
    }

    /// `program`, with the scratch home and none of the user's settings.
    pub fn isolated(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            if ["NOTEFOLD_", "GIT_", "XDG_", "CLAUDE_CONFIG_DIR", "CODEX_HOME"]
                .iter()
                .any(|prefix| text.starts_with(prefix))
            {
                command.env_remove(&name);
            }
        }
        command.env("HOME", &self.home).env("USERPROFILE", &self.home);
        for kind in ["CACHE", "CONFIG", "DATA", "STATE"] {
            command.env(format!("XDG_{kind}_HOME"), self.home.join(kind));
        }
        for name in ["APPDATA", "LOCALAPPDATA"] {
            command.env(name, self.home.join(name));
        }
        command.env("TZ", "UTC").env("GIT_CONFIG_NOSYSTEM", "1");
        command.current_dir(&self.home);
        command
    }

    pub fn command(&self, flags: &[&str]) -> Command {
        let mut command = self.isolated(BINARY);
        command.args(["serve", "--vault"]).arg(&self.root).args(flags);
        command
    }

    pub fn serve(&self) -> Server {
        self.serve_with(&[])
    }

    pub fn serve_with(&self, flags: &[&str]) -> Server {
        self.connect(self.command(flags))
    }

    pub fn connect(&self, command: Command) -> Server {
        Server::new(Client::connect(command), &self.root)
    }

    /// A server that, on Linux, dies if it allocates more than `mebibytes`.
    pub fn serve_capped(&self, mebibytes: usize) -> Server {
        if !cfg!(target_os = "linux") {
            return self.serve();
        }
        let script = format!(r#"ulimit -d {} && exec "$0" serve --vault "$1""#, mebibytes << 10);
        let mut command = self.isolated("sh");
        command.args(["-c", &script, BINARY]).arg(&self.root);
        // Thread stacks count against the cap, which must not depend on the number of cores.
        command.env("RAYON_NUM_THREADS", "2");
        self.connect(command)
    }

    /// Runs git in the vault, and returns its output.
    pub fn git(&self, arguments: &str) -> String {
        let mut command = self.isolated("git");
        command.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
        command.args(["-c", "gc.auto=0"]).args(arguments.split(' '));
        let output = command.current_dir(&self.root).output().unwrap();
        assert!(output.status.success(), "git {arguments}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }
}

/// The regular files below `folder` that can be read, without those in `.notefold` and `.git`.
pub fn files_under(folder: &Path) -> Files {
    let mut files = Files::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let kind = entry.file_type().unwrap();
        if kind.is_dir() && name != ".notefold" && name != ".git" {
            let below = files_under(&entry.path()).into_iter();
            files.extend(below.map(|(path, bytes)| (format!("{name}/{path}"), bytes)));
        } else if kind.is_file()
            && let Ok(bytes) = fs::read(entry.path())
        {
            files.insert(name, bytes);
        }
    }
    files
}

/// The paths of the files that contain `text`.
pub fn holding<'a>(files: &'a Files, text: &str) -> Vec<&'a str> {
    let found = files.iter().filter(|(_, bytes)| memchr::memmem::find(bytes, text.as_bytes()).is_some());
    found.map(|(path, _)| path.as_str()).collect()
}

#[cfg(unix)]
impl Sandbox {
    pub fn chmod(&self, path: &str, mode: u32) {
        use std::os::unix::fs::PermissionsExt;
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(mode)).unwrap();
    }

    pub fn mode(&self, path: &str) -> u32 {
        use std::os::unix::fs::PermissionsExt;
        fs::metadata(self.path(path)).unwrap().permissions().mode() & 0o777
    }
}

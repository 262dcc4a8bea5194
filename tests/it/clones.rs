//! Vaults in git: single repositories, and clones of a bare one in a temporary folder.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Output;

use crate::sandbox::{BINARY, Sandbox};

/// A vault that is a repository, with its files in a first commit.
pub fn committed(files: &[(&str, &str)]) -> Sandbox {
    let vault = Sandbox::new(files);
    vault.git("init -q -b main");
    commit_all(&vault);
    vault
}

pub fn commit_all(vault: &Sandbox) {
    vault.git("add -A");
    vault.git("commit -qm by-hand");
}

/// Runs git with arguments that may hold spaces, whatever comes of it.
pub fn try_git<A: AsRef<OsStr>>(vault: &Sandbox, arguments: impl IntoIterator<Item = A>) -> Output {
    let mut command = vault.isolated("git");
    command.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
    command.args(arguments).current_dir(&vault.root).output().unwrap()
}

/// A bare repository, and clones of it that nobody has set up.
pub fn clones<const N: usize>(files: &[(&str, &str)]) -> (Sandbox, [Sandbox; N]) {
    let (first, remote) = (committed(files), Sandbox::bare(&[]));
    clone_into(&remote, &first.root, "--bare");
    let clones = std::array::from_fn(|_| clone_of(&remote, "-q"));
    (remote, clones)
}

pub fn clone_of(remote: &Sandbox, option: &str) -> Sandbox {
    let vault = Sandbox::bare(&[]);
    clone_into(&vault, &remote.root, option);
    vault
}

fn clone_into(vault: &Sandbox, source: &Path, option: &str) {
    let output = try_git(vault, ["clone".as_ref(), option.as_ref(), source.as_os_str(), ".".as_ref()]);
    assert!(output.status.success(), "{output:?}");
}

/// Runs a command of ours, and gives its output or its complaint.
pub fn notefold(vault: &Sandbox, command: &str) -> Result<String, String> {
    let output = vault.isolated(BINARY).args(command.split(' ')).arg("--vault").arg(&vault.root).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[track_caller]
pub fn sync(vault: &Sandbox) -> String {
    notefold(vault, "sync").unwrap()
}

#[track_caller]
pub fn sync_is_refused(vault: &Sandbox, words: &[&str]) {
    let complaint = notefold(vault, "sync").unwrap_err();
    assert!(words.iter().all(|word| complaint.contains(word)), "{complaint}");
}

#[cfg(unix)]
pub fn script(vault: &Sandbox, path: &str, lines: &str) {
    vault.write(path, format!("#!/bin/sh\n{lines}\n"));
    vault.chmod(path, 0o755);
}

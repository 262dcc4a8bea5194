//! Reads files as git has stored them.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use super::{Repository, items, not_started};
use crate::error::{Kind, Result};
use crate::path::VaultPath;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct StoredFile {
    pub path: VaultPath,
    pub blob: String,
}

/// One git process that answers for any number of files.
pub struct Blobs {
    child: Child,
    answers: BufReader<ChildStdout>,
}

/// Not a link, a folder or a submodule.
pub(super) fn is_regular(mode: &str) -> bool {
    mode.starts_with("100")
}

impl Repository {
    /// The regular files at or below `path` in a commit. None if there is no such commit yet.
    pub fn files(&self, commit: &str, path: &VaultPath) -> Vec<StoredFile> {
        let listing = self.reading(&["ls-tree", "-r", "-z", commit, "--", &self.pathspec(path)]).run();
        let file = |item: &[u8]| {
            let (facts, path) = str::from_utf8(item).ok()?.split_once('\t')?;
            let blob = facts.rsplit(' ').next().filter(|_| is_regular(facts))?;
            Some(StoredFile { path: self.in_vault(path.as_bytes())?, blob: blob.into() })
        };
        items(&listing.unwrap_or_default()).filter_map(file).collect()
    }

    pub fn blobs(&self) -> Result<Blobs> {
        let mut call = self.reading(&["cat-file", "--batch"]);
        let mut child = call.command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(not_started)?;
        let answers = child.stdout.take().ok_or_else(|| Kind::Io.because("Git has no output."))?;
        Ok(Blobs { child, answers: BufReader::new(answers) })
    }

    /// Whether git stores this file with LF line ends, whichever it has on disk.
    pub fn stores_lf(&self, path: &VaultPath) -> bool {
        let path = format!("./{}{path}", self.prefix);
        let answer = self.reading(&["check-attr", "-z", "text", "eol", "--", &path]).run().unwrap_or_default();
        match items(&answer).skip(2).step_by(3).collect::<Vec<_>>()[..] {
            [b"unset", _] => false,
            [b"unspecified", b"unspecified"] => self
                .setting("core.autocrlf")
                .is_some_and(|value| !["false", "no", "off", "0"].contains(&value.to_lowercase().as_str())),
            [_, _] => true,
            _ => false,
        }
    }
}

impl Blobs {
    /// `None` for one that is missing or over `limit` bytes.
    pub fn read(&mut self, blob: &str, limit: usize) -> Option<Vec<u8>> {
        self.child.stdin.as_mut()?.write_all(format!("{blob}\n").as_bytes()).ok()?;
        let mut header = String::new();
        self.answers.read_line(&mut header).ok()?;
        let size: u64 = header.split_whitespace().nth(2)?.parse().ok()?;
        let mut answer = self.answers.by_ref().take(size + 1);
        if size > limit as u64 {
            return std::io::copy(&mut answer, &mut std::io::sink()).ok().and(None);
        }
        let mut bytes = vec![0; size as usize + 1];
        answer.read_exact(&mut bytes).ok()?;
        bytes.pop();
        Some(bytes)
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        // Its input is closed first, which ends it.
        let _ = self.child.wait();
    }
}

//! The file of tokens. It holds each one's name, rights and digest, and never a token itself.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::secret::{self, Digest};
use crate::error::{Error, Kind, Result, refuse};
use crate::path::VaultPath;
use crate::spelling::{quoted, suggestion};
use crate::vault::Access;
use crate::whole_file::{self, Readers};

/// Lets a secret scanner, or a person, tell what a stray token is for.
const PREFIX: &str = "notefold_";
const MAX_NAME_CHARS: usize = 64;

/// An unknown key is an error, since it may be a misspelt or a newer restriction.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Token {
    pub name: String,
    pub created: Timestamp,
    pub read_only: bool,
    /// Folders that confine its writes. None at all means anywhere.
    pub writable: Vec<VaultPath>,
    pub(super) sha256: Digest,
}

impl Token {
    /// What both the token and the server allow.
    pub(super) fn access_within(&self, server: &Access) -> Access {
        fn inside<'a>(folders: &'a [VaultPath], others: &'a [VaultPath]) -> impl Iterator<Item = &'a VaultPath> {
            folders.iter().filter(|folder| others.is_empty() || others.iter().any(|other| folder.is_within(other)))
        }
        let shared = inside(&self.writable, &server.writable).chain(inside(&server.writable, &self.writable));
        let writable: Vec<_> = shared.cloned().collect::<indexmap::IndexSet<_>>().into_iter().collect();
        let has_nowhere = writable.is_empty() && !self.writable.is_empty();
        Access { read_only: server.read_only || self.read_only || has_nowhere, writable, ..server.clone() }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    tokens: Vec<Token>,
}

#[derive(Debug, Clone)]
pub struct TokenFile(PathBuf);

impl TokenFile {
    pub fn at(path: PathBuf) -> TokenFile {
        TokenFile(path)
    }

    pub fn in_config_folder() -> Result<TokenFile> {
        let folders = etcetera::choose_base_strategy()
            .map_err(|_| Kind::Io.because("There is no home folder to keep tokens in. Give --tokens FILE."))?;
        Ok(TokenFile(folders.config_dir().join("notefold").join("tokens.json")))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn list(&self) -> Result<Vec<Token>> {
        self.parse(&self.read()?)
    }

    /// Returns the new token, which cannot be had again.
    pub fn add(&self, name: &str, read_only: bool, writable: Vec<VaultPath>) -> Result<String> {
        let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || " ._-@".contains(letter));
        if !is_plain || name.trim() != name || !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
            refuse!(
                InvalidArgument,
                "A token's name has 1 to {MAX_NAME_CHARS} letters, digits, spaces or any of . _ - @, such as work-laptop."
            );
        }
        let secret = format!("{PREFIX}{}", secret::random()?);
        self.change(|tokens| {
            if tokens.iter().any(|token| token.name == name) {
                refuse!(Conflict, "There is already a token {}. Revoke it first, or take another name.", quoted(name));
            }
            let created = Timestamp::now().round(jiff::Unit::Second).unwrap_or_default();
            tokens.push(Token { name: name.into(), created, read_only, writable, sha256: Digest::of(&secret) });
            Ok(())
        })?;
        Ok(secret)
    }

    pub fn revoke(&self, name: &str) -> Result<()> {
        self.change(|tokens| {
            if tokens.extract_if(.., |token| token.name == name).count() == 0 {
                let hint = suggestion(name, tokens.iter().map(|token| token.name.as_str()));
                refuse!(NotFound, "There is no token {} in {}.{hint}", quoted(name), self.0.display());
            }
            Ok(())
        })
    }

    /// A missing file is an empty one.
    pub(super) fn read(&self) -> Result<Vec<u8>> {
        match fs::read(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            read => read.map_err(|error| Error::io(format_args!("read the tokens in {}", self.0.display()), &error)),
        }
    }

    pub(super) fn parse(&self, bytes: &[u8]) -> Result<Vec<Token>> {
        if bytes.trim_ascii().is_empty() {
            return Ok(Vec::new());
        }
        serde_json::from_slice(bytes).map(|contents: Contents| contents.tokens).map_err(|cause| {
            let path = self.0.display();
            Kind::Unreadable.because(format!("{path} is not a file of tokens: {cause}. Mend it, or move it away."))
        })
    }

    /// Under a lock, so that an `add` cannot bring back a token that is being revoked.
    fn change(&self, edit: impl FnOnce(&mut Vec<Token>) -> Result<()>) -> Result<()> {
        let failed = |error| Error::io(format_args!("write the tokens in {}", self.0.display()), &error);
        // A symlink is followed, not replaced.
        let path = self.0.canonicalize().or_else(|_| std::path::absolute(&self.0)).map_err(failed)?;
        let folder = path.parent().unwrap_or(&path);
        self.list()?;
        let _lock = lock(folder, &path.with_added_extension("lock")).map_err(failed)?;
        let mut tokens = self.list()?;
        edit(&mut tokens)?;
        let text = serde_json::to_string_pretty(&Contents { tokens }).map_err(|error| failed(error.into()))? + "\n";
        whole_file::replace(&path, text.as_bytes(), Readers::Owner).map_err(failed)
    }
}

fn lock(folder: &Path, path: &Path) -> io::Result<File> {
    whole_file::private_folders().recursive(true).create(folder)?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.write(true).create(true).open(path)?;
    file.lock()?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_never_wider_than_its_server() {
        let folders = |names: &str| names.split_whitespace().map(|name| VaultPath::parse(name).unwrap()).collect();
        for (token, server, expected) in [
            ("", "", Some("")),
            ("a", "", Some("a")),
            ("", "a", Some("a")),
            ("a", "a", Some("a")),
            ("a/b c", "a", Some("a/b")),
            ("a", "a/b c", Some("a/b")),
            ("/", "a", Some("a")),
            ("a", "b", None),
            ("ab", "a", None),
        ] {
            let (name, created, sha256) = (String::new(), Timestamp::UNIX_EPOCH, Digest::of(""));
            let token = Token { name, created, read_only: false, writable: folders(token), sha256 };
            let access = token.access_within(&Access { writable: folders(server), ..Access::default() });
            let writable = (!access.read_only).then_some(access.writable);
            assert_eq!(writable, expected.map(folders), "{:?} within {server:?}", token.writable);
        }
    }
}

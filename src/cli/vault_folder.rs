//! Which folder is the vault.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::error::{Error, Kind, Result, refuse};
use crate::schema::{self, Schema};
use crate::spelling::listed;

/// The folder that was named, or else `~/notefold`. Clients start servers without a shell, so `~` is expanded here.
pub(super) fn named_or_default(named: Option<&OsStr>) -> Result<PathBuf> {
    let path = Path::new(named.filter(|named| !named.is_empty()).unwrap_or("~/notefold".as_ref()));
    let path = match path.strip_prefix("~") {
        Ok(rest) => std::env::home_dir()
            .ok_or_else(|| Kind::Io.because("There is no home folder. Give --vault a full path."))?
            .join(rest),
        Err(_) => path.to_owned(),
    };
    let absolute =
        std::path::absolute(&path).map_err(|error| Error::io(format_args!("find {}", path.display()), &error))?;
    Ok(absolute.components().collect())
}

/// For a person, whose current folder says which vault is meant. A server's does not: clients start it anywhere.
pub(super) fn named_or_nearby(named: Option<&OsStr>) -> Result<PathBuf> {
    let found = match (named, std::env::current_dir()) {
        (None, Ok(here)) => nearby(&here)?,
        _ => None,
    };
    found.map_or_else(|| named_or_default(named), Ok)
}

fn nearby(here: &Path) -> Result<Option<PathBuf>> {
    if let Some(around) = here.ancestors().find(|folder| is_vault(folder)) {
        return Ok(Some(around.into()));
    }
    let Some(repository) = here.ancestors().find(|folder| folder.join(".git").exists()) else { return Ok(None) };
    let entries = std::fs::read_dir(repository).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path());
    let mut vaults: Vec<PathBuf> = folders.filter(|folder| is_vault(folder)).collect();
    if vaults.len() > 1 {
        vaults.sort();
        let names = listed(vaults.iter().map(|vault| vault.to_string_lossy()));
        refuse!(Ambiguous, "This repository has several vaults: {names}. Choose one with --vault.");
    }
    Ok(vaults.pop())
}

/// Other programs have a `schema.toml` too. One of ours that is broken still marks its vault.
fn is_vault(folder: &Path) -> bool {
    let file = folder.join(schema::FILE_NAME);
    let names_dimensions = |bytes: &[u8]| memchr::memmem::find(bytes, b"[dimensions").is_some();
    file.symlink_metadata().is_ok_and(|facts| facts.is_file())
        && std::fs::read(file).is_ok_and(|bytes| names_dimensions(&bytes) || Schema::from_bytes(&bytes).is_ok())
}

//! Which folder is the vault.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::error::{Error, Kind, Result};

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

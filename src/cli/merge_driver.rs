//! `notefold merge-driver`, which git runs on temporary copies of a file.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;

use super::terminal;
use crate::error::{Error, Result};
use crate::three_way::Sides;
use crate::vault::merge_file;

/// Git takes any status up to 128 for a conflict that has been written out, and stops the merge at a higher one.
const FAILED: u8 = 255;

#[derive(Args)]
pub(super) struct MergeDriver {
    /// The version that both sides started from (git's %O)
    base: PathBuf,
    /// Our version, which the result replaces (%A)
    ours: PathBuf,
    /// Their version (%B)
    theirs: PathBuf,
    /// Where the file belongs, to tell a note from schema.toml and to find its vocabulary (%P)
    path: Option<PathBuf>,
}

impl MergeDriver {
    pub fn run(self) -> ExitCode {
        self.merge().map_or_else(
            |error| {
                terminal::remark(format!("notefold: {error}"));
                ExitCode::from(FAILED)
            },
            |clashes| u8::from(clashes).into(),
        )
    }

    fn merge(&self) -> Result<bool> {
        let failed = |doing: &str, path: &Path, error| Error::io(format_args!("{doing} {}", path.display()), &error);
        let read = |path: &Path| fs::read(path).map_err(|error| failed("read", path, error));
        let files = Sides { base: read(&self.base)?, ours: read(&self.ours)?, theirs: read(&self.theirs)? };
        let path = self.path.as_ref().unwrap_or(&self.ours);
        let path = std::path::absolute(path).map_err(|error| failed("find", path, error))?;
        let merged = merge_file(&path, files.map(Vec::as_slice));
        fs::write(&self.ours, merged.text).map_err(|error| failed("write", &self.ours, error))?;
        Ok(merged.clashes)
    }
}

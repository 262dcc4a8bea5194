//! A throwaway vault and home folder, so that no server sees the user's files or another's cache.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use tempfile::TempDir;
use walkdir::WalkDir;

pub struct Scratch {
    pub vault: PathBuf,
    pub home: PathBuf,
    /// On the vault's file system, but outside what servers watch.
    pub beside: PathBuf,
    /// The top-level entries of the vault that no server made.
    given: HashSet<PathBuf>,
    _root: TempDir,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        // The default prefix starts with a dot, and servers skip hidden folders.
        let root = TempDir::with_prefix("notefold-bench-")?;
        let [vault, home, beside] = ["vault", "home", "beside"].map(|name| root.path().join(name));
        [&vault, &home, &beside].into_iter().try_for_each(fs::create_dir)?;
        Ok(Self { vault, home, beside, given: HashSet::new(), _root: root })
    }

    pub fn copy_of(source: &Path) -> Result<Self> {
        let mut scratch = Self::new()?;
        for path in visible_files(source)? {
            scratch.add(&path, &fs::read(source.join(&path))?)?;
        }
        // Otherwise the first timed sync would pay for the copy.
        #[cfg(unix)]
        rustix::fs::sync();
        Ok(scratch)
    }

    /// Dates the file in the past, as in a vault at rest: caches rightly distrust a new file.
    pub fn add(&mut self, path: &str, bytes: &[u8]) -> Result<()> {
        let target = self.vault.join(path);
        fs::create_dir_all(target.parent().context("a file needs a folder")?)?;
        let mut file = File::create(&target)?;
        file.write_all(bytes)?;
        let age = 86_400 + xxhash_rust::xxh3::xxh3_64(path.as_bytes()) % (365 * 86_400);
        file.set_modified(SystemTime::now() - Duration::from_secs(age))?;
        self.given.extend(path.split('/').next().map(|top| self.vault.join(top)));
        Ok(())
    }

    /// Removes what a server has kept in the home folder or at the top of the vault.
    pub fn forget_caches(&self) -> Result<()> {
        for entry in fs::read_dir(&self.vault)?.chain(fs::read_dir(&self.home)?) {
            match entry?.path() {
                path if self.given.contains(&path) => {}
                path if path.is_dir() => fs::remove_dir_all(path)?,
                path => fs::remove_file(path)?,
            }
        }
        Ok(())
    }
}

/// The files below `root` in a fixed order, as relative paths with `/`.
pub fn visible_files(root: &Path) -> Result<Vec<String>> {
    let walk = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    let mut paths = Vec::new();
    for entry in walk.filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with('.') && name != "node_modules"
    }) {
        let entry = entry?;
        if entry.file_type().is_file()
            && let Some(path) = entry.path().strip_prefix(root)?.to_str()
        {
            paths.push(path.replace(std::path::MAIN_SEPARATOR, "/"));
        }
    }
    Ok(paths)
}

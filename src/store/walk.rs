//! Lists what is at and below a path, leaving out what a vault skips.

use std::fs::{self, DirEntry, FileType};
use std::io;
use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;

use super::{OWN_FOLDER, Stat, Store};
use crate::error::{Error, Problem, Result, refuse};
use crate::note::{Audience, Source};
use crate::path::VaultPath;
use crate::spelling::quoted;

pub const IGNORE_FILE: VaultPath = VaultPath::fixed(".notefoldignore");
const CACHE_TAG: &str = "CACHEDIR.TAG";

/// What is neither read, watched nor written.
#[derive(Default)]
pub struct Skips {
    listed: Option<Gitignore>,
    pub problems: Vec<Problem>,
    /// Changes with the list.
    pub digest: u64,
}

#[derive(Debug)]
pub enum Found {
    Folder,
    Note(Stat),
    /// Any other file, which a link may point to.
    Attachment,
    /// Something that should be a note or a folder of notes, and why it is not.
    Stray(String),
}

impl Skips {
    fn skips(&self, path: &VaultPath, is_folder: bool) -> bool {
        let name = path.name();
        name.starts_with('.')
            || name.eq_ignore_ascii_case("node_modules")
            || self.listed.as_ref().is_some_and(|listed| listed.matched(path.as_str(), is_folder).is_ignore())
    }

    /// The path to look at for a hint: a file that decides what is skipped stands for its folder.
    pub fn scope_of(hint: VaultPath) -> VaultPath {
        if hint == IGNORE_FILE || hint.name() == CACHE_TAG { hint.folder() } else { hint }
    }
}

pub struct Survey<'a> {
    pub store: &'a Store,
    pub skips: &'a Skips,
    /// Called for each folder before it is listed.
    pub entering: &'a (dyn Fn(&VaultPath, &Path) + Sync),
}

impl Survey<'_> {
    /// The folder above `path` must be part of the vault.
    pub fn at(&self, path: &VaultPath) -> Result<Vec<(VaultPath, Found)>> {
        let on_disk = self.store.on_disk(path);
        if path.is_root() {
            return self
                .folder(path, &on_disk)
                .map_err(|error| Error::io(format_args!("list the vault {}", on_disk.display()), &error));
        }
        // Where letter case does not matter, a file also answers to the name that it had before a rename.
        let is_renamed = || on_disk.canonicalize().is_ok_and(|real| real.file_name() != on_disk.file_name());
        Ok(match on_disk.symlink_metadata().inspect_err(|error| self.store.note_failure(error)) {
            Ok(metadata) if cfg!(not(target_os = "linux")) && !metadata.is_symlink() && is_renamed() => Vec::new(),
            Ok(metadata) => self.item(path.clone(), metadata.file_type(), || Ok(metadata)),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && path.is_note() => {
                vec![(path.clone(), Found::Note(Stat::default()))]
            }
            Err(_) => Vec::new(),
        })
    }

    fn folder(&self, path: &VaultPath, on_disk: &Path) -> io::Result<Vec<(VaultPath, Found)>> {
        // A tagged folder is watched too, for the day its tag goes.
        (self.entering)(path, on_disk);
        let entries: Vec<DirEntry> =
            fs::read_dir(on_disk).and_then(Iterator::collect).inspect_err(|error| self.store.note_failure(error))?;
        if !path.is_root() && entries.iter().any(|entry| entry.file_name() == CACHE_TAG) {
            return Ok(Vec::new());
        }
        let mut found: Vec<_> = entries.par_iter().flat_map_iter(|entry| self.entry(path, entry)).collect();
        found.push((path.clone(), Found::Folder));
        Ok(found)
    }

    fn entry(&self, folder: &VaultPath, entry: &DirEntry) -> Vec<(VaultPath, Found)> {
        let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { return Vec::new() };
        let path = folder.join(&name.to_string_lossy());
        if name.to_str().is_some() {
            self.item(path, kind, || entry.metadata())
        } else if (kind.is_dir() || path.is_note()) && !self.skips.skips(&path, kind.is_dir()) {
            vec![(path, Found::Stray("Its name is not UTF-8, so it is not read. Rename it.".into()))]
        } else {
            Vec::new()
        }
    }

    fn item(
        &self,
        path: VaultPath,
        kind: FileType,
        metadata: impl FnOnce() -> io::Result<fs::Metadata>,
    ) -> Vec<(VaultPath, Found)> {
        let is_own_link = kind.is_symlink() && (path == OWN_FOLDER || path == IGNORE_FILE);
        let found = match () {
            () if !is_own_link && self.skips.skips(&path, kind.is_dir()) => return Vec::new(),
            () if kind.is_symlink() => {
                Found::Stray("It is a symbolic link, which is not followed. Put the real file or folder here.".into())
            }
            () if kind.is_dir() => match self.folder(&path, &self.store.on_disk(&path)) {
                Ok(found) => return found,
                Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                    return Vec::new();
                }
                Err(error) => Found::Stray(Error::io("list this folder", &error).message),
            },
            () if !path.is_note() => Found::Attachment,
            () if kind.is_file() => Found::Note(metadata().map(|metadata| Stat::of(&metadata)).unwrap_or_default()),
            () => Found::Stray("It is not a regular file, so it is not read.".into()),
        };
        vec![(path, found)]
    }
}

impl Store {
    /// A list that is there and cannot be read stops the vault, since it may be what keeps notes from clients.
    pub fn read_skips(&self) -> Result<Skips> {
        self.check_no_symlink(&IGNORE_FILE)?;
        let source = match self.read(&IGNORE_FILE) {
            Ok(contents) => Source::decode(contents.bytes, Audience::Owner),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Skips::default()),
            Err(error) => return Err(Error::io(format_args!("read {IGNORE_FILE}"), &error)),
        };
        let mut builder = GitignoreBuilder::new(".");
        let mut problems = Vec::new();
        for (line, pattern) in (1..).zip(source.text().lines()) {
            if let Err(error) = builder.add_line(None, pattern) {
                problems.push(Problem::new(line, format!("This pattern skips nothing: {error}.")));
            }
        }
        let listed =
            builder.build().map_err(|error| Error::io(format_args!("read {IGNORE_FILE}"), &io::Error::other(error)))?;
        Ok(Skips { listed: Some(listed), problems, digest: xxhash_rust::xxh3::xxh3_64(source.text().as_bytes()) })
    }

    /// Refuses a place for a note that the vault would skip, or that cannot be one.
    pub fn check_place(&self, path: &VaultPath, skips: &Skips) -> Result<()> {
        self.check_no_symlink(path)?;
        for step in path.steps() {
            let (is_folder, on_disk) = (step != *path, self.on_disk(&step));
            if skips.skips(&step, is_folder) || on_disk.join(CACHE_TAG).exists() {
                refuse!(
                    Forbidden,
                    "{} is skipped in this vault, so no note can go there. Choose another place.",
                    quoted(step.as_str())
                );
            }
            if is_folder && on_disk.metadata().is_ok_and(|metadata| !metadata.is_dir()) {
                refuse!(InvalidArgument, "{} is a file, not a folder. Choose another place.", quoted(step.as_str()));
            }
        }
        Ok(())
    }
}

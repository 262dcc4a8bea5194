//! Keeps a folder in step with some notes. Its manifest says which files are ours, and no other is ever touched.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::is_inside;
use crate::error::{Error, Kind, Result, refuse};
use crate::path::VaultPath;
use crate::progress::Progress;
use crate::schema;
use crate::vault::{Gathered, Remark};
use crate::whole_file::{self, digest, digest_of};

const MANIFEST: &str = ".notefold-export.json";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Manifest {
    /// The digest of what was written. While a file is being replaced it has two, so that either counts after a crash.
    files: BTreeMap<VaultPath, BTreeSet<String>>,
}

#[derive(Debug, Default, Serialize)]
pub struct FolderExport {
    pub written: Vec<VaultPath>,
    pub removed: Vec<VaultPath>,
    pub unchanged: usize,
    /// Files that someone else has written or changed.
    pub left_alone: Vec<Remark>,
    /// What could not be read or written.
    pub left_out: Vec<Remark>,
}

/// A file that the folder should have.
struct Wanted<'a> {
    path: VaultPath,
    original: PathBuf,
    /// `None` to copy the original.
    bytes: Option<&'a [u8]>,
    digest: String,
}

impl Manifest {
    fn read(file: &Path) -> Result<Manifest> {
        match fs::read(file) {
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|error| {
                Kind::Unreadable.because(format!(
                    "{} is damaged: {error}. Delete it, and every file in the folder will be left as it is.",
                    file.display()
                ))
            }),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Manifest::default()),
            Err(error) => Err(Error::io(format_args!("read {}", file.display()), &error)),
        }
    }

    fn write(&self, file: &Path) -> Result<()> {
        let written = serde_json::to_vec_pretty(self)
            .map_err(io::Error::from)
            .and_then(|bytes| whole_file::replace(file, &bytes, whole_file::Readers::Usual));
        written.map_err(|error| Error::io(format_args!("write {}", file.display()), &error))
    }

    fn has(&self, path: &VaultPath, digest: &str) -> bool {
        self.files.get(path).is_some_and(|digests| digests.contains(digest))
    }
}

impl Wanted<'_> {
    fn write(&self, target: &Path) -> io::Result<()> {
        let metadata = self.original.metadata()?;
        whole_file::put(&self.path.on_disk(target), Some(metadata.permissions()), |file| {
            match self.bytes {
                Some(bytes) => file.write_all(bytes)?,
                None => drop(io::copy(&mut File::open(&self.original)?, file)?),
            }
            // A file system that cannot hold a time should not cost the note.
            let _ = metadata.modified().and_then(|time| file.set_modified(time));
            Ok(())
        })
    }
}

/// The digest of what is at a path, or `None` if nothing is.
fn found_at(target: &Path, path: &VaultPath) -> Result<Option<String>> {
    if let Some(link) = path.steps().find(|step| step.on_disk(target).is_symlink()) {
        refuse!(Forbidden, "{link} is a symbolic link, which is not followed.");
    }
    match digest_of(&path.on_disk(target)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        found => found.map(Some).map_err(|error| Error::io("read what is there", &error)),
    }
}

fn wanted_files<'a>(gathered: &'a Gathered, vault: &Path, left_out: &mut Vec<Remark>) -> Vec<Wanted<'a>> {
    let notes = gathered.notes.iter().map(|note| (note.view.path.clone(), Some(note.bytes.as_slice())));
    let mut copies = gathered.attachments.clone();
    copies.extend(gathered.has_own_schema.then_some(VaultPath::fixed(schema::FILE_NAME)));
    let files = notes.chain(copies.into_iter().map(|path| (path, None))).filter_map(|(path, bytes)| {
        let original = path.on_disk(vault);
        let digest = bytes.map_or_else(|| digest_of(&original), digest);
        let digest =
            digest.map_err(|error| left_out.push(Remark::new(&path, Error::io("read the file", &error).message)));
        Some(Wanted { path, original, bytes, digest: digest.ok()? })
    });
    files.collect()
}

/// `vault` is the folder that the notes were gathered from.
pub fn export_folder(
    gathered: &Gathered,
    vault: &Path,
    target: &Path,
    dry_run: bool,
    progress: &Progress,
) -> Result<FolderExport> {
    if is_inside(vault, target) {
        refuse!(InvalidArgument, "{} holds the vault. Export to a folder of its own.", target.display());
    }
    if target.exists() && !target.is_dir() {
        refuse!(InvalidArgument, "{} is a file. Give a folder, or a name that ends in .json or .md.", target.display());
    }
    let file = target.join(MANIFEST);
    let before = Manifest::read(&file)?;
    let mut report = FolderExport { left_out: gathered.unread.clone(), ..FolderExport::default() };
    let wanted = wanted_files(gathered, vault, &mut report.left_out);
    let mut after = before.clone();

    // Removals come first: where letter case does not matter, `Plan.md` must not meet the `plan.md` that it was.
    let staying =
        wanted.iter().map(|file| file.path.as_str()).chain(report.left_out.iter().map(|remark| &*remark.about));
    let staying: BTreeSet<String> = staying.map(str::to_owned).collect();
    let strays: BTreeMap<&str, &Remark> = gathered.strays.iter().map(|stray| (&*stray.about, stray)).collect();
    for path in before.files.keys().filter(|path| !staying.contains(path.as_str())) {
        // In a folder that cannot be listed, a note has not gone, and this may be its last readable copy.
        if let Some(stray) = path.steps().find_map(|step| strays.get(step.as_str())) {
            report
                .left_out
                .push(Remark::new(path, format!("The earlier copy stays. {}: {}", stray.about, stray.message)));
            continue;
        }
        match found_at(target, path) {
            Ok(None) => drop(after.files.remove(path)),
            Ok(Some(found)) if before.has(path, &found) => match if dry_run { Ok(()) } else { remove(target, path) } {
                Ok(()) => report.removed.extend(after.files.remove_entry(path).map(|(path, _)| path)),
                Err(error) => report.left_out.push(Remark::new(path, Error::io("remove the file", &error).message)),
            },
            Ok(Some(_)) => report.left_alone.push(Remark::new(path, "It is no longer exported, but was changed here.")),
            Err(error) => report.left_alone.push(Remark::new(path, error.message)),
        }
    }

    let mut due = Vec::new();
    for (file, found) in wanted.par_iter().map(|file| (file, found_at(target, &file.path))).collect::<Vec<_>>() {
        let cause = match found {
            Ok(Some(found)) if found == file.digest => {
                report.unchanged += 1;
                after.files.entry(file.path.clone()).and_modify(|digests| *digests = [found].into());
                continue;
            }
            Ok(found) if found.as_ref().is_none_or(|found| before.has(&file.path, found)) => {
                after.files.entry(file.path.clone()).or_default().insert(file.digest.clone());
                due.push(file);
                continue;
            }
            Ok(_) if before.files.contains_key(&file.path) => "It was changed here after the last export.".into(),
            Ok(_) => "It was not written by an export.".into(),
            Err(error) => error.message,
        };
        report.left_alone.push(Remark::new(&file.path, cause));
    }
    if dry_run {
        report.written = due.iter().map(|file| file.path.clone()).collect();
        return Ok(report);
    }
    if !due.is_empty() {
        after.write(&file)?;
    }
    progress.start("Writing files", due.len());
    for wanted in due {
        progress.advance();
        // Another look, for an edit in the meantime and for two names that this drive does not tell apart.
        let is_ours = found_at(target, &wanted.path)
            .is_ok_and(|found| found.is_none_or(|found| before.has(&wanted.path, &found)));
        match is_ours.then(|| wanted.write(target)) {
            Some(Ok(())) => {
                after.files.insert(wanted.path.clone(), [wanted.digest.clone()].into());
                report.written.push(wanted.path.clone());
            }
            Some(Err(error)) => {
                report.left_out.push(Remark::new(&wanted.path, Error::io("write the file", &error).message))
            }
            None => report.left_alone.push(Remark::new(&wanted.path, "Another file has taken its place.")),
        }
    }
    if after != before || !report.written.is_empty() {
        after.write(&file)?;
    }
    Ok(report)
}

/// Also removes the folders that this leaves empty.
fn remove(target: &Path, path: &VaultPath) -> io::Result<()> {
    fs::remove_file(path.on_disk(target))?;
    let folders: Vec<VaultPath> = path.folder().steps().collect();
    let _ = folders.iter().rev().try_for_each(|folder| fs::remove_dir(folder.on_disk(target)));
    Ok(())
}

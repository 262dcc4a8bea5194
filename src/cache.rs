//! The user's cache folder. Everything in it can be deleted at any time, and is checked before it is believed.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use xxhash_rust::xxh3::xxh3_64;

/// Notefold's part of the user's cache folder, made if it is missing.
pub fn base() -> io::Result<PathBuf> {
    private_folder(etcetera::choose_base_strategy().map_err(io::Error::other)?.cache_dir().join("notefold"))
}

/// One vault's own folder, made if it is missing.
pub fn folder_for(root: &Path) -> io::Result<PathBuf> {
    private_folder(base()?.join(name_for(root)?))
}

/// A file name that stands for one vault.
pub fn name_for(root: &Path) -> io::Result<String> {
    Ok(format!("{:016x}", xxh3_64(root.canonicalize()?.as_os_str().as_encoded_bytes())))
}

fn private_folder(path: PathBuf) -> io::Result<PathBuf> {
    crate::whole_file::private_folders().recursive(true).create(&path)?;
    Ok(path)
}

/// Files that are written whole and never changed, so that any number of processes can share them.
///
/// Each has a generation in its name. One of another generation may be read, and must not be kept.
pub struct Snapshots(PathBuf);

impl Snapshots {
    pub fn of(root: &Path) -> io::Result<Snapshots> {
        private_folder(folder_for(root)?.join("index")).map(Snapshots)
    }

    fn files(&self) -> impl Iterator<Item = (String, PathBuf)> {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
    }

    fn path(&self, name: &str, generation: u64) -> PathBuf {
        self.0.join(format!("{name}-{generation:016x}"))
    }

    pub fn has(&self, name: &str, generation: u64) -> bool {
        self.path(name, generation).exists()
    }

    /// Of any generation. It stays readable after it has been discarded.
    pub fn open(&self, name: &str) -> Option<File> {
        self.files().find(|(file, _)| file.starts_with(name)).and_then(|(_, path)| File::open(path).ok())
    }

    /// Not synced: a snapshot that a crash has torn fails its checksum.
    pub fn write(
        &self,
        name: &str,
        generation: u64,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let suffix = format!("-{generation:016x}");
        let file = tempfile::Builder::new().suffix(&suffix).tempfile_in(private_folder(self.0.clone())?)?;
        let mut out = BufWriter::with_capacity(256 << 10, file);
        write(&mut out)?;
        out.into_inner()?.persist(self.path(name, generation))?;
        Ok(())
    }

    /// Also takes what a killed process left half written.
    pub fn discard_all_but(&self, generation: Option<u64>) {
        let is_kept = |name: &str| generation.is_some_and(|generation| name.ends_with(&format!("-{generation:016x}")));
        let is_abandoned = |path: &Path| {
            path.metadata()
                .and_then(|metadata| metadata.modified())
                .is_ok_and(|time| time.elapsed().is_ok_and(|age| age.as_secs() > 600))
        };
        for (_, path) in
            self.files().filter(|(name, path)| !is_kept(name) || name.starts_with('.') && is_abandoned(path))
        {
            if let Err(error) = fs::remove_file(path).or_else(crate::whole_file::already_gone) {
                tracing::warn!("could not delete an outdated cache file: {error}");
            }
        }
    }
}

pub fn read_all(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map(|_| bytes)
}

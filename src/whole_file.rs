//! Whole files and their folders, with no rule about notes: hashed, replaced in one step, and synced.

use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use xxhash_rust::xxh3::Xxh3;

/// Equal for equal bytes. It is stored in the manifests of exports, so it may not change.
pub fn digest(mut bytes: impl BufRead) -> io::Result<String> {
    let mut hash = Xxh3::new();
    loop {
        let length = bytes.fill_buf().inspect(|piece| hash.update(piece))?.len();
        if length == 0 {
            return Ok(format!("{:032x}", hash.digest128()));
        }
        bytes.consume(length);
    }
}

/// Fails for anything but a regular file, since a pipe would never end and a link can lead anywhere.
pub fn digest_of(path: &Path) -> io::Result<String> {
    if !path.symlink_metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    digest(BufReader::with_capacity(64 << 10, File::open(path)?))
}

/// No reader sees part of the file. Missing folders are made. Without `permissions`, it gets those of any new file.
pub fn put(
    path: &Path,
    permissions: Option<Permissions>,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(permissions.clone().unwrap_or_else(|| std::os::unix::fs::PermissionsExt::from_mode(0o666)));
    let mut staged = builder.prefix(".notefold-").tempfile_in(folder)?;
    fill(staged.as_file_mut())?;
    if let Some(permissions) = permissions.filter(|_| cfg!(unix)) {
        staged.as_file().set_permissions(permissions)?;
    }
    staged.persist(path).map(drop).map_err(|error| error.error)
}

/// Who may read a new file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Readers {
    Usual,
    Owner,
}

/// Durable. A file that is there keeps its owner and permissions, and a link to it stays a link.
pub fn replace(path: &Path, bytes: &[u8], readers: Readers) -> io::Result<()> {
    let real = if path.is_symlink() { path.canonicalize()? } else { std::path::absolute(path)? };
    let old = match real.metadata() {
        Ok(metadata) if !metadata.is_file() => return Err(io::Error::other("it is not a regular file")),
        Ok(metadata) if metadata.permissions().readonly() => return Err(io::ErrorKind::PermissionDenied.into()),
        found => found.ok(),
    };
    #[cfg(unix)]
    let private = Some(std::os::unix::fs::PermissionsExt::from_mode(0o600));
    #[cfg(not(unix))]
    let private = None;
    put(
        &real,
        old.as_ref().map(fs::Metadata::permissions).or(private.filter(|_| readers == Readers::Owner)),
        |file| {
            // Only root may give a file away, and then it matters: a service must still be able to read its tokens.
            #[cfg(unix)]
            if let Some(old) = &old {
                use std::os::unix::fs::{MetadataExt, fchown};
                let _ = fchown(&*file, Some(old.uid()), Some(old.gid()));
            }
            io::Write::write_all(file, bytes).and_then(|()| file.sync_all())
        },
    )?;
    real.parent().map_or(Ok(()), sync_folder)
}

/// Windows cannot open a folder to sync it; NTFS journals renames by itself.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(windows) {
        return Ok(());
    }
    match File::open(folder)?.sync_all() {
        Err(error) if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) => Ok(()),
        result => result,
    }
}

/// Makes folders that only their owner can look into.
pub fn private_folders() -> fs::DirBuilder {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}

/// For `or_else`, where it is all the same whether the file was there.
pub fn already_gone(error: io::Error) -> io::Result<()> {
    if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) }
}

//! Files outside a vault, such as an export or a client's configuration: hashed, and replaced in one step.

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

/// Durable. A file that is there keeps its permissions, and a link to it stays a link.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let real = if path.is_symlink() { path.canonicalize()? } else { path.to_owned() };
    let permissions = match real.metadata() {
        Ok(metadata) if !metadata.is_file() => return Err(io::Error::other("it is not a regular file")),
        Ok(metadata) if metadata.permissions().readonly() => return Err(io::ErrorKind::PermissionDenied.into()),
        found => found.ok().map(|metadata| metadata.permissions()),
    };
    put(&real, permissions, |file| io::Write::write_all(file, bytes).and_then(|()| file.sync_all()))
}

/// For a removal, to which it is all the same whether there was something to remove.
pub fn unless_missing(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

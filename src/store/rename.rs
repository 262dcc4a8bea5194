//! The two renames that lose nothing, and what stands in for them where a system lacks them.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy)]
enum Mode {
    Exchange,
    NoReplace,
}

/// `None` where the system or the file system cannot do it.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn natively(from: &Path, to: &Path, mode: Mode) -> Option<io::Result<()>> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    use rustix::io::Errno;
    let flags = match mode {
        Mode::Exchange => RenameFlags::EXCHANGE,
        Mode::NoReplace => RenameFlags::NOREPLACE,
    };
    match renameat_with(CWD, from, CWD, to, flags) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => None,
        result => Some(result.map_err(io::Error::from)),
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn natively(_from: &Path, _to: &Path, _mode: Mode) -> Option<io::Result<()>> {
    None
}

/// Where the displaced file is for a moment during [`exchange_by_link`].
pub(super) fn aside(staged: &Path) -> PathBuf {
    staged.with_extension("aside")
}

pub(super) fn exchange(staged: &Path, target: &Path) -> io::Result<()> {
    natively(staged, target, Mode::Exchange).unwrap_or_else(|| exchange_by_link(staged, target))
}

/// The target is never missing or torn, but a save by rename between the first two steps goes unseen.
fn exchange_by_link(staged: &Path, target: &Path) -> io::Result<()> {
    let aside = aside(staged);
    fs::hard_link(target, &aside).or_else(|_| fs::copy(target, &aside).map(drop))?;
    fs::rename(staged, target)?;
    fs::rename(&aside, staged)
}

/// Fails with `AlreadyExists` rather than replace a file.
pub(super) fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    natively(from, to, Mode::NoReplace).unwrap_or_else(|| match to.symlink_metadata() {
        Ok(_) => Err(io::ErrorKind::AlreadyExists.into()),
        Err(_) => fs::rename(from, to),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_exchanges_keep_both_files() {
        for exchange in [exchange, exchange_by_link] {
            let folder = tempfile::tempdir().unwrap();
            let [staged, target] = ["staged", "target"].map(|name| folder.path().join(name));
            fs::write(&staged, "new").unwrap();
            fs::write(&target, "old").unwrap();
            exchange(&staged, &target).unwrap();
            assert_eq!([&staged, &target].map(|path| fs::read_to_string(path).unwrap()), ["old", "new"]);
            assert_eq!(rename_new(&staged, &target).unwrap_err().kind(), io::ErrorKind::AlreadyExists);
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
        }
    }
}

//! Reads one file without following a link, hanging on a pipe or taking more memory than a note may have.

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::note::{MAX_FRONTMATTER_BYTES, MAX_NOTE_BYTES};
use crate::path::VaultPath;

const SECOND: i64 = 1_000_000_000;

/// What the file system says of a file. Times are nanoseconds since 1970.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stat {
    pub size: u64,
    pub modified: i64,
    /// 0 where the file system does not say.
    pub(super) born: i64,
    changed: i64,
    pub(super) inode: u64,
    pub read_only: bool,
}

fn nanoseconds(time: SystemTime) -> i64 {
    Timestamp::try_from(time).map_or(0, |time| time.as_nanosecond().clamp(i64::MIN.into(), i64::MAX.into()) as i64)
}

impl Stat {
    pub(super) fn of(metadata: &Metadata) -> Stat {
        let modified = metadata.modified().map_or(0, nanoseconds);
        #[cfg(unix)]
        let (changed, inode) = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ctime().saturating_mul(SECOND).saturating_add(metadata.ctime_nsec()), metadata.ino())
        };
        #[cfg(not(unix))]
        let (changed, inode) = (modified, 0);
        let born = metadata.created().map_or(0, nanoseconds);
        Stat { size: metadata.len(), modified, born, changed, inode, read_only: metadata.permissions().readonly() }
    }

    /// For a file that is yet to be written, or was long ago.
    pub fn made_at(time: Timestamp) -> Stat {
        Stat { modified: time.as_nanosecond().try_into().unwrap_or_default(), ..Stat::default() }
    }

    pub(super) fn is_same_file(&self, other: &Stat) -> bool {
        self.inode == other.inode && self.born == other.born
    }

    pub fn modified_at(&self) -> Timestamp {
        Timestamp::from_nanosecond(self.modified.into()).unwrap_or_default()
    }

    /// A copied file can be younger than its text.
    pub fn created_at(&self) -> Timestamp {
        let born = if self.born == 0 { self.modified } else { self.born.min(self.modified) };
        Timestamp::from_nanosecond(born.into()).unwrap_or_default()
    }

    /// Whether a later save must give another stat. Within one tick of the file system's clock it need not.
    fn is_settled_at(&self, now: SystemTime) -> bool {
        let tick = if self.changed % (SECOND / 100) == 0 { 3 * SECOND } else { SECOND / 20 };
        nanoseconds(now).saturating_sub(self.changed) > tick
    }
}

pub struct Contents {
    /// Only the start of a file that is too large.
    pub bytes: Vec<u8>,
    pub too_large: bool,
    pub stat: Stat,
    /// While the stat stays the same, so do the bytes.
    pub settled: bool,
}

/// Options that open only the path itself, and at once.
pub(super) fn no_follow() -> OpenOptions {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut options = File::options();
    #[cfg(unix)]
    {
        use rustix::fs::OFlags;
        std::os::unix::fs::OpenOptionsExt::custom_flags(
            &mut options,
            (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32,
        );
    }
    options
}

/// Reading a file that a cloud drive has evicted would wait for the network.
fn is_evicted(_path: &Path) -> bool {
    #[cfg(target_os = "macos")]
    return _path
        .symlink_metadata()
        .is_ok_and(|metadata| std::os::macos::fs::MetadataExt::st_flags(&metadata) & 0x4000_0000 != 0);
    #[cfg(windows)]
    return _path
        .symlink_metadata()
        .is_ok_and(|metadata| std::os::windows::fs::MetadataExt::file_attributes(&metadata) & 0x0040_1000 != 0);
    #[cfg(not(any(target_os = "macos", windows)))]
    false
}

pub(super) fn read(path: &Path) -> io::Result<Contents> {
    if is_evicted(path) {
        return Err(io::Error::other("its cloud drive has not downloaded it"));
    }
    if cfg!(not(unix)) && path.is_symlink() {
        return Err(io::Error::other("it is a symbolic link"));
    }
    let now = SystemTime::now();
    let file = no_follow().read(true).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let stat = Stat::of(&metadata);
    let limit = if stat.size > MAX_NOTE_BYTES as u64 { 4 * MAX_FRONTMATTER_BYTES } else { MAX_NOTE_BYTES + 1 };
    let mut bytes = Vec::with_capacity(limit.min(stat.size as usize) + 1);
    file.take(limit as u64).read_to_end(&mut bytes)?;
    let too_large = stat.size.max(bytes.len() as u64) > MAX_NOTE_BYTES as u64;
    Ok(Contents { bytes, too_large, stat, settled: stat.is_settled_at(now) })
}

impl Store {
    /// The folders on the way must be known to be real ones.
    pub fn read(&self, path: &VaultPath) -> io::Result<Contents> {
        read(&self.on_disk(path)).inspect_err(|error| self.note_failure(error))
    }
}

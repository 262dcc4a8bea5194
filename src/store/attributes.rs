//! Makes a new file carry what the file that it replaces carried, as far as the system allows.

use std::fs::File;
use std::io;
use std::path::Path;

use super::read::no_follow;

/// A new, empty file with the mode, owner, extended attributes and creation time of `model`.
pub(super) fn create_like(path: &Path, model: Option<&File>) -> io::Result<File> {
    let file = no_follow().write(true).create_new(true).open(path)?;
    let Some(model) = model else { return Ok(file) };
    let metadata = model.metadata()?;
    // Some file systems have none of these, and only root may give a file away. Neither should stop a write.
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let ours = file.metadata()?;
        if (ours.uid(), ours.gid()) != (metadata.uid(), metadata.gid()) {
            let _ = fchown(&file, Some(metadata.uid()), Some(metadata.gid()))
                .or_else(|_| fchown(&file, None, Some(metadata.gid())));
        }
        if ours.mode() != metadata.mode() {
            file.set_permissions(metadata.permissions())?;
        }
    }
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    let _ = copy_extended(model, &file);
    #[cfg(any(target_os = "macos", windows))]
    {
        #[cfg(target_os = "macos")]
        use std::os::macos::fs::FileTimesExt;
        #[cfg(windows)]
        use std::os::windows::fs::FileTimesExt;
        let _ = metadata.created().and_then(|created| file.set_times(std::fs::FileTimes::new().set_created(created)));
    }
    Ok(file)
}

/// Finder's tags and Linux's access lists are among these.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn copy_extended(from: &File, to: &File) -> io::Result<()> {
    use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fsetxattr};
    let mut names = [0_u8; 4096];
    let length = flistxattr(from, &mut names[..])?;
    for name in names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        let mut value = vec![0_u8; 64 << 10];
        let _ = fgetxattr(from, name, &mut value[..])
            .and_then(|length| fsetxattr(to, name, &value[..length], XattrFlags::empty()));
    }
    Ok(())
}

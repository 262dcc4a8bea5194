//! Hints on Linux. The kernel queues an event before the write that caused it returns, so reading the queue dry in
//! the calling thread is exact, and needs neither a marker file nor a wait for another thread.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::Path;

use foldhash::HashMap;
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use crate::path::VaultPath;

/// File systems whose changes can come from another machine or from a host, with no event here: NFS, SMB, CIFS,
/// SMB2, 9P (WSL's drives), FUSE (with virtiofs), Ceph, two for AFS, Coda and VirtualBox's shared folders.
const SILENT_FILE_SYSTEMS: [u32; 11] = [
    0x6969,
    0x517b,
    0xff53_4d42,
    0xfe53_4d42,
    0x0102_1997,
    0x6573_5546,
    0x00c3_6400,
    0x5346_414f,
    0x6b41_4653,
    0x7375_7245,
    0x786f_4256,
];

pub(super) struct Events {
    queue: OwnedFd,
    folders: Mutex<HashMap<i32, VaultPath>>,
}

impl Events {
    pub fn new() -> io::Result<Events> {
        Ok(Events { queue: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?, folders: Mutex::default() })
    }

    pub fn restart(&self, _root: Option<&Path>) -> io::Result<()> {
        self.keep_only(|_| false);
        Ok(())
    }

    pub fn watch(&self, folder: &VaultPath, on_disk: &Path) -> io::Result<()> {
        let entries = WatchFlags::CREATE
            | WatchFlags::DELETE
            | WatchFlags::MOVE
            | WatchFlags::DELETE_SELF
            | WatchFlags::MOVE_SELF;
        let contents = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
        match inotify::add_watch(
            &self.queue,
            on_disk,
            entries | contents | WatchFlags::ONLYDIR | WatchFlags::EXCL_UNLINK,
        ) {
            // The folder above reports it when this one can be listed again.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) if !folder.is_root() => return Ok(()),
            watch => self.folders.lock().insert(watch?, folder.clone()),
        };
        if rustix::fs::statfs(on_disk).is_ok_and(|system| SILENT_FILE_SYSTEMS.contains(&(system.f_type as u32))) {
            return Err(io::Error::other("this file system does not report every change"));
        }
        Ok(())
    }

    pub fn keep_only(&self, is_folder: impl Fn(&VaultPath) -> bool) {
        for (watch, _) in self.folders.lock().extract_if(|_, folder| !is_folder(folder)) {
            // It fails only for a watch that went with its folder.
            let _ = inotify::remove_watch(&self.queue, watch);
        }
    }

    /// `None` if events were lost.
    pub fn drain(&self) -> Option<Vec<VaultPath>> {
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut reader = inotify::Reader::new(&self.queue, &mut buffer);
        let mut folders = self.folders.lock();
        let (mut hints, mut lost) = (Vec::new(), false);
        loop {
            let event = match reader.next() {
                Ok(event) => event,
                Err(Errno::INTR) => continue,
                Err(error) => return (error == Errno::AGAIN && !lost).then_some(hints),
            };
            lost |= event.events().contains(ReadFlags::QUEUE_OVERFLOW);
            if let Some(folder) = folders.get(&event.wd()) {
                hints.push(
                    event
                        .file_name()
                        .and_then(|name| name.to_str().ok())
                        .map_or_else(|| folder.clone(), |name| folder.join(name)),
                );
            }
            if event.events().contains(ReadFlags::IGNORED) {
                folders.remove(&event.wd());
            }
        }
    }

    pub fn wait(&self) {
        // Waking early costs one look at an empty queue.
        let _ = poll(&mut [PollFd::new(&self.queue, PollFlags::IN)], None);
    }
}

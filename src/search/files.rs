//! A finished segment's files as a read-only tantivy directory. Unlike tantivy's `RamDirectory`
//! it can borrow its bytes from a snapshot without copying them.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use tantivy::directory::error::{DeleteError, OpenReadError, OpenWriteError};
use tantivy::directory::{FileHandle, OwnedBytes, RamDirectory, WatchCallback, WatchHandle, WritePtr};
use tantivy::{Directory, Index};

#[derive(Clone, Debug, Default)]
pub struct Files(pub BTreeMap<String, OwnedBytes>);

impl Files {
    /// The files that `index` has written to `directory`.
    pub fn of(index: &Index, directory: &RamDirectory) -> tantivy::Result<Self> {
        let mut files = Self::default();
        for path in index.directory().list_managed_files() {
            if directory.exists(&path)? {
                let bytes = directory.open_read(&path)?.read_bytes()?;
                files.0.insert(path.to_string_lossy().into_owned(), bytes);
            }
        }
        Ok(files)
    }

    fn get(&self, path: &Path) -> Result<&OwnedBytes, OpenReadError> {
        let bytes = path.to_str().and_then(|name| self.0.get(name));
        bytes.ok_or_else(|| OpenReadError::FileDoesNotExist(path.to_owned()))
    }
}

fn read_only() -> io::Error {
    io::ErrorKind::ReadOnlyFilesystem.into()
}

impl Directory for Files {
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        Ok(Arc::new(self.get(path)?.clone()))
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        Ok(self.get(path).is_ok())
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        Ok(self.get(path)?.to_vec())
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        Err(DeleteError::IoError { io_error: Arc::new(read_only()), filepath: path.to_owned() })
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        Err(OpenWriteError::wrap_io_error(read_only(), path.to_owned()))
    }

    fn atomic_write(&self, _: &Path, _: &[u8]) -> io::Result<()> {
        Err(read_only())
    }

    fn sync_directory(&self) -> io::Result<()> {
        Ok(())
    }

    fn watch(&self, _: WatchCallback) -> tantivy::Result<WatchHandle> {
        Ok(WatchHandle::empty())
    }
}

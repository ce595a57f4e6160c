//! The cache of file system lookups that both passes over a command share.

use std::cell::RefCell;
use std::fs::FileType;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::util::paths::resolve_path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PathKind {
    Missing,
    File,
    Link,
    Directory,
}

#[derive(Default)]
pub(super) struct Lookups {
    kinds: RefCell<FxHashMap<PathBuf, PathKind>>,
    real_paths: RefCell<FxHashMap<PathBuf, PathBuf>>,
}

impl Lookups {
    /// Returns the kind of the entry `path`, without following a final symlink.
    pub(crate) fn get_kind(&self, path: &Path) -> PathKind {
        if let Some(kind) = self.kinds.borrow().get(path) {
            return *kind;
        }
        let metadata = path.symlink_metadata();
        let kind = metadata.map_or(PathKind::Missing, |metadata| metadata.file_type().into());
        self.kinds.borrow_mut().insert(path.to_owned(), kind);
        kind
    }

    /// Like [`resolve_path`]. A missing file in a cached directory costs one system call.
    pub(crate) fn resolve_path(&self, path: &Path) -> PathBuf {
        if let Some((parent, name)) = path.parent().zip(path.file_name()) {
            // `collect` drops a final slash, with which a dangling symlink would look missing.
            let entry: PathBuf = path.components().collect();
            if self.get_kind(&entry) == PathKind::Missing {
                return self.canonicalize(parent).join(name);
            }
        }
        self.canonicalize(path)
    }

    fn canonicalize(&self, path: &Path) -> PathBuf {
        let mut real_paths = self.real_paths.borrow_mut();
        let entry = real_paths.entry(path.to_owned());
        entry.or_insert_with(|| resolve_path(path)).clone()
    }
}

impl From<FileType> for PathKind {
    fn from(file_type: FileType) -> Self {
        if file_type.is_dir() {
            Self::Directory
        } else if file_type.is_symlink() {
            Self::Link
        } else {
            Self::File
        }
    }
}

//! Creating owner-only files whose content survives a power cut.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

/// Creates the owner-only file `path` with the bytes of `content`, and syncs it to disk.
pub(crate) fn create_synced(path: &Path, mut content: impl Read) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(path)?;
    let result = io::copy(&mut content, &mut file).and_then(|_| file.sync_data());
    if result.is_err() {
        let _ = fs::remove_file(path);
    }
    result
}

/// Creates `destination` as a hard link to the immutable file `source`, or as a synced copy where
/// a link is not possible.
pub(crate) fn link_or_copy(source: &Path, destination: &Path) -> io::Result<()> {
    match fs::hard_link(source, destination) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => {
            create_synced(destination, File::open(source)?)
        }
        other => other,
    }
}

/// Makes a rename to `path` durable. Systems that cannot sync a directory are left to their journal.
pub(crate) fn sync_parent_directory(path: &Path) {
    if let Ok(directory) = File::open(super::get_parent(path)) {
        let _ = directory.sync_all();
    }
}

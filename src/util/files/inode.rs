//! The identity and ownership of a directory, independent of its path.

use std::fs::Metadata;
use std::path::Path;
use std::time::UNIX_EPOCH;

use crate::util::text;

/// Returns a fingerprint of `directory` that survives a rename and differs for a copy or for a new
/// directory at the same path. On a file system without creation times it depends on the path only.
pub(crate) fn get_inode_fingerprint(directory: &Path) -> String {
    let fingerprint = directory.metadata().ok().and_then(|metadata| {
        let created = metadata.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
        let inode = get_inode_number(&metadata);
        let key = format!("{inode} {}", created.as_nanos());
        (!created.is_zero()).then(|| text::hash_to_hex(key))
    });
    fingerprint.unwrap_or_else(|| text::hash_to_hex(directory.as_os_str().as_encoded_bytes()))
}

#[cfg(unix)]
fn get_inode_number(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

#[cfg(not(unix))]
fn get_inode_number(_metadata: &Metadata) -> u64 {
    0
}

/// Returns the id of the current user if another user owns the file that `metadata` describes.
#[cfg(unix)]
pub(crate) fn get_user_id_if_not_owner(metadata: &Metadata) -> Option<u32> {
    let user_id = rustix::process::geteuid().as_raw();
    (std::os::unix::fs::MetadataExt::uid(metadata) != user_id).then_some(user_id)
}

/// Windows directories inherit their access lists, so all users of a checkout share its state.
#[cfg(not(unix))]
pub(crate) fn get_user_id_if_not_owner(_metadata: &Metadata) -> Option<u32> {
    None
}

/// Returns `true` if the current user may create files in `directory`.
#[cfg(unix)]
pub(crate) fn is_writable(directory: &Path) -> bool {
    use rustix::fs::Access;
    rustix::fs::access(directory, Access::WRITE_OK | Access::EXEC_OK).is_ok()
}

#[cfg(not(unix))]
pub(crate) fn is_writable(directory: &Path) -> bool {
    directory.is_dir()
}

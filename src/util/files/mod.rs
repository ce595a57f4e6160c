//! Reading and writing files so that a reported success survives other writers and `kill -9`.

mod durable;
mod inode;
mod lock;
mod removal;
mod text;

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};

pub(crate) use durable::{create_synced, link_or_copy, sync_parent_directory};
pub(crate) use inode::{get_inode_fingerprint, get_user_id_if_not_owner, is_writable};
pub use lock::FileLock;
pub(crate) use removal::{remove_file_if_exists, remove_tree};
pub(crate) use text::{
    decode_text, ensure_no_conflict_markers, find_conflict_marker, read_conflict_free_text,
    read_text,
};

use super::paths;

/// Error context that names a file which needs repair. The guard looks for this context so that it
/// never blocks the repair.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}", .0.display())]
pub struct UnreadableFile(pub PathBuf);

/// Reads a regular file of at most `max_bytes` bytes. Returns `None` if `path` does not exist.
pub(crate) fn read_bytes(path: &Path, max_bytes: u64) -> Result<Option<Vec<u8>>> {
    let read = || {
        let metadata = match path.metadata() {
            Err(error) if is_not_found(&error) => return Ok(None),
            other => other?,
        };
        ensure!(metadata.is_file(), "the path is not a regular file");
        ensure!(
            metadata.len() <= max_bytes,
            "the file has {} bytes, which is larger than the limit of {} KiB",
            metadata.len(),
            max_bytes >> 10
        );
        let file = match File::open(path) {
            Err(error) if is_not_found(&error) => return Ok(None),
            other => other?,
        };
        let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
        file.take(max_bytes).read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    };
    read().with_context(|| UnreadableFile(path.to_owned()))
}

/// Fails unless `path` is missing, empty or a previous output according to `is_previous_output`.
/// `noun` names the kind of output in the error.
pub(crate) fn ensure_replaceable(
    path: &Path,
    noun: &str,
    is_previous_output: impl FnOnce(&[u8]) -> bool,
) -> Result<()> {
    const MAX_BYTES: u64 = 1 << 30;
    ensure!(
        read_bytes(path, MAX_BYTES)?
            .is_none_or(|content| content.is_empty() || is_previous_output(&content)),
        "{} exists and is not an earlier {noun}; give another path, or delete it",
        path.display()
    );
    Ok(())
}

/// Atomically replaces a user-visible file and syncs it to disk. Follows a symlink and preserves
/// the file's mode.
pub(crate) fn write_atomic(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let target = paths::resolve_path(&std::path::absolute(path)?);
        fs::create_dir_all(get_parent(&target))?;
        let mut file = configure_temporary_file()
            .make_in(get_parent(&target), |path| File::create_new(path))?;
        if let Ok(existing) = target.metadata() {
            file.as_file().set_permissions(existing.permissions())?;
        }
        file.write_all(bytes)?;
        file.as_file().sync_data()?;
        file.persist(target)?;
        io::Result::Ok(())
    };
    write().with_context(|| format_write_error(path))
}

/// Atomically replaces an owner-only state file.
pub(crate) fn write_private_atomic(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let mut file = create_with_private_parent(path, || {
            configure_temporary_file().tempfile_in(get_parent(path))
        })?;
        file.write_all(bytes)?;
        file.persist(path)?;
        io::Result::Ok(())
    };
    write().with_context(|| format_write_error(path))
}

/// Opens an owner-only state file, creating it and its parent directories if necessary.
pub(crate) fn open_private_file(path: &Path, options: &mut OpenOptions) -> Result<File> {
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
    create_with_private_parent(path, || options.create(true).open(path))
        .with_context(|| format_write_error(path))
}

/// Creates `directory` and its missing parents, owner-only.
pub fn create_private_directory(directory: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(directory)
}

/// Returns a fingerprint of a file's or directory's `metadata`, for cache validation. Returns
/// `None` if the last change is so close to `now` that another change could get the same timestamp.
/// Read `now` before reading `metadata`.
pub(crate) fn compute_fingerprint(metadata: &Metadata, now: SystemTime) -> Option<u64> {
    let since_epoch = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).ok();
    let modified = since_epoch(metadata.modified().ok()?)?;
    #[cfg(unix)]
    let (changed, inode) = {
        use std::os::unix::fs::MetadataExt;
        let changed = Duration::new(metadata.ctime() as u64, metadata.ctime_nsec() as u32);
        (changed, metadata.ino())
    };
    #[cfg(not(unix))]
    let (changed, inode) = (modified, 0);
    let is_coarse = changed.subsec_nanos() == 0;
    let resolution = Duration::from_millis(if is_coarse { 2100 } else { 25 });
    let parts = [
        metadata.len(),
        inode,
        modified.as_nanos() as u64,
        changed.as_nanos() as u64,
    ];
    let hash = || xxhash_rust::xxh3::xxh3_64(parts.map(u64::to_le_bytes).as_flattened());
    (changed.saturating_add(resolution) < since_epoch(now)?).then(hash)
}

/// Returns `true` if `error` means that the path does not exist.
pub(crate) fn is_not_found(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Returns `true` if `error` comes from a read-only file system or from a missing permission.
pub(crate) fn is_write_denied(error: &anyhow::Error) -> bool {
    matches!(
        get_io_error_kind(error),
        Some(ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied)
    )
}

/// Returns `true` if `error` comes from a full disk, a quota or a limit on the file size.
pub(crate) fn is_out_of_space(error: &anyhow::Error) -> bool {
    matches!(
        get_io_error_kind(error),
        Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge)
    )
}

fn get_io_error_kind(error: &anyhow::Error) -> Option<ErrorKind> {
    error.downcast_ref::<io::Error>().map(io::Error::kind)
}

/// Returns the modification time of `path`, following symlinks, or `None` if it is unavailable.
pub(crate) fn get_modified_time(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// Filters out the entries of `walk` that were deleted or are not accessible. Other errors, such as
/// a tree too deep to walk, are returned because they may hide relevant files.
pub(crate) fn skip_inaccessible_entries(
    walk: impl Iterator<Item = Result<walkdir::DirEntry, walkdir::Error>>,
) -> impl Iterator<Item = Result<walkdir::DirEntry>> {
    let is_ignorable =
        |error: &io::Error| is_not_found(error) || error.kind() == ErrorKind::PermissionDenied;
    walk.filter(move |entry| {
        !entry
            .as_ref()
            .is_err_and(|error| error.io_error().is_some_and(is_ignorable))
    })
    .map(|entry| entry.context("cannot look into every directory"))
}

/// Runs `create`. If the parent directory of `path` is missing, which is rare, creates it and
/// retries.
fn create_with_private_parent<T>(
    path: &Path,
    mut create: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    match create() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            create_private_directory(get_parent(path))?;
            create()
        }
        other => other,
    }
}

fn configure_temporary_file() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".vibe-hooks-").suffix(".tmp");
    builder
}

fn get_parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn format_write_error(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

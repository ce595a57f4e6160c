//! A copy of the current content of each locked file, so that a change can be undone. All copies
//! share one append-only file, because a tree may have tens of thousands of locked files.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::snapshot::{ContentId, FileVersion, VersionRecord};
use crate::sessions::activity::stat::{FileKind, FileStat};
use crate::util::files;

pub(crate) const FILE_NAME: &str = "copies";
/// The directory of the previous content that was extracted from the copies file.
pub(crate) const PREVIOUS_CONTENT_DIRECTORY: &str = "earlier";
/// A larger file is not copied.
pub(crate) const MAX_FILE_BYTES: u64 = 32 << 20;
/// The size limit for the copies of current content, and separately for those of previous content.
pub(crate) const MAX_BYTES: u64 = 256 << 20;
/// The retention time of previous content, unless its change is a violation.
pub(crate) const MAX_AGE: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// The most bytes that one comparison reads from files that are too large to copy or have no stored
/// hash.
const MAX_READ_BYTES: u64 = 1 << 30;

pub(crate) struct CopyStore {
    pub directory: PathBuf,
    /// `None` if the file neither exists nor can be created.
    file: Option<File>,
    is_writable: bool,
    /// The file did not exist, so every copy that the snapshot refers to is missing.
    was_missing: bool,
    len: u64,
    /// The length to which the file may grow; 0 once a write has failed.
    capacity: u64,
    read_bytes: u64,
    /// The number of bytes that belong to versions which no file has any more.
    pub unused_bytes: u64,
}

impl CopyStore {
    /// Opens the copies in `directory`, read-only if the file cannot be opened for writing.
    pub(crate) fn open(directory: &Path, unused_bytes: u64) -> Self {
        let path = directory.join(FILE_NAME);
        let len = path.metadata().map(|metadata| metadata.len()).ok();
        let writable =
            files::open_private_file(&path, OpenOptions::new().read(true).append(true)).ok();
        // The copies take at most a tenth of the space that would be free without them.
        let space = get_available_bytes(directory).saturating_add(len.unwrap_or(0));
        Self {
            directory: directory.to_owned(),
            is_writable: writable.is_some(),
            file: writable.or_else(|| File::open(&path).ok()),
            was_missing: len.is_none(),
            len: len.unwrap_or(0),
            capacity: MAX_BYTES.min(space / 10),
            read_bytes: 0,
            unused_bytes,
        }
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.is_writable
    }

    /// Returns `true` if rebuilding the store would add a copy that one of `records` lacks.
    pub(crate) fn would_gain_from_rebuild(
        &self,
        mut records: impl Iterator<Item = VersionRecord>,
    ) -> bool {
        let used_bytes = self.len.saturating_sub(self.unused_bytes);
        // Reclaiming a little space would have to be repeated after every change.
        let len = if self.unused_bytes > used_bytes {
            used_bytes
        } else {
            self.len
        };
        let is_missing = |record: VersionRecord| {
            record.copy_offset.is_none()
                && record.version.get_hash().is_some()
                && self.has_capacity(len, record.version.len)
        };
        self.was_missing || records.any(is_missing)
    }

    /// Removes every copy. [`CopyStore::capture_file`] creates new copies.
    pub(crate) fn clear(&mut self) -> Result<()> {
        self.file = None;
        files::remove_file_if_exists(&self.directory.join(FILE_NAME))?;
        *self = Self::open(&self.directory, 0);
        Ok(())
    }

    /// Returns the current version of `path`, with a copy if there is space. `previous` is its
    /// previous version.
    pub(crate) fn capture_file(
        &mut self,
        path: &Path,
        stat: &FileStat,
        previous: Option<VersionRecord>,
    ) -> VersionRecord {
        let previous_content = previous.map(|record| record.version.content);
        let is_large = stat.len > MAX_FILE_BYTES;
        let should_read = match previous_content {
            Some(ContentId::Hash(_)) if !is_large => true,
            Some(ContentId::Fingerprint(fingerprint)) if fingerprint == stat.fingerprint => false,
            _ => self.read_bytes.saturating_add(stat.len) <= MAX_READ_BYTES,
        };
        let mut bytes = None;
        let mut hash = None;
        if should_read {
            self.read_bytes += stat.len;
            bytes = read_content(path, stat);
            hash = bytes.as_deref().map(xxh3_64);
            if is_large && stat.kind == FileKind::File {
                hash = hash_file(path).ok();
            }
        }
        let version = FileVersion {
            kind: stat.kind,
            mode: stat.mode,
            len: bytes.as_ref().map_or(stat.len, |bytes| bytes.len() as u64),
            content: match (hash, stat.kind) {
                (Some(hash), _) => ContentId::Hash(hash),
                (None, FileKind::Special) => ContentId::None,
                (None, _) => ContentId::Fingerprint(stat.fingerprint),
            },
        };
        let unchanged = previous.filter(|record| record.version.content == version.content);
        if unchanged.is_none() {
            self.release_copy(previous);
        }
        let copy = unchanged
            .and_then(|record| record.copy_offset)
            .or_else(|| self.append_copy(&bytes?));
        VersionRecord {
            version,
            copy_offset: copy,
        }
    }

    pub(crate) fn release_copy(&mut self, record: Option<VersionRecord>) {
        let copied = record.filter(|record| record.copy_offset.is_some());
        self.unused_bytes += copied.map_or(0, |record| record.version.len);
    }

    /// Returns the content of `record`, or `None` if its copy is missing or corrupt.
    pub(crate) fn read_copy(&self, record: VersionRecord) -> Option<Vec<u8>> {
        read_version(self.file.as_ref()?, record.copy_offset?, record.version)
    }

    /// Creates the hard link `name` to the copies file, which survives [`CopyStore::clear`].
    pub(crate) fn create_hard_link(&self, name: &Path) -> io::Result<()> {
        fs::hard_link(self.directory.join(FILE_NAME), name)
    }

    /// Appends `bytes` and returns their offset. On a full disk it returns `None`, and the file is
    /// still tracked.
    fn append_copy(&mut self, bytes: &[u8]) -> Option<u64> {
        let offset = self.len;
        if !self.has_capacity(offset, bytes.len() as u64) {
            return None;
        }
        let mut file = self.file.as_ref()?;
        if file.write_all(bytes).is_err() {
            self.capacity = 0;
            let _ = file.set_len(offset);
            return None;
        }
        self.len += bytes.len() as u64;
        Some(offset)
    }

    /// Returns `true` if a copy of `byte_count` bytes may be appended at offset `len`. It may take
    /// only half of the remaining capacity, so that large files leave space for small files.
    fn has_capacity(&self, len: u64, byte_count: u64) -> bool {
        self.is_writable
            && len < self.capacity
            && byte_count <= MAX_FILE_BYTES.min((self.capacity - len) / 2)
    }
}

/// Returns `true` if `byte_count` more bytes in `directory` take at most a tenth of the free space.
pub(crate) fn has_free_space(directory: &Path, byte_count: u64) -> bool {
    byte_count <= get_available_bytes(directory) / 10
}

fn get_available_bytes(directory: &Path) -> u64 {
    fs4::available_space(directory).unwrap_or(u64::MAX / 2)
}

fn hash_file(path: &Path) -> io::Result<u64> {
    let mut file = File::open(path)?;
    let mut hasher = Xxh3::new();
    let mut buffer = vec![0; 256 << 10];
    while let count @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
    }
    Ok(hasher.digest())
}

/// Reads `version` from `file` at `offset`. Returns `None` if the bytes do not match its hash.
pub(crate) fn read_version(mut file: &File, offset: u64, version: FileVersion) -> Option<Vec<u8>> {
    if version.len > MAX_FILE_BYTES {
        return None;
    }
    let hash = version.get_hash()?;
    let mut bytes = vec![0; version.len.try_into().ok()?];
    file.seek(SeekFrom::Start(offset)).ok()?;
    file.read_exact(&mut bytes).ok()?;
    (xxh3_64(&bytes) == hash).then_some(bytes)
}

/// Returns a file's bytes or a symlink's target, and `None` for other kinds or above
/// `MAX_FILE_BYTES`.
pub(crate) fn read_content(path: &Path, stat: &FileStat) -> Option<Vec<u8>> {
    match stat.kind {
        FileKind::File if stat.len <= MAX_FILE_BYTES => {
            let mut bytes = Vec::with_capacity(stat.len as usize + 1);
            let mut file = File::open(path).ok()?.take(MAX_FILE_BYTES);
            file.read_to_end(&mut bytes).ok()?;
            Some(bytes)
        }
        FileKind::Link => Some(
            fs::read_link(path)
                .ok()?
                .into_os_string()
                .into_encoded_bytes(),
        ),
        _ => None,
    }
}

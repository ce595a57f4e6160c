//! File metadata, reduced to a fingerprint that changes whenever the file changes.
//!
//! The fingerprint includes the inode's change time, which no program can set back, so a write that
//! restores the modification time is still detected. Windows has no such time.

use std::borrow::Cow;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

/// Nanoseconds since 1970.
pub(crate) type Timestamp = u64;

const SECOND: Timestamp = 1_000_000_000;
/// An upper bound on the timestamp resolution of file systems with subsecond timestamps.
const SUBSECOND_RESOLUTION: Timestamp = SECOND / 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FileKind {
    File,
    Link,
    #[serde(rename = "folder")]
    Directory,
    /// A pipe, socket or device, which is never opened.
    Special,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct FileStat {
    pub kind: FileKind,
    pub mode: u32,
    pub len: u64,
    pub changed_at: Timestamp,
    pub fingerprint: u64,
}

pub(crate) fn get_current_time() -> Timestamp {
    to_timestamp(SystemTime::now())
}

/// Returns `true` if `file` has another name, through which a write could reach a locked file.
pub(crate) fn has_hard_links(file: &Path) -> bool {
    #[cfg(unix)]
    return file.metadata().is_ok_and(|metadata| {
        metadata.is_file() && std::os::unix::fs::MetadataExt::nlink(&metadata) > 1
    });
    // The standard library has no stable link count on Windows.
    #[cfg(not(unix))]
    return {
        let _ = file;
        false
    };
}

pub(crate) fn to_timestamp(time: SystemTime) -> Timestamp {
    let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH);
    since_epoch.map_or(0, |duration| duration.as_nanos() as Timestamp)
}

pub(crate) fn to_system_time(time: Timestamp) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_nanos(time)
}

pub(crate) fn is_older(time: Timestamp, age: Duration, now: Timestamp) -> bool {
    Duration::from_nanos(now.saturating_sub(time)) > age
}

impl FileStat {
    /// Returns the fingerprint to store. A file that changed within the clock's resolution of `now`
    /// could change again with the same fingerprint, so it gets 0, which never matches.
    pub(crate) fn get_stable_fingerprint(&self, now: Timestamp) -> u64 {
        let resolution = match self.changed_at % SECOND {
            0 => 2 * SECOND,
            _ => SUBSECOND_RESOLUTION,
        };
        if self.changed_at.saturating_add(resolution) < now {
            self.fingerprint
        } else {
            0
        }
    }

    fn new(
        kind: FileKind,
        mode: u32,
        len: u64,
        changed_at: Timestamp,
        other_fields: [u64; 2],
    ) -> Self {
        let fields = [
            mode.into(),
            len,
            changed_at,
            other_fields[0],
            other_fields[1],
        ]
        .map(u64::to_le_bytes);
        Self {
            kind,
            mode,
            len,
            changed_at,
            fingerprint: xxhash_rust::xxh3::xxh3_64(fields.as_flattened()) | 1,
        }
    }
}

pub(crate) use system::{DirectoryHandle, decode_path};

#[cfg(unix)]
mod system {
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;

    use rustix::fs::{self, AtFlags, FileType, Mode, OFlags};

    use super::*;

    /// An open directory. A lookup relative to it avoids resolving the whole path in the kernel.
    pub(crate) struct DirectoryHandle(OwnedFd);

    pub(crate) fn decode_path(bytes: &[u8]) -> Cow<'_, Path> {
        Path::new(std::ffi::OsStr::from_bytes(bytes)).into()
    }

    impl DirectoryHandle {
        const FLAGS: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);

        pub(crate) fn open(path: &Path) -> Option<Self> {
            fs::open(path, Self::FLAGS, Mode::empty()).ok().map(Self)
        }

        pub(crate) fn open_subdirectory(&self, path: &[u8]) -> Option<Self> {
            let opened = fs::openat(&self.0, path, Self::FLAGS, Mode::empty());
            opened.ok().map(Self)
        }

        pub(crate) fn stat_entry(&self, path: &[u8]) -> Option<FileStat> {
            let stat = fs::statat(&self.0, path, AtFlags::SYMLINK_NOFOLLOW);
            stat.ok().map(FileStat::from)
        }
    }

    impl FileStat {
        /// Does not follow a final symlink.
        pub(crate) fn from_path(path: &Path) -> Option<Self> {
            fs::lstat(path).ok().map(Self::from)
        }

        pub(crate) fn from_target(path: &Path) -> Option<Self> {
            fs::stat(path).ok().map(Self::from)
        }
    }

    impl From<fs::Stat> for FileStat {
        // The types of these fields differ from system to system.
        #[allow(clippy::unnecessary_cast)]
        fn from(stat: fs::Stat) -> Self {
            let kind = match FileType::from_raw_mode(stat.st_mode) {
                FileType::RegularFile => FileKind::File,
                FileType::Symlink => FileKind::Link,
                FileType::Directory => FileKind::Directory,
                _ => FileKind::Special,
            };
            let to_nanoseconds =
                |seconds: u64, nanos: u64| seconds.wrapping_mul(SECOND).wrapping_add(nanos);
            let changed_at = to_nanoseconds(stat.st_ctime as u64, stat.st_ctime_nsec as u64);
            let modified = to_nanoseconds(stat.st_mtime as u64, stat.st_mtime_nsec as u64);
            let mode = stat.st_mode as u32 & 0o7777;
            let len = stat.st_size as u64;
            Self::new(kind, mode, len, changed_at, [modified, stat.st_ino as u64])
        }
    }
}

#[cfg(not(unix))]
mod system {
    use std::fs::Metadata;
    use std::path::PathBuf;

    use super::*;

    pub struct DirectoryHandle(PathBuf);

    pub(crate) fn decode_path(bytes: &[u8]) -> Cow<'_, Path> {
        PathBuf::from(String::from_utf8_lossy(bytes).into_owned()).into()
    }

    impl DirectoryHandle {
        pub fn open(path: &Path) -> Option<Self> {
            Some(Self(path.to_owned()))
        }

        pub(crate) fn open_subdirectory(&self, path: &[u8]) -> Option<Self> {
            Some(Self(self.0.join(decode_path(path))))
        }

        pub(crate) fn stat_entry(&self, path: &[u8]) -> Option<FileStat> {
            FileStat::from_path(&self.0.join(decode_path(path)))
        }
    }

    impl FileStat {
        /// Does not follow a final symlink.
        pub(crate) fn from_path(path: &Path) -> Option<Self> {
            path.symlink_metadata().ok().map(Self::from)
        }

        pub(crate) fn from_target(path: &Path) -> Option<Self> {
            path.metadata().ok().map(Self::from)
        }
    }

    impl From<Metadata> for FileStat {
        fn from(metadata: Metadata) -> Self {
            let kind = match metadata.file_type() {
                file_type if file_type.is_symlink() => FileKind::Link,
                file_type if file_type.is_dir() => FileKind::Directory,
                _ => FileKind::File,
            };
            let mode = if metadata.permissions().readonly() {
                0o444
            } else {
                0o644
            };
            let [modified, created] =
                [metadata.modified(), metadata.created()].map(|time| time.map_or(0, to_timestamp));
            Self::new(
                kind,
                mode,
                metadata.len(),
                modified.max(created),
                [modified, created],
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn discards_fingerprint_within_clock_resolution_of_change() {
        let is_stable = |changed_at: Timestamp, elapsed: Timestamp| {
            FileStat::new(FileKind::File, 0, 0, changed_at, [0, 0])
                .get_stable_fingerprint(changed_at + elapsed)
                != 0
        };
        assert!(!is_stable(SECOND + 1, SECOND / 100));
        assert!(is_stable(SECOND + 1, SECOND / 10));
        assert!(
            !is_stable(SECOND, SECOND),
            "whole seconds mean a coarse clock"
        );
        assert!(is_stable(SECOND, 3 * SECOND));
    }
}

//! File locks for mutual exclusion between processes.

use std::fs::{File, OpenOptions};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use fs4::{FileExt, TryLockError};

use super::open_private_file;
use crate::util::retry;

/// How long a writer waits for a lock before it fails.
const LOCK_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(10);

/// A lock on an owner-only file. The operating system releases it when the owning process exits.
#[derive(Debug)]
pub struct FileLock(File);

impl FileLock {
    /// Acquires an exclusive lock on `path`. Fails after 30 seconds.
    pub(crate) fn acquire(path: &Path) -> Result<Self> {
        match Self::acquire_with_timeout(path, LOCK_TIMEOUT)? {
            Some(lock) => Ok(lock),
            None => bail!("another process holds {}; try again", path.display()),
        }
    }

    /// Acquires an exclusive lock on `path`. Returns `None` if `timeout` expires first.
    pub fn acquire_with_timeout(path: &Path, timeout: Duration) -> Result<Option<Self>> {
        Self::poll_lock(path, timeout, FileExt::try_lock)
    }

    /// Like [`FileLock::acquire_with_timeout`], but acquires a shared lock.
    pub(crate) fn acquire_shared_with_timeout(
        path: &Path,
        timeout: Duration,
    ) -> Result<Option<Self>> {
        Self::poll_lock(path, timeout, FileExt::try_lock_shared)
    }

    fn poll_lock(
        path: &Path,
        timeout: Duration,
        try_lock: fn(&File) -> Result<(), TryLockError>,
    ) -> Result<Option<Self>> {
        let file = open_private_file(path, OpenOptions::new().read(true).write(true))?;
        let acquired =
            retry::poll_with_timeout(timeout, MAX_POLL_INTERVAL, || match try_lock(&file) {
                Ok(()) => Ok(Some(())),
                Err(TryLockError::WouldBlock) => Ok(None),
                Err(TryLockError::Error(error)) => Err(error),
            });
        let acquired = acquired.with_context(|| format!("cannot lock {}", path.display()))?;
        Ok(acquired.map(|()| Self(file)))
    }

    /// Returns the locked file, open for reading and writing.
    pub(crate) fn as_file(&self) -> &File {
        &self.0
    }
}

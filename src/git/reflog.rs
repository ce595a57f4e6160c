//! Reads new entries of HEAD's reflog without spawning a process.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use super::Checkout;

impl Checkout {
    /// Returns the length of HEAD's reflog in bytes, or `None` if git does not store it in a file.
    pub(crate) fn get_reflog_length(&self) -> Option<u64> {
        Some(self.get_reflog_path().metadata().ok()?.len())
    }

    /// Returns the subjects of the commits created since the reflog was `length` bytes long.
    /// Returns `None` if HEAD has moved in any other way.
    pub(crate) fn list_commit_subjects_since(&self, length: u64) -> Option<Vec<String>> {
        if self.get_reflog_length()? < length {
            return None;
        }
        let mut subjects = Vec::new();
        for entry in self.read_reflog_entries(length).ok()? {
            let entry = entry.ok()?;
            let (_, subject) = entry.split_once("\tcommit: ")?;
            subjects.push(subject.to_owned());
        }
        Some(subjects)
    }

    /// Returns `true` if HEAD was reset after its reflog had `reflog_length` bytes, as `git stash`
    /// also does, or if the repository uses reftable, in which no move of HEAD is visible.
    pub(crate) fn may_have_moved_since(&self, reflog_length: u64) -> bool {
        let Ok(entries) = self.read_reflog_entries(reflog_length) else {
            return self.common_directory.join("reftable").exists();
        };
        let mut entries = entries.map_while(Result::ok);
        entries.any(|entry| entry.contains("\treset: "))
    }

    pub(super) fn get_reflog_path(&self) -> PathBuf {
        self.git_directory.join("logs/HEAD")
    }

    /// Returns the reflog's lines after the first `offset` bytes.
    fn read_reflog_entries(
        &self,
        offset: u64,
    ) -> io::Result<impl Iterator<Item = io::Result<String>>> {
        let mut file = File::open(self.get_reflog_path())?;
        file.seek(SeekFrom::Start(offset))?;
        let lines = BufReader::new(file).split(b'\n');
        Ok(lines.map(|line| line.map(String::from_utf8_lossy_owned)))
    }
}

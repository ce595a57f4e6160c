//! Reads and appends to owner-only logs that contain one record per line.

use std::fs::OpenOptions;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::files::{self, UnreadableFile};
use super::state_file;

#[derive(Deserialize)]
struct RecordHeader {
    version: u32,
}

/// Returns the JSON records in `path`, oldest first. A missing file has none, and a corrupt line is
/// skipped. A record whose `version` is above `latest_version` is an error, even if it is not a `T`.
pub(crate) fn read_records<T: DeserializeOwned>(
    path: &Path,
    max_bytes: u64,
    latest_version: u32,
    get_version: impl Fn(&T) -> u32,
) -> Result<Vec<T>> {
    let check_version = |version| {
        state_file::check_version(version, latest_version)
            .with_context(|| UnreadableFile(path.to_owned()))
    };
    let bytes = files::read_bytes(path, max_bytes)?.unwrap_or_default();
    let lines = bytes.split(|byte| *byte == b'\n');
    let mut records = Vec::new();
    for line in lines.filter(|line| !line.is_empty()) {
        if let Ok(record) = serde_json::from_slice(line) {
            check_version(get_version(&record))?;
            records.push(record);
        } else if let Ok(RecordHeader { version }) = serde_json::from_slice(line) {
            check_version(version)?;
        }
    }
    Ok(records)
}

/// Appends `record` to `path` as one line of JSON. See [`append_line`].
pub(crate) fn append_record(path: &Path, record: &impl Serialize) -> Result<Range<u64>> {
    append_line(path, &serde_json::to_vec(record)?)
}

/// Appends `record` and a newline to `path` in one write, so that concurrent writers need no lock.
/// Returns the length of the file before and after.
///
/// A full disk or a crash can leave a partial last line. `record` then starts on a new line, and
/// readers skip only the partial one.
pub(crate) fn append_line(path: &Path, record: &[u8]) -> Result<Range<u64>> {
    let mut file = files::open_private_file(path, OpenOptions::new().read(true).append(true))?;
    let mut append = || {
        let start = file.seek(SeekFrom::End(0))?;
        let mut last_byte = *b"\n";
        if start > 0 {
            file.seek(SeekFrom::Start(start - 1))?;
            file.read_exact(&mut last_byte)?;
        }
        let separator: &[u8] = if last_byte == *b"\n" { b"" } else { b"\n" };
        let line = [separator, record, b"\n"].concat();
        file.write_all(&line)?;
        io::Result::Ok(start..start + line.len() as u64)
    };
    append().with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn record_survives_truncation_of_the_log_at_any_offset() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("log");
        let log = "first\nsecond\n";
        for offset in 0..=log.len() {
            fs::write(&path, &log[..offset]).unwrap();
            let range = append_line(&path, b"third").unwrap();
            let text = fs::read_to_string(&path).unwrap();
            let expected: Vec<_> = log[..offset].lines().chain(["third"]).collect();
            assert_eq!(text.lines().collect::<Vec<_>>(), expected);
            assert_eq!(range, offset as u64..text.len() as u64);
        }
    }
}

//! Reads the decision log.

use std::collections::HashMap;

use anyhow::{Result, bail};

use super::{LogEntry, MAX_FILE_BYTES, VERSION, get_log_paths};
use crate::project::Project;
use crate::util::jsonl;
use crate::util::time::TimeDelta;

/// The maximum interval between the responses of two installations to one event.
const DUPLICATE_WINDOW: TimeDelta = TimeDelta::seconds(5);

/// Returns every entry, oldest first. An event that was delivered twice appears once, and a corrupt
/// line is skipped.
pub fn read_entries(project: &Project) -> Result<Vec<LogEntry>> {
    let mut entries = Vec::new();
    let mut last_times = HashMap::new();
    for path in get_log_paths(project) {
        // Writes that were in progress at rotation make the file somewhat longer.
        let max_bytes = 32 * MAX_FILE_BYTES;
        for entry in
            jsonl::read_records(&path, max_bytes, VERSION, |entry: &LogEntry| entry.version)?
        {
            let previous_time = last_times.get(&entry.id);
            if previous_time.is_none_or(|&time| entry.time - time > DUPLICATE_WINDOW) {
                last_times.insert(entry.id.clone(), entry.time);
                entries.push(entry);
            }
        }
    }
    Ok(entries)
}

/// Returns the latest entry whose id starts with `prefix`, ignoring case.
pub(crate) fn find_entry(project: &Project, prefix: &str) -> Result<Option<LogEntry>> {
    let prefix = prefix.trim().to_ascii_lowercase();
    let mut matches = read_entries(project)?;
    matches.retain(|entry| !prefix.is_empty() && entry.id.starts_with(&prefix));
    if matches.iter().any(|entry| entry.id != matches[0].id) {
        bail!("several logged entries start with `{prefix}`; give more of the id");
    }
    Ok(matches.pop())
}

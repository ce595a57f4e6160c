//! Suppresses duplicate messages when two installations both deliver an event.
//!
//! The client runs identical handlers once, so a duplicate always comes from a different command
//! line. The same payload from the same command line is a new event, such as a second resume.

use std::io::{Read, Seek, Write};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use crate::project::{Hook, Project};
use crate::util::files::FileLock;
use crate::util::text;

/// The hooks of one event start together, so their responses are at most this far apart.
const DUPLICATE_WINDOW: Duration = Duration::from_secs(5);
/// The number of stored events, which is enough for subagents that start simultaneously.
const MAX_STORED_EVENTS: usize = 32;

/// Records this delivery, and returns `true` if another installation has just responded to
/// `payload`. On an error it returns `false`, because a repeated message is better than a lost
/// message.
pub(super) fn detect_duplicate_delivery(project: &Project, hook: Hook, payload: &[u8]) -> bool {
    record_delivery(project, hook, payload).unwrap_or(false)
}

fn record_delivery(project: &Project, hook: Hook, payload: &[u8]) -> Result<bool> {
    let event = format!("{hook}:{}", text::hash_to_hex(payload));
    let command_line: std::ffi::OsString = std::env::args_os().collect();
    let installation = text::hash_to_hex(command_line.as_encoded_bytes());
    let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();

    let lock = FileLock::acquire(&project.get_state_directory().join("answered"))?;
    let mut file = lock.as_file();
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let stored_events = String::from_utf8_lossy(&bytes);
    let is_duplicate = stored_events.lines().any(|line| {
        let fields: Vec<_> = line.split(' ').collect();
        let [stored_event, stored_installation, timestamp] = fields[..] else {
            return false;
        };
        let is_recent = |seconds| now.abs_diff(seconds) <= DUPLICATE_WINDOW.as_secs();
        stored_event == event
            && stored_installation != installation
            && timestamp.parse().is_ok_and(is_recent)
    });
    if !is_duplicate {
        // The file is overwritten without a rename: a corrupt line causes at most one repeated
        // message.
        let older_lines: String = stored_events
            .split_inclusive('\n')
            .take(MAX_STORED_EVENTS)
            .collect();
        let lines = format!("{event} {installation} {now}\n{older_lines}");
        file.rewind()?;
        file.write_all(lines.as_bytes())?;
        if lines.len() < bytes.len() {
            file.set_len(lines.len() as u64)?;
        }
    }
    Ok(is_duplicate)
}

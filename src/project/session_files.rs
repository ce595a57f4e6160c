//! The files that `store = "branch"` commits for saved sessions. They do not count as the user's or
//! the agent's changes.

use std::path::Path;

use crate::util::time::NaiveDate;

pub(crate) const SESSIONS_DIRECTORY: &str = "sessions";
/// A git glob for these files, relative to the project's root.
pub(crate) const SESSION_FILE_GLOB: &str = "sessions/????-??-??_????????-????-*";

/// Returns `true` if `path` has the name of a session file: `sessions/DATE_ID.md`, or a part of the
/// transcript.
pub(crate) fn is_session_file(path: &str) -> bool {
    let path = Path::new(path);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.split('.').next().unwrap_or_default();
    let Some((date, id)) = stem.split_once('_') else {
        return false;
    };
    let is_text = name.ends_with(".md") || name.ends_with(".jsonl");
    let is_id_byte = |byte: u8| byte.is_ascii_hexdigit() || byte == b'-';
    let is_id = id.len() >= 8 && id.bytes().all(is_id_byte);
    let is_in_directory = path
        .parent()
        .is_some_and(|directory| directory.ends_with(SESSIONS_DIRECTORY));
    is_text && is_id && is_in_directory && date.parse::<NaiveDate>().is_ok()
}

//! The files of the hook log, which a purge of the session store rewrites to remove secrets and
//! forgotten sessions. `guard::hook_log` writes and reads the entries.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::claude::SessionId;
use crate::project::Project;
use crate::redact::Redactor;
use crate::util::files::{self, FileLock, UnreadableFile};
use crate::util::jsonl;

/// The field of a log entry that identifies its session.
#[derive(Deserialize)]
struct EntryHeader {
    /// A line without this key is corrupt.
    #[serde(deserialize_with = "Option::deserialize")]
    session: Option<SessionId>,
}

/// Returns the paths of the older file and the current file.
pub(crate) fn get_log_paths(project: &Project) -> [PathBuf; 2] {
    let directory = project.get_state_directory();
    ["decisions.old.jsonl", "decisions.jsonl"].map(|name| directory.join(name))
}

/// Applies `redactor` to every entry.
pub(super) fn redact_log(project: &Project, redactor: &Redactor) -> Result<()> {
    rewrite_log(project, |line| redactor.redact_json_line(line))
}

/// Removes the entries of `session`.
pub(super) fn forget_session(project: &Project, session: &SessionId) -> Result<()> {
    rewrite_log(project, |line| {
        let is_of_session = match serde_json::from_slice::<EntryHeader>(line) {
            Ok(entry) => entry.session.as_ref() == Some(session),
            Err(_) => memchr::memmem::find(line, session.as_str().as_bytes()).is_some(),
        };
        Cow::Borrowed(if is_of_session { &[] } else { line })
    })
}

fn rewrite_log(project: &Project, rewrite_line: impl Fn(&[u8]) -> Cow<'_, [u8]>) -> Result<()> {
    let [older, current] = get_log_paths(project);
    if !older.exists() && !current.exists() {
        return Ok(());
    }
    let _rotation = FileLock::acquire(&current.with_extension("lock"))?;
    rewrite_file(&older, &rewrite_line)?;
    rewrite_file(&current, &rewrite_line)
}

fn rewrite_file(path: &Path, rewrite_line: impl Fn(&[u8]) -> Cow<'_, [u8]>) -> Result<()> {
    let unreadable = || UnreadableFile(path.to_owned());
    let mut file = match File::open(path) {
        Err(error) if files::is_not_found(&error) => return Ok(()),
        other => other.with_context(unreadable)?,
    };
    let mut content = Vec::new();
    file.read_to_end(&mut content).with_context(unreadable)?;
    let lines = content.split_inclusive(|byte| *byte == b'\n');
    let rewritten = lines.map(&rewrite_line).collect::<Vec<_>>().concat();
    if rewritten == content {
        return Ok(());
    }
    files::write_private_atomic(path, &rewritten)?;
    // Writers take no lock, so the replaced file may have grown meanwhile.
    content.clear();
    file.read_to_end(&mut content).with_context(unreadable)?;
    for line in content.split(|byte| *byte == b'\n').map(&rewrite_line) {
        if !line.is_empty() {
            jsonl::append_line(path, &line)?;
        }
    }
    Ok(())
}

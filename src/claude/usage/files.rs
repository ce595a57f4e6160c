//! Finds the client's files that contain usage.

use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::claude::{SessionId, transcript};

const MODEL_CALLS_SUFFIX: &str = ".jsonl.record";

/// A file that contains usage, with its metadata at the time it was listed.
#[derive(Debug)]
pub(crate) struct UsageFile {
    pub path: PathBuf,
    pub size: u64,
    pub modified: Option<SystemTime>,
    pub created: Option<SystemTime>,
}

/// The transcripts in one of the client's project directories, each with its session: the main one
/// first, then its superseded copies. A session of which only subagent files are left is listed
/// too, so the path need not exist. A subagent file of the 2.0 layout is listed under its own name,
/// which saves opening it; the scanner reads its session from its lines.
pub(crate) fn list_transcripts(directory: &Path) -> io::Result<Vec<(SessionId, PathBuf)>> {
    let mut transcripts = Vec::new();
    for entry in list_entries(directory)? {
        let mut path = entry.path();
        if entry.file_type()?.is_dir() {
            path.add_extension("jsonl");
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let session = match name.strip_suffix(".jsonl") {
            Some(stem) if stem.starts_with("agent-") => SessionId::new(stem),
            _ => transcript::get_session_id(&path),
        };
        transcripts.extend(session.map(|session| (session, path)));
    }
    transcripts.sort();
    transcripts.dedup();
    Ok(transcripts)
}

/// Returns the main `transcript`, followed by the files of its subagents and of the client's own
/// model calls.
pub(crate) fn list_usage_files(transcript: &Path) -> io::Result<Vec<UsageFile>> {
    let mut sources = Vec::from_iter(UsageFile::from_path(transcript.to_owned())?);
    let mut directories = vec![transcript.with_extension("").join("subagents")];
    while let Some(directory) = directories.pop() {
        for entry in list_entries(&directory)? {
            let path = entry.path();
            if entry.file_type()?.is_dir() {
                directories.push(path);
            } else if UsageFile::may_contain_usage(&path) {
                sources.extend(UsageFile::from_path(path)?);
            }
        }
    }
    Ok(sources)
}

impl UsageFile {
    pub(crate) fn may_contain_usage(path: &Path) -> bool {
        has_suffix(path, ".jsonl") || is_model_call_file(path)
    }

    fn from_path(path: PathBuf) -> io::Result<Option<Self>> {
        let metadata = ignore_not_found(path.metadata())?.filter(fs::Metadata::is_file);
        Ok(metadata.map(|metadata| Self {
            path,
            size: metadata.len(),
            modified: metadata.modified().ok(),
            created: metadata.created().ok(),
        }))
    }
}

pub(super) fn is_model_call_file(path: &Path) -> bool {
    has_suffix(path, MODEL_CALLS_SUFFIX)
}

fn has_suffix(path: &Path, suffix: &str) -> bool {
    let bytes = path.as_os_str().as_encoded_bytes();
    bytes.ends_with(suffix.as_bytes())
}

fn list_entries(directory: &Path) -> io::Result<Vec<DirEntry>> {
    let listing = ignore_not_found(fs::read_dir(directory))?;
    listing.into_iter().flatten().collect()
}

/// Maps a not-found error to `None`, because the client may move or delete its files at any time.
fn ignore_not_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if crate::util::files::is_not_found(&error) => Ok(None),
        other => other.map(Some),
    }
}

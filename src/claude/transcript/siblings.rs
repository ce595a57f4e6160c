//! The files next to a session's main transcript that belong to that session: superseded copies,
//! and the subagent transcripts of the 2.0 layout.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::TranscriptLine;
use crate::claude::SessionId;

/// Among a session's files, the directory of the superseded transcripts.
const SUPERSEDED_DIRECTORY: &str = "superseded/";
/// A transcript names its session and its working directory well within this many bytes.
const MAX_HEADER_BYTES: u64 = 16 << 20;

/// The role of a file in a transcript directory, according to its name.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum TranscriptKind<'a> {
    /// `ID.jsonl`
    Main(&'a str),
    /// `ID.orphaned-….jsonl` or `ID.jsonl.superseded-…`
    Superseded(&'a str),
    /// `agent-*.jsonl`, whose lines name the session.
    Subagent,
}

impl<'a> TranscriptKind<'a> {
    /// Returns `None` if `path` does not have the name of a transcript.
    pub(super) fn from_path(path: &'a Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let kind = if let Some((stem, _)) = name.split_once(".jsonl.superseded-") {
            Self::Superseded(stem)
        } else {
            let stem = name.strip_suffix(".jsonl")?;
            match stem.split_once(".orphaned-") {
                Some((stem, _)) => Self::Superseded(stem),
                None => Self::Main(stem),
            }
        };
        if name.starts_with("agent-") {
            return Some(Self::Subagent);
        }
        Some(kind)
    }
}

/// Returns the session of any transcript in one of the client's directories. Only an
/// `agent-*.jsonl` file is opened.
pub(crate) fn get_session_id(path: &Path) -> Option<SessionId> {
    match TranscriptKind::from_path(path)? {
        TranscriptKind::Main(stem) | TranscriptKind::Superseded(stem) => SessionId::new(stem),
        TranscriptKind::Subagent => {
            let id = find_in_header(path, |line| Some(line.session?.decode_text())).ok()??;
            SessionId::new(&id)
        }
    }
}

/// Returns the sibling files in `directory` by session, each with its name among the session's
/// files. This lists the directory and opens every `agent-*.jsonl` in it.
pub(crate) fn list_siblings(directory: &Path) -> BTreeMap<SessionId, Vec<(String, PathBuf)>> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut siblings = BTreeMap::<_, Vec<_>>::new();
    for entry in entries {
        let path = entry.path();
        if let Some(name) = get_sibling_name(&path)
            && path.is_file()
            && let Some(session) = get_session_id(&path)
        {
            siblings.entry(session).or_default().push((name, path));
        }
    }
    for files in siblings.values_mut() {
        files.sort();
    }
    siblings
}

/// Whether the session's file `name` is an earlier copy of its main transcript.
pub(crate) fn is_superseded(name: &str) -> bool {
    name.starts_with(SUPERSEDED_DIRECTORY)
}

/// Returns the first value that `extract` gives for the records at the start of the file `path`.
pub(crate) fn find_in_header<T>(
    path: &Path,
    extract: impl Fn(TranscriptLine) -> Option<T>,
) -> std::io::Result<Option<T>> {
    let header = BufReader::new(File::open(path)?.take(MAX_HEADER_BYTES));
    for line in header.split(b'\n') {
        let line = line?;
        if let Some(value) = TranscriptLine::parse_all(&line).find_map(&extract) {
            return Ok(Some(value));
        }
    }
    Ok(None)
}

/// A subagent gets the name that it has in the current layout, so that a restore migrates it.
fn get_sibling_name(path: &Path) -> Option<String> {
    let file_name = path.file_name()?.to_str()?;
    let directory = match TranscriptKind::from_path(path)? {
        TranscriptKind::Main(_) => return None,
        TranscriptKind::Superseded(_) => SUPERSEDED_DIRECTORY,
        TranscriptKind::Subagent => "subagents/",
    };
    let stem = file_name.trim_suffix(".jsonl");
    Some(format!("{directory}{stem}.jsonl"))
}

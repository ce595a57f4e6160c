//! The client's transcripts: their file locations and their line format.
//!
//! A session has one main transcript, `<id>.jsonl`, and side files under `<id>/`. Each file has a
//! name within the session: [`MAIN_FILE_NAME`], or its path below that directory.

mod line;
mod prompt;
mod records;
mod resume;
mod siblings;

use std::fs;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use walkdir::WalkDir;

pub(crate) use line::{ToolUse, TranscriptItem, TranscriptLine, parse_line_id, split_tool_output};
pub(crate) use records::split_records;
pub(crate) use resume::ResumeFilter;
pub(crate) use siblings::{find_in_header, get_session_id, is_superseded, list_siblings};

use super::{ConfigDirectory, SessionId};
use siblings::TranscriptKind;

/// The name of the main transcript among a session's files.
pub(crate) const MAIN_FILE_NAME: &str = "";

/// The client keeps its side files two or three levels down.
const MAX_DEPTH: usize = 6;
/// The client truncates a longer directory name to this length and appends a hash of the path.
const MAX_DIRECTORY_NAME_LENGTH: usize = 200;

/// The metadata that the client stores for a subagent, in a file next to its transcript.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct SubagentMetadata {
    pub description: String,
    /// The tool call that started the subagent.
    pub tool_use_id: String,
}

impl SubagentMetadata {
    /// Returns the name of the metadata file for the subagent transcript `name`.
    pub(crate) fn get_file_name(name: &str) -> Option<String> {
        let stem = name.strip_suffix(".jsonl")?;
        name.starts_with("subagents/")
            .then(|| format!("{stem}.meta.json"))
    }

    pub(crate) fn parse(bytes: &[u8]) -> Self {
        serde_json::from_slice(bytes).unwrap_or_default()
    }
}

/// Returns the path of the main transcript of a `session` that was started in `directory`.
pub(crate) fn get_transcript_path(
    config_directory: &ConfigDirectory,
    directory: &Path,
    session: &SessionId,
) -> PathBuf {
    let transcript_directory = config_directory
        .get_transcripts_directory()
        .join(encode_directory_name(directory));
    transcript_directory.join(format!("{session}.jsonl"))
}

/// Returns the name of the directory that contains the transcripts of sessions started in
/// `directory`.
pub(crate) fn encode_directory_name(directory: &Path) -> String {
    let to_alphanumeric = |unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric);
    let directory = directory.to_string_lossy();
    let units = directory.encode_utf16();
    let name: String = units
        .map(|unit| to_alphanumeric(unit).map_or('-', char::from))
        .collect();
    if name.len() <= MAX_DIRECTORY_NAME_LENGTH {
        return name;
    }
    format!(
        "{}-{}",
        &name[..MAX_DIRECTORY_NAME_LENGTH],
        hash_path(&directory)
    )
}

/// Whether the transcript directory `name` can be that of `directory` or of one below it.
pub(crate) fn is_within_directory(name: &str, directory: &Path) -> bool {
    let mut prefix = encode_directory_name(directory);
    prefix.truncate(MAX_DIRECTORY_NAME_LENGTH);
    name.starts_with(&prefix)
}

/// The client's hash of a path: the absolute value of a 32-bit polynomial hash over its UTF-16
/// code units, in base 36.
fn hash_path(path: &str) -> String {
    let add_unit = |hash: i32, unit: u16| hash.wrapping_mul(31).wrapping_add(unit.into());
    let mut hash = path.encode_utf16().fold(0, add_unit).unsigned_abs();
    let mut digits = Vec::new();
    while hash > 0 || digits.is_empty() {
        digits.extend(char::from_digit(hash % 36, 36));
        hash /= 36;
    }
    digits.into_iter().rev().collect()
}

/// Finds the main transcript of `session`, wherever the client has moved it.
pub(crate) fn find_transcript(
    config_directory: &ConfigDirectory,
    session: &SessionId,
) -> Option<PathBuf> {
    let directories = fs::read_dir(config_directory.get_transcripts_directory())
        .ok()?
        .flatten();
    directories
        .map(|directory| directory.path().join(format!("{session}.jsonl")))
        .find(|path| path.is_file())
}

/// Returns the name and path of each file of the session whose main transcript is `main`. Does not
/// follow symlinks or descend into a checkout.
pub(crate) fn list_session_files(main: &Path) -> Vec<(String, PathBuf)> {
    let directory = main.with_extension("");
    let side_files = WalkDir::new(&directory)
        .min_depth(1)
        .max_depth(MAX_DEPTH)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| !entry.file_type().is_dir() || !entry.path().join(".git").exists())
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .filter_map(|entry| {
            let parts = entry.path().strip_prefix(&directory).ok()?.iter();
            let parts: Vec<_> = parts.map(|part| part.to_string_lossy()).collect();
            Some((parts.join("/"), entry.path().to_owned()))
        });
    std::iter::once((MAIN_FILE_NAME.to_owned(), main.to_owned()))
        .chain(side_files)
        .collect()
}

/// Returns the path of the session file `name`, or `None` if `name` escapes the session's
/// directory.
pub(crate) fn resolve_session_file(main: &Path, name: &str) -> Option<PathBuf> {
    if name == MAIN_FILE_NAME {
        return Some(main.to_owned());
    }
    let mut parts = Path::new(name).components();
    let is_inside = parts.all(|part| matches!(part, Component::Normal(_)));
    is_inside.then(|| main.with_extension("").join(name))
}

/// Returns `true` if the client appends lines to the file `name`. It rewrites every other file
/// completely.
pub(crate) fn is_append_only(name: &str) -> bool {
    name == MAIN_FILE_NAME || name.ends_with(".jsonl") || name.ends_with(".jsonl.record")
}

/// Strips the directory of the client's worktree, if any, from `path`, which is relative to a
/// checkout.
pub(crate) fn strip_worktree_prefix(path: &str) -> &str {
    let in_worktrees = path.strip_prefix(".claude/worktrees/");
    let in_worktree = in_worktrees.and_then(|rest| rest.split_once('/'));
    in_worktree.map_or(path, |(_name, rest)| rest)
}

/// Splits `bytes` into lines, each with its line break.
pub(crate) fn split_lines(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', bytes).map_or(bytes.len(), |index| index + 1);
        bytes.split_off(..end).filter(|line| !line.is_empty())
    })
}

/// Returns `true` if `line`, a last line without a line break, is nevertheless a complete record.
pub(crate) fn is_complete_record(line: &[u8]) -> bool {
    line.ends_with(b"}") && serde_json::from_slice::<serde::de::IgnoredAny>(line).is_ok()
}

/// Whether a file in a transcript directory is a session's main transcript.
pub(crate) fn is_main_transcript(path: &Path) -> bool {
    matches!(
        TranscriptKind::from_path(path),
        Some(TranscriptKind::Main(_))
    ) && path.is_file()
}

/// Whether `path` has the name of a transcript: a main one, a superseded one or a subagent's.
pub(crate) fn is_transcript(path: &Path) -> bool {
    TranscriptKind::from_path(path).is_some()
}

/// Returns the main transcript of the session to which the file `path` belongs, or `None` if `path`
/// is a subagent's transcript without one. For a superseded copy, the result may not exist.
pub(crate) fn find_main_transcript(path: &Path) -> Option<PathBuf> {
    let get_sibling_main = || Some(path.with_file_name(format!("{}.jsonl", get_session_id(path)?)));
    match TranscriptKind::from_path(path) {
        Some(TranscriptKind::Main(_)) | None => Some(path.to_owned()),
        Some(TranscriptKind::Superseded(_)) => get_sibling_main(),
        Some(TranscriptKind::Subagent) => {
            let main = match path
                .ancestors()
                .find(|ancestor| ancestor.ends_with("subagents"))
            {
                Some(subagents) => subagents.parent()?.with_added_extension("jsonl"),
                None => get_sibling_main()?,
            };
            main.is_file().then_some(main)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The hashes were observed with Claude Code 2.1.361.
    #[test]
    fn truncates_long_directory_name_like_client() {
        let non_ascii = format!("{}/é😀 x_y.{}", "c".repeat(120), "d".repeat(150));
        for (directory, expected_end) in [
            ("a".repeat(187), "aaa"),
            ("b".repeat(188), "bbb-1hdx5v"),
            (non_ascii, "ddd-3nhfya"),
        ] {
            let name = encode_directory_name(&Path::new("/tmp/project").join(directory));
            assert_eq!(&name[197..], expected_end);
        }
    }
}

//! Reads text files that users edit and git merges.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::{UnreadableFile, read_bytes};

/// Like [`read_bytes`], but decodes the file as UTF-8, or as the encoding of its byte-order mark.
pub(crate) fn read_text(path: &Path, max_bytes: u64) -> Result<Option<String>> {
    let text = read_bytes(path, max_bytes)?
        .map(|bytes| decode_text(&bytes))
        .transpose();
    text.with_context(|| UnreadableFile(path.to_owned()))
}

/// Like [`read_text`], but fails if the file has an unresolved merge conflict.
pub(crate) fn read_conflict_free_text(path: &Path, max_bytes: u64) -> Result<Option<String>> {
    let text = read_text(path, max_bytes)?;
    ensure_no_conflict_markers(text.as_deref().unwrap_or_default())
        .with_context(|| UnreadableFile(path.to_owned()))?;
    Ok(text)
}

/// Decodes `bytes` as UTF-8, or as the encoding of their byte-order mark.
pub(crate) fn decode_text(bytes: &[u8]) -> Result<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(
        !is_malformed,
        "the file is not UTF-8 text; save it as UTF-8"
    );
    Ok(text.into_owned())
}

/// Fails if `text` contains git conflict markers.
pub(crate) fn ensure_no_conflict_markers(text: &str) -> Result<()> {
    match find_conflict_marker(text) {
        Some(line) => bail!(
            "line {line} has a git conflict marker; resolve the conflict, or indent a quoted one"
        ),
        None => Ok(()),
    }
}

/// Returns the number of the line on which the first unresolved merge conflict starts.
pub(crate) fn find_conflict_marker(text: &str) -> Option<usize> {
    let find_marker = |prefix: &str| text.lines().position(|line| line.starts_with(prefix));
    let index = find_marker("<<<<<<< ")?;
    find_marker(">>>>>>> ")?;
    Some(index + 1)
}

//! The phase file: the phase's name and scope, its done-when list, and its locks.
//!
//! Parsing depends on the text alone and never fails on its content: an entry that cannot be
//! interpreted is retained without a target, so that it can be shown as not enforced.
//!
//! `outline` flattens the Markdown into blocks, `sections` assigns each block to a section, and
//! `sentence`, `statement` and `list` extract the targets from its words.

mod block;
mod conflict;
mod exception;
mod heading;
mod label;
mod line;
mod list;
mod member;
mod modality;
mod name;
mod outline;
mod predicate;
mod sections;
mod sentence;
mod statement;
mod table;
#[cfg(test)]
mod tests;
mod tokens;
mod vocabulary;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub(crate) use heading::PhaseHeading;
pub(crate) use name::{is_same_phase, normalize_phase_name};

use crate::project::{PHASE_FILE, Project};
use crate::util::files::{self, UnreadableFile};
use crate::util::{disk_cache, glob};

/// Real phase files have a few kilobytes.
pub(crate) const MAX_BYTES: u64 = 1 << 20;
/// The maximum nesting depth of lists and block quotes.
const MAX_NESTING_DEPTH: usize = 32;
const MAX_ENTRIES: usize = 10_000;
/// The maximum number of paths that brace sets expand to, per entry and in total.
const MAX_ALTERNATIVES: usize = 1024;
const MAX_TOTAL_ALTERNATIVES: usize = 20_000;
/// Counted once for each entry that an exception applies to.
const MAX_EXCEPTIONS: usize = 100_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Phase {
    pub name: Option<String>,
    pub scope: Option<String>,
    pub done_when: Vec<DoneWhenItem>,
    /// The checkboxes under other headings that name a check. The guard's caches do not need them.
    #[serde(skip)]
    pub other_checked_items: Vec<DoneWhenItem>,
    pub entries: Vec<LockEntry>,
    /// The line of the first git conflict marker.
    #[serde(rename = "conflict")]
    pub conflict_line: Option<usize>,
}

/// One checkbox of the done-when list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DoneWhenItem {
    /// The text, without the checkbox and the check.
    pub text: String,
    pub line: usize,
    #[serde(rename = "ticked")]
    pub is_checked: bool,
    /// The command of a `(check: ...)`.
    pub check: Option<String>,
}

/// One lock of the phase file. An `Only touch` list is one entry, which locks
/// [`LockTarget::Everything`] except what it lists.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LockEntry {
    /// The text, on one line and without its reason.
    pub text: String,
    pub line: usize,
    pub effect: LockEffect,
    /// Empty if the entry names nothing that could be a file.
    pub targets: Vec<LockTarget>,
    #[serde(rename = "except")]
    pub exceptions: Vec<LockTarget>,
    /// The entry is about existing files, so new ones may be added.
    #[serde(rename = "existing_only")]
    pub is_existing_only: bool,
}

/// The decision for a write that an entry covers, from weaker to stronger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LockEffect {
    Ask,
    #[serde(rename = "refuse")]
    Deny,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LockTarget {
    /// A path or glob, with `/` separators.
    Path(String),
    /// The words of a noun phrase, all of which a path must contain.
    Words(Vec<String>),
    Everything,
}

impl Phase {
    /// Loads the phase of `project`. Returns an empty phase if there is no phase file.
    pub fn load(project: &Project) -> Result<Self> {
        project
            .phase_file()
            .map_or(Ok(Self::default()), Self::from_file)
    }

    /// Like [`Phase::load`], but uses a cache if the text is unchanged. Parsing would otherwise be
    /// half of the guard's work.
    pub(crate) fn load_cached(project: &Project) -> Result<Self> {
        let cache = project.get_tree_state_directory().join("phase.cache");
        let parse = |text: &str| match disk_cache::load_value(&cache, text.as_bytes()) {
            Some(phase) => Ok(phase),
            None => Self::parse(text)
                .inspect(|phase| disk_cache::store_value(&cache, text.as_bytes(), phase)),
        };
        let file = project.phase_file();
        file.map_or(Ok(Self::default()), |path| {
            Self::read_with_parser(path, parse)
        })
    }

    pub(crate) fn from_file(file: &Path) -> Result<Self> {
        Self::read_with_parser(file, Self::parse)
    }

    fn read_with_parser(file: &Path, parse: impl FnOnce(&str) -> Result<Self>) -> Result<Self> {
        let text = files::read_text(file, MAX_BYTES)?;
        let text = text.context("the file is a broken symlink");
        let phase = text.and_then(|text| parse(&text));
        phase.with_context(|| UnreadableFile(file.to_owned()))
    }

    /// Parses `text`. Fails only if it exceeds the size or nesting limits, or is binary.
    pub fn parse(text: &str) -> Result<Self> {
        ensure!(
            text.len() as u64 <= MAX_BYTES,
            "the phase file is {} bytes, larger than the limit of {} KiB",
            text.len(),
            MAX_BYTES >> 10
        );
        ensure!(
            !text.contains('\0'),
            "the file is not UTF-8 text; save it as UTF-8"
        );
        let text = normalize_text(text);
        let parse_blocks = |text: &str| sections::parse_sections(&outline::parse_blocks(text)?);
        match files::find_conflict_marker(&text) {
            Some(conflict_line) => conflict::parse_conflicted(&text, conflict_line, parse_blocks),
            None => parse_blocks(&text),
        }
    }

    /// Returns a warning about a problem that the user must fix although the file could be parsed.
    pub(crate) fn get_warning(&self) -> Option<String> {
        self.conflict_line.map(|line| {
            format!(
                "{PHASE_FILE}: line {line} has a git conflict marker; until you resolve the \
                 conflict, the locks of both sides hold"
            )
        })
    }
}

/// Expands the brace sets in `glob`. Returns an empty list above the limit, which no entry exceeds.
pub(crate) fn expand_alternatives(glob: &str) -> Vec<String> {
    glob::expand_braces(glob, MAX_ALTERNATIVES).unwrap_or_default()
}

/// Normalizes `text` to what its author sees. Pasting from a terminal, a chat or a word processor
/// adds color codes, zero-width characters and nonstandard spaces.
fn normalize_text(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    let normalize_character = |character: char| match character {
        '\r' | '\n' => Some('\n'),
        '\t' => Some('\t'),
        '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | '\u{feff}' => None,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => None,
        _ if character.is_whitespace() => Some(' '),
        _ => Some(character).filter(|candidate| !candidate.is_control()),
    };
    // Strip line by line, so that an unterminated escape sequence does not hide later lines.
    let lines = text.split_inclusive(['\r', '\n']);
    let segments = lines.flat_map(anstream::adapter::strip_str);
    segments
        .flat_map(str::chars)
        .filter_map(normalize_character)
        .collect()
}

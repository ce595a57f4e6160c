//! The files that a directive is likely to involve.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::agents::split::conflicts::is_source;
use crate::agents::split::words::{TokenizedText, is_compound_identifier, split_camel_case};
use crate::project::{DATA_DIRECTORY, Project};
use crate::util::files;

const MAX_LISTED_FILES: usize = 100_000;
/// The maximum number of source files searched for an identifier.
const MAX_SEARCHED_FILES: usize = 5000;
const MAX_SEARCHED_BYTES: u64 = 256 << 10;
/// The maximum number of file names, and of identifiers, taken from a directive.
const MAX_NAMES: usize = 50;
const MAX_RESULTS: usize = 15;
/// The extensions of files that are not source code.
const NON_SOURCE_EXTENSIONS: &[&str] = &[
    "md", "txt", "json", "toml", "yaml", "yml", "xml", "html", "css", "scss", "sql", "lock", "ini",
    "cfg", "csv", "sh", "proto",
];

#[derive(Clone, Debug, Serialize)]
pub(crate) struct LikelyFile {
    pub path: String,
    #[serde(rename = "why")]
    pub reason: String,
}

/// Returns the distinct words of `text` that are file names.
pub(super) fn extract_file_names(text: &str) -> Vec<&str> {
    let words = text
        .split(|character: char| character.is_whitespace() || "`'\"(),;:!?".contains(character));
    let is_file = |word: &&str| {
        let extension = word.rsplit_once('.').map_or("", |parts| parts.1);
        let is_product =
            ["node.js", "next.js", "vue.js", "react.js"].contains(&&*word.to_lowercase());
        !is_product && (is_source(word) || NON_SOURCE_EXTENSIONS.contains(&extension))
    };
    let words = words.map(|word| word.trim_end_matches('.').trim_start_matches("./"));
    Vec::from_iter(words.filter(is_file).collect::<BTreeSet<_>>())
}

/// Returns the project's files that git does not ignore, sorted.
pub(super) fn list_project_files(project: &Project) -> Vec<String> {
    let mut walker = ignore::WalkBuilder::new(project.root());
    walker.hidden(false).require_git(false);
    walker.filter_entry(|entry| {
        ![".git", DATA_DIRECTORY, "node_modules"]
            .iter()
            .any(|name| entry.file_name() == *name)
    });
    let entries = walker.build().flatten().take(MAX_LISTED_FILES);
    let entries = entries.filter(|entry| {
        entry
            .file_type()
            .is_some_and(|file_type| file_type.is_file())
    });
    let mut files: Vec<_> = entries
        .filter_map(|entry| project.to_relative_path(entry.path()))
        .collect();
    files.sort_unstable();
    files
}

/// Ranks `project_files`: first those that `directive` names, then those that contain its
/// identifiers, then those whose paths contain its rarer words.
pub(super) fn find_likely_files(
    project: &Project,
    project_files: &[String],
    directive: &str,
    named_files: &[&str],
) -> Vec<LikelyFile> {
    let by_name = project_files.iter().filter(|path| {
        let is_match = |name: &&str| {
            path.strip_suffix(name)
                .is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('/'))
        };
        named_files.iter().take(MAX_NAMES).any(is_match)
    });
    let by_name = by_name.map(|path| (path, "the directive names it".to_owned()));
    let mut visited = FxHashSet::default();
    by_name
        .chain(match_by_content(project, project_files, directive))
        .chain(match_by_path(project_files, directive))
        .filter(|(path, _)| visited.insert(*path))
        .take(MAX_RESULTS)
        .map(|(path, reason)| LikelyFile {
            path: path.clone(),
            reason,
        })
        .collect()
}

fn match_by_content<'a>(
    project: &Project,
    project_files: &'a [String],
    directive: &str,
) -> impl Iterator<Item = (&'a String, String)> {
    let words = directive.split(|character: char| !character.is_alphanumeric() && character != '_');
    let names: Vec<_> = words
        .filter(|word| is_compound_identifier(word))
        .take(MAX_NAMES)
        .collect();
    let search_limit = if names.is_empty() {
        0
    } else {
        MAX_SEARCHED_FILES
    };
    let sources = project_files
        .iter()
        .filter(|path| is_source(path))
        .take(search_limit);
    sources.filter_map(move |path| {
        let text = files::read_text(&project.root().join(path), MAX_SEARCHED_BYTES).ok()??;
        let name = names.iter().find(|name| text.contains(**name))?;
        Some((path, format!("it holds `{name}`")))
    })
}

fn match_by_path<'a>(project_files: &'a [String], directive: &str) -> Vec<(&'a String, String)> {
    let tokens = crate::util::markdown::split_lowercase_words(directive);
    let get_stem = |word: &'_ str| {
        TokenizedText::from_text(word)
            .iter_content_stems()
            .next()
            .map(str::to_owned)
    };
    let keywords = tokens
        .iter()
        .filter(|word| word.len() > 1 && !is_source(&format!("a.{word}")));
    let keywords: FxHashMap<_, _> = keywords
        .filter_map(|word| Some((get_stem(word)?, word.as_str())))
        .collect();

    let mut path_counts = FxHashMap::<&str, usize>::default();
    let mut matches = Vec::new();
    for path in project_files {
        let words = TokenizedText::from_text(&split_camel_case(path));
        let shared: BTreeSet<_> = words
            .iter_content_stems()
            .filter_map(|stem| keywords.get(stem).copied())
            .collect();
        shared
            .iter()
            .for_each(|word| *path_counts.entry(word).or_default() += 1);
        matches.extend((!shared.is_empty()).then_some((path, shared)));
    }
    let weight = |words: &BTreeSet<&str>| {
        words
            .iter()
            .map(|word| MAX_LISTED_FILES / path_counts[word])
            .sum::<usize>()
    };
    matches.sort_by_cached_key(|(_, words)| std::cmp::Reverse(weight(words)));
    let format_reason =
        |words| format!("its path has \"{}\"", Vec::from_iter(words).join("\", \""));
    matches
        .into_iter()
        .take(MAX_RESULTS)
        .map(|(path, words)| (path, format_reason(words)))
        .collect()
}

//! Ranked search over tasks, notes, Markdown documents, commit messages and saved sessions.
//!
//! The index is a cache. Each search first compares it with every source, so it is never stale. A
//! corrupt index is deleted and rebuilt.

mod documents;
mod index;
mod query;
mod snippet;
mod sources;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::memory::records::WithWarnings;
use crate::project::Project;
use crate::util::files::{self, FileLock};
use crate::util::text;
use index::SearchIndex;
use query::QueryTerms;

pub(crate) const MAX_LIMIT: u32 = 200;
const MAX_QUERY_CHARS: usize = 1000;
/// Long enough for the first search to index gigabytes of sessions.
const INDEX_LOCK_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchQuery {
    pub query: String,
    /// Empty means every kind.
    #[serde(default)]
    pub kinds: Vec<HitKind>,
    #[serde(default)]
    pub offset: u32,
    pub limit: Option<u32>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum HitKind {
    Task,
    Archive,
    Note,
    Doc,
    Commit,
    Session,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SearchHit {
    pub kind: HitKind,
    /// `task#ID`, `archive#ID`, `note#ID`, `PATH:LINE`, `commit#ID` or `session#ID`.
    pub locator: String,
    pub title: String,
    pub snippet: String,
    /// Which words matched in which fields, which determines the rank.
    #[serde(rename = "why")]
    pub reason: String,
    pub score: f64,
}

/// A unit of text that is ranked as a whole. Only the best passage of each origin becomes a hit.
struct Passage {
    kind: HitKind,
    locator: String,
    /// The line on which the body starts, if it comes from a document.
    line: Option<u32>,
    /// The title that a hit displays.
    display_name: String,
    time: i64,
    title: String,
    /// Tags, ids, file names and reasons.
    labels: String,
    body: String,
}

/// Returns the hits that contain every term of `query` or, if there are none, some of its terms.
pub fn search_project(
    project: &Project,
    query: &SearchQuery,
) -> Result<WithWarnings<Vec<SearchHit>>> {
    ensure!(
        query.query.chars().count() <= MAX_QUERY_CHARS,
        "the query is longer than {MAX_QUERY_CHARS} characters"
    );
    if project.is_store_read_only() {
        // The index contains text of transcripts, so it must not move into the project.
        return search_index(SearchIndex::create_in_memory()?, project, query);
    }
    let tree = text::hash_to_hex(project.root().as_os_str().as_encoded_bytes());
    let path = project
        .get_index_directory()
        .join(format!("{tree}-{}.sqlite", index::VERSION));
    let lock = FileLock::acquire_with_timeout(&path.with_extension("lock"), INDEX_LOCK_TIMEOUT)?;
    let _lock = lock.context("another search is still building the index; try again")?;
    let search_stored_index = || search_index(SearchIndex::open(&path)?, project, query);
    let result = match search_stored_index() {
        Err(error) if index::is_corruption_error(&error) => {
            for suffix in ["sqlite", "sqlite-journal"] {
                files::remove_file_if_exists(&path.with_extension(suffix))?;
            }
            search_stored_index()
        }
        other => other,
    };
    match result {
        Err(error) if error.is::<rusqlite::Error>() => {
            Err(error.context(format!("cannot use the search index {}", path.display())))
        }
        other => other,
    }
}

fn search_index(
    mut index: SearchIndex,
    project: &Project,
    query: &SearchQuery,
) -> Result<WithWarnings<Vec<SearchHit>>> {
    let warnings = sources::refresh_index(&mut index, project, &query.kinds)?;
    let mut hits = Vec::new();
    if let Some(terms) = QueryTerms::parse(&query.query) {
        let limit = query.limit.unwrap_or(10).min(MAX_LIMIT);
        let find =
            |expression: &str, offset| index.find_matches(expression, &query.kinds, offset, limit);
        let mut matches = find(&terms.to_all_expression(), query.offset)?;
        let mut has_all_terms = !matches.is_empty();
        if !has_all_terms && query.offset > 0 {
            // `offset` may be past the last passage that has every term.
            has_all_terms = !find(&terms.to_all_expression(), 0)?.is_empty();
        }
        if !has_all_terms {
            matches = find(&terms.to_any_expression(), query.offset)?;
        }
        hits.extend(
            matches
                .into_iter()
                .map(|matched| snippet::build_hit(matched, has_all_terms)),
        );
    }
    Ok(WithWarnings {
        value: hits,
        warnings,
    })
}

impl HitKind {
    /// Returns the rank multiplier, which favors durable records over conversation.
    fn get_weight(self) -> f64 {
        match self {
            Self::Note => 1.2,
            Self::Task | Self::Doc => 1.0,
            Self::Archive | Self::Commit => 0.9,
            Self::Session => 0.7,
        }
    }
}

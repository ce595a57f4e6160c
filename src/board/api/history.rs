//! The board's history views: search, sessions and usage.

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::{Board, BoardError};
use crate::memory::backlinks::{self, LinkTarget, WithBacklinks};
use crate::memory::search::{self, HitKind, SearchHit};
use crate::redact::Redactor;
use crate::sessions::transcripts::{SessionListEntry, SessionStore};
use crate::sessions::usage::{self, DateBound, Grouping, UsageReport};
use crate::util::markdown::to_html;

#[derive(Serialize)]
pub(crate) struct SearchResponse {
    query: String,
    total: usize,
    hits: Vec<SearchHitView>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct SearchHitView {
    #[serde(flatten)]
    hit: SearchHit,
    /// The fragment of the hit's locator. `None` for a document, whose fragment is not an id.
    id: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct SessionListResponse {
    pub(super) sessions: Vec<SessionListEntry>,
    warnings: Vec<String>,
}

impl Board<'_> {
    pub(crate) fn search_project(&self, query: &search::SearchQuery) -> Result<SearchResponse> {
        let result = search::search_project(self.project, query)?;
        Ok(SearchResponse {
            query: query.query.clone(),
            total: result.value.len(),
            hits: result.value.into_iter().map(SearchHitView::new).collect(),
            warnings: result.warnings,
        })
    }

    pub(crate) fn list_sessions(&self) -> Result<SessionListResponse> {
        let session_list = SessionStore::new(self.project).list_sessions()?;
        let problems = session_list.problems.iter();
        Ok(SessionListResponse {
            sessions: session_list.sessions,
            warnings: problems.map(|error| format!("{error:#}")).collect(),
        })
    }

    /// Saves what running sessions have written since their last turn ended.
    pub(crate) fn refresh_sessions(&self) -> Result<SessionListResponse> {
        let redactor = Redactor::for_project(self.project, std::env::vars_os())?;
        let saved = SessionStore::new(self.project).save_live_sessions(&redactor);
        let mut response = self.list_sessions()?;
        if let Err(error) = saved {
            response
                .warnings
                .push(format!("the latest lines may be missing: {error:#}"));
        }
        Ok(response)
    }

    /// Returns the serialized conversation of session `id`, with its texts also rendered as HTML.
    pub(crate) fn get_session(&self, id: &str) -> Result<WithBacklinks<Value>> {
        let store = SessionStore::new(self.project);
        let id = store
            .resolve_id(id)
            .map_err(|error| BoardError::NotFound(format!("{error:#}")))?;
        let mut conversation = serde_json::to_value(store.load_session(&id)?.read_conversation()?)?;
        add_entry_html(&mut conversation);
        Ok(WithBacklinks {
            subject: conversation,
            linked_from: backlinks::find_backlinks(self.project, LinkTarget::Session(id.as_str()))?,
        })
    }

    pub(crate) fn get_usage(
        &self,
        grouping: Grouping,
        since: Option<DateBound>,
        until: Option<DateBound>,
    ) -> Result<UsageReport> {
        let config_directory = self.project.config_directory();
        let query = usage::UsageQuery {
            grouping,
            zone: None,
            since,
            until,
            project: Some(usage::get_project_key(self.project)),
            now: self.now,
        };
        let mut report = usage::build_report(config_directory, &query)?;
        for row in &mut report.rows {
            row.project = None;
        }
        Ok(report)
    }
}

impl SearchHitView {
    fn new(hit: SearchHit) -> Self {
        let id = match hit.locator.split_once('#') {
            Some((_, fragment)) if hit.kind != HitKind::Doc => Some(fragment.to_owned()),
            _ => None,
        };
        Self { hit, id }
    }
}

/// Adds `html` to each entry of `parent` that has a text, including the entries of subagents.
fn add_entry_html(parent: &mut Value) {
    let entries = parent.get_mut("entries").and_then(Value::as_array_mut);
    for entry in entries.into_iter().flatten() {
        match entry["text"].as_str().map(to_html) {
            Some(html) => entry["html"] = html.into(),
            None => add_entry_html(entry),
        }
    }
}

//! The board's current API responses, as one value that can be shared outside the machine.
//!
//! Secrets are redacted as in transcripts, and content that quotes a session is included only on
//! request.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::value::RawValue;

use super::notes::RenderedNote;
use super::{Board, ProjectTab};
use crate::agents::worker;
use crate::memory::backlinks::LinkIndex;
use crate::redact::Redactor;
use crate::sessions::usage::Grouping;
use crate::util::text;
use crate::util::time::{DateTime, SubsecRound, Utc};

const VERSION: u32 = 1;
const GROUPINGS: [(&str, Grouping); 4] = [
    ("day", Grouping::Day),
    ("model", Grouping::Model),
    ("task", Grouping::Task),
    ("phase", Grouping::Phase),
];

#[derive(Serialize)]
pub(crate) struct BoardSnapshot {
    version: u32,
    generated_at: DateTime<Utc>,
    /// Equal for snapshots with equal routes.
    pub revision: String,
    routes: RouteMap,
}

type RouteMap = BTreeMap<String, Box<RawValue>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TranscriptPolicy {
    Included,
    Excluded,
}

/// A tab in a snapshot. `root` is the project's name, so that no local path is shared.
#[derive(Serialize)]
struct SharedProject<'a> {
    key: &'a str,
    name: &'a str,
    #[serde(rename = "current")]
    is_current: bool,
    root: &'a str,
}

/// Collects one project's responses.
struct ResponseCollector<'a> {
    key: &'a str,
    redactor: Redactor,
    routes: &'a mut RouteMap,
}

impl BoardSnapshot {
    pub(crate) fn capture_tabs(
        tabs: &[ProjectTab],
        transcripts: TranscriptPolicy,
        now: DateTime<Utc>,
    ) -> Result<Self> {
        let mut routes = RouteMap::new();
        for tab in tabs {
            add_project_routes(&mut routes, tab, transcripts, now)
                .with_context(|| format!("cannot take a snapshot of {}", tab.name))?;
        }
        let projects = Vec::from_iter(tabs.iter().map(|tab| SharedProject {
            key: &tab.key,
            name: &tab.name,
            is_current: tab.is_current,
            root: &tab.name,
        }));
        routes.insert(
            "projects".into(),
            serde_json::value::to_raw_value(&projects)?,
        );
        Ok(Self {
            version: VERSION,
            generated_at: now.trunc_subsecs(0),
            revision: text::hash_to_hex(serde_json::to_vec(&routes)?),
            routes,
        })
    }
}

fn add_project_routes(
    routes: &mut RouteMap,
    tab: &ProjectTab,
    transcripts: TranscriptPolicy,
    now: DateTime<Utc>,
) -> Result<()> {
    let mut collector = ResponseCollector {
        key: &tab.key,
        redactor: Redactor::for_project(&tab.project, std::env::vars_os())?,
        routes,
    };
    let board = Board::new(&tab.project, now);
    collector.add_records(&board, transcripts)?;
    let mut runtime = board.get_runtime();
    match transcripts {
        TranscriptPolicy::Included => collector.add_sessions(&board)?,
        TranscriptPolicy::Excluded => runtime.remove_agent_output(),
    }
    collector.add_response("runtime", &runtime)
}

impl ResponseCollector<'_> {
    fn add_records(&mut self, board: &Board, transcripts: TranscriptPolicy) -> Result<()> {
        self.add_response("cards", &board.list_cards()?)?;
        self.add_response("graph", &board.get_graph()?)?;
        self.add_response("notes", &board.list_notes()?)?;
        self.add_response("phase", &board.get_phase()?)?;
        self.add_response("stats", &board.get_stats()?)?;
        self.add_response("velocity", &board.get_velocity()?)?;
        self.add_response("schema", &board.read_schema())?;
        for (name, grouping) in GROUPINGS {
            self.add_response(
                &format!("usage?by={name}"),
                &board.get_usage(grouping, None, None)?,
            )?;
        }
        let links = LinkIndex::load(board.project, &board.open_tasks().load_all()?)?;
        let mut details = board.open_tasks().list_details()?.value;
        if transcripts == TranscriptPolicy::Excluded {
            for detail in &mut details {
                detail.report = worker::strip_agent_output(&detail.report);
            }
        }
        let tasks = board.render_task_details(details, &links);
        let tasks = tasks
            .into_par_iter()
            .map(|task| self.redact_response(&format!("tasks/{}", task.get_id()), &task));
        let tasks: Vec<_> = tasks.collect::<Result<_>>()?;
        self.routes.extend(tasks);
        for note in board.load_note_details(None)?.value {
            self.add_response(
                &format!("notes/{}", note.view.note.id),
                &RenderedNote::new(note, &links),
            )?;
        }
        Ok(())
    }

    fn add_sessions(&mut self, board: &Board) -> Result<()> {
        self.add_response("feed", &board.get_feed(None)?)?;
        let session_list = board.list_sessions()?;
        for session in &session_list.sessions {
            let id = session.id.as_str();
            self.add_response(&format!("sessions/{id}"), &board.get_session(id)?)?;
        }
        self.add_response("sessions", &session_list)
    }

    fn add_response(&mut self, route: &str, response: &impl Serialize) -> Result<()> {
        let (route, json) = self.redact_response(route, response)?;
        self.routes.insert(route, json);
        Ok(())
    }

    /// Returns the full route, and `response` as redacted JSON.
    fn redact_response(
        &self,
        route: &str,
        response: &impl Serialize,
    ) -> Result<(String, Box<RawValue>)> {
        let json = serde_json::to_vec(response)?;
        let json = String::from_utf8(self.redactor.redact_json_line(&json).into_owned())?;
        let route = format!("{}/{route}", self.key);
        Ok((route, RawValue::from_string(json)?))
    }
}

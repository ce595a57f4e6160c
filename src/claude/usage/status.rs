//! The JSON that the client passes to a status line command.

use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;

use crate::claude::SessionId;

#[derive(Debug, Default)]
pub(crate) struct StatusInput {
    pub session: Option<SessionId>,
    pub transcript: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
    /// The client's own running total for the session.
    pub cost_usd: Option<f64>,
}

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct RawStatusInput {
    session_id: Option<String>,
    transcript_path: Option<PathBuf>,
    cwd: Option<PathBuf>,
    workspace: Option<RawWorkspace>,
    cost: Option<RawCost>,
}

#[derive(Deserialize)]
struct RawWorkspace {
    current_dir: Option<PathBuf>,
}

#[derive(Deserialize)]
struct RawCost {
    total_cost_usd: Option<f64>,
}

impl StatusInput {
    /// Parses `json`. Empty input gives the default value.
    pub(crate) fn parse(json: &str) -> Result<Self> {
        let json = json.trim_start_matches('\u{feff}').trim();
        if json.is_empty() {
            return Ok(Self::default());
        }
        let raw_input: RawStatusInput = serde_json::from_str(json)?;
        Ok(Self {
            session: raw_input.session_id.as_deref().and_then(SessionId::new),
            transcript: raw_input.transcript_path,
            cwd: raw_input
                .workspace
                .and_then(|workspace| workspace.current_dir)
                .or(raw_input.cwd),
            cost_usd: raw_input.cost.and_then(|cost| cost.total_cost_usd),
        })
    }
}

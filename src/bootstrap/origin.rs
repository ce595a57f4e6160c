//! `.vibe-hooks/origin.json`, which records how a project was created. It is committed with the
//! project.

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::project::ORIGIN_FILE;
use crate::util::files::{self, UnreadableFile};
use crate::util::state_file;
use crate::util::time::{DateTime, NaiveDate, SubsecRound, Utc, to_local_date};

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 64 << 10;
const CLEANVIBE_MARKER: &str = ".cleanvibe.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ProjectOrigin {
    version: u32,
    pub created: NaiveDate,
    /// Whether the user chose the name, in which case it indicates their goal.
    pub is_named: bool,
    /// Whether the repository had commits before it became a project. If so, no intake is
    /// scheduled.
    #[serde(default)]
    pub has_history: bool,
    /// When the intake was completed.
    pub intake_at: Option<DateTime<Utc>>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

impl ProjectOrigin {
    /// Relative to the project's root.
    pub(crate) const FILE: &str = ORIGIN_FILE;

    pub(crate) fn new(is_named: bool, now: DateTime<Utc>) -> Self {
        Self {
            version: VERSION,
            created: to_local_date(now),
            is_named,
            has_history: false,
            intake_at: None,
            other: Map::new(),
        }
    }

    pub(crate) fn load(root: &Path) -> Result<Option<Self>> {
        state_file::read_versioned_json(&root.join(Self::FILE), 4 << 20, VERSION)
    }

    /// Reads cleanvibe's metadata, or returns `None` if cleanvibe did not create the project.
    /// Before 2.0 it wrote no marker file.
    pub(super) fn from_cleanvibe(root: &Path, now: DateTime<Utc>) -> Result<Option<Self>> {
        let path = root.join(CLEANVIBE_MARKER);
        let Some(text) = files::read_text(&path, MAX_BYTES)? else {
            let rules = files::read_text(&root.join("CLAUDE.md"), 1 << 20);
            let is_legacy = rules
                .is_ok_and(|content| content.is_some_and(|text| text.contains("cleanvibe")))
                && (root.join("queue.md").exists() || root.join(".claude/skills").exists());
            return Ok(is_legacy.then(|| Self::new(true, now).with_intake_completed(now)));
        };
        let marker: Value = serde_json::from_str(&text).with_context(|| UnreadableFile(path))?;
        let mut origin = Self::new(marker["auto_named"] != true, now);
        let created = marker["created"]
            .as_str()
            .and_then(|date| date.parse().ok());
        origin.created = created.unwrap_or(origin.created);
        let intake_at = marker["intake_at"].as_str();
        origin.intake_at =
            intake_at.map(|timestamp| timestamp.parse().unwrap_or(now.trunc_subsecs(0)));
        Ok(Some(origin))
    }

    #[must_use]
    pub(crate) fn with_intake_completed(mut self, now: DateTime<Utc>) -> Self {
        self.intake_at = Some(now.trunc_subsecs(0));
        self
    }

    pub(crate) fn to_text(&self) -> Result<String> {
        state_file::to_pretty_json(self)
    }
}

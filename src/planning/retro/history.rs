//! The recorded retros. Each week is a separate file, so branches merge cleanly; values that depend
//! on other weeks are computed on reading.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::assessment::RetroProblem;
use super::{IsoWeek, RetroAssessment, RetroTotals, ScoreDimension};
use crate::guard::checks::{CheckOutcome, CheckStatus};
use crate::memory::records::{Transaction, WithWarnings};
use crate::project::Project;
use crate::util::time::{DateTime, Utc};
use crate::util::{files, state_file, text};

const VERSION: u32 = 1;

/// A problem that appears in this many consecutive retros is listed first in the report.
const ESCALATION_THRESHOLD: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct WeeklyRetro {
    pub week: IsoWeek,
    pub author: Option<String>,
    pub recorded_at: DateTime<Utc>,
    pub totals: RetroTotals,
    pub checks: Vec<CheckSummary>,
    #[serde(rename = "judgement")]
    pub assessment: RetroAssessment,
}

/// A check's outcome without its output, which must not be committed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CheckSummary {
    pub command: String,
    #[serde(flatten)]
    pub status: CheckStatus,
}

/// A retro compared with the previous ones.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct ScoredRetro {
    #[serde(flatten)]
    pub retro: WeeklyRetro,
    /// Each score minus that of the previous retro, where both have one.
    pub changes: BTreeMap<ScoreDimension, i16>,
    /// Escalated problems come first.
    pub problems: Vec<TrackedProblem>,
    /// The keys of the previous retro's problems that this retro no longer has.
    pub resolved: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct TrackedProblem {
    #[serde(flatten)]
    pub problem: RetroProblem,
    /// The number of consecutive retros that list the problem. A week without a retro does not
    /// reset it.
    #[serde(rename = "in_a_row")]
    pub consecutive_count: usize,
    #[serde(rename = "escalated")]
    pub is_escalated: bool,
}

/// Returns every recorded week of the project or of `author`, oldest first. Warns of each
/// unreadable file.
pub(crate) fn load_history(
    project: &Project,
    author: Option<&str>,
) -> Result<WithWarnings<Vec<ScoredRetro>>> {
    let directory = get_retro_directory(project, author)?;
    let unreadable = || files::UnreadableFile(directory.clone());
    let entries = match fs::read_dir(&directory) {
        Err(error) if files::is_not_found(&error) => None,
        other => Some(other.with_context(unreadable)?),
    };
    let mut retros: Vec<WeeklyRetro> = Vec::new();
    let mut warnings = Vec::new();
    for entry in entries.into_iter().flatten() {
        let file = entry.with_context(unreadable)?.path();
        if file
            .extension()
            .is_some_and(|extension| extension == "json")
        {
            match state_file::read_shared_file(&file, VERSION) {
                Ok(retro) => retros.extend(retro),
                Err(error) => warnings.push(format!("{error:#}")),
            }
        }
    }
    warnings.sort();
    retros.sort_by_key(|retro| (retro.week, std::cmp::Reverse(retro.recorded_at)));
    retros.dedup_by_key(|retro| retro.week);
    let mut history = Vec::new();
    for retro in retros {
        history.push(ScoredRetro::from_previous(history.last(), retro));
    }
    Ok(WithWarnings {
        value: history,
        warnings,
    })
}

pub(super) fn save_retro(project: &Project, retro: &WeeklyRetro) -> Result<()> {
    let week = retro.week;
    let mut transaction = Transaction::begin(project)?;
    let file = get_retro_directory(project, retro.author.as_deref())?.join(format!("{week}.json"));
    // A file that is corrupt or in a newer format must not be replaced.
    state_file::read_shared_file::<WeeklyRetro>(&file, VERSION)?;
    transaction.write_file(&file, state_file::serialize_shared_file(retro, VERSION)?)?;
    transaction.commit(&format!("record the retro of {week}"), retro.recorded_at)
}

fn get_retro_directory(project: &Project, author: Option<&str>) -> Result<PathBuf> {
    let base_directory = project.get_data_directory().join("retros");
    let Some(author) = author else {
        return Ok(base_directory);
    };
    let name = text::slugify(author);
    ensure!(!name.is_empty(), "give a name or an address as the author");
    Ok(base_directory.join(format!("by-{name}")))
}

impl ScoredRetro {
    fn from_previous(previous: Option<&Self>, retro: WeeklyRetro) -> Self {
        let previous_problems = previous.map_or(&[][..], |scored| &scored.problems);
        let assessment = &retro.assessment;
        let track_problem = |problem: &RetroProblem| {
            let last = previous_problems
                .iter()
                .find(|tracked| tracked.problem.key == problem.key);
            let consecutive_count = last.map_or(1, |tracked| tracked.consecutive_count + 1);
            TrackedProblem {
                problem: problem.clone(),
                consecutive_count,
                is_escalated: consecutive_count >= ESCALATION_THRESHOLD,
            }
        };
        let mut problems: Vec<_> = assessment.problems.iter().map(track_problem).collect();
        problems.sort_by_key(|tracked| !tracked.is_escalated);
        let change = |dimension: &ScoreDimension| {
            let previous_score = previous?.retro.assessment.get_score(*dimension)?;
            Some((
                *dimension,
                i16::from(assessment.get_score(*dimension)?) - i16::from(previous_score),
            ))
        };
        let is_resolved = |key: &String| {
            assessment
                .problems
                .iter()
                .all(|problem| problem.key != *key)
        };
        let previous_keys = previous_problems
            .iter()
            .map(|tracked| tracked.problem.key.clone());
        Self {
            changes: assessment.scores.keys().filter_map(change).collect(),
            resolved: previous_keys.filter(is_resolved).collect(),
            problems,
            retro,
        }
    }

    /// Formats the score of `dimension` with its change, as in `7 (+1)`.
    pub(crate) fn format_score(&self, dimension: ScoreDimension) -> String {
        match (
            self.retro.assessment.get_score(dimension),
            self.changes.get(&dimension),
        ) {
            (None, _) => "-".to_owned(),
            (Some(score), None | Some(0)) => score.to_string(),
            (Some(score), Some(change)) => format!("{score} ({change:+})"),
        }
    }
}

impl TrackedProblem {
    /// Describes how long the problem has recurred.
    pub(crate) fn describe_recurrence(&self) -> String {
        match (self.consecutive_count, self.is_escalated) {
            (1, _) => "new".to_owned(),
            (count, false) => format!("{count} retros in a row"),
            (count, true) => format!("ESCALATED, {count} retros in a row"),
        }
    }
}

impl From<CheckOutcome> for CheckSummary {
    fn from(outcome: CheckOutcome) -> Self {
        Self {
            command: outcome.check.command,
            status: outcome.status,
        }
    }
}

impl std::fmt::Display for CheckSummary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}` {}", self.command, self.status)
    }
}

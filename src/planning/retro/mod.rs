//! Daily and weekly retrospectives: automatically collected facts, the reviewer's scores, and
//! recurring problems.

mod assessment;
mod facts;
mod history;
mod html;
mod week;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

pub(crate) use assessment::{RetroAssessment, ScoreDimension};
pub(crate) use facts::{RetroFacts, RetroTotals};
pub(crate) use history::{CheckSummary, ScoredRetro, TrackedProblem, WeeklyRetro, load_history};
pub(crate) use html::render_html;
pub(crate) use week::IsoWeek;

use crate::guard::checks::{self, CheckOutcome, RerunPolicy};
use crate::memory::records::WithWarnings;
use crate::project::Project;
use crate::sessions::activity::TreeState;
use crate::util::time::{DateTime, Days, NaiveDate, SubsecRound, Utc, to_local_date};

/// The number of previous weeks that are included with a week's facts.
const PREVIOUS_WEEK_COUNT: usize = 8;

/// The project, author and current time of a retro.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RetroContext<'a> {
    pub project: &'a Project,
    /// Part of a committer's name or address; `None` for everyone. Each author has a separate
    /// history.
    pub author: Option<&'a str>,
    pub now: DateTime<Utc>,
}

/// The input for a reviewer.
#[derive(Debug, Serialize)]
pub(crate) struct RetroEvidence {
    #[serde(flatten)]
    pub facts: RetroFacts,
    /// `None` if running the checks was not requested.
    pub checks: Option<Vec<CheckOutcome>>,
    /// The latest weeks before this period, oldest first. The problems of the last week are still
    /// open.
    #[serde(rename = "earlier")]
    pub previous_weeks: Vec<ScoredRetro>,
}

impl RetroContext<'_> {
    /// Collects the evidence for `day`. If it is `None`, the period runs from the last day that had
    /// a commit to today, so that a Monday covers the Friday.
    pub(crate) fn collect_daily(
        &self,
        day: Option<NaiveDate>,
        should_run_checks: bool,
    ) -> Result<WithWarnings<RetroEvidence>> {
        let last = day.unwrap_or(self.get_today());
        let first = match day {
            Some(day) => day,
            None => facts::find_previous_commit_day(self, last)?.unwrap_or(last - Days::new(1)),
        };
        let mut previous = load_history(self.project, self.author)?;
        previous
            .value
            .retain(|scored| scored.retro.week <= IsoWeek::from_date(last));
        self.collect_evidence(first, last, should_run_checks, take_latest(previous, 1))
    }

    pub(crate) fn collect_weekly(
        &self,
        week: Option<IsoWeek>,
        should_run_checks: bool,
    ) -> Result<WithWarnings<RetroEvidence>> {
        let week = week.unwrap_or(IsoWeek::from_date(self.get_today()));
        let mut history = load_history(self.project, self.author)?;
        history.value.retain(|scored| scored.retro.week < week);
        let previous = take_latest(history, PREVIOUS_WEEK_COUNT);
        self.collect_evidence(
            week.get_monday(),
            week.get_sunday(),
            should_run_checks,
            previous,
        )
    }

    /// Stores `assessment` with the week's facts, which are collected again so that the reviewer
    /// cannot misreport them. Replaces any previous retro of that week.
    pub(crate) fn record_retro(
        &self,
        week: Option<IsoWeek>,
        assessment: RetroAssessment,
    ) -> Result<WithWarnings<ScoredRetro>> {
        let this_week = IsoWeek::from_date(self.get_today());
        let week = week.unwrap_or(this_week);
        ensure!(week <= this_week, "{week} has not begun");
        let rerun = RerunPolicy::IfChanged {
            tree: &TreeState::scan_project(self.project)?,
            last_edited_at: None,
        };
        let checks = self.run_required_checks(rerun)?;
        let locked_changes: Vec<_> = checks
            .iter()
            .filter_map(|check| check.locked_changes.clone())
            .collect();
        let retro = WeeklyRetro {
            week,
            author: self.author.map(str::to_owned),
            recorded_at: self.now.trunc_subsecs(0),
            totals: facts::collect_facts(self, week.get_monday(), week.get_sunday())?.totals,
            checks: checks.into_iter().map(Into::into).collect(),
            assessment,
        };
        history::save_retro(self.project, &retro)?;
        let mut recorded = self.find_retro(Some(week))?;
        recorded.warnings.extend(locked_changes);
        Ok(recorded)
    }

    /// Returns the retro of `week`, or the latest if `week` is `None`.
    pub(crate) fn find_retro(&self, week: Option<IsoWeek>) -> Result<WithWarnings<ScoredRetro>> {
        let WithWarnings { value, warnings } = load_history(self.project, self.author)?;
        let is_match = |scored: &ScoredRetro| week.is_none_or(|week| scored.retro.week == week);
        let value = value.into_iter().rfind(is_match);
        let value = value.context("no such retro; `vibe-hooks retro history` lists them")?;
        Ok(WithWarnings { value, warnings })
    }

    fn collect_evidence(
        &self,
        first: NaiveDate,
        last: NaiveDate,
        should_run_checks: bool,
        previous: WithWarnings<Vec<ScoredRetro>>,
    ) -> Result<WithWarnings<RetroEvidence>> {
        let run_checks = || self.run_required_checks(RerunPolicy::Always);
        let value = RetroEvidence {
            facts: facts::collect_facts(self, first, last)?,
            checks: should_run_checks.then(run_checks).transpose()?,
            previous_weeks: previous.value,
        };
        Ok(WithWarnings {
            value,
            warnings: previous.warnings,
        })
    }

    fn run_required_checks(&self, rerun: RerunPolicy) -> Result<Vec<CheckOutcome>> {
        let required = checks::list_required_checks(self.project)?;
        checks::run_checks(self.project, &required, rerun)
    }

    fn get_today(&self) -> NaiveDate {
        to_local_date(self.now)
    }
}

fn take_latest(
    mut weeks: WithWarnings<Vec<ScoredRetro>>,
    count: usize,
) -> WithWarnings<Vec<ScoredRetro>> {
    weeks.value.drain(..weeks.value.len().saturating_sub(count));
    weeks
}

//! Collects the facts of a date range from git, the tasks and the hook log.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::RetroContext;
use crate::git::period::{CommitFilter, CommitSummary};
use crate::guard::hook_log;
use crate::memory::records::{AccessMode, RecordDocument, RecordSet};
use crate::memory::tasks::{REPORT_SECTION, Task, TaskRef};
use crate::project::test_files;
use crate::sessions::transcripts::SAVE_SUBJECT_PREFIX;
use crate::util::markdown;
use crate::util::text::format_count;
use crate::util::time::{DateTime, Days, Local, NaiveDate, NaiveTime, Utc, to_local_date};

/// The number of changed lines above which a commit is too large to review well.
const LARGE_COMMIT_LINES: u64 = 400;
const MAX_MOST_CHANGED_FILES: usize = 5;
/// A subject that consists only of these words is labeled `vague`.
const VAGUE_WORDS: &[&str] = &[
    "a", "bug", "change", "changes", "chore", "cleanup", "code", "files", "fix", "fixes", "minor",
    "misc", "more", "some", "stuff", "temp", "tmp", "update", "updates", "wip",
];

#[derive(Debug, Default, Serialize)]
pub(crate) struct RetroFacts {
    pub from: NaiveDate,
    pub to: NaiveDate,
    pub totals: RetroTotals,
    /// Newest first.
    pub commits: Vec<LabeledCommit>,
    /// The files that several commits changed, each with its commit count.
    #[serde(rename = "busiest_files")]
    pub most_changed_files: Vec<(String, usize)>,
    pub tasks_done: Vec<TaskRef>,
    /// The done tasks that have no work report.
    pub tasks_without_report: Vec<TaskRef>,
    /// How often the hooks denied, asked and blocked a turn, within the retention of the log.
    pub hooks: BTreeMap<String, usize>,
    /// This field and the next two describe the current state, not the period.
    #[serde(rename = "tasks_under_way")]
    pub active_tasks: Vec<TaskRef>,
    pub uncommitted_files: usize,
    /// `None` if there is no remote.
    pub unpushed_commits: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RetroTotals {
    #[serde(rename = "commits")]
    pub commit_count: usize,
    pub days_with_commits: usize,
    pub commits_with_tests: usize,
    pub lines_added: u64,
    pub lines_removed: u64,
    #[serde(rename = "files")]
    pub file_count: usize,
    pub tasks_done: usize,
}

#[derive(Debug, Serialize)]
pub(crate) struct LabeledCommit {
    #[serde(flatten)]
    pub commit: CommitSummary,
    /// Any of `large`, `vague`, `revert` and `tests`.
    #[serde(rename = "marks")]
    pub labels: Vec<&'static str>,
}

pub(super) fn collect_facts(
    context: &RetroContext,
    from: NaiveDate,
    to: NaiveDate,
) -> Result<RetroFacts> {
    let period = get_day_start(from)..get_day_start(to + Days::new(1));
    let mut facts = RetroFacts {
        from,
        to,
        ..RetroFacts::default()
    };
    if let Some(checkout) = context.project.checkout() {
        let mut commits = checkout.list_commits_in_period(build_commit_filter(context), &period)?;
        commits.retain(|commit| !commit.subject.starts_with(SAVE_SUBJECT_PREFIX));
        facts.add_commits(commits);
        facts.uncommitted_files = checkout.get_status()?.len();
        facts.unpushed_commits = checkout.count_unpushed_commits()?;
    }
    facts.add_tasks(context, &period)?;
    for entry in hook_log::read_entries(context.project)? {
        use hook_log::LogOutcome::{Asked, Blocked, Refused};
        if period.contains(&entry.time) && matches!(entry.outcome, Refused | Asked | Blocked) {
            *facts.hooks.entry(entry.outcome.to_string()).or_default() += 1;
        }
    }
    Ok(facts)
}

pub(super) fn find_previous_commit_day(
    context: &RetroContext,
    day: NaiveDate,
) -> Result<Option<NaiveDate>> {
    let Some(checkout) = context.project.checkout() else {
        return Ok(None);
    };
    let last = checkout.find_last_commit_time(build_commit_filter(context), get_day_start(day))?;
    Ok(last.map(to_local_date))
}

impl RetroFacts {
    fn add_commits(&mut self, commits: Vec<CommitSummary>) {
        let mut changes = BTreeMap::<&str, usize>::new();
        for file in commits.iter().flat_map(|commit| &commit.files) {
            *changes.entry(file).or_default() += 1;
        }
        let days: BTreeSet<_> = commits
            .iter()
            .map(|commit| to_local_date(commit.time))
            .collect();
        self.totals = RetroTotals {
            commit_count: commits.len(),
            days_with_commits: days.len(),
            commits_with_tests: commits.iter().filter(|commit| has_tests(commit)).count(),
            lines_added: commits.iter().map(|commit| commit.lines_added).sum(),
            lines_removed: commits.iter().map(|commit| commit.lines_removed).sum(),
            file_count: changes.len(),
            ..self.totals
        };
        let mut most_changed: Vec<_> = changes
            .into_iter()
            .filter(|(_, count)| *count > 1)
            .collect();
        most_changed.sort_by_key(|(_, count)| Reverse(*count));
        let most_changed = most_changed.into_iter().take(MAX_MOST_CHANGED_FILES);
        self.most_changed_files = most_changed
            .map(|(file, count)| (file.to_owned(), count))
            .collect();
        self.commits = commits
            .into_iter()
            .map(LabeledCommit::from_commit)
            .collect();
    }

    fn add_tasks(&mut self, context: &RetroContext, period: &Range<DateTime<Utc>>) -> Result<()> {
        for task in RecordSet::<Task>::load_all(context.project, AccessMode::ReadWrite)?.records() {
            if task.is_active() {
                self.active_tasks.push(task.to_task_ref());
            } else if task
                .get_completion_time()
                .is_some_and(|finished_at| period.contains(&finished_at))
            {
                self.tasks_done.push(task.to_task_ref());
                let document = RecordDocument::<Task>::open(context.project, &task.path)?;
                if document.body.get_section(REPORT_SECTION).trim().is_empty() {
                    self.tasks_without_report.push(task.to_task_ref());
                }
            }
        }
        self.totals.tasks_done = self.tasks_done.len();
        Ok(())
    }
}

impl fmt::Display for RetroTotals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} on {}, {} with tests; +{} -{} in {}; {} done",
            format_count(self.commit_count, "commit"),
            format_count(self.days_with_commits, "day"),
            self.commits_with_tests,
            self.lines_added,
            self.lines_removed,
            format_count(self.file_count, "file"),
            format_count(self.tasks_done, "task"),
        )
    }
}

impl LabeledCommit {
    fn from_commit(commit: CommitSummary) -> Self {
        let words = markdown::split_lowercase_words(&commit.subject);
        let mut labels = Vec::new();
        if commit.lines_added + commit.lines_removed > LARGE_COMMIT_LINES {
            labels.push("large");
        }
        if words
            .iter()
            .all(|word| VAGUE_WORDS.contains(&word.as_str()))
        {
            labels.push("vague");
        }
        if words.first().is_some_and(|word| word == "revert") {
            labels.push("revert");
        }
        if has_tests(&commit) {
            labels.push("tests");
        }
        Self { commit, labels }
    }
}

fn has_tests(commit: &CommitSummary) -> bool {
    commit
        .files
        .iter()
        .any(|file| test_files::is_test_file(file))
}

fn build_commit_filter<'a>(context: &RetroContext<'a>) -> CommitFilter<'a> {
    CommitFilter {
        directory: context.project.get_path_in_checkout(),
        author: context.author,
    }
}

/// Returns the start of the local `day`. If a clock change skips midnight, that is the first hour
/// that exists.
fn get_day_start(day: NaiveDate) -> DateTime<Utc> {
    let local = |hour| {
        day.and_hms_opt(hour, 0, 0)?
            .and_local_timezone(Local)
            .earliest()
    };
    let start = (0..24).find_map(local).map(|time| time.to_utc());
    start.unwrap_or(day.and_time(NaiveTime::MIN).and_utc())
}

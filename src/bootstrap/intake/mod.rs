//! The intake: commits a new project in its current state, moves the user's files into
//! `data_lake/`, and decides whether there is enough input to start work.
//!
//! It runs unattended, so it is conservative: possible secrets are not committed, and possible
//! source files are not moved.

mod activity;
mod classify;
mod exclusions;
mod moves;
mod recommendation;
mod secrets;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

pub(crate) use activity::UserActivity;
pub(crate) use exclusions::ExcludedFile;
pub(crate) use moves::FileMove;
pub(crate) use recommendation::{IntakeDecision, IntakeRecommendation};

use super::{DATA_LAKE, ProjectOrigin};
use crate::git::{Checkout, CommitId};
use crate::project::Project;
use crate::redact::Redactor;
use crate::setup::install::WriteMode;
use crate::util::files::{self, FileLock};
use crate::util::time::{DateTime, Utc};

#[derive(Clone, Copy)]
pub(crate) struct IntakeRequest<'a> {
    pub project: &'a Project,
    pub redactor: &'a Redactor,
    pub mode: WriteMode,
    /// Whether to commit and move files even if the intake has been completed.
    pub should_repeat: bool,
    pub now: DateTime<Utc>,
}

#[derive(Debug, Serialize)]
pub(crate) struct IntakeReport {
    /// If set, the intake was completed at that time, and this run changed nothing.
    pub completed_at: Option<DateTime<Utc>>,
    pub commits: Vec<CommitId>,
    /// The number of files in the first commit.
    #[serde(rename = "files_found")]
    pub committed_file_count: usize,
    pub moved: Vec<FileMove>,
    /// The entries added after the intake was completed, which were not moved.
    pub unsorted: Vec<String>,
    /// New entries that belong to the project itself, and so are not moved.
    #[serde(rename = "stayed")]
    pub source_entries: Vec<String>,
    #[serde(rename = "not_committed")]
    pub excluded_files: Vec<ExcludedFile>,
    /// The number of files and directories that the user has supplied in `data_lake/`.
    #[serde(rename = "material")]
    pub material_count: usize,
    #[serde(rename = "user")]
    pub user_activity: UserActivity,
    #[serde(flatten)]
    pub recommendation: IntakeRecommendation,
}

/// The paths that differ from the last commit, grouped by top-level entry.
type PathsByEntry = BTreeMap<String, Vec<String>>;

pub(crate) fn run_intake(request: IntakeRequest) -> Result<IntakeReport> {
    let IntakeRequest { project, now, .. } = request;
    let checkout = require_repository_root(project)?;
    let should_write = request.mode == WriteMode::Write;
    let lock_path = project.get_tree_state_directory().join("intake.lock");
    let _lock = should_write
        .then(|| FileLock::acquire(&lock_path))
        .transpose()?;
    // Finish the moves of an interrupted run first.
    let resumed = if should_write {
        moves::complete_moves(project, checkout)?
    } else {
        moves::CompletedMoves::default()
    };
    let origin =
        ProjectOrigin::load(project.root())?.unwrap_or_else(|| ProjectOrigin::new(true, now));
    let completed_at = if request.should_repeat {
        None
    } else {
        origin.intake_at
    };

    let mut entries = PathsByEntry::new();
    for path in checkout.list_uncommitted_paths()? {
        let top_level = path.split('/').next().unwrap_or_default().to_owned();
        entries.entry(top_level).or_default().push(path);
    }
    let activity = activity::read_session_activity(request)?;
    let classified =
        classify::classify_entries(project, checkout, &entries, &activity.agent_files, now)?;
    let mut report = IntakeReport {
        completed_at,
        commits: Vec::from_iter(resumed.commit),
        committed_file_count: 0,
        moved: Vec::new(),
        unsorted: Vec::new(),
        material_count: count_supplied_entries(project),
        recommendation: IntakeRecommendation::default(),
        source_entries: classified.source,
        excluded_files: Vec::new(),
        user_activity: activity.user_activity,
    };
    report.material_count += classified.material.len();
    report.recommendation = recommendation::recommend_next_step(
        &report,
        classified.has_source || classified.has_brief,
        &origin,
        now,
    );
    if completed_at.is_some() {
        report.unsorted = classified.material;
        report.moved = resumed.moves;
        return Ok(report);
    }

    let (committable, excluded) =
        exclusions::partition_committable(project.root(), &entries, request.redactor);
    report.committed_file_count = committable.len();
    report.moved = moves::plan_moves(project.root(), &classified.material)?;
    report.excluded_files = exclusions::apply_moves(excluded, &report.moved);
    if should_write {
        apply_intake(request, checkout, &committable, origin, &mut report)?;
    }
    report.moved.extend(resumed.moves);
    Ok(report)
}

fn apply_intake(
    IntakeRequest { project, now, .. }: IntakeRequest,
    checkout: &Checkout,
    committable: &[String],
    origin: ProjectOrigin,
    report: &mut IntakeReport,
) -> Result<()> {
    ensure!(
        checkout.is_ready_to_commit(),
        "git is in the middle of something, or no branch is checked out; finish that first"
    );
    let ignored = report.excluded_files.iter().filter(|file| file.is_ignored);
    let ignored: BTreeSet<_> = ignored.map(|file| file.path.clone()).collect();
    checkout.exclude_paths(&Vec::from_iter(ignored))?;
    let excluded = report.excluded_files.iter().map(|file| file.path.as_str());
    checkout.unstage_paths(&Vec::from_iter(excluded))?;
    let commit = checkout.commit_snapshot(committable, "Take in the folder as it was found")?;
    report.commits.extend(commit);

    // Without any input, the intake remains open for files that are added later.
    if !report.moved.is_empty() || report.recommendation.decision == IntakeDecision::Work {
        let text = origin.with_intake_completed(now).to_text()?;
        moves::journal_moves(project, &report.moved)?;
        files::write_atomic(&project.root().join(ProjectOrigin::FILE), text.as_bytes())?;
        let completed = moves::complete_moves(project, checkout)?;
        report.commits.extend(completed.commit);
    }
    Ok(())
}

fn require_repository_root(project: &Project) -> Result<&Checkout> {
    let checkout = project
        .checkout()
        .filter(|checkout| checkout.root == project.root());
    checkout.with_context(|| {
        let root = project.root().display();
        format!("{root} is not the top of a git repository; run `git init` there first")
    })
}

/// Counts the entries of `data_lake/`, except its README and hidden files.
fn count_supplied_entries(project: &Project) -> usize {
    let entries = fs::read_dir(project.root().join(DATA_LAKE)).into_iter();
    let names = entries.flatten().flatten().map(|entry| entry.file_name());
    let is_supplied = |name: &str| name != "README.md" && !name.starts_with('.');
    names
        .filter(|name| is_supplied(&name.to_string_lossy()))
        .count()
}

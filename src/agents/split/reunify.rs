//! Merges the children's work on an integration branch, and evaluates the result.
//!
//! Ready means that every child has finished and committed within its claim, no conflict is open,
//! and at least one check has run on the merged commit and none has failed.

use anyhow::{Context, Result, ensure};

use super::conflicts::{self, SplitConflict, UnmergedFile};
use super::evidence::ChildEvidence;
use super::model::{INTEGRATION_LABEL, open_worktree_project, require_checkout};
use super::{CleanupReport, MergeReadiness, ReunifyReport, Split, SplitState, close, report};
use crate::agents::runner;
use crate::git::branches::MergeOutcome;
use crate::git::{Checkout, CommitId};
use crate::guard::checks::{CheckOutcome, CheckSuite};
use crate::guard::scope::check::ChangeSource;
use crate::project::{DATA_DIRECTORY, Project};
use crate::util::process::Cancellation;
use crate::util::text;
use crate::util::time::{DateTime, Utc};

/// The commit trailer that distinguishes generated commits from manual ones on the integration
/// branch.
const COMMIT_TRAILER: &str = "Vibe-Split:";

#[derive(Clone, Debug, Default)]
pub(crate) struct ReunifyOptions {
    /// Whether to advance the target to the result, if it is ready, and clean up.
    pub should_merge: bool,
    /// The ids of the conflicts that the user accepts.
    pub accepted_ids: Vec<String>,
}

pub(crate) fn reunify_split(
    project: &Project,
    name: Option<&str>,
    options: &ReunifyOptions,
    now: DateTime<Utc>,
) -> Result<ReunifyReport> {
    let (mut split, _lock) = Split::find_and_lock(project, name)?;
    split.ensure_open()?;
    let origin = &split.get_origin_project(project);
    let checkout = require_checkout(origin)?;
    let target = get_target_tip(checkout, &split)?;
    let evidence = split
        .children
        .iter()
        .map(|child| ChildEvidence::collect_from_child(origin, &split, child));
    let evidence: Vec<_> = evidence.collect::<Result<_>>()?;

    let (commit, unmerged) = merge_children(checkout, &split, &target, &evidence)?;
    let mut conflicts = conflicts::find_conflicts(&evidence, &unmerged);
    accept_conflicts(&mut split, &mut conflicts, &options.accepted_ids)?;
    let branch = split.format_branch_name(INTEGRATION_LABEL);
    checkout.set_branch(&branch, &commit)?;

    let mut blockers = list_blockers(&evidence, &conflicts);
    blockers.extend(find_scope_violations(origin, checkout, &target, &commit)?);
    let mut checks = Vec::new();
    if unmerged.is_empty() {
        match run_checks(origin, &split, &commit) {
            Ok(outcomes) => checks = outcomes,
            Err(error) => blockers.push(format!("{error:#}")),
        }
    }
    blockers.extend(checks.iter().filter_map(CheckOutcome::describe_failure));

    let readiness = MergeReadiness {
        is_ready: blockers.is_empty() && !checks.is_empty(),
        timestamp: now,
        commit,
        blockers,
    };
    split.readiness = Some(readiness.clone());
    split.save(origin)?;
    let mut result = ReunifyReport {
        split: split.name.clone(),
        target: split.target.clone(),
        children: evidence.iter().map(|child| child.status.clone()).collect(),
        report_path: split.get_report_path(origin),
        review_path: split.get_directory(origin).join("review.md"),
        is_merged: false,
        cleanup: CleanupReport::default(),
        branch,
        readiness,
        conflicts,
        checks,
    };
    report::write_documents(&split, &result, &evidence, &target)?;
    if options.should_merge && result.readiness.is_ready {
        advance_target(checkout, &split, &result.readiness.commit)?;
        split.state = SplitState::Merged;
        result.is_merged = true;
        result.cleanup = close::finalize_split(project, &split)?;
        report::write_documents(&split, &result, &evidence, &target)?;
    }
    Ok(result)
}

fn get_target_tip(checkout: &Checkout, split: &Split) -> Result<CommitId> {
    let target = &split.target;
    checkout
        .get_branch_tip(target)
        .with_context(|| format!("the branch {target}, which the split is for, is gone"))
}

/// Returns the children's own blockers, followed by the conflicts that are not accepted.
fn list_blockers(evidence: &[ChildEvidence], conflicts: &[SplitConflict]) -> Vec<String> {
    let child_blockers = evidence.iter().flat_map(|child| child.blockers.clone());
    let open_conflicts = conflicts.iter().filter(|conflict| !conflict.is_accepted);
    child_blockers
        .chain(open_conflicts.map(ToString::to_string))
        .collect()
}

/// Returns a message for each scope violation in the difference between `target` and `commit`.
fn find_scope_violations(
    origin: &Project,
    checkout: &Checkout,
    target: &str,
    commit: &CommitId,
) -> Result<Vec<String>> {
    // A change that a child has reverted is in the range, but not in the result.
    let changed_files = checkout.list_differing_files(target, commit)?;
    let range = format!("{target}..{commit}");
    let mut violations = runner::find_violations(origin, checkout, ChangeSource::Range(&range))?;
    Ok(changed_files
        .iter()
        .filter_map(|path| violations.remove(path))
        .collect())
}

fn advance_target(checkout: &Checkout, split: &Split, commit: &CommitId) -> Result<()> {
    let target = &split.target;
    checkout.advance_branch(target, commit).with_context(|| {
        format!("the split is ready, but {target} cannot be moved to it; nothing was merged")
    })
}

/// Merges every child that merges cleanly, and returns the resulting commit and the conflicting
/// files. The result is rebuilt each time, so that a child may rewrite its commits, unless the
/// integration branch has manual commits.
fn merge_children(
    checkout: &Checkout,
    split: &Split,
    target: &CommitId,
    evidence: &[ChildEvidence],
) -> Result<(CommitId, Vec<UnmergedFile>)> {
    let mut head = target.clone();
    if let Some(tip) = checkout.get_branch_tip(&split.format_branch_name(INTEGRATION_LABEL))
        && checkout.has_commit_without_marker(target, &tip, COMMIT_TRAILER)?
    {
        head = tip;
    }
    let format_message = |subject: &str| format!("{subject}\n\n{COMMIT_TRAILER} {}", split.name);
    let task_globs = split
        .children
        .iter()
        .map(|child| format!("**/{DATA_DIRECTORY}/**/{}.md", child.task_id));
    let task_globs: Vec<_> = task_globs.collect();
    head = checkout.create_restore_commit(
        &head,
        target,
        &task_globs,
        &format_message("Leave the tasks to the parent"),
    )?;

    let children = evidence
        .iter()
        .filter_map(|child| Some((child.get_label(), &child.range.as_ref()?.1)));
    let mut unmerged = Vec::new();
    for (label, tip) in [(split.target.as_str(), target)]
        .into_iter()
        .chain(children)
    {
        let subject = format!(
            "Merge {label}: {}",
            text::truncate_with_ellipsis(&text::to_single_line(&split.directive), 60)
        );
        match checkout.merge_preserving_paths(&head, tip, &task_globs, &format_message(&subject))? {
            MergeOutcome::Clean(commit) => head = commit,
            MergeOutcome::Conflicts(paths) => {
                ensure!(
                    !paths.is_empty(),
                    "git cannot merge {label}; merge {} into it first",
                    split.target
                );

                unmerged.extend(paths.into_iter().map(|path| UnmergedFile {
                    label: label.to_owned(),
                    path,
                }));
            }
        }
    }
    Ok((head, unmerged))
}

fn accept_conflicts(
    split: &mut Split,
    conflicts: &mut [SplitConflict],
    ids: &[String],
) -> Result<()> {
    for id in ids {
        let conflict = conflicts
            .iter()
            .find(|conflict| conflict.id.eq_ignore_ascii_case(id.trim()));
        let conflict = conflict.with_context(|| {
            format!(
                "there is no conflict `{}`; `vibe-hooks split reunify` lists them",
                text::to_single_line(id)
            )
        })?;
        ensure!(
            conflict.is_acceptable,
            "conflict {id} cannot be accepted, since git cannot merge it"
        );
        if !split.accepted_conflicts.contains(&conflict.id) {
            split.accepted_conflicts.push(conflict.id.clone());
        }
    }
    for conflict in conflicts {
        conflict.is_accepted =
            conflict.is_acceptable && split.accepted_conflicts.contains(&conflict.id);
    }
    Ok(())
}

/// Runs the parent's checks, and any that the result adds, in a temporary worktree at `commit`.
fn run_checks(origin: &Project, split: &Split, commit: &CommitId) -> Result<Vec<CheckOutcome>> {
    let checkout = require_checkout(origin)?;
    let suite = CheckSuite::load(origin)?;
    let directory = split.get_worktree_path(checkout, INTEGRATION_LABEL);
    // A killed run may have left a worktree at this path.
    checkout.discard_worktree(&directory)?;
    let worktree = checkout.add_worktree(&directory, commit, None)?;
    let run = || {
        let merged_project =
            open_worktree_project(origin, &worktree.root).context("git made no worktree")?;
        let suite = suite.merge_with(CheckSuite::load(&merged_project)?);
        ensure!(
            suite.iter_commands().next().is_some(),
            "no check is configured, so nothing shows that the result works; add one to `commands` \
             under [checks] in {DATA_DIRECTORY}/config.toml, then run `vibe-hooks trust`"
        );
        Ok(suite.run_until_failure(
            merged_project.root(),
            Cancellation {
                should_stop: &|| false,
                lock: None,
            },
        ))
    };
    let outcomes = run();
    checkout.discard_worktree(&directory)?;
    outcomes
}

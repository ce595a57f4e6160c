//! One attempt at a task: runs the agent pipeline in a new worktree, and evaluates its report.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};

use super::lease::Lease;
use super::policy::AttemptPolicy;
use super::prompt;
use super::queue::TaskQueue;
use super::run::RunUsage;
use crate::agents::runner::{
    self, Agent, AgentChanges, AgentInvocation, AgentOutput, AgentPipeline, AgentWorkspace,
    PipelineReport,
};
use crate::claude::headless::{self, ApprovalPolicy};
use crate::git::branches::MergeOutcome;
use crate::git::{Checkout, CommitId};

use crate::guard::checks::{self, CheckOutcome};
use crate::guard::scope::check::ChangeSource;
use crate::memory::tasks::{REPORT_SECTION, workers};
use crate::project::Project;
use crate::redact::Redactor;
use crate::sessions::activity;
use crate::sessions::task_assignments::Assignment;
use crate::util::process::Cancellation;
use crate::util::text;
use crate::util::time::Utc;

const MAX_REASON_LENGTH: usize = 1000;
const MAX_SUMMARY_LENGTH: usize = 4000;

/// The result of an attempt. Its strings are redacted.
#[derive(Clone, Default)]
pub(super) struct AttemptOutcome {
    pub status: AttemptStatus,
    pub log: String,
    pub summary: String,
    pub report: String,
    /// The files that the work changes in the target, once it is within scope.
    pub changed_files: Vec<String>,
    /// The branch and its commit, once the agent's work is saved.
    pub saved_commit: Option<(String, CommitId)>,
    pub worktree: Option<PathBuf>,
    pub usage: RunUsage,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum AttemptStatus {
    /// Every check passed, if there are any.
    Passed,
    /// The attempt failed, and the next one can continue from its commit.
    Failed(String),
    /// The attempt failed, and the next one must start from the target branch.
    Discarded(String),
    /// The worktree cannot be created or written, which would affect any other task too.
    EnvironmentError(String),
    #[default]
    Stopped,
}

pub(super) struct Attempt<'a> {
    queue: &'a TaskQueue,
    lease: &'a Lease<'a>,
    policy: &'a AttemptPolicy,
    cancellation: Cancellation<'a>,
    outcome: AttemptOutcome,
}

/// The worktree of an attempt, in which the agent's work is committed and merged with the target.
struct AttemptWorktree<'w, 'a> {
    attempt: &'w mut Attempt<'a>,
    worktree: &'w Checkout,
    /// The project as checked out in `worktree`.
    project: &'w Project,
    /// The branch on which the agent's work was committed.
    branch: String,
    has_uncommitted_data: bool,
}

impl From<anyhow::Error> for AttemptStatus {
    fn from(error: anyhow::Error) -> Self {
        if is_storage_error(&error) {
            Self::EnvironmentError(format!("{error:#}"))
        } else {
            Self::Discarded(format!("{error:#}"))
        }
    }
}

impl<'a> Attempt<'a> {
    /// The attempt ends early when `stop` returns `true`.
    pub(crate) fn new(
        queue: &'a TaskQueue,
        lease: &'a Lease<'a>,
        policy: &'a AttemptPolicy,
        stop: &'a (dyn Fn() -> bool + Sync),
    ) -> Self {
        let lock = Some(lease.workspace.get_lock_file());
        Self {
            queue,
            lease,
            policy,
            cancellation: Cancellation {
                should_stop: stop,
                lock,
            },
            outcome: AttemptOutcome::default(),
        }
    }

    /// Runs the agent, then verifies its work.
    pub(crate) fn run_agent(&mut self) -> AttemptOutcome {
        let status = self.execute_and_verify();
        self.build_outcome(status)
    }

    /// Verifies work that has passed again, together with the target's newer commits.
    pub(crate) fn rerun_checks(&mut self) -> AttemptOutcome {
        let status = self.merge_and_check();
        self.build_outcome(status)
    }

    fn build_outcome(&self, result: Result<AttemptStatus, AttemptStatus>) -> AttemptOutcome {
        let (Ok(mut status) | Err(mut status)) = result;
        if (self.cancellation.should_stop)() && status != AttemptStatus::Passed {
            status = AttemptStatus::Stopped;
        }
        let workspace = &self.lease.workspace;
        let outcome = AttemptOutcome {
            status,
            worktree: workspace
                .has_unsaved_work()
                .then(|| workspace.directory.clone()),
            ..self.outcome.clone()
        };
        outcome.into_redacted(&self.policy.redactor)
    }

    /// Returns `Err` with the status of an attempt that ended before it could be evaluated.
    fn execute_and_verify(&mut self) -> Result<AttemptStatus, AttemptStatus> {
        let policy = self.policy;
        let worktree = self
            .create_worktree()
            .map_err(|error| AttemptStatus::EnvironmentError(format!("{error:#}")))?;
        // Git creates no directory for a project that has no committed files.
        let project_directory = worktree.root.join(policy.project.get_path_in_checkout());
        std::fs::create_dir_all(project_directory).map_err(anyhow::Error::from)?;
        let project = policy.project.locate_in_worktree(&worktree.root);
        let pipeline = AgentPipeline {
            project: &policy.project,
            checkout: Some(&worktree),
            suite: &policy.suite,
            check_directory: project.root(),
            cancellation: self.cancellation,
        };
        let mut workspace = AttemptWorktree {
            attempt: self,
            worktree: &worktree,
            project: &project,
            branch: String::new(),
            has_uncommitted_data: false,
        };
        let report = pipeline.run(&mut workspace)?;
        Ok(workspace.evaluate_report(report))
    }

    /// Creates the worktree at the previous attempt's commit if the run continues from it, and
    /// otherwise at the target's tip.
    fn create_worktree(&self) -> Result<Checkout> {
        let Lease {
            run,
            workspace,
            tip,
            ..
        } = self.lease;
        let previous_commit = match &run.commit {
            Some(commit) if run.should_continue => self.queue.checkout.resolve_commit(commit),
            _ => None,
        };
        let branch = run.get_latest_branch().unwrap_or_default();
        workspace.create_worktree(branch, previous_commit.as_ref().unwrap_or(tip))
    }

    fn merge_and_check(&mut self) -> Result<AttemptStatus, AttemptStatus> {
        let directory = &self.lease.workspace.directory;
        let worktree =
            Checkout::from_root(directory).context("the attempt's worktree no longer exists")?;
        let saved_commit = self.outcome.saved_commit.clone();
        let (branch, commit) = saved_commit.context("the attempt has no commit")?;
        // The agent's work is committed, so any other change was made by a check.
        worktree.reset_worktree(&commit)?;
        let tip = self.merge_target(&worktree)?;
        let head = self.record_head_commit(&worktree, &branch);
        self.outcome.changed_files = worktree.list_differing_files(&tip, &head)?;
        let project = self.policy.project.locate_in_worktree(&worktree.root);
        let checks = self
            .policy
            .suite
            .run_until_failure(project.root(), self.cancellation);
        Ok(self.evaluate_checks(checks))
    }

    /// Returns the target's latest commit, or its commit at the start of the attempt if the remote
    /// is unavailable.
    fn fetch_target_tip(&self) -> CommitId {
        let Lease { run, tip, .. } = self.lease;
        let latest = self
            .queue
            .run_transaction(|transaction| transaction.get_target_tip(&run.target));
        latest.unwrap_or_else(|_| tip.clone())
    }

    /// Merges the target's latest commit into `worktree`, so that the checks see the combined work,
    /// and returns that commit. A conflict discards the attempt.
    fn merge_target(&self, worktree: &Checkout) -> Result<CommitId, AttemptStatus> {
        let target = &self.lease.run.target;
        let tip = self.fetch_target_tip();
        let merge = worktree.merge_into_head(&tip, &format!("Merge {target}"))?;
        if let MergeOutcome::Conflicts(files) = merge {
            return Err(AttemptStatus::Discarded(format_conflict(target, &files)));
        }
        worktree.populate_submodules(&self.queue.checkout)?;
        Ok(tip)
    }

    fn evaluate_checks(&mut self, mut checks: Vec<CheckOutcome>) -> AttemptStatus {
        let last_check = checks.pop();
        let failure = last_check.as_ref().and_then(CheckOutcome::describe_failure);
        self.outcome.log = last_check.map(|check| check.output).unwrap_or_default();
        failure.map_or(AttemptStatus::Passed, AttemptStatus::Failed)
    }

    fn invoke_agent(&mut self, project: &Project) -> Result<AgentOutput> {
        let Lease {
            run,
            task,
            workspace,
            ..
        } = self.lease;
        let agent = Agent::resolve_profile_in_worktree(
            project,
            &self.policy.overrides,
            ApprovalPolicy::Edits,
        )?;
        let session = headless::generate_session_id();
        let start = Instant::now();
        let assignment = Assignment {
            task: run.task_id.clone(),
            title: run.title.clone(),
            phase: task.record.phase.clone(),
            session: Some(session.clone()),
            client_pid: None,
            work_tree: project.root().to_string_lossy().into_owned(),
            from: Utc::now(),
            until: None,
        };
        workers::start_assignment(project, assignment)?;
        workspace.mark_dirty()?;
        let output = agent.execute_invocation(&AgentInvocation {
            prompt: &prompt::build_task_prompt(task, run, self.policy),
            directory: project.root(),
            run_id: &run.id,
            task_id: Some(&run.task_id),
            session: &session,
            should_resume: false,
            cancellation: self.cancellation,
            listener: &(),
        });
        let run_usage = &mut self.outcome.usage;
        run_usage.hours = Some(start.elapsed().as_secs_f64() / 3600.0);
        if agent.is_client() {
            let totals = agent.measure_usage(project.config_directory(), &session);
            run_usage.sessions = vec![session.to_string()];
            run_usage.tokens = totals.map(|totals| totals.get_total_tokens());
            run_usage.cost_usd = totals
                .filter(|totals| totals.unpriced_tokens == 0)
                .and_then(|totals| totals.cost_usd);
        }
        output
    }

    /// Reverts the agent's edits to its own task file, because only the queue changes a task's
    /// status. The edits remain in the branch's history, and a report written there is copied to
    /// the outcome.
    fn revert_task_file(
        &mut self,
        worktree: &Checkout,
        project: &Project,
        fork_point: &CommitId,
    ) -> Result<()> {
        let Lease { run, task, .. } = self.lease;
        let name = task.record.path.rsplit('/').next().unwrap_or_default();
        let mut edited_files = worktree.list_differing_files(fork_point, "HEAD")?;
        edited_files.retain(|path| {
            project
                .strip_checkout_prefix(path)
                .is_some_and(activity::is_data_path)
                && path.ends_with(&format!("/{name}"))
        });
        if edited_files.is_empty() {
            return Ok(());
        }
        if let Some(copy) = workers::open_task(project, &run.task_id)?
            && ![task.body.get_section(REPORT_SECTION), ""]
                .contains(&copy.body.get_section(REPORT_SECTION))
        {
            self.outcome.report = copy.body.get_section(REPORT_SECTION).to_owned();
        }
        worktree.restore_paths(fork_point, &edited_files)?;
        worktree.commit_all_changes("Leave the task's file to the queue")?;
        Ok(())
    }

    fn record_head_commit(&mut self, worktree: &Checkout, branch: &str) -> CommitId {
        let head = worktree.resolve_commit("HEAD");
        self.outcome.saved_commit = head.clone().map(|commit| (branch.to_owned(), commit));
        head.unwrap_or_default()
    }
}

impl AgentWorkspace for AttemptWorktree<'_, '_> {
    type Error = AttemptStatus;

    /// Commits the agent's work even if the invocation returns an error.
    fn run_agent(&mut self) -> Result<AgentOutput, AttemptStatus> {
        let Lease { run, workspace, .. } = self.attempt.lease;
        let output = self.attempt.invoke_agent(self.project);
        let saved_work = workspace.commit_work(self.worktree, &run.format_commit_message(""))?;
        self.branch = saved_work.branch;
        self.has_uncommitted_data = saved_work.has_uncommitted_data;
        self.attempt.record_head_commit(self.worktree, &self.branch);
        let output = output?;
        self.attempt
            .outcome
            .summary
            .clone_from(&output.final_message);
        Ok(output)
    }

    /// The work of a failed agent is not merged with the target, and only its scope is verified.
    fn collect_changes(
        &mut self,
        output: &AgentOutput,
    ) -> Result<Option<AgentChanges>, AttemptStatus> {
        let worktree = self.worktree;
        let tip = &self.attempt.lease.tip;
        let mut base = worktree.find_merge_base(tip, "HEAD").unwrap_or(tip.clone());
        self.attempt
            .revert_task_file(worktree, self.project, &base)?;
        let mut head = self.attempt.record_head_commit(worktree, &self.branch);
        let mut files = Vec::new();
        if output.failure.is_some() {
            self.attempt.outcome.log.clone_from(&output.log);
        } else {
            base = self.attempt.merge_target(worktree)?;
            head = self.attempt.record_head_commit(worktree, &self.branch);
            files = worktree.list_differing_files(&base, &head)?;
        }
        let range = format!("{base}..{head}");
        let violations = runner::find_violations(
            &self.attempt.policy.project,
            worktree,
            ChangeSource::Range(&range),
        )?;
        Ok(Some(AgentChanges { files, violations }))
    }
}

impl AttemptWorktree<'_, '_> {
    fn evaluate_report(self, report: PipelineReport) -> AttemptStatus {
        match (report.format_scope_failure(), report.output.failure) {
            (Some(violation), Some(failure)) => {
                return AttemptStatus::Discarded(format!("{violation}; besides, {failure}"));
            }
            (Some(violation), None) => return AttemptStatus::Discarded(violation),
            (None, Some(failure)) => return AttemptStatus::Failed(failure),
            (None, None) => {}
        }
        let outcome = &mut self.attempt.outcome;
        outcome.changed_files = report.changed_files.unwrap_or_default();
        if outcome.changed_files.is_empty() {
            outcome.log = report.output.log;
            let qualifier = if self.has_uncommitted_data {
                " that git tracks"
            } else {
                ""
            };
            return AttemptStatus::Failed(format!("the agent changed nothing{qualifier}"));
        }
        self.attempt.evaluate_checks(report.checks)
    }
}

pub(super) fn format_conflict(target: &str, files: &[String]) -> String {
    format!(
        "it conflicts with {target} in {}",
        text::format_list(files, 5)
    )
}

/// Whether `error` is due to a full or read-only file system, which a retry will not fix.
pub(super) fn is_storage_error(error: &anyhow::Error) -> bool {
    // The messages of `strerror`, because git's errors arrive as text.
    const MESSAGES: [&str; 5] = [
        "No space left on device",
        "quota exceeded",
        "File too large",
        "Read-only file system",
        "not enough space on the disk",
    ];
    let text = format!("{error:#}");
    MESSAGES.iter().any(|message| text.contains(message))
}

impl AttemptOutcome {
    /// Redacts each string before truncating it, because a truncated secret is not detected.
    fn into_redacted(mut self, redactor: &Redactor) -> Self {
        if let AttemptStatus::Failed(reason)
        | AttemptStatus::Discarded(reason)
        | AttemptStatus::EnvironmentError(reason) = &mut self.status
        {
            *reason = text::truncate_with_ellipsis(
                &text::to_single_line(&redactor.redact_string(reason)),
                MAX_REASON_LENGTH,
            )
            .into_owned();
        }
        self.log = checks::extract_excerpt(&redactor.redact_string(&self.log));
        self.summary = text::truncate_with_ellipsis(
            redactor.redact_string(&self.summary).trim(),
            MAX_SUMMARY_LENGTH,
        )
        .into_owned();
        self.report = redactor.redact_string(&self.report);
        self
    }
}

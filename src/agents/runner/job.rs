//! Runs one job outside the queue, in the user's directory or in a new worktree.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::worktree::{
    create_worktree, ensure_agents_supported, ensure_utf8, get_worktree_directory,
    roll_back_worktree,
};
use super::{
    Agent, AgentChanges, AgentInvocation, AgentKind, AgentListener, AgentOutput, AgentOverrides,
    AgentPipeline, AgentWorkspace, PipelineReport, find_violations, generate_id,
};
use crate::claude::headless::ApprovalPolicy;
use crate::claude::{SessionId, headless};
use crate::git::Checkout;
use crate::git::stats::{ChangeTracker, TreeCheckpoint};
use crate::guard::checks::{self, CheckSuite};
use crate::guard::scope::check::ChangeSource;
use crate::project::{Project, session_files};
use crate::sessions::usage::UsageTotals;
use crate::util::process::Cancellation;
use crate::util::state_file::{self, StoredState};
use crate::util::text;
use crate::util::time::{DateTime, Utc};

/// The number of jobs retained for `--resume`.
const MAX_HISTORY_LENGTH: usize = 100;
const MAX_COMMIT_SUBJECT_LENGTH: usize = 72;

pub(crate) struct AgentJob<'a> {
    pub project: &'a Project,
    pub directory: &'a Path,
    pub prompt: &'a str,
    pub overrides: AgentOverrides,
    pub resume: Option<ResumeTarget>,
    /// Whether to work on a new branch in a new worktree, and commit the result there.
    pub should_use_worktree: bool,
    pub cancellation: Cancellation<'a>,
    pub listener: &'a dyn AgentListener,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ResumeTarget {
    Last,
    /// A session id, or a prefix of the session id of a previous job.
    Session(String),
}

#[derive(Debug, Serialize)]
pub(crate) struct JobReport {
    pub success: bool,
    pub failure: Option<String>,
    #[serde(rename = "answer")]
    pub final_message: String,
    pub agent: String,
    pub session: SessionId,
    #[serde(rename = "dir")]
    pub directory: PathBuf,
    pub branch: Option<String>,
    /// `None` outside a git repository, where changes cannot be detected.
    #[serde(rename = "changed")]
    pub changed_files: Option<Vec<String>>,
    #[serde(rename = "breaches")]
    pub violations: Vec<String>,
    pub checks: Vec<checks::CheckOutcome>,
    #[serde(rename = "refused")]
    pub denied_calls: Vec<String>,
    #[serde(rename = "turns")]
    pub turn_count: Option<u64>,
    pub seconds: f64,
    /// The tokens of this job only, even if it resumes a session. `None` if unknown.
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

/// The latest jobs, oldest first.
#[derive(Default, Serialize, Deserialize)]
struct JobHistory(Vec<JobRecord>);

/// The state required to resume a job.
#[derive(Clone, Serialize, Deserialize)]
struct JobRecord {
    session: SessionId,
    agent: Option<String>,
    #[serde(rename = "dir")]
    directory: PathBuf,
    branch: Option<String>,
}

/// The directory of a job, which may contain changes from before the job.
struct JobWorkspace<'a> {
    project: &'a Project,
    agent: &'a Agent,
    invocation: AgentInvocation<'a>,
    /// `None` outside a git repository.
    baseline: Option<ChangeBaseline<'a>>,
    should_commit: bool,
}

/// The state of a work tree before the agent runs.
struct ChangeBaseline<'a> {
    tracker: ChangeTracker<'a>,
    start_time: DateTime<Utc>,
    checkpoint: TreeCheckpoint,
    dirty_paths: BTreeSet<String>,
    _scratch_directory: TempDir,
}

impl StoredState for JobHistory {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

impl AgentJob<'_> {
    pub(crate) fn run(mut self) -> Result<JobReport> {
        let start = Instant::now();
        ensure_utf8(self.directory)?;
        ensure_agents_supported(self.project)?;
        let previous_job = match &self.resume {
            Some(target) => Some(self.find_previous_job(target)?),
            None => None,
        };
        let agent = self.resolve_agent(previous_job.as_ref())?;
        let suite = CheckSuite::load(self.project)?;
        let run_id = generate_id();
        let mut record = match previous_job {
            Some(record) => record,
            None => self.prepare_job(&run_id)?,
        };
        let agent = self.resolve_worktree_agent(&record)?.unwrap_or(agent);
        record.agent = Some(agent.name.clone());
        self.save_to_history(&record)?;

        let measure_usage =
            || agent.measure_usage(self.project.config_directory(), &record.session);
        let usage_before = match self.resume {
            Some(_) => measure_usage().unwrap_or_default(),
            None => UsageTotals::default(),
        };
        let report = self.run_pipeline(&agent, &suite, &record, &run_id)?;
        let usage_after = measure_usage();

        let failure = report
            .format_scope_failure()
            .or(report.output.failure)
            .or_else(|| report.checks.last()?.describe_failure());
        let mut changed_files = report.changed_files;
        if let Some(files) = &mut changed_files {
            // An ignored file is known to have changed only from its violation.
            files.extend(report.violations.keys().cloned());
            files.sort();
            files.dedup();
        }
        let tokens_before = usage_before.get_total_tokens();
        Ok(JobReport {
            success: failure.is_none(),
            failure,
            final_message: report.output.final_message,
            agent: agent.name,
            session: record.session,
            directory: record.directory,
            branch: record.branch,
            changed_files,
            violations: report.violations.into_values().collect(),
            checks: report.checks,
            denied_calls: report.output.denied_calls,
            turn_count: report.output.turn_count,
            seconds: start.elapsed().as_millis() as f64 / 1000.0,
            tokens: usage_after.map(|after| after.get_total_tokens().saturating_sub(tokens_before)),
            cost_usd: usage_after.and_then(|after| compute_added_cost(&usage_before, &after)),
        })
    }

    /// Resolves the agent, which defaults to that of `previous_job`.
    fn resolve_agent(&mut self, previous_job: Option<&JobRecord>) -> Result<Agent> {
        if self.overrides.agent.is_none() {
            self.overrides.agent = previous_job.and_then(|job| job.agent.clone());
        }
        let agent = Agent::resolve_profile(self.project, &self.overrides, ApprovalPolicy::Ask)?;
        if previous_job.is_some()
            && let AgentKind::Program(program) = &agent.kind
        {
            ensure!(
                program.has_placeholder("session"),
                "the agent `{}` cannot resume: its `command` has no {{session}}",
                agent.name
            );
        }
        Ok(agent)
    }

    fn run_pipeline(
        &self,
        agent: &Agent,
        suite: &CheckSuite,
        record: &JobRecord,
        run_id: &str,
    ) -> Result<PipelineReport> {
        let checkout = Checkout::find_containing(&record.directory);
        let has_worktree = record.branch.is_some();
        let check_directory = match &checkout {
            Some(checkout) if has_worktree => self
                .project
                .locate_in_worktree(&checkout.root)
                .root()
                .to_owned(),
            _ => self.project.root().to_owned(),
        };
        let mut workspace = JobWorkspace {
            project: self.project,
            agent,
            invocation: AgentInvocation {
                prompt: self.prompt,
                directory: &record.directory,
                run_id,
                task_id: None,
                session: &record.session,
                should_resume: self.resume.is_some(),
                cancellation: self.cancellation,
                listener: self.listener,
            },
            baseline: checkout
                .as_ref()
                .map(ChangeBaseline::capture_state)
                .transpose()?,
            should_commit: has_worktree,
        };
        let pipeline = AgentPipeline {
            project: self.project,
            checkout: checkout.as_ref(),
            suite,
            check_directory: &check_directory,
            cancellation: self.cancellation,
        };
        pipeline.run(&mut workspace)
    }

    fn prepare_job(&self, run_id: &str) -> Result<JobRecord> {
        let mut record = JobRecord {
            session: headless::generate_session_id(),
            agent: None,
            directory: self.directory.to_owned(),
            branch: None,
        };
        if self.should_use_worktree {
            let checkout = self
                .project
                .checkout()
                .filter(|checkout| checkout.resolve_commit("HEAD").is_some());
            let checkout = checkout.context("a worktree needs a git repository with a commit")?;
            let directory = get_worktree_directory(checkout, &format!("run-{run_id}"));
            let branch = format!("vibe/run-{run_id}");
            let worktree = create_worktree(checkout, &directory, &branch, "HEAD")?;
            record.directory = self
                .project
                .locate_in_worktree(&worktree.root)
                .root()
                .to_owned();
            record.branch = Some(branch);
        }
        Ok(record)
    }

    /// Resolves the agent in the worktree of `record`, or returns `None` if it has no worktree.
    /// Removes a new worktree in which the agent cannot run.
    fn resolve_worktree_agent(&self, record: &JobRecord) -> Result<Option<Agent>> {
        let Some(branch) = &record.branch else {
            return Ok(None);
        };
        let Some(worktree) = Checkout::find_containing(&record.directory) else {
            return Ok(None);
        };
        let project = self.project.locate_in_worktree(&worktree.root);
        let agent =
            Agent::resolve_profile_in_worktree(&project, &self.overrides, ApprovalPolicy::Ask);
        if agent.is_err()
            && self.resume.is_none()
            && let Some(checkout) = self.project.checkout()
        {
            roll_back_worktree(checkout, &worktree.root, branch, "HEAD");
        }
        agent.map(Some)
    }

    fn find_previous_job(&self, resume: &ResumeTarget) -> Result<JobRecord> {
        let mut jobs = state_file::load_state::<JobHistory>(&self.get_history_path())?
            .0
            .into_iter();
        let record = match resume {
            ResumeTarget::Last => jobs
                .next_back()
                .context("there is no earlier job here to resume")?,
            ResumeTarget::Session(id) => {
                match jobs.rfind(|job| job.session.as_str().starts_with(id)) {
                    Some(record) => record,
                    None => JobRecord {
                        session: SessionId::new(id).context("the session's id is empty")?,
                        agent: None,
                        directory: self.directory.to_owned(),
                        branch: None,
                    },
                }
            }
        };
        ensure!(
            record.directory.is_dir(),
            "that job ran in {}, which is gone",
            record.directory.display()
        );
        Ok(record)
    }

    fn save_to_history(&self, record: &JobRecord) -> Result<()> {
        state_file::update_state(&self.get_history_path(), |JobHistory(jobs)| {
            jobs.retain(|job| job.session != record.session);
            jobs.push(record.clone());
            jobs.drain(..jobs.len().saturating_sub(MAX_HISTORY_LENGTH));
            Ok(())
        })
    }

    fn get_history_path(&self) -> PathBuf {
        self.project.get_state_directory().join("jobs.json")
    }
}

impl AgentWorkspace for JobWorkspace<'_> {
    type Error = anyhow::Error;

    fn run_agent(&mut self) -> Result<AgentOutput> {
        self.agent.execute_invocation(&self.invocation)
    }

    fn collect_changes(&mut self, _output: &AgentOutput) -> Result<Option<AgentChanges>> {
        let Some(baseline) = &self.baseline else {
            return Ok(None);
        };
        let changes = baseline.find_changes(self.project)?;
        if self.should_commit {
            let prompt = text::to_single_line(self.invocation.prompt);
            let subject = text::truncate_with_ellipsis(&prompt, MAX_COMMIT_SUBJECT_LENGTH);
            baseline.tracker.checkout.commit_all_changes(&subject)?;
        }
        Ok(Some(changes))
    }
}

impl<'a> ChangeBaseline<'a> {
    fn capture_state(checkout: &'a Checkout) -> Result<Self> {
        let scratch_directory = tempfile::tempdir()?;
        let tracker = ChangeTracker {
            checkout,
            directory: &checkout.root,
            excluded_patterns: &[".git", session_files::SESSION_FILE_GLOB],
            scratch_directory: scratch_directory.path().to_owned(),
        };
        Ok(Self {
            start_time: Utc::now(),
            checkpoint: tracker.create_checkpoint()?,
            dirty_paths: list_dirty_paths(checkout)?,
            tracker,
            _scratch_directory: scratch_directory,
        })
    }

    /// Returns the files changed since the baseline, and the scope violations among them.
    fn find_changes(&self, project: &Project) -> Result<AgentChanges> {
        let checkout = self.tracker.checkout;
        // The tracker omits very large files, and commits by another author.
        let mut files = &list_dirty_paths(checkout)? - &self.dirty_paths;
        files.extend(
            self.tracker
                .measure_since(&self.checkpoint, self.start_time)?
                .files,
        );
        let mut violations = find_violations(project, checkout, ChangeSource::WorkTree)?;
        if let Some(range) = self.find_new_commit_range() {
            let mut committed_files = checkout.list_files_changed_in_range(&range)?;
            committed_files.retain(|path| !self.dirty_paths.contains(path));
            files.extend(committed_files);
            violations.extend(find_violations(
                project,
                checkout,
                ChangeSource::Range(&range),
            )?);
        }
        violations.retain(|path, _| files.contains(path));
        Ok(AgentChanges {
            files: Vec::from_iter(files),
            violations,
        })
    }

    /// Returns the revision range from the baseline to `HEAD`, or `None` if `HEAD` has not moved.
    fn find_new_commit_range(&self) -> Option<String> {
        let head = self.tracker.checkout.resolve_commit("HEAD")?;
        match &self.checkpoint.head {
            Some(start) if *start == head => None,
            Some(start) => Some(format!("{start}..{head}")),
            None => Some(head.into()),
        }
    }
}

fn list_dirty_paths(checkout: &Checkout) -> Result<BTreeSet<String>> {
    let entries = checkout.get_status()?;
    Ok(entries.into_iter().map(|entry| entry.path).collect())
}

/// Returns the cost between two totals of a session, or `None` if some new tokens have no price.
fn compute_added_cost(before: &UsageTotals, after: &UsageTotals) -> Option<f64> {
    if after.unpriced_tokens != before.unpriced_tokens {
        return None;
    }
    let cost = after.cost_usd? - before.cost_usd.unwrap_or(0.0);
    Some((cost * 1e6).round() / 1e6)
}

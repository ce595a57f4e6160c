//! The settings for one attempt. They are read from the user's work tree before the agent starts,
//! so that the agent cannot change them.

use anyhow::Result;

use super::categories::{FILE_KINDS, classify_path};
use crate::agents::record_paths::is_record;
use crate::agents::runner::{Agent, AgentOverrides};
use crate::claude::headless::ApprovalPolicy;
use crate::guard::checks::CheckSuite;
use crate::phase::Phase;
use crate::project::Project;
use crate::project::config::work::{PassAction, WorkConfig};
use crate::project::trust::TrustStore;
use crate::redact::Redactor;
use crate::util::text;

pub(super) struct AttemptPolicy {
    pub project: Project,
    pub settings: WorkConfig,
    pub suite: CheckSuite,
    pub phase: Phase,
    pub redactor: Redactor,
    pub overrides: AgentOverrides,
    pub agent: String,
    pub worker: String,
    /// Whether the user has trusted what `settings` merges beyond the defaults.
    is_trusted: bool,
}

impl AttemptPolicy {
    pub(crate) fn load(
        project: &Project,
        overrides: &AgentOverrides,
        worker: &str,
    ) -> Result<Self> {
        let project = Project::from_root(project.config_directory(), project.root());
        let settings = project.get_config()?.work.clone();
        let trust = TrustStore::load(&project)?;
        Ok(Self {
            is_trusted: settings
                .list_trust_requests()
                .iter()
                .all(|request| trust.is_granted(request)),
            agent: Agent::resolve_profile(&project, overrides, ApprovalPolicy::Edits)?.name,
            suite: CheckSuite::load(&project)?,
            phase: Phase::load(&project)?,
            redactor: Redactor::for_project(&project, std::env::vars_os())?,
            overrides: overrides.clone(),
            worker: worker.to_owned(),
            settings,
            project,
        })
    }

    /// Returns why work that passed the checks needs review, or `None` if it can be merged.
    /// `category` is the task's, and `changed_files` are relative to the work tree's root.
    pub(crate) fn find_review_reason(
        &self,
        category: Option<&str>,
        changed_files: &[String],
    ) -> Option<String> {
        if self.suite.iter_commands().next().is_none() {
            return Some("no checks are configured".to_owned());
        }
        if self.settings.get_pass_action(category) == PassAction::Review {
            return Some("it passed the checks and needs approval".to_owned());
        }
        let files = self.find_files_to_review(&self.settings, category, changed_files);
        if !files.is_empty() {
            return Some(format!(
                "it passed the checks, and its changes to {} need approval",
                text::to_single_line(&text::format_list(&files, 5))
            ));
        }
        let defaults = WorkConfig::default();
        let is_merged_by_default = defaults.get_pass_action(category) == PassAction::Merge
            && self
                .find_files_to_review(&defaults, category, changed_files)
                .is_empty();
        (!self.is_trusted && !is_merged_by_default)
            .then(|| "it passed the checks, and merging it needs `vibe-hooks trust`".to_owned())
    }

    /// The `changed_files` that `settings` do not merge, although they merge `task_category`.
    fn find_files_to_review<'a>(
        &self,
        settings: &WorkConfig,
        task_category: Option<&str>,
        changed_files: &'a [String],
    ) -> Vec<&'a String> {
        let is_same = |left: &str, right: &str| left.trim().eq_ignore_ascii_case(right);
        let is_file_kind =
            task_category.is_some_and(|name| FILE_KINDS.iter().any(|kind| is_same(name, kind)));
        let needs_review = |file: &&String| {
            let path = self.project.strip_checkout_prefix(file);
            if path.is_some_and(is_record) {
                return false;
            }
            let category = path.and_then(classify_path);
            if is_file_kind {
                return settings.get_pass_action(category) == PassAction::Review;
            }
            let mut reviewed = settings.review_categories.iter();
            category.is_some_and(|category| reviewed.any(|name| is_same(name, category)))
        };
        changed_files.iter().filter(needs_review).collect()
    }
}

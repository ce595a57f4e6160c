//! Protects the uncommitted work of other sessions, and reports upstream commits that change the
//! same files.

use std::cell::LazyCell;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;

use crate::claude::{self, HookResponse};
use crate::git::Checkout;
use crate::git::upstream::UpstreamChanges;
use crate::guard::concurrent_sessions::ConcurrentSessions;
use crate::guard::shell::{BulkAction, BulkOperation, ShellAnalysis};
use crate::hooks::HookCall;
use crate::project::Project;
use crate::sessions::registry;
use crate::util::{paths, text};

/// The real paths that a call changes in one project.
pub(super) struct ProjectChanges {
    pub project: Project,
    pub written: Vec<PathBuf>,
    pub removed: Vec<PathBuf>,
}

pub(super) fn evaluate_session_conflicts(
    call: &HookCall,
    changes: &ProjectChanges,
) -> Result<HookResponse> {
    let Some(sessions) = load_concurrent_sessions(call, &changes.project)? else {
        return Ok(HookResponse::default());
    };
    let question =
        sessions.check_changes(&changes.written, &changes.removed, call.get_access_mode())?;
    Ok(create_ask_response(call, &changes.project, question))
}

/// Returns the response to the git commands in a shell call.
pub(super) fn evaluate_git_calls(
    call: &HookCall,
    analysis: &ShellAnalysis,
) -> Result<HookResponse> {
    let operations = LazyCell::new(|| analysis.list_bulk_operations());
    let mut response = HookResponse::default();
    for (project, directory) in list_git_directories(call, analysis)? {
        let has_subcommand = |subcommand: &str| {
            let mut calls = analysis
                .invocations
                .iter()
                .filter_map(|invocation| invocation.parse_git_call());
            calls.any(|git| {
                git.subcommand == subcommand && git.directory.as_ref() == Some(&directory)
            })
        };
        let checkout = Checkout::find_containing(&paths::resolve_path(&directory));
        let Some(checkout) = checkout.filter(|checkout| project.checkout() == Some(checkout))
        else {
            continue;
        };
        if response.decision.is_none()
            && analysis.iter_bulk_calls().next().is_some()
            && let Some(sessions) = load_concurrent_sessions(call, &project)?
        {
            // The last operation shows the command's purpose, as in `git add -A && git commit`.
            for operation in operations.iter().rev() {
                if let Some(question) = sessions.check_bulk_operation(operation)? {
                    response =
                        response.merge_with(create_ask_response(call, &project, Some(question)));
                    break;
                }
            }
        }
        let integrates_upstream =
            has_subcommand("pull") || has_subcommand("rebase") || has_subcommand("merge");
        if (has_subcommand("commit") || has_subcommand("push"))
            && !integrates_upstream
            && let Some(divergence) = checkout.find_upstream_changes()?
        {
            response =
                response.merge_with(report_upstream_overlap(&checkout, divergence, &operations));
        }
    }
    Ok(response)
}

/// Returns a notice if upstream has changed a file that the local commits or `operations` change.
fn report_upstream_overlap(
    checkout: &Checkout,
    divergence: UpstreamChanges,
    operations: &[BulkOperation],
) -> HookResponse {
    let commits = operations
        .iter()
        .filter(|operation| operation.action == BulkAction::Commit);
    let mut local_files = divergence.local_files;
    for file in commits.flat_map(|operation| &operation.files) {
        local_files.extend(paths::to_relative_path(&checkout.root, file));
    }
    let common_files: Vec<_> = local_files
        .intersection(&divergence.upstream_files)
        .collect();
    if common_files.is_empty() {
        return HookResponse::default();
    }
    let notice = format!(
        "vibe-hooks: as of the last fetch, {} is {} ahead and has changed files that \
         this work changes too: {}. Merge or rebase, and test again, before pushing.",
        divergence.upstream,
        text::format_count(divergence.commit_count, "commit"),
        text::to_single_line(&text::format_list(&common_files, 20))
    );
    HookResponse::notify_model(&notice).merge_with(HookResponse::notify_user(notice))
}

/// Records that the session is active in the work tree of `project`.
pub(super) fn record_session_activity(call: &HookCall, project: &Project) -> Result<()> {
    let Some(session) = &call.payload.session else {
        return Ok(());
    };
    registry::record_activity(
        project,
        session,
        claude::env::get_client_pid(),
        SystemTime::now(),
    )
}

/// Returns each directory in which git runs a bulk operation or a push, with its project, if the
/// guard is enabled there.
fn list_git_directories(
    call: &HookCall,
    analysis: &ShellAnalysis,
) -> Result<Vec<(Project, PathBuf)>> {
    /// The maximum number of directories that are evaluated for one command.
    const MAX_DIRECTORIES: usize = 8;
    let calls = analysis
        .invocations
        .iter()
        .filter_map(|invocation| invocation.parse_git_call());
    let pushes = calls.filter(|git| git.subcommand == "push");
    let mut targets: Vec<(Project, PathBuf)> = Vec::new();
    for directory in analysis
        .iter_bulk_calls()
        .chain(pushes)
        .filter_map(|git| git.directory)
    {
        if targets.len() == MAX_DIRECTORIES || targets.iter().any(|target| target.1 == directory) {
            continue;
        }
        let is_elsewhere = directory != call.payload.cwd;
        let directory_project =
            is_elsewhere.then(|| Project::find_containing(call.config_directory, &directory));
        // The session's project may be a subdirectory of the repository.
        if let Some(project) = directory_project
            .flatten()
            .or_else(|| call.get_project().cloned())
            && call.is_active_in(&project)?
        {
            targets.push((project, directory));
        }
    }
    Ok(targets)
}

fn load_concurrent_sessions<'a>(
    call: &HookCall,
    project: &'a Project,
) -> Result<Option<ConcurrentSessions<'a>>> {
    let Some(session) = &call.payload.session else {
        return Ok(None);
    };
    let sessions = ConcurrentSessions::load(project, Some(session), SystemTime::now())?;
    if sessions.is_some() {
        call.add_explanation(|| "another session is live in this work tree".to_owned());
    }
    Ok(sessions)
}

fn create_ask_response(
    call: &HookCall,
    project: &Project,
    question: Option<String>,
) -> HookResponse {
    if question.is_some() {
        call.set_log_project(project);
    }
    question.map(HookResponse::ask_user).unwrap_or_default()
}

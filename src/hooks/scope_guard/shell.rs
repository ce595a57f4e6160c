//! Evaluates a shell command before it runs.

use std::env;
use std::path::Path;

use anyhow::Result;

use super::cli_commands::{self, CommandClass, CommandTree};
use super::file::WriteEvaluator;
use super::{
    Evaluation, PreToolResult, concurrent_sessions, hazards, locks, prediction, privileges,
};
use crate::claude::{self, HookDecision, HookResponse, ShellDialect};
use crate::git::Checkout;
use crate::guard::change_detection::UndoPreview;
use crate::guard::scope::weakening;
use crate::guard::shell::{
    self, GitSource, Invocation, LazyContent, PathChange, PathEffect, ShellAnalysis,
    ShellEnvironment, UNKNOWN,
};
use crate::hooks::{HookCall, failure};
use crate::phase::{self, Phase};
use crate::project::Project;
use crate::util::files::{self, UnreadableFile};
use crate::util::{paths, text};

/// The maximum number of paths for which one response gives a reason.
const MAX_REASONS: usize = 3;

pub(super) fn evaluate_shell_command(
    call: &HookCall,
    dialect: ShellDialect,
    command: &str,
    command_tree: CommandTree,
) -> Result<PreToolResult> {
    let user_home = env::home_dir();
    let environment = ShellEnvironment {
        cwd: &call.payload.cwd,
        user_home: user_home.as_deref(),
        get_variable: |name| env::var(name).ok(),
    };
    let mut analysis = shell::analyze_command(dialect, command, environment);
    hazards::exclude_own_edits(call, &mut analysis.discards);
    let cli_commands = cli_commands::classify_invocations(&analysis.invocations, command_tree);
    if !cli_commands.is_empty() {
        record_running_clients(call);
    }
    let is_read_only = analysis.is_read_only
        && cli_commands
            .iter()
            .all(|(_, command)| *command == CommandClass::ReadOnly);
    explain_analysis(call, &analysis, is_read_only);
    if is_read_only {
        return Ok(PreToolResult {
            is_read_only,
            ..PreToolResult::default()
        });
    }
    if cli_commands.is_empty()
        && let Some(warning) = find_repair_warning(call, &analysis)
    {
        // Change detection needs the unreadable file, so it is skipped.
        return Ok(PreToolResult {
            response: warning,
            is_read_only: true,
            ..PreToolResult::default()
        });
    }
    if analysis.changes.is_empty() {
        ensure_phase_file_readable(call)?;
    }
    let mut evaluator = WriteEvaluator::new(call);
    let mut deleted_roots = Vec::new();
    let evaluation =
        evaluate_changes(call, &mut evaluator, &analysis, command, &mut deleted_roots)?;
    let mut evaluation = match concurrent_sessions::evaluate_git_calls(call, &analysis)? {
        // A stash or reset also appears as changes, but the prompt for the bulk operation is more
        // useful.
        bulk_response if bulk_response.decision.is_some() => evaluation.merge_with(bulk_response),
        notice => evaluator.add_session_conflicts(evaluation.merge_with(notice))?,
    };
    if analysis.may_be_hazardous() {
        let find_hazards =
            |project: &Project| analysis.find_hazards(project, environment.user_home);
        evaluation = evaluation.merge_with(hazards::evaluate_hazards(call, find_hazards)?);
    }
    let privileged = privileges::evaluate_commands(call, &analysis.invocations, &cli_commands)?;
    let mut directories = evaluator.list_project_roots();
    directories.extend(analysis.list_directories(&call.payload.cwd));
    directories.retain(|directory| !deleted_roots.iter().any(|root| directory.starts_with(root)));
    Ok(PreToolResult {
        directories,
        prediction: prediction::predict_writes(&analysis),
        leaves_process_running: analysis.leaves_process_running,
        ..evaluation.merge_with(privileged).into()
    })
}

/// Inside the client's sandbox the CLI cannot see other processes, so it reads this record.
fn record_running_clients(call: &HookCall) {
    if !call.is_replay()
        && let Some(project) = call.get_project()
    {
        // Without the record, the CLI only takes longer to notice that a session has ended.
        let _ = claude::liveness::record_running_clients(&project.get_state_directory());
    }
}

/// With no path to evaluate, nothing else would report an unreadable phase file. Parsing the file
/// too would slow down every ordinary call.
fn ensure_phase_file_readable(call: &HookCall) -> Result<()> {
    if let Some(project) = call.get_active_project()?
        && let Some(file) = project.phase_file()
    {
        files::read_text(file, phase::MAX_BYTES)?;
    }
    Ok(())
}

/// `deleted_roots` receives the scratch copies that the command deletes. Their locks end with them.
fn evaluate_changes<'a>(
    call: &HookCall,
    evaluator: &mut WriteEvaluator,
    analysis: &'a ShellAnalysis,
    command: &str,
    deleted_roots: &mut Vec<&'a Path>,
) -> Result<Evaluation> {
    /// The maximum number of files that are read to check whether a bulk edit leaves them
    /// unchanged.
    const MAX_NO_OP_CHECKS: usize = 1_000;
    let mut permitted = Evaluation::default();
    let mut restricted = Vec::new();
    let mut restricted_no_ops = Vec::new();
    let mut has_permitted_change = false;
    let mut denial_count = 0;
    let mut stashed_files = Vec::new();
    for change in &analysis.changes {
        if deleted_roots
            .iter()
            .any(|root| change.path.starts_with(root))
        {
            continue;
        }
        let evaluation = evaluate_change(evaluator, change)?;
        if analysis.stashed_paths.contains(&change.path) && locks::concerns_only_lock(&evaluation) {
            stashed_files.push(change.path.as_path());
            continue;
        }
        if evaluation.response.decision.is_none() && deletes_other_project(call, change) {
            deleted_roots.push(&change.path);
        }
        let is_named = || {
            let name = change.path.file_name().unwrap_or_default();
            command.contains(&*name.to_string_lossy())
        };
        if evaluation.response.decision.is_none() {
            has_permitted_change = true;
            permitted.approvals.extend(evaluation.approvals);
        } else if restricted_no_ops.len() < MAX_NO_OP_CHECKS && change.is_no_op() && !is_named() {
            restricted_no_ops.push(evaluation);
        } else {
            denial_count += usize::from(evaluation.is_denial());
            restricted.push(evaluation);
        }
        if denial_count == MAX_REASONS {
            break;
        }
    }
    // A bulk edit of both free and locked files is allowed if it leaves the locked files unchanged.
    if !has_permitted_change {
        restricted.append(&mut restricted_no_ops);
    }
    let mut evaluation = permitted
        .merge_with(summarize_evaluations(restricted))
        .merge_with(locks::evaluate_stash(call, &stashed_files));
    if let Some(HookDecision::Ask(reason) | HookDecision::Deny(reason)) =
        &mut evaluation.response.decision
    {
        *reason = reason.replace(UNKNOWN, "*");
    }
    Ok(evaluation)
}

/// Returns `true` if `change` removes the root of a project that does not contain the session's.
fn deletes_other_project(call: &HookCall, change: &PathChange) -> bool {
    let path = &change.path;
    matches!(change.effect, PathEffect::RemoveDirectory)
        && call
            .get_project()
            .is_some_and(|own| !own.root().starts_with(path))
        && Project::find_containing_resolved(call.config_directory, path)
            .is_some_and(|project| project.root() == path)
}

/// Combines `evaluations` into one response with at most [`MAX_REASONS`] reasons for locked paths.
/// A change that weakens the rules is always named, and the other paths are counted.
fn summarize_evaluations(mut evaluations: Vec<Evaluation>) -> Evaluation {
    evaluations.sort_by_key(|evaluation| (!evaluation.is_denial(), !evaluation.weakens_rules()));
    evaluations.dedup();
    let last_weakening = evaluations.iter().rposition(Evaluation::weakens_rules);
    let named_count = last_weakening.map_or(0, |index| index + 1).max(MAX_REASONS);
    let unnamed = evaluations.split_off(named_count.min(evaluations.len()));
    if !unnamed.is_empty() {
        let count = text::format_count(unnamed.len(), "more locked path");
        let approvals = unnamed
            .into_iter()
            .flat_map(|evaluation| evaluation.approvals);
        let question = format!("Approving this call also covers {count}.");
        evaluations.push(Evaluation::from_question(question, approvals));
    }
    evaluations.into_iter().collect()
}

fn evaluate_change(evaluator: &mut WriteEvaluator, change: &PathChange) -> Result<Evaluation> {
    let path = &change.path;
    let approximate_change = match &change.effect {
        PathEffect::Link(_) if path.is_symlink() => weakening::PendingChange::Remove,
        PathEffect::Write(_) | PathEffect::Link(_) => weakening::PendingChange::Unknown,
        PathEffect::Attributes { .. } => weakening::PendingChange::Append(""),
        PathEffect::Remove | PathEffect::RemoveDirectory => weakening::PendingChange::Remove,
        PathEffect::CreateDirectory => weakening::PendingChange::CreateDirectory,
    };
    let is_restoration = &|undo: &UndoPreview| is_restoration(undo, &change.effect);
    let evaluation = evaluator.evaluate_change(path, approximate_change, is_restoration)?;
    // The content is evaluated only for a rule file, where it may show that no approval is needed.
    if evaluation.weakens_rules()
        && let PathEffect::Write(content) = &change.effect
        && let Some(text) = resolve_text(content, path)
    {
        return evaluator.evaluate_change(
            path,
            weakening::PendingChange::Write(&text),
            is_restoration,
        );
    }
    Ok(evaluation)
}

/// Returns the text that `content` gives the file `path`, reading it from git if git restores it.
fn resolve_text(content: &LazyContent, path: &Path) -> Option<String> {
    let revision = match content.get_git_source() {
        None => return content.get_exact_text().map(str::to_owned),
        Some(GitSource::Index) => "",
        Some(GitSource::Revision(revision)) => revision,
    };
    let checkout = Checkout::find_containing(path)?;
    checkout.read_file_at_revision(revision, &paths::to_relative_path(&checkout.root, path)?)
}

/// Returns `true` if `effect` restores its path to the state before the change that `undo` records.
fn is_restoration(undo: &UndoPreview, effect: &PathEffect) -> bool {
    match effect {
        PathEffect::Write(content) => match content.get_git_source() {
            Some(GitSource::Index) => undo.is_restored_from(None),
            Some(GitSource::Revision(revision)) => undo.is_restored_from(Some(revision)),
            None => content
                .get_exact_text()
                .is_some_and(|text| undo.restores_content(Some(text.as_bytes()))),
        },
        PathEffect::Remove | PathEffect::RemoveDirectory => undo.restores_content(None),
        PathEffect::Link(_) | PathEffect::Attributes { .. } | PathEffect::CreateDirectory => false,
    }
}

/// Returns a warning instead of an approval prompt if the command only rewrites an unreadable phase
/// or config file, possibly through a temporary file or with a backup.
fn find_repair_warning(call: &HookCall, analysis: &ShellAnalysis) -> Option<HookResponse> {
    let is_rule_file = |change: &PathChange| {
        change
            .path
            .extension()
            .is_some_and(|extension| extension == "md" || extension == "toml")
    };
    if !analysis.changes.iter().any(is_rule_file) {
        return None;
    }
    let project = call.get_project()?;
    let error = project
        .get_config()
        .err()
        .or_else(|| Phase::load(project).err())?;
    let unreadable_file = paths::resolve_path(&error.downcast_ref::<UnreadableFile>()?.0);
    let is_part_of_repair = |change: &PathChange| {
        let to_bytes = |path: &Path| path.as_os_str().as_encoded_bytes().to_vec();
        let is_temporary = matches!(change.effect, PathEffect::Remove) && !change.path.exists();
        is_temporary || to_bytes(&change.path).starts_with(&to_bytes(&unreadable_file))
    };
    let is_repair = analysis
        .changes
        .iter()
        .any(|change| change.path == unreadable_file)
        && analysis.changes.iter().all(is_part_of_repair)
        && analysis.find_hazards(project, None).is_empty()
        && !analysis
            .invocations
            .iter()
            .any(Invocation::disables_client_hooks);
    is_repair.then(|| failure::create_warning(call.hook, &error))
}

fn explain_analysis(call: &HookCall, analysis: &ShellAnalysis, is_read_only: bool) {
    call.add_explanation(|| {
        let paths = analysis
            .changes
            .iter()
            .map(|change| change.path.to_string_lossy());
        match paths.collect::<Vec<_>>() {
            _ if is_read_only => "the command is known to write nothing".to_owned(),
            paths if paths.is_empty() => "the command shows no write, but may make one".to_owned(),
            paths => format!("the command changes {}", text::format_list(&paths, 10)),
        }
    });
    if let Some(limit) = analysis.exceeded_limit {
        call.add_explanation(|| {
            format!(
                "the analysis stopped at its limit on {limit}, {}",
                limit.get_maximum()
            )
        });
    }
}

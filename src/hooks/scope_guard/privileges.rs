//! Asks before a shell command that only the user may run.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Evaluation;
use super::cli_commands::{CommandClass, RuleFiles};
use crate::guard::change_detection::ChangeDetector;
use crate::guard::scope::approval::Approval;
use crate::guard::scope::{self, weakening};
use crate::guard::shell::{Invocation, UNKNOWN};
use crate::hooks::HookCall;
use crate::project::Project;
use crate::util::{paths, text};

/// The maximum number of paths in the approval prompt for `scope restore`.
const MAX_LISTED_PATHS: usize = 10;

/// Returns an approval prompt for each distinct privileged command, so that the user sees every
/// one.
pub(super) fn evaluate_commands(
    call: &HookCall,
    invocations: &[Invocation],
    cli_commands: &[(&Invocation, CommandClass)],
) -> Result<Evaluation> {
    let mut evaluations = Vec::new();
    for invocation in invocations {
        if invocation.disables_client_hooks() {
            let description = "`claude` would run without the hooks";
            evaluations.push(ask_user(call, invocation, description, RuleFiles::None)?);
        }
    }
    for (invocation, command) in cli_commands {
        let evaluation = match command {
            CommandClass::Privileged {
                description,
                rule_files,
            } => ask_user(call, invocation, description, *rule_files)?,
            CommandClass::Restore(paths) => evaluate_restore(call, invocation, paths)?,
            CommandClass::ReadOnly | CommandClass::Ordinary => continue,
        };
        if !evaluations.contains(&evaluation) {
            evaluations.push(evaluation);
        }
    }
    Ok(evaluations.into_iter().collect())
}

fn ask_user(
    call: &HookCall,
    invocation: &Invocation,
    description: &str,
    rule_files: RuleFiles,
) -> Result<Evaluation> {
    let Some(project) = find_active_project(call, invocation)? else {
        return Ok(Evaluation::default());
    };
    call.set_log_project(&project);
    let question = format!("vibe-hooks: {description}. Only the user loosens the rules.");
    let files = list_rule_files(&project, rule_files).into_iter();
    let approvals = files.map(|file| Approval::RuleFile(paths::resolve_path(&file)));
    Ok(Evaluation::from_question(question, approvals))
}

/// Asks if the restore would replace content that the session is not known to have written.
fn evaluate_restore(
    call: &HookCall,
    invocation: &Invocation,
    arguments: &[PathBuf],
) -> Result<Evaluation> {
    let Some(project) = find_active_project(call, invocation)? else {
        return Ok(Evaluation::default());
    };
    let directory = paths::resolve_path(invocation.directory.as_ref().unwrap_or(&call.payload.cwd));
    let selected: Vec<_> = arguments
        .iter()
        .map(|path| paths::resolve_path_no_follow(&directory.join(get_known_prefix(path))))
        .collect();
    let session = call.payload.session.as_ref();
    let files =
        ChangeDetector::preview_restore(call.config_directory, &directory, &selected, session)?;
    if files.is_empty() {
        return Ok(Evaluation::default());
    }
    call.set_log_project(&project);
    let names: Vec<_> = files
        .iter()
        .map(|file| scope::format_path(&project, file))
        .collect();
    let question = format!(
        "vibe-hooks: `vibe-hooks scope restore` would undo changes that the agent is not known to \
         have made: {}. Approving moves the current content to a backup directory.",
        text::to_single_line(&text::format_list(&names, MAX_LISTED_PATHS))
    );
    let approvals = files.into_iter().map(Approval::LockedPath);
    Ok(Evaluation::from_question(question, approvals))
}

/// Returns the components of `path` before the first that the shell computes.
fn get_known_prefix(path: &Path) -> PathBuf {
    let components = path.iter();
    components
        .take_while(|component| !component.to_string_lossy().contains(UNKNOWN))
        .collect()
}

/// Returns the project in which `invocation` runs, or else the session's, if the guard is on there.
fn find_active_project(call: &HookCall, invocation: &Invocation) -> Result<Option<Project>> {
    let directory = invocation.directory.as_ref();
    let target =
        directory.and_then(|directory| Project::find_containing(call.config_directory, directory));
    for project in target.iter().chain(call.get_project()) {
        if call.is_active_in(project)? {
            return Ok(Some(project.clone()));
        }
    }
    Ok(None)
}

fn list_rule_files(project: &Project, rule_files: RuleFiles) -> Vec<PathBuf> {
    let extension = match rule_files {
        RuleFiles::None => return Vec::new(),
        RuleFiles::Phase => "md",
        RuleFiles::Config => "toml",
        RuleFiles::ClientSettings => "json",
    };
    let mut files = weakening::list_rule_files(project);
    files.retain(|file| file.extension() == Some(extension.as_ref()));
    files
}

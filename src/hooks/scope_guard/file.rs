//! Evaluates writes to paths, including the calls of the client's file tools.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::concurrent_sessions::{self, ProjectChanges};
use super::locks::{self, RestorationPredicate};
use super::{Evaluation, PreToolResult, hazards};
use crate::claude::ToolAction;
use crate::guard::change_detection::UndoPreview;
use crate::guard::scope::Scope;
use crate::guard::scope::approval::Approval;
use crate::guard::scope::weakening::{self, PendingChange};
use crate::guard::shell::scratch;
use crate::hooks::{HookCall, failure};
use crate::phase::Phase;
use crate::project::Project;
use crate::util::files::UnreadableFile;
use crate::util::paths;

/// The subdirectories of the config directory that contain plan and memory files.
const CLIENT_DATA_DIRECTORIES: &[&str] = &["plans", "projects", "todos", "tasks", "agent-memory"];

pub(super) fn evaluate_file_tool(call: &HookCall, action: &ToolAction) -> Result<PreToolResult> {
    let (path, change) = match action {
        ToolAction::Write { path, content } => (path, PendingChange::Write(content)),
        ToolAction::Edit { path, replacements } => (path, PendingChange::Edit(replacements)),
        ToolAction::EditNotebook { path } => (path, PendingChange::Unknown),
        _ => return Ok(PreToolResult::default()),
    };
    let mut evaluator = WriteEvaluator::new(call);
    let evaluation = evaluator.evaluate_tool_change(path, change)?;
    Ok(evaluator.add_session_conflicts(evaluation)?.into())
}

/// One write under evaluation.
struct WriteTarget<'a> {
    /// The absolute path as the call specifies it.
    input_path: &'a Path,
    real_path: &'a Path,
    change: PendingChange<'a>,
    is_restoration: RestorationPredicate<'a>,
}

/// Evaluates any number of paths for one call, loading each project's rules once.
pub(super) struct WriteEvaluator<'a> {
    call: &'a HookCall<'a>,
    /// The project that owns each directory visited so far.
    owners: FxHashMap<PathBuf, Option<Project>>,
    /// The rules of each project, by root. `None` where the guard is disabled.
    scopes: FxHashMap<PathBuf, Option<Scope>>,
    /// The evaluated paths in the projects where the guard is enabled.
    project_changes: Vec<ProjectChanges>,
}

impl<'a> WriteEvaluator<'a> {
    pub(super) fn new(call: &'a HookCall<'a>) -> Self {
        Self {
            call,
            owners: FxHashMap::default(),
            scopes: FxHashMap::default(),
            project_changes: Vec::new(),
        }
    }

    /// Evaluates `change` to `path`, which is absolute or relative to the session's working
    /// directory.
    pub(super) fn evaluate_change(
        &mut self,
        path: &Path,
        change: PendingChange,
        is_restoration: RestorationPredicate,
    ) -> Result<Evaluation> {
        let (input_path, real_path) = &self.resolve_paths(path, change);
        self.evaluate_allowing_repair(&WriteTarget {
            input_path,
            real_path,
            change,
            is_restoration,
        })
    }

    /// Like [`WriteEvaluator::evaluate_change`], and also checks for hazards. The shell analysis
    /// finds its own hazards, so this is for the other tools.
    pub(super) fn evaluate_tool_change(
        &mut self,
        path: &Path,
        change: PendingChange,
    ) -> Result<Evaluation> {
        let (input_path, real_path) = &self.resolve_paths(path, change);
        let evaluation = self.evaluate_allowing_repair(&WriteTarget {
            input_path,
            real_path,
            change,
            is_restoration: &|undo| is_restoration(undo, real_path, change),
        })?;
        Ok(evaluation.merge_with(hazards::evaluate_file_hazards(self.call, real_path)?))
    }

    /// Adds an approval prompt to `evaluation` if an evaluated path has another session's changes.
    pub(super) fn add_session_conflicts(&self, mut evaluation: Evaluation) -> Result<Evaluation> {
        if evaluation.is_denial() {
            return Ok(evaluation);
        }
        for changes in &self.project_changes {
            let response = concurrent_sessions::evaluate_session_conflicts(self.call, changes)?;
            evaluation = evaluation.merge_with(response);
        }
        Ok(evaluation)
    }

    /// Returns the roots of the projects in which a path has been evaluated.
    pub(super) fn list_project_roots(&self) -> Vec<PathBuf> {
        let projects = self.project_changes.iter().map(|changes| &changes.project);
        projects.map(|project| project.root().to_owned()).collect()
    }

    fn resolve_paths(&self, path: &Path, change: PendingChange) -> (PathBuf, PathBuf) {
        let input_path = self
            .call
            .payload
            .cwd
            .join(paths::normalize_separators(path));
        let real_path = match change {
            PendingChange::Remove => paths::resolve_path_no_follow(&input_path),
            _ => paths::resolve_path(&input_path),
        };
        (input_path, real_path)
    }

    fn evaluate_allowing_repair(&mut self, target: &WriteTarget) -> Result<Evaluation> {
        match self.evaluate_target(target) {
            // An unreadable file must not block the write that repairs it.
            Err(error)
                if error
                    .downcast_ref::<UnreadableFile>()
                    .is_some_and(|unreadable| {
                        paths::resolve_path(&unreadable.0) == paths::resolve_path(target.real_path)
                    }) =>
            {
                Ok(failure::create_warning(self.call.hook, &error).into())
            }
            other => other,
        }
    }

    fn evaluate_target(&mut self, target: &WriteTarget) -> Result<Evaluation> {
        let call = self.call;
        let WriteTarget {
            input_path,
            real_path,
            change,
            ..
        } = *target;
        let is_directory = matches!(change, PendingChange::Remove)
            && real_path
                .symlink_metadata()
                .is_ok_and(|metadata| metadata.is_dir());
        let directory = if is_directory {
            real_path
        } else {
            real_path.parent().unwrap_or(real_path)
        };
        let find_owner = || {
            if is_client_data_path(call, input_path) {
                return None;
            }
            Project::find_containing_resolved(call.config_directory, directory)
        };
        let owner = self
            .owners
            .entry(directory.to_owned())
            .or_insert_with(find_owner)
            .clone();

        let mut evaluation = Evaluation::default();
        match &owner {
            Some(project) => {
                evaluation = self.evaluate_in_project(project, target, is_directory)?
            }
            None => call.add_explanation(|| format!("{} is in no project", real_path.display())),
        }
        // A path outside the session's project can still be one of its settings files, or the
        // target of one of its symlinks.
        let may_affect_session_project = input_path != real_path
            || is_directory
            || weakening::may_be_shared(call.config_directory, real_path);
        if evaluation.response.decision.is_none()
            && may_affect_session_project
            && let Some(project) = call.get_project().filter(|session_project| {
                owner
                    .as_ref()
                    .is_none_or(|owner| owner.root() != session_project.root())
            })
            && (owner.is_none() || !real_path.starts_with(project.root()))
        {
            evaluation =
                evaluation.merge_with(self.evaluate_in_project(project, target, is_directory)?);
        }
        Ok(evaluation)
    }

    fn evaluate_in_project(
        &mut self,
        project: &Project,
        target: &WriteTarget,
        is_directory: bool,
    ) -> Result<Evaluation> {
        let call = self.call;
        let WriteTarget {
            real_path, change, ..
        } = *target;
        let Some(scope) = self.get_or_load_scope(project)? else {
            return Ok(Evaluation::default());
        };
        let path = if is_client_data_path(call, real_path) {
            None
        } else {
            project.to_relative_path(real_path)
        };

        let path_lock = match (path.as_deref(), change) {
            (Some(""), PendingChange::Remove) if is_disposable_copy(call, project) => {
                return Ok(Evaluation::default());
            }
            (Some(directory), PendingChange::CreateDirectory)
                if !real_path.exists() && !scope.has_allowlist_rule() =>
            {
                scope.find_lock(directory)
            }
            (_, PendingChange::CreateDirectory) => None,
            (Some(directory), _) if is_directory => scope.find_directory_lock(directory),
            (Some(file), _) => scope.find_lock(file),
            (None, _) => scope.find_external_lock(real_path),
        };
        let weakening = weakening::predict_weakening(project, real_path, change);
        let is_inside = path.is_some();
        if path_lock.is_none()
            && weakening.is_none()
            && let Some(path) = path
        {
            call.add_explanation(|| scope.explain_path(&path).reason);
        }
        let mut evaluation = match path_lock {
            Some(mut lock) => {
                // A relative path would name the session's own file.
                if call
                    .get_project()
                    .is_none_or(|session_project| session_project.root() != project.root())
                {
                    lock.path = project.root().join(&lock.path).display().to_string();
                }
                locks::evaluate_write(project, real_path, &lock, target.is_restoration)?
            }
            None => Evaluation::default(),
        };
        if let Some(description) = weakening {
            let question = weakening::format_approval_prompt(project, real_path, &description);
            let approval = Approval::RuleFile(real_path.to_owned());
            evaluation = evaluation.merge_with(Evaluation::from_question(question, [approval]));
        }
        if evaluation.response.decision.is_some() {
            call.set_log_project(project);
        }
        if is_inside {
            self.record_project_change(project, real_path, change);
        }
        Ok(evaluation)
    }

    fn record_project_change(
        &mut self,
        project: &Project,
        real_path: &Path,
        change: PendingChange,
    ) {
        let existing_index = self
            .project_changes
            .iter()
            .position(|changes| changes.project.root() == project.root());
        let index = existing_index.unwrap_or_else(|| {
            self.project_changes.push(ProjectChanges {
                project: project.clone(),
                written: Vec::new(),
                removed: Vec::new(),
            });
            self.project_changes.len() - 1
        });
        match change {
            PendingChange::CreateDirectory => {}
            PendingChange::Remove => self.project_changes[index]
                .removed
                .push(real_path.to_owned()),
            _ => self.project_changes[index]
                .written
                .push(real_path.to_owned()),
        }
    }

    fn get_or_load_scope(&mut self, project: &Project) -> Result<Option<&Scope>> {
        if !self.scopes.contains_key(project.root()) {
            let load = || {
                let phase = if self.call.is_replay() {
                    Phase::load(project)?
                } else {
                    Phase::load_cached(project)?
                };
                let session = self.call.payload.session.as_ref();
                Scope::load_with_phase(project, &phase, session, SystemTime::now())
            };
            let scope = self.call.is_active_in(project)?.then(load).transpose()?;
            self.call.cache_project(project);
            self.scopes.insert(project.root().to_owned(), scope);
        }
        Ok(self.scopes[project.root()].as_ref())
    }
}

/// Returns `true` if `project` is a linked worktree or a scratch clone, which is meant to be deleted.
fn is_disposable_copy(call: &HookCall, project: &Project) -> bool {
    project.get_main_root() != project.root()
        || call
            .get_project()
            .is_some_and(|session_project| scratch::is_scratch_copy(session_project, project))
}

/// Returns `true` if a file tool's `change` restores `file` to its state before the change that
/// `undo` records.
fn is_restoration(undo: &UndoPreview, file: &Path, change: PendingChange) -> bool {
    match change {
        PendingChange::Write(text) => undo.restores_content(Some(text.as_bytes())),
        PendingChange::Remove => undo.restores_content(None),
        PendingChange::Edit(replacements) => std::fs::read_to_string(file)
            .ok()
            .and_then(|text| weakening::apply_replacements(&text, replacements))
            .is_some_and(|text| undo.restores_content(Some(text.as_bytes()))),
        PendingChange::Append(_) | PendingChange::Unknown | PendingChange::CreateDirectory => false,
    }
}

/// Returns `true` if `path` is one of the client's plan or memory files, even if a project contains
/// its directory.
fn is_client_data_path(call: &HookCall, path: &Path) -> bool {
    let first_component = path
        .strip_prefix(call.config_directory.as_path())
        .ok()
        .and_then(|relative_path| relative_path.iter().next());
    first_component.is_some_and(|component| {
        CLIENT_DATA_DIRECTORIES
            .iter()
            .any(|name| component == *name)
    })
}

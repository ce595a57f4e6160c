//! Evaluates a write to a locked path.
//!
//! Three such writes are never refused: resolving a git conflict, restoring the content from
//! before a recorded change, and stashing.

use std::path::Path;

use anyhow::Result;

use super::Evaluation;
use crate::claude::HookResponse;
use crate::guard::change_detection::{ChangeDetector, UndoPreview};
use crate::guard::scope::approval::Approval;
use crate::guard::scope::{self, PathLock};
use crate::hooks::HookCall;
use crate::phase::LockEffect;
use crate::project::Project;
use crate::util::text;

/// Returns `true` if the write under evaluation restores the content that the [`UndoPreview`]
/// describes.
pub(super) type RestorationPredicate<'a> = &'a dyn Fn(&UndoPreview) -> bool;

/// Evaluates a write to the real path `path`, which `lock` covers.
pub(super) fn evaluate_write(
    project: &Project,
    path: &Path,
    lock: &PathLock,
    is_restoration: RestorationPredicate,
) -> Result<Evaluation> {
    let detector = ChangeDetector::from_project(project);
    let approvals = vec![Approval::LockedPath(path.to_owned())];
    let name = text::to_single_line(&lock.path);
    let question = if detector.is_resolution_approved(path)? {
        None
    } else if detector.is_conflicted(path)? {
        Some(format!(
            "vibe-hooks: {name} has a git conflict and is locked by {}. Approving lets the agent \
             change this file until the conflict is resolved and committed.",
            lock.format_citation()
        ))
    } else if let Some(undo) = detector.find_undo(path)?.filter(is_restoration) {
        undo.needs_approval().then(|| {
            format!(
                "vibe-hooks: {name} has a change that the agent is not known to have made. \
                 Approving takes that change out of the file; `vibe-hooks scope restore` would do \
                 the same and keep a backup."
            )
        })
    } else {
        match lock.effect {
            LockEffect::Deny => return Ok(HookResponse::from_denial(lock.format_denial()).into()),
            LockEffect::Ask => Some(lock.format_denial()),
        }
    };
    Ok(Evaluation {
        response: question.map(HookResponse::ask_user).unwrap_or_default(),
        approvals,
    })
}

/// Returns `true` if `evaluation` is that of a write to a locked path which weakens no rule.
pub(super) fn concerns_only_lock(evaluation: &Evaluation) -> bool {
    !evaluation.weakens_rules() && (evaluation.is_denial() || !evaluation.approvals.is_empty())
}

/// Evaluates a `git stash` that takes the uncommitted changes of the locked real paths `files`.
/// Nothing is lost, so the user decides, whoever made the changes.
pub(super) fn evaluate_stash(call: &HookCall, files: &[&Path]) -> Evaluation {
    if files.is_empty() {
        return Evaluation::default();
    }
    let format_path = |file: &&Path| match call.get_project() {
        Some(project) => scope::format_path(project, file),
        None => file.display().to_string(),
    };
    let names: Vec<_> = files.iter().map(format_path).collect();
    let question = format!(
        "vibe-hooks: git stash would take the uncommitted changes out of locked files: {}. \
         Approving lets the agent stash them; `git stash pop` brings them back.",
        text::to_single_line(&text::format_list(&names, 20))
    );
    let approvals = files.iter().map(|file| Approval::LockedPath(file.into()));
    Evaluation::from_question(question, approvals)
}

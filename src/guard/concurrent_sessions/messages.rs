//! The approval prompts for a call that affects another session's uncommitted changes.

use std::fmt;
use std::path::PathBuf;

use super::SessionChanges;
use crate::guard::shell::{BulkAction, BulkOperation};
use crate::util::text;

/// The maximum number of files that a prompt lists for one session.
const MAX_LISTED_FILES: usize = 20;
/// The maximum number of files in a suggested command.
const MAX_COMMAND_FILES: usize = 100;

pub(super) fn format_conflict_prompt(others: &[SessionChanges]) -> Option<String> {
    let owner_list = format_owner_list(others)?;
    Some(format!(
        "vibe-hooks: this call changes a file that holds another live session's uncommitted \
         changes.\n{owner_list}\nWait until that session has committed, or work in a worktree of your own."
    ))
}

/// `owned_files` are the files of `operation` that only the requesting session has changed.
pub(super) fn format_bulk_operation_prompt(
    operation: &BulkOperation,
    others: &[SessionChanges],
    owned_files: &[PathBuf],
) -> Option<String> {
    let owner_list = format_owner_list(others)?;
    let advice = match owned_files.len() {
        _ if operation.action == BulkAction::Autostash => {
            "It would stash them. Wait until that session has committed, or pass `--no-autostash`."
                .to_owned()
        }
        0 => "None of the files that it takes holds only this session's changes.".to_owned(),
        1..=MAX_COMMAND_FILES => format!(
            "This takes only this session's changes: `{}`",
            format_scoped_command(operation, owned_files)
        ),
        count => format!(
            "Name this session's {count} files instead, beginning with: `{}`",
            format_scoped_command(operation, &owned_files[..MAX_COMMAND_FILES])
        ),
    };
    Some(format!(
        "vibe-hooks: this `git {}` would sweep up another live session's uncommitted \
         changes.\n{owner_list}\n{advice}",
        operation.subcommand
    ))
}

fn format_scoped_command(operation: &BulkOperation, owned_files: &[PathBuf]) -> String {
    let to_pathspec = |file: &PathBuf| {
        let path = file.trim_prefix(&operation.directory);
        let path = path.to_string_lossy();
        let path = if path.contains(['*', '?', '[']) || path.starts_with(':') {
            format!(":(literal){path}")
        } else {
            path.into_owned()
        };
        shlex::try_quote(&path).unwrap_or_default().into_owned()
    };
    let files = owned_files
        .iter()
        .map(to_pathspec)
        .collect::<Vec<_>>()
        .join(" ");
    match operation.action {
        BulkAction::Stage => format!("git add -- {files}"),
        // A commit with paths excludes everything else that is staged.
        BulkAction::Commit => format!("git add -- {files} && git commit -m MESSAGE -- {files}"),
        BulkAction::Stash | BulkAction::Autostash => {
            format!("git stash push --include-untracked -- {files}")
        }
        BulkAction::Unstage => format!("git reset -- {files}"),
        BulkAction::Discard => format!("git restore --staged --worktree -- {files}"),
    }
}

fn format_owner_list(others: &[SessionChanges]) -> Option<String> {
    let owners = others.iter().filter(|session| !session.files.is_empty());
    let lines: Vec<_> = owners.map(|session| format!("- {session}")).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

impl fmt::Display for SessionChanges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "session {}", self.session.as_short_str())?;
        if let Some(task) = &self.task {
            write!(
                f,
                " (task {})",
                text::truncate_with_ellipsis(&text::to_single_line(task), 50)
            )?;
        }
        match self.files.len() {
            0 => write!(f, " holds no uncommitted change"),
            count => write!(
                f,
                " holds {}: {}",
                text::format_count(count, "file"),
                text::to_single_line(&text::format_list(&self.files, MAX_LISTED_FILES))
            ),
        }
    }
}

//! `vibe-hooks scope restore`

use std::path::{Path, PathBuf};

use anstream::println;
use anyhow::Result;

use crate::claude;
use crate::cli::{CliOutcome, CommandContext, output};
use crate::guard::change_detection::{ChangeDetector, ChangeSelection, RestoreOutcome};
use crate::guard::hook_log;
use crate::util::time::format_local_minute;
use crate::util::{paths, text};

#[derive(clap::Args)]
pub(super) struct ScopeRestoreArgs {
    /// Files or folders to restore [default: every breach]. Naming one also undoes a change of
    /// unknown author
    paths: Vec<PathBuf>,
    /// Show the recorded changes, and restore nothing
    #[arg(long, conflicts_with = "paths")]
    list: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run_scope_restore(
    args: ScopeRestoreArgs,
    context: &CommandContext,
) -> Result<CliOutcome> {
    let targets = resolve_selection(&args.paths, context)?;
    if args.list {
        return print_recorded_changes(&targets[0].0, args.json);
    }
    let session = claude::env::get_session_id();
    let mut outcome = RestoreOutcome::default();
    for (detector, selection) in &targets {
        let restored = detector.restore_changes(selection)?;
        if !restored.restored.is_empty() {
            let message = format!("restored {}", text::format_list(&restored.restored, 10));
            hook_log::log_command(
                detector.get_project(),
                "scope restore",
                &message,
                session.as_ref(),
            )?;
        }
        outcome.append_outcome(restored, get_path_prefix(detector, context));
    }
    if args.json {
        output::print_json(&outcome)?;
    } else {
        let mut roots = targets.iter().map(|(detector, _)| detector.root());
        let root = roots.find(|root| paths::resolve_path(&context.cwd).starts_with(root));
        print_outcome(&outcome, root.unwrap_or(&context.cwd));
    }
    Ok(CliOutcome::from_findings(!outcome.failed.is_empty()))
}

fn print_outcome(outcome: &RestoreOutcome, root: &Path) {
    for path in &outcome.restored {
        let exists = root.join(path).symlink_metadata().is_ok();
        let verb = if exists { "Restored" } else { "Removed" };
        println!("{verb} {}", text::to_single_line(path));
    }
    for path in &outcome.later_edits_removed {
        let path = text::to_single_line(path);
        println!("This also removed a later edit to {path}, which may be yours.");
    }
    for path in &outcome.still_violated {
        let path = text::to_single_line(path);
        println!(
            "An earlier breach of {path} remains open. Restoring again also removes the edit made \
             after it; `vibe-hooks scope accept` keeps both."
        );
    }
    for directory in outcome
        .backup_directory
        .iter()
        .chain(&outcome.other_backup_directories)
    {
        println!("What was replaced is kept in {}", directory.display());
    }
    for failure in &outcome.failed {
        output::print_warning(failure.format_description());
    }
    if outcome.restored.is_empty() && outcome.failed.is_empty() {
        println!(
            "There is no breach to undo. `vibe-hooks scope restore --list` shows other changes."
        );
    }
}

fn print_recorded_changes(detector: &ChangeDetector, json: bool) -> Result<CliOutcome> {
    let changes = detector.list_changes()?;
    let rows: Vec<_> = changes.iter().map(|change| change.to_summary()).collect();
    if json {
        output::print_json(&rows)?;
    } else if rows.is_empty() {
        println!("No change to a locked file is recorded.");
    } else {
        let cells = rows.into_iter().map(|row| {
            let detected_at = format_local_minute(row.detected_at);
            [
                row.path,
                row.change.to_owned(),
                row.kind.to_owned(),
                detected_at,
            ]
        });
        output::print_table(["PATH", "CHANGE", "KIND", "NOTICED"], cells);
    }
    if !json && let Some(directory) = detector.find_replaced_directory() {
        let directory = directory.display();
        println!("What earlier restores replaced stays in {directory} until you delete it.");
    }
    Ok(CliOutcome::Success)
}

/// Returns the change detectors that cover `paths`, or the default ones if `paths` is empty. The
/// result is never empty.
pub(super) fn resolve_selection<'a>(
    paths: &[PathBuf],
    context: &'a CommandContext,
) -> Result<Vec<(ChangeDetector<'a>, ChangeSelection)>> {
    // A final symlink is not followed, because the symlink itself may be what changed.
    let resolve = |path: &PathBuf| paths::resolve_path_no_follow(&context.cwd.join(path));
    let paths: Vec<_> = paths.iter().map(resolve).collect();
    let cwd = paths::resolve_path(&context.cwd);
    ChangeDetector::resolve_selection(
        &context.config_directory,
        &cwd,
        &paths,
        claude::env::get_session_id().as_ref(),
    )
}

/// Returns the prefix for the paths of `detector` in output: its root, or an empty path if the
/// command runs there.
pub(super) fn get_path_prefix<'a>(
    detector: &'a ChangeDetector,
    context: &CommandContext,
) -> &'a Path {
    let current = ChangeDetector::find_enclosing(
        &context.config_directory,
        &paths::resolve_path(&context.cwd),
    );
    match current {
        Some(current) if current.root() == detector.root() => Path::new(""),
        _ => detector.root(),
    }
}

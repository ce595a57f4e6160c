//! Predicts the writes of a shell command, for change detection.

use crate::guard::change_detection::{PendingEdit, Prediction};
use crate::guard::shell::{Invocation, PathChange, PathEffect, ShellAnalysis};
use crate::sessions::activity::stat;

/// How many files of one command are read, so that its edits can be recognized later.
const MAX_EDITED_FILES: usize = 16;

pub(super) fn predict_writes(analysis: &ShellAnalysis) -> Prediction {
    let mut writable_paths = analysis.list_writable_paths();
    // A write reaches every name of a file, and the journal stores only UTF-8 paths.
    writable_paths.take_if(|paths| {
        let mut paths = paths.iter();
        paths.any(|path| path.to_str().is_none() || stat::has_hard_links(path))
    });
    Prediction {
        writable_paths,
        edits: list_edits(analysis),
    }
}

/// Content that is moved, or that git restores, is not the work of the command.
fn list_edits(analysis: &ShellAnalysis) -> Vec<PendingEdit> {
    let changes = &analysis.changes;
    let mut git_calls = analysis
        .invocations
        .iter()
        .filter_map(Invocation::parse_git_call);
    let is_removal = |change: &PathChange| {
        matches!(
            change.effect,
            PathEffect::Remove | PathEffect::RemoveDirectory
        ) && change.path.exists()
    };
    let is_edit = |change: &&PathChange| match &change.effect {
        PathEffect::Write(content) => content.get_git_source().is_none(),
        _ => false,
    };
    if changes.iter().any(is_removal) || git_calls.any(|git| git.subcommand == "stash") {
        return Vec::new();
    }
    let edits = changes.iter().filter(is_edit).take(MAX_EDITED_FILES);
    edits
        .filter_map(|change| PendingEdit::load(&change.path))
        .collect()
}

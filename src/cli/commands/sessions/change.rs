//! `vibe-hooks sessions import`, `redact`, `forget` and `restore`

use std::path::{Path, PathBuf};

use anstream::println;
use anyhow::Result;
use indicatif::ProgressBar;

use crate::claude::{SessionId, transcript};
use crate::cli::output;
use crate::project::Project;
use crate::redact::Redactor;
use crate::sessions::transcripts::SessionStore;
use crate::setup::purge;
use crate::util::paths;
use crate::util::text::{self, format_count};

pub(super) fn run_sessions_import(
    store: &SessionStore,
    redactor: &Redactor,
    inputs: &[PathBuf],
    directory: &Path,
    json: bool,
) -> Result<()> {
    let paths = if inputs.is_empty() {
        store.find_project_transcripts()?
    } else {
        inputs.iter().map(|path| directory.join(path)).collect()
    };
    let bar = ProgressBar::no_length();
    let imported = store.import_transcripts(&paths, redactor, |done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    });
    bar.finish_and_clear();
    store.sync_backup()?;
    let imported = imported?;
    for reason in &imported.skipped {
        output::print_warning(format_args!("skipped a file: {reason:#}"));
    }
    print_session_ids("Imported", &imported.sessions, json)
}

pub(super) fn run_sessions_redact(
    project: &Project,
    store: &SessionStore,
    redactor: &mut Redactor,
    json: bool,
) -> Result<()> {
    let report = purge::redact_stored_data(project, store, redactor)?;
    print_session_ids("Redacted", &report.sessions, json)?;
    if !json && !report.changed_paths.is_empty() {
        let count = format_count(report.changed_paths.len(), "project file");
        println!(
            "Redacted {count}: {}",
            text::format_list(&report.changed_paths, 5)
        );
    }
    Ok(())
}

pub(super) fn run_sessions_forget(
    project: &Project,
    store: &SessionStore,
    prefix: &str,
    json: bool,
) -> Result<()> {
    let id = store.resolve_id(prefix)?;
    let forks = purge::forget_session(project, store, &id)?;
    print_session_ids("Forgot", std::slice::from_ref(&id), json)?;
    for fork in forks.iter().map(SessionId::as_short_str) {
        output::print_warning(format_args!(
            "session {fork} shares part of that conversation through a fork; \
             `vibe-hooks sessions forget {fork}` removes it too"
        ));
    }
    if !json && let Some(original) = transcript::find_transcript(project.config_directory(), &id) {
        println!("Claude Code still has its own copy: {}", original.display());
    }
    Ok(())
}

pub(super) fn run_sessions_restore(
    store: &SessionStore,
    prefix: &str,
    directory: &Path,
    json: bool,
) -> Result<()> {
    let restored =
        store.restore_session(&store.resolve_id(prefix)?, &paths::resolve_path(directory))?;
    if json {
        return output::print_json(&restored);
    }
    println!("Restored {}", restored.transcript.display());
    if restored.has_placeholders {
        println!("Its secrets are placeholders, and the agent will be told so.");
    }
    if restored.dropped_thinking_blocks > 0 {
        let blocks = format_count(restored.dropped_thinking_blocks, "thinking block");
        println!("Dropped {blocks} that redaction had altered.");
    }
    println!(
        "Continue it in this folder with: claude --resume {}",
        restored.id
    );
    Ok(())
}

fn print_session_ids(verb: &str, sessions: &[SessionId], json: bool) -> Result<()> {
    if json {
        return output::print_json(&sessions);
    }
    let ids: Vec<_> = sessions.iter().map(SessionId::as_short_str).collect();
    let count = format_count(ids.len(), "session");
    let ids = text::format_list(&ids, 5);
    println!(
        "{verb} {count}{}{ids}",
        if ids.is_empty() { "" } else { ": " }
    );
    Ok(())
}

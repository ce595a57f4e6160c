//! `vibe-hooks sessions push` and `pull`

use std::path::Path;

use anstream::println;
use anyhow::Result;

use crate::cli::output;
use crate::redact::Redactor;
use crate::sessions::transcripts::{SessionStore, SyncReport};
use crate::util::text::format_count;

#[derive(clap::Args)]
pub(super) struct RemoteArgs {
    /// The URL or path of a private git repository [default: the one last pushed to, or else first named]
    remote: Option<String>,
}

pub(super) fn run_sessions_push(
    store: &SessionStore,
    redactor: &Redactor,
    remote: Option<&str>,
    all: bool,
    json: bool,
) -> Result<()> {
    store.purge_known_secrets(redactor)?;
    let synced = if all {
        store.push_all(remote, redactor)?
    } else {
        store.push_sessions(remote, redactor)?
    };
    let sent = format_count(synced.sent.len(), "session");
    print_sync_report(
        &format!("Pushed {sent} to"),
        "that may belong to another project; `--all` sends those too",
        &synced,
        json,
    )
}

pub(super) fn run_sessions_pull(
    store: &SessionStore,
    redactor: &Redactor,
    remote: Option<&str>,
    all: bool,
    json: bool,
) -> Result<()> {
    let synced = if all {
        store.pull_all(remote, redactor)?
    } else {
        store.pull_sessions(remote, redactor)?
    };
    let received = format_count(synced.received.len(), "session");
    print_sync_report(
        &format!("Pulled {received} from"),
        "of other projects; `--all` takes those too",
        &synced,
        json,
    )
}

fn print_sync_report(
    prefix: &str,
    skip_reason: &str,
    synced: &SyncReport,
    json: bool,
) -> Result<()> {
    if json {
        return output::print_json(synced);
    }
    println!("{prefix} {}", synced.remote);
    if !synced.skipped.is_empty() {
        let count = format_count(synced.skipped.len(), "session");
        println!("Skipped {count} {skip_reason}.");
    }
    if !synced.forgotten.is_empty() {
        let count = format_count(synced.forgotten.len(), "session");
        println!("Dropped {count} that another machine forgot.");
    }
    Ok(())
}

impl RemoteArgs {
    /// Git runs in the sessions repository, so a relative path has to be resolved here.
    pub(super) fn resolve_url(self, directory: &Path) -> Option<String> {
        let remote = self.remote.filter(|remote| !remote.trim().is_empty())?;
        let local = dunce::canonicalize(directory.join(&remote));
        Some(local.map_or(remote, |path| path.to_string_lossy().into_owned()))
    }
}

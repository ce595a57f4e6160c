//! Posts snapshots to the endpoint in the user's config.
//!
//! Nothing is queued. Each snapshot is complete, so the next one replaces any that was lost.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::ProjectCatalog;
use super::snapshot::{BoardSnapshot, TranscriptPolicy};
use crate::project::Config;
use crate::project::config::board::BoardConfig;
use crate::util::http;
use crate::util::retry::Backoff;
use crate::util::time::Utc;

/// How long changes accumulate before a snapshot is taken.
const DEBOUNCE_INTERVAL: Duration = Duration::from_millis(400);
const INITIAL_RETRY_DELAY: Duration = Duration::from_secs(2);
const RETRY_BACKOFF: Backoff =
    Backoff::exponential(INITIAL_RETRY_DELAY).with_max_delay(Duration::from_secs(300));

/// Returns the snapshot that would be posted.
pub(crate) fn preview_snapshot(projects: &ProjectCatalog) -> Result<BoardSnapshot> {
    build_snapshot(
        projects,
        &Config::load(&projects.config_directory, None)?.board,
    )
}

pub(crate) fn post_once(projects: &ProjectCatalog) -> Result<()> {
    let posted = post_if_new(projects, None)?;
    ensure!(
        posted.is_some(),
        "no endpoint is set; add `endpoint` under [board] in {}",
        projects.config_directory.get_user_config_file().display()
    );
    Ok(())
}

/// Posts now and after each change, until `changes` is closed. A failed post is retried with
/// exponential backoff, and `warn` is called for each new cause.
pub(crate) fn post_on_change(
    projects: &ProjectCatalog,
    changes: &Receiver<()>,
    warn: impl Fn(String),
) {
    let mut accepted = None;
    let mut failure_count = 0;
    let mut last_cause = None;
    loop {
        let start = Instant::now();
        match post_if_new(projects, accepted.as_ref()) {
            Ok(posted) => {
                accepted = posted;
                failure_count = 0;
                last_cause = None;
                // A large board that changes continuously must not saturate a core.
                let delay = DEBOUNCE_INTERVAL.max(start.elapsed() * 2);
                if changes.recv().is_err() {
                    return;
                }
                thread::sleep(delay);
            }
            Err(error) => {
                let cause = format!("{error:#}");
                if last_cause.as_ref() != Some(&cause) {
                    warn(format!(
                        "the snapshot was not posted, and will be tried again: {cause}"
                    ));
                }
                accepted = None;
                failure_count += 1;
                last_cause = Some(cause);
                // A change ends the backoff early, but not before the initial delay.
                thread::sleep(INITIAL_RETRY_DELAY);
                let timeout = RETRY_BACKOFF
                    .get_delay(failure_count)
                    .saturating_sub(INITIAL_RETRY_DELAY);
                if changes.recv_timeout(timeout) == Err(RecvTimeoutError::Disconnected) {
                    return;
                }
            }
        }
        // The next snapshot includes every change that is queued.
        while changes.try_recv().is_ok() {}
    }
}

/// An endpoint and the revision that it has.
type PostedRevision = (String, String);

/// Posts the snapshot unless it matches `accepted`. Returns `None` if no endpoint is set. The
/// config is reloaded, so a running board applies changes to it.
fn post_if_new(
    projects: &ProjectCatalog,
    accepted: Option<&PostedRevision>,
) -> Result<Option<PostedRevision>> {
    let settings = Config::load(&projects.config_directory, None)?.board;
    let Some(endpoint) = settings
        .endpoint
        .as_deref()
        .map(str::trim)
        .filter(|endpoint| !endpoint.is_empty())
    else {
        return Ok(None);
    };
    let snapshot = build_snapshot(projects, &settings)?;
    let posted = (endpoint.to_owned(), snapshot.revision.clone());
    if accepted != Some(&posted) {
        let variable = settings.token_env.as_deref();
        let headers = http::add_bearer_token(&settings.headers, "board", variable)?;
        http::HttpClient::new().post_json(endpoint, &headers, &snapshot)?;
    }
    Ok(Some(posted))
}

fn build_snapshot(projects: &ProjectCatalog, settings: &BoardConfig) -> Result<BoardSnapshot> {
    ensure!(
        !settings.projects.is_empty(),
        "no project is shared; list keys or directories in `projects` under [board], or \"*\" for all"
    );
    BoardSnapshot::capture_tabs(
        &projects.select_tabs(&settings.projects)?,
        TranscriptPolicy::Excluded,
        Utc::now(),
    )
}

//! The limits on the overrides that the user grants, and the check that one has any effect.

use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::Scope;
use crate::claude::SessionId;
use crate::phase::Phase;
use crate::project::Project;
use crate::util::time::{DateTime, SubsecRound, Utc};

pub(crate) const MAX_DURATION: Duration = Duration::from_hours(366 * 24);
const DEFAULT_DURATION: Duration = Duration::from_hours(1);
/// Limits a session's override, because the session can be resumed months later.
const DEFAULT_SESSION_DURATION: Duration = Duration::from_hours(7 * 24);

/// Returns when an override that is granted at `now` expires. Without a `duration`, the default
/// depends on whether the override is limited to a `session`.
pub(crate) fn compute_expiry(
    now: SystemTime,
    duration: Option<Duration>,
    session: Option<&SessionId>,
) -> DateTime<Utc> {
    let default_duration = if session.is_some() {
        DEFAULT_SESSION_DURATION
    } else {
        DEFAULT_DURATION
    };
    DateTime::from(now + duration.unwrap_or(default_duration)).trunc_subsecs(3)
}

/// Returns `true` if no lock or claim applies to `path`, so that overriding it has no effect. A
/// glob is assumed to match something that is locked.
pub(crate) fn is_override_redundant(project: &Project, path: &str) -> Result<bool> {
    let scope = Scope::new(project, &Phase::load(project)?).with_stored_claims()?;
    let is_glob = path.contains(['*', '?', '{']);
    Ok(!is_glob
        && scope.explain_path(path).lock.is_none()
        && scope.find_external_lock(path.as_ref()).is_none())
}

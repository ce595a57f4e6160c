//! Temporary overrides of locks, which the user grants. All work trees share them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::pattern::{CandidatePath, PathPattern, PatternAnchor};
use crate::claude::SessionId;
use crate::guard::hook_log;
use crate::phase;
use crate::project::Project;
use crate::util::state_file::{self, StoredState};
use crate::util::time::{DateTime, TimeDelta, Utc, format_local_minute};

const MAX_CLOCK_SKEW: TimeDelta = TimeDelta::minutes(5);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ScopeOverride {
    /// A file, directory or glob, relative to the root. Empty for the whole project.
    pub path: String,
    #[serde(rename = "until")]
    pub expires_at: DateTime<Utc>,
    /// If set, the override applies only to the session whose id starts with this prefix.
    pub session: Option<SessionId>,
}

#[derive(Default, Serialize, Deserialize)]
struct StoredOverrides {
    #[serde(rename = "lifts")]
    overrides: Vec<ScopeOverride>,
    /// The time at which the latest override was granted.
    #[serde(rename = "granted")]
    last_granted_at: Option<DateTime<Utc>>,
}

impl StoredOverrides {
    /// Removes the expired overrides. Removes all if the clock was set back, which would extend
    /// them.
    fn remove_expired(&mut self, now: SystemTime) {
        let now = DateTime::<Utc>::from(now);
        let is_clock_set_back = self
            .last_granted_at
            .is_some_and(|granted_at| granted_at - now > MAX_CLOCK_SKEW);
        self.overrides
            .retain(|scope_override| scope_override.expires_at > now && !is_clock_set_back);
    }
}

impl StoredState for StoredOverrides {
    const VERSION: u32 = 1;
    // Losing the overrides only restores the locks.
    const IS_DISPOSABLE: bool = true;
}

/// The overrides that apply to one session at one time.
#[derive(Debug, Default)]
pub(crate) struct ActiveOverrides {
    root: PathBuf,
    overrides: Vec<ScopeOverride>,
    patterns: Vec<PathPattern>,
}

impl ActiveOverrides {
    pub(crate) fn load(
        project: &Project,
        session: Option<&SessionId>,
        now: SystemTime,
    ) -> Result<Self> {
        let mut overrides = ScopeOverride::load_all(project, now)?;
        let matches_session = |prefix: &SessionId| {
            session.is_some_and(|session| session.as_str().starts_with(prefix.as_str()))
        };
        overrides
            .retain(|scope_override| scope_override.session.as_ref().is_none_or(matches_session));
        let globs = overrides
            .iter()
            .flat_map(|scope_override| phase::expand_alternatives(&scope_override.path));
        Ok(Self {
            root: project.root().to_owned(),
            patterns: globs
                .map(|glob| PathPattern::new(&glob, PatternAnchor::Root, false))
                .collect(),
            overrides,
        })
    }

    pub(crate) fn covers_path(&self, path: &str) -> bool {
        let is_match = |pattern: &PathPattern| {
            pattern.is_match(&CandidatePath::new(path, false), None, &self.root)
        };
        self.patterns.iter().any(is_match)
    }

    pub(super) fn overrides(&self) -> &[ScopeOverride] {
        &self.overrides
    }
}

impl ScopeOverride {
    /// Returns every override that has not expired at `now`, for any session.
    pub(crate) fn load_all(project: &Project, now: SystemTime) -> Result<Vec<Self>> {
        let mut stored = state_file::load_state::<StoredOverrides>(&get_overrides_path(project))?;
        stored.remove_expired(now);
        Ok(stored.overrides)
    }

    /// Logs and stores the override, replacing a previous override for the same path and session.
    /// `caller` is the session that ran the command, if any.
    pub(crate) fn grant_override(
        &self,
        project: &Project,
        caller: Option<&SessionId>,
        now: SystemTime,
    ) -> Result<()> {
        state_file::update_state(
            &get_overrides_path(project),
            |stored: &mut StoredOverrides| {
                hook_log::log_command(
                    project,
                    "scope allow",
                    &format!("lifted the locks on {self}"),
                    caller,
                )?;
                let is_other =
                    |other: &Self| (&other.path, &other.session) != (&self.path, &self.session);
                stored.remove_expired(now);
                stored.overrides.retain(is_other);
                stored.last_granted_at = Some(now.into());
                stored.overrides.push(self.clone());
                Ok(())
            },
        )
    }

    /// Removes the overrides on `path` and below it, and returns them.
    pub(crate) fn revoke_below(
        project: &Project,
        path: &str,
        caller: Option<&SessionId>,
        now: SystemTime,
    ) -> Result<Vec<Self>> {
        let revoked: Vec<_> = state_file::update_state(
            &get_overrides_path(project),
            |stored: &mut StoredOverrides| {
                stored.remove_expired(now);
                Ok(stored
                    .overrides
                    .extract_if(.., |scope_override| {
                        Path::new(&scope_override.path).starts_with(path)
                    })
                    .collect())
            },
        )?;
        for scope_override in &revoked {
            hook_log::log_command(
                project,
                "scope allow",
                &format!("revoked the lift on {scope_override}"),
                caller,
            )?;
        }
        Ok(revoked)
    }
}

impl fmt::Display for ScopeOverride {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = if self.path.is_empty() {
            "the whole project"
        } else {
            &self.path
        };
        write!(f, "{}", crate::util::text::to_single_line(path))?;
        if let Some(session) = &self.session {
            write!(f, " for session {}", session.as_short_str())?;
        }
        write!(f, " until {}", format_local_minute(self.expires_at))
    }
}

fn get_overrides_path(project: &Project) -> PathBuf {
    project.get_state_directory().join("lifts.json")
}

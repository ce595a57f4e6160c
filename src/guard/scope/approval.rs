//! What the user permits by approving one tool call.
//!
//! The guard records an approval for each change that its question names. If the call runs, the
//! answer was yes, and change detection accepts exactly those changes.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::guard::shell::UNKNOWN;

/// One change that the user was asked about. Paths are absolute, with symlinks resolved; a
/// directory stands for everything below it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Approval {
    /// Changing a locked path.
    LockedPath(PathBuf),
    /// Weakening the rules in a phase, config or settings file.
    RuleFile(PathBuf),
}

impl Approval {
    /// Returns `true` if this approval permits a change to `path`. A change that weakens the rules
    /// needs its own approval, even if `path` is also locked.
    pub(crate) fn permits_change(&self, path: &Path, weakens_rules: bool) -> bool {
        match self {
            Self::LockedPath(approved) => !weakens_rules && contains_path(approved, path),
            Self::RuleFile(approved) => contains_path(approved, path),
        }
    }
}

/// Like [`Path::starts_with`]. A component of `approved` that the shell computes was shown to the
/// user as `*`, and matches any name.
fn contains_path(approved: &Path, path: &Path) -> bool {
    let mut components = path.iter();
    approved.iter().all(|expected| {
        components
            .next()
            .is_some_and(|name| name == expected || expected.to_string_lossy().contains(UNKNOWN))
    })
}

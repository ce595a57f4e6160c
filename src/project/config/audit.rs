//! `[audit]`: what `doctor` excludes from its audit of the project.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AuditConfig {
    /// Kinds of finding, as for `--skip`.
    pub skip: Vec<String>,
    /// Files, directories and globs, as for `--exclude`.
    pub exclude: Vec<String>,
}

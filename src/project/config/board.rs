//! `[board]`: its port, and where it posts snapshots.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct BoardConfig {
    pub port: u16,
    /// Where a running board posts a snapshot after changes.
    pub endpoint: Option<String>,
    /// The keys or directories of the projects in that snapshot. `*` selects all.
    pub projects: Vec<String>,
    /// The environment variable that contains the endpoint's bearer token.
    pub token_env: Option<String>,
    #[serde(serialize_with = "super::usage::serialize_masked_headers")]
    pub headers: BTreeMap<String, String>,
}

impl Default for BoardConfig {
    fn default() -> Self {
        Self {
            port: 4242,
            endpoint: None,
            projects: Vec::new(),
            token_env: None,
            headers: BTreeMap::new(),
        }
    }
}

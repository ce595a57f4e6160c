//! The record of what has been imported from another tool: `.vibe-hooks/imported/TOOL.json`.
//!
//! The manifest is committed, so that no clone imports a record twice or restores a deleted one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::ExternalTool;
use crate::project::Project;
use crate::util::state_file::StoredState;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct ImportManifest {
    /// Keyed by each record's key in the other tool.
    pub records: BTreeMap<String, ManifestEntry>,
    /// What the other tool stored outside its tasks and notes.
    #[serde(rename = "rest")]
    pub metadata: Map<String, Value>,
}

/// One record at the time of its last import.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ManifestEntry {
    pub id: String,
    /// The hash of the record's content in the other tool.
    #[serde(rename = "state")]
    pub content_hash: String,
    /// The revision of the file that the import wrote.
    pub revision: String,
}

impl StoredState for ImportManifest {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = false;
}

/// Returns the tools whose data in `project` has never been imported. Only calls `stat`.
pub(crate) fn list_unimported_tools(project: &Project) -> Vec<ExternalTool> {
    let is_unimported = |tool: &ExternalTool| {
        let directory = project.root().join(tool.get_directory_name());
        directory.exists()
            && !tool.get_manifest_path(project).exists()
            && tool.has_data_in(&directory)
    };
    ExternalTool::ALL
        .into_iter()
        .filter(is_unimported)
        .collect()
}

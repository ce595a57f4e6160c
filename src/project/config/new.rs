//! `[new]`: how `new` and `replicate` set up a project and start the client. Read only from the
//! user's config.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct NewProjectConfig {
    pub remote_control: bool,
    /// Have each new project commit its transcripts under `sessions/`.
    pub commit_sessions: bool,
    /// The command that opens a terminal window and runs the program named after it.
    pub terminal: Vec<String>,
}

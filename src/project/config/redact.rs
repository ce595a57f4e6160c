//! `[redact]`: the user's own kinds of secret.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RedactConfig {
    /// Regular expressions. If one has a group named `secret`, only that group is replaced.
    pub patterns: Vec<String>,
}

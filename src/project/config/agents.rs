//! `[agents]`: the profiles by which `work` and `run` start an agent. Only the user's file counts.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::checks::{read_timeout, write_timeout};
use crate::claude::headless::ApprovalPolicy;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentsConfig {
    /// The profile to use when none is named.
    pub default: Option<String>,
    pub profiles: BTreeMap<String, AgentProfile>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentProfile {
    /// Another agent, as a program and its arguments. Without it the agent is Claude Code.
    pub command: Vec<String>,
    /// Claude Code's executable, if it is not the one on `PATH`.
    pub executable: Option<PathBuf>,
    /// Further arguments for Claude Code.
    pub args: Vec<String>,
    pub model: Option<String>,
    /// Another provider of the Anthropic API.
    #[serde(alias = "base-url")]
    pub base_url: Option<String>,
    /// The name of the environment variable that contains the API key.
    #[serde(alias = "key-env")]
    pub key_env: Option<String>,
    #[serde(deserialize_with = "read_approval")]
    pub approval: Option<ApprovalPolicy>,
    #[serde(alias = "max-turns")]
    pub max_turns: Option<NonZeroU32>,
    #[serde(deserialize_with = "read_timeout", serialize_with = "write_timeout")]
    pub timeout: Duration,
}

impl Default for AgentProfile {
    fn default() -> Self {
        Self {
            command: Vec::new(),
            executable: None,
            args: Vec::new(),
            model: None,
            base_url: None,
            key_env: None,
            approval: None,
            max_turns: None,
            timeout: Duration::from_secs(3600),
        }
    }
}

fn read_approval<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<ApprovalPolicy>, D::Error> {
    super::deserialize_keyword(deserializer).map(Some)
}

//! The client's config directory, and the vibe-hooks data directory inside it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::env;

/// The client's config directory: `CLAUDE_CONFIG_DIR`, or else `~/.claude`.
#[derive(Clone, Debug)]
pub struct ConfigDirectory(PathBuf);

impl ConfigDirectory {
    pub(crate) fn from_env() -> Result<Self> {
        let directory = env::get_path_variable("CLAUDE_CONFIG_DIR")
            .or_else(|| Some(std::env::home_dir()?.join(".claude")))
            .context("cannot find the home directory; set HOME or CLAUDE_CONFIG_DIR")?;
        Ok(Self(std::path::absolute(directory)?))
    }

    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self(directory.into())
    }

    pub(crate) fn as_path(&self) -> &Path {
        &self.0
    }

    /// Returns the directory that contains one directory of transcripts per project.
    pub(crate) fn get_transcripts_directory(&self) -> PathBuf {
        self.0.join("projects")
    }

    /// Returns the owner-only directory for the user config, trust store, project list and usage
    /// ledger.
    pub(crate) fn get_data_directory(&self) -> PathBuf {
        self.0.join("vibe-hooks")
    }

    pub(crate) fn get_user_config_file(&self) -> PathBuf {
        self.get_data_directory().join("config.toml")
    }
}

//! Registers the board with the system's service manager, so that it starts at login.
//!
//! A manifest records what was registered. Without one, no service manager is called.

mod manager;

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub(crate) use manager::ServiceSpec;

use super::{ChangeEffect, InstallChange, InstallReport, WriteMode};
use crate::claude::ConfigDirectory;
use crate::util::state_file::{self, StoredState};
use crate::util::{files, process, text};
use manager::ServiceManager;

const DESCRIPTION: &str = "the board's start at login";
const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_DEFINITION_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LoginService {
    pub manager: ServiceManager,
    /// The path of the service's definition.
    pub file: PathBuf,
}

impl StoredState for Option<LoginService> {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = false;
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum RegisterError {
    /// The manager failed, and the previous definition has been restored.
    #[error("the board will not start at login")]
    NotStarted(#[source] anyhow::Error),
    #[error(transparent)]
    Storage(#[from] anyhow::Error),
}

impl LoginService {
    /// Returns the service for this system's manager, whether or not it is registered.
    pub(crate) fn detect(config_directory: &ConfigDirectory) -> Result<Self> {
        let manager = ServiceManager::detect_installed()?;
        let file = manager.get_definition_path(config_directory)?;
        Ok(Self { manager, file })
    }

    /// Returns the service that the manifest records as registered.
    pub(crate) fn load(config_directory: &ConfigDirectory) -> Result<Option<Self>> {
        state_file::load_state(&get_manifest_path(config_directory))
    }

    /// Registers `spec` as this service and starts it.
    pub(crate) fn register(
        &self,
        config_directory: &ConfigDirectory,
        spec: &ServiceSpec,
        mode: WriteMode,
    ) -> Result<InstallChange, RegisterError> {
        let is_registered = Self::load(config_directory)?.is_some();
        let old_definition = files::read_bytes(&self.file, MAX_DEFINITION_BYTES)?;
        let definition = self.manager.format_definition(spec);
        if mode == WriteMode::Write {
            files::write_atomic(&self.file, &definition)?;
            if is_registered {
                // The service may not be running.
                let _ = run_manager_commands(&self.manager.build_stop_commands());
            }
            let start_commands = self.manager.build_start_commands(&self.file);
            if let Err(error) = run_manager_commands(&start_commands) {
                match &old_definition {
                    Some(old_definition) => files::write_atomic(&self.file, old_definition)?,
                    None => files::remove_file_if_exists(&self.file)?,
                }
                return Err(RegisterError::NotStarted(error));
            }
            let manifest_path = get_manifest_path(config_directory);
            state_file::update_state(&manifest_path, |stored: &mut Option<Self>| {
                *stored = Some(self.clone());
                Ok(())
            })?;
        }
        let effect = match old_definition {
            None => ChangeEffect::Added,
            Some(old_definition) if old_definition == definition => ChangeEffect::Unchanged,
            Some(_) => ChangeEffect::Updated,
        };
        Ok(self.build_change(effect))
    }

    /// Stops the registered service, if there is one, and removes it. A failure of the manager is
    /// reported and does not prevent the removal.
    pub(crate) fn unregister(
        config_directory: &ConfigDirectory,
        mode: WriteMode,
        report: &mut InstallReport,
    ) -> Result<()> {
        let Some(service) = Self::load(config_directory)? else {
            return Ok(());
        };
        if mode == WriteMode::Write {
            for command in service.manager.build_stop_commands() {
                if let Err(error) = run_manager_command(&command) {
                    let note = format!("{error:#}; run it yourself if the board still starts");
                    report.notes.push(note);
                }
            }
            let manifest_path = get_manifest_path(config_directory);
            files::remove_file_if_exists(&service.file)?;
            files::remove_file_if_exists(&manifest_path.with_added_extension("lock"))?;
            files::remove_file_if_exists(&manifest_path)?;
        }
        report
            .changes
            .push(service.build_change(ChangeEffect::Removed));
        Ok(())
    }

    fn build_change(&self, effect: ChangeEffect) -> InstallChange {
        InstallChange {
            description: DESCRIPTION.to_owned(),
            path: self.file.clone(),
            effect,
        }
    }
}

/// Runs `commands` in order, and stops at the first failure.
fn run_manager_commands(commands: &[Vec<String>]) -> Result<()> {
    commands
        .iter()
        .try_for_each(|command| run_manager_command(command))
}

fn run_manager_command(argv: &[String]) -> Result<()> {
    let run = || {
        let mut command = Command::new(&argv[0]);
        command.args(&argv[1..]);
        let process_output = process::run_with_timeout(command, COMMAND_TIMEOUT)?;
        let status = process_output
            .status
            .with_context(|| format!("timed out after {} seconds", COMMAND_TIMEOUT.as_secs()))?;
        ensure!(
            status.success(),
            "{} ({status})",
            text::to_single_line(&text::truncate_with_ellipsis(&process_output.output, 300))
        );
        Ok(())
    };
    run().with_context(|| format!("`{}` failed", argv.join(" ")))
}

fn get_manifest_path(config_directory: &ConfigDirectory) -> PathBuf {
    config_directory.get_data_directory().join("login.json")
}

//! Enables and disables the board's start at login.

use std::env;
use std::path::Path;

use anyhow::Result;

use super::install::{
    InstallExecutables, InstallReport, InstallTarget, LoginService, RegisterError, ServiceSpec,
    WriteMode, apply_after_dry_run, remove_unused_copies,
};
use crate::claude::ConfigDirectory;
use crate::claude::hook_registration::{CLI_NAME, get_executable_path};

/// A service starts with few variables, and the board needs these to find git and its data.
const FORWARDED_VARIABLES: &[&str] = &["PATH", "CLAUDE_CONFIG_DIR"];

/// Returns the registered service, or `None` if the board does not start at login.
pub(crate) fn load_login_service(
    config_directory: &ConfigDirectory,
) -> Result<Option<LoginService>> {
    LoginService::load(config_directory)
}

/// Registers the board as a login service and starts it. If the manager fails, the previous
/// definition is restored and unused copies of the executables are removed.
pub(crate) fn enable_login_service(
    target: &InstallTarget,
    port: Option<u16>,
    mode: WriteMode,
) -> Result<InstallReport> {
    let config_directory = &target.config_directory;
    let service = LoginService::detect(config_directory)?;
    let executables = InstallExecutables::locate_executables(config_directory)?;
    // An unreadable manifest fails here, before anything is copied.
    LoginService::load(config_directory)?;
    let mut report = InstallReport::default();
    let directory = executables.ensure_installed(mode, &mut report)?;
    match service.register(config_directory, &build_spec(&directory, port), mode) {
        Ok(change) => {
            report.changes.push(change);
            Ok(report)
        }
        Err(error @ RegisterError::NotStarted(_)) => {
            remove_unused_copies(target, mode, &mut report)?;
            Err(error.into())
        }
        Err(RegisterError::Storage(error)) => Err(error),
    }
}

pub(crate) fn disable_login_service(
    target: &InstallTarget,
    mode: WriteMode,
) -> Result<InstallReport> {
    apply_after_dry_run(target, mode, |mode, report| {
        LoginService::unregister(&target.config_directory, mode, report)?;
        if report.changes.is_empty() {
            return Ok(());
        }
        remove_unused_copies(target, mode, report)
    })
}

fn build_spec(executable_directory: &Path, port: Option<u16>) -> ServiceSpec {
    let program = get_executable_path(executable_directory, CLI_NAME);
    let mut arguments = vec!["board".to_owned(), "--no-open".to_owned()];
    arguments.extend(port.map(|port| format!("--port={port}")));
    let read_variable = |&name: &&'static str| Some((name, env::var(name).ok()?));
    ServiceSpec {
        program: program.to_string_lossy().into_owned(),
        arguments,
        environment: FORWARDED_VARIABLES
            .iter()
            .filter_map(read_variable)
            .collect(),
    }
}

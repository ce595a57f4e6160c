//! Installs the hooks into the client, and uninstalls them.
//!
//! An installation is a list of components, each in its own file. A component has a function that
//! adds it and one that removes it, and both report an [`InstallChange`] for each file that they
//! manage. Other modules use only what this file exports.

mod binaries;
mod login_service;
mod manifest;
mod peers;
mod report;
mod server;
mod settings;
mod skills;
mod target;
mod upgrade;

use anyhow::{Result, ensure};

pub(crate) use login_service::LoginService;
pub(crate) use report::{ChangeEffect, InstallChange, InstallReport, WriteMode};
pub(crate) use target::InstallTarget;
pub(crate) use upgrade::list_upgrade_steps;

// For `autostart`.
pub(super) use binaries::{InstallExecutables, remove_unused_copies};
pub(super) use login_service::{RegisterError, ServiceSpec};

// The read-only queries of `doctor`.
pub(super) use binaries::{describe_missing_path_entry, is_trusted_executable};
pub(super) use peers::list_peer_notices;
pub(super) use server::find_server_executable;
pub(super) use upgrade::{
    UpgradeAdvice, check_client_version, check_copied_executables, check_hook_entries,
    format_install_step,
};

use crate::claude::hook_registration::ExecutableLocation;
use crate::claude::settings::SettingsScope;

/// The optional components to install besides the hooks. An installed component is always retained.
#[derive(Clone, Copy, Debug, Default)]
pub struct OptionalComponents {
    pub status_line: bool,
    pub mcp: bool,
}

/// Installs or repairs. If any part cannot be installed, nothing is written.
pub(crate) fn install_components(
    target: &InstallTarget,
    components: OptionalComponents,
    mode: WriteMode,
) -> Result<InstallReport> {
    ensure!(
        !(components.status_line && target.scope == SettingsScope::Project),
        "a status line in the project's settings would replace each teammate's own; \
         use --statusline with --scope user or --scope local"
    );
    let executables = InstallExecutables::locate_executables(&target.config_directory)?;
    apply_after_dry_run(target, mode, |mode, report| {
        let location = match target.scope {
            SettingsScope::Project => ExecutableLocation::SearchPath,
            SettingsScope::User | SettingsScope::Local => {
                ExecutableLocation::Directory(executables.ensure_installed(mode, report)?)
            }
        };
        settings::install_settings(target, &location, components.status_line, mode, report)?;
        server::install_server(target, &location, components.mcp, mode, report)?;
        skills::install_skills(target, mode, report)?;
        if target.scope != SettingsScope::Project
            && !executables.uses_copies(&target.config_directory)
        {
            remove_unused_copies(target, mode, report)?;
        }
        report.notes.extend(list_install_notes(target));
        Ok(())
    })
}

/// Removes what [`install_components`] added. Config, transcripts, usage and tasks are retained.
pub(crate) fn uninstall_components(
    target: &InstallTarget,
    mode: WriteMode,
) -> Result<InstallReport> {
    apply_after_dry_run(target, mode, |mode, report| {
        // Skills go first, so that a `.claude/` created by `install` is empty when its settings are
        // removed.
        skills::uninstall_skills(target, mode, report)?;
        if target.scope == SettingsScope::User {
            LoginService::unregister(&target.config_directory, mode, report)?;
        }
        settings::uninstall_settings(target, mode, report)?;
        server::uninstall_server(target, mode, report)?;
        remove_unused_copies(target, mode, report)?;
        for other in target.iter_other_scopes() {
            if other.has_managed_hooks() {
                let scope = other.scope;
                report.notes.push(format!(
                    "the hooks are still installed in the {scope} scope; \
                     `vibe-hooks uninstall --scope {scope}` removes them"
                ));
            }
        }
        Ok(())
    })
}

/// Runs `steps` as a dry run and, if that succeeds and `mode` is `Write`, again with writes.
pub(super) fn apply_after_dry_run(
    target: &InstallTarget,
    mode: WriteMode,
    steps: impl Fn(WriteMode, &mut InstallReport) -> Result<()>,
) -> Result<InstallReport> {
    ensure!(
        target.is_distinct(),
        "{} is your home, not a project; run this in the project, or use --scope user",
        target.directory.display()
    );
    let run = |mode| {
        let mut report = InstallReport::default();
        steps(mode, &mut report).map(|()| report)
    };
    let dry_run_report = run(WriteMode::DryRun)?;
    match mode {
        WriteMode::DryRun => Ok(dry_run_report),
        WriteMode::Write => run(WriteMode::Write),
    }
}

/// Returns what remains for the user to do after an installation in `target`.
fn list_install_notes(target: &InstallTarget) -> Vec<String> {
    let mut notes = Vec::from_iter(describe_missing_path_entry(target.scope));
    notes.extend(list_peer_notices(target));
    for other in target.iter_other_scopes() {
        notes.extend(upgrade::check_settings(&other).map(|advice| advice.to_string()));
    }
    if target.scope == SettingsScope::Local {
        let note = "settings.local.json holds paths of this machine; keep it out of git";
        notes.push(note.to_owned());
    }
    notes
}

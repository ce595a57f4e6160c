//! Installs and removes the MCP server.

use anyhow::Result;

use super::manifest::ManagedSection;
use super::{InstallReport, InstallTarget, WriteMode};
use crate::claude::hook_registration::{CLI_NAME, ExecutableLocation, is_managed_server};
use crate::claude::settings::{self, ProgramInvocation, SettingsDocument};

const DESCRIPTION: &str = "the MCP server";

/// Updates the server if it is installed, and otherwise adds it only if `is_requested`.
pub(super) fn install_server(
    target: &InstallTarget,
    location: &ExecutableLocation,
    is_requested: bool,
    mode: WriteMode,
    report: &mut InstallReport,
) -> Result<()> {
    if !is_requested && !may_list_server(target) {
        return Ok(());
    }
    let section = get_section(target);
    let installed = find_server(target, &section.load_document()?);
    if !is_requested && !installed.as_ref().is_some_and(is_managed_server) {
        return Ok(());
    }
    if installed
        .as_ref()
        .is_some_and(|server| !is_managed_server(server))
    {
        let file = section.file().display();
        let note = format!("another MCP server named vibe-hooks stays in {file}");
        report.notes.push(note);
        return Ok(());
    }
    let server = location.build_server_program();
    let is_current = installed.as_ref() == Some(&server);
    let add_entries = |document: &SettingsDocument| {
        document.set_server(target.scope, &target.directory, CLI_NAME, &server)
    };
    let change = section.install_entries(DESCRIPTION, is_current, add_entries, mode)?;
    report.changes.push(change);
    Ok(())
}

pub(super) fn uninstall_server(
    target: &InstallTarget,
    mode: WriteMode,
    report: &mut InstallReport,
) -> Result<()> {
    if may_list_server(target) {
        let change = get_section(target).uninstall_entries(DESCRIPTION, mode)?;
        report.changes.extend(change);
    }
    Ok(())
}

/// Returns the executable of the vibe-hooks server, if that is installed in `target`.
pub(crate) fn find_server_executable(target: &InstallTarget) -> Option<String> {
    let document = get_section(target).load_document().ok()?;
    let server = find_server(target, &document).filter(is_managed_server)?;
    Some(server.command)
}

fn get_section(target: &InstallTarget) -> ManagedSection<'_> {
    let file = target
        .scope
        .get_mcp_file(&target.config_directory, &target.directory);
    ManagedSection::new(target, file, "mcp", |target, document| {
        if find_server(target, document).is_some_and(|server| is_managed_server(&server)) {
            document.remove_server(target.scope, &target.directory, CLI_NAME);
        }
    })
}

/// Returns the server named `vibe-hooks` in `document`, which need not be a managed one.
fn find_server(target: &InstallTarget, document: &SettingsDocument) -> Option<ProgramInvocation> {
    document.get_server(target.scope, &target.directory, CLI_NAME)
}

/// Returns `true` if the MCP config file may list the vibe-hooks server. Otherwise the file is not
/// validated.
fn may_list_server(target: &InstallTarget) -> bool {
    match settings::read_settings_text(get_section(target).file()) {
        Ok(Some(text)) => text.contains(&format!("\"{CLI_NAME}\"")),
        Ok(None) | Err(_) => false,
    }
}

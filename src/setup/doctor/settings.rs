//! Checks what the settings of each scope register, and what prevents the client from running it.

use std::collections::BTreeSet;
use std::path::Path;

use super::Diagnosis;
use crate::claude::hook_registration::{ExecutableLocation, Registration};
use crate::claude::settings::{HookHandler, SettingsScope};
use crate::setup::install::{self, InstallTarget, format_install_step};
use crate::util::text;

/// The vibe-hooks handlers in one settings file.
pub(super) struct Installation {
    pub target: InstallTarget,
    pub handlers: Vec<HookHandler>,
}

pub(super) fn check_settings(
    location: &InstallTarget,
    diagnosis: &mut Diagnosis,
) -> Vec<Installation> {
    let mut installations = Vec::new();
    let mut is_any_dropped = false;
    for target in location.iter_scopes() {
        match target.load_managed_handlers() {
            Ok(handlers) if handlers.is_empty() => {}
            Ok(handlers) => installations.push(Installation { target, handlers }),
            Err(error) => {
                is_any_dropped = true;
                let file = target.get_settings_path();
                let problem = format!("Claude Code ignores all of {}: {error:#}", file.display());
                diagnosis.add_finding("dropped-settings", problem, "repair that place in the file");
            }
        }
    }
    if let Some(restriction) = location.find_restriction() {
        let problem = restriction.to_string();
        diagnosis.add_finding("hooks-disabled", problem, restriction.describe_fix());
    }
    if installations.is_empty() && !is_any_dropped {
        let problem = "no hook is installed (in CI, where none is needed, pass --project)";
        diagnosis.add_finding(
            "not-installed",
            problem,
            format_install_step(SettingsScope::User),
        );
    }
    // The project scope is the team's, so a member's own installation beside it is no duplicate.
    let is_installed_in = |scope| {
        let mut targets = installations
            .iter()
            .map(|installation| &installation.target);
        targets.any(|target| target.scope == scope)
    };
    if is_installed_in(SettingsScope::User) && is_installed_in(SettingsScope::Local) {
        diagnosis.add_finding(
            "duplicate",
            "duplicate hooks: they are installed in the user and local scopes",
            "keep one, as with `vibe-hooks uninstall --scope local`",
        );
    }
    for installation in &installations {
        check_registrations(installation, diagnosis);
        check_optional_components(&installation.target, diagnosis);
    }
    if !installations.is_empty() {
        diagnosis
            .notes
            .extend(install::describe_missing_path_entry(SettingsScope::User));
    }
    installations
}

fn check_registrations(
    Installation { target, handlers }: &Installation,
    diagnosis: &mut Diagnosis,
) {
    if let Some(advice) = install::check_hook_entries(target, handlers) {
        diagnosis.add_advice("outdated", advice);
        return;
    }
    let initial_finding_count = diagnosis.findings.len();
    let file = target.get_settings_path();
    let file = file.display();
    let installed: Vec<_> = handlers
        .iter()
        .filter_map(Registration::from_handler)
        .collect();
    let mut visited = BTreeSet::new();
    let repeated = installed
        .iter()
        .filter(|registration| !visited.insert((registration.hook, &registration.event)));
    let expected = ExecutableLocation::SearchPath.build_handlers();
    let expected: Vec<_> = expected
        .iter()
        .filter_map(Registration::from_handler)
        .collect();
    let missing = expected
        .iter()
        .filter(|registration| !installed.contains(registration));
    let format_name =
        |registration: &Registration| format!("{} at {}", registration.hook, registration.event);
    let faults: [(_, _, Vec<_>); 2] = [
        (
            "duplicate",
            "has duplicate entries for",
            repeated.map(format_name).collect(),
        ),
        (
            "incomplete",
            "lacks or narrows",
            missing.map(format_name).collect(),
        ),
    ];
    for (kind, verb, names) in faults.iter().filter(|(.., names)| !names.is_empty()) {
        let problem = format!("{file} {verb} {}", text::format_list(names, 5));
        diagnosis.add_finding(kind, problem, format_install_step(target.scope));
    }
    if diagnosis.findings.len() == initial_finding_count {
        diagnosis
            .passed
            .push(format!("all hooks are registered in {file}"));
    }
}

fn check_optional_components(target: &InstallTarget, diagnosis: &mut Diagnosis) {
    let components = [
        ("the status line", target.find_status_line_executable()),
        ("the MCP server", install::find_server_executable(target)),
    ];
    for (description, command) in components {
        if let Some(command) = command
            && Path::new(&command).is_absolute()
            && !Path::new(&command).exists()
        {
            let problem = format!("{description} is a dead path: {command} does not exist");
            diagnosis.add_finding("dead-path", problem, format_install_step(target.scope));
        }
    }
}

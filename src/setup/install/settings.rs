//! Installs and removes the hooks and the status line, which share the settings file.

use anyhow::{Context, Result};

use super::manifest::ManagedSection;
use super::{InstallReport, InstallTarget, WriteMode};
use crate::claude::hook_registration::{self, ExecutableLocation};
use crate::claude::settings::{self, ClientSettings, SettingsDocument};

pub(super) fn install_settings(
    target: &InstallTarget,
    location: &ExecutableLocation,
    is_status_line_requested: bool,
    mode: WriteMode,
    report: &mut InstallReport,
) -> Result<()> {
    let file = target.get_settings_path();
    let text = settings::read_settings_text(&file)?.unwrap_or_default();
    let settings = ClientSettings::parse(&text).with_context(|| {
        let file = file.display();
        format!("nothing was changed; repair {file} first, because Claude Code would ignore it")
    })?;
    if let Some(restriction) = target.find_restriction() {
        let fix = restriction.describe_fix();
        report.notes.push(format!("{restriction}; {fix}"));
    }

    let mut has_status_line = target.find_status_line_executable().is_some();
    if is_status_line_requested && !has_status_line {
        match target.iter_scopes().find(has_custom_status_line) {
            Some(owner) => report.notes.push(format!(
                "your own status line in {} stays; to show ours in it, have it pass its input \
                 to `vibe-hooks statusline`",
                owner.get_settings_path().display()
            )),
            None => has_status_line = true,
        }
    }
    let status_line = if has_status_line {
        Some(location.build_status_line_command()?)
    } else {
        None
    };

    let handlers = location.build_handlers();
    let installed = hook_registration::list_managed_handlers(&settings);
    let is_current = installed.len() == handlers.len()
        && handlers.iter().all(|handler| installed.contains(handler))
        && (status_line.is_none() || status_line == settings.get_status_line_command());
    let add_entries = |document: &SettingsDocument| {
        document.add_handlers(&handlers)?;
        if let Some(command) = &status_line {
            document.set_status_line(command)?;
        }
        Ok(())
    };
    let description = describe_content(has_status_line);
    let change = get_section(target).install_entries(description, is_current, add_entries, mode)?;
    report.changes.push(change);
    Ok(())
}

pub(super) fn uninstall_settings(
    target: &InstallTarget,
    mode: WriteMode,
    report: &mut InstallReport,
) -> Result<()> {
    let description = describe_content(target.find_status_line_executable().is_some());
    let change = get_section(target).uninstall_entries(description, mode)?;
    report.changes.extend(change);
    Ok(())
}

fn get_section(target: &InstallTarget) -> ManagedSection<'_> {
    let file = target.get_settings_path();
    ManagedSection::new(target, file, "settings", |_, document| {
        document.remove_handlers(|program| hook_registration::identify_hook(program).is_some());
        document.remove_status_line(hook_registration::is_managed_status_line);
    })
}

fn has_custom_status_line(target: &InstallTarget) -> bool {
    let command = target.query_settings(|settings| settings.get_status_line_command());
    command
        .flatten()
        .is_some_and(|command| !hook_registration::is_managed_status_line(&command))
}

fn describe_content(has_status_line: bool) -> &'static str {
    if has_status_line {
        "the hooks and the status line"
    } else {
        "the hooks"
    }
}

//! Lists the steps required after an upgrade of vibe-hooks, or by an outdated client.

use std::fmt;
use std::path::Path;

use super::{InstallTarget, binaries};
use crate::claude::hook_registration::{self, is_outdated, is_unsafe};
use crate::claude::settings::{HookHandler, SettingsScope};
use crate::claude::{ClientVersion, ConfigDirectory};

/// An outdated part of an installation, and the step that updates it.
pub(crate) struct UpgradeAdvice {
    pub problem: String,
    pub fix: String,
}

impl fmt::Display for UpgradeAdvice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}; {}", self.problem, self.fix)
    }
}

/// Returns one sentence, with its fix, for each outdated part of the installation in `directory`.
pub(crate) fn list_upgrade_steps(
    config_directory: &ConfigDirectory,
    directory: &Path,
) -> Vec<String> {
    let mut steps = Vec::from_iter(check_copied_executables(config_directory));
    let location = InstallTarget::new(config_directory, directory, SettingsScope::User);
    for target in location.iter_scopes() {
        steps.extend(check_settings(&target));
    }
    if let Some(version) = ClientVersion::from_env() {
        steps.extend(check_client_version(&version));
    }
    steps.iter().map(UpgradeAdvice::to_string).collect()
}

/// Returns advice if the hooks run from copies and a newer build exists.
pub(crate) fn check_copied_executables(
    config_directory: &ConfigDirectory,
) -> Option<UpgradeAdvice> {
    let newer_build = binaries::find_newer_build(config_directory)?;
    Some(UpgradeAdvice {
        problem: "the hooks are copies of an earlier build".to_owned(),
        fix: format!("run `{} install` to update them", newer_build.display()),
    })
}

/// Returns advice if `version` is below [`ClientVersion::MINIMUM`].
pub(crate) fn check_client_version(version: &ClientVersion) -> Option<UpgradeAdvice> {
    let minimum = ClientVersion::MINIMUM;
    if *version >= minimum {
        return None;
    }
    Some(UpgradeAdvice {
        problem: format!("Claude Code is {version}, and the hooks need {minimum} or later"),
        fix: "run `claude update`".to_owned(),
    })
}

/// Returns advice if the settings of `target` have outdated hook entries.
pub(super) fn check_settings(target: &InstallTarget) -> Option<UpgradeAdvice> {
    let handlers = target.query_settings(hook_registration::list_managed_handlers)?;
    check_hook_entries(target, &handlers)
}

/// Returns advice if an earlier release wrote any of `handlers`, which are those of `target`.
pub(crate) fn check_hook_entries(
    target: &InstallTarget,
    handlers: &[HookHandler],
) -> Option<UpgradeAdvice> {
    let consequence = if handlers.iter().any(|handler| is_unsafe(&handler.program)) {
        "which run the agent's text as a shell script in tools that ignore `args`"
    } else if handlers.iter().any(is_outdated) {
        "which let a call through if the guard fails"
    } else {
        return None;
    };
    let file = target.get_settings_path();
    let file = file.display();
    Some(UpgradeAdvice {
        problem: format!("{file} has hook entries of an earlier release, {consequence}"),
        fix: format_install_step(target.scope),
    })
}

/// Returns the fix for most faults of the installation in `scope`.
pub(crate) fn format_install_step(scope: SettingsScope) -> String {
    match scope {
        SettingsScope::User => "run `vibe-hooks install`".to_owned(),
        _ => format!("run `vibe-hooks install --scope {scope}`"),
    }
}

//! Detects whether a change to the client's settings disables the hooks, and records unapproved
//! changes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::claude::hook_registration::{self, list_registrations};
use crate::claude::settings::{ClientSettings, HookHandler, OnFailure, SettingsScope};
use crate::project::{Hook, Project};
use crate::util::state_file::{self, StoredState};
use crate::util::{paths, text};

const ALL_HOOKS_DISABLED_MESSAGE: &str = "switches all hooks off with `disableAllHooks`";
/// The client notices a change within seconds. After this time, the same text may have come from
/// the user.
const UNAPPROVED_CHANGE_TTL: Duration = Duration::from_secs(60);

pub(super) fn find_weakening(old: Option<&str>, new: Option<&str>) -> Option<String> {
    let old = ClientSettings::parse(old.unwrap_or_default()).ok();
    let old_registrations = old.as_ref().map(list_registrations).unwrap_or_default();
    let new = match ClientSettings::parse(new.unwrap_or_default()) {
        Ok(new) => new,
        Err(error) => return (!old_registrations.is_empty()).then(|| describe_parse_error(&error)),
    };
    if new.has_all_hooks_disabled()
        && !old.is_some_and(|settings| settings.has_all_hooks_disabled())
    {
        return Some(ALL_HOOKS_DISABLED_MESSAGE.to_owned());
    }
    if let Some(removed) = old_registrations
        .difference(&list_registrations(&new))
        .next()
    {
        return Some(format!(
            "removes or narrows the hook {} for {}",
            removed.hook, removed.event
        ));
    }
    let handlers = hook_registration::list_managed_handlers(&new);
    let is_retained = |old: &HookHandler| handlers.iter().any(|new| is_as_strict(new, old));
    let old_handlers = hook_registration::list_managed_handlers(&old?);
    let weakened = old_handlers
        .iter()
        .find(|handler| !handler.is_partial && !is_retained(handler))?;
    let hook = hook_registration::identify_hook(&weakened.program)?;
    Some(format!("changes how the hook {hook} is run"))
}

/// Whether `new` runs the program of `old` at the same event, with no shorter timeout, and blocks
/// on failure if `old` does.
fn is_as_strict(new: &HookHandler, old: &HookHandler) -> bool {
    let keeps_timeout =
        new.timeout_seconds.is_none() || new.timeout_seconds >= old.timeout_seconds.or(Some(60));
    let keeps_blocking =
        old.on_failure != Some(OnFailure::Block) || new.on_failure == old.on_failure;
    (&new.event, &new.program) == (&old.event, &old.program) && keeps_timeout && keeps_blocking
}

/// Returns how the current content of the settings `file` disables the hooks. `was_registered`
/// means that some settings file is known to have registered them until now.
pub(crate) fn find_disabling_reason(
    project: &Project,
    file: &Path,
    was_registered: bool,
) -> Option<String> {
    let text = super::read_rule_file(file).unwrap_or_default();
    let registers_guard = |file: &Path| {
        let text = super::read_rule_file(file).unwrap_or_default();
        let hook_registrations = ClientSettings::parse(&text)
            .as_ref()
            .map(list_registrations)
            .unwrap_or_default();
        hook_registrations.iter().any(|registration| {
            registration.hook == Hook::ScopeGuard && registration.event == "PreToolUse"
        })
    };
    // Local settings override the other scopes.
    let is_overridden = || {
        let local_file =
            SettingsScope::Local.get_settings_file(project.config_directory(), project.root());
        let local_text = super::read_rule_file(&local_file).unwrap_or_default();
        ClientSettings::parse(&local_text)
            .is_ok_and(|local| local.get_disable_all_hooks() == Some(false))
    };
    match ClientSettings::parse(&text) {
        Ok(settings) if settings.has_all_hooks_disabled() && !is_overridden() => {
            Some(ALL_HOOKS_DISABLED_MESSAGE.to_owned())
        }
        _ if registers_guard(file)
            || super::list_settings_files(project)
                .iter()
                .any(|other_file| registers_guard(other_file)) =>
        {
            None
        }
        Err(error) if text.contains(Hook::ScopeGuard.as_str()) => {
            Some(describe_parse_error(&error))
        }
        _ => {
            was_registered.then(|| "leaves no settings file that registers scope-guard".to_owned())
        }
    }
}

fn describe_parse_error(error: &anyhow::Error) -> String {
    format!("makes Claude Code ignore the whole file, and our hooks with it: {error:#}")
}

/// For each settings file, the fingerprint of the text that an unapproved call wrote, and the time.
#[derive(Default, Serialize, Deserialize)]
struct UnapprovedChanges(BTreeMap<String, (String, SystemTime)>);

impl StoredState for UnapprovedChanges {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

/// Records that an agent's call, which the user did not approve, wrote `text` to `file`.
pub fn record_unapproved_change(project: &Project, file: &Path, text: &str) -> Result<()> {
    state_file::update_state(
        &get_unapproved_changes_path(project),
        |changes: &mut UnapprovedChanges| {
            changes.0.insert(
                get_file_key(file),
                (compute_fingerprint(text), SystemTime::now()),
            );
            Ok(())
        },
    )
}

/// Returns `true` if `file` contains the text that an unapproved call recently wrote.
pub(crate) fn has_unapproved_change(project: &Project, file: &Path) -> Result<bool> {
    let changes =
        state_file::load_state::<UnapprovedChanges>(&get_unapproved_changes_path(project))?;
    Ok(changes
        .0
        .get(&get_file_key(file))
        .is_some_and(|(fingerprint, recorded_at)| {
            *fingerprint == compute_fingerprint(&super::read_rule_file(file).unwrap_or_default())
                && recorded_at
                    .elapsed()
                    .is_ok_and(|age| age < UNAPPROVED_CHANGE_TTL)
        }))
}

fn get_file_key(file: &Path) -> String {
    paths::resolve_path(file).display().to_string()
}

fn compute_fingerprint(text: &str) -> String {
    text::hash_to_hex(text.trim_start_matches('\u{feff}'))
}

fn get_unapproved_changes_path(project: &Project) -> PathBuf {
    project.get_state_directory().join("blamed-settings.json")
}

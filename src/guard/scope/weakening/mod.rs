//! Detects whether a change to a file that defines the rules weakens them.
//!
//! The result is a clause such as "removes the lock `billing`". Texts are compared semantically, so
//! reformatting, checking checkboxes and tightening rules are always allowed.

mod config;
mod ignore_rules;
mod phase;
mod settings;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

pub use settings::record_unapproved_change;
pub(crate) use settings::{find_disabling_reason, has_unapproved_change};

use super::{Scope, format_path};
use crate::claude::settings::SettingsScope;
use crate::claude::{ConfigDirectory, TextReplacement};
use crate::git::ignore::is_ignore_file;
use crate::phase::Phase;
use crate::project::config::{ConfigLayer, get_config_path};
use crate::project::{DATA_DIRECTORY, PHASE_FILE, Project};
use crate::util::{files, paths};

const MAX_BYTES: u64 = 8 << 20;

/// A pending change to a path.
#[derive(Clone, Copy, Debug)]
pub enum PendingChange<'a> {
    /// The file gets exactly this content.
    Write(&'a str),
    Append(&'a str),
    Edit(&'a [TextReplacement]),
    /// The file is created or changed in a way that cannot be predicted.
    Unknown,
    /// The file, or the directory with its content, is removed or moved away.
    Remove,
    CreateDirectory,
}

/// The role of a file in defining the rules.
#[derive(Clone, Debug, PartialEq, Eq)]
enum RuleFileRole {
    /// The file is, or would become, the phase file at this candidate path.
    Phase(PathBuf),
    Config(ConfigLayer),
    Settings,
    /// The state, trust store or executables of vibe-hooks, which only its own commands write.
    Internal,
    /// The file makes this directory, relative to the root, a nested project.
    NestedProjectMarker(String),
}

/// Returns the files that define the project's rules or register the hooks, whether or not they
/// exist.
pub(crate) fn list_rule_files(project: &Project) -> Vec<PathBuf> {
    let mut files = phase::list_candidate_paths(project);
    files.extend(list_config_files(project));
    files.push(project.config_directory().get_user_config_file());
    files.extend(list_settings_files(project));
    files
}

/// Returns `true` if `path` may belong to the client or to vibe-hooks, and so affects the session's
/// project from any location. This does not access the file system.
pub(crate) fn may_be_shared(config_directory: &ConfigDirectory, path: &Path) -> bool {
    let has_extension = |expected: &str| {
        path.extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case(expected))
    };
    has_extension("json")
        || has_extension("toml")
        || path.starts_with(config_directory.as_path())
        || path.iter().any(is_store_name)
}

/// Returns how `change` to the real path `path` would weaken the rules of `project`.
pub(crate) fn predict_weakening(
    project: &Project,
    path: &Path,
    change: PendingChange,
) -> Option<String> {
    if matches!(change, PendingChange::Remove)
        && path.is_dir()
        && classify_rule_file(project, path) != Some(RuleFileRole::Internal)
    {
        return predict_directory_removal(project, path);
    }
    if is_ignore_file(path) && classify_rule_file(project, path).is_none() {
        return ignore_rules::find_unlocked_files(project, path, change);
    }
    let role = classify_rule_file(project, path)?;
    let old_text = read_rule_file(path);
    let report_unpredictable = || {
        let description =
            "changes it in a way that cannot be checked beforehand (the Edit tool can be)";
        Some(description.to_owned())
    };
    let new_text = match (&role, change) {
        (RuleFileRole::NestedProjectMarker(_), PendingChange::Remove) => return None,
        (RuleFileRole::NestedProjectMarker(_) | RuleFileRole::Internal, _) => Some(String::new()),
        (_, PendingChange::Write(text)) => Some(text.to_owned()),
        (_, PendingChange::Append(text)) => Some(old_text.clone().unwrap_or_default() + text),
        (_, PendingChange::Edit(replacements)) => {
            match apply_replacements(old_text.as_deref().unwrap_or_default(), replacements) {
                Some(text) => Some(text),
                None if may_match_approximately(old_text.as_deref(), replacements) => {
                    return report_unpredictable();
                }
                None => return None,
            }
        }
        (_, PendingChange::Remove) => None,
        (_, PendingChange::CreateDirectory) if path.exists() => return None,
        (RuleFileRole::Phase(_), PendingChange::Unknown) if project.phase_file().is_none() => {
            return None;
        }
        (_, PendingChange::Unknown | PendingChange::CreateDirectory) => {
            return report_unpredictable();
        }
    };
    compare_by_role(project, role, old_text.as_deref(), new_text.as_deref())
}

/// Returns how removing `directory` with its content would weaken the rules of `project`.
fn predict_directory_removal(project: &Project, directory: &Path) -> Option<String> {
    for file in list_rule_files(project) {
        let real_path = paths::resolve_path_no_follow(&file);
        if real_path.starts_with(directory)
            && file.exists()
            && let Some(weakening) = predict_weakening(project, &real_path, PendingChange::Remove)
        {
            return Some(weakening);
        }
    }
    let is_last_marker =
        project.phase_file().is_none() && project.get_data_directory().starts_with(directory);
    is_last_marker
        .then(|| format!("removes {DATA_DIRECTORY}/, without which the hooks do nothing here"))
}

/// Returns `true` if the client may apply `replacements` although they have no exact match in
/// `text`, as it does when only the quotation marks differ.
fn may_match_approximately(text: Option<&str>, replacements: &[TextReplacement]) -> bool {
    text.is_some_and(|text| text.contains(['‘', '’', '“', '”']))
        || replacements.iter().any(|replacement| {
            !replacement.old_text.is_ascii() || replacement.old_text.contains('\\')
        })
}

/// Returns how changing `file` from `old` to `new` weakens the rules of `project`. A text of `None`
/// means that the file does not exist.
pub(crate) fn find_weakening(
    project: &Project,
    file: &Path,
    old: Option<&str>,
    new: Option<&str>,
) -> Option<String> {
    if old == new {
        return None;
    }
    let role = classify_rule_file(project, file)?;
    compare_by_role(project, role, old, new)
}

/// Returns `true` if a change to the real path `file` could weaken the rules of `project`.
pub(crate) fn is_rule_file(project: &Project, file: &Path) -> bool {
    classify_rule_file(project, file).is_some()
}

/// Returns the approval prompt for a call that weakens the rules in `path` as `description` says.
pub(crate) fn format_approval_prompt(project: &Project, path: &Path, description: &str) -> String {
    let path = crate::util::text::to_single_line(&format_path(project, path));
    format!(
        "This change to {path} {description}. Only the user may loosen the rules, so it needs their approval."
    )
}

fn compare_by_role(
    project: &Project,
    role: RuleFileRole,
    old: Option<&str>,
    new: Option<&str>,
) -> Option<String> {
    match role {
        RuleFileRole::Phase(phase_file) => phase::find_weakening(project, &phase_file, old, new),
        RuleFileRole::Config(layer) => config::find_weakening(project, layer, old, new),
        RuleFileRole::Settings => settings::find_weakening(old, new),
        RuleFileRole::Internal => {
            Some("alters what vibe-hooks keeps for itself: state, trust or executables".to_owned())
        }
        RuleFileRole::NestedProjectMarker(_) if old.is_some() || new.is_none() => None,
        RuleFileRole::NestedProjectMarker(directory) => {
            let scope = Scope::new(project, &Phase::load(project).ok()?)
                .with_stored_claims()
                .ok()?;
            let lock = scope
                .find_directory_lock(&directory)
                .or_else(|| scope.find_lock(&format!("{directory}/{DATA_DIRECTORY}")))?;
            Some(format!(
                "makes {directory}/ a project of its own, where {} no longer holds",
                lock.format_citation()
            ))
        }
    }
}

/// Returns the role of `path`. Most paths are rejected by name, without file system access.
fn classify_rule_file(project: &Project, path: &Path) -> Option<RuleFileRole> {
    let is_same_file =
        |file: &PathBuf| is_same_path(file, path) || is_same_path(&paths::resolve_path(file), path);
    let name = path.file_name()?;
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if extension == "md" {
        let is_candidate =
            |candidate: &PathBuf| is_same_name(name, PHASE_FILE) || candidate.is_symlink();
        if let Some(phase_file) = phase::list_candidate_paths(project)
            .into_iter()
            .filter(is_candidate)
            .find(is_same_file)
        {
            return Some(RuleFileRole::Phase(phase_file));
        }
    } else if extension == "toml" {
        if is_same_file(&project.config_directory().get_user_config_file()) {
            return Some(RuleFileRole::Config(ConfigLayer::User));
        } else if list_config_files(project).iter().any(is_same_file) {
            return Some(RuleFileRole::Config(ConfigLayer::Project));
        }
    } else if extension == "json" {
        let is_in_client_directory = path
            .parent()
            .and_then(Path::file_name)
            .is_some_and(|parent_name| is_same_name(parent_name, ".claude"));
        let is_settings =
            is_same_name(name, "settings.json") || is_same_name(name, "settings.local.json");
        if is_in_client_directory && is_settings
            || list_settings_files(project).iter().any(is_same_file)
        {
            return Some(RuleFileRole::Settings);
        }
    }
    let is_local_state = |directory: &Path| directory.ends_with(Project::LOCAL_DIRECTORY);
    if path.ancestors().any(is_local_state) {
        return Some(RuleFileRole::Internal);
    }
    if path.iter().any(is_store_name) {
        let internal_directories = [
            project.get_store_directory().to_owned(),
            project.config_directory().get_data_directory(),
        ];
        if internal_directories
            .iter()
            .any(|directory| path.starts_with(paths::resolve_path(directory)))
        {
            return Some(RuleFileRole::Internal);
        }
    }
    let data_directory = path.ancestors().find(|ancestor| {
        ancestor
            .file_name()
            .is_some_and(|name| is_same_name(name, DATA_DIRECTORY))
    });
    let directory = match data_directory {
        Some(data_directory) => data_directory.parent()?,
        None if is_same_name(name, PHASE_FILE) => phase::get_project_root(path)?,
        None => return None,
    };
    project
        .to_relative_path(directory)
        .filter(|relative_path| !relative_path.is_empty())
        .map(RuleFileRole::NestedProjectMarker)
}

fn list_config_files(project: &Project) -> Vec<PathBuf> {
    let mut files = vec![
        get_config_path(project.root()),
        get_config_path(&project.get_main_root()),
    ];
    files.dedup();
    files
}

fn list_settings_files(project: &Project) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let checkout_root = project.checkout().map(|checkout| checkout.root.clone());
    for directory in [project.root().to_owned(), project.get_main_root()]
        .into_iter()
        .chain(checkout_root)
    {
        for file in SettingsScope::ALL
            .map(|scope| scope.get_settings_file(project.config_directory(), &directory))
        {
            if !files.contains(&file) {
                files.push(file);
            }
        }
    }
    files
}

/// Returns `text` after the client's Edit tool has applied `replacements`, or `None` if one has no
/// match.
pub(crate) fn apply_replacements(text: &str, replacements: &[TextReplacement]) -> Option<String> {
    // The client matches line breaks of either kind.
    let normalize_newlines = |text: &str| text.replace("\r\n", "\n");
    replacements
        .iter()
        .try_fold(normalize_newlines(text), |text, replacement| {
            let old = normalize_newlines(&replacement.old_text);
            let new = normalize_newlines(&replacement.new_text);
            let count = if replacement.replaces_all && !old.is_empty() {
                text.matches(&old).count()
            } else {
                1
            };
            let is_within_limit = (count * new.len() + text.len()) as u64 <= MAX_BYTES;
            match old.as_str() {
                "" => Some(new),
                _ if !is_within_limit => Some(" ".repeat(MAX_BYTES as usize)),
                _ => text
                    .contains(&old)
                    .then(|| text.replacen(&old, &new, count)),
            }
        })
}

/// Returns the text of `file`, or `None` if it does not exist. An unreadable file counts as empty.
fn read_rule_file(file: &Path) -> Option<String> {
    files::read_text(file, MAX_BYTES).unwrap_or(Some(String::new()))
}

/// Compares file names, ignoring case on macOS and Windows, whose file systems usually do.
fn is_same_name(name: &OsStr, expected: impl AsRef<OsStr>) -> bool {
    name == expected.as_ref()
        || cfg!(any(target_os = "macos", windows)) && name.eq_ignore_ascii_case(expected)
}

/// Returns `true` for `vibe-hooks`, and for `vibe-hooks-UID`, the store of another Unix user.
fn is_store_name(name: &OsStr) -> bool {
    is_same_name(name, "vibe-hooks") || name.as_encoded_bytes().starts_with(b"vibe-hooks-")
}

fn is_same_path(left: &Path, right: &Path) -> bool {
    left == right || is_same_name(left.as_os_str(), right)
}

//! A new ignore rule unlocks the untracked files that it matches, unless an entry names them.

use std::path::Path;
use std::time::SystemTime;

use super::{PendingChange, apply_replacements, read_rule_file};
use crate::git::ignore::IgnoreMatcher;
use crate::guard::scope::Scope;
use crate::project::Project;
use crate::util::{glob, text};

/// Caches and build output. Ignoring them is routine, also below a locked directory.
const GENERATED_NAMES: &[&str] = &[
    "__pycache__",
    "node_modules",
    ".DS_Store",
    "Thumbs.db",
    ".*_cache",
    ".cache",
    ".coverage",
    ".terraform",
    "*.egg-info",
    "*.pyc",
    "*.class",
    "*.o",
    "*.log",
    "*.swp",
    "*.tsbuildinfo",
];

/// Returns a clause that names the existing files which `change` to the ignore file `file` unlocks,
/// or `None` if it unlocks none.
pub(super) fn find_unlocked_files(
    project: &Project,
    file: &Path,
    change: PendingChange,
) -> Option<String> {
    let old_text = read_rule_file(file).unwrap_or_default();
    let new_text = match change {
        PendingChange::Write(text) => Some(text.to_owned()),
        PendingChange::Append(text) => Some(old_text + text),
        PendingChange::Edit(replacements) => Some(apply_replacements(&old_text, replacements)?),
        PendingChange::Remove | PendingChange::CreateDirectory => return None,
        PendingChange::Unknown => None,
    };
    let mut scope = Scope::load(project, None, SystemTime::now()).ok()?;
    if scope.is_empty() {
        return None;
    }
    let status = project.checkout()?.get_status().ok()?;
    let mut paths: Vec<_> = status
        .iter()
        .filter(|entry| entry.is_untracked)
        .filter_map(|entry| project.strip_checkout_prefix(&entry.path))
        .filter(|path| !is_generated(path) && scope.find_lock(path).is_some())
        .collect();

    // The worst case ignores every file but no directory, which an entry might name. A bare `*`
    // would count as ignoring the directory.
    let assumed_text = new_text.as_deref().unwrap_or("?*\n!*/");
    scope.ignore =
        IgnoreMatcher::with_replaced_file(project.root(), project.checkout(), file, assumed_text);
    paths.retain(|path| scope.find_lock(path).is_none());
    if paths.is_empty() {
        return None;
    }
    let verb = if new_text.is_some() {
        "makes"
    } else {
        "may make"
    };
    let paths = text::to_single_line(&text::format_list(&paths, 5));
    Some(format!(
        "{verb} git ignore locked files, which unlocks them: {paths}"
    ))
}

fn is_generated(path: &str) -> bool {
    path.split('/').any(|name| {
        let mut patterns = GENERATED_NAMES.iter();
        patterns.any(|pattern| glob::may_match_glob(pattern, name))
    })
}

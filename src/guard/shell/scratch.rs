//! Recognizing the clones and copies of a project that an agent makes for an experiment.

use std::env;
use std::path::{Path, PathBuf};

use crate::git::stats;
use crate::git::worktree::unique::is_redundant_copy;
use crate::project::Project;
use crate::util::paths::resolve_path;

/// Returns `true` if a session in `session_project` may delete all of `other_project` although that
/// has locked files. This holds for a project in the temporary directory, for a clone of the
/// session's directory, for any other clone of its repository that has no local work, and for a
/// copy that has nothing which the session's project lacks.
pub(crate) fn is_scratch_copy<'a>(
    session_project: &'a Project,
    other_project: &'a Project,
) -> bool {
    let session_roots = [
        session_project.root().to_owned(),
        session_project.get_main_root(),
    ];
    let other_root = other_project.root();
    if session_roots
        .iter()
        .any(|root| root.starts_with(other_root))
    {
        return false;
    }
    let is_same_repository = || {
        let checkouts = other_project.checkout().zip(session_project.checkout());
        checkouts.is_some_and(|(other, own)| other.shares_history_with(own))
    };
    let is_temporary = [env::temp_dir(), PathBuf::from("/tmp")]
        .iter()
        .map(|directory| resolve_path(directory))
        .any(|directory| {
            let get_entry = |root: &'a Path| root.strip_prefix(&directory).ok()?.iter().next();
            match (get_entry(other_root), get_entry(session_project.root())) {
                (None, _) => false,
                (Some(_), None) => true,
                // The user keeps real projects here, so only a separate copy of this one counts.
                (Some(other), Some(own)) => other != own && is_same_repository(),
            }
        });
    is_temporary
        || is_scratch_clone(session_project, other_project)
        || is_redundant_copy(other_root, session_project.root())
}

fn is_scratch_clone(session_project: &Project, other_project: &Project) -> bool {
    let Some(original) = session_project.checkout() else {
        return false;
    };
    let Some(clone) = other_project.checkout() else {
        return false;
    };
    if clone.root != other_project.root() {
        return false;
    }
    let origin = stats::get_config_value(&clone.root, "remote.origin.url");
    let origin = origin.map(|url| resolve_path(&clone.root.join(url.trim_prefix("file://"))));
    origin.is_some_and(|path| path == original.root || path == original.common_directory)
        || clone.shares_history_with(original) && !clone.has_local_work()
}

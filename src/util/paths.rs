//! Resolves the path passed to a tool to the path that the tool will actually write.

use std::path::{Component, Path, PathBuf};

/// The number of symlinks that Linux follows before it reports a loop.
const MAX_SYMLINKS: usize = 40;

/// Resolves every symlink and dot segment in the absolute `path`. The file need not exist, and a
/// dangling symlink resolves to the file that a write through it would create.
pub fn resolve_path(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| {
        // Canonicalizing the existing ancestor also normalizes its letter case on some systems.
        let mut ancestors = path.ancestors().skip(1);
        let existing_prefix = ancestors.find_map(|ancestor| {
            Some((
                dunce::canonicalize(ancestor).ok()?,
                path.strip_prefix(ancestor).ok()?,
            ))
        });
        let (resolved, remainder) = existing_prefix.unwrap_or((PathBuf::new(), path));
        resolve_components(resolved, remainder, &mut { MAX_SYMLINKS })
    })
}

fn resolve_components(
    mut resolved: PathBuf,
    remainder: &Path,
    remaining_symlinks: &mut usize,
) -> PathBuf {
    for component in remainder.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                resolved.pop();
            }
            Component::RootDir | Component::Prefix(_) => resolved.push(component),
            Component::Normal(name) => {
                resolved.push(name);
                if *remaining_symlinks > 0
                    && let Ok(target) = resolved.read_link()
                {
                    *remaining_symlinks -= 1;
                    resolved.pop();
                    resolved = resolve_components(resolved, &target, remaining_symlinks);
                }
            }
        }
    }
    resolved
}

/// Returns `file` relative to `root`, with `/` separators, or `None` if it is outside `root`.
pub fn to_relative_path(root: &Path, file: &Path) -> Option<String> {
    let relative_path = file.strip_prefix(root).ok()?;
    let names: Vec<_> = relative_path
        .iter()
        .map(|name| name.to_string_lossy())
        .collect();
    Some(names.join("/"))
}

/// Like [`resolve_path`], but does not follow a symlink in the last component, as for `rm` and
/// `mv`.
pub(crate) fn resolve_path_no_follow(path: &Path) -> PathBuf {
    match path.parent().zip(path.file_name()) {
        Some((directory, name)) => resolve_path(directory).join(name),
        None => resolve_path(path),
    }
}

/// Converts Windows separators in `path` to native ones, unless a file with backslashes in its name
/// exists.
pub(crate) fn normalize_separators(path: &Path) -> PathBuf {
    match path.to_str() {
        Some(text) if cfg!(unix) && text.contains('\\') && !path.exists() => {
            text.replace('\\', "/").into()
        }
        _ => path.to_owned(),
    }
}

/// Returns `true` if the document at `path` exists in any letter case. A README may also have any
/// extension.
pub(crate) fn has_document(path: &Path) -> bool {
    let is_readme = |file: &Path| {
        file.file_stem()
            .is_some_and(|stem| stem.eq_ignore_ascii_case("readme"))
    };
    let is_match = |name: std::ffi::OsString| {
        path.file_name()
            .is_some_and(|expected_name| expected_name.eq_ignore_ascii_case(&name))
            || (is_readme(path) && is_readme(name.as_ref()))
    };
    let entries = path
        .parent()
        .and_then(|directory| directory.read_dir().ok());
    entries
        .into_iter()
        .flatten()
        .flatten()
        .any(|entry| is_match(entry.file_name()))
}

/// Replaces a leading `~` component of `path` with the user's home directory. Returns any other
/// path unchanged, and `None` if the home directory is needed but unknown.
pub(crate) fn expand_tilde(path: impl AsRef<Path>) -> Option<PathBuf> {
    let path = path.as_ref();
    match path.strip_prefix("~") {
        Ok(relative_path) => Some(std::env::home_dir()?.join(relative_path)),
        Err(_) => Some(path.to_owned()),
    }
}

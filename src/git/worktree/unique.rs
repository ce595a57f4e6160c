//! The content of a directory that neither a build nor another checkout can provide again.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::removal_safety::is_cache;
use crate::git::command::{build_git_command, capture_value, write_lines};
use crate::git::{Checkout, CommitId};
use crate::util::paths;

/// The names of the files and directories that tools generate, apart from those that `is_cache` knows.
const GENERATED_NAMES: &[&str] = &[
    "target",
    "build",
    "_build",
    "dist",
    "dist-newstyle",
    "out",
    "obj",
    "deps",
    "vendor",
    "tmp",
    "temp",
    "log",
    "logs",
    "coverage",
    "htmlcov",
    "cache",
    "venv",
    ".venv",
    ".build",
    ".cache",
    ".coverage",
    ".dart_tool",
    ".direnv",
    ".eslintcache",
    ".gradle",
    ".hypothesis",
    ".next",
    ".nox",
    ".nuxt",
    ".nyc_output",
    ".output",
    ".stack-work",
    ".svelte-kit",
    ".terraform",
    ".tox",
    ".turbo",
    ".yarn",
    ".angular",
    ".astro",
    ".DS_Store",
    "Thumbs.db",
    "Pods",
    "DerivedData",
    "zig-out",
    "test-results",
    "playwright-report",
    "_site",
    "site-packages",
];
const GENERATED_SUFFIXES: &[&str] = &[
    "_cache",
    "-cache",
    ".egg-info",
    ".log",
    ".tmp",
    ".pid",
    ".swp",
    ".pyc",
    ".pyo",
    ".o",
    ".obj",
    ".a",
    ".d",
    ".so",
    ".dylib",
    ".dll",
    ".exe",
    ".pdb",
    ".class",
    ".jar",
    ".wasm",
    ".map",
    ".tsbuildinfo",
    ".profraw",
    ".gcda",
    ".gcno",
    ".aux",
];
/// ELF, and Mach-O for 64 bits.
const EXECUTABLE_HEADERS: [[u8; 4]; 2] = [*b"\x7fELF", [0xcf, 0xfa, 0xed, 0xfe]];
/// A larger file is not compared, and counts as unique.
const MAX_COMPARED_BYTES: u64 = 32 << 20;

/// Returns `true` if there is a file at or below the ignored `path` in `root` that no tool generates
/// and that the directory `original` does not have at the same path.
pub(crate) fn contains_ignored_work(root: &Path, path: &str, original: Option<&Path>) -> bool {
    let is_in_generated_directory = path.split('/').any(is_generated_name);
    !is_in_generated_directory && contains_unique_file(root, path, original, is_generated)
}

/// Returns `true` if deleting the directory `copy` loses nothing that `original` does not have.
pub(crate) fn is_redundant_copy(copy: &Path, original: &Path) -> bool {
    let is_git_data = |entry: &DirEntry| entry.depth() == 1 && entry.file_name() == ".git";
    let Some(checkout) = Checkout::from_root(copy) else {
        let is_skipped = |entry: &DirEntry| is_cache(entry) || is_git_data(entry);
        return !contains_unique_file(copy, "", Some(original), is_skipped);
    };
    let compare = || {
        let is_unique = |path: &str| contains_unique_file(copy, path, Some(original), is_cache);
        let has_commits = Checkout::find_containing(original)
            .is_some_and(|other| other.has_commits_of(&checkout).unwrap_or(false));
        anyhow::Ok(
            has_commits
                && !checkout
                    .get_status()?
                    .iter()
                    .any(|file| is_unique(&file.path))
                && checkout
                    .list_unique_ignored_paths(Some(original))?
                    .is_empty(),
        )
    };
    compare().unwrap_or(false)
}

impl Checkout {
    /// Returns the ignored files and directories for which [`contains_ignored_work`] holds.
    pub(crate) fn list_unique_ignored_paths(&self, original: Option<&Path>) -> Result<Vec<String>> {
        let mut paths = self.list_untracked_paths(true)?;
        paths.retain(|path| contains_ignored_work(&self.root, path, original));
        Ok(paths)
    }

    /// Returns `true` if every ref and stash of `other` is reachable here. Fails if one is missing.
    fn has_commits_of(&self, other: &Self) -> Result<bool> {
        let tips = other.query_text(["rev-list", "--no-walk", "--all"])?;
        let stashes = other.list_stashes();
        let commits = tips.lines().chain(stashes.iter().map(CommitId::as_str));
        let mut command = build_git_command(&self.root);
        command.args(["rev-list", "-n1", "--stdin", "--not", "--all", "--reflog"]);
        Ok(capture_value(command.stdin(write_lines(commits)?))?.is_empty())
    }
}

fn contains_unique_file(
    root: &Path,
    path: &str,
    original: Option<&Path>,
    is_skipped: impl Fn(&DirEntry) -> bool,
) -> bool {
    let start = root.join(path);
    if start.symlink_metadata().is_err() {
        return false;
    }
    let is_unique = |entry: DirEntry| {
        let counterpart = original.zip(paths::to_relative_path(root, entry.path()));
        entry.file_type().is_file()
            && counterpart.is_none_or(|(original, path)| {
                !has_same_content(entry.path(), &original.join(path))
            })
    };
    let entries = WalkDir::new(start).follow_root_links(false).into_iter();
    let mut entries = entries.filter_entry(|entry| !is_skipped(entry));
    entries.any(|entry| entry.map_or(true, is_unique))
}

fn has_same_content(left: &Path, right: &Path) -> bool {
    let compare = || {
        let length = left.metadata()?.len();
        let is_comparable = length <= MAX_COMPARED_BYTES && length == right.metadata()?.len();
        std::io::Result::Ok(is_comparable && fs::read(left)? == fs::read(right)?)
    };
    compare().unwrap_or(false)
}

fn is_generated(entry: &DirEntry) -> bool {
    let is_executable = || {
        let mut header = [0; 4];
        let result = File::open(entry.path()).and_then(|mut file| file.read_exact(&mut header));
        result.is_ok() && EXECUTABLE_HEADERS.contains(&header)
    };
    is_generated_name(&entry.file_name().to_string_lossy())
        || is_cache(entry)
        || entry.path().join("pyvenv.cfg").exists()
        || (entry.file_type().is_file() && is_executable())
}

fn is_generated_name(name: &str) -> bool {
    GENERATED_NAMES.contains(&name)
        || GENERATED_SUFFIXES
            .iter()
            .any(|suffix| name.ends_with(suffix))
}

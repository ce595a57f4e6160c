//! The settings in git's config that affect ignore rules, read without starting a process.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::rule::matches_wildcards;
use crate::git::Checkout;
use crate::git::config_file::{parse_boolean, read_settings};
use crate::util::paths;

/// Git's own limit.
const MAX_INCLUDE_DEPTH: usize = 10;
/// Bounds the work for files that include each other.
const MAX_FILE_COUNT: usize = 100;

#[derive(Debug, Default)]
pub(super) struct IgnoreConfig {
    /// `core.excludesFile`, or git's default for it.
    pub excludes_file: Option<PathBuf>,
    /// `core.ignoreCase`
    pub ignores_case: bool,
}

struct ConfigLoader<'a> {
    checkout: &'a Checkout,
    home_directory: Option<PathBuf>,
    config: IgnoreConfig,
    uses_worktree_config: bool,
    file_count: usize,
}

impl IgnoreConfig {
    /// Reads the system, global, repository and worktree config, and the files that they include.
    pub(crate) fn load(checkout: &Checkout) -> Self {
        let get_path = |name| env::var_os(name).map(PathBuf::from);
        let home_directory = env::home_dir();
        let xdg_directory = get_path("XDG_CONFIG_HOME")
            .filter(|path| !path.as_os_str().is_empty())
            .or_else(|| Some(home_directory.as_ref()?.join(".config")));
        let xdg_file = |name| Some(xdg_directory.as_ref()?.join("git").join(name));

        let mut files = Vec::new();
        if !env::var("GIT_CONFIG_NOSYSTEM").is_ok_and(|value| parse_boolean(&value)) {
            files.push(get_path("GIT_CONFIG_SYSTEM").unwrap_or("/etc/gitconfig".into()));
        }
        if let Some(global_file) = get_path("GIT_CONFIG_GLOBAL") {
            files.push(global_file);
        } else {
            files.extend(xdg_file("config"));
            files.extend(
                home_directory
                    .as_ref()
                    .map(|directory| directory.join(".gitconfig")),
            );
        }
        files.push(checkout.common_directory.join("config"));

        let mut loader = ConfigLoader {
            checkout,
            home_directory,
            config: Self {
                excludes_file: xdg_file("ignore"),
                ignores_case: false,
            },
            uses_worktree_config: false,
            file_count: 0,
        };
        for file in &files {
            loader.load_file(file, 0);
        }
        if loader.uses_worktree_config {
            loader.load_file(&checkout.git_directory.join("config.worktree"), 0);
        }
        loader.config
    }
}

impl ConfigLoader<'_> {
    fn load_file(&mut self, file: &Path, depth: usize) {
        self.file_count += 1;
        if depth > MAX_INCLUDE_DEPTH || self.file_count > MAX_FILE_COUNT {
            return;
        }
        let directory = file.parent().unwrap_or(file);
        for (key, value) in read_settings(file) {
            let condition = key.strip_circumfix("includeif.", ".path");
            match key.as_str() {
                "core.excludesfile" => {
                    self.config.excludes_file = self.resolve_path(&value, &self.checkout.root);
                }
                "core.ignorecase" => self.config.ignores_case = parse_boolean(&value),
                "extensions.worktreeconfig" => self.uses_worktree_config = parse_boolean(&value),
                _ if key == "include.path"
                    || condition
                        .is_some_and(|condition| self.is_condition_met(condition, directory)) =>
                {
                    if let Some(included_file) = self.resolve_path(&value, directory) {
                        self.load_file(&included_file, depth + 1);
                    }
                }
                _ => {}
            }
        }
    }

    fn resolve_path(&self, value: &str, base_directory: &Path) -> Option<PathBuf> {
        match value.strip_prefix("~/") {
            Some(relative_path) => Some(self.home_directory.as_ref()?.join(relative_path)),
            None if value.is_empty() => None,
            None => Some(base_directory.join(value)),
        }
    }

    /// Evaluates the `condition` of an `includeIf` section in a file in `directory`.
    fn is_condition_met(&self, condition: &str, directory: &Path) -> bool {
        let (keyword, pattern) = condition.split_once(':').unwrap_or_default();
        let suffix = if pattern.ends_with('/') { "**" } else { "" };
        let is_match = |pattern: &str, text: &str| {
            let pattern = format!("{pattern}{suffix}");
            matches_wildcards(pattern.as_bytes(), text.as_bytes(), keyword == "gitdir/i")
        };
        match keyword {
            "gitdir" | "gitdir/i" => {
                let to_text = |path: &Path| path.to_string_lossy().replace('\\', "/");
                let home_directory = self.home_directory.as_deref().unwrap_or(directory);
                let pattern = match pattern.split_at_checked(2) {
                    Some(("~/", relative_path)) => {
                        to_text(&paths::resolve_path(home_directory).join(relative_path))
                    }
                    Some(("./", relative_path)) => {
                        to_text(&paths::resolve_path(directory).join(relative_path))
                    }
                    _ if Path::new(pattern).has_root() => pattern.to_owned(),
                    _ => format!("**/{pattern}"),
                };
                is_match(&pattern, &to_text(&self.checkout.git_directory))
            }
            "onbranch" => {
                let head = fs::read_to_string(self.checkout.git_directory.join("HEAD"));
                let head = head.unwrap_or_default();
                let branch = head.trim_end().strip_prefix("ref: refs/heads/");
                branch.is_some_and(|branch| is_match(pattern, branch))
            }
            "hasconfig" if let Some(pattern) = pattern.strip_prefix("remote.*.url:") => {
                let settings = read_settings(&self.checkout.common_directory.join("config"));
                settings.iter().any(|(key, url)| {
                    key.strip_circumfix("remote.", ".url").is_some() && is_match(pattern, url)
                })
            }
            _ => false,
        }
    }
}

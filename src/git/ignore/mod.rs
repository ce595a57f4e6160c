//! Git's ignore rules, matched without starting a process.
//!
//! As in git, a tracked file is never ignored, so a new line in `.gitignore` cannot remove a
//! tracked file's protection.

mod clean;
mod config;
mod index;
mod rule;

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::Checkout;
use crate::util::{files, paths};
use config::IgnoreConfig;
use index::IndexPaths;
use rule::IgnoreRule;

const MAX_BYTES: u64 = 4 << 20;

/// The ignore rules below one directory. Each ignore file is read once, on first use.
#[derive(Debug)]
pub struct IgnoreMatcher {
    /// The root of the work tree or, without git, the matcher's root.
    work_tree_root: PathBuf,
    /// The matcher's root relative to `work_tree_root`: empty, or ending in `/`.
    prefix: String,
    checkout: Option<Checkout>,
    /// The rules in each directory's `.gitignore`.
    rules: RefCell<FxHashMap<String, Vec<IgnoreRule>>>,
    /// The rules of the user and of this clone, which every `.gitignore` overrides.
    outer_rules: OnceCell<Vec<IgnoreRule>>,
    /// For each queried directory, the length of its ignored prefix.
    directory_cache: RefCell<FxHashMap<String, Option<usize>>>,
    index: OnceCell<IndexPaths>,
    config: OnceCell<IgnoreConfig>,
    /// The real path of an ignore file, and the text that is assumed instead of its content.
    replacement: Option<(PathBuf, String)>,
}

/// Returns `true` if git reads ignore rules from a file with the path `file`.
pub(crate) fn is_ignore_file(file: &Path) -> bool {
    file.ends_with(".gitignore") || file.ends_with("info/exclude")
}

impl IgnoreMatcher {
    pub fn new(root: &Path, checkout: Option<&Checkout>) -> Self {
        let work_tree_root = checkout.map_or(root, |checkout| &checkout.root);
        let components = root.strip_prefix(work_tree_root).into_iter().flatten();
        Self {
            work_tree_root: work_tree_root.to_owned(),
            prefix: components
                .map(|name| format!("{}/", name.to_string_lossy()))
                .collect(),
            checkout: checkout.cloned(),
            rules: RefCell::default(),
            outer_rules: OnceCell::new(),
            directory_cache: RefCell::default(),
            index: OnceCell::new(),
            config: OnceCell::new(),
            replacement: None,
        }
    }

    /// Like [`IgnoreMatcher::new`], as if the ignore file at the real path `file` contained `text`.
    pub(crate) fn with_replaced_file(
        root: &Path,
        checkout: Option<&Checkout>,
        file: &Path,
        text: &str,
    ) -> Self {
        Self {
            replacement: Some((file.to_owned(), text.to_owned())),
            ..Self::new(root, checkout)
        }
    }

    /// Returns the shortest ignored prefix of `path`, which is relative to the root and has `/`
    /// separators. Returns `None` for a directory that contains a tracked file. `.git` is always
    /// ignored.
    pub fn find_ignored_prefix<'a>(&self, path: &'a str, is_directory: bool) -> Option<&'a str> {
        let full_path = format!("{}{path}", self.prefix);
        let length = self.get_ignored_prefix_length(&full_path, is_directory)?;
        let is_tracked = if is_directory {
            self.get_index().has_file_below(&full_path)
        } else {
            self.get_index().contains_file(&full_path)
        };
        (!is_tracked).then(|| &path[..length - self.prefix.len()])
    }

    /// Returns whether git tracks `path`, or `None` if the index is empty.
    pub fn is_tracked(&self, path: &str) -> Option<bool> {
        let index = Some(self.get_index()).filter(|index| !index.is_empty())?;
        Some(index.contains_file(&format!("{}{path}", self.prefix)))
    }

    fn get_index(&self) -> &IndexPaths {
        self.index.get_or_init(|| {
            self.checkout
                .as_ref()
                .map(IndexPaths::from_checkout)
                .unwrap_or_default()
        })
    }

    fn get_ignored_prefix_length(&self, path: &str, is_directory: bool) -> Option<usize> {
        // A project in an ignored directory still has its locks.
        if path.len() <= self.prefix.len() {
            return None;
        }
        if is_directory && let Some(cached) = self.directory_cache.borrow().get(path) {
            return *cached;
        }
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
        let length = self.get_ignored_prefix_length(parent, true).or_else(|| {
            // `data/*` is the usual way to ignore a directory except for one file in it.
            let is_entire_directory = name != ".git"
                && self.match_ignore_rule(path, is_directory)?
                && parent.len() > self.prefix.len();
            Some(if is_entire_directory {
                parent.len()
            } else {
                path.len()
            })
        });
        if is_directory {
            self.directory_cache
                .borrow_mut()
                .insert(path.to_owned(), length);
        }
        length
    }

    /// If a rule ignores `path` itself, returns whether that rule matches any name.
    fn match_ignore_rule(&self, path: &str, is_directory: bool) -> Option<bool> {
        let is_case_insensitive = || self.get_config().ignores_case;
        let evaluate = |rules: &[IgnoreRule], path: &str| {
            let mut rules = rules.iter().rev();
            let rule =
                rules.find(|rule| rule.matches_path(path, is_directory, is_case_insensitive()))?;
            Some((!rule.is_negated).then(|| rule.matches_any_name()))
        };
        let mut rules = self.rules.borrow_mut();
        let starts = path
            .rmatch_indices('/')
            .map(|(index, _)| index + 1)
            .chain([0]);
        for (directory, relative_path) in starts.map(|start| path.split_at(start)) {
            if !rules.contains_key(directory) {
                let file = self.work_tree_root.join(directory).join(".gitignore");
                let mut file_rules = self.load_rules(&file);
                // Git does not follow a symlink to a `.gitignore`.
                if !file_rules.is_empty() && file.is_symlink() {
                    file_rules.clear();
                }
                rules.insert(directory.to_owned(), file_rules);
            }
            if let Some(result) = evaluate(&rules[directory], relative_path) {
                return result;
            }
        }
        let outer_rules = self.outer_rules.get_or_init(|| {
            let files = self.list_outer_files();
            files
                .iter()
                .flat_map(|file| self.load_rules(file))
                .collect()
        });
        evaluate(outer_rules, path).flatten()
    }

    /// Returns the user's and the clone's ignore files, in ascending order of precedence.
    fn list_outer_files(&self) -> Vec<PathBuf> {
        let mut files = Vec::from_iter(self.get_config().excludes_file.clone());
        let common_directory = self
            .checkout
            .as_ref()
            .map(|checkout| &checkout.common_directory);
        files.extend(common_directory.map(|directory| directory.join("info/exclude")));
        files
    }

    fn load_rules(&self, file: &Path) -> Vec<IgnoreRule> {
        match &self.replacement {
            Some((replaced_file, text)) if *replaced_file == paths::resolve_path(file) => {
                rule::parse_rules(text.as_bytes())
            }
            _ => read_rules(file),
        }
    }

    fn get_config(&self) -> &IgnoreConfig {
        let load = || {
            self.checkout
                .as_ref()
                .map(IgnoreConfig::load)
                .unwrap_or_default()
        };
        self.config.get_or_init(load)
    }
}

/// Returns the rules in `file`. Like git, this treats a file that cannot be read as empty.
fn read_rules(file: &Path) -> Vec<IgnoreRule> {
    let bytes = files::read_bytes(file, MAX_BYTES).ok().flatten();
    rule::parse_rules(&bytes.unwrap_or_default())
}

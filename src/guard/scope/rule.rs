//! A phase entry, compiled to match paths in one work tree.

use std::fs::FileType;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::pattern::{self, CandidatePath, PathPattern, PatternAnchor};
use super::phrase::NounPhrase;
use crate::phase::{self, LockEntry, LockTarget};
use crate::project::{DATA_DIRECTORY, PHASE_FILE};
use crate::util::paths;

#[derive(Debug)]
pub(super) struct Rule {
    pub entry: LockEntry,
    /// The display path of the file that contains the entry.
    pub source: String,
    pub targets: Vec<TargetMatcher>,
    pub exceptions: Vec<TargetMatcher>,
    /// The targets outside the root of locked symlinks.
    pub external_targets: Vec<PathBuf>,
}

#[derive(Debug)]
pub(super) enum TargetMatcher {
    Pattern(PathPattern),
    Phrase(NounPhrase),
    Everything,
}

/// Inspects the paths that entries name, to determine their anchors and symlink targets.
pub(super) struct TargetResolver<'a> {
    root: &'a Path,
    file_types: FxHashMap<String, Option<FileType>>,
    external_targets: Vec<PathBuf>,
}

impl Rule {
    pub(crate) fn new(entry: &LockEntry, source: &str, resolver: &mut TargetResolver) -> Self {
        let entry = resolver.complete_path_names(entry);
        let targets = resolver.build_matchers(&entry.targets, false);
        let external_targets = std::mem::take(&mut resolver.external_targets);
        // "`core/` except `src/flags.ts`" may mean a path inside the target.
        let is_unanchored = !entry.targets.contains(&LockTarget::Everything);
        let exceptions = resolver.build_matchers(&entry.exceptions, is_unanchored);
        resolver.external_targets.clear();
        Self {
            entry,
            source: source.to_owned(),
            targets,
            exceptions,
            external_targets,
        }
    }

    /// Returns `true` if the entry matches `file`. If git ignores `file`, `ignored_depth` is the
    /// depth of the ignored component, which only an explicit path can lock.
    pub(crate) fn matches_file(
        &self,
        file: &CandidatePath,
        ignored_depth: Option<usize>,
        root: &Path,
    ) -> bool {
        self.targets
            .iter()
            .any(|matcher| matcher.is_match(file, ignored_depth, root))
            && !self.is_excepted(file, root)
            && get_workflow_file_name(file.path).is_none_or(|name| {
                self.entry
                    .targets
                    .iter()
                    .any(|target| matches!(target, LockTarget::Path(path) if path.contains(name)))
            })
    }

    pub(crate) fn may_match_below(
        &self,
        directory: &CandidatePath,
        ignored_depth: Option<usize>,
        root: &Path,
    ) -> bool {
        let may_match = |matcher: &TargetMatcher| match matcher {
            TargetMatcher::Pattern(pattern) => {
                pattern.may_match_below(directory, ignored_depth, root)
            }
            TargetMatcher::Phrase(_) | TargetMatcher::Everything => ignored_depth.is_none(),
        };
        self.targets.iter().any(may_match) && !self.is_excepted(directory, root)
    }

    pub(crate) fn is_excepted(&self, path: &CandidatePath, root: &Path) -> bool {
        self.exceptions
            .iter()
            .any(|matcher| matcher.is_match(path, None, root))
    }
}

impl TargetMatcher {
    pub(crate) fn is_match(
        &self,
        path: &CandidatePath,
        ignored_depth: Option<usize>,
        root: &Path,
    ) -> bool {
        match self {
            Self::Pattern(pattern) => pattern.is_match(path, ignored_depth, root),
            Self::Phrase(phrase) => ignored_depth.is_none() && phrase.is_match(path),
            Self::Everything => ignored_depth.is_none(),
        }
    }

    pub(crate) fn get_anchor(&self) -> PatternAnchor {
        match self {
            Self::Pattern(pattern) => pattern.anchor,
            Self::Phrase(_) | Self::Everything => PatternAnchor::Anywhere,
        }
    }
}

/// If `path` is a phase, plan, task, note or memory file, returns the name that an entry must
/// contain to lock it.
pub(super) fn get_workflow_file_name(path: &str) -> Option<&'static str> {
    let name = ["private/", "docs/"]
        .iter()
        .find_map(|prefix| path.strip_prefix(prefix))
        .unwrap_or(path);
    let match_directory = |directory: &'static str, subdirectories: &[&str]| {
        let (subdirectory, _) = path
            .strip_prefix(directory)?
            .strip_prefix('/')?
            .split_once('/')?;
        subdirectories.contains(&subdirectory).then_some(directory)
    };
    [PHASE_FILE, "PHASES.md"]
        .into_iter()
        .find(|file_name| *file_name == name)
        .or_else(|| match_directory(DATA_DIRECTORY, &["tasks", "notes", "archive"]))
        .or_else(|| match_directory(".claude", &["plans", "agent-memory", "agent-memory-local"]))
}

impl<'a> TargetResolver<'a> {
    pub(crate) fn new(root: &'a Path) -> Self {
        Self {
            root,
            file_types: FxHashMap::default(),
            external_targets: Vec::new(),
        }
    }

    /// Returns `entry` with each path prefixed by the preceding words that belong to its first
    /// component.
    pub(crate) fn complete_path_names(&mut self, entry: &LockEntry) -> LockEntry {
        let mut completed = entry.clone();
        for target in completed
            .targets
            .iter_mut()
            .chain(&mut completed.exceptions)
        {
            if let LockTarget::Path(path) = target {
                path.insert_str(0, self.find_leading_words(path, &entry.text));
            }
        }
        completed
    }

    pub(crate) fn build_matchers(
        &mut self,
        targets: &[LockTarget],
        is_unanchored: bool,
    ) -> Vec<TargetMatcher> {
        let mut matchers = Vec::new();
        for target in targets {
            match target {
                LockTarget::Everything => matchers.push(TargetMatcher::Everything),
                LockTarget::Words(words) => {
                    matchers.push(TargetMatcher::Phrase(NounPhrase::new(words)))
                }
                LockTarget::Path(path)
                    if path.contains(['[', '{', '?'])
                        && self.get_file_type(path.trim_matches('/')).is_some() =>
                {
                    matchers.extend(self.build_patterns(path, is_unanchored, true));
                }
                LockTarget::Path(raw_path) => {
                    let globs = self.list_interpretations(raw_path);
                    for path in globs.into_iter().flat_map(phase::expand_alternatives) {
                        matchers.extend(self.build_patterns(&path, is_unanchored, false));
                    }
                }
            }
        }
        matchers
    }

    /// Returns the words before `path` in `entry_text` that belong to its first component, as in
    /// `user guide/` but not in `our docs/`. The file system decides.
    fn find_leading_words<'p>(&mut self, path: &str, entry_text: &'p str) -> &'p str {
        const MAX_WORDS: usize = 3;
        let Some(offset) = entry_text.find(path).filter(|offset| *offset > 0) else {
            return "";
        };
        let first_component_end = offset + path.find('/').unwrap_or(path.len());
        let mut words = "";
        let mut start = offset;
        for word in entry_text[..offset]
            .split_inclusive(' ')
            .rev()
            .take(MAX_WORDS)
        {
            if !word.ends_with(' ') || word.contains([',', ':', '/']) {
                break;
            }
            start -= word.len();
            if self
                .get_file_type(&entry_text[start..first_component_end])
                .is_some()
            {
                words = &entry_text[start..offset];
            }
        }
        words
    }

    /// Returns the paths that `raw_path` may mean. The file system decides whether `@src/a.rs` is a
    /// file mention as in the client's prompt, and whether `src/fs Cargo.toml` is two paths.
    fn list_interpretations<'p>(&mut self, raw_path: &'p str) -> Vec<&'p str> {
        if !raw_path.contains([' ', '@'])
            || self.get_file_type(raw_path.trim_matches('/')).is_some()
        {
            return vec![raw_path];
        }
        let paths = raw_path.split(' ').map(|path| path.trim_start_matches('@'));
        let paths: Vec<_> = paths.collect();
        let starts_in_tree = |path: &&str| {
            let first_component = pattern::split_components(path).next();
            first_component.is_some_and(|name| self.get_file_type(name).is_some())
        };
        if paths.iter().all(starts_in_tree) {
            [&paths[..], &[raw_path]].concat()
        } else {
            vec![raw_path]
        }
    }

    /// Returns the pattern for `path` and, if `path` passes through a symlink, a pattern for its
    /// target.
    fn build_patterns(
        &mut self,
        path: &str,
        is_unanchored: bool,
        is_literal: bool,
    ) -> impl Iterator<Item = TargetMatcher> + use<> {
        let relative_path = if Path::new(path).is_absolute() {
            self.to_anchored_path(&paths::resolve_path_no_follow(path.as_ref()))
        } else {
            None
        };
        let path = relative_path.as_deref().unwrap_or(path);
        let names: Vec<_> = pattern::split_components(path).collect();
        let literal_count = names
            .iter()
            .take_while(|name| is_literal || !pattern::is_glob(name))
            .count();
        let first_file_type = if literal_count > 0 {
            self.get_file_type(names[0])
        } else {
            None
        };
        let is_bare = !path.contains('/');
        let is_directory = path.ends_with('/') || path.ends_with("/*") || path.ends_with("/**");
        let anchor = match first_file_type {
            _ if path.starts_with("./") || path.starts_with('/') && !is_unanchored => {
                PatternAnchor::Root
            }
            Some(kind) if !is_unanchored && (!is_bare || kind.is_dir()) => PatternAnchor::Root,
            None if literal_count == 0 && names.len() > 1 && !is_directory && !is_unanchored => {
                PatternAnchor::Root
            }
            _ if is_directory => PatternAnchor::AnyDirectory,
            _ if is_bare && literal_count == 1 && !path.contains('.') => PatternAnchor::AnyStem,
            _ => PatternAnchor::Anywhere,
        };
        let (literal_names, glob_names) = names.split_at(literal_count);
        let link_path = self.resolve_link_path(literal_names, glob_names);
        let link_pattern =
            link_path.map(|path| PathPattern::new(&path, PatternAnchor::Root, is_literal));
        std::iter::once(PathPattern::new(path, anchor, is_literal))
            .chain(link_pattern)
            .map(TargetMatcher::Pattern)
    }

    /// If `literal_names` pass through a symlink, returns their real path followed by `glob_names`.
    /// A real path outside the root is added to `external_targets` instead.
    fn resolve_link_path(&mut self, literal_names: &[&str], glob_names: &[&str]) -> Option<String> {
        let mut file_types = (1..=literal_names.len())
            .map_while(|length| self.get_file_type(&literal_names[..length].join("/")));
        if !file_types.any(|file_type| file_type.is_symlink()) {
            return None;
        }
        let target = paths::resolve_path(&self.root.join(literal_names.join("/")));
        let Some(relative_target) = self.to_anchored_path(&target) else {
            if glob_names.is_empty() {
                self.external_targets.push(target);
            }
            return None;
        };
        Some(format!("{relative_target}/{}", glob_names.join("/")))
    }

    fn to_anchored_path(&self, real_path: &Path) -> Option<String> {
        Some(format!(
            "./{}",
            paths::to_relative_path(self.root, real_path)?
        ))
    }

    fn get_file_type(&mut self, path: &str) -> Option<FileType> {
        if let Some(kind) = self.file_types.get(path) {
            return *kind;
        }
        let kind = self
            .root
            .join(path)
            .symlink_metadata()
            .ok()
            .map(|metadata| metadata.file_type());
        self.file_types.insert(path.to_owned(), kind);
        kind
    }
}

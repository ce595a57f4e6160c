//! Decides whether a path is locked, and whether a change weakens the rules.
//!
//! Paths in this module are real paths relative to the project's root, with `/` separators, as
//! [`Project::to_relative_path`] returns them.

pub(crate) mod approval;
pub(crate) mod check;
mod claim;
pub(crate) mod grant;
mod overrides;
mod pattern;
mod phrase;
mod report;
mod rule;
mod walk;
pub mod weakening;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use serde::Serialize;

pub(crate) use claim::Claim;
pub(crate) use overrides::{ActiveOverrides, ScopeOverride};
pub use report::list_enforcement_flags;
pub(crate) use report::{EntryStatus, LockExplanation, ResolvedEntry};

use crate::claude::SessionId;
use crate::git::ignore::IgnoreMatcher;
use crate::phase::{LockEffect, LockEntry, LockTarget, Phase};
use crate::project::{PHASE_DIRECTORIES, PHASE_FILE, Project};
use crate::util::text;
use pattern::CandidatePath;
use rule::{Rule, TargetResolver};

/// The rules that apply in one work tree.
#[derive(Debug)]
pub struct Scope {
    project: Project,
    rules: Vec<Rule>,
    overrides: ActiveOverrides,
    ignore: IgnoreMatcher,
}

/// The reason why a path may not be written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PathLock {
    pub path: String,
    pub effect: LockEffect,
    /// The text of the entry.
    pub rule: String,
    /// The file that contains the entry.
    pub source: String,
    pub line: usize,
    /// The entry comes from the last known copy of a phase file that this branch lacks.
    #[serde(skip)]
    pub is_last_known: bool,
}

impl Scope {
    /// Loads the project's rules and claims, with the overrides that are active for `session` at
    /// `now`.
    pub fn load(project: &Project, session: Option<&SessionId>, now: SystemTime) -> Result<Self> {
        Self::load_with_phase(project, &Phase::load(project)?, session, now)
    }

    /// Like [`Scope::load`], for a `phase` that is already loaded.
    pub(crate) fn load_with_phase(
        project: &Project,
        phase: &Phase,
        session: Option<&SessionId>,
        now: SystemTime,
    ) -> Result<Self> {
        let scope = Self::new(project, phase).with_stored_claims()?;
        Ok(scope.with_overrides(ActiveOverrides::load(project, session, now)?))
    }

    /// Returns the rules of `phase`, without claims or overrides.
    pub fn new(project: &Project, phase: &Phase) -> Self {
        let source = project.describe_phase_file();
        let scope = Self {
            project: project.clone(),
            rules: Vec::new(),
            overrides: ActiveOverrides::default(),
            ignore: IgnoreMatcher::new(project.root(), project.checkout()),
        };
        scope.with_entries(&phase.entries, source.as_deref().unwrap_or(PHASE_FILE))
    }

    /// Adds the rules of `entries`, which are defined in the file `source`.
    #[must_use]
    pub(crate) fn with_entries(mut self, entries: &[LockEntry], source: &str) -> Self {
        let mut resolver = TargetResolver::new(self.project.root());
        let rules = entries
            .iter()
            .map(|entry| Rule::new(entry, source, &mut resolver));
        self.rules.extend(rules);
        self
    }

    #[must_use]
    pub(crate) fn with_overrides(self, overrides: ActiveOverrides) -> Self {
        Self { overrides, ..self }
    }

    /// Returns `true` if no path is locked.
    pub fn is_empty(&self) -> bool {
        self.rules.iter().all(|rule| rule.targets.is_empty())
    }

    /// Returns `true` if a rule locks the whole project except for a list of paths, as `Only touch`
    /// does.
    pub(crate) fn has_allowlist_rule(&self) -> bool {
        self.rules
            .iter()
            .any(|rule| rule.entry.targets.contains(&LockTarget::Everything))
    }

    /// Returns a hash of the rules and overrides. Ignore files are not included.
    pub(crate) fn compute_fingerprint(&self) -> String {
        let mut hasher = DefaultHasher::new();
        for rule in &self.rules {
            let LockEntry {
                effect,
                targets,
                exceptions,
                is_existing_only,
                ..
            } = &rule.entry;
            (effect, targets, exceptions, is_existing_only).hash(&mut hasher);
            for matcher in rule.targets.iter().chain(&rule.exceptions) {
                matcher.get_anchor().hash(&mut hasher);
            }
        }
        for scope_override in self.overrides.overrides() {
            scope_override.path.hash(&mut hasher);
        }
        format!("{:016x}", hasher.finish())
    }

    /// Returns the lock on the file `path`, which need not exist.
    pub fn find_lock(&self, path: &str) -> Option<PathLock> {
        self.find_lock_with_existence(path, &|| self.is_existing(path))
    }

    /// Returns the lock on `real_path`, which is outside the root and the target of a locked
    /// symlink.
    pub(crate) fn find_external_lock(&self, real_path: &Path) -> Option<PathLock> {
        let links_to_path = |rule: &&Rule| {
            rule.external_targets
                .iter()
                .any(|target| real_path.starts_with(target))
        };
        let rule = self.rules.iter().find(links_to_path)?;
        let path = real_path.display().to_string();
        (!self.overrides.covers_path(&path)).then(|| PathLock::new(&self.project, &path, rule))
    }

    /// Returns `false` if no file at any depth below `directory` can be locked, so that a walk can
    /// skip it.
    pub(crate) fn may_contain_locked_files(&self, directory: &str) -> bool {
        let candidate = CandidatePath::new(directory, true);
        let may_match = |ignored_depth| {
            self.rules
                .iter()
                .any(|rule| rule.may_match_below(&candidate, ignored_depth, self.project.root()))
        };
        directory != ".git"
            && may_match(None)
            && self
                .get_ignored_depth(directory, true)
                .is_none_or(|depth| may_match(Some(depth)))
    }

    /// Returns the strongest lock on any existing file below `directory`. `""` is the root.
    pub(crate) fn find_directory_lock(&self, directory: &str) -> Option<PathLock> {
        let mut strongest = None;
        let _ = self.walk_files(directory, |file| {
            strongest = self.find_lock(file).or(strongest.take());
            match &strongest {
                Some(PathLock {
                    effect: LockEffect::Deny,
                    ..
                }) => ControlFlow::Break(()),
                _ => ControlFlow::Continue(()),
            }
        });
        strongest
    }

    fn find_lock_with_existence(
        &self,
        path: &str,
        is_existing: &dyn Fn() -> bool,
    ) -> Option<PathLock> {
        let file = CandidatePath::new(path, false);
        let rules = self
            .rules
            .iter()
            .filter(|rule| self.is_locked_by(rule, &file, is_existing));
        let rule = rules.min_by_key(|rule| std::cmp::Reverse(rule.entry.effect))?;
        (!self.overrides.covers_path(path)).then(|| PathLock::new(&self.project, path, rule))
    }

    /// Returns `true` if `rule` locks `file`. The ignore rules are read only if `file` matches
    /// otherwise.
    fn is_locked_by(
        &self,
        rule: &Rule,
        file: &CandidatePath,
        is_existing: &dyn Fn() -> bool,
    ) -> bool {
        let is_match = |ignored_depth| rule.matches_file(file, ignored_depth, self.project.root());
        is_match(None)
            && self
                .get_ignored_depth(file.path, false)
                .is_none_or(|depth| is_match(Some(depth)))
            && (!rule.entry.is_existing_only || is_existing())
    }

    /// A file that the agent has just created does not count as existing until git tracks it.
    fn is_existing(&self, path: &str) -> bool {
        let is_on_disk = || self.project.root().join(path).exists();
        self.ignore.is_tracked(path).unwrap_or_else(is_on_disk)
    }

    fn get_ignored_depth(&self, path: &str, is_directory: bool) -> Option<usize> {
        let ignored_prefix = self.ignore.find_ignored_prefix(path, is_directory)?;
        Some(ignored_prefix.matches('/').count())
    }
}

impl PathLock {
    fn new(project: &Project, path: &str, rule: &Rule) -> Self {
        Self {
            path: path.to_owned(),
            effect: rule.entry.effect,
            rule: rule.entry.text.clone(),
            source: rule.source.clone(),
            line: rule.entry.line,
            is_last_known: project.get_last_known_phase_file().is_some(),
        }
    }

    /// Returns the entry and its location: `` `src/billing/` (CURRENT_PHASE.md line 7) ``.
    pub(crate) fn format_citation(&self) -> String {
        match self.line {
            claim::NO_LINE => format!("`{}` ({})", self.rule, self.source),
            line if self.is_last_known => {
                format!("`{}` ({}, line {line})", self.rule, self.source)
            }
            line => format!("`{}` ({} line {line})", self.rule, self.source),
        }
    }

    /// Returns the same facts as [`PathLock::format_denial`], worded as the answer to a query.
    fn format_explanation(&self) -> String {
        let path = text::to_single_line(&self.path);
        let citation = self.format_citation();
        let override_hint = self.format_override_hint();
        match self.effect {
            LockEffect::Deny => {
                format!("{path} is locked by {citation}. Lift the lock {override_hint}.")
            }
            LockEffect::Ask => format!(
                "Changing {path} needs consent because of {citation}. Lift the rule {override_hint}."
            ),
        }
    }

    fn format_override_hint(&self) -> String {
        let path = text::to_single_line(&self.path);
        let argument = if path.starts_with('-') {
            format!("./{path}")
        } else {
            path
        };
        let argument = shlex::try_quote(&argument).unwrap_or_default();
        match self.line {
            claim::NO_LINE => format!("with `vibe-hooks split claim LABEL {argument}`"),
            _ if self.is_last_known => format!("with `vibe-hooks scope allow {argument}`"),
            _ => format!("with `vibe-hooks scope allow {argument}` or by editing that line"),
        }
    }

    /// Returns the message for the agent: the file, the rule, its line, and how the user can
    /// override it.
    pub(crate) fn format_denial(&self) -> String {
        let path = text::to_single_line(&self.path);
        let citation = self.format_citation();
        let override_hint = self.format_override_hint();
        match self.effect {
            LockEffect::Deny => format!(
                "{path} is locked by {citation}. Leave it as it is, and if the work needs this \
                 change, tell the user: only they can lift the lock, {override_hint}."
            ),
            LockEffect::Ask => format!(
                "Changing {path} needs the user's consent because of {citation}. \
                 They can approve this call, or lift the rule {override_hint}."
            ),
        }
    }
}

/// Formats `file` for a message, relative to the root if it is inside `project`.
pub(crate) fn format_path(project: &Project, file: &Path) -> String {
    project
        .to_relative_path(file)
        .unwrap_or_else(|| file.display().to_string())
}

/// Returns `true` if `directory` is named like a subdirectory that may contain the phase file of
/// its parent, such as `docs`.
fn is_phase_subdirectory(directory: &Path) -> bool {
    PHASE_DIRECTORIES
        .iter()
        .any(|name| !name.is_empty() && directory.ends_with(name))
}

//! Detects whether a new phase file has fewer locks or checks than the old one.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use crate::guard::scope::pattern::{CandidatePath, PatternAnchor};
use crate::guard::scope::rule::{Rule, TargetMatcher, TargetResolver};
use crate::guard::scope::{Scope, format_path, is_phase_subdirectory};
use crate::phase::{DoneWhenItem, LockEntry, LockTarget, Phase};
use crate::project::{PHASE_DIRECTORIES, PHASE_FILE, Project};
use crate::util::text;

/// Returns the candidate paths of the project's phase file, in order of precedence.
pub(super) fn list_candidate_paths(project: &Project) -> Vec<PathBuf> {
    let mut roots = vec![project.root().to_owned(), project.get_main_root()];
    roots.dedup();
    roots
        .iter()
        .flat_map(|root| PHASE_DIRECTORIES.map(|directory| root.join(directory).join(PHASE_FILE)))
        .collect()
}

/// Returns the directory that the phase file `file` would make a project root.
pub(super) fn get_project_root(file: &Path) -> Option<&Path> {
    let directory = file.parent()?;
    if is_phase_subdirectory(directory) {
        directory.parent()
    } else {
        Some(directory)
    }
}

pub(super) fn find_weakening(
    project: &Project,
    changed_file: &Path,
    old: Option<&str>,
    new: Option<&str>,
) -> Option<String> {
    let last_known_file = project.get_last_known_phase_file();
    let mut candidates = list_candidate_paths(project);
    candidates.extend(last_known_file.map(Path::to_owned));
    let find_effective_file = |text: Option<&str>| {
        let read_candidate = |candidate: &PathBuf| {
            if candidate == changed_file {
                text.map(str::to_owned)
            } else {
                super::read_rule_file(candidate)
            }
        };
        candidates
            .iter()
            .find_map(|candidate| Some((candidate, read_candidate(candidate)?)))
    };
    let (old_file, old) = find_effective_file(old)?;
    let (new_file, new) = match find_effective_file(new) {
        Some(effective_file) if new.is_some() || old_file != changed_file => effective_file,
        _ => return Some("deletes the phase file".to_owned()),
    };
    // A file that replaces an inherited or last known phase file is evaluated by its content.
    if new_file != old_file
        && old_file.starts_with(project.root())
        && last_known_file != Some(old_file.as_path())
    {
        return Some(format!(
            "shadows the phase file {}",
            format_path(project, old_file)
        ));
    }
    let old = Phase::parse(&old).ok()?;
    match Phase::parse(&new) {
        Ok(new) => compare_phases(project, &old, &new),
        Err(error) => Some(format!("makes the phase file unreadable: {error:#}")),
    }
}

/// Describes the locks and checks that `old` has and `new` lacks.
fn compare_phases(project: &Project, old: &Phase, new: &Phase) -> Option<String> {
    fn get_semantic_key(entry: &LockEntry) -> impl std::hash::Hash + Eq {
        (
            entry.effect,
            &entry.targets,
            &entry.exceptions,
            entry.is_existing_only,
            entry.targets.is_empty().then_some(&entry.text),
        )
    }
    let mut resolver = TargetResolver::new(project.root());
    let [old_entries, new_entries] = [old, new].map(|phase| {
        Vec::from_iter(
            phase
                .entries
                .iter()
                .map(|entry| resolver.complete_path_names(entry)),
        )
    });
    let new_keys: FxHashSet<_> = new_entries.iter().map(get_semantic_key).collect();
    let changed_entries: Vec<_> = old_entries
        .iter()
        .filter(|entry| !new_keys.contains(&get_semantic_key(entry)))
        .collect();
    let mut weakenings = Vec::new();
    if !changed_entries.is_empty() {
        let scope = Scope::new(project, new);
        let lock_weakenings = changed_entries.into_iter().filter_map(|entry| {
            find_weakened_lock(&scope, entry, new.entries.len() < old.entries.len())
        });
        weakenings.extend(lock_weakenings);
    }
    weakenings.extend(
        old.done_when
            .iter()
            .filter_map(|item| find_removed_check(item, &new.done_when)),
    );
    (!weakenings.is_empty()).then(|| text::format_list(&weakenings, 5))
}

fn find_weakened_lock(new: &Scope, old: &LockEntry, has_fewer_entries: bool) -> Option<String> {
    let LockEntry { text, line, .. } = old;
    let Some(target) = old.targets.first() else {
        // Rewording an entry that locks nothing, so that it locks something, is allowed.
        return has_fewer_entries.then(|| format!("removes the rule `{text}` (line {line})"));
    };
    let mut resolver = TargetResolver::new(new.project.root());
    let old = Rule::new(old, "", &mut resolver);
    let covering_rules: Vec<_> = new
        .rules
        .iter()
        .filter(|rule| {
            covers_target(
                new,
                (&rule.entry.targets, &rule.targets),
                target,
                &mut resolver,
            )
        })
        .collect();
    let is_as_strong = |rule: &Rule| {
        rule.entry.effect >= old.entry.effect
            && rule.entry.is_existing_only <= old.entry.is_existing_only
            && rule.entry.exceptions.iter().all(|exception| {
                covers_target(
                    new,
                    (&old.entry.exceptions, &old.exceptions),
                    exception,
                    &mut resolver,
                ) || are_disjoint(new, exception, target, &mut resolver)
            })
    };
    let verb = if covering_rules.is_empty() {
        "removes or narrows"
    } else {
        "weakens"
    };
    (!covering_rules.into_iter().any(is_as_strong))
        .then(|| format!("{verb} the lock `{text}` (line {line})"))
}

/// Returns `true` if `targets` match every path that `narrow_target` matches.
fn covers_target(
    scope: &Scope,
    (targets, matchers): (&[LockTarget], &[TargetMatcher]),
    narrow_target: &LockTarget,
    resolver: &mut TargetResolver,
) -> bool {
    if targets.contains(narrow_target) {
        return true;
    }
    let root = scope.project.root();
    let covers_matcher = |wide: &TargetMatcher, narrow: &TargetMatcher| match (wide, narrow) {
        (TargetMatcher::Phrase(wide), TargetMatcher::Phrase(narrow)) => wide.covers_phrase(narrow),
        (TargetMatcher::Everything, TargetMatcher::Phrase(_)) => true,
        (_, TargetMatcher::Pattern(narrow)) => {
            let path = narrow.to_path_string();
            let is_directory =
                narrow.anchor == PatternAnchor::AnyDirectory || root.join(&path).is_dir();
            let covers_anchor =
                narrow.anchor == PatternAnchor::Root || wide.get_anchor() != PatternAnchor::Root;
            covers_anchor
                && wide.is_match(
                    &CandidatePath::new(&path, is_directory),
                    scope.get_ignored_depth(&path, is_directory),
                    root,
                )
        }
        _ => false,
    };
    let narrow_matchers = resolver.build_matchers(std::slice::from_ref(narrow_target), false);
    narrow_matchers
        .iter()
        .all(|narrow| matchers.iter().any(|wide| covers_matcher(wide, narrow)))
}

/// Returns `true` if `left` and `right` are anchored at the root and match no common file.
fn are_disjoint(
    scope: &Scope,
    left: &LockTarget,
    right: &LockTarget,
    resolver: &mut TargetResolver,
) -> bool {
    match &resolver.build_matchers(&[left.clone(), right.clone()], false)[..] {
        [TargetMatcher::Pattern(left), TargetMatcher::Pattern(right)]
            if left.anchor == PatternAnchor::Root && right.anchor == PatternAnchor::Root =>
        {
            let path = right.to_path_string();
            let root = scope.project.root();
            !path.contains(['*', '?', '['])
                && !left.may_match_below(&CandidatePath::new(&path, true), None, root)
        }
        _ => false,
    }
}

fn find_removed_check(old: &DoneWhenItem, new: &[DoneWhenItem]) -> Option<String> {
    let check = old.check.as_ref()?;
    let has_check = |item: &DoneWhenItem| item.check.as_ref() == Some(check);
    let mut same_text_items = new.iter().filter(|item| item.text == old.text).peekable();
    let is_retained = if same_text_items.peek().is_some() {
        same_text_items.any(has_check)
    } else {
        new.iter().any(has_check)
    };
    (!is_retained).then(|| {
        format!(
            "removes or changes the check `{}` (line {})",
            text::to_single_line(check),
            old.line
        )
    })
}

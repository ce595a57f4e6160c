//! The file patterns that each child may change, and their enforcement by the scope guard.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::model::{iter_pairs, open_worktree_project, to_slug};
use super::{Split, SplitChild, SplitState};
use crate::guard::change_detection::ChangeDetector;
use crate::guard::scope::Claim;
use crate::memory::tasks;
use crate::project::Project;
use crate::util::text;

/// The maximum number of patterns that one child can claim.
const MAX_CLAIMS: usize = 200;
const MAX_PATTERN_BYTES: usize = 1000;

/// Adds `files` to the claims of the child `label`. Returns the child, and a warning for each
/// overlap.
pub(crate) fn extend_claims(
    project: &Project,
    name: Option<&str>,
    label: &str,
    files: &[String],
) -> Result<(SplitChild, Vec<String>)> {
    let (mut split, _lock) = Split::find_and_lock(project, name)?;
    split.ensure_open()?;
    let (splits, _) = Split::load_all(project);
    let enclosing = find_parent(&splits, &split).map(|parent| parent.1);
    let labels: Vec<_> = split
        .children
        .iter()
        .map(|child| child.label.clone())
        .collect();
    let index = labels
        .iter()
        .position(|candidate| to_slug(label).as_ref() == Some(candidate));
    let index = index.with_context(|| {
        let label = text::to_single_line(label);
        let labels = labels.join(", ");
        format!(
            "the split {} has no child `{label}`; it has {labels}",
            split.name
        )
    })?;
    let child = &mut split.children[index];
    child.claims = validate_claims(&child.label, &[&child.claims, files].concat(), enclosing)?;
    split.save(project)?;
    enforce_claims(project)?;
    Ok((split.children[index].clone(), list_claim_overlaps(&split)))
}

/// Validates and normalizes `patterns`. In a nested split, each must overlap the claims of
/// `enclosing`.
pub(super) fn validate_claims(
    label: &str,
    patterns: &[String],
    enclosing: Option<&SplitChild>,
) -> Result<Vec<String>> {
    ensure!(
        patterns.len() <= MAX_CLAIMS
            && patterns
                .iter()
                .all(|pattern| pattern.len() <= MAX_PATTERN_BYTES),
        "{label} can claim {MAX_CLAIMS} patterns of {MAX_PATTERN_BYTES} bytes at most; claim directories instead"
    );
    let mut claims = Vec::new();
    for pattern in patterns.iter().filter(|pattern| !pattern.trim().is_empty()) {
        let pattern = tasks::normalize_pattern(pattern);
        let displayed = text::to_single_line(&pattern);
        ensure!(
            !Path::new(&pattern).has_root()
                && pattern.split('/').all(|component| component != ".."),
            "{label} cannot claim `{displayed}`, which is outside the project"
        );
        if let Some(outer) = enclosing {
            ensure!(
                outer
                    .claims
                    .iter()
                    .any(|claim| tasks::patterns_overlap(claim, &pattern)),
                "{label} cannot claim `{displayed}`, since the enclosing child {} has only {}",
                outer.label,
                text::format_list(&outer.claims, 10)
            );
        }
        if !claims.contains(&pattern) {
            claims.push(pattern);
        }
    }
    ensure!(
        !claims.is_empty(),
        "{label} claims no file; write it as `{label}=DIRECTORY/,FILE`"
    );
    Ok(claims)
}

/// Returns a warning for each pair of children whose claims overlap.
pub(super) fn list_claim_overlaps(split: &Split) -> Vec<String> {
    let describe_overlap = |(first, second): (&SplitChild, &SplitChild)| {
        let is_shared = |claim: &&String| {
            second
                .claims
                .iter()
                .any(|other_claim| tasks::patterns_overlap(claim, other_claim))
        };
        let pattern = first.claims.iter().find(is_shared)?;
        Some(format!(
            "the claims of {} and {} overlap at `{pattern}`; a file that both change is a conflict",
            first.label, second.label
        ))
    };
    iter_pairs(&split.children)
        .filter_map(describe_overlap)
        .collect()
}

/// Restricts each child's worktree to its own claim and those of its ancestors, for the splits that
/// are open.
pub(super) fn enforce_claims(project: &Project) -> Result<()> {
    let (splits, errors) = Split::load_all(project);
    // Newest first, so that a reused directory gets the newer claim.
    let mut visited = std::collections::BTreeSet::new();
    for split in &splits {
        for child in split
            .children
            .iter()
            .filter(|child| visited.insert(&child.worktree))
        {
            let Some(child_project) = open_worktree_project(project, &child.worktree) else {
                continue;
            };
            let ancestors = std::iter::successors(Some((split, child)), |ancestor| {
                find_parent(&splits, ancestor.0)
            });
            // The claim of an unreadable ancestor must not be dropped.
            let depth = split.depth as usize;
            let has_missing_ancestor =
                !errors.is_empty() && ancestors.clone().take(depth).count() < depth;
            if has_missing_ancestor && split.state == SplitState::Open {
                continue;
            }
            let open_ancestors = ancestors
                .take(depth)
                .filter(|ancestor| ancestor.0.state == SplitState::Open);
            let mut claims: Vec<_> = open_ancestors
                .map(|(split, child)| build_claim(split, child))
                .collect();
            claims.reverse();
            if Claim::replace_all(&child_project, claims)? {
                ChangeDetector::from_project(&child_project).reset_snapshot()?;
            }
        }
    }
    Ok(())
}

pub(super) fn build_claim(split: &Split, child: &SplitChild) -> Claim {
    Claim {
        split: split.name.clone(),
        label: child.label.clone(),
        task: child.task_id.clone(),
        files: child.claims.clone(),
    }
}

fn find_parent<'a>(splits: &'a [Split], split: &Split) -> Option<(&'a Split, &'a SplitChild)> {
    let parent = split.parent.as_ref()?;
    let outer = splits
        .iter()
        .find(|candidate| candidate.name == parent.split)?;
    Some((
        outer,
        outer
            .children
            .iter()
            .find(|child| child.label == parent.label)?,
    ))
}

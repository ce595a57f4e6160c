//! Detects the four kinds of conflict between the work of two children.

mod interfaces;
mod signatures;
mod statements;
mod syntax;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

pub(super) use interfaces::InterfaceChanges;
pub(super) use signatures::is_source;
pub(super) use statements::Statement;

use super::evidence::ChildEvidence;
use super::model::iter_pairs;
use crate::util::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ConflictKind {
    #[strum(to_string = "file overlap")]
    FileOverlap,
    #[strum(to_string = "interface mismatch")]
    InterfaceMismatch,
    #[strum(to_string = "contradicting decisions")]
    DecisionContradiction,
    #[strum(to_string = "violated assumption")]
    AssumptionViolation,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct SplitConflict {
    /// A hash of `detail`, which is stable while that is unchanged.
    pub id: String,
    pub kind: ConflictKind,
    pub children: Vec<String>,
    pub detail: String,
    pub remedy: &'static str,
    /// `false` if git cannot merge the changes.
    #[serde(rename = "acceptable")]
    pub is_acceptable: bool,
    #[serde(rename = "accepted")]
    pub is_accepted: bool,
}

/// A file in which the work of `label` has a git merge conflict.
pub(super) struct UnmergedFile {
    pub label: String,
    pub path: String,
}

pub(super) fn find_conflicts(
    evidence: &[ChildEvidence],
    unmerged: &[UnmergedFile],
) -> Vec<SplitConflict> {
    let mut conflicts = find_file_overlaps(evidence, unmerged);
    for (first, second) in iter_pairs(evidence) {
        let mut add_conflicts = |kind, details: Vec<String>| {
            let labels = [first.get_label(), second.get_label()];
            conflicts.extend(
                details
                    .iter()
                    .map(|detail| SplitConflict::new(kind, &labels, detail)),
            );
        };
        add_conflicts(
            ConflictKind::InterfaceMismatch,
            interfaces::find_mismatches(
                (first.get_label(), &first.code),
                (second.get_label(), &second.code),
            ),
        );
        add_conflicts(
            ConflictKind::DecisionContradiction,
            find_contradictions(first, second),
        );
        add_conflicts(
            ConflictKind::AssumptionViolation,
            find_violated_assumptions(first, second),
        );
        add_conflicts(
            ConflictKind::AssumptionViolation,
            find_violated_assumptions(second, first),
        );
    }
    let mut visited = BTreeSet::new();
    conflicts.retain(|conflict| visited.insert((conflict.kind, conflict.detail.clone())));
    conflicts.sort_by_key(|conflict| conflict.kind);
    conflicts
}

fn find_file_overlaps(evidence: &[ChildEvidence], unmerged: &[UnmergedFile]) -> Vec<SplitConflict> {
    let mut labels_by_path = BTreeMap::<&str, Vec<&str>>::new();
    for child in evidence {
        for path in &child.status.changed_files {
            labels_by_path
                .entry(path)
                .or_default()
                .push(child.get_label());
        }
    }
    let mut conflicts = Vec::new();
    for UnmergedFile { label, path } in unmerged {
        let shared = labels_by_path
            .get(path.as_str())
            .filter(|labels| labels.len() > 1);
        let (labels, detail) = match shared {
            Some(shared_labels) => (
                shared_labels.clone(),
                format!(
                    "{} changed {path}, and git cannot merge that",
                    shared_labels.join(" and ")
                ),
            ),
            None => (
                vec![label.as_str()],
                format!(
                    "git cannot merge the change of {label} to {path} with what the target and the others have"
                ),
            ),
        };
        conflicts.push(SplitConflict {
            remedy: "Take the change out of one child, or merge it into the integration branch by hand.",
            is_acceptable: false,
            ..SplitConflict::new(ConflictKind::FileOverlap, &labels, &detail)
        });
    }
    for file in unmerged {
        labels_by_path.remove(file.path.as_str());
    }
    for (path, labels) in labels_by_path.iter().filter(|entry| entry.1.len() > 1) {
        let detail = format!(
            "{} changed {path}; git can merge the text",
            labels.join(" and ")
        );
        conflicts.push(SplitConflict::new(
            ConflictKind::FileOverlap,
            labels,
            &detail,
        ));
    }
    conflicts
}

fn find_contradictions(first: &ChildEvidence, second: &ChildEvidence) -> Vec<String> {
    let mut messages = Vec::new();
    for decision in first
        .statements
        .iter()
        .filter(|statement| !statement.is_assumption)
    {
        for other_decision in second
            .statements
            .iter()
            .filter(|statement| !statement.is_assumption && statement.is_contradicted_by(decision))
        {
            messages.push(format!(
                "{} decided {decision}, but {} decided {other_decision}",
                first.get_label(),
                second.get_label()
            ));
        }
    }
    messages
}

/// Returns a message for each assumption of `child` that a decision or change of `sibling`
/// violates.
fn find_violated_assumptions(child: &ChildEvidence, sibling: &ChildEvidence) -> Vec<String> {
    let mut messages = Vec::new();
    for assumption in child
        .statements
        .iter()
        .filter(|statement| statement.is_assumption)
    {
        let prefix = format!(
            "{} assumed {assumption}, but {}",
            child.get_label(),
            sibling.get_label()
        );
        let contradicting = sibling.statements.iter().filter(|statement| {
            !statement.is_assumption && statement.is_contradicted_by(assumption)
        });
        messages.extend(contradicting.map(|decision| format!("{prefix} decided {decision}")));
        let changed = assumption.filter_assumed_unchanged(&sibling.status.changed_files);
        messages.extend(changed.map(|path| format!("{prefix} changed {path}")));
    }
    messages
}

impl SplitConflict {
    fn new(kind: ConflictKind, labels: &[&str], detail: &str) -> Self {
        let detail = text::to_single_line(detail);
        Self {
            id: text::hash_to_hex(&detail)[..6].to_owned(),
            kind,
            children: labels.iter().map(|label| (*label).to_owned()).collect(),
            detail,
            remedy: match kind {
                ConflictKind::FileOverlap => {
                    "Leave the file to one child, or read the merged text and accept it."
                }
                ConflictKind::InterfaceMismatch => {
                    "Agree on one signature, and change the other side."
                }
                ConflictKind::DecisionContradiction => "Choose one, and supersede the other note.",
                ConflictKind::AssumptionViolation => {
                    "Rework the child that assumed it, and supersede its note."
                }
            },
            is_acceptable: true,
            is_accepted: false,
        }
    }
}

impl fmt::Display for SplitConflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "conflict {} ({}): {}", self.id, self.kind, self.detail)
    }
}

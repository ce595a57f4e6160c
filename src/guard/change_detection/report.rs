//! The messages about changes, for the model and for the user. A comparison shows when a file
//! changed, not who changed it, and the messages claim no more than that.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::changes::{ChangeAuthor, DetectedChange};
use crate::util::text;

/// The maximum number of files listed per category, for the model and for the user.
const MAX_FILES_FOR_MODEL: usize = 20;
const MAX_FILES_FOR_USER: usize = 5;

#[derive(Debug, Default)]
pub struct ChangeReport {
    pub changes: Vec<DetectedChange>,
}

/// The changes that one message covers. They are reported in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ChangeCategory<'a> {
    Violation,
    BranchViolation,
    Check(&'a str),
    Unknown,
    UnknownRules,
    Conflict,
    Commits,
    CommitsRules,
}

impl ChangeReport {
    pub(super) fn add_change(&mut self, change: &mut DetectedChange) {
        change.is_reported = true;
        self.changes.push(change.clone());
    }

    /// Makes the paths, which are relative to `root`, absolute unless that is `current_root`.
    pub(crate) fn qualify_paths(&mut self, root: &Path, current_root: &Path) {
        if root == current_root {
            return;
        }
        for change in &mut self.changes {
            change.path = root.join(&change.path).to_string_lossy().into_owned();
        }
    }

    pub(crate) fn format_for_model(&self) -> Option<String> {
        let sections = self
            .group_by_category()
            .into_iter()
            .map(|(category, changes)| {
                let mut lines = vec![format!("{}.", category.format_heading())];
                let listed_changes = changes.iter().take(MAX_FILES_FOR_MODEL);
                lines.extend(
                    listed_changes.map(|change| format!("- {}", change.format_description())),
                );
                if let omitted_count @ 1.. = changes.len().saturating_sub(MAX_FILES_FOR_MODEL) {
                    lines.push(format!("- and {omitted_count} more"));
                }
                lines.push(category.get_model_advice().to_owned());
                lines.join("\n")
            });
        sections.reduce(|message, section| format!("{message}\n\n{section}"))
    }

    pub(crate) fn format_for_user(&self) -> Option<String> {
        let lines = self
            .group_by_category()
            .into_iter()
            .map(|(category, changes)| {
                let paths: Vec<_> = changes.iter().map(|change| change.format_path()).collect();
                let paths = text::format_list(&paths, MAX_FILES_FOR_USER);
                let is_in_other_project =
                    |change: &&DetectedChange| Path::new(&change.path).is_absolute();
                let mut restore = "vibe-hooks scope restore".to_owned();
                let mut accept = "vibe-hooks scope accept".to_owned();
                if changes.iter().any(is_in_other_project) {
                    restore.push_str(" PATH");
                    accept.push_str(" PATH");
                }
                let advice = match category {
                    ChangeCategory::Violation => {
                        format!(" Undo that with `{restore}`, or keep it with `{accept}`.")
                    }
                    ChangeCategory::BranchViolation => {
                        format!(" Revert that on the branch, or keep it with `{accept}`.")
                    }
                    ChangeCategory::Check(_) => {
                        " Undo that with `vibe-hooks scope restore PATH`.".to_owned()
                    }
                    _ => String::new(),
                };
                format!("{}: {paths}.{advice}", category.format_heading())
            });
        lines.reduce(|message, line| format!("{message}\n{line}"))
    }

    /// Groups the changes by category, with each path once per category.
    fn group_by_category(&self) -> BTreeMap<ChangeCategory<'_>, Vec<&DetectedChange>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        let conflicted_paths: HashSet<_> = self
            .changes
            .iter()
            .filter(|change| change.author == ChangeAuthor::Conflict)
            .map(|change| &change.path)
            .collect();
        for change in &self.changes {
            let category = ChangeCategory::from_change(change);
            // "Leave the file as it is" would contradict the advice to resolve its conflict.
            if category != ChangeCategory::Unknown || !conflicted_paths.contains(&change.path) {
                groups.entry(category).or_default().push(change);
            }
        }
        for changes in groups.values_mut() {
            let mut visited = HashSet::new();
            changes.retain(|change| visited.insert(&change.path));
        }
        groups
    }
}

impl<'a> ChangeCategory<'a> {
    fn from_change(change: &'a DetectedChange) -> Self {
        match &change.author {
            ChangeAuthor::Session(_) if change.branch.is_some() => Self::BranchViolation,
            ChangeAuthor::Session(_) => Self::Violation,
            ChangeAuthor::Check(command) => Self::Check(command),
            ChangeAuthor::Unknown if change.weakens_rules => Self::UnknownRules,
            ChangeAuthor::Unknown => Self::Unknown,
            ChangeAuthor::Conflict => Self::Conflict,
            ChangeAuthor::Commits if change.weakens_rules => Self::CommitsRules,
            ChangeAuthor::Commits => Self::Commits,
        }
    }

    fn format_heading(self) -> String {
        match self {
            Self::Violation => "Scope breach: protected files changed during the agent's call",
            Self::BranchViolation => {
                "Scope breach: locked files were changed on another branch during the agent's call"
            }
            Self::Check(command) => {
                let command = text::to_single_line(command);
                return format!("Locked files changed while the check `{command}` ran");
            }
            Self::Unknown => "Locked files changed, by an unknown author",
            Self::UnknownRules => "The rules were loosened, by an unknown author",
            Self::Conflict => "Locked files have merge conflicts with existing commits",
            Self::Commits => "Locked files changed with existing commits",
            Self::CommitsRules => "Rule files changed with existing commits",
        }
        .to_owned()
    }

    fn get_model_advice(self) -> &'static str {
        match self {
            Self::Violation => {
                "Nothing was reverted. If your call did this, run `vibe-hooks scope restore` to \
                 bring the earlier content back. If it may be the user's own edit, or the change \
                 is needed, leave it and tell the user, who can keep it with `vibe-hooks scope \
                 accept`."
            }
            Self::BranchViolation => {
                "Take the change off that branch. If it is needed, tell the user, who can keep it \
                 with `vibe-hooks scope accept`."
            }
            Self::Check(_) => "The user has been told. Leave the files as they are.",
            Self::Unknown | Self::UnknownRules => {
                "The user, a background job or another session may have done this. Leave the \
                 files as they are."
            }
            Self::Conflict => {
                "Resolve them or abort. The user is asked to approve the first change to each file."
            }
            Self::Commits => "That needs no action, and they stay locked.",
            Self::CommitsRules => "That needs no action. `vibe-hooks scope show` lists the locks.",
        }
    }
}

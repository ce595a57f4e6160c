//! The files that the child of a split may change in its worktree.
//!
//! A claim is stored in the state directory and not in the work tree, so changing it counts as
//! weakening the rules. The main checkout has no claims, so the file is not read there.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Scope;
use crate::memory::tasks::TaskId;
use crate::phase::{self, LockEffect, LockEntry, LockTarget};
use crate::project::Project;
use crate::util::state_file::{self, StoredState};
use crate::util::text;

/// The line number of an entry that is not defined in a file.
pub(super) const NO_LINE: usize = 0;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub split: String,
    pub label: String,
    pub task: TaskId,
    /// Paths, directories and globs, relative to the project's root.
    pub files: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct StoredClaims {
    claims: Vec<Claim>,
}

impl StoredState for StoredClaims {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = false;
}

impl Claim {
    /// Returns the claims that apply to the work tree of `project`: its ancestors' claims, then its
    /// own.
    pub(crate) fn load_all(project: &Project) -> Result<Vec<Self>> {
        let is_linked = project
            .checkout()
            .is_some_and(|checkout| checkout.git_directory != checkout.common_directory);
        if !is_linked {
            return Ok(Vec::new());
        }
        let stored = state_file::load_state::<StoredClaims>(&get_claims_path(project))?;
        Ok(stored.claims)
    }

    /// Replaces the claims of the work tree of `project` with `claims`. Returns `true` if they
    /// changed.
    pub(crate) fn replace_all(project: &Project, claims: Vec<Self>) -> Result<bool> {
        state_file::update_state(&get_claims_path(project), |stored: &mut StoredClaims| {
            let is_change = stored.claims != claims;
            stored.claims = claims;
            Ok(is_change)
        })
    }

    fn to_entry(&self) -> LockEntry {
        // A path may be meant literally or as a glob, so both forms are included.
        let list_forms = |path: &String| {
            phase::expand_alternatives(path)
                .into_iter()
                .chain([path.clone()])
        };
        let mut except: Vec<_> = self.files.iter().flat_map(list_forms).collect();
        except.dedup();
        let anchored = except
            .iter()
            .map(|path| LockTarget::Path(format!("./{path}")));
        LockEntry {
            text: format!(
                "only {}",
                text::to_single_line(&text::format_list(&self.files, 12))
            ),
            line: NO_LINE,
            effect: LockEffect::Deny,
            targets: vec![LockTarget::Everything],
            exceptions: anchored.collect(),
            is_existing_only: false,
        }
    }
}

impl Scope {
    /// Adds the claims that apply to the work tree.
    pub(crate) fn with_stored_claims(self) -> Result<Self> {
        let claims = Claim::load_all(&self.project)?;
        Ok(claims.iter().fold(self, Self::with_claim))
    }

    /// Adds a lock on everything outside `claim`.
    #[must_use]
    pub(crate) fn with_claim(self, claim: &Claim) -> Self {
        let source = format!("the claim of {} in split {}", claim.label, claim.split);
        self.with_entries(&[claim.to_entry()], &source)
    }
}

fn get_claims_path(project: &Project) -> PathBuf {
    project.get_tree_state_directory().join("claims.json")
}

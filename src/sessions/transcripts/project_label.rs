//! Records which project pushed a session, so that several projects can share one remote.
//!
//! A machine id belongs to one clone. A push labels each id with the ref
//! `refs/projects/<machine>/<root commit>-<origin hash>-<name hash>`, in which `none` stands for a
//! missing part. Teammates' clones agree on these parts without sharing any local state.

use std::collections::{BTreeMap, BTreeSet};

use super::format::{RefMap, SAVES_REF_PREFIX};
use crate::git::bare::{Id, RefUpdate};
use crate::git::{Checkout, CommitId};
use crate::project::Project;
use crate::util::text;

pub(super) const LABELS_REF_PREFIX: &str = "refs/projects/";
const MISSING: &str = "none";

pub(super) struct ProjectLabel {
    root_commit: Option<CommitId>,
    origin_hash: Option<String>,
    name_hash: String,
}

impl ProjectLabel {
    pub(crate) fn new(project: &Project) -> Self {
        let checkout = project.checkout();
        let name = project
            .get_clone_directory()
            .file_name()
            .unwrap_or_default();
        Self {
            root_commit: checkout.and_then(Checkout::get_root_commit),
            origin_hash: checkout
                .and_then(Checkout::get_origin)
                .map(text::hash_to_hex),
            name_hash: text::hash_to_hex(name.to_string_lossy().to_lowercase()),
        }
    }

    /// Returns for each machine that has a label in `remote_refs` whether it names `project`.
    pub(crate) fn classify_machines(
        &self,
        project: &Project,
        remote_refs: &RefMap,
    ) -> BTreeMap<String, bool> {
        let mut is_own_by_label = BTreeMap::new();
        let mut is_own_by_machine = BTreeMap::new();
        for (machine, text) in split_names(remote_refs, LABELS_REF_PREFIX) {
            let is_own =
                || Self::parse(text).is_none_or(|label| self.is_same_project(&label, project));
            let is_own = *is_own_by_label.entry(text).or_insert_with(is_own);
            *is_own_by_machine.entry(machine.to_owned()).or_insert(true) &= is_own;
        }
        is_own_by_machine
    }

    /// Returns the updates that put this label, pointing at `commit`, on `own_machine` and on each
    /// other machine of `local_refs` that is new to the remote.
    pub(crate) fn get_updates(
        &self,
        own_machine: &str,
        local_refs: &RefMap,
        remote_refs: &RefMap,
        commit: Id,
    ) -> Vec<RefUpdate> {
        let remote_names = split_names(remote_refs, SAVES_REF_PREFIX)
            .chain(split_names(remote_refs, LABELS_REF_PREFIX));
        let remote_machines = BTreeSet::from_iter(remote_names.map(|(machine, _)| machine));
        let machines = split_names(local_refs, SAVES_REF_PREFIX).map(|(machine, _)| machine);
        let mut machines = BTreeSet::from_iter(machines);
        machines.retain(|machine| *machine == own_machine || !remote_machines.contains(machine));

        let mut updates = Vec::new();
        for machine in machines {
            let prefix = format!("{LABELS_REF_PREFIX}{machine}/");
            let expected = format!("{prefix}{}", self.to_ref_component());
            for (name, tip) in remote_refs.range(prefix.clone()..) {
                if name.starts_with(&prefix) && *name != expected {
                    updates.push(RefUpdate {
                        name: name.clone(),
                        expected_id: Some(*tip),
                        new_id: None,
                    });
                }
            }
            if !remote_refs.contains_key(&expected) {
                updates.push(RefUpdate {
                    name: expected,
                    expected_id: None,
                    new_id: Some(commit),
                });
            }
        }
        updates
    }

    /// Compares by the strongest evidence that both labels have. Projects created from one template
    /// share a root commit, so that suffices only if one side is a clone and the other is not.
    fn is_same_project(&self, other: &Self, project: &Project) -> bool {
        if self.origin_hash.is_some() && other.origin_hash.is_some() {
            return self.origin_hash == other.origin_hash;
        }
        let has_same_name = self.name_hash == other.name_hash;
        let has_origin = self.origin_hash.is_some() || other.origin_hash.is_some();
        let (Some(checkout), Some(_), Some(other_root)) =
            (project.checkout(), &self.root_commit, &other.root_commit)
        else {
            // The name alone decides only between two projects that have nothing else.
            let has_history = self.root_commit.is_some() || other.root_commit.is_some();
            return has_same_name && !has_origin && !has_history;
        };
        (has_origin || has_same_name) && checkout.may_contain_commit(other_root)
    }

    fn parse(text: &str) -> Option<Self> {
        let parse_part = |part: &str| (part != MISSING).then(|| part.to_owned());
        let mut parts = text.split('-');
        Some(Self {
            root_commit: parse_part(parts.next()?).map(CommitId::new),
            origin_hash: parse_part(parts.next()?),
            name_hash: parts.next()?.to_owned(),
        })
    }

    fn to_ref_component(&self) -> String {
        let root_commit = self.root_commit.as_deref().unwrap_or(MISSING);
        let origin_hash = self.origin_hash.as_deref().unwrap_or(MISSING);
        format!("{root_commit}-{origin_hash}-{}", self.name_hash)
    }
}

/// Iterates over the machine and the last component of each ref that starts with `prefix`.
fn split_names<'a>(refs: &'a RefMap, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let names = refs.keys();
    names.filter_map(move |name| name.strip_prefix(prefix)?.split_once('/'))
}

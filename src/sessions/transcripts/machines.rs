//! Decides which machine ids in a store belong to this repository. A machine id stands for one
//! clone, and a store can also contain sessions that were pulled from other projects.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::SessionStore;
use super::format::{self, SessionSave};
use crate::util::state_file::{self, StoredState};

/// The ids of this repository's local clones, and those that a remote labels with this project.
#[derive(Default, Serialize, Deserialize)]
struct OwnMachines(BTreeSet<String>);

impl StoredState for OwnMachines {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

impl SessionStore<'_> {
    /// Returns this store's own machine id and the recorded ones.
    pub(super) fn list_own_machines(&self) -> Result<BTreeSet<String>> {
        let OwnMachines(mut machines) = state_file::load_state(&self.get_machines_path())?;
        if self.get_identity_path().exists() {
            machines.insert(self.load_identity()?.get_machine_id());
        }
        Ok(machines)
    }

    /// Records that `machines` belong to this repository. If that is known, this only reads.
    pub(super) fn add_own_machines(&self, machines: BTreeSet<String>) -> Result<()> {
        let path = self.get_machines_path();
        if machines.is_subset(&state_file::load_state::<OwnMachines>(&path)?.0) {
            return Ok(());
        }
        state_file::update_state(&path, |own: &mut OwnMachines| {
            own.0.extend(machines);
            Ok(())
        })
    }

    /// Returns those of the refs `names` whose machine is not known to belong to this repository.
    pub(super) fn find_unverified_refs<'n>(
        &self,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Result<Vec<&'n str>> {
        let mut own_machines = self.list_own_machines()?;
        let mut visited_machines = own_machines.clone();
        let mut unverified = Vec::new();
        for name in names {
            let Some(machine) = format::get_machine(name) else {
                continue;
            };
            if visited_machines.insert(machine.to_owned()) && self.has_commit_by(machine)? {
                own_machines.insert(machine.to_owned());
            }
            if !own_machines.contains(machine) {
                unverified.push(name);
            }
        }
        Ok(unverified)
    }

    /// Returns `true` if the project's repository has a commit that a session of `machine` made.
    fn has_commit_by(&self, machine: &str) -> Result<bool> {
        let Some(checkout) = self.project.checkout() else {
            return Ok(false);
        };
        let mut session_commits = Vec::new();
        let glob = format!("{}{machine}/*", format::SAVES_REF_PREFIX);
        for (_, tip) in self.repository.list_refs(&glob)? {
            for save in SessionSave::read_chain(&self.repository, Some(tip))? {
                session_commits.extend(save.manifest.commits);
            }
        }
        let ids = Vec::from_iter(session_commits.iter().map(|commit| commit.id.as_str()));
        // An abbreviated id can match by chance, so the subject must match too.
        let existing_commits = checkout.find_commits(&ids).unwrap_or_default();
        Ok(existing_commits.iter().any(|existing| {
            session_commits.iter().any(|commit| {
                existing.id.starts_with(&commit.id) && existing.get_subject() == commit.subject
            })
        }))
    }

    fn get_machines_path(&self) -> PathBuf {
        self.get_local_directory().join("machines.json")
    }
}

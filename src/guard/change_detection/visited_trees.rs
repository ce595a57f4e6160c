//! The work trees in which a session has made calls.
//!
//! A call can change directory, or delete the file that makes its directory a project, so the hook
//! that runs after the call cannot find the project from its working directory.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::ChangeDetector;
use crate::claude::{ConfigDirectory, SessionId};
use crate::sessions::activity::remove_old_files;
use crate::util::state_file::{self, StoredState};

const MAX_TREES: usize = 32;

#[derive(Default, Serialize, Deserialize)]
struct VisitedTrees(Vec<VisitedTree>);

#[derive(Serialize, Deserialize)]
struct VisitedTree {
    root: PathBuf,
    #[serde(rename = "dir")]
    state_directory: PathBuf,
}

impl StoredState for VisitedTrees {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

impl<'a> ChangeDetector<'a> {
    /// Returns the detectors of the work trees in which `session` has made calls, newest first.
    pub(crate) fn list_visited(
        config_directory: &'a ConfigDirectory,
        session: Option<&SessionId>,
    ) -> Result<Vec<Self>> {
        let VisitedTrees(trees) =
            state_file::load_state(&get_visited_trees_path(config_directory, session))?;
        let detectors = trees
            .into_iter()
            .map(|tree| Self::new(config_directory, tree.root, tree.state_directory));
        // A linked worktree is disposable, and its detector state remains in the git directory.
        let is_present = |detector: &Self| {
            detector.has_journal()
                && (super::is_main_tree(&detector.state_directory) || detector.root.exists())
        };
        Ok(detectors.filter(is_present).collect())
    }

    pub(super) fn record_visit(&self, session: Option<&SessionId>) -> Result<()> {
        let path = get_visited_trees_path(self.config_directory, session);
        let is_current_tree = |tree: &VisitedTree| {
            tree.state_directory == self.state_directory && tree.root == self.root
        };
        let VisitedTrees(trees) = state_file::load_state(&path)?;
        if trees.iter().any(is_current_tree) {
            return Ok(());
        }
        remove_old_files(&path.with_file_name(""));
        state_file::update_state(&path, |VisitedTrees(trees)| {
            trees.retain(|tree| tree.state_directory != self.state_directory);
            trees.truncate(MAX_TREES - 1);
            let tree = VisitedTree {
                root: self.root.clone(),
                state_directory: self.state_directory.clone(),
            };
            trees.insert(0, tree);
            Ok(())
        })
    }
}

fn get_visited_trees_path(
    config_directory: &ConfigDirectory,
    session: Option<&SessionId>,
) -> PathBuf {
    let name = session.map_or("no session", SessionId::as_str);
    config_directory
        .get_data_directory()
        .join("trails")
        .join(name)
}

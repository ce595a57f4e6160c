//! The other tools whose stores can be imported, and the locations of their files.

use std::path::{Path, PathBuf};

use crate::project::Project;

/// A tool whose store can be imported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum ExternalTool {
    VibeHarness,
    Clauxton,
    TaskMaster,
}

impl ExternalTool {
    pub(crate) const ALL: [Self; 3] = [Self::VibeHarness, Self::Clauxton, Self::TaskMaster];

    /// Returns the name of the tool's directory in a project.
    pub(crate) fn get_directory_name(self) -> &'static str {
        match self {
            Self::VibeHarness => "vibe-harness",
            Self::Clauxton => ".clauxton",
            Self::TaskMaster => ".taskmaster",
        }
    }

    /// Returns the files that contain the tool's tasks and notes, relative to its directory.
    pub(super) fn get_data_files(self) -> &'static [&'static str] {
        match self {
            Self::VibeHarness => &["kanban.json", "decisions.json"],
            Self::Clauxton => &["tasks.yml", "knowledge-base.yml"],
            Self::TaskMaster => &["tasks/tasks.json"],
        }
    }

    pub(super) fn has_data_in(self, directory: &Path) -> bool {
        let files = self.get_data_files();
        files.iter().any(|name| directory.join(name).is_file())
    }

    pub(super) fn get_manifest_path(self, project: &Project) -> PathBuf {
        let name = self.get_directory_name().trim_start_matches('.');
        project
            .get_data_directory()
            .join(format!("imported/{name}.json"))
    }
}

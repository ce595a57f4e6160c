//! The directories in which the client looks for skills.

use std::path::{Path, PathBuf};

use super::ConfigDirectory;

/// The file that makes a directory a skill.
pub(crate) const SKILL_FILE_NAME: &str = "SKILL.md";

/// Returns the directory of the skills that the user has in every project.
pub(crate) fn get_user_skills_directory(config_directory: &ConfigDirectory) -> PathBuf {
    config_directory.as_path().join("skills")
}

/// Returns the skills directory of the project at `root`.
pub(crate) fn get_project_skills_directory(root: &Path) -> PathBuf {
    root.join(".claude").join("skills")
}

/// Returns the file of the slash command that a skill named `name` in `directory` would shadow.
pub(crate) fn get_command_file(directory: &Path, name: &str) -> PathBuf {
    directory
        .with_file_name("commands")
        .join(format!("{name}.md"))
}

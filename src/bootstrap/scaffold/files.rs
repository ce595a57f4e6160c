//! The documents that a project starts with.

use std::path::Path;

use anyhow::Result;

use super::intent;
use crate::bootstrap::ProjectOrigin;
use crate::claude::ConfigDirectory;
use crate::project::PHASE_FILE;
use crate::setup::init::{self, StarterFile};
use crate::setup::install::WriteMode;
use crate::setup::skills::{self, Skill};
use crate::util::{files, paths, text};

/// The files to create if missing, by path relative to the project's root.
pub(crate) struct Scaffold(Vec<(&'static str, String)>);

impl Scaffold {
    pub(crate) fn new(name: &str, origin: &ProjectOrigin) -> Result<Self> {
        let name = escape_markdown(name);
        let documents = [
            ("CLAUDE.md", include_str!("templates/rules.md")),
            ("README.md", include_str!("templates/readme.md")),
            (intent::INTENT_FILE, include_str!("templates/intent.md")),
            (".gitignore", include_str!("templates/ignore.txt")),
            ("data_lake/README.md", include_str!("templates/lake.md")),
            // This applies even if the project has its own .gitignore.
            ("scratch/.gitignore", "*\n"),
        ];
        let documents = documents
            .map(|(path, text)| (path, text::render_template(text, &[("{{name}}", &name)])));
        Ok(Self(documents.into()).with_file(ProjectOrigin::FILE, origin.to_text()?))
    }

    pub(super) fn new_empty() -> Self {
        Self(Vec::new())
    }

    /// Adds the file `path`, or replaces its text.
    #[must_use]
    pub(crate) fn with_file(mut self, path: &'static str, text: String) -> Self {
        self.0.retain(|(other, _)| *other != path);
        self.0.push((path, text));
        self
    }

    /// Appends `suffix` to the text of the file `path`.
    #[must_use]
    pub(crate) fn with_appended_text(mut self, path: &str, suffix: &str) -> Self {
        let file = self.0.iter_mut().find(|(other, _)| *other == path);
        file.expect("the scaffold has this file").1.push_str(suffix);
        self
    }

    /// Writes the scaffold's files, the phase file and the config to `root`, where they are
    /// missing.
    pub(super) fn write_missing_files(
        &self,
        config_directory: &ConfigDirectory,
        root: &Path,
        mode: WriteMode,
    ) -> Result<Vec<StarterFile>> {
        let mut written = Vec::new();
        for (name, text) in &self.0 {
            let path = match *name {
                PHASE_FILE => init::resolve_phase_path(config_directory, root),
                _ => root.join(name),
            };
            let is_created = !paths::has_document(&path);
            if is_created && mode == WriteMode::Write {
                files::write_atomic(&path, text.as_bytes())?;
            }
            written.push(StarterFile { path, is_created });
        }
        let mut starter_files = init::write_starter_files(config_directory, root, mode)?;
        starter_files
            .retain(|starter_file| written.iter().all(|file| file.path != starter_file.path));
        written.extend(starter_files);
        Ok(written)
    }
}

/// Adds each of `requested_skills` that `root` lacks. Upgrades are left to `skills add`.
pub(super) fn add_skills(
    root: &Path,
    requested_skills: impl Iterator<Item = &'static Skill>,
    mode: WriteMode,
) -> Result<Vec<StarterFile>> {
    let directory = skills::SkillDirectory::from_project_root(root);
    let add_if_missing = |skill| {
        let path = directory.get_skill_path(skill);
        let is_created = directory.read_state(skill)? == skills::SkillState::Absent;
        if is_created && mode == WriteMode::Write {
            directory.add_skill(skill)?;
        }
        Ok(StarterFile { path, is_created })
    };
    requested_skills.map(add_if_missing).collect()
}

/// Returns `input` on one line, escaped so that Markdown renders it literally.
pub(crate) fn escape_markdown(input: &str) -> String {
    let mut escaped = String::new();
    for character in text::to_single_line(input).chars() {
        if r"\`*_[]<>#|~&$!@".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_markup_in_name() {
        assert_eq!(escape_markdown("<b>[x](y)\n# z"), r"\<b\>\[x\](y) \# z");
    }
}

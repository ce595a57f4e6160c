//! The agent's skills. Their text is in `skills/` and is embedded in the executable.

mod directory;
mod manifest;

use anyhow::{Context, Result};

pub(crate) use directory::{SkillDirectory, SkillState};

use crate::claude::skills::SKILL_FILE_NAME;

#[derive(Debug)]
pub struct Skill {
    pub name: &'static str,
    /// Whether `install` adds the skill. The others are optional, per project.
    pub is_main: bool,
    /// Each file's path in the skill's directory, and its text.
    pub files: &'static [(&'static str, &'static str)],
}

macro_rules! skills {
    ($($is_main:literal $name:literal [$($reference:literal),*],)*) => {
        &[$(Skill {
            name: $name,
            is_main: $is_main,
            files: &[
                (SKILL_FILE_NAME, include_str!(concat!("../../../skills/", $name, "/SKILL.md"))),
                $((
                    concat!("references/", $reference),
                    include_str!(concat!("../../../skills/", $name, "/references/", $reference)),
                ),)*
            ],
        },)*]
    };
}

pub static ALL_SKILLS: &[Skill] = skills![
    true "vh-board" ["tasks.md", "phases.md"],
    true "ss" [],
    true "qq" [],
    true "cc" ["deployment.md"],
    true "vh-planning" ["stages.md"],
    true "vh-design" ["checklist.md", "page.html"],
    true "vh-review" ["weekly.md", "review.json"],
    false "vh-split" ["children.md"],
    false "vh-queue" [],
    false "vh-onboarding" ["survey.md"],
    false "vh-research" ["question.md", "notes.md", "literature.md"],
    false "vh-replication" ["findings.md"],
    false "vh-loop" ["round.md"],
    false "vh-schedule" [],
    false "vh-stop" [],
    false "vh-writing" [],
];

/// Returns the skills that `install` adds.
pub(crate) fn iter_main_skills() -> impl Iterator<Item = &'static Skill> {
    ALL_SKILLS.iter().filter(|skill| skill.is_main)
}

/// Returns the skills that `new` adds.
pub(crate) fn iter_project_skills() -> impl Iterator<Item = &'static Skill> {
    ALL_SKILLS.iter().filter(|skill| !skill.is_main)
}

/// Returns the skill named `input`, ignoring case, with or without the `vh-` prefix.
pub(crate) fn find_skill(input: &str) -> Result<&'static Skill> {
    let name = input.trim().trim_matches('/').to_lowercase();
    let is_match =
        |skill: &&Skill| skill.name == name || skill.name.strip_prefix("vh-") == Some(&name);
    let not_found_message =
        || format!("there is no skill {input:?}; `vibe-hooks skills list` names them");
    ALL_SKILLS
        .iter()
        .find(is_match)
        .with_context(not_found_message)
}

impl Skill {
    /// Returns the first sentence of the skill's description.
    pub fn get_summary(&self) -> &'static str {
        let description = self
            .get_front_matter_value("description")
            .unwrap_or_default();
        let first = description.split(". ").next().unwrap_or(description);
        first.trim_end_matches('.')
    }

    /// Returns `true` if only the user can invoke the skill.
    pub fn is_user_only(&self) -> bool {
        self.get_front_matter_value("disable-model-invocation") == Some("true")
    }

    /// Returns the value of `key`. The front matter of built-in skills has one plain value per
    /// line.
    fn get_front_matter_value(&self, key: &str) -> Option<&'static str> {
        let lines = self.get_file_text(SKILL_FILE_NAME)?.lines().skip(1);
        lines
            .take_while(|line| *line != "---")
            .find_map(|line| line.strip_prefix(key)?.strip_prefix(": "))
    }

    fn get_file_text(&self, path: &str) -> Option<&'static str> {
        let file = self.files.iter().find(|(file_path, _)| *file_path == path);
        file.map(|(_, text)| *text)
    }
}

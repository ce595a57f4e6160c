//! The stages of planning, in order.

use anyhow::{Result, bail};

pub(super) struct PlanningStage {
    pub name: &'static str,
    /// The file name of a new document. Any name that starts with the same number is accepted.
    file: &'static str,
    /// The headings that the document must have.
    pub sections: &'static [&'static str],
    /// The length limit, which keeps the document short enough to read before approval.
    pub max_words: Option<usize>,
    pub is_optional: bool,
}

pub(super) const STAGES: [PlanningStage; 6] = [
    PlanningStage {
        name: "north-star",
        file: "01_north_star.md",
        sections: &["Purpose", "Not for", "Principles", "Open questions"],
        max_words: Some(1000),
        is_optional: false,
    },
    PlanningStage {
        name: "requirements",
        file: "02_requirements.md",
        sections: &["Must", "Should", "Could", "Left out"],
        max_words: Some(1500),
        is_optional: false,
    },
    PlanningStage {
        name: "stories",
        file: "03_stories.md",
        sections: &[],
        max_words: Some(1500),
        is_optional: true,
    },
    PlanningStage {
        name: "screens",
        file: "04_screens.html",
        sections: &[],
        max_words: None,
        is_optional: true,
    },
    PlanningStage {
        name: "technology",
        file: "05_technology.md",
        sections: &["Choices", "Open questions"],
        max_words: None,
        is_optional: false,
    },
    PlanningStage {
        name: "kickoff",
        file: "06_kickoff.md",
        sections: &["Phases", "Do not touch", "Tasks"],
        max_words: None,
        is_optional: false,
    },
];

impl PlanningStage {
    /// Returns this stage's document among `file_names`, or else the name for a new document.
    pub(super) fn select_file<'a>(&self, file_names: &'a [String]) -> Result<&'a str> {
        let number = self.file.split('_').next();
        let has_stage_number = |name: &&String| name.split(['_', '-', ' ', '.']).next() == number;
        match file_names
            .iter()
            .filter(has_stage_number)
            .collect::<Vec<_>>()[..]
        {
            [] => Ok(self.file),
            [only] => Ok(only),
            [first, second, ..] => bail!(
                "both {first} and {second} could be the {} stage; rename one",
                self.name
            ),
        }
    }
}

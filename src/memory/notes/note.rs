//! A note's front matter. The field names are the stored keys and the JSON names.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::memory::records::values::parse_keyword;
use crate::memory::records::{FrontMatterValues, RecordKind};
use crate::util::time::{DateTime, Utc, parse_timestamp};

/// The section headings of a note's file. The note's text precedes them.
pub(crate) const WHY_SECTION: &str = "Why";
pub(crate) const REVISIT_SECTION: &str = "Revisit when";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Note {
    pub id: String,
    pub title: String,
    pub kind: NoteKind,
    pub tags: Vec<String>,
    /// The paths, directories and globs whose first edit in a session displays this note.
    pub files: Vec<String>,

    /// Links, stored on this side only.
    pub supersedes: Vec<String>,
    pub related: Vec<String>,
    pub tasks: Vec<String>,
    pub phase: Option<String>,
    /// The commits whose review produced this note.
    pub reviews: Vec<String>,
    pub sessions: Vec<String>,
    pub aliases: Vec<String>,

    pub created_by: Option<String>,
    pub created_at: Option<DateTime<Utc>>,
    pub updated_at: Option<DateTime<Utc>>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum NoteKind {
    Architecture,
    Constraint,
    #[default]
    Decision,
    Pattern,
    Convention,
}

impl RecordKind for Note {
    const NOUN: &str = "note";
    const DIRECTORY: &str = "notes";
    const VERSION: u32 = 1;
    const HAS_ARCHIVE: bool = false;

    fn from_front_matter(id: String, values: &FrontMatterValues) -> Result<Self> {
        Ok(Self {
            id,
            title: values
                .get_text("title")?
                .context("the note has no `title`")?,
            kind: values
                .get_parsed("kind", parse_keyword)?
                .unwrap_or_default(),
            tags: values.get_list("tags")?,
            files: values.get_list("files")?,
            supersedes: values.get_list("supersedes")?,
            related: values.get_list("related")?,
            tasks: values.get_list("tasks")?,
            phase: values.get_text("phase")?,
            reviews: values.get_list("reviews")?,
            sessions: values.get_list("sessions")?,
            aliases: values.get_list("aliases")?,
            created_by: values.get_text("created_by")?,
            created_at: values.get_parsed("created_at", parse_timestamp)?,
            updated_at: values.get_parsed("updated_at", parse_timestamp)?,
        })
    }

    fn id(&self) -> &str {
        &self.id
    }

    fn aliases(&self) -> &[String] {
        &self.aliases
    }

    fn updated_at(&self) -> Option<DateTime<Utc>> {
        self.updated_at
    }
}

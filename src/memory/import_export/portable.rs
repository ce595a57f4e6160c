//! The representation of tasks and notes in import and export formats.

use crate::memory::notes::{Note, REVISIT_SECTION, WHY_SECTION};
use crate::memory::records::{RecordKind, values};
use crate::memory::tasks::{self, REPORT_SECTION, Task, TaskId};
use crate::util::text;

/// The properties of a record kind that an import needs.
pub(super) trait PortableRecord: RecordKind + Default + PartialEq + Send + Sync {
    /// The keys that map to parts of the body, each with its section. `None` is the introduction.
    const PARTS: &[(&str, Option<&str>)];
    /// Other tools' names for native keys.
    const SYNONYMS: &[(&str, &str)];

    fn title(&self) -> &str;
    fn set_title(&mut self, title: String);
    fn set_id(&mut self, id: String);
    fn add_alias(&mut self, alias: String);
    fn can_be_archived(&self) -> bool;
    fn normalize_lists(&mut self);
    /// Returns the record's lists of links, each with its key and the noun of the target kind.
    fn get_links_mut(&mut self) -> Vec<(&'static str, &'static str, &mut Vec<String>)>;

    /// Returns `input_key` normalized, or the native key if it is one of [`Self::SYNONYMS`].
    fn resolve_key(input_key: &str) -> String {
        let key = values::normalize_key(input_key);
        match Self::SYNONYMS.iter().find(|(synonym, _)| *synonym == key) {
            Some((_, native_key)) => (*native_key).to_owned(),
            None => key,
        }
    }
}

impl PortableRecord for Task {
    const PARTS: &[(&str, Option<&str>)] =
        &[("description", None), ("report", Some(REPORT_SECTION))];
    const SYNONYMS: &[(&str, &str)] = &[
        ("name", "title"),
        ("details", "report"),
        ("dependencies", "depends_on"),
        ("target_date", "due"),
        ("due_date", "due"),
        ("files_to_edit", "files"),
        ("related_kb", "notes"),
        ("kb_refs", "notes"),
        ("estimate", "estimated_hours"),
    ];

    fn title(&self) -> &str {
        &self.title
    }

    fn set_title(&mut self, title: String) {
        self.title = title;
    }

    fn set_id(&mut self, id: String) {
        self.id = TaskId::new(id);
    }

    fn add_alias(&mut self, alias: String) {
        self.aliases.push(alias);
    }

    fn can_be_archived(&self) -> bool {
        self.is_done()
    }

    fn normalize_lists(&mut self) {
        normalize_tags_and_files(&mut self.tags, &mut self.files);
    }

    fn get_links_mut(&mut self) -> Vec<(&'static str, &'static str, &mut Vec<String>)> {
        vec![
            ("depends_on", Task::NOUN, &mut self.depends_on),
            ("related", Task::NOUN, &mut self.related),
            ("notes", Note::NOUN, &mut self.notes),
        ]
    }
}

impl PortableRecord for Note {
    const PARTS: &[(&str, Option<&str>)] = &[
        ("text", None),
        ("why", Some(WHY_SECTION)),
        ("revisit", Some(REVISIT_SECTION)),
    ];
    const SYNONYMS: &[(&str, &str)] = &[
        ("content", "text"),
        ("category", "kind"),
        ("author", "created_by"),
        ("task_id", "tasks"),
    ];

    fn title(&self) -> &str {
        &self.title
    }

    fn set_title(&mut self, title: String) {
        self.title = title;
    }

    fn set_id(&mut self, id: String) {
        self.id = id;
    }

    fn add_alias(&mut self, alias: String) {
        self.aliases.push(alias);
    }

    fn can_be_archived(&self) -> bool {
        false
    }

    fn normalize_lists(&mut self) {
        normalize_tags_and_files(&mut self.tags, &mut self.files);
    }

    fn get_links_mut(&mut self) -> Vec<(&'static str, &'static str, &mut Vec<String>)> {
        vec![
            ("supersedes", Note::NOUN, &mut self.supersedes),
            ("related", Note::NOUN, &mut self.related),
            ("tasks", Task::NOUN, &mut self.tasks),
        ]
    }
}

fn normalize_tags_and_files(tags: &mut Vec<String>, files: &mut Vec<String>) {
    for tag in tags.iter_mut() {
        *tag = text::to_single_line(tag).to_lowercase();
    }
    for file in files.iter_mut() {
        *file = tasks::normalize_pattern(file);
    }
    values::remove_duplicates(tags);
    values::remove_duplicates(files);
}

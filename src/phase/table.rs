//! Parses the locks and allowed paths in the rows of a table.

use super::label::{self, SectionTopic};
use super::tokens::{self, TokenKind};
use super::{LockEffect, list, modality, vocabulary as words};

/// The titles of a column of paths, without a plural `s`.
#[rustfmt::skip]
const PATH_COLUMN_TITLES: &[&str] = &[
    "path", "file", "folder", "directory", "pattern", "glob", "location",
];

/// The topic of a column's header, and its cell in the current row.
type Column<'a> = (Option<SectionTopic>, &'a str);

/// The column roles of a table, as parsed from its header.
#[derive(Default)]
pub(super) struct TableColumns {
    topics: Vec<Option<SectionTopic>>,
    /// The index of the column titled "Path" or similar.
    path_column: Option<usize>,
}

impl TableColumns {
    pub(crate) fn new(header: &[String]) -> Self {
        let is_path_column = |cell: &String| {
            let title = cell.to_lowercase();
            let first = title
                .split(|character: char| !character.is_alphabetic())
                .next()
                .unwrap_or_default();
            PATH_COLUMN_TITLES.contains(&first.trim_end_matches('s'))
        };
        let topics: Vec<_> = header
            .iter()
            .map(|cell| label::classify_label(cell))
            .collect();
        // After a column of subjects, a bare "Forbidden" may head their imports, calls or routes.
        let has_list_columns = matches!(
            topics.first(),
            Some(Some(SectionTopic::Allowed | SectionTopic::Forbidden))
        );
        let is_applicable =
            |topic: &SectionTopic| has_list_columns || *topic != SectionTopic::Forbidden;
        Self {
            topics: topics
                .into_iter()
                .map(|topic| topic.filter(is_applicable))
                .collect(),
            path_column: header.iter().position(is_path_column),
        }
    }

    /// Returns the cells of `row` that name a target, each with the list that it belongs to.
    pub(crate) fn extract_entries<'a>(
        &self,
        row: &'a [String],
        section: SectionTopic,
    ) -> Vec<(SectionTopic, &'a str)> {
        let cells = row.iter().map(|cell| cell.trim());
        let columns: Vec<Column> = self.topics.iter().copied().zip(cells).collect();
        if self.topics.contains(&Some(SectionTopic::Forbidden)) {
            return columns
                .into_iter()
                .filter_map(|column| classify_beside_forbidden(column, section))
                .collect();
        }
        let boolean_topic = columns.iter().copied().find_map(classify_boolean_cell);
        if boolean_topic.is_none() && self.has_list_per_column() {
            return columns.into_iter().filter_map(classify_list_cell).collect();
        }
        let Some(subject_index) = self.find_subject_index(row, &columns) else {
            return Vec::new();
        };
        let status = row
            .iter()
            .enumerate()
            .filter(|(index, _)| *index != subject_index)
            .find_map(|(_, cell)| classify_status_cell(cell, section));
        let topic = boolean_topic.or(status).unwrap_or(section);
        let cell = row.get(subject_index).map_or("", |cell| cell.trim());
        if topic.is_target_list()
            && (topic == section || tokens::has_path(&tokens::tokenize_text(cell)))
        {
            vec![(topic, cell)]
        } else {
            Vec::new()
        }
    }

    /// Whether each column is a list of its own, as in "Editable | Do not touch".
    fn has_list_per_column(&self) -> bool {
        self.path_column
            .is_none_or(|index| self.topics[index].is_some())
            && self.topics.iter().flatten().any(|topic| topic.is_lock())
    }

    /// Returns the index of the cell that the other cells of `row` are about.
    fn find_subject_index(&self, row: &[String], columns: &[Column]) -> Option<usize> {
        let is_path_cell = |(topic, cell): &Column| {
            topic.is_none()
                && tokens::starts_with_kind(&tokens::tokenize_text(cell), TokenKind::Path)
        };
        self.path_column
            .or_else(|| columns.iter().position(is_path_cell))
            .or_else(|| {
                row.iter()
                    .position(|cell| cell.contains(char::is_alphabetic))
            })
    }
}

/// Assigns a cell to the list that its column's header names.
fn classify_list_cell((topic, cell): Column<'_>) -> Option<(SectionTopic, &str)> {
    let topic = topic?;
    topic.is_target_list().then_some((topic, cell))
}

/// Assigns a cell of a table that has a "Forbidden" column to a list.
fn classify_beside_forbidden(
    column: Column<'_>,
    section: SectionTopic,
) -> Option<(SectionTopic, &str)> {
    match column {
        (Some(SectionTopic::Forbidden), cell) if section.is_lock() => Some((section, cell)),
        (Some(SectionTopic::Forbidden), cell) => {
            is_about_files(cell).then_some((SectionTopic::Lock(LockEffect::Deny), cell))
        }
        _ => classify_list_cell(column),
    }
}

/// Returns the list to which a yes or no under "Locked" or "Editable" assigns its row.
fn classify_boolean_cell((topic, cell): Column<'_>) -> Option<SectionTopic> {
    match (topic?, parse_yes_no(cell)?) {
        // This symbol prohibits, regardless of the column's title.
        (lock @ SectionTopic::Lock(_), is_yes) if is_yes || cell.starts_with('🚫') => Some(lock),
        (SectionTopic::Allowed, false) => Some(SectionTopic::Lock(LockEffect::Deny)),
        (SectionTopic::Lock(_), false) | (SectionTopic::Allowed, true) => {
            Some(SectionTopic::Allowed)
        }
        _ => None,
    }
}

/// Whether a cell under "Forbidden" is about files, unlike "`ui/` importing `db/`".
fn is_about_files(cell: &str) -> bool {
    let tokens = tokens::tokenize_text(cell);
    let mut paths = tokens.iter().map(|token| token.kind == TokenKind::Path);
    list::is_bare_path(&tokens) || paths.next() == Some(true) && !paths.any(|is_path| is_path)
}

/// Returns the list to which a `cell` such as "Do not touch" or "Editable" assigns its row.
fn classify_status_cell(cell: &str, section: SectionTopic) -> Option<SectionTopic> {
    let tokens = tokens::tokenize_text(cell);
    let first = tokens.iter().find(|token| token.kind == TokenKind::Word)?;
    match label::classify_label(cell)? {
        topic @ SectionTopic::Lock(_) => {
            // "Do not change the signature" covers only a part of the file.
            let object = modality::find_prohibition(&tokens).and_then(|index| tokens.get(index));
            let has_object = object.is_some_and(|token| {
                token.kind == TokenKind::Path
                    || token.is_word_matching(words::is_determiner)
                    || token.kind == TokenKind::Code
            });
            (!has_object && !matches!(section, SectionTopic::Lock(_))).then_some(topic)
        }
        SectionTopic::Allowed
            if section != SectionTopic::OnlyAllowed
                && !tokens::has_path(&tokens)
                && (tokens.len() == 1 || first.is_word_matching(words::is_permitted)) =>
        {
            Some(SectionTopic::Allowed)
        }
        _ => None,
    }
}

fn parse_yes_no(cell: &str) -> Option<bool> {
    match cell.to_lowercase().trim_matches(['.', ' ', '\u{fe0f}']) {
        "yes" | "y" | "✅" | "✓" | "✔" | "true" => Some(true),
        "no" | "n" | "never" | "❌" | "✗" | "🚫" | "false" => Some(false),
        _ => None,
    }
}

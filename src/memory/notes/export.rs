//! Exports notes as documentation: one page per kind, and one ADR per decision.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::{Note, NoteDetail, NoteFilter, NoteKind, NoteStore, REVISIT_SECTION, WHY_SECTION};
use crate::memory::records::{AccessMode, RecordSet, Transaction};
use crate::redact::Redactor;
use crate::util::files;

/// The last line of every exported page, which identifies the files that a later export may
/// replace.
const EXPORT_MARKER: &str =
    "<!-- Written by `vibe-hooks note export`. Edit the note, not this page. -->\n";
const DECISIONS_DIRECTORY: &str = "decisions";
const MAX_PAGE_BYTES: u64 = 64 << 20;

impl NoteStore<'_> {
    /// Writes the pages under `output_directory` as one undo step, and returns their paths.
    /// Obsolete pages of a previous export are removed; other files are never modified. `authorize`
    /// can reject each page.
    pub(crate) fn export_pages(
        &self,
        output_directory: &Path,
        kind: Option<NoteKind>,
        mut authorize: impl FnMut(&Path) -> Result<()>,
    ) -> Result<Vec<PathBuf>> {
        let mut transaction = Transaction::begin(self.project)?;
        let record_set = RecordSet::<Note>::load_unarchived(self.project, AccessMode::ReadWrite)?;
        if let Some(problem) = record_set.problems.first() {
            bail!(
                "nothing was exported, as a note would be missing: {}",
                problem.message
            );
        }
        let filter = NoteFilter {
            kind,
            all: true,
            ..NoteFilter::default()
        };
        let views = self.list_notes(&filter)?.value.into_iter();
        let mut notes: Vec<_> = views
            .map(|view| self.read_detail(view))
            .collect::<Result<_>>()?;
        let redactor = transaction.get_redactor()?;
        for detail in &mut notes {
            redact_detail(redactor, detail);
        }
        let pages = render_pages(output_directory, &notes);

        let directories = [
            output_directory.to_owned(),
            output_directory.join(DECISIONS_DIRECTORY),
        ];
        let existing = directories
            .iter()
            .flat_map(fs::read_dir)
            .flatten()
            .flatten();
        for path in existing.map(|entry| entry.path()) {
            let is_exported_page = || {
                let text = files::read_text(&path, MAX_PAGE_BYTES).ok().flatten();
                text.is_some_and(|text| text.trim_end().ends_with(EXPORT_MARKER.trim_end()))
            };
            let is_in_export_scope = kind
                .is_none_or(|kind| kind == NoteKind::Decision && path.starts_with(&directories[1]));
            if pages.contains_key(&path) {
                ensure!(
                    is_exported_page(),
                    "{} is not an exported page; export to another directory",
                    path.display()
                );
            } else if is_in_export_scope
                && path.extension().is_some_and(|extension| extension == "md")
                && is_exported_page()
            {
                authorize(&path)?;
                transaction.remove_file(&path)?;
            }
        }
        for (path, text) in &pages {
            authorize(path)?;
            transaction.write_file(path, format!("{text}{EXPORT_MARKER}"))?;
        }
        transaction.commit("export notes", self.now)?;
        Ok(pages.into_keys().collect())
    }
}

/// Redacts the fields of `detail` before escaping or a file name alters the secrets in them.
fn redact_detail(redactor: &Redactor, detail: &mut NoteDetail) {
    let note = &mut detail.view.note;
    let texts = [
        &mut note.title,
        &mut detail.text,
        &mut detail.why,
        &mut detail.revisit,
        &mut detail.sections,
    ];
    for text in texts
        .into_iter()
        .chain(&mut note.tags)
        .chain(&mut note.files)
    {
        *text = redactor.redact_string(text);
    }
}

fn render_pages(output_directory: &Path, notes: &[NoteDetail]) -> BTreeMap<PathBuf, String> {
    let (decisions, others): (Vec<_>, Vec<_>) = notes
        .iter()
        .partition(|detail| detail.view.note.kind == NoteKind::Decision);
    let mut pages = BTreeMap::new();
    for detail in others
        .iter()
        .filter(|detail| detail.view.superseded_by.is_empty())
    {
        let kind = detail.view.note.kind.to_string();
        let heading = || format!("# {}{}\n\n", kind[..1].to_uppercase(), &kind[1..]);
        let page = pages
            .entry(output_directory.join(format!("{kind}.md")))
            .or_insert_with(heading);
        page.push_str(&render_entry(detail));
    }
    let numbered = || (1..).zip(&decisions);
    let names = numbered().map(|(number, detail)| {
        let note = &detail.view.note;
        (
            note.id.as_str(),
            format!("{number:04}-{}.md", slugify_title(&note.title)),
        )
    });
    let names: HashMap<_, _> = names.collect();
    for (number, detail) in numbered() {
        let path = output_directory
            .join(DECISIONS_DIRECTORY)
            .join(&names[detail.view.note.id.as_str()]);
        pages.insert(path, render_adr(number, detail, &names));
    }
    pages
}

fn render_entry(detail: &NoteDetail) -> String {
    let note = &detail.view.note;
    [
        format_paragraph("", &format!("## {}", escape_markdown(&note.title))),
        format_paragraph("", &detail.text),
        format_paragraph(&format!("**{WHY_SECTION}:** "), &detail.why),
        format_paragraph(&format!("**{REVISIT_SECTION}:** "), &detail.revisit),
        format_paragraph("", &detail.sections),
        render_metadata(detail),
    ]
    .concat()
}

/// Renders an architecture decision record, in the customary order: status, context, decision.
fn render_adr(number: usize, detail: &NoteDetail, names: &HashMap<&str, String>) -> String {
    let note = &detail.view.note;
    let links = |ids: &[String]| {
        let link = |id: &String| match names.get(id.as_str()) {
            Some(name) => format!("[ADR {}]({name})", name.split('-').next().unwrap_or(name)),
            None => format!("note {}", escape_markdown(id)),
        };
        ids.iter().map(link).collect::<Vec<_>>().join(", ")
    };
    let status = match &detail.view.superseded_by[..] {
        [] => "Accepted".to_owned(),
        newer => format!("Superseded by {}", links(newer)),
    };
    let date = note.created_at.map(|time| time.date_naive().to_string());
    [
        format_paragraph(
            "",
            &format!("# ADR {number:04}: {}", escape_markdown(&note.title)),
        ),
        format_paragraph("Date: ", &date.unwrap_or_default()),
        format_paragraph("## Status\n\n", &status),
        format_paragraph("Supersedes ", &links(&note.supersedes)),
        format_paragraph("## Context\n\n", &detail.why),
        match detail.text.as_str() {
            "" => format_paragraph("## Decision\n\n", &escape_markdown(&note.title)),
            text => format_paragraph("## Decision\n\n", text),
        },
        format_paragraph(&format!("## {REVISIT_SECTION}\n\n"), &detail.revisit),
        format_paragraph("", &detail.sections),
        render_metadata(detail),
    ]
    .concat()
}

fn render_metadata(detail: &NoteDetail) -> String {
    let note = &detail.view.note;
    let id = std::slice::from_ref(&note.id);
    let lists = [
        ("Note", id),
        ("Tags", &note.tags),
        ("Files", &note.files),
        ("Tasks", &note.tasks),
        ("Phase", note.phase.as_slice()),
    ];
    let non_empty = lists.into_iter().filter(|(_, items)| !items.is_empty());
    let fields: Vec<_> = non_empty
        .map(|(name, items)| format!("{name}: {}", escape_markdown(&items.join(", "))))
        .collect();
    format_paragraph("", &fields.join(" · "))
}

/// Returns `prefix` and `text` as a paragraph, or an empty string if `text` is empty.
fn format_paragraph(prefix: &str, text: &str) -> String {
    match text {
        "" => String::new(),
        text => format!("{prefix}{text}\n\n"),
    }
}

/// Escapes `text`, so that titles, tags and paths are not interpreted as Markdown.
fn escape_markdown(text: &str) -> String {
    let escape = |c: char| {
        "\\`*[]<>&"
            .contains(c)
            .then_some('\\')
            .into_iter()
            .chain([c])
    };
    text.chars().flat_map(escape).collect()
}

fn slugify_title(title: &str) -> String {
    let title: String = title.to_lowercase().chars().take(60).collect();
    crate::util::text::slugify(&title)
}

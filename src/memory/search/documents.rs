//! Indexes the project's Markdown documents, with one passage per section.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::SystemTime;

use anyhow::Result;
use ignore::{WalkBuilder, WalkState};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::index::SourceWriter;
use super::{HitKind, Passage};
use crate::project::{DATA_DIRECTORY, Project};
use crate::util::files;

const MAX_DOCUMENT_BYTES: u64 = 8 << 20;
const MARKDOWN_EXTENSIONS: &[&str] = &["md", "markdown", "mdx"];

struct DocumentFile {
    /// Unlike the path that hits display, this is exact when the name is not UTF-8.
    file: PathBuf,
    fingerprint: Option<String>,
}

pub(super) fn index_documents(
    writer: &SourceWriter,
    project: &Project,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let documents = list_documents(project);
    let fingerprints = documents
        .iter()
        .map(|(path, document)| (path, document.fingerprint.as_ref()));
    writer.sync_origins(fingerprints, warnings, |path| {
        let text = files::read_text(&documents[path].file, MAX_DOCUMENT_BYTES)?;
        Ok(split_sections(path, &text.unwrap_or_default()))
    })
}

/// Returns the documents that git does not ignore, and those in `private/`, with their
/// fingerprints. Symlinks and nested checkouts are skipped, so nothing outside the project is read.
fn list_documents(project: &Project) -> BTreeMap<String, DocumentFile> {
    let now = SystemTime::now();
    let mut walk = WalkBuilder::new(project.root());
    let private = project.root().join("private");
    if private
        .symlink_metadata()
        .is_ok_and(|metadata| metadata.is_dir())
    {
        walk.add(private);
    }
    walk.hidden(false)
        .ignore(false)
        .require_git(false)
        .filter_entry(|entry| {
            let name = entry.file_name();
            match entry.file_type() {
                Some(kind) if kind.is_dir() => {
                    name != ".git" && name != DATA_DIRECTORY && !entry.path().join(".git").exists()
                }
                kind => kind.is_some_and(|kind| kind.is_file()) && is_markdown(name.as_ref()),
            }
        });
    let (sender, receiver) = mpsc::channel();
    walk.build_parallel().run(|| {
        Box::new(|entry| {
            if let Ok(entry) = entry
                && entry.file_type().is_some_and(|kind| kind.is_file())
                && let (Some(path), Ok(metadata)) =
                    (project.to_relative_path(entry.path()), entry.metadata())
            {
                let fingerprint =
                    files::compute_fingerprint(&metadata, now).map(|hash| hash.to_string());
                let file = entry.into_path();
                sender
                    .send((path, DocumentFile { file, fingerprint }))
                    .expect("the receiver outlives the walk");
            }
            WalkState::Continue
        })
    });
    receiver.try_iter().collect()
}

fn is_markdown(name: &Path) -> bool {
    let extension = name.extension().unwrap_or_default();
    MARKDOWN_EXTENSIONS
        .iter()
        .any(|candidate| extension.eq_ignore_ascii_case(candidate))
}

fn split_sections(path: &str, text: &str) -> Vec<Passage> {
    let mut headings = vec![(0, String::new())];
    let mut in_heading = false;
    for (event, range) in
        Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter()
    {
        match event {
            Event::Start(Tag::Heading { .. }) => {
                headings.push((range.start, String::new()));
                in_heading = true;
            }
            Event::End(TagEnd::Heading(_)) => in_heading = false,
            Event::Text(words) | Event::Code(words) if in_heading => {
                headings.last_mut().expect("a heading is open").1 += &words;
            }
            _ => {}
        }
    }
    let ends = headings
        .iter()
        .skip(1)
        .map(|(start, _)| *start)
        .chain([text.len()]);
    let mut passages = Vec::new();
    let mut line = 1;
    for ((start, heading), end) in headings.iter().zip(ends) {
        let body = &text[*start..end];
        if !body.trim().is_empty() {
            passages.push(Passage {
                kind: HitKind::Doc,
                locator: path.to_owned(),
                line: Some(line),
                display_name: if heading.is_empty() { path } else { heading }.to_owned(),
                time: 0,
                title: heading.clone(),
                labels: if passages.is_empty() { path } else { "" }.to_owned(),
                body: body.to_owned(),
            });
        }
        line += body.matches('\n').count() as u32;
    }
    passages
}

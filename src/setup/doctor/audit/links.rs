//! Finds broken links and section references in the project's Markdown.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Tag, TagEnd};
use regex::Regex;

use super::{AuditContext, AuditReport, FindingKind, LineIndex};
use crate::git::ignore::IgnoreMatcher;
use crate::project::DATA_DIRECTORY;
use crate::util::{markdown, paths, text};

/// `CLAUDE.md § "Testing"`, or the same without quotes up to the next punctuation mark.
static SECTION_REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let file = r"([A-Za-z0-9_./-]+\.(?:md|MD))";
    let name = r#"(?:["“]([^"”]{1,200})["”]|([^"“,.;:()|\n]{1,200}))"#;
    Regex::new(&format!("{file}[ ,]*§ *{name}")).expect("the pattern is valid")
});

static HTML_ANCHOR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?: id=| name=|\{#)["']?([^"' >}\n]+)"#).expect("the pattern is valid")
});

/// The link targets in a document.
struct DocumentOutline {
    anchors: HashSet<String>,
    headings: HashSet<Vec<String>>,
}

struct LinkChecker<'a> {
    context: &'a AuditContext<'a>,
    ignore: IgnoreMatcher,
    outlines: HashMap<String, Option<DocumentOutline>>,
}

pub(super) fn check_links(context: &AuditContext, audit: &mut AuditReport) -> Result<()> {
    let mut checker = LinkChecker {
        context,
        ignore: IgnoreMatcher::new(context.project.root(), context.project.checkout()),
        outlines: HashMap::new(),
    };
    // Task reports are historical, and their links are relative to the root.
    let is_document = |file: &&String| is_markdown(file) && !file.starts_with(DATA_DIRECTORY);
    for file in context.files.iter().filter(is_document) {
        match context.read_file(file) {
            Ok(text) => checker.check_document(file, &text, audit),
            Err(error) => audit.notes.push(format!("not audited: {error:#}")),
        }
    }
    Ok(())
}

impl LinkChecker<'_> {
    fn check_document(&mut self, file: &str, text: &str, audit: &mut AuditReport) {
        let lines = LineIndex::from_text(text);
        let format_location = |offset| format!("{file}:{}", lines.get_line_number(offset));
        // The text of the current block, and the block's start offset.
        let mut prose = String::new();
        let mut start = 0;
        let mut is_code = false;
        for (event, range) in markdown::create_parser(text).into_offset_iter() {
            match event {
                Event::Start(
                    Tag::Link {
                        link_type,
                        dest_url,
                        ..
                    }
                    | Tag::Image {
                        link_type,
                        dest_url,
                        ..
                    },
                ) if link_type != LinkType::Email => {
                    self.check_link(file, &dest_url, &format_location(range.start), audit);
                }
                Event::Start(Tag::CodeBlock(_)) => is_code = true,
                Event::End(TagEnd::CodeBlock) => is_code = false,
                // A reference wholly inside backticks is an example.
                Event::Code(code) if code.contains('§') => {}
                Event::Text(content) | Event::Code(content) if !is_code => {
                    if prose.is_empty() {
                        start = range.start;
                    }
                    prose.push_str(&content);
                }
                Event::SoftBreak | Event::HardBreak => prose.push(' '),
                Event::End(
                    TagEnd::Paragraph | TagEnd::Item | TagEnd::TableCell | TagEnd::Heading(_),
                ) => self.check_section_references(
                    file,
                    &std::mem::take(&mut prose),
                    &format_location(start),
                    audit,
                ),
                _ => {}
            }
        }
    }

    fn check_link(&mut self, file: &str, url: &str, location: &str, audit: &mut AuditReport) {
        let (path, anchor) = url.split_once('#').unwrap_or((url, ""));
        let path = path.split('?').next().unwrap_or(path);
        let [path, anchor] =
            [path, anchor].map(|component| percent_decode_str(component).decode_utf8_lossy());
        // Site routes and template variables are not file paths.
        let is_route = path.starts_with('/') && !is_markdown(&path);
        if is_route || path.starts_with("//") || path.contains([':', '{', '$', '<']) {
            return;
        }
        let Some(target) = self.resolve_link(file, &path) else {
            return;
        };
        let url = text::truncate_with_ellipsis(url, 120);
        if !self.is_valid_target(&target) {
            let problem = format!("{location} links to {url}, which does not exist");
            audit.add_finding(
                FindingKind::DanglingLink,
                problem,
                "correct or remove the link",
            );
        } else if !is_builtin_anchor(&anchor)
            && let Some(outline) = self.load_outline(&target)
            && !outline.anchors.contains(&normalize_anchor(
                anchor.trim_start_matches("user-content-"),
            ))
        {
            let problem = format!("{location} links to {url}, but {target} has no such heading");
            let fix = "point the link at a heading that is there";
            audit.add_finding(FindingKind::DanglingSection, problem, fix);
        }
    }

    fn check_section_references(
        &mut self,
        file: &str,
        prose: &str,
        location: &str,
        audit: &mut AuditReport,
    ) {
        if !prose.contains('§') {
            return;
        }
        for captures in SECTION_REFERENCE.captures_iter(prose) {
            let (full_match, [path, name]) = captures.extract();
            let candidates = [self.resolve_link(file, path), self.resolve_link("", path)];
            let Some(target) = candidates
                .into_iter()
                .flatten()
                .find(|candidate| self.is_valid_target(candidate))
            else {
                let problem = format!("{location} refers to {path}, which does not exist");
                audit.add_finding(
                    FindingKind::DanglingLink,
                    problem,
                    "correct or remove the reference",
                );
                continue;
            };
            let expected = markdown::split_lowercase_words(name);
            let is_quoted = full_match.ends_with(['"', '”']);
            // Without quotes, the match may include words after the heading's name.
            let minimum_length = if is_quoted { expected.len() } else { 1 };
            let has_heading = |outline: &DocumentOutline| {
                expected.is_empty()
                    || (minimum_length..=expected.len())
                        .any(|length| outline.headings.contains(&expected[..length]))
            };
            if self
                .load_outline(&target)
                .is_some_and(|outline| !has_heading(outline))
            {
                let name = name.trim();
                let problem = format!("{location} refers to \"{name}\", no heading of {target}");
                let fix = "name a heading that is there, or bring that one back";
                audit.add_finding(FindingKind::DanglingSection, problem, fix);
            }
        }
    }

    /// Resolves the link `path` in `file` to a project path. Returns `None` if it is outside the
    /// project, as a forge's `../../issues` is.
    fn resolve_link(&self, file: &str, path: &str) -> Option<String> {
        let project = self.context.project;
        if path.is_empty() {
            return Some(file.to_owned());
        }
        let target = match path.strip_prefix('/') {
            Some(root_relative) => project
                .checkout()
                .map_or(project.root(), |checkout| &checkout.root)
                .join(root_relative),
            None => project.root().join(Path::new(file).with_file_name(path)),
        };
        project.to_relative_path(&paths::resolve_path(&target))
    }

    /// Returns `true` if `target` exists, is a page generated from a Markdown file, or is ignored
    /// by git and so absent from a clone.
    fn is_valid_target(&self, target: &str) -> bool {
        let stem = target.trim_suffix(".html");
        self.context.has_path(target)
            || self.context.has_path(&format!("{stem}.md"))
            || self.ignore.find_ignored_prefix(target, true).is_some()
    }

    fn load_outline(&mut self, file: &str) -> Option<&DocumentOutline> {
        let context = self.context;
        let read_outline = || {
            if !is_markdown(file) || !context.has_path(file) {
                return None;
            }
            let text = context.read_file(file).ok()?;
            Some(DocumentOutline::from_markdown(&text))
        };
        self.outlines
            .entry(file.to_owned())
            .or_insert_with(read_outline)
            .as_ref()
    }
}

impl DocumentOutline {
    fn from_markdown(text: &str) -> Self {
        let explicit_anchors = HTML_ANCHOR
            .captures_iter(text)
            .map(|captures| normalize_anchor(&captures[1]));
        let mut anchors = HashSet::from_iter(explicit_anchors);
        let mut headings = HashSet::new();
        let mut occurrence_counts = HashMap::new();
        for heading in markdown::extract_headings(text) {
            let anchor = normalize_anchor(&heading);
            let count: &mut usize = occurrence_counts.entry(anchor.clone()).or_default();
            anchors.insert(match *count {
                0 => anchor,
                count => normalize_anchor(&format!("{anchor}-{count}")),
            });
            *count += 1;
            // A reference may consist of a heading's number only, or omit the number or the last
            // words.
            let words =
                markdown::split_lowercase_words(&text::truncate_with_ellipsis(&heading, 200));
            let number_length = words
                .iter()
                .take_while(|word| word.parse::<u32>().is_ok())
                .count();
            for words in [&words[..], &words[number_length..]] {
                headings.extend((1..=words.len()).map(|end| words[..end].to_vec()));
            }
        }
        Self { anchors, headings }
    }
}

/// Reduces `text` to letters and digits, because forges and site generators differ in the
/// punctuation they keep.
fn normalize_anchor(text: &str) -> String {
    markdown::split_lowercase_words(text).concat()
}

/// Returns `true` if `anchor` refers to the top of the page or to a line of the file.
fn is_builtin_anchor(anchor: &str) -> bool {
    let line = anchor.strip_prefix('L');
    ["", "top", "readme"].contains(&anchor)
        || line
            .is_some_and(|digits| digits.starts_with(|character: char| character.is_ascii_digit()))
}

fn is_markdown(file: &str) -> bool {
    let extension = file
        .rsplit_once('.')
        .map(|(_, extension)| extension.to_lowercase());
    matches!(extension.as_deref(), Some("md" | "markdown"))
}

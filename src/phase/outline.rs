//! Flattens Markdown into a list of blocks, each with its line number and plain text.
//!
//! Code keeps its backticks, struck-out text and comments are dropped, and a link to a file becomes
//! that file's path. Asterisks and underscores that belong to a path are not treated as emphasis.

use std::ops::Range;

use anyhow::{Result, ensure};
use percent_encoding::percent_decode_str;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::MAX_NESTING_DEPTH;
use super::block::{Block, BlockKind, STRIKETHROUGH_MARKER, strip_bullet};

/// The languages of a code block whose lines may be paths.
#[rustfmt::skip]
const PLAIN_LANGUAGES: &[&str] = &[
    "text", "txt", "plain", "plaintext", "gitignore", "glob", "paths", "none",
];

pub(super) fn parse_blocks(text: &str) -> Result<Vec<Block>> {
    let (front_matter, body) = text.split_at(get_front_matter_length(text));
    let mut blocks = Vec::new();
    if !front_matter.is_empty() {
        // Keys and lists in YAML read like labels and lists in Markdown.
        let keys = front_matter.trim_end().trim_end_matches(['-', '.']);
        blocks = BlockParser::new(keys, 1).parse_events()?;
        blocks.retain(|block| !matches!(block.kind, BlockKind::Heading(_)));
        blocks.push(Block::new(BlockKind::ThematicBreak, 1, ""));
    }
    blocks.extend(BlockParser::new(body, 1 + front_matter.lines().count()).parse_events()?);
    Ok(blocks)
}

fn get_front_matter_length(text: &str) -> usize {
    let mut lines = text.split_inclusive('\n');
    let Some(first) = lines.next().filter(|line| line.trim_end() == "---") else {
        return 0;
    };
    let mut length = first.len();
    for line in lines.take_while(|line| !line.starts_with("##")) {
        length += line.len();
        if matches!(line.trim_end(), "---" | "...") {
            return length;
        }
    }
    0
}

struct BlockParser<'a> {
    source: &'a str,
    /// The last offset whose line number was computed, and that line number.
    line_cursor: (usize, usize),
    blocks: Vec<Block>,
    /// The lines of the block being read, and whether each is indented.
    lines: Vec<(Block, bool)>,
    /// The kind of block that the next text starts; `None` if it continues the last line.
    pending_kind: Option<BlockKind>,
    cells: Vec<String>,
    list_depth: usize,
    /// The start offset of the text of each open emphasis or link.
    span_starts: Vec<usize>,
    /// The number of open spans that hide their text.
    hidden_depth: usize,
}

impl<'a> BlockParser<'a> {
    fn new(source: &'a str, first_line: usize) -> Self {
        Self {
            source,
            line_cursor: (0, first_line),
            blocks: Vec::new(),
            lines: Vec::new(),
            pending_kind: None,
            cells: Vec::new(),
            list_depth: 0,
            span_starts: Vec::new(),
            hidden_depth: 0,
        }
    }

    fn parse_events(mut self) -> Result<Vec<Block>> {
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
        let mut nesting_depth = 0;
        let mut consumed_offset = 0;
        let mut links = Vec::new();
        let mut code_is_plain = None;
        for (event, range) in Parser::new_ext(self.source, options).into_offset_iter() {
            match &event {
                Event::Start(Tag::List(_) | Tag::BlockQuote(_)) => nesting_depth += 1,
                Event::End(TagEnd::List(_) | TagEnd::BlockQuote(_)) => nesting_depth -= 1,
                _ => {}
            }
            ensure!(
                nesting_depth <= MAX_NESTING_DEPTH,
                "line {} is nested more than {MAX_NESTING_DEPTH} deep",
                self.get_line_number(range.start)
            );
            let is_consumed = range.start < consumed_offset;
            match event {
                Event::Start(Tag::List(_)) => self.set_list_depth(self.list_depth + 1),
                Event::End(TagEnd::List(_)) => self.set_list_depth(self.list_depth - 1),
                Event::End(TagEnd::CodeBlock) => code_is_plain = None,
                _ if is_consumed => {}
                Event::Start(Tag::CodeBlock(kind)) => {
                    self.flush_lines();
                    code_is_plain = Some(is_plain_code_block(&kind));
                }
                Event::Text(text) => match code_is_plain {
                    Some(true) => self.add_lines(&BlockKind::Code, range.start, &text),
                    Some(false) => {}
                    None => self.append_text(&text, range.start),
                },
                Event::Code(code) => self.append_text(&format!("`{code}`"), range.start),
                Event::Start(Tag::HtmlBlock) => {
                    self.flush_lines();
                    consumed_offset = self.parse_html_block(range);
                }
                Event::InlineHtml(html) if is_lock_marker(&html, "BEGIN") => {
                    consumed_offset = self.parse_lock_block(range.end);
                }
                Event::InlineHtml(html) => self.handle_inline_html(&html, range.start),
                Event::Start(Tag::Link { dest_url, .. }) => {
                    links.push(dest_url);
                    self.open_span(range.start);
                }
                Event::End(TagEnd::Link) => self.close_link(&links.pop().unwrap_or("".into())),
                Event::Start(tag) => self.handle_start_tag(&tag, range),
                Event::End(tag) => self.handle_end_tag(tag, range),
                Event::SoftBreak | Event::HardBreak => {
                    self.pending_kind = Some(BlockKind::Text {
                        is_paragraph_start: false,
                    });
                }
                Event::Rule => {
                    self.flush_lines();
                    self.blocks
                        .push(Block::new(BlockKind::ThematicBreak, 0, ""));
                }
                _ => {}
            }
        }
        self.flush_lines();
        Ok(self.blocks)
    }

    fn set_list_depth(&mut self, list_depth: usize) {
        self.flush_lines();
        self.list_depth = list_depth;
        self.pending_kind = None;
    }

    fn handle_start_tag(&mut self, tag: &Tag, range: Range<usize>) {
        let depth = self.list_depth.saturating_sub(1);
        let kind = match tag {
            Tag::Heading { level, .. } => BlockKind::Heading(*level as usize),
            Tag::Item => BlockKind::Item {
                depth,
                is_checked: None,
            },
            Tag::Paragraph if matches!(self.pending_kind, Some(BlockKind::Item { .. })) => return,
            Tag::Paragraph if self.list_depth > 0 => BlockKind::ItemParagraph { depth },
            Tag::Paragraph | Tag::TableCell => BlockKind::Text {
                is_paragraph_start: true,
            },
            Tag::Strikethrough | Tag::Image { .. } => {
                self.append_text("", range.start);
                return self.hidden_depth += 1;
            }
            Tag::Emphasis | Tag::Strong => {
                self.append_text(
                    self.get_literal_marker(&range, *tag == Tag::Strong),
                    range.start,
                );
                return self.open_span(range.start);
            }
            _ => return,
        };
        self.flush_lines();
        self.pending_kind = Some(kind);
    }

    fn handle_end_tag(&mut self, tag: TagEnd, range: Range<usize>) {
        match tag {
            TagEnd::Strikethrough | TagEnd::Image => {
                self.hidden_depth = self.hidden_depth.saturating_sub(1)
            }
            TagEnd::Emphasis | TagEnd::Strong => {
                let marker = self.get_literal_marker(&range, tag == TagEnd::Strong);
                self.append_text(marker, range.end);
                if let (Some(start), Some((line, _))) =
                    (self.span_starts.pop(), self.lines.last_mut())
                    && marker.is_empty()
                    && start <= 8
                    && !line
                        .text
                        .get(..start)
                        .unwrap_or_default()
                        .contains(char::is_alphanumeric)
                {
                    line.bold_length = line.text.len();
                }
            }
            TagEnd::TableCell => {
                let cell = self.lines.drain(..).map(|(line, _)| line.text);
                self.cells.push(cell.collect());
            }
            TagEnd::TableHead | TagEnd::TableRow => {
                let cells = std::mem::take(&mut self.cells);
                let is_header = tag == TagEnd::TableHead;
                let line = self.get_line_number(range.start);
                self.blocks
                    .push(Block::new(BlockKind::Row { cells, is_header }, line, ""));
            }
            TagEnd::Heading(_) | TagEnd::Paragraph | TagEnd::Item => self.flush_lines(),
            _ => {}
        }
    }

    /// Returns the emphasis marker at `range` if it is part of a path, as in `__init__.py` or
    /// `a/**/b/**`. Otherwise returns an empty string.
    fn get_literal_marker(&self, range: &Range<usize>, is_strong: bool) -> &'a str {
        let before = &self.source[..range.start];
        let span = &self.source[range.clone()];
        let after = &self.source[range.end..];
        let inner = span.trim_matches(['*', '_']);
        let is_name =
            |character: char| character.is_ascii_alphanumeric() || matches!(character, '/' | '\\');
        let is_literal = before.ends_with(is_name)
            || after.trim_prefix('.').starts_with(is_name) && !inner.ends_with(':')
            || inner.starts_with(['/', '.']) && inner.ends_with(['/', '.'])
            || span.starts_with("__") && inner.bytes().all(|byte| byte.is_ascii_lowercase());
        if !is_literal {
            return "";
        }
        span.get(..1 + usize::from(is_strong)).unwrap_or_default()
    }

    fn open_span(&mut self, offset: usize) {
        self.append_text("", offset);
        self.span_starts
            .push(self.lines.last().map_or(0, |(line, _)| line.text.len()));
    }

    fn close_link(&mut self, destination: &str) {
        let (Some(start), Some((line, _))) = (self.span_starts.pop(), self.lines.last_mut()) else {
            return;
        };
        let is_file =
            !destination.is_empty() && !destination.contains(':') && !destination.starts_with('#');
        if is_file
            && self.hidden_depth == 0
            && line
                .text
                .get(start..)
                .is_some_and(|text| !text.contains('/'))
        {
            let path = percent_decode_str(destination.trim_start_matches("../"));
            let path = path.decode_utf8_lossy();
            let anchor = if path.contains('/') { "" } else { "./" };
            line.text
                .replace_range(start.., &format!("`{anchor}{path}`"));
        }
    }

    fn handle_inline_html(&mut self, html: &str, offset: usize) {
        match html.to_ascii_lowercase().trim_matches(['<', '>', ' ']) {
            "s" | "del" | "strike" => self.hidden_depth += 1,
            "/s" | "/del" | "/strike" => self.hidden_depth = self.hidden_depth.saturating_sub(1),
            "code" | "/code" => self.append_text("`", offset),
            "br" | "br/" | "br /" => self.append_text(", ", offset),
            "b" | "i" | "u" | "em" | "strong" => {}
            tag if tag.starts_with(['!', '/']) || tag.contains('=') => {}
            _ => self.append_text(html, offset),
        }
    }

    /// Reads raw HTML line by line, and returns the offset up to which the source has been read.
    fn parse_html_block(&mut self, range: Range<usize>) -> usize {
        let mut offset = range.start;
        let mut in_comment = false;
        for line in self.source[range.clone()].split_inclusive('\n') {
            if !in_comment && is_lock_marker(line, "BEGIN") {
                return self.parse_lock_block(
                    offset + line.find("-->").map_or(line.len(), |index| index + 3),
                );
            }
            in_comment |= line.contains("<!--");
            if !in_comment {
                let has_tag = |tag| line.contains(tag);
                let level = (1..=6).find(|level| line.contains(&format!("<h{level}")));
                let kind = match level {
                    Some(level) => BlockKind::Heading(level),
                    None if has_tag("<summary") => BlockKind::Heading(6),
                    None if has_tag("</details") => BlockKind::Heading(6),
                    None if has_tag("<li") => BlockKind::Item {
                        depth: 0,
                        is_checked: None,
                    },
                    None => BlockKind::Text {
                        is_paragraph_start: false,
                    },
                };
                let parts = line
                    .split('<')
                    .map(|part| part.split_once('>').map_or(part, |halves| halves.1));
                let text = if has_tag("</details") {
                    "Notes".to_owned()
                } else {
                    parts.collect()
                };
                self.add_lines(&kind, offset, &text);
            }
            in_comment &= !line.contains("-->");
            offset += line.len();
        }
        range.end
    }

    /// Parses a `SCOPE_LOCK` block as plain lines, and returns its end offset.
    fn parse_lock_block(&mut self, start: usize) -> usize {
        self.flush_lines();
        let rest = &self.source[start..];
        let mut offset = start;
        let mut in_comment = false;
        for line in rest.split_inclusive('\n') {
            let (pattern, comment) = line.split_at(line.find("<!--").unwrap_or(line.len()));
            // A block whose end marker is missing stops at the next section.
            if line.starts_with("## ") {
                break;
            }
            if !in_comment && !pattern.trim_start().starts_with("```") && !pattern.contains("~~") {
                self.add_lines(&BlockKind::Pattern, offset, pattern);
            }
            in_comment = (in_comment || !comment.is_empty()) && !line.contains("-->");
            offset += line.len();
            if is_lock_marker(comment, "END") {
                break;
            }
        }
        offset
    }

    fn add_lines(&mut self, kind: &BlockKind, offset: usize, text: &str) {
        for (line, text) in (self.get_line_number(offset)..).zip(text.lines().map(str::trim)) {
            let is_raw = matches!(kind, BlockKind::Code | BlockKind::Pattern);
            let text = if is_raw {
                strip_bullet(text).unwrap_or(text)
            } else {
                text
            };
            if !text.is_empty() && !(is_raw && (text.starts_with('#') || text.starts_with("//"))) {
                self.blocks
                    .push(Block::new(kind.clone(), line, text).with_typed_marker());
            }
        }
    }

    fn append_text(&mut self, text: &str, offset: usize) {
        if self.pending_kind.is_some() || self.lines.is_empty() {
            let kind = self.pending_kind.take().unwrap_or(BlockKind::Text {
                is_paragraph_start: true,
            });
            let before = self.source[..offset].trim_end_matches(['*', '_']);
            let block = Block::new(kind, self.get_line_number(offset), "");
            self.lines
                .push((block, self.list_depth > 0 && before.ends_with("  ")));
        }
        let Some((line, _)) = self.lines.last_mut() else {
            return;
        };
        if self.hidden_depth == 0 {
            line.text.push_str(text);
        } else if line.text.trim().is_empty() && !text.is_empty() {
            // The text after a struck-out entry is the reason for striking it out.
            line.text.push_str(STRIKETHROUGH_MARKER);
        }
    }

    fn flush_lines(&mut self) {
        self.hidden_depth = 0;
        self.span_starts.clear();
        let is_underlined = self.lines.len() > 1;
        let mut joined: Vec<Block> = Vec::new();
        for (mut line, is_indented) in self.lines.drain(..) {
            // A paragraph with a rule right below it was not meant as one long heading.
            if is_underlined && matches!(line.kind, BlockKind::Heading(_)) {
                line.kind = BlockKind::Text {
                    is_paragraph_start: true,
                };
            }
            match joined.last_mut() {
                Some(last) if last.is_continued_by(&line, is_indented) => {
                    last.text.push(' ');
                    last.text.push_str(&line.text);
                }
                _ => {
                    if is_indented && !joined.is_empty() {
                        line.kind = BlockKind::Item {
                            depth: self.list_depth,
                            is_checked: None,
                        };
                    }
                    joined.push(line);
                }
            }
        }
        self.blocks
            .extend(joined.into_iter().map(Block::with_typed_marker));
    }

    fn get_line_number(&mut self, offset: usize) -> usize {
        let (previous_offset, line) = self.line_cursor;
        let count_newlines = |range: Range<usize>| {
            self.source.as_bytes()[range]
                .iter()
                .filter(|byte| **byte == b'\n')
                .count()
        };
        let line = if offset >= previous_offset {
            line + count_newlines(previous_offset..offset)
        } else {
            line - count_newlines(offset..previous_offset)
        };
        self.line_cursor = (offset, line);
        line
    }
}

fn is_plain_code_block(code: &CodeBlockKind) -> bool {
    let CodeBlockKind::Fenced(language) = code else {
        return true;
    };
    let language = language.trim().to_ascii_lowercase();
    language.is_empty() || PLAIN_LANGUAGES.contains(&language.as_str())
}

fn is_lock_marker(html: &str, boundary: &str) -> bool {
    let comment = html
        .trim_start()
        .strip_prefix("<!--")
        .and_then(|rest| rest.split("-->").next());
    let marker = comment.unwrap_or_default().trim().to_ascii_uppercase();
    let marker = marker
        .replace([' ', '-', ':'], "_")
        .replace("START", "BEGIN");
    marker.strip_prefix("SCOPE_LOCK_") == Some(boundary)
}

//! Assigns each block to a section, and adds its content to the phase.
//!
//! Headings, bold labels, plain labels and bullets with children all open sections, ranked in that
//! order. A section with an unknown label, such as a team's name, inherits its parent's topic.

mod bullet;
mod content;
mod done_when;
mod entries;
mod paragraph;
mod section_start;

use anyhow::Result;

use super::block::{Block, BlockKind};
use super::label::{self, SectionTopic};
use super::line::LineContext;
use super::list::ListStyle;
use super::member::ListMember;
use super::table::TableColumns;
use super::tokens::{self, TokenKind};
use super::{DoneWhenItem, LockEffect, LockTarget, Phase};
use done_when::infer_phase_name;
use section_start::{get_heading_object, parse_labeled_line};

/// The ranks that follow the six heading levels.
const BOLD_LABEL_RANK: usize = 7;
const PLAIN_LABEL_RANK: usize = 8;
const BULLET_RANK: usize = 9;

#[derive(Clone)]
struct Section {
    rank: usize,
    topic: SectionTopic,
    /// The first entry that an exception in this section applies to.
    first_entry: usize,
    /// The directory that the paths in this section are relative to.
    directory: Option<String>,
    has_content: bool,
}

impl Section {
    fn new(rank: usize, topic: SectionTopic, first_entry: usize) -> Self {
        Self {
            rank,
            topic,
            first_entry,
            directory: None,
            has_content: false,
        }
    }
}

#[derive(Default)]
struct SectionParser {
    phase: Phase,
    open_sections: Vec<Section>,
    table: TableColumns,
    /// The targets that the file lists as allowed, which "everything else" excludes.
    allowed: Vec<LockTarget>,
    /// The indexes of the entries that mean "everything else".
    catch_all_indexes: Vec<usize>,
    only_allowed: Vec<ListMember>,
    only_allowed_line: Option<usize>,
    exception_count: usize,
    /// The item after `Done when:` on the same line. It is only an introduction if a list follows.
    inline_item: Option<DoneWhenItem>,
}

pub(super) fn parse_sections(blocks: &[Block]) -> Result<Phase> {
    let mut parser = SectionParser::default();
    for (index, block) in blocks.iter().enumerate() {
        parser.parse_block(block, &blocks[index + 1..]);
        parser.check_limits()?;
    }
    let inline_item = parser.inline_item.take();
    let mut phase = parser.into_phase()?;
    if phase.done_when.is_empty() {
        phase.done_when.extend(inline_item);
    }
    phase.name = phase.name.or_else(|| infer_phase_name(blocks));
    Ok(phase)
}

impl SectionParser {
    fn parse_block(&mut self, block: &Block, following: &[Block]) {
        let topic = self.get_current_topic();
        match &block.kind {
            BlockKind::ThematicBreak => self.close_sections(BOLD_LABEL_RANK),
            BlockKind::Heading(level) => self.parse_heading(block, *level),
            BlockKind::Text { is_paragraph_start } => {
                self.parse_text_line(block, *is_paragraph_start, following.first())
            }
            BlockKind::Item { depth, is_checked } => {
                self.parse_item(block, *depth, *is_checked, following)
            }
            BlockKind::ItemParagraph { depth } => {
                self.close_sections(BULLET_RANK + depth + 1);
                self.parse_prose(&block.text, block.line);
            }
            BlockKind::Row {
                cells,
                is_header: true,
            } => self.table = TableColumns::new(cells),
            BlockKind::Row { cells, .. } if topic != SectionTopic::Ignored => {
                for (cell_topic, cell) in self.table.extract_entries(cells, topic) {
                    self.parse_list_entry(cell, block.line, cell_topic);
                }
            }
            BlockKind::Code if topic.is_target_list() => {
                let tokens = tokens::tokenize_text(&block.text);
                if tokens::starts_with_kind(&tokens, TokenKind::Path) || tokens.len() == 1 {
                    self.parse_list_entry(&block.text, block.line, topic);
                }
            }
            BlockKind::Pattern => self.parse_list_entry(
                &block.text,
                block.line,
                SectionTopic::Lock(LockEffect::Deny),
            ),
            BlockKind::Row { .. } | BlockKind::Code => {}
        }
        if block.is_list_element() {
            for section in &mut self.open_sections {
                section.has_content = true;
            }
        }
    }

    fn parse_heading(&mut self, block: &Block, level: usize) {
        self.close_sections(level);
        let tokens = tokens::tokenize_text(&block.text);
        if let Some((topic, value)) = parse_labeled_line(&tokens, block.bold_length) {
            self.open_section(level, Some(topic));
            return self.parse_label_value(value, block.line);
        }
        let title = block.text.trim_end_matches(':');
        let topic = label::classify_label(title)
            .filter(|topic| level > 1 || *topic != SectionTopic::Ignored);
        let is_path = tokens::starts_with_kind(&tokens, TokenKind::Path);
        if tokens::has_path(&tokens) && (is_path || topic.is_some()) {
            // "## Do not touch `vendor/`", or a path as a heading with its reason below.
            let previous_count = self.phase.entries.len();
            let context = if is_path {
                LineContext::Entry(ListStyle::Bullet)
            } else {
                LineContext::Elsewhere
            };
            self.parse_section_line(title, block.line, self.get_current_topic(), context);
            if self.phase.entries.len() > previous_count {
                return self.open_section(level, Some(SectionTopic::Other));
            }
        }
        self.open_section(level, topic);
        if topic == Some(SectionTopic::Lock(LockEffect::Deny)) && level > 1 {
            self.parse_label_value(get_heading_object(&tokens), block.line);
        }
    }

    fn get_current_topic(&self) -> SectionTopic {
        self.open_sections
            .last()
            .map_or(SectionTopic::Other, |section| section.topic)
    }

    fn is_in_lock_section(&self) -> bool {
        self.open_sections
            .iter()
            .any(|section| section.topic.is_lock())
    }

    fn open_section(&mut self, rank: usize, topic: Option<SectionTopic>) {
        let topic = match (self.get_current_topic(), topic) {
            (SectionTopic::Ignored, _) => SectionTopic::Ignored,
            (SectionTopic::Name | SectionTopic::Scope, None) => SectionTopic::Other,
            (SectionTopic::Lock(LockEffect::Ask), Some(SectionTopic::Lock(_))) => {
                SectionTopic::Lock(LockEffect::Ask)
            }
            (SectionTopic::Lock(effect), Some(SectionTopic::Forbidden)) => {
                SectionTopic::Lock(effect)
            }
            (SectionTopic::OnlyAllowed, Some(SectionTopic::Allowed)) => SectionTopic::OnlyAllowed,
            (SectionTopic::OnlyAllowed, Some(SectionTopic::Exceptions)) => {
                SectionTopic::Lock(LockEffect::Deny)
            }
            (outer, topic) => topic.unwrap_or(outer),
        };
        self.close_sections(rank);
        self.open_sections
            .push(Section::new(rank, topic, self.phase.entries.len()));
    }

    /// Closes the innermost sections that a new section of `rank` cannot be nested in.
    fn close_sections(&mut self, rank: usize) {
        while self
            .open_sections
            .pop_if(|section| section.rank >= rank)
            .is_some()
        {}
    }
}

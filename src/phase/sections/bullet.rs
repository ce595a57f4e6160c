//! Parses a list item, which may be a done-when item, a label, a group or an entry.

use super::done_when::parse_done_item;
use super::section_start::parse_labeled_line;
use super::{BULLET_RANK, PLAIN_LABEL_RANK, Section, SectionParser};
use crate::phase::block::{Block, BlockKind, STRIKETHROUGH_MARKER};
use crate::phase::label::{self, SectionTopic};
use crate::phase::line::LineContext;
use crate::phase::list::{self, ListStyle};
use crate::phase::tokens::{self, Token, TokenKind};
use crate::phase::{LockTarget, vocabulary as words};

/// The number of following blocks that are searched for an item's children.
const MAX_DESCENDANTS: usize = 64;

impl SectionParser {
    pub(super) fn parse_item(
        &mut self,
        block: &Block,
        depth: usize,
        is_checked: Option<bool>,
        following: &[Block],
    ) {
        let rank = BULLET_RANK + depth;
        self.close_sections(rank);
        if block.text.starts_with(STRIKETHROUGH_MARKER) {
            return self.open_section(rank, Some(SectionTopic::Ignored));
        }
        let topic = self.get_current_topic();
        if topic == SectionTopic::DoneWhen
            && (is_checked.is_some() || depth == 0 && !has_restriction_label(block))
        {
            let item = parse_done_item(block, is_checked, following);
            return self.phase.done_when.push(item);
        }
        if is_checked.is_some() && topic != SectionTopic::Ignored {
            let item = parse_done_item(block, is_checked, following);
            if item.check.is_some() {
                self.phase.other_checked_items.push(item);
            }
        }
        let tokens = tokens::tokenize_text(&block.text);
        let children = collect_children(following, depth);
        if self.enter_labeled_item(block, &tokens, &children, rank) {
            return;
        }
        if topic == SectionTopic::Scope {
            self.extend_scope(&block.text);
        }
        if !children.is_empty()
            && topic.has_entry_bullets()
            && self.enter_group(block, &tokens, &children, rank)
        {
            return;
        }
        let first_entry = self.phase.entries.len();
        if topic.has_entry_bullets() {
            self.parse_list_entry(&block.text, block.line, topic);
        } else {
            self.parse_section_line(&block.text, block.line, topic, LineContext::Elsewhere);
        }
        if !children.is_empty() && topic.is_lock() {
            self.open_entry_section(rank, first_entry);
        }
    }

    /// Opens a section for a bullet with a known label, such as `Do not touch:`. Returns `true` if
    /// it did.
    fn enter_labeled_item(
        &mut self,
        block: &Block,
        tokens: &[Token],
        children: &[&Block],
        rank: usize,
    ) -> bool {
        if let Some((topic, value)) = parse_labeled_line(tokens, block.bold_length) {
            self.open_section(rank, Some(topic));
            self.parse_label_value(value, block.line);
            return true;
        }
        let title = block.text.trim_end_matches([':', '：']);
        let is_label = title.len() < block.text.len() || !children.is_empty();
        if is_label
            && !tokens::has_path(tokens)
            && let Some(topic) = label::classify_label(title)
        {
            // A label without children introduces its siblings.
            let rank = if children.is_empty() {
                PLAIN_LABEL_RANK
            } else {
                rank
            };
            self.open_section(rank, Some(topic));
            return true;
        }
        false
    }

    fn extend_scope(&mut self, text: &str) {
        let scope = self.phase.scope.get_or_insert_default();
        if !scope.is_empty() {
            scope.push_str(", ");
        }
        scope.push_str(text);
    }

    /// Opens the section for the children of a lock entry, which are its reasons or exceptions.
    fn open_entry_section(&mut self, rank: usize, first_entry: usize) {
        let exceptions = self
            .open_sections
            .pop_if(|section| section.topic == SectionTopic::Exceptions);
        let topic = exceptions.map_or(SectionTopic::Other, |section| section.topic);
        self.open_sections
            .push(Section::new(rank, topic, first_entry));
    }

    /// Opens a section for a bullet that only groups its children, such as `Backend:` or a
    /// directory. Returns `true` if it did.
    fn enter_group(
        &mut self,
        block: &Block,
        tokens: &[Token],
        children: &[&Block],
        rank: usize,
    ) -> bool {
        let children: Vec<_> = children
            .iter()
            .map(|child| tokens::tokenize_text(&child.text))
            .collect();
        let has_paths = children.iter().any(|child| list::is_bare_path(child));
        if tokens::has_path(tokens) {
            let repeats_directory = children
                .iter()
                .any(|child| has_parent_prefix(child, tokens));
            return has_paths && !repeats_directory && self.enter_directory(tokens, rank);
        }
        if tokens.iter().any(|token| {
            token.kind == TokenKind::Except || token.is_word_matching(words::is_everything)
        }) {
            return false;
        }
        let target_count = children
            .iter()
            .filter(|child| !list::parse_targets(child, ListStyle::Bullet).is_empty())
            .count();
        let is_marked = block.text.ends_with(':') || block.bold_length >= block.text.len();
        let is_group = has_paths
            || target_count > 0 && is_marked
            || target_count > 1 && target_count == children.len();
        if is_group {
            self.open_section(rank, None);
        }
        is_group
    }

    /// Opens a section whose paths are relative to one directory, if `tokens` name only that
    /// directory. Returns `true` if it did.
    pub(super) fn enter_directory(&mut self, tokens: &[Token], rank: usize) -> bool {
        if self.get_current_topic().has_entry_bullets()
            && let Some(directory) = parse_lone_directory(tokens)
        {
            self.close_sections(rank);
            let directory = self.prefix_section_directory(&directory);
            self.open_section(rank, None);
            if let Some(section) = self.open_sections.last_mut() {
                section.directory = Some(directory);
            }
            return true;
        }
        false
    }
}

/// Whether `block` starts with a label such as `Do not touch:`.
fn has_restriction_label(block: &Block) -> bool {
    let label = block.text.split(':').next().unwrap_or_default();
    label::classify_label(label).is_some_and(SectionTopic::is_restriction)
}

/// Returns the direct children, at the start of `following`, of an item at `parent_depth`.
fn collect_children(following: &[Block], parent_depth: usize) -> Vec<&Block> {
    let mut children = Vec::new();
    for block in following.iter().take(MAX_DESCENDANTS) {
        match block.kind {
            BlockKind::Item { depth, .. } if depth == parent_depth + 1 => children.push(block),
            BlockKind::Item { depth, .. } if depth > parent_depth => {}
            _ => break,
        }
    }
    children
}

/// Whether the first path of `child` starts with the last path of `parent`.
fn has_parent_prefix(child: &[Token], parent: &[Token]) -> bool {
    match (
        list::collect_paths(child).first(),
        list::collect_paths(parent).last(),
    ) {
        (Some(LockTarget::Path(path)), Some(LockTarget::Path(directory))) => {
            path.starts_with(directory)
        }
        _ => false,
    }
}

/// Returns the directory that `tokens` name, if they contain nothing else but a colon.
fn parse_lone_directory(tokens: &[Token]) -> Option<String> {
    let (members, rest) = list::parse_list(tokens, ListStyle::Sentence);
    let is_qualified = tokens.iter().any(|token| {
        token.kind == TokenKind::Parenthetical || token.is_word_matching(words::is_everything)
    });
    match &members[..] {
        [member] if !is_qualified && rest.iter().all(|token| token.text == ":") => {
            member.get_directory().map(str::to_owned)
        }
        _ => None,
    }
}

//! Parses a line of a paragraph, which may be a label, a label's value or prose.

use super::section_start::{
    is_front_matter_key, is_list_introduction, is_path_line, parse_labeled_line,
};
use super::{BOLD_LABEL_RANK, BULLET_RANK, PLAIN_LABEL_RANK, SectionParser};
use crate::phase::block::Block;
use crate::phase::label::{self, SectionTopic};
use crate::phase::line::LineContext;
use crate::phase::tokens::{self, Token, TokenKind};

struct TextLine<'a> {
    block: &'a Block,
    tokens: Vec<Token<'a>>,
    /// The last sentence, without a final colon. Only this sentence can introduce what follows.
    last_sentence: &'a str,
    preceding_sentences: Option<&'a str>,
    ends_with_colon: bool,
    /// The line is formatted as a label: it ends with a colon or is entirely bold.
    is_marked: bool,
    precedes_list: bool,
}

impl<'a> TextLine<'a> {
    fn new(block: &'a Block, next: Option<&Block>) -> Self {
        let tokens = tokens::tokenize_text(&block.text);
        let title = block.text.trim_end_matches([':', '：']);
        let ends_with_colon = title.len() < block.text.len();
        let sentence_end = tokens.iter().rfind(|token| {
            token.kind == TokenKind::SentenceEnd
                && token.get_following_text().contains(char::is_alphabetic)
        });
        Self {
            block,
            last_sentence: sentence_end.map_or(title, |token| {
                token.get_following_text().trim_end_matches([':', '：'])
            }),
            preceding_sentences: sentence_end.map(Token::get_preceding_text),
            tokens,
            ends_with_colon,
            is_marked: ends_with_colon || block.bold_length >= title.len(),
            precedes_list: next.is_some_and(Block::is_list_element),
        }
    }

    fn get_rank(&self) -> usize {
        if self.block.bold_length > 0 {
            BOLD_LABEL_RANK
        } else {
            PLAIN_LABEL_RANK
        }
    }

    /// Returns the topic that the last sentence introduces. An unmarked sentence is a label only if
    /// the `next` block starts a list.
    fn classify_topic(&self, next: Option<&Block>) -> Option<SectionTopic> {
        let topic = label::classify_label(self.last_sentence)?;
        let is_short = self.tokens.len() <= 3;
        let is_introduction = || {
            (topic.is_restriction() || topic == SectionTopic::DoneWhen)
                && is_list_introduction(self.last_sentence)
        };
        let is_label = self.is_marked
            || self.precedes_list && (is_short || is_introduction())
            || is_short && topic.is_lock() && next.is_some_and(is_path_line);
        is_label.then_some(topic)
    }

    /// Whether the line is a field such as `**Owner:** Ann` or `title: Beta`.
    fn is_field(&self) -> bool {
        let is_bold_field = self.block.bold_length > 0
            && self.block.text.contains(':')
            && !tokens::starts_with_kind(&self.tokens, TokenKind::Path);
        is_bold_field || is_front_matter_key(&self.tokens)
    }
}

impl SectionParser {
    pub(super) fn parse_text_line(
        &mut self,
        block: &Block,
        is_paragraph_start: bool,
        next: Option<&Block>,
    ) {
        let line = TextLine::new(block, next);
        self.close_sections(BULLET_RANK);
        if let Some((topic, value)) = parse_labeled_line(&line.tokens, block.bold_length) {
            return self.parse_field(&line, topic, value);
        }
        let topic = line.classify_topic(next);
        let has_path = tokens::has_path(&tokens::tokenize_text(line.last_sentence));
        let is_list_label = line.is_marked && line.precedes_list;
        if !has_path && (topic.is_some() || is_list_label || line.ends_with_colon) {
            return self.open_label_section(&line, topic);
        }
        if is_paragraph_start || line.is_field() {
            self.close_completed_label_sections();
        }
        if is_list_label && self.enter_directory(&line.tokens, PLAIN_LABEL_RANK) {
            return;
        }
        let current_topic = self.get_current_topic();
        if current_topic == SectionTopic::Name
            || current_topic == SectionTopic::Scope && self.phase.scope.is_none()
        {
            return self.parse_label_value(&block.text, block.line);
        }
        let previous_count = self.phase.entries.len();
        self.parse_paragraph_content(&line);
        if is_list_label && let Some(topic) = topic {
            // If the label's own paths are the entries, the list below it gives the reasons.
            let has_entries = self.phase.entries.len() > previous_count;
            let list_topic = if has_entries {
                SectionTopic::Other
            } else {
                topic
            };
            self.open_section(PLAIN_LABEL_RANK, Some(list_topic));
        }
    }

    /// Parses a line such as `Scope: auth`. Its section stays open only if `value` is incomplete.
    fn parse_field(&mut self, line: &TextLine, topic: SectionTopic, value: &str) {
        self.close_sections(line.get_rank());
        self.open_section(line.get_rank(), Some(topic));
        self.parse_label_value(value, line.block.line);
        if !value.ends_with([':', ',']) {
            self.open_sections.pop();
        }
    }

    fn open_label_section(&mut self, line: &TextLine, topic: Option<SectionTopic>) {
        if let Some(text) = line.preceding_sentences {
            self.parse_prose(text, line.block.line);
        }
        let mut rank = line.get_rank();
        // A label directly below another label subdivides that label's list.
        if topic.is_none()
            && let Some(section) = self.open_sections.last_mut()
            && section.rank == rank
            && !section.has_content
        {
            section.rank = BOLD_LABEL_RANK;
            rank = PLAIN_LABEL_RANK;
        }
        self.close_sections(rank);
        self.open_section(rank, topic);
    }

    /// Closes the innermost sections that a label opened and that already have content.
    fn close_completed_label_sections(&mut self) {
        while self
            .open_sections
            .pop_if(|section| section.rank >= BOLD_LABEL_RANK && section.has_content)
            .is_some()
        {}
    }

    /// Parses `line` as content of the current section. If it is all that a section of locks
    /// contains and names no target, it becomes an unenforced entry.
    fn parse_paragraph_content(&mut self, line: &TextLine) {
        let block = line.block;
        let previous_count = self.phase.entries.len();
        self.parse_section_line(
            &block.text,
            block.line,
            self.get_current_topic(),
            LineContext::Paragraph,
        );
        let entry_count = self.phase.entries.len();
        let Some(section) = self.open_sections.last_mut() else {
            return;
        };
        let is_only_content =
            !section.has_content && !line.precedes_list && entry_count == section.first_entry;
        section.has_content |= entry_count > previous_count || !line.precedes_list;
        if is_only_content && let SectionTopic::Lock(effect) = section.topic {
            self.add_unenforced_entry(&line.tokens, block.line, effect);
        }
    }
}

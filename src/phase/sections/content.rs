//! Interprets a line of text according to the topic of its section.

use super::done_when::{find_phase_token, parse_inline_item};
use super::{PLAIN_LABEL_RANK, Section, SectionParser};
use crate::phase::block::STRIKETHROUGH_MARKER;
use crate::phase::label::SectionTopic;
use crate::phase::line::{LineContext, ParsedLine};
use crate::phase::list::{self, ListStyle};
use crate::phase::member::ListMember;
use crate::phase::tokens::{self, Token, TokenKind};
use crate::phase::{LockEffect, LockTarget, sentence, vocabulary as words};
use crate::util::text;

impl SectionParser {
    /// Parses `value`, the text after the colon of the label that has just opened a section.
    pub(super) fn parse_label_value(&mut self, value: &str, line: usize) {
        let topic = self.get_current_topic();
        if topic == SectionTopic::DoneWhen && self.inline_item.is_none() {
            self.inline_item = parse_inline_item(value, line);
        }
        let value = strip_brackets(value).trim();
        match topic {
            SectionTopic::Name if self.phase.name.is_none() => {
                self.phase.name = find_phase_token(value).or_else(|| format_value(value))
            }
            SectionTopic::Scope if self.phase.scope.is_none() => {
                self.phase.scope = format_value(value)
            }
            _ => {}
        }
        if !is_introduction_only(value) {
            self.parse_section_line(value, line, topic, LineContext::Entry(ListStyle::Inline));
        }
    }

    /// Parses `text` as one bullet of a list about `topic`.
    pub(super) fn parse_list_entry(&mut self, text: &str, line: usize, topic: SectionTopic) {
        self.parse_section_line(text, line, topic, LineContext::Entry(ListStyle::Bullet));
    }

    /// Parses `text` that is not part of the current section's list.
    pub(super) fn parse_prose(&mut self, text: &str, line: usize) {
        if self.get_current_topic() != SectionTopic::Ignored {
            self.parse_section_line(text, line, SectionTopic::Other, LineContext::Elsewhere);
        }
    }

    /// Parses one line as part of a section about `topic`.
    pub(super) fn parse_section_line(
        &mut self,
        text: &str,
        line: usize,
        topic: SectionTopic,
        context: LineContext,
    ) {
        if topic == SectionTopic::Ignored || text.starts_with(STRIKETHROUGH_MARKER) {
            return;
        }
        // As in .gitignore, `!` marks an exception.
        let is_negated = topic.is_lock() && text.starts_with('!');
        let tokens = tokens::tokenize_text(if is_negated { &text[1..] } else { text });
        if tokens.is_empty() {
            return;
        }
        let is_exception = topic == SectionTopic::Exceptions
            || tokens::starts_with_kind(&tokens, TokenKind::Except);
        if is_negated || is_exception && self.is_in_lock_section() {
            return self.parse_exception_line(&tokens);
        }
        match topic {
            SectionTopic::Lock(effect) => self.parse_lock_line(&tokens, line, effect, context),
            SectionTopic::Forbidden if list::is_bare_path(&tokens) => {
                self.parse_lock_line(&tokens, line, LockEffect::Deny, context)
            }
            SectionTopic::OnlyAllowed => self.parse_allowlist_line(&tokens, line, context),
            SectionTopic::Allowed | SectionTopic::Scope => self.parse_allowed_line(&tokens, line),
            SectionTopic::Forbidden | SectionTopic::Other => self.parse_comment_line(&tokens, line),
            _ => {
                let parsed = sentence::parse_line(&tokens, LineContext::Elsewhere);
                self.add_entries(parsed, line, LockEffect::Deny);
            }
        }
    }

    fn parse_exception_line(&mut self, tokens: &[Token]) {
        let tokens = tokens::skip_leading(tokens, |token| {
            matches!(token.kind, TokenKind::Except | TokenKind::Separator)
        });
        let mut exceptions = list::parse_targets(tokens, ListStyle::Bullet);
        if exceptions.is_empty() {
            exceptions = sentence::parse_line(tokens, LineContext::Paragraph).allowed;
        }
        let first_entry = if self.is_in_lock_section() {
            self.get_exception_start()
        } else {
            0
        };
        self.add_exceptions(&exceptions, first_entry);
    }

    fn parse_lock_line(
        &mut self,
        tokens: &[Token],
        line: usize,
        effect: LockEffect,
        context: LineContext,
    ) {
        let parsed = sentence::parse_line(tokens, context);
        if parsed.is_empty() && matches!(context, LineContext::Entry(_)) {
            self.add_unenforced_entry(tokens, line, effect);
        } else {
            self.add_entries(parsed, line, effect);
        }
        // "Everything except:" has its exceptions below it.
        if ends_with_except(tokens) {
            let current_rank = self.open_sections.last().map_or(0, |section| section.rank);
            let first_entry = self.phase.entries.len().saturating_sub(1);
            self.open_sections.push(Section::new(
                current_rank.max(PLAIN_LABEL_RANK),
                SectionTopic::Exceptions,
                first_entry,
            ));
        }
    }

    /// Parses a line of an `Only touch` list. What it names is allowed, unless it is an explicit
    /// prohibition.
    fn parse_allowlist_line(&mut self, tokens: &[Token], line: usize, context: LineContext) {
        let statement = sentence::parse_line(tokens, LineContext::Elsewhere);
        if !statement.locked.is_empty() {
            return self.add_entries(statement, line, LockEffect::Deny);
        }
        if tokens::starts_with_word(tokens, words::is_none) {
            return;
        }
        let mut parsed = sentence::parse_line(tokens, context);
        if parsed.is_empty() && context != LineContext::Paragraph {
            parsed.allowed = list::collect_paths(tokens);
        }
        let mut only_allowed = parsed.locked;
        only_allowed.extend(parsed.only_allowed);
        only_allowed.extend(parsed.allowed.into_iter().map(create_member));
        let allowlist = ParsedLine {
            only_allowed,
            ..ParsedLine::default()
        };
        self.add_entries(allowlist, line, LockEffect::Deny);
    }

    /// Parses a line of the scope, or of a non-exhaustive list of what may be changed.
    fn parse_allowed_line(&mut self, tokens: &[Token], line: usize) {
        let parsed = sentence::parse_line(tokens, LineContext::Elsewhere);
        if !parsed.is_empty() {
            return self.add_entries(parsed, line, LockEffect::Deny);
        }
        if self.is_in_lock_section() {
            self.add_exceptions(&list::collect_paths(tokens), self.get_exception_start());
        }
        let flat_tokens = tokens::flatten_parentheticals(tokens);
        self.allowed.extend(list::collect_paths(&flat_tokens));
    }

    /// Parses a note or a reason. Within a section of locks, it may state an exception.
    fn parse_comment_line(&mut self, tokens: &[Token], line: usize) {
        let mut parsed = sentence::parse_line(tokens, LineContext::Elsewhere);
        if parsed.locked.is_empty() && self.is_in_lock_section() {
            parsed.allowed = sentence::parse_line(tokens, LineContext::Paragraph).allowed;
        }
        self.add_entries(parsed, line, LockEffect::Deny);
    }
}

/// Strips the brackets that enclose all of a `value` such as `[auth, billing]`.
fn strip_brackets(value: &str) -> &str {
    let inner = value
        .strip_prefix('[')
        .and_then(|rest| rest.trim_end_matches('.').strip_suffix(']'));
    match inner {
        Some(inner) if inner.find(']') >= inner.find('[') => inner,
        _ => value,
    }
}

/// Returns `value` on one line and without quotes, or `None` if that is empty.
fn format_value(value: &str) -> Option<String> {
    let formatted = text::to_single_line(value.trim_matches(['`', '"', '\'']));
    (!formatted.is_empty()).then_some(formatted)
}

/// Whether a label's `value` only introduces the list below it, as in "the following:".
fn is_introduction_only(value: &str) -> bool {
    value.ends_with(':')
        && !value.contains(',')
        && !value.to_lowercase().contains("everything")
        && !tokens::has_path(&tokens::tokenize_text(value))
}

/// Whether only punctuation follows an "except" at the end of `tokens`.
fn ends_with_except(tokens: &[Token]) -> bool {
    tokens.iter().rev().take(2).any(|token| {
        token.kind == TokenKind::Except
            && !token.get_following_text().contains(char::is_alphanumeric)
    })
}

fn create_member(target: LockTarget) -> ListMember {
    let text = match &target {
        LockTarget::Path(path) => path.clone(),
        _ => String::new(),
    };
    ListMember {
        text,
        target: Some(target),
        ..ListMember::default()
    }
}

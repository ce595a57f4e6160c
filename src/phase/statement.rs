//! Parses a clause of prose into the paths that it locks or allows.

use super::line::{LineContext, ParsedLine};
use super::list::{self, ListStyle};
use super::member::ListMember;
use super::modality::{find_prohibition, requires_consent};
use super::predicate::{is_lock_predicate, parse_allowed_targets};
use super::tokens::{self, MAX_TOKEN_DISTANCE, Token, TokenKind};
use super::{LockTarget, vocabulary as words};

/// After one of these words, a rule is quoted or obsolete: "it used to say do not edit".
const QUOTATION_WORDS: &[&str] = &["longer", "previously", "said", "says", "used", "write"];
/// The prepositions that may occur between a verb and its objects.
const OBJECT_PREPOSITIONS: &[&str] = &["to", "into", "on", "with"];
/// Words that may follow "only touch `a/`" without making it conditional.
const ALLOWLIST_TRAILERS: &[&str] = &["in", "for", "during", "this", "now", "nothing", "else"];

/// Parses `clause` as a sentence, in which only paths count, into `parsed`. The first rule that
/// matches decides.
pub(super) fn parse_statement(clause: &[Token], context: LineContext, parsed: &mut ParsedLine) {
    let statement = Statement { clause, context };
    if let Some((locked, allowed)) = statement.match_prohibition() {
        parsed.locked.extend(locked);
        parsed.allowed.extend(allowed);
    } else if let Some(locked) = statement.match_leave_unchanged() {
        parsed.locked.extend(locked);
    } else if let Some(locked) = statement.match_warning() {
        parsed.locked.extend(locked);
    } else if let Some(allowed) = statement.match_allowlist() {
        parsed.only_allowed.extend(allowed);
    } else if let Some(locked) = statement.match_locked_subject() {
        parsed.locked.extend(locked);
    } else if let Some(locked) = statement.match_foreign_prohibition() {
        parsed.locked.extend(locked);
    } else if context != LineContext::Elsewhere {
        parsed.allowed.extend(parse_allowed_targets(clause));
    }
}

struct Statement<'a> {
    clause: &'a [Token<'a>],
    context: LineContext,
}

impl<'a> Statement<'a> {
    /// Matches "Do not edit `a/`, but `a/b` is fine". Returns the locked and the allowed targets.
    fn match_prohibition(&self) -> Option<(Vec<ListMember>, Vec<LockTarget>)> {
        let index = find_prohibition(self.clause)?;
        if self.is_quoted(index - 1) {
            return None;
        }
        let (locked, rest) = self.parse_objects(index);
        if locked.is_empty() {
            return None;
        }
        let comment = rest
            .split(|token| token.word == "but" || token.kind == TokenKind::Separator)
            .nth(1);
        Some((
            locked,
            comment.map(parse_allowed_targets).unwrap_or_default(),
        ))
    }

    /// Matches "Leave `a/` alone" and "Keep `a/` as it is".
    fn match_leave_unchanged(&self) -> Option<Vec<ListMember>> {
        let index = self.find_unquoted_word(|word| matches!(word, "leave" | "keep" | "treat"))?;
        let (locked, rest) = self.parse_objects(index + 1);
        let is_negated = tokens::has_word(&self.clause[..index], words::is_negation);
        let is_unchanged = rest.iter().take(4).any(|token| {
            token.is_word_matching(words::is_locked)
                || token.word == "intact"
                || token.word == "as" && rest.iter().any(|other| other.is_any_of(&["is", "are"]))
        });
        (!is_negated && is_unchanged).then_some(locked)
    }

    /// Matches "Stay out of `a/`", "Ask before editing `a/`" and "Hands off `a/`".
    fn match_warning(&self) -> Option<Vec<ListMember>> {
        let head = &self.clause[..self.clause.len().min(MAX_TOKEN_DISTANCE)];
        let phrase_index = self.clause.windows(3).position(|window| {
            match [&*window[0].word, &*window[1].word, &*window[2].word] {
                ["stay" | "keep", "out" | "away", "of" | "from"] => true,
                [_, "before", verb] => words::is_edit(verb) && requires_consent(head),
                _ => false,
            }
        });
        let start = match phrase_index {
            Some(index) => index + 3,
            None => self.find_unquoted_word(|word| word == "hands-off")? + 1,
        };
        Some(self.parse_objects(start).0)
    }

    /// Matches "Only edit `a/`" and "Work only in `a/`".
    fn match_allowlist(&self) -> Option<Vec<ListMember>> {
        let index = self.find_unquoted_word(|word| word == "only")?;
        let prefix = &self.clause[..index];
        let is_introduction = prefix.iter().all(|token| {
            token.is_word_matching(words::is_clause_word)
                || token.is_word_matching(words::is_edit)
                || token.word == "work"
                || token.kind == TokenKind::Comma
        });
        if !is_introduction || tokens::has_word(prefix, words::is_negation) {
            return None;
        }
        let is_verb = |token: &Token| {
            token.is_word_matching(|word| {
                words::is_imperative(word) && (words::is_edit(word) || word == "work")
            })
        };
        let precedes_verb = self.clause.get(index + 1).is_some_and(is_verb);
        if !precedes_verb && !prefix.last().is_some_and(is_verb) {
            return None;
        }
        let (allowed, rest) = self.parse_objects(index + 1 + usize::from(precedes_verb));
        let mut trailers = rest
            .iter()
            .take_while(|token| token.kind != TokenKind::Separator);
        let is_unconditional = trailers.all(|token| {
            token.kind != TokenKind::Word
                || token.is_any_of(ALLOWLIST_TRAILERS)
                || token.is_word_matching(words::is_project)
        });
        is_unconditional.then_some(allowed)
    }

    /// Matches "`a/` is frozen" and "Note: `a/` must not be edited".
    fn match_locked_subject(&self) -> Option<Vec<ListMember>> {
        let separator_index = self
            .clause
            .iter()
            .take(3)
            .position(|token| token.kind == TokenKind::Separator);
        let start = match separator_index {
            Some(index) if !tokens::has_path(&self.clause[..index]) && !self.is_quoted(index) => {
                index + 1
            }
            _ => 0,
        };
        let (subjects, rest) = self.parse_objects(start);
        // The predicate may be the parenthetical that ends the subject: "`a/` (frozen)".
        let parenthetical = self.clause[..self.clause.len() - rest.len()]
            .last()
            .filter(|token| token.kind == TokenKind::Parenthetical);
        let predicate: Vec<_> = parenthetical
            .into_iter()
            .chain(rest)
            .take(64)
            .cloned()
            .collect();
        let predicate = tokens::flatten_parentheticals(&predicate);
        (!subjects.is_empty() && is_lock_predicate(&predicate, self.context)).then_some(subjects)
    }

    /// Matches "No tocar `a/`" and its translations, in any word order.
    fn match_foreign_prohibition(&self) -> Option<Vec<ListMember>> {
        let index = self
            .clause
            .iter()
            .position(|token| token.kind == TokenKind::Path)?;
        let is_prohibition = self.clause.len() <= MAX_TOKEN_DISTANCE
            && words::has_foreign_prohibition(&tokens::format_tokens(self.clause).to_lowercase());
        is_prohibition.then(|| self.parse_objects(index).0)
    }

    /// Parses the list at `index`. Returns its members that name files, and the remaining tokens.
    fn parse_objects(&self, index: usize) -> (Vec<ListMember>, &'a [Token<'a>]) {
        let clause = self.clause;
        let objects = tokens::skip_leading(&clause[index..], |token| {
            token.kind == TokenKind::Separator || token.is_any_of(OBJECT_PREPOSITIONS)
        });
        let (mut members, rest) = list::parse_list(objects, ListStyle::Sentence);
        if let Some(last) = members.last_mut() {
            last.apply_qualifiers(rest);
        }
        // "Never edit the schema (`db/schema.rb`)"
        if let Some(last) = clause[index..clause.len() - rest.len()].last()
            && last.kind == TokenKind::Parenthetical
            && members.iter().all(|member| member.target.is_none())
        {
            members = list::parse_list(&tokens::tokenize_text(last.text), ListStyle::Sentence).0;
        }
        members.retain(|member| self.is_specific(member));
        (members, rest)
    }

    /// Whether `member` identifies files precisely enough to be the object of a sentence.
    fn is_specific(&self, member: &ListMember) -> bool {
        match &member.target {
            Some(LockTarget::Path(path)) => {
                self.context != LineContext::Elsewhere
                    || member.has_path_syntax()
                    || path.ends_with("file")
            }
            // "Do not change anything" locks nothing without a location or an exception.
            Some(_) => member.is_catch_all || !member.exceptions.is_empty(),
            None => false,
        }
    }

    /// Returns the index of the first word that satisfies `predicate`, unless it is quoted.
    fn find_unquoted_word(&self, predicate: fn(&str) -> bool) -> Option<usize> {
        let index = self
            .clause
            .iter()
            .position(|token| token.is_word_matching(predicate))?;
        (!self.is_quoted(index)).then_some(index)
    }

    /// Whether the token at `index` is part of an example or of a quoted rule.
    fn is_quoted(&self, index: usize) -> bool {
        self.clause[..index].iter().any(|token| {
            token.is_word_matching(words::is_example) || token.is_any_of(QUOTATION_WORDS)
        })
    }
}

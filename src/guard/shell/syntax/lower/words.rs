//! Lowers words, patterns and their expansions.

use shuck_ast as ast;

use super::SourceText;
use crate::guard::shell::syntax::{ExpansionSource, ParameterOperation, Word, WordPart};

impl SourceText<'_> {
    pub(super) fn lower_heredoc(self, body: &ast::HeredocBody) -> Word {
        let lower_part = |part: &ast::HeredocBodyPartNode| {
            let source = match &part.kind {
                ast::HeredocBodyPart::Literal(text) => {
                    return WordPart::Quoted(text.as_str(self.0, part.span).to_owned());
                }
                ast::HeredocBodyPart::Variable(name) => create_variable_source(name.as_str()),
                ast::HeredocBodyPart::Parameter(parameter) => self.lower_parameter(parameter),
                ast::HeredocBodyPart::CommandSubstitution { body, .. } => {
                    ExpansionSource::CommandSubstitution(self.lower_sequence(body))
                }
                ast::HeredocBodyPart::ArithmeticExpansion { .. } => {
                    self.lower_unknown_expansion(part.span)
                }
            };
            create_expansion(source, true)
        };
        body.parts.iter().map(lower_part).collect()
    }

    pub(super) fn lower_words<'w>(
        self,
        words: impl IntoIterator<Item = &'w ast::Word>,
    ) -> Vec<Word> {
        words
            .into_iter()
            .map(|word| self.lower_word(word))
            .collect()
    }

    pub(super) fn lower_word(self, word: &ast::Word) -> Word {
        let mut parts = Vec::new();
        self.lower_parts(&word.parts, false, &mut parts);
        parts
    }

    fn lower_parts(self, parts: &[ast::WordPartNode], is_quoted: bool, word: &mut Word) {
        use ast::WordPart as P;
        for part in parts {
            let source = match &part.kind {
                P::Literal(ast::LiteralText::Owned(text)) => {
                    let create_part = if is_quoted {
                        WordPart::Quoted
                    } else {
                        WordPart::Unquoted
                    };
                    word.push(create_part(text.to_string()));
                    continue;
                }
                P::Literal(_) => {
                    append_unescaped(self.get_span_text(part.span), is_quoted, word);
                    continue;
                }
                P::SingleQuoted { value, .. } => {
                    word.push(WordPart::Quoted(value.slice(self.0).to_owned()));
                    continue;
                }
                P::DoubleQuoted { parts, .. } => {
                    if parts.is_empty() {
                        word.push(WordPart::Quoted(String::new()));
                    }
                    self.lower_parts(parts, true, word);
                    continue;
                }
                P::Variable(name) => create_variable_source(name.as_str()),
                P::ArrayAccess(reference) => self.lower_variable_access(reference),
                P::Parameter(parameter) => self.lower_parameter(parameter),
                P::ParameterExpansion {
                    reference,
                    operator,
                    operand_word_ast: operand,
                    ..
                } => self.lower_parameter_operation(
                    reference,
                    operator,
                    operand.as_deref(),
                    part.span,
                ),
                P::CommandSubstitution { body, .. } => {
                    ExpansionSource::CommandSubstitution(self.lower_sequence(body))
                }
                P::ProcessSubstitution { body, .. } => {
                    ExpansionSource::ProcessSubstitution(self.lower_sequence(body))
                }
                _ => self.lower_unknown_expansion(part.span),
            };
            word.push(create_expansion(source, is_quoted));
        }
    }

    fn lower_parameter(self, parameter: &ast::ParameterExpansion) -> ExpansionSource {
        match parameter.bourne() {
            Some(ast::BourneParameterExpansion::Access { reference }) => {
                self.lower_variable_access(reference)
            }
            Some(ast::BourneParameterExpansion::Operation {
                reference,
                operator,
                operand_word_ast: operand,
                ..
            }) => self.lower_parameter_operation(
                reference,
                operator,
                operand.as_deref(),
                parameter.span,
            ),
            _ => self.lower_unknown_expansion(parameter.span),
        }
    }

    fn lower_variable_access(self, reference: &ast::VarRef) -> ExpansionSource {
        let name = reference.name.as_str();
        let Some(subscript) = &reference.subscript else {
            return create_variable_source(name);
        };
        let operation = match subscript.syntax_text(self.0).parse() {
            Ok(index) => ParameterOperation::Element(index),
            Err(_) if reference.has_array_selector() => ParameterOperation::AllElements,
            Err(_) => return self.lower_unknown_expansion(subscript.span()),
        };
        ExpansionSource::Variable(name.to_owned(), operation)
    }

    fn lower_parameter_operation(
        self,
        reference: &ast::VarRef,
        operator: &ast::ParameterOp,
        operand: Option<&ast::Word>,
        span: ast::Span,
    ) -> ExpansionSource {
        use ast::ParameterOp as Op;
        let trim = |pattern, is_suffix, is_longest| ParameterOperation::Trim {
            pattern: self.lower_pattern(pattern),
            is_suffix,
            is_longest,
        };
        let operation = match operator {
            _ if reference.subscript.is_some() => return self.lower_unknown_expansion(span),
            Op::UseDefault | Op::AssignDefault => ParameterOperation::UseDefault(
                operand
                    .map(|word| self.lower_word(word))
                    .unwrap_or_default(),
            ),
            Op::Error if matches!(self.lower_unknown_expansion(span), ExpansionSource::Unknown) => {
                ParameterOperation::Element(0)
            }
            Op::RemovePrefixShort { pattern } => trim(pattern, false, false),
            Op::RemovePrefixLong { pattern } => trim(pattern, false, true),
            Op::RemoveSuffixShort { pattern } => trim(pattern, true, false),
            Op::RemoveSuffixLong { pattern } => trim(pattern, true, true),
            Op::ReplaceFirst {
                pattern,
                replacement_word_ast: replacement,
                ..
            }
            | Op::ReplaceAll {
                pattern,
                replacement_word_ast: replacement,
                ..
            } => ParameterOperation::Replace {
                pattern: self.lower_pattern(pattern),
                replacement: self.lower_word(replacement),
                is_global: matches!(operator, Op::ReplaceAll { .. }),
            },
            _ => return self.lower_unknown_expansion(span),
        };
        ExpansionSource::Variable(reference.name.as_str().to_owned(), operation)
    }

    pub(super) fn lower_pattern(self, pattern: &ast::Pattern) -> Word {
        let mut word = Vec::new();
        for part in &pattern.parts {
            match &part.kind {
                ast::PatternPart::Literal(text) => {
                    append_unescaped(text.as_str(self.0, part.span), false, &mut word);
                }
                ast::PatternPart::AnyString => word.push(WordPart::Unquoted("*".to_owned())),
                ast::PatternPart::AnyChar => word.push(WordPart::Unquoted("?".to_owned())),
                ast::PatternPart::CharClass(class) => {
                    word.push(WordPart::Unquoted(class.slice(self.0).into()))
                }
                ast::PatternPart::Word(pattern_word) => {
                    self.lower_parts(&pattern_word.parts, false, &mut word)
                }
                ast::PatternPart::Group { .. } => {
                    word.push(create_expansion(
                        self.lower_unknown_expansion(part.span),
                        true,
                    ));
                }
            }
        }
        word
    }

    /// Lowers an expansion that is not analyzed. It is opaque if it may contain a command
    /// substitution.
    pub(super) fn lower_unknown_expansion(self, span: ast::Span) -> ExpansionSource {
        let text = self.get_span_text(span);
        let body = text.strip_prefix("$((").unwrap_or(text);
        if body.contains("$(") || body.contains('`') {
            ExpansionSource::Opaque
        } else {
            ExpansionSource::Unknown
        }
    }
}

/// Appends the literal `text` to `word`, removing the backslashes that the shell removes.
fn append_unescaped(mut text: &str, is_quoted: bool, word: &mut Word) {
    let create_part = if is_quoted {
        WordPart::Quoted
    } else {
        WordPart::Unquoted
    };
    while let Some((before, after)) = text.split_once('\\') {
        if !before.is_empty() {
            word.push(create_part(before.to_owned()));
        }
        let mut chars = after.chars();
        match chars.next() {
            Some('\n') => {}
            Some(character) if !is_quoted || matches!(character, '$' | '`' | '"' | '\\') => {
                word.push(WordPart::Quoted(character.into()));
            }
            other => word.push(WordPart::Quoted(['\\'].into_iter().chain(other).collect())),
        }
        text = chars.as_str();
    }
    if !text.is_empty() || (is_quoted && word.is_empty()) {
        word.push(create_part(text.to_owned()));
    }
}

pub(super) fn create_variable_source(name: &str) -> ExpansionSource {
    let operation = match name {
        "@" | "*" => ParameterOperation::AllElements,
        _ => ParameterOperation::Element(0),
    };
    ExpansionSource::Variable(name.to_owned(), operation)
}

pub(super) fn create_expansion(source: ExpansionSource, is_quoted: bool) -> WordPart {
    WordPart::Expansion { source, is_quoted }
}

//! Expands words to arguments: braces, `~`, variables, command substitution, field splitting and
//! globs.

use std::mem;

use super::{ShellSimulator, programs};
use crate::guard::shell::UNKNOWN;
use crate::guard::shell::limits::AnalysisLimit;
use crate::guard::shell::overlay::{self, PathKind};
use crate::guard::shell::pattern;
use crate::guard::shell::syntax::{ExpansionSource, ParameterOperation, Word, WordPart};
use crate::util::glob::ShellGlob;

/// A segment of a word that has been split at its braces.
#[derive(Clone, Copy)]
enum WordSegment<'a> {
    Unquoted(&'a str),
    Other(&'a WordPart),
}

/// An argument under construction.
#[derive(Default)]
struct ExpandedField {
    text: String,
    /// `text` as a wildcard pattern, in which quoted characters are escaped.
    pattern: String,
    is_glob: bool,
    /// The field contains quotes, so it is an argument even if it is empty.
    is_quoted: bool,
}

impl ShellSimulator<'_> {
    /// Expands the words of a simple command. Globs are not expanded for a read-only program.
    pub(crate) fn expand_command(&mut self, words: &[Word]) -> Vec<String> {
        let (name, rest) = words.split_at(words.len().min(1));
        let mut argv = self.expand_fields(name);
        let should_expand_globs = !argv
            .first()
            .is_some_and(|program| programs::is_read_only_program(program));
        self.globbed_directories.clear();
        argv.extend(self.expand_words(rest, should_expand_globs));
        argv
    }

    pub(crate) fn expand_fields(&mut self, words: &[Word]) -> Vec<String> {
        self.expand_words(words, true)
    }

    /// Expands `word` without field splitting, as in an assignment or a heredoc.
    pub(crate) fn expand_to_text(&mut self, word: &Word) -> String {
        self.expand_without_splitting(word).text
    }

    pub(crate) fn match_pattern(&mut self, text: &str, pattern: &Word) -> Option<bool> {
        let wildcard = self.compile_wildcard(pattern)?;
        (!text.contains(UNKNOWN)).then(|| wildcard.is_match(text))
    }

    fn compile_wildcard(&mut self, pattern: &Word) -> Option<ShellGlob> {
        pattern::parse_wildcard(
            &self.expand_without_splitting(pattern).pattern,
            &self.budget,
        )
    }

    fn expand_without_splitting(&mut self, word: &Word) -> ExpandedField {
        let segments: Vec<_> = word.iter().map(WordSegment::from).collect();
        self.build_fields(&segments, false)
            .pop()
            .unwrap_or_default()
    }

    fn expand_words(&mut self, words: &[Word], should_expand_globs: bool) -> Vec<String> {
        let mut arguments = Vec::new();
        for word in words {
            let mut pending = vec![split_at_braces(word)];
            while let Some(segments) = pending.pop() {
                if !self
                    .budget
                    .try_consume(AnalysisLimit::Words, 1 + segments.len() / 16)
                {
                    arguments.push(UNKNOWN.into());
                    return arguments;
                }
                if let Some(BraceExpansion {
                    prefix,
                    alternatives,
                    suffix,
                }) = find_brace_expansion(&segments)
                {
                    let size = alternatives.len() * (1 + segments.len() / 16);
                    if self.budget.try_consume(AnalysisLimit::Words, size) {
                        let alternatives = alternatives.into_iter().rev();
                        pending.extend(
                            alternatives.map(|alternative| [prefix, &alternative, suffix].concat()),
                        );
                    }
                    continue;
                }
                for field in self.build_fields(&segments, true) {
                    let is_glob = should_expand_globs && field.is_glob;
                    match is_glob.then(|| self.expand_glob(&field.pattern)) {
                        Some(paths) if !paths.is_empty() => arguments.extend(paths),
                        _ if field.text.is_empty() && !field.is_quoted => {}
                        _ => arguments.push(field.text),
                    }
                }
            }
        }
        arguments
    }

    fn build_fields(&mut self, segments: &[WordSegment], should_split: bool) -> Vec<ExpandedField> {
        let mut fields = Vec::new();
        let mut field = ExpandedField::default();
        for (index, segment) in segments.iter().enumerate() {
            match *segment {
                WordSegment::Unquoted(text) if index == 0 => {
                    self.append_with_tilde_expansion(&mut field, text)
                }
                WordSegment::Unquoted(text) => self.append_to_field(&mut field, text, false),
                WordSegment::Other(WordPart::Unquoted(text)) => {
                    self.append_to_field(&mut field, text, false)
                }
                WordSegment::Other(WordPart::Quoted(text)) => {
                    self.append_to_field(&mut field, text, true)
                }
                WordSegment::Other(WordPart::Expansion { source, is_quoted }) => {
                    let mut values = self.evaluate_expansion(source);
                    if !should_split {
                        values = vec![values.join(" ")];
                    } else if !is_quoted {
                        let words = values
                            .iter()
                            .flat_map(|value| value.split_ascii_whitespace());
                        let words = words.take(AnalysisLimit::Words.get_maximum() + 1);
                        values = words.map(str::to_owned).collect();
                    }
                    if !self.budget.try_consume(AnalysisLimit::Words, values.len()) {
                        values = vec![UNKNOWN.into()];
                    }
                    for (index, value) in values.iter().enumerate() {
                        if index > 0 {
                            fields.push(mem::take(&mut field));
                        }
                        self.append_to_field(&mut field, value, *is_quoted);
                    }
                }
            }
        }
        fields.push(field);
        fields
    }

    fn append_to_field(&self, field: &mut ExpandedField, text: &str, is_quoted: bool) {
        if !self.budget.try_consume(AnalysisLimit::Text, text.len()) {
            field.text.push(UNKNOWN);
            return field.pattern.push(UNKNOWN);
        }
        field.text.push_str(text);
        field.is_quoted |= is_quoted;
        if is_quoted {
            pattern::push_literal(&mut field.pattern, text);
        } else {
            field.pattern.push_str(text);
            field.is_glob |= pattern::has_wildcard(text);
        }
    }

    /// Appends the start of a word, expanding `~` at the beginning or after `name=`, as in
    /// `of=~/file`.
    fn append_with_tilde_expansion(&self, field: &mut ExpandedField, text: &str) {
        let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphabetic());
        let (before, rest) = match text.split_once('~') {
            Some((before, rest))
                if before.is_empty() || before.strip_suffix('=').is_some_and(is_name) =>
            {
                (before, rest)
            }
            _ => return self.append_to_field(field, text, false),
        };
        let (user, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let directory = self.get_tilde_directory(user);
        self.append_to_field(field, before, false);
        self.append_to_field(field, &directory, true);
        self.append_to_field(field, rest, false);
    }

    /// Replaces a leading `~` in `path` with the home directory.
    pub(crate) fn expand_home(&self, path: &str) -> String {
        match path.strip_prefix('~') {
            Some(rest) => self.get_tilde_directory("") + rest,
            None => path.to_owned(),
        }
    }

    /// Returns the directory that `~` followed by `user` expands to, or [`UNKNOWN`].
    fn get_tilde_directory(&self, user: &str) -> String {
        match user {
            "" => self.get_variable_text("HOME"),
            "+" => self.get_variable_text("PWD"),
            _ => UNKNOWN.into(),
        }
    }

    fn evaluate_expansion(&mut self, source: &ExpansionSource) -> Vec<String> {
        let value = match source {
            ExpansionSource::Variable(name, ParameterOperation::AllElements) => {
                let is_within_budget = |values: &[String]| {
                    let size = values.iter().map(|value| value.len() + 1);
                    self.budget.try_consume(AnalysisLimit::Text, 0)
                        && self.budget.try_consume(AnalysisLimit::Text, size.sum())
                };
                let values = self
                    .get_variable(name)
                    .filter(|values| is_within_budget(values));
                return values.map_or(vec![UNKNOWN.into()], |values| values.to_vec());
            }
            ExpansionSource::Variable(name, operation) => self.apply_operation(name, operation),
            ExpansionSource::CommandSubstitution(body) => Some(
                self.run_in_subshell(|shell| shell.run_node(body))
                    .output
                    .to_word(),
            ),
            ExpansionSource::ProcessSubstitution(body) => {
                let outcome = self.run_in_subshell(|shell| shell.run_node(body));
                self.pipes.push(outcome.output);
                Some(format!("/dev/fd/pipe{}", self.pipes.len() - 1))
            }
            ExpansionSource::Unknown => None,
            ExpansionSource::Opaque => {
                self.mark_possible_write();
                None
            }
        };
        vec![value.unwrap_or_else(|| UNKNOWN.into())]
    }

    fn apply_operation(&mut self, name: &str, operation: &ParameterOperation) -> Option<String> {
        /// Trimming tries every split position, which is quadratic in the length.
        const MAX_TRIM_BYTES: usize = 512;
        let index = match operation {
            ParameterOperation::Element(index) => *index,
            _ => 0,
        };
        let value = match self.get_variable(name) {
            Some(values) if self.budget.try_consume(AnalysisLimit::Text, 0) => {
                Some(values.get(index).cloned().unwrap_or_default())
            }
            _ => None,
        };
        match operation {
            ParameterOperation::Element(_) | ParameterOperation::AllElements => value,
            ParameterOperation::UseDefault(default) => {
                let default = self.expand_to_text(default);
                value.filter(|value| !value.is_empty()).or(Some(default))
            }
            ParameterOperation::Trim {
                pattern,
                is_suffix,
                is_longest,
            } => {
                let wildcard = self.compile_wildcard(pattern)?;
                let value = value
                    .filter(|value| value.len() <= MAX_TRIM_BYTES && !value.contains(UNKNOWN))?;
                self.budget
                    .try_consume(AnalysisLimit::Text, value.len() * value.len());
                let splits = (0..=value.len()).filter_map(|offset| value.split_at_checked(offset));
                let splits = splits.map(|(prefix, suffix)| {
                    if *is_suffix {
                        (prefix, suffix)
                    } else {
                        (suffix, prefix)
                    }
                });
                let remainders = splits
                    .filter(|(_, trimmed)| wildcard.is_match(trimmed))
                    .map(|split| split.0);
                let remainder = if *is_longest {
                    remainders.min_by_key(|remainder| remainder.len())
                } else {
                    remainders.max_by_key(|remainder| remainder.len())
                };
                Some(remainder.unwrap_or(&value).to_owned())
            }
            ParameterOperation::Replace {
                pattern,
                replacement,
                is_global,
            } => {
                let pattern = self.expand_without_splitting(pattern);
                let replacement = self.expand_to_text(replacement);
                let is_anchored = pattern.text.starts_with(['#', '%']);
                let is_literal = !pattern.is_glob && !is_anchored && !pattern.text.is_empty();
                if !is_literal || pattern.text.contains(UNKNOWN) {
                    return None;
                }
                let value = value?;
                let count = if *is_global { value.len() } else { 1 };
                let is_within_budget = self
                    .budget
                    .try_consume(AnalysisLimit::Text, count * replacement.len());
                is_within_budget.then(|| value.replacen(&pattern.text, &replacement, count))
            }
        }
    }

    /// Returns the paths that match the wildcard `pattern`, formatted as the shell formats them.
    pub(crate) fn expand_glob(&mut self, pattern: &str) -> Vec<String> {
        let mut paths = vec![String::new()];
        for part in pattern.split_inclusive('/') {
            let (name, slash) = part.split_at(part.trim_end_matches('/').len());
            if !pattern::has_wildcard(name) {
                let literal = part.replace('\\', "");
                for path in &mut paths {
                    path.push_str(&literal);
                }
                continue;
            }
            let Some(wildcard) = pattern::parse_wildcard(name, &self.budget) else {
                return Vec::new();
            };
            let mut matching_paths = Vec::new();
            for path in paths {
                let directory = if path.is_empty() { "." } else { &path };
                if name == "*" && pattern.trim_end_matches(['*', '/']) == path.trim_end_matches('/')
                {
                    self.globbed_directories.push(directory.to_owned());
                }
                let entries = self
                    .to_absolute_path(directory)
                    .map(|real_directory| overlay::list_directory(&real_directory, &self.budget));
                for (entry, kind) in entries.unwrap_or_default() {
                    let is_visible = name.starts_with('.') || !entry.starts_with('.');
                    let is_kind_allowed = slash.is_empty() || kind != PathKind::File;
                    if is_visible && is_kind_allowed && wildcard.is_match(&entry) {
                        matching_paths.push(format!("{path}{entry}{slash}"));
                    }
                }
            }
            paths = matching_paths;
        }
        if !pattern::has_wildcard(overlay::get_file_name(pattern)) {
            paths.retain(|path| {
                self.get_path_kind(path)
                    .is_some_and(|kind| kind != PathKind::Missing)
            });
        }
        paths
    }
}

impl<'a> From<&'a WordPart> for WordSegment<'a> {
    fn from(part: &'a WordPart) -> Self {
        match part {
            WordPart::Unquoted(text) => Self::Unquoted(text),
            other => Self::Other(other),
        }
    }
}

/// Splits `word` so that each unquoted brace and comma is a separate segment.
fn split_at_braces(word: &Word) -> Vec<WordSegment<'_>> {
    let has_brace = word
        .iter()
        .any(|part| matches!(part, WordPart::Unquoted(text) if text.contains('{')));
    let mut segments = Vec::new();
    for segment in word.iter().map(WordSegment::from) {
        let WordSegment::Unquoted(text) = segment else {
            segments.push(segment);
            continue;
        };
        let is_delimiter = |character| has_brace && matches!(character, '{' | ',' | '}');
        for chunk in text.split_inclusive(is_delimiter) {
            let (text, delimiter) = chunk.split_at(chunk.trim_suffix(is_delimiter).len());
            segments.extend(
                [text, delimiter]
                    .into_iter()
                    .filter(|text| !text.is_empty())
                    .map(WordSegment::Unquoted),
            );
        }
    }
    segments
}

/// A word that is split around one brace expansion, as in `prefix{a,b}suffix`.
struct BraceExpansion<'p, 'a> {
    prefix: &'p [WordSegment<'a>],
    alternatives: Vec<Vec<WordSegment<'a>>>,
    suffix: &'p [WordSegment<'a>],
}

/// Returns the first outermost brace expansion in `segments`.
fn find_brace_expansion<'p, 'a>(segments: &'p [WordSegment<'a>]) -> Option<BraceExpansion<'p, 'a>> {
    // Each group lists the indexes of its opening brace, its own commas and its closing brace.
    let mut open_groups = Vec::new();
    let mut closed_groups = Vec::new();
    for (index, segment) in segments.iter().enumerate() {
        match (segment, open_groups.last_mut()) {
            (WordSegment::Unquoted("{"), _) => open_groups.push(vec![index]),
            (WordSegment::Unquoted("," | "}"), Some(delimiters)) => delimiters.push(index),
            _ => {}
        }
        if matches!(segment, WordSegment::Unquoted("}")) {
            closed_groups.extend(open_groups.pop());
        }
    }
    closed_groups.sort_unstable();
    closed_groups.iter().find_map(|delimiters| {
        let between = delimiters
            .windows(2)
            .map(|pair| &segments[pair[0] + 1..pair[1]]);
        let alternatives = match (delimiters.len(), between.clone().next()?) {
            (2, [WordSegment::Unquoted(range)]) => expand_sequence(range)?,
            (2, _) => return None,
            _ => between.map(<[_]>::to_vec).collect(),
        };
        Some(BraceExpansion {
            prefix: &segments[..delimiters[0]],
            alternatives,
            suffix: &segments[delimiters.last()? + 1..],
        })
    })
}

/// Returns the alternatives of a range such as `{1..3}`, with one segment per digit.
fn expand_sequence(range: &str) -> Option<Vec<Vec<WordSegment<'static>>>> {
    const DIGITS: &str = "0123456789";
    let (first, last) = range.split_once("..")?;
    let width = if first.starts_with('0') {
        first.len()
    } else {
        0
    };
    let first: u32 = first.parse().ok()?;
    let last: u32 = last.parse().ok()?;
    let get_number = |step| {
        if first <= last {
            first + step
        } else {
            first - step
        }
    };
    let numbers = (0..=first.abs_diff(last))
        .map(get_number)
        .take(AnalysisLimit::Words.get_maximum());
    let to_segments = |number| {
        let digits = format!("{number:0width$}", width = width.min(DIGITS.len())).into_bytes();
        let digits = digits.into_iter().map(|digit| usize::from(digit - b'0'));
        digits
            .map(|index| WordSegment::Unquoted(&DIGITS[index..=index]))
            .collect()
    };
    Some(numbers.map(to_segments).collect())
}

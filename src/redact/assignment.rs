//! Detects a value assigned to a name that indicates a secret: in an environment file, YAML, JSON,
//! XML, code, a command line, a query string or a sentence.

use std::ops::Range;

use super::bytes::{self, get_byte, skip_blanks, skip_literal};
use super::names::{self, SecretIndicator, SecretName};
use super::unescaped::UnescapedView;
use super::{CREDENTIAL_KIND, PASSWORD_KIND, SecretMatch, prose, values, versions};

/// Words that continue a sentence, and seldom a command line.
const PROSE_WORDS: &[&str] = &[
    "is", "are", "was", "to", "and", "or", "for", "in", "of", "that", "can", "will", "must",
    "takes",
];
const UNITS: &[&str] = &["s", "ms", "us", "µs", "ns", "%", "kb", "mb"];
/// Words before `pass:` that make it a password, not a verb.
const ACCOUNT_WORDS: &[&str] = &["db", "user", "admin", "and", "my"];
const DETERMINERS: &[&str] = &["the", "a", "an", "this", "its"];

/// The syntax that joins the name to the value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Separator {
    /// `name=value`
    Equals,
    /// `name = value`
    SpacedEquals,
    /// `name: value`
    Colon,
    /// `<name>value<`
    Element,
    /// `name is value`
    Sentence,
    /// `--name value`, `PASSWORD 'value'`
    Whitespace,
    /// `"name", "value"`, `name || "value"`
    Comma,
}

pub(super) fn find_assigned_secret(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    let text = view.text();
    let name_end = names::find_name_end(text, keyword.end)?;
    let (separator, value_start) = parse_separator(text, name_end)?;
    let value = values::read_value(view, value_start)?;
    // A Dockerfile needs no `=`.
    let is_env_instruction = separator == Separator::Whitespace
        && b"\r\n\"".contains(&get_byte(text, value.range.end))
        && text[..names::find_name_start(text, keyword.start)].ends_with(b"ENV ");
    let separator = if is_env_instruction {
        Separator::Equals
    } else {
        separator
    };
    // Most keywords occur in prose, before a plain word.
    let is_plain_word = || {
        text[value.range.clone()]
            .iter()
            .all(u8::is_ascii_alphabetic)
    };
    let is_weak_separator =
        matches!(separator, Separator::Whitespace | Separator::Comma) && !value.is_quoted;
    if is_weak_separator && is_plain_word() && bytes::get_previous_byte(text, keyword.start) != b'-'
    {
        return None;
    }
    let name = SecretName::from_keyword(text, &keyword, name_end)?;
    let (range, is_quoted) = match find_shell_default(text, &value.range) {
        // Its braces make it a literal, as quotes would.
        Some(default) => (default, true),
        None if value.is_quoted => (value.range, true),
        None => (
            trim_unquoted_value(text, value.range, &name, separator),
            false,
        ),
    };
    if is_prose(text, &name, separator, &range) {
        return None;
    }
    let candidate = AssignmentCandidate {
        value: &text[range.clone()],
        is_connection_field: separator == Separator::Equals && follows_field(text, name.start),
        is_quoted,
        next_byte: get_byte(text, skip_blanks(text, range.end)),
        separator,
        name,
    };
    let kind = match candidate.name.indicator {
        SecretIndicator::Password => PASSWORD_KIND,
        _ => CREDENTIAL_KIND,
    };
    let is_secret = candidate.is_secret()
        && !prose::is_description(text, &range)
        && !versions::is_dependency_version(text, &candidate.name, candidate.value);
    is_secret.then_some(SecretMatch { range, kind })
}

/// Like [`find_assigned_secret`], for a keyword that is too short to be searched for without its
/// underscore.
pub(super) fn find_after_underscore(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    find_assigned_secret(view, keyword.start + 1..keyword.end)
}

/// Returns the range of the literal in `${NAME:-literal}`.
fn find_shell_default(text: &[u8], value: &Range<usize>) -> Option<Range<usize>> {
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let name_end = bytes::skip_while(
        text,
        skip_literal(text, value.start, "${")?,
        60,
        is_name_byte,
    );
    let start = skip_literal(text, name_end, ":-")?;
    Some(start..start + memchr::memchr(b'}', text.get(start..value.end)?)?)
}

/// Whether `name` and the value at `range` are adjacent words in a sentence or in a test report.
fn is_prose(text: &[u8], name: &SecretName, separator: Separator, range: &Range<usize>) -> bool {
    let value = &text[range.clone()];
    let is_letter = |byte: u8| byte.is_ascii_alphabetic();
    let word_end = bytes::skip_back_while(text, name.start, 2, |byte| b" `".contains(&byte));
    let previous_word = &text[bytes::skip_back_while(text, word_end, 20, is_letter)..word_end];
    match separator {
        // `Both tests pass: …`
        Separator::Colon if name.text.eq_ignore_ascii_case(b"pass") => {
            !previous_word.is_empty()
                && !bytes::is_one_of(previous_word, ACCOUNT_WORDS)
                && !values::is_random_looking(value)
        }
        // `the --password argument is required`
        Separator::Whitespace if name.is_option() => {
            let next_end = bytes::skip_while(text, range.end + 1, 20, is_letter);
            let is_in_sentence = get_byte(text, range.end) == b' '
                && bytes::is_one_of(&text[range.end + 1..next_end], PROSE_WORDS);
            let follows_article = bytes::is_one_of(previous_word, DETERMINERS);
            value.iter().copied().all(is_letter) && (is_in_sentence || follows_article)
        }
        // `TestMask/database_password (0.07s)`, `checks the password 120ms`
        Separator::Whitespace => {
            let is_path = b"/:.".contains(&bytes::get_previous_byte(text, name.start));
            let unit =
                &value[bytes::skip_while(value, 0, 12, |byte| b"0123456789.,".contains(&byte))..];
            let is_measure = unit.len() < value.len() && bytes::is_one_of(unit, UNITS);
            is_path || is_measure || matches!(value, [b'(' | b'[' | b'{' | b'<', ..])
        }
        // `[the secret is replaced](url)`
        Separator::Sentence => bytes::contains_ignore_case(value, "]("),
        _ => false,
    }
}

/// Whether the name at `name_start` follows another field of a connection string or a query.
fn follows_field(text: &[u8], name_start: usize) -> bool {
    match bytes::get_previous_byte(text, name_start) {
        b';' | b'?' | b'&' => true,
        b' ' => {
            let is_field_byte = |byte: u8| !bytes::is_space(byte) && !b",(".contains(&byte);
            let start = bytes::skip_back_while(text, name_start - 1, 80, is_field_byte);
            let keys = ["user=", "host=", "port=", "dbname="];
            let field = text[start..].trim_prefix(b"\"");
            keys.iter().any(|key| skip_literal(field, 0, key).is_some())
        }
        _ => false,
    }
}

/// Parses the separator after the name that ends at `name_end`. Returns it with the offset of the
/// value.
fn parse_separator(text: &[u8], name_end: usize) -> Option<(Separator, usize)> {
    let quotes_end = bytes::skip_while(text, name_end, 3, |byte| {
        bytes::is_quote(byte) || b"]*".contains(&byte)
    });
    let offset = skip_blanks(text, quotes_end);
    let (separator, end) = match text.get(offset..)? {
        [b'=', b'=', ..] | [b':', b':', ..] => return None,
        [b'=', b'>', ..] | [b':' | b'?', b'=', ..] => (Separator::SpacedEquals, offset + 2),
        [b'=', ..] if offset == quotes_end && get_byte(text, offset + 1) != b' ' => {
            (Separator::Equals, offset + 1)
        }
        // `PASSWORD= next` sets nothing.
        [b'=', ..] if offset == quotes_end && !bytes::is_quote(get_byte(text, offset + 2)) => {
            return None;
        }
        [b'=', ..] => (Separator::SpacedEquals, offset + 1),
        [b':', b'-', ..] if offset == name_end => (Separator::Equals, offset + 2),
        // `${PASSWORD:+set}` and `${PASSWORD:?message}` assign nothing.
        [b':', b'+' | b'?', ..]
            if text[..names::find_name_start(text, offset)].ends_with(b"${") =>
        {
            return None;
        }
        [b':', b'*', b'*', b' ', ..] => (Separator::Colon, offset + 3),
        [b':', ..] => skip_type_annotation(text, offset + 1)
            .map_or((Separator::Colon, offset + 1), |end| {
                (Separator::SpacedEquals, end)
            }),
        [b'>', ..] if offset == name_end => (Separator::Element, offset + 1),
        _ if let Some(end) = skip_value_field(text, offset) => (Separator::Colon, end),
        _ if let Some(end) = skip_fallback_operator(text, offset) => (Separator::Comma, end),
        [b',', ..] if quotes_end > name_end => (Separator::Comma, offset + 1),
        _ if offset == quotes_end => return None,
        _ => skip_verb(text, offset).map_or((Separator::Whitespace, offset), |end| {
            (Separator::Sentence, end)
        }),
    };
    Some((separator, skip_blanks(text, end)))
}

/// Returns the offset after the operator in `name || "…"`, `name ?? "…"` and `get("name") or "…"`.
fn skip_fallback_operator(text: &[u8], start: usize) -> Option<usize> {
    let end = ["||", "??", ") or "]
        .iter()
        .find_map(|operator| skip_literal(text, start, operator))?;
    bytes::is_quote(get_byte(text, skip_blanks(text, end))).then_some(end)
}

/// Returns the offset after the type in `password: &str = "…"`.
fn skip_type_annotation(text: &[u8], start: usize) -> Option<usize> {
    let is_type = |byte: u8| byte.is_ascii_alphanumeric() || b" &'[]<>_|?".contains(&byte);
    let end = bytes::skip_while(text, start, 30, is_type);
    skip_literal(text, end - 1, " = ")
}

/// Returns the offset after `value:` where the name was itself the value of `name:`, as in a
/// Kubernetes manifest.
fn skip_value_field(text: &[u8], start: usize) -> Option<usize> {
    let is_between = |byte: u8| bytes::is_space(byte) || matches!(byte, b',' | b'"');
    let end = skip_literal(
        text,
        bytes::skip_while(text, start, 40, is_between),
        "value",
    )?;
    let end = skip_literal(text, end, "\"").unwrap_or(end);
    matches!(get_byte(text, end), b':' | b'=').then_some(end + 1)
}

/// Returns the offset after the verb in `is`, `for the staging database is` and `set the password
/// to`.
fn skip_verb(text: &[u8], start: usize) -> Option<usize> {
    let is_word_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.@".contains(&byte);
    let mut offset = start;
    for position in 0..6 {
        let end = bytes::skip_while(text, offset, 40, is_word_byte);
        let word = &text[offset..end];
        if position > 0 && get_byte(text, end) == b':' {
            return Some(end + 1);
        }
        let is_verb = bytes::is_one_of(word, &["is", "was"])
            || (position == 0 && word.eq_ignore_ascii_case(b"to"));
        if is_verb {
            let end = skip_literal(text, end, " now").unwrap_or(end);
            return Some(skip_literal(text, end, ":").unwrap_or(end));
        }
        if position == 0 && !bytes::is_one_of(word, &["for", "of", "on"]) {
            return None;
        }
        offset = skip_literal(text, end, " ")?;
    }
    None
}

/// Trims the trailing syntax, such as further fields or punctuation, from the unquoted `value`.
fn trim_unquoted_value(
    text: &[u8],
    value: Range<usize>,
    name: &SecretName,
    separator: Separator,
) -> Range<usize> {
    let before = bytes::get_previous_byte(text, name.start);
    let word = &text[value.clone()];
    let starts_field = |index: usize| {
        let end = bytes::skip_while(word, index + 1, 30, |byte| {
            byte.is_ascii_alphabetic() || byte == b'_'
        });
        end > index + 2 && get_byte(word, end) == b'='
    };
    // In minified code: `{password:!0,next:1}`.
    let starts_property = |index: usize| {
        let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_$".contains(&byte);
        let end = bytes::skip_while(word, index + 1, 40, is_name_byte);
        bytes::get_previous_byte(text, value.start) == b':' && get_byte(word, end) == b':'
    };
    let stop = (0..word.len()).find(|&index| match word[index] {
        b'<' => separator == Separator::Element,
        b'&' => matches!(before, b'?' | b'&') || starts_field(index),
        b';' => before == b';' || starts_field(index),
        b',' => starts_field(index) || (separator == Separator::Colon && starts_property(index)),
        _ => false,
    });
    let end = value.start + stop.unwrap_or(word.len());
    let is_punctuation =
        |byte: u8| b",;)}|\\".contains(&byte) || (byte == b'.' && separator != Separator::Equals);
    value.start..bytes::skip_back_while(text, end, end - value.start, is_punctuation)
}

struct AssignmentCandidate<'a> {
    name: SecretName<'a>,
    separator: Separator,
    value: &'a [u8],
    is_quoted: bool,
    /// Whether the value is a field of a connection string, where no value is code.
    is_connection_field: bool,
    /// The first byte after the value and any blanks.
    next_byte: u8,
}

impl AssignmentCandidate<'_> {
    fn is_secret(&self) -> bool {
        let indicator = match self.separator {
            // `define('DB_PASSWORD', 'value')`, as opposed to a list of names.
            Separator::Comma if self.name.is_variable() && self.is_quoted && self.is_mixed() => {
                self.name.indicator
            }
            Separator::Comma => SecretIndicator::Weak,
            // In a sentence, "pass" is a verb.
            Separator::Sentence if self.name.text == b"pass" => return false,
            Separator::Whitespace
                if !self.name.is_option() && self.name.indicator != SecretIndicator::Password =>
            {
                SecretIndicator::Weak
            }
            Separator::Element if self.next_byte != b'<' => return false,
            _ => self.name.indicator,
        };
        let value = self.value;
        let is_random = || value.len() >= 16 && self.is_token() && values::is_random_looking(value);
        let is_match = match indicator {
            SecretIndicator::Weak => is_random(),
            SecretIndicator::Token | SecretIndicator::Credential
                if self.name.is_option() && is_random() =>
            {
                true
            }
            SecretIndicator::Token | SecretIndicator::Credential => {
                value.len() >= 8
                    && (self.is_in_env_file() || !value.contains(&b' '))
                    && self.is_literal()
            }
            SecretIndicator::Password => value.len() >= 4 && self.is_literal(),
        };
        is_match && !values::is_placeholder(value) && !values::is_secret_label(value)
    }

    fn is_in_env_file(&self) -> bool {
        self.separator == Separator::Equals && self.name.is_variable()
    }

    fn is_mixed(&self) -> bool {
        self.value.iter().any(u8::is_ascii_lowercase) && self.is_non_word()
    }

    fn is_token(&self) -> bool {
        let is_token_byte = |byte: &u8| bytes::is_base64(*byte) || b"-_.~%:|".contains(byte);
        self.value.iter().all(is_token_byte) && !bytes::contains_ignore_case(self.value, "::")
    }

    /// Whether the value is data, as opposed to an expression, a type or part of a sentence.
    fn is_literal(&self) -> bool {
        let value = self.value;
        let is_shell = self.name.is_option() || self.is_in_env_file();
        let is_address = value.starts_with(b"http://") || value.starts_with(b"https://");
        if self.is_quoted {
            let is_message = value.contains(&b' ')
                && (value[0].is_ascii_uppercase()
                    || !value.is_ascii()
                    || self.separator == Separator::Whitespace);
            let is_mention = matches!(self.separator, Separator::Whitespace | Separator::Sentence)
                && self.next_byte == b'`'
                && !self.is_non_word();
            let is_label = !value.is_ascii() && !value.iter().any(u8::is_ascii_digit);
            return !is_mention && !is_address && (is_shell || !(is_message || is_label));
        }
        let is_constant = value.len() <= 10
            && (value.starts_with(b"0x")
                || (self.next_byte == b';'
                    && self.separator == Separator::SpacedEquals
                    && value[0].is_ascii_digit()));
        if is_address || is_constant || self.is_expression() || value.starts_with(b"-") {
            return false;
        }
        let is_word = !self.is_non_word();
        let ends_line = matches!(self.next_byte, b'\n' | b'\r' | b'"' | b'#');
        let is_lower_case = value
            .iter()
            .all(|byte| byte.is_ascii_lowercase() || *byte == b'-');
        match self.separator {
            Separator::Whitespace if is_shell => {
                !is_word
                    || (is_lower_case
                        && value.len() >= 8
                        && self.name.indicator != SecretIndicator::Token)
            }
            Separator::Equals if is_shell => true,
            Separator::Equals
                if self.is_connection_field && self.name.indicator == SecretIndicator::Password =>
            {
                true
            }
            Separator::Element => true,
            Separator::Whitespace => {
                !is_word && value.iter().any(u8::is_ascii_digit) && value.len() >= 6
            }
            Separator::Sentence | Separator::Comma => !is_word,
            // In code, more syntax follows an identifier; a line of settings ends after the value.
            _ if is_word => {
                let is_setting = self.separator != Separator::SpacedEquals
                    && (ends_line || self.next_byte == b'&');
                is_setting && is_lower_case && value.len() >= 6
            }
            _ => {
                let is_code = values::is_identifier(value) && b",;)}{".contains(&self.next_byte);
                let is_connection_string =
                    self.separator == Separator::Equals && self.next_byte == b';';
                !is_code || is_connection_string || values::is_random_looking(value)
            }
        }
    }

    /// Whether the value is a call, an index, a generic type, a reference, or a path through
    /// modules or fields.
    fn is_expression(&self) -> bool {
        let value = self.value;
        let start = bytes::skip_while(value, 0, 2, |byte| b"&*!@:(".contains(&byte));
        let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_.:?".contains(&byte);
        let end = bytes::skip_while(value, start, value.len(), is_name_byte);
        let head = &value[start..end];
        let has_opening_bracket = matches!(
            value[end..],
            [b'(' | b'[' | b'<' | b'{', ..] | [b'!', b'(' | b'[', ..] | [b'-', b'>', ..]
        );
        let is_path =
            head.contains(&b'.') || head.contains(&b'_') || bytes::contains_ignore_case(head, "::");
        let has_digit = head.iter().any(u8::is_ascii_digit);
        let is_env_file = self.is_in_env_file();
        // A generated password may have a bracket, but seldom the closing one of a call.
        let is_generated = self.name.is_variable()
            && self.separator != Separator::SpacedEquals
            && !is_path
            && value.iter().any(u8::is_ascii_digit)
            && !b")]>}([{<".contains(&value[value.len() - 1])
            && !b")]>},;".contains(&self.next_byte);
        // No call has a capitalized name and a number as its only argument: `Summer(2024`.
        let is_word_with_number = is_env_file
            && !is_path
            && head.first().is_some_and(u8::is_ascii_uppercase)
            && matches!(value[end..], [b'(', b'0'..=b'9', ..]);
        let is_generated = is_generated || is_word_with_number;
        (has_opening_bracket && !is_generated && !(has_digit && values::is_random_looking(head)))
            || bytes::contains_ignore_case(head, "env.")
            || (!is_env_file && end == value.len() && !has_digit && (is_path || start > 0))
            || (is_path
                && !is_env_file
                && self.separator == Separator::SpacedEquals
                && !values::is_random_looking(value))
    }

    fn is_non_word(&self) -> bool {
        let inner = self.value.trim_suffix(b"!");
        let is_word_byte = |byte: &u8| {
            byte.is_ascii_alphabetic() || !byte.is_ascii() || b"-_./:?()[]<>,;|".contains(byte)
        };
        !inner.iter().all(is_word_byte) || (inner.len() >= 16 && values::is_random_looking(inner))
    }
}

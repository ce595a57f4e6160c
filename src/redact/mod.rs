//! Finds secrets and replaces them with `[REDACTED:kind]`.
//!
//! Text without a secret is returned unchanged, a valid JSON line stays valid, and redaction is
//! idempotent. The built-in rules are constant tables, so they need no initialization.
//! `docs/redaction.md` lists the rules and what they miss.

mod assignment;
mod bytes;
mod cookies;
mod credentials;
mod distinctiveness;
mod env_files;
mod env_search;
mod environment;
mod json;
mod known_secrets;
mod learning;
mod names;
mod options;
mod origin;
mod private_key;
mod prose;
mod records;
mod scan;
mod unescaped;
mod values;
mod vendors;
mod versions;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::ops::Range;

use anyhow::{Context, Result, anyhow, ensure};
use memchr::memmem;
use regex::bytes::{Regex, RegexBuilder};

pub(crate) use origin::TextOrigin;

use crate::util::text;
use known_secrets::{Confidence, KnownSecrets};
use unescaped::{EscapeLayers, UnescapedView};

/// The prefix of every placeholder. Stored transcripts depend on it.
pub(crate) const PLACEHOLDER_PREFIX: &str = "[REDACTED:";

/// A replacement can expose another secret, as when two secrets are adjacent.
const MAX_PASSES: usize = 8;

const PASSWORD_KIND: &str = "password";
const CREDENTIAL_KIND: &str = "credential";
const USER_PATTERN_KIND: &str = "user-pattern";

/// Applies the built-in rules, the user's patterns and the known secret values. The default has
/// only the built-in rules.
#[derive(Clone, Debug, Default)]
pub struct Redactor {
    patterns: Vec<Regex>,
    environment_values: Vec<memmem::Finder<'static>>,
    known_secrets: KnownSecrets,
    /// Values that are replaced as whole words, and are not remembered.
    local_values: BTreeSet<Vec<u8>>,
    /// Values that are never remembered, because the project also uses them publicly.
    public_values: BTreeSet<Vec<u8>>,
}

/// The location and probable kind of a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SecretMatch {
    pub range: Range<usize>,
    /// A name such as `github-token`.
    pub kind: &'static str,
}

/// Returns `true` if `text` contains a redaction placeholder.
pub fn has_placeholder(text: impl AsRef<[u8]>) -> bool {
    find_placeholders(text.as_ref()).next().is_some()
}

impl Redactor {
    /// `environment` is the result of `std::env::vars_os`; only its secret-looking values are
    /// retained.
    pub fn new(
        patterns: &[String],
        environment: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Result<Self> {
        let compile = |pattern: &String| {
            compile_pattern(pattern).with_context(|| {
                format!("cannot use `{pattern}` of [redact] patterns; correct it in config.toml")
            })
        };
        Ok(Self {
            patterns: patterns.iter().map(compile).collect::<Result<_>>()?,
            environment_values: environment::build_finders(environment),
            ..Self::default()
        })
    }

    /// Returns the secret values from the environment, in the form in which they are searched for.
    pub(crate) fn iter_environment_values(&self) -> impl Iterator<Item = &[u8]> {
        self.environment_values.iter().map(memmem::Finder::needle)
    }

    /// Returns a copy that also redacts `values`, which came from another redactor's
    /// [`Redactor::iter_environment_values`].
    #[must_use]
    pub(crate) fn with_environment_values(
        &self,
        values: impl IntoIterator<Item = Vec<u8>>,
    ) -> Self {
        let mut copy = self.clone();
        let values = values.into_iter().filter(|value| !value.is_empty());
        let finders = values.map(|value| memmem::Finder::new(&value).into_owned());
        copy.environment_values.extend(finders);
        copy
    }

    /// Redacts one JSONL line, or any single JSON document. Invalid JSON is treated as text.
    pub fn redact_json_line<'a>(&self, line: &'a [u8]) -> Cow<'a, [u8]> {
        repeat_until_unchanged(line, |line| self.redact_json_line_once(line))
    }

    /// Redacts plain text. Pass whole files, because a private key spans many lines.
    pub(crate) fn redact_bytes<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        repeat_until_unchanged(text, |text| {
            replace_secrets(text, &self.find_probable_secrets(text), |_| false)
        })
    }

    /// Like [`Redactor::redact_bytes`], for a string.
    pub fn redact_string(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.redact_bytes(text.as_bytes())).into_owned()
    }

    /// Returns the secrets in the plain `text` that justify a warning, in order and without
    /// overlap. Omits remembered values that may be test fixtures.
    pub fn find_secrets(&self, text: &[u8]) -> Vec<SecretMatch> {
        self.find_with_confidence(text, Confidence::Certain)
    }

    /// Like [`Redactor::find_secrets`], with everything that redaction replaces.
    pub(crate) fn find_probable_secrets(&self, text: &[u8]) -> Vec<SecretMatch> {
        self.find_with_confidence(text, Confidence::Probable)
    }

    fn find_with_confidence(&self, text: &[u8], min_confidence: Confidence) -> Vec<SecretMatch> {
        let mut secrets = self.find_rule_matches(text, min_confidence);
        secrets.extend(self.find_pattern_matches(&UnescapedView::new(text, EscapeLayers::None), 0));
        normalize_matches(text, secrets)
    }

    fn redact_json_line_once(&self, line: &[u8]) -> Option<Vec<u8>> {
        let secrets = self.find_rule_matches(line, Confidence::Probable);
        if secrets.is_empty() && self.patterns.is_empty() {
            return None;
        }
        if !json::is_valid(line) {
            let mut secrets = self.find_probable_secrets(line);
            secrets
                .extend(self.find_pattern_matches(&UnescapedView::new(line, EscapeLayers::One), 0));
            return replace_secrets(line, &normalize_matches(line, secrets), |_| false);
        }
        let (mut secrets, numbers) =
            json::restrict_to_values(line, &normalize_matches(line, secrets));
        if !self.patterns.is_empty() {
            for string in json::iter_strings(line).filter(|string| !string.is_structural()) {
                let content = UnescapedView::new(&line[string.range.clone()], EscapeLayers::One);
                secrets.extend(self.find_pattern_matches(&content, string.range.start));
            }
        }
        let is_number = |secret: &SecretMatch| numbers.binary_search(&secret.range.start).is_ok();
        replace_secrets(line, &normalize_matches(line, secrets), is_number)
    }

    fn find_rule_matches(&self, raw: &[u8], min_confidence: Confidence) -> Vec<SecretMatch> {
        let view = UnescapedView::new(raw, EscapeLayers::All);
        let mut secrets = self.find_in_view(&view);
        secrets.extend(self.known_secrets.find_matches(view.text(), min_confidence));
        for value in &self.local_values {
            let starts = memmem::find_iter(view.text(), value);
            let ranges = starts.map(|start| start..start + value.len());
            let words = ranges.filter(|range| bytes::is_whole_word(view.text(), range.clone()));
            secrets.extend(words.map(|range| SecretMatch {
                range,
                kind: known_secrets::KNOWN_SECRET_KIND,
            }));
        }
        for secret in &mut secrets {
            secret.range = view.to_raw_range(secret.range.clone());
        }
        secrets
    }

    /// Returns the matches of the built-in rules and the environment's values, as ranges of `view`.
    fn find_in_view(&self, view: &UnescapedView) -> Vec<SecretMatch> {
        let mut secrets = scan::scan_for_secrets(view);
        for finder in &self.environment_values {
            secrets.extend(finder.find_iter(view.text()).map(|start| SecretMatch {
                range: start..start + finder.needle().len(),
                kind: environment::ENVIRONMENT_VALUE_KIND,
            }));
        }
        secrets
    }

    /// Matches the user's patterns against `original`, and again with every layer of escapes
    /// removed. `offset` is added to each range.
    fn find_pattern_matches(&self, original: &UnescapedView, offset: usize) -> Vec<SecretMatch> {
        let is_nested = !self.patterns.is_empty() && original.text().contains(&b'\\');
        let innermost = is_nested.then(|| UnescapedView::new(original.raw(), EscapeLayers::All));
        let mut secrets = Vec::new();
        for view in std::iter::once(original).chain(&innermost) {
            for pattern in self
                .patterns
                .iter()
                .filter(|pattern| pattern.is_match(view.text()))
            {
                for groups in pattern.captures_iter(view.text()) {
                    let secret_match = groups.name("secret").unwrap_or(groups.get_match());
                    let range = view.to_raw_range(secret_match.range());
                    secrets.push(SecretMatch {
                        range: offset + range.start..offset + range.end,
                        kind: USER_PATTERN_KIND,
                    });
                }
            }
        }
        secrets
    }
}

fn compile_pattern(pattern: &str) -> Result<Regex> {
    let mut builder = RegexBuilder::new(pattern);
    let build_result = builder.unicode(false).multi_line(true).crlf(true).build();
    let regex = build_result.map_err(|error| {
        let message = error.to_string();
        let cause = message.rsplit("error: ").next().unwrap_or_default();
        anyhow!(text::to_single_line(cause))
    })?;
    ensure!(!regex.is_match(b""), "the pattern matches empty text");
    Ok(regex)
}

fn repeat_until_unchanged(text: &[u8], pass: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Cow<'_, [u8]> {
    let mut text = Cow::Borrowed(text);
    for _ in 0..MAX_PASSES {
        match pass(&text) {
            Some(redacted) => text = Cow::Owned(redacted),
            None => break,
        }
    }
    text
}

/// Sorts `secrets`, merges overlapping ranges, and subtracts the placeholders that `text` already
/// contains.
fn normalize_matches(text: &[u8], mut secrets: Vec<SecretMatch>) -> Vec<SecretMatch> {
    if secrets.is_empty() {
        return secrets;
    }
    // If two rules match one secret, the rule for its specific format determines the kind.
    let is_generic = |secret: &SecretMatch| {
        matches!(
            secret.kind,
            PASSWORD_KIND | CREDENTIAL_KIND | USER_PATTERN_KIND | known_secrets::KNOWN_SECRET_KIND
        )
    };
    secrets.sort_by_key(|secret| (secret.range.start, is_generic(secret)));
    secrets.dedup_by(|next, previous| {
        let overlaps = next.range.start < previous.range.end;
        if overlaps {
            previous.range.end = previous.range.end.max(next.range.end);
        }
        overlaps
    });
    let placeholder_ranges: Vec<_> = find_placeholders(text).collect();
    let mut segments = Vec::with_capacity(secrets.len());
    for SecretMatch { range, kind } in secrets {
        let following = &placeholder_ranges
            [placeholder_ranges.partition_point(|placeholder| placeholder.end <= range.start)..];
        let overlapping = following
            .iter()
            .take_while(|placeholder| placeholder.start < range.end);
        let mut start = range.start;
        for placeholder in overlapping.chain([&(range.end..range.end)]) {
            if start < placeholder.start {
                let range = start..placeholder.start;
                segments.push(SecretMatch { range, kind });
            }
            start = placeholder.end;
        }
    }
    segments
}

fn find_placeholders(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memmem::find_iter(text, PLACEHOLDER_PREFIX).filter_map(|start| {
        let kind_start = start + PLACEHOLDER_PREFIX.len();
        let end = bytes::skip_while(text, kind_start, 40, |byte| {
            byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-'
        });
        (text.get(end) == Some(&b']')).then_some(start..end + 1)
    })
}

/// Replaces `secrets` in `text` with placeholders. Returns `None` if there is nothing to replace.
fn replace_secrets(
    text: &[u8],
    secrets: &[SecretMatch],
    needs_quotes: impl Fn(&SecretMatch) -> bool,
) -> Option<Vec<u8>> {
    if secrets.is_empty() {
        return None;
    }
    let mut redacted = Vec::with_capacity(text.len() + 32);
    let mut copied_length = 0;
    for secret in secrets {
        redacted.extend_from_slice(&text[copied_length..secret.range.start]);
        let quote = if needs_quotes(secret) { "\"" } else { "" };
        for part in [quote, PLACEHOLDER_PREFIX, secret.kind, "]", quote] {
            redacted.extend_from_slice(part.as_bytes());
        }
        copied_length = secret.range.end;
    }
    redacted.extend_from_slice(&text[copied_length..]);
    Some(redacted)
}

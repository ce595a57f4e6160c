//! Classifies the name of a variable, field or option by how strongly it indicates a secret value.

use std::ops::Range;

use super::bytes::{self, is_one_of};

/// Words before `key` or `token` that make it a credential.
#[rustfmt::skip]
const CREDENTIAL_WORDS: &[&str] = &[
    "api", "access", "secret", "private", "auth", "authentication", "encryption", "signing",
    "license", "licence", "master", "account", "app", "application", "client", "subscription",
    "shared", "service", "admin", "bearer", "refresh", "session", "bot", "oauth", "personal",
    "deploy", "security", "webhook", "hmac", "jwt", "consumer",
];
/// Words before `key` or `token` that show that it is not a credential.
#[rustfmt::skip]
const NON_CREDENTIAL_WORDS: &[&str] = &[
    "public", "pub", "publishable", "page", "next", "continuation", "cancel", "cancellation",
    "sync", "cache", "primary", "foreign", "sort", "partition", "idempotency", "row", "object",
    "index", "map", "lookup", "hot", "start", "end", "eos", "bos", "pad", "unk", "sep", "cls",
    "mask", "has", "is", "use", "no", "show",
];
/// Words before `pass` that make it a password, as opposed to a pass over data or through a test.
const ACCOUNT_WORDS: &[&str] = &[
    "db", "database", "sql", "mysql", "pg", "postgres", "mongo", "redis", "smtp", "mail", "email",
    "imap", "ftp", "ssh", "ldap", "proxy", "user", "admin", "root", "login", "auth", "wifi", "vpn",
    "key", "store", "keystore", "new", "old", "my",
];
/// Words before `PASS` that make it a pass over data or through a test.
const ITERATION_WORDS: &[&str] = &[
    "render", "first", "second", "final", "last", "single", "multi", "two", "shadow", "depth",
    "compiler", "expected", "should", "must", "all", "tests",
];
/// Words after the keyword that do not change its meaning.
#[rustfmt::skip]
const VARIANT_WORDS: &[&str] = &[
    "prod", "production", "dev", "development", "test", "staging", "live", "local", "base", "value",
    "old", "new", "b64", "base64", "hex", "key", "data", "string", "str", "confirm", "confirmation",
    "plain", "plaintext",
];
/// Last words of names that denote metadata about a secret.
#[rustfmt::skip]
const METADATA_WORDS: &[&str] = &[
    "id", "ids", "name", "names", "file", "path", "dir", "sock", "socket", "uri", "endpoint",
    "host", "type", "kind", "mode", "method", "length", "len", "size", "count", "limit", "hash",
    "digest", "fingerprint", "sha256", "header", "field", "label", "prefix", "format", "pattern",
    "regex", "ttl", "expiry", "enabled", "user", "username", "arn", "ref", "version", "helper",
    "provider", "store", "algorithm",
];
/// Last words of other names whose values are public, however random they look.
#[rustfmt::skip]
const PUBLIC_WORDS: &[&str] = &[
    "url", "address", "addr", "domain", "email", "region", "bucket", "port", "sha", "commit", "rev",
    "revision", "tag", "image", "uid", "uuid", "guid", "etag", "checksum", "tenant", "project",
    "org", "account", "model", "login", "schema", "lineage", "cert", "certificate", "crt", "title",
    "description",
];
/// The keywords that can make a name indicate a secret.
const KEYWORDS: [&str; 13] = [
    "password",
    "passwd",
    "passphrase",
    "pass",
    "pwd",
    "pw",
    "pat",
    "secret",
    "token",
    "key",
    "auth",
    "credential",
    "credentials",
];

/// How strongly a name indicates a secret, from weakest to strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SecretIndicator {
    /// `token`: only a value that looks random counts.
    Weak,
    /// `--token`: any literal of some length counts, but not a plain word after a blank.
    Token,
    /// `api_key`: any literal of some length counts.
    Credential,
    /// `password`: short and word-like values count too.
    Password,
}

pub(super) struct SecretName<'a> {
    pub text: &'a [u8],
    pub start: usize,
    pub indicator: SecretIndicator,
    is_option: bool,
}

impl<'a> SecretName<'a> {
    /// Parses the name that contains `keyword` and ends at `end`. Returns `None` unless it
    /// indicates a secret.
    pub(super) fn from_keyword(text: &'a [u8], keyword: &Range<usize>, end: usize) -> Option<Self> {
        let start = find_name_start(text, keyword.start);
        let word = &text[keyword.clone()];
        let name = &text[start..end];
        let previous = get_previous_word(text, keyword.start);
        let is_own_word = is_word_start(text, keyword.start);
        let is_variable = is_upper_case(name) && !previous.is_empty();
        let is_qualified = is_one_of(previous, CREDENTIAL_WORDS);
        if is_one_of(previous, NON_CREDENTIAL_WORDS) {
            return None;
        }
        let mut indicator = match word.to_ascii_lowercase().as_slice() {
            b"password" | b"passwd" | b"passphrase" => SecretIndicator::Password,
            b"requirepass" => SecretIndicator::Password,
            b"pwd" if is_own_word && name != b"PWD" => SecretIndicator::Password,
            b"pw" if is_variable || is_one_of(previous, ACCOUNT_WORDS) => SecretIndicator::Password,
            b"pat" if is_variable || is_one_of(previous, &["github", "gh", "gitlab"]) => {
                SecretIndicator::Token
            }
            b"pass" if is_one_of(previous, ITERATION_WORDS) => return None,
            b"pass" if is_own_word && is_variable => SecretIndicator::Password,
            b"pass"
                if is_own_word && !previous.is_empty() && !is_one_of(previous, ACCOUNT_WORDS) =>
            {
                SecretIndicator::Weak
            }
            b"pass" if is_own_word && name != b"PASS" => SecretIndicator::Credential,
            b"secret" => SecretIndicator::Credential,
            b"token" | b"key" if is_qualified => SecretIndicator::Credential,
            b"token" if is_upper_case(name) => SecretIndicator::Credential,
            b"token" if name == b"--token" => SecretIndicator::Token,
            b"key" if is_own_word && (is_variable || is_query_start(text, start)) => {
                SecretIndicator::Weak
            }
            b"token" | b"auth" | b"credential" | b"credentials" => SecretIndicator::Weak,
            _ => return None,
        };
        for word in split_words(&text[keyword.end..end]) {
            if is_metadata_word(word) {
                return None;
            }
            if !is_one_of(word, VARIANT_WORDS) && !word.iter().all(u8::is_ascii_digit) {
                indicator = SecretIndicator::Weak;
            }
        }
        // After code or a bracket, a hyphen continues a compound word.
        let continues_word = match text[..start] {
            [.., before, b'`'] => !bytes::is_space(before) && !b"(\"".contains(&before),
            [.., b')' | b'}' | b'*'] => true,
            _ => false,
        };
        Some(Self {
            text: name,
            start,
            indicator,
            is_option: name.starts_with(b"-") && !continues_word,
        })
    }

    pub(super) fn is_option(&self) -> bool {
        self.is_option
    }

    /// Whether the name is written like an environment variable.
    pub(super) fn is_variable(&self) -> bool {
        is_upper_case(self.text)
    }
}

/// Returns the secret indicator of `name`, the complete name of a variable or a setting.
pub(super) fn classify_name(name: &[u8]) -> Option<SecretIndicator> {
    // The name of a parameter may be a path, and a setting counts like a variable.
    let mut variable = Vec::with_capacity(name.len());
    let parts = name.split(|byte| !is_name_byte(*byte));
    for word in parts.flat_map(split_words) {
        variable.push(b'_');
        variable.extend(word.to_ascii_uppercase());
    }
    let variable = variable.trim_prefix(b"_");
    if has_public_word(variable) {
        return None;
    }
    let mut indicator = None;
    for start in 0..variable.len() {
        for keyword in KEYWORDS {
            let end = bytes::skip_literal(variable, start, keyword);
            let Some(end) = end.filter(|end| find_name_end(variable, *end).is_some()) else {
                continue;
            };
            let parsed = SecretName::from_keyword(variable, &(start..end), variable.len());
            indicator = indicator.max(parsed.map(|parsed| parsed.indicator));
        }
    }
    indicator
}

/// Whether `name` is that of an identifier, an address or another public value.
pub(super) fn is_public_name(name: &[u8]) -> bool {
    let parts = name.split(|byte| !is_name_byte(*byte));
    let last = parts.flat_map(split_words).last().unwrap_or_default();
    let is_webhook = bytes::contains_ignore_case(name, "webhook");
    has_public_word(name)
        || (!is_webhook && (is_metadata_word(last) || is_one_of(last, PUBLIC_WORDS)))
}

/// Whether `name` consists of keywords and their usual qualifiers, as `db_password` does.
pub(super) fn is_account_secret_name(name: &[u8]) -> bool {
    let word_lists = [
        &KEYWORDS[..],
        ACCOUNT_WORDS,
        CREDENTIAL_WORDS,
        VARIANT_WORDS,
    ];
    split_words(name).all(|word| word_lists.iter().any(|list| is_one_of(word, list)))
}

/// Matches `NEXT_PUBLIC_API_KEY`, whose value is sent to every browser.
fn has_public_word(name: &[u8]) -> bool {
    split_words(name).any(|word| is_one_of(word, &["public", "publishable"]))
}

pub(super) fn find_name_start(text: &[u8], keyword_start: usize) -> usize {
    bytes::skip_back_while(text, keyword_start, 60, is_name_byte)
}

/// Returns the end of the name that continues after a keyword. Returns `None` if the keyword is
/// part of a longer word, as in `tokens` and `author`.
pub(super) fn find_name_end(text: &[u8], keyword_end: usize) -> Option<usize> {
    let has_following_letter = bytes::get_byte(text, keyword_end).is_ascii_alphabetic();
    (!has_following_letter || is_word_start(text, keyword_end))
        .then(|| bytes::skip_while(text, keyword_end, 40, is_name_byte))
}

pub(super) fn is_metadata_word(word: &[u8]) -> bool {
    is_one_of(word, METADATA_WORDS)
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

fn is_upper_case(name: &[u8]) -> bool {
    !name.iter().any(u8::is_ascii_lowercase)
}

fn is_query_start(text: &[u8], start: usize) -> bool {
    bytes::get_previous_byte(text, start) == b'?'
}

fn is_word_start(text: &[u8], offset: usize) -> bool {
    let before = bytes::get_previous_byte(text, offset);
    !before.is_ascii_alphabetic()
        || (before.is_ascii_lowercase() && text[offset].is_ascii_uppercase())
}

/// Returns the word before the one at `offset`, in `api_key`, `apiKey`, `APIKEY`, `api.key` and
/// `API key`.
fn get_previous_word(text: &[u8], offset: usize) -> &[u8] {
    let end = bytes::skip_back_while(text, offset, 1, |byte| b"_-. ".contains(&byte));
    let start = bytes::skip_back_while(text, end, 30, |byte| byte.is_ascii_alphabetic());
    let word = split_words(&text[start..end]).last().unwrap_or_default();
    let is_prose = bytes::get_previous_byte(text, offset) == b' ';
    if is_prose && !is_one_of(word, CREDENTIAL_WORDS) {
        return b"";
    }
    word
}

/// Splits a `name` in snake, kebab or camel case into words.
pub(super) fn split_words(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    let parts = name.split(|byte| matches!(byte, b'_' | b'-'));
    parts.flat_map(|part| {
        part.chunk_by(|left, right| !(left.is_ascii_lowercase() && right.is_ascii_uppercase()))
    })
}

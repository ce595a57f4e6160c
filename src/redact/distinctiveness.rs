//! Decides whether a secret's value is distinctive enough to be replaced wherever it occurs. A
//! password such as `postgres` is redacted next to its name, and is a common word everywhere else.

use super::bytes::{self, is_one_of};
use super::known_secrets::PREFIX_LENGTH;
use super::{names, prose, values};

/// Default passwords, and words that are frequent in configuration and program output.
#[rustfmt::skip]
const COMMON_WORDS: &[&str] = &[
    "my", "the", "a", "an", "for", "not", "in", "of", "is", "user", "users", "admin",
    "administrator", "root", "guest", "pass", "passwd", "password", "passphrase", "pwd", "secret",
    "secrets", "super", "supersecret", "mysecret", "mypassword", "mysecretpassword", "rootpassword",
    "token", "key", "apikey", "change", "changeme", "changeit", "changethis", "me", "please",
    "replace", "replaceme", "letmein", "welcome", "qwerty", "abc", "abcd", "abcdef", "foo", "bar",
    "baz", "foobar", "hello", "world", "app", "application", "api", "web", "server", "client",
    "backend", "frontend", "service", "database", "db", "data", "project", "docker", "compose",
    "container", "localhost", "postgres", "postgresql", "pg", "postgis", "mysql", "mariadb",
    "mongo", "mongodb", "redis", "rabbit", "rabbitmq", "kafka", "elastic", "elasticsearch",
    "opensearch", "minio", "minioadmin", "keycloak", "grafana", "airflow", "jenkins", "wordpress",
    "drupal", "laravel", "symfony", "django", "rails", "homestead", "sail", "supabase", "firebase",
    "prisma", "oracle", "sqlite", "sqlserver", "clickhouse", "cassandra", "neo", "influxdb",
    "localstack", "mailhog", "mailpit", "mailtrap", "ollama", "openai", "anthropic", "github",
    "gitlab", "google", "ubuntu", "vagrant", "python", "node", "android", "debug", "info",
    "warning", "error", "true", "false", "yes", "no", "on", "off", "none", "null", "unset", "set",
    "empty", "unused", "unknown", "undefined", "required", "optional", "enabled", "disabled",
    "internal", "external", "private", "public", "standard", "anonymous", "readonly", "session",
    "cookie", "bearer", "basic", "oauth", "jwt", "auth", "authentication", "authorization",
    "credentials", "environment", "settings", "config", "configuration", "dashboard", "account",
    "username", "anything", "something", "whatever", "placeholder", "redacted", "sensitive",
    "success", "successful", "done", "ok", "failed", "complete", "completed", "running", "loading",
    "main", "master", "latest", "stable",
];
/// A value with one of these words is a placeholder for development.
#[rustfmt::skip]
const PLACEHOLDER_WORDS: &[&str] = &[
    "dev", "devel", "development", "test", "tests", "testing", "local", "example", "default",
    "dummy", "fake", "mock", "sample", "demo", "staging", "production", "insecure",
];

/// Whether `value` is a common word, a placeholder or an address, and so never a secret by itself.
pub(super) fn is_common_value(value: &[u8]) -> bool {
    values::is_placeholder(value) || consists_of_common_words(value) || is_address(value)
}

/// Whether `value`, which a command, a file or a variable declares to be secret, is distinctive.
pub(super) fn is_distinctive(value: &[u8]) -> bool {
    let min_length = if value.iter().all(u8::is_ascii_digit) {
        10
    } else if is_word_like(value) {
        8
    } else {
        PREFIX_LENGTH
    };
    value.len() >= min_length && !is_common_value(value) && !prose::is_technical_term(value)
}

/// Whether `value`, which only a name beside it marked as secret, is distinctive. Such a value may
/// be an identifier or the name of a resource.
pub(super) fn is_distinctive_literal(value: &[u8], is_password: bool) -> bool {
    if !is_distinctive(value) {
        return false;
    }
    if values::is_random_looking(value) {
        return true;
    }
    if is_word_like(value) {
        let is_camel_case = value[1..].iter().any(u8::is_ascii_uppercase);
        let is_name = is_camel_case || value.contains(&b'_') || value.contains(&b'.');
        return is_password && value.len() >= 12 && !is_name;
    }
    let is_lower_case_name = !value.iter().any(u8::is_ascii_uppercase)
        && value.iter().any(|byte| b"-_./".contains(byte));
    is_password || !is_lower_case_name
}

/// Whether `value` has the form of a file name, a host name, an email address or a relative path.
pub(super) fn is_file_or_host(value: &[u8]) -> bool {
    let is_name_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.@/:".contains(byte);
    if !value.iter().all(is_name_byte) {
        return false;
    }
    let has_extension = memchr::memrchr(b'.', value).is_some_and(|dot| {
        let extension = &value[dot + 1..];
        (1..=5).contains(&extension.len()) && extension.iter().all(u8::is_ascii_lowercase)
    });
    has_extension || (value.contains(&b'/') && !values::is_random_looking(value))
}

fn is_word_like(value: &[u8]) -> bool {
    let is_word_byte = |byte: &u8| byte.is_ascii_alphabetic() || b" -_.".contains(byte);
    value.iter().all(is_word_byte)
}

/// Matches `postgres`, `changeMe`, `admin123`, `12345678` and `shop_dev`.
pub(super) fn consists_of_common_words(value: &[u8]) -> bool {
    let digits_start = bytes::skip_back_while(value, value.len(), 10, |byte| byte.is_ascii_digit());
    let (stem, digits) = value.split_at(digits_start);
    if !b"1234567890".starts_with(digits) || !is_word_like(stem) {
        return false;
    }
    let phrases = stem.split(|byte| matches!(byte, b' ' | b'.'));
    let words: Vec<_> = phrases.flat_map(names::split_words).collect();
    words.iter().all(|word| is_one_of(word, COMMON_WORDS))
        || words.iter().any(|word| is_one_of(word, PLACEHOLDER_WORDS))
}

/// Matches a URL without a token in its path, an IP address, a version, a date and a cloud region.
fn is_address(value: &[u8]) -> bool {
    if bytes::contains_ignore_case(value, "://") || value.starts_with(b"arn:") {
        let last_segment = value.rsplit(|byte| *byte == b'/').next().unwrap_or(value);
        let is_token = last_segment.len() >= 16
            && !last_segment.contains(&b'.')
            && values::is_random_looking(last_segment);
        return !(value.starts_with(b"http") && is_token);
    }
    let is_numeric_byte = |byte: &u8| byte.is_ascii_digit() || b".-:/+TZv".contains(byte);
    let has_separator = value.iter().any(|byte| b".-:".contains(byte));
    let is_region = match value {
        [b'a'..=b'z', b'a'..=b'z', b'-', middle @ .., b'0'..=b'9'] => is_word_like(middle),
        _ => false,
    };
    is_region || (has_separator && value.iter().all(is_numeric_byte))
}

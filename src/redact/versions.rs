//! Recognizes the version requirement of a package whose name contains a keyword, as in
//! `"generate-password": "^1.7.1"`.

use super::bytes::{self, is_one_of};
use super::names::{self, SecretName};

const RANGE_OPERATORS: &[u8] = b"^~<>=!";
#[rustfmt::skip]
const SOURCE_PROTOCOLS: [&str; 8] = [
    "workspace:", "catalog:", "npm:", "jsr:", "file:", "link:", "github:", "git+",
];
#[rustfmt::skip]
const RELEASE_TAGS: &[&str] = &[
    "a", "b", "m", "alpha", "beta", "rc", "pre", "preview", "post", "dev", "next", "canary",
    "nightly", "experimental", "snapshot", "build", "final", "release", "stable", "latest",
    "incompatible",
];

/// Whether `value`, which is assigned to `name` in `text`, is a package's version requirement.
pub(super) fn is_dependency_version(text: &[u8], name: &SecretName, value: &[u8]) -> bool {
    if name.is_variable() || name.is_option() {
        return false;
    }
    // A range operator identifies a version under any name.
    let has_operator = value
        .first()
        .is_some_and(|byte| RANGE_OPERATORS.contains(byte));
    if has_operator && is_version_range(value) {
        return true;
    }
    let has_protocol = SOURCE_PROTOCOLS
        .iter()
        .any(|protocol| value.starts_with(protocol.as_bytes()));
    let is_requirement = has_protocol
        || is_one_of(value, RELEASE_TAGS)
        || (value.contains(&b'.') && is_version_range(value));
    is_requirement && is_package_name(text, name)
}

/// Matches `pbkdf2-password`, `rpassword` and `@scope/password`, but not `password` or
/// `db-password`.
fn is_package_name(text: &[u8], name: &SecretName) -> bool {
    let has_namespace = b"/:".contains(&bytes::get_previous_byte(text, name.start));
    has_namespace || !names::is_account_secret_name(name.text)
}

/// Matches one version, or several with operators: `>=1.2, <2` and `^1 || ^2`.
fn is_version_range(value: &[u8]) -> bool {
    let is_separator = |byte: &u8| RANGE_OPERATORS.contains(byte) || b" ,|[]()".contains(byte);
    // In a pnpm lockfile, the peer dependencies follow in parentheses.
    let range = match memchr::memchr(b'(', value) {
        Some(end) if value.contains(&b'@') => &value[..end],
        _ => value,
    };
    let mut versions = range
        .split(is_separator)
        .filter(|version| !matches!(version, [] | [b'-']));
    versions.next().is_some_and(is_version) && versions.all(is_version)
}

/// Matches `1.2.3`, `v1.x`, `2.0rc1` and `1.0.0-beta.2+5114f85`.
fn is_version(version: &[u8]) -> bool {
    let version = version.trim_prefix(b"v");
    let major_end = bytes::skip_while(version, 0, 4, |byte| byte.is_ascii_digit());
    match version[major_end..] {
        _ if major_end == 0 => false,
        [] => major_end <= 3,
        [b'.', b'0'..=b'9' | b'x' | b'*', ..] => version
            .split(|byte| b".-+".contains(byte))
            .all(is_version_component),
        _ => false,
    }
}

/// Matches a number, a wildcard, a numbered release tag and an abbreviated commit hash.
fn is_version_component(component: &[u8]) -> bool {
    let is_digit = |byte: u8| byte.is_ascii_digit();
    let start = bytes::skip_while(component, 0, 14, is_digit);
    let end = bytes::skip_back_while(
        component,
        component.len(),
        component.len() - start,
        is_digit,
    );
    let tag = &component[start..end];
    let is_commit_hash =
        (7..=12).contains(&component.len()) && component.iter().all(u8::is_ascii_hexdigit);
    matches!(tag, [] | [b'x' | b'*']) || is_one_of(tag, RELEASE_TAGS) || is_commit_hash
}

//! Detects the credentials in a `Cookie` or `Set-Cookie` header.

use std::ops::Range;

use percent_encoding::percent_decode;

use super::bytes::{self, contains_ignore_case};
use super::unescaped::{EscapeLayers, UnescapedView};
use super::values::{self, MAX_VALUE_BYTES};
use super::{CREDENTIAL_KIND, SecretMatch, credentials, scan};

/// Substrings of the names of cookies that authenticate a user.
#[rustfmt::skip]
const SESSION_NAME_PARTS: [&str; 8] = [
    "sess", "sid", "token", "auth", "jwt", "csrf", "xsrf", "remember",
];
const ATTRIBUTE_NAMES: &[&str] = &["path", "domain", "expires", "max-age"];

/// Matches from the first to the last secret cookie value of a header.
pub(super) fn find_cookie_value(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    let text = view.text();
    let start = credentials::find_header_value_start(text, keyword.end)?;
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    bytes::skip_literal(text, bytes::skip_while(text, start, 60, is_name_byte), "=")?;
    let is_inside = |byte: u8| !bytes::is_quote(byte) && !matches!(byte, b'\r' | b'\n');
    let end = bytes::skip_while(text, start, MAX_VALUE_BYTES, is_inside);

    let mut range: Option<Range<usize>> = None;
    let mut offset = start;
    for cookie in text[start..end].split(|byte| b";, ".contains(byte)) {
        let value_start = memchr::memchr(b'=', cookie).map_or(0, |index| index + 1);
        let (name, value) = cookie.split_at(value_start);
        if is_secret_cookie(name.trim_suffix(b"="), value) {
            let first_start = range.map_or(offset + value_start, |range| range.start);
            range = Some(first_start..offset + cookie.len());
        }
        offset += cookie.len() + 1;
    }
    Some(SecretMatch {
        range: range?,
        kind: CREDENTIAL_KIND,
    })
}

fn is_secret_cookie(name: &[u8], value: &[u8]) -> bool {
    if bytes::is_one_of(name, ATTRIBUTE_NAMES) || values::is_placeholder(value) {
        return false;
    }
    // A value that does not decode to text is binary data.
    let Ok(decoded) = percent_decode(value).decode_utf8() else {
        return value.len() >= 16;
    };
    let decoded = decoded.as_bytes();
    let is_session_name = SESSION_NAME_PARTS
        .iter()
        .any(|part| contains_ignore_case(name, part));
    let min_random_length = if is_session_name { 12 } else { 16 };
    let is_token = |part: &[u8]| {
        let is_session_id =
            is_session_name && part.len() >= 24 && part.iter().all(u8::is_ascii_alphanumeric);
        is_session_id || (part.len() >= min_random_length && values::is_random_looking(part))
    };
    let mut parts = decoded.split(|byte| b"\"{}[],:;=& ".contains(byte));
    // The other rules see only the encoded value. Excluding `cookie` limits the recursion to one
    // level.
    let has_encoded_secret = || {
        decoded != value
            && !contains_ignore_case(decoded, "cookie")
            && !scan::scan_for_secrets(&UnescapedView::new(decoded, EscapeLayers::None)).is_empty()
    };
    parts.any(is_token) || has_encoded_secret()
}

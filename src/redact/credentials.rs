//! Detects credentials in the syntax that protocols and common programs use for them.

use std::ops::Range;

use super::bytes::{self, get_byte, skip_blanks, skip_literal};
use super::unescaped::UnescapedView;
use super::values::{self, MAX_VALUE_BYTES};
use super::{CREDENTIAL_KIND, PASSWORD_KIND, SecretMatch};

/// The number of bytes of a command line that are searched for its options.
const MAX_COMMAND_BYTES: usize = 400;

#[rustfmt::skip]
const DATABASE_SCHEMES: &[&str] = &[
    "postgres", "postgresql", "mysql", "mongodb", "srv", "redis", "rediss", "amqp", "amqps",
];

/// The arguments that may precede the text of `echo` or `printf`. An escape may already have been
/// resolved.
const ECHO_PREFIXES: [&str; 7] = [
    "-n ",
    "-e ",
    "%s ",
    "'%s' ",
    "\"%s\" ",
    "'%s\n' ",
    "\"%s\n\" ",
];
/// Substrings that show that a command reads a secret from its standard input.
const STDIN_SECRET_MARKERS: [&str; 9] = [
    "-password-stdin",
    "--token-stdin",
    "--with-token",
    "--passphrase-fd 0",
    "passwd --stdin",
    "chpasswd",
    "sudo -S ",
    " secret set ",
    " secret put ",
];
#[rustfmt::skip]
const AUTHORIZATION_SCHEMES: &[&str] = &[
    "basic", "bearer", "token", "bot", "apikey", "api-key", "key", "negotiate", "ntlm", "oauth",
];

/// `scheme://user:password@host`, and `scheme://token@host`.
pub(super) fn find_url_credential(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    let text = view.text();
    let start = keyword.end;
    // A generated database password often has a slash, which drivers accept unescaped.
    let scheme_start =
        bytes::skip_back_while(text, keyword.start, 20, |byte| byte.is_ascii_lowercase());
    let is_database = bytes::is_one_of(&text[scheme_start..keyword.start], DATABASE_SCHEMES);
    let is_inside = |byte: u8| {
        !bytes::is_space(byte) && !b"\"'`<>".contains(&byte) && (is_database || byte != b'/')
    };
    let authority = &text[start..bytes::skip_while(text, start, 512, is_inside)];
    let user_info = &authority[..memchr::memrchr(b'@', authority)?];
    let end = start + user_info.len();
    match memchr::memchr(b':', user_info) {
        Some(colon) => {
            // In `host:8080?mail=a@b` the sign belongs to the query.
            let port_end = bytes::skip_while(user_info, colon + 1, 5, |byte| byte.is_ascii_digit());
            let is_port = port_end > colon + 1 && b"?,/".contains(&get_byte(user_info, port_end));
            if is_port {
                return None;
            }
            match_literal(text, start + colon + 1..end, PASSWORD_KIND)
        }
        None => match_random_token(text, start..end, 20),
    }
}

/// `Authorization: Basic …`, as a header or as a field in code.
pub(super) fn find_authorization_header(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    let text = view.text();
    let start = find_header_value_start(text, keyword.end)?;
    let first = read_token_range(text, start);
    let scheme = &text[first.clone()];
    if !bytes::is_one_of(scheme, AUTHORIZATION_SCHEMES) {
        return match_random_token(text, first, 16);
    }
    let value = read_token_range(text, skip_blanks(text, first.end));
    let word = &text[value.clone()];
    let is_prose = word.iter().skip(1).all(u8::is_ascii_lowercase) && word.len() < 16;
    let is_secret = word.len() >= 6 && !is_prose && !values::is_secret_label(word);
    if !is_secret {
        return None;
    }
    match_literal(text, value, CREDENTIAL_KIND)
}

/// `Bearer …` anywhere.
pub(super) fn find_bearer_token(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    match_random_token(view.text(), read_token_range(view.text(), keyword.end), 12)
}

/// Matches the signature of a presigned URL.
pub(super) fn find_url_signature(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    match_random_token(view.text(), read_token_range(view.text(), keyword.end), 32)
}

/// `curl -u user:password`
pub(super) fn find_curl_password(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    let text = view.text();
    let mut options = [" -u", " --user"].into_iter();
    let offset = options.find_map(|name| find_option_end(text, keyword.start, name))?;
    let offset = skip_literal(text, offset, "=").unwrap_or(offset);
    let value = values::read_value(view, skip_blanks(text, offset))?.range;
    let colon = memchr::memchr(b':', &text[value.clone()])?;
    match_literal(text, value.start + colon + 1..value.end, PASSWORD_KIND)
}

/// `auth=("user", "password")`, but not `oauth=(…)` or `supported_auth=(…)`.
pub(super) fn find_auth_tuple_password(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    let before = bytes::get_previous_byte(view.text(), keyword.start);
    if before.is_ascii_alphabetic() || before == b'_' {
        return None;
    }
    find_second_argument_password(view, keyword)
}

/// `HTTPBasicAuth("user", "password")`
pub(super) fn find_second_argument_password(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    let text = view.text();
    let mut depth = 0;
    let mut user = text[keyword.end..]
        .iter()
        .take(100)
        .take_while(|byte| **byte != b'\n');
    let comma = user.position(|byte| {
        depth += i32::from(*byte == b'(') - i32::from(*byte == b')');
        depth < 0 || (depth == 0 && *byte == b',')
    });
    let value = values::read_value(
        view,
        skip_blanks(text, skip_literal(text, keyword.end + comma?, ",")?),
    )?;
    if !value.is_quoted {
        return None;
    }
    match_literal(text, value.range, PASSWORD_KIND)
}

/// `mysql -pPASSWORD`. After a space comes the database's name.
pub(super) fn find_mysql_password(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    let text = view.text();
    let end = bytes::skip_while(text, keyword.end, 6, |byte| byte.is_ascii_lowercase());
    skip_literal(text, end, " -")?;
    let value = values::read_value(view, find_option_end(text, end, " -p")?)?;
    match_literal(text, value.range, PASSWORD_KIND)
}

/// `-p PASSWORD`
pub(super) fn find_password_option(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    find_option_password(view, keyword, " -p")
}

/// `az login -u NAME -p PASSWORD`, and the same for docker, podman, helm and others.
pub(super) fn find_login_password(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    let text = view.text();
    // Without a user, `-p` is more often a port or a profile.
    let has_user = [" -u", " --user"]
        .iter()
        .any(|flag| find_option_end(text, keyword.start, flag).is_some());
    let is_docker = skip_literal(text, keyword.start, "docker").is_some();
    if !has_user && !is_docker {
        return None;
    }
    find_password_option(view, keyword)
}

/// `keytool -storepass PASSWORD`
pub(super) fn find_next_word_password(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    let value = values::read_value(view, skip_blanks(view.text(), keyword.end))?;
    match_literal(view.text(), value.range, PASSWORD_KIND)
}

/// `htpasswd -b FILE USER PASSWORD`. With `-n` there is no file.
pub(super) fn find_htpasswd_password(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    let text = view.text();
    let mut offset = keyword.end - 1;
    let mut is_batch_mode = false;
    let mut operand_count = 2;
    while get_byte(text, offset) == b'-' && offset < keyword.end + MAX_COMMAND_BYTES {
        let flags = values::read_value(view, offset)?.range;
        is_batch_mode |= text[flags.clone()].contains(&b'b');
        operand_count -= i32::from(text[flags.clone()].contains(&b'n'));
        // `-C` takes the cost.
        operand_count += i32::from(text[flags.clone()].ends_with(b"C"));
        offset = skip_blanks(text, flags.end);
    }
    for _ in 0..operand_count {
        let operand = values::read_value(view, offset)?;
        offset = skip_blanks(text, operand.range.end + usize::from(operand.is_quoted));
    }
    if !is_batch_mode {
        return None;
    }
    find_next_word_password(view, offset..offset)
}

/// `redis-cli -a PASSWORD`
pub(super) fn find_redis_password(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    find_option_password(view, keyword, " -a ")
}

/// `gh secret set NAME --body VALUE`
pub(super) fn find_secret_body(view: &UnescapedView, keyword: Range<usize>) -> Option<SecretMatch> {
    let mut names = [" --body ", " -b "].into_iter();
    names.find_map(|name| find_option_password(view, keyword.clone(), name))
}

/// `echo PASSWORD | docker login --password-stdin`
pub(super) fn find_piped_password(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    let text = view.text();
    let mut offset = skip_blanks(text, keyword.end);
    if let Some(end) = ECHO_PREFIXES
        .iter()
        .find_map(|prefix| skip_literal(text, offset, prefix))
    {
        offset = skip_blanks(text, end);
    }
    let value = values::read_value(view, offset)?;
    let end = if value.is_quoted {
        value.range.end
    } else {
        bytes::skip_while(text, value.range.start, value.range.len(), |byte| {
            byte != b'|'
        })
    };
    let consumer_start = skip_literal(
        text,
        skip_blanks(text, end + usize::from(value.is_quoted)),
        "|",
    )?;
    if !is_secret_consumer(text, consumer_start) {
        return None;
    }
    match_literal(text, value.range.start..end, PASSWORD_KIND)
}

/// `docker login --password-stdin <<< PASSWORD`
pub(super) fn find_here_string_password(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    let text = view.text();
    let start = bytes::skip_back_while(text, keyword.start, MAX_COMMAND_BYTES, |byte| {
        !b"\n|;&".contains(&byte)
    });
    let value = values::read_value(view, skip_blanks(text, keyword.end))?;
    if !is_secret_consumer(text, start) {
        return None;
    }
    match_literal(text, value.range, PASSWORD_KIND)
}

fn is_secret_consumer(text: &[u8], command_start: usize) -> bool {
    let mut markers = STDIN_SECRET_MARKERS.iter();
    markers.any(|marker| find_option_end(text, command_start, marker).is_some())
}

fn find_option_password(
    view: &UnescapedView,
    keyword: Range<usize>,
    name: &str,
) -> Option<SecretMatch> {
    let text = view.text();
    let offset = skip_blanks(text, find_option_end(text, keyword.start, name)?);
    match_literal(text, values::read_value(view, offset)?.range, PASSWORD_KIND)
}

/// SQL's `IDENTIFIED BY 'password'`.
pub(super) fn find_sql_password(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    let value = values::read_value(view, keyword.end).filter(|value| value.is_quoted)?;
    if view.text()[keyword.end] != b'\'' {
        return None;
    }
    match_literal(view.text(), value.range, PASSWORD_KIND)
}

/// Returns the offset after the option `name` in the command that begins at `start`.
pub(super) fn find_option_end(text: &[u8], start: usize, name: &str) -> Option<usize> {
    let window = &text[start..text.len().min(start + MAX_COMMAND_BYTES)];
    let match_offset = memchr::memmem::find(window, name.as_bytes())?;
    let ends_command = |pair: &[u8]| {
        matches!(pair, [b'|' | b';', _] | [b'&', b'&'] | [b'"', b',' | b'}'])
            || (pair[1] == b'\n' && pair[0] != b'\\')
    };
    let is_inside = !window[..match_offset].windows(2).any(ends_command);
    is_inside.then_some(start + match_offset + name.len())
}

/// Returns the offset of the value in `Name: value`, `"Name": "value"` and `set("Name", "value")`.
pub(super) fn find_header_value_start(text: &[u8], name_end: usize) -> Option<usize> {
    let is_separator = |byte: u8| bytes::is_quote(byte) || b" \t:=,>]".contains(&byte);
    let start = bytes::skip_while(text, name_end, 12, is_separator);
    let has_separator = text[name_end..start]
        .iter()
        .any(|byte| b":=,".contains(byte));
    has_separator.then_some(start)
}

fn read_token_range(text: &[u8], start: usize) -> Range<usize> {
    let is_token_byte = |byte: u8| bytes::is_base64(byte) || b"-_.~%|".contains(&byte);
    let end = bytes::skip_while(text, start, MAX_VALUE_BYTES, is_token_byte);
    start..bytes::skip_back_while(text, end, end - start, |byte| byte == b'.')
}

fn match_random_token(text: &[u8], range: Range<usize>, min_length: usize) -> Option<SecretMatch> {
    let value = &text[range.clone()];
    let is_token = value.len() >= min_length && values::is_random_looking(value);
    if !is_token {
        return None;
    }
    match_literal(text, range, CREDENTIAL_KIND)
}

pub(super) fn match_literal(
    text: &[u8],
    range: Range<usize>,
    kind: &'static str,
) -> Option<SecretMatch> {
    (!values::is_placeholder(&text[range.clone()])).then_some(SecretMatch { range, kind })
}

//! Detects passwords in program options, and in connection strings that are not URLs.

use std::ops::Range;

use super::bytes::{self, get_byte, skip_blanks, skip_literal};
use super::credentials::{find_option_end, match_literal};
use super::unescaped::UnescapedView;
use super::{PASSWORD_KIND, SecretMatch, values};

/// A program or subcommand, and the options after it that take a secret.
#[rustfmt::skip]
pub(super) const PROGRAM_OPTIONS: &[(&str, &[&str])] = &[
    ("mongosh ", &[" -p "]), ("mongo ", &[" -p "]), ("mongodump ", &[" -p "]),
    ("mongorestore ", &[" -p "]), ("mongoexport ", &[" -p "]), ("mongoimport ", &[" -p "]),
    ("sqlcmd ", &[" -P "]), ("bcp ", &[" -P "]), ("cqlsh ", &[" -p "]), ("cypher-shell ", &[" -p "]),
    ("ldapsearch ", &[" -w "]), ("ldapadd ", &[" -w "]), ("ldapmodify ", &[" -w "]),
    ("mosquitto_", &[" -P "]), ("ipmitool ", &[" -P "]), ("zip ", &[" -P "]),
    ("valkey-cli ", &[" -a "]), ("put-parameter ", &[" --value "]),
    ("keyvault secret set ", &[" --value "]), ("secretsmanager ", &[" --secret-string "]),
    ("add-generic-password ", &[" -w "]), ("ssh-keygen ", &[" -N "]),
    ("openssl ", &[" pass:", " -k "]),
];

/// Returns the value of one of the options `names` in the command that starts with `keyword`.
pub(super) fn find_option_value(
    view: &UnescapedView,
    keyword: Range<usize>,
    names: &[&str],
) -> Option<SecretMatch> {
    let text = view.text();
    let name_end = names
        .iter()
        .find_map(|name| find_option_end(text, keyword.start, name))?;
    let value = values::read_value(view, skip_blanks(text, name_end))?;
    let word = &text[value.range.clone()];
    let is_plain_parameter = text[keyword.clone()].starts_with(b"put-")
        && find_option_end(text, keyword.start, "SecureString").is_none();
    // A number is a port, as in `docker run --name mongo -p 27017:27017`.
    let is_port = word
        .iter()
        .all(|byte| byte.is_ascii_digit() || b":.".contains(byte));
    let is_reference = word.starts_with(b"-") || word.starts_with(b"file://");
    if is_plain_parameter || is_port || is_reference {
        return None;
    }
    match_literal(text, value.range, PASSWORD_KIND)
}

/// `user:password@tcp(host)/database`, as Go's MySQL driver takes it.
pub(super) fn find_in_go_dsn(view: &UnescapedView, keyword: Range<usize>) -> Option<SecretMatch> {
    let text = view.text();
    let is_inside = |byte: u8| !bytes::is_space(byte) && !bytes::is_quote(byte);
    let start = bytes::skip_back_while(text, keyword.start, 200, is_inside);
    let scheme_end = memchr::memmem::find(&text[start..keyword.start], b"://");
    let start = scheme_end.map_or(start, |offset| start + offset + 3);
    let colon = memchr::memchr(b':', &text[start..keyword.start])?;
    match_literal(text, start + colon + 1..keyword.start, PASSWORD_KIND)
}

/// `jdbc:oracle:thin:user/password@host` and `sqlplus user/password@host`.
pub(super) fn find_in_oracle_login(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    let text = view.text();
    let user_start = skip_literal(text, keyword.end, "-S ").unwrap_or(keyword.end);
    let is_user_byte = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let start = skip_literal(
        text,
        bytes::skip_while(text, user_start, 60, is_user_byte),
        "/",
    )?;
    let is_inside = |byte: u8| !bytes::is_space(byte) && !bytes::is_quote(byte) && byte != b'@';
    let end = bytes::skip_while(text, start, 200, is_inside);
    if get_byte(text, end) != b'@' {
        return None;
    }
    match_literal(text, start..end, PASSWORD_KIND)
}

/// `DriverManager.getConnection(url, "user", "password")`
pub(super) fn find_in_jdbc_call(
    view: &UnescapedView,
    keyword: Range<usize>,
) -> Option<SecretMatch> {
    let text = view.text();
    let mut argument_start = keyword.end;
    for _ in 0..2 {
        let comma = bytes::skip_while(text, argument_start, 300, |byte| !b",)".contains(&byte));
        argument_start =
            bytes::skip_while(text, skip_literal(text, comma, ",")?, 40, bytes::is_space);
    }
    let value = values::read_value(view, argument_start).filter(|value| value.is_quoted)?;
    match_literal(text, value.range, PASSWORD_KIND)
}

/// `smbclient -U user%password`
pub(super) fn find_in_smb_user(view: &UnescapedView, keyword: Range<usize>) -> Option<SecretMatch> {
    let text = view.text();
    let value = values::read_value(view, find_option_end(text, keyword.start, " -U ")?)?.range;
    let separator = memchr::memchr(b'%', &text[value.clone()])?;
    match_literal(text, value.start + separator + 1..value.end, PASSWORD_KIND)
}

//! Labels in prose, as in `Password: argon2id` and `the secret is base64-encoded`. Unlike a name
//! in configuration or code, a label precedes a description at least as often as a value.

use std::ops::Range;

use super::bytes::{self, get_byte, get_previous_byte, is_one_of};
use super::values;

/// Algorithms, encodings and protocols.
#[rustfmt::skip]
const TECHNICAL_WORDS: &[&str] = &[
    "aes", "aes128", "aes256", "gcm", "cbc", "ctr", "rsa", "rsa2048", "rsa4096", "ecdsa", "ed25519",
    "x25519", "x509", "p256", "p384", "secp256k1", "chacha20", "xchacha20", "poly1305", "hmac",
    "md5", "sha", "sha1", "sha2", "sha3", "sha256", "sha384", "sha512", "blake2", "blake2b",
    "blake3", "argon2", "argon2d", "argon2i", "argon2id", "bcrypt", "scrypt", "yescrypt", "pbkdf2",
    "scram", "hs256", "hs384", "hs512", "rs256", "rs384", "rs512", "es256", "es384", "ps256",
    "pkcs1", "pkcs8", "pkcs12", "base32", "base58", "base62", "base64", "base64url", "utf8",
    "utf16", "uuid4", "uuidv4", "uuidv7", "oauth2", "fido2", "2fa", "i18n", "hashed", "salted",
    "encrypted", "encoded",
];

/// Whether the value at `range` follows a label in prose.
pub(super) fn follows_label(text: &[u8], range: &Range<usize>) -> bool {
    let is_quoted = is_string_literal(text, range);
    let opening = bytes::skip_back_while(text, range.start, 1, bytes::is_quote);
    let separator_end = bytes::skip_back_while(text, opening, 40, |byte| b" \t*".contains(&byte));
    if separator_end == opening {
        return false;
    }
    let word_end = bytes::skip_back_while(text, separator_end, 3, |byte| b":*".contains(&byte));
    let word_start = bytes::skip_back_while(text, word_end, 30, |byte| byte.is_ascii_alphabetic());
    let word = &text[word_start..word_end];
    if word.is_empty() || b"_-.".contains(&get_previous_byte(text, word_start)) {
        return false;
    }
    if is_one_of(word, &["is", "was", "to", "now"]) {
        return true;
    }
    if is_quoted || word[1..].iter().any(u8::is_ascii_uppercase) {
        return false;
    }
    if word_end == separator_end {
        return is_one_of(word, &["password", "passphrase"]);
    }
    // In YAML a key is in lower case, and is alone on its line with its value.
    let has_word_before = matches!(text[..word_start], [.., b'a'..=b'z' | b'A'..=b'Z', b' ']);
    let has_word_after =
        get_byte(text, range.end) == b' ' && get_byte(text, range.end + 1).is_ascii_alphabetic();
    word[0].is_ascii_uppercase() || has_word_before || has_word_after
}

/// Whether the value at `range` follows a label in prose and describes a secret.
pub(super) fn is_description(text: &[u8], range: &Range<usize>) -> bool {
    if is_string_literal(text, range) || !follows_label(text, range) {
        return false;
    }
    let is_punctuation = |byte: u8| b"!?*:+".contains(&byte);
    let end = bytes::skip_back_while(text, range.end, range.len(), is_punctuation);
    let value = &text[range.start..end];
    let parts: Vec<_> = split_parts(value).collect();
    let is_plain = |part: &&[u8]| is_word(part) || is_number(part) || is_technical_word(part);
    if !parts.iter().all(is_plain) {
        return false;
    }
    if parts.iter().copied().any(is_technical_word) {
        return true;
    }
    match parts[..] {
        [] | [_] => false,
        // `8-64`, as opposed to the PIN `4821-9930`.
        [minimum, maximum] if is_number(minimum) && is_number(maximum) => minimum.len() <= 3,
        // `256-bit`
        [count, unit, ..] if is_number(count) => is_word(unit),
        _ => {
            let is_passphrase = parts.len() >= 3 && parts.iter().all(|part| part.len() >= 4);
            parts.iter().copied().all(is_word) && !is_passphrase
        }
    }
}

/// Matches `argon2id` and `AES-256-GCM`.
pub(super) fn is_technical_term(value: &[u8]) -> bool {
    split_parts(value).any(is_technical_word)
        && split_parts(value).all(|part| is_technical_word(part) || is_number(part))
}

/// Whether `value` is a secret by its form: it looks random, or is like `Summer2027!`.
pub(super) fn has_secret_form(value: &[u8]) -> bool {
    let is_complex = value.iter().any(u8::is_ascii_alphabetic)
        && value.iter().any(u8::is_ascii_digit)
        && value.iter().any(|byte| b"!#$%&@^".contains(byte));
    is_complex || values::is_random_looking(value)
}

fn is_string_literal(text: &[u8], range: &Range<usize>) -> bool {
    matches!(get_previous_byte(text, range.start), b'"' | b'\'')
}

fn split_parts(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    value.split(|byte| b"-/+".contains(byte))
}

fn is_technical_word(part: &[u8]) -> bool {
    is_one_of(part, TECHNICAL_WORDS)
}

fn is_word(part: &[u8]) -> bool {
    matches!(part, [first, rest @ ..]
        if first.is_ascii_alphabetic() && rest.iter().all(u8::is_ascii_lowercase))
}

fn is_number(part: &[u8]) -> bool {
    (1..=4).contains(&part.len()) && part.iter().all(u8::is_ascii_digit)
}

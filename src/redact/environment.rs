//! The values of secret-looking environment variables, which are secrets wherever they appear.

use std::ffi::OsString;

use memchr::memmem::Finder;

use super::unescaped::list_unescaped_forms;
use super::{bytes, distinctiveness, names, values};

pub(super) const ENVIRONMENT_VALUE_KIND: &str = "environment-value";

#[rustfmt::skip]
const SECRET_WORDS: &[&str] = &[
    "key", "apikey", "pass", "pwd", "pat", "auth", "credential", "credentials", "dsn", "cookie",
    "webhook",
];
const SECRET_ENDINGS: [&str; 5] = ["PASSWORD", "PASSWD", "PASSPHRASE", "SECRET", "TOKEN"];

/// Builds a searcher for each form in which a secret value can appear once escapes are resolved.
pub(super) fn build_finders(
    environment: impl IntoIterator<Item = (OsString, OsString)>,
) -> Vec<Finder<'static>> {
    let mut needles = Vec::new();
    for (name, value) in environment {
        if !is_secret_name(&name.to_string_lossy().to_ascii_uppercase()) {
            continue;
        }
        let value = value.to_string_lossy();
        let value = value.trim();
        if is_secret_value(value.as_bytes()) {
            needles.extend(list_unescaped_forms(value.as_bytes()));
        }
    }
    needles.sort();
    needles.dedup();
    let finders = needles
        .iter()
        .map(|needle| Finder::new(needle).into_owned());
    finders.collect()
}

fn is_secret_name(name: &str) -> bool {
    let is_secret = |word: &str| {
        bytes::is_one_of(word.as_bytes(), SECRET_WORDS)
            || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
    };
    let last = name.rsplit('_').next().unwrap_or(name);
    name.split('_').any(is_secret)
        && !names::is_metadata_word(last.as_bytes())
        && name != "PWD"
        && !name.starts_with("GIT_CONFIG_KEY_")
}

/// Rejects short and common values, which would match throughout a transcript.
fn is_secret_value(value: &[u8]) -> bool {
    let is_word = value.iter().all(u8::is_ascii_alphabetic);
    let is_number = value.iter().all(u8::is_ascii_digit);
    value.len() >= if is_word || is_number { 8 } else { 6 }
        && !values::is_path(value)
        && !values::is_generic_word(value)
        && !distinctiveness::consists_of_common_words(value)
}

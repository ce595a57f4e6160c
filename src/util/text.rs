//! Text formatting helpers shared by all messages.

use std::borrow::Cow;

/// Formats `count` with `noun`: `1 lock`, `3 locks`. The plural of `noun` must be a plain `s`.
pub(crate) fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Truncates `text` to at most `limit` characters, ending in `…` if it was truncated.
pub(crate) fn truncate_with_ellipsis(text: &str, limit: usize) -> Cow<'_, str> {
    if text.chars().nth(limit).is_none() {
        return text.into();
    }
    let prefix = text.chars().take(limit.saturating_sub(1));
    prefix.chain((limit > 0).then_some('…')).collect()
}

/// Collapses `text` to one line. Control characters count as whitespace, so none reaches a
/// terminal.
pub(crate) fn to_single_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join(" ")
}

/// Joins the first `limit` items with commas, followed by the number of omitted items.
pub(crate) fn format_list<T: AsRef<str>>(items: &[T], limit: usize) -> String {
    let displayed: Vec<_> = items.iter().take(limit).map(AsRef::as_ref).collect();
    match items.len() - displayed.len() {
        0 => displayed.join(", "),
        omitted_count => format!("{} and {omitted_count} more", displayed.join(", ")),
    }
}

/// Replaces each placeholder in `template` in one pass, so a placeholder inside a value is not
/// expanded.
pub(crate) fn render_template(template: &str, values: &[(&str, impl AsRef<str>)]) -> String {
    let placeholders = aho_corasick::AhoCorasick::new(values.iter().map(|pair| pair.0));
    let values: Vec<_> = values.iter().map(|pair| pair.1.as_ref()).collect();
    placeholders
        .expect("the placeholders are few and short")
        .replace_all(template, &values)
}

/// Joins the alphanumeric words of `text`, in lower case, with hyphens. Stored keys and file names
/// depend on the result.
pub(crate) fn slugify(text: &str) -> String {
    slugify_retaining(text, &[])
}

/// Like [`slugify`], but `word_characters` also count as part of a word.
pub(crate) fn slugify_retaining(text: &str, word_characters: &[char]) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric() && !word_characters.contains(&c));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join("-").to_lowercase()
}

/// Returns the first of `name`, `name-2`, `name-3` and so on that `is_available` accepts.
pub(crate) fn find_available_name(name: &str, is_available: impl FnMut(&str) -> bool) -> String {
    find_available_name_with(name, |number| format!("{name}-{number}"), is_available)
}

/// Like [`find_available_name`], but `format_numbered` builds the name for each number from 2.
pub(crate) fn find_available_name_with(
    name: &str,
    format_numbered: impl Fn(u32) -> String,
    mut is_available: impl FnMut(&str) -> bool,
) -> String {
    let mut candidate = name.to_owned();
    let mut number = 1;
    while !is_available(&candidate) {
        number += 1;
        candidate = format_numbered(number);
    }
    candidate
}

/// Hashes `bytes` to sixteen hex digits, for use in a file name. Stored paths depend on the result.
pub fn hash_to_hex(bytes: impl AsRef<[u8]>) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(bytes.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncates_to_character_limit() {
        assert_eq!(truncate_with_ellipsis("결제 모듈", 5), "결제 모듈");
        assert_eq!(truncate_with_ellipsis("결제 모듈", 3), "결제…");
        assert_eq!(truncate_with_ellipsis("abc", 0), "");
    }

    #[test]
    fn strips_control_characters_from_single_line() {
        assert_eq!(to_single_line(" a\r\n\tb\x1b[2J "), "a b [2J");
    }

    #[test]
    fn reports_omitted_item_count() {
        assert_eq!(format_list(&["a", "b", "c"], 2), "a, b and 1 more");
    }

    #[test]
    fn does_not_expand_placeholder_in_value() {
        assert_eq!(
            render_template("{a} {b} {c}", &[("{a}", "{b}"), ("{b}", "2")]),
            "{b} 2 {c}"
        );
    }

    #[test]
    fn joins_lowercase_words_in_slug() {
        assert_eq!(slugify(" My_App: 결제 v2! "), "my-app-결제-v2");
        assert_eq!(slugify_retaining("My_App v2", &['_']), "my_app-v2");
    }

    #[test]
    fn numbers_unavailable_name_from_two() {
        assert_eq!(find_available_name("a", |_| true), "a");
        assert_eq!(find_available_name("a", |name| name != "a"), "a-2");
    }

    #[test]
    fn produces_stable_hash() {
        assert_eq!(hash_to_hex(""), "2d06800538d394c2");
    }
}

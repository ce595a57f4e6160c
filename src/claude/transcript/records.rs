//! Splits a line that contains several records. Two writers can append concurrently, and a record
//! can follow one that a killed client left incomplete.

use serde::de::IgnoredAny;

/// The prefixes with which the client's records begin.
const RECORD_STARTS: [&[u8]; 2] = [br#"{"parentUuid""#, br#"{"type""#];
/// Each attempt can read the rest of the line, so their number is bounded.
const MAX_FAILED_ATTEMPTS: usize = 64;

/// Splits `line` into complete JSON records and the unparsable parts between them. The parts,
/// concatenated, are `line`.
pub(crate) fn split_records(mut line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut remaining_attempts = MAX_FAILED_ATTEMPTS;
    std::iter::from_fn(move || {
        if line.is_empty() {
            return None;
        }
        let end = measure_record(line)
            .or_else(|| find_next_record(line, &mut remaining_attempts))
            .unwrap_or(line.len());
        line.split_off(..end)
    })
}

/// Returns the length of the JSON object at the start of `bytes`, with the whitespace after it.
fn measure_record(bytes: &[u8]) -> Option<usize> {
    if !bytes.trim_ascii_start().starts_with(b"{") {
        return None;
    }
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    let rest = bytes[values.byte_offset()..].trim_ascii_start();
    // An object before one of these is nested in an incomplete record.
    let is_nested = matches!(rest, [b',' | b']' | b'}', ..]);
    (!is_nested).then_some(bytes.len() - rest.len())
}

fn find_next_record(line: &[u8], remaining_attempts: &mut usize) -> Option<usize> {
    for offset in memchr::memchr_iter(b'{', line).filter(|offset| *offset > 0) {
        let rest = &line[offset..];
        // After a byte order mark or NUL padding, a record may begin with any key.
        let follows_padding = matches!(line[offset - 1], 0 | 0xbf);
        if !follows_padding && !RECORD_STARTS.iter().any(|start| rest.starts_with(start)) {
            continue;
        }
        if measure_record(rest).is_some() {
            return Some(offset);
        }
        *remaining_attempts = remaining_attempts.checked_sub(1)?;
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn splits_line_into_records() {
        let cases: [&[&str]; 5] = [
            &["{\"a\":1}\n"],
            &["{\"a\":\"}{\"}", "{\"b\":2}\r\n"],
            &["\0\0", "{\"b\":2}\n"],
            &["\u{feff}", "{\"b\":2}"],
            &[r#"{"c":[{"type":"text"},{"te"#, r#"{"type":"user"}"#],
        ];
        for expected in cases {
            let line = expected.concat();
            let parts: Vec<_> = split_records(line.as_bytes())
                .flat_map(str::from_utf8)
                .collect();
            assert_eq!(parts, expected);
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

        #[test]
        fn parts_concatenate_to_line(line in r#"(\{"type"|:1|\{|\}|"|,|\n|\x00){0,20}"#) {
            let parts: Vec<_> = split_records(line.as_bytes()).collect();
            prop_assert_eq!(parts.concat(), line.as_bytes());
        }
    }
}

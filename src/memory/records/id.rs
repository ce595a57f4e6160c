//! The short ids of records.

/// Ids have no vowels, so they spell no words, and start with a letter, so that an id prefix is
/// never mistaken for an imported number.
const LETTERS: &[u8] = b"bcdfghjkmnpqrstvwxz";
const DIGITS: &[u8] = b"23456789";
const ID_LENGTH: usize = 7;

/// Returns the id that encodes `number`. Imports derive ids with it, so it must never change.
pub(crate) fn encode_id(mut number: u64) -> String {
    let all_symbols = [LETTERS, DIGITS].concat();
    let next_symbol = |index| {
        let alphabet = if index == 0 {
            LETTERS
        } else {
            &all_symbols[..]
        };
        let symbol = alphabet[(number % alphabet.len() as u64) as usize];
        number /= alphabet.len() as u64;
        char::from(symbol)
    };
    (0..ID_LENGTH).map(next_symbol).collect()
}

/// Returns whether `id` has the form that [`encode_id`] produces.
pub(super) fn is_generated_id(id: &str) -> bool {
    id.len() == ID_LENGTH
        && id
            .bytes()
            .all(|byte| LETTERS.contains(&byte) || DIGITS.contains(&byte))
}

//! The secret values that a project has seen, stored as salted hashes.
//!
//! A search hashes a sliding window of [`PREFIX_LENGTH`] bytes and computes a full hash only where
//! the window matches the start of a known value, so its cost barely depends on their number.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, percent_encode};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{SecretMatch, bytes, unescaped, values};
use crate::project::{KNOWN_SECRETS_FILE, Project};
use crate::util::state_file::{self, StoredState};

pub(super) const KNOWN_SECRET_KIND: &str = "known-secret";

/// Also the length of the shortest value that can be known.
pub(super) const PREFIX_LENGTH: usize = 6;
/// The number of stored bits of a prefix's hash. They reveal that much of a value.
const PREFIX_HASH_BITS: u32 = 20;
const FILTER_BITS: u32 = 16;
/// A shorter value matches only as a whole word.
const MIN_EMBEDDED_LENGTH: usize = 12;
/// Above this number of hashes the oldest are dropped, the uncertain ones first.
const MAX_ENTRIES: usize = 20_000;
/// What percent-encoding escapes in a URL's user info or query.
const URL_RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');
/// What browsers escape in a form's field.
const FORM_RESERVED: &AsciiSet = &URL_RESERVED.remove(b'*').add(b'~');

/// The confidence that a value is a real secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Confidence {
    /// It may be a test fixture: it is redacted, but is no reason to stop a push.
    Probable,
    Certain,
}

#[derive(Clone, Debug, Default)]
pub(super) struct KnownSecrets {
    salt: u64,
    revision: u64,
    /// One bit for each leading [`FILTER_BITS`] of a prefix hash. Empty if nothing is known.
    filter: Vec<u64>,
    lengths_by_prefix: FxHashMap<u32, BTreeSet<usize>>,
    confidence_by_hash: FxHashMap<u64, Confidence>,
    /// The values that are not stored yet. They stay in plain text, because the stored salt may
    /// differ.
    unsaved: Vec<(Vec<u8>, Confidence)>,
    imported: Vec<Self>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct StoredHashes {
    salt: u64,
    /// The number of hashes that were ever added.
    revision: u64,
    /// Oldest first.
    entries: Vec<HashEntry>,
    /// The hashes of relinked projects. Each set keeps its salt, since the values are not stored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    imported: Vec<Self>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct HashEntry {
    prefix_hash: u32,
    length: usize,
    hash: u64,
    confidence: Confidence,
}

impl StoredState for StoredHashes {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

impl KnownSecrets {
    pub(super) fn load(project: &Project) -> Result<Self> {
        let stored = state_file::load_state(&get_path(project))?;
        Ok(Self::from_stored(&stored))
    }

    /// Stores the unsaved values, and loads those that other processes have stored.
    pub(super) fn save(&mut self, project: &Project) -> Result<()> {
        *self = state_file::update_state(&get_path(project), |stored: &mut StoredHashes| {
            if stored.salt == 0 {
                stored.salt = getrandom::u64().map_err(std::io::Error::other)?;
            }
            stored.add_values(&self.unsaved);
            Ok(Self::from_stored(stored))
        })?;
        Ok(())
    }

    /// Adds the hashes in the user directory `source` to those in `destination`. Safe to repeat.
    pub(super) fn import(source: &Path, destination: &Path) -> Result<()> {
        let mut other: StoredHashes = state_file::load_state(&source.join(KNOWN_SECRETS_FILE))?;
        if other.entries.is_empty() && other.imported.is_empty() {
            return Ok(());
        }
        let path = destination.join(KNOWN_SECRETS_FILE);
        state_file::update_state(&path, |stored: &mut StoredHashes| {
            if stored.salt == 0 {
                stored.salt = other.salt;
            }
            for hashes in std::mem::take(&mut other.imported) {
                stored.merge(hashes);
            }
            stored.merge(other);
            Ok(())
        })
    }

    pub(super) fn hash(&self, value: &[u8]) -> u64 {
        hash_value(self.salt, value)
    }

    pub(super) fn reload_stored(&mut self, project: &Project) -> Result<()> {
        let previous = std::mem::replace(self, Self::load(project)?);
        for (form, confidence) in previous.unsaved {
            self.insert_form(form, confidence);
        }
        Ok(())
    }

    pub(super) fn has_unsaved(&self) -> bool {
        !self.unsaved.is_empty()
    }

    /// Returns a number that changes whenever a value is stored, and is 0 until then.
    pub(super) fn get_version(&self) -> u64 {
        self.salt.wrapping_add(self.revision)
    }

    /// Adds `value` and its common encodings. Returns `true` if it was not known.
    pub(super) fn insert_value(&mut self, value: &[u8], confidence: Confidence) -> bool {
        let mut is_new = false;
        for form in list_encodings(value) {
            is_new |= self.insert_form(form, confidence);
        }
        is_new
    }

    fn insert_form(&mut self, form: Vec<u8>, confidence: Confidence) -> bool {
        let Some(entry) = HashEntry::new(self.salt, &form, confidence) else {
            return false;
        };
        let previous = self.confidence_by_hash.get(&entry.hash).copied();
        if previous < Some(confidence) {
            self.index_entry(&entry);
            self.unsaved.push((form, confidence));
        }
        previous.is_none()
    }

    /// Returns the occurrences in `text` of the values with at least `min_confidence`.
    pub(super) fn find_matches(&self, text: &[u8], min_confidence: Confidence) -> Vec<SecretMatch> {
        let mut secrets = Vec::new();
        for imported in &self.imported {
            secrets.extend(imported.find_matches(text, min_confidence));
        }
        if self.filter.is_empty() {
            return secrets;
        }
        let mut window = 0;
        for (index, byte) in text.iter().enumerate() {
            window = (window << 8) | u64::from(*byte);
            let prefix_hash = hash_prefix(self.salt, window);
            let (word, bit) = locate_filter_bit(prefix_hash);
            if self.filter[word] & bit == 0 {
                continue;
            }
            let Some(start) = (index + 1).checked_sub(PREFIX_LENGTH) else {
                continue;
            };
            for length in self
                .lengths_by_prefix
                .get(&prefix_hash)
                .into_iter()
                .flatten()
            {
                if self.get_confidence(text, start, *length) >= Some(min_confidence) {
                    let range = start..start + length;
                    secrets.push(SecretMatch {
                        range,
                        kind: KNOWN_SECRET_KIND,
                    });
                }
            }
        }
        secrets
    }

    fn get_confidence(&self, text: &[u8], start: usize, length: usize) -> Option<Confidence> {
        let candidate = text[start..].get(..length)?;
        if length < MIN_EMBEDDED_LENGTH && !bytes::is_whole_word(text, start..start + length) {
            return None;
        }
        let hash = hash_value(self.salt, candidate);
        self.confidence_by_hash.get(&hash).copied()
    }

    fn from_stored(stored: &StoredHashes) -> Self {
        let mut known_secrets = Self {
            salt: stored.salt,
            revision: stored.revision,
            imported: stored.imported.iter().map(Self::from_stored).collect(),
            ..Self::default()
        };
        for entry in &stored.entries {
            known_secrets.index_entry(entry);
        }
        known_secrets
    }

    fn index_entry(&mut self, entry: &HashEntry) {
        self.filter.resize((1 << FILTER_BITS) / 64, 0);
        let (word, bit) = locate_filter_bit(entry.prefix_hash);
        self.filter[word] |= bit;
        let lengths = self.lengths_by_prefix.entry(entry.prefix_hash).or_default();
        lengths.insert(entry.length);
        self.confidence_by_hash.insert(entry.hash, entry.confidence);
    }
}

impl StoredHashes {
    fn add_values(&mut self, values: &[(Vec<u8>, Confidence)]) {
        let salt = self.salt;
        let entries = values
            .iter()
            .filter_map(|(value, confidence)| HashEntry::new(salt, value, *confidence));
        self.add_entries(entries);
    }

    /// Adds the entries of `other` to the set that has its salt.
    fn merge(&mut self, other: Self) {
        if other.salt == self.salt {
            return self.add_entries(other.entries);
        }
        self.revision += 1;
        match self.imported.iter_mut().find(|set| set.salt == other.salt) {
            Some(set) => set.add_entries(other.entries),
            None => self.imported.push(other),
        }
    }

    fn add_entries(&mut self, entries: impl IntoIterator<Item = HashEntry>) {
        let hashes = self.entries.iter().map(|entry| entry.hash);
        let mut index_by_hash: FxHashMap<u64, usize> = hashes.zip(0..).collect();
        for entry in entries {
            if let Some(index) = index_by_hash.get(&entry.hash) {
                let existing = &mut self.entries[*index].confidence;
                *existing = entry.confidence.max(*existing);
            } else {
                index_by_hash.insert(entry.hash, self.entries.len());
                self.entries.push(entry);
                self.revision += 1;
            }
        }
        if let Some(excess @ 1..) = self.entries.len().checked_sub(MAX_ENTRIES) {
            self.entries.sort_by_key(|entry| entry.confidence);
            self.entries.drain(..excess);
        }
    }
}

impl HashEntry {
    /// Returns `None` if `value` is too short or too long to be searched for.
    fn new(salt: u64, value: &[u8], confidence: Confidence) -> Option<Self> {
        if !(PREFIX_LENGTH..=values::MAX_VALUE_BYTES).contains(&value.len()) {
            return None;
        }
        let shift_in = |window: u64, byte: &u8| (window << 8) | u64::from(*byte);
        let window = value[..PREFIX_LENGTH].iter().fold(0, shift_in);
        Some(Self {
            prefix_hash: hash_prefix(salt, window),
            length: value.len(),
            hash: hash_value(salt, value),
            confidence,
        })
    }
}

/// Returns `value` as it appears in JSON, in a URL, in a form and in base64.
fn list_encodings(value: &[u8]) -> Vec<Vec<u8>> {
    let mut forms = vec![value.to_vec()];
    forms.extend(unescaped::list_unescaped_forms(value));
    forms.push(percent_encode(value, URL_RESERVED).to_string().into());
    for reserved in [URL_RESERVED, FORM_RESERVED] {
        let encoded = percent_encode(value, reserved).to_string();
        forms.push(encoded.replace("%20", "+").into());
    }
    forms.push(percent_decode(value).collect());
    forms.push(BASE64.encode(value).into());
    forms.push(BASE64.encode([value, b"\n"].concat()).into());
    forms.extend((0..3).filter_map(|offset| encode_base64_fragment(value, offset)));
    forms.sort();
    forms.dedup();
    forms
}

/// Returns the base64 characters that `value` determines when it starts `offset` bytes into a group
/// of three, or `None` if they are too few to be searched for inside a word.
fn encode_base64_fragment(value: &[u8], offset: usize) -> Option<Vec<u8>> {
    let encode = |bytes: &[u8]| BASE64.encode([&[0; 2][..offset], bytes].concat());
    let start = (offset * 8).div_ceil(6);
    let end = (offset + value.len()) * 8 / 6;
    let fragment = if end >= start + MIN_EMBEDDED_LENGTH {
        encode(value)[start..end].to_owned()
    } else {
        // A short value is still found at the end of `user:value`, as in Basic authentication.
        encode(&[b":", value].concat())[start..].to_owned()
    };
    (fragment.len() >= MIN_EMBEDDED_LENGTH).then(|| fragment.into_bytes())
}

/// Hashes the last [`PREFIX_LENGTH`] bytes of `window`.
fn hash_prefix(salt: u64, window: u64) -> u32 {
    let prefix = (window ^ salt) & ((1 << (8 * PREFIX_LENGTH)) - 1);
    (prefix.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - PREFIX_HASH_BITS)) as u32
}

fn hash_value(salt: u64, value: &[u8]) -> u64 {
    let digest = Sha256::new_with_prefix(salt.to_le_bytes()).chain_update(value);
    let mut truncated = [0; 8];
    truncated.copy_from_slice(&digest.finalize()[..8]);
    u64::from_le_bytes(truncated)
}

/// Returns the index of a word of the filter and a mask for the bit in it.
fn locate_filter_bit(prefix_hash: u32) -> (usize, u64) {
    let index = (prefix_hash >> (PREFIX_HASH_BITS - FILTER_BITS)) as usize % (1 << FILTER_BITS);
    (index / 64, 1 << (index % 64))
}

fn get_path(project: &Project) -> PathBuf {
    project.get_user_directory().join(KNOWN_SECRETS_FILE)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

        #[test]
        fn finds_exactly_the_stored_values(
            values in prop::collection::vec("[ab]{12,14}", 1..8),
            filler in "[ab]{0,200}",
            salt: u64,
        ) {
            let mut stored = StoredHashes { salt, ..StoredHashes::default() };
            let certain = |value: &String| (value.clone().into_bytes(), Confidence::Certain);
            stored.add_values(&values.iter().map(certain).collect::<Vec<_>>());
            let text = format!("{}{filler}{}", values[0], values.concat());

            let secrets = KnownSecrets::from_stored(&stored).find_matches(text.as_bytes(), Confidence::Certain);

            let actual: BTreeSet<_> = secrets.iter().map(|secret| (secret.range.start, secret.range.end)).collect();
            let mut expected = BTreeSet::new();
            for start in 0..text.len() {
                let matching = values.iter().filter(|value| text[start..].starts_with(*value));
                expected.extend(matching.map(|value| (start, start + value.len())));
            }
            prop_assert_eq!(actual, expected);
        }
    }
}

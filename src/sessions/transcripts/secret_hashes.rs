//! Recognizes the secrets of a session's environment in a process that does not have that
//! environment.
//!
//! A killed session is saved by another session's hook, and a live one may be saved by a command in
//! a terminal. So each session stores hashes of its secret values, which identify a value in the
//! transcript without containing it. The hashes stay on this machine, readable only by the owner.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::redact::Redactor;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct SecretHashes(BTreeSet<SecretHash>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct SecretHash {
    first_byte: u8,
    length: usize,
    hash: u64,
}

impl SecretHashes {
    /// Hashes the known secrets of `redactor`, both verbatim and JSON-escaped.
    pub(crate) fn from_redactor(redactor: &Redactor) -> Self {
        let forms = redactor.iter_environment_values().flat_map(|value| {
            let quoted = serde_json::Value::from(String::from_utf8_lossy(value)).to_string();
            [value, &quoted.as_bytes()[1..quoted.len() - 1]].map(SecretHash::from_value)
        });
        Self(forms.flatten().collect())
    }

    pub(crate) fn into_union(mut self, other: &Self) -> Self {
        self.0.extend(other.0.iter().cloned());
        self
    }

    pub(crate) fn get_difference(&self, other: &Self) -> Self {
        Self(&self.0 - &other.0)
    }

    /// Returns the substrings of `transcript` that match a stored hash, and removes those hashes.
    pub(crate) fn take_matching_secrets(&mut self, transcript: &[u8]) -> Vec<Vec<u8>> {
        let mut values = Vec::new();
        self.0.retain(|secret_hash| {
            let Some(secret) = secret_hash.find_match(transcript) else {
                return true;
            };
            let unescaped = serde_json::from_slice::<String>(&[b"\"", secret, b"\""].concat());
            values.extend(unescaped.map(String::into_bytes));
            values.push(secret.to_vec());
            false
        });
        values
    }
}

impl SecretHash {
    fn from_value(value: &[u8]) -> Option<Self> {
        Some(Self {
            first_byte: *value.first()?,
            length: value.len(),
            hash: xxh3_64(value),
        })
    }

    fn find_match<'a>(&self, transcript: &'a [u8]) -> Option<&'a [u8]> {
        memchr::memchr_iter(self.first_byte, transcript)
            .filter_map(|start| transcript[start..].get(..self.length))
            .find(|candidate| xxh3_64(candidate) == self.hash)
    }
}

//! Binary cache files. A file that is corrupt, or that another build wrote, is ignored.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{checksummed, files};

const MAX_BYTES: u64 = 1 << 30;
/// The version never changes, because the cache key identifies the build.
const VERSION: u8 = 1;

/// Returns the value cached in `file` for exactly this `input`, or `None` on a cache miss.
pub(crate) fn load_value<V: DeserializeOwned>(file: &Path, input: &[u8]) -> Option<V> {
    let bytes = files::read_bytes(file, MAX_BYTES).ok()??;
    let (_, body) = checksummed::decode_frame(&bytes, VERSION).ok()??;
    let (stored_key, payload) = body.split_first_chunk()?;
    if *stored_key != compute_key(input) {
        return None;
    }
    postcard::from_bytes(payload).ok()
}

/// Caches `value` in `file` for `input`. Write errors, as in a read-only checkout, are ignored
/// because they only cost time.
pub(crate) fn store_value(file: &Path, input: &[u8], value: &impl Serialize) {
    if let Ok(bytes) = checksummed::encode_frame(&(compute_key(input), value), VERSION, 0) {
        // Renaming over an existing file would make ext4 flush it.
        let _ = files::remove_file_if_exists(file);
        let _ = files::write_private_atomic(file, &bytes);
    }
}

fn compute_key(input: &[u8]) -> [u8; 8] {
    let build_hash = xxh3_64(env!("VIBE_HOOKS_SOURCES").as_bytes());
    xxh3_64_with_seed(input, build_hash).to_le_bytes()
}

//! A versioned value with a checksum, for files that are overwritten in place under a lock, because
//! a rename costs more than the rest of a hook. The checksum detects a partial write.
//!
//! A frame is the format version (u32), the XXH3-64 hash of the body and the body's length (u64),
//! all little endian, followed by the body.

use std::fs::File;
use std::io::{Seek, Write};

use anyhow::Result;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::state_file;

const HEADER_BYTES: usize = 4 + 8 + 8;
/// The number of stale bytes that may follow a frame. They are harmless, and truncating is slow.
const MAX_TRAILING_BYTES: usize = 4096;

/// Returns the format version and the body in `bytes`, or `None` if they are empty or corrupt. A
/// version above `latest_version` is an error.
pub(crate) fn decode_frame(bytes: &[u8], latest_version: u8) -> Result<Option<(u8, &[u8])>> {
    let Some((&[version, high_byte, 0, 0], rest)) = bytes.split_first_chunk() else {
        return Ok(None);
    };
    let Some(body) = verify_body(rest) else {
        return Ok(None);
    };
    let full_version = u16::from_le_bytes([version, high_byte]);
    state_file::check_version(full_version.into(), latest_version.into())?;
    Ok(Some((version, body)))
}

/// Returns the body that follows the checksum and the length in `bytes`, if it matches both.
fn verify_body(bytes: &[u8]) -> Option<&[u8]> {
    let (checksum, rest) = bytes.split_first_chunk()?;
    let (length, rest) = rest.split_first_chunk()?;
    let body = rest.get(..u64::from_le_bytes(*length).try_into().ok()?)?;
    (xxh3_64(body) == u64::from_le_bytes(*checksum)).then_some(body)
}

/// Returns a frame whose body is `value` in postcard. `expected_length` is a capacity hint.
pub(crate) fn encode_frame(
    value: &impl Serialize,
    version: u8,
    expected_length: usize,
) -> Result<Vec<u8>> {
    let mut frame = Vec::with_capacity(expected_length + 1024);
    frame.resize(HEADER_BYTES, 0);
    postcard::to_extend(value, &mut frame)?;
    fill_header(&mut frame, version);
    Ok(frame)
}

/// Writes `value` in postcard over the existing `old_length` bytes of `file`.
pub(crate) fn write_frame(
    file: &File,
    value: &impl Serialize,
    version: u8,
    old_length: usize,
) -> Result<()> {
    overwrite_file(file, &encode_frame(value, version, old_length)?, old_length)
}

/// Rewrites a header byte that is always zero, which updates the timestamps of `file`.
#[cfg(unix)]
pub(crate) fn touch_file(file: &File) -> std::io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, &[0], 3)
}

fn fill_header(frame: &mut [u8], version: u8) {
    let (header, body) = frame.split_at_mut(HEADER_BYTES);
    header[0] = version;
    header[4..12].copy_from_slice(&xxh3_64(body).to_le_bytes());
    header[12..].copy_from_slice(&(body.len() as u64).to_le_bytes());
}

fn overwrite_file(mut file: &File, frame: &[u8], old_length: usize) -> Result<()> {
    file.rewind()?;
    file.write_all(frame)?;
    if old_length > frame.len() + MAX_TRAILING_BYTES {
        file.set_len(frame.len() as u64)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn decodes_partial_write_as_old_value_new_value_or_none(old: Vec<u64>, new: Vec<u64>, write_length: usize) {
            let mut bytes = encode_frame(&old, 1, 0).unwrap();
            let written = encode_frame(&new, 1, 0).unwrap();
            let write_length = write_length % (written.len() + 1);
            bytes.resize(bytes.len().max(write_length), 0);
            bytes[..write_length].copy_from_slice(&written[..write_length]);
            let frame = decode_frame(&bytes, 1).unwrap();
            let decoded = frame.map(|(_, body)| postcard::from_bytes::<Vec<u64>>(body).unwrap());
            prop_assert!(write_length < written.len() || decoded.as_ref() == Some(&new));
            prop_assert!(decoded.is_none_or(|value| value == old || value == new));
        }
    }

    #[test]
    fn rejects_newer_version() {
        let bytes = encode_frame(&1, 2, 0).unwrap();
        assert!(decode_frame(&bytes, 1).is_err());
    }
}

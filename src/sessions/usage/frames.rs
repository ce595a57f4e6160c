//! Checksummed frames: the unit in which the ledger is written.
//!
//! A frame is the marker, a version byte, the body's length (u32) and its XXH3-64 hash, both little
//! endian, and the body in postcard. A reader skips anything that is not a complete frame and finds
//! the next marker, so a torn write needs no repair and loses only that frame.

use anyhow::Result;
use memchr::memmem;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::util::state_file;

const MARKER: &[u8] = b"\xffVHU";
const VERSION: u8 = 2;
const HEADER_BYTES: usize = MARKER.len() + 1 + 4 + 8;

#[derive(PartialEq, Eq)]
pub(super) enum ParsedFrame<'a> {
    /// The version and the body.
    Complete(u8, &'a [u8]),
    /// The start of a frame, left by a killed writer. The next writer appends its content again.
    Truncated,
    /// Bytes that have changed since they were written.
    Corrupt,
}

struct FrameHeader {
    version: u8,
    length: usize,
    checksum: u64,
}

pub(super) fn encode_frame(value: &impl Serialize) -> Result<Vec<u8>> {
    let body = postcard::to_vec(value)?;
    let length = u32::try_from(body.len())?.to_le_bytes();
    let checksum = compute_checksum(VERSION, &body).to_le_bytes();
    Ok([MARKER, &[VERSION], &length, &checksum, &body].concat())
}

/// Decodes the first frame in `bytes`. Returns `None` unless it is complete and of the current
/// version.
pub(super) fn decode_first<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    match parse_frames(bytes).next()? {
        ParsedFrame::Complete(VERSION, body) => postcard::from_bytes(body).ok(),
        _ => None,
    }
}

/// Fails if `version` was written by a later release.
pub(super) fn check_version(version: u8) -> Result<()> {
    state_file::check_version(version.into(), VERSION.into())
}

/// Returns the frames in `bytes`, in order.
pub(super) fn parse_frames(mut bytes: &[u8]) -> impl Iterator<Item = ParsedFrame<'_>> {
    std::iter::from_fn(move || {
        let header = FrameHeader::parse(bytes);
        if let Some(header) = &header
            && let Some((body, rest)) = bytes[HEADER_BYTES..].split_at_checked(header.length)
            && compute_checksum(header.version, body) == header.checksum
        {
            bytes = rest;
            return Some(ParsedFrame::Complete(header.version, body));
        }
        let end = memmem::find(bytes.get(1..)?, MARKER).map_or(bytes.len(), |offset| offset + 1);
        let skipped = bytes.split_off(..end)?;
        // If only the length has changed, the body still ends at the next marker.
        if let Some(header) = &header
            && let Some(body) = skipped.get(HEADER_BYTES..)
            && compute_checksum(header.version, body) == header.checksum
        {
            return Some(ParsedFrame::Complete(header.version, body));
        }
        let is_truncated = match header {
            Some(header) => end < HEADER_BYTES.saturating_add(header.length),
            None => end < HEADER_BYTES && skipped[0] == MARKER[0],
        };
        Some(if is_truncated {
            ParsedFrame::Truncated
        } else {
            ParsedFrame::Corrupt
        })
    })
}

impl FrameHeader {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let (&version, bytes) = bytes.strip_prefix(MARKER)?.split_first()?;
        let (length, bytes) = bytes.split_first_chunk()?;
        Some(Self {
            version,
            length: u32::from_le_bytes(*length) as usize,
            checksum: u64::from_le_bytes(*bytes.first_chunk()?),
        })
    }
}

/// Hashes `body` with `version` as the seed, so that a corrupt version byte is not mistaken for a
/// newer format.
fn compute_checksum(version: u8, body: &[u8]) -> u64 {
    xxh3_64_with_seed(body, version.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode_all(bytes: &[u8]) -> Vec<String> {
        let values = parse_frames(bytes).filter_map(|frame| match frame {
            ParsedFrame::Complete(_, body) => postcard::from_bytes(body).ok(),
            _ => None,
        });
        values.collect()
    }

    #[test]
    fn skips_only_the_truncated_frame() {
        let [first, torn, last] =
            ["first", "torn", "last"].map(|text| encode_frame(&text).unwrap());
        for length in 0..torn.len() {
            let bytes = [&first, &torn[..length], &last].concat();
            assert_eq!(decode_all(&bytes), ["first", "last"]);
            assert!(parse_frames(&bytes).all(|frame| frame != ParsedFrame::Corrupt));
        }
    }
}

//! Reads the paths in git's index. libgit2 could read most indexes, but linking it slows the start
//! of every guard call, and it rejects split and sparse indexes.

use std::fs;

use crate::git::{Checkout, config_file};

/// Times, device, inode, mode, owner and size, which come before an entry's object id.
const STAT_BYTES: usize = 40;
const EXTENDED_FLAG: u8 = 0x40;

/// The sorted paths of the tracked files.
#[derive(Debug, Default)]
pub(super) struct IndexPaths(Vec<Box<[u8]>>);

impl IndexPaths {
    /// Reads the index of `checkout`. If it is missing or corrupt, returns the paths that could be
    /// read.
    pub(crate) fn from_checkout(checkout: &Checkout) -> Self {
        let settings = config_file::read_settings(&checkout.common_directory.join("config"));
        let is_sha256 = settings.iter().any(|(key, value)| {
            key == "extensions.objectformat" && value.eq_ignore_ascii_case("sha256")
        });
        let id_length = if is_sha256 { 32 } else { 20 };
        let read = |name: &str| fs::read(checkout.git_directory.join(name)).unwrap_or_default();

        let bytes = read("index");
        let mut names = Vec::new();
        let extensions = read_names(&bytes, id_length, &mut names).unwrap_or_default();
        // A split index stores most paths in the shared index that its first extension names.
        if let Some(id) = extensions
            .strip_prefix(b"link")
            .and_then(|extension| extension.get(4..4 + id_length))
        {
            let id: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
            read_names(&read(&format!("sharedindex.{id}")), id_length, &mut names);
            names.sort_unstable();
        }
        Self(names)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn contains_file(&self, file: &str) -> bool {
        self.find_lower_bound(file) == Some(file.as_bytes())
    }

    pub(crate) fn has_file_below(&self, directory: &str) -> bool {
        let prefix = format!("{directory}/");
        self.find_lower_bound(&prefix)
            .is_some_and(|name| name.starts_with(prefix.as_bytes()))
    }

    fn find_lower_bound(&self, path: &str) -> Option<&[u8]> {
        let index = self.0.partition_point(|name| **name < *path.as_bytes());
        self.0.get(index).map(|name| &**name)
    }
}

/// Appends the paths of an `index` in version 2, 3 or 4 to `names`, and returns the bytes after its
/// entries.
fn read_names<'a>(
    index: &'a [u8],
    id_length: usize,
    names: &mut Vec<Box<[u8]>>,
) -> Option<&'a [u8]> {
    let (version, rest) = index.strip_prefix(b"DIRC")?.split_first_chunk()?;
    let (count, mut rest) = rest.split_first_chunk()?;
    let is_compressed = u32::from_be_bytes(*version) == 4;
    let mut name = Vec::new();
    for _ in 0..u32::from_be_bytes(*count) {
        let flags_offset = STAT_BYTES + id_length;
        let is_extended = rest.get(flags_offset)? & EXTENDED_FLAG != 0;
        let flags_length = if is_extended { 4 } else { 2 };
        let mut start = flags_offset + flags_length;
        let mut strip_length = name.len();
        if is_compressed {
            // The number of bytes to strip from the end of the previous name, as a base-128 varint.
            let digit_count = rest
                .get(start..)?
                .iter()
                .take(4)
                .position(|byte| byte & 0x80 == 0)?
                + 1;
            let add = |sum: usize, byte: &u8| (sum << 7 | usize::from(byte & 0x7f)) + 1;
            strip_length = rest[start..][..digit_count].iter().fold(0, add) - 1;
            start += digit_count;
        }
        let end = start + memchr::memchr(0, rest.get(start..)?)?;
        name.truncate(name.len().saturating_sub(strip_length));
        name.extend(&rest[start..end]);
        names.push(name.as_slice().into());
        let entry_length = if is_compressed {
            end + 1
        } else {
            (end + 1).next_multiple_of(8)
        };
        rest = rest.get(entry_length..)?;
    }
    Some(rest)
}

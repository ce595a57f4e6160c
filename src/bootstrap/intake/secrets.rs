//! Detects possible secrets in a file by its name or its content, including the content of
//! archives.

use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::LazyLock;

use flate2::read::{DeflateDecoder, MultiGzDecoder};
use memchr::memmem;
use regex::bytes::Regex;

use crate::guard::shell::hazards;
use crate::redact::Redactor;
use crate::util::markdown;

/// The limits on the unpacked size of one file, and on the nesting of archives.
const MAX_UNPACKED_BYTES: u64 = 100 << 20;
const MAX_NESTING: usize = 3;

const SAMPLE_SUFFIXES: &[&str] = &["example", "sample", "template", "dist"];
const SETTINGS_EXTENSIONS: &[&str] = &[".json", ".yml", ".yaml", ".toml", ".txt", ".csv", ".ini"];
const SECRET_EXTENSIONS: &[&str] = &[".env", ".kdbx", ".tfstate"];
#[rustfmt::skip]
const SECRET_FILE_NAMES: &[&str] = &[
    ".netrc", "_netrc", ".pgpass", ".pypirc", ".htpasswd", ".git-credentials",
];
const SECRET_STEMS: &[&str] = &["secrets", "secret", "kubeconfig"];
const SECRET_PHRASES: &[&str] = &["credentials", "passwords", "recovery codes", "backup codes"];

const ZIP_ENTRY_SIGNATURE: &[u8] = b"PK\x03\x04";
/// The magic numbers of 7z, RAR, xz, Zstandard, bzip2, LZ4, lzip and compress files.
static UNSUPPORTED_ARCHIVE: LazyLock<Regex> = LazyLock::new(|| {
    let signatures = r"7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|\x28\xb5\x2f\xfd|BZh[1-9]|\x04\x22\x4d\x18|LZIP\x01|\x1f\x9d";
    Regex::new(&format!("^(?-u:{signatures})")).expect("the pattern is valid")
});

const UNSUPPORTED_ARCHIVE_REASON: &str = "it is packed in a way that cannot be checked for secrets";
const LIMIT_EXCEEDED_REASON: &str = "it unpacks to more than can be checked for secrets";

/// Returns why a file with the content `bytes` must not be committed, or `None` if it may be.
pub(super) fn find_exclusion_reason(bytes: &[u8], redactor: &Redactor) -> Option<String> {
    let remaining_bytes = MAX_UNPACKED_BYTES;
    SecretScanner {
        redactor,
        remaining_bytes,
    }
    .scan_bytes(bytes, 0)
}

/// Returns `true` if the file name in `path` is that of a key or credentials file.
pub(super) fn is_secret_file_name(path: &str) -> bool {
    let path = path.to_lowercase();
    let name = path.rsplit('/').next().unwrap_or(&path);
    let has_suffix = |suffixes: &[&str]| suffixes.iter().any(|suffix| name.ends_with(suffix));
    if has_suffix(SAMPLE_SUFFIXES) {
        return false;
    }
    let stem = name
        .trim_start_matches('.')
        .split('.')
        .next()
        .unwrap_or(name);
    let words = markdown::split_lowercase_words(stem).join(" ");
    let has_secret_stem =
        SECRET_STEMS.contains(&stem) || SECRET_PHRASES.iter().any(|phrase| words.contains(phrase));
    hazards::is_private_key(Path::new(&path))
        || name.starts_with(".env.")
        || has_suffix(SECRET_EXTENSIONS)
        || SECRET_FILE_NAMES.contains(&name)
        || (has_secret_stem && (has_suffix(SETTINGS_EXTENSIONS) || name == stem))
}

/// Detects a table with a password column, as exported by a browser or a password manager, where no
/// value is next to its key.
fn has_password_column(bytes: &[u8]) -> bool {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]);
    let mut lines = head.lines().filter(|line| !line.trim().is_empty());
    let columns: Vec<_> = lines
        .next()
        .unwrap_or_default()
        .split([',', ';', '\t'])
        .map(markdown::split_lowercase_words)
        .collect();
    let is_password = |words: &Vec<String>| {
        words.len() <= 2 && words.last().is_some_and(|word| word == "password")
    };
    columns.len() > 1 && columns.iter().any(is_password) && lines.next().is_some()
}

/// Scans one file, and the files archived in it, for secrets.
struct SecretScanner<'a> {
    redactor: &'a Redactor,
    remaining_bytes: u64,
}

impl SecretScanner<'_> {
    fn scan_bytes(&mut self, bytes: &[u8], depth: usize) -> Option<String> {
        if depth > MAX_NESTING {
            return Some(LIMIT_EXCEEDED_REASON.into());
        }
        if UNSUPPORTED_ARCHIVE.is_match(bytes) {
            return Some(UNSUPPORTED_ARCHIVE_REASON.into());
        }
        if has_password_column(bytes) {
            return Some("it is a table with a column of passwords".into());
        }
        if bytes.starts_with(b"\x1f\x8b") {
            return self.scan_stream(MultiGzDecoder::new(bytes), depth);
        }
        if bytes.starts_with(ZIP_ENTRY_SIGNATURE) {
            let mut entries = memmem::find_iter(bytes, ZIP_ENTRY_SIGNATURE);
            if let Some(reason) =
                entries.find_map(|offset| self.scan_zip_entry(&bytes[offset..], depth))
            {
                return Some(reason);
            }
        }
        if let Some(reason) = self.scan_tar_entries(bytes, depth) {
            return Some(reason);
        }
        let text = encoding_rs::UTF_8.decode(bytes).0;
        let text = text.as_bytes();
        let secret = self.redactor.find_secrets(text).into_iter().next()?;
        let line = memchr::memchr_iter(b'\n', &text[..secret.range.start]).count() + 1;
        Some(match depth {
            0 => format!("line {line} seems to hold a secret ({})", secret.kind),
            _ => format!(
                "a file packed in it seems to hold a secret ({})",
                secret.kind
            ),
        })
    }

    /// Scans the entries of a tar archive. Other data fails the first header's checksum, and so has
    /// no entries.
    fn scan_tar_entries(&mut self, bytes: &[u8], depth: usize) -> Option<String> {
        let mut archive = tar::Archive::new(Cursor::new(bytes));
        let entries = archive.entries_with_seek().ok()?.map_while(Result::ok);
        let mut files = entries.filter(|entry| !entry.header().entry_type().is_dir());
        files.find_map(|file| {
            let rest = bytes.get(file.raw_file_position() as usize..)?;
            let content = rest.get(..file.size() as usize).unwrap_or(rest);
            self.scan_entry_name(&file.path_bytes())
                .or_else(|| self.scan_bytes(content, depth + 1))
        })
    }

    /// Scans the ZIP entry that starts at `entry`. Office documents are ZIP files too.
    fn scan_zip_entry(&mut self, entry: &[u8], depth: usize) -> Option<String> {
        const HEADER_BYTES: usize = 30;
        const STORED: u16 = 0;
        const DEFLATED: u16 = 8;
        /// Deflate64, bzip2, LZMA, Zstandard, xz, PPMd and AES. Any other number means a false
        /// signature match.
        const OTHER_METHODS: [u16; 7] = [9, 12, 14, 93, 95, 98, 99];
        let read_u16 = |offset| Some(u16::from_le_bytes(*entry.get(offset..)?.first_chunk()?));
        let is_encrypted = read_u16(6)? & 1 == 1;
        let method = read_u16(8)?;
        let rest = entry.get(HEADER_BYTES..)?;
        let (name, rest) = rest.split_at_checked(read_u16(26)?.into())?;
        match method {
            STORED | DEFLATED if !is_encrypted => {}
            STORED | DEFLATED => return Some(UNSUPPORTED_ARCHIVE_REASON.into()),
            _ => {
                return OTHER_METHODS
                    .contains(&method)
                    .then(|| UNSUPPORTED_ARCHIVE_REASON.into());
            }
        }
        if let Some(reason) = self.scan_entry_name(name) {
            return Some(reason);
        }
        let packed = rest.get(read_u16(28)?.into()..)?;
        if method == DEFLATED {
            return self.scan_stream(DeflateDecoder::new(packed), depth);
        }
        // An entry whose header has the size 0 is still covered by the scan of the whole file.
        let size = u32::from_le_bytes(*entry.get(18..)?.first_chunk()?);
        self.scan_stream(packed.get(..size as usize)?, depth)
    }

    fn scan_entry_name(&mut self, name: &[u8]) -> Option<String> {
        if !self.consume_budget(name.len()) {
            return Some(LIMIT_EXCEEDED_REASON.into());
        }
        is_secret_file_name(&String::from_utf8_lossy(name))
            .then(|| "a key or credentials file is packed in it".into())
    }

    fn scan_stream(&mut self, reader: impl Read, depth: usize) -> Option<String> {
        let mut bytes = Vec::new();
        // If the stream is corrupt, the readable part is scanned.
        let _ = reader.take(self.remaining_bytes).read_to_end(&mut bytes);
        if !self.consume_budget(bytes.len()) {
            return Some(LIMIT_EXCEEDED_REASON.into());
        }
        self.scan_bytes(&bytes, depth + 1)
    }

    /// Deducts `byte_count` from the budget and returns `true` if some remains. Each call has a
    /// minimum cost, which bounds the number of empty entries.
    fn consume_budget(&mut self, byte_count: usize) -> bool {
        const MIN_COST_BYTES: usize = 2 << 10;
        self.remaining_bytes = self
            .remaining_bytes
            .saturating_sub(MIN_COST_BYTES.max(byte_count) as u64);
        self.remaining_bytes > 0
    }
}

//! Detects the format of a download, and unpacks it as untrusted input.
//!
//! An archive yields only regular, non-executable files inside its own directory. It is unpacked in
//! a staging directory and then renamed into place.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::read::MultiGzDecoder;

use super::FetchReport;
use crate::project::{DATA_DIRECTORY, PHASE_FILE};
use crate::util::text;

pub(super) const SOURCE_DIRECTORY: &str = "source";
const LIMITS: UnpackLimits = UnpackLimits {
    max_bytes: 1 << 30,
    max_entries: 20_000,
};
const MAX_DEPTH: usize = 32;
/// File names that the client, git or vibe-hooks would treat as instructions. They get an extra
/// extension.
const INSTRUCTION_FILE_NAMES: [&str; 8] = [
    "CLAUDE.md",
    "CLAUDE.local.md",
    "AGENTS.md",
    ".claude",
    ".mcp.json",
    ".git",
    DATA_DIRECTORY,
    PHASE_FILE,
];

#[derive(Clone, Copy)]
struct UnpackLimits {
    max_bytes: u64,
    max_entries: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FileFormat {
    Gzip,
    Tar,
    Pdf,
    PostScript,
    Zip,
    Html,
    Tex,
    Other,
}

/// Saves `file` in `target` under a name derived from its format, unless that name exists.
pub(super) fn save_download(
    mut file: File,
    target: &Path,
    fetched: &mut FetchReport,
) -> Result<()> {
    ensure!(file.metadata()?.len() > 0, "the file is empty");
    let is_compressed = FileFormat::from_file(&mut file)? == FileFormat::Gzip;
    if is_compressed {
        file = decompress_gzip(file, LIMITS)?;
    }
    let format = FileFormat::from_file(&mut file)?;
    let name = match format {
        FileFormat::Tar | FileFormat::Tex => SOURCE_DIRECTORY,
        FileFormat::Other if is_compressed => SOURCE_DIRECTORY,
        FileFormat::Pdf => "paper.pdf",
        FileFormat::PostScript => "paper.ps",
        FileFormat::Zip => "paper.zip",
        FileFormat::Html => "paper.html",
        FileFormat::Gzip | FileFormat::Other => "paper.txt",
    };
    if target.join(name).symlink_metadata().is_ok() {
        return Ok(());
    }
    let staging = tempfile::Builder::new()
        .prefix(".unpacking-")
        .tempdir_in(target)?;
    let staged = staging.path().join(name);
    match name {
        SOURCE_DIRECTORY if format == FileFormat::Tar => {
            let skipped =
                extract_archive(file, &staged, LIMITS).context("cannot unpack the archive")?;
            let names = text::to_single_line(&text::truncate_with_ellipsis(
                &text::format_list(&skipped, 5),
                300,
            ));
            fetched.warnings.extend((!skipped.is_empty()).then(|| {
                format!("links, repeats and unsafe paths in the archive are left out: {names}")
            }));
        }
        SOURCE_DIRECTORY => write_new_file(&staged.join("paper.tex"), &mut file)?,
        _ => write_new_file(&staged, &mut file)?,
    }
    fs::rename(&staged, target.join(name))?;
    fetched.saved.push(name.to_owned());
    Ok(())
}

impl FileFormat {
    pub(crate) fn from_file(file: &mut File) -> Result<Self> {
        let mut prefix = Vec::new();
        file.take(4096).read_to_end(&mut prefix)?;
        file.rewind()?;
        Ok(Self::from_bytes(&prefix))
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]).to_lowercase();
        let contains_any = |markers: &[&str]| markers.iter().any(|marker| text.contains(marker));
        match bytes {
            [0x1f, 0x8b, ..] => Self::Gzip,
            _ if bytes.get(..512).is_some_and(is_tar_header) => Self::Tar,
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            [b'%', b'!', b'P', b'S', ..] => Self::PostScript,
            _ if contains_any(&["%pdf-"]) => Self::Pdf,
            _ if contains_any(&["<!doctype html", "<html", "<title", "<body"]) => Self::Html,
            _ if contains_any(&[r"\documentclass", r"\documentstyle"]) => Self::Tex,
            _ => Self::Other,
        }
    }
}

/// Detects a tar header by its checksum, because old archives have no magic number.
fn is_tar_header(block: &[u8]) -> bool {
    let mut header = tar::Header::from_byte_slice(block).clone();
    let stored_checksum = header.cksum().ok();
    header.set_cksum();
    stored_checksum == header.cksum().ok()
}

fn decompress_gzip(compressed: File, limits: UnpackLimits) -> Result<File> {
    let mut file = tempfile::tempfile()?;
    let mut reader = MultiGzDecoder::new(compressed).take(limits.max_bytes + 1);
    let size = io::copy(&mut reader, &mut file).context("cannot unpack the archive")?;
    ensure!(
        size <= limits.max_bytes,
        "the archive unpacks to more than the limit of {} MiB",
        limits.max_bytes >> 20
    );
    file.rewind()?;
    Ok(file)
}

/// Extracts `archive` into `directory`. Returns the names of the skipped entries.
fn extract_archive(archive: File, directory: &Path, limits: UnpackLimits) -> Result<Vec<String>> {
    fs::create_dir(directory)?;
    let mut archive = tar::Archive::new(BufReader::new(archive));
    let mut skipped = Vec::new();
    for (index, entry) in archive.entries()?.enumerate() {
        ensure!(
            index < limits.max_entries,
            "the archive has more than the limit of {} entries",
            limits.max_entries
        );
        let mut entry = entry?;
        let kind = entry.header().entry_type();
        if kind.is_dir() || kind.is_pax_global_extensions() {
            continue;
        }
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        if !kind.is_file() {
            skipped.push(name);
            continue;
        }
        let path = sanitize_path(&name).map(|relative_path| directory.join(relative_path));
        let is_unused = |path: &PathBuf| {
            path.symlink_metadata()
                .is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
        };
        match path.filter(is_unused) {
            Some(path) => {
                write_new_file(&path, &mut entry)?;
                ensure!(
                    path.metadata()?.len() == entry.size(),
                    "the archive is truncated"
                );
            }
            None => skipped.push(name),
        }
    }
    Ok(skipped)
}

fn sanitize_path(name: &str) -> Option<PathBuf> {
    let mut path = PathBuf::new();
    for part in Path::new(&name.replace('\\', "/")).components() {
        let part = match part {
            Component::CurDir => continue,
            Component::Normal(part) => part.to_str().filter(|component| {
                !component.contains(|character: char| character == ':' || character.is_control())
            })?,
            _ => return None,
        };
        // Windows drops trailing dots and spaces.
        let is_instruction_file = INSTRUCTION_FILE_NAMES
            .iter()
            .any(|name| name.eq_ignore_ascii_case(part.trim_end_matches(['.', ' '])));
        path.push(if is_instruction_file {
            format!("{part}.quoted")
        } else {
            part.to_owned()
        });
    }
    (1..=MAX_DEPTH)
        .contains(&path.iter().count())
        .then_some(path)
}

fn write_new_file(path: &Path, content: &mut impl Read) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    io::copy(content, &mut File::create_new(path)?).map(drop)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn create_file_with(bytes: &[u8]) -> File {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).and_then(|()| file.rewind()).unwrap();
        file
    }

    #[test]
    fn enforces_limits_and_names_them_in_errors() {
        let mut archive = tar::Builder::new(Vec::new());
        for name in ["a", "b"] {
            let mut header = tar::Header::new_old();
            header.set_size(0);
            archive.append_data(&mut header, name, io::empty()).unwrap();
        }
        let archive = archive.into_inner().unwrap();
        assert_eq!(FileFormat::from_bytes(&archive), FileFormat::Tar);
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(&archive).unwrap();
        let compressed = encoder.finish().unwrap();
        let size = archive.len() as u64;

        let unpack = |max_bytes, max_entries| {
            let limits = UnpackLimits {
                max_bytes,
                max_entries,
            };
            let directory = tempfile::tempdir().unwrap();
            extract_archive(
                decompress_gzip(create_file_with(&compressed), limits)?,
                &directory.path().join("out"),
                limits,
            )
        };
        unpack(size, 2).unwrap();
        assert!(unpack(size - 1, 2).unwrap_err().to_string().contains("MiB"));
        assert!(unpack(size, 1).unwrap_err().to_string().contains("entries"));
    }
}

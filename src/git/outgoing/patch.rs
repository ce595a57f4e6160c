//! Streams the changes of commits, so that memory use does not grow with the size of a push.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;

use super::CommitRange;
use crate::git::Checkout;
use crate::git::child::GitChild;
use crate::git::command::{build_git_command, capture_stdout};

/// The maximum amount of patch text that is read. The remainder is skipped.
const MAX_PATCH_BYTES: u64 = 512 << 20;
/// Added text is passed to the visitor in chunks of about this size.
const MAX_CHUNK_BYTES: usize = 4 << 20;

/// Neither config nor attributes may hide a change, alter the format or start a program.
const PATCH_OPTIONS: &[&str] = &[
    "--raw",
    "--patch",
    "--unified=0",
    "--inter-hunk-context=0",
    "--find-renames",
    "--text",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--no-relative",
    "--submodule=short",
    "--src-prefix=a/",
    "--dst-prefix=b/",
];
const LOG_OPTIONS: &[&str] = &[
    "log",
    "--stdin",
    "--cc",
    "--root",
    "--no-show-signature",
    "--format=%x01%H%x20%P%n%B%n%x02",
];

/// One event of a patch stream. The events after a `Commit` belong to that commit.
pub(crate) enum PatchEvent<'a> {
    Commit {
        id: &'a str,
        parents: Vec<&'a str>,
        message: &'a str,
    },
    /// A file that is changed, created or removed. A rename yields both names.
    ChangedFile(&'a str),
    /// Consecutive new lines of a file, the first of which has the number `line`.
    AddedLines {
        path: &'a str,
        line: usize,
        text: &'a [u8],
        /// The file is binary, and every byte of it that is not printable ASCII is a space in `text`.
        is_binary: bool,
    },
    RemovedLine,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PatchCoverage {
    Complete,
    /// The patch is too large, and only its start was read.
    Partial,
}

/// Selects the work tree changes that a commit would include, in addition to the staged ones.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct UncommittedSelection {
    pub pathspecs: Vec<String>,
    pub includes_untracked: bool,
    pub includes_ignored: bool,
}

type PatchVisitor<'v> = &'v mut dyn FnMut(PatchEvent);

impl Checkout {
    /// Visits every commit of `range`, newest first. A merge shows only what it adds itself.
    pub(crate) fn visit_range(
        &self,
        range: &CommitRange,
        visit: PatchVisitor,
    ) -> Result<PatchCoverage> {
        self.visit_range_below(range, None, visit)
    }

    /// Like [`Checkout::visit_range`], limited to the changes below `directory` if one is given.
    pub(crate) fn visit_range_below(
        &self,
        range: &CommitRange,
        directory: Option<&str>,
        visit: PatchVisitor,
    ) -> Result<PatchCoverage> {
        if range.tips.is_empty() {
            return Ok(PatchCoverage::Complete);
        }
        let mut log = build_patch_command(&self.root);
        log.args(LOG_OPTIONS).args(PATCH_OPTIONS);
        log.arg("--").args(directory);
        read_patch(spawn_with_range(&mut log, range)?, visit)
    }

    pub(super) fn is_empty_range(&self, range: &CommitRange) -> Result<bool> {
        Ok(range.tips.is_empty() || self.list_revisions(range, &["-n1"])?.is_empty())
    }

    /// Returns the output of `git rev-list OPTIONS` for `range`.
    pub(super) fn list_revisions(&self, range: &CommitRange, options: &[&str]) -> Result<String> {
        let mut list = build_patch_command(&self.root);
        list.args(["rev-list", "--stdin"]).args(options);
        let stdout = spawn_with_range(&mut list, range)?.wait_for_success()?;
        Ok(String::from_utf8_lossy_owned(stdout))
    }

    pub(crate) fn visit_staged(&self, visit: PatchVisitor) -> Result<PatchCoverage> {
        self.visit_index_diff(&self.root, &["--cached"], &[], visit)
    }

    /// Visits the uncommitted changes in `selection`, whose pathspecs are relative to `directory`.
    pub(crate) fn visit_uncommitted(
        &self,
        directory: &Path,
        selection: &UncommittedSelection,
        visit: PatchVisitor,
    ) -> Result<PatchCoverage> {
        let mut coverage = self.visit_index_diff(directory, &[], &selection.pathspecs, visit)?;
        if !selection.includes_untracked {
            return Ok(coverage);
        }
        let mut command = build_git_command(directory);
        command
            .args(["ls-files", "-z", "--others", "--full-name"])
            .args((!selection.includes_ignored).then_some("--exclude-standard"))
            .arg("--")
            .args(&selection.pathspecs);
        let mut remaining_bytes = MAX_PATCH_BYTES;
        for path in String::from_utf8_lossy(&capture_stdout(&mut command)?).split_terminator('\0') {
            visit(PatchEvent::ChangedFile(path));
            let file = self.root.join(path);
            let Some(metadata) = file
                .symlink_metadata()
                .ok()
                .filter(|metadata| metadata.is_file())
            else {
                continue;
            };
            match remaining_bytes
                .checked_sub(metadata.len())
                .zip(File::open(file).ok())
            {
                Some((remainder, file)) => {
                    remaining_bytes = remainder;
                    let mut hunk = HunkBuffer::new(path.to_owned(), visit);
                    for_each_line(file, |line, _| hunk.add_line(line))?;
                    hunk.flush_lines();
                }
                None => coverage = PatchCoverage::Partial,
            }
        }
        Ok(coverage)
    }

    /// Unlike `git diff`, `diff-index` never rewrites the index.
    fn visit_index_diff(
        &self,
        directory: &Path,
        options: &[&str],
        pathspecs: &[String],
        visit: PatchVisitor,
    ) -> Result<PatchCoverage> {
        let base = match self.resolve_commit("HEAD") {
            Some(head) => head.into(),
            None => self.query_text(["hash-object", "-t", "tree", "--stdin"])?,
        };
        let mut diff = build_patch_command(directory);
        // Without `--raw`, a file whose modification time changed but whose content did not is
        // omitted.
        let format = PATCH_OPTIONS.iter().filter(|option| **option != "--raw");
        diff.arg("diff-index").args(format).args(options);
        diff.args(["--no-renames", &base, "--"]).args(pathspecs);
        read_patch(spawn_with_range(&mut diff, &CommitRange::default())?, visit)
    }
}

fn build_patch_command(directory: &Path) -> Command {
    let mut command = build_git_command(directory);
    command.args(["--no-replace-objects", "-c", "core.quotepath=false"]);
    command
}

/// Spawns `command` with the endpoints of `range` on its stdin, which git reads before it prints
/// anything.
fn spawn_with_range(command: &mut Command, range: &CommitRange) -> Result<GitChild> {
    let mut child = GitChild::spawn(command.stdin(Stdio::piped()))?;
    let tips = range.tips.iter().map(|id| format!("{id}\n"));
    let exclusions = range.excluded.iter().map(|id| format!("^{id}\n"));
    child.send_input(tips.chain(exclusions).collect::<String>().as_bytes());
    Ok(child)
}

fn read_patch(mut child: GitChild, visit: PatchVisitor) -> Result<PatchCoverage> {
    let mut output = child.by_ref().take(MAX_PATCH_BYTES);
    let mut parser = PatchParser {
        hunk: HunkBuffer::new(String::new(), visit),
        header: None,
        marker_column_count: 0,
        is_adding: false,
    };
    for_each_line(&mut output, |line, is_continuation| {
        parser.process_line(line, is_continuation)
    })?;
    parser.hunk.flush_lines();
    if output.limit() == 0 {
        return Ok(PatchCoverage::Partial);
    }
    child.wait_for_success()?;
    Ok(PatchCoverage::Complete)
}

/// Calls `visit_line` with each line of `input`, and whether it continues a line that was too long.
fn for_each_line(input: impl Read, mut visit_line: impl FnMut(&[u8], bool)) -> Result<()> {
    let mut input = BufReader::with_capacity(64 << 10, input);
    let mut line = Vec::new();
    let mut is_continuation = false;
    while input
        .by_ref()
        .take(MAX_CHUNK_BYTES as u64)
        .read_until(b'\n', &mut line)?
        > 0
    {
        visit_line(&line, is_continuation);
        is_continuation = !line.ends_with(b"\n");
        line.clear();
    }
    Ok(())
}

struct PatchParser<'v> {
    hunk: HunkBuffer<'v>,
    /// A commit's ids and message while they are being read.
    header: Option<Vec<u8>>,
    /// The number of marker columns before each line of the current hunk: one per parent, zero
    /// outside a hunk.
    marker_column_count: usize,
    is_adding: bool,
}

impl PatchParser<'_> {
    fn process_line(&mut self, line: &[u8], is_continuation: bool) {
        if let Some(header) = &mut self.header {
            if line != b"\x02\n" {
                return header.extend_from_slice(line);
            }
            let header = String::from_utf8_lossy(header).into_owned();
            let (ids, message) = header.split_once('\n').unwrap_or_default();
            let (id, parents) = ids.split_once(' ').unwrap_or_default();
            (self.hunk.visit)(PatchEvent::Commit {
                id,
                parents: parents.split_whitespace().collect(),
                message,
            });
            self.header = None;
        } else if is_continuation {
            if self.is_adding {
                self.hunk.add_line(line);
            }
        } else if self.marker_column_count > 0 && matches!(line[0], b'+' | b'-' | b' ' | b'\\') {
            self.process_hunk_line(line);
        } else {
            self.hunk.flush_lines();
            self.marker_column_count = 0;
            self.is_adding = false;
            match line.strip_prefix(b"\x01") {
                Some(ids) => self.header = Some(ids.to_vec()),
                None => {
                    self.process_header_line(String::from_utf8_lossy(line).trim_end_matches('\n'))
                }
            }
        }
    }

    fn process_hunk_line(&mut self, line: &[u8]) {
        let (markers, text) = line.split_at(self.marker_column_count.min(line.len()));
        self.is_adding = markers.iter().all(|&marker| marker == b'+');
        if self.is_adding {
            self.hunk.add_line(text);
        } else if markers == b"-" {
            (self.hunk.visit)(PatchEvent::RemovedLine);
        } else if !markers.contains(&b'-') && markers[0] != b'\\' {
            self.hunk.flush_lines();
            self.hunk.line += 1;
        }
    }

    fn process_header_line(&mut self, line: &str) {
        if line.starts_with(':') {
            for name in line.split('\t').skip(1) {
                (self.hunk.visit)(PatchEvent::ChangedFile(&unquote_path(name)));
            }
        } else if let Some(names) = line.strip_prefix("diff --git ") {
            // Unless the file is renamed, the two halves name the same file.
            let halves = names.split_at_checked(names.len() / 2);
            let (old, new) = halves.unwrap_or_default();
            let old = unquote_path(old);
            let new = unquote_path(new.trim_start_matches(' '));
            if let Some(name) = old
                .strip_prefix("a/")
                .filter(|old_name| new.get(2..) == Some(old_name))
            {
                (self.hunk.visit)(PatchEvent::ChangedFile(name));
            }
        } else if let Some(name) = line.strip_prefix("+++ ") {
            let name = unquote_path(name.trim_end_matches('\t'));
            self.hunk.path = name.trim_prefix("b/").to_owned();
        } else if let Some((markers, ranges)) = line
            .strip_prefix('@')
            .and_then(|header| header.split_once(' '))
        {
            self.marker_column_count = markers.len();
            let new_range = ranges.split(' ').find_map(|range| range.strip_prefix('+'));
            let first_line = new_range.and_then(|range| range.split(',').next()?.parse().ok());
            self.hunk.line = first_line.unwrap_or(1);
        }
    }
}

/// Unquotes a path that git printed. Git uses C quoting, which equals JSON quoting except for
/// control characters.
pub(in crate::git) fn unquote_path(name: &str) -> String {
    serde_json::from_str(name).unwrap_or_else(|_| name.trim_matches('"').to_owned())
}

/// Added lines that have not been passed to the visitor yet.
struct HunkBuffer<'v> {
    visit: PatchVisitor<'v>,
    path: String,
    line: usize,
    text: Vec<u8>,
}

impl<'v> HunkBuffer<'v> {
    fn new(path: String, visit: PatchVisitor<'v>) -> Self {
        Self {
            visit,
            path,
            line: 1,
            text: Vec::new(),
        }
    }

    fn add_line(&mut self, line: &[u8]) {
        self.text.extend_from_slice(line);
        if self.text.len() >= MAX_CHUNK_BYTES {
            self.flush_lines();
        }
    }

    fn flush_lines(&mut self) {
        let mut is_binary = memchr::memchr(0, &self.text).is_some();
        if is_binary && is_utf16(&self.text) {
            // Removing the zero bytes preserves the lines and the ASCII characters, of which
            // secrets consist.
            self.text.retain(|&byte| byte != 0);
            is_binary = false;
        }
        if is_binary {
            for byte in &mut self.text {
                if !byte.is_ascii_graphic() && *byte != b'\n' {
                    *byte = b' ';
                }
            }
        }
        if !self.text.is_empty() {
            (self.visit)(PatchEvent::AddedLines {
                path: &self.path,
                line: self.line,
                text: &self.text,
                is_binary,
            });
        }
        self.line += memchr::memchr_iter(b'\n', &self.text).count();
        self.text.clear();
    }
}

/// Detects UTF-16 by ASCII characters between single zero bytes, with no longer run of zeros as in
/// a binary file. Git splits lines inside a character, and only a file's first line has the
/// byte-order mark.
fn is_utf16(text: &[u8]) -> bool {
    let is_ascii = |pair: &[u8]| pair[0] == 0 && pair[1].is_ascii_graphic();
    memchr::memmem::find(text, &[0; 3]).is_none()
        && text
            .windows(12)
            .any(|window| window.chunks(2).all(is_ascii))
}

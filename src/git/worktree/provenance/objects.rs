//! Reading trees and blobs in bulk, and comparing files with them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::Result;
use sha2::{Digest, Sha256};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::git::Checkout;
use crate::git::child::GitChild;
use crate::git::command::{
    build_git_command, capture_fields, capture_stdout, capture_value, write_input, write_lines,
};
use crate::git::listing::{GITLINK_MODE, parse_index_paths};

const LFS_HEADER: &[u8] = b"version https://git-lfs.github.com/spec/";
/// With more paths, git lists everything, because a command line has a limit.
const MAX_PATHSPECS: usize = 100;
/// How many of a file's latest commits are searched for its previous content.
const MAX_SEARCHED_COMMITS: &str = "-n20";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct TreeEntry {
    pub mode: String,
    pub id: String,
}

/// The entries of one tree by path.
pub(super) type TreeEntries = HashMap<String, TreeEntry>;

#[derive(Clone, Debug, Default)]
pub(super) struct ContentDigest {
    /// XXH3 of the bytes.
    pub hash: u64,
    /// The wrapping sum of the hashes of the lines. The difference of two sums identifies a patch
    /// regardless of its context, so a clean three-way merge can be verified by subtraction.
    pub line_sum: u64,
    /// The SHA-256 that the content names, if it is a Git LFS pointer.
    pub lfs_id: Option<String>,
}

impl TreeEntry {
    pub(crate) fn is_gitlink(&self) -> bool {
        self.mode == GITLINK_MODE
    }
}

impl ContentDigest {
    pub(crate) fn from_reader(mut reader: impl BufRead) -> io::Result<Self> {
        let mut digest = Self::default();
        let mut hasher = Xxh3::new();
        let mut is_pointer = None;
        let mut line = Vec::new();
        while reader.read_until(b'\n', &mut line)? > 0 {
            hasher.update(&line);
            let text = line.trim_suffix(b"\n").trim_suffix(b"\r");
            digest.line_sum = digest.line_sum.wrapping_add(xxh3_64(text));
            if *is_pointer.get_or_insert_with(|| text.starts_with(LFS_HEADER))
                && let Some(id) = text.strip_prefix(b"oid sha256:")
            {
                digest.lfs_id = Some(String::from_utf8_lossy(id).into_owned());
            }
            line.clear();
        }
        digest.hash = hasher.digest();
        Ok(digest)
    }

    pub(crate) fn from_file(path: &Path) -> io::Result<Self> {
        Self::from_reader(BufReader::new(File::open(path)?))
    }
}

impl Checkout {
    /// Returns the `paths` whose current content the index, a commit or the latest stash has at
    /// that path. An unreachable blob does not count, because a user could not find it.
    pub(crate) fn select_stored_files(&self, paths: &[&str]) -> Result<HashSet<String>> {
        let mut ids = self.hash_files(paths)?;
        if ids.is_empty() {
            return Ok(HashSet::new());
        }
        let mut command = build_git_command(&self.root);
        command.args(["cat-file", "--batch-check=%(objectname)"]);
        let output = capture_value(command.stdin(write_lines(ids.values())?))?;
        let existing_ids: HashSet<_> = output.lines().collect();
        ids.retain(|_, id| existing_ids.contains(id.as_str()));

        let mut stored = self.select_unmodified(paths)?;
        stored.retain(|path| ids.contains_key(path));
        ids.retain(|path, _| !stored.contains(path));
        if !ids.is_empty() {
            let remaining: Vec<_> = ids.keys().map(String::as_str).collect();
            let arguments = ["--all", "--full-history", "-n1000"];
            for change in self.list_committed_changes(&arguments, &remaining)? {
                let id = ids.get(&change.path);
                if id.is_some() && id == change.new_id.as_ref() {
                    stored.insert(change.path);
                }
            }
        }
        Ok(stored)
    }

    /// Returns those of `paths` that are tracked and do not differ from the index. Unlike
    /// [`Checkout::select_stored_files`], this usually reads no file.
    pub(crate) fn select_unmodified(&self, paths: &[&str]) -> Result<HashSet<String>> {
        let tracked = self.query_fields_for_paths(&["ls-files", "-z"], paths)?;
        let mut unmodified = HashSet::from_iter(tracked);
        for path in self.query_fields_for_paths(&["ls-files", "-z", "--modified"], paths)? {
            unmodified.remove(&path);
        }
        Ok(unmodified)
    }

    /// Returns the version of `path` whose XXH3 is `hash`, from the index or a recent commit.
    pub(crate) fn find_stored_content(&self, path: &str, hash: u64) -> Option<Vec<u8>> {
        let read_matching = |revision: &str| {
            let content = self.read_stored_file(revision, path)?;
            (xxh3_64(&content) == hash).then_some(content)
        };
        read_matching(":0").or_else(|| {
            let mut command = build_git_command(&self.root);
            command.args(["--literal-pathspecs", "rev-list", MAX_SEARCHED_COMMITS]);
            let commits = capture_value(command.args(["HEAD", "--", path])).ok()?;
            commits.lines().find_map(read_matching)
        })
    }

    /// Returns the content of each of the blobs `names`, such as `HEAD:path`; `None` if there is none.
    pub(crate) fn read_blobs(&self, names: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
        let mut command = build_git_command(&self.root);
        command.args(["cat-file", "--batch=%(objectsize)"]);
        let lines = names.iter().map(|name| name.replace('\n', "\u{fffd}"));
        let output = capture_stdout(command.stdin(write_lines(lines)?))?;
        let mut reader = &output[..];
        let mut blobs = Vec::new();
        for _ in names {
            let mut header = String::new();
            reader.read_line(&mut header)?;
            // An absent object has its name and `missing` in place of its size.
            let size = header.trim_end().parse::<usize>().ok();
            let blob = size.and_then(|size| reader.split_off(..size + 1));
            blobs.push(blob.map(|blob| blob.trim_suffix(b"\n").to_vec()));
        }
        Ok(blobs)
    }

    /// Returns the id of the object at `path` in `revision`.
    pub(crate) fn get_object_id(&self, revision: &str, path: &str) -> Option<String> {
        let name = format!("{revision}:{path}");
        self.query_text(["rev-parse", "-q", "--verify", "--end-of-options", &name])
            .ok()
    }

    /// Returns the id that `content` would get if it were staged as `path`.
    pub(crate) fn hash_content(&self, path: &str, content: &[u8]) -> Result<String> {
        let mut command = build_git_command(&self.root);
        command.args(["hash-object", "--stdin", &format!("--path={path}")]);
        capture_value(command.stdin(write_input(content)?))
    }

    /// Applies the change from `base` to `other` to `current`. Fails on a conflict.
    pub(crate) fn merge_content(
        &self,
        current: &[u8],
        base: &[u8],
        other: &[u8],
    ) -> Result<Vec<u8>> {
        let mut command = build_git_command(&self.root);
        command.args(["merge-file", "--stdout", "--quiet"]);
        let mut inputs = Vec::new();
        for content in [current, base, other] {
            let mut input = tempfile::NamedTempFile::new()?;
            io::Write::write_all(&mut input, content)?;
            command.arg(input.path());
            inputs.push(input);
        }
        capture_stdout(&mut command)
    }

    /// Returns the tracked and the untracked files that are named `name`, at any depth.
    pub(crate) fn find_files_by_name(&self, name: &str) -> Result<Vec<String>> {
        let pathspec = format!(":(glob)**/{name}");
        self.query_fields([
            "ls-files",
            "-z",
            "-c",
            "-o",
            "--exclude-standard",
            "--",
            &pathspec,
        ])
    }

    /// Returns those of `paths` that have a merge conflict.
    pub(crate) fn select_unmerged(&self, paths: &[&str]) -> Result<HashSet<String>> {
        let entries = self.query_fields_for_paths(&["ls-files", "-z", "--unmerged"], paths)?;
        Ok(parse_index_paths(&entries).collect())
    }

    /// Returns those of `paths` that a sparse checkout leaves out.
    pub(super) fn select_sparse(&self, paths: &[&str]) -> Result<HashSet<String>> {
        let entries = self.query_fields_for_paths(&["ls-files", "-z", "-t"], paths)?;
        let names = entries.iter().filter_map(|entry| entry.strip_prefix("S "));
        Ok(names.map(str::to_owned).collect())
    }

    /// Returns the entries of `revision` at `paths`; `None` if there is no such revision.
    pub(super) fn read_tree(&self, revision: &str, paths: &[&str]) -> Option<TreeEntries> {
        let lines = self.query_fields_for_paths(&["ls-tree", "-r", "-z", revision], paths);
        let requested: HashSet<_> = paths.iter().collect();
        let parse_entry = |line: &String| {
            let (metadata, path) = line.split_once('\t')?;
            let entry = TreeEntry {
                mode: metadata.split(' ').next()?.to_owned(),
                id: metadata.rsplit(' ').next()?.to_owned(),
            };
            requested.contains(&path).then(|| (path.to_owned(), entry))
        };
        Some(lines.ok()?.iter().filter_map(parse_entry).collect())
    }

    /// Returns the digest of each of the blobs `ids` that the repository has.
    pub(super) fn digest_blobs<'a>(
        &self,
        ids: impl Iterator<Item = &'a String>,
    ) -> Result<HashMap<String, ContentDigest>> {
        let ids: BTreeSet<_> = ids.collect();
        let mut digests = HashMap::new();
        if ids.is_empty() {
            return Ok(digests);
        }
        let mut command = build_git_command(&self.root);
        command.args(["cat-file", "--batch=%(objectname) %(objectsize)"]);
        command.stdin(write_lines(ids)?);
        let mut output = BufReader::with_capacity(64 << 10, GitChild::spawn(&mut command)?);
        let mut header = String::new();
        while output.read_line(&mut header)? > 0 {
            // An absent object has `missing` in place of its size.
            if let Some((id, size)) = header.trim_end().split_once(' ')
                && let Ok(size) = size.parse()
            {
                let digest = ContentDigest::from_reader(output.by_ref().take(size))?;
                digests.insert(id.to_owned(), digest);
            }
            header.clear();
        }
        output.into_inner().wait_for_output()?;
        Ok(digests)
    }

    /// Returns the id that each of the regular files `paths` would get if it were staged, which
    /// takes line-ending conversion and clean filters into account.
    pub(super) fn hash_files(&self, paths: &[&str]) -> Result<HashMap<String, String>> {
        let is_representable = |path: &&str| {
            !path.starts_with('"') && !path.contains(['\n', '\r', char::REPLACEMENT_CHARACTER])
        };
        let paths: Vec<_> = paths.iter().copied().filter(is_representable).collect();
        if paths.is_empty() {
            return Ok(HashMap::new());
        }
        let mut command = build_git_command(&self.root);
        command.args(["hash-object", "--stdin-paths"]);
        let output = capture_value(command.stdin(write_lines(&paths)?))?;
        let pairs = paths.iter().zip(output.lines());
        Ok(pairs
            .map(|(path, id)| ((*path).to_owned(), id.to_owned()))
            .collect())
    }

    /// Runs `git ARGUMENTS -- PATHS`. The output may cover more than `paths`.
    pub(super) fn query_fields_for_paths(
        &self,
        arguments: &[&str],
        paths: &[&str],
    ) -> Result<Vec<String>> {
        let mut command = build_git_command(&self.root);
        command.arg("--literal-pathspecs").args(arguments).arg("--");
        let is_lossy = |path: &&str| path.contains(char::REPLACEMENT_CHARACTER);
        if paths.len() <= MAX_PATHSPECS && !paths.iter().any(is_lossy) {
            command.args(paths);
        }
        capture_fields(&mut command)
    }
}

/// Returns the SHA-256 of the file at `path` in hexadecimal, as a Git LFS pointer has it.
pub(super) fn compute_lfs_id(path: &Path) -> io::Result<String> {
    let mut reader = BufReader::with_capacity(1 << 16, File::open(path)?);
    let mut hasher = Sha256::new();
    while let chunk @ [_, ..] = reader.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    let digest = hasher.finalize();
    Ok(digest.iter().map(|byte| format!("{byte:02x}")).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum_lines(text: &str) -> u64 {
        ContentDigest::from_reader(text.as_bytes())
            .unwrap()
            .line_sum
    }

    #[test]
    fn computes_same_line_sum_difference_in_any_context() {
        let patch = sum_lines("A\nb\nc\n").wrapping_sub(sum_lines("a\nb\nc\n"));
        let base_sum = sum_lines("a\r\nb\r\nC\r\n");
        assert_eq!(sum_lines("A\nb\nC\n").wrapping_sub(base_sum), patch);
        assert_ne!(sum_lines("A\nB\nC\n").wrapping_sub(base_sum), patch);
    }
}

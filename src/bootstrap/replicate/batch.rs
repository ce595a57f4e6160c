//! Parses a list of papers: one reference per line, or JSON.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::PaperReference;
use crate::util::files::{self, UnreadableFile};

const MAX_BYTES: u64 = 1 << 20;
const MAX_PAPERS: usize = 1000;

pub(crate) struct BatchItem {
    pub input: String,
    /// The directory that the list specifies.
    pub path: Option<PathBuf>,
}

pub(crate) fn read_batch_file(file: &Path) -> Result<Vec<BatchItem>> {
    let text = files::read_text(file, MAX_BYTES)?
        .with_context(|| format!("{} does not exist", file.display()))?;
    let parse = || {
        let items = if text.trim_start().starts_with(['[', '{']) && !starts_with_citation(&text) {
            parse_json(&text)?
        } else {
            parse_lines(&text)
        };
        ensure!(!items.is_empty(), "the file lists no paper");
        ensure!(
            items.len() <= MAX_PAPERS,
            "the file lists {} papers, more than the limit of {MAX_PAPERS}",
            items.len()
        );
        Ok(items)
    };
    parse().with_context(|| UnreadableFile(file.to_owned()))
}

impl BatchItem {
    /// Parses the item's reference. A directory must exist, so that a stray line does not become a
    /// project.
    pub(crate) fn parse_reference(&self, cwd: &Path) -> Result<PaperReference> {
        let reference = PaperReference::parse(&self.input, cwd)?;
        let is_missing = matches!(&reference, PaperReference::Directory(path) if !path.is_dir());
        ensure!(
            !is_missing,
            "the entry is no arXiv id, DOI, URL, file or directory"
        );
        Ok(reference)
    }
}

/// Returns `true` if `text` starts like `[Title](URL)` or `[1] Author…`.
fn starts_with_citation(text: &str) -> bool {
    let line = text.trim_start().lines().next().unwrap_or_default();
    let is_text = |(label, rest): (&str, &str)| !label.contains('"') && !rest.trim().is_empty();
    line.starts_with('[') && line.split_once(']').is_some_and(is_text)
}

/// Parses one item per line. A `#` starts a comment, except inside a URL.
fn parse_lines(text: &str) -> Vec<BatchItem> {
    let parse_item = |line: &str| {
        let line = format!(" {}", line.replace('\t', " "));
        let input = line.split(" #").next()?.trim().to_owned();
        (!input.is_empty()).then_some(BatchItem { input, path: None })
    };
    text.split(['\r', '\n']).filter_map(parse_item).collect()
}

fn parse_json(text: &str) -> Result<Vec<BatchItem>> {
    let list: Value = serde_json::from_str(text)?;
    let papers = list.as_array().or(list["papers"].as_array());
    let parse_item = |(paper, number): (&Value, usize)| {
        let input = [paper, &paper["ref"], &paper["arxiv_id"], &paper["url"]]
            .into_iter()
            .find_map(Value::as_str);
        Ok(BatchItem {
            input: input.with_context(|| format!("item {number} is no string, and has no string in `ref`, `arxiv_id` or `url`"))?.to_owned(),
            path: paper["path"].as_str().map(PathBuf::from),
        })
    };
    papers
        .context("the JSON value is neither a list nor an object with `papers`")?
        .iter()
        .zip(1..)
        .map(parse_item)
        .collect()
}

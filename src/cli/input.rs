//! Reads and parses command-line input.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::marker::PhantomData;
use std::str::FromStr;

use anyhow::{Context as _, Result, ensure};
use clap::builder::{PossibleValue, TypedValueParser};
use clap::{Arg, Command};
use strum::VariantNames;

use super::CommandContext;
use crate::memory::records::values;
use crate::project::Project;
use crate::util::time::{self, Days, Local, NaiveDate};
use crate::util::{files, paths};

const MAX_TEXT_BYTES: u64 = 4 << 20;

/// Returns `text`, or the content of stdin if `text` is `-`.
pub(super) fn read_text_or_stdin(text: Option<String>) -> Result<Option<String>> {
    match text.as_deref() {
        Some("-") => read_stdin(MAX_TEXT_BYTES).map(Some),
        _ => Ok(text),
    }
}

/// Returns the text of the file `name`, or of stdin if `name` is `-`. Returns `None` if the file
/// does not exist.
pub(super) fn read_file_or_stdin(name: &str, max_bytes: u64) -> Result<Option<String>> {
    match name {
        "-" => read_stdin(max_bytes).map(Some),
        _ => files::read_text(name.as_ref(), max_bytes),
    }
}

/// Reads at most `max_bytes` from stdin, decoded like a text file.
pub(super) fn read_stdin(max_bytes: u64) -> Result<String> {
    let read = || {
        let mut bytes = Vec::new();
        io::stdin().take(max_bytes + 1).read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() as u64 <= max_bytes,
            "it is larger than the limit of {} MiB",
            max_bytes >> 20
        );
        files::decode_text(&bytes)
    };
    read().context("cannot read stdin")
}

/// Parses a date, `today` or `yesterday`.
pub(super) fn parse_day(text: &str) -> Result<NaiveDate> {
    let today = Local::now().date_naive();
    match text.to_lowercase().as_str() {
        "today" => Ok(today),
        "yesterday" => Ok(today - Days::new(1)),
        _ => time::parse_date(text),
    }
}

impl CommandContext {
    /// Converts the path or glob `input` to one relative to the project's root, with a `/` after a
    /// directory. If its first component does not exist in the current directory, it is treated as
    /// root-relative.
    pub(super) fn resolve_pattern(&self, project: &Project, input: &str) -> String {
        let is_relative_to_cwd = self
            .cwd
            .join(input.split('/').next().unwrap_or(input))
            .exists();
        let resolved = is_relative_to_cwd
            .then(|| project.to_relative_path(&paths::resolve_path(&self.cwd.join(input))));
        match resolved.flatten() {
            Some(path) if path.is_empty() => ".".to_owned(),
            Some(path) if input.ends_with('/') || project.root().join(&path).is_dir() => path + "/",
            Some(path) => path,
            None => input.to_owned(),
        }
    }
}

/// Parses a variant name of `T` in any spelling, and lists the names for help and completions.
#[derive(Clone)]
pub(super) struct KeywordParser<T>(PhantomData<T>);

pub(super) fn build_keyword_parser<T>() -> KeywordParser<T> {
    KeywordParser(PhantomData)
}

impl<T: FromStr + VariantNames + Clone + Send + Sync + 'static> TypedValueParser
    for KeywordParser<T>
{
    type Value = T;

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        value: &OsStr,
    ) -> Result<T, clap::Error> {
        values::parse_keyword::<T>.parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(T::VARIANTS.iter().map(PossibleValue::new)))
    }
}

//! Adds ignore rules that apply to one clone only.

use std::fmt::Write;

use anyhow::Result;

use super::Checkout;
use crate::util::files;

const MAX_EXCLUDE_BYTES: u64 = 16 << 20;

impl Checkout {
    /// Adds `paths` to `info/exclude`, so that `git add` skips them in this clone only.
    pub(crate) fn exclude_paths(&self, paths: &[String]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let file = self.common_directory.join("info").join("exclude");
        let mut text = files::read_bytes(&file, MAX_EXCLUDE_BYTES)?.unwrap_or_default();
        let mut new_rules = String::from("\n# Kept out of commits by vibe-hooks\n");
        for path in paths {
            writeln!(new_rules, "/{}", escape_ignore_pattern(path))?;
        }
        text.extend(new_rules.bytes());
        files::write_atomic(&file, &text)
    }
}

/// Returns an ignore pattern that matches `path` literally. A line break can only be matched by a
/// wildcard.
fn escape_ignore_pattern(path: &str) -> String {
    let mut pattern = String::new();
    for character in path.chars() {
        match character {
            '\n' | '\r' => pattern.push('?'),
            '\\' | '*' | '?' | '[' | ' ' => pattern.extend(['\\', character]),
            _ => pattern.push(character),
        }
    }
    pattern
}

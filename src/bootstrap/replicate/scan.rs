//! Finds the lines of untrusted code that should be reviewed before the user agrees to run it.
//!
//! The scan matches text and runs nothing, so it does not detect obfuscated code.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use regex::bytes::Regex;
use serde::Serialize;

use crate::util::{files, text};

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_EXAMPLES: usize = 8;
const PATTERNS: [(&str, &str); 6] = [
    (
        "pipe-to-shell",
        r"\b(curl|wget|iwr|irm)\b[^\n]*\|\s*(sudo\s+)?((ba|z|da)?sh|python\d?|iex)\b|sh\s+(-c\s+.?\$|<)\((curl|wget)",
    ),
    (
        "dynamic-exec",
        r"(^|[^.\w\\])(eval|exec)\s*\(|\b(os\.(system|popen)|pickle\.loads?|torch\.load|b64decode)\s*\(|shell\s*=\s*true|trust_remote_code|base64\s+(-d|--decode)|\\write18",
    ),
    (
        "destructive",
        r"\brm\s+-\w*[rf]|\brmtree\b|\bmkfs\b|\bdd\s+[^\n]*\bof=|git\s+(push\s+[^\n]*--force|reset\s+--hard)|\bsudo\s",
    ),
    (
        "credentials",
        r"\.ssh/|\.aws/|\.netrc|\.git-credentials|/etc/shadow|\bid_(rsa|ed25519)\b|\b\w*(api_key|_secret|secret_key|(access|auth|hf|github)_token)\b",
    ),
    (
        "persistence",
        r"\bcrontab\b|\.(bash|zsh)rc\b|\.bash_profile|systemctl\s+[^\n]*enable|\blaunchctl\b|\bschtasks\b|authorized_keys|\.git/hooks|\.claude/settings",
    ),
    (
        "package-source",
        r#"--(extra-)?index-url|--find-links|--trusted-host|\bgit\+(https?|ssh)://|add-apt-repository|--registry\b|"(pre|post)install""#,
    ),
];
/// The magic numbers of executables. `EXECUTABLE_EXTENSIONS` covers files that run code when
/// loaded.
const EXECUTABLE_SIGNATURES: [&[u8]; 4] = [
    b"\x7fELF",
    b"MZ\x90",
    b"\xcf\xfa\xed\xfe",
    b"\xca\xfe\xba\xbe",
];
const EXECUTABLE_EXTENSIONS: [&str; 10] = [
    "pkl", "pickle", "pt", "pth", "ckpt", "joblib", "pyc", "whl", "jar", "zip",
];

#[derive(Debug, Default, Serialize)]
pub(crate) struct ScanReport {
    #[serde(rename = "files")]
    pub file_count: usize,
    pub categories: BTreeMap<&'static str, CategoryMatches>,
    /// The hosts of the URLs in the files.
    pub hosts: BTreeSet<String>,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct CategoryMatches {
    pub count: usize,
    pub examples: Vec<ScanMatch>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ScanMatch {
    pub path: PathBuf,
    pub line: Option<usize>,
    pub text: String,
}

/// Scans `paths`, including ignored and hidden files, without following symlinks. Reported paths
/// are relative to `base`.
pub(crate) fn scan_paths(paths: &[PathBuf], base: &Path) -> Result<ScanReport> {
    let mut scanner = CodeScanner::new();
    for start in paths {
        ensure!(
            start.exists(),
            "{} does not exist; name the code to scan",
            start.display()
        );
        let walk = walkdir::WalkDir::new(start).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
            let entry = entry?;
            if entry.file_type().is_file() {
                scanner.scan_file(entry.path(), base);
            }
        }
    }
    Ok(scanner.report)
}

struct CodeScanner {
    category_patterns: Vec<(&'static str, Regex)>,
    url_pattern: Regex,
    report: ScanReport,
}

impl CodeScanner {
    fn new() -> Self {
        let compile =
            |pattern: &str| Regex::new(&format!("(?i-u){pattern}")).expect("the pattern is valid");
        Self {
            category_patterns: PATTERNS
                .map(|(name, pattern)| (name, compile(pattern)))
                .into(),
            url_pattern: compile(r"\b(?:https?|ftp)://(?:[^/\s@]*@)?([a-z0-9][a-z0-9.-]*[a-z0-9])"),
            report: ScanReport::default(),
        }
    }

    fn scan_file(&mut self, file: &Path, base: &Path) {
        let path = file.strip_prefix(base).unwrap_or(file);
        self.report.file_count += 1;
        let bytes = match files::read_bytes(file, MAX_FILE_BYTES) {
            Ok(bytes) => bytes.unwrap_or_default(),
            Err(error) => {
                let cause = error.root_cause().to_string();
                return self.report.add_match("not-read", path, None, &cause);
            }
        };
        if is_executable(path, &bytes) {
            let reason = "it can hold code that cannot be read as text";
            return self.report.add_match("binary", path, None, reason);
        }
        let content = encoding_rs::UTF_8.decode(&bytes).0;
        let is_binary =
            content.starts_with("%PDF-") || content.bytes().take(80).any(|byte| byte == 0);
        if !is_binary {
            self.scan_text(path, &content);
        }
    }

    fn scan_text(&mut self, path: &Path, content: &str) {
        for captures in self.url_pattern.captures_iter(content.as_bytes()) {
            let host = String::from_utf8_lossy(&captures[1]).to_lowercase();
            self.report.hosts.insert(host);
        }
        for (line, number) in content.lines().zip(1..) {
            for (category, pattern) in &self.category_patterns {
                if pattern.is_match(line.as_bytes()) {
                    self.report.add_match(category, path, Some(number), line);
                }
            }
        }
    }
}

fn is_executable(path: &Path, bytes: &[u8]) -> bool {
    let extension = path.extension().unwrap_or_default();
    EXECUTABLE_SIGNATURES
        .iter()
        .any(|signature| bytes.starts_with(signature))
        || EXECUTABLE_EXTENSIONS
            .iter()
            .any(|expected| extension.eq_ignore_ascii_case(expected))
}

impl ScanReport {
    fn add_match(&mut self, category: &'static str, path: &Path, line: Option<usize>, text: &str) {
        let category = self.categories.entry(category).or_default();
        category.count += 1;
        if category.examples.len() < MAX_EXAMPLES {
            let text = text::to_single_line(&text::truncate_with_ellipsis(text.trim(), 160));
            category.examples.push(ScanMatch {
                path: path.to_owned(),
                line,
                text,
            });
        }
    }
}

//! Audits a project for inconsistencies among its documents, locks, tasks and releases.
//!
//! The audit reads only the content of a clone, runs no project code and writes nothing.

mod baseline;
mod links;
mod releases;
mod setup;
mod tasks;

use std::collections::HashSet;
use std::sync::LazyLock;

use anyhow::Result;
use clap::ValueEnum;
use ignore::WalkBuilder;
use regex::Regex;
use serde::Serialize;

use crate::memory::tasks::{matches_file, normalize_pattern};
use crate::project::{Project, session_files};
use crate::util::time::{DateTime, Utc};
use crate::util::{files, text};
use baseline::AuditBaseline;

/// A larger document is assumed to be generated and is skipped.
const MAX_BYTES: u64 = 4 << 20;

/// Directories, at any depth, whose content is not written by the project.
const EXCLUDED_DIRECTORIES: [&str; 9] = [
    ".git",
    "data_lake",
    "fixtures",
    "node_modules",
    "replication_target",
    "scratch",
    "testdata",
    "third_party",
    "vendor",
];

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct AuditFinding {
    /// A stable name for this kind of fault.
    pub kind: &'static str,
    pub problem: String,
    pub fix: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum FindingKind {
    MissingFile,
    OutdatedSkill,
    IdleLock,
    DanglingLink,
    DanglingSection,
    StaleTask,
    FinishedInQueue,
    UnloggedVersion,
    NoWorkflow,
    Unreadable,
}

/// What the user excludes from the audit.
#[derive(Clone, Debug, Default)]
pub(crate) struct AuditExclusions {
    pub kinds: Vec<FindingKind>,
    /// Files, directories and globs, relative to the root.
    pub paths: Vec<String>,
    /// Reports the findings that predate the project's adoption too.
    pub includes_inherited: bool,
}

#[derive(Debug, Default)]
pub(crate) struct AuditReport {
    pub notes: Vec<String>,
    pub findings: Vec<AuditFinding>,
    /// The number of findings omitted because they predate the project's adoption.
    inherited_count: usize,
}

/// The project under audit.
struct AuditContext<'a> {
    project: &'a Project,
    /// The files that git does not ignore, relative to the root and sorted.
    files: Vec<String>,
    now: DateTime<Utc>,
    baseline: Option<&'a AuditBaseline<'a>>,
    /// Whether files are read from `baseline` instead of the work tree.
    reads_baseline: bool,
}

type AuditCheck = fn(&AuditContext, &mut AuditReport) -> Result<()>;

const CHECKS: [AuditCheck; 9] = [
    setup::check_missing_files,
    setup::check_corrupt_files,
    setup::check_skills,
    setup::check_locks,
    links::check_links,
    tasks::check_records,
    tasks::check_queue_file,
    releases::check_versions,
    releases::check_ci_workflow,
];

/// The checks of files that a repository has before it becomes a project.
const INHERITABLE_CHECKS: [AuditCheck; 3] = [
    links::check_links,
    releases::check_versions,
    releases::check_ci_workflow,
];

static LINE_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(":[0-9]+ ").expect("the pattern is valid"));

/// Runs all checks on `project`. A check that fails to run becomes a finding, and the others still
/// run.
pub(crate) fn audit_project(
    project: &Project,
    exclusions: &AuditExclusions,
    now: DateTime<Utc>,
) -> AuditReport {
    let mut audit = AuditReport::default();
    let mut exclusions = exclusions.clone();
    let config_findings = exclusions.extend_from_config(project);
    let baseline = if exclusions.includes_inherited {
        None
    } else {
        AuditBaseline::load(project).unwrap_or_else(|error| {
            audit.add_failure(&error);
            None
        })
    };
    let context = AuditContext {
        project,
        files: list_files(project, &exclusions.paths),
        now,
        baseline: baseline.as_ref(),
        reads_baseline: false,
    };
    for check in CHECKS {
        if let Err(error) = check(&context, &mut audit) {
            audit.add_failure(&error);
        }
    }
    let skipped: Vec<&str> = exclusions.kinds.iter().map(Into::into).collect();
    audit
        .findings
        .retain(|finding| !skipped.contains(&finding.kind));
    remove_inherited_findings(context, &mut audit);
    if audit.inherited_count > 0 {
        let count = text::format_count(audit.inherited_count, "finding");
        audit.notes.push(format!(
            "left out: {count} from before this repository became a project; see `vibe-hooks doctor --all`"
        ));
    }
    audit.findings.extend(config_findings);
    audit.findings.sort_by_key(|finding| finding.kind);
    audit
}

/// Audits the baseline of `context`, and removes from `audit` the findings that it had too.
fn remove_inherited_findings(mut context: AuditContext, audit: &mut AuditReport) {
    if context.baseline.is_none() || audit.findings.is_empty() {
        return;
    }
    context.reads_baseline = true;
    let mut files = std::mem::take(&mut context.files);
    files.retain(|file| context.has_path(file));
    context.files = files;
    let mut baseline_audit = AuditReport::default();
    for check in INHERITABLE_CHECKS {
        // A check that fails on the baseline suppresses no finding.
        let _ = check(&context, &mut baseline_audit);
    }
    let inherited_keys: HashSet<_> = baseline_audit
        .findings
        .iter()
        .map(AuditFinding::to_key)
        .collect();
    let inherited = audit
        .findings
        .extract_if(.., |finding| inherited_keys.contains(&finding.to_key()));
    audit.inherited_count += inherited.count();
}

impl AuditFinding {
    /// Returns a key that stays the same when lines move or another test is named as the example.
    fn to_key(&self) -> String {
        if self.kind == <&str>::from(FindingKind::NoWorkflow) {
            return self.kind.to_owned();
        }
        LINE_NUMBER.replace(&self.problem, " ").into_owned()
    }
}

impl AuditExclusions {
    /// Adds the project's `[audit]` settings. Returns a finding for each unknown kind in them.
    fn extend_from_config(&mut self, project: &Project) -> Vec<AuditFinding> {
        // An unreadable config is reported by the check of the config.
        let Ok(config) = project.get_config() else {
            return Vec::new();
        };
        self.paths.extend_from_slice(&config.audit.exclude);
        let mut findings = Vec::new();
        for name in &config.audit.skip {
            match FindingKind::from_str(&name.trim().replace('_', "-"), true) {
                Ok(kind) => self.kinds.push(kind),
                Err(_) => findings.push(AuditFinding {
                    kind: "config",
                    problem: format!("`audit.skip` names `{name}`, which is no kind of finding"),
                    fix: "correct or remove it; `vibe-hooks doctor --help` lists the kinds"
                        .to_owned(),
                }),
            }
        }
        findings
    }
}

fn list_files(project: &Project, excluded: &[String]) -> Vec<String> {
    let saved_sessions = project.root().join(session_files::SESSIONS_DIRECTORY);
    let is_included = move |entry: &ignore::DirEntry| {
        let is_directory = entry
            .file_type()
            .is_some_and(|file_type| file_type.is_dir());
        let is_excluded = || {
            EXCLUDED_DIRECTORIES
                .iter()
                .any(|name| entry.file_name() == *name)
                || entry.path() == saved_sessions
                || entry.path().join(".git").exists()
        };
        !(is_directory && is_excluded())
    };
    let walk = WalkBuilder::new(project.root())
        .hidden(false)
        .ignore(false)
        .require_git(project.checkout().is_some())
        .filter_entry(is_included)
        .build();
    let excluded: Vec<_> = excluded
        .iter()
        .map(|pattern| normalize_pattern(pattern))
        .collect();
    let mut files: Vec<_> = walk
        .flatten()
        .filter(|entry| {
            entry
                .file_type()
                .is_some_and(|file_type| file_type.is_file())
        })
        .filter_map(|entry| project.to_relative_path(entry.path()))
        .filter(|file| !excluded.iter().any(|pattern| matches_file(pattern, file)))
        .collect();
    files.sort_unstable();
    files
}

impl AuditContext<'_> {
    fn has_path(&self, path: &str) -> bool {
        match self.get_active_baseline() {
            Some(baseline_tree) => {
                baseline_tree.contains_path(&baseline::to_checkout_path(self.project, path))
            }
            None => self.project.root().join(path).exists(),
        }
    }

    /// Returns the baseline if that is what this audit reads.
    fn get_active_baseline(&self) -> Option<&AuditBaseline<'_>> {
        if self.reads_baseline {
            self.baseline
        } else {
            None
        }
    }

    /// Returns the file whose path equals `path`, ignoring case.
    fn find_file_ignoring_case(&self, path: &str) -> Option<&str> {
        let mut files = self.files.iter().map(String::as_str);
        files.find(|file| file.eq_ignore_ascii_case(path))
    }

    fn read_file(&self, path: &str) -> Result<String> {
        if let Some(baseline_tree) = self.get_active_baseline()
            && let Some(text) =
                baseline_tree.read_if_changed(&baseline::to_checkout_path(self.project, path))
        {
            return Ok(text);
        }
        let text = files::read_text(&self.project.root().join(path), MAX_BYTES)?;
        Ok(text.unwrap_or_default())
    }
}

impl AuditReport {
    /// Reports that a check could not run because of `error`.
    fn add_failure(&mut self, error: &anyhow::Error) {
        self.add_finding(FindingKind::Unreadable, format!("{error:#}"), "repair that");
    }

    fn add_finding(
        &mut self,
        kind: FindingKind,
        problem: impl Into<String>,
        fix: impl Into<String>,
    ) {
        self.findings.push(AuditFinding {
            kind: kind.into(),
            problem: problem.into(),
            fix: fix.into(),
        });
    }
}

/// Maps a byte offset in a text to its line number.
struct LineIndex(Vec<usize>);

impl LineIndex {
    fn from_text(text: &str) -> Self {
        Self(memchr::memchr_iter(b'\n', text.as_bytes()).collect())
    }

    fn get_line_number(&self, offset: usize) -> usize {
        self.0.partition_point(|end| *end < offset) + 1
    }
}

//! Static analysis of the effects of a shell command.
//!
//! The command is parsed (`syntax`) and then simulated (`simulator`) on an overlay of the file
//! system that records the changes made so far (`overlay`). The behavior of each program is in one
//! table (`simulator::programs`). A change is reported only if it is evident from the command. Any
//! other effect makes the command count as not read-only, which enables change detection for it.

mod content;
mod deletion;
pub(crate) mod hazards;
mod hook_disabling;
mod invocation;
mod limits;
mod lookups;
pub(crate) mod options;
mod overlay;
mod pattern;
pub(crate) mod scratch;
mod side_effects;
mod simulator;
mod syntax;
mod trace;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub(crate) use content::{GitSource, LazyContent};
pub(crate) use hazards::{Discard, Hazard};
pub(crate) use invocation::COMMIT_VALUE_OPTIONS;
pub(crate) use invocation::{GitCall, Invocation};
pub use limits::AnalysisLimit;
pub(crate) use simulator::{BulkAction, BulkOperation};
pub(crate) use trace::{TraceStep, may_run_git};

use crate::claude::ShellDialect;
use simulator::ShellSimulator;

/// The placeholder for a part of an argument or path that is only known at run time.
pub const UNKNOWN: char = char::REPLACEMENT_CHARACTER;

/// In a trace, the output of `git branch --show-current` after the command has switched branches.
pub(crate) const CURRENT_BRANCH: &str = "\u{fffd}HEAD";

/// The environment in which a command starts.
#[derive(Clone, Copy)]
pub struct ShellEnvironment<'a> {
    pub cwd: &'a Path,
    pub user_home: Option<&'a Path>,
    /// Looks up a variable that the command does not set itself.
    pub get_variable: fn(&str) -> Option<String>,
}

pub struct ShellAnalysis {
    pub changes: Vec<PathChange>,
    pub invocations: Vec<Invocation>,
    /// The hazards that do not depend on the project. [`ShellAnalysis::find_hazards`] adds the
    /// others.
    hazards: Vec<Hazard>,
    /// The directories whose entire content is deleted.
    wiped_directories: Vec<PathBuf>,
    deletions: Vec<Deletion>,
    /// The uncommitted work that git commands destroy.
    pub discards: Vec<Discard>,
    /// The paths whose only change is that `git stash` takes their uncommitted content.
    pub stashed_paths: BTreeSet<PathBuf>,
    /// The command may write a path that `changes` does not list.
    has_unlisted_writes: bool,
    /// The absolute paths of the programs that are started by path.
    program_paths: Vec<PathBuf>,
    /// Empty unless a trace was requested.
    steps: Vec<TraceStep>,
    /// A process may still run after the command returns, as with `x &`, `setsid` or `disown`.
    pub leaves_process_running: bool,
    /// Every part of the command is known to write nothing, except for calls of the vibe-hooks CLI.
    pub is_read_only: bool,
    /// The limit that ended the analysis early. The results up to that point remain valid.
    pub exceeded_limit: Option<AnalysisLimit>,
}

/// One effect on one path. A move is a removal and a write.
pub struct PathChange {
    /// Absolute, with symlinks resolved as far as the program follows them.
    pub path: PathBuf,
    pub effect: PathEffect,
}

pub enum PathEffect {
    /// The file is created or replaced with this content.
    Write(LazyContent),
    /// The path becomes a symlink to this target.
    Link(PathBuf),
    /// The mode or owner is set.
    Attributes {
        is_same_mode: bool,
    },
    Remove,
    CreateDirectory,
    /// The directory is removed recursively.
    RemoveDirectory,
}

/// A file or directory that is removed without a copy being kept.
#[derive(PartialEq, Eq, Hash)]
struct Deletion {
    path: PathBuf,
    /// The number of programs that the command has started up to the removal.
    invocation_count: usize,
    /// `false` for `git worktree remove` without `--force`, which fails if there are uncommitted
    /// changes but deletes ignored files.
    is_forced: bool,
}

pub fn analyze_command(
    dialect: ShellDialect,
    command: &str,
    environment: ShellEnvironment,
) -> ShellAnalysis {
    ShellSimulator::new(environment, false).into_analysis(dialect, command)
}

impl PathChange {
    /// Returns `true` if the path is known to stay unchanged, as when a substitution matches
    /// nothing.
    pub(crate) fn is_no_op(&self) -> bool {
        match &self.effect {
            PathEffect::Write(content) => content.get_exact_text().is_some_and(|text| {
                content::read_text_file(&self.path, &Default::default())
                    .is_some_and(|current_text| current_text == text)
            }),
            PathEffect::Attributes { is_same_mode } => *is_same_mode,
            _ => false,
        }
    }
}

/// Returns the steps of `command` when a user whose home directory is `user_home` runs it in `cwd`.
pub(crate) fn trace_command(
    dialect: ShellDialect,
    command: &str,
    cwd: &Path,
    user_home: Option<&Path>,
) -> Vec<TraceStep> {
    let environment = ShellEnvironment {
        cwd,
        user_home,
        get_variable: |_| None,
    };
    ShellSimulator::new(environment, true)
        .into_analysis(dialect, command)
        .steps
}

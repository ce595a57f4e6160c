//! Finds the pushes in a shell command.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::PendingPush;
use super::preceding_steps::{self, PrecedingSteps};
use super::unknown_content::{self, PrecedingWrite};
use crate::claude::ShellDialect;
use crate::git::Checkout;
use crate::git::outgoing::{GitSettings, PushDestination, PushOptions};
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::{self, CURRENT_BRANCH, GitCall, Invocation, TraceStep, UNKNOWN};
use crate::util::paths;

/// An alias cannot shadow a built-in git command, so these need no config lookup.
const BUILT_IN_SUBCOMMANDS: &[&str] = &[
    "add",
    "am",
    "apply",
    "archive",
    "bisect",
    "blame",
    "branch",
    "cat-file",
    "check-ignore",
    "checkout",
    "cherry-pick",
    "clean",
    "clone",
    "commit",
    "config",
    "describe",
    "diff",
    "diff-tree",
    "fetch",
    "for-each-ref",
    "format-patch",
    "fsck",
    "gc",
    "grep",
    "help",
    "init",
    "log",
    "ls-files",
    "ls-remote",
    "ls-tree",
    "merge",
    "merge-base",
    "mv",
    "notes",
    "pull",
    "push",
    "rebase",
    "reflog",
    "remote",
    "reset",
    "restore",
    "rev-list",
    "rev-parse",
    "revert",
    "rm",
    "shortlog",
    "show",
    "show-ref",
    "stage",
    "stash",
    "status",
    "submodule",
    "switch",
    "symbolic-ref",
    "tag",
    "update-ref",
    "version",
    "worktree",
];
const MAX_ALIAS_DEPTH: usize = 5;

/// The options that take a value, for each relevant command.
const PUSH_VALUE_OPTIONS: &[&str] = &[
    "-o",
    "--push-option",
    "--repo",
    "--receive-pack",
    "--exec",
    "--recurse-submodules",
];
const GH_VALUE_OPTIONS: &[&str] = &[
    "-R",
    "-B",
    "-H",
    "-t",
    "-b",
    "-F",
    "-a",
    "-l",
    "-m",
    "-p",
    "-r",
    "-T",
    "--repo",
    "--base",
    "--head",
    "--title",
    "--body",
    "--body-file",
    "--assignee",
    "--label",
    "--milestone",
    "--project",
    "--reviewer",
    "--template",
    "--recover",
    "-s",
    "--source",
];

/// What a shell command does with git.
#[derive(Default)]
pub struct GitActivity {
    /// The pushes and pull requests, in order.
    pub pushes: Vec<PendingPush>,
    /// The directories in which `git commit` runs.
    pub commit_directories: BTreeSet<PathBuf>,
}

/// Finds the pushes and commits of `command` when a user with the home directory `user_home` runs
/// it in `cwd`.
pub fn find_git_activity(
    dialect: ShellDialect,
    command: &str,
    cwd: &Path,
    user_home: Option<&Path>,
) -> GitActivity {
    if !shell::may_run_git(command) {
        return GitActivity::default();
    }
    let mut finder = PushFinder {
        command,
        cwd,
        user_home,
        script: None,
        writes: Vec::new(),
        preceding_steps: HashMap::new(),
        activity: GitActivity::default(),
    };
    let steps = shell::trace_command(dialect, command, cwd, user_home);
    finder.visit_steps(steps, &[], 0);
    finder.activity
}

struct PushFinder<'a> {
    command: &'a str,
    cwd: &'a Path,
    user_home: Option<&'a Path>,
    /// The script that contains the invocation being visited.
    script: Option<String>,
    /// The writes of the steps so far.
    writes: Vec<PrecedingWrite>,
    /// The preceding steps, by work tree root.
    preceding_steps: HashMap<PathBuf, PrecedingSteps>,
    activity: GitActivity,
}

impl PushFinder<'_> {
    /// Visits `steps`. Inside an alias, `alias_depth` is positive and git inherits `overrides`.
    fn visit_steps(&mut self, steps: Vec<TraceStep>, overrides: &[String], alias_depth: usize) {
        for step in steps {
            match step {
                TraceStep::Write(file) => self.writes.push(PrecedingWrite::File(file)),
                TraceStep::UnknownWrite { program, script } => {
                    self.writes
                        .push(PrecedingWrite::AnyFile { program, script });
                }
                TraceStep::UnknownCommits { script, directory } => {
                    let directory = directory.as_deref().unwrap_or(self.cwd);
                    self.get_preceding_steps_mut(directory)
                        .record_unknown_commits(&script);
                }
                TraceStep::Run { invocation, script } => {
                    if alias_depth == 0 {
                        self.script = script;
                    }
                    self.visit_invocation(&invocation, overrides, alias_depth);
                }
            }
        }
    }

    fn visit_invocation(&mut self, invocation: &Invocation, overrides: &[String], depth: usize) {
        let directory = invocation.directory.as_deref().unwrap_or(self.cwd);
        if invocation.program == "gh" {
            self.visit_gh(&invocation.args, directory);
        } else if let Some(git) = invocation.parse_git_call() {
            let pairs = git.options.windows(2).filter(|pair| pair[0] == "-c");
            let mut overrides = overrides.to_vec();
            overrides.extend(pairs.map(|pair| pair[1].clone()));
            self.visit_git(&git, overrides, depth);
        } else if let Some(tool) = unknown_content::find_committing_tool(invocation) {
            self.get_preceding_steps_mut(directory)
                .record_unknown_commits(&tool);
        }
    }

    fn visit_git(&mut self, git: &GitCall, overrides: Vec<String>, alias_depth: usize) {
        let directory = git.directory.as_deref().unwrap_or(self.cwd);
        let name = format!("git {}", git.subcommand);
        if unknown_content::creates_unknown_commits(git) {
            self.get_preceding_steps_mut(directory)
                .record_unknown_commits(&name);
        } else if unknown_content::stages_unknown_content(git) {
            self.get_preceding_steps_mut(directory)
                .unknown_stager
                .get_or_insert(name);
        } else if unknown_content::writes_unknown_content(git) {
            self.writes.push(PrecedingWrite::AnyFile {
                program: name,
                script: self.script.clone(),
            });
        }
        match git.subcommand {
            "push" => {
                let args = ParsedOptions::parse(git.args, PUSH_VALUE_OPTIONS);
                if !args.has_any(&["-h", "--help"]) {
                    let destination = PushDestination::Push(parse_push_options(&args));
                    let is_dry_run = args.has_any(&["-n", "--dry-run"]);
                    for submodule in list_pushed_submodules(directory, &args, &overrides) {
                        let destination = PushDestination::Push(PushOptions::default());
                        self.add_push(&submodule, destination, is_dry_run, Vec::new());
                    }
                    self.add_push(directory, destination, is_dry_run, overrides);
                }
            }
            "subtree" => {
                if let Some(options) = parse_subtree_push(git.args) {
                    self.add_push(directory, PushDestination::Push(options), false, overrides);
                }
            }
            subcommand if preceding_steps::SUBCOMMANDS.contains(&subcommand) => {
                if subcommand == "commit" {
                    self.activity
                        .commit_directories
                        .insert(directory.to_owned());
                }
                let preceding_steps = self
                    .preceding_steps
                    .entry(find_root(directory))
                    .or_default();
                preceding_steps.apply_git_call(git, directory, self.command, &self.writes);
            }
            subcommand
                if alias_depth < MAX_ALIAS_DEPTH && !BUILT_IN_SUBCOMMANDS.contains(&subcommand) =>
            {
                if let Some(line) = expand_alias(subcommand, git.args, directory, &overrides) {
                    let steps =
                        shell::trace_command(ShellDialect::Bash, &line, directory, self.user_home);
                    self.visit_steps(steps, &overrides, alias_depth + 1);
                }
            }
            _ => {}
        }
    }

    fn visit_gh(&mut self, args: &[String], directory: &Path) {
        let args = ParsedOptions::parse(args, GH_VALUE_OPTIONS);
        let get_known_value = |names: &[&str]| {
            let value = args
                .get_value(names)
                .filter(|value| !value.contains(UNKNOWN));
            value.map(|value| value.trim_start_matches('=').to_owned())
        };
        let destination = match args.operands[..] {
            _ if args.has_any(&["-h", "--help"]) => return,
            ["pr", "create" | "new", ..] => PushDestination::PullRequest {
                base: get_known_value(&["-B", "--base"]),
                head: get_known_value(&["-H", "--head"]),
            },
            ["repo", "create" | "new", ..] if args.has_any(&["--push"]) => {
                PushDestination::Push(PushOptions {
                    remote: Some("the new repository".to_owned()),
                    refspecs: vec!["HEAD".to_owned()],
                    ..PushOptions::default()
                })
            }
            _ => return,
        };
        let source_directory = get_known_value(&["-s", "--source"])
            .map_or(directory.to_owned(), |source| directory.join(source));
        // The `--dry-run` of a pull request may still push the branch.
        self.add_push(&source_directory, destination, false, Vec::new());
    }

    fn add_push(
        &mut self,
        directory: &Path,
        destination: PushDestination,
        is_dry_run: bool,
        overrides: Vec<String>,
    ) {
        let push = PendingPush {
            directory: directory.to_owned(),
            destination,
            is_dry_run,
            script: self.script.clone(),
            config_overrides: overrides,
            preceding_steps: self.get_preceding_steps_mut(directory).clone(),
        };
        if !self.activity.pushes.contains(&push) {
            self.activity.pushes.push(push);
        }
    }

    fn get_preceding_steps_mut(&mut self, directory: &Path) -> &mut PrecedingSteps {
        self.preceding_steps
            .entry(find_root(directory))
            .or_default()
    }
}

/// Returns the root of the work tree that contains `directory`, or else `directory` itself.
fn find_root(directory: &Path) -> PathBuf {
    let directory = paths::resolve_path(directory);
    Checkout::find_containing(&directory).map_or(directory, |checkout| checkout.root)
}

/// Returns the work trees of the submodules that `git push` with `args` pushes first.
fn list_pushed_submodules(
    directory: &Path,
    args: &ParsedOptions,
    overrides: &[String],
) -> Vec<PathBuf> {
    let Some(checkout) = Checkout::from_root(&find_root(directory)) else {
        return Vec::new();
    };
    if !checkout.root.join(".gitmodules").exists() || args.has_any(&["--no-recurse-submodules"]) {
        return Vec::new();
    }
    let Ok(settings) = GitSettings::load(&checkout, overrides) else {
        return Vec::new();
    };
    let mode = args.get_value(&["--recurse-submodules"]);
    let is_recursive = match mode.or(settings.get_value("push.recursesubmodules")) {
        Some(mode) => matches!(mode, "on-demand" | "only"),
        None => settings.is_enabled("submodule.recurse"),
    };
    if !is_recursive {
        return Vec::new();
    }
    checkout.list_submodule_directories()
}

/// Parses the arguments of `git subtree`. Returns `None` unless its action is `push`.
fn parse_subtree_push(args: &[String]) -> Option<PushOptions> {
    let options = ParsedOptions::parse(
        args,
        &[
            "-P",
            "--prefix",
            "-m",
            "--message",
            "-b",
            "--branch",
            "--annotate",
            "--onto",
        ],
    );
    let ["push", remote, refspec] = options.operands[..] else {
        return None;
    };
    let (source, target) = refspec.split_once(':').unwrap_or(("HEAD", refspec));
    let prefix = options.get_value(&["-P", "--prefix"])?;
    let is_known = !prefix.contains(UNKNOWN);
    Some(PushOptions {
        remote: Some(remote.replace(UNKNOWN, "…")),
        refspecs: vec![format!("{source}:{target}")],
        subtree: is_known.then(|| prefix.trim_end_matches('/').to_owned()),
        ..PushOptions::default()
    })
}

/// Returns the command line that the alias `name` expands to.
fn expand_alias(
    name: &str,
    args: &[String],
    directory: &Path,
    overrides: &[String],
) -> Option<String> {
    let settings = GitSettings::load(&Checkout::find_containing(directory)?, overrides).ok()?;
    let args = shlex::try_join(args.iter().map(String::as_str)).ok()?;
    let alias = settings.get_value(&format!("alias.{name}"))?;
    Some(match alias.strip_prefix('!') {
        Some(line) => format!("{line} {args}"),
        None => format!("git {alias} {args}"),
    })
}

fn parse_push_options(args: &ParsedOptions) -> PushOptions {
    let remote = args
        .operands
        .first()
        .copied()
        .or(args.get_value(&["--repo"]));
    let mut operands = args.operands.iter().skip(1);
    let mut refspecs = Vec::new();
    while let Some(&refspec) = operands.next() {
        let tag = (refspec == "tag").then(|| operands.next()).flatten();
        let refspec = refspec.replace(CURRENT_BRANCH, "HEAD");
        refspecs.push(tag.map_or(refspec, |name| format!("refs/tags/{name}")));
    }
    PushOptions {
        remote: remote
            .filter(|name| !name.contains(UNKNOWN))
            .map(str::to_owned),
        refspecs,
        pushes_all_branches: args.has_any(&["--all", "--branches"]),
        pushes_all_tags: args.has_any(&["--tags"]),
        is_mirror: args.has_any(&["--mirror"]),
        is_delete: args.has_any(&["-d", "--delete"]),
        follow_tags: args
            .has_any(&["--follow-tags", "--no-follow-tags"])
            .then(|| args.has_any(&["--follow-tags"])),
        subtree: None,
    }
}

//! Programs that copy, move and link.

use std::path::{Path, PathBuf};

use super::files::create_directory;
use super::{join_path, sed};
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::overlay::{self, PathKind};
use crate::guard::shell::pattern;
use crate::guard::shell::simulator::{ShellSimulator, SimulatedOutcome};
use crate::guard::shell::{Invocation, PathEffect, UNKNOWN};
use crate::util::glob::ShellGlob;

/// The options for copying or moving one source to its destination.
#[derive(Clone, Copy, Default)]
struct TransferOptions<'a> {
    is_move: bool,
    is_recursive: bool,
    should_keep_existing: bool,
    /// The names and relative paths that a recursive copy excludes.
    exclude_patterns: &'a [ShellGlob],
}

pub(super) fn simulate_copy(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let program = call.program.as_str();

    let options = ParsedOptions::parse(&call.args, get_value_options(program));
    shell.mark_possible_write();
    if program == "install" && options.has_any(&["-d", "--directory"]) {
        for name in &options.operands {
            create_directory(shell, name);
        }
        return SimulatedOutcome::from_status(None);
    }
    let (destination, sources, is_directory) = match (
        options.get_value(&["-t", "--target-directory"]),
        &options.operands[..],
    ) {
        (Some(directory), sources) => (directory, sources, true),
        (None, sources @ [_]) if program == "ln" => (".", sources, true),
        (None, [sources @ .., last]) if !is_remote(last) => {
            let is_link = || {
                shell
                    .resolve_entry(last)
                    .is_some_and(|path| path.is_symlink())
            };
            let is_exact_target = program == "ditto"
                || options.has_any(&["-T", "--no-target-directory"])
                || (program == "ln"
                    && options.has_any(&["-n", "-h", "--no-dereference"])
                    && is_link());
            let is_implied_directory =
                || last.ends_with('/') && !sources.iter().any(|source| shell.is_directory(source));
            let is_directory =
                sources.len() > 1 || shell.is_directory(last) || is_implied_directory();
            (*last, sources, is_directory && !is_exact_target)
        }
        _ => return SimulatedOutcome::from_status(None),
    };
    let transfer = TransferOptions {
        is_move: program == "mv",
        is_recursive: matches!(program, "mv" | "ditto")
            || options.has_any(&["-r", "-R", "-a", "--recursive", "--archive"]),
        should_keep_existing: program != "ln" && options.has_any(&["-n", "--no-clobber"]),
        exclude_patterns: &[],
    };
    for source in sources {
        let name = if options.has_any(&["--parents"]) {
            source
        } else {
            overlay::get_file_name(source)
        };
        let target = if is_directory {
            join_path(destination, name)
        } else {
            destination.to_owned()
        };
        match program {
            "ln" => create_link(
                shell,
                source,
                &target,
                options.has_any(&["-s", "--symbolic"]),
            ),
            _ => transfer.transfer_path(shell, source, &target),
        }
    }
    SimulatedOutcome::from_status(None)
}

/// Returns the options of `program` that take a value.
fn get_value_options(program: &str) -> &'static [&'static str] {
    match program {
        "install" => &[
            "-t",
            "--target-directory",
            "-S",
            "--suffix",
            "-m",
            "--mode",
            "-o",
            "--owner",
            "-g",
            "--group",
        ],
        "scp" => &["-i", "-P", "-o", "-F", "-J"],
        _ => &["-t", "--target-directory", "-S", "--suffix"],
    }
}

pub(super) fn simulate_rsync(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    const VALUE_OPTIONS: &[&str] = &[
        "-e",
        "--rsh",
        "--exclude",
        "--include",
        "-f",
        "--filter",
        "--exclude-from",
        "--files-from",
    ];
    let options = ParsedOptions::parse(&call.args, VALUE_OPTIONS);
    shell.mark_possible_write();
    let is_filtered = options.has_any(&[
        "--include",
        "-f",
        "--filter",
        "--exclude-from",
        "--files-from",
        "--existing",
    ]);
    let patterns = options.get_values(&["--exclude"]).into_iter();
    let excluded =
        patterns.map(|pattern| pattern::parse_wildcard(pattern.trim_matches('/'), &shell.budget));
    let (Some(excluded), [sources @ .., destination]) =
        (excluded.collect::<Option<Vec<_>>>(), &options.operands[..])
    else {
        return SimulatedOutcome::default();
    };
    if is_filtered || options.has_any(&["-n", "--dry-run", "--list-only"]) || is_remote(destination)
    {
        return SimulatedOutcome::default();
    }
    let transfer = TransferOptions {
        is_move: options.has_any(&["--remove-source-files"]) && excluded.is_empty(),
        is_recursive: options.has_any(&["-a", "--archive", "-r", "--recursive"]),
        should_keep_existing: options.has_any(&["--ignore-existing"]),
        exclude_patterns: &excluded,
    };
    let should_delete = call.args.iter().any(|arg| arg.starts_with("--del"));
    for source in sources {
        let should_append_name = !source.ends_with('/')
            && (destination.ends_with('/')
                || shell.is_directory(destination)
                || shell.is_directory(source));
        let target = if options.has_any(&["-R", "--relative"]) {
            join_path(destination, source.trim_start_matches('/'))
        } else if should_append_name {
            join_path(destination, overlay::get_file_name(source))
        } else {
            (*destination).to_owned()
        };
        if should_delete && sources.len() == 1 && shell.is_directory(source) {
            transfer.remove_extraneous_files(shell, source, &target);
        }
        transfer.transfer_path(shell, source, &target);
    }
    SimulatedOutcome::default()
}

/// Simulates both programs named `rename`: `rename s/a/b/ FILES` and `rename a b FILES`.
pub(super) fn simulate_rename(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let options = ParsedOptions::parse(&call.args, &[]);
    shell.mark_possible_write();
    let operands = if options.has_any(&["-n", "--no-act", "--nono"]) {
        &[][..]
    } else {
        &options.operands
    };
    let get_new_name = |name: &str| match operands {
        [script, ..] if sed::is_substitution(script) => {
            sed::apply_substitution(shell, script, name)
        }
        [from, to, ..] => Some(name.replacen(from, to, 1)),
        _ => None,
    };
    let skip_count = if operands
        .first()
        .is_some_and(|operand| sed::is_substitution(operand))
    {
        1
    } else {
        2
    };
    let names = operands.iter().skip(skip_count);
    let pairs: Vec<_> = names
        .filter_map(|name| Some((*name, get_new_name(name)?)))
        .collect();
    let transfer = TransferOptions {
        is_move: true,
        is_recursive: true,
        ..TransferOptions::default()
    };
    for (from, to) in &pairs {
        transfer.transfer_path(shell, from, to);
    }
    SimulatedOutcome::default()
}

fn is_remote(name: &str) -> bool {
    name.split_once(':')
        .is_some_and(|(host, _)| host.len() > 1 && !host.contains('/'))
}

fn create_link(shell: &mut ShellSimulator, source: &str, name: &str, is_symbolic: bool) {
    let Some(path) = shell.resolve_entry(name) else {
        return;
    };
    let effect = match path.parent() {
        Some(directory) if is_symbolic => PathEffect::Link(directory.join(source)),
        _ => PathEffect::Write(shell.read_file(source)),
    };
    shell.record_change(path, effect);
}

impl TransferOptions<'_> {
    fn transfer_path(self, shell: &mut ShellSimulator, source: &str, target: &str) {
        let from = if self.is_move {
            shell.resolve_entry(source)
        } else {
            shell.resolve_path(source)
        };
        let from = if is_remote(source) { None } else { from };
        let kind = from.as_ref().map(|path| shell.file_system.get_kind(path));
        let is_unmatched_glob = kind == Some(PathKind::Missing) && pattern::has_wildcard(source);
        if source == target
            || is_unmatched_glob
            || (kind == Some(PathKind::Directory) && !self.is_recursive)
        {
            return;
        }
        if kind == Some(PathKind::Directory)
            && let Some(from) = &from
        {
            if let Some(to) = shell.resolve_path(target) {
                self.copy_tree(shell, from, to);
            }
        } else if !self.should_keep_existing
            || shell.get_path_kind(target) == Some(PathKind::Missing)
        {
            let content = shell.read_file(source);
            shell.write_file(target, content);
        } else {
            return;
        }
        if self.is_move
            && let Some(from) = from
        {
            shell.remove_path(from);
        }
    }

    fn copy_tree(self, shell: &mut ShellSimulator, from: &Path, to: PathBuf) {
        let tree = shell.file_system.list_tree(from);
        // A directory that a previous part of the command created is not on disk, so it cannot be
        // listed.
        let unlisted = (!from.exists()).then(|| (UNKNOWN.to_string(), PathKind::File));
        if shell.file_system.get_kind(&to) == PathKind::Missing {
            shell.record_change(to.clone(), PathEffect::CreateDirectory);
        }
        for (path, kind) in tree.into_iter().chain(unlisted) {
            let target = to.join(&path);
            let should_skip = self.should_keep_existing
                && shell.file_system.get_kind(&target) != PathKind::Missing;
            if kind != PathKind::Directory && !should_skip && !self.is_excluded(&path) {
                let content = shell.file_system.get_content(&from.join(&path));
                shell.write_path(target, content);
            }
        }
    }

    fn remove_extraneous_files(self, shell: &mut ShellSimulator, source: &str, target: &str) {
        let Some((from, to)) = shell.resolve_path(source).zip(shell.resolve_path(target)) else {
            return;
        };
        for (path, kind) in shell.file_system.list_tree(&to) {
            let is_extra = from.exists() && !from.join(&path).exists() && !self.is_excluded(&path);
            if is_extra && (kind != PathKind::Directory || self.exclude_patterns.is_empty()) {
                shell.remove_path(to.join(path));
            }
        }
    }

    fn is_excluded(self, path: &str) -> bool {
        let directories = path.match_indices('/').map(|(offset, _)| &path[..offset]);
        let mut parts = path.split('/').chain(directories).chain([path]);
        parts.any(|part| {
            self.exclude_patterns
                .iter()
                .any(|pattern| pattern.is_match(part))
        })
    }
}

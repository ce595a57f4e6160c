//! Programs that create, remove or overwrite the files and directories in their arguments.

use std::path::Path;

use super::{join_path, report_device_write};
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::overlay::{self, PathKind};
use crate::guard::shell::simulator::{ShellSimulator, SimulatedOutcome};
use crate::guard::shell::{Invocation, LazyContent, PathEffect, UNKNOWN, pattern};

pub(super) fn simulate_rm(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let options = ParsedOptions::parse(&call.args, &[]);
    let is_rm = matches!(call.program.as_str(), "rm" | "unlink");
    let is_recursive = !is_rm || options.has_any(&["-r", "-R", "--recursive"]);
    shell.mark_possible_write();
    if is_recursive {
        let globbed_directories = std::mem::take(&mut shell.globbed_directories);
        let directories: Vec<_> = globbed_directories
            .iter()
            .filter_map(|directory| shell.resolve_path(directory))
            .collect();
        shell.wiped_directories.extend(directories);
    }
    for name in &options.operands {
        let Some(path) = shell.resolve_entry(name) else {
            continue;
        };
        let is_optional = options.has_any(&["-f", "--force"]) || pattern::has_wildcard(name);
        match shell.file_system.get_kind(&path) {
            PathKind::Missing if is_optional && !name.contains(UNKNOWN) => {}
            PathKind::Directory if !is_recursive => {}
            PathKind::Directory => {
                shell.wiped_directories.push(path.clone());
                shell.delete_path(path);
            }
            _ => shell.delete_path(path),
        }
    }
    SimulatedOutcome::from_status(None)
}

pub(super) fn simulate_rmdir(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    shell.mark_possible_write();
    for name in ParsedOptions::parse(&call.args, &[]).operands {
        if let Some(path) = shell
            .resolve_entry(name)
            .filter(|path| overlay::is_empty_directory(path))
        {
            shell.remove_path(path);
        }
    }
    SimulatedOutcome::from_status(None)
}

pub(super) fn simulate_mkdir(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let names = ParsedOptions::parse(&call.args, &["-m", "--mode"]).operands;
    shell.mark_possible_write();
    for name in &names {
        create_directory(shell, name);
    }
    SimulatedOutcome::from_status(None)
}

pub(super) fn create_directory(shell: &mut ShellSimulator, name: &str) {
    let Some(path) = shell.resolve_path(name) else {
        return;
    };
    let is_missing = |directory: &&Path| shell.file_system.get_kind(directory) == PathKind::Missing;
    let missing_directories: Vec<_> = path.ancestors().take_while(is_missing).take(32).collect();
    for directory in missing_directories.into_iter().rev() {
        shell.record_change(directory.to_owned(), PathEffect::CreateDirectory);
    }
}

/// Prints a synthetic name, so that content can be tracked through the temporary file.
pub(super) fn simulate_mktemp(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let options = ParsedOptions::parse(&call.args, &["-p", "--suffix"]);
    shell.mark_possible_write();
    let template = if options.has_any(&["-t", "--tmpdir"]) {
        None
    } else {
        options.operands.first()
    };
    let directory = options
        .get_value(&["-p"])
        .or(template.map(|template| template.trim_end_matches(|character| character != '/')));
    let name = join_path(
        directory.unwrap_or("/tmp"),
        &format!("tmp.{}", shell.invocations.len()),
    );
    if options.has_any(&["-d", "--directory"]) {
        create_directory(shell, &name);
    } else if directory.is_some() && !options.has_any(&["-u", "--dry-run"]) {
        shell.write_file(&name, LazyContent::from_text(""));
    }
    SimulatedOutcome::from_output(LazyContent::from_text(name + "\n"))
}

/// Timestamps are ignored, so only the creation of a file is a change.
pub(super) fn simulate_touch(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let options = ParsedOptions::parse(&call.args, &["-r", "--reference", "-d", "--date", "-t"]);
    shell.mark_possible_write();
    if options.has_any(&["-c", "--no-create"]) {
        return SimulatedOutcome::from_status(None);
    }
    for name in &options.operands {
        if matches!(shell.get_path_kind(name), Some(PathKind::Missing) | None) {
            shell.write_file(name, LazyContent::from_text(""));
        }
    }
    SimulatedOutcome::from_status(None)
}

pub(super) fn simulate_chmod(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let options = ParsedOptions::parse(&call.args, &["--reference"]);
    let is_mode =
        |arg: &&String| arg.len() > 1 && arg.chars().all(|character| "-rwxX".contains(character));
    let dash_mode = call
        .args
        .iter()
        .find(|arg| is_mode(arg) && arg.starts_with('-') && *arg != "--");
    let (mode, names) = match (dash_mode, options.operands.split_first()) {
        (Some(mode), _) => (mode.as_str(), &options.operands[..]),
        (_, Some((mode, names))) if !options.has_any(&["--reference"]) => (*mode, names),
        _ => ("", &options.operands[..]),
    };
    shell.mark_possible_write();
    for name in names {
        let Some(root) = shell.resolve_path(name) else {
            continue;
        };
        let mut paths = vec![root.clone()];
        if options.has_any(&["-R", "--recursive"]) {
            let tree = shell
                .file_system
                .list_tree(&root)
                .into_iter()
                .filter(|entry| entry.1 == PathKind::File);
            paths.extend(tree.map(|(path, _)| root.join(path)));
        }
        for path in paths {
            let is_same_mode = call.program != "chmod" || is_mode_unchanged(&path, mode);
            shell.record_change(path, PathEffect::Attributes { is_same_mode });
        }
    }
    SimulatedOutcome::from_status(None)
}

/// Returns `true` if `path` already has the permissions that `chmod mode` would set.
#[cfg(unix)]
fn is_mode_unchanged(path: &Path, mode: &str) -> bool {
    use std::os::unix::fs::PermissionsExt;
    let Ok(old_mode) = path
        .metadata()
        .map(|metadata| metadata.permissions().mode() & 0o777)
    else {
        return false;
    };
    let apply_clause = |bits: u32, clause: &str| {
        let (classes, rest) = clause.split_at(clause.find(['+', '-', '='])?);
        let build_mask = |text: &str, letter_bits: &[(char, u32)]| {
            let matches = letter_bits
                .iter()
                .filter(|(letter, _)| text.contains(*letter));
            matches.fold(0, |mask, (_, bits)| mask | bits)
        };
        let class_mask = match build_mask(
            classes,
            &[('u', 0o700), ('g', 0o70), ('o', 0o7), ('a', 0o777)],
        ) {
            // The usual umask.
            0 => 0o755,
            explicit_mask => explicit_mask,
        };
        let conditional_execute_bits = if old_mode & 0o111 == 0 { 0 } else { 0o111 };
        let permission_bits = class_mask
            & build_mask(
                rest,
                &[
                    ('r', 0o444),
                    ('w', 0o222),
                    ('x', 0o111),
                    ('X', conditional_execute_bits),
                ],
            );
        Some(match rest.as_bytes()[0] {
            b'+' => bits | permission_bits,
            b'-' => bits & !permission_bits,
            _ => bits & !class_mask | permission_bits,
        })
    };
    let octal_mode = u32::from_str_radix(mode, 8).ok();
    octal_mode.or_else(|| mode.split(',').try_fold(old_mode, apply_clause)) == Some(old_mode)
}

#[cfg(not(unix))]
fn is_mode_unchanged(_: &Path, _: &str) -> bool {
    false
}

pub(super) fn simulate_overwrite(
    shell: &mut ShellSimulator,
    call: &Invocation,
) -> SimulatedOutcome {
    let options = ParsedOptions::parse(
        &call.args,
        &["-s", "--size", "-r", "--reference", "-n", "-l", "--length"],
    );
    for name in &options.operands {
        let content = shell.stdin.content.clone();
        match call.program.as_str() {
            "sponge" if options.has_any(&["-a"]) => shell.append_to_file(name, content),
            "sponge" => shell.write_file(name, content),
            _ => shell.overwrite_file(name),
        }
    }
    SimulatedOutcome::default()
}

pub(super) fn simulate_dd(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let files = call.args.iter().filter_map(|arg| arg.strip_prefix("of="));
    for file in files {
        shell.overwrite_file(file);
    }
    SimulatedOutcome::default()
}

pub(super) fn simulate_split(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let options = ParsedOptions::parse(
        &call.args,
        &["-l", "-b", "-n", "-a", "-C", "-f", "--prefix"],
    );
    let operand = if call.program == "split" {
        options.operands.get(1).copied()
    } else {
        None
    };
    let prefix = options
        .get_value(&["-f", "--prefix"])
        .or(operand)
        .unwrap_or("x");
    let suffix = options
        .get_value(&["--additional-suffix"])
        .unwrap_or_default();
    shell.overwrite_file(&format!("{prefix}{UNKNOWN}{suffix}"));
    SimulatedOutcome::default()
}

pub(super) fn simulate_ssh_keygen(
    shell: &mut ShellSimulator,
    call: &Invocation,
) -> SimulatedOutcome {
    let options = ParsedOptions::parse(
        &call.args,
        &["-f", "-t", "-b", "-C", "-N", "-P", "-m", "-E", "-F", "-R"],
    );
    shell.mark_possible_write();
    if !options.has_any(&["-l", "-y", "-e", "-F", "-L", "-B"])
        && let Some(file) = options.get_value(&["-f"])
    {
        shell.overwrite_file(file);
    }
    SimulatedOutcome::default()
}

pub(super) fn simulate_wipefs(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let options = ParsedOptions::parse(&call.args, &[]);
    if options.has_any(&["-a", "--all", "-o", "--offset"]) && !options.has_any(&["-n", "--no-act"])
    {
        report_device_write(shell, call);
    }
    SimulatedOutcome::default()
}

//! Archives and compressors.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use flate2::read::GzDecoder;

use super::{join_path, strip_components};
use crate::guard::shell::limits::{AnalysisBudget, AnalysisLimit};
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::overlay::{self, PathKind};
use crate::guard::shell::simulator::{ShellSimulator, SimulatedOutcome};
use crate::guard::shell::{Invocation, UNKNOWN, pattern};

const TAR_VALUE_OPTIONS: &[&str] = &[
    "-f",
    "--file",
    "-C",
    "--directory",
    "--strip-components",
    "--exclude",
    "-T",
    "-X",
    "--transform",
];
const TAR_WRITE_OPTIONS: &[&str] = &[
    "-c", "--create", "-r", "--append", "-u", "--update", "--delete",
];
/// With these options, the files that an extraction writes are not predicted.
const TAR_UNSUPPORTED_OPTIONS: &[&str] = &[
    "-O",
    "--to-stdout",
    "--to-command",
    "--transform",
    "--exclude",
    "-X",
    "-T",
    "-k",
];

pub(super) fn simulate_tar(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let mut args = call.args.clone();
    // The old style: `tar xfz archive` is `tar -xz -f archive`.
    if let Some(letters) = args.first_mut().filter(|first| !first.starts_with('-')) {
        let file = if letters.contains('f') { "f" } else { "" };
        *letters = format!("-{}{file}", letters.replace('f', ""));
    }
    let options = ParsedOptions::parse(&args, TAR_VALUE_OPTIONS);
    let archive = options
        .get_value(&["-f", "--file"])
        .filter(|name| *name != "-");
    let directory = options.get_value(&["-C", "--directory"]);
    shell.mark_possible_write();
    if options.has_any(TAR_WRITE_OPTIONS) {
        if let Some(name) = archive {
            shell.overwrite_file(name);
        }
        if options.has_any(&["--remove-files"]) {
            let directory = directory.unwrap_or_default();
            for operand in &options.operands {
                shell.remove_entry(&join_path(directory, operand));
            }
        }
    }
    let is_unsupported = options.has_any(TAR_UNSUPPORTED_OPTIONS);
    if !options.has_any(&["-x", "--extract", "--get"]) || is_unsupported || shell.is_tracing {
        return SimulatedOutcome::default();
    }
    let members = archive.and_then(|name| list_members(&shell.resolve_path(name)?, &shell.budget));
    let is_selected = |member: &String| {
        let is_named = |name: &&str| Path::new(member).starts_with(name);
        options.operands.is_empty() || options.operands.iter().any(is_named)
    };
    let members = match members {
        Some(members) => members.into_iter().filter(is_selected).collect(),
        None => infer_members(&options.operands, directory),
    };
    let strip_count = options
        .get_value(&["--strip-components"])
        .and_then(|count| count.parse().ok());
    for member in &members {
        let unknown_member = member.starts_with(UNKNOWN).then_some(member.as_str());
        if let Some(path) = unknown_member.or(strip_components(member, strip_count.unwrap_or(0))) {
            shell.overwrite_file(&join_path(
                directory.unwrap_or_default(),
                path.trim_start_matches('/'),
            ));
        }
    }
    SimulatedOutcome::default()
}

/// Returns the files in the first `MAX_BYTES` of an uncompressed or gzipped tar archive.
fn list_members(archive: &Path, budget: &AnalysisBudget) -> Option<Vec<String>> {
    const MAX_BYTES: usize = 2 << 20;
    let size = archive
        .metadata()
        .ok()
        .filter(|metadata| metadata.is_file())?
        .len();
    if !budget.try_consume(AnalysisLimit::Text, MAX_BYTES.min(size as usize * 8)) {
        return None;
    }
    let file = File::open(archive).ok()?;
    let reader: Box<dyn Read> = match archive.extension()?.to_str()? {
        "gz" | "tgz" => Box::new(GzDecoder::new(file)),
        "tar" => Box::new(file),
        _ => return None,
    };
    let mut archive = tar::Archive::new(reader.take(MAX_BYTES as u64));
    let entries = archive.entries().ok()?.map_while(Result::ok);
    let files = entries.filter(|entry| !entry.header().entry_type().is_dir());
    Some(
        files
            .map(|entry| String::from_utf8_lossy(&entry.path_bytes()).into_owned())
            .collect(),
    )
}

/// Returns the members of an archive that cannot be listed: `named_members`, or else an unknown
/// file if the command names a `directory`.
fn infer_members(named_members: &[&str], directory: Option<&str>) -> Vec<String> {
    match named_members {
        [] if directory.is_some_and(|directory| overlay::get_file_name(directory) != ".") => {
            vec![UNKNOWN.into()]
        }
        _ => named_members
            .iter()
            .map(|name| name.replace('*', &UNKNOWN.to_string()))
            .collect(),
    }
}

pub(super) fn simulate_zip(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let filter_index = call.args.iter().position(|arg| arg == "-x" || arg == "-i");
    let options = ParsedOptions::parse(
        &call.args[..filter_index.unwrap_or(call.args.len())],
        &["-P", "-b"],
    );
    shell.mark_possible_write();
    if let [archive, files @ ..] = &options.operands[..]
        && !files.is_empty()
        && *archive != "-"
    {
        let extension = if overlay::get_file_name(archive).contains('.') {
            ""
        } else {
            ".zip"
        };
        shell.overwrite_file(&format!("{archive}{extension}"));
        if options.has_any(&["-m", "--move"]) && filter_index.is_none() {
            for file in files {
                shell.remove_entry(file);
            }
        }
    }
    SimulatedOutcome::default()
}

pub(super) fn simulate_unzip(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let options = ParsedOptions::parse(&call.args, &["-d", "-P"]);
    shell.mark_possible_write();
    if let [_, named_members @ ..] = &options.operands[..]
        && !options.has_any(&["-l", "-t", "-p", "-c", "-v", "-z", "-Z", "-x"])
    {
        let directory = options.get_value(&["-d"]);
        for member in infer_members(named_members, directory) {
            let path = if options.has_any(&["-j"]) {
                overlay::get_file_name(&member)
            } else {
                &member
            };
            shell.overwrite_file(&join_path(directory.unwrap_or_default(), path));
        }
    }
    SimulatedOutcome::default()
}

/// Simulates gzip and similar programs, which replace a file with its compressed or decompressed
/// form.
pub(super) fn simulate_compressor(
    shell: &mut ShellSimulator,
    call: &Invocation,
) -> SimulatedOutcome {
    let options = ParsedOptions::parse(&call.args, &["-S", "--suffix", "-o", "-T"]);
    if options.has_any(&[
        "-c",
        "--stdout",
        "--to-stdout",
        "-l",
        "--list",
        "-t",
        "--test",
    ]) {
        return SimulatedOutcome::default();
    }
    shell.mark_possible_write();
    let extension = match call.program.replace("un", "").as_str() {
        "gzip" => ".gz",
        "bzip2" => ".bz2",
        "xz" => ".xz",
        _ => ".zst",
    };
    let is_decompressing = call.program.contains("un") || options.has_any(&["-d", "--decompress"]);
    let should_keep_input =
        options.has_any(&["-k", "--keep"]) || (extension == ".zst" && !options.has_any(&["--rm"]));
    let mut files = Vec::new();
    for name in options
        .operands
        .iter()
        .filter(|name| !pattern::has_wildcard(name))
    {
        match shell.resolve_path(name).filter(|path| path.is_dir()) {
            Some(directory) if options.has_any(&["-r", "--recursive"]) => {
                let tree = shell
                    .file_system
                    .list_tree(&directory)
                    .into_iter()
                    .filter(|entry| entry.1 == PathKind::File);
                files.extend(tree.map(|(path, _)| join_path(name, &path)));
            }
            Some(_) => {}
            None => files.push((*name).to_owned()),
        }
    }
    for file in &files {
        let output_file = match file.strip_suffix(extension) {
            Some(stem) if is_decompressing => stem.to_owned(),
            None if !is_decompressing => format!("{file}{extension}"),
            _ => continue,
        };
        shell.overwrite_file(options.get_value(&["-o"]).unwrap_or(&output_file));
        if !should_keep_input {
            shell.remove_entry(file);
        }
    }
    SimulatedOutcome::default()
}

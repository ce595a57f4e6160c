//! Simulates curl and wget, whose output is marked as downloaded.

use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::simulator::{ShellSimulator, SimulatedOutcome};
use crate::guard::shell::{Invocation, LazyContent, overlay};

/// The options of a download program that take a value.
struct DownloadOptions {
    output_file: &'static [&'static str],
    output_directory: &'static [&'static str],
    others: &'static [&'static str],
}

const CURL_OPTIONS: DownloadOptions = DownloadOptions {
    output_file: &["-o", "--output"],
    output_directory: &["--output-dir"],
    others: &[
        "-H", "-d", "-X", "-u", "-A", "-F", "-T", "-w", "-e", "-m", "-b", "-c", "-x",
    ],
};
const WGET_OPTIONS: DownloadOptions = DownloadOptions {
    output_file: &["-O", "--output-document"],
    output_directory: &["-P", "--directory-prefix"],
    others: &["-o", "-U", "-T", "-t"],
};

pub(super) fn simulate_download(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let is_wget = call.program == "wget";
    let DownloadOptions {
        output_file,
        output_directory,
        others,
    } = if is_wget { WGET_OPTIONS } else { CURL_OPTIONS };
    let options = ParsedOptions::parse(
        &call.args,
        &[output_file, output_directory, others].concat(),
    );
    let mut names = options.get_values(output_file);
    let uses_remote_name = options.has_any(&["-O", "--remote-name"]) != is_wget;
    if names.is_empty() && uses_remote_name && !options.has_any(&["--spider"]) {
        let urls = options.operands.iter().filter(|url| url.contains("://"));
        names.extend(
            urls.filter_map(|url| url.split('?').next())
                .map(overlay::get_file_name),
        );
    }
    for name in names.into_iter().filter(|name| *name != "-") {
        match options.get_value(output_directory) {
            Some(directory) if !name.starts_with('/') => {
                shell.overwrite_file(&format!("{directory}/{name}"))
            }
            _ => shell.overwrite_file(name),
        }
    }
    let mut output = LazyContent::new_unknown();
    output.is_downloaded = true;
    SimulatedOutcome::from_output(output)
}

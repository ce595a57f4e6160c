//! The scripts in `package.json`.

use serde_json::Value;

use super::{read_script, run_as_script, run_line};
use crate::guard::shell::Invocation;
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::simulator::{ShellSimulator, SimulatedOutcome};

const DIRECTORY_OPTIONS: &[&str] = &["--prefix", "--cwd", "--dir", "-C"];
/// The npm commands that run the scripts of their own name.
const LIFECYCLE_COMMANDS: &[&str] = &["test", "start", "stop", "restart", "version", "publish"];

/// Runs the script that `call` names, with its `pre` and `post` scripts. Returns `None` if the
/// nearest `package.json` has none of them.
pub(super) fn run_package_script(
    shell: &mut ShellSimulator,
    call: &Invocation,
) -> Option<SimulatedOutcome> {
    let options = ParsedOptions::parse(&call.args, DIRECTORY_OPTIONS);
    let (name, arguments) = match &options.operands[..] {
        ["run" | "run-script", name, arguments @ ..] => (*name, arguments),
        [name, arguments @ ..] if call.program != "npm" || LIFECYCLE_COMMANDS.contains(name) => {
            (*name, arguments)
        }
        _ => return None,
    };
    let start_directory =
        shell.resolve_path(options.get_value(DIRECTORY_OPTIONS).unwrap_or("."))?;
    let (directory, manifest) = start_directory.ancestors().find_map(|directory| {
        let text = read_script(shell, directory.join("package.json").to_str()?)?;
        Some((directory, text))
    })?;
    let manifest: Value = serde_json::from_str(&manifest).ok()?;
    let mut lines = Vec::new();
    for prefix in ["pre", "", "post"] {
        let Some(line) = manifest["scripts"][format!("{prefix}{name}")].as_str() else {
            continue;
        };
        if prefix.is_empty() {
            let arguments = shlex::try_join(arguments.iter().copied()).ok()?;
            lines.push(format!("{line} {arguments}"));
        } else {
            lines.push(line.to_owned());
        }
    }
    if lines.is_empty() {
        return None;
    }
    let script_name = format!("{} {}", call.program, call.args.join(" "));
    Some(shell.run_in_subshell(|shell| {
        shell.state.directory = Some(directory.to_owned());
        run_as_script(shell, &script_name, |shell| {
            for line in &lines {
                run_line(shell, line);
            }
            SimulatedOutcome::default()
        })
    }))
}

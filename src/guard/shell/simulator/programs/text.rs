//! Programs that print text which the rest of the command may use as file names or as content.

use std::rc::Rc;

use super::read_input;
use crate::guard::shell::content::join_lines;
use crate::guard::shell::limits::AnalysisLimit;
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::overlay::{self, PathKind};
use crate::guard::shell::simulator::{ShellSimulator, SimulatedOutcome};
use crate::guard::shell::{Invocation, LazyContent, UNKNOWN};

pub(super) fn simulate_echo(_: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let is_option = |arg: &&String| matches!(&***arg, "-n" | "-e" | "-E" | "-ne" | "-en");
    let (options, words) = call
        .args
        .split_at(call.args.iter().take_while(is_option).count());
    let has_flag = |letter| options.iter().any(|option| option.contains(letter));
    let text = words.join(" ");
    let text = if has_flag('e') {
        unescape_text(&text)
    } else {
        text
    };
    print_successfully(if has_flag('n') { text } else { text + "\n" })
}

pub(super) fn simulate_printf(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let (variable, args) = match &call.args[..] {
        [option, name, rest @ ..] if option == "-v" => (Some(name), rest),
        [dashes, rest @ ..] if dashes == "--" => (None, rest),
        arguments => (None, arguments),
    };
    let Some((format, mut values)) = args.split_first() else {
        return SimulatedOutcome::default();
    };
    let format = unescape_text(format);
    let mut text = String::new();
    while shell.budget.try_consume(AnalysisLimit::Text, format.len()) {
        let value_count = values.len();
        let mut rest = format.as_str();
        while let Some((before, after)) = rest.split_once('%') {
            text.push_str(before);
            let after_width =
                after.trim_start_matches(|character: char| "0123456789.-+ ".contains(character));
            let mut chars = after_width.chars();
            let mut take_value = || values.split_off_first().map_or("", String::as_str);
            match (chars.next(), after_width.len() == after.len()) {
                (Some('%'), _) => text.push('%'),
                (Some('s' | 'd'), true) => text.push_str(take_value()),
                (Some('b'), true) => text.push_str(&unescape_text(take_value())),
                _ => {
                    take_value();
                    text.push(UNKNOWN);
                }
            }
            rest = chars.as_str();
        }
        text.push_str(rest);
        if values.is_empty() || values.len() == value_count {
            break;
        }
    }
    match variable {
        Some(name) => shell.set_variable(name, vec![text]),
        None => return print_successfully(text),
    }
    SimulatedOutcome::from_status(Some(true))
}

fn print_successfully(text: String) -> SimulatedOutcome {
    SimulatedOutcome {
        success: Some(true),
        output: LazyContent::from_text(text),
    }
}

/// Returns `text` with its C-style backslash escapes decoded.
pub(super) fn unescape_text(text: &str) -> String {
    let mut result = String::new();
    let mut chars = text.chars();
    while let Some(character) = chars.next() {
        if character != '\\' {
            result.push(character);
            continue;
        }
        match chars.next() {
            Some('n') => result.push('\n'),
            Some('t') => result.push('\t'),
            Some('r') => result.push('\r'),
            Some('0')
                if !chars
                    .as_str()
                    .starts_with(|next_character: char| next_character.is_ascii_digit()) =>
            {
                result.push('\0');
            }
            Some(literal @ ('\\' | '"' | '\'')) => result.push(literal),
            Some('0'..='9' | 'x' | 'u' | 'a' | 'b' | 'c' | 'e' | 'f' | 'v') => result.push(UNKNOWN),
            other => result.extend(['\\'].into_iter().chain(other)),
        }
    }
    result
}

pub(super) fn simulate_cat(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let options = ParsedOptions::parse(&call.args, &[]);
    let content = read_input(shell, &options.operands);
    SimulatedOutcome::from_output(if options.has_only(&[]) {
        content
    } else {
        content.to_unknown()
    })
}

pub(super) fn simulate_tee(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let options = ParsedOptions::parse(&call.args, &[]);
    let content = shell.stdin.content.clone();
    for file in &options.operands {
        if options.has_any(&["-a", "--append"]) {
            shell.append_to_file(file, content.clone());
        } else {
            shell.write_file(file, content.clone());
        }
    }
    SimulatedOutcome::from_output(content)
}

pub(super) fn simulate_head_or_tail(
    shell: &mut ShellSimulator,
    call: &Invocation,
) -> SimulatedOutcome {
    let options = ParsedOptions::parse(&call.args, &["-n", "--lines", "-c", "--bytes"]);
    let is_count = |text: &&str| text.parse::<usize>().is_ok();
    let short_count = call
        .args
        .first()
        .and_then(|argument| argument.strip_prefix('-'))
        .filter(is_count);
    let count = short_count
        .or(options.get_value(&["-n", "--lines"]))
        .unwrap_or("10");
    let is_supported = (short_count.is_some() || options.has_only(&["-n", "--lines"]))
        && options.operands.len() < 2;
    if !is_supported {
        return SimulatedOutcome::default();
    }
    let is_from_start = count.starts_with('+');
    let is_head = call.program == "head";
    let Ok(count) = count.parse::<usize>() else {
        return SimulatedOutcome::default();
    };
    let inputs = vec![read_input(shell, &options.operands)];
    SimulatedOutcome::from_output(LazyContent::derive_from(
        &shell.budget,
        inputs,
        move |texts| {
            let input_lines: Vec<_> = texts[0].split_inclusive('\n').collect();
            Some(match (is_head, is_from_start) {
                (true, _) => input_lines[..count.min(input_lines.len())].concat(),
                (_, true) => input_lines[count.saturating_sub(1).min(input_lines.len())..].concat(),
                _ => input_lines[input_lines.len().saturating_sub(count)..].concat(),
            })
        },
    ))
}

pub(super) fn simulate_sort_or_uniq(
    shell: &mut ShellSimulator,
    call: &Invocation,
) -> SimulatedOutcome {
    let is_sort = call.program == "sort";
    let value_options: &[&str] = if is_sort {
        &["-o", "--output", "-k", "-t", "-T", "-S"]
    } else {
        &["-f", "-s", "-w"]
    };
    let mut options = ParsedOptions::parse(&call.args, value_options);
    if options.has_any(&["--compress-program"]) {
        shell.mark_possible_write();
    }
    let file = if is_sort {
        options.get_value(&["-o", "--output"])
    } else if options.operands.len() > 1 {
        options.operands.pop()
    } else {
        None
    };
    if let Some(file) = file {
        shell.overwrite_file(file);
    }
    if file.is_some() || !options.has_only(if is_sort { &["-u", "-r"] } else { &[] }) {
        return SimulatedOutcome::default();
    }
    let is_unique = !is_sort || options.has_any(&["-u"]);
    let is_reversed = options.has_any(&["-r"]);
    let inputs = vec![read_input(shell, &options.operands)];
    SimulatedOutcome::from_output(LazyContent::derive_from(
        &shell.budget,
        inputs,
        move |texts| {
            let mut output_lines: Vec<_> = texts[0].lines().collect();
            if is_sort {
                output_lines.sort_unstable();
            }
            if is_unique {
                output_lines.dedup();
            }
            if is_reversed {
                output_lines.reverse();
            }
            Some(join_lines(output_lines))
        },
    ))
}

pub(super) fn simulate_ls(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let options = ParsedOptions::parse(&call.args, &[]);
    if !options.has_only(&["-1", "-d"]) {
        return SimulatedOutcome::default();
    }
    let names = if options.operands.is_empty() {
        &["."][..]
    } else {
        &options.operands
    };
    let paths: Option<Vec<_>> = names
        .iter()
        .map(|name| shell.to_absolute_path(name))
        .collect();
    let Some(paths) = paths else {
        return SimulatedOutcome::default();
    };
    let operand_listing = join_lines(names);
    let should_list_entries = !options.has_any(&["-d"]);
    let budget = Rc::clone(&shell.budget);
    SimulatedOutcome::from_output(LazyContent::derive_from(
        &shell.budget,
        Vec::new(),
        move |_| match &paths[..] {
            [directory] if should_list_entries && directory.is_dir() => {
                let names = overlay::list_directory(directory, &budget)
                    .into_iter()
                    .map(|(name, _)| name);
                Some(join_lines(names.filter(|name| !name.starts_with('.'))))
            }
            _ => paths
                .iter()
                .all(|path| path.is_file() || (!should_list_entries && path.exists()))
                .then_some(operand_listing),
        },
    ))
}

/// Simulates the programs that print one path.
pub(super) fn simulate_path_utility(
    shell: &mut ShellSimulator,
    call: &Invocation,
) -> SimulatedOutcome {
    let options = ParsedOptions::parse(&call.args, &[]);
    let path = match (call.program.as_str(), &options.operands[..]) {
        ("pwd", _) => shell.get_variable("PWD").map(|values| values.concat()),
        (_, [name, ..]) if name.contains(UNKNOWN) || !options.has_only(&[]) => None,
        ("which", [name]) => Some(format!("/usr/bin/{name}")),
        ("basename", [name]) => Some(overlay::get_file_name(name).to_owned()),
        ("basename", [name, suffix]) => {
            let name = overlay::get_file_name(name);
            Some(name.trim_suffix(suffix).to_owned())
        }
        ("dirname", [name]) => Some(match name.trim_end_matches('/').rsplit_once('/') {
            Some(("", _)) => "/".to_owned(),
            Some((directory, _)) => directory.to_owned(),
            None => ".".to_owned(),
        }),
        ("realpath", [name]) if shell.get_path_kind(name) != Some(PathKind::Missing) => shell
            .resolve_path(name)
            .map(|path| path.to_string_lossy().into_owned()),
        _ => None,
    };
    path.map_or_else(SimulatedOutcome::default, |path| {
        SimulatedOutcome::from_output(LazyContent::from_text(path + "\n"))
    })
}

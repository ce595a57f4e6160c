//! PowerShell analysis: redirects and the common file cmdlets, each mapped to the equivalent POSIX
//! program. Control flow is not followed; every command is assumed to run.

mod cmdlets;
mod tokens;

use std::mem;

use super::ShellSimulator;
use crate::guard::shell::LazyContent;
use crate::guard::shell::content::join_lines;
use crate::guard::shell::limits::{AnalysisLimit, MAX_NESTING};
use tokens::PowerShellToken;

/// One command of a pipeline.
#[derive(Default)]
struct PipelineStage {
    /// Each argument is a list, because commas join values.
    words: Vec<Vec<String>>,
    /// The stage starts with a string, so it is a value and not a call.
    is_value: bool,
    /// The files that receive the output, each with a flag for append mode.
    redirects: Vec<(String, bool)>,
}

pub(super) fn run_script(shell: &mut ShellSimulator, mut text: &str) {
    if shell.budget.try_consume(AnalysisLimit::Length, text.len()) {
        while !text.is_empty() && shell.budget.try_consume(AnalysisLimit::Steps, 1) {
            run_statements(shell, &mut text, 0);
        }
    }
}

/// Runs statements up to a closing bracket, and returns the output of the last statement.
fn run_statements(shell: &mut ShellSimulator, rest: &mut &str, depth: usize) -> LazyContent {
    let mut stage = PipelineStage::default();
    let mut stdin = LazyContent::new_unknown();
    let mut variable = None;
    let mut previous_token = PowerShellToken::StatementEnd;
    loop {
        let token = match tokens::read_token(rest, shell) {
            Some(token)
                if shell.budget.try_consume(AnalysisLimit::Words, 1) && depth <= MAX_NESTING =>
            {
                token
            }
            _ => {
                if depth > MAX_NESTING {
                    shell.budget.record_exceeded_limit(AnalysisLimit::Nesting);
                }
                *rest = "";
                return run_stage(shell, stage, stdin);
            }
        };
        let mut add_word =
            |text: String, is_value: bool| match (&previous_token, stage.words.last_mut()) {
                (PowerShellToken::Redirect { append }, _) => stage.redirects.push((text, *append)),
                (PowerShellToken::Comma, Some(list)) => list.push(text),
                _ => {
                    stage.is_value |= is_value && stage.words.is_empty();
                    stage.words.push(vec![text]);
                }
            };
        match &token {
            PowerShellToken::Word { text, is_quoted } => add_word(text.clone(), *is_quoted),
            PowerShellToken::OpenParenthesis => {
                add_word(run_statements(shell, rest, depth + 1).to_word(), true)
            }
            PowerShellToken::Assign(name) => variable = Some(format!("${name}")),
            PowerShellToken::Pipe => stdin = run_stage(shell, mem::take(&mut stage), stdin),
            PowerShellToken::CloseParenthesis => return run_stage(shell, stage, stdin),
            // A line that ends in a pipe continues on the next line.
            PowerShellToken::StatementEnd if matches!(previous_token, PowerShellToken::Pipe) => {
                continue;
            }
            PowerShellToken::StatementEnd => {
                let output = run_stage(shell, mem::take(&mut stage), mem::take(&mut stdin));
                if let Some(name) = variable.take() {
                    shell.set_variable(&name, vec![output.to_word()]);
                }
            }
            PowerShellToken::Comma | PowerShellToken::Redirect { .. } => {}
        }
        previous_token = token;
    }
}

fn run_stage(shell: &mut ShellSimulator, stage: PipelineStage, stdin: LazyContent) -> LazyContent {
    let output = match &stage.words[..] {
        [] => stdin,
        [value] if stage.is_value => LazyContent::from_text(join_lines(value)),
        words => {
            // A method call on a value, as in `(New-Object Net.WebClient).DownloadString(…)`.
            let is_download = words
                .iter()
                .flatten()
                .any(|word| word.eq_ignore_ascii_case(".downloadstring"));
            let mut output = shell
                .run_with_stdin(stdin, |shell| cmdlets::run_cmdlet(shell, words))
                .output;
            output.is_downloaded |= is_download;
            output
        }
    };
    for (file, append) in &stage.redirects {
        let file = normalize_path(shell, file);
        if *append {
            shell.append_to_file(&file, output.clone());
        } else {
            shell.write_file(&file, output.clone());
        }
    }
    output
}

/// Converts the PowerShell path `raw_path` to the POSIX form that the analysis uses.
fn normalize_path(shell: &ShellSimulator, raw_path: &str) -> String {
    let path = if raw_path.starts_with(r"\\") {
        raw_path.to_owned()
    } else {
        raw_path.replace('\\', "/")
    };
    if path == "~" || path.starts_with("~/") {
        shell.expand_home(&path)
    } else {
        path
    }
}

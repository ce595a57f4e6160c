//! The PowerShell tokenizer. Blocks and brackets only separate commands.

use crate::guard::shell::simulator::ShellSimulator;
use crate::guard::shell::{AnalysisLimit, UNKNOWN};

pub(super) enum PowerShellToken {
    Word {
        text: String,
        is_quoted: bool,
    },
    /// `$name =`
    Assign(String),
    Redirect {
        append: bool,
    },
    Comma,
    Pipe,
    OpenParenthesis,
    CloseParenthesis,
    StatementEnd,
}

/// Consumes the next token of `rest`, and expands its variables.
pub(super) fn read_token(rest: &mut &str, shell: &ShellSimulator) -> Option<PowerShellToken> {
    loop {
        *rest = rest.trim_start_matches([' ', '\t', '\r']);
        *rest = match *rest {
            text if let Some(after) = text.strip_prefix("`\n").or(text.strip_prefix("`\r\n")) => {
                after
            }
            text if text.starts_with("<#") => text.split_once("#>")?.1,
            text if text.starts_with('#') => &text[text.find('\n')?..],
            _ => break,
        };
    }
    let stream = rest.trim_prefix(['*', '1', '2', '3', '4', '5', '6']);
    if let Some(after) = stream.strip_prefix('>') {
        *rest = after.trim_prefix('>');
        if let Some(after) = rest.strip_prefix("&1") {
            *rest = after;
            return Some(PowerShellToken::Comma);
        }
        return Some(PowerShellToken::Redirect {
            append: after.starts_with('>'),
        });
    }
    if let Some((name, after)) = rest.strip_prefix('$').map(split_variable_name)
        && let Some(after) = after.trim_start().strip_prefix('=')
    {
        *rest = after;
        return Some(PowerShellToken::Assign(name.to_lowercase()));
    }
    let (token, length) = match rest.as_bytes() {
        [] => return None,
        [b'|', b'|', ..] | [b'&', b'&', ..] => (PowerShellToken::StatementEnd, 2),
        [b';' | b'\n' | b'{' | b'}' | b'&', ..] => (PowerShellToken::StatementEnd, 1),
        [b'|', ..] => (PowerShellToken::Pipe, 1),
        [b',', ..] => (PowerShellToken::Comma, 1),
        [b'$' | b'@', b'(', ..] => (PowerShellToken::OpenParenthesis, 2),
        [b'(', ..] => (PowerShellToken::OpenParenthesis, 1),
        [b')', ..] => (PowerShellToken::CloseParenthesis, 1),
        _ => return Some(read_word(rest, shell)),
    };
    *rest = &rest[length..];
    Some(token)
}

fn read_word(rest: &mut &str, shell: &ShellSimulator) -> PowerShellToken {
    for (open, close) in [("@'", "\n'@"), ("@\"", "\n\"@")] {
        if let Some(body) = rest.strip_prefix(open) {
            let (text, after) = body.split_once(close).unwrap_or((body, ""));
            *rest = after;
            let text = text
                .trim_start_matches('\r')
                .trim_start_matches('\n')
                .trim_end_matches('\r');
            let text = if open == "@'" {
                text.to_owned()
            } else {
                text.replace('$', &UNKNOWN.to_string())
            };
            return PowerShellToken::Word {
                text,
                is_quoted: true,
            };
        }
    }
    let is_quoted = rest.starts_with(['\'', '"']);
    let mut text = String::new();
    let mut quote = None;
    while let Some(character) = rest.chars().next() {
        if quote.is_none() && " \t\r\n;|&,(){}>".contains(character) {
            break;
        }
        *rest = &rest[character.len_utf8()..];
        match (character, quote) {
            ('\'' | '"', None) => quote = Some(character),
            _ if quote == Some(character) && rest.starts_with(character) => {
                *rest = &rest[1..];
                text.push(character);
            }
            _ if quote == Some(character) => quote = None,
            (_, Some('\'')) => text.push(character),
            ('`', _) => {
                let mut chars = rest.chars();
                text.extend(
                    chars
                        .next()
                        .map(|escaped| if escaped == 'n' { '\n' } else { escaped }),
                );
                *rest = chars.as_str();
            }
            ('$', _) => {
                let (name, after) = split_variable_name(rest);
                *rest = after;
                text.push_str(&expand_variable(shell, name));
            }
            _ => text.push(character),
        }
    }
    PowerShellToken::Word { text, is_quoted }
}

/// Splits `text` into a leading variable name and the remainder.
fn split_variable_name(text: &str) -> (&str, &str) {
    let is_name_character =
        |character: char| character.is_alphanumeric() || matches!(character, '_' | ':');
    text.split_at(
        text.find(|character| !is_name_character(character))
            .unwrap_or(text.len()),
    )
}

fn expand_variable(shell: &ShellSimulator, name: &str) -> String {
    let values = match name.to_lowercase().as_str() {
        "null" => return "/dev/null".to_owned(),
        "true" | "false" => return name.to_owned(),
        "home" | "env:home" | "env:userprofile" => shell.get_variable("HOME"),
        "pwd" => shell.get_variable("PWD"),
        other => shell.get_variable(&format!("${other}")),
    };
    if shell.budget.get_exceeded_limit().is_none()
        && let Some(values) = values
    {
        let text = values.concat();
        if shell.budget.try_consume(AnalysisLimit::Text, text.len()) {
            return text;
        }
    }
    UNKNOWN.into()
}

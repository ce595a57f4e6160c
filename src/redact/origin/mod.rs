//! Infers the format of a text from the command or file that produced it.
//!
//! `printenv DB_PASSWORD` and `cat config/master.key` print a secret with no name next to it. A
//! [`TextOrigin`] identifies the format of such output, and extracts the secret values from it.

mod commands;
mod documents;
mod entries;
mod paths;
mod variables;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

pub(super) use entries::{is_secret_entry, parse_entries};
pub(super) use paths::{is_env_file, is_example_file};

use super::bytes::{self, is_one_of};
use super::{distinctiveness, unescaped, values};

/// A line with one of these words is a diagnostic, not a passphrase.
#[rustfmt::skip]
const DIAGNOSTIC_WORDS: &[&str] = &[
    "no", "not", "error", "failed", "denied", "invalid", "found", "warning", "please", "cannot",
    "unable", "usage", "succeeded", "saved", "written", "created", "copied",
];
/// A shorter value is too likely to be a count, an exit code or a word.
const MIN_VALUE_LENGTH: usize = 4;
/// The number of digits in a 128-bit key.
const MIN_HEX_KEY_LENGTH: usize = 32;

/// The command, file or tool that produced some text.
#[derive(Clone, Debug, Default)]
pub(crate) struct TextOrigin {
    formats: Vec<SecretFormat>,
    /// Text that the output may repeat, such as the labels that a command prints.
    command: String,
    /// Whether another command of the same call prints something too.
    has_other_output: bool,
}

/// Where the secrets are in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
enum SecretFormat {
    /// A secret alone on a line, or in the `value` field of a record.
    Secret,
    /// The value of this variable or output, alone on a line.
    Named(String),
    /// Names and values, of which those with a secret's name or a random value count.
    Entries,
    /// Names and values, of which only those with a secret's name count.
    Settings,
    /// Entries whose values are in base64.
    Kubernetes,
    /// `host:port:database:user:password`
    Pgpass,
    /// `machine HOST login USER password PASSWORD`
    Netrc,
}

impl TextOrigin {
    pub(crate) fn from_path(path: &str) -> Self {
        Self {
            formats: Vec::from_iter(paths::classify_path(path)),
            ..Self::default()
        }
    }

    pub(crate) fn from_command(command: &str) -> Self {
        commands::classify_command(command)
    }

    /// For an MCP tool such as `mcp__vault__read_secret`.
    pub(crate) fn from_tool_name(name: &str) -> Self {
        let mut words = super::names::split_words(name.as_bytes());
        let reads_secret = name.starts_with("mcp__")
            && words.any(|word| is_one_of(word, &["secret", "secrets", "password", "credentials"]));
        Self {
            formats: Vec::from_iter(reads_secret.then_some(SecretFormat::Secret)),
            has_other_output: true,
            ..Self::default()
        }
    }

    /// Whether this origin implies no secret format for its text.
    pub(crate) fn has_no_secret_format(&self) -> bool {
        self.formats.is_empty()
    }

    /// Returns the secrets that `command` itself writes, as in `echo VALUE > config/master.key`.
    pub(crate) fn extract_written_secrets(command: &str) -> Vec<String> {
        let writes = commands::list_literal_writes(command).into_iter();
        let secrets = writes.map(|(path, text)| Self::from_path(path).extract_secrets(text, false));
        secrets.flatten().collect()
    }

    /// Returns the secret values in `output`. With `has_failed`, `output` may contain a diagnostic.
    pub(crate) fn extract_secrets(&self, output: &str, has_failed: bool) -> Vec<String> {
        let output = normalize_output(output);
        let mut secrets = Vec::new();
        for format in &self.formats {
            match format {
                SecretFormat::Secret => {
                    secrets.extend(self.extract_bare_values(&output, has_failed));
                    secrets.extend(documents::extract_secrets(&output, format));
                }
                SecretFormat::Named(name) => {
                    let mut values = self.extract_bare_values(&output, has_failed);
                    values.retain(|value| is_secret_entry(name, value));
                    secrets.extend(values);
                }
                SecretFormat::Entries | SecretFormat::Settings | SecretFormat::Kubernetes => {
                    secrets.extend(documents::extract_secrets(&output, format));
                }
                SecretFormat::Pgpass => {
                    secrets.extend(output.lines().filter_map(parse_pgpass_line))
                }
                SecretFormat::Netrc => {
                    let words: Vec<_> = output.split_whitespace().collect();
                    let pairs = words.windows(2).filter(|pair| pair[0] == "password");
                    secrets.extend(pairs.map(|pair| pair[1].trim_matches('"').to_owned()));
                }
            }
        }
        if self.formats.contains(&SecretFormat::Kubernetes) && self.command.contains(".data.") {
            let decoded: Vec<_> = secrets
                .iter()
                .flat_map(|value| decode_base64(value))
                .collect();
            secrets.extend(decoded);
        }
        secrets.retain(|value| {
            value.len() >= MIN_VALUE_LENGTH && !distinctiveness::is_common_value(value.as_bytes())
        });
        secrets
    }

    /// Returns the lines of `output` that are a secret, and the keys with which others start.
    fn extract_bare_values(&self, output: &str, has_failed: bool) -> Vec<String> {
        if output.contains("CERTIFICATE-") || output.contains("PUBLIC KEY") {
            return Vec::new();
        }
        let lines = output.lines().map(str::trim);
        let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
        let is_only_output = !has_failed && !self.has_other_output;
        let mut values = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            let value = entries::unquote(self.strip_label(line));
            if self.command.contains(value) {
                continue;
            }
            let is_secret = if is_record_syntax(value) {
                false
            } else if value.contains(char::is_whitespace) {
                is_only_output && lines.len() == 1 && !is_diagnostic(value)
            } else {
                (is_only_output && index == 0) || self.is_password_like(value)
            };
            if is_secret {
                values.push(value.to_owned());
            } else if let Some(key) = self.find_leading_key(value) {
                values.push(key.to_owned());
            }
        }
        values
    }

    /// Returns the random run with which `line` starts. A key file seldom ends with a line break,
    /// so the next output continues its line.
    fn find_leading_key<'a>(&self, line: &'a str) -> Option<&'a str> {
        let is_key_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"+/_-".contains(&byte);
        let run_length = bytes::skip_while(line.as_bytes(), 0, line.len(), is_key_byte);
        let (run, rest) = line.split_at(run_length);
        let hex_length = run.bytes().take_while(u8::is_ascii_hexdigit).count();
        let is_checksum = hex_length == run.len() && rest.starts_with("  ");
        if is_checksum || self.is_commit_id(run.as_bytes()) || self.command.contains(run) {
            return None;
        }
        if (MIN_HEX_KEY_LENGTH..run.len()).contains(&hex_length) {
            // The word after the key can start with hex digits, as `default` does.
            return Some(&run[..hex_length - hex_length % 8]);
        }
        let is_path = rest.starts_with('.')
            || run.split_once('/').is_some_and(|(first_component, _)| {
                first_component.len() >= 3 && !first_component.contains(char::is_uppercase)
            });
        (!is_path && is_secret_entry("", run)).then_some(run)
    }

    /// Whether `word` can be a full or an abbreviated commit id that the command printed.
    fn is_commit_id(&self, word: &[u8]) -> bool {
        self.command.contains("git ")
            && matches!(word.len(), ..20 | 40)
            && word.iter().all(u8::is_ascii_hexdigit)
    }

    /// Removes the label that a command such as `echo "key: $API_KEY"` prints before a value,
    /// or the path of the file that the value is from.
    fn strip_label<'a>(&self, line: &'a str) -> &'a str {
        if let Some((path, value)) = line.split_once([':', '='])
            && path.contains('/')
            && !value.trim().contains(' ')
            && paths::classify_path(path) == Some(SecretFormat::Secret)
        {
            return value.trim();
        }
        for (index, _) in line.rmatch_indices([' ', '=', ':']).take(8) {
            let (label, value) = line.split_at(index + 1);
            if self.command.contains(&format!("{label}$")) {
                return value;
            }
        }
        line
    }

    /// Whether `word` is a secret even though it occurs among other output.
    fn is_password_like(&self, word: &str) -> bool {
        let word = word.as_bytes();
        let is_mixed = word.iter().any(u8::is_ascii_alphabetic)
            && word
                .iter()
                .any(|byte| byte.is_ascii_digit() || b"!#$%&*@^".contains(byte));
        let is_name = !word.iter().any(u8::is_ascii_uppercase)
            && word.iter().any(|byte| b"-_.".contains(byte));
        word.len() >= 7
            && ((is_mixed && !is_name) || values::is_random_looking(word))
            && !self.is_commit_id(word)
            && !is_code(word)
            && !distinctiveness::is_file_or_host(word)
    }
}

/// Removes color codes, a byte order mark, and the line numbers of Read, `cat -n` and `grep -n`.
fn normalize_output(output: &str) -> String {
    let output = unescaped::strip_color_codes(output.trim_prefix('\u{feff}'));
    let lines: Vec<_> = output.lines().map(strip_line_number).collect();
    lines.join("\n")
}

fn strip_line_number(line: &str) -> &str {
    let trimmed = line.trim_start_matches(' ');
    let rest = trimmed.trim_start_matches(|character: char| character.is_ascii_digit());
    let digit_count = trimmed.len() - rest.len();
    match rest.strip_prefix(['\t', '→', ':']) {
        Some(content) if (1..=6).contains(&digit_count) => content,
        _ => line,
    }
}

/// Whether `line` is a part of JSON, YAML, a table or an env file, or a note of the client.
fn is_record_syntax(line: &str) -> bool {
    let is_assignment = line.split_once('=').is_some_and(|(name, value)| {
        let is_padding = value.bytes().all(|byte| byte == b'=') && !name.contains('_');
        let is_variable_byte =
            |byte: u8| byte.is_ascii_uppercase() || b"_0123456789".contains(&byte);
        !is_padding && name.bytes().all(is_variable_byte)
    });
    let is_bracketed = line.starts_with(['(', '<', '[']) && line.ends_with([')', '>', ']']);
    is_assignment
        || is_bracketed
        || line.starts_with("---")
        || line.starts_with("map[")
        || line.ends_with([':', ',', '{', '['])
        || line.contains("\":")
        || line.contains(": ")
        || line.contains(" = ")
        || line.contains('\t')
}

/// Matches `hash(user1)`, `form["password"]`, `string;` and `settings.db_password`, which another
/// command of the same call may have printed.
fn is_code(value: &[u8]) -> bool {
    let head_end = bytes::skip_while(value, 0, value.len(), |byte| !b"([<".contains(&byte));
    let head = value[..head_end]
        .trim_prefix(b"await ")
        .trim_prefix(b"new ");
    let is_call =
        head_end < value.len() && matches!(value, [.., b')' | b']' | b'>' | b';' | b',' | b'(']);
    let is_reference = values::has_secret_keyword(value)
        && value.iter().any(|byte| b"._".contains(byte))
        && !value.iter().any(u8::is_ascii_digit);
    let is_statement = matches!(value, [.., b';' | b',']);
    let head = head.trim_suffix(b";").trim_suffix(b",");
    values::is_identifier(head)
        && !values::is_random_looking(head)
        && (is_call || is_reference || is_statement)
}

fn is_diagnostic(line: &str) -> bool {
    let mut words = line.split(|character: char| !character.is_alphanumeric());
    words.any(|word| is_one_of(word.as_bytes(), DIAGNOSTIC_WORDS))
}

fn parse_pgpass_line(line: &str) -> Option<String> {
    let fields: Vec<_> = line.trim().splitn(5, ':').collect();
    let [_, port, _, _, password] = fields[..] else {
        return None;
    };
    let is_port = port == "*" || port.parse::<u16>().is_ok();
    is_port.then(|| password.replace("\\:", ":").replace("\\\\", "\\"))
}

/// Returns the text that `value` encodes, or `None` if it is not base64 for printable text.
fn decode_base64(value: &str) -> Option<String> {
    let text = String::from_utf8(BASE64.decode(value).ok()?).ok()?;
    let is_printable = |character: char| !character.is_control() || character.is_whitespace();
    text.chars()
        .all(is_printable)
        .then(|| text.trim().to_owned())
}

//! Infers the format of a shell command's output.
//!
//! The command is read as a sequence of words, ignoring quotes, so that a command that is the
//! argument of `ssh`, `docker exec` or `sh -c` counts like any other.

use std::collections::BTreeMap;

use super::paths::{self, classify_path};
use super::{SecretFormat, TextOrigin, entries, variables};
use crate::redact::bytes::is_one_of;
use crate::redact::names;

/// How a command's output is to be read.
#[derive(Clone, Copy)]
enum OutputKind {
    Secret,
    /// The value of the variable or setting that an operand names.
    Named,
    Entries,
    Kubernetes,
}

/// A program and the words that follow it, in this order. The first match counts. `a|b` gives
/// alternatives, and a word that ends in `*` is a prefix.
#[rustfmt::skip]
const COMMANDS: &[(&str, OutputKind)] = &[
    ("op read", OutputKind::Secret),
    ("op item|document get", OutputKind::Secret),
    ("op inject", OutputKind::Entries),
    ("bw get password|notes|totp", OutputKind::Secret),
    ("bw unlock|login --raw", OutputKind::Secret),
    ("bw|bws get|list", OutputKind::Entries),
    ("lpass|gopass|pass|keepassxc-cli show", OutputKind::Secret),
    ("rbw|keyring get", OutputKind::Secret),
    ("secret-tool lookup", OutputKind::Secret),
    ("security find-generic-password|find-internet-password", OutputKind::Secret),
    ("vault|bao kv get", OutputKind::Secret),
    ("vault|bao read|print", OutputKind::Secret),
    ("vault|bao token|login|write", OutputKind::Entries),
    ("doppler|infisical secrets get", OutputKind::Secret),
    ("doppler|infisical secrets|export", OutputKind::Entries),
    ("aws ssm get-parameter* --with-decryption", OutputKind::Secret),
    ("aws ssm get-parameter*", OutputKind::Named),
    ("aws secretsmanager get-secret-value|batch-get-secret-value|get-random-password", OutputKind::Secret),
    ("aws get-login-password|generate-db-auth-token|get-authorization-token", OutputKind::Secret),
    ("aws configure get", OutputKind::Named),
    ("aws lambda get-function*", OutputKind::Entries),
    ("gcloud secrets versions access", OutputKind::Secret),
    ("gcloud auth print-*", OutputKind::Secret),
    ("az keyvault secret show|set", OutputKind::Secret),
    ("az get-access-token", OutputKind::Secret),
    ("az keys|credential list|show|reset", OutputKind::Secret),
    ("az appsettings list", OutputKind::Entries),
    ("gh|glab|heroku|fly|flyctl auth token", OutputKind::Secret),
    ("heroku auth:token", OutputKind::Secret),
    ("heroku config:get", OutputKind::Named),
    ("heroku|dokku config|config:show", OutputKind::Entries),
    ("railway variables", OutputKind::Entries),
    ("netlify env:get|env:list", OutputKind::Named),
    ("kubectl|oc|k get secret|secrets|secret/*|secrets/*", OutputKind::Kubernetes),
    ("kubectl|oc|k create secret", OutputKind::Kubernetes),
    ("kubectl|oc|k create token", OutputKind::Secret),
    ("terraform|tofu|terragrunt output", OutputKind::Named),
    ("pulumi stack|config output|get|--show-secrets", OutputKind::Named),
    ("sops -d|--decrypt|decrypt", OutputKind::Secret),
    ("ansible-vault view", OutputKind::Entries),
    ("rails credentials:show", OutputKind::Entries),
    ("rails|rake secret", OutputKind::Secret),
    ("rails credentials:fetch", OutputKind::Named),
    ("mix phx.gen.secret", OutputKind::Secret),
    ("artisan key:generate --show", OutputKind::Secret),
    ("openssl rand", OutputKind::Secret),
    ("pwgen", OutputKind::Secret),
    ("wg genkey|genpsk", OutputKind::Secret),
    ("git credential fill", OutputKind::Entries),
    ("printenv", OutputKind::Named),
    ("dotenv|dotenvx get", OutputKind::Named),
];

#[rustfmt::skip]
const FILE_READERS: &[&str] = &[
    "cat", "head", "tail", "less", "more", "bat", "sed", "awk", "cut", "grep", "egrep", "rg", "ag",
    "strings", "tac", "nl", "tr", "base64", "jq", "yq", "sort", "tee", "show", "diff", "type",
    "Get-Content", "gc",
];
/// Programs that select a field by the name in their arguments.
const FIELD_SELECTORS: &[&str] = &["jq", "yq", "config"];
/// Programs that cut a value out of a line, but more often shorten ordinary output.
const COLUMN_SELECTORS: &[&str] = &["cut", "awk", "sed"];
/// Programs that pass through a secret that they read.
const FILTERS: &[&str] = &[
    "cat", "head", "tail", "tr", "sed", "awk", "cut", "grep", "jq", "yq", "base64", "tee", "xargs",
    "sort", "echo",
];
/// Programs whose output reveals nothing of the secret that they read.
#[rustfmt::skip]
const DIGESTS: &[&str] = &[
    "wc", "md5", "md5sum", "shasum", "sha1sum", "sha256sum", "sha512sum", "cksum",
];
const PRINTERS: &[&str] = &["echo", "printf", "Write-Output", "Write-Host"];
/// Programs whose arguments mention other commands.
const SEARCHERS: &[&str] = &[
    "grep", "egrep", "rg", "ag", "man", "which", "ls", "find", "apt", "apt-get", "brew",
];
/// Commands that print nothing, or only their own arguments.
const SILENT_COMMANDS: &[&str] = &[
    "cd", "export", "source", ".", "set", "unset", "true", "exit", "echo", "printf", "sleep",
    "chmod", "mkdir",
];
/// How code reads a variable, prints a value and generates a secret.
const VARIABLE_EXPRESSIONS: [&str; 4] = ["environ", "getenv", "process.env", "ENV["];
const PRINT_EXPRESSIONS: [&str; 5] = ["print", "Print", "console.log", "puts ", " -p "];
const SECRET_GENERATORS: [&str; 5] = [
    "/dev/urandom",
    "secrets.token_",
    "get_random_secret_key",
    "randomBytes(",
    "Fernet.generate_key",
];
/// The readers whose every operand is a file.
const WHOLE_FILE_READERS: &[&str] = &["cat", "head", "tail"];

pub(super) fn classify_command(command: &str) -> TextOrigin {
    let mut origin = TextOrigin::default();
    let joined = command
        .replace("\\\n", " ")
        .replace("&&", ";")
        .replace("||", ";");
    let mut formats_by_variable = BTreeMap::<&str, Vec<SecretFormat>>::new();
    for statement in joined.split([';', '\n']) {
        let words = split_words(statement);
        let Some(program) = words.first() else {
            continue;
        };
        let mut formats = classify_statement(statement, &words);
        for (name, assigned_formats) in &formats_by_variable {
            if prints_variable(statement, &words, name) {
                formats.extend_from_slice(assigned_formats);
            }
        }
        if let Some(name) = variables::find_assigned_name(&words) {
            formats_by_variable.insert(name, classify_assignment(statement, &words));
        }
        let is_silent = is_one_of(program.as_bytes(), SILENT_COMMANDS);
        let is_unrelated = formats.is_empty() && !is_silent;
        let has_own_output = !formats.is_empty() && !is_filtered_only(statement);
        origin.has_other_output |= is_unrelated || has_own_output;
        for format in formats {
            if !origin.formats.contains(&format) {
                origin.formats.push(format);
            }
        }
    }
    if !origin.has_no_secret_format() {
        origin.command = command.to_owned();
    }
    origin
}

/// Returns the path and the text of each `echo TEXT > PATH` and `cat > PATH <<END` in `command`.
pub(super) fn list_literal_writes(command: &str) -> Vec<(&str, &str)> {
    let mut writes = Vec::new();
    let mut offset = 0;
    for line in command.split_inclusive('\n') {
        offset += line.len();
        for statement in line.split("&&").flat_map(|part| part.split("; ")) {
            let Some((before, target)) = statement.rsplit_once('>') else {
                continue;
            };
            let path = split_words(target).first().copied().unwrap_or_default();
            if classify_path(path).is_none() {
                continue;
            }
            if let Some((_, rest)) = statement.split_once("<<") {
                let delimiter = split_words(rest.trim_prefix('-')).first().copied();
                let body = &command[offset..];
                let end = delimiter.and_then(|delimiter| body.find(&format!("\n{delimiter}")));
                writes.push((path, &body[..end.unwrap_or(0)]));
            } else if let Some(("echo" | "printf", text)) = before.trim().split_once(' ') {
                let text = text.trim_suffix('>').trim().trim_prefix("-n ");
                let text = text.trim_prefix("'%s' ").trim_prefix("%s ");
                writes.push((path, entries::unquote(text).trim_suffix("\\n")));
            }
        }
    }
    writes
}

fn classify_statement(statement: &str, words: &[&str]) -> Vec<SecretFormat> {
    let is_printing = is_program(words[0], PRINTERS);
    let has_substitution = statement.contains("$(");
    if contains_program(words, DIGESTS)
        || is_redirected(statement)
        || (has_substitution && !is_printing)
    {
        return Vec::new();
    }
    let mut formats = Vec::new();
    let is_only_mentioned = is_program(words[0], SEARCHERS)
        || words.contains(&"commit")
        || (is_printing && !has_substitution);
    if !is_only_mentioned {
        formats.extend(classify_known_command(words));
    }
    if let Some(reader) = words.iter().position(|word| is_program(word, FILE_READERS)) {
        // A bare word is more often a search pattern than a file.
        let paths = words[reader + 1..].iter().filter(|word| {
            word.contains(['.', '/']) || is_program(words[reader], WHOLE_FILE_READERS)
        });
        formats.extend(paths.filter_map(|path| classify_path(path)));
    }
    let env_position = words.iter().position(|word| *word == "env");
    let env_operand = env_position.map(|position| words.get(position + 1));
    let lists_environment = matches!(words, ["set"] | ["export", "-p"])
        || env_operand.is_some_and(|operand| operand.is_none_or(|word| is_program(word, FILTERS)));
    if lists_environment {
        formats.push(SecretFormat::Settings);
    }
    if SECRET_GENERATORS
        .iter()
        .any(|call| statement.contains(call))
    {
        formats.push(SecretFormat::Secret);
    }
    formats.extend(list_printed_names(statement, words, !formats.is_empty()));
    formats
}

/// Returns the formats of the output that `statement` captures, or of the files that it names.
fn classify_assignment(statement: &str, words: &[&str]) -> Vec<SecretFormat> {
    if let Some((_, substitution)) = statement.split_once("$(") {
        let words = split_words(substitution);
        if words.is_empty() {
            return Vec::new();
        }
        return classify_statement(substitution, &words);
    }
    let values = words.iter().filter_map(|word| word.rsplit('=').next());
    let paths = values.filter(|value| value.contains(['.', '/']));
    paths.filter_map(classify_path).collect()
}

/// Whether `statement` prints the variable `name`, or the file whose path is its value.
fn prints_variable(statement: &str, words: &[&str], name: &str) -> bool {
    variables::is_expanded(statement, name)
        && (contains_program(words, PRINTERS) || contains_program(words, WHOLE_FILE_READERS))
        && !contains_program(words, DIGESTS)
        && !is_redirected(statement)
}

/// Returns a format for each secret variable or field that the statement prints by its name.
fn list_printed_names(statement: &str, words: &[&str], reads_secrets: bool) -> Vec<SecretFormat> {
    let has_any = |parts: &[&str]| parts.iter().any(|part| statement.contains(part));
    let prints_expression = has_any(&VARIABLE_EXPRESSIONS) && has_any(&PRINT_EXPRESSIONS);
    let is_search = is_program(words[0], SEARCHERS) && !reads_secrets;
    let selects_by_name = prints_expression
        || contains_program(words, FIELD_SELECTORS)
        || (reads_secrets && contains_program(words, COLUMN_SELECTORS));
    let is_printing = contains_program(words, PRINTERS);
    let mut formats = Vec::new();
    for word in &words[1..] {
        let is_file =
            !word.starts_with('.') && !word.starts_with("s/") && paths::is_file_name(word);
        if (is_printing && word.contains('$')) || (selects_by_name && !is_search && !is_file) {
            formats.extend(find_secret_name(word).map(SecretFormat::Named));
        }
    }
    formats
}

fn classify_known_command(words: &[&str]) -> Vec<SecretFormat> {
    let mut commands = COMMANDS.iter();
    let matched =
        commands.find_map(|(pattern, output)| Some((match_words(pattern, words)?, *output)));
    let Some((operands, output)) = matched else {
        let is_pass = matches!(words, ["pass" | "gopass", entry] if entry.contains('/'));
        return Vec::from_iter(is_pass.then_some(SecretFormat::Secret));
    };
    let mut formats = Vec::new();
    match output {
        OutputKind::Secret if !selects_public_field(operands) => return vec![SecretFormat::Secret],
        OutputKind::Secret | OutputKind::Entries => {}
        OutputKind::Named => {
            let names = operands.iter().filter(|word| !word.starts_with('-'));
            let names = names.take_while(|word| !is_program(word, FILTERS));
            formats.extend(names.map(|name| SecretFormat::Named((*name).to_owned())));
        }
        OutputKind::Kubernetes => {
            formats.push(SecretFormat::Kubernetes);
            let selects_data = operands.iter().any(|word| word.contains(".data"));
            if selects_data && !selects_public_field(operands) {
                formats.push(SecretFormat::Secret);
            }
            return formats;
        }
    }
    formats.push(SecretFormat::Entries);
    formats
}

/// Returns the words after the last one that `pattern` matches, or `None` if it does not match.
fn match_words<'a>(pattern: &str, mut words: &'a [&'a str]) -> Option<&'a [&'a str]> {
    for (index, alternatives) in pattern.split(' ').enumerate() {
        let position = words.iter().position(|word| {
            let word = if index == 0 {
                get_base_name(word)
            } else {
                word
            };
            alternatives
                .split('|')
                .any(|expected| match expected.strip_suffix('*') {
                    Some(prefix) => word.starts_with(prefix),
                    None => word == expected,
                })
        })?;
        words = &words[position + 1..];
    }
    Some(words)
}

/// Matches `op read op://vault/item/username` and `vault kv get -field=host secret/app`.
fn selects_public_field(operands: &[&str]) -> bool {
    let selectors = ["op://", "-field=", ".data."];
    operands.iter().any(|word| {
        let field = word.rsplit(['/', '=', '.']).next().unwrap_or(word);
        selectors.iter().any(|selector| word.contains(selector))
            && names::is_public_name(field.trim_end_matches('}').as_bytes())
    })
}

/// Returns the name of a secret in `word`, as in `${API_KEY:-x}`, `.db.password` or `^DB_PASSWORD=`.
fn find_secret_name(word: &str) -> Option<String> {
    let is_separator = |character: char| !character.is_ascii_alphanumeric() && character != '_';
    let mut parts = word.split(is_separator);
    let name = parts.find(|part| names::classify_name(part.as_bytes()).is_some())?;
    Some(name.to_owned())
}

/// Whether every program that reads the output of the statement's first one merely filters it.
fn is_filtered_only(statement: &str) -> bool {
    let mut later_stages = statement.split('|').skip(1).map(split_words);
    later_stages.all(|words| words.first().is_some_and(|word| is_program(word, FILTERS)))
}

fn is_redirected(statement: &str) -> bool {
    statement.contains(" > ") || statement.contains(" >> ") || statement.contains(" >/")
}

fn split_words(text: &str) -> Vec<&str> {
    let is_separator =
        |character: char| character.is_whitespace() || "|()<'\"`".contains(character);
    let words = text.split(is_separator);
    words
        .filter(|word| !word.is_empty() && !word.starts_with("2>"))
        .collect()
}

fn contains_program(words: &[&str], programs: &[&str]) -> bool {
    words.iter().any(|word| is_program(word, programs))
}

fn is_program(word: &str, programs: &[&str]) -> bool {
    is_one_of(get_base_name(word).as_bytes(), programs)
}

fn get_base_name(word: &str) -> &str {
    match word.rsplit_once("bin/") {
        Some((_, name)) => name,
        None => word.trim_suffix(".exe"),
    }
}

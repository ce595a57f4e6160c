//! Evaluates an MCP tool call before it runs. A hook cannot see a server's declarations, so the
//! tool's name determines whether it writes, and its argument names determine the paths.

use std::path::PathBuf;

use anyhow::Result;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::file::WriteEvaluator;
use super::{Evaluation, PreToolResult};
use crate::claude::TextReplacement;
use crate::guard::scope::weakening::PendingChange;
use crate::hooks::HookCall;
use crate::util::paths;

const READ_VERBS: &[&str] = &[
    "read", "get", "list", "search", "find", "view", "show", "describe",
];
const WRITE_VERBS: &[&str] = &[
    "write",
    "edit",
    "create",
    "update",
    "replace",
    "insert",
    "append",
    "prepend",
    "patch",
    "save",
    "modify",
    "overwrite",
    "touch",
    "reformat",
    "format",
    "mkdir",
    "put",
];
const REMOVE_VERBS: &[&str] = &["delete", "remove", "rm", "unlink", "trash"];
const MOVE_VERBS: &[&str] = &["move", "rename", "mv"];
/// Tools with these verbs read their source and write only their destination.
const COPY_VERBS: &[&str] = &[
    "copy",
    "cp",
    "download",
    "export",
    "convert",
    "screenshot",
    "extract",
];
/// A tool with one of these nouns only refers to the files that it names.
const RECORD_NOUNS: &[&str] = &[
    "task",
    "note",
    "issue",
    "comment",
    "review",
    "ticket",
    "request",
    "memory",
    "breakpoint",
    "bookmark",
    "index",
];

// Argument names, in lower case and without separators.
const PATH_ARGUMENTS: &[&str] = &[
    "path",
    "paths",
    "file",
    "files",
    "filepath",
    "filepaths",
    "filename",
    "relativepath",
    "absolutepath",
    "pathinproject",
    "notebookpath",
    "targetfile",
    "directory",
    "dir",
    "uri",
];
const SOURCE_ARGUMENTS: &[&str] = &["source", "src", "from", "sourcepath", "oldpath"];
const DESTINATION_ARGUMENTS: &[&str] = &[
    "destination",
    "dest",
    "dst",
    "to",
    "target",
    "destinationpath",
    "targetpath",
    "newpath",
    "output",
    "outputpath",
    "outputfile",
    "savepath",
];
/// With one of these arguments, a path refers to another machine.
const REMOTE_ARGUMENTS: &[&str] = &["owner", "bucket", "host", "container", "projectid"];

/// The maximum number of paths that are read from one group of arguments.
const MAX_PATHS: usize = 1_000;

/// The lowercase words of a tool's name.
struct ToolName(Vec<String>);

struct McpArguments<'a>(&'a Map<String, Value>);

pub(super) fn evaluate_mcp_tool(
    call: &HookCall,
    name: &str,
    arguments: &Value,
) -> Result<PreToolResult> {
    let tool = ToolName(split_words(name));
    let empty = Map::new();
    let arguments = McpArguments(arguments.as_object().unwrap_or(&empty));
    let is_read_tool = tool.is_read_tool();
    let mut result = PreToolResult::default();
    if is_read_tool && arguments.find_value(DESTINATION_ARGUMENTS).is_none() {
        call.add_explanation(|| format!("{name} only reads, to go by its name"));
        result.is_read_only = true;
        return Ok(result);
    }
    let is_about_record = tool.has_word(RECORD_NOUNS) && !tool.has_word(&["file"]);
    let is_dry_run = arguments.find_value(&["dryrun", "preview"]) == Some(&Value::Bool(true));
    if is_read_tool
        || is_about_record
        || is_dry_run
        || arguments.find_value(REMOTE_ARGUMENTS).is_some()
    {
        return Ok(result);
    }

    let edits = arguments.parse_edits();
    let targets = list_targets(&tool, &arguments, edits.as_deref());
    let mut evaluator = WriteEvaluator::new(call);
    let mut evaluation = Evaluation::default();
    for (paths, change) in targets {
        for path in paths {
            evaluation = evaluation.merge_with(evaluator.evaluate_tool_change(&path, change)?);
        }
    }
    Ok(PreToolResult {
        directories: evaluator.list_project_roots(),
        ..evaluator.add_session_conflicts(evaluation)?.into()
    })
}

/// Returns the groups of paths that a call changes, each with its change.
fn list_targets<'a>(
    tool: &ToolName,
    arguments: &McpArguments<'a>,
    edits: Option<&'a [TextReplacement]>,
) -> Vec<(Vec<PathBuf>, PendingChange<'a>)> {
    let content = arguments
        .find_value(&["content", "contents", "text"])
        .and_then(Value::as_str);
    let mode = arguments.find_value(&["mode"]).and_then(Value::as_str);
    let write_change = match (content, edits) {
        _ if tool.has_word(&["directory", "folder", "mkdir"]) => PendingChange::CreateDirectory,
        (Some(text), _) if tool.has_word(&["append"]) || mode == Some("append") => {
            PendingChange::Append(text)
        }
        (Some(text), _) if tool.has_word(&["write", "create"]) => PendingChange::Write(text),
        (_, Some(edits)) => PendingChange::Edit(edits),
        _ => PendingChange::Unknown,
    };
    // Deleting lines or renaming a symbol neither removes nor moves the file.
    let is_partial = tool.has_word(&["line", "lines", "symbol", "cell", "text", "refactoring"]);
    let named_paths = arguments.list_paths(PATH_ARGUMENTS);
    let sources = arguments.list_paths(SOURCE_ARGUMENTS);
    let destinations = arguments.list_paths(DESTINATION_ARGUMENTS);
    let is_move = tool.has_word(MOVE_VERBS);
    let is_removal = tool.has_word(REMOVE_VERBS);
    if is_move && !is_partial {
        vec![
            ([sources, named_paths].concat(), PendingChange::Remove),
            (destinations, PendingChange::Unknown),
        ]
    } else if is_removal && !is_partial {
        vec![(named_paths, PendingChange::Remove)]
    } else if tool.has_word(COPY_VERBS) && !destinations.is_empty() {
        vec![(destinations, PendingChange::Unknown)]
    } else if is_move
        || is_removal
        || tool.has_word(WRITE_VERBS)
        || tool.has_word(&["download", "screenshot"])
    {
        vec![(named_paths, write_change)]
    } else {
        Vec::new()
    }
}

/// Converts a path argument or a `file:` URL. Returns `None` if `text` is empty or another URL.
fn to_local_path(text: &str) -> Option<PathBuf> {
    if text.starts_with("~/") {
        return paths::expand_tilde(text);
    }
    if let Some(url) = text.strip_prefix("file://") {
        let path = percent_decode_str(url.trim_prefix("localhost")).decode_utf8_lossy();
        return Some(PathBuf::from(&*path));
    }
    (!text.is_empty() && !text.contains("://")).then(|| text.into())
}

/// Splits a name such as `write_file`, `write-file` or `writeFile` into lowercase words.
fn split_words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (previous, character) in [' '].into_iter().chain(name.chars()).zip(name.chars()) {
        if previous.is_lowercase() && character.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(character.to_ascii_lowercase());
    }
    spaced
        .split([' ', '_', '-', '.'])
        .map(str::to_owned)
        .collect()
}

impl ToolName {
    fn has_word(&self, candidates: &[&str]) -> bool {
        self.0
            .iter()
            .any(|word| candidates.contains(&word.as_str()))
    }

    /// Decides by the first verb: `find_and_replace` writes, but `get_edit_history` does not.
    fn is_read_tool(&self) -> bool {
        let verb_lists = [
            READ_VERBS,
            WRITE_VERBS,
            REMOVE_VERBS,
            MOVE_VERBS,
            COPY_VERBS,
        ];
        let mut words = self.0.iter().map(String::as_str);
        let first_verb = words.find(|word| verb_lists.iter().any(|verbs| verbs.contains(word)));
        first_verb.is_some_and(|verb| READ_VERBS.contains(&verb))
            && !self.has_word(&["and", "or", "replace"])
    }
}

impl<'a> McpArguments<'a> {
    fn iter_values(&self, names: &[&str]) -> impl Iterator<Item = &'a Value> {
        let matches = self
            .0
            .iter()
            .filter(|(name, _)| names.contains(&split_words(name).concat().as_str()));
        matches.map(|(_, value)| value)
    }

    fn find_value(&self, names: &[&str]) -> Option<&'a Value> {
        self.iter_values(names).next()
    }

    /// Returns the paths in the arguments `names`. Each is a path, a list of paths, or a list of
    /// objects with a path.
    fn list_paths(&self, names: &[&str]) -> Vec<PathBuf> {
        let items = self.iter_values(names).flat_map(|value| match value {
            Value::Array(items) => &items[..],
            single => std::slice::from_ref(single),
        });
        let texts = items.filter_map(|item| match item {
            Value::Object(fields) => McpArguments(fields).find_value(PATH_ARGUMENTS)?.as_str(),
            other => other.as_str(),
        });

        texts.filter_map(to_local_path).take(MAX_PATHS).collect()
    }

    /// Parses the replacements of an edit, which are passed singly or as a list.
    fn parse_edits(&self) -> Option<Vec<TextReplacement>> {
        let parse_replacement = |fields: &Map<String, Value>| {
            let get_text =
                |names| Some(McpArguments(fields).find_value(names)?.as_str()?.to_owned());
            Some(TextReplacement {
                old_text: get_text(&["oldtext", "oldstring", "oldstr"])?,
                new_text: get_text(&["newtext", "newstring", "newstr"])?,
                replaces_all: false,
            })
        };
        match self.find_value(&["edits"]) {
            Some(edits) => edits
                .as_array()?
                .iter()
                .map(|edit| parse_replacement(edit.as_object()?))
                .collect(),
            None => Some(vec![parse_replacement(self.0)?]),
        }
    }
}

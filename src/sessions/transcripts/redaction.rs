//! Redacts a session's files in order, so that a tool call classifies its result and a secret that
//! was detected once is recognized from then on.

use std::borrow::Cow;
use std::collections::HashMap;

use memchr::memmem;

use crate::claude::transcript::{self, ToolUse, TranscriptItem, TranscriptLine};
use crate::redact::{Redactor, TextOrigin};

/// A line without any of these markers contains no tool call, result or attached file.
const CONTEXT_MARKERS: [&str; 3] = ["tool_use", "\"filename\"", "<bash-"];

pub(super) struct SessionRedactor<'a> {
    pub redactor: Cow<'a, Redactor>,
    /// The origins of the pending results, by call id.
    pending_calls: HashMap<String, TextOrigin>,
    /// The origin of the output of the last command that the user ran with `!`.
    user_command: TextOrigin,
    /// The origins of the long results that the client wrote to side files, by file name.
    side_files: HashMap<String, TextOrigin>,
}

impl<'a> SessionRedactor<'a> {
    pub(crate) fn new(redactor: &'a Redactor) -> Self {
        Self {
            redactor: Cow::Borrowed(redactor),
            pending_calls: HashMap::new(),
            user_command: TextOrigin::default(),
            side_files: HashMap::new(),
        }
    }

    /// Redacts the next chunk `raw` of the file `name`, and remembers its secrets. If the chunk has
    /// a result whose call is unknown, `read_previous_lines` is called for the preceding lines.
    pub(crate) fn redact_chunk<'r>(
        &mut self,
        name: &str,
        raw: &'r [u8],
        read_previous_lines: impl FnOnce() -> Vec<u8>,
    ) -> Cow<'r, [u8]> {
        let mut has_learned = false;
        let redacted = if transcript::is_append_only(name) {
            let mut read_previous_lines = Some(read_previous_lines);
            redact_lines(raw, |line| {
                let values = self.extract_secrets(line, &mut read_previous_lines);
                self.redact_unit(name, line, &values, &mut has_learned)
            })
        } else {
            let file_name = name.rsplit('/').next().unwrap_or(name);
            let extract =
                |origin: TextOrigin| origin.extract_secrets(&String::from_utf8_lossy(raw), false);
            let values = self.side_files.remove(file_name).map(extract);
            self.redact_unit(name, raw, &values.unwrap_or_default(), &mut has_learned)
        };
        if !has_learned {
            return redacted;
        }
        // A value can occur before the line that reveals it.
        match redact_chunk(&self.redactor, name, &redacted) {
            Cow::Owned(bytes) => Cow::Owned(bytes),
            Cow::Borrowed(_) => redacted,
        }
    }

    /// Redacts one line or one whole file, whose origin declares `values` to be secret.
    fn redact_unit<'r>(
        &mut self,
        name: &str,
        raw: &'r [u8],
        values: &[String],
        has_learned: &mut bool,
    ) -> Cow<'r, [u8]> {
        for value in values {
            *has_learned |= self.redactor.to_mut().learn_value(value);
        }
        let redacted = if values.is_empty() {
            redact_unit(&self.redactor, name, raw)
        } else {
            redact_unit(&self.redactor.with_local_values(values), name, raw)
        };
        if matches!(redacted, Cow::Owned(_)) {
            *has_learned |= self.redactor.to_mut().learn_from_text(raw);
        }
        redacted
    }

    /// Returns the values in `line` that a command or a file name declares to be secret.
    fn extract_secrets(
        &mut self,
        line: &[u8],
        read_previous_lines: &mut Option<impl FnOnce() -> Vec<u8>>,
    ) -> Vec<String> {
        let mut values = Vec::new();
        for item in parse_context(line) {
            match item {
                TranscriptItem::ToolUse(call) => {
                    values.extend(extract_written_secrets(&call));
                    self.add_call(call);
                }
                TranscriptItem::ToolResult {
                    id,
                    is_error,
                    output,
                } => {
                    if !self.pending_calls.contains_key(&id)
                        && let Some(read_lines) = read_previous_lines.take()
                    {
                        self.add_previous_calls(&read_lines());
                    }
                    let origin = self.pending_calls.remove(&id).unwrap_or_default();
                    if !origin.has_no_secret_format()
                        && let Some(output) = output
                    {
                        let output = output.decode_text();
                        let (side_file, output) = transcript::split_tool_output(&output);
                        values.extend(origin.extract_secrets(output, is_error));
                        self.side_files
                            .extend(side_file.map(|name| (name.to_owned(), origin)));
                    }
                }
                TranscriptItem::Prompt(prompt) => {
                    let command = prompt.strip_prefix('!');
                    self.user_command = command.map(TextOrigin::from_command).unwrap_or_default();
                }
                TranscriptItem::ShellOutput(output) => {
                    values.extend(self.user_command.extract_secrets(&output, false));
                }
                TranscriptItem::AttachedFile { path, content } => {
                    let origin = TextOrigin::from_path(&path);
                    if !origin.has_no_secret_format() {
                        values.extend(origin.extract_secrets(&content.decode_text(), false));
                    }
                }
                TranscriptItem::AssistantText(_)
                | TranscriptItem::Compaction
                | TranscriptItem::Title(_) => {}
            }
        }
        values
    }

    fn add_previous_calls(&mut self, lines: &[u8]) {
        for item in transcript::split_lines(lines).flat_map(parse_context) {
            if let TranscriptItem::ToolUse(call) = item {
                self.add_call(call);
            }
        }
    }

    fn add_call(&mut self, call: ToolUse) {
        let origin = if let Some(command) = call.get_shell_command() {
            TextOrigin::from_command(&command)
        } else if let Some(path) = call.get_read_path() {
            TextOrigin::from_path(&path)
        } else {
            TextOrigin::from_tool_name(&call.tool)
        };
        self.pending_calls.insert(call.id, origin);
    }
}

/// Redacts one chunk of the file `name` without learning secrets. The result is borrowed if `raw`
/// contains no secret.
pub(super) fn redact_chunk<'a>(redactor: &Redactor, name: &str, raw: &'a [u8]) -> Cow<'a, [u8]> {
    if transcript::is_append_only(name) {
        redact_lines(raw, |line| redact_unit(redactor, name, line))
    } else {
        redact_unit(redactor, name, raw)
    }
}

fn redact_lines<'a>(
    raw: &'a [u8],
    redact_line: impl FnMut(&'a [u8]) -> Cow<'a, [u8]>,
) -> Cow<'a, [u8]> {
    let lines: Vec<_> = transcript::split_lines(raw).map(redact_line).collect();
    if lines.iter().any(|line| matches!(line, Cow::Owned(_))) {
        Cow::Owned(lines.concat())
    } else {
        Cow::Borrowed(raw)
    }
}

/// Redacts one line of the log `name`, or all of any other file.
fn redact_unit<'a>(redactor: &Redactor, name: &str, raw: &'a [u8]) -> Cow<'a, [u8]> {
    if name.ends_with(".json") {
        return redactor.redact_json_line(raw);
    }
    if !transcript::is_append_only(name) {
        return redactor.redact_bytes(raw);
    }
    let redacted = redactor.redact_json_line(raw);
    if matches!(redacted, Cow::Borrowed(_)) || transcript::split_records(raw).nth(1).is_none() {
        return redacted;
    }
    // A record is guaranteed to stay valid only if it is redacted separately.
    let records = transcript::split_records(raw).map(|record| redactor.redact_json_line(record));
    let joined = records.collect::<Vec<_>>().concat();
    if joined == raw {
        Cow::Borrowed(raw)
    } else {
        Cow::Owned(joined)
    }
}

fn parse_context(line: &[u8]) -> impl Iterator<Item = TranscriptItem<'_>> {
    let has_marker = |marker: &&str| memmem::find(line, marker.as_bytes()).is_some();
    let relevant = CONTEXT_MARKERS.iter().any(has_marker).then_some(line);
    let records = relevant.into_iter().flat_map(TranscriptLine::parse_all);
    records.flat_map(|record| record.items)
}

fn extract_written_secrets(call: &ToolUse) -> Vec<String> {
    if let Some(command) = call.get_shell_command() {
        return TextOrigin::extract_written_secrets(&command);
    }
    let origin = call
        .get_written_file()
        .map(|path| TextOrigin::from_path(&path));
    match origin.filter(|origin| !origin.has_no_secret_format()) {
        Some(origin) => origin.extract_secrets(&call.list_written_lines().join("\n"), false),
        None => Vec::new(),
    }
}

//! One line of a transcript. Most of a line is text that callers do not need, so text is decoded
//! lazily.

use std::fmt;

use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

use super::prompt::{extract_typed_text, find_element};
use crate::util::time::{DateTime, Utc};

#[derive(Debug, Default)]
pub(crate) struct TranscriptLine<'a> {
    pub session: Option<LazyText<'a>>,
    pub time: Option<DateTime<Utc>>,
    pub cwd: Option<LazyText<'a>>,
    pub branch: Option<LazyText<'a>>,
    pub items: Vec<TranscriptItem<'a>>,
}

#[derive(Debug)]
pub(crate) enum TranscriptItem<'a> {
    /// The text that a user typed, or the task of a subagent.
    Prompt(String),
    AssistantText(LazyText<'a>),
    ToolUse(ToolUse<'a>),
    ToolResult {
        id: String,
        is_error: bool,
        output: Option<LazyText<'a>>,
    },
    /// The output of a command that the user ran with `!`.
    ShellOutput(String),
    /// A file that the user mentioned with `@`, or that the client saw change.
    AttachedFile {
        path: String,
        content: LazyText<'a>,
    },
    Compaction,
    /// A name that the user or the client gave to the session.
    Title(String),
}

#[derive(Debug)]
pub(crate) struct ToolUse<'a> {
    pub id: String,
    pub tool: String,
    input: Box<ToolUseInput<'a>>,
}

/// A JSON string, or a list of content blocks whose texts are concatenated.
#[derive(Clone, Copy, Debug, Deserialize)]
pub(crate) struct LazyText<'a>(#[serde(borrow)] &'a RawValue);

impl<'a> TranscriptLine<'a> {
    /// Parses `line`. Returns `None` if it is corrupt.
    pub(crate) fn parse(line: &'a [u8]) -> Option<Self> {
        let raw_line: RawLine = serde_json::from_slice(line).ok()?;
        Some(Self {
            session: raw_line.session_id,
            time: raw_line.timestamp.and_then(|time| time.parse().ok()),
            cwd: raw_line.cwd,
            branch: raw_line.git_branch,
            items: raw_line.parse_items(),
        })
    }

    /// Parses every complete record of `line`, which normally contains exactly one.
    pub(crate) fn parse_all(line: &'a [u8]) -> impl Iterator<Item = Self> {
        let single = Self::parse(line);
        let unparsed = if single.is_some() { &[] } else { line };
        let split = super::split_records(unparsed).filter_map(Self::parse);
        single.into_iter().chain(split)
    }

    /// Like [`TranscriptLine::parse`], but quickly returns `None` for most lines that neither
    /// contain a prompt nor write a file. Inside a JSON string, the quotes of the searched patterns
    /// would be escaped.
    pub(crate) fn parse_if_prompt_or_write(line: &'a [u8]) -> Option<Self> {
        let contains = |pattern: &str| memchr::memmem::find(line, pattern.as_bytes()).is_some();
        let is_candidate = !contains(r#""type":"tool_result""#)
            && (!contains(r#""role":"assistant""#) || contains(r#"_path""#));
        if !is_candidate {
            return None;
        }
        Self::parse(line)
    }
}

/// Returns the id that the client assigned to `line`. It is the same in every copy of the
/// transcript.
pub(crate) fn parse_line_id(line: &[u8]) -> Option<&str> {
    #[derive(Deserialize)]
    struct LineHeader<'a> {
        uuid: &'a str,
    }
    Some(serde_json::from_slice::<LineHeader>(line).ok()?.uuid)
}

impl ToolUse<'_> {
    /// Returns the input field that best describes the call.
    pub(crate) fn summarize_input(&self) -> String {
        let input = &self.input;
        let path = input.file_path.or(input.notebook_path);
        let primary_fields = [
            input.command,
            path,
            input.description,
            input.pattern,
            input.query,
        ];
        let mut candidates =
            primary_fields
                .into_iter()
                .chain([input.url, input.skill, input.prompt]);
        decode_or_default(candidates.find_map(|text| text))
    }

    pub(crate) fn get_shell_command(&self) -> Option<String> {
        if !matches!(self.tool.as_str(), "Bash" | "PowerShell") {
            return None;
        }
        self.input.command.map(LazyText::decode_text)
    }

    /// Returns the file or directory that a Read or Grep call prints from.
    pub(crate) fn get_read_path(&self) -> Option<String> {
        let path = match self.tool.as_str() {
            "Read" => self.input.file_path,
            "Grep" => self.input.path,
            _ => None,
        };
        path.map(LazyText::decode_text)
    }

    /// Returns the file that one of the client's built-in file tools writes.
    pub(crate) fn get_written_file(&self) -> Option<String> {
        if !matches!(
            self.tool.as_str(),
            "Write" | "Edit" | "MultiEdit" | "NotebookEdit"
        ) {
            return None;
        }
        let path = self.input.file_path.or(self.input.notebook_path);
        path.map(LazyText::decode_text)
    }

    /// Returns the lines that the call adds to the written file, without the lines that it only
    /// repeats.
    pub(crate) fn list_written_lines(&self) -> Vec<String> {
        let edits = std::iter::once(&*self.input).chain(&self.input.edits);
        let list_added_lines = |edit: &ToolUseInput| {
            let old = decode_or_default(edit.old_string);
            let new = decode_or_default(edit.content.or(edit.new_string));
            let old: std::collections::HashSet<_> = old.lines().collect();
            let added_lines = new.lines().filter(|line| !old.contains(line));
            added_lines.map(str::to_owned).collect::<Vec<_>>()
        };
        edits.flat_map(list_added_lines).collect()
    }
}

impl<'a> LazyText<'a> {
    /// Decodes the text. A lone surrogate escape becomes replacement characters.
    pub(crate) fn decode_text(self) -> String {
        let json = self.0.get();
        if json.starts_with('[') {
            let texts = self
                .parse_blocks()
                .into_iter()
                .filter_map(|block| block.text);
            let strings = texts.filter(|text| text.0.get().starts_with('"'));
            return strings
                .map(Self::decode_text)
                .collect::<Vec<_>>()
                .join("\n");
        }
        let mut deserializer = serde_json::Deserializer::from_str(json);
        deserializer
            .deserialize_bytes(LossyStringVisitor)
            .unwrap_or_default()
    }

    fn parse_blocks(self) -> Vec<ContentBlock<'a>> {
        serde_json::from_str(self.0.get()).unwrap_or_default()
    }
}

fn decode_or_default(text: Option<LazyText>) -> String {
    text.map(LazyText::decode_text).unwrap_or_default()
}

/// A string visitor that reads bytes, because serde_json accepts a lone surrogate only as bytes.
struct LossyStringVisitor;

impl de::Visitor<'_> for LossyStringVisitor {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct RawLine<'a> {
    r#type: &'a str,
    subtype: Option<&'a str>,
    session_id: Option<LazyText<'a>>,
    timestamp: Option<&'a str>,
    cwd: Option<LazyText<'a>>,
    git_branch: Option<LazyText<'a>>,
    is_meta: Option<bool>,
    is_compact_summary: Option<bool>,
    custom_title: Option<LazyText<'a>>,
    ai_title: Option<LazyText<'a>>,
    message: Option<ContentBlock<'a>>,
    attachment: Option<ContentBlock<'a>>,
}

/// A message, an attachment, or a block of a message's content.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ContentBlock<'a> {
    r#type: &'a str,
    text: Option<LazyText<'a>>,
    prompt: Option<LazyText<'a>>,
    content: Option<LazyText<'a>>,
    #[serde(alias = "tool_use_id")]
    id: Option<LazyText<'a>>,
    name: Option<LazyText<'a>>,
    input: Option<&'a RawValue>,
    is_error: Option<bool>,
    filename: Option<LazyText<'a>>,
    snippet: Option<LazyText<'a>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ToolUseInput<'a> {
    command: Option<LazyText<'a>>,
    file_path: Option<LazyText<'a>>,
    notebook_path: Option<LazyText<'a>>,
    path: Option<LazyText<'a>>,
    description: Option<LazyText<'a>>,
    pattern: Option<LazyText<'a>>,
    query: Option<LazyText<'a>>,
    url: Option<LazyText<'a>>,
    skill: Option<LazyText<'a>>,
    prompt: Option<LazyText<'a>>,
    content: Option<LazyText<'a>>,
    old_string: Option<LazyText<'a>>,
    new_string: Option<LazyText<'a>>,
    edits: Vec<ToolUseInput<'a>>,
}

impl<'a> RawLine<'a> {
    fn parse_items(&self) -> Vec<TranscriptItem<'a>> {
        let content = self.message.as_ref().and_then(|message| message.content);
        let is_typed = self.is_meta != Some(true) && self.is_compact_summary != Some(true);
        let item = match (self.r#type, content, &self.attachment) {
            ("assistant", Some(content), _) if content.0.get().starts_with('"') => {
                Some(TranscriptItem::AssistantText(content))
            }
            ("assistant", Some(content), _) => {
                return content
                    .parse_blocks()
                    .iter()
                    .filter_map(parse_assistant_block)
                    .collect();
            }
            ("user", Some(content), _) if is_typed => {
                let results: Vec<_> = content
                    .parse_blocks()
                    .iter()
                    .filter_map(parse_tool_result)
                    .collect();
                if !results.is_empty() {
                    return results;
                }
                parse_prompt(content)
            }
            ("attachment", _, Some(queued)) if queued.r#type == "queued_command" => {
                queued.prompt.and_then(parse_prompt)
            }
            ("attachment", _, Some(attachment)) => parse_attached_file(attachment),
            _ if self.subtype == Some("compact_boundary") => Some(TranscriptItem::Compaction),
            _ => (self.custom_title.or(self.ai_title))
                .map(|title| TranscriptItem::Title(title.decode_text())),
        };
        item.into_iter().collect()
    }
}

fn parse_assistant_block<'a>(block: &ContentBlock<'a>) -> Option<TranscriptItem<'a>> {
    match block.r#type {
        "text" => block.text.map(TranscriptItem::AssistantText),
        "tool_use" | "server_tool_use" => Some(TranscriptItem::ToolUse(ToolUse {
            id: decode_or_default(block.id),
            tool: decode_or_default(block.name),
            input: (block
                .input
                .and_then(|input| serde_json::from_str(input.get()).ok()))
            .unwrap_or_default(),
        })),
        _ => None,
    }
}

fn parse_tool_result<'a>(block: &ContentBlock<'a>) -> Option<TranscriptItem<'a>> {
    (block.r#type == "tool_result").then(|| TranscriptItem::ToolResult {
        id: decode_or_default(block.id),
        is_error: block.is_error == Some(true),
        output: block.content,
    })
}

fn parse_prompt(content: LazyText) -> Option<TranscriptItem<'static>> {
    let text = content.decode_text();
    if text.starts_with("<bash-stdout>") {
        return Some(TranscriptItem::ShellOutput(
            find_element(&text, "bash-stdout")?.to_owned(),
        ));
    }
    extract_typed_text(text).map(TranscriptItem::Prompt)
}

fn parse_attached_file<'a>(attachment: &ContentBlock<'a>) -> Option<TranscriptItem<'a>> {
    #[derive(Deserialize)]
    struct ReadResult<'a> {
        #[serde(borrow)]
        file: ContentBlock<'a>,
    }
    let path = attachment.filename?.decode_text();
    let content = match attachment.snippet {
        Some(snippet) => snippet,
        None => {
            let result: ReadResult = serde_json::from_str(attachment.content?.0.get()).ok()?;
            result.file.content?
        }
    };
    Some(TranscriptItem::AttachedFile { path, content })
}

/// Returns what a tool printed, without the client's notes, and the name of the side file that has
/// all of it if `result` is only a preview.
pub(crate) fn split_tool_output(result: &str) -> (Option<&str>, &str) {
    if let Some(note) = find_element(result, "persisted-output") {
        let first_line = note.trim_start().lines().next().unwrap_or_default();
        let preview = note.split_once("):\n").map_or("", |(_, preview)| preview);
        return (first_line.rsplit(['/', '\\']).next(), preview);
    }
    let output = result.split("<system-reminder>").next().unwrap_or(result);
    (
        None,
        output
            .split("Shell cwd was reset to ")
            .next()
            .unwrap_or(output),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extracts_typed_text_from_prompt() {
        for (content, expected) in [
            (r#""plain""#, Some("plain")),
            (
                r#"[{"type":"image"},{"text":"a"},{"text":"b"}]"#,
                Some("a\nb"),
            ),
            (r#""a<system-reminder>x</system-reminder>b""#, Some("ab")),
            (
                r#""<command-name>/go</command-name><command-args>x</command-args>""#,
                Some("/go x"),
            ),
            (r#""a\ud83d""#, Some("a\u{fffd}\u{fffd}\u{fffd}")),
            (r#""<task-notification>done""#, None),
            (r#""<ide_selection>x</ide_selection> Fix""#, Some("Fix")),
            (r#""<ide_opened_file>x</ide_opened_file>""#, None),
            (r#""<bash-input>ls</bash-input>""#, Some("!ls")),
            ("7", None),
        ] {
            let json = format!(r#"{{"type":"user","message":{{"content":{content}}}}}"#);
            let typed = match TranscriptLine::parse(json.as_bytes()).unwrap().items.pop() {
                Some(TranscriptItem::Prompt(typed)) => Some(typed),
                _ => None,
            };
            assert_eq!(typed.as_deref(), expected, "{content}");
        }
    }
}

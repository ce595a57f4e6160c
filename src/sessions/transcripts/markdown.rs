//! Renders a conversation as Markdown.

use super::{Conversation, ConversationEntry, EntryKind};
use crate::sessions::TaskId;
use crate::util::text;
use crate::util::time::format_local_minute;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SubagentDisplay {
    /// One line per subagent.
    Collapsed,
    Expanded,
}

impl Conversation {
    /// Renders the conversation without control characters, so it is safe to print on a terminal.
    pub(crate) fn to_markdown(&self, subagents: SubagentDisplay) -> String {
        let mut page = format!("# {}\n\n{}\n", self.format_title(), self.format_byline());
        page += &render_entries(&self.entries, subagents);
        page.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
        page
    }

    pub(super) fn format_title(&self) -> String {
        match self.summary.title.as_str() {
            "" => format!("Session {}", self.id.as_short_str()),
            title => text::to_single_line(title),
        }
    }

    pub(super) fn format_byline(&self) -> String {
        let summary = &self.summary;
        let format_field = |name: &str, values: &[String]| {
            (!values.is_empty()).then(|| format!("{name} {}", values.join(", ")))
        };
        let task_ids: Vec<_> = summary.tasks.iter().map(TaskId::to_string).collect();
        let corrupt = text::format_count(self.corrupt_line_count, "damaged line");
        let fields = [
            Some(format!("Session {}", self.id)),
            summary.started_at.map(format_local_minute),
            format_field("branch", summary.branch.as_slice()),
            format_field("task", &task_ids),
            format_field("commits", &summary.commits),
            (self.corrupt_line_count > 0).then(|| format!("{corrupt} left out")),
        ];
        text::to_single_line(&fields.into_iter().flatten().collect::<Vec<_>>().join(" · "))
    }
}

impl EntryKind {
    pub(super) fn get_role(&self) -> Option<&'static str> {
        match self {
            Self::Prompt { .. } => Some("User"),
            Self::Compaction => None,
            _ => Some("Claude"),
        }
    }
}

/// Formats the number of tool calls in `entries`, for a subagent's summary line.
pub(super) fn format_tool_call_count(entries: &[ConversationEntry]) -> String {
    let is_call = |entry: &&ConversationEntry| matches!(entry.kind, EntryKind::Tool { .. });
    text::format_count(entries.iter().filter(is_call).count(), "tool call")
}

fn render_entries(all: &[ConversationEntry], subagents: SubagentDisplay) -> String {
    let mut page = String::new();
    let mut role = None;
    let mut is_in_list = false;
    for ConversationEntry { kind, .. } in all {
        if kind.get_role() != role {
            role = kind.get_role();
            is_in_list = false;
            page.extend(role.map(|role| format!("\n## {role}\n")));
        }
        let is_item = matches!(kind, EntryKind::Tool { .. } | EntryKind::Subagent { .. });
        if !(is_item && is_in_list) {
            page.push('\n');
        }
        is_in_list = is_item;
        page += &match kind {
            EntryKind::Prompt { text } | EntryKind::Answer { text } => format!("{}\n", text.trim()),
            EntryKind::Compaction => "*The conversation was compacted here.*\n".to_owned(),
            EntryKind::Tool {
                name,
                summary,
                has_failed,
            } => {
                let outcome = if *has_failed { " (failed)" } else { "" };
                format!(
                    "- {}{}{outcome}\n",
                    text::to_single_line(name),
                    format_code_span(summary)
                )
            }
            EntryKind::Subagent {
                description,
                entries: inner,
            } => {
                let mut item = format!(
                    "- Subagent{} ({})\n",
                    format_code_span(description),
                    format_tool_call_count(inner)
                );
                if subagents == SubagentDisplay::Expanded {
                    let inner = render_entries(inner, subagents);
                    item.extend(inner.lines().map(|line| format!("  > {line}\n")));
                }
                item
            }
        };
    }
    page
}

/// Returns a space and `text` as a code span, fenced to allow any backticks in `text`.
fn format_code_span(text: &str) -> String {
    let text = text::to_single_line(text);
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    match longest_run {
        _ if text.is_empty() => text,
        0 => format!(" `{text}`"),
        _ => format!(" {fence} {text} {fence}"),
    }
}

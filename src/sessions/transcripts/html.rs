//! Renders a conversation as one HTML page. All text from the session is escaped, and the page has
//! no script and loads no resources.

use std::path::Path;

use anyhow::Result;
use html_escape::encode_text as escape;

use super::markdown::format_tool_call_count;
use super::{Conversation, ConversationEntry, EntryKind};
use crate::util::files;
use crate::util::markdown::to_html;

/// The start of every page, which distinguishes it from any other file.
const PAGE_PREFIX: &str = r#"<!doctype html>
<html>
<meta charset="utf-8">
<meta name="generator" content="vibe-hooks sessions">
"#;
const HEAD: &str = r#"<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 50rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.4rem; margin-bottom: 0 }
h2 { font-size: .8rem; text-transform: uppercase; letter-spacing: .06em; margin: 1.6rem 0 .3rem }
h2, .note, .tool, summary { opacity: .75 }
.answer pre { overflow-x: auto }
.prompt { white-space: pre-wrap; margin: .5rem 0; background: #8882; border-radius: .5rem; padding: .6rem .9rem }
.tool, summary { font: .85rem/1.6 ui-monospace, monospace; margin: 0 }
.failed { color: #d33 }
summary { cursor: pointer }
details > div { border-left: 2px solid #8885; margin: .4rem 0; padding-left: 1rem }
</style>
"#;

impl Conversation {
    /// Writes the page to `path`. Fails if `path` exists and is not a session page.
    pub(crate) fn write_html(&self, path: &Path) -> Result<()> {
        let is_page = |old: &[u8]| old.starts_with(PAGE_PREFIX.as_bytes());
        files::ensure_replaceable(path, "page of a session", is_page)?;
        files::write_atomic(path, self.to_html().as_bytes())
    }

    pub(crate) fn to_html(&self) -> String {
        let title = self.format_title();
        let title = escape(&title);
        let byline = self.format_byline();
        let byline = escape(&byline);
        let body = render_entries(&self.entries);
        format!(
            "{PAGE_PREFIX}{HEAD}<title>{title}</title>\n<h1>{title}</h1>\n<p class=note>{byline}</p>\n{body}</html>\n"
        )
    }
}

fn render_entries(all: &[ConversationEntry]) -> String {
    let mut page = String::new();
    let mut role = None;
    for ConversationEntry { kind, .. } in all {
        if kind.get_role() != role {
            role = kind.get_role();
            page.extend(role.map(|role| format!("<h2>{role}</h2>\n")));
        }
        page += &match kind {
            EntryKind::Prompt { text } => format!("<p class=prompt>{}</p>\n", escape(text.trim())),
            EntryKind::Answer { text } => format!("<div class=answer>{}</div>\n", to_html(text)),
            EntryKind::Compaction => {
                "<p class=note>The conversation was compacted here.</p>\n".to_owned()
            }
            EntryKind::Tool {
                name,
                summary,
                has_failed,
            } => {
                let outcome = if *has_failed {
                    " <b class=failed>failed</b>"
                } else {
                    ""
                };
                let name = escape(name);
                let summary = escape(summary);
                format!("<p class=tool><b>{name}</b> {summary}{outcome}</p>\n")
            }
            EntryKind::Subagent {
                description,
                entries: inner,
            } => format!(
                "<details><summary><b>Subagent</b> {} ({})</summary><div>\n{}</div></details>\n",
                escape(description),
                format_tool_call_count(inner),
                render_entries(inner)
            ),
        };
    }
    page
}

//! A readable form of a session: prompts, answers and one line per tool call.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use serde::Serialize;

use super::{SavedSession, SessionSummary};
use crate::claude::SessionId;
use crate::claude::transcript::{self, SubagentMetadata, TranscriptItem, TranscriptLine};
use crate::util::text;
use crate::util::time::{DateTime, Utc};

const MAX_TOOL_SUMMARY_CHARS: usize = 160;
/// Subagents that are nested deeper are shown at the top level.
const MAX_DEPTH: usize = 8;

#[derive(Debug, Serialize)]
pub(crate) struct Conversation {
    pub id: SessionId,
    #[serde(flatten)]
    pub summary: SessionSummary,
    pub entries: Vec<ConversationEntry>,
    /// The number of lines that are not JSON, such as a line truncated when the client was killed.
    #[serde(rename = "damaged_lines")]
    pub corrupt_line_count: usize,
}

#[derive(Debug, Serialize)]
pub(crate) struct ConversationEntry {
    pub time: Option<DateTime<Utc>>,
    #[serde(flatten)]
    pub kind: EntryKind,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum EntryKind {
    Prompt {
        text: String,
    },
    Answer {
        text: String,
    },
    /// `summary` is one line, such as the command or the file.
    Tool {
        name: String,
        #[serde(rename = "gist")]
        summary: String,
        #[serde(rename = "failed")]
        has_failed: bool,
    },
    Subagent {
        description: String,
        entries: Vec<ConversationEntry>,
    },
    Compaction,
}

struct ConversationReader<'a> {
    session: &'a SavedSession<'a>,
    /// The subagents that are not yet inserted, with the names of their transcripts.
    subagents: Vec<(&'a str, SubagentMetadata)>,
    corrupt_line_count: usize,
}

impl SavedSession<'_> {
    pub(crate) fn read_conversation(&self) -> Result<Conversation> {
        let mut reader = ConversationReader {
            session: self,
            subagents: Vec::new(),
            corrupt_line_count: 0,
        };
        for name in self.list_files() {
            if let Some(meta_file) = SubagentMetadata::get_file_name(name) {
                let mut meta = Vec::new();
                self.copy_file(&meta_file, &mut meta)?;
                reader
                    .subagents
                    .push((name, SubagentMetadata::parse(&meta)));
            }
        }
        let mut entries = reader.read_entries(transcript::MAIN_FILE_NAME, 0)?;
        // Older clients did not record which call started a subagent, so it is ordered by
        // timestamp.
        while !reader.subagents.is_empty() {
            let subagent = reader.read_subagent(0, 0)?;
            let index = entries.iter().position(|entry| entry.time > subagent.time);
            entries.insert(index.unwrap_or(entries.len()), subagent);
        }
        Ok(Conversation {
            id: self.id.clone(),
            summary: self.summary.clone(),
            entries,
            corrupt_line_count: reader.corrupt_line_count,
        })
    }

    /// Visits the records of the file `name`, and counts its corrupt parts in `corrupt_line_count`.
    /// The main transcript is preceded by its superseded copies, and a record that they share is
    /// visited once.
    fn visit_records(
        &self,
        name: &str,
        corrupt_line_count: &mut usize,
        mut visit: impl FnMut(TranscriptLine) -> Result<()>,
    ) -> Result<()> {
        let mut names = Vec::new();
        if name == transcript::MAIN_FILE_NAME {
            names.extend(
                self.list_files()
                    .into_iter()
                    .filter(|file| transcript::is_superseded(file)),
            );
        }
        let has_copies = !names.is_empty();
        names.push(name);
        let mut visited_ids = HashSet::new();
        let mut visit_once = |record: &[u8], line: TranscriptLine| {
            let id = has_copies
                .then(|| transcript::parse_line_id(record))
                .flatten();
            if id.is_none_or(|id| visited_ids.insert(id.to_owned())) {
                visit(line)?;
            }
            anyhow::Ok(())
        };
        for name in names {
            self.visit_lines(name, |bytes| {
                if let Some(line) = TranscriptLine::parse(bytes) {
                    return visit_once(bytes, line);
                }
                for record in transcript::split_records(bytes).map(<[u8]>::trim_ascii) {
                    if let Some(line) = TranscriptLine::parse(record) {
                        visit_once(record, line)?;
                    } else if !record.is_empty() && !transcript::is_complete_record(record) {
                        *corrupt_line_count += 1;
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}

impl ConversationReader<'_> {
    fn read_entries(&mut self, name: &str, depth: usize) -> Result<Vec<ConversationEntry>> {
        let mut entries = Vec::new();
        let mut calls = HashMap::new();
        let mut corrupt_line_count = 0;
        self.session
            .visit_records(name, &mut corrupt_line_count, |line| {
                for item in line.items {
                    let kind = match item {
                        TranscriptItem::Prompt(text) => EntryKind::Prompt { text },
                        TranscriptItem::AssistantText(text) => EntryKind::Answer {
                            text: text.decode_text(),
                        },
                        TranscriptItem::Compaction => EntryKind::Compaction,
                        TranscriptItem::ToolUse(call) => {
                            let mut metas = self.subagents.iter().map(|(_, meta)| meta);
                            let subagent_index = metas.position(|meta| meta.tool_use_id == call.id);
                            if let Some(index) = subagent_index
                                && depth < MAX_DEPTH
                            {
                                entries.push(self.read_subagent(index, depth)?);
                                continue;
                            }
                            let summary = text::to_single_line(&text::truncate_with_ellipsis(
                                &call.summarize_input(),
                                MAX_TOOL_SUMMARY_CHARS,
                            ));
                            calls.insert(call.id, entries.len());
                            let name = call.tool;
                            let has_failed = false;
                            EntryKind::Tool {
                                name,
                                summary,
                                has_failed,
                            }
                        }
                        TranscriptItem::ToolResult {
                            id,
                            is_error: result,
                            ..
                        } => {
                            let call = calls.remove(&id).map(|index| &mut entries[index].kind);
                            if let Some(EntryKind::Tool { has_failed, .. }) = call {
                                *has_failed = result;
                            }
                            continue;
                        }
                        TranscriptItem::Title(_)
                        | TranscriptItem::ShellOutput(_)
                        | TranscriptItem::AttachedFile { .. } => {
                            continue;
                        }
                    };
                    let time = line.time;
                    entries.push(ConversationEntry { time, kind });
                }
                Ok(())
            })?;
        self.corrupt_line_count += corrupt_line_count;
        Ok(entries)
    }

    fn read_subagent(&mut self, index: usize, depth: usize) -> Result<ConversationEntry> {
        let (name, meta) = self.subagents.remove(index);
        let entries = self.read_entries(name, depth + 1)?;
        Ok(ConversationEntry {
            time: entries.first().and_then(|entry| entry.time),
            kind: EntryKind::Subagent {
                description: meta.description,
                entries,
            },
        })
    }
}

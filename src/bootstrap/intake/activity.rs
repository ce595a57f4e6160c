//! Reads the project's sessions to find the user's message counts and the files that an agent
//! wrote.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::IntakeRequest;
use crate::bootstrap::GENERATED_PROMPT_PREFIX;
use crate::claude::transcript::{self, TranscriptItem, TranscriptLine};
use crate::sessions::transcripts::SessionStore;
use crate::setup::install::WriteMode;
use crate::util::files::UnreadableFile;
use crate::util::paths;
use crate::util::time::{DateTime, Utc};

/// Statistics on the user's messages. Generated prompts, scheduled prompts and bare slash commands
/// are excluded.
#[derive(Debug, Default, Serialize)]
pub(crate) struct UserActivity {
    #[serde(rename = "messages")]
    pub message_count: usize,
    #[serde(rename = "words")]
    pub word_count: usize,
    #[serde(rename = "last_at")]
    pub last_message_at: Option<DateTime<Utc>>,
}

pub(super) struct IntakeActivity {
    pub user_activity: UserActivity,
    pub agent_files: BTreeSet<PathBuf>,
}

#[derive(PartialEq, Eq, Hash)]
struct UserMessage {
    timestamp: Option<DateTime<Utc>>,
    text_hash: u64,
    word_count: usize,
}

/// Accumulates activity in sets, because a saved session or a fork repeats the lines of another
/// transcript.
#[derive(Default)]
struct ActivityCollector {
    messages: HashSet<UserMessage>,
    agent_files: HashSet<String>,
}

/// Reads the client's transcripts, which exist even without the hooks, and then the saved ones.
pub(super) fn read_session_activity(request: IntakeRequest) -> Result<IntakeActivity> {
    let project = request.project;
    let directory = project.config_directory().get_transcripts_directory();
    let directory = directory.join(transcript::encode_directory_name(project.root()));
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let main_transcripts: Vec<_> = entries
        .map(|entry| entry.path())
        .filter(|path| transcript::is_main_transcript(path))
        .collect();
    let collectors = main_transcripts
        .par_iter()
        .map(|main| ActivityCollector::from_transcript(main));
    let mut collector = collectors.try_reduce(ActivityCollector::default, |merged, other| {
        Ok(merged.merge_with(other))
    })?;

    let store = SessionStore::new(project);
    if request.mode == WriteMode::Write {
        store.save_live_sessions(request.redactor)?;
    }
    let visited_ids: HashSet<_> = main_transcripts
        .iter()
        .filter_map(|path| path.file_stem()?.to_str())
        .collect();
    for id in store
        .list_versions()?
        .keys()
        .filter(|id| !visited_ids.contains(id.as_str()))
    {
        store
            .load_session(id)?
            .visit_lines(transcript::MAIN_FILE_NAME, |line| {
                collector.record_line(transcript::MAIN_FILE_NAME, line);
                Ok(())
            })?;
    }
    let ActivityCollector {
        messages,
        agent_files,
    } = collector;
    Ok(IntakeActivity {
        user_activity: UserActivity {
            message_count: messages.len(),
            word_count: messages.iter().map(|message| message.word_count).sum(),
            last_message_at: messages
                .iter()
                .filter_map(|message| message.timestamp)
                .max(),
        },
        agent_files: agent_files
            .iter()
            .map(|path| paths::resolve_path(path.as_ref()))
            .collect(),
    })
}

impl ActivityCollector {
    fn from_transcript(main: &Path) -> Result<Self> {
        let mut collector = Self::default();
        for (name, path) in transcript::list_session_files(main) {
            if transcript::is_append_only(&name) {
                for line in BufReader::with_capacity(1 << 16, File::open(&path)?).split(b'\n') {
                    collector
                        .record_line(&name, &line.with_context(|| UnreadableFile(path.clone()))?);
                }
            }
        }
        Ok(collector)
    }

    fn record_line(&mut self, file: &str, line: &[u8]) {
        let Some(line) = TranscriptLine::parse_if_prompt_or_write(line) else {
            return;
        };
        for item in line.items {
            match item {
                TranscriptItem::Prompt(text)
                    if file == transcript::MAIN_FILE_NAME && is_user_prompt(&text) =>
                {
                    self.messages.insert(UserMessage {
                        timestamp: line.time,
                        text_hash: xxh3_64(text.as_bytes()),
                        word_count: text.split_whitespace().count(),
                    });
                }
                TranscriptItem::ToolUse(call) => self.agent_files.extend(call.get_written_file()),
                _ => {}
            }
        }
    }

    fn merge_with(mut self, other: Self) -> Self {
        self.messages.extend(other.messages);
        self.agent_files.extend(other.agent_files);
        self
    }
}

fn is_user_prompt(prompt: &str) -> bool {
    let is_bare_command = prompt.starts_with('/') && !prompt.contains(' ');
    let is_scheduled = [GENERATED_PROMPT_PREFIX, "[cleanvibe cron]"]
        .iter()
        .any(|prefix| prompt.starts_with(prefix));
    !is_bare_command && !is_scheduled
}

//! `vibe-hooks sessions show` and `export`

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anstream::println;
use anyhow::Result;

use crate::claude::transcript;
use crate::cli::output;
use crate::memory::backlinks::{self, LinkTarget, WithBacklinks};
use crate::project::Project;
use crate::sessions::transcripts::{SessionStore, SubagentDisplay};

pub(super) enum ConversationFormat {
    Markdown(SubagentDisplay),
    Json,
    Html,
    HtmlFile(PathBuf),
}

impl ConversationFormat {
    pub(super) fn from_flags(html: Option<Option<PathBuf>>, json: bool, subagents: bool) -> Self {
        match html {
            Some(Some(file)) => Self::HtmlFile(file),
            Some(None) => Self::Html,
            None if json => Self::Json,
            None if subagents => Self::Markdown(SubagentDisplay::Expanded),
            None => Self::Markdown(SubagentDisplay::Collapsed),
        }
    }
}

pub(super) fn run_sessions_show(
    project: &Project,
    store: &SessionStore,
    prefix: &str,
    format: ConversationFormat,
    directory: &Path,
) -> Result<()> {
    let id = store.resolve_id(prefix)?;
    let conversation = store.load_session(&id)?.read_conversation()?;
    let linked_from = backlinks::find_backlinks(project, LinkTarget::Session(id.as_str()))?;
    match format {
        ConversationFormat::Markdown(subagents) => {
            io::stdout().write_all(conversation.to_markdown(subagents).as_bytes())?;
            output::print_backlinks(&linked_from);
        }
        ConversationFormat::Json => output::print_json(&WithBacklinks {
            subject: conversation,
            linked_from,
        })?,
        ConversationFormat::Html => io::stdout().write_all(conversation.to_html().as_bytes())?,
        ConversationFormat::HtmlFile(file) => {
            conversation.write_html(&directory.join(&file))?;
            println!("Wrote {}", file.display());
        }
    }
    Ok(())
}

pub(super) fn run_sessions_export(store: &SessionStore, prefix: &str) -> Result<()> {
    let mut stdout = BufWriter::with_capacity(256 << 10, io::stdout().lock());
    let session = store.load_session(&store.resolve_id(prefix)?)?;
    session.copy_file(transcript::MAIN_FILE_NAME, &mut stdout)?;
    Ok(stdout.flush()?)
}

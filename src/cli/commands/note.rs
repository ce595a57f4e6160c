//! `vibe-hooks note`

use std::path::{Path, PathBuf};

use anstream::println;
use anyhow::Result;

use crate::claude;
use crate::cli::input::{build_keyword_parser, read_text_or_stdin};
use crate::cli::output::{self, join_items};
use crate::cli::{CliOutcome, CommandContext};
use crate::memory::backlinks::{self, LinkTarget, WithBacklinks};
use crate::memory::notes::{
    EXPORT_DIRECTORY, NoteDetail, NoteEdit, NoteFilter, NoteKind, NoteStore, NoteView,
    REVISIT_SECTION, WHY_SECTION,
};
use crate::memory::records::values::split_commas;
use crate::project::Project;
use crate::util::text;
use crate::util::time::{Utc, format_local_minute};

#[derive(clap::Args)]
#[command(
    after_help = "An ID may be the start of an id, or the id that an imported note had before."
)]
pub(crate) struct NoteArgs {
    #[command(subcommand)]
    command: NoteCommand,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum NoteCommand {
    /// Add a note
    Add {
        /// One line that says what is settled
        title: String,
        #[command(flatten)]
        fields: NoteFieldArgs,
    },
    /// List the notes in force
    #[command(alias = "ls")]
    List {
        /// Only this kind
        #[arg(long, short, alias = "category", value_parser = build_keyword_parser::<NoteKind>())]
        kind: Option<NoteKind>,
        /// Only notes with this tag
        #[arg(long, short)]
        tag: Option<String>,
        /// Only notes that name this file
        #[arg(long, short)]
        file: Option<String>,
        /// Include superseded notes
        #[arg(long, short)]
        all: bool,
    },
    /// Show all of one note, and what links to it
    Show {
        /// The note's id, or the start of it
        id: String,
    },
    /// Change a note
    Edit {
        /// The note's id, or the start of it
        id: String,
        /// A new title
        #[arg(long)]
        title: Option<String>,
        #[command(flatten)]
        fields: NoteFieldArgs,
    },
    /// Delete a note
    #[command(alias = "rm")]
    Delete {
        /// The note's id, or the start of it
        id: String,
    },
    /// Write the notes as Markdown documents, and each decision as an ADR
    Export {
        /// The folder to write to [default: docs/notes in the project]
        #[arg(id = "dir", value_name = "DIR")]
        directory: Option<PathBuf>,
        /// Only this kind
        #[arg(long, short, alias = "category", value_parser = build_keyword_parser::<NoteKind>())]
        kind: Option<NoteKind>,
    },
}

#[derive(clap::Args)]
#[command(
    after_help = "A flag for a list sets the whole list; repeat it or separate values by commas. An empty value clears a field."
)]
struct NoteFieldArgs {
    /// What it settles; a new note is a decision unless you say
    #[arg(long, short, alias = "category", value_parser = build_keyword_parser::<NoteKind>())]
    kind: Option<NoteKind>,
    /// The note itself, as Markdown; `-` reads it from stdin
    #[arg(long, aliases = ["body", "content"], allow_hyphen_values = true)]
    text: Option<String>,
    /// The reason for it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    why: Option<String>,
    /// The condition under which it should be looked at again
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    revisit: Option<String>,
    /// A word to find it by
    #[arg(long, short, alias = "tags")]
    tag: Option<Vec<String>>,
    /// A path, folder or glob; a session gets the note when it first edits such a file
    #[arg(long, short, alias = "files")]
    file: Option<Vec<String>>,
    /// A note that this one replaces
    #[arg(long, value_name = "ID")]
    supersedes: Option<Vec<String>>,
    /// A related note
    #[arg(long, value_name = "ID")]
    related: Option<Vec<String>>,
    /// A task it belongs to; a session's new note gets that session's task
    #[arg(long, value_name = "ID")]
    task: Option<Vec<String>>,
    /// The phase it belongs to; a new note gets the current one
    #[arg(long)]
    phase: Option<String>,
    /// A commit whose review it came from
    #[arg(long, value_name = "COMMIT")]
    review: Option<Vec<String>>,
    /// A session it came from
    #[arg(long, value_name = "ID")]
    session: Option<Vec<String>>,
}

pub(crate) fn run_note(args: NoteArgs, context: &CommandContext) -> Result<CliOutcome> {
    let project = &context.require_project()?;
    let json = args.json;
    let notes = NoteStore::new(project, claude::env::get_session_id(), Utc::now());
    let print_result = |verb: &str, id: &str, title: &str| {
        println!("{verb} note {id} {}", text::to_single_line(title))
    };
    let print_saved = |verb, detail: NoteDetail| {
        output::print_result(json, &detail, |detail| {
            print_result(verb, &detail.view.note.id, &detail.view.note.title)
        })
    };
    match args.command {
        NoteCommand::Add { title, fields } => print_saved(
            "Added",
            notes.add_note(&fields.into_edit(Some(title), project, context)?)?,
        ),
        NoteCommand::Edit { id, title, fields } => print_saved(
            "Changed",
            notes.edit_note(&id, &fields.into_edit(title, project, context)?)?,
        ),
        NoteCommand::Delete { id } => {
            output::print_result(json, &notes.delete_note(&id)?, |note| {
                print_result("Deleted", &note.id, &note.title)
            })
        }
        NoteCommand::List {
            kind,
            tag,
            file,
            all,
        } => {
            let file = file.map(|input| context.resolve_pattern(project, &input));
            let views = output::print_warnings(notes.list_notes(&NoteFilter {
                kind,
                tag,
                file,
                all,
            })?);
            output::print_result(json, &views, |views| print_note_list(views))
        }
        NoteCommand::Show { id } => run_note_show(&notes, project, &id, json),
        NoteCommand::Export { directory, kind } => {
            let directory = match directory {
                Some(path) => context.cwd.join(path),
                None => project.root().join(EXPORT_DIRECTORY),
            };
            run_note_export(&notes, &directory, kind, json)
        }
    }?;
    Ok(CliOutcome::Success)
}

fn run_note_show(notes: &NoteStore, project: &Project, id: &str, json: bool) -> Result<()> {
    let subject = notes.get_detail(id)?;
    let linked_from = backlinks::find_backlinks(project, LinkTarget::Note(&subject.view.note.id))?;
    output::print_result(
        json,
        &WithBacklinks {
            subject,
            linked_from,
        },
        print_note,
    )
}

fn run_note_export(
    notes: &NoteStore,
    directory: &Path,
    kind: Option<NoteKind>,
    json: bool,
) -> Result<()> {
    let pages = notes.export_pages(directory, kind, |_| Ok(()))?;
    output::print_result(json, &pages, |pages| {
        let count = text::format_count(pages.len(), "page");
        println!("Wrote {count} to {}", directory.display());
    })
}

impl NoteFieldArgs {
    fn into_edit(
        self,
        title: Option<String>,
        project: &Project,
        context: &CommandContext,
    ) -> Result<NoteEdit> {
        let split_values = |values: Option<Vec<String>>| {
            values.map(|values| {
                values
                    .iter()
                    .flat_map(|value| split_commas(value))
                    .collect::<Vec<_>>()
            })
        };
        let resolve_patterns = |inputs: Vec<String>| {
            inputs
                .iter()
                .map(|input| context.resolve_pattern(project, input))
                .collect()
        };
        Ok(NoteEdit {
            revision: None,
            title,
            kind: self.kind,
            text: read_text_or_stdin(self.text)?,
            why: self.why,
            revisit: self.revisit,
            phase: self.phase,
            tags: split_values(self.tag),
            files: split_values(self.file).map(resolve_patterns),
            supersedes: split_values(self.supersedes),
            related: split_values(self.related),
            tasks: split_values(self.task),
            reviews: split_values(self.review),
            sessions: split_values(self.session),
        })
    }
}

fn print_note_list(views: &[NoteView]) {
    if views.is_empty() {
        println!("No notes. `vibe-hooks note add TITLE` adds one.");
        return;
    }
    let format_row = |view: &NoteView| {
        let note = &view.note;
        let title = match &view.superseded_by[..] {
            [] => note.title.clone(),
            newer => format!("{} (superseded by {})", note.title, join_items(newer)),
        };
        [
            note.id.clone(),
            note.kind.to_string(),
            title,
            join_items(&note.tags),
        ]
    };
    output::print_table(
        ["ID", "KIND", "TITLE", "TAGS"],
        views.iter().map(format_row),
    );
}

fn print_note(linked: &WithBacklinks<NoteDetail>) {
    let detail = &linked.subject;
    let note = &detail.view.note;
    let created = note.created_at.map(format_local_minute);
    println!("{} {}\n", note.id, text::to_single_line(&note.title));
    output::print_fields([
        ("Kind", note.kind.to_string()),
        ("Superseded by", join_items(&detail.view.superseded_by)),
        ("Supersedes", join_items(&note.supersedes)),
        ("Tags", join_items(&note.tags)),
        ("Files", join_items(&note.files)),
        ("Related", join_items(&note.related)),
        ("Tasks", join_items(&note.tasks)),
        ("Phase", join_items(&note.phase)),
        ("Reviews", join_items(&note.reviews)),
        ("Sessions", join_items(&note.sessions)),
        ("Old ids", join_items(&note.aliases)),
        ("Created by", join_items(&note.created_by)),
        ("Created", join_items(created)),
        (
            "Other keys",
            join_items(
                detail
                    .extra
                    .iter()
                    .map(|(key, value)| format!("{key}: {value}")),
            ),
        ),
        ("File", detail.view.path.clone()),
    ]);
    output::print_paragraph("", &detail.text);
    output::print_paragraph(&format!("## {WHY_SECTION}\n\n"), &detail.why);
    output::print_paragraph(&format!("## {REVISIT_SECTION}\n\n"), &detail.revisit);
    output::print_paragraph("", &detail.sections);
    output::print_backlinks(&linked.linked_from);
}

//! The flags that `task add` and `task edit` share.

use anyhow::Result;

use super::TaskCommandContext;
use crate::cli::input::{build_keyword_parser, read_text_or_stdin};
use crate::memory::records::values::{parse_non_negative, split_commas};
use crate::memory::tasks::{Priority, TaskEdit, TaskListField, TaskStatus};

#[derive(clap::Args)]
#[command(
    after_help = "Flags for lists add to them; repeat a flag or separate values by commas. An empty value clears a single field."
)]
pub(super) struct TaskFieldArgs {
    /// What is to be done, as Markdown; `-` reads it from stdin
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    /// Where it stands
    #[arg(long, short, value_parser = build_keyword_parser::<TaskStatus>())]
    status: Option<TaskStatus>,
    /// How much it matters
    #[arg(long, short, value_parser = build_keyword_parser::<Priority>())]
    priority: Option<Priority>,
    /// The kind of work, such as backend or docs
    #[arg(long, short)]
    category: Option<String>,
    /// The phase it belongs to; a new task gets the current one
    #[arg(long)]
    phase: Option<String>,
    /// The day by which it should be done
    #[arg(long, value_name = "DATE")]
    due: Option<String>,
    /// Its place among the tasks of its status, lowest first
    #[arg(long, allow_negative_numbers = true)]
    position: Option<i64>,
    /// How long it should take; 0 clears it
    #[arg(long, value_name = "HOURS", value_parser = parse_non_negative)]
    estimate: Option<f64>,
    /// Who is to do it
    #[arg(long, value_name = "NAME")]
    assign: Option<String>,
    /// A label
    #[arg(long, alias = "tags")]
    tag: Vec<String>,
    /// A file, folder or glob that it will change
    #[arg(long, short, alias = "files", value_name = "PATH")]
    file: Vec<String>,
    /// A point to tick off in review
    #[arg(long, value_name = "TEXT")]
    review_item: Vec<String>,

    /// A task that must be done first
    #[arg(long, value_name = "ID", help_heading = "Waiting")]
    depends_on: Vec<String>,
    /// An outside event, until someone runs `task resolve EVENT`
    #[arg(long, value_name = "EVENT", help_heading = "Waiting")]
    waits_for: Vec<String>,
    /// A phase that must have begun
    #[arg(long, value_name = "PHASE", help_heading = "Waiting")]
    waits_for_phase: Option<String>,
    /// The first day on which it can start
    #[arg(long, value_name = "DATE", help_heading = "Waiting")]
    waits_until: Option<String>,

    /// A related task
    #[arg(long, value_name = "ID", help_heading = "Links")]
    related: Vec<String>,
    /// A note
    #[arg(long, value_name = "ID", help_heading = "Links")]
    note: Vec<String>,
    /// The review of this commit
    #[arg(long, value_name = "COMMIT", help_heading = "Links")]
    review: Vec<String>,
    /// A session
    #[arg(long, value_name = "ID", help_heading = "Links")]
    session: Vec<String>,
}

impl TaskFieldArgs {
    pub(crate) fn into_edit(self, context: &TaskCommandContext) -> Result<TaskEdit> {
        let split_values = |values: &[String]| {
            values
                .iter()
                .flat_map(|value| split_commas(value))
                .collect::<Vec<_>>()
        };
        let lists = [
            (TaskListField::Tags, split_values(&self.tag)),
            (
                TaskListField::Files,
                split_values(&self.file)
                    .iter()
                    .map(|input| context.resolve_pattern(input))
                    .collect(),
            ),
            (TaskListField::DependsOn, split_values(&self.depends_on)),
            (TaskListField::WaitsFor, split_values(&self.waits_for)),
            (TaskListField::Related, split_values(&self.related)),
            (TaskListField::Notes, split_values(&self.note)),
            (TaskListField::Reviews, split_values(&self.review)),
            (TaskListField::Sessions, split_values(&self.session)),
        ];
        let to_pairs = |(list, to_pairs): (TaskListField, Vec<_>)| {
            to_pairs.into_iter().map(move |item| (list, item))
        };
        Ok(TaskEdit {
            description: read_text_or_stdin(self.description)?,
            status: self.status,
            priority: self.priority,
            category: self.category,
            phase: self.phase,
            due: self.due,
            position: self.position,
            estimated_hours: self.estimate,
            assigned_to: self.assign,
            waits_for_phase: self.waits_for_phase,
            waits_until: self.waits_until,
            add: lists.into_iter().flat_map(to_pairs).collect(),
            add_review_items: self.review_item,
            ..TaskEdit::default()
        })
    }
}
